"""A log's times as seconds, from numbers or from text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import DAY
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed
from wsnsim.io.logs.dates import day_numbers, fields_of, resolve_day_order
from wsnsim.io.logs.options import EPOCHS, ORDERS, SPANS
from wsnsim.io.tables.headings import words

STATE_FORMAT = "give `time_format`"

_SPAN_WORDS = {
    "milliseconds": "ms msec millis milliseconds",
    "seconds": "s sec secs second seconds",
    "minutes": "min mins minute minutes",
    "hours": "h hr hrs hour hours",
    "days": "d day days",
}
_EXCEL_1970 = 25_569
_LATEST = 7e9


@dataclass(frozen=True)
class Times:
    """Moments on one clock, which is UTC if there are `offsets`."""

    seconds: Floats
    """Since 1970 if they are `dated`. NaN for what is not a time."""
    dated: bool
    offsets: Floats | None
    format: str
    warnings: tuple[str, ...] = ()

    def moment(self, index: int) -> datetime | None:
        """Return one of them as a date and time, in its own zone."""
        if not self.dated:
            return None
        moment = datetime(1970, 1, 1) + timedelta(seconds=float(self.seconds[index]))
        if self.offsets is None:
            return moment
        zone = timezone(timedelta(seconds=float(self.offsets[index])))
        return moment.replace(tzinfo=UTC).astimezone(zone)


def times_of_numbers(numbers: Floats, stated: str | None, heading: str) -> Times:
    """Read counts since 1970, a spreadsheet's days, or time that has elapsed."""
    kind = stated or _numeric_format(numbers, heading)
    with np.errstate(over="ignore"):
        if kind == "excel":
            seconds = np.round((numbers - _EXCEL_1970) * DAY)
        else:
            seconds = numbers * (SPANS | EPOCHS)[kind]
    seconds[(seconds < -_LATEST) | (seconds > _LATEST)] = np.nan
    offsets = np.broadcast_to(0.0, len(seconds)) if kind in EPOCHS else None
    return Times(seconds, kind not in SPANS, offsets, kind)


def _numeric_format(numbers: Floats, heading: str) -> str:
    sample = numbers[:: len(numbers) // 1_000 + 1]
    sample = np.unique(sample[np.isfinite(sample)])
    middle, said = sample[len(sample) // 2] if len(sample) else 0, set(words(heading))
    span = next((name for name, names in _SPAN_WORDS.items() if said & set(names.split())), None)
    for kind, scale in EPOCHS.items():
        # Four days of milliseconds reach as far as the seconds since 1970 do.
        if 3e8 < middle * scale < _LATEST and (kind, span) != ("epoch", "milliseconds"):
            return kind
    like_days = said & {"date", "datum", "datetime"} or (np.diff(sample) < 0.3).any()
    if span is None and like_days and 30_000 < middle < 70_000 and np.ptp(sample) < 10_000:
        return "excel"
    return span or "seconds"


def times_of_texts(
    cells: Sequence[str], stated: str | None, zones: Floats, cite: Callable[[int], str]
) -> Times:
    """Read `cells`, which are in the order of the rows.

    `zones` has the offset, or NaN, that each has by its heading. `cite` gives a cell's place.
    """
    if stated and stated not in ORDERS:
        return to_utc(*_by_pattern(cells, stated), zones, stated, cite)
    fields = fields_of(cells)
    clock, dated = fields["clock"], ~np.isnan(fields["year"])
    if not dated.any():
        known = ~np.isnan(clock)
        clock[known] += DAY * np.cumsum(np.diff(clock[known], prepend=0) < -DAY / 2)
        return Times(clock, False, None, "times of day")
    days = day_numbers(fields["year"], fields["month"], fields["day"])
    orders: list[str] = []
    if len(open_ := np.flatnonzero(~np.isnan(fields["spelling"] + clock))):
        days[open_], ambiguous, orders = resolve_day_order(
            {k: v[open_] for k, v in fields.items()}, stated
        )
        if ambiguous.any():
            index = open_[ambiguous.argmax()]
            raise InputError(
                f"{cite(index)}: the date in {as_typed(cells[index])} is ambiguous, as nothing "
                f"shows which is the day and which the month; {STATE_FORMAT} as day-first, "
                "month-first, or a pattern such as %y/%m/%d %H:%M"
            )
    name = f"{' and '.join(orders)} dates".strip()
    times = to_utc(days * DAY + clock, fields["offset"], zones, name, cite)
    if len(orders) < 2:
        return times
    warning = "day and month change places within the log; each date was read so that rows run on"
    return replace(times, warnings=(warning,))


def _by_pattern(cells: Sequence[str], pattern: str) -> tuple[Floats, Floats]:
    """Return each cell's seconds by its own clock, and its offset."""
    try:
        moments = pd.to_datetime(cells, format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(
            f"the time format {as_typed(pattern)} is faulty ({error}); write one like "
            "%d/%m/%Y %H:%M"
        ) from None
    seconds = np.array((moments - pd.Timestamp(0, tz=UTC).as_unit("s")).total_seconds(), float)
    seconds[np.abs(seconds) > _LATEST] = np.nan
    if not re.search("%[zZ]", pattern) or np.isnan(seconds).all():
        return seconds, np.full(len(cells), np.nan)
    offset = (
        pd.to_datetime(cells[int(np.nanargmin(seconds))], format=pattern)
        .utcoffset()
        .total_seconds()
    )
    offsets = np.nan_to_num(fields_of(cells)["offset"], nan=offset)
    return seconds + offsets, offsets


def to_utc(
    seconds: Floats, offsets: Floats, zones: Floats, name: str, cite: Callable[[int], str]
) -> Times:
    """Turn local `seconds` into UTC by their own `offsets`, or else their headings' `zones`."""
    offsets = np.where(np.isnan(offsets), zones, offsets)
    read, zoned = ~np.isnan(seconds), ~np.isnan(offsets)
    if not (read & zoned).any():
        return Times(seconds, True, None, name)
    if (read & ~zoned).any():
        raise InputError(
            f"{cite(int(np.argmax(read & ~zoned)))} has no time zone, but "
            f"{cite(int(np.argmax(read & zoned)))} has; give one for all times or for none"
        )
    return Times(seconds - offsets, True, offsets, name)
