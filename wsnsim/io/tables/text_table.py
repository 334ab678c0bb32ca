"""The one way from a file's bytes to rows of cells, with the separator found from the text."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wsnsim._core import limits
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted
from wsnsim.io.tables.numbers import is_number
from wsnsim.io.tables.workbook import workbook_text
from wsnsim.io.text import ZIP, InputFile

SPACES = " "
TOTALS = {"total", "totals", "sum", "mean", "average"}
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
_TIME = re.compile(r"[\w ./-]{0,30}\d:\d\d[\w .:+-]{0,30}|\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}")
_SAMPLE = 100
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

    def misfits(self, width: int, separator: str) -> bool:
        """Say whether it has too many cells, or too few where nothing shows which are missing."""
        return len(self.cells) > width or (separator == SPACES and len(self.cells) < width)

    def uncommented(self) -> "Row":
        """Return the row with its "#", if it has one, as part of the first cell."""
        return (
            Row(self.line, [self.comment + self.cells[0], *self.cells[1:]], "")
            if self.comment
            else self
        )


@dataclass(frozen=True)
class TextTable:
    """A table as text, whether its file was text, gzip or xlsx."""

    text: str
    separator: str
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, file: InputFile, *, numeric: bool = True) -> "TextTable":
        """Find the separator that splits the most rows: into numbers and times, if `numeric`."""
        file = file.unpacked()
        if file.content.startswith(ZIP):
            text, warnings = workbook_text(file.content)
            return cls(_plain(text), "\t", warnings)
        text = _plain(file.text())
        head = text[:1_000_000]
        merits = {mark: _merit(head, mark, numeric) if mark in head else 0 for mark in _SEPARATORS}
        # Spaces also split titles and names, so a close second that is a true separator wins.
        enough = 0.8 * max(merits.values())
        return cls(text, next(mark for mark, merit in merits.items() if merit >= enough))

    def rows(self) -> Iterator[Row]:
        """Yield the rows that are not blank."""
        return _rows(self.text, self.separator)

    def all_rows(self) -> list[Row]:
        """Return the rows of a table that is small enough to hold cell by cell."""
        remedy = "check that it is the right file"
        limits.require_at_most(limits.TABLE_LETTERS, len(self.text), "it", "characters", remedy)
        return list(self.rows())


def require_width(row: Row, width: int, separator: str) -> None:
    """Refuse a row that does not fit under `width` headings."""
    if row.misfits(width, separator):
        raise InputError(
            f"line {row.line} has {counted(len(row.cells), 'value')} under "
            f"{counted(width, 'heading')}; give one for each, and put any that holds the "
            "separator in quotes"
        )


def refuse_totals(body: list[Row], column: int) -> None:
    """Refuse a last row that `column` labels as a total, which would be taken for data."""
    if len(body) > 1 and body[-1].cell(column).lower().rstrip(":") in TOTALS:
        raise InputError(f"line {body[-1].line} looks like a row of totals; remove or rename it")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _merit(text: str, separator: str, numeric: bool) -> int:
    """Score the first rows that `separator` splits, by whether it leaves values in them."""
    merit = 0
    try:
        for row in itertools.islice(_rows(text, separator), _SAMPLE):
            if len(row.cells) > 1 and not row.comment:
                values = (cell for cell in row.cells if is_number(cell) or _TIME.fullmatch(cell))
                merit += 1 + 10 * numeric * len(list(itertools.islice(values, 2))) ** 2
    except InputError:
        pass
    return merit


def _is_heading(line: re.Match[str], separator: str) -> bool:
    """Tell a first column headed #, as loggers number their rows, from the mark of a comment."""
    if separator == SPACES or not re.match(rf"# *[{separator}]+[^{separator}]", line[0]):
        return False
    if separator != "\t":
        return True
    # A tab may also just follow the mark, and then the line has one more than the next.
    following = line.string[line.end() + 1 : line.end() + 100_000].partition("\n")[0]
    return line[0].count("\t") == following.count("\t") and not following.startswith("#")


def _rows(text: str, separator: str) -> Iterator[Row]:
    comments: dict[int, str] = {}

    def lines() -> Iterator[str]:
        for number, found in enumerate(re.finditer(r"^.*", text, re.M), 1):
            line = found[0]
            if (mark := re.match(r"\s*(#\s*)", line)) and not _is_heading(found, separator):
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
