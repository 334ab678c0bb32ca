"""Puts the readings of all files on one clock."""

import re
from collections.abc import Sequence, Sized
from datetime import timedelta, timezone

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import Calendar
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim._core.time_text import DAY
from wsnsim.io.logs.file import LogFile
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.logs.times import STATE_FORMAT, times_of_numbers, times_of_texts
from wsnsim.io.logs.zones import EPOCH, LocalTimes, TimeZone, zone_in

MOST_LOST = 0.05
"""The share of a log that may be left out for its times. More means that it was misunderstood."""


class Clock:
    """The true time of each reading. What there is to say of it is added to `warnings`."""

    seconds: Floats
    """From the first reading, or NaN."""
    calendar: Calendar | None = None

    def __init__(
        self, files: Sequence[LogFile], sensor: Ints, options: LogOptions, warnings: list[str]
    ) -> None:
        self._files, self._sensor, self._warnings = files, sensor, warnings
        self._ends = np.cumsum([len(file.values) for file in files])
        place = self._parse(options.time_format)
        utc = self._to_utc(place, options) if self._times.dated else self._times.local[place]
        self.seconds, self.format = (utc - np.nanmin(utc)).round(6), self._times.format

    def cite(self, reading: int | np.integer) -> str:
        """Return a reading's file and line."""
        file = self._files[index := int(np.searchsorted(self._ends, reading, "right"))]
        return f"{file.path}: line {file.lines[file.row[reading - self._ends[index]]]}"

    def _parse(self, stated: str | None) -> Ints:
        """Parse the times together, as one file may settle another's. Return each reading's."""
        kinds = {file.time_kind: file.path for file in self._files}
        if len(kinds) > 1:
            shown = listed([f"{kind} in {path}" for kind, path in kinds.items()])
            raise InputError(f"the log mixes times ({shown}); write them alike, or {STATE_FORMAT}")
        times = [file.times for file in self._files]
        cells = np.concatenate(times)
        place = join_indices([file.time for file in self._files], times)
        if times[1:] and times[0][len(times[0]) // 2] in times[-1]:  # loggers in step share cells
            codes, cells = pd.factorize(cells, use_na_sentinel=False)
            place = codes[place]
        self._times = (
            times_of_texts(
                cells.astype(object),
                stated,
                lambda k: self.cite((place == k).argmax()),
                self._warnings,
            )
            if "text" in kinds
            else times_of_numbers(cells, *kinds)
        )
        lost = np.flatnonzero(np.isnan(self._times.local)[place])
        many = len(lost) > max(5, MOST_LOST * len(place)) or len(lost) == len(place)
        for reading, cell in zip(lost, map(str, cells[place[lost]]), strict=True):
            if many or re.search(r"\d", cell):
                fault = f"{as_typed(cell)} is not a time, in a log read as {self._times.format}"
                raise InputError(f"{self.cite(reading)}: {fault}; correct it, or {STATE_FORMAT}")
        self._leave_out(lost, "has no time")
        return place

    def _leave_out(self, lost: Ints, fault: str) -> None:
        count = counted(len(lost), "such reading")
        self._warnings += [f"{self.cite(first)} {fault}; left out {count}" for first in lost[:1]]

    def _to_utc(self, place: Ints, options: LogOptions) -> Floats:
        """Return each reading's seconds since 1970, and set the `calendar` that shows them."""
        local, in_cells, _ = self._times
        utc, shown = (local - in_cells)[place], _offsets_shown(local - in_cells, in_cells)
        groups = self._group_by_zone((np.isnan(in_cells) & ~np.isnan(local))[place])
        if None in groups and (shown or len(groups) > 1):
            zoned = np.setdiff1d(np.flatnonzero(~np.isnan(local[place])), groups[None])
            fault = f"{self.cite(groups[None][0])} has no time zone, but {self.cite(zoned[0])} has"
            raise InputError(f"{fault}; state the missing one with `time_zone`")
        stated = zone_in(options.time_zone or "")
        for zone, own in groups.items():
            rows = own if len(own) < len(place) else slice(None)  # which saves copies
            clock = LocalTimes(local, place[rows], self._sensor[rows], zone)
            utc[rows], shown = clock.to_utc(), shown or clock.zone.offsets(*clock.span)
            stated = clock.zone if stated and zone == stated else stated
            name = self.cite(own[0]).rpartition(": line")[0]
            self._warnings += [f"{name}: {c}; intervals allow for that" for c in clock.changes]
            fault = "is out of order in the hour repeated as summer time ends"
            self._leave_out(own[np.isnan(utc[rows])], fault)
        first = np.nanmin(utc)
        shown = stated.offsets(first, np.nanmax(utc)) if stated else shown
        offset = timedelta(seconds=next(iter(shown.values())))
        start = (EPOCH + offset).replace(tzinfo=None if None in groups else timezone(offset))
        changes = tuple((at, each - offset.total_seconds()) for at, each in shown.items())
        self.calendar = Calendar(start, changes).since(first)
        return utc

    def _group_by_zone(self, is_bare: Bools) -> dict[TimeZone | None, Ints]:
        """Return the readings whose cells give no offset, by the zone of their file."""
        groups: dict[TimeZone | None, list[Ints]] = {}
        for file, end in zip(self._files, self._ends, strict=True):
            first = end - len(file.values)
            if len(bare := first + np.flatnonzero(is_bare[first:end])):
                groups.setdefault(file.zone, []).append(bare)
            file.zone_name = str(file.zone or "") if len(bare) else "in each time"
        return {zone: np.concatenate(parts) for zone, parts in groups.items()}


def _offsets_shown(utc: Floats, offsets: Floats) -> dict[float, float]:
    """Return the offsets of cells by when they begin. If loggers differ, the first one serves."""
    series = pd.Series(offsets, utc).dropna().sort_index(kind="stable")
    changes = series[series.diff() != 0]
    is_mixed = (np.diff(changes.index[1:]) < 7 * DAY).any()
    return dict((changes.head(1) if is_mixed else changes).items())


def join_indices(indices: Sequence[Ints], lists: Sequence[Sized]) -> Ints:
    """Join indices into several `lists` as those are joined. One file's are not copied."""
    starts = np.cumsum([0, *map(len, lists)])
    return np.concatenate([*map(np.add, indices, starts)]) if lists[1:] else indices[0]
