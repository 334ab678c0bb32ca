"""A raster as a list of x, y and value, with a row for each cell that has data."""

import re

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import listed
from wsnsim._core.settings import LARGEST
from wsnsim.geometry.projection import DEGREES
from wsnsim.io.geo.coordinates import axis_of
from wsnsim.io.rasters.raw import RawRaster, choose_temperature, require_size
from wsnsim.io.tables.headings import column_index, words
from wsnsim.io.tables.numbers import MISSING, is_number, read_numbers
from wsnsim.io.tables.table import Row, Table
from wsnsim.io.units import split_length, units_in

_NO_DATA = MISSING | {"-nan", "--", "none", "nodata"}
_SPARSEST = 0.1
"""The least share of its cells that a list must fill. Rounded scattered points fill fewer."""
_SCATTERED = (
    "its points do not lie on a regular grid, or fill too little of one; interpolate them to a "
    "grid first"
)


def read_headed(table: Table, rows: list[Row], variable: str | int | None) -> RawRaster:
    """Read the `rows` of a table whose `columns` are those of x and y."""
    assert table.header
    headings, places = table.headings, [found[0] for found in table.columns]
    units = [row for row in table.heading_rows[1:] if not row.comment]
    if variable is None:
        others = [name for k, name in enumerate(headings) if is_text(name) and k not in places]
        if not (others := [name for name in others if not axis_of(name)] or others):
            raise InputError("it has no column of values beside x and y; add one with a heading")
        variable = choose_temperature({name: ("", unit_in(name)) for name in others}, "columns")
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
    if crs_and_length(x) != crs_and_length(y):
        raise InputError(f"the columns {x} and {y} are in different units; give both the same")
    raw = _to_grid(numbers_of(body, table.source.separator), body)
    (raw.crs, raw.length), raw.unit = crs_and_length(x), unit_in(value)
    raw.inferred.append(f"a list of points on a grid, in the columns {x}, {y} and {value}")
    raw.inferred += [f"skipped as titles or comments: line {listed(skipped)}"] if skipped else []
    return raw


def read_plain(table: Floats, body: list[Row]) -> RawRaster | None:
    """Read three columns as x, y and value if they make a grid, or else return None."""
    if table.shape[1] != 3 or len(table) < 4:
        return None
    # A few rows of temperatures can fill part of a grid by chance.
    cells = len(np.unique(table[:, 0])) * len(np.unique(table[:, 1]))
    if cells > len(table) * (2 if len(table) > 12 else 1):
        return None
    try:
        raw = _to_grid(table, body)
    except InputError:
        return None
    raw.inferred.append("its three columns are taken as x, y and the value there")
    return raw


def is_text(cell: str) -> bool:
    """Say whether a cell is neither a number nor a way of saying that there is none."""
    return cell.lower() not in _NO_DATA and not is_number(cell)


def numbers_of(rows: list[Row], separator: str) -> Floats:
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


def crs_and_length(heading: str) -> tuple[str | None, float | None]:
    """Return the coordinate system and the metres in a unit, as far as a heading gives them."""
    in_degrees = {"lon", "lat"} & set(map(axis_of, words(heading)))
    return (DEGREES, None) if in_degrees else (None, split_length(heading)[1])


def unit_in(text: str) -> str:
    """Return the one unit of temperature that a heading or a title names, or ""."""
    units = units_in([text], bare_letters=bool(re.search(r"[_(\[]\w[)\]]?$", text)))
    return units.pop() if len(units) == 1 else ""


def _to_grid(table: Floats, body: list[Row]) -> RawRaster:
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
    return RawRaster(values, x, y)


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
    if (
        index[-1] * _SPARSEST > points
        or np.abs(distinct[0] + step * index - distinct).max() > step / 10
    ):
        raise InputError(_SCATTERED)
    return np.linspace(distinct[0], distinct[-1], int(index[-1]) + 1), index.astype(np.int64)[which]
