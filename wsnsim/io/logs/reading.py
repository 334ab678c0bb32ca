"""Reads a log of temperatures from one file or many."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Bools
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed, counted, listed, user_path
from wsnsim._core.settings import LARGEST
from wsnsim.io.logs.file import LogFile, read_log_file
from wsnsim.io.logs.joining import JoinedFiles
from wsnsim.io.logs.log import Log
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.logs.quality_control import (
    UnitMismatch,
    fault_table,
    fault_warnings,
    find_faults,
    find_other_units,
)
from wsnsim.io.logs.schema import STATE_THEM
from wsnsim.io.text import InputFile

_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".log", ".xlsx", ".gz"}
_STATE_UNIT = "state it with `unit`"
_MOST_LINES = 10


@dataclass(frozen=True)
class LogReading:
    """A log, and what there is to say of how it was read."""

    log: Log
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]
    faults: pd.DataFrame
    """By sensor id: its readings, and how many of those are impossible, spikes or stuck."""


def log_paths(names: Sequence[str | Path]) -> list[Path]:
    """Return the files that `names` mean. Each is a file, a folder of tables or a glob pattern."""
    paths: list[Path] = []
    for path in map(user_path, names):
        if os.path.isdir(path):  # noqa: PTH112
            found = [p for p in path.glob("[!.~]*") if p.suffix.lower() in _SUFFIXES]
            found = [p for p in found if p.stem.lower() not in ("readme", "license")]
        elif re.search(r"[*?[]", str(path)) and not os.path.exists(path):  # noqa: PTH110
            found = list(map(Path, glob.glob(str(path))))  # noqa: PTH207
        else:
            paths.append(path)
            continue
        if not (found := sorted(filter(Path.is_file, found))):
            raise InputError(f"{path}: no table is there; check the path, or name the files")
        paths += found
    return list(dict.fromkeys(paths))


def read_log(files: Sequence[InputFile], options: LogOptions) -> LogReading:
    """Read `files` as one log. Errors name the file."""
    if not files:
        raise InputError("no log is named; give one or more files")
    parts = []
    for file in files:
        with error_context(str(file.path)):
            parts.append(read_log_file(file, options, alone=len(files) == 1))
    warnings = [f"{part.path}: {line}" for part in parts for line in part.warnings]
    if len(warnings) > _MOST_LINES + 1:
        rest = warnings[_MOST_LINES:]
        warnings[_MOST_LINES:] = [
            f"and {len(rest):,} more such warnings, the last being {rest[-1]}"
        ]

    joined = JoinedFiles(parts, options.time_format, warnings)
    parts = joined.files
    begin, end = _window(joined, options)
    whole = joined.log(begin, end, warnings)
    if 20 < len(whole.ids) == len(whole.values) == len(whole.times):
        warnings.append(f"each id has one reading; if the ids count the rows, {STATE_THEM}")
    unit, reason = _unit(parts, whole, options.unit, warnings)
    whole = replace(whole, unit=unit)
    with np.errstate(
        over="ignore", invalid="ignore"
    ):  # a damaged reading may be near the largest float
        other_units = find_other_units(whole)
        faults = find_faults(whole, other_units)
    inside = (whole.seconds >= begin) & (whole.seconds < end)
    if not inside.any():
        raise InputError(
            f"{joined.name}: no reading is from `start` to `end`, as the log runs {_span(whole)}; "
            "change them"
        )
    table = fault_table(whole, faults, inside)
    warnings += fault_warnings(table, kept=options.keep_faults)
    warnings += _unit_warnings(whole, [each for each in other_units if inside[each.readings].any()])
    kept = inside & (np.abs(whole.values) <= LARGEST if options.keep_faults else faults == 0)
    if not kept.any():
        raise InputError(
            f"{joined.name}: every reading is faulty; check the column and the unit, or keep them "
            "with `keep_faults`"
        )
    log = _select(whole, kept, joined.first_row_from(begin))
    inferred = (
        *list(dict.fromkeys(part.summary for part in parts))[:3],
        f"{counted(len(log.values), 'reading')} of {counted(len(log.ids), 'sensor')}"
        f"{f' in {len(parts):,} files' if len(parts) > 1 else ''}, in {unit} {reason}",
        f"times read as {joined.times.format}, {_span(log)}",
    )
    return LogReading(log, inferred, tuple(warnings), table)


def _window(joined: JoinedFiles, options: LogOptions) -> tuple[float, float]:
    """Return `start` and `end` in seconds from the first row."""

    def seconds(key: str, given: float | str) -> float:
        if not isinstance(given, str):
            return given
        moment, calendar = datetime.fromisoformat(given), joined.calendar
        first = calendar and calendar.start
        if calendar is None or (moment.tzinfo and not calendar.start.tzinfo):
            raise InputError(
                f"{joined.name}: {key} = {as_typed(given)} has a {'time zone' if first else 'date'}"
                f", but the log has none; give it {'without' if first else 'in seconds'}"
            )
        return calendar.seconds_at(moment)

    end = np.inf if options.end is None else seconds("end", options.end)
    return seconds("start", options.start or 0.0), end


def _select(log: Log, kept: Bools, origin: float) -> Log:
    """Return the `kept` readings, with their time counted from `origin`."""
    log = log if kept.all() else log.keeping(kept)
    if origin == 0:
        return log
    calendar = log.calendar and log.calendar.since(origin)
    return replace(log, seconds=(log.seconds - origin).round(6), calendar=calendar)


def _unit(
    parts: list[LogFile], log: Log, stated: str | None, warnings: list[str]
) -> tuple[str, str]:
    """Return the unit of most of a `log` that is taken as degC so far, and the reason for it."""
    named = {unit: part.path for part in parts for unit in sorted(part.units)}
    sources = listed([f"{unit} in {path}" for unit, path in named.items()])
    if stated:
        if set(named) - {stated}:
            warnings.append(f"the unit is stated as {stated}, but the log names {sources}")
        return stated, "as stated"
    if len(named) > 1:
        raise InputError(
            f"the log mixes units ({sources}); convert them to one. If the values are in one "
            f"already, and only the names differ, {_STATE_UNIT}"
        )
    if named:
        unit = next(iter(named))
        if unit == "degC" or all(part.names_every_unit for part in parts):
            return unit, "as the file says"
        if unit not in {mismatch.unit for mismatch in find_other_units(log)}:
            return unit, "as the file says"
        return "degC", "as most sensors name no unit"
    usual = np.quantile(log.values[:: len(log.values) // 10_000 + 1], 0.5, method="lower")
    if 230 < usual < 340:
        return "K", "by their size"
    if usual > 50:
        if "degC" in {mismatch.unit for mismatch in find_other_units(replace(log, unit="degF"))}:
            return "degF", "by their size"
        warnings.append(f"readings near {usual:.3g} are taken as degC; if not, {_STATE_UNIT}")
    return "degC", "as no unit is named"


def _unit_warnings(log: Log, mismatches: list[UnitMismatch]) -> list[str]:
    """Return a warning for each unit that some sensors are in, though the log is not."""
    names: dict[str, dict[str, None]] = {}
    for mismatch in mismatches:
        names.setdefault(mismatch.unit, {})[f"sensor {log.ids[mismatch.sensor]}"] = None
    return [
        f"the impossible readings of {listed(list(sensors))} match the others as {unit}, but the "
        f"log is in {log.unit}; convert them to use them"
        for unit, sensors in names.items()
    ]


def _span(log: Log) -> str:
    last = float(log.seconds.max())
    if log.calendar is None:
        return f"from 0 to {last:,.10g} s"
    ends = log.calendar.start, log.calendar.moment(last)
    return "from {} to {}".format(*(end.isoformat(" ", "seconds") for end in ends))
