"""Named columns of a data table, such as one for a regression."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.errors import InputError, error_context
from wsnsim.io.tables.headings import column_index, named
from wsnsim.io.tables.numbers import MISSING, is_number, read_numbers
from wsnsim.io.tables.table import read_table, refuse_totals
from wsnsim.io.text import InputFile

_NUMBER_FIRST = re.compile(r"[-+−$€£<>~]? ?[.,]?\d")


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
        numberlike = [cell for cell in values if _NUMBER_FIRST.match(cell)]
        return not self.categorical and (
            2 * sum(map(is_number, values)) >= len(values)
            or (2 * len(numberlike) > len(values) and len(set(numberlike)) >= 10)
        )

    def numbers(self, remedy: str = "correct it, or leave the cell empty") -> Floats:
        """Return the column as numbers, with NaN where it has none."""
        present = self.present
        cells = [(self.lines[k], self.cells[k]) for k in np.flatnonzero(present).tolist()]
        numbers = np.full(len(self.cells), np.nan)
        with error_context(f"column {self.name}"):
            numbers[present] = read_numbers(cells, self.separator, remedy)
        return numbers


def read_columns(file: InputFile, names: Sequence[str]) -> tuple[list[Column], tuple[str, ...]]:
    """Return the columns called `names`, and any warnings."""
    table = read_table(file, [named(name) for name in names])
    if not (rows := table.rows(whole=True)):
        raise InputError("it is empty; give a header row, and a row for each observation")
    header = table.header or rows[0]
    places, width = [column_index(name, header.cells) for name in names], len(header.cells)
    # A full row is no comment if its first value just begins with #, as #N/A and #3 do.
    rows = [r for r in rows if not r.comment or (r.comment == "#" and len(r.cells) >= width)]
    rows = [r.uncomment() for r in rows if r.line > header.line and r.cells != header.cells]
    for row in rows:
        table.require_width(row, width)
    refuse_totals(rows, 0)
    lines, separator = [row.line for row in rows], table.source.separator
    columns = [Column(header.cells[k], [r.cell(k) for r in rows], lines, separator) for k in places]
    return columns, table.source.warnings


def dataframe_columns(table: Any, names: Sequence[str]) -> list[Column]:
    """Return the columns called `names` of a pandas DataFrame. Its rows count as lines from 1."""
    headings = [str(heading) for heading in table.columns]
    columns = []
    for place in (column_index(name, headings) for name in names):
        values = table.iloc[:, place]
        cells = [str(value).strip() for value in values.astype(object).where(values.notna(), "")]
        lines, categorical = range(1, len(cells) + 1), values.dtype.name == "category"
        columns.append(Column(headings[place], cells, lines, ",", categorical))
    return columns
