"""How the times of a run are worded."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from wsnsim._core.clock import Calendar, clock_time
from wsnsim._core.time_text import DAY, HOUR
from wsnsim.results.runs.estimates import truth_moves
from wsnsim.results.storage.netcdf import clock_changes

if TYPE_CHECKING:
    from wsnsim.results.result import Result
LONG_RUN = 14
"""The days from which a curve cannot show each day's course."""


class RunClock(NamedTuple):
    """Gives a short run's times in seconds, and a long one's as a clock shows them."""

    end: float
    moves: bool = True
    """Whether the truth changes in time."""
    calendar: Calendar | None = None
    """If the field has dates."""

    @property
    def unit(self) -> tuple[str, int]:
        """The name of the unit that suits the run, and its seconds."""
        if self.end < (2 * HOUR if self.moves else LONG_RUN * DAY):
            return "s", 1
        return ("h", HOUR) if self.end < 5 * DAY else ("d", DAY)

    @property
    def has_days(self) -> bool:
        """Whether the clock needs days. A run of just one ends at 24:00."""
        return self.end > DAY

    def is_in_seconds(self, time: float) -> bool:
        """Say whether a time is given in seconds."""
        # The frames of a field that stands still crowd towards the start.
        return self.unit[1] == 1 or (time < HOUR and not (self.calendar or self.moves))

    def label(self, time: float, detail: int = 0) -> str:
        """Word a time. A `detail` of 1 gives a clock its seconds, and each more three decimals."""
        if self.is_in_seconds(time):
            return f"{time:,.{3 * detail}f} s" if detail else in_seconds(time)
        return clock_time(time, self.calendar, has_days=self.has_days, detail=detail)

    def moment(self, time: float) -> str:
        """Word the time of an event. In a long run that is by the clock, whatever its axis has."""
        return self._replace(moves=True).label(time)


def in_seconds(time: float) -> str:
    """Return a time in seconds."""
    return f"{time:,.0f} s" if time >= 1000 and time % 1 == 0 else f"{time:.6g} s"


def run_clock(result: Result) -> RunClock:
    """Return the clock that words a run's times."""
    start, calendar = result.summary["start"], None
    if start:
        calendar = Calendar(datetime.fromisoformat(start), clock_changes(result.data))
    return RunClock(result.summary["stop_time"], truth_moves(result), calendar)


def time_unit(result: Result) -> tuple[str, int]:
    """Return the name of the unit that suits a run, and its seconds."""
    return run_clock(result).unit


def time_label(result: Result, time: float, detail: int = 0) -> str:
    """Return a time of a run, as `RunClock.label` does."""
    return run_clock(result).label(time, detail)


def title_at(result: Result, name: str, time: float) -> str:
    """Return a panel's title. A date has its own line, as it would run into the colour bar."""
    is_dated = result.summary["start"] and time_unit(result)[1] > 1
    return name + ("\nat " if is_dated else " at ") + time_label(result, time)
