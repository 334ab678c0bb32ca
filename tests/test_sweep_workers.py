"""A sweep gives the same files wherever it runs, and whatever is killed on the way."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

import wsnsim

SCENARIO = """
duration = 20.0
[nodes]
file = "nodes.csv"
[sensing]
noise = 0.5
[radio]
range = 2.0
[protocol]
kind = "mortal:Mortal"
step = 0.01
penalty = 1.0
"""
# A file named by ORDERS tells a worker what to do in a run, without changing any number.
MORTAL = """
import os, time
from pathlib import Path
from wsnsim.protocols.sgn import Sgn

class Mortal(Sgn):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        orders = Path(os.environ["ORDERS"])
        try:
            (orders / "die once").unlink()
            os._exit(1)
        except FileNotFoundError:
            pass
        if (orders / "die always").exists() and self.settings.step == 0.005:
            os._exit(1)
        while (orders / "hang").exists() and self.settings.step == 0.005:
            time.sleep(0.05)
"""
ASKED = {"vary": {"protocol.step": [0.01, 0.005]}, "repeats": 3, "plots": False}
COMMAND = [sys.executable, "-m", "wsnsim", "sweep", "work/site.toml", "--out", "out", "--no-plots"]
COMMAND += ["--vary", "protocol.step=0.01,0.005", "--repeats", "3", "--workers", "2"]


def tables(folder):
    return [Path(folder, f"{name}.csv").read_text() for name in ("runs", "summary", "curves")]


@pytest.fixture
def expected(monkeypatch):
    """Write the scenario, and return the tables of a sweep of it in this process."""
    files = {"site.toml": SCENARIO, "mortal.py": MORTAL, "nodes.csv": "a,0,0\nb,1,1\nc,2,0\n"}
    Path("work").mkdir()
    for name, text in files.items():
        Path("work", name).write_text(text)
    monkeypatch.setenv("ORDERS", str(Path.cwd()))
    with ThreadPoolExecutor(2) as threads:
        done = wsnsim.sweep("work/site.toml", "threads", executor=threads, **ASKED)
    assert done.runs.ensemble_error.nunique() == 6
    return tables("threads")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_one_worker_and_two_of_which_one_is_killed(expected):
    wsnsim.sweep("work/site.toml", "one", workers=1, **ASKED)
    Path("die once").touch()
    wsnsim.sweep("work/site.toml", "two", workers=2, **ASKED)
    assert not Path("die once").exists()
    assert tables("one") == tables("two") == expected


def test_only_the_run_that_kills_its_worker_is_given_up(expected):
    Path("die always").touch()
    with pytest.warns(wsnsim.WsnsimWarning, match="1 of 2 runs failed.*its worker died"):
        done = wsnsim.sweep("work/site.toml", workers=1, vary={"protocol.step": [0.005, 0.01]})
    assert done.runs.stop_reason.tolist() == ["failed", "completed"]


@pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_sweep_is_killed_and_resumed(expected, cli, how):
    Path("hang").touch()
    journal = Path("out/runs.jsonl")
    with subprocess.Popen(COMMAND, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: journal.exists() and journal.read_bytes().count(b"\n") == 2)
        workers = psutil.Process(process.pid).children()
        assert "another sweep is running in out" in cli(*COMMAND[3:], "--force").output
        process.send_signal(getattr(signal, how))
        errors = process.communicate(timeout=60)[1]
    if how == "SIGINT":
        assert process.returncode == 130
        assert errors == "error: interrupted; 2 runs saved; the same command goes on from there\n"
    wait_for(lambda: not any(map(is_alive, workers)))
    Path("hang").unlink()
    outcome = cli(*COMMAND[3:-1], "1")
    assert "Done already: 2 of 6 runs." in outcome.output
    assert tables("out") == expected


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_dask_cluster_that_shares_no_disk_and_loses_a_worker(expected):
    scenario = wsnsim.load_scenario("work/site.toml", {"protocol.step": 0.01})
    Path("far").mkdir()
    with ExitStack() as stack:

        def dask(*words):
            command = [sys.executable, "-m", "dask", *words, "--no-dashboard"]
            command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(command, cwd="far", stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        card = Path("far/scheduler.json")
        scheduler = dask("scheduler", "--port", "0", "--scheduler-file", card.name)
        options = "--scheduler-file", card.name, "--nthreads", "1", "--no-nanny"
        workers = [dask("worker", *options) for _ in range(2)]
        wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        shutil.rmtree("work")
        Path("die once").touch()
        wsnsim.sweep(scenario, "out", scheduler=address, **ASKED)
        assert sorted(worker.poll() is None for worker in workers) == [False, True]
        assert tables("out") == expected

        Path("hang").touch()
        with ThreadPoolExecutor(1) as thread:
            cut = thread.submit(wsnsim.sweep, scenario, "cut", scheduler=address, **ASKED)
            wait_for(Path("cut/sweep.json").exists)
            scheduler.kill()
            with pytest.raises(wsnsim.WsnsimError, match="the same command goes on"):
                cut.result(timeout=120)


def test_an_unreachable_scheduler_and_a_missing_extra(cli, monkeypatch):
    monkeypatch.setattr("wsnsim.studies.sweep.workers._CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        outcome = cli("sweep", "synthetic", "--out", "out", "--scheduler", address)
        assert outcome.exit_code == 2 and f"no Dask scheduler at {address}" in outcome.output
        monkeypatch.setitem(sys.modules, "distributed", None)
        outcome = cli("sweep", "synthetic", "--out", "out", "--scheduler", address)
    assert outcome.exit_code == 2 and "wsnsim[cluster]" in outcome.output
    assert not Path("out").exists()
