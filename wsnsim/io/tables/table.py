"""Named columns of a data table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed
from wsnsim.io.tables.headings import place_of
from wsnsim.io.tables.numbers import MISSING, is_number, read_numbers
from wsnsim.io.tables.text_table import Row, TextTable, refuse_totals, require_width

_MEASURE = re.compile(r"[-+−$€£<>~]? ?[.,]?\d")


@dataclass(frozen=True)
class Column:
    """A column's cells as text, and the line that each is on."""

    name: str
    cells: list[str]
    lines: Sequence[int]
    separator: str
    categorical: bool = False
    """Whether its table says so, as a pandas Categorical does."""

    @property
    def present(self) -> Bools:
        """Which cells are neither blank nor a word for "missing"."""
        return np.array([cell.lower() not in MISSING for cell in self.cells], bool)

    @property
    def is_numeric(self) -> bool:
        """Whether it is meant as numbers, so that any other value is a mistake.

        It is if half of its values are, or if many different ones begin as numbers, as 12% does.
        """
        values = [cell for cell in self.cells if cell.lower() not in MISSING]
        measures = [cell for cell in values if _MEASURE.match(cell)]
        return not self.categorical and (
            2 * sum(map(is_number, values)) >= len(values)
            or (2 * len(measures) > len(values) and len(set(measures)) >= 10)
        )

    def numbers(self, remedy: str = "correct it, or leave the cell empty") -> Floats:
        """Return the column as numbers, with NaN where it has none."""
        present = self.present
        cells = [(self.lines[k], self.cells[k]) for k in np.flatnonzero(present).tolist()]
        numbers = np.full(len(self.cells), np.nan)
        with error_context(f"column {self.name}"):
            for line, cell in cells:
                if not is_number(cell):
                    raise InputError(
                        f"{as_typed(cell)} on line {line} is not a finite number; {remedy}"
                    )
            numbers[present] = read_numbers(cells, self.separator)
        return numbers


def columns_of_sheet(sheet: TextTable, names: Sequence[str]) -> list[Column]:
    """Return the columns called `names`. The header is the first row that names most of them."""
    rows, separator = sheet.all_rows(), sheet.separator
    if not rows:
        raise InputError("it is empty; give a header row, and a row for each observation")
    wanted = {name.lower() for name in names}

    def likeness(row: Row) -> tuple[int, int]:
        return len(wanted & {cell.lower() for cell in row.cells}), len(row.cells)

    header = max(rows[:50], key=likeness)
    body = [row for row in rows if row.line > header.line and row.cells != header.cells]
    body = [row.uncommented() for row in body if not _is_remark(row, len(header.cells))]
    places = [place_of(name, header.cells) for name in names]
    for row in body:
        require_width(row, len(header.cells), separator)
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
    for place in (place_of(name, headings) for name in names):
        values = frame.iloc[:, place]
        cells = [
            "" if gap else str(value).strip()
            for value, gap in zip(values, values.isna(), strict=True)
        ]
        lines, categorical = range(1, len(cells) + 1), values.dtype.name == "category"
        columns.append(Column(headings[place], cells, lines, ",", categorical))
    return columns


def _is_remark(row: Row, width: int) -> bool:
    """Tell a comment from a row whose first value begins with #, as #N/A and #3 do."""
    return bool(row.comment) and (row.comment != "#" or len(row.cells) < width)
