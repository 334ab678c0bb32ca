"""One file of a log, as rows whose times are not yet parsed."""

import itertools
import re
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pandas as pd

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.io.ids import is_plain
from wsnsim.io.logs.dates import MIDNIGHT, is_time
from wsnsim.io.logs.dialects import find_dialect
from wsnsim.io.logs.options import NUMERIC_FORMATS, LogColumns, LogOptions
from wsnsim.io.logs.quantities import keep_temperatures, quantity_column
from wsnsim.io.logs.schema import STATE_THEM, TIME_HEADINGS, LogSchema, find_schema
from wsnsim.io.logs.zones import Zone, zone_in
from wsnsim.io.tables.fast_csv import Categorical, ParsedRows, parse_rows
from wsnsim.io.tables.headings import best_matches, headed, named
from wsnsim.io.tables.table import Kind, Table, TextTable, read_table
from wsnsim.io.text import InputFile
from wsnsim.io.units import units_in, without_unit


@dataclass(frozen=True)
class LogFile:
    """The rows of a file, and the readings in them."""

    path: Path
    lines: pd.Index
    times: Categorical | Floats
    """For each row."""
    time_heading: str
    zone: Zone
    wide: bool
    labels: list[str]
    sensor: Ints
    """For each reading, an index into `labels`."""
    row: Ints
    """For each reading, an index into `lines`."""
    values: Floats
    units: set[str]
    names_every_unit: bool
    """Whether `units` speaks for all of its sensors."""
    summary: str
    warnings: list[str]
    alias: str | None
    """The file's name, if it holds one sensor whose id it gives just once, as a serial number."""

    def named_after_file(self) -> "LogFile":
        """Return a wide file of one column as that of the sensor that the file is named after."""
        text = f"a file a sensor: id from the file's name, value from {as_typed(self.labels[0])}"
        return replace(self, labels=[_stem(self.path)], summary=text)


def read_log_file(file: InputFile, options: LogOptions, *, alone: bool) -> LogFile:
    """Read a file, long or wide, that may not be `alone` in its log. Errors do not name it."""
    source = TextTable.of(file)
    widest = max((len(row.cells) for row in source.top), default=0)
    limits.require_at_most(limits.LOG_SENSORS, widest, "a row", "columns", "use fewer")
    dialect, given = find_dialect(source), options.columns or LogColumns()
    stated = dialect.columns.model_copy(update=given.model_dump(exclude_none=True))
    pattern = options.time_format if "%" in (options.time_format or "") else None
    roles = [named(name) for name in stated.names if isinstance(name, str)]
    roles += [] if any(isinstance(n, str) for n in stated.time_parts) else [headed(*TIME_HEADINGS)]
    table = read_table(source, roles, is_time=partial(is_time, pattern=pattern))
    if not table.sample:
        raise InputError("it has no readings; give rows that each have a time and a temperature")
    schema = find_schema(table, stated, dialect.quantity, pattern, alone=alone)
    numeric_time = len(schema.time) == 1 and (
        options.time_format in NUMERIC_FORMATS
        or (options.time_format is None and table.kinds[schema.time[0]] is Kind.NUMBER)
    )
    texts = [*([] if numeric_time else schema.time), schema.id, schema.quantity]
    rows = parse_rows(table, [k for k in texts if k is not None])
    warnings = [*source.warnings, *rows.warnings]
    if schema.quantity is None and len(schema.values) == 1:
        free = [k for k in table.having(Kind.TEXT) if k not in schema.used]
        schema = schema._replace(quantity=quantity_column(table, rows, free, dialect.quantity))
    if schema.quantity is not None:
        rows = keep_temperatures(rows, schema.quantity, table.name(schema.quantity), warnings)
    size = len(rows.table) * len(schema.values)
    limits.require_at_most(limits.LOG_VALUES, size, "it", "values", "use a part of it")
    if table.header is None and (titles := [row.line for row in table.above if not row.comment]):
        warnings.append(f"skipped {counted(len(titles), 'line')} as titles, from line {titles[0]}")

    values = _values(table, rows, schema, warnings)
    if schema.wide:
        labels, sensor, row = _wide(values, table, schema, warnings)
    else:
        labels, sensor, row = _long(values[0], rows, schema, file.path, warnings)
    heading = " ".join(r.cell(k) for r in table.heading_rows for k in schema.time)
    units = _units(table, rows, schema) or set(filter(None, [dialect.unit]))
    has_unit = {bool(units_in([table.headings[k]], bare_letters=False)) for k in schema.values}
    has_one_id = schema.id is not None and rows.table[schema.id].count() == 1 < len(row)
    return LogFile(
        file.path,
        rows.table.index,
        rows.numbers(schema.time[0], grouped=True)[0] if numeric_time else _times(rows, schema),
        heading,
        zone_in(heading) or zone_in(dialect.zone),
        schema.wide,
        labels,
        sensor,
        row,
        values[~np.isnan(values)] if schema.wide else values[0][row],
        units,
        bool(units) and len(has_unit) == 1,
        schema.summary(table, dialect.name),
        warnings,
        _stem(file.path) if has_one_id else None,
    )


def _times(rows: ParsedRows, schema: LogSchema) -> Categorical:
    parts = [rows.texts(k) for k in schema.time]
    if len(parts) > 1:
        parts[0] = Categorical(
            parts[0].codes, [MIDNIGHT.sub("", label) for label in parts[0].labels]
        )
    return reduce(Categorical.joined, parts)


def _values(table: Table, rows: ParsedRows, schema: LogSchema, warnings: list[str]) -> Floats:
    """Return the temperatures, shape (columns, rows), with NaN where there is none."""
    values, unreadable = map(np.array, zip(*map(rows.numbers, schema.values), strict=True))
    if unreadable.any():
        row, column = np.argwhere(unreadable.T)[0]
        place = schema.values[column]
        text = str(rows.table[place].iloc[row])
        cell = f"{as_typed(text)} on line {rows.table.index[row]}"
        if re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", text):  # leaving these out would hide all frost
            raise InputError(f"{cell} may be negative; write it with a minus sign in front")
        if unreadable.sum() > np.count_nonzero(~np.isnan(values)):
            raise InputError(f"{table.name(place)} is not numbers, as with {cell}; {STATE_THEM}")
        warnings.append(f"took {counted(unreadable.sum(), 'cell')} as empty, such as {cell}")
    return values


def _wide(
    values: Floats, table: Table, schema: LogSchema, warnings: list[str]
) -> tuple[list[str], Ints, Ints]:
    """Return the sensors' names, and the sensor and row of each reading."""
    places: dict[str, int] = {}
    present = ~np.isnan(values)
    filled = np.count_nonzero(present, axis=1) > 0
    for column in itertools.compress(schema.values, filled):
        label = without_unit(table.headings[column])
        if not is_plain(label):
            raise InputError(
                f"the heading of column {column + 1} holds a control character; mend it"
            )
        if places.setdefault(label, column) != column:
            raise InputError(
                f"columns {places[label] + 1} and {column + 1} both have the id {as_typed(label)}; "
                "give each sensor its own"
            )
    if empty := [table.name(k) for k in itertools.compress(schema.values, ~filled)]:
        warnings.append(f"left out {counted(len(empty), 'empty column')}: {listed(empty)}")
    sensor, row = np.nonzero(present[filled])
    return list(places), sensor, row


def _long(
    values: Floats, rows: ParsedRows, schema: LogSchema, path: Path, warnings: list[str]
) -> tuple[list[str], Ints, Ints]:
    """Return the sensors' names, and the sensor and row of each reading."""
    if schema.id is None:
        codes, labels = np.zeros(len(values), np.int64), [_stem(path)]
    else:
        codes, labels = _fill_down(rows.texts(schema.id))
    has_id = np.array([is_plain(label) for label in labels])[codes]
    empty = np.isnan(values)
    for what, lost in ("no printable id", ~has_id & ~empty), ("no number", empty):
        if lost.any():
            warnings.append(
                f"left out {counted(lost.sum(), 'row')} with {what}, from line "
                f"{rows.table.index[lost.argmax()]}"
            )
    row = np.flatnonzero(has_id & ~empty)
    return labels, codes if len(row) == len(codes) else codes[row], row


def _stem(path: Path) -> str:
    return re.sub(r"(\.[a-z]{2,4})?(\.gz)?$", "", path.name, count=1, flags=re.I)


def _fill_down(ids: Categorical) -> Categorical:
    """Where each id is given just once, above rows that have none, give it to those too."""
    given = np.array([bool(label) for label in ids.labels])[ids.codes]
    if not len(given) or not given[0] or given.mean() > 0.5:
        return ids
    if np.bincount(ids.codes[given]).max() > 1:
        return ids
    return Categorical(ids.codes[given][np.cumsum(given) - 1], ids.labels)


def _units(table: Table, rows: ParsedRows, schema: LogSchema) -> set[str]:
    """Return the units named by the headings, a row or column of units, cells, or a title."""
    texts = [[row.cell(k) for k in schema.values] for row in table.heading_rows]
    texts += [[cell for k in schema.values[:20] for cell in table.cells(k)[:5]]]
    columns = best_matches(table.headings, ["units?|einheit|unité"])
    if schema.quantity is None:
        texts += [table.cells(k) for k in columns]
    else:  # the first rows may be of other quantities
        texts += [list(filter(None, rows.texts(k).labels)) for k in (*columns, schema.quantity)]
    titles = [cell for row in table.above if row not in table.heading_rows for cell in row.cells]
    return set().union(*map(units_in, texts)) or units_in(titles, bare_letters=False)
