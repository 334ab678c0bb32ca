"""Time: the simulated clock, the dates of a log, and gaps in a series of times.

Simulated time is in whole nanoseconds ("ticks"), so that ties and periods are exact.
"""

from dataclasses import dataclass
from datetime import datetime, time, timedelta, timezone
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, PlainSerializer, SerializationInfo

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.format import as_typed
from wsnsim._core.settings import refuse
from wsnsim._core.time_text import DAY, HOUR, parse_time, spell_time

TICKS_PER_SECOND = 1_000_000_000
LONGEST = 1e9
"""Seconds in the longest run. A time plus a delay of twice this still fits 64 bits."""

SPELL_TIMES = "spell times"
"""The context in which settings are dumped with their times as text."""


def read_time(given: Any, *, of_day: bool = False) -> Any:
    """Validate a time that is text, or one of Python's or TOML's own. Pass on anything else."""
    if isinstance(given, timedelta):
        return given.total_seconds()
    if not isinstance(given, str | time):
        return given
    try:
        return parse_time(str(given), of_day=of_day)
    except ValueError as error:
        refuse("", f"= {as_typed(str(given))} {error}")


def _write_time(seconds: float, info: SerializationInfo) -> str | float:
    return spell_time(seconds) if info.context == SPELL_TIMES else seconds


AS_TIME = PlainSerializer(_write_time)
"""Marks a number as a time."""
_Time = Annotated[float, Field(le=LONGEST), AS_TIME]
Seconds = Annotated[_Time, Field(ge=0), BeforeValidator(read_time)]
"""A length of time."""
Period = Annotated[_Time, Field(ge=1 / TICKS_PER_SECOND), BeforeValidator(read_time)]
"""A length of time that is not 0."""
Instant = Annotated[_Time, Field(ge=0), BeforeValidator(partial(read_time, of_day=True))]
"""A time from the start, which may be written as a time of day."""


def to_ticks(seconds: float) -> int:
    """Return the whole number of ticks nearest to `seconds`."""
    return round(seconds * TICKS_PER_SECOND)


def all_to_ticks(seconds: Floats) -> Ints:
    """Return `to_ticks` of each time."""
    return np.rint(seconds * TICKS_PER_SECOND).astype(np.int64)


def to_seconds(ticks: int) -> float:
    """Return the float nearest to a time in ticks."""
    return ticks / TICKS_PER_SECOND


def delays_in_ticks(seconds: Floats) -> Ints:
    """Round delays to ticks. Each lasts at least one, so an effect comes after its cause."""
    ticks = np.rint(seconds * TICKS_PER_SECOND)
    return np.minimum(np.maximum(ticks, 1), 2 * LONGEST * TICKS_PER_SECOND).astype(np.int64)


@dataclass(frozen=True)
class Calendar:
    """Turns true seconds from `start` into the dates that the log's clock showed, and back."""

    start: datetime
    """With a fixed offset from UTC, or with no time zone."""
    changes: tuple[tuple[float, float], ...] = ()
    """The seconds at which the clock changes, and how far it is then ahead of that of `start`."""

    def dates(self, seconds: Floats) -> NDArray[np.datetime64]:
        """Return what the clock showed at these `seconds`."""
        shown = np.rint(1e6 * (seconds + self._shift_at(seconds))).astype("timedelta64[us]")
        return np.datetime64(self.start.replace(tzinfo=None)) + shown

    def moment(self, seconds: float) -> datetime:
        """Return what the clock showed, with its offset then if `start` has one."""
        ahead, offset = timedelta(seconds=float(self._shift_at(seconds))), self.start.utcoffset()
        moment = self.start + timedelta(seconds=seconds) + ahead
        return moment if offset is None else moment.replace(tzinfo=timezone(offset + ahead))

    def repeat_mark(self, seconds: float) -> str:
        """Return what follows a time that the clock shows for the second time, as it went back."""
        before = [0.0, *(ahead for _, ahead in self.changes)]
        changes = zip(self.changes, before, strict=False)
        return " (again)" * any(at <= seconds < at + was - ahead for (at, ahead), was in changes)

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
        then = float(self._shift_at(origin))
        later = ((at - origin, ahead - then) for at, ahead in self.changes if at > origin)
        return Calendar(self.moment(origin), tuple(later))

    def _shift_at(self, seconds: Floats | float) -> Floats:
        times, shifts = np.array([(-np.inf, 0.0), *self.changes]).T
        return shifts[np.searchsorted(times, seconds, "right") - 1]


def clock_time(
    seconds: float, calendar: Calendar | None = None, *, has_days: bool = True, detail: int = 0
) -> str:
    """Return a moment as a clock shows it: "2024-07-01 14:00", "2 d 14:00" or "14:00".

    A `detail` of 1 adds the seconds, and each more adds three decimals.
    """
    whole, _, fraction = f"{seconds:.{3 * max(detail - 1, 0)}f}".partition(".")
    if calendar:
        text = calendar.moment(int(whole)).replace(tzinfo=None).isoformat(" ", "seconds")
    else:
        days, rest = divmod(int(whole), DAY) if has_days else (None, int(whole))
        text = f"{rest // HOUR:02}:{rest // 60 % 60:02}:{rest % 60:02}"
        text = text if days is None else f"{days:,} d {text}"
    text = f"{text}.{fraction}".rstrip(".") if detail else text[:-3]
    return text + (calendar.repeat_mark(seconds) if calendar else "")


GAP = 4.5
"""In usual steps. Times that are further apart have nothing between them."""


def usual_steps(steps: Floats) -> Floats:
    """Return for each step the median of all, or that of the five around it if that is longer.

    So three long steps in a row are a new interval, and one or two are not.
    """
    usual = np.full(len(steps), np.median(steps) if len(steps) else 0.0)
    long = np.flatnonzero(steps > usual)
    around = np.pad(steps, 2)[long[:, None] + np.arange(5)]
    usual[long] = np.maximum(usual[long], np.sort(around)[:, 2])
    return usual
