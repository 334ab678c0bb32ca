"""Long work, done in worker processes so that it can neither stall the app nor bring it down."""

import asyncio
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import psutil

from wsnsim._core.confinement import Confinement
from wsnsim._core.errors import InputError, WsnsimError
from wsnsim.app import worker
from wsnsim.app.folder import refuse_library_settings

_T = TypeVar("_T")
_POLL = 0.01
"""Seconds between looks at a call that is awaited."""


class Job:
    """One call in a worker process. A thread keeps its attributes up to date.

    Attributes
    ----------
    fraction, stage, remaining
        As for `Monitor`.
    notes, warnings : list of str
    interim : object
        The latest interim result that the work has shown, or None.
    running, cancelled : bool
    result : object
        What the call returned. It is None if the call failed, or was cancelled without a result.
    error : WsnsimError or None
    out : Path or None
        The call's argument of that name.
    revision : int
        It rises whenever any of these changes.
    """

    def __init__(self, process: "_Worker", out: Path | None) -> None:
        self.fraction, self.stage, self.out = 0.0, "starting", out
        self.remaining: float | None = None
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.interim: Any = None
        self.result: Any = None
        self.error: WsnsimError | None = None
        self.cancelled, self.revision = False, 0
        self._worker, self._killed, self._ended = process, False, threading.Event()

    @property
    def running(self) -> bool:
        """Whether the call has yet to end."""
        return not self._ended.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the call ends, and return whether it has. This is not for the event loop."""
        return self._ended.wait(timeout)

    def cancel(self) -> None:
        """Ask the work to stop cleanly, and to keep what it has so far."""
        if self.running:
            self.cancelled = True
            self.revision += 1
            threading.Thread(target=self._worker.send, args=[worker.CANCEL], daemon=True).start()

    def kill(self) -> None:
        """End the worker at once, for work that does not heed `cancel`."""
        if self.running:
            self.cancelled = self._killed = True
            self._worker.kill()

    def _follow(self, release: Callable[["_Worker"], None]) -> None:
        try:
            while self._take(*self._worker.receive()):
                self.revision += 1
            release(self._worker)
        except Exception:  # a dead worker's last message may be cut off anywhere
            status = self._worker.kill()
            if not self._killed:
                self.error = WsnsimError(
                    f"the worker process died (exit status {status}), perhaps for lack of memory; "
                    "the project is unharmed, so try again, or with fewer nodes, cells or "
                    "readings"
                )
        self._ended.set()
        self.revision += 1

    def _take(self, name: str, value: Any) -> bool:
        """Take in one message of the worker, and return whether more are to come."""
        if name == "progress":
            self.fraction, self.stage, self.remaining = value
        elif name in ("note", "warning"):
            (self.notes if name == "note" else self.warnings).append(value)
        else:
            setattr(self, name, value)
        return name not in ("result", "error")


class Jobs:
    """The app's jobs, by name. They belong to no page, so they outlive a reload."""

    def __init__(self, confinement: Confinement) -> None:
        self._confinement = confinement
        self._latest: dict[str, Job] = {}
        self._calls: list[Job] = []
        self._idle: list[_Worker] = []

    def prepare(self, *modules: str) -> None:
        """Have a worker import some modules now, so that the first job need not wait for that."""
        self._idle.append(_Worker(self._confinement.folder, *modules))

    def start(self, name: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Job:
        """Call `function(*args, **kwargs, progress=monitor)` in a worker, in the project's folder.

        The function should be in a module that does not import NiceGUI, and return little, since
        its result is pickled. Only one job of a name runs at a time.
        """
        if (earlier := self.get(name)) and earlier.running:
            raise InputError(f"a {name} is already under way; wait for it, or stop it")
        self._latest[name] = self._begin(partial(function, *args, **kwargs), kwargs.get("out"))
        return self._latest[name]

    async def call(self, function: Callable[..., _T], *args: Any) -> _T:
        """Return `function(*args)` from a worker, or raise its error, such as the worker's death.

        This is for reading users' files, which may take any memory. It has no progress and no name.
        """
        job = self._begin(lambda progress: function(*args), None)
        self._calls = [job, *(each for each in self._calls if each.running)]
        while job.running:
            await asyncio.sleep(_POLL)
        if job.error:
            raise job.error
        return job.result

    def _begin(self, call: Callable[..., Any], out: Path | None) -> Job:
        refuse_library_settings(self._confinement.folder)
        # The call is unpickled only once the worker is confined.
        task = pickle.dumps((self._confinement, cloudpickle.dumps(call)))
        self._idle = [each for each in self._idle if each.is_alive]
        process = self._idle.pop() if self._idle else _Worker(self._confinement.folder)
        job = Job(process, out)
        process.lock.acquire()  # so that a cancel cannot overtake the task

        def run() -> None:
            process.send(task, locked=True)
            job._follow(self._release)

        threading.Thread(target=run, daemon=True).start()
        return job

    def get(self, name: str) -> Job | None:
        """Return the latest job of a name, running or ended."""
        return self._latest.get(name)

    def running(self) -> dict[str, Job]:
        """Return the jobs that are under way."""
        return {name: job for name, job in self._latest.items() if job.running}

    def close(self, patience: float = 0.0) -> None:
        """End all workers. A job gets so many seconds to save what it has."""
        jobs = self.running().values()
        try:
            for job in jobs:
                job.cancel()
            for job in jobs:
                job.wait(patience)
        finally:
            for job in *jobs, *self._calls:
                job.kill()
            while self._idle:
                self._idle.pop().kill()

    def _release(self, process: "_Worker") -> None:
        """Keep one worker, whose libraries and kernels are loaded, for the next job."""
        if self._idle:
            process.kill()
        else:
            self._idle.append(process)


class _Worker:
    """A process and the pipes to it."""

    def __init__(self, folder: Path, *modules: str) -> None:
        self.lock = threading.Lock()
        self._process: Any = subprocess.Popen(
            [sys.executable, "-m", worker.__name__, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            # Otherwise a file such as numpy.py in the folder would be run in place of the library.
            env=os.environ | {"PYTHONSAFEPATH": "1"},
            start_new_session=True,  # Ctrl-C is for the app, which then stops its workers
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, order: object, *, locked: bool = False) -> None:
        if not locked:
            self.lock.acquire()
        with suppress(OSError, ValueError):  # `receive` finds out that the process has died
            pickle.dump(order, self._process.stdin)
            self._process.stdin.flush()
        self.lock.release()

    def receive(self) -> tuple[str, Any]:
        return pickle.load(self._process.stdout)

    def kill(self) -> int:
        """End the process and those that it started, and return its exit status."""
        with suppress(psutil.Error):
            for child in psutil.Process(self._process.pid).children(True) if self.is_alive else ():
                child.kill()
        self._process.kill()
        return self._process.wait()
