"""Named columns of a data table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim.base.arrays import Bools, Floats
from wsnsim.base.errors import InputError, blaming
from wsnsim.base.wording import as_typed, counted, listed
from wsnsim.formats.numbers import is_number, read_numbers
from wsnsim.formats.rows import SPACES, Row, refuse_totals, split_rows

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?", "."}


@dataclass(frozen=True)
class Column:
    """A column's cells as text, and the line that each is on."""

    name: str
    cells: list[str]
    lines: Sequence[int]
    separator: str

    @property
    def present(self) -> Bools:
        """Which cells are neither blank nor a word for "missing"."""
        return np.array([cell.lower() not in _MISSING for cell in self.cells], bool)

    @property
    def is_numeric(self) -> bool:
        """Whether at least half of its values are numbers, so that any other is a mistake."""
        values = [cell for cell in self.cells if cell.lower() not in _MISSING]
        return 2 * sum(map(is_number, values)) >= len(values)

    def numbers(self, remedy: str = "correct it, or leave the cell empty") -> Floats:
        """Return the column as numbers, with NaN where it has none."""
        present = self.present
        cells = [(self.lines[k], self.cells[k]) for k in np.flatnonzero(present).tolist()]
        numbers = np.full(len(self.cells), np.nan)
        with blaming(f"column {self.name}"):
            for line, cell in cells:
                if not is_number(cell):
                    raise InputError(
                        f"{as_typed(cell)} on line {line} is not a finite number; {remedy}"
                    )
            numbers[present] = read_numbers(cells, self.separator)
        return numbers


def columns_of_text(text: str, names: Sequence[str]) -> list[Column]:
    """Return the columns called `names`. The header is the first row that names most of them."""
    rows, separator = split_rows(text)
    if not rows:
        raise InputError("it is empty; give a header row, and a row for each observation")
    wanted = {name.lower() for name in names}

    def likeness(row: Row) -> tuple[int, int]:
        return len(wanted & {cell.lower() for cell in row.cells}), len(row.cells)

    header = max(rows[:50], key=likeness)
    body = [row for row in rows if row.line > header.line and row.cells != header.cells]
    body = [row.uncommented() for row in body if not _is_remark(row, len(header.cells))]
    places = [_place(name, header.cells) for name in names]
    for row in body:
        count, width = len(row.cells), len(header.cells)
        if count > width or (separator == SPACES and count < width):
            raise InputError(
                f"line {row.line} has {counted(count, 'value')} under {counted(width, 'heading')}; "
                "give one for each, and put any that holds the separator in quotes"
            )
    refuse_totals(body, 0)
    lines = [row.line for row in body]
    return [
        Column(header.cells[place], [row.cell(place) for row in body], lines, separator)
        for place in places
    ]


def columns_of_frame(frame: Any, names: Sequence[str]) -> list[Column]:
    """Return the columns called `names` of a pandas DataFrame. Its rows count as lines from 1."""
    headings = [str(heading) for heading in frame.columns]
    columns = []
    for place in (_place(name, headings) for name in names):
        values = frame.iloc[:, place]
        cells = [
            "" if gap else str(value).strip()
            for value, gap in zip(values, values.isna(), strict=True)
        ]
        columns.append(Column(headings[place], cells, range(1, len(cells) + 1), ","))
    return columns


def _is_remark(row: Row, width: int) -> bool:
    """Tell a comment from a row whose first value begins with #, as #N/A and #3 do."""
    return bool(row.comment) and (row.comment != "#" or len(row.cells) < width)


def _place(name: str, headings: list[str]) -> int:
    """Find a column by its name, or failing that by its name in any case."""
    places = [k for k, heading in enumerate(headings) if heading == name]
    places = places or [k for k, heading in enumerate(headings) if heading.lower() == name.lower()]
    if not places:
        raise InputError(
            f"there is no column {as_typed(name)}; the columns are {listed(headings, 60)}"
        )
    if len(places) > 1:
        raise InputError(f"{len(places)} columns are named {as_typed(name)}; rename all but one")
    return places[0]
