"""Work in worker processes: its reports, its ends, and its limits."""

import asyncio
import os
import time

import psutil
import pytest

import wsnsim
from wsnsim.app.jobs import Jobs

pytestmark = pytest.mark.slow


@pytest.fixture
def jobs(project):
    yield (started := Jobs(project.confinement))
    started.close()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished(job):
    assert job.wait(120)
    return job


def test_a_job_reports_and_keeps_what_it_has_when_it_is_cancelled(jobs):
    def work(word, progress):
        print("this is not for the pipe")
        progress.part(0.5, 1, "halfway").issue(["noted"], ["warned"])
        progress.offer(lambda: word)
        while not progress.cancelled:
            time.sleep(0.01)
        return "the best so far"

    job = jobs.start("plan", work, "draft")
    until(lambda: job.interim == "draft")
    said = job.fraction, job.stage, job.notes, job.warnings
    assert said == (0.5, "halfway", ["noted"], ["warned"])
    with pytest.raises(wsnsim.InputError, match="already under way"):
        jobs.start("plan", work, "second")
    job.cancel()
    assert (finished(job).result, job.error) == ("the best so far", None)
    assert finished(jobs.start("plan", lambda progress: progress.cancelled)).result is False


def test_a_crash_or_a_bug_ends_only_that_job(jobs):
    assert "died" in str(finished(jobs.start("run", lambda progress: os._exit(9))).error)
    assert "ZeroDivisionError" in str(finished(jobs.start("run", lambda progress: 1 / 0)).error)
    assert finished(jobs.start("run", lambda progress: 7)).result == 7


def test_an_awaited_call_is_made_in_a_worker_and_its_death_is_an_error(jobs):
    jobs.prepare("colorsys")
    assert asyncio.run(jobs.call(lambda: "colorsys" in __import__("sys").modules))
    with pytest.raises(wsnsim.WsnsimError, match="died"):
        asyncio.run(jobs.call(os._exit, 9))
    assert asyncio.run(jobs.call(os.getppid)) == os.getpid()


def test_a_stuck_job_is_killed_when_the_app_stops(jobs):
    def stuck(progress):
        progress.offer(os.getpid)
        time.sleep(600)

    job = jobs.start("run", stuck)
    until(lambda: job.interim)
    jobs.close()
    assert (finished(job).error, psutil.pid_exists(job.interim)) == (None, False)


def test_a_worker_is_confined_and_imports_nothing_from_the_folder(project, jobs):
    for module in "mine", "pickle", "numpy":
        (project.folder / f"{module}.py").write_text("open('ran', 'w')")
    (project.folder.parent / "other.toml").touch()
    code = finished(jobs.start("check", wsnsim.check, {"protocol": {"kind": "mine:Mine"}}))
    other = finished(jobs.start("check", wsnsim.check, "../other.toml"))
    assert "has not been run" in str(code.error) and "outside" in str(other.error)
    assert not (project.folder / "ran").exists()


@pytest.mark.parametrize("name", [".numba_config.yaml", "matplotlibrc"])
def test_nothing_starts_in_a_folder_that_would_set_up_a_library(project, jobs, name):
    (project.folder / name).touch()
    with pytest.raises(wsnsim.InputError, match=f"{name}: .* move it out"):
        jobs.start("run", print)
    with pytest.raises(wsnsim.InputError, match=f"{name}: .* move it out"):
        wsnsim.serve(project.folder, browser=False)
