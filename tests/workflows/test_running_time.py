"""The time that `check` foretells. A made-up clock, which only a protocol moves, makes it exact."""

import time
import warnings
from typing import ClassVar

import numpy as np
import pytest
from support import Idle

import wsnsim
from wsnsim.field import truth
from wsnsim.workflows.simulation import running_time

UPDATE, ESTIMATE, DRAW = 2e-3, 1e-4, 5e-3


class Costly(Idle):
    seconds: ClassVar[list[float]] = [0.0]

    def update(self):
        self.seconds[0] += UPDATE

    def estimate(self):
        self.seconds[0] += ESTIMATE
        return super().estimate()


@pytest.fixture
def clock(monkeypatch):
    def costly_sampler(model, site, points, seed):
        def sample():
            Costly.seconds[0] += DRAW
            return np.zeros(len(points))

        return sample

    monkeypatch.setattr(time, "thread_time", lambda: Costly.seconds[0])
    monkeypatch.setattr(truth, "unit_sampler", costly_sampler)
    return time.thread_time


def scenario(**keys):
    base = {
        "duration": 400,
        "site": {"width": 4, "height": 4, "cell": 2},
        "nodes": {"count": 9, "layout": "grid"},
        "timing": {"processing": 1.0},
        "protocol": {"kind": Costly},
    }
    return wsnsim.load_scenario(base, keys)


@pytest.mark.parametrize(
    ("keys", "largest"),
    [
        ({}, "updates"),
        ({"timing.stagger": False}, "updates"),
        ({"record.every": 0.5, "timing.processing": 50.0}, "records"),
        ({"field.correlation_time": 2.0, "timing.processing": 5.0}, "keyframes"),
    ],
)
def test_the_time_foretold_is_that_of_the_whole_run(clock, keys, largest):
    began = clock()
    report = wsnsim.check(scenario(**keys))
    checked = clock()
    wsnsim.run(scenario(**keys))
    assert report.seconds == pytest.approx(clock() - checked, rel=0.05)
    assert max(report.seconds_by_part, key=report.seconds_by_part.get) == largest
    assert checked - began < report.seconds / 4


def test_a_large_network_is_timed_on_a_sample_of_its_nodes(clock, monkeypatch):
    monkeypatch.setattr(running_time, "_SAMPLE_NODES", 10)
    booted = set()
    monkeypatch.setattr(Costly, "start", lambda self: booted.add(self.node.id))
    failure = {"faults.failures": [{"nodes": [0, 99], "at": 399.0}], "record.nodes": [0, 99]}
    report = wsnsim.check(scenario(**{"nodes.count": 100}, **failure))
    assert len(booted) == 10
    assert report.seconds_by_part["updates"] == pytest.approx(100 * 400 * UPDATE, rel=0.05)
    assert "40,000 updates" in report.advice and "timing.processing" in report.advice


def test_the_first_line_is_the_answer(clock):
    lines = str(wsnsim.check(scenario())).splitlines()
    assert lines[0] == "The scenario is ready to run. It will take about 7 s."
    assert lines[-1].startswith("time          about 7 s on this machine")
    with pytest.warns(wsnsim.WsnsimWarning):
        answer = wsnsim.check(scenario(**{"radio.range": 0.1})).answer
    assert answer.startswith("The scenario can run, but radio.range = 0.1 m leaves 9 separate")


DOOR = {"x": 1.0, "y": 1.0, "peak": 30.0, "slope": 1.0, "off": 0.001, "period": 0.002}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, r"about 33 min: it has 400,000 steps, .*correlation_time = 0.02 s; lengthen"),
        ({"field.sources": [DOOR]}, r"switching of field.sources\[0\]; lengthen its period"),
    ],
)
def test_a_field_that_takes_long_is_named_by_check_and_before_a_run(clock, keys, cause):
    slow = scenario(**{"field.correlation_time": 0.02}, **keys)
    with pytest.warns(wsnsim.WsnsimWarning, match=cause):
        report = wsnsim.check(slow)
    assert report.answer.startswith("The scenario can run, but the field changes so often")
    began = clock()
    with warnings.catch_warnings(action="error"), pytest.raises(wsnsim.WsnsimWarning, match=cause):
        wsnsim.run(slow)
    assert clock() - began < 1


def test_the_trial_of_delivery_does_not_wait_for_such_a_field(clock):
    keys = {"field.correlation_time": 0.1, "protocol.report_on_change": 0.2}
    began = clock()
    with pytest.warns(wsnsim.WsnsimWarning, match="changes so often"):
        report = wsnsim.check("office", overrides=keys | {"radio.mac": "csma"})
    assert report.delivery is None and clock() - began < 5
