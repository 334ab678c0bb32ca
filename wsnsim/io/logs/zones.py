"""Time zones as a log names them, and summer time as its skipped and repeated hours show it.

Times are seconds since 1970, in UTC or as the clock showed them.
"""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.time_text import DAY, HOUR

EPOCH = datetime(1970, 1, 1)
_WEEK = 7 * DAY
_REGIONS = (
    *("Europe/Berlin", "America/New_York", "Europe/London", "Europe/Athens", "Australia/Sydney"),
    *("Pacific/Auckland", "America/Santiago", "Africa/Cairo", "Asia/Jerusalem", "Asia/Beirut"),
    *("America/Chicago", "America/Mexico_City", "America/Sao_Paulo", "America/Havana"),
    *("America/Denver", "America/Los_Angeles", "America/Anchorage", "America/Halifax"),
    *("America/St_Johns", "Australia/Adelaide", "Europe/Lisbon"),
)
"""Those whose summer time is recognised. The first to use an abbreviation has it."""
_IN_WORDS = {
    r"\b([CE])\w+ Europe(an)? (Summer|Daylight)": r"\1EST",
    r"\b([CE])\w+ Europe(an)?": r"\1ET",
    r"(British Summer|GMT Daylight)": "BST",
    r"\b(Australian|AUS) ([CE])\w+ ([SD])\w+": r"A\2\3T",
    r"\b(?=Atlantic|Eastern|Central|Mountain|Pacific)(.)\w+ (?=Standard|Daylight)(.)\w+": r"\1\2T",
}
_OFFSET = r"(?i)(?:^|(?<![a-z])(?:utc|gmt) ?)([-+−]) ?(1[0-4]|0?\d)(?::?([0-5]\d))?(?!\d)"
_known_regions = cache(available_timezones)


class TimeZone(NamedTuple):
    """A fixed `offset` from UTC, unless the rows show the summer time of a `region`."""

    offset: float | None
    """In seconds. With none, the clocks are the region's."""
    region: str = ""

    def __str__(self) -> str:
        return self.region if self.offset is None else str(timezone(timedelta(0, self.offset)))

    def offsets(self, first: float, last: float) -> dict[float, float]:
        """Return its offsets from about `first` to about `last`, by when they begin in UTC."""
        if self.offset is not None:
            return {0: self.offset}
        offset = partial(_offset, self.region)
        weeks = range(int(first // DAY - 2) * DAY, int(last) + DAY, _WEEK)
        begins = [weeks[0]] + [
            next(t for t in range(week, week + _WEEK + 1, 1800) if offset(t) != offset(week))
            for week in weeks
            if offset(week) != offset(week + _WEEK)
        ]
        return {utc: offset(utc) for utc in begins}


@lru_cache(maxsize=4_096)
def _offset(region: str, utc: float) -> float:
    moment = EPOCH.replace(tzinfo=UTC) + timedelta(seconds=utc)
    return (moment.astimezone(ZoneInfo(region)).utcoffset() or timedelta()).total_seconds()


_HOURS = {"z": 0, "utc": 0, "sast": 2, "msk": 3, "awst": 8, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9}
ABBREVIATIONS = {name: TimeZone(HOUR * h) for name, h in (_HOURS | {"brt": -3, "hst": -10}).items()}
ABBREVIATIONS |= {
    name.lower(): TimeZone(_offset(region, moment.timestamp()), region)
    for region in reversed(_REGIONS)
    for moment in (datetime(2024, month, 1, tzinfo=ZoneInfo(region)) for month in (1, 7))
    if (name := str(moment.tzname())).isalpha() and name != "IST"  # which is India's too
}
ABBREVIATIONS |= {"mez": ABBREVIATIONS["cet"], "mesz": ABBREVIATIONS["cest"]}


def zone_in(heading: str) -> TimeZone | None:
    """Read a heading such as "Time, GMT+02:00", "Date-Time (CET/CEST)" or "Time (Asia/Tokyo)"."""
    for name in re.findall(r"(?!Date)[A-Z][a-zS]+(?:/[A-Z][\w+-]+)+", heading):
        if name in _known_regions():
            return TimeZone(None, name)
    if found := re.search(_OFFSET, heading):
        sign = 1 if found[1] == "+" else -1
        return TimeZone(sign * (int(found[2]) * HOUR + int(found[3] or 0) * 60))
    heading = re.sub(r"(?i)(utc|gmt)[ _]*\d\d?(?!\d)", "", heading)  # an offset that lost its sign
    for words, abbreviation in _IN_WORDS.items():
        heading = re.sub(words, abbreviation, heading)
    # In lower case, "west" and "est" are as likely to be words.
    names = [w for w in re.findall("[A-Za-z]{3,}", heading) if not re.fullmatch("[Ww]es?t|est", w)]
    zones = [ABBREVIATIONS[name.lower()] for name in names if name.lower() in ABBREVIATIONS]
    if len(set(zones)) == 2 and zones[0].region == zones[1].region != "":
        return TimeZone(None, zones[0].region)
    return next(iter(zones), None)


class ClockChange(NamedTuple):
    """The clock skips from `start` to `end` if the `shift` is positive, and else repeats them."""

    start: float
    end: float
    shift: float

    def __str__(self) -> str:
        how = "is skipped, as when summer time begins", "comes twice, as when summer time ends"
        return f"the hour from {EPOCH + timedelta(seconds=self.start)} {how[self.shift < 0]}"


class LocalTimes:
    """Readings in the order of their rows, each with its `sensor` and its place in `times`.

    Their `zone` is the one that is named, or the region whose changes the rows support best.
    """

    def __init__(self, times: Floats, place: Ints, sensor: Ints, named: TimeZone | None) -> None:
        self._times, self._place, self._sensor = times, place, sensor
        self._sorted = np.unique(times[np.bincount(place, minlength=len(times)) > 0])
        self.span, self._passes = self._sorted[[0, -1]], cache(self._passes_of)
        self.zone, self._evidence = named or TimeZone(0), cache(self._evidence_for)
        if self.zone.offset is not None:
            regions = filter(None, [named.region] if named else _REGIONS)
            self.zone = max([self.zone, *(TimeZone(None, r) for r in regions)], key=self._support)
        changes = self._changes_in(self.zone)
        self.changes = [c for c in changes if self.span[0] < c.end and c.start <= self.span[1]]

    def to_utc(self) -> Floats:
        """Return each reading's time in UTC, or NaN where a repeated hour is in no order."""
        utc = self._times - next(iter(self.zone.offsets(*self.span).values()))
        for change in self._changes_in(self.zone):
            utc[self._times >= change.end] -= change.shift
        utc = utc[self._place]
        for change in (change for change in self.changes if change.shift < 0):
            utc[self._passes(change).index] -= change.shift * self._passes(change).to_numpy(float)
        return utc

    def _changes_in(self, zone: TimeZone) -> list[ClockChange]:
        pairs = pairwise(zone.offsets(*self.span).items())
        return [ClockChange(t + min(a, b), t + max(a, b), b - a) for (_, a), (t, b) in pairs]

    def _support(self, zone: TimeZone) -> int:
        changes = self._changes_in(zone)
        is_possible = all(self._evidence(change) >= 0 for change in changes if change.shift > 0)
        return sum(map(self._evidence, changes)) if is_possible else -1

    def _evidence_for(self, change: ClockChange) -> int:
        """Return 2 if rows repeat its hour, 1 if they skip it, -1 if neither, 0 if unknown."""
        before, after = np.searchsorted(self._sorted, change[:2])
        if change.shift < 0 and before < after:
            repeats = self._passes(change).ne(0)
            by_sensor = repeats.groupby(self._sensor[repeats.index]).any()
            return 2 if by_sensor.mean() >= 0.5 else -int(after < len(self._sorted))
        if before < after:
            return -1
        if change.shift < 0 or not 0 < after < len(self._sorted) > 2:
            return 0
        steps = np.diff(self._sorted)
        long = np.quantile(np.delete(steps, after - 1), 0.99, method="lower")
        return int(long + change.shift / 2 < steps[after - 1] <= long + change.shift + 60)

    def _passes_of(self, change: ClockChange) -> pd.Series:
        """Return by reading, around a repeated hour, 1 for its second pass, or 0, or NaN."""
        is_near = (self._times >= change.start - HOUR) & (self._times < change.end + HOUR)
        near = np.flatnonzero(is_near[self._place])
        near = near[np.argsort(self._sensor[near], kind="stable")]
        hours = (self._times[self._place[near]] - change.start) / -change.shift
        sensors = np.split(hours, np.flatnonzero(np.diff(self._sensor[near])) + 1)
        return pd.Series(np.concatenate([*map(_second_pass, sensors)]), near)


def _second_pass(hours: Floats) -> Floats:
    """Tell the passes of one sensor's readings, whose `hours` from 0 to 1 may come twice."""
    if (hours[1:] > hours[:-1]).all():
        return 0 * hours
    if np.sign(np.diff(hours)).sum() < 0 and hours[0] > hours[-1]:  # the newest is first
        return _second_pass(hours[::-1])[::-1]
    inside, steps = (hours >= 0) & (hours < 1), np.diff(hours, prepend=-np.inf)
    if (steps[~(inside & np.roll(inside, 1))] <= 0).any() or np.sum(steps < 0) > 1:
        is_doubled = inside.sum() >= 1.8 * np.max([np.sum(hours < 0), np.sum(hours >= 1), 1])
        return np.where(inside & is_doubled, np.nan, 0)
    if (steps < 0).any():
        return np.where(inside & (np.cumsum(steps < 0) > 0), 1.0, 0.0)
    twins = inside & (steps == 0)  # sorted by time
    return 1.0 * twins * (twins.sum() >= inside.sum() / 3)
