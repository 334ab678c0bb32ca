"""Puts the files of a log on one clock and under one set of ids, with no reading twice."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta, timezone

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.clock import DAY, Calendar
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.io.ids import as_ids
from wsnsim.io.logs.file import LogFile
from wsnsim.io.logs.log import Log
from wsnsim.io.logs.schema import NAME_COLUMNS
from wsnsim.io.logs.times import STATE_FORMAT, Times, times_of_numbers, times_of_texts
from wsnsim.io.logs.zones import ClockChange, LocalTimes, offsets_in

_MOST_LOST = 0.05
"""The share of a log that may be left out for its times. More means that it was misunderstood."""


class JoinedFiles:
    """The readings of all files, by sensor and then in the order of their rows.

    Rows are numbered through all files. Whatever is left out is added to `warnings`.
    """

    def __init__(self, files: list[LogFile], time_format: str | None, warnings: list[str]) -> None:
        self._files, self._warnings = files, warnings
        self._starts = np.cumsum([0, *(len(file.lines) for file in files)])
        self.name = str(files[0].path) + (f" and {len(files) - 1:,} more" if files[1:] else "")
        row = _join_indices([(file.row, len(file.lines)) for file in files])
        if not len(row):
            raise InputError(f"{self.name}: it has no readings; check the file, or {NAME_COLUMNS}")
        self.times = self._read_times(time_format, row)
        self._row_seconds, self.calendar = self._put_on_one_clock(row)
        if self._is_one_file_per_sensor():
            for file in files:
                file.name_sensor_after_file()

        sensor = _join_indices([(file.sensor, len(file.labels)) for file in files])
        values = _concatenate([file.values for file in files])
        if (untimed := np.isnan(self._row_seconds)).any():
            row, sensor, values = (each[~untimed[row]] for each in (row, sensor, values))
        self._ids, sensor = self._number_sensors(sensor)
        order = np.argsort(sensor, kind="stable")
        self._sensor = sensor[order].astype(np.int64)
        self._row, self._values = row[order], values[order]

    def log(self, begin: float, end: float) -> Log:
        """Return the log, in degC for now. Conflicts are reported only from `begin` to `end`."""
        aliases = {file.labels[0]: file.alias for file in self._files if file.alias}
        seconds = self._row_seconds[self._row]
        log = Log(self._ids, self._sensor, seconds, self._values, "degC", self.calendar, aliases)
        same = log.sensor[1:] == log.sensor[:-1]
        if not (same & (seconds[1:] <= seconds[:-1])).any():
            return log
        order = np.lexsort((seconds, log.sensor))
        log, row = log.take(order), self._row[order]
        repeat = np.append(False, same & (np.diff(log.seconds) == 0))
        differs = repeat & (log.values != np.roll(log.values, 1))
        group = np.cumsum(~repeat) - 1
        conflicting = np.bincount(group, differs)[group] > 0
        inside = (log.seconds >= begin) & (log.seconds < end)
        if len(conflicts := np.flatnonzero(differs & inside)):
            self._report_conflict(log, row, conflicts[0], conflicting[inside])
        if merged := int(np.sum(repeat & ~conflicting & inside)):
            self._warnings.append(f"{self.name}: merged {counted(merged, 'repeated reading')}")
        return log.take(~repeat & ~conflicting)

    def first_row_from(self, begin: float) -> float:
        """Return the seconds of the first row that is not before `begin`."""
        return float(self._row_seconds[self._row_seconds >= begin].min()) if begin > 0 else 0.0

    def _cite(self, row: int | np.integer) -> str:
        index = np.searchsorted(self._starts, row, "right") - 1
        file = self._files[index]
        return f"{file.path}: line {file.lines[row - self._starts[index]]}"

    def _read_times(self, stated: str | None, filled: Ints) -> Times:
        """Return each row's time. Files are read together, as one may settle another's dates."""
        # Of a file with no readings, it only matters whether its times are text or numbers.
        is_mixed = len({file.time_kind == "text" for file in self._files}) > 1
        formats = {file.time_kind: file.path for file in self._files if is_mixed or len(file.row)}
        if len(formats) > 1:
            shown = listed([f"{kind} in {path}" for kind, path in formats.items()])
            raise InputError(f"the log mixes times ({shown}); write them alike, or {STATE_FORMAT}")
        if (kind := next(iter(formats))) != "text":
            times = times_of_numbers(_concatenate([file.times for file in self._files]), kind)
            self._report_untimed(times, filled, lambda _: "")
            return times
        columns = [file.times for file in self._files]
        codes = _join_indices([(column.codes, len(column.labels)) for column in columns])
        cells = [label for column in columns for label in column.labels]
        local, offsets, name = times_of_texts(
            cells, stated, lambda cell: self._cite(np.argmax(codes == cell)), self._warnings
        )
        offsets = np.broadcast_to(np.nan, len(codes)) if np.isnan(offsets).all() else offsets[codes]
        times = Times(local[codes], offsets, name)
        self._report_untimed(times, filled, lambda row: cells[codes[row]])
        return times

    def _report_untimed(self, times: Times, filled: Ints, cell_in: Callable[[int], str]) -> None:
        """Report the rows with no time. Refuse a faulty time in a row `filled` with readings."""
        if not (lost := np.isnan(times.local)).any():
            return
        rows = np.unique(filled[lost[filled]])
        many = len(rows) > max(5, _MOST_LOST * len(lost)) or lost[filled].all()
        for row in rows.tolist():
            if re.search(r"\d", cell := cell_in(row)) or many:
                fault = f"{as_typed(cell)} is not a time" if cell else "it has no readable time"
                if not lost.all() or "%" in times.format:
                    fault += f", in a log read as {times.format}"
                raise InputError(f"{self._cite(row)}: {fault}; correct it, or {STATE_FORMAT}")
        self._warn_of_rows(lost, "has no time")

    def _warn_of_rows(self, lost: Bools, fault: str) -> None:
        if lost.any():
            count = counted(lost.sum(), "such row")
            self._warnings.append(f"{self._cite(lost.argmax())} {fault}; left out {count}")

    def _put_on_one_clock(self, filled: Ints) -> tuple[Floats, Calendar | None]:
        """Return the seconds that truly passed from the earliest row to each, and any dates."""
        local = self.times.local
        offsets, has_zone = self._find_offsets() if self.times.dated else (None, False)
        seconds = local if offsets is None else local - offsets
        first = int(np.nanargmin(seconds))
        # A file's last row, if it has no reading, may be cut off within its time.
        if first + 1 in self._starts and first not in filled:
            first = filled[np.nanargmin(seconds[filled])]
        seconds = seconds - seconds[first]
        seconds.round(6, out=seconds)
        if not self.times.dated:
            return seconds, None
        start = datetime(1970, 1, 1) + timedelta(seconds=local[first])
        if has_zone:
            offset = 0 if offsets is None else offsets[first]
            start = start.replace(tzinfo=timezone(timedelta(seconds=offset)))
        return seconds, Calendar(start, _calendar_changes(seconds, offsets))

    def _find_offsets(self) -> tuple[Floats | None, bool]:
        """Return each row's offset, or None if all are 0, and whether the log gives a time zone.

        With a zone they are from UTC. Without one they are from the clock's first setting.
        """
        local, offsets, _ = self.times
        zones, sizes = [file.zone for file in self._files], np.diff(self._starts)
        timed, in_cell = ~np.isnan(local), ~np.isnan(offsets)
        zoned = timed & (in_cell | np.repeat(list(map(bool, zones)), sizes))
        if (has_zone := bool(zoned.any())) and (timed & ~zoned).any():
            raise InputError(
                f"{self._cite(np.argmax(timed & ~zoned))} has no time zone, but "
                f"{self._cite(zoned.argmax())} has; give one for all times or for none"
            )
        if not (unknown := timed & ~in_cell).any():
            return offsets if offsets.any() else None, has_zone
        series = _join_indices([(file.series(), len(file.labels) + 1) for file in self._files])
        changes: list[ClockChange] = []
        if has_zone:
            offsets = offsets.copy()
            for zone in dict.fromkeys(zones):
                if (rows := unknown & np.repeat([each == zone for each in zones], sizes)).any():
                    offsets[rows], found = offsets_in(zone, LocalTimes(local[rows], series[rows]))
                    changes = found or changes
        else:
            clock = LocalTimes(local, series)
            if not (changes := clock.detect_changes()):
                return None, False
            offsets = clock.shifts(changes)
        for change in changes:
            if np.nanmin(local) < change.end and change.start <= np.nanmax(local):
                self._warnings.append(f"{self.name}: {change}; intervals allow for that")
        unordered = timed & np.isnan(offsets)
        self._warn_of_rows(unordered, "is out of order in the hour repeated as summer time ends")
        return offsets, has_zone

    def _is_one_file_per_sensor(self) -> bool:
        """Say whether each wide file is one sensor's, under a shared heading such as field1.

        The sign is that two files have different readings under it during the same hours.
        """
        columns = defaultdict(list)
        for file, start in zip(self._files, self._starts, strict=False):
            if file.wide and file.labels and len(self._files) > 1:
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
                if all(len(file.labels) <= 1 for file in self._files if file.wide):
                    return True
                raise InputError(
                    f"{a.path} and {b.path} have different readings under {as_typed(heading)} in "
                    "the same hours; if each file is one sensor's, state its temperature's column "
                    f"as `columns` = value={heading}"
                )
        return False

    def _number_sensors(self, label: Ints) -> tuple[tuple[NodeId, ...], Ints]:
        """Return the sorted ids, and an index into them for each index into the files' labels."""
        labels = [text for file in self._files for text in file.labels]
        used = np.flatnonzero(np.bincount(label))
        count, remedy = len({labels[k] for k in used}), f"if those count the rows, {NAME_COLUMNS}"
        limits.require_at_most(limits.LOG_SENSORS, count, self.name, "ids", remedy)
        names = np.array(as_ids(labels[k] for k in used), object)
        lookup = np.zeros(len(labels), np.min_scalar_type(count))  # a small type sorts fastest
        ids, lookup[used] = np.unique(names, return_inverse=True)
        return tuple(ids), lookup[label]

    def _report_conflict(self, log: Log, row: Ints, at: int, conflicting: Bools) -> None:
        """Warn of a few readings that disagree, or refuse many. The first of them is `at`."""
        place = self._cite(row[at])
        other = self._cite(row[at - 1]).removeprefix(place.rpartition("line")[0])
        fault = (
            f"{place}: sensor {as_typed(log.ids[log.sensor[at]])} reads "
            f"{log.values[at]:.10g}, but {log.values[at - 1]:.10g} at the same time ({other})"
        )
        count = counted(conflicting.sum(), "reading")
        if conflicting.mean() > _MOST_LOST:
            raise InputError(
                f"{fault}, and {count} conflict so; keep one quantity and one reading a time, "
                f"give times their zone, or {NAME_COLUMNS}"
            )
        self._warnings.append(f"{fault}; left out {count} that conflict so")


def _calendar_changes(seconds: Floats, offsets: Floats | None) -> tuple[tuple[float, float], ...]:
    """Return a `Calendar`'s changes. There are none if loggers had different offsets."""
    if offsets is None or np.nanmin(offsets) == np.nanmax(offsets):
        return ()
    order = np.argsort(seconds, kind="stable")[: np.count_nonzero(~np.isnan(seconds))]
    seconds, offsets = seconds[order], offsets[order]
    at = np.flatnonzero(np.diff(offsets)) + 1
    if (np.diff(seconds[at]) < 7 * DAY).any() or (seconds[at] == seconds[at - 1]).any():
        return ()
    return tuple(zip(seconds[at].tolist(), (offsets[at] - offsets[0]).tolist(), strict=True))


def _join_indices(parts: list[tuple[Ints, int]]) -> Ints:
    """Join indices into several lists, each given with its list's length, as the lists join."""
    starts = np.cumsum([0, *(length for _, length in parts)])
    return _concatenate([each + starts[k] if k else each for k, (each, _) in enumerate(parts)])


def _concatenate(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenate, but save a log of one file the copy."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
