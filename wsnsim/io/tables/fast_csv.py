"""The body of a large table, split by pandas' C parser once its header is found."""

import io
import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import shortened
from wsnsim.io.tables.numbers import MISSING, as_number
from wsnsim.io.tables.table import ROW_REMEDY, SPACES, TOTALS, Table, left_out

_GAPS = sorted({*MISSING, *map(str.upper, MISSING), "NaN", "None"})


@dataclass
class ParsedRows:
    """The rows below a header, without blank ones, comments and repeats of the header."""

    table: pd.DataFrame
    """Indexed by line, with its columns numbered from 0."""
    decimal: str

    def factorize(self, columns: Sequence[int]) -> tuple[Ints, list[np.ndarray]]:
        """Number the distinct rows of some columns. Return each row's number, and their cells."""
        codes, found = np.zeros(len(self.table), np.int64), list[np.ndarray]()
        for k in columns:
            own, cells = pd.factorize(self.table[k].values, size_hint=1_000)
            texts = np.asarray(cells).astype(object if cells.dtype.kind == "O" else str, copy=False)
            if own.min(initial=0) < 0:
                own, texts = own % (len(texts) + 1), np.append(texts, "")
            if found:
                own, pairs = pd.factorize(codes * len(texts) + own)
                found = [each[pairs // len(texts)] for each in found]
                texts = texts[pairs % len(texts)]
            codes, found = own, [*found, texts]
        return codes, found

    def distinct(self, column: int) -> list[str]:
        """Return a column's cells that are not empty, each once."""
        return list(dict.fromkeys(str(c).strip() for c in self.table[column].dropna().unique()))

    def numbers(self, column: int, *, grouped: bool = False) -> tuple[Floats, Bools]:
        """Return a column with NaN for what is no number, and which of those are not just gaps.

        A comma is a decimal mark, unless the numbers are large enough to be `grouped`.
        """
        if (cells := self.table[column]).dtype.kind in "iuf":
            return cells.to_numpy(float), np.zeros(len(cells), bool)
        codes, (distinct,) = self.factorize([column])
        texts = [str(cell).strip() for cell in distinct]
        marks = [self.decimal if grouped else "," if "," in text else "." for text in texts]
        numbers = np.array(list(map(as_number, texts, marks)))
        unreadable = np.isnan(numbers) & np.array([t.lower() not in MISSING for t in texts], bool)
        return numbers[codes], unreadable[codes]


def parse_rows(top: Table, texts: Collection[int], messages: list[str]) -> ParsedRows:
    """Parse all rows from the first of the sample on. Only the columns `texts` stay as written.

    What is left out is added to `messages`.
    """
    separator, width, first = top.source.separator, len(top.headings), top.sample[0].line
    *above, body = top.source.text.split("\n", first - 1)
    if top.header:
        body = body.replace(f"\n{above[top.header.line - 1]}\n", "\n\n")
    if "#" in body:  # a full row may begin with #N/A, or with an id such as #3
        full = rf"\S(?:[^{separator}\n]*[{separator}]){{{width - 1}}}"
        body = re.sub(rf"\n *#(?!{full}).*", "\n", body)
    cells = "\n".join(row.cell(k) for row in top.sample for k in range(12) if k not in texts)
    decimal = max(".,", key=lambda mark: len(re.findall(rf"[{mark}]\d+$", cells, re.M)))
    table = _split(top, body, decimal, {k: _text_dtype(top.cells(k)) for k in texts})
    if '"' in body and len(table) <= body.count("\n", 0, -1):
        messages.append("a quoted cell runs over several lines, which are counted as one")
    table.index += first
    if (long := table.iloc[:, width:].notna().any(axis=1)).any():
        raise InputError(f"line {long.idxmax()} has more than {width} values; {ROW_REMEDY}")
    short = table[table[width - 1].isna()]
    dropped = short.index[blank := short.isna().all(axis=1)]
    if separator == SPACES:  # nothing says which value is missing
        messages += left_out(short.index[~blank], f"with fewer than {width} values")
        dropped = short.index
    table = table.drop(dropped) if len(dropped) else table
    if len(table) > 1 and str(table.iloc[-1, 0]).strip(" :").lower() in TOTALS:
        messages.append(f"left out line {table.index[-1]}, as a row of totals")
        table = table.iloc[:-1]
    return ParsedRows(table, decimal)


def _text_dtype(cells: list[str]) -> Any:
    """Return a dtype that keeps such cells as written, without a Python string for each row."""
    if all(re.fullmatch(r"0|[1-9][0-9]{0,8}", cell) for cell in cells):
        return None
    return "category" if ":" in cells[0] and 2 * len(set(cells)) < len(cells) else object


def _split(top: Table, body: str, decimal: str, dtypes: dict[int, Any]) -> pd.DataFrame:
    separator, width, first = top.source.separator, len(top.headings), top.sample[0].line
    padded = 0 if separator == SPACES else body.count(separator, 0, body.find("\n")) + 1
    # pandas lets some rows run over in silence, so an extra column is there to catch them.
    columns, as_written = range(max(width, padded) + 1), {*dtypes, *[width - 1] * (not padded)}
    try:
        with warnings.catch_warnings(action="ignore"):  # of mixed types, which `numbers` sorts out
            return pd.read_csv(
                io.BytesIO(body.encode()),
                sep=r"\s+" if separator == SPACES else separator,
                decimal=decimal,
                names=columns,
                index_col=False,
                dtype={k: dtype for k, dtype in dtypes.items() if dtype},
                keep_default_na=False,
                na_values={k: [""] if k in as_written else _GAPS for k in columns},
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except (ValueError, OverflowError) as error:
        fault = f"it cannot be split ({shortened(str(error))}); save it again as CSV"
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            line = first + int(found[1]) - 1
            fault = f"line {line} has {found[2]} values, not {width}; {ROW_REMEDY}"
        elif found := re.search(r"string starting at row (\d+)", str(error)):
            fault = f"line {first + int(found[1])} has a quote that is not closed; close it"
        raise InputError(fault) from None
