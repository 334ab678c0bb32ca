"""A second process, which takes some tasks off this one's hands. No result depends on it.

It only returns values. A task that it has not begun, or that fails or warns there, is done here,
so errors and warnings reach the caller as if there were no second process.
"""

import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Self, TypeVar

from wsnsim._core.shortcuts import take_shortcuts
from wsnsim._core.version import VERSION

_Value = TypeVar("_Value")
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
"""A fresh Python needs no fork, and does not run the user's script again."""
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
"""The environment of a process that is to keep to one core."""
_IDENTITY = __file__, VERSION


class SecondCore:
    """Inside a `with` block, a process that does its `preparations`, and then waits for tasks.

    There is none without preparations, or on one core.
    """

    def __init__(self, *preparations: Callable[[], object]) -> None:
        self._preparations = preparations
        self._process: Any = None
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        if self._preparations and _can_start():
            command = [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)]
            options: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            options["env"] = os.environ | ONE_THREAD
            with suppress(OSError):
                self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **options)
                _send(self._process.stdin, self._preparations)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the process. All later tasks are done here."""
        if process := self._process:
            process.kill()
            if self._thread:
                self._thread.join()
            with suppress(OSError), process:  # closes the pipes, and waits
                self._process = None

    def share(self, tasks: Sequence[Callable[[], _Value]]) -> Callable[[], list[_Value]]:
        """Have the process begin on `tasks`. Return what joins in, and gives all their values."""
        waiting, values, busy = SimpleQueue[int](), dict[int, _Value](), threading.Lock()
        for index in range(len(tasks)):
            waiting.put(index)

        def hand_out(process: Any) -> None:
            with suppress(Exception):  # no task is left, or the process is of no more use
                is_ours = pickle.load(process.stdout) == _IDENTITY
                while is_ours:
                    with busy:
                        _send(process.stdin, tasks[index := waiting.get_nowait()])
                        values[index] = pickle.load(process.stdout)

        def finish() -> list[_Value]:
            with suppress(Empty):
                while True:
                    index = waiting.get_nowait()
                    values[index] = tasks[index]()
            with busy:
                return [values[k] if k in values else task() for k, task in enumerate(tasks)]

        if self._process:
            self._thread = threading.Thread(target=hand_out, args=[self._process], daemon=True)
            self._thread.start()
        return finish


def _can_start() -> bool:
    """Return whether a core is spare, and Python is a program of its own, and not embedded."""
    import multiprocessing

    import loky

    is_python = Path(sys.executable or "").name.lower().startswith("python")
    is_worker = multiprocessing.parent_process() is not None  # whose pool fills the cores
    return is_python and not is_worker and loky.cpu_count() > 1


def _send(pipe: Any, value: object) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve() -> None:
    """Be the second process. It ends at any failure, such as that the first has gone."""
    orders, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    take_shortcuts()
    for prepare in pickle.load(orders):
        prepare()
    _send(replies, _IDENTITY)
    while True:
        with warnings.catch_warnings(record=True) as caught:
            value = pickle.load(orders)()
        if caught:
            return
        _send(replies, value)
