"""A raster as a list of x, y and value, with a row for each cell that has data."""

from dataclasses import replace

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import listed
from wsnsim._core.settings import LARGEST
from wsnsim.io.rasters.cells import axis_of, is_text, numbers_of, system_of
from wsnsim.io.rasters.raw import RawRaster, require_size, the_temperature, unit_in
from wsnsim.io.tables.headings import place_of
from wsnsim.io.tables.text_table import Row, require_width

_SPARSEST = 0.1
"""The least share of its cells that a list must fill. Rounded scattered points fill fewer."""


def read_headed(rows: list[Row], separator: str, variable: str | int | None) -> RawRaster | None:
    """Read a list whose header names x and y, or return None if there is no such header."""
    header = next((row for row in rows[:100] if _is_header(row, rows)), None)
    if header is None:
        return None
    headings = header.cells
    axes = [axis_of(heading) for heading in headings]
    places = [axes.index("x"), axes.index("y"), _value_column(headings, variable)]
    body, skipped = [], []
    for row in rows:
        if row.line > header.line and not row.comment and row.cells != headings:
            require_width(row, len(headings), separator)
            body.append(row._replace(cells=[row.cell(place) for place in places]))
        elif row is not header:
            skipped.append(row.line)
    if not body:
        raise InputError("it holds no grid below its header; give a row for each cell")
    x, y, value = (headings[place] for place in places)
    if system_of(x) != system_of(y):
        raise InputError(f"the columns {x} and {y} are in different units; give both the same")
    crs, length = system_of(x)
    notes = [f"a list of points on a grid, in the columns {x}, {y} and {value}"]
    notes += [f"skipped as titles or comments: line {listed(skipped)}"] if skipped else []
    grid = _gridded(numbers_of(body, separator), body)
    return replace(grid, crs=crs, length=length, unit=unit_in(value), inferred=tuple(notes))


def read_plain(table: Floats, body: list[Row]) -> RawRaster | None:
    """Read three columns as x, y and value if they make a grid, or else return None."""
    cells = len(np.unique(table[:, 0])) * len(np.unique(table[:, 1]))
    # A few rows of temperatures can fill part of a grid by chance.
    if len(table) < 4 or cells > len(table) * (2 if len(table) > 12 else 1):
        return None
    try:
        grid = _gridded(table, body)
    except InputError:
        return None
    return replace(grid, inferred=("its three columns are taken as x, y and the value there",))


def _is_header(row: Row, rows: list[Row]) -> bool:
    if not {"x", "y"} <= set(map(axis_of, row.cells[:100])):
        return False
    below = next((other for other in rows if other.line > row.line and not other.comment), row)
    return len(below.cells) == len(row.cells) or (not row.comment and len(row.cells) > 2)


def _value_column(headings: list[str], variable: str | int | None) -> int:
    if variable is None:
        others = {
            name: ("", unit_in(name)) for name in headings if is_text(name) and not axis_of(name)
        }
        if not others:
            raise InputError("it has no column of values beside x and y; add one with a heading")
        variable = the_temperature(others, "columns")
    return place_of(variable, headings)


def _gridded(table: Floats, body: list[Row]) -> RawRaster:
    if (unplaced := ~(np.abs(table[:, :2]) <= LARGEST).all(axis=1)).any():
        line = body[unplaced.argmax()].line
        raise InputError(f"line {line} has no usable x or y; give both, or remove the line")
    (x, column), (y, row) = _lattice(table[:, 0], len(table)), _lattice(table[:, 1], len(table))
    if len(table) < _SPARSEST * len(x) * len(y):
        raise _scattered()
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
    return RawRaster(values, x, y)


def _lattice(coordinates: Floats, points: int) -> tuple[Floats, Ints]:
    """Return even centres through all `coordinates`, which may be rounded, and each one's index."""
    levels, level_of = np.unique(coordinates, return_inverse=True)
    gaps = np.diff(levels)
    gaps = np.where(gaps > 1e-6 * gaps.max(initial=0), gaps, 0)
    if not gaps.any():
        return levels[:1], np.zeros(points, np.int64)
    least = gaps[gaps > 0].min()
    index = np.append(0, np.cumsum(np.rint(gaps / gaps[(gaps > 0) & (gaps < 1.5 * least)].mean())))
    step = (levels[-1] - levels[0]) / index[-1]
    if (
        index[-1] * _SPARSEST > points
        or np.abs(levels[0] + step * index - levels).max() > step / 10
    ):
        raise _scattered()
    return np.linspace(levels[0], levels[-1], int(index[-1]) + 1), index.astype(np.int64)[level_of]


def _scattered() -> InputError:
    return InputError(
        "its points do not lie on a regular grid, or fill too little of one; interpolate them to "
        "a grid first"
    )
