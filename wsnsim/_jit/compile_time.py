"""The time that Numba spends compiling, which says nothing of how long the work itself takes."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from numba.core import event


def on_compiled(
    report: Callable[[float], object], clock: Callable[[], float] = time.monotonic
) -> AbstractContextManager[object]:
    """Within the block, `report` the seconds that each kernel takes to compile or to load."""
    return event.install_listener("numba:compiler_lock", _Listener(report, clock))


class _Listener(event.Listener):
    def __init__(self, report: Callable[[float], object], clock: Callable[[], float]) -> None:
        self._report, self._clock, self._starts = report, clock, list[float]()

    def on_start(self, _: object) -> None:
        self._starts.append(self._clock())

    def on_end(self, _: object) -> None:
        if len(self._starts) == 1:  # one kernel's compiling may start that of others
            self._report(self._clock() - self._starts[0])
        del self._starts[-1:]


class Stopwatch:
    """Adds up the CPU time spent inside `running()`, less what Numba spends compiling."""

    def __init__(self, clock: Callable[[], float] = time.process_time) -> None:
        self.seconds, self._clock = 0.0, clock

    def read(self) -> float:
        """Return the seconds so far, from inside `running()`."""
        return self.seconds + self._clock()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.seconds -= self._clock()
        try:
            with on_compiled(self._discount, self._clock):
                yield
        finally:
            self.seconds += self._clock()

    def _discount(self, seconds: float) -> None:
        self.seconds -= seconds
