"""A table as a raster: a grid of cells, with or without coordinates in its margins."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.io.rasters import xyz
from wsnsim.io.rasters.cells import axis_of, is_data, is_text, numbers_of, system_of
from wsnsim.io.rasters.raw import RawRaster, require_no_variable, require_size, unit_in
from wsnsim.io.tables.headings import words
from wsnsim.io.tables.numbers import SPREADSHEET_ERROR, is_number
from wsnsim.io.tables.text_table import SPACES, Row, TextTable, refuse_totals
from wsnsim.io.text import ZIP, InputFile

_TO_KEEP = "write nan in a cell of any that is part of the grid"
_TO_PLACE = 'for coordinates, give x in the first row, y in the first column and "y" in the corner'


def read(file: InputFile, variable: str | int | None) -> RawRaster:
    """Read a grid, or a list of x, y and value."""
    sheet = _sheet(file)
    rows = [
        row.uncommented() if SPREADSHEET_ERROR.fullmatch(row.comment + row.cells[0]) else row
        for row in sheet.rows()
    ]
    grid = xyz.read_headed(rows, sheet.separator, variable)
    if grid is None:
        require_no_variable(variable, "a text grid")
        grid = _read_grid(sheet, rows, is_workbook=file.content.startswith(ZIP))
    return replace(grid, warnings=sheet.warnings + grid.warnings)


def _sheet(file: InputFile) -> TextTable:
    sheet = TextTable.of(file)
    head = [row for row in itertools.islice(sheet.rows(), 50) if not row.comment]
    if len(head) == 50 and (width := len(head[-1].cells)) > 1:
        require_size(1, sheet.text.count("\n"), width)
    if sheet.separator == "," and head and any(" " in cell for cell in head[-1].cells):
        # "20,5 21,5" has numbers at both ends when it is split at its decimal commas.
        spaced = replace(sheet, separator=SPACES)
        rows = itertools.islice(spaced.rows(), head[-1].line)
        if any(row.line == head[-1].line and not any(map(is_text, row.cells)) for row in rows):
            return spaced
    return sheet


def _read_grid(sheet: TextTable, rows: list[Row], *, is_workbook: bool) -> RawRaster:
    lines = [row.line for row in rows if is_data(row)]
    if not lines:
        raise InputError(
            "it holds no grid of numbers; give a CSV grid, an x, y, value list, an ESRI ASCII "
            "grid, NetCDF or GeoTIFF"
        )
    body = [row for row in rows if lines[0] <= row.line <= lines[-1] and not row.comment]
    titles = [row for row in rows if row.comment or not lines[0] <= row.line <= lines[-1]]
    inferred, warnings = _skipped(titles, lines[0])
    refuse_totals(body, 0)
    if not is_workbook:
        body = _aligned(body, sheet, warnings)
    body, corner = _without_labels(_without_margin(body, warnings), inferred)
    table = numbers_of(body, sheet.separator)
    if table.shape[1] == 3 and not corner and (grid := xyz.read_plain(table, body)):
        return replace(grid, inferred=(*grid.inferred, *inferred), warnings=tuple(warnings))
    table = _with_empty_rows(table, body, sheet, warnings, is_workbook=is_workbook)
    grid = _framed(table, corner)
    require_size(*grid.values.shape)
    if grid.x is None and grid.values.shape[2] <= 4 and grid.values.shape[1] > 20:
        warnings.append(
            f"it is read as a grid {grid.values.shape[2]} cells wide; if it is a list of points, "
            "head its columns x, y and temperature"
        )
    return replace(
        grid,
        unit=unit_in(" ".join([corner, *(cell for row in titles for cell in row.cells)])),
        inferred=(*grid.inferred, *inferred),
        warnings=(*grid.warnings, *warnings),
    )


def _skipped(titles: list[Row], first: int) -> tuple[list[str], list[str]]:
    """Return a note of the titles and comments, and a warning of text below the grid."""
    above = [row.line for row in titles if row.comment or row.line < first]
    below = [row.line for row in titles if not row.comment and row.line > first]
    return (
        [f"skipped as titles or comments: line {listed(above)}"] if above else [],
        [f"skipped as text below the grid: line {listed(below)}"] if below else [],
    )


def _aligned(body: list[Row], sheet: TextTable, warnings: list[str]) -> list[Row]:
    """Refuse ragged rows. Give a header its empty corner, which pandas and R may leave out."""
    lines = sheet.text.split("\n")
    widths = [
        len(row.cells)
        if sheet.separator == SPACES
        else lines[row.line - 1].count(sheet.separator) + 1
        for row in body
    ]
    usual = Counter(widths[::-1] if len(body) > 2 else widths).most_common(1)[0][0]
    if len(body) > 2 and widths[0] == usual - 1 and all(map(is_number, body[0].cells)):
        first = numbers_of(body[:1], ";")[0]
        if _is_even(first):
            body, widths[0] = [body[0]._replace(cells=["", *body[0].cells]), *body[1:]], usual
    filled = max(len(row.cells) for row, width in zip(body, widths, strict=True) if width == usual)
    for row, width in zip(body, widths, strict=True):
        if width < filled or len(row.cells) > usual:
            raise InputError(
                f"line {row.line} has {counted(len(row.cells), 'value')}, but other rows have "
                f"{filled}; give one for each column, with nan for no data"
            )
    if filled < usual and all(len(row.cells) <= filled for row in body):
        warnings.append(
            f"left out {counted(usual - filled, 'empty column')} at the right; {_TO_KEEP}"
        )
    return body


def _without_margin(body: list[Row], warnings: list[str]) -> list[Row]:
    """Drop the empty columns at the left, as a spreadsheet has beside its table."""
    margin = min(next(k for k, cell in enumerate(row.cells) if cell) for row in body)
    if margin:
        warnings.append(f"left out {counted(margin, 'empty column')} at the left; {_TO_KEEP}")
    return [row._replace(cells=row.cells[margin:]) for row in body] if margin else body


def _without_labels(body: list[Row], inferred: list[str]) -> tuple[list[Row], str]:
    """Return the rows without a first column of names, and any text in their corner."""
    counts = [row.cells[0] for row in body[1:]] == [str(k) for k in range(len(body) - 1)]
    has_index = counts and not body[0].cells[0] and is_text(body[0].cell(1))
    if has_index or (len(body) > 1 and all(is_text(row.cells[0]) for row in body[1:])):
        inferred.append("its first column only labels the rows, and was skipped")
        body = [row._replace(cells=row.cells[1:] or [""]) for row in body]
    if not is_text(corner := body[0].cells[0]):
        return body, ""
    return [body[0]._replace(cells=["", *body[0].cells[1:]]), *body[1:]], corner


def _with_empty_rows(
    table: Floats, body: list[Row], sheet: TextTable, warnings: list[str], *, is_workbook: bool
) -> Floats:
    """Put back, as no data, the rows inside the grid that hold nothing but separators."""
    lines, taken = sheet.text.split("\n"), [row.line for row in body]
    empty = [
        number
        for number, line in enumerate(lines, 1)
        if not line.strip(f' "{sheet.separator}')
        and (is_workbook or (sheet.separator != SPACES and sheet.separator in line))
    ]
    inside = [number for number in empty if taken[0] < number < taken[-1]]
    if inside:
        warnings.append(f"empty rows inside the grid are taken as no data: line {listed(inside)}")
    if not is_workbook and (outside := sorted(set(empty) - set(inside))):
        warnings.append(f"left out empty rows at the ends: line {listed(outside)}; {_TO_KEEP}")
    require_size(1, len(table) + len(inside), table.shape[1])
    return np.insert(table, np.searchsorted(taken, inside), np.nan, axis=0)


def _framed(table: Floats, corner: str) -> RawRaster:
    """Tell coordinates and mere counts in the first row and column from temperatures."""
    top, side = table[0, 1:], table[1:, 0]
    lined = ~np.isnan(table[1:]).all(axis=1)
    both = table[np.append(True, lined)]
    is_named = any(map(axis_of, words(corner)))
    has_margins = is_named or _has_both_margins(both)
    if corner and not has_margins:
        raise InputError(
            f"{as_typed(corner)} in its first row is not a number, and that row and the first "
            f"column do not look like coordinates; correct it, or, {_TO_PLACE}"
        )
    if has_margins:
        side, values = side[lined], both[1:, 1:]
        if not (np.isfinite(top).all() and np.isfinite(side).all()):
            raise InputError("its first row or column lacks a coordinate; give one for each")
        if is_named or not (_is_count(side) and _is_count(top)):
            return _placed(values, top, side, corner)
        note = f"its first row and column only count the cells, and were skipped; {_TO_PLACE}"
        return RawRaster(table[None, 1:, 1:], inferred=(note,))
    margins = {}
    if _is_margin(table):
        margins["row"], table = table[0], table[1:]
    if _is_margin(table.T):
        margins["column"], table = table[:, 0], table[:, 1:]
    return _bare(table, margins)


def _placed(values: Floats, top: Floats, side: Floats, corner: str) -> RawRaster:
    """As in pandas, the first name in the corner is that of the first column."""
    name = next(filter(axis_of, words(corner)), "y")
    is_turned = axis_of(name) == "x"
    values, x, y = (values.T, side, top) if is_turned else (values, top, side)
    across, down = "yx" if is_turned else "xy"
    note = f"a grid with {across} in its first row and {down} in its first column"
    crs, length = system_of(corner)
    doubt = (
        'its first column is taken as y, but may only count the rows; write "y" in the corner if '
        "it is y, or give the true y of each row"
    )
    doubts = (doubt,) if _is_count(side) and not corner else ()
    return RawRaster(values[None], x, y, crs, length, inferred=(note,), warnings=doubts)


def _bare(values: Floats, margins: dict[str, Floats]) -> RawRaster:
    counts = [name for name, line in margins.items() if _is_count(line)]
    return RawRaster(
        values[None],
        inferred=tuple(
            f"its first {name} only counts the cells, and was skipped" for name in counts
        ),
        warnings=tuple(
            f"its first {name} looks like coordinates, and was skipped as the other axis has "
            f"none; {_TO_PLACE}"
            for name in margins
            if name not in counts
        ),
    )


def _has_both_margins(table: Floats) -> bool:
    if min(table.shape) < 3:
        return False
    top, side = table[0, 1:], table[1:, 0]
    apart = (not _runs_on(table[:, 1:]), not _runs_on(table[1:].T))
    is_even = _is_even(top) and _is_even(side) and len(top) + len(side) > 5
    if not np.isnan(table[0, 0]):
        return is_even and all(apart) and min(table.shape) > 3
    if _is_count(top) and _is_count(side):
        return True
    if not (_is_monotonic(top) and _is_monotonic(side) and any(apart)):
        return False
    # A few temperatures can be in order by chance, but then they are like the others.
    inner = table[1:, 1:][~np.isnan(table[1:, 1:])]
    if len(top) + len(side) > 9 or not len(inner):
        return True
    is_unlike = np.abs(np.append(top, side) - inner.mean()).max() > 3 * np.ptp(inner)
    return bool(is_unlike) or is_even


def _is_margin(table: Floats) -> bool:
    """Say whether the first row is coordinates or a count. A short one could be so by chance."""
    if len(table) < 3 or table.shape[1] < (3 if _is_count(table[0]) else 5):
        return False
    return _is_even(table[0]) and not _runs_on(table)


def _runs_on(table: Floats) -> bool:
    """Say whether the second row follows from the first as the third does from the second."""
    step, following = table[1] - table[0], table[2] - table[1]
    known = np.isfinite(step) & np.isfinite(following)
    if not known.any():
        return False
    spread, step = table[0, known].std(), step[known]
    is_near = np.abs(step).mean() <= 3 * np.abs(following[known]).mean() + 0.3 * spread
    return bool(is_near and step.std() <= 0.5 * spread)


def _is_monotonic(line: Floats) -> bool:
    return bool((np.diff(line) > 0).all() or (np.diff(line) < 0).all())


def _is_even(line: Floats) -> bool:
    steps = np.diff(line)
    return len(line) > 1 and _is_monotonic(line) and np.ptp(steps) < 0.1 * np.abs(steps).min()


def _is_count(line: Floats) -> bool:
    return line[0] in (0, 1) and bool((np.diff(line) == 1).all())
