"""Whether dates such as 01/02/2024 begin with the day or the month.

A number above 12 settles a date, and rows that run on through midnight settle the next. So a file
is read rightly even where a spreadsheet has swapped some of its dates. Other dates follow those
that are spelt like them. What is then still open is left open.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import DAY
from wsnsim.io.logs.dates import day_numbers
from wsnsim.io.logs.options import ORDERS


class Days(NamedTuple):
    """For each cell, in the order of the rows."""

    numbers: Floats
    """Days since 1970, or NaN if there is no such date."""
    doubtful: Bools
    orders: list[str]
    """Those of `ORDERS` that were needed."""


def settle_days(fields: dict[str, Floats], stated: str | None) -> Days:
    """Return the days of cells that all have a family, in the `stated` order if there is one."""
    key = ((fields["family"] * 1e4 + fields["year"]) * 100 + fields["month"]) * 100 + fields["day"]
    dates = pd.factorize(key)[0]
    first = np.unique(dates, return_index=True)[1]
    year, month, day, family = (fields[name][first] for name in ("year", "month", "day", "family"))
    readings = np.stack([day_numbers(year, month, day), day_numbers(year, day, month)], axis=1)
    if stated in ORDERS:
        return Days(readings[dates, ORDERS.index(stated)], np.zeros(len(dates), bool), [stated])

    least, greatest = np.fmin(*readings.T), np.fmax(*readings.T)
    days = np.where(least == greatest, least, np.nan)
    links = _midnights(dates, fields["clock"])
    for step, pairs in (1, links), (-1, links[::-1, ::-1]):
        for known, other in pairs:
            if np.isnan(days[other]) and days[known] + step in readings[other]:
                days[other] = days[known] + step
    for members in (family == spelling for spelling in np.unique(family)):
        if (order := _common_order(readings, days, links, members)) is not None:
            days[members] = readings[members, order]
        # 24/01/05, 24/01/06 and so on are not the same day of one year after another.
        if (
            family[members][0] % 10 == 2
            and len(set(year[members])) > len(set(day[members]))
            and len(set(year[members])) > len(set(month[members]))
        ):
            days[members] = np.nan
    fits = readings == days[:, None]
    orders = [name for k, name in enumerate(ORDERS) if (fits[:, k] & ~fits[:, 1 - k]).any()]
    return Days(days[dates], (np.isnan(days) & ~np.isnan(least))[dates], orders)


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


def _common_order(readings: Floats, days: Floats, links: Ints, members: Bools) -> int | None:
    """Return the one order that fits the settled `members`, and their midnights."""
    settled = members & ~np.isnan(days)
    orders = [k for k in (0, 1) if (readings[settled, k] == days[settled]).all()]
    if len(orders) == 2:
        before, after = links[members[links].all(axis=1)].T
        orders = [k for k in orders if (readings[after, k] - readings[before, k] == 1).any()]
    return orders[0] if len(orders) == 1 else None
