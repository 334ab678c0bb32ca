"""The top of a log's file: where its header and its rows begin, and what its columns hold."""

import itertools
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from statistics import median_high

from wsnsim._core import limits
from wsnsim._core.errors import InputError
from wsnsim.io.logs.dates import parts_of
from wsnsim.io.tables.headings import best_matches
from wsnsim.io.tables.numbers import MISSING, is_measure
from wsnsim.io.tables.text_table import SPACES, Row, TextTable

TIME_HEADINGS = (
    r"(.* )?(time ?stamp|date ?time|zeitstempel|horodatage)( .*)?",
    r"(.* )?(time|zeit|uhrzeit|temps|heure|tiempo|hora|tijd|elapsed|date|datum|fecha)( .*)?",
    r"(unix ?(time)?|epoch|ts|(milli)?seconds?|secs?|millis|minutes?|hours?|days?)( [a-z]+)?",
    r"t( (s|ms|sec|min|h))?",
)
_ROWS = 200
_SAMPLE = 40


class Kind(Enum):
    """What a cell holds, or most cells of a column."""

    NOTHING = auto()
    NUMBER = auto()
    TIME = auto()
    WORD = auto()


@dataclass(frozen=True)
class HeaderInfo:
    """What the first rows show."""

    header: Row | None
    headings: list[str]
    """One for each column, and all empty if there is no header."""
    above: list[Row]
    """Titles, the header, and rows of units."""
    rows: list[Row]
    kinds: list[Kind]
    pattern: str | None
    """That of the times, if it is stated."""

    def cells(self, column: int) -> list[str]:
        """Return a column's cells, without the gaps."""
        return [cell for row in self.rows if (cell := row.cell(column)).lower() not in MISSING]

    def having(self, *kinds: Kind) -> list[int]:
        """Return the columns of these `kinds`."""
        return [k for k, kind in enumerate(self.kinds) if kind in kinds]


def read_head(sheet: TextTable, names: Collection[str], pattern: str | None) -> HeaderInfo:
    """Find the header, which has any `names` that the user gave, and the first rows below it."""
    rows = list(itertools.islice(sheet.rows(), _ROWS))
    widest = max((len(row.cells) for row in rows), default=0)
    limits.require_at_most(limits.LOG_SENSORS, widest, "a row", "columns", "use fewer")
    rows = [row.uncommented() if _is_row(row) else row for row in rows]
    plain = [row for row in rows if not row.comment]
    values = {Kind.NUMBER, Kind.TIME}
    filled = [row for row in plain if any(_kind(c, pattern) in values for c in row.cells[:20])]
    if not filled:
        raise InputError("it has no readings; give rows that each have a time and a temperature")
    sample = filled[max(len(filled) // 2, 2 * len(filled) // 3 - 1) :][
        -_SAMPLE:
    ]  # below any titles
    kinds, width = _kinds(sample, pattern), median_high(len(row.cells) for row in sample)
    first = next(
        (r for r in plain if len(r.cells) >= width and _is_data(r, kinds, pattern)), sample[0]
    )
    spaced = sheet.separator == SPACES
    tops = [_widened(r, first, pattern) if spaced else r for r in rows if r.line < first.line]
    header = _header(
        [row for row in tops if not _is_data(row, kinds, pattern)], width, spaced, names
    )
    below = [row for row in filled if header is None or row.line > header.line]
    if header is None:
        below = (
            list(itertools.dropwhile(lambda row: not _is_data(row, kinds, pattern), below)) or below
        )
    body = [row for row in below if header is None or row.cells != header.cells]
    headings = header.cells if header else [""] * max(len(row.cells) for row in body)
    kinds = _kinds(body[:: len(body) // _SAMPLE + 1], pattern) + [Kind.NOTHING] * len(headings)
    above = [row for row in tops if row.line < body[0].line]
    return HeaderInfo(header, headings, above, body, kinds[: len(headings)], pattern)


@lru_cache(maxsize=4_096)
def _kind(cell: str, pattern: str | None) -> Kind:
    if cell.lower() in MISSING:
        return Kind.NOTHING
    if is_measure(cell):
        is_stamp = re.fullmatch(r"(19[7-9]|20[0-9])\d(0[1-9]|1[0-2])[0-3]\d([0-5]\d){0,3}", cell)
        return Kind.TIME if is_stamp else Kind.NUMBER
    return Kind.TIME if parts_of(cell, pattern) else Kind.WORD


def _kinds(rows: list[Row], pattern: str | None) -> list[Kind]:
    kinds = []
    for cells in itertools.zip_longest(*(row.cells for row in rows), fillvalue=""):
        counts = Counter(_kind(cell, pattern) for cell in cells)
        del counts[Kind.NOTHING]
        kinds.append(counts.most_common(1)[0][0] if counts else Kind.NOTHING)
    return kinds


def _is_row(row: Row) -> bool:
    """Tell a row that begins with an id such as #3 from a comment."""
    return row.comment == "#" and row.cells[0].isdecimal() and len(row.cells) > 2


def _is_data(row: Row, kinds: list[Kind], pattern: str | None) -> bool:
    """Say whether a row has a time where the others do, or else begins with a number as they do."""
    if row.comment:
        return False
    if Kind.TIME in kinds:
        return _kind(row.cell(kinds.index(Kind.TIME)), pattern) is Kind.TIME
    return Kind.NUMBER in kinds and is_measure(row.cell(kinds.index(Kind.NUMBER)))


def _widened(row: Row, first: Row, pattern: str | None) -> Row:
    """Give a second heading to a date and time that a space has split."""
    parts = [parts_of(cell, pattern) for cell in first.cells[:20]]
    for k, pair in enumerate(itertools.pairwise(parts), 1):
        if pair == ({"day"}, {"hour"}) and len(row.cells) == len(first.cells) - 1:
            return row._replace(cells=[*row.cells[:k], "", *row.cells[k:]])
    return row


def _header(rows: list[Row], width: int, spaced: bool, names: Collection[str]) -> Row | None:
    def merits(row: Row) -> tuple[int, bool, bool, bool]:
        exact = spaced or row.comment
        return (
            len({name.lower() for name in names} & {cell.lower() for cell in row.cells}),
            len(row.cells) == width if exact else len(row.cells) >= width,
            len(row.cells) > 1 and bool(best_matches(row.cells, TIME_HEADINGS)),
            not row.comment,
        )

    fitting = [row for row in rows if any(merits(row)[: 2 if row.comment else 3])]
    return max(fitting, key=lambda row: (merits(row), len(set(row.cells)), row.line), default=None)
