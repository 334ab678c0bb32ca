"""The time axis of a NetCDF file, in any of the calendars of the CF conventions."""

import re
from datetime import datetime, timedelta, timezone

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import DAY
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed

_SECONDS = {
    "ns|nanoseconds?": 1e-9,
    "us|microseconds?": 1e-6,
    "ms|milliseconds?": 1e-3,
    "s|secs?|seconds?": 1.0,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "d|days?": DAY,
    "weeks?": 7 * DAY,
}
_MONTHS = {"month": 1, "year": 12}
_PLAIN_YEAR = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_MODEL_YEARS = {
    **dict.fromkeys(("noleap", "no_leap", "365_day"), _PLAIN_YEAR),
    **dict.fromkeys(("all_leap", "366_day"), (31, 29, *_PLAIN_YEAR[2:])),
    "360_day": (30,) * 12,
}
_ORIGIN = re.compile(
    r"(\d{1,4})-(\d\d?)-(\d\d?)(?:[t ]+(\d\d?)(?::(\d\d?)(?::(\d\d?(?:\.\d*)?))?)?)?"
    r" *(z|utc|gmt)?(?:([-+])(\d\d?):?(\d\d)?)?"
)

_Date = tuple[int, int, int]


def read_times(
    times: Floats, units: str, calendar: str
) -> tuple[Floats, datetime | None, tuple[str, ...]]:
    """Return rising `times` as seconds from the first, the first one's date, and notes."""
    unit, _, origin = " ".join(units.lower().split()).partition(" since ")
    parts = _ORIGIN.fullmatch(origin)
    date = (int(parts[1]), int(parts[2]), int(parts[3])) if parts else (1, 1, 1)
    size = next((size for words, size in _SECONDS.items() if re.fullmatch(words, unit)), None)
    months = _MONTHS.get(unit.removesuffix("s"))
    if size:
        elapsed, seconds = times[0] * size, (times - times[0]) * size
    elif months and parts:
        since = _days_in(times * months, date, calendar) * DAY
        elapsed, seconds = since[0], since - since[0]
    elif len(times) == 1:
        return np.zeros(1), None, ()
    else:
        raise InputError(
            f'its times are in {as_typed(units)}; give them units such as "hours since 2024-01-01"'
        )
    start = _start(parts, date, float(elapsed), calendar) if parts else None
    notes = []
    if calendar in _MODEL_YEARS:
        notes.append(f"times are in the {calendar} calendar, so later dates drift from real ones")
    if origin and not start:
        notes.append("its first time is not a real date, so layers are timed from 0")
    return seconds, start, tuple(notes)


def _days_in(months: Floats, date: _Date, calendar: str) -> Floats:
    """Return the days from the start of the month of `date`, counting calendar months."""
    count = np.append(months, 0) + 12 * date[0] + date[1] - 1
    whole = np.floor(count).astype(np.int64) + np.array([[0], [1]])
    if lengths := _MODEL_YEARS.get(calendar):
        first = whole // 12 * sum(lengths) + np.cumsum([0, *lengths])[whole % 12]
    else:
        first = (whole - 12 * 1970).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    days = first[0] + count % 1 * (first[1] - first[0])
    return days[:-1] - days[-1]


def _start(parts: re.Match[str], date: _Date, elapsed: float, calendar: str) -> datetime | None:
    hour, minute, second = (float(part or 0) for part in parts.group(4, 5, 6))
    days, rest = divmod(round(elapsed + 3600 * hour + 60 * minute + second, 3), DAY)
    try:
        start = _days_after(date, int(days), calendar) + timedelta(seconds=round(rest, 3))
        if not (parts[7] or parts[8]):
            return start
        shift = timedelta(hours=int(parts[9] or 0), minutes=int(parts[10] or 0))
        return start.replace(tzinfo=timezone(-shift if parts[8] == "-" else shift))
    except (ValueError, OverflowError):
        return None


def _days_after(date: _Date, days: int, calendar: str) -> datetime:
    year, month, day = date
    if lengths := _MODEL_YEARS.get(calendar):
        years, day = divmod(sum(lengths[: month - 1]) + day - 1 + days, sum(lengths))
        month = int(np.searchsorted(np.cumsum(lengths), day, side="right"))
        return datetime(year + years, month + 1, day - sum(lengths[:month]) + 1)
    if calendar == "julian" or (calendar != "proleptic_gregorian" and date < (1582, 10, 15)):
        # The standard calendar is Julian before 1582, and reanalyses count from the year 1.
        century = (year - (month < 3)) // 100
        days += century - century // 4 - 2
    return datetime(*date) + timedelta(days=days)
