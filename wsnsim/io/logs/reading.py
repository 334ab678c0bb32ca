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

from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed, counted, listed, user_path
from wsnsim._core.settings import LARGEST
from wsnsim.io.logs import quality_control
from wsnsim.io.logs.file import LogFile
from wsnsim.io.logs.joining import JoinedFiles
from wsnsim.io.logs.log import Log
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.logs.quality_control import find_other_units
from wsnsim.io.logs.schema import NAME_COLUMNS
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
            parts.append(LogFile(file, options, alone=len(files) == 1))
    warnings = [f"{part.path}: {line}" for part in parts for line in part.warnings]
    if len(rest := warnings[_MOST_LINES:]) > 1:
        warnings[_MOST_LINES:] = [f"and {len(rest):,} more such warnings, ending with {rest[-1]}"]

    joined = JoinedFiles(parts, options.time_format, warnings)
    begin = _seconds_at(joined, "start", options.start or 0.0)
    end = _seconds_at(joined, "end", np.inf if options.end is None else options.end)
    whole = joined.log(begin, end)
    if 20 < len(whole.ids) == len(whole.values) == len(whole.times):
        warnings.append(f"each id has one reading; if the ids count the rows, {NAME_COLUMNS}")
    unit, reason = _unit(parts, whole, options.unit, warnings)
    whole = replace(whole, unit=unit)
    with np.errstate(over="ignore", invalid="ignore"):  # a damaged reading may be huge
        other_units = find_other_units(whole)
        faults = quality_control.find_faults(whole, other_units)
    inside = (whole.seconds >= begin) & (whole.seconds < end)
    if not inside.any():
        fault = f"no reading is from `start` to `end`, as the log runs {_span(whole)}"
        raise InputError(f"{joined.name}: {fault}; change them")
    table = quality_control.fault_table(whole, faults, inside)
    warnings += quality_control.fault_warnings(table, kept=options.keep_faults)
    warnings += quality_control.unit_warnings(whole, other_units, inside)
    kept = inside & (np.abs(whole.values) <= LARGEST if options.keep_faults else faults == 0)
    if not kept.any():
        remedy = "check the column and the unit, or keep them with `keep_faults`"
        raise InputError(f"{joined.name}: every reading is faulty; {remedy}")
    log = whole if kept.all() else whole.take(kept)
    if origin := joined.first_row_from(begin):
        calendar = log.calendar and log.calendar.since(origin)
        log = replace(log, seconds=(log.seconds - origin).round(6), calendar=calendar)
    inferred = (
        *list(dict.fromkeys(part.summary for part in parts))[:3],
        f"{counted(len(log.values), 'reading')} of {counted(len(log.ids), 'sensor')}"
        f"{f' in {len(parts):,} files' if len(parts) > 1 else ''}, in {unit} {reason}",
        f"times read as {joined.times.format}, {_span(log)}",
    )
    return LogReading(log, inferred, tuple(warnings), table)


def _seconds_at(joined: JoinedFiles, key: str, given: float | str) -> float:
    """Return the option `key`, which is start or end, in seconds from the first row."""
    if not isinstance(given, str):
        return given
    moment, option = datetime.fromisoformat(given), f"{joined.name}: {key} = {as_typed(given)}"
    if joined.calendar is None:
        raise InputError(f"{option} has a date, but the log has none; give it in seconds")
    if moment.tzinfo and not joined.calendar.start.tzinfo:
        raise InputError(f"{option} has a time zone, but the log has none; give it without")
    return joined.calendar.seconds_at(moment)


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
        is_sure = unit == "degC" or all(part.names_every_unit for part in parts)
        if is_sure or unit not in {mismatch.unit for mismatch in find_other_units(log)}:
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


def _span(log: Log) -> str:
    last = float(log.seconds.max())
    if log.calendar is None:
        return f"from 0 to {last:,.10g} s"
    ends = log.calendar.start, log.calendar.moment(last)
    return "from {} to {}".format(*(end.isoformat(" ", "seconds") for end in ends))
