"""What a result keeps of the things that happened in its run, on cases that are worked by hand."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from support import at, run, run_quietly

import wsnsim
from wsnsim._core.clock import Calendar
from wsnsim.results.runs.clock import RunClock, time_label
from wsnsim.results.runs.events import Event, Outage, events, outages
from wsnsim.results.runs.maps import delivery_links

SOURCE = {"x": 1.5, "y": 0.5, "slope": 50.0}


def chain(**keys):
    points = {"A": (0, 0), "B": (10, 0), "C": (20, 0)}
    beacons = {"protocol": {"kind": "beacon"}, "duration": 10, "timing": {"processing": 1}}
    return at(points, 10) | beacons | keys


def test_sources_cuts_and_failures_are_stored_in_order():
    sources = [SOURCE | {"peak": 5.0, "on": 2, "off": 4, "period": 15}, SOURCE | {"peak": 30.0}]
    faults = {
        "failures": [{"nodes": [3], "at": 3, "until": 6, "reboot": True}, {"nodes": [4], "at": 9}],
        "cuts": [{"nodes": [1], "at": 5, "until": 100}],
    }
    run_quietly({"field.sources": sources, "faults": faults}, out="out")
    data, place = wsnsim.load_result("out").data, (None, 0, (1.5, 0.5))
    assert events(data) == [
        Event(2, "cold source on", *place),
        Event(3, "fail", 3),
        Event(4, "cold source off", *place),
        Event(5, "cut on", None, 0),
        Event(6, "reboot", 3),
        Event(9, "fail", 4),
        Event(17, "cold source on", *place),
        Event(19, "cold source off", *place),
    ]
    assert outages(data, 20) == [Outage(3, 3, 6, "fail", "reboot"), Outage(4, 9, 20, "fail", None)]


def test_the_switches_of_random_spells_are_those_of_the_truth():
    spells = {"peak": 40.0, "on": 3, "off": 15, "lasts": 1.0}
    spells |= {"gap": {"kind": "exponential", "mean": 2.0}}
    data = run({"field.sources": [SOURCE | spells], "field.sd": 0.0, "record.every": 0.1}).data
    is_hot = data.truth.sel(x=1.5, y=0.5).values > 30
    switched = np.searchsorted([each.time for each in events(data)], data.time.values, "right")
    assert (is_hot == switched % 2).all() and switched[-1] >= 4


def test_a_run_of_format_1_has_the_events_of_its_nodes():
    data = wsnsim.load_result(Path(__file__).parents[1] / "format1/run").data
    assert [each.kind for each in events(data)] == data.event_kind.values.tolist()


@pytest.mark.parametrize(
    "radio", [{"range": 10}, {"kind": "802.15.4", "shadowing": 0, "tx_power": -22}]
)
def test_a_link_is_not_blamed_for_the_time_that_a_node_was_off(radio):
    result = run(
        {"faults.failures": [{"nodes": ["B"], "at": 5, "until": 8}]}, base=chain(radio=radio)
    )
    assert result.data.link_missed.values.tolist() == [[3, 0], [0, 3]]
    assert result.data.link_delivery.min() < 0.7
    assert (delivery_links(result).delivery == 100).all()


@pytest.mark.parametrize(
    ("start", "labels"),
    [
        ("2024-03-31 01:30", ["01:30", "03:00", "03:30", "04:00", "04:30"]),
        ("2024-10-27 01:30", ["01:30", "02:00", "02:30", "02:00 (again)", "02:30 (again)"]),
    ],
)
def test_a_clock_follows_summer_time_and_tells_a_repeated_hour_apart(start, labels):
    change = (1800.0, 3600.0) if "-03-" in start else (5400.0, -3600.0)
    clock = RunClock(86_400, calendar=Calendar(datetime.fromisoformat(start), (change,)))
    assert [clock.label(1800 * k)[11:] for k in range(5)] == labels
    assert not clock.label(9000).endswith("(again)")


@pytest.mark.parametrize(
    ("days", "time", "labels"),
    [
        (0.25, 7322.04, ["02:02", "02:02:02", "02:02:02.040"]),
        (1, 86_400, ["24:00", "24:00:00", "24:00:00.000"]),
        (3, 90_074, ["1 d 01:01", "1 d 01:01:14", "1 d 01:01:14.000"]),
    ],
)
def test_a_long_run_has_the_times_of_a_clock(days, time, labels):
    result = run({"field.correlation_time": 5.0, "duration": 1})
    result.summary["stop_time"] = days * 86_400
    assert [time_label(result, time, detail) for detail in range(3)] == labels
