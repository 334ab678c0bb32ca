"""Holding Ctrl-C back until the work is at a point where it can stop cleanly."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_USUAL = signal.default_int_handler


@contextmanager
def on_interrupt(react: Callable[[], None]) -> Iterator[None]:
    """Call `react` at the first Ctrl-C inside the block. A second one interrupts as usual.

    A second SIGTERM does not, since `timeout` and job schedulers send it more than once.
    """
    in_charge = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_charge else ()
    taken = [number for number in signals if signal.getsignal(number) is _USUAL]

    def handle(number: int, _: object) -> None:
        if number == signal.SIGINT:
            signal.signal(number, _USUAL)
        react()

    for number in taken:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, _USUAL)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let the block finish before a first Ctrl-C takes effect."""
    pressed: list[bool] = []
    with on_interrupt(lambda: pressed.append(True)):
        yield
    if pressed:
        raise KeyboardInterrupt
