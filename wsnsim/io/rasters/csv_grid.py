"""A table as a raster: a grid of cells, or a list of x, y and value."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim._core.settings import LARGEST
from wsnsim.geometry.projection import DEGREES
from wsnsim.io.geo.coordinates import AXIS_ROLES, axis_of
from wsnsim.io.rasters.raster import Raster, choose_temperature, require_no_variable, require_size
from wsnsim.io.tables.headings import column_index, words
from wsnsim.io.tables.numbers import MISSING, SPREADSHEET_ERROR, is_number, read_numbers
from wsnsim.io.tables.table import SPACES, Row, Table, TextTable, read_table, refuse_totals
from wsnsim.io.units import split_length, units_in

_NAN_HINT = "write nan in a cell of any that is part of the grid"
_AXES_HINT = 'for coordinates, give x in the first row, y in the first column and "y" in the corner'
_NO_DATA = MISSING | {"-nan", "--", "none", "nodata"}
_SPARSEST = 0.1
"""The least share of its cells that a list must fill. Rounded scattered points fill fewer."""
_SCATTERED = "its points are off a regular grid, or fill too little of it; interpolate them to one"


def read(source: TextTable, variable: str | int | None, *, is_workbook: bool) -> Raster:
    """Read a grid, or a list of x, y and value."""
    last = next((row for row in source.top[::-1] if not row.comment), Row(0, []))
    if len(source.top) > 50 and len(last.cells) > 1:
        require_size(1, source.text.count("\n"), len(last.cells))
    if source.separator == "," and any(" " in cell for cell in last.cells):
        # "20,5 21,5" has numbers at both ends when it is split at its decimal commas.
        spaced = replace(source, separator=SPACES)
        if any(row.line == last.line and not any(map(_is_text, row.cells)) for row in spaced.top):
            source = spaced
    rows = [
        row.uncomment() if SPREADSHEET_ERROR.fullmatch(row.comment + row.cells[0]) else row
        for row in source.rows()
    ]
    table = read_table(source, AXIS_ROLES)
    if all(table.columns) and len(table.headings) >= min(3, len(last.cells)):
        return _read_list(table, rows, variable)
    require_no_variable(variable, "a text grid")
    return _Grid(source, is_workbook).read(rows)


class _Grid:
    """Reads the cells of a grid, and gathers notes and warnings."""

    def __init__(self, source: TextTable, is_workbook: bool) -> None:
        self._separator, self._lines = source.separator, source.text.split("\n")
        self._is_workbook = is_workbook
        self._inferred: list[str] = []
        self._warnings = list(source.warnings)

    def read(self, rows: list[Row]) -> Raster:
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
        cells = _as_numbers(body, self._separator)
        if corner or not (raster := _read_bare_list(cells, body)):
            raster = self._split_margins(self._with_empty_rows(cells, body), corner)
            texts = [corner, *(cell for row in titles for cell in row.cells)]
            raster.unit = _unit_in(" ".join(texts).strip())
            require_size(*raster.values.shape)
        if raster.x is None and raster.values.shape[2] <= 4 and raster.values.shape[1] > 20:
            self._warnings.append(
                f"it is read as a grid {raster.values.shape[2]} cells wide; if it is a list of "
                "points, head its columns x, y and temperature"
            )
        raster.inferred += self._inferred
        raster.warnings += self._warnings
        return raster

    def _align(self, body: list[Row]) -> list[Row]:
        """Refuse ragged rows. Give a header its empty corner, which pandas and R may leave out."""
        widths = [self._lines[row.line - 1].count(self._separator) + 1 for row in body]
        if self._separator == SPACES:
            widths = [len(row.cells) for row in body]
        usual = Counter(widths[::-1] if len(body) > 2 else widths).most_common(1)[0][0]
        is_short = len(body) > 2 and widths[0] == usual - 1 and all(map(is_number, body[0].cells))
        if is_short and _is_even(_as_numbers(body[:1], ";")[0]):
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
            self._warnings.append(f"left out {empty} at the {side}; {_NAN_HINT}")

    def _without_labels(self, body: list[Row]) -> tuple[list[Row], str]:
        """Return the rows without empty columns or names at the left, and the corner's text."""
        margin = min(next(k for k, cell in enumerate(row.cells) if cell) for row in body)
        self._note_empty(margin, "left")
        labels = [row.cell(margin) for row in body[1:]]
        has_index = labels == [str(k) for k in range(len(labels))] and not body[0].cell(margin)
        has_names = labels and all(map(_is_text, labels))
        if has_names or (has_index and _is_text(body[0].cell(margin + 1))):
            self._inferred.append("its first column only labels the rows, and was skipped")
            margin += 1
        body = [row._replace(cells=row.cells[margin:] or [""]) for row in body]
        if not _is_text(corner := body[0].cells[0]):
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
            self._warnings.append(f"left out empty outer rows: line {listed(ends)}; {_NAN_HINT}")
        require_size(1, len(cells) + len(inside), cells.shape[1])
        return np.insert(cells, np.searchsorted(taken, inside), np.nan, axis=0)

    def _split_margins(self, cells: Floats, corner: str) -> Raster:
        """Tell coordinates and row or column numbers in the margins from temperatures."""
        filled = cells[np.append(True, ~np.isnan(cells[1:]).all(axis=1))]
        top, side, name = filled[0, 1:], filled[1:, 0], next(filter(axis_of, words(corner)), "")
        if not (name or _has_both_margins(filled)):
            if corner:
                raise InputError(
                    f"{as_typed(corner)} in its first row is not a number, and that row and the "
                    f"first column do not look like coordinates; correct it, or, {_AXES_HINT}"
                )
            cells = self._without_margin(cells, "row")
            return Raster(self._without_margin(cells.T, "column").T[None])
        if not (np.isfinite(top).all() and np.isfinite(side).all()):
            raise InputError("its first row or column lacks a coordinate; give one for each")
        if not name and _is_index(side) and _is_index(top):
            self._inferred.append(f"its first row and column only count the cells; {_AXES_HINT}")
            return Raster(cells[None, 1:, 1:])
        if _is_index(side) and not corner:
            self._warnings.append(
                'its first column is taken as y, but may only count the rows; write "y" in the '
                "corner if it is y, or give the true y of each row"
            )
        if AXIS_ROLES[0](name):  # as in pandas, the first name in the corner is the first column's
            self._inferred.append("a grid with y in its first row and x in its first column")
            return Raster(filled[1:, 1:].T[None], side, top, *_crs_and_length(corner))
        self._inferred.append("a grid with x in its first row and y in its first column")
        return Raster(filled[None, 1:, 1:], top, side, *_crs_and_length(corner))

    def _without_margin(self, cells: Floats, noun: str) -> Floats:
        """Leave out a first row of coordinates or a count. A short one could be so by chance."""
        is_long = len(cells) > 2 and cells.shape[1] >= (3 if _is_index(cells[0]) else 5)
        if not (is_long and _is_even(cells[0])) or _continues_data(cells):
            return cells
        if _is_index(cells[0]):
            self._inferred.append(f"its first {noun} only counts the cells, and was skipped")
        else:
            self._warnings.append(
                f"its first {noun} looks like coordinates, and was skipped as the other axis has "
                f"none; {_AXES_HINT}"
            )
        return cells[1:]


def _is_data(row: Row) -> bool:
    """Tell a row of values, perhaps with a label or a mistake, from a title or a comment."""
    sample = [cell for cell in row.cells if cell][:20]
    return not row.comment and 2 * sum(map(_is_text, sample)) < len(sample)


def _has_both_margins(cells: Floats) -> bool:
    if min(cells.shape) < 3:
        return False
    top, side = cells[0, 1:], cells[1:, 0]
    apart = (not _continues_data(cells[:, 1:]), not _continues_data(cells[1:].T))
    is_even = _is_even(top) and _is_even(side) and len(top) + len(side) > 5
    if not np.isnan(cells[0, 0]):
        return is_even and all(apart) and min(cells.shape) > 3
    if _is_index(top) and _is_index(side):
        return True
    if not (_is_monotonic(top) and _is_monotonic(side) and any(apart)):
        return False
    # A few temperatures can be in order by chance, but then they are like the others.
    inner = cells[1:, 1:][~np.isnan(cells[1:, 1:])]
    if len(top) + len(side) > 9 or not len(inner):
        return True
    is_unlike = np.abs(np.append(top, side) - inner.mean()).max() > 3 * np.ptp(inner)
    return bool(is_unlike) or is_even


def _continues_data(cells: Floats) -> bool:
    """Say whether the first row continues the trend of the next two, as temperatures would."""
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


def _is_index(line: Floats) -> bool:
    return line[0] in (0, 1) and bool((np.diff(line) == 1).all())


def _read_list(table: Table, rows: list[Row], variable: str | int | None) -> Raster:
    """Read the `rows` of a table whose `columns` are those of x and y."""
    assert table.header
    headings, places = table.headings, [found[0] for found in table.columns]
    units = [row for row in table.heading_rows[1:] if not row.comment]
    if variable is None:
        others = [name for k, name in enumerate(headings) if _is_text(name) and k not in places]
        if not (others := [name for name in others if not axis_of(name)] or others):
            raise InputError("it has no column of values beside x and y; add one with a heading")
        variable = choose_temperature({name: ("", _unit_in(name)) for name in others}, "columns")
    places.append(column_index(variable, headings))
    body, skipped, labels = [], [], [headings, *(row.cells for row in units)]
    for row in rows:
        if row.line > table.header.line and not row.comment and row.cells not in labels:
            table.require_width(row, len(headings))
            body.append(row._replace(cells=[row.cell(place) for place in places]))
        elif row.line != table.header.line and row not in units:
            skipped.append(row.line)
    if not body:
        raise InputError("it holds no grid below its header; give a row for each cell")
    x, y, value = (" ".join([headings[k], *(r.cell(k) for r in units)]).strip(" -") for k in places)
    if _crs_and_length(x) != _crs_and_length(y):
        raise InputError(f"the columns {x} and {y} are in different units; give both the same")
    raster = _to_grid(_as_numbers(body, table.source.separator), body)
    (raster.crs, raster.length), raster.unit = _crs_and_length(x), _unit_in(value)
    raster.inferred.append(f"a list of points on a grid, in the columns {x}, {y} and {value}")
    raster.inferred += [f"skipped as titles or comments: line {listed(skipped)}"] if skipped else []
    raster.warnings += table.source.warnings
    return raster


def _read_bare_list(table: Floats, body: list[Row]) -> Raster | None:
    """Read three columns as x, y and value if they make a grid, or else return None."""
    if table.shape[1] != 3 or len(table) < 4:
        return None
    # A few rows of temperatures can fill part of a grid by chance.
    cells = len(np.unique(table[:, 0])) * len(np.unique(table[:, 1]))
    if cells > len(table) * (2 if len(table) > 12 else 1):
        return None
    try:
        raster = _to_grid(table, body)
    except InputError:
        return None
    raster.inferred.append("its three columns are taken as x, y and the value there")
    return raster


def _is_text(cell: str) -> bool:
    """Say whether a cell is neither a number nor a way of saying that there is none."""
    return cell.lower() not in _NO_DATA and not is_number(cell)


def _as_numbers(rows: list[Row], separator: str) -> Floats:
    """Return the rows as numbers, with NaN for no data and at the end of a short row."""
    width = max(len(row.cells) for row in rows)
    require_size(1, max(2, len(rows)), max(2, width))
    # A raster repeats its values, so each spelling is converted once.
    lines = {cell: row.line for row in reversed(rows) for cell in row.cells}
    cells = sorted((line, cell) for cell, line in lines.items() if cell.lower() not in _NO_DATA)
    numbers = read_numbers(cells, separator, "correct it, or write nan for no data")
    values = {cell: number for (_, cell), number in zip(cells, numbers, strict=True)}
    table = np.full((len(rows), width), np.nan)
    for out, row in zip(table, rows, strict=True):
        out[: len(row.cells)] = [values.get(cell, np.nan) for cell in row.cells]
    return table


def _crs_and_length(heading: str) -> tuple[str | None, float | None]:
    """Return the coordinate system and the metres in a unit, as far as a heading gives them."""
    in_degrees = {"lon", "lat"} & set(map(axis_of, words(heading)))
    return (DEGREES, None) if in_degrees else (None, split_length(heading)[1])


def _unit_in(text: str) -> str:
    """Return the one unit of temperature that a heading or a title names, or ""."""
    units = units_in([text], bare_letters=bool(re.search(r"[_(\[]\w[)\]]?$", text)))
    return units.pop() if len(units) == 1 else ""


def _to_grid(table: Floats, body: list[Row]) -> Raster:
    if (unplaced := ~(np.abs(table[:, :2]) <= LARGEST).all(axis=1)).any():
        line = body[unplaced.argmax()].line
        raise InputError(f"line {line} has no usable x or y; give both, or remove the line")
    (x, column), (y, row) = _lattice(table[:, 0], len(table)), _lattice(table[:, 1], len(table))
    if len(table) < _SPARSEST * len(x) * len(y):
        raise InputError(_SCATTERED)
    require_size(1, len(y), len(x))
    cell = row * len(x) + column
    order = np.argsort(cell, kind="stable")
    if len(twice := np.flatnonzero(np.diff(cell[order]) == 0)):
        first, second = (body[k].line for k in order[twice[0] : twice[0] + 2])
        raise InputError(
            f"lines {first} and {second} give the same point; keep one, or use NetCDF for a field "
            "that changes in time"
        )
    values = np.full((1, len(y), len(x)), np.nan)
    values[0, row, column] = table[:, 2]
    return Raster(values, x, y)


def _lattice(coordinates: Floats, points: int) -> tuple[Floats, Ints]:
    """Return even centres through all `coordinates`, which may be rounded, and each one's index."""
    distinct, which = np.unique(coordinates, return_inverse=True)
    gaps = np.diff(distinct)
    gaps = np.where(gaps > 1e-6 * gaps.max(initial=0), gaps, 0)
    if not gaps.any():
        return distinct[:1], np.zeros(points, np.int64)
    least = gaps[gaps > 0].min()
    index = np.append(0, np.cumsum(np.rint(gaps / gaps[(gaps > 0) & (gaps < 1.5 * least)].mean())))
    step = (distinct[-1] - distinct[0]) / index[-1]
    misfit = np.abs(distinct[0] + step * index - distinct).max()
    if index[-1] * _SPARSEST > points or misfit > step / 10:
        raise InputError(_SCATTERED)
    return np.linspace(distinct[0], distinct[-1], int(index[-1]) + 1), index.astype(np.int64)[which]
