"""An xlsx workbook as tab-separated text, so that it is read like any other table."""

import csv
import io
import itertools
import warnings
import zipfile
from datetime import datetime, time, timedelta
from typing import Any

from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, listed, shortened
from wsnsim.io.tables.numbers import is_number
from wsnsim.io.text import require_small

_ROWS = 1_048_576


def workbook_text(content: bytes) -> tuple[str, tuple[str, ...]]:
    """Return the first visible sheet with a table, a line a row, and a warning of any others."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            require_small(sum(part.file_size for part in archive.infolist()), "unpacked, it")
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it skips
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            filled = [sheet for sheet in sheets if any(any(row) for row in _rows(sheet))]
            filled.sort(key=lambda sheet: not _has_table(sheet))
            text = _text(filled[0]) if filled else ""
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError(
            f"it is a zip archive, but no whole xlsx spreadsheet ({shortened(str(error))}); unpack "
            "it, or save it as xlsx or CSV"
        ) from None
    if len(filled) < 2:
        return text, ()
    others = listed([sheet.title for sheet in filled[1:]])
    return text, (f"only the sheet {as_typed(filled[0].title)} was read, and not {others}",)


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs write wrong ones
    return itertools.islice(sheet.iter_rows(values_only=True), _ROWS)


def _has_table(sheet: Any) -> bool:
    """Tell a table from notes: at least two of its first rows have several cells and a number."""
    rows = (
        [str(cell) for cell in row if cell is not None]
        for row in itertools.islice(_rows(sheet), 200)
    )
    return sum(len(cells) > 1 and any(map(is_number, cells)) for cells in rows) > 1


def _text(sheet: Any) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for row in _rows(sheet):
        writer.writerow(map(_cell_text, row))
        require_small(text.tell(), "unpacked, it")
    return text.getvalue()


def _cell_text(value: object) -> str:
    if isinstance(value, datetime | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return "" if value is None else " ".join(str(value).splitlines())
