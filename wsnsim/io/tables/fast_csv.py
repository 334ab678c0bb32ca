"""The body of a large table, split by pandas' C parser once its header is found."""

import io
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import shortened
from wsnsim.io.tables.numbers import MISSING, as_number
from wsnsim.io.tables.table import ROW_REMEDY, SPACES, TOTALS, Row, Table, TextTable, left_out

_GAPS = sorted({*MISSING, *map(str.upper, MISSING), "NaN", "None"})


class Categorical(NamedTuple):
    """A column of text, with each distinct cell kept once."""

    codes: Ints
    """For each row, an index into `labels`."""
    labels: list[str]

    @property
    def distinct(self) -> list[str]:
        """The cells that are not empty, each once."""
        return [label for label in dict.fromkeys(self.labels) if label]

    def joined(self, other: "Categorical") -> "Categorical":
        """Return the cells of both columns, with a space between them."""
        codes, pairs = pd.factorize(self.codes * len(other.labels) + other.codes)
        left, right = (part.tolist() for part in np.divmod(pairs, len(other.labels)))
        labels = [f"{self.labels[a]} {other.labels[b]}" for a, b in zip(left, right, strict=True)]
        return Categorical(codes, [label.strip() for label in labels])


@dataclass(frozen=True)
class ParsedRows:
    """The rows below a header, without blank ones, comments and repeats of the header."""

    table: pd.DataFrame
    """Indexed by line, with its columns numbered from 0."""
    decimal: str

    def texts(self, column: int) -> Categorical:
        """Return a column that was read as text."""
        codes, labels = pd.factorize(self.table[column], size_hint=1_000)
        cells = [
            f"{label:.15g}" if isinstance(label, float) else str(label).strip()
            for label in labels.tolist()
        ]
        codes[codes < 0] = len(cells)
        return Categorical(codes, [*cells, ""])

    def numbers(self, column: int, *, grouped: bool = False) -> tuple[Floats, Bools]:
        """Return a column with NaN for what is no number, and which of those are not just gaps.

        A comma is a decimal mark, unless the numbers are large enough to be `grouped`.
        """
        cells = self.table[column]
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(float), np.zeros(len(cells), bool)
        codes, labels = pd.factorize(cells)
        texts = [*(str(label).strip() for label in labels.tolist()), ""]
        marks = [self.decimal if grouped else "," if "," in text else "." for text in texts]
        numbers = np.array(list(map(as_number, texts, marks)))
        unreadable = np.isnan(numbers) & [text.lower() not in MISSING for text in texts]
        return numbers[codes], unreadable[codes]


def parse_rows(top: Table, texts: Collection[int], messages: list[str]) -> ParsedRows:
    """Parse all rows from the first of the sample on. Only the columns `texts` stay as written.

    What is left out is added to `messages`.
    """
    source, sample, width, first = top.source, top.sample, len(top.headings), top.sample[0].line
    data = _without_comments(source, first, top.header, width)
    cells = "\n".join(row.cell(k) for row in sample for k in range(12) if k not in texts)
    commas, points = (len(re.findall(rf"[{mark}]\d+$", cells, re.M)) for mark in ",.")
    decimal = "," if commas > points else "."
    dtypes = {k: _text_dtype([row.cell(k) for row in sample]) for k in texts}
    table = _split(data, source.separator, decimal, width, dtypes, first)
    _number_lines(table, data, first, messages)
    if (long := table.iloc[:, width:].notna().any(axis=1)).any():
        raise InputError(f"line {long.idxmax()} has more than {width} values; {ROW_REMEDY}")
    table = table.iloc[:, :width]
    if len(ragged := table[table[width - 1].isna()]):
        dropped = ragged.index[ragged.isna().all(axis=1)]
        if source.separator == SPACES:
            dropped = _short_lines(ragged.index, data, width, messages)
        table = table.drop(dropped)
    if len(table) > 1 and str(table.iloc[-1, 0]).strip(" :").lower() in TOTALS:
        messages.append(f"left out line {table.index[-1]}, as a row of totals")
        table = table.iloc[:-1]
    return ParsedRows(table, decimal)


def _without_comments(source: TextTable, first: int, header: Row | None, width: int) -> bytes:
    """Return the text in UTF-8, with comments and headers from line `first` on made blank."""

    def blank_out(found: re.Match[bytes]) -> bytes:
        line = found[0].strip()  # a row may begin with #N/A, or with an id such as #3
        is_row = line[1:2].strip() and len(line.split(source.separator.encode())) >= width
        return found[0] if is_row else b"\n"

    data = source.text.encode()
    start = _start_of(first, data)
    if data.find(b"#", start) >= 0:
        data = data[:start] + re.sub(rb"\n *#.*", blank_out, data[start:])
    if header:
        line = b"\n%b\n" % data[:start].split(b"\n")[header.line - 1]
        if data.find(line, start) >= 0:
            data = data[:start] + data[start:].replace(line, b"\n\n")
    return data


def _start_of(line: int, data: bytes) -> int:
    start = 0
    for _ in range(line - 1):
        start = data.index(b"\n", start) + 1
    return start


def _text_dtype(cells: list[str]) -> Any:
    """Return a dtype that keeps such cells as written, without a Python string for each row."""
    if all(re.fullmatch(r"(0|[1-9][0-9]{0,8})(\.0)?", cell) for cell in cells):
        return None
    return "category" if ":" in cells[0] and 2 * len(set(cells)) < len(cells) else object


def _split(
    data: bytes, separator: str, decimal: str, width: int, dtypes: dict[int, Any], first: int
) -> pd.DataFrame:
    stream, start = io.BytesIO(data), _start_of(first, data)
    stream.seek(start)
    padded = 0 if separator == SPACES else stream.readline().count(separator.encode()) + 1
    stream.seek(start)
    # pandas lets some rows run over in silence, so an extra column is there to catch them.
    columns = range(max(width, padded) + 1)
    try:
        with warnings.catch_warnings(action="ignore"):  # of mixed types, which `numbers` sorts out
            return pd.read_csv(
                stream,
                sep=r"\s+" if separator == SPACES else separator,
                decimal=decimal,
                names=columns,
                index_col=False,
                dtype={k: dtype for k, dtype in dtypes.items() if dtype},
                keep_default_na=False,
                na_values={k: [""] if k in dtypes else _GAPS for k in columns},
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except (ValueError, OverflowError) as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            line = first + int(found[1]) - 1
            fault = f"line {line} has {found[2]} values, not {width}; {ROW_REMEDY}"
        elif found := re.search(r"string starting at row (\d+)", str(error)):
            fault = f"line {first + int(found[1])} has a quote that is not closed; close it"
        else:
            fault = f"it cannot be split ({shortened(str(error))}); save it again as CSV"
        raise InputError(fault) from None


def _number_lines(table: pd.DataFrame, data: bytes, first: int, messages: list[str]) -> None:
    """Index the rows by the line on which each begins."""
    table.index += first
    if b'"' in data and table.index[-1] < data.count(b"\n") + (not data.endswith(b"\n")):
        breaks = sum(table[k].astype(str).str.count("\n").fillna(0).to_numpy(int) for k in table)
        table.index += np.cumsum(breaks) - breaks
        line = table.index[np.argmax(breaks > 0)]
        messages.append(f"a quoted cell runs on from line {line}, as part of one row")


def _short_lines(suspects: Any, data: bytes, width: int, messages: list[str]) -> list[int]:
    """Return the lines that lack values. With spaces between them, nothing says which."""
    lines = data.split(b"\n")
    counts = {line: len(lines[line - 1].split()) for line in suspects.tolist()}
    short = [line for line, count in counts.items() if 0 < count < width]
    messages += left_out(short, f"with fewer than {width} values")
    return [line for line, count in counts.items() if count < width]
