"""Which columns of a log hold the times, the ids and the temperatures, among other quantities."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import numpy as np

from wsnsim._core import limits
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim.io.logs.dialects import Dialect
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.logs.times import MIDNIGHT, is_time, time_parts_in
from wsnsim.io.tables.fast_csv import ParsedRows
from wsnsim.io.tables.headings import (
    best_matches,
    column_index,
    headed,
    id_columns,
    named,
    require_distinct,
    show_numbered,
    words,
)
from wsnsim.io.tables.numbers import is_reading
from wsnsim.io.tables.table import Kind, Table, TextTable, read_table
from wsnsim.io.units import units_in, without_unit

NAME_COLUMNS = "state the columns with `columns`"
_TIME_HEADINGS = (
    r"(.* )?(time ?stamp|date ?time|zeitstempel|horodatage)( .*)?",
    r"(.* )?(time|zeit|uhrzeit|temps|heure|tiempo|hora|tijd|elapsed|date|datum|fecha)( .*)?",
    r"(unix ?(time)?|epoch|ts|(milli)?seconds?|secs?|millis|minutes?|hours?|days?)( [a-z]+)?",
    r"t( (s|ms|sec|min|h))?",
)

_MIN_COUNTER_ROWS = 10
"""The fewest rows that show a column to be counting them."""
_DATE_PARTS = (
    "year|yyyy|yr|jahr",
    "month|mo|monat",
    "day|dd|tag",
    "hour|hh|hr|stunde",
    "minute|min",
    "second|sec|ss",
)
_TEMPERATURE = (
    r"temp[cfk]?|(luft)?temperatur[ea]?|température|temperatuur|tmp|celsius|fahrenheit|kelvin"
)
_GENERIC = rf"{_TEMPERATURE}|value|reading|wert|air|ambient|t|in|deg|degrees?|(deg|[ºoø])?[cfk]|â"
"""â and ø are what a wrong encoding makes of °."""
_VALUE_HEADINGS = (
    rf"(.* )?({_TEMPERATURE})( .*)?",
    r"(t|ta|tair|(.* )?deg ?[cfk])( [a-z]+)?",
    r"(.* )?(value|reading|measurement|wert|messwert|valeur|valor)( .*)?",
)
_COUNTER = r"index|seq(uence)?|entry|row|record|(entry|row|record|reading|sample|message) ?id"
_OTHERS = (
    r"(.* )?(humidity|hum|rh|\w*feuchte|\w*feuchtigkeit|humidité|pressure|hpa|dew ?(point|pt)|"
    r"batt(ery|v)?|volt(s|age)?|rssi|lqi|snr|lux|co2|latitude|longitude|elevation|altitude)"
    r"( .*)?|light|lat|lon|"
    rf"{_COUNTER}|no|nr|id|unnamed \d+|status|flag|quality|units?|"
    r"notes?|comments?|events?|epoch|seconds|(.* )?(time|timestamp|elapsed)( .*)?|"
)
"""Other quantities, counts of the rows, and a blank."""
_heads_quantities = headed(r"(variable|parameter|quantity|metric|measurand)( (name|id|code))?")
"""The heading of a column that names what each row measures."""
_MOST_QUANTITIES = 200
_MAYBE_QUANTITY = r"field|measurement|(.* )?(type|class|kind|key|name|property|element|units?)"


@dataclass
class LogSchema:
    """Columns from 0. With no `id`, a sensor is named by its heading if `wide`, or by its file."""

    time: list[int]
    id: int | None
    values: list[int]
    wide: bool
    quantity: int | None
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
            columns = counted(len(self.values), "column")
            return f"a wide {log}: {time}, sensors from {columns}{unused}"
        source = "the file's name" if self.id is None else table.name(self.id)
        value = table.name(self.values[0])
        return f"a long {log}: {time}, id from {source}, value from {value}{unused}"


def find_schema(
    source: TextTable, dialect: Dialect, options: LogOptions, *, alone: bool
) -> tuple[Table, LogSchema]:
    """Find the header, take the columns that are stated, and infer the others."""
    widest = max((len(row.cells) for row in source.top), default=0)
    limits.require_at_most(limits.LOG_SENSORS, widest, "a row", "columns", "use fewer")
    given = options.columns.model_dump(exclude_none=True) if options.columns else {}
    stated, quantity = dialect.columns.model_copy(update=given), dialect.quantity
    pattern = options.time_format if "%" in (options.time_format or "") else None
    roles = [named(n) for n in (*stated.time_parts, stated.id, stated.value) if isinstance(n, str)]
    roles += [] if any(isinstance(n, str) for n in stated.time_parts) else [headed(*_TIME_HEADINGS)]
    table = read_table(source, roles, is_time=partial(is_time, pattern=pattern))
    if not table.sample:
        raise InputError("it has no readings; give rows that each have a time and a temperature")

    time = [column_index(name, table.headings) for name in stated.time_parts]
    id_, value = (column_index(n, table.headings) if n else None for n in (stated.id, stated.value))
    require_distinct([*time, id_, value])
    time = time or _time_columns(table, {id_, value}, pattern)
    free = [k for k in range(len(table.kinds)) if k not in (*time, id_, value)]
    texts = [k for k in table.of_kind(Kind.TEXT) if k in free]
    quantities = [
        k for k in texts if _names_quantities(table.headings[k], table.cells(k), quantity)
    ]
    free = [k for k in free if not _counts_rows(table, k, alone)]
    if id_ is None:
        id_ = _id_column(table, [k for k in free if k not in quantities], time, value)
    quantities += [k for k in texts if k != id_ and _heads_quantities(table.headings[k])]
    numeric = [k for k in free if k not in (id_, *quantities) and _could_measure(table, k)]
    values, wide = ([value], False) if value is not None else _value_columns(table, numeric, id_)
    return table, LogSchema(time, id_, values, wide, next(iter(quantities), None))


def _value_columns(table: Table, numeric: list[int], id_: int | None) -> tuple[list[int], bool]:
    """Return the temperatures among the `numeric` columns, and whether each is a sensor's own."""
    if table.header is None:
        if len(numeric) != 1:
            _refuse(table, "nothing says which column is the temperature")
        return numeric, False
    columns = [k for k in numeric if not is_other(table.headings[k])]
    for row in table.heading_rows[1:]:  # a row of units shows which are other quantities
        degrees = {k for k in columns if units_in([row.cell(k)])}
        if any(re.search("[°º˚℃℉]|deg|celsius", row.cell(k), re.I) for k in degrees):
            columns = [k for k in columns if k in degrees or not row.cell(k)]
            break
    headings = [table.headings[k] for k in columns]
    generic = [k for k in columns if is_temperature(table.headings[k]) or headings == ["T"]]
    found = [columns[k] for k in best_matches(headings, _VALUE_HEADINGS)]
    # Temp(1) and Temp(2) name sensors, though either alone would be generic.
    bracketed = {name for k in generic if "(" in (name := without_unit(table.headings[k]))}
    is_wide = not generic or len(found) > len(generic) or len(bracketed) == len(generic) > 1
    if id_ is None and columns and is_wide:
        return columns, True
    values = found or generic or columns
    if not values:
        _refuse(table, "no column has temperatures")
    if len(values) > 1:
        _refuse(table, f"{listed([table.name(k) for k in values])} could each be the temperature")
    return values, False


def _time_columns(table: Table, taken: set[int | None], pattern: str | None) -> list[int]:
    """Find one column of date and time, one of each, a column for each part, or a number."""
    timed = [k for k in table.of_kind(Kind.TIME) if k not in taken]
    parts = {
        k: time_parts_in(table.cells(k)[0], pattern) for k in timed if not _is_serial(table, k)
    }
    whole, dates, clocks = (
        [k for k in parts if parts[k] == kind] for kind in ({"day", "hour"}, {"day"}, {"hour"})
    )
    found = [best_matches(table.headings, [part]) for part in _DATE_PARTS]
    date = dates[:1] or ([part[0] for part in found[:3]] if all(found[:3]) else [])
    if whole and all(MIDNIGHT.search(cell) for cell in table.cells(whole[0])) and clocks:
        date = whole[:1]
    if clocks and (date or not whole):
        after = table.sample[0].cell(clocks[0] + 1).upper()
        return [*date, clocks[0], *([clocks[0] + 1] if after in ("AM", "PM") else [])]
    if len(whole) > 1 and whole[1] > whole[0] + 1 and len(whole) == len(table.of_kind(Kind.NUMBER)):
        _refuse(table, "each sensor seems to have its own column of times, but one must serve all")
    if whole or date:
        return whole[:1] or [*date, *(part[0] for part in itertools.takewhile(bool, found[3:]))]
    counts = [k for k in best_matches(table.headings, _TIME_HEADINGS) if k not in taken]
    if table.header is None:
        epoch = re.compile(r"1\d{9}(\d{3})?([.,]\d+)?")
        counts = [
            k for k in table.of_kind(Kind.NUMBER) if all(map(epoch.fullmatch, table.cells(k)))
        ]
    if not counts:
        _refuse(table, "nothing says which column is the time")
    return counts[:1]


def _id_column(table: Table, free: list[int], time: list[int], value: int | None) -> int | None:
    """Find a column of ids by its heading, or as the only one that could be."""
    headings, labels = table.headings, [k for k in free if _could_name(table, k)]
    repeating = [k for k in labels if len(set(table.cells(k))) < len(table.cells(k))]
    numeric = {k for k in free if table.kinds[k] is Kind.NUMBER}
    has_value = value is not None or any(is_temperature(headings[k]) for k in numeric)
    times = {tuple(map(row.cell, time)) for row in table.sample}
    times_repeat = len(times) < 0.75 * len(table.sample)

    # A database numbers its rows in a column that is also called id, so that comes last.
    choices = [repeating, [k for k in labels if times_repeat and headings[k].lower() != "id"]]
    if times_repeat or has_value or len(numeric) <= 2:
        choices.append(labels)
    for columns in choices:
        if found := id_columns([headings[k] for k in columns]):
            return columns[found[0]]

    varied = [k for k in (labels if times_repeat else repeating) if len(set(table.cells(k))) > 1]
    if table.header:
        varied = [k for k in varied if not (is_temperature(headings[k]) or is_other(headings[k]))]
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
    if headed(_COUNTER)(table.headings[column]):
        return True
    times = {tuple(map(row.cell, table.of_kind(Kind.TIME))) for row in table.sample}
    steps = {int(b) - int(a) for a, b in itertools.pairwise(cells)}
    return not alone and len(times) == len(cells) >= _MIN_COUNTER_ROWS and steps in ({1}, {-1})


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
    """Say whether a column has numbers, among words for errors perhaps, or is empty so far."""
    if table.kinds[column] is Kind.TEXT:
        return is_temperature(table.headings[column]) or any(map(is_reading, table.cells(column)))
    return table.kinds[column] is not Kind.TIME


def _refuse(table: Table, reason: str) -> NoReturn:
    row = table.header or table.sample[0]
    cause = reason if table.header else f"it has no header, so {reason}"
    raise InputError(
        f"{cause}; {NAME_COLUMNS}, in the form time=1,id=2,value=3. Line {row.line} has "
        f"{show_numbered(row.cells)}"
    )


def is_temperature(heading: str) -> bool:
    """Say whether a heading means "temperature" without naming a sensor."""
    terms = words(re.sub(r"\([^()]*\)", "", heading))
    if len(heading) == 1 or set(terms) <= {"air", "ambient", "in"}:
        return False  # as likely the name of a sensor
    return all(re.fullmatch(_GENERIC, word) for word in terms)


def is_other(heading: str) -> bool:
    """Say whether a heading is that of another quantity, or of a count of the rows."""
    return "%" in heading or headed(_OTHERS)(heading)


def _names_quantities(heading: str, cells: Sequence[str], declared: str | None) -> bool:
    """Say whether a column has "temperature" among the names of quantities, and not of sensors."""
    names = list(set(cells))
    temperatures = [names[k] for k in best_matches(names, _VALUE_HEADINGS[:1])]
    rest = [name for name in names if name not in temperatures]
    is_headed = heading == declared or _heads_quantities(heading)
    is_mixed = any(map(is_other, rest)) or (bool(rest) and is_headed)
    return is_mixed and any(map(is_temperature, temperatures))


def _quantity_column(table: Table, rows: ParsedRows, used: set, declared: str | None) -> int | None:
    """Find among the columns not `used` one that names what each row measures.

    A dialect may have `declared` it. All rows count, as a database gives one quantity after
    another.
    """
    for column in (k for k in table.of_kind(Kind.TEXT) if k not in used):
        heading, names = table.headings[column], rows.texts(column).distinct
        if heading == declared and names != ["value"]:
            return column
        if len(names) <= _MOST_QUANTITIES:
            temperatures = _temperatures_among(names)
            is_mixed = temperatures and any(is_other(n) for n in names if n not in temperatures)
            is_likely = is_mixed and headed(_MAYBE_QUANTITY)(heading)
            if is_likely or _names_quantities(heading, names, declared):
                return column
    return None


def _temperatures_among(names: list[str]) -> list[str]:
    named = [names[k] for k in best_matches(names, _VALUE_HEADINGS[:2])]
    return named or [name for name in names if len(name) <= 5 and units_in([name])]


def keep_temperatures(
    table: Table, rows: ParsedRows, schema: LogSchema, declared: str | None, warnings: list[str]
) -> ParsedRows:
    """Return the rows of temperatures. A column that names quantities is noted in `schema`."""
    if schema.quantity is None and len(schema.values) == 1:
        schema.quantity = _quantity_column(table, rows, schema.used, declared)
    if schema.quantity is None:
        return rows
    codes, labels = column = rows.texts(schema.quantity)
    heading, names = table.name(schema.quantity), column.distinct
    temperatures = _temperatures_among(names)
    if len(names) < 2 and (temperatures or not any(map(is_other, names))):
        return rows
    temperatures = list(filter(is_temperature, temperatures)) or temperatures
    if len(temperatures) != 1:
        raise InputError(
            f"{heading} names {'several temperatures' if temperatures else 'no temperature'} "
            f"({listed(temperatures or names)}); keep only the rows of the one to be used"
        )
    kept = np.array([label == temperatures[0] for label in labels])[codes]
    names.remove(temperatures[0])
    others = f"{counted((~kept).sum(), 'row')} of {listed(names)}"
    warnings.append(f"left out {others}, and kept those of {temperatures[0]}")
    return replace(rows, table=rows.table[kept])
