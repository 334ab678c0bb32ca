"""The interim results that a monitor is shown: the frames of a run and the drafts of a plan."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import wsnsim
from wsnsim.results.runs.frames import StoredFrames

pytestmark = pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")

FAILURE = {"failures": [{"nodes": [2], "at": 8.0, "until": 16.0}]}
FLAT = {
    "duration": 20.0,
    "site": {"outline": "POLYGON((0 0, 12 0, 12 4, 6 4, 6 8, 0 8, 0 0))", "cell": 2.0},
    "nodes": {"count": 5},
    "radio": {"range": 20.0},
    "faults": FAILURE,
    "record": {"every": 4.0, "frames": 5},
}
THERMOMETERS = FLAT | {"sensing": {"kind": "point"}, "protocol": {"kind": "sink"}}
RUNS = {
    "sgn": FLAT,
    "heights": THERMOMETERS
    | {
        "site": FLAT["site"] | {"ceiling": 4.0, "layers": [1.0, 3.0]},
        "field": {"correlation_time": 10.0},
    },
    "replay": THERMOMETERS
    | {
        "site": {"cell": 2.0},
        "field": {"kind": "replay", "file": "log.csv", "holdout": [3]},
        "nodes": {"file": "places.csv"},
    },
    "linear": {
        "duration": 20.0,
        "nodes": {"count": 4},
        "sensing": {"kind": "synthetic"},
        "faults": FAILURE,
    },
    "beacon": FLAT | {"protocol": {"kind": "beacon"}},
}
ROOM = {
    "duration": "1 h",
    "site": {"width": 12.0, "height": 8.0, "cell": 2.0},
    "sensing": {"kind": "point", "noise": 0.3},
    "prior": {"estimator": "snapshot"},
    "timing": {"processing": "5 min"},
    "radio": {"range": 30.0},
    "design": {"effort": 0.005},
}


class Watcher(wsnsim.Monitor):
    interval = 0

    def __init__(self, progress=None):
        super().__init__(progress)
        self.seen = []

    def show(self, interim):
        self.seen.append((self.stage, pickle.loads(pickle.dumps(interim))))


@pytest.mark.parametrize("name", RUNS)
def test_a_watched_run_is_unchanged_and_its_frames_are_those_that_it_stores(name):
    Path("places.csv").write_text("id,x,y\n1,0,0\n2,8,0\n3,4,3\n4,0,6\n5,8,6\n")
    rows = [f"{t},{k},{20 + k * k / 5 + t / 10}" for t in range(0, 21, 2) for k in range(1, 6)]
    Path("log.csv").write_text("\n".join(["time,id,temperature", *rows]))
    watched = wsnsim.run(RUNS[name], progress=(watcher := Watcher()))
    xr.testing.assert_equal(watched.data, wsnsim.run(RUNS[name]).data)

    live, stored = {frame.snapshot.time: frame for _, frame in watcher.seen}, StoredFrames(watched)
    assert {*stored.times} == {*watched.data.time.values, *watched.data.frame_time.values}
    for frame in stored:
        shown = live[time := frame.snapshot.time]
        np.testing.assert_equal(tuple(shown.snapshot), tuple(frame.snapshot))
        assert shown.down == frame.down == ((2,) if 8 <= time < 16 else ())
        assert shown.curve.times[-1] == time and shown.terms == frame.terms
        assert shown.curve.ensemble[-1] == pytest.approx(frame.snapshot.rmse, nan_ok=True)
        assert len(frame.maps()) == (0 if name == "linear" else 3)
        for ours, theirs in zip(shown.maps().values(), frame.maps().values(), strict=True):
            np.testing.assert_equal((ours.raster, *ours.grid), (theirs.raster, *theirs.grid))
            for table in "nodes", "places":
                values = (getattr(getattr(each, table), "values", None) for each in (ours, theirs))
                np.testing.assert_equal(*values)
    curve = live[20.0].curve
    rows = np.isin(curve.times, stored[0].curve.times)
    np.testing.assert_allclose(np.array(curve)[:, rows], np.array(stored[0].curve))


def test_nothing_is_built_unless_somebody_watches_and_then_only_now_and_again():
    built = []
    wsnsim.Monitor().part(0, 1).offer(lambda: built.append("unwatched"), always=True)
    watcher = Watcher()
    watcher.interval = 1e6
    watcher.part(0, 1, quiet=True).offer(lambda: built.append("quiet"), always=True)
    step = watcher.converting(str.upper).part(0, 1, "going")
    for word in "first", "skipped", "last":
        step.offer(lambda word=word: built.append(word) or word, always=word == "last")
    assert built == ["first", "last"] and watcher.seen == [("going", "FIRST"), ("going", "LAST")]


@pytest.mark.slow
@pytest.mark.parametrize("sensing", ["point", "whole-field"])
def test_a_watched_plan_is_unchanged_and_its_last_draft_is_the_plan(sensing):
    scenario = ROOM | {"sensing": {"kind": sensing, "noise": 0.3}}
    if sensing != "point":
        del scenario["prior"]
    plan = wsnsim.design(scenario, sensors=3, progress=(watcher := Watcher()))
    assert plan == wsnsim.design(scenario, sensors=3)
    stages, drafts = zip(*watcher.seen, strict=True)
    assert set(stages) == {"searching", "verifying"} and {each.sensors for each in drafts} == {3}
    assert len({each.error for each in drafts}) > 1
    np.testing.assert_equal(drafts[-1].layers.nodes.points, plan.nodes[["x", "y"]].to_numpy())
    if sensing == "point":
        assert drafts[-1].error == pytest.approx(plan.summary["fresh_error"])


@pytest.mark.slow
def test_a_plan_to_requirements_keeps_its_first_layout_if_stopped_before_it_has_a_network(
    monkeypatch,
):
    def stop(*_):
        monitor.cancel()
        monitor.checkpoint(0)

    monitor = Watcher()
    monkeypatch.setattr("wsnsim.workflows.planning.network.fitting.NetworkFitter.fit", stop)
    plan = wsnsim.design(ROOM, "plan", overrides={"design.error": 1.0}, progress=monitor)
    assert plan.is_cut_short and not plan.passed
    assert "No trial run has measured map error." in str(plan)
    searched = [draft.error for stage, draft in monitor.seen if stage == "searching"]
    assert pytest.approx(plan.summary["fresh_error"]) in searched
    assert wsnsim.load_plan("plan") == plan and wsnsim.check("plan").components == 1
