"""Failures and doors at a chosen time, as keys of a scenario and in the run that follows."""

import numpy as np
import pytest

import wsnsim
from wsnsim.api import what_if

ROOM = {
    "duration": "4 h",
    "site": {"width": 12.0, "height": 2.0, "cell": 2.0},
    "field": {"mean": 20.0, "sd": 0.0},
    "prior": {"sd": 1.0},
    "nodes": {"count": 3},
    "sensing": {"kind": "point"},
    "timing": {"processing": "10 min"},
    "radio": {"range": 30.0},
    "protocol": {"kind": "sink"},
    "record": {"every": "1 h", "frames": 2},
}


def room(**keys):
    return wsnsim.load_scenario(ROOM, keys)


def test_a_failure_and_a_door_act_when_and_where_they_were_asked_to():
    failure = what_if.node_failure(room(), 2, " 01:30 ", "2.5 h")
    door = what_if.open_door(room(), (1.0, 1.0), 12.0, 4.0, "5400", "03:30")
    scenario = room(**{what_if.FAILURES: [failure], what_if.SOURCES: [door]})
    data = wsnsim.run(scenario).data
    assert data.nodes_on.values.tolist() == [3, 3, 2, 3, 3]
    shut, wide_open = [20] * 6, [12, 16, 20, 20, 20, 20]  # at 0, 2, 4, ... m from the door
    np.testing.assert_allclose(data.truth[:, 0], [shut, shut, wide_open, wide_open, shut])
    assert list(what_if.scheduled(scenario)) == [
        ("faults.failures", 0, "Node 2 is down from 01:30 to 02:30"),
        ("field.sources", 0, "Air at 12 degC enters at (1, 1) from 01:30 to 03:30"),
    ]


def test_a_source_that_never_switches_is_not_listed_and_the_others_keep_their_rows():
    heater = {"x": 1.0, "y": 1.0, "peak": 30.0, "slope": 2.0}
    (only,) = what_if.scheduled(room(**{what_if.SOURCES: [heater, heater | {"on": "02:00"}]}))
    assert (only.row, only.text) == (1, "Air at 30 degC enters at (1, 1) from 02:00")


@pytest.mark.parametrize("duration", [0.5, 20, 2000, 7000, "6 h", "1 day", "3 days", "2 years"])
def test_the_time_that_is_offered_is_taken_and_lies_near_the_middle(duration):
    scenario = room(duration=duration)
    failure = what_if.node_failure(scenario, 1, what_if.halfway(scenario), "")
    sections = room(duration=duration, **{what_if.FAILURES: [failure]}).sections
    assert 0.25 <= sections.faults.failures[0].at / sections.duration <= 0.5


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"start": " "}, "the time is missing"),
        ({"start": "noonish"}, '"noonish" is not a time'),
        ({"start": "04:00"}, "lasts 4 hours, so it is over by 04:00"),
        ({"end": "60 min"}, "is not after the start"),
        ({"reach": 0.0}, "would change nothing"),
        ({"air": 20.0}, "is at 20 already"),
        ({"point": (40.0, 1.0)}, "reaches no cell"),
        ({"point": (2.0, 1.0), "reach": 0.9}, "reaches no cell"),
    ],
)
def test_a_door_that_would_change_nothing_is_refused(changes, words):
    door = {"point": (1.0, 1.0), "air": 10.0, "reach": 4.0, "start": "01:00", "end": ""}
    with pytest.raises(wsnsim.InputError, match=words):
        what_if.open_door(room(), **door | changes)
