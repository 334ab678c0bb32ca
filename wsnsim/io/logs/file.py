"""One file of a log, as rows whose times are not yet understood."""

import itertools
import re
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.io.ids import is_plain
from wsnsim.io.logs.dates import MIDNIGHT
from wsnsim.io.logs.header import HeaderInfo, Kind, read_head
from wsnsim.io.logs.options import COUNTS, LogColumns, LogOptions
from wsnsim.io.logs.quantities import quantity_column, temperatures_of
from wsnsim.io.logs.schema import STATE_THEM, LogSchema, find_layout, name_of
from wsnsim.io.logs.zones import Zone, zone_in
from wsnsim.io.tables.fast_csv import ParsedRows, Texts, read_body
from wsnsim.io.tables.headings import best_matches
from wsnsim.io.tables.text_table import TextTable
from wsnsim.io.text import InputFile
from wsnsim.io.units import units_in, without_unit


@dataclass(frozen=True)
class LogFile:
    """The rows of a file, and the readings in them."""

    path: Path
    lines: pd.Index
    times: Texts | Floats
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
    layout: str
    warnings: list[str]
    alias: str | None
    """The file's name, if it holds one sensor whose id it gives just once, as a serial number."""

    def by_name(self) -> "LogFile":
        """Return a wide file of one column as that of the sensor that the file is named after."""
        layout = f"a file a sensor: id from the file's name, value from {as_typed(self.labels[0])}"
        return replace(self, labels=[_stem(self.path)], layout=layout)


def read_log_file(file: InputFile, options: LogOptions, *, alone: bool) -> LogFile:
    """Read a file, long or wide, that may not be `alone` in its log. Errors do not name it."""
    sheet, stated = TextTable.of(file), options.columns or LogColumns()
    pattern = options.time_format if "%" in (options.time_format or "") else None
    head = read_head(sheet, [name for name in stated.names if isinstance(name, str)], pattern)
    layout = find_layout(head, stated, alone=alone)
    counts = len(layout.time) == 1 and (
        options.time_format in COUNTS
        or (options.time_format is None and head.kinds[layout.time[0]] is Kind.NUMBER)
    )
    texts = [*([] if counts else layout.time), *([] if layout.id is None else [layout.id])]
    texts += [] if layout.quantity is None else [layout.quantity]
    body = read_body(sheet, head.rows, head.header, len(head.headings), texts)
    warnings = [*sheet.warnings, *body.warnings]
    if layout.quantity is None and len(layout.values) == 1:
        words = set(head.having(Kind.WORD)) - {layout.id, *layout.time, *layout.values}
        headings = {k: head.headings[k] for k in sorted(words)}
        layout = replace(layout, quantity=quantity_column(body, headings))
    if layout.quantity is not None:
        body = temperatures_of(body, layout.quantity, name_of(head, layout.quantity), warnings)
    lines = body.frame.index
    size = len(lines) * len(layout.values)
    limits.require_at_most(limits.LOG_VALUES, size, "it", "values", "use a part of it")

    if head.header is None and (titles := [row for row in head.above if not row.comment]):
        warnings.append(
            f"skipped {counted(len(titles), 'line')} as titles, from line {titles[0].line}"
        )
    table = _values(body, head, layout, warnings)
    labels, sensor, row = (
        _wide(table, head, layout, warnings)
        if layout.wide
        else _long(table[0], body, layout, file.path, warnings)
    )
    heading_rows = [r for r in head.above if head.header and r.line >= head.header.line]
    heading = " ".join(r.cell(k) for r in heading_rows for k in layout.time)
    units = _units(head, body, layout)
    headed = {bool(units_in([f"{head.headings[k]}."])) for k in layout.values}
    return LogFile(
        file.path,
        lines,
        body.numbers(layout.time[0], grouped=True)[0] if counts else _time_texts(body, layout),
        heading,
        zone_in(heading),
        layout.wide,
        labels,
        sensor,
        row,
        table[~np.isnan(table)] if layout.wide else table[0][row],
        units,
        bool(units) and len(headed) == 1,
        layout.summary(head),
        warnings,
        _stem(file.path)
        if layout.id is not None and body.frame[layout.id].count() == 1 < len(row)
        else None,
    )


def _time_texts(body: ParsedRows, layout: LogSchema) -> Texts:
    parts = [body.texts(k) for k in layout.time]
    if len(parts) > 1:
        parts[0] = Texts(parts[0].codes, [MIDNIGHT.sub("", label) for label in parts[0].labels])
    return reduce(Texts.joined, parts)


def _values(body: ParsedRows, head: HeaderInfo, layout: LogSchema, warnings: list[str]) -> Floats:
    """Return the temperatures, shape (columns, rows), with NaN where there is none."""
    table, odd = map(np.array, zip(*map(body.numbers, layout.values), strict=True))
    if odd.any():
        row, column = np.argwhere(odd.T)[0]
        place = layout.values[column]
        cell = f"{as_typed(str(body.frame[place].iloc[row]))} on line {body.frame.index[row]}"
        if odd.sum() > np.count_nonzero(~np.isnan(table)):
            raise InputError(f"{name_of(head, place)} is not numbers, as with {cell}; {STATE_THEM}")
        warnings.append(f"took {counted(odd.sum(), 'cell')} as empty, such as {cell}")
    return table


def _wide(
    table: Floats, head: HeaderInfo, layout: LogSchema, warnings: list[str]
) -> tuple[list[str], Ints, Ints]:
    """Return the sensors' names, and the sensor and row of each reading."""
    places: dict[str, int] = {}
    present = ~np.isnan(table)
    filled = np.count_nonzero(present, axis=1) > 0
    for column in itertools.compress(layout.values, filled):
        label = without_unit(head.headings[column])
        if not is_plain(label):
            raise InputError(
                f"the heading of column {column + 1} holds a control character; mend it"
            )
        if places.setdefault(label, column) != column:
            raise InputError(
                f"columns {places[label] + 1} and {column + 1} both have the id {as_typed(label)}; "
                "give each sensor its own"
            )
    if empty := [name_of(head, k) for k in itertools.compress(layout.values, ~filled)]:
        warnings.append(f"left out {counted(len(empty), 'empty column')}: {listed(empty)}")
    sensor, row = np.nonzero(present[filled])
    return list(places), sensor, row


def _long(
    values: Floats, body: ParsedRows, layout: LogSchema, path: Path, warnings: list[str]
) -> tuple[list[str], Ints, Ints]:
    """Return the sensors' names, and the sensor and row of each reading."""
    if layout.id is None:
        codes, labels = np.zeros(len(values), np.int64), [_stem(path)]
    else:
        codes, labels = _filled_down(body.texts(layout.id))
    named = np.array([is_plain(label) for label in labels])[codes]
    empty = np.isnan(values)
    for what, rows in ("no printable id", ~named & ~empty), ("no number", empty):
        if rows.any():
            warnings.append(
                f"left out {counted(rows.sum(), 'row')} with {what}, from line "
                f"{body.frame.index[rows.argmax()]}"
            )
    row = np.flatnonzero(named & ~empty)
    return labels, codes if len(row) == len(codes) else codes[row], row


def _stem(path: Path) -> str:
    return re.sub(r"(\.[a-z]{2,4})?(\.gz)?$", "", path.name, count=1, flags=re.I)


def _filled_down(ids: Texts) -> Texts:
    """Where each id is given just once, above rows that have none, give it to those too."""
    given = np.array([bool(label) for label in ids.labels])[ids.codes]
    if not len(given) or not given[0] or given.mean() > 0.5:
        return ids
    if np.bincount(ids.codes[given]).max() > 1:
        return ids
    return Texts(ids.codes[given][np.cumsum(given) - 1], ids.labels)


def _units(head: HeaderInfo, body: ParsedRows, layout: LogSchema) -> set[str]:
    """Return the units named by the headings, a row or column of units, cells, or a title."""
    rows = [row for row in head.above if head.header and row.line >= head.header.line]
    texts = [[row.cell(k) for k in layout.values] for row in rows]
    texts += [[cell for k in layout.values[:20] for cell in head.cells(k)[:5]]]
    columns = best_matches(head.headings, ["units?|einheit|unité"])
    if layout.quantity is None:
        texts += [head.cells(k) for k in columns]
    else:  # the first rows may be of other quantities
        texts += [list(filter(None, body.texts(k).labels)) for k in (*columns, layout.quantity)]
    titles = [cell for row in head.above for cell in row.cells if row not in rows]
    named = set().union(*map(units_in, texts))
    return named or units_in([f"{title}." for title in titles])  # where a bare letter means nothing
