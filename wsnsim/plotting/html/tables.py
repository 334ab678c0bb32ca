"""The tables of a page, and their cells, which are text."""

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import pandas as pd

from wsnsim._core.format import shortened
from wsnsim.plotting.html.page import thinning

UNDEFINED = "–"
Cells = list[str]


class Cell(str):
    """The text of a cell, with the number by which it sorts, and what pressing it opens.

    `opens` has the `data-` attributes of a button, which the page's script acts on.
    """

    key: float | None
    opens: dict[str, Any]

    def __new__(cls, text: str, key: float | None = None, **opens: Any) -> Self:
        cell = super().__new__(cls, text)
        cell.key, cell.opens = key, opens
        return cell


class HtmlTable(NamedTuple):
    """What the macro `table` in parts.html takes. Its cells are text."""

    columns: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    thinned: list[str]


def table_of(table: pd.DataFrame, most: int, *, width: int = 60, digits: int = 5) -> HtmlTable:
    """Return the first `most` rows of a table, with its index if that has a name."""
    shown = table.head(most).reset_index(drop=table.index.name is None, allow_duplicates=True)
    rows = shown.itertuples(index=False)
    return HtmlTable(
        [shortened(str(name), width) for name in shown.columns],
        [kind.kind in "iuf" for kind in shown.dtypes],
        [[cell_text(value, width, digits) for value in row] for row in rows],
        thinning(len(shown), len(table), "rows"),
    )


def summary_table(summary: Mapping[str, Any]) -> HtmlTable:
    """Return all that a summary defines, under its own keys."""
    return table_of(pd.DataFrame(_flatten(summary, ""), columns=["key", "value"]), 200, width=200)


def _flatten(summary: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in summary.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        elif value is not None and not isinstance(value, list):
            yield prefix + key, cell_text(value, 200, 6)


def cell_text(value: Any, width: int = 60, digits: int = 5) -> str:
    """Return a value as a cell shows it. An integer may be an id, and gets no commas."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return UNDEFINED
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        number = float(value)
        return f"{number:,.0f}" if 10**digits <= abs(number) < 1e15 else f"{number:,.{digits}g}"
    return shortened(str(value), width)


def number_cells(values: Iterable[Any], digits: int = 2) -> Cells:
    """Return numbers with so many decimals. They sort by their exact values."""

    def cell(value: float) -> str:
        text = f"{value:,.{digits}f}" if abs(value) < 1e12 else f"{value:.3g}"
        return UNDEFINED if math.isnan(value) else Cell(text, value)

    return [cell(float(value)) for value in values]


def from_columns(columns: Mapping[str, Cells], count: int = 0, what: str = "") -> HtmlTable | None:
    """Return the table of some of `count` rows, or None if it has none."""
    if not (rows := [list(row) for row in zip(*columns.values(), strict=True)]):
        return None
    numeric = [
        any(isinstance(cell, Cell) and cell.key is not None for cell in cells)
        for cells in columns.values()
    ]
    return HtmlTable(list(columns), numeric, rows, thinning(len(rows), count, what))
