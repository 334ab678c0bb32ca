"""A full disk, a kill, SIGTERM and a kernel cache that is damaged cost no earlier result."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numba
import pilots
import pytest
from support import SMALL, run

import wsnsim
from wsnsim._jit import compiled
from wsnsim.results.storage import atomic
from wsnsim.results.storage.ownership import LEDGER

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@contextmanager
def files_of_at_most(size):
    """Have the system refuse a write past `size` bytes, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def pilot(seed):
    """Return the files of a log that is small enough to be written on the full disk."""
    points, rows = pilots.draw(4, 3, seed=seed)
    return pilots.write(points.round(), rows.round(1))


def swept(seed):
    with ThreadPoolExecutor(1) as executor:
        options = {"executor": executor, "plots": False, "force": True}
        wsnsim.sweep(SMALL, "out", overrides={"seed": seed}, **options)


def designed(seed):
    scenario = {"site": SMALL["site"], "sensing": {"kind": "point"}, "design": {"effort": 0.01}}
    wsnsim.design(scenario, "out", sensors=1 + seed, force=True)


WORK = {
    "run": (20_000, lambda seed: run({"seed": seed}, "out", force=True)),
    "trace": (
        250_000,
        lambda seed: run({"duration": 20.0**seed, "record.trace": True}, "out", force=True),
    ),
    "plot": (5_000, lambda seed: wsnsim.plot(run({"protocol": {"kind": "beacon"}}), "out")),
    "animate": (5_000, lambda seed: wsnsim.animate(run({"record.frames": 2}), "out/run.gif")),
    "calibrate": (300, lambda seed: wsnsim.calibrate(*pilot(seed), "out/", force=True)),
    "map": (20_000, lambda seed: wsnsim.map_log(*pilot(seed), "out", plots=False, force=True)),
    "design": (6_000, designed),
    "sweep": (300, swept),
}


@pytest.mark.slow
@pytest.mark.parametrize("command", WORK)
def test_a_full_disk_leaves_the_earlier_work_as_it_was(command):
    room, work = WORK[command]
    work(1)
    before = contents()
    with pytest.raises(wsnsim.WsnsimError, match="could not be written"), files_of_at_most(room):
        work(2)
    assert contents() == before


@pytest.mark.slow
def test_a_kill_in_a_write_leaves_the_run_and_its_staged_files_are_cleared():
    run(out="out")
    before = contents()
    killed = """
import os, pathlib, sys
from wsnsim.results.storage.atomic import require_writable, write_all
folder = pathlib.Path(sys.argv[1])
require_writable(folder / "inputs")
write_all(folder, {"inputs/a": b"a", "summary.json": b"{}", "z": lambda _: os.kill(os.getpid(), 9)})
"""
    for folder in "out", "out", "new":
        assert subprocess.run([sys.executable, "-c", killed, folder]).returncode == -signal.SIGKILL
    assert before.items() < contents().items() and len(contents()) == len(before) + 2
    for folder in "out", "new":
        run(out=folder)
        assert [path.name for path in Path(folder).rglob(".*")] == [LEDGER]


def test_a_write_under_way_or_a_fresh_one_of_another_machine_stays(monkeypatch):
    with ExitStack() as writes:
        kept = [writes.enter_context(atomic.replacing(Path("a")))]
        with monkeypatch.context() as patch:
            patch.setattr("platform.node", lambda: "another machine")
            kept.append(writes.enter_context(atomic.replacing(Path("b"))))
        old = Path(".wsnsim-00000000-1-old.part")
        old.mkdir()
        for path in *kept, old / "file":
            path.touch()
        os.utime(old, (0, 0))
        atomic.clear_abandoned(Path())
        assert set(Path().resolve().rglob("file")) == {path.resolve() for path in kept}


@pytest.mark.slow
def test_outputs_have_the_permissions_of_any_new_file():
    run(out="out")
    Path("plain").touch()
    assert {path.stat().st_mode for path in contents()} == {Path("plain").stat().st_mode}


@pytest.mark.slow
def test_sigterm_saves_the_run_even_if_it_comes_twice():
    Path("ending.py").write_text("""
import signal, wsnsim

class Ending(wsnsim.Protocol):
    def update(self):
        if self.node.now > 5:
            signal.raise_signal(signal.SIGTERM)
            signal.raise_signal(signal.SIGTERM)
            open("went on", "w").close()

    def estimate(self):
        return self.node.facts.guess
""")
    Path("site.toml").write_text('protocol.kind = "ending:Ending"\nnodes.count = 1')
    command = [sys.executable, "-m", "wsnsim", "run", "site.toml", "--out", "out"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 130 and "the result is partial" in ended.stderr
    assert 5 < wsnsim.load_result("out").summary["stop_time"] < 1000 and Path("went on").exists()


def double(number):
    return 2 * number


@pytest.fixture
def fresh(monkeypatch):
    """Return a function that gives `double` as a new process would have it, as our own kernel."""
    monkeypatch.setattr(double, "__module__", "wsnsim.made_up")
    monkeypatch.setitem(sys.modules, "wsnsim.made_up", sys.modules[__name__])
    monkeypatch.setattr(compiled, "_cache_folder", lambda: str(Path("cache").absolute()))
    return lambda: compiled.kernel(double)


def is_cached(kernel):
    assert kernel(2) == 4
    return bool(kernel.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_file_is_made_again(fresh, suffix):
    assert not is_cached(fresh()) and is_cached(fresh())
    (file,) = Path("cache").rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:50])
    assert not is_cached(fresh()) and is_cached(fresh())


@pytest.mark.slow
def test_a_cache_with_no_room_or_with_code_for_other_types(fresh):
    with files_of_at_most(0):
        assert not is_cached(fresh())
    assert not is_cached(fresh()) and fresh()(0.25) == 0.5
    of_integers, of_floats = sorted(Path("cache").rglob("*.nbc"))
    of_floats.write_bytes(of_integers.read_bytes())
    assert fresh()(0.25) == 0.5


def test_with_no_folder_to_write_to_nothing_is_cached(monkeypatch):
    Path("a file").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "a file/cache")
    monkeypatch.setattr(compiled, "_PACKAGE", Path("a file"))
    monkeypatch.setattr(compiled, "_cache_folder", compiled._cache_folder.__wrapped__)
    monkeypatch.setattr(double, "__module__", "wsnsim.made_up")
    kernel = compiled.kernel(double)
    assert kernel(2) == 4 and kernel.stats.cache_path is None
