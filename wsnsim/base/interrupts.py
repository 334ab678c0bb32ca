"""Holding Ctrl-C back until the work is at a point where it can stop cleanly."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_interrupt(react: Callable[[], None]) -> Iterator[None]:
    """Call `react` at the first Ctrl-C inside the block. A second one interrupts as usual."""
    usual = signal.default_int_handler
    in_charge = threading.current_thread() is threading.main_thread()
    if not in_charge or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        react()

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let the block finish before a first Ctrl-C takes effect."""
    pressed = threading.Event()
    with on_interrupt(pressed.set):
        yield
    if pressed.is_set():
        raise KeyboardInterrupt
