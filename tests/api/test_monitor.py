"""Progress, notes and cancelling, for each function that takes `progress`."""

import ast
import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pilots
import pytest
from support import SMALL, Idle, run

import wsnsim
from wsnsim.workflows.simulation import running

ROOM = {"site": SMALL["site"], "sensing": {"kind": "point"}, "design": {"effort": 0.01}}


class Listener(wsnsim.Monitor):
    """Keeps all that it is told, and has another thread cancel once `limit` is passed."""

    def __init__(self, limit=2.0):
        super().__init__(self.follow)
        self.limit, self.fractions, self.notes, self.warnings = limit, [], [], []

    def follow(self, fraction):
        self.fractions.append(fraction)
        if fraction > self.limit and not self.cancelled:
            thread = threading.Thread(target=self.cancel)
            thread.start()
            thread.join()

    def note(self, message):
        self.notes.append(message)

    def warn(self, message):
        self.warnings.append(message)


def sweep(progress, out="out"):
    with ThreadPoolExecutor(1) as executor:
        return wsnsim.sweep(
            SMALL, out, repeats=8, executor=executor, plots=False, progress=progress
        )


def fit(progress):
    x = np.arange(30.0)
    table = pd.DataFrame({"y": x + np.sin(x), "x": x, "g": x % 2})
    return wsnsim.fit(table, "y", ["x"], "g", "out", nodes=2, runs=2, progress=progress)


def pilot():
    return pilots.write(*pilots.draw(8, 3))


CALLS = {
    "run": lambda progress: wsnsim.run(SMALL, "out", progress=progress),
    "design": lambda progress: wsnsim.design(ROOM, sensors=3, progress=progress),
    "sweep": sweep,
    "map_log": lambda progress: wsnsim.map_log(*pilot(), "out", plots=False, progress=progress),
    "calibrate": lambda progress: wsnsim.calibrate(*pilot(), "out/", progress=progress),
    "predict": lambda progress: wsnsim.predict(SMALL, "out", target_error=1, progress=progress),
    "fit": fit,
    "animate": lambda progress: wsnsim.animate(run(), "out/run.gif", progress=progress),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
@pytest.mark.parametrize("name", CALLS)
def test_a_function_hears_the_whole_call_rise_to_one(name):
    fractions = []
    CALLS[name](fractions.append)
    assert fractions == sorted(fractions) and fractions[0] >= 0 and fractions[-1] == 1
    assert any(0 < fraction < 1 for fraction in fractions)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["map_log", "calibrate", "predict", "fit", "animate"])
def test_work_without_a_partial_result_is_cancelled_and_writes_nothing(name):
    with pytest.raises(wsnsim.Cancelled):
        CALLS[name](monitor := Listener(limit=0))
    assert monitor.fraction < 1 and not list(Path().glob("out/*"))


@pytest.mark.slow
def test_a_cancelled_run_is_saved_but_not_drawn():
    result = CALLS["run"](monitor := Listener(limit=0.35))
    assert result.summary["stop_reason"] == "interrupted"
    assert 10 <= result.summary["stop_time"] < 10.1
    assert monitor.warnings == [result.summary["stop_detail"]] and monitor.fraction < 1
    assert wsnsim.load_result("out").data.identical(result.data)
    assert not Path("out/overview.png").exists()


@pytest.mark.slow
def test_a_run_that_is_cancelled_in_its_drawing_is_complete():
    result = CALLS["run"](monitor := Listener(limit=0.75))
    assert result.summary["stop_reason"] == "completed"
    assert "the data is saved in out" in monitor.warnings[0]
    assert not Path("out/convergence.gif").exists()


@pytest.mark.slow
def test_a_monitor_that_is_already_cancelled_costs_no_earlier_run():
    earlier, monitor = run(out="out"), wsnsim.Monitor()
    monitor.cancel()
    with pytest.raises(wsnsim.Cancelled):
        run({"seed": 2}, "out", force=True, progress=monitor)
    assert wsnsim.load_result("out").data.identical(earlier.data)


@pytest.mark.slow
def test_a_cancelled_sweep_has_its_runs_so_far_and_resumes():
    assert len(sweep(monitor := Listener(limit=0.3)).runs) == 3
    assert monitor.warnings == ["interrupted; 3 runs saved; the same command goes on from there"]
    resumed = sweep(monitor := Listener())
    assert monitor.notes == ["Done already: 3 of 8 runs."]
    assert resumed.runs.equals(sweep(None, None).runs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("out", "note"),
    [("out", "3 runs saved; the same command goes on from there"), (None, "nothing is saved")],
)
def test_ctrl_c_in_a_sweep_is_the_usual_interrupt_with_a_note(out, note):
    def press(fraction):
        if fraction > 0.3:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as raised:
        sweep(press, out)
    assert raised.value.__notes__[0].startswith(note)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if out:
        assert len(sweep(monitor := Listener()).runs) == 8
        assert monitor.notes == ["Done already: 3 of 8 runs."]


@pytest.mark.slow
def test_a_cancelled_design_gives_its_best_plan_so_far():
    plan = CALLS["design"](monitor := Listener(limit=0.3))
    assert len(plan.nodes) == 3 and monitor.warnings and monitor.fraction < 1


def test_ctrl_c_in_work_without_a_partial_result_is_the_usual_interrupt():
    def press(fraction):
        if fraction > 0.1 and not pressed:
            pressed.append(os.kill(os.getpid(), signal.SIGINT))

    pressed = []
    with pytest.raises(KeyboardInterrupt):
        fit(press)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_second_ctrl_c_stops_a_protocol_that_is_stuck():
    class Stuck(Idle):
        def update(self):
            while self.node.now > 5:
                signal.raise_signal(signal.SIGINT)

    summary = run({"protocol": {"kind": Stuck}}, progress=Listener()).summary
    assert summary["stop_reason"] == "interrupted" and 5 < summary["stop_time"] < 20


@pytest.mark.slow
def test_ctrl_c_twice_in_quick_succession_still_saves_the_run(monkeypatch):
    def press_and_build(*arguments):
        signal.raise_signal(signal.SIGINT)
        return running.build_result(*arguments)

    def press_once(fraction):
        if fraction > 0.5 and not monitor.cancelled:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("wsnsim.api.running.build_result", press_and_build)
    monitor = wsnsim.Monitor(press_once)
    with pytest.warns(wsnsim.WsnsimWarning, match="the result is partial"):
        run(out="out", progress=monitor)
    assert wsnsim.load_result("out").summary["stop_reason"] == "interrupted"


def test_a_monitor_takes_the_notes_and_warnings_and_can_be_used_again(recwarn):
    monitor = Listener()
    wsnsim.calibrate(*pilot(), progress=monitor)
    assert monitor.notes and monitor.fraction == 1
    monitor.fractions.clear()
    run({"radio.range": 0.1, "nodes.connected": False}, progress=monitor)
    assert any("radio.range" in message for message in monitor.warnings)
    assert monitor.fractions[0] == 0 and not recwarn


def test_the_time_left_follows_the_rate_so_far(monkeypatch):
    clock = [100.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    monitor = wsnsim.Monitor()
    assert monitor.remaining is None
    clock[0] += 30
    monitor.part(0.0, 0.5).report(0.5)
    assert (monitor.fraction, monitor.remaining) == (0.25, 90)


def test_other_kinds_of_progress_are_refused():
    with pytest.raises(wsnsim.InputError, match='`progress` = "yes" is not allowed'):
        run(progress="yes")


@pytest.mark.parametrize(
    ("overrides", "key", "remedy"),
    [
        ({"radio.loss": 2}, "radio.loss", "use 1 or less"),
        ({"radio.rang": 2}, "radio.rang", "did you mean range?"),
        ({"protocol.step": "big"}, "protocol.step", "write one"),
        ({"faults.failures": [{"at": -1, "nodes": [0]}]}, "faults.failures[0].at", "use 0"),
        ({"record.every": 1e-6}, "record.every", ""),
        ({"sensing.noise": [1, 2]}, "sensing.noise", "give one for each"),
        ({"record.probes": "absent.csv"}, "record.probes", ""),
    ],
)
def test_an_error_carries_its_key_and_remedy(overrides, key, remedy):
    with pytest.raises(wsnsim.InputError) as raised:
        wsnsim.check(SMALL, overrides=overrides)
    assert raised.value.key == key and raised.value.remedy.startswith(remedy)


def test_the_command_line_words_a_parameter_as_its_flag(cli):
    outcome = cli("sweep", "synthetic", "--out", "out", "--workers", 0)
    assert outcome.stderr.startswith("error: --workers 0 is not a count")
    wsnsim.new("site", SMALL)
    assert cli("new", "site").stderr.endswith("or overwrite with --force\n")


@pytest.mark.slow
def test_only_the_command_line_names_flags():
    package, named = Path(wsnsim.__file__).parent, []
    for file in set(package.rglob("*.py")) - set(package.glob("cli/*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            text = node.value if isinstance(node, ast.Constant) else None
            if isinstance(text, str) and re.search(r"(?<![\w-])--[a-z]{2}", text):
                named.append(f"{file.relative_to(package)}:{node.lineno}")
    assert named == []
