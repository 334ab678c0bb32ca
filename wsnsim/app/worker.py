"""The program of a worker process, which does one job after another.

It reads pickled tasks from its standard input, and writes pickled (name, value) pairs back. Its
arguments name modules to import while it waits for the first.
"""

import importlib
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, BinaryIO

from wsnsim._core.confinement import confined
from wsnsim._core.errors import Cancelled, WsnsimError
from wsnsim._core.monitor import Monitor

CANCEL = "cancel"
_PROGRESS_PERIOD = 0.1
"""Seconds between reports of progress."""


class _Relay(Monitor):
    """Passes what the work reports on to the app."""

    def __init__(self, send: Callable[[str, object], None]) -> None:
        super().__init__()
        self._send, self._sent, self._sent_stage = send, 0.0, ""

    def report(self, fraction: float) -> None:
        super().report(fraction)
        if time.monotonic() - self._sent > _PROGRESS_PERIOD or self.stage != self._sent_stage:
            self._sent, self._sent_stage = time.monotonic(), self.stage
            self._send("progress", (self.fraction, self.stage, self.remaining))

    def note(self, message: str) -> None:
        self._send("note", str(message))

    def warn(self, message: str) -> None:
        self._send("warning", str(message))

    def show(self, interim: object) -> None:
        self._send("interim", interim)


def main() -> None:
    """Do the jobs that the app sends, until it closes the pipe or dies."""
    # The pipes move aside, so that a protocol that prints or reads cannot damage them.
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tasks: SimpleQueue[tuple[bytes, Monitor]] = SimpleQueue()
    lock = threading.Lock()

    def send(name: str, value: object) -> None:
        message = pickle.dumps((name, value))
        with lock:
            replies.write(message)
            replies.flush()

    threading.Thread(target=_listen, args=(orders, tasks, send), daemon=True).start()
    for name in sys.argv[1:]:
        importlib.import_module(name)
    while True:
        task, monitor = tasks.get()
        try:
            send("result", _perform(task, monitor))
        except Cancelled:
            send("result", None)
        except Exception as error:
            send("error", _describe(error))


def _listen(orders: BinaryIO, tasks: SimpleQueue, send: Callable[[str, object], None]) -> None:
    monitor = Monitor()
    try:
        while True:
            if (order := pickle.load(orders)) == CANCEL:
                monitor.cancel()
            else:
                tasks.put((order, monitor := _Relay(send)))
    finally:
        os._exit(0)


def _perform(task: bytes, monitor: Monitor) -> Any:
    confinement, call = pickle.loads(task)
    with confined(confinement):
        return pickle.loads(call)(progress=monitor)


def _describe(error: Exception) -> WsnsimError:
    """Return the error in a form that the app can unpickle and show."""
    if isinstance(error, WsnsimError):
        return error
    if isinstance(error, MemoryError):
        return WsnsimError("out of memory; use fewer nodes, cells or records")
    traceback.print_exception(error, file=sys.stderr)
    notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
    return WsnsimError(f"{type(error).__name__}: {error}{notes}; the terminal has the traceback")


if __name__ == "__main__":
    main()
