"""Dates and times as text, in the spellings of any usual locale.

Cells that differ only in their digits share a shape. A shape is matched once, and its fields are
then cut from all of its cells together.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import DAY
from wsnsim.io.logs.options import ORDERS
from wsnsim.io.logs.zones import HOURS
from wsnsim.io.tables.numbers import is_measure

FIELDS = ("year", "month", "day", "clock", "offset", "spelling")
"""The clock and the offset from UTC are in seconds. A date that begins with two numbers of unknown
order has the first as its day, and a "spelling" that codes its separator and its year's digits."""

MIDNIGHT = re.compile(r"(?<=\d)[T ]00:00(:00)?$")
"""A spreadsheet adds it to a date that has its time in another column."""

_MONTHS = [
    "jan ene gen jän",
    "feb fév fev",
    "mar mär mrz mrt",
    "apr avr abr",
    "may mai mag mei",
    "jun juin giu",
    "jul juil lug",
    "aug aoû aou ago",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec dez déc dic",
]

_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:[^\W\d_]{2,10}\.?,? )?"
_FRACTION = r"(?:[.,](?P<fraction>0{1,9})0*)?"
_HALF = r"(?: ?(?P<half>[ap])\.? ?m\.?)?"
_ZONE = (
    rf" ?(?P<zone>{'|'.join(HOURS)})? ?"
    r"(?:(?P<sign>[-+−]) ?(?P<hours>00?)(?::?(?P<minutes>00))?(?: [a-z]{3,4})?)?"
)
_CLOCK = (
    rf"(?P<hour>00?)(?:[-:.h ](?P<minute>00?)(?:[-:. ](?P<second>00?){_FRACTION})?)?{_HALF}{_ZONE}"
)
_DATES = (
    r"(?P<year>0000)[-/. 年] ?(?P<month>00?)[-/. 月] ?(?P<day>00?)[.日]?",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
    r"(?P<day>00?)(?P<mark>[-/.]) ?(?P<month>00?)[-/.] ?(?P<year>0000|00)",
    rf"{_DAY}[-/ ]?{_NAME}[-/, ]*(?P<year>0000|00)",
    rf"{_NAME}[-/ ]+{_DAY}[-/, ]+(?P<year>0000)",
    rf"(?P<year>0000)[-/ ]{_NAME}[-/ ]{_DAY}",
)
_SPELLINGS = (
    *(rf"{_WEEKDAY}{date}(?:(?:[t _,-]+| at ){_CLOCK})?" for date in _DATES),
    rf"{_DATES[1]}[t _-]?(?P<hour>00)(?:(?P<minute>00)(?:(?P<second>00){_FRACTION})?)?{_ZONE}",
    rf"{_WEEKDAY}{_NAME} +{_DAY} {_CLOCK} (?P<year>0000)",
    rf"(?P<hour>0{{1,4}})[:h](?P<minute>00)(?::(?P<second>00){_FRACTION})?{_HALF}{_ZONE}",
)
_ZEROS = str.maketrans("123456789\n\u202f", "000000000\n ")
_LONGEST = 60


@lru_cache(maxsize=4_096)
def is_time(cell: str, pattern: str | None = None) -> bool:
    """Say whether a cell is a date or a time of day. Of numbers, only such as 20240314 are."""
    if is_measure(cell):
        return bool(re.fullmatch(r"(19[7-9]|20[0-9])\d(0[1-9]|1[0-2])[0-3]\d([0-5]\d){0,3}", cell))
    return bool(parts_of(cell, pattern))


def parts_of(cell: str, pattern: str | None = None) -> set[str]:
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


def fields_of(cells: Sequence[str]) -> dict[str, Floats]:
    """Return the `FIELDS` of each cell, with NaN for those it lacks. A clock is NaN if unread."""
    shapes = "\0".join(cells).translate(_ZEROS).split("\0")
    codes, distinct = pd.factorize(np.array(shapes, object))
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    texts = np.array(cells, object)
    fields = {name: np.full(len(cells), np.nan) for name in FIELDS}
    for shape, members in zip(distinct, groups, strict=True):
        if found := _match(shape):
            letters = "".join(texts[members]).encode("ascii", "replace")
            digits = np.frombuffer(letters, np.uint8).reshape(len(members), -1) - ord("0")
            for name, values in _extract_fields(found, digits).items():
                fields[name][members] = values
    return fields


def day_numbers(year: Floats, month: Floats, day: Floats) -> Floats:
    """Return the days since 1970, or NaN where there is no such date."""
    valid = (year >= 1700) & (year <= 2200) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    firsts = np.arange(months.min(), months.max() + 2).astype("M8[M]").astype("M8[D]").astype(int)
    days = firsts[months - months.min()] + day - 1
    return np.where(valid & (days < firsts[months - months.min() + 1]), days, np.nan)


@lru_cache(maxsize=1_024)
def _match(shape: str) -> re.Match[str] | None:
    if len(shape) <= _LONGEST and "0" in shape and len(shape.lower()) == len(shape):
        for spelling in _SPELLINGS:
            found = re.fullmatch(spelling, shape.lower())
            if found and ("name" not in found.re.groupindex or _month(found["name"])):
                return found
    return None


def _month(name: str) -> int | None:
    starts = (k for k, names in enumerate(_MONTHS, 1) if name.startswith(tuple(names.split())))
    return next(starts, None)


def _extract_fields(found: re.Match[str], digits: np.ndarray) -> dict[str, Floats | float]:
    """Return the fields of cells of one shape, from their `digits`, shape (cells, letters)."""
    said = {name: text for name, text in found.groupdict().items() if text}

    def number(name: str) -> Floats:
        value = np.zeros(len(digits))
        for place in range(*found.span(name)) if name in said else ():
            value = 10 * value + digits[:, place]
        return value

    hour, minute, second = number("hour"), number("minute"), number("second")
    valid = (minute < 60) & (second <= 60)
    if "half" in said:
        valid &= hour <= 12
        hour = hour % 12 + 12 * (said["half"] == "p")
    clock = 3600 * hour + 60 * minute + second
    if "fraction" in said:
        clock += number("fraction") / 10 ** len(said["fraction"])
    fields: dict[str, Floats | float] = {}
    if "year" in said:
        valid &= clock <= DAY
        year = number("year")
        fields["year"] = year if len(said["year"]) == 4 else year + np.where(year < 69, 2000, 1900)
        fields["month"] = _month(said.get("name", "")) or number("month")
        fields["day"] = number("day")
    if "mark" in said:
        fields["spelling"] = 10 * ord(said["mark"]) + len(said["year"])
    if "sign" in said:
        offset = 3600 * number("hours") + 60 * number("minutes")
        valid &= offset <= 14 * 3600
        fields["offset"] = offset if said["sign"] == "+" else -offset
    elif "zone" in said:
        fields["offset"] = 3600 * HOURS[said["zone"]]
    return fields | {"clock": np.where(valid, clock, np.nan)}


def resolve_day_order(
    fields: dict[str, Floats], stated: str | None
) -> tuple[Floats, Bools, list[str]]:
    """Read dates such as 01/02/2024 in the `stated` order, or find whether the day is first.

    A number above 12 settles a date, and rows that run on through midnight settle the next. So a
    file is read rightly even where a spreadsheet has swapped some of its dates. Other dates follow
    those that are spelt like them. What is then still open is left open.

    Return the days since 1970, which of the cells are still open, and the `ORDERS` that were used.
    """
    key = ((fields["spelling"] * 1e4 + fields["year"]) * 100 + fields["month"]) * 100 + fields[
        "day"
    ]
    dates = pd.factorize(key)[0]
    first = np.unique(dates, return_index=True)[1]
    year, month, day, spelling = (
        fields[name][first] for name in ("year", "month", "day", "spelling")
    )
    choices = np.stack([day_numbers(year, month, day), day_numbers(year, day, month)], axis=1)
    if stated in ORDERS:
        return choices[dates, ORDERS.index(stated)], np.zeros(len(dates), bool), [stated]

    least, greatest = np.fmin(*choices.T), np.fmax(*choices.T)
    days = np.where(least == greatest, least, np.nan)
    links = _midnights(dates, fields["clock"])
    for step, pairs in (1, links), (-1, links[::-1, ::-1]):
        for known, other in pairs:
            if np.isnan(days[other]) and days[known] + step in choices[other]:
                days[other] = days[known] + step
    for members in (spelling == each for each in np.unique(spelling)):
        if (order := _common_order(choices, days, links, members)) is not None:
            days[members] = choices[members, order]
        # 24/01/05, 24/01/06 and so on are not the same day of one year after another.
        if (
            spelling[members][0] % 10 == 2
            and len(set(year[members])) > len(set(day[members]))
            and len(set(year[members])) > len(set(month[members]))
        ):
            days[members] = np.nan
    fits = choices == days[:, None]
    orders = [name for k, name in enumerate(ORDERS) if (fits[:, k] & ~fits[:, 1 - k]).any()]
    return days[dates], (np.isnan(days) & ~np.isnan(least))[dates], orders


def _midnights(dates: Ints, clock: Floats) -> Ints:
    """Return the pairs of dates between which rows run on through midnight, the earlier first."""
    steps, same = np.diff(clock), np.diff(dates) == 0
    if not same.any():
        return np.empty((0, 2), np.int64)
    usual = np.median(steps[same])
    if usual < 0:
        return _midnights(dates[::-1], clock[::-1])
    at = np.flatnonzero(~same & (steps + DAY <= np.clip(3 * usual, 3600, 6 * 3600)))
    return np.stack([dates[at], dates[at + 1]], axis=1)


def _common_order(choices: Floats, days: Floats, links: Ints, members: Bools) -> int | None:
    """Return the one order that fits the known `members`, and their midnights."""
    known = members & ~np.isnan(days)
    orders = [k for k in (0, 1) if (choices[known, k] == days[known]).all()]
    if len(orders) == 2:
        before, after = links[members[links].all(axis=1)].T
        orders = [k for k in orders if (choices[after, k] - choices[before, k] == 1).any()]
    return orders[0] if len(orders) == 1 else None
