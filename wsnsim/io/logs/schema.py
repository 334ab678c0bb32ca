"""Which columns of a log hold the times, the ids and the temperatures."""

import itertools
import re
from typing import NamedTuple, NoReturn

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim.io.logs.dates import MIDNIGHT, parts_of
from wsnsim.io.logs.options import LogColumns
from wsnsim.io.logs.quantities import (
    VALUES,
    counts_rows,
    heads_quantities,
    is_other,
    names_quantities,
    says_temperature,
)
from wsnsim.io.tables.headings import (
    best_matches,
    column_index,
    id_columns,
    require_distinct,
    show_numbered,
)
from wsnsim.io.tables.numbers import is_measure
from wsnsim.io.tables.table import Kind, Table
from wsnsim.io.units import units_in, without_unit

STATE_THEM = "state the columns with `columns`"
TIME_HEADINGS = (
    r"(.* )?(time ?stamp|date ?time|zeitstempel|horodatage)( .*)?",
    r"(.* )?(time|zeit|uhrzeit|temps|heure|tiempo|hora|tijd|elapsed|date|datum|fecha)( .*)?",
    r"(unix ?(time)?|epoch|ts|(milli)?seconds?|secs?|millis|minutes?|hours?|days?)( [a-z]+)?",
    r"t( (s|ms|sec|min|h))?",
)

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


class LogSchema(NamedTuple):
    """Columns from 0. With no `id`, the headings name the sensors if `wide`, or else the file."""

    time: list[int]
    id: int | None
    values: list[int]
    wide: bool = False
    quantity: int | None = None
    """Names what each row measures."""

    @property
    def used(self) -> set[int | None]:
        """Every column that is taken for something."""
        return {*self.time, self.id, self.quantity, *self.values}

    def summary(self, table: Table, dialect: str) -> str:
        """Say which columns were taken for what."""
        time = f"time from {' + '.join(table.name(k) for k in self.time)}"
        used, log = self.used, f"log from {dialect}" if dialect else "log"
        rest = [table.name(k) for k in range(len(table.headings)) if k not in used]
        unused = f", and not {listed(rest, 6)}" if rest and self.id is None else ""
        if self.wide:
            return (
                f"a wide {log}: {time}, sensors from {counted(len(self.values), 'column')}{unused}"
            )
        source = "the file's name" if self.id is None else table.name(self.id)
        value = table.name(self.values[0])
        return f"a long {log}: {time}, id from {source}, value from {value}{unused}"


def find_schema(
    table: Table, stated: LogColumns, quantity: str | None, pattern: str | None, *, alone: bool
) -> LogSchema:
    """Take the `stated` columns, and infer the others. The file may not be `alone` in its log.

    `quantity` is a dialect's heading for what each row measures, and `pattern` that of the times.
    """
    time = [column_index(name, table.headings) for name in stated.time_parts]
    id_, value = (column_index(n, table.headings) if n else None for n in (stated.id, stated.value))
    require_distinct([*time, id_, value])
    time = time or _time_columns(table, {id_, value}, pattern)
    free = [k for k in range(len(table.kinds)) if k not in (*time, id_, value)]
    texts = [k for k in table.having(Kind.TEXT) if k in free]
    quantities = [k for k in texts if names_quantities(table.headings[k], table.cells(k), quantity)]
    free = [k for k in free if not _counts_rows(table, k, alone)]
    if id_ is None:
        id_ = _id_column(table, [k for k in free if k not in quantities], time, value)
    quantities += [k for k in texts if k != id_ and heads_quantities(table.headings[k])]
    schema = _with_values(table, time, id_, value, [k for k in free if k not in (id_, *quantities)])
    return schema._replace(quantity=next(iter(quantities), None))


def _with_values(
    table: Table, time: list[int], id_: int | None, value: int | None, free: list[int]
) -> LogSchema:
    """Find the temperatures among the `free` columns, unless their column is stated."""
    numeric = [k for k in free if _could_measure(table, k)]
    if value is not None:
        return LogSchema(time, id_, [value])
    if table.header is None:
        if len(numeric) != 1:
            _refuse(table, "nothing says which column is the temperature")
        return LogSchema(time, id_, numeric)
    columns = [k for k in numeric if not is_other(table.headings[k])]
    return _by_heading(table, time, id_, _with_temperature_units(table, columns))


def _with_temperature_units(table: Table, columns: list[int]) -> list[int]:
    """Return `columns` without those to which a row of units gives that of another quantity."""
    for row in table.heading_rows[1:]:
        degrees = {k for k in columns if units_in([row.cell(k)])}
        if any(re.search("[°º˚℃℉]|deg|celsius", row.cell(k), re.I) for k in degrees):
            return [k for k in columns if k in degrees or not row.cell(k)]
    return columns


def _by_heading(table: Table, time: list[int], id_: int | None, columns: list[int]) -> LogSchema:
    """Take all of `columns` as sensors, or the one of them that is the temperature."""
    headings = [table.headings[k] for k in columns]
    plain = [k for k in columns if says_temperature(table.headings[k]) or headings == ["T"]]
    found = [columns[k] for k in best_matches(headings, VALUES)]
    # Temp(1) and Temp(2) say whose they are, though either alone would not.
    bracketed = {name for k in plain if "(" in (name := without_unit(table.headings[k]))}
    is_wide = not plain or len(found) > len(plain) or len(bracketed) == len(plain) > 1
    if id_ is None and columns and is_wide:
        return LogSchema(time, None, columns, wide=True)
    values = found or plain or columns
    if not values:
        _refuse(table, "no column has temperatures")
    if len(values) > 1:
        _refuse(table, f"{listed([table.name(k) for k in values])} could each be the temperature")
    return LogSchema(time, id_, values)


def _time_columns(table: Table, taken: set[int | None], pattern: str | None) -> list[int]:
    """Find a date with its time, the two apart, the parts of both, or a count."""
    timed = [k for k in table.having(Kind.TIME) if k not in taken]
    parts = {k: parts_of(table.cells(k)[0], pattern) for k in timed if not _is_serial(table, k)}
    whole, dates, clocks = (
        [k for k in parts if parts[k] == kind] for kind in ({"day", "hour"}, {"day"}, {"hour"})
    )
    found = [best_matches(table.headings, [part]) for part in _PARTS]
    date = dates[:1] or ([part[0] for part in found[:3]] if all(found[:3]) else [])
    if whole and all(MIDNIGHT.search(cell) for cell in table.cells(whole[0])) and clocks:
        date = whole[:1]
    if clocks and (date or not whole):
        after = table.sample[0].cell(clocks[0] + 1).upper()
        return [*date, clocks[0], *([clocks[0] + 1] if after in ("AM", "PM") else [])]
    if len(whole) > 1 and whole[1] > whole[0] + 1 and len(whole) == len(table.having(Kind.NUMBER)):
        _refuse(table, "each sensor seems to have its own column of times, but one must serve all")
    if whole or date:
        return whole[:1] or [*date, *(part[0] for part in itertools.takewhile(bool, found[3:]))]
    counts = [k for k in best_matches(table.headings, TIME_HEADINGS) if k not in taken]
    if table.header is None:
        epoch = re.compile(r"1\d{9}(\d{3})?([.,]\d+)?")
        counts = [k for k in table.having(Kind.NUMBER) if all(map(epoch.fullmatch, table.cells(k)))]
    if not counts:
        _refuse(table, "nothing says which column is the time")
    return counts[:1]


def _id_column(table: Table, free: list[int], time: list[int], value: int | None) -> int | None:
    """Find a column of ids by its heading, or as the only one that could be."""
    labels = [k for k in free if _could_name(table, k)]
    repeating = [k for k in labels if len(set(table.cells(k))) < len(table.cells(k))]
    numeric = {k for k in free if table.kinds[k] is Kind.NUMBER}
    has_value = value is not None or any(says_temperature(table.headings[k]) for k in numeric)
    times = {tuple(map(row.cell, time)) for row in table.sample}
    times_repeat = len(times) < 0.75 * len(table.sample)

    # A database numbers its rows in a column that is also called id, so that comes last.
    choices = [repeating, [k for k in labels if times_repeat and table.headings[k].lower() != "id"]]
    if times_repeat or has_value or len(numeric) <= 2:
        choices.append(labels)
    for columns in choices:
        if found := id_columns([table.headings[k] for k in columns]):
            return columns[found[0]]

    varied = [
        k
        for k in (labels if times_repeat else repeating)
        if len(set(table.cells(k))) > 1
        and not (
            table.header and (says_temperature(table.headings[k]) or is_other(table.headings[k]))
        )
    ]
    likely = [k for k in varied if k not in numeric] or (varied if times_repeat else [])
    if likely and (has_value or len(numeric - set(likely)) == 1):
        if len(likely) > 1:
            _refuse(table, f"{listed([table.name(k) for k in likely])} could each be the id")
        return likely[0]
    if table.header is None and value is not None and varied:
        _refuse(table, "nothing says which column is the id")
    return None


def _counts_rows(table: Table, column: int, alone: bool) -> bool:
    """Say whether a column numbers the rows. In a file that is `alone`, it could number sensors."""
    if "." in table.sample[0].cell(column)[1:]:  # as most columns of a wide log have
        return False
    cells = table.cells(column)
    if not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells):
        return False
    if counts_rows(table.headings[column]):
        return True
    times = {tuple(map(row.cell, table.having(Kind.TIME))) for row in table.sample}
    steps = {int(b) - int(a) for a, b in itertools.pairwise(cells)}
    return not alone and len(times) == len(cells) >= _COUNTED and steps in ({1}, {-1})


def _could_name(table: Table, column: int) -> bool:
    """Say whether a column has words or whole numbers, or is plainly headed as ids."""
    if table.kinds[column] is not Kind.NUMBER:
        return table.kinds[column] is Kind.TEXT or _is_serial(table, column)
    if best_matches([table.headings[column]], ["id|(sensor|node|mote)( id)?"]):
        return True
    return not any(re.search(r"[.,]\d*[1-9]\d*$", row.cell(column)) for row in table.sample)


def _is_serial(table: Table, column: int) -> bool:
    """Say whether a column is headed as ids, though its digits could spell dates."""
    is_stamp = table.kinds[column] is Kind.TIME and table.cells(column)[0].isdecimal()
    return is_stamp and bool(id_columns([table.headings[column]]))


def _could_measure(table: Table, column: int) -> bool:
    """Say whether a column has numbers, among words for errors perhaps, or has nothing yet."""
    if table.kinds[column] is Kind.TEXT:
        return says_temperature(table.headings[column]) or any(map(is_measure, table.cells(column)))
    return table.kinds[column] is not Kind.TIME


def _refuse(table: Table, reason: str) -> NoReturn:
    row = table.header or table.sample[0]
    cause = reason if table.header else f"it has no header, so {reason}"
    raise InputError(
        f"{cause}; {STATE_THEM}, in the form time=1,id=2,value=3. Line {row.line} has "
        f"{show_numbered(row.cells)}"
    )
