"""A second process only saves time: values, errors and warnings are those of one process."""

import os
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import loky
import psutil
import pytest
from support import run

import wsnsim
from wsnsim._core import second_core
from wsnsim._core.second_core import SecondCore
from wsnsim._jit.compiled import awaits_caching
from wsnsim.api import drawing
from wsnsim.engine.metrics import accumulate
from wsnsim.engine.precompiling import compile_engine, will_compile_engine
from wsnsim.estimation import compile_filter
from wsnsim.radio.message_store import deliver_due, enqueue
from wsnsim.results.runs.folder import run_pictures

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)


def shared(*tasks):
    """Return the tasks' values, having let the second process take all that it will."""
    with SecondCore(int) as second:
        finish = second.share(tasks)
        second._thread.join(120)
        return finish()


def test_tasks_are_done_there_and_the_process_ends():
    there, product = shared(os.getpid, partial(pow, 2, 5))
    assert product == 32 and there != os.getpid() and not psutil.pid_exists(there)


def test_errors_and_warnings_arise_here():
    with pytest.raises(ZeroDivisionError):
        shared(partial(divmod, 1, 0))
    with pytest.warns(UserWarning, match="mind"):
        assert shared(partial(warnings.warn, "mind"), os.getpid) == [None, os.getpid()]


def test_the_task_of_a_process_that_dies_is_done_here():
    task = partial(eval, f"__import__('os').getpid() == {os.getpid()} or exit()", {})
    assert shared(task, os.getpid) == [True, os.getpid()]


def test_a_process_that_is_not_ready_is_not_waited_for():
    with SecondCore(partial(time.sleep, 600)) as second:
        assert second.share([os.getpid])() == [os.getpid()]


def test_a_script_needs_no_guard_and_leaves_no_orphan_when_killed():
    Path("pickle.py").write_text("open('imported', 'w')")
    Path("script.py").write_text(
        "import os, loky; loky.cpu_count = lambda: 2\n"
        f"from {second_core.__name__} import SecondCore\n"
        "with SecondCore(int) as second:\n"
        "    print(second._process.pid, flush=True); os._exit(0)\n"
    )
    printed = subprocess.check_output([sys.executable, "-P", "script.py"], timeout=60)
    with pytest.raises(psutil.NoSuchProcess):
        for _ in range(600):
            if psutil.Process(int(printed)).status() == psutil.STATUS_ZOMBIE:
                raise psutil.ZombieProcess(int(printed))
            time.sleep(0.1)
    assert not Path("imported").exists()


def test_the_filter_can_be_compiled_ahead():
    *_, is_still_due, there = shared(compile_filter, partial(awaits_caching, "filter"), os.getpid)
    assert not is_still_due and there != os.getpid()


def test_the_engine_is_compiled_ahead_for_the_types_that_a_run_has():
    run({"duration": 0.1})
    before = accumulate.signatures, deliver_due.signatures
    compile_engine()
    assert (accumulate.signatures, deliver_due.signatures) == before
    assert enqueue.signatures and not will_compile_engine()


def test_pictures_are_the_same_from_either_process():
    result, names = run(), run_pictures(has_heights=False, has_limits=False)
    tasks = [partial(drawing._run_picture, result, name) for name in names]
    *contents, there = shared(drawing.prepare_to_draw, *tasks, os.getpid)[1:]
    assert there != os.getpid()
    here = {path.name: path.read_bytes() for path in wsnsim.plot(result, "here")}
    assert here == dict(zip(names, contents, strict=True))
