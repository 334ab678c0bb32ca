"""Delimited text as rows of cells, with the separator found from the text."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from wsnsim.base.errors import InputError
from wsnsim.formats.numbers import is_number

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
_TOTALS = {"total", "totals", "sum", "mean", "average"}
_SAMPLE = 200
_END = "\uffff"


class Row(NamedTuple):
    """A row that is not blank."""

    line: int
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""
    comment: str
    """What marks it as a comment: "#" and any space after that, or ""."""

    def cell(self, column: int) -> str:
        """Return a cell, which is empty if the row is too short."""
        return self.cells[column] if column < len(self.cells) else ""

    def uncommented(self) -> "Row":
        """Return the row with its "#", if it has one, as part of the first cell."""
        return (
            Row(self.line, [self.comment + self.cells[0], *self.cells[1:]], "")
            if self.comment
            else self
        )


def split_rows(text: str, *, numeric: bool = True) -> tuple[list[Row], str]:
    """Return the rows of `text`, and the separator that splits most, into numbers if `numeric`."""
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    merits = {separator: _merit(text, separator, numeric) for separator in _SEPARATORS}
    # Spaces also split titles and names, so a close second that is a true separator wins.
    enough = 0.8 * max(merits.values())
    separator = next(separator for separator, merit in merits.items() if merit >= enough)
    return list(_rows(text, separator)), separator


def refuse_totals(body: list[Row], column: int) -> None:
    """Refuse a last row that `column` labels as a total, which would be taken for data."""
    if len(body) > 1 and body[-1].cell(column).lower().rstrip(":") in _TOTALS:
        raise InputError(f"line {body[-1].line} looks like a row of totals; remove or rename it")


def _merit(text: str, separator: str, numeric: bool) -> int:
    """Score the first rows that `separator` splits, by whether it leaves numbers in them."""
    merit = 0
    try:
        for row in itertools.islice(_rows(text[:1_000_000], separator), _SAMPLE):
            if len(row.cells) > 1 and not row.comment:
                merit += 1 + 10 * numeric * min(2, sum(map(is_number, row.cells))) ** 2
    except InputError:
        pass
    return merit


def _rows(text: str, separator: str) -> Iterator[Row]:
    comments: dict[int, str] = {}

    def lines() -> Iterator[str]:
        for number, line in enumerate(text.split("\n"), 1):
            if mark := re.match(r"\s*(#\s*)", line):
                comments[number] = mark[1]
                line = line[mark.end() :].replace('"', "")
            yield (" ".join(line.split()) if separator == SPACES else line) + "\n"

    # A quote that is never closed would swallow the rest of the file, and this mark with it.
    reader = csv.reader(
        itertools.chain(lines(), [_END]), delimiter=separator, skipinitialspace=True
    )
    line = 1
    try:
        for raw in reader:
            if raw == [_END]:
                return
            if raw and raw[-1].endswith(_END):
                raise csv.Error("a quote is not closed")
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells, comments.get(line, ""))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} cannot be split ({error}); check its quotes") from None
