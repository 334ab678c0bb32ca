"""Puts the files of a log on one clock and under one set of ids, with no reading twice."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.clock import DAY, Calendar
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted
from wsnsim.io.ids import as_ids
from wsnsim.io.logs.file import LogFile
from wsnsim.io.logs.log import Log
from wsnsim.io.logs.schema import STATE_THEM
from wsnsim.io.logs.times import STATE_FORMAT, Times, times_of_numbers, times_of_texts, to_utc
from wsnsim.io.logs.zones import LocalTimes, Zone, offsets_in
from wsnsim.io.tables.fast_csv import Categorical

_FEW = 0.05
"""The share of a log that may be left out for its times. More means that it was misunderstood."""


class JoinedFiles:
    """The readings of all files, by sensor and then in the order of their rows."""

    def __init__(
        self, files: Sequence[LogFile], time_format: str | None, warnings: list[str]
    ) -> None:
        self.files = list(files)
        self._starts = np.cumsum([0, *(len(file.lines) for file in files)])
        self.name = str(files[0].path) + (f" and {len(files) - 1:,} more" if files[1:] else "")
        row = _concatenate(
            [p.row + at if at else p.row for p, at in zip(files, self._starts, strict=False)]
        )
        if not len(row):
            raise InputError(f"{self.name}: it has no readings; check the file, or {STATE_THEM}")
        self._cells: Categorical | None = None
        self.times = self._read_times(time_format)
        warnings += self.times.warnings
        self._report_untimed(row, warnings)
        offsets = self._follow_clocks(warnings) if self.times.dated else None
        seconds, first = self.times.seconds, self._first_row(row)
        self._row_seconds = seconds - seconds[first]
        self._row_seconds.round(6, out=self._row_seconds)
        start = self.times.moment(first)
        if start and offsets is not None and not start.tzinfo:
            start += timedelta(seconds=offsets[first])
        self.calendar = Calendar(start, _changes(self._row_seconds, offsets)) if start else None

        timed = ~np.isnan(seconds)
        if self._is_a_file_a_sensor():
            self.files = [
                file.named_after_file() if file.wide and file.labels else file for file in files
            ]
        self._ids, sensor = _sensors(self.files, np.split(timed, self._starts[1:-1]))
        order = np.argsort(sensor, kind="stable")
        if not timed.all():
            order = order[timed[row[order]]]
        self._sensor, self._row = sensor[order].astype(np.int64), row[order]
        self._values = _concatenate([file.values for file in files])[order]

    def log(self, begin: float, end: float, warnings: list[str]) -> Log:
        """Return the log, in degC for now. Conflicts are reported only from `begin` to `end`."""
        log = Log(
            self._ids,
            self._sensor,
            self._row_seconds[self._row],
            self._values,
            "degC",
            self.calendar,
            self._aliases(),
        )
        same = log.sensor[1:] == log.sensor[:-1]
        if not (same & (log.seconds[1:] <= log.seconds[:-1])).any():
            return log
        order = np.lexsort((log.seconds, log.sensor))
        log, row = (
            replace(log, seconds=log.seconds[order], values=log.values[order]),
            self._row[order],
        )
        repeat = np.append(False, same & (np.diff(log.seconds) == 0))
        differs = repeat & (log.values != np.roll(log.values, 1))
        group = np.cumsum(~repeat) - 1
        conflicting = np.bincount(group, differs)[group] > 0
        inside = (log.seconds >= begin) & (log.seconds < end)
        if (differs & inside).any():
            warnings.append(
                self._conflict(log, row, int(np.argmax(differs & inside)), conflicting[inside])
            )
        if merged := int(np.sum(repeat & ~conflicting & inside)):
            warnings.append(f"{self.name}: merged {counted(merged, 'repeated reading')}")
        return log.keeping(~repeat & ~conflicting)

    def first_row_from(self, begin: float) -> float:
        """Return the seconds of the first row that is not before `begin`."""
        return float(self._row_seconds[self._row_seconds >= begin].min()) if begin > 0 else 0.0

    def _cite(self, row: int) -> str:
        file = int(np.searchsorted(self._starts, row, "right")) - 1
        return f"{self.files[file].path}: line {self.files[file].lines[row - self._starts[file]]}"

    def _read_times(self, stated: str | None) -> Times:
        """Return each row's time. Files are read together, as one may settle another's dates."""
        columns = [file.times for file in self.files]
        texts = [column for column in columns if isinstance(column, Categorical)]
        if not texts:
            return self._read_numeric_times(stated)
        if len(texts) < len(columns):
            a, b = (
                next(p.path for p in self.files if isinstance(p.times, Categorical) == t)
                for t in (True, False)
            )
            raise InputError(f"{a} has times as text, but {b} as numbers; write them in one way")
        sizes = [len(column.labels) for column in texts]
        starts = np.cumsum([0, *sizes[:-1]])
        codes = _concatenate([column.codes + at for column, at in zip(texts, starts, strict=True)])
        self._cells = Categorical(codes, [label for column in texts for label in column.labels])
        zones = np.repeat(
            np.array([_provisional_offset(file.zone) for file in self.files], float), sizes
        )
        times = times_of_texts(
            self._cells.labels,
            stated,
            zones,
            lambda cell: self._cite(int(np.argmax(codes == cell))),
        )
        offsets = None if times.offsets is None else times.offsets[codes]
        return replace(times, seconds=times.seconds[codes], offsets=offsets)

    def _read_numeric_times(self, stated: str | None) -> Times:
        each = [times_of_numbers(np.asarray(p.times), stated, p.time_heading) for p in self.files]
        filled = [(p, times) for p, times in zip(self.files, each, strict=True) if len(p.row)]
        (first, model), seconds = filled[0], _concatenate([times.seconds for times in each])
        for file, times in filled:
            if times.format != model.format:
                raise InputError(
                    f"{first.path} has times as {model.format}, but {file.path} as {times.format}; "
                    f"write them in one way, or {STATE_FORMAT}"
                )
        if model.format == "excel":
            zones = np.array([_provisional_offset(file.zone) for file in self.files], float)
            zones = np.repeat(zones, np.diff(self._starts))
            return to_utc(seconds, zones, zones, model.format, self._cite)
        offsets = None if model.offsets is None else np.broadcast_to(0.0, len(seconds))
        return replace(model, seconds=seconds, offsets=offsets)

    def _report_untimed(self, filled: Ints, warnings: list[str]) -> None:
        """Report the rows with no time. Refuse a faulty time in one `filled` with readings."""
        lost = np.isnan(self.times.seconds)
        if not lost.any():
            return
        rows = np.unique(filled[lost[filled]])
        many = len(rows) > max(5, _FEW * len(lost)) or lost[filled].all()
        for row in rows.tolist():
            cell = self._cells.labels[self._cells.codes[row]] if self._cells else ""
            if many or re.search(r"\d", cell):
                fault = (
                    f"{as_typed(cell)} is not a time"
                    if cell
                    else "the time is missing or unreadable"
                )
                if not np.all(lost) or "%" in self.times.format:
                    fault += f", in a log read as {self.times.format}"
                raise InputError(f"{self._cite(row)}: {fault}; correct it, or {STATE_FORMAT}")
        warnings.append(
            f"{self._cite(int(lost.argmax()))} has no time; left out "
            f"{counted(lost.sum(), 'such row')}"
        )

    def _first_row(self, filled: Ints) -> int:
        """Return the earliest row. One at the end with no reading may be cut off in its time."""
        seconds = self.times.seconds
        first = int(np.nanargmin(seconds))
        if first + 1 in self._starts and first not in filled:
            return int(filled[np.nanargmin(seconds[filled])])
        return first

    def _follow_clocks(self, warnings: list[str]) -> Floats | None:
        """Make time run on where clocks change. Return each row's offset, if any is not 0."""
        times, zones = self.times, [file.zone for file in self.files]
        local = times.seconds if times.offsets is None else times.seconds + times.offsets
        series = _concatenate(
            [_series(p, at) for p, at in zip(self.files, self._starts, strict=False)]
        )
        if times.offsets is None:
            clock = LocalTimes(local, series)
            if not (changes := clock.changes_shown()):
                return None
            offsets = clock.shifts(changes)
        else:
            offsets, changes = times.offsets, []
            for zone in dict.fromkeys(zone for zone in zones if zone.region):
                rows = np.repeat([each == zone for each in zones], np.diff(self._starts))
                rows &= (times.offsets == _provisional_offset(zone)) & ~np.isnan(local)
                if rows.any() and (
                    found := offsets_in(zone, LocalTimes(local[rows], series[rows]))
                ):
                    offsets = offsets.copy()
                    offsets[rows], changes = found
            if offsets is times.offsets:
                return offsets
        for change in changes:
            if np.nanmin(local) < change.end and change.start <= np.nanmax(local):
                warnings.append(f"{self.name}: {change}; intervals allow for that")
        if (lost := np.isnan(offsets) & ~np.isnan(local)).any():
            warnings.append(
                f"{self._cite(int(lost.argmax()))} is in the hour that comes twice as summer time "
                f"ends, and the order of the rows does not show in which pass; left out "
                f"{counted(lost.sum(), 'such row')}"
            )
        zoned = None if times.offsets is None else offsets
        self.times = replace(times, seconds=local - offsets, offsets=zoned)
        return offsets

    def _is_a_file_a_sensor(self) -> bool:
        """Say whether wide files share a heading, such as field1, that names no one sensor.

        They then have different readings under it during the same hours.
        """
        columns = defaultdict(list)
        for file, start in zip(self.files, self._starts, strict=False):
            if file.wide and file.labels and len(self.files) > 1:
                own = file.sensor == 0
                seconds = self._row_seconds[start + file.row[own]]
                # As complex numbers, pairs of time and value can be sorted and compared.
                readings = (seconds + 1j * file.values[own])[~np.isnan(seconds)]
                if len(readings):
                    columns[file.labels[0]].append((np.sort(readings), file))
        for heading, series in columns.items():
            series.sort(key=lambda each: each[0][0].real)
            for (early, a), (late, b) in itertools.pairwise(series):
                both = late[late.real <= early[-1].real]
                if len(both) < min(len(early), len(late)) / 2 or np.isin(both, early).mean() >= 0.5:
                    continue
                if all(len(file.labels) <= 1 for file in self.files if file.wide):
                    return True
                raise InputError(
                    f"{a.path} and {b.path} have different readings under {as_typed(heading)} in "
                    "the same hours; if each file is one sensor's, state its temperature's column "
                    f"as `columns` = value={heading}"
                )
        return False

    def _aliases(self) -> dict[str, str]:
        return {file.labels[0]: file.alias for file in self.files if file.alias}

    def _conflict(self, log: Log, row: Ints, at: int, conflicting: Bools) -> str:
        """Return a warning of a few readings that disagree, or refuse many."""
        other = self._cite(row[at - 1]).removeprefix(self._cite(row[at]).rpartition("line")[0])
        fault = (
            f"{self._cite(row[at])}: sensor {as_typed(log.ids[log.sensor[at]])} reads "
            f"{log.values[at]:.10g}, but {log.values[at - 1]:.10g} at the same time ({other})"
        )
        count = counted(conflicting.sum(), "reading")
        if conflicting.mean() > _FEW:
            raise InputError(
                f"{fault}, and {count} conflict so; keep one quantity and one reading a time, "
                f"give times their zone, or {STATE_THEM}"
            )
        return f"{fault}; left out {count} that conflict so"


def _provisional_offset(zone: Zone) -> float | None:
    """Return the offset that a file's times have until its region's clocks are followed.

    That of a region alone is 1 s, which no cell with an offset of its own can have.
    """
    return 1.0 if zone.offset is None and zone.region else zone.offset


def _series(file: LogFile, start: int) -> Ints:
    """Number the rows of a wide file alike, and those of a long one by their sensor."""
    series = np.full(len(file.lines), 2 * start)
    if not file.wide:
        series[file.row] += 1 + file.sensor
    return series


def _changes(seconds: Floats, offsets: Floats | None) -> tuple[tuple[float, float], ...]:
    """Return a `Calendar`'s changes. There are none if several clocks were in use at once."""
    if offsets is None or np.nanmin(offsets) == np.nanmax(offsets):
        return ()
    order = np.argsort(seconds, kind="stable")[: np.count_nonzero(~np.isnan(seconds))]
    seconds, offsets = seconds[order], offsets[order]
    at = np.flatnonzero(np.diff(offsets)) + 1
    if (np.diff(seconds[at]) < 7 * DAY).any() or (seconds[at] == seconds[at - 1]).any():
        return ()
    return tuple(zip(seconds[at].tolist(), (offsets[at] - offsets[0]).tolist(), strict=True))


def _sensors(files: Sequence[LogFile], timed: list[Bools]) -> tuple[tuple[NodeId, ...], Ints]:
    """Return the sorted ids of the rows that are `timed`, and each reading's index among them."""
    used = [
        np.flatnonzero(np.bincount(file.sensor if rows.all() else file.sensor[rows[file.row]]))
        for file, rows in zip(files, timed, strict=True)
    ]
    if max(map(len, used)) > limits.LOG_SENSORS:
        raise InputError(
            f"{files[int(np.argmax([*map(len, used)]))].path}: it has more than the limit of "
            f"{limits.LOG_SENSORS:,} ids; if those count the rows, {STATE_THEM}"
        )
    names = as_ids(file.labels[k] for file, codes in zip(files, used, strict=True) for k in codes)
    ids = tuple(sorted(set(names)))
    place = {name: index for index, name in enumerate(ids)}
    places, sensors = iter(place[name] for name in names), []
    for file, codes in zip(files, used, strict=True):
        lookup = np.zeros(len(file.labels), np.min_scalar_type(len(ids)))  # which sorts fastest
        lookup[codes] = [next(places) for _ in codes]
        sensors.append(lookup[file.sensor])
    return ids, _concatenate(sensors)


def _concatenate(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenate, but save a log of one file the copy."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
