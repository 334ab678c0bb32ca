"""A log's times as seconds, from numbers or from text in the spellings of any usual locale.

A cell's *template* is its text with every digit made 0. Each template is matched once, and its
fields are then cut from all of its cells together.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed
from wsnsim._core.time_text import DAY
from wsnsim.io.logs.options import EPOCHS, ORDERS, SPANS
from wsnsim.io.logs.zones import ABBREVIATIONS
from wsnsim.io.tables.headings import words
from wsnsim.io.tables.numbers import is_reading

STATE_FORMAT = "give `time_format`"

_SPAN_WORDS = {
    "milliseconds": "ms msec millis milliseconds",
    "seconds": "s sec secs second seconds",
    "minutes": "min mins minute minutes",
    "hours": "h hr hrs hour hours",
    "days": "d day days",
}
_EXCEL_1970 = 25_569
"""The number that a spreadsheet gives to 1 January 1970."""
_LATEST = 7e9
"""Seconds from 1970, in either direction."""
_TIMES_OF_DAY = "times of day"
_FIELDS = ("year", "month", "day", "clock", "offset", "style")
"""The clock and the offset from UTC are in seconds. A date that begins with two numbers of unknown
order has the first as its day, and a "style" that codes its separator and its year's digits."""

MIDNIGHT = re.compile(r"(?<=\d)[T ]00:00(:00)?$")
"""A spreadsheet adds it to a date that has its time in another column."""

_MONTHS = (
    *("jan|ene|gen|jän", "feb|fév|fev", "mar|mär|mrz|mrt", "apr|avr|abr", "may|mai|mag|mei"),
    *("jun|juin|giu", "jul|juil|lug", "aug|aoû|aou|ago", "sep|set", "oct|okt|ott|out", "nov"),
    "dec|dez|déc|dic",
)
"""How each month's name begins in western European languages."""

_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:[^\W\d_]{2,10}\.?,? )?"
_FRACTION = r"(?:[.,](?P<fraction>0{1,9})0*)?"
_AM = r"a\.? ?m|dop|vorm|de|fm|ap|π\.?μ|上午|午前|오전"
_PM = r"p\.? ?m|odp|nachm|du|em|ip|μ\.?μ|下午|午後|오후"
_AM_PM = rf"(?: ?(?P<am_pm>{_AM}|{_PM})\.?)?"
_ZONE = (
    rf" ?(?P<zone>{'|'.join(ABBREVIATIONS)})? ?"
    r"(?:(?P<sign>[-+−]) ?(?P<hours>00?)(?::?(?P<minutes>00))?(?: [a-z]{3,4})?)?"
)
_CLOCK = (
    rf"(?:(?P<half>{_AM}|{_PM}) ?)?(?P<hour>00?)(?:[-:.h 时時](?P<minute>00?)分?"
    rf"(?:[-:. ]?(?P<second>00?){_FRACTION}秒?)?)?{_AM_PM}{_ZONE}"
)
_DATES = (
    r"(?P<year>0000)[-/. 年] ?(?P<month>00?)[-/. 月] ?(?P<day>00?)[.日]?",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
    r"(?P<day>00?)(?P<separator>[-/.]) ?(?P<month>00?)[-/.] ?(?P<year>0000|00)",
    rf"{_DAY}[-/ ]?{_NAME}[-/, ]*(?P<year>0000|00)",
    rf"{_NAME}[-/ ]+{_DAY}[-/, ]+(?P<year>0000)",
    rf"(?P<year>0000)[-/ ]{_NAME}[-/ ]{_DAY}",
)
_SPELLINGS = (
    *(rf"{_WEEKDAY}{date}(?:(?:[t _,-]+| at ){_CLOCK})?" for date in _DATES),
    rf"{_DATES[1]}[t _-]?(?P<hour>00)(?:(?P<minute>00)(?:(?P<second>00){_FRACTION})?)?{_ZONE}",
    rf"{_WEEKDAY}{_NAME} +{_DAY} {_CLOCK} (?P<year>0000)",
    rf"(?P<hour>0{{1,4}})[:h](?P<minute>00)(?::(?P<second>00){_FRACTION})?{_AM_PM}{_ZONE}",
)
_ZEROS = str.maketrans("123456789\n\u202f", "000000000\n ")
_MAX_LENGTH = 60


class Times(NamedTuple):
    """Times as their own clock showed them."""

    local: Floats
    """In seconds, since 1970 if they are `dated`. NaN for what is not a time."""
    offsets: Floats
    """From UTC, in seconds. NaN where the cell gives none."""
    format: str

    @property
    def dated(self) -> bool:
        """Whether they are dates, and not just time that has elapsed."""
        return self.format not in (*SPANS, _TIMES_OF_DAY)


def times_of_numbers(numbers: Floats, time_format: str) -> Times:
    """Read counts since 1970, a spreadsheet's days, or time that has elapsed."""
    with np.errstate(over="ignore"):
        if time_format == "excel":
            seconds = np.round((numbers - _EXCEL_1970) * DAY)
        else:
            seconds = numbers * (SPANS | EPOCHS)[time_format]
    seconds[(seconds < -_LATEST) | (seconds > _LATEST)] = np.nan
    offsets = np.broadcast_to(0.0 if time_format in EPOCHS else np.nan, len(seconds))
    return Times(seconds, offsets, time_format)


def numeric_format(numbers: Floats, heading: str) -> str:
    """Infer which of `NUMERIC_FORMATS` a column has, from its size and its heading."""
    sample = numbers[:: len(numbers) // 1_000 + 1]
    sample = np.unique(sample[np.isfinite(sample)])
    middle, terms = sample[len(sample) // 2] if len(sample) else 0, set(words(heading))
    span = next((name for name, names in _SPAN_WORDS.items() if terms & set(names.split())), None)
    for kind, scale in EPOCHS.items():
        # Four days of milliseconds reach as far as the seconds since 1970 do.
        if 3e8 < middle * scale < _LATEST and (kind, span) != ("epoch", "milliseconds"):
            return kind
    like_days = terms & {"date", "datum", "datetime"} or (np.diff(sample) < 0.3).any()
    if span is None and like_days and 30_000 < middle < 70_000 and np.ptp(sample) < 10_000:
        return "excel"
    return span or "seconds"


def times_of_texts(
    cells: np.ndarray, stated: str | None, cite: Callable[[int], str], warnings: list[str]
) -> Times:
    """Read `cells`, which are in the order of the rows. `cite` gives a cell's file and line."""
    if stated and stated not in ORDERS:
        return _times_by_pattern(np.array([*map(str.strip, cells)], object), stated)
    fields = _parse_fields(cells)
    clock = fields["clock"]
    if np.isnan(fields["year"]).all():
        known = ~np.isnan(clock)
        clock[known] += DAY * np.cumsum(np.diff(clock[known], prepend=0) < -DAY / 2)
        return Times(clock, fields["offset"], _TIMES_OF_DAY)
    days = _day_numbers(fields["year"], fields["month"], fields["day"])
    orders: list[str] = []
    if len(unordered := np.flatnonzero(~np.isnan(fields["style"] + clock))):
        their_fields = {name: values[unordered] for name, values in fields.items()}
        days[unordered], ambiguous, orders = _resolve_day_order(their_fields, stated)
        if ambiguous.any():
            index = unordered[ambiguous.argmax()]
            raise InputError(
                f"{cite(index)}: the date in {as_typed(cells[index])} is ambiguous, as nothing "
                f"shows which is the day and which the month; {STATE_FORMAT} as {', '.join(ORDERS)}"
            )
    if len(orders) > 1:
        warnings.append("day and month change places in the log; dates were read to be consecutive")
    return Times(days * DAY + clock, fields["offset"], f"{' and '.join(orders)} dates".strip())


def _times_by_pattern(cells: np.ndarray, pattern: str) -> Times:
    try:
        moments = pd.to_datetime(cells, format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        fault = f"the time format {as_typed(pattern)} is faulty ({error})"
        raise InputError(f"{fault}; write one like %d/%m/%Y %H:%M") from None
    seconds = np.array((moments - pd.Timestamp(0, tz=UTC).as_unit("s")).total_seconds(), float)
    seconds[np.abs(seconds) > _LATEST] = np.nan
    if not re.search("%[zZ]", pattern) or np.isnan(seconds).all():
        return Times(seconds, np.full(len(cells), np.nan), pattern)
    earliest = pd.to_datetime(cells[int(np.nanargmin(seconds))], format=pattern)
    offsets = _parse_fields(cells)["offset"]
    offsets[np.isnan(offsets)] = earliest.utcoffset().total_seconds()
    return Times(seconds + offsets, offsets, pattern)


@lru_cache(maxsize=4_096)
def is_time(cell: str, pattern: str | None = None) -> bool:
    """Say whether a cell is a date or a time of day. Of numbers, only such as 20240314 are."""
    if ":" not in cell and is_reading(cell):
        return bool(re.fullmatch(r"(19[7-9]|20[0-9])\d(0[1-9]|1[0-2])[0-3]\d([0-5]\d){0,3}", cell))
    return bool(_match(cell.translate(_ZEROS)) or time_parts_in(cell, pattern))


def time_parts_in(cell: str, pattern: str | None = None) -> set[str]:
    """Return which of "day" and "hour" a cell gives, which is neither if it is no time.

    It may also be spelt as a stated `pattern` is, or as the date or the clock in that.
    """
    if found := _match(cell.translate(_ZEROS)):
        return {part for part in ("day", "hour") if found.groupdict().get(part)}
    for piece in (pattern, *pattern.split()) if pattern and re.search(r"\d", cell) else ():
        with suppress(ValueError, re.error):  # a faulty pattern is refused when the times are read
            if piece.count("%") > 1 and pd.notna(pd.to_datetime(cell, format=piece)):
                codes = {"day": "%[dj]", "hour": "%[HI]"}
                return {part for part, code in codes.items() if re.search(code, piece)}
    return set()


def _parse_fields(cells: np.ndarray) -> dict[str, Floats]:
    """Return the `_FIELDS` of each cell, with NaN for those it lacks. A clock is NaN if unread."""
    templates = "\0".join(cells).translate(_ZEROS).split("\0")
    codes, distinct = pd.factorize(np.array(templates, object))
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    fields = {name: np.full(len(cells), np.nan) for name in _FIELDS}
    for template, members in zip(distinct, groups, strict=True):
        if found := _match(template):
            letters = "".join(cells[members]).encode("ascii", "replace")
            digits = np.frombuffer(letters, np.uint8).reshape(len(members), -1) - ord("0")
            for name, values in _extract_fields(found, digits).items():
                fields[name][members] = values
    return fields


def _day_numbers(year: Floats, month: Floats, day: Floats) -> Floats:
    """Return the days since 1970, or NaN where there is no such date."""
    valid = (year >= 1700) & (year <= 2200) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    firsts = np.arange(months.min(), months.max() + 2).astype("M8[M]").astype("M8[D]").astype(int)
    days = firsts[months - months.min()] + day - 1
    return np.where(valid & (days < firsts[months - months.min() + 1]), days, np.nan)


@lru_cache(maxsize=1_024)
def _match(template: str) -> re.Match[str] | None:
    if len(template) <= _MAX_LENGTH and "0" in template and len(template.lower()) == len(template):
        for spelling in _SPELLINGS:
            found = re.fullmatch(spelling, template.lower().rstrip())
            if found and ("name" not in found.re.groupindex or _month(found["name"])):
                return found
    return None


def _month(name: str) -> int | None:
    return next((k for k, start in enumerate(_MONTHS, 1) if re.match(start, name)), None)


def _extract_fields(found: re.Match[str], digits: np.ndarray) -> dict[str, Floats | float]:
    """Return the fields of one template's cells, from `digits` of shape (cells, characters)."""
    groups = {name: text for name, text in found.groupdict().items() if text}

    def number(name: str) -> Floats:
        value = np.zeros(len(digits))
        for place in range(*found.span(name)) if name in groups else ():
            value = 10 * value + digits[:, place]
        return value

    hour, minute, second = number("hour"), number("minute"), number("second")
    valid = (minute < 60) & (second <= 60)
    if half := groups.get("am_pm") or groups.get("half"):
        valid &= hour <= 12
        hour = hour % 12 + 12 * bool(re.match(_PM, half))
    clock = 3600 * hour + 60 * minute + second
    if "fraction" in groups:
        clock += number("fraction") / 10 ** len(groups["fraction"])
    fields: dict[str, Floats | float] = {}
    if "year" in groups:
        valid &= clock <= DAY
        year = number("year")
        century = 0 if len(groups["year"]) == 4 else np.where(year < 69, 2000, 1900)
        fields["year"] = century + year
        fields["month"] = _month(groups.get("name", "")) or number("month")
        fields["day"] = number("day")
    if "separator" in groups:
        fields["style"] = 10 * ord(groups["separator"]) + len(groups["year"])
    if "sign" in groups:
        offset = 3600 * number("hours") + 60 * number("minutes")
        valid &= offset <= 14 * 3600
        fields["offset"] = offset if groups["sign"] == "+" else -offset
    elif "zone" in groups:
        fields["offset"] = ABBREVIATIONS[groups["zone"]].offset or 0
    return fields | {"clock": np.where(valid, clock, np.nan)}


def _resolve_day_order(
    fields: dict[str, Floats], stated: str | None
) -> tuple[Floats, Bools, list[str]]:
    """Read dates such as 01/02/2024 in the `stated` order, or find whether the day is first.

    A number above 12 settles a date, and consecutive rows across midnight settle the next date. So
    a file is read rightly even where a spreadsheet has swapped some of its dates. The remaining
    dates take the order of those with the same style, if these agree on one.

    Return the days since 1970, which of the cells stay ambiguous, and the `ORDERS` that were used.
    """
    columns = style, year, month, day = [fields[name] for name in ("style", "year", "month", "day")]
    dates = pd.factorize(((style * 1e4 + year) * 100 + month) * 100 + day)[0]
    first = np.unique(dates, return_index=True)[1]
    style, year, month, day = (column[first] for column in columns)
    choices = np.stack([_day_numbers(year, month, day), _day_numbers(year, day, month)], axis=1)
    year_first = np.where(style % 10 == 2, _day_numbers(2000 + day, month, year % 100), np.nan)
    midnights = _find_midnights(dates, fields["clock"])
    if not stated and (np.diff(year_first[midnights]) == 1).sum() > len(midnights) / 2:
        stated = "year-first"
    if stated:
        days = [*choices.T, year_first][ORDERS.index(stated)]
        return days[dates], np.zeros(len(dates), bool), [stated]

    least, greatest = np.fmin(*choices.T), np.fmax(*choices.T)
    days = np.where(least == greatest, least, np.nan)
    for step, pairs in (1, midnights), (-1, midnights[::-1, ::-1]):
        for known, other in pairs:
            if np.isnan(days[other]) and days[known] + step in choices[other]:
                days[other] = days[known] + step
    for members in (style == each for each in np.unique(style)):
        if (order := _common_order(choices, days, midnights, members)) is not None:
            days[members] = choices[members, order]
        # 24/01/05, 24/01/06 and so on are not the same day of one year after another.
        years, months, month_days = (len(set(part[members])) for part in (year, month, day))
        if style[members][0] % 10 == 2 and years > max(months, month_days):
            days[members] = np.nan
    fits = choices == days[:, None]
    orders = [name for k, name in enumerate(ORDERS[:2]) if (fits[:, k] & ~fits[:, 1 - k]).any()]
    return days[dates], (np.isnan(days) & ~np.isnan(least))[dates], orders


def _find_midnights(dates: Ints, clock: Floats) -> Ints:
    """Return the pairs of dates between which consecutive rows cross midnight, earlier first."""
    steps, same = np.diff(clock), np.diff(dates) == 0
    if not same.any():
        return np.empty((0, 2), np.int64)
    usual = np.median(steps[same])
    if usual < 0:
        return _find_midnights(dates[::-1], clock[::-1])
    at = np.flatnonzero(~same & (steps + DAY <= np.clip(3 * usual, 3600, 6 * 3600)))
    return np.stack([dates[at], dates[at + 1]], axis=1)


def _common_order(choices: Floats, days: Floats, midnights: Ints, members: Bools) -> int | None:
    """Return the one order that fits the known `members`, and their midnights."""
    known = members & ~np.isnan(days)
    orders = [k for k in (0, 1) if (choices[known, k] == days[known]).all()]
    if len(orders) == 2:
        before, after = midnights[members[midnights].all(axis=1)].T
        orders = [k for k in orders if (choices[after, k] - choices[before, k] == 1).any()]
    return orders[0] if len(orders) == 1 else None
