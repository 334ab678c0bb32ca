"""Tables and figures as text, cut to a bounded size, for the macros in parts.html."""

import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from wsnsim._core.format import shortened
from wsnsim.plotting import style
from wsnsim.plotting.html.packing import share

UNDEFINED = "–"
_MOST_NOTICES = 20
_MOST_TEXT = 50_000


@dataclass(frozen=True)
class Table:
    columns: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    thinned: list[str]


def table_of(table: pd.DataFrame, most: int, *, width: int = 60, digits: int = 5) -> Table:
    """Return the first `most` rows of a table, with its index if that has a name."""
    shown = table.head(most).reset_index(drop=table.index.name is None, allow_duplicates=True)
    return Table(
        [shortened(str(name), width) for name in shown.columns],
        [kind.kind in "iuf" for kind in shown.dtypes],
        [[text(value, width, digits) for value in row] for row in shown.itertuples(index=False)],
        share(len(shown), len(table), "rows"),
    )


def summary_table(summary: Mapping[str, Any]) -> Table:
    """Return all that a summary defines, under its own keys."""
    return table_of(pd.DataFrame(_entries(summary, ""), columns=["key", "value"]), 200, width=200)


def _entries(summary: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in summary.items():
        if isinstance(value, Mapping):
            yield from _entries(value, f"{prefix}{key}.")
        elif value is not None and not isinstance(value, list):
            yield prefix + key, text(value, 200, 6)


def text(value: Any, width: int = 60, digits: int = 5) -> str:
    """Return a value as a cell shows it. An integer may be an id, and gets no commas."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return UNDEFINED
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        number = float(value)
        return f"{number:,.0f}" if 10**digits <= abs(number) < 1e15 else f"{number:,.{digits}g}"
    return shortened(str(value), width)


def measure(value: float | None, unit: str) -> str | None:
    """Return a figure with the symbol of its unit, or None if it is undefined."""
    return None if value is None else f"{value:.4g} {style.unit_symbol(unit)}".rstrip()


def notices(messages: list[str]) -> list[str]:
    """Return the first few messages, and a count of the rest."""
    shown, more = messages[:_MOST_NOTICES], len(messages) - _MOST_NOTICES
    return [shortened(each, 600) for each in shown] + [f"And {more:,} more."] * (more > 0)


def listing(source: str) -> str:
    """Return a file's text, or its start if it is very long."""
    return source if len(source) <= _MOST_TEXT else f"{source[:_MOST_TEXT]}\n# ... cut short here"
