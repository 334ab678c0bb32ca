"""The dates of a log's seconds, on a clock that may go to summer time and back."""

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import numpy as np
from numpy.typing import NDArray

from wsnsim._core.arrays import Floats


@dataclass(frozen=True)
class Calendar:
    """Turns true seconds from `start` into the dates that the log's clock showed, and back."""

    start: datetime
    """With a fixed offset from UTC, or with no time zone."""
    changes: tuple[tuple[float, float], ...] = ()
    """The seconds at which the clock changes, and how far it is then ahead of that of `start`."""

    def dates(self, seconds: Floats) -> NDArray[np.datetime64]:
        """Return what the clock showed at these `seconds`."""
        shown = np.rint(1e6 * (seconds + self._ahead(seconds))).astype("timedelta64[us]")
        return np.datetime64(self.start.replace(tzinfo=None)) + shown

    def moment(self, seconds: float) -> datetime:
        """Return what the clock showed, with its offset then if `start` has one."""
        ahead, offset = timedelta(seconds=float(self._ahead(seconds))), self.start.utcoffset()
        moment = self.start + timedelta(seconds=seconds) + ahead
        return moment if offset is None else moment.replace(tzinfo=timezone(offset + ahead))

    def seconds_at(self, moment: datetime) -> float:
        """Return when a `moment` is. With no zone, that is when the clock first reaches it."""
        if moment.tzinfo:
            return (moment - self.start).total_seconds()
        shown = (moment - self.start.replace(tzinfo=None)).total_seconds()
        seconds = shown
        for at, ahead in self.changes:
            if seconds < at:
                break
            seconds = max(at, shown - ahead)
        return seconds

    def since(self, origin: float) -> "Calendar":
        """Return the calendar that counts from the second `origin`."""
        then = float(self._ahead(origin))
        later = ((at - origin, ahead - then) for at, ahead in self.changes if at > origin)
        return Calendar(self.moment(origin), tuple(later))

    def _ahead(self, seconds: Floats | float) -> Floats:
        times, aheads = np.array([(-np.inf, 0.0), *self.changes]).T
        return aheads[np.searchsorted(times, seconds, "right") - 1]
