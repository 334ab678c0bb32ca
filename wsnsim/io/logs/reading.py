"""Reads a log of temperatures from one file or many."""

import glob
import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Bools, NodeId
from wsnsim._core.confinement import require_readable
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed, counted, user_path
from wsnsim.io.logs.audit import Audit, audit_of
from wsnsim.io.logs.file import LogFile
from wsnsim.io.logs.joining import JoinedFiles
from wsnsim.io.logs.log import Flags, Log
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.logs.schema import NoReadingsError
from wsnsim.io.text import InputFile, require_small

_TABLE = re.compile(r"(?![.~]).*\.(csv|tsv|txt|dat|log|xlsx|gz|zip|json|jsonl|ndjson)", re.I)
_MOST_LINES = 10
Screen = Callable[[Log, Bools, list[str], bool], tuple[Flags, pd.DataFrame]]
"""Quality control. It sees the whole log, and not just the part from `start` to `end`."""


@dataclass(frozen=True)
class LogReading:
    """A log, and what there is to say of how it was read."""

    log: Log
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]
    faults: pd.DataFrame
    """By sensor id: its readings, and how many of those are impossible, spikes or stuck."""
    audit: Audit


def log_paths(names: Sequence[str | Path]) -> list[Path]:
    """Return the files that `names` mean. Each is a file, a folder of tables or a glob pattern."""
    paths: list[Path] = []
    for path in map(user_path, names):
        require_readable(path)
        if os.path.isdir(path):  # noqa: PTH112
            found = [each for each in path.glob("*") if _TABLE.fullmatch(each.name)]
        elif re.search(r"[*?[]", str(path)) and not os.path.exists(path):  # noqa: PTH110
            found = list(map(Path, glob.glob(str(path))))  # noqa: PTH207
        else:
            paths.append(path)
            continue
        if not (found := sorted(filter(Path.is_file, found))):
            raise InputError(f"{path}: no table is there; check the path, or name the files")
        paths += found
    return list(dict.fromkeys(paths))


def read_log(
    files: Sequence[InputFile],
    options: LogOptions,
    ids: Sequence[NodeId] = (),
    exclude: Collection[str] = (),
    *,
    screen: Screen,
) -> LogReading:
    """Read `files` as one log. Errors name the file.

    If the `ids` of positions are given, the log has those that it matches, in their order.
    Sensors that `exclude` names, as logged or as placed, are left out, as is what `screen` flags.
    """
    parts, skipped = _read_files(files, options, ids)
    warnings = [f"{part.path}: {line}" for part in parts for line in part.warnings]
    if len(rest := warnings[_MOST_LINES:]) > 1:
        warnings[_MOST_LINES:] = [f"and {len(rest):,} more such warnings, ending with {rest[-1]}"]
    warnings += [f"{file.path}: skipped, as {reason}" for file, reason in skipped]
    joined = JoinedFiles(parts, options, ids, exclude, warnings)
    whole, flags = joined.log, joined.flags

    begin = _seconds_at(whole, "start", options.start or 0.0)
    end = _seconds_at(whole, "end", np.inf if options.end is None else options.end)
    inside, sound = ~((whole.seconds < begin) | (whole.seconds >= end)), flags == 0
    joined.report_repeats(inside)
    if not (inside & sound).any():
        fault = f"no reading is from `start` to `end`, as the log runs {_span(whole)}"
        raise InputError(f"{joined.name}: {fault}; change them")
    log = replace(whole.take(sound), ids=joined.used)
    flags[sound], faults = screen(log, inside[sound], warnings, options.keep_faults)
    if not (kept := inside & (flags == 0)).any():
        remedy = "check the column and the unit, or keep them with `keep_faults`"
        raise InputError(f"{joined.name}: every reading is faulty; {remedy}")
    if begin > 0:
        origin = float(whole.seconds[whole.seconds >= begin].min())
        calendar = whole.calendar and whole.calendar.since(origin)
        whole = replace(whole, seconds=(whole.seconds - origin).round(6), calendar=calendar)
    log = replace(whole.take(kept), ids=joined.used)
    audit = audit_of(joined.sensors, skipped, ids, whole, flags * inside)
    inferred = [
        *list(dict.fromkeys(re.sub(r"\d{5,}", "…", part.summary) for part in parts))[:3],
        f"{counted(len(log.values), 'reading')} of {counted(len(log.ids), 'sensor')}"
        f"{f' in {len(parts):,} files' if len(parts) > 1 else ''}, in {log.unit} {joined.why_unit}",
        f"times read as {joined.time_format}, {_span(log)}",
    ]
    if len(renamed := audit.matches.query("by != '' and logged != position")):
        inferred.append(f"ids matched to positions:\n{renamed.to_string(index=False, max_rows=60)}")
    return LogReading(log, tuple(inferred), tuple(warnings), faults, audit)


def _read_files(
    given: Sequence[InputFile], options: LogOptions, ids: Sequence[NodeId]
) -> tuple[list[LogFile], list[tuple[InputFile, str]]]:
    """Read each file, or each in an archive. Also return those that are skipped, and why."""
    files, parts, skipped = [table for file in given for table in _tables_in(file)], [], []
    for file in files:
        with error_context(str(file.path)):
            try:
                if len(files) > 1 and re.match("read_?me|licen[sc]e", file.path.name, re.I):
                    raise NoReadingsError("it is named as notes are")
                parts.append(LogFile(file, options, ids))
            except NoReadingsError as error:
                skipped.append((file, str(error)))
    if not files:
        raise InputError("no log is named, or its archive has no table; give one or more files")
    if not parts:
        file, reason = max(skipped, key=lambda each: len(each[0].content))
        raise InputError(f"{file.path}: {reason}")
    return parts, [(file, reason.partition("; ")[0]) for file, reason in skipped]


def _tables_in(file: InputFile) -> list[InputFile]:
    """Return the tables in a zip archive, or else the file. A workbook is an archive too."""
    with error_context(str(file.path)):
        members, size = file.members() if file.is_zip else [file], 0
        if not file.is_zip or any(each.path.name == "[Content_Types].xml" for each in members):
            return [file]
        for table in (tables := [each for each in members if _TABLE.fullmatch(each.path.name)]):
            parts = table.members() if table.is_zip else [table.unpack()]
            size += sum(len(part.content) for part in parts)
            require_small(size, "unpacked, it")
    return tables


def _seconds_at(log: Log, key: str, given: float | str) -> float:
    """Return the option `key`, which is start or end, in seconds from the first row."""
    if not isinstance(given, str):
        return given
    moment, option = datetime.fromisoformat(given), f"{key} = {as_typed(given)}"
    if log.calendar is None:
        raise InputError(f"{option} has a date, but the log has none; give it in seconds")
    if moment.tzinfo and not log.calendar.start.tzinfo:
        raise InputError(f"{option} has a time zone, but the log has none; give it without")
    return log.calendar.seconds_at(moment)


def _span(log: Log) -> str:
    last = float(np.nanmax(log.seconds))
    if log.calendar is None:
        return f"from 0 to {last:,.10g} s"
    ends = log.calendar.start, log.calendar.moment(last)
    return "from {} to {}".format(*(end.isoformat(" ", "seconds") for end in ends))
