"""Progress, notes and cancelling, as one object that is passed down to the work."""

import copy
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from wsnsim._core.errors import Cancelled, WsnsimWarning, warn


@dataclass
class _Job:
    """What a monitor shares with its parts."""

    fraction: float = 0.0
    stage: str = ""
    started: float | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)


class Monitor:
    """Follows a piece of work, and can cancel it from any thread."""

    def __init__(self, progress: Callable[[float], object] | None = None) -> None:
        self._progress, self._job = progress, _Job()
        self._start, self._span = 0.0, 1.0

    @property
    def fraction(self) -> float:
        """The share of the whole work that is done. It never falls."""
        return self._job.fraction

    @property
    def stage(self) -> str:
        """What is being done, such as "simulating"."""
        return self._job.stage

    @property
    def remaining(self) -> float | None:
        """An estimate of the seconds that are left, or None while it is too early to tell."""
        job = self._job
        if job.started is None or job.fraction < 0.01:
            return None
        return (time.monotonic() - job.started) * (1 - job.fraction) / job.fraction

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has been called."""
        return self._job.cancelled.is_set()

    def cancel(self) -> None:
        """Ask the work to stop as soon as it can do so cleanly."""
        self._job.cancelled.set()

    def note(self, message: str) -> None:
        """Take a note on what was inferred from a file. By default it is logged as INFO."""
        logging.getLogger("wsnsim").info("%s", message)

    def warn(self, message: str, kind: type[WsnsimWarning] = WsnsimWarning) -> None:
        """Take a warning. By default it is issued as a Python warning."""
        warn(message, kind)

    def part(self, start: float, end: float, stage: str | None = None) -> Self:
        """Return the monitor of a step that takes this one's work from `start` to `end`."""
        part = copy.copy(self)
        part._start, part._span = self._start + start * self._span, (end - start) * self._span
        self._job.stage = stage or self._job.stage
        part.report(0.0)
        return part

    def report(self, fraction: float) -> None:
        """Record the share of this step that is done. For work that looks at `cancelled` itself."""
        job = self._job
        job.started = job.started or time.monotonic()
        job.fraction = min(1.0, max(job.fraction, self._start + fraction * self._span))
        if self._progress:
            self._progress(job.fraction)

    def checkpoint(self, fraction: float) -> None:
        """Record the share of this step that is done, and raise `Cancelled` if that was asked."""
        self.report(fraction)
        if self.cancelled:
            raise Cancelled("the work was cancelled")
