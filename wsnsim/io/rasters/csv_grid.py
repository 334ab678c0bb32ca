"""A table as a raster: a grid of cells, with or without coordinates in its margins."""

from collections import Counter
from dataclasses import replace

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.io.geo.coordinates import AXIS_ROLES, axis_of
from wsnsim.io.rasters import xyz
from wsnsim.io.rasters.raw import RawRaster, require_no_variable, require_size
from wsnsim.io.rasters.xyz import crs_and_length, is_text, numbers_of, unit_in
from wsnsim.io.tables.headings import words
from wsnsim.io.tables.numbers import SPREADSHEET_ERROR, is_number
from wsnsim.io.tables.table import SPACES, Row, TextTable, read_table, refuse_totals

_TO_KEEP = "write nan in a cell of any that is part of the grid"
_TO_PLACE = 'for coordinates, give x in the first row, y in the first column and "y" in the corner'


def read(source: TextTable, variable: str | int | None, *, is_workbook: bool) -> RawRaster:
    """Read a grid, or a list of x, y and value."""
    last = next((row for row in source.top[::-1] if not row.comment), Row(0, []))
    if len(source.top) > 50 and len(last.cells) > 1:
        require_size(1, source.text.count("\n"), len(last.cells))
    if source.separator == "," and any(" " in cell for cell in last.cells):
        # "20,5 21,5" has numbers at both ends when it is split at its decimal commas.
        spaced = replace(source, separator=SPACES)
        if any(row.line == last.line and not any(map(is_text, row.cells)) for row in spaced.top):
            source = spaced
    rows = [
        row.uncommented() if SPREADSHEET_ERROR.fullmatch(row.comment + row.cells[0]) else row
        for row in source.rows()
    ]
    table = read_table(source, AXIS_ROLES)
    if all(table.columns) and len(table.headings) >= min(3, len(last.cells)):
        raw = xyz.read_headed(table, rows, variable)
    else:
        require_no_variable(variable, "a text grid")
        raw = _Grid(source, is_workbook).read(rows)
    raw.warnings[:0] = source.warnings
    return raw


class _Grid:
    """Reads the cells of a grid, and gathers what there is to say of them."""

    def __init__(self, source: TextTable, is_workbook: bool) -> None:
        self._separator, self._lines = source.separator, source.text.split("\n")
        self._is_workbook = is_workbook
        self._inferred: list[str] = []
        self._warnings: list[str] = []

    def read(self, rows: list[Row]) -> RawRaster:
        if not (lines := [row.line for row in rows if _is_data(row)]):
            raise InputError(
                "it holds no grid of numbers; give a CSV grid, an x, y, value list, an ESRI ASCII "
                "grid, NetCDF or GeoTIFF"
            )
        body = [row for row in rows if lines[0] <= row.line <= lines[-1] and not row.comment]
        titles = [row for row in rows if row.comment or not lines[0] <= row.line <= lines[-1]]
        if above := [row.line for row in titles if row.comment or row.line < lines[0]]:
            self._inferred.append(f"skipped as titles or comments: line {listed(above)}")
        if below := [row.line for row in titles if not row.comment and row.line > lines[0]]:
            self._warnings.append(f"skipped as text below the grid: line {listed(below)}")
        refuse_totals(body, 0)
        body, corner = self._without_labels(body if self._is_workbook else self._align(body))
        cells = numbers_of(body, self._separator)
        if corner or not (raw := xyz.read_plain(cells, body)):
            raw = self._split_margins(self._with_empty_rows(cells, body), corner)
            raw.unit = unit_in(
                " ".join([corner, *(c for row in titles for c in row.cells)]).strip()
            )
            require_size(*raw.values.shape)
        if raw.x is None and raw.values.shape[2] <= 4 and raw.values.shape[1] > 20:
            self._warnings.append(
                f"it is read as a grid {raw.values.shape[2]} cells wide; if it is a list of "
                "points, head its columns x, y and temperature"
            )
        raw.inferred += self._inferred
        raw.warnings += self._warnings
        return raw

    def _align(self, body: list[Row]) -> list[Row]:
        """Refuse ragged rows. Give a header its empty corner, which pandas and R may leave out."""
        widths = [self._lines[row.line - 1].count(self._separator) + 1 for row in body]
        if self._separator == SPACES:
            widths = [len(row.cells) for row in body]
        usual = Counter(widths[::-1] if len(body) > 2 else widths).most_common(1)[0][0]
        is_short = len(body) > 2 and widths[0] == usual - 1 and all(map(is_number, body[0].cells))
        if is_short and _is_even(numbers_of(body[:1], ";")[0]):
            body[0], widths[0] = body[0]._replace(cells=["", *body[0].cells]), usual
        filled = max(len(r.cells) for r, width in zip(body, widths, strict=True) if width == usual)
        for row, width in zip(body, widths, strict=True):
            if width < filled or len(row.cells) > usual:
                raise InputError(
                    f"line {row.line} has {counted(len(row.cells), 'value')}, but other rows have "
                    f"{filled}; give one for each column, with nan for no data"
                )
        self._note_empty(usual - max(len(row.cells) for row in body), "right")
        return body

    def _note_empty(self, columns: int, side: str) -> None:
        if columns > 0:
            empty = counted(columns, "empty column")
            self._warnings.append(f"left out {empty} at the {side}; {_TO_KEEP}")

    def _without_labels(self, body: list[Row]) -> tuple[list[Row], str]:
        """Return the rows without empty columns or names at the left, and the corner's text."""
        margin = min(next(k for k, cell in enumerate(row.cells) if cell) for row in body)
        self._note_empty(margin, "left")
        labels = [row.cell(margin) for row in body[1:]]
        has_index = labels == [str(k) for k in range(len(labels))] and not body[0].cell(margin)
        if (has_index and is_text(body[0].cell(margin + 1))) or (
            labels and all(map(is_text, labels))
        ):
            self._inferred.append("its first column only labels the rows, and was skipped")
            margin += 1
        body = [row._replace(cells=row.cells[margin:] or [""]) for row in body]
        if not is_text(corner := body[0].cells[0]):
            return body, ""
        body[0].cells[0] = ""
        return body, corner

    def _with_empty_rows(self, cells: Floats, body: list[Row]) -> Floats:
        """Put back, as no data, the rows inside the grid that hold nothing but separators."""
        separator, taken = self._separator, [row.line for row in body]
        empty = [
            number
            for number, line in enumerate(self._lines, 1)
            if not line.strip(f' "{separator}')
            and (self._is_workbook or (separator != SPACES and separator in line))
        ]
        if inside := [number for number in empty if taken[0] < number < taken[-1]]:
            self._warnings.append(f"empty rows in the grid are no data: line {listed(inside)}")
        if not self._is_workbook and (ends := sorted(set(empty) - set(inside))):
            self._warnings.append(
                f"left out empty rows at the ends: line {listed(ends)}; {_TO_KEEP}"
            )
        require_size(1, len(cells) + len(inside), cells.shape[1])
        return np.insert(cells, np.searchsorted(taken, inside), np.nan, axis=0)

    def _split_margins(self, cells: Floats, corner: str) -> RawRaster:
        """Tell coordinates and mere counts in the first row and column from temperatures."""
        filled = cells[np.append(True, ~np.isnan(cells[1:]).all(axis=1))]
        top, side, name = filled[0, 1:], filled[1:, 0], next(filter(axis_of, words(corner)), "")
        if not (name or _has_both_margins(filled)):
            if corner:
                raise InputError(
                    f"{as_typed(corner)} in its first row is not a number, and that row and the "
                    f"first column do not look like coordinates; correct it, or, {_TO_PLACE}"
                )
            return RawRaster(
                self._without_margin(self._without_margin(cells, "row").T, "column").T[None]
            )
        if not (np.isfinite(top).all() and np.isfinite(side).all()):
            raise InputError("its first row or column lacks a coordinate; give one for each")
        if not name and _is_count(side) and _is_count(top):
            self._inferred.append(f"its first row and column only count the cells; {_TO_PLACE}")
            return RawRaster(cells[None, 1:, 1:])
        if _is_count(side) and not corner:
            self._warnings.append(
                'its first column is taken as y, but may only count the rows; write "y" in the '
                "corner if it is y, or give the true y of each row"
            )
        values, x, y, (across, down) = filled[1:, 1:], top, side, tuple("xy")
        if AXIS_ROLES[0](name):  # as in pandas, the first name in the corner is the first column's
            values, x, y, across, down = values.T, y, x, down, across
        self._inferred.append(
            f"a grid with {across} in its first row and {down} in its first column"
        )
        return RawRaster(values[None], x, y, *crs_and_length(corner))

    def _without_margin(self, cells: Floats, noun: str) -> Floats:
        """Leave out a first row of coordinates or a count. A short one could be so by chance."""
        is_long = len(cells) > 2 and cells.shape[1] >= (3 if _is_count(cells[0]) else 5)
        if not (is_long and _is_even(cells[0])) or _runs_on(cells):
            return cells
        if _is_count(cells[0]):
            self._inferred.append(f"its first {noun} only counts the cells, and was skipped")
        else:
            self._warnings.append(
                f"its first {noun} looks like coordinates, and was skipped as the other axis has "
                f"none; {_TO_PLACE}"
            )
        return cells[1:]


def _is_data(row: Row) -> bool:
    """Tell a row of values, perhaps with a label or a mistake, from a title or a comment."""
    sample = [cell for cell in row.cells if cell][:20]
    return not row.comment and 2 * sum(map(is_text, sample)) < len(sample)


def _has_both_margins(cells: Floats) -> bool:
    if min(cells.shape) < 3:
        return False
    top, side = cells[0, 1:], cells[1:, 0]
    apart = (not _runs_on(cells[:, 1:]), not _runs_on(cells[1:].T))
    is_even = _is_even(top) and _is_even(side) and len(top) + len(side) > 5
    if not np.isnan(cells[0, 0]):
        return is_even and all(apart) and min(cells.shape) > 3
    if _is_count(top) and _is_count(side):
        return True
    if not (_is_monotonic(top) and _is_monotonic(side) and any(apart)):
        return False
    # A few temperatures can be in order by chance, but then they are like the others.
    inner = cells[1:, 1:][~np.isnan(cells[1:, 1:])]
    if len(top) + len(side) > 9 or not len(inner):
        return True
    is_unlike = np.abs(np.append(top, side) - inner.mean()).max() > 3 * np.ptp(inner)
    return bool(is_unlike) or is_even


def _runs_on(cells: Floats) -> bool:
    """Say whether the second row follows from the first as the third does from the second."""
    step, following = cells[1] - cells[0], cells[2] - cells[1]
    known = np.isfinite(step) & np.isfinite(following)
    if not known.any():
        return False
    spread, step = cells[0, known].std(), step[known]
    is_near = np.abs(step).mean() <= 3 * np.abs(following[known]).mean() + 0.3 * spread
    return bool(is_near and step.std() <= 0.5 * spread)


def _is_monotonic(line: Floats) -> bool:
    return bool((np.diff(line) > 0).all() or (np.diff(line) < 0).all())


def _is_even(line: Floats) -> bool:
    steps = np.diff(line)
    return len(line) > 1 and _is_monotonic(line) and np.ptp(steps) < 0.1 * np.abs(steps).min()


def _is_count(line: Floats) -> bool:
    return line[0] in (0, 1) and bool((np.diff(line) == 1).all())
