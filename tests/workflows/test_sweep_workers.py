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
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import distributed
import psutil
import pytest

import wsnsim

pytestmark = pytest.mark.slow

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
from wsnsim.protocols.gradient.sgn import Sgn

class Mortal(Sgn):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        orders = Path(os.environ["ORDERS"])
        with (orders / "started").open("a") as started:
            print(self.settings.step, os.getpid(), file=started)
        try:
            (orders / "die once").unlink()
            os._exit(1)
        except FileNotFoundError:
            pass
        if (orders / "die always").exists() and self.settings.step == 0.005:
            os._exit(1)
        while (orders / "hang").exists() and self.settings.step == 0.005:
            time.sleep(0.05)
        while (orders / "hang second").exists() and len(steps(orders / "started")) > 1:
            time.sleep(0.05)

def steps(log):
    return set(log.read_text().split()[::2])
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


@contextmanager
def started(command):
    """Kill the command at the end, so that a test that fails does not wait for it for ever."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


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
    with started(COMMAND) as process:
        wait_for(lambda: journal.exists() and journal.read_bytes().count(b"\n") == 2)
        workers = psutil.Process(process.pid).children()
        assert "another sweep is running in out" in cli(*COMMAND[3:], "--force").output
        process.send_signal(getattr(signal, how))
        errors = process.communicate(timeout=60)[1]
    if how == "SIGINT":
        assert process.returncode == 130
        assert errors == ("error: interrupted; 2 runs saved; the same command goes on from there\n")
    wait_for(lambda: not any(map(is_alive, workers)))
    Path("hang").unlink()
    outcome = cli(*COMMAND[3:-1], "1")
    answer, *_, read, resumed, _ = outcome.output.splitlines()
    assert answer.startswith("Case ") and read.startswith("nodes.file: 3 positions")
    assert resumed == "Done already: 2 of 6 runs."
    assert tables("out") == expected


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Dask:
    """A scheduler and its workers, as processes on this machine that work in the folder far/."""

    def __init__(self, stack):
        self._stack, card = stack, Path("far/scheduler.json")
        card.parent.mkdir()
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", card.name)
        wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        self.address = json.loads(card.read_text())["address"]
        # A scheduler imports much for its first client, which on a busy machine takes long.
        distributed.Client(self.address, timeout=120, set_as_default=False).close()

    def worker(self, *options):
        return self._start("worker", self.address, *options)

    def _start(self, *words):
        command = [sys.executable, "-m", "dask", *words, "--no-dashboard"]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        process = psutil.Popen(command, cwd="far", stderr=subprocess.DEVNULL)
        self._stack.callback(self._kill, process)
        return process

    @staticmethod
    def _kill(process):
        with suppress(psutil.NoSuchProcess):
            for each in [process, *process.children(recursive=True)]:
                each.kill()
        process.wait()


@pytest.fixture
def dask(expected, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "1")
    with ExitStack() as stack:
        yield Dask(stack)


@pytest.fixture(params=["scheduler", "executor"])
def on_dask(request, dask):
    """The arguments of `sweep` for each of the two ways to use a cluster."""
    if request.param == "scheduler":
        yield {"scheduler": dask.address}
    else:
        with distributed.Client(dask.address, set_as_default=False) as client:
            yield {"executor": client.get_executor()}


def test_a_dask_cluster_that_shares_no_disk_and_loses_a_worker(expected, dask):
    scenario = wsnsim.load_scenario("work/site.toml", {"protocol.step": 0.01})
    workers = [dask.worker("--nthreads", "1", "--no-nanny") for _ in range(2)]
    shutil.rmtree("work")
    Path("die once").touch()
    wsnsim.sweep(scenario, "out", scheduler=dask.address, **ASKED)
    assert sorted(worker.poll() is None for worker in workers) == [False, True]
    assert tables("out") == expected


def test_on_dask_only_the_run_that_kills_its_worker_is_given_up(dask, on_dask):
    dask.worker("--nthreads", "4")
    Path("die always").touch()
    vary = {"protocol.step": [0.005, 0.01, 0.02, 0.03]}
    with pytest.warns(wsnsim.WsnsimWarning, match="1 of 4 runs failed.*its worker died"):
        done = wsnsim.sweep("work/site.toml", vary=vary, **on_dask)
    assert done.runs.stop_reason.tolist() == ["failed", "completed", "completed", "completed"]


def starts():
    """Return the step and the process of each run that a worker has begun, in order."""
    return list(dict.fromkeys(tuple(line.split()) for line in lines("started")))


def lines(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


def test_dask_does_not_compute_a_saved_run_again_when_its_worker_dies(dask, on_dask):
    Path("started").unlink()
    Path("hang second").touch()
    first = dask.worker("--nthreads", "1", "--no-nanny")
    asked = ASKED | {"repeats": 1} | on_dask
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(wsnsim.sweep, "work/site.toml", "out", **asked)
        try:
            wait_for(lambda: len(starts()) == 2 and len(lines("out/runs.jsonl")) == 1)
        finally:  # lets the sweep end, even if the wait fails
            first.kill()
            Path("hang second").unlink()
            dask.worker("--nthreads", "1", "--no-nanny")
        assert done.result(timeout=120).runs.stop_reason.tolist() == ["completed"] * 2
    saved, lost, *again = (step for step, _ in starts())
    assert saved != lost and again == [lost]


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_a_scheduler_that_closes_gives_one_line(dask, how):
    Path("started").unlink()
    Path("hang second").touch()
    dask.worker("--nthreads", "1", "--no-nanny")
    command = [*COMMAND[:-4], "--scheduler", dask.address]
    with started(command) as process:
        wait_for(lambda: len(lines("out/runs.jsonl")) == 1)
        getattr(dask.scheduler, how)()
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert errors == (
        "error: the scheduler or executor has gone; start it again. So far 1 run saved; the same "
        "command goes on from there\n"
    )


def test_an_unreachable_scheduler_and_a_missing_extra(cli, monkeypatch):
    monkeypatch.setattr("wsnsim.workflows.sweeps.workers._CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        outcome = cli("sweep", "synthetic", "--out", "out", "--scheduler", address)
        assert outcome.exit_code == 2 and f"no Dask scheduler at {address}" in outcome.output
        monkeypatch.setitem(sys.modules, "distributed", None)
        outcome = cli("sweep", "synthetic", "--out", "out", "--scheduler", address)
    assert outcome.exit_code == 2 and "wsnsim[cluster]" in outcome.output
    assert not Path("out").exists()
