"""Which columns of a log hold the times, the ids and the temperatures."""

import itertools
import re
from dataclasses import dataclass, replace
from typing import NoReturn

from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.io.logs.dates import MIDNIGHT, parts_of
from wsnsim.io.logs.header import TIME_HEADINGS, HeaderInfo, Kind
from wsnsim.io.logs.options import LogColumns
from wsnsim.io.logs.quantities import (
    VALUES,
    counts_rows,
    heads_quantities,
    is_other,
    names_quantities,
    says_temperature,
)
from wsnsim.io.tables.headings import best_matches, id_columns, numbered, place_of
from wsnsim.io.tables.numbers import is_measure
from wsnsim.io.units import units_in, without_unit

STATE_THEM = "state the columns (--columns, or the key `columns`)"

_COUNTED = 10
"""The fewest rows that show a column to be counting them."""
_PARTS = (
    "year|yyyy|yr|jahr",
    "month|mo|monat",
    "day|dd|tag",
    "hour|hh|hr|stunde",
    "minute|min",
    "second|sec|ss",
)


@dataclass(frozen=True)
class LogSchema:
    """Columns from 0. With no `id`, the headings name the sensors if `wide`, or else the file."""

    time: list[int]
    id: int | None
    values: list[int]
    wide: bool = False
    quantity: int | None = None
    """Names what each row measures."""

    def summary(self, head: HeaderInfo) -> str:
        """Say which columns were taken for what."""
        time = f"time from {' + '.join(name_of(head, k) for k in self.time)}"
        used = {*self.time, self.id, self.quantity, *self.values}
        rest = [name_of(head, k) for k in range(len(head.headings)) if k not in used]
        unused = f", and not {listed(rest, 6)}" if rest and self.id is None else ""
        if self.wide:
            return f"a wide log: {time}, sensors from {counted(len(self.values), 'column')}{unused}"
        source = "the file's name" if self.id is None else name_of(head, self.id)
        value = name_of(head, self.values[0])
        return f"a long log: {time}, id from {source}, value from {value}{unused}"


def name_of(head: HeaderInfo, column: int) -> str:
    """Return a column's heading, or else its number, for a message."""
    return as_typed(head.headings[column]) if head.headings[column] else f"column {column + 1}"


def find_layout(head: HeaderInfo, stated: LogColumns, *, alone: bool) -> LogSchema:
    """Take the `stated` columns, and infer the others. The file may not be `alone` in its log."""
    if head.header is None and any(isinstance(name, str) for name in stated.names):
        _ask(head, "its columns go by number")
    time = [place_of(name, head.headings) for name in stated.time_parts]
    id_, value = (place_of(n, head.headings) if n else None for n in (stated.id, stated.value))
    if len({*time, id_, value} - {None}) < len(stated.names):
        raise InputError("one column is stated for two things; give each its own")
    time = time or _time(head, {id_, value})
    free = [k for k in range(len(head.kinds)) if k not in (*time, id_, value)]
    texts = [k for k in head.having(Kind.WORD) if k in free]
    kinds = [k for k in texts if names_quantities(head.headings[k], head.cells(k))]
    free = [k for k in free if not _counts_rows(head, k, alone)]
    if id_ is None:
        id_ = _id(head, [k for k in free if k not in kinds], time, value)
    kinds += [k for k in texts if k != id_ and heads_quantities(head.headings[k])]
    layout = _with_values(head, time, id_, value, [k for k in free if k not in (id_, *kinds)])
    return replace(layout, quantity=next(iter(kinds), None))


def _with_values(
    head: HeaderInfo, time: list[int], id_: int | None, value: int | None, free: list[int]
) -> LogSchema:
    """Find the temperatures among the `free` columns, unless their column is stated."""
    numeric = [k for k in free if _could_measure(head, k)]
    if value is not None:
        return LogSchema(time, id_, [value])
    if head.header is None:
        if len(numeric) != 1:
            _ask(head, "nothing says which column is the temperature")
        return LogSchema(time, id_, numeric)
    columns = [k for k in numeric if not is_other(head.headings[k])]
    return _by_heading(head, time, id_, _in_degrees(head, columns))


def _in_degrees(head: HeaderInfo, columns: list[int]) -> list[int]:
    """Return `columns` without those to which a row of units gives that of another quantity."""
    for row in head.above:
        if head.header and row.line > head.header.line:
            degrees = {k for k in columns if units_in([row.cell(k)])}
            if any(re.search("[°º˚℃℉]|deg|celsius", row.cell(k), re.I) for k in degrees):
                return [k for k in columns if k in degrees or not row.cell(k)]
    return columns


def _by_heading(
    head: HeaderInfo, time: list[int], id_: int | None, columns: list[int]
) -> LogSchema:
    """Take all of `columns` as sensors, or the one of them that is the temperature."""
    headings = [head.headings[k] for k in columns]
    plain = [k for k in columns if says_temperature(head.headings[k]) or headings == ["T"]]
    named = [columns[k] for k in best_matches(headings, VALUES)]
    # Temp(1) and Temp(2) say whose they are, though either alone would not.
    bracketed = {name for k in plain if "(" in (name := without_unit(head.headings[k]))}
    is_wide = not plain or len(named) > len(plain) or len(bracketed) == len(plain) > 1
    if id_ is None and columns and is_wide:
        return LogSchema(time, None, columns, wide=True)
    values = named or plain or columns
    if not values:
        _ask(head, "no column has temperatures")
    if len(values) > 1:
        _ask(head, f"{listed([name_of(head, k) for k in values])} could each be the temperature")
    return LogSchema(time, id_, values)


def _time(head: HeaderInfo, taken: set[int | None]) -> list[int]:
    """Find a date with its time, the two apart, the parts of both, or a count."""
    timed = [k for k in head.having(Kind.TIME) if k not in taken]
    parts = {k: parts_of(head.cells(k)[0], head.pattern) for k in timed if not _is_serial(head, k)}
    whole, dates, clocks = (
        [k for k in parts if parts[k] == kind] for kind in ({"day", "hour"}, {"day"}, {"hour"})
    )
    named = [best_matches(head.headings, [part]) for part in _PARTS]
    date = dates[:1] or ([part[0] for part in named[:3]] if all(named[:3]) else [])
    if whole and all(MIDNIGHT.search(cell) for cell in head.cells(whole[0])) and clocks:
        date = whole[:1]
    if clocks and (date or not whole):
        after = head.rows[0].cell(clocks[0] + 1).upper()
        return [*date, clocks[0], *([clocks[0] + 1] if after in ("AM", "PM") else [])]
    if len(whole) > 1 and whole[1] > whole[0] + 1 and len(whole) == len(head.having(Kind.NUMBER)):
        _ask(head, "each sensor seems to have its own column of times, but one must serve all")
    if whole or date:
        return whole[:1] or [*date, *(part[0] for part in itertools.takewhile(bool, named[3:]))]
    counts = [k for k in best_matches(head.headings, TIME_HEADINGS) if k not in taken]
    if head.header is None:
        epoch = re.compile(r"1\d{9}(\d{3})?([.,]\d+)?")
        counts = [k for k in head.having(Kind.NUMBER) if all(map(epoch.fullmatch, head.cells(k)))]
    if not counts:
        _ask(head, "nothing says which column is the time")
    return counts[:1]


def _id(head: HeaderInfo, free: list[int], time: list[int], value: int | None) -> int | None:
    """Find a column of ids by its heading, or as the only one that could be."""
    labels = [k for k in free if _could_name(head, k)]
    repeating = [k for k in labels if len(set(head.cells(k))) < len(head.cells(k))]
    numeric = {k for k in free if head.kinds[k] is Kind.NUMBER}
    has_value = value is not None or any(says_temperature(head.headings[k]) for k in numeric)
    times_repeat = len({tuple(map(row.cell, time)) for row in head.rows}) < 0.75 * len(head.rows)

    # A database numbers its rows in a column that is also called id, so that comes last.
    choices = [repeating, [k for k in labels if times_repeat and head.headings[k].lower() != "id"]]
    if times_repeat or has_value or len(numeric) <= 2:
        choices.append(labels)
    for columns in choices:
        if named := id_columns([head.headings[k] for k in columns]):
            return columns[named[0]]

    varied = [
        k
        for k in (labels if times_repeat else repeating)
        if len(set(head.cells(k))) > 1
        and not (head.header and (says_temperature(head.headings[k]) or is_other(head.headings[k])))
    ]
    likely = [k for k in varied if k not in numeric] or (varied if times_repeat else [])
    if likely and (has_value or len(numeric - set(likely)) == 1):
        if len(likely) > 1:
            _ask(head, f"{listed([name_of(head, k) for k in likely])} could each be the id")
        return likely[0]
    if head.header is None and value is not None and varied:
        _ask(head, "nothing says which column is the id")
    return None


def _counts_rows(head: HeaderInfo, column: int, alone: bool) -> bool:
    """Say whether a column numbers the rows. In a file that is `alone`, it could number sensors."""
    cells = head.cells(column)
    if not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells):
        return False
    if counts_rows(head.headings[column]):
        return True
    times = {tuple(map(row.cell, head.having(Kind.TIME))) for row in head.rows}
    steps = {int(b) - int(a) for a, b in itertools.pairwise(cells)}
    return not alone and len(times) == len(cells) >= _COUNTED and steps in ({1}, {-1})


def _could_name(head: HeaderInfo, column: int) -> bool:
    """Say whether a column has words or whole numbers, or is plainly headed as ids."""
    if head.kinds[column] is not Kind.NUMBER:
        return head.kinds[column] is Kind.WORD or _is_serial(head, column)
    if best_matches([head.headings[column]], ["id|(sensor|node|mote)( id)?"]):
        return True
    return not any(re.search(r"[.,]\d*[1-9]\d*$", row.cell(column)) for row in head.rows)


def _is_serial(head: HeaderInfo, column: int) -> bool:
    """Say whether a column is headed as ids, though its digits could spell dates."""
    is_stamp = head.kinds[column] is Kind.TIME and head.cells(column)[0].isdecimal()
    return is_stamp and bool(id_columns([head.headings[column]]))


def _could_measure(head: HeaderInfo, column: int) -> bool:
    """Say whether a column has numbers, among words for errors perhaps, or has nothing yet."""
    if head.kinds[column] is Kind.WORD:
        return says_temperature(head.headings[column]) or any(map(is_measure, head.cells(column)))
    return head.kinds[column] is not Kind.TIME


def _ask(head: HeaderInfo, doubt: str) -> NoReturn:
    row = head.header or head.rows[0]
    cause = doubt if head.header else f"it has no header, so {doubt}"
    raise InputError(
        f"{cause}; {STATE_THEM}, in the form time=1,id=2,value=3. Line {row.line} has "
        f"{numbered(row.cells)}"
    )
