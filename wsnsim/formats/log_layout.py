"""Which columns of a log hold the times, the ids and the temperatures."""

import itertools
import re
from dataclasses import dataclass
from typing import NoReturn

from wsnsim.base.errors import InputError
from wsnsim.base.wording import as_typed, counted, listed
from wsnsim.formats.dates import MIDNIGHT, parts_of
from wsnsim.formats.headings import best_matches, id_columns, numbered, place_of, words
from wsnsim.formats.log_head import TIME_HEADINGS, Head, Kind
from wsnsim.formats.log_options import LogColumns
from wsnsim.formats.numbers import is_measure

STATE_THEM = "state the columns (--columns, or the key `columns`)"

_PARTS = (
    "year|yyyy|yr|jahr",
    "month|mo|monat",
    "day|dd|tag",
    "hour|hh|hr|stunde",
    "minute|min",
    "second|sec|ss",
)
_HEAT = r"temp[cfk]?|(luft)?temperatur[ea]?|température|temperatuur|tmp|celsius|fahrenheit|kelvin"
_PLAIN = (
    rf"{_HEAT}|value|reading|wert|air|ambient|t|in|deg|degrees?|(deg|º)?[cfk]|â"  # â: a misread °
)
_VALUES = (
    rf"(.* )?({_HEAT})( .*)?",
    r"(t|ta|tair|(.* )?deg ?[cfk])( [a-z]+)?",
    r"(.* )?(value|reading|measurement|wert|messwert|valeur|valor)( .*)?",
)
_OTHERS = (
    r"(.* )?(humidity|hum|rh|\w*feuchte|\w*feuchtigkeit|humidité|pressure|hpa|dew ?point|"
    r"batt(ery|v)?|volt(s|age)?|rssi|lqi|snr|lux|co2|latitude|longitude)( .*)?|light|lat|lon|"
    r"index|row|record|seq(uence)?|no|nr|id|unnamed \d+|status|flag|quality|units?|notes?|"
    r"comments?|events?|"
)


@dataclass(frozen=True)
class Layout:
    """Columns from 0. With no `id`, the headings name the sensors if `wide`, or else the file."""

    time: list[int]
    id: int | None
    values: list[int]
    wide: bool = False

    def summary(self, head: Head) -> str:
        """Say which columns were taken for what."""
        time = f"time from {' + '.join(name_of(head, k) for k in self.time)}"
        if self.wide:
            used = {*self.time, *self.values}
            rest = [name_of(head, k) for k in range(len(head.headings)) if k not in used]
            unused = f", and not {listed(rest)}" if rest else ""
            return f"a wide log: {time}, sensors from {counted(len(self.values), 'column')}{unused}"
        source = "the file's name" if self.id is None else name_of(head, self.id)
        return f"a long log: {time}, id from {source}, value from {name_of(head, self.values[0])}"


def name_of(head: Head, column: int) -> str:
    """Return a column's heading, or else its number, for a message."""
    return as_typed(head.headings[column]) if head.headings[column] else f"column {column + 1}"


def find_layout(head: Head, stated: LogColumns) -> Layout:
    """Take the `stated` columns, and infer the others."""
    if head.header is None and any(isinstance(name, str) for name in stated.names):
        _ask(head, "its columns go by number")
    time = [place_of(name, head.headings) for name in stated.time_parts]
    id_, value = (place_of(n, head.headings) if n else None for n in (stated.id, stated.value))
    if len({*time, id_, value} - {None}) < len(stated.names):
        raise InputError("one column is stated for two things; give each its own")
    time = time or _time(head, {id_, value})
    free = [k for k in range(len(head.kinds)) if k not in (*time, id_, value)]
    if id_ is None:
        id_ = _id(head, free, time, value)
    numeric = [k for k in free if k != id_ and _could_measure(head, k)]
    if value is not None:
        return Layout(time, id_, [value])
    if head.header is None:
        if len(numeric) != 1:
            _ask(head, "nothing says which column is the temperature")
        return Layout(time, id_, numeric)
    numeric = [k for k in numeric if not _is_other(head.headings[k])]
    plain = [k for k in numeric if _is_plain(head.headings[k])]
    if id_ is None and numeric and not plain:
        return Layout(time, None, numeric, wide=True)
    named = [numeric[k] for k in best_matches([head.headings[k] for k in numeric], _VALUES)]
    if id_ is None and len(named) > len(plain):
        return Layout(time, None, numeric, wide=True)
    if len(values := named or plain or numeric) != 1:
        which = listed([name_of(head, k) for k in values])
        _ask(
            head,
            f"{which} could each be the temperature" if values else "no column has temperatures",
        )
    return Layout(time, id_, values)


def _time(head: Head, taken: set[int | None]) -> list[int]:
    """Find a date with its time, the two apart, the parts of both, or a count."""
    parts = {k: parts_of(head.cells(k)[0]) for k in head.having(Kind.TIME) if k not in taken}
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
    if not counts:
        _ask(head, "nothing says which column is the time")
    return counts[:1]


def _id(head: Head, free: list[int], time: list[int], value: int | None) -> int | None:
    """Find a column of ids by its heading, or as the only one that could be."""
    labels = [k for k in free if _could_name(head, k)]
    repeating = [k for k in labels if len(set(head.cells(k))) < len(head.cells(k))]
    moments = {tuple(row.cell(k) for k in time) for row in head.rows}
    shared = len(moments) < 0.75 * len(head.rows)
    rest = [k for k in free if head.kinds[k] is Kind.NUMBER]
    has_value = value is not None or any(_is_plain(head.headings[k]) for k in rest)
    # A database numbers its rows in a column that is also called id.
    unique = labels if shared or has_value or len(rest) <= 2 else []
    specific = [k for k in unique if head.headings[k].lower() != "id" and shared]
    for columns in repeating, specific, unique:
        if named := id_columns([head.headings[k] for k in columns]):
            return columns[named[0]]
    varied = [k for k in labels if len(set(head.cells(k))) > 1 and not _is_plain(head.headings[k])]
    varied = [k for k in varied if head.header is None or not _is_other(head.headings[k])]
    likely = [k for k in varied if shared or (head.kinds[k] is Kind.WORD and k in repeating)]
    likely = [k for k in likely if head.kinds[k] is Kind.WORD] or likely
    if likely and (has_value or len(set(rest) - set(likely)) == 1):
        if len(likely) > 1:
            _ask(head, f"{listed([name_of(head, k) for k in likely])} could each be the id")
        return likely[0]
    if head.header is None and value is not None and any(k in repeating for k in labels):
        _ask(head, "nothing says which column is the id")
    return None


def _could_name(head: Head, column: int) -> bool:
    """Say whether a column has words or whole numbers, or ids that only look like times."""
    if head.kinds[column] is Kind.NUMBER:
        return not any(
            re.search(r"[.,]\d*[1-9]\d*$", row.cell(column)) for row in head.rows
        ) or bool(best_matches([head.headings[column]], ["id|room|(sensor|node|mote)( id)?"]))
    is_stamp = head.kinds[column] is Kind.TIME and bool(id_columns([head.headings[column]]))
    return is_stamp or head.kinds[column] is Kind.WORD


def _could_measure(head: Head, column: int) -> bool:
    """Say whether a column has numbers, among words for errors perhaps, or has nothing yet."""
    if head.kinds[column] is Kind.WORD:
        return _is_plain(head.headings[column]) or any(map(is_measure, head.cells(column)))
    return head.kinds[column] is not Kind.TIME


def _is_plain(heading: str) -> bool:
    """Say whether a heading says "temperature", and not whose."""
    said = words(re.sub(r"\([^()]*\)", "", heading))
    is_letter = len(heading) == 1 and heading != "T"
    return bool(said) and not is_letter and all(re.fullmatch(_PLAIN, word) for word in said)


def _is_other(heading: str) -> bool:
    """Say whether a heading is that of another quantity, or of a count of the rows."""
    return "%" in heading or bool(best_matches([heading], [_OTHERS]))


def _ask(head: Head, doubt: str) -> NoReturn:
    row = head.header or head.rows[0]
    cause = doubt if head.header else f"it has no header, so {doubt}"
    raise InputError(
        f"{cause}; {STATE_THEM}, in the form time=1,id=2,value=3. Line {row.line} has "
        f"{numbered(row.cells)}"
    )
