"""Finds where a log's clock went to summer time and back, from the hours it skips and repeats.

Times here are seconds since 1970 as the clock showed them.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property, partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import DAY
from wsnsim.io.logs.zones import Zone

REGIONS = (
    *("Europe/Berlin", "America/New_York", "Europe/London", "Europe/Athens", "Australia/Sydney"),
    *("Pacific/Auckland", "America/Santiago", "Africa/Cairo", "Asia/Jerusalem", "Asia/Beirut"),
    *("America/Mexico_City", "America/Sao_Paulo", "America/Havana"),
)
"""One time zone for each widespread rule of when the clocks change."""
_HOUR = 3600
_WEEK = 7 * DAY


class Change(NamedTuple):
    """The times from `start` to `end` are skipped if the `shift` is positive, and else repeated."""

    start: float
    end: float
    shift: float

    def __str__(self) -> str:
        hour = f"the hour from {datetime(1970, 1, 1) + timedelta(seconds=self.start)}"
        if self.shift > 0:
            return f"{hour} is skipped, as when summer time begins"
        return f"{hour} comes twice, as when summer time ends"


def _offset(region: str, utc: float) -> float:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=utc)
    return (moment.astimezone(ZoneInfo(region)).utcoffset() or timedelta()).total_seconds()


def changes_in(region: str, first: float, last: float) -> list[Change]:
    """Return the changes of a time zone's clocks from about `first` to about `last`."""
    offset, changes = partial(_offset, region), []
    for week in range(int(first // DAY - 1) * DAY, int(last) + DAY, _WEEK):
        before, after = offset(week), offset(week + _WEEK)
        if before != after:
            utc = next(t for t in range(week, week + _WEEK + 1, 1800) if offset(t) != before)
            changes.append(
                Change(utc + min(before, after), utc + max(before, after), after - before)
            )
    return changes


class LocalTimes:
    """The times of rows in their order, and for each the `series` whose times should run on."""

    def __init__(self, seconds: Floats, series: Ints) -> None:
        self._seconds, self._series = seconds, series
        self.span = float(np.nanmin(seconds)), float(np.nanmax(seconds))
        self._weekend = cache(self._rows_around)
        self._evidence = cache(self._shows)

    def changes_shown(self, regions: Sequence[str] = REGIONS) -> list[Change]:
        """Return the changes of the region that the rows bear out best, or none."""
        best, most = [], 0
        for region in regions:
            changes = changes_in(region, *self.span)
            evidence = list(map(self._evidence, changes))
            if any(e < 0 < change.shift for change, e in zip(changes, evidence, strict=True)):
                # There are rows in an hour that it skips, so only the repeated hours can be meant.
                changes = [c for c, e in zip(changes, evidence, strict=True) if e > 1]
                evidence = [1] * len(changes)
            if sum(evidence) > most:
                best, most = changes, sum(evidence)
        return best

    def shifts(self, changes: Sequence[Change]) -> Floats:
        """Return how far the `changes` have put each row's clock on, or NaN if nothing tells."""
        shifts = np.zeros(len(self._seconds))
        for change in changes:
            shifts[self._seconds >= change.end] += change.shift
            for rows, later, _ in self._passings(change) if change.shift < 0 else ():
                shifts[rows] += change.shift * later
        return shifts

    def _rows_around(self, day: float) -> Ints:
        return np.flatnonzero((self._seconds >= day - DAY) & (self._seconds < day + 2 * DAY))

    def _near(self, change: Change) -> Ints:
        rows = self._weekend(change.start // DAY * DAY)  # which several regions share
        seconds = self._seconds[rows]
        return rows[(seconds >= change.start - 2 * _HOUR) & (seconds < change.end + 2 * _HOUR)]

    @cached_property
    def _times(self) -> Floats:
        return np.unique(self._seconds[~np.isnan(self._seconds)])

    def _shows(self, change: Change) -> int:
        """Return 2 for a repeated hour, 1 for a skipped one, -1 for a plain one, or else 0."""
        if change.shift < 0:
            repeats = [repeats for _, _, repeats in self._passings(change)]
            if not repeats:
                return 0
            return 2 if np.mean(repeats) >= 0.5 else -int(self.span[1] >= change.end)
        near = self._seconds[self._near(change)]
        if ((near >= change.start) & (near < change.end)).any():
            return -1
        at = np.searchsorted(self._times, change.start)
        if not 0 < at < len(self._times) > 2:
            return 0
        steps = np.diff(self._times)
        gap, long = steps[at - 1], np.quantile(np.delete(steps, at - 1), 0.99, method="lower")
        return int(long + change.shift / 2 < gap <= long + change.shift + 60)

    def _passings(self, change: Change) -> Iterator[tuple[Ints, Floats, bool]]:
        """Yield each series' rows in a repeated hour, and what `_second_passing` says of them."""
        near = self._near(change)
        near = near[np.argsort(self._series[near], kind="stable")]
        for rows in np.split(near, np.flatnonzero(np.diff(self._series[near])) + 1):
            times = self._seconds[rows]
            if np.sign(np.diff(times)).sum() < 0:  # the newest is first
                rows, times = rows[::-1], times[::-1]
            if (inside := (times >= change.start) & (times < change.end)).any():
                yield rows[inside], *_second_passing(times, change)


def offsets_in(zone: Zone, times: LocalTimes) -> tuple[Floats, list[Change]] | None:
    """Return the offsets from UTC of `times` that follow a region's clocks, and its changes.

    A heading such as "CET" is taken at its word, unless the rows show summer time.
    """
    assert zone.region
    if zone.offset is not None and not times.changes_shown([zone.region]):
        return None
    changes = changes_in(zone.region, *times.span)
    before = changes[0].start - DAY if changes else times.span[0]
    return _offset(zone.region, before) + times.shifts(changes), changes


def _second_passing(times: Floats, change: Change) -> tuple[Floats, bool]:
    """Return for the `times` in a repeated hour 1 if they are of its second passing, or 0, or NaN.

    Also say whether they show that it is repeated.
    """
    hour = (times - change.start) // -change.shift
    steps, own = np.diff(times[hour == 0]), times[hour == 0]
    around = np.diff(times)[(hour[1:] != 0) | (hour[:-1] != 0)]
    usual = np.median(np.abs(around)) if len(around) else 0.0
    back = np.flatnonzero(steps <= max(0, usual + change.shift / 2))
    if (around > 0).all() and len(back):
        if len(back) == 1 and (steps[back[0]] < 0 or usual >= -change.shift / 2):
            return 1.0 * (np.arange(len(own)) > back[0]), True
        if not steps[back].any() and len(back) >= max(2, len(own) / 3):  # sorted by time
            return 1.0 * np.append(False, steps == 0), True
    beside = max(np.count_nonzero(hour == -1), np.count_nonzero(hour == 1))
    twice = len(back) and beside and len(own) == 2 * beside == 2 * len(set(own))
    if twice or (beside >= 3 and len(own) >= 1.8 * beside):
        return np.full(len(own), np.nan), True
    return np.full(len(own), float(times.min() >= change.start and hour.max() > 0)), False
