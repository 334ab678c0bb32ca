"""Runs for a front end: before they start, as they are stored, and in words."""

from pathlib import Path

import numpy as np
import pytest

import wsnsim
from wsnsim.api.watching import NextRun, RunAccount, run_and_report

pytestmark = pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")

ROOM = {
    "duration": 20.0,
    "site": {"width": 6.0, "height": 4.0, "cell": 2.0},
    "field": {"correlation_time": 10.0},
    "nodes": {"count": 3},
    "sensing": {"kind": "point"},
    "radio": {"range": 20.0},
    "protocol": {"kind": "sink"},
    "faults": {"failures": [{"nodes": [2], "at": 9.0, "until": 12.0}]},
}


def test_the_next_run_starts_where_the_run_does_and_knows_it_from_another():
    upcoming, result = NextRun.of(wsnsim.load_scenario(ROOM)), wsnsim.run(ROOM, "run", plots=False)
    frame = upcoming.frame
    np.testing.assert_allclose(frame.snapshot.truth, result.data.truth[0], rtol=1e-6)
    np.testing.assert_equal(frame.nodes.points, np.c_[result.data.node_x, result.data.node_y])
    assert np.isnan(frame.snapshot.estimate).all() and not len(frame.curve.times)
    assert upcoming.repeats(Path("run")) and not upcoming.repeats(Path("nowhere"))
    assert NextRun.of(wsnsim.load_scenario(ROOM, {"design.error": 1.0})).repeats(Path("run"))
    assert not NextRun.of(wsnsim.load_scenario(ROOM, {"seed": 5})).repeats(Path("run"))


def test_an_account_opens_with_the_answer_and_names_the_node_that_was_off():
    result = wsnsim.run(ROOM)
    account = RunAccount.of(result)
    assert f"{result.summary['mean_rmse']:.4g}" in account.answer
    assert "Node 2 was off for 3 s, from 9 s to 12 s." in account.details


def test_a_stopped_run_is_kept_without_waiting_for_pictures_and_says_so_first():
    monitor = wsnsim.Monitor(lambda done: done > 0.4 and monitor.cancel())
    run_and_report(ROOM, Path("run"), monitor)
    assert not Path("run/report.html").exists()
    assert "interrupted" in RunAccount.of(wsnsim.load_result("run")).answer
