"""`wsnsim design` under a monitor: its progress, its estimate of the time, and cancelling."""

import json
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
import tomlkit
from oracles.layouts import LENGTH, SD, run_variances, sound

import wsnsim

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The design was cut short")]

ROOM = {
    "duration": 30.0,
    "site": {"width": 20.0, "height": 20.0, "cell": 2.0},
    "field": {"sd": SD, "correlation_length": LENGTH},
    "sensing": {"kind": "point", "noise": 0.3},
    "radio": {"range": 7.0},
    "protocol": {"kind": "sink"},
    "record": {"every": 10.0, "frames": 2},
    "design": {"effort": 0.02},
}
ENDLESS = {"design.effort": 1_000.0}


def cancelling(stage, reports=1):
    """Return a monitor that cancels at its so-manyth report in a stage."""
    seen = []

    def watch(_):
        seen.append(monitor.stage)
        if seen.count(stage) == reports:
            monitor.cancel()

    monitor = wsnsim.Monitor(watch)
    return monitor


def test_a_search_cancelled_from_another_thread_promptly_saves_a_valid_plan_and_claims_no_more():
    under_way, reports, cancelled = threading.Event(), [], []

    def watch(fraction):
        reports.append(fraction)
        if len(reports) > 40:
            under_way.set()

    def cancel():
        under_way.wait(120)
        monitor.cancel()
        cancelled.append(len(reports))

    monitor, thread = wsnsim.Monitor(watch), threading.Thread(target=cancel)
    thread.start()
    keys = ENDLESS | {"prior.estimator": "snapshot"}  # as the oracle below assumes
    plan = wsnsim.design(ROOM, "plan", sensors=8, overrides=keys, progress=monitor)
    thread.join()
    assert len(reports) - cancelled[0] < 50 and monitor.fraction < 1

    summary, points = plan.summary, plan.nodes[["x", "y"]].to_numpy()
    assert len(points) == 8 and sound(points, 6.5) and wsnsim.check("plan").components == 1
    assert summary["stop_reason"] == "interrupted" and "cut short" in str(plan)
    assert summary["fresh_error"] ** 2 == pytest.approx(run_variances(points).mean(), rel=1e-3)
    assert summary["expected_error"] is None and "Expected error" not in str(plan)
    verified = summary["verified"]
    assert summary["curve"] == verified["seeds"] == [] and verified["builds"] == 0
    assert {verified[key] for key in ("error", "connected", "delivery", "lifetime")} == {None}
    assert wsnsim.load_plan("plan") == plan
    assert "cut short" in Path("plan/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("goal", [{"sensors": 8}, {"target_error": 1.0}])
def test_with_no_valid_plan_yet_it_raises_and_writes_nothing(goal):
    # By then the search for a target has layouts, but none that reaches it.
    monitor = cancelling("searching", 1 if "sensors" in goal else 12)
    with pytest.raises(wsnsim.Cancelled):
        wsnsim.design(ROOM, "plan", progress=monitor, **goal)
    assert not list(Path().glob("plan/*"))


def test_a_target_that_is_cut_short_is_met_but_not_called_the_cheapest():
    keys = {"design.effort": 0.1}
    whole = wsnsim.design(ROOM, target_error=2.0, overrides=keys, progress=(reports := []).append)
    monitor = wsnsim.Monitor(lambda done: done >= reports[len(reports) // 3] and monitor.cancel())
    plan = wsnsim.design(ROOM, target_error=2.0, overrides=keys, progress=monitor)
    assert plan.is_cut_short and plan.summary["score"] <= 2.0
    assert "No cheaper" in str(whole) and "No cheaper" not in str(plan)


def test_a_layout_under_shadowing_is_kept_only_if_its_builds_are_connected():
    radio = {"kind": "802.15.4", "tx_power": -24.0, "shadowing": 4.0}
    scenario, monitor = ROOM | {"radio": radio, "design": {}}, cancelling("searching", 60)
    assert wsnsim.design(scenario, "plan", sensors=6, progress=monitor).is_cut_short
    again = wsnsim.design("plan", evaluate=True, overrides={"design.effort": 0.02})
    assert again.summary["verified"]["connected"] >= 0.95


def test_what_was_measured_is_kept_and_a_complete_plan_is_not_replaced():
    cut = wsnsim.design(ROOM, "plan", sensors=4, progress=cancelling("comparing"))
    whole = wsnsim.design(ROOM, "plan", sensors=4)
    for key in "expected_error", "verified", "one_failure":
        assert cut.summary[key] == whole.summary[key]
    assert cut.summary["curve"] == [] and whole.summary["curve"]
    with pytest.warns(wsnsim.WsnsimWarning, match="already holds this plan"):
        wsnsim.design(ROOM, "plan", sensors=4, progress=cancelling("scoring"))
    assert wsnsim.load_plan("plan") == whole and whole.summary["stop_reason"] == "completed"


def test_ctrl_c_saves_the_best_plan_and_exits_with_130(cli, monkeypatch):
    report, reports = wsnsim.Monitor.report, []

    def press(monitor, fraction):
        report(monitor, fraction)
        if monitor.stage == "searching":
            reports.append(fraction)
            if len(reports) == 40:
                signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(wsnsim.Monitor, "report", press)
    Path("room.toml").write_text(tomlkit.dumps(ROOM | {"design": {"effort": 1_000.0}}))
    outcome = cli("design", "room.toml", "--sensors", 8, "--out", "plan")
    assert outcome.exit_code == 130 and "cut short" in outcome.output
    assert json.loads(Path("plan/design.json").read_text())["stop_reason"] == "interrupted"


def test_progress_rises_in_small_steps_to_the_end():
    done = []
    wsnsim.design(ROOM, sensors=6, overrides={"design.effort": 0.1}, progress=done.append)
    steps = np.diff([0, *done])
    assert steps.min() >= 0 and steps.max() < 0.2 and done[-1] == 1


@pytest.mark.parametrize(("seconds", "notes"), [(20, 0), (600, 1)])
def test_without_a_terminal_only_a_long_design_notes_its_time_once(
    cli, monkeypatch, seconds, notes
):
    left = property(lambda monitor: seconds * (1 - monitor.fraction))
    monkeypatch.setattr(wsnsim.Monitor, "remaining", left)
    Path("room.toml").write_text(tomlkit.dumps(ROOM))
    outcome = cli("design", "room.toml", "--sensors", 3, "--out", "plan")
    assert outcome.exit_code == 0 and outcome.output.count("This will take about") == notes
