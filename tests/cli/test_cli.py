"""The commands, as a user types them."""

import contextlib
import inspect
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import SMALL

import wsnsim
from wsnsim.api.logs import map_command
from wsnsim.cli import app
from wsnsim.cli.summary import saved_with_pictures
from wsnsim.results.storage.atomic import write_all

COMMAND = [sys.executable, "-m", "wsnsim"]


@pytest.mark.slow
def test_run_plot_and_animate(cli):
    outcome = cli(
        "run", wsnsim.new("s", SMALL), "--out", "out", "--no-plots", "--set", "record.nodes=all"
    )
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    assert "8 nodes" in outcome.stdout
    assert not Path("out/overview.png").exists()
    assert cli("plot", "out", "--node", 5).exit_code == 0
    assert Path("out/overview.png").read_bytes().startswith(b"\x89PNG")
    assert cli("plot", "out", "--format", "pdf", "--out", "paper").exit_code == 0
    assert Path("paper/snapshots.pdf").read_bytes().startswith(b"%PDF")
    assert cli("animate", "out", "--out", "five.gif", "--node", 5).stdout == "Wrote five.gif\n"
    assert cli("animate", "out", "--out", "five.mov").exit_code == 2
    assert cli("plot", "out", "--format", "bmp").exit_code == 2
    assert cli("plot", "nowhere").exit_code == 2


@pytest.mark.parametrize("command", [each.callback for each in app.registered_commands])
def test_a_command_has_the_parameters_of_its_function(command):
    function = getattr(wsnsim, {"map": "map_log"}.get(command.__name__, command.__name__))
    options = {name.removeprefix("no_") for name in inspect.signature(command).parameters}
    for_python = {"progress", "executor", "variants"}
    assert options - {"ctx"} == inspect.signature(function).parameters.keys() - for_python


def test_check_and_scenarios(cli):
    report = cli("check", "paper-field").stdout
    assert all(word in report for word in ("200 nodes", "connected", "safe step", "kB/s", "MB"))
    assert "courtyard" in cli("scenarios").stdout
    assert list(Path().iterdir()) == []


@pytest.mark.slow
def test_a_protocols_exception_is_one_line_with_its_place(cli):
    lines = [
        "from support import Idle",
        "class Bad(Idle):",
        "    def update(self):",
        "        1 / 0",
    ]
    Path("bad.py").write_text("\n".join(lines))
    Path("s.toml").write_text(
        '[timing]\nprocessing = 2\nstagger = false\n[protocol]\nkind = "bad:Bad"'
    )
    outcome = cli("run", "s.toml", "--out", "out")
    assert outcome.exit_code == 1
    assert outcome.stderr.startswith("error: ZeroDivisionError: division by zero (raised by")
    assert outcome.stderr.endswith(f"at node 0, at 2 s, in {Path('bad.py').absolute()}, line 4)\n")


def test_help_imports_nothing_heavy():
    probe = "import sys, wsnsim.cli; print({'numpy', 'pydantic', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_result():
    reader, terminal = os.openpty()
    words = [
        "run",
        "paper-field",
        "--out",
        "out",
        "--set",
        "duration=50000",
        "--set",
        "record.every=500",
    ]
    process = subprocess.Popen(
        [*COMMAND, *words],
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    try:
        screen, deadline = b"", time.monotonic() + 200
        while not (b" 1%" in screen and b" left" in screen) and time.monotonic() < deadline:
            screen += os.read(reader, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while more := os.read(reader, 4096):
                screen += more
        assert process.wait(60) == 130
    finally:
        process.kill()
        os.close(reader)
    assert b"simulating" in screen and b" left" in screen and b"the result is partial" in screen
    assert b"Traceback" not in screen
    result = wsnsim.load_result("out")
    assert result.summary["stop_reason"] == "interrupted"
    assert 0 < result.data.time[-1] == result.summary["stop_time"] < 50000


@pytest.mark.parametrize(
    ("words", "start"),
    [
        ("sweep synthetic --target-error -1", "--target-error -1.0 is too small"),
        ("sweep synthetic --repeats 0", "--repeats 0 is too small"),
        ("sweep synthetic --baseline foo", '--baseline "foo" is no case'),
        ("map log.csv --nodes nodes.csv --cell -1", "--cell -1.0 is too small"),
        ("map log.csv --nodes nodes.csv --unit X", '--unit "X"'),
        ("map log.csv --nodes nodes.csv --start bad", "--start "),
        ("map log.csv --nodes nodes.csv --exclude c", "--exclude names c"),
        ("map log.csv --nodes nodes.csv --node-columns x=foo", "--node-columns "),
    ],
)
def test_a_bad_option_is_named_by_its_flag(cli, words, start):
    Path("log.csv").write_text("time,a,b\n0,20,21\n20,22,20\n")
    Path("nodes.csv").write_text("id,x,y\na,0,0\nb,5,5\n")
    outcome = cli(*words.split(), "--out", "out")
    assert outcome.exit_code == 2
    assert f"error: {start}" in outcome.output


def test_the_answer_comes_before_the_notes_on_what_was_inferred(cli):
    Path("nodes.csv").write_text("name;x;y\na;2,5;3\nb;4,5;3\n")
    keys = {"duration": 2, "nodes": {"file": "nodes.csv"}, "site": {"cell": 4}}
    lines = cli("run", wsnsim.new("s", keys), "--out", "out", "--no-plots").stdout.splitlines()
    assert lines[0].startswith("Ensemble error ")
    assert "nodes.csv" in lines[-2] or "nodes.file" in lines[-2]
    assert lines[-1] == "Saved in out"


def test_help_is_whole_and_shows_what_must_be_given(cli):
    assert "..." not in cli("--help").stdout.partition("Commands:")[2]
    text = cli("map", "--help").stdout
    assert text.splitlines()[0].endswith(" map LOG... --nodes POSITIONS --out DIR [OPTIONS]")
    assert "<" not in text


def test_the_spelled_command_of_a_study_passes_the_same_arguments(cli, monkeypatch):
    arguments = {
        "log": ["a b.csv", "c.csv"],
        "alarm": [-25.0, None],
        "heights": [0.5, 10.0],
        "cell": 1e-5,
        "columns": {"time": [2, "Hour"], "id": "file", "value": "T, in"},
        "time_format": "%d/%m %H",
        "keep_faults": True,
    }
    received = {}

    def map_log(**given):
        received.update(given, log=list(given["log"]))
        raise wsnsim.InputError("that is far enough")

    monkeypatch.setattr(wsnsim, "map_log", map_log)
    cli(*map_command(arguments | {"nodes": "nodes.csv"}, "out")[1:])
    assert {name: received[name] for name in arguments} == arguments


def test_the_last_line_names_only_what_was_drawn():
    Path("out").mkdir()
    write_all(Path("out"), dict.fromkeys(["map.gif", "overview.png", "report.html", "a.csv"], b"x"))
    Path("out/mine.png").touch()
    line = saved_with_pictures(Path("out"), no_plots=False)
    assert line == "Saved in out: see report.html, overview.png, map.gif"
