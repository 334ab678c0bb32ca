"""How the times of a mapped log are worded."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import Calendar, clock_time
from wsnsim.results.storage.netcdf import stored_calendar


class LogClock(NamedTuple):
    """Turns a log's seconds into the dates that it showed, or else into time since the start."""

    calendar: Calendar | None
    has_seconds: bool
    """Whether its readings are under a minute apart."""

    @staticmethod
    def to_summary(calendar: Calendar | None) -> dict[str, Any] | None:
        """Return what `of` reads."""
        if calendar is None:
            return None
        return {"start": calendar.start.isoformat(), "changes": [*map(list, calendar.changes)]}

    @classmethod
    def of(cls, data: xr.Dataset, study: Mapping[str, Any] | None) -> "LogClock":
        """Return the clock of a mapped log, given its summary's `study`. Format 1 has none."""
        times, calendar = data.time.values, None
        if study and (stored := study["clock"]):
            changes = tuple(map(tuple, stored["changes"]))
            calendar = Calendar(datetime.fromisoformat(stored["start"]), changes)
        elif "date" in data:
            calendar = stored_calendar(data)
        interval = study["interval_s"] if study else np.diff(times).min(initial=60)
        return cls(calendar, bool(0 < interval < 59))

    def dates(self, seconds: Floats) -> np.ndarray:
        """Return the dates of a log that has them, with NaT for NaN."""
        assert self.calendar
        dates = self.calendar.dates(np.nan_to_num(seconds))
        return np.where(np.isnan(seconds), np.datetime64("NaT", "us"), dates)

    def text(self, seconds: float) -> str:
        """Return a time in words."""
        return clock_time(seconds, self.calendar, detail=int(self.has_seconds))
