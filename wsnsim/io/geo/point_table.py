"""A table of points: which columns hold their coordinates, and in what unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import shapely
from pydantic import model_validator

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, listed
from wsnsim._core.settings import Settings, refuse, setting
from wsnsim.geometry.projection import DEGREES, DefaultCrs, looks_like_degrees
from wsnsim.io.geo import coordinates
from wsnsim.io.geo.coordinates import AXIS_ROLES, NAME_COLUMNS, SIGNS, axis_of, length_unit
from wsnsim.io.geo.features import Feature
from wsnsim.io.geo.layers import Shapes, find_crs
from wsnsim.io.tables.headings import ColumnName, column_index, named, show_numbered, words
from wsnsim.io.tables.numbers import is_number, read_numbers
from wsnsim.io.tables.table import HASH_REMEDY, SPACES, Row, TextTable, read_table
from wsnsim.io.text import InputFile
from wsnsim.io.units import metres_in

_ADD_HEADINGS = f"head the columns id, x and y in metres, or id, lon and lat, or {NAME_COLUMNS}"
_DEGREES = {"deg", "degree", "degrees"}
_HEMISPHERE = {"hemisphere", "hem", "hemi", "ref", "dir", "direction", "indicator", "ns", "ew"}
_SUBUNITS = {"min", "mins", "minute", "minutes"}, {"sec", "secs", "second", "seconds"}


class PositionColumns(Settings):
    """The columns of a positions file, each by its heading or its number from 1."""

    id: ColumnName | None = setting(
        "Id", "The column of the node's id.", unset="inferred", example="name"
    )
    x: ColumnName | None = setting(
        "x", "The column of the metres east.", unset="inferred", example=2
    )
    y: ColumnName | None = setting(
        "y", "The column of the metres north.", unset="inferred", example=3
    )
    lon: ColumnName | None = setting(
        "Longitude", "The column of the degrees east.", unset="inferred", example=2
    )
    lat: ColumnName | None = setting(
        "Latitude", "The column of the degrees north.", unset="inferred", example=3
    )
    z: ColumnName | None = setting(
        "z", "The column of the metres above the floor or ground.", unset="inferred", example=4
    )

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        given = {key for key in ("x", "y", "lon", "lat") if getattr(self, key)}
        if given not in (set(), {"x", "y"}, {"lon", "lat"}):
            refuse(min(given), "needs just its own partner; give x and y, or lon and lat")
        return self


@dataclass
class PointTable:
    """A row for each point. Columns count from 0."""

    rows: list[Row]
    headings: list[str]
    """With any unit from a row below them. All are empty if there is no header."""
    axes: list[int] = field(default_factory=list)
    """The columns of x and y."""
    in_degrees: bool | None = None
    """None if nothing but the values can tell."""
    separator: str = ","
    noun: str = "line"
    """What messages call a row."""
    warnings: list[str] = field(default_factory=list)

    def column(self, index: int) -> list[str]:
        """Return the cells of a column."""
        return [row.cell(index) for row in self.rows]

    def numbers(self, columns: Sequence[int], names: Sequence[str], remedy: str) -> Floats:
        """Return the `columns`, which messages call by their `names`, as numbers."""
        cells = [(row.line, row.cell(k)) for row in self.rows for k in columns]
        for k, (line, cell) in enumerate(cells):
            if not is_number(cell):
                fault = f"= {as_typed(cell)} is not a finite number" if cell else "is missing"
                raise InputError(f"{self.noun} {line}: {names[k % len(names)]} {fault}; {remedy}")
        return np.reshape(read_numbers(cells, self.separator), (-1, len(columns)))

    def metres(self) -> list[float | None]:
        """Return the size of the unit of each axis, if either heading has one."""
        sizes = [length_unit(self.headings[k]) for k in self.axes]
        return [size or sizes[0] or sizes[1] for size in sizes]

    def points(self) -> Floats:
        """Return metres, or degrees east and north."""
        sizes = [size or 1.0 for size in self.metres()]
        signs = [coordinates.heading_sign(self.headings[k], n) for n, k in enumerate(self.axes)]
        if self.in_degrees:
            angles = []
            for axis, parts in enumerate(map(self.angle_columns, (0, 1))):
                cells = [(row.line, " ".join(map(row.cell, parts)).strip()) for row in self.rows]
                angles.append(coordinates.read_angles(cells, axis, signs[axis]))
            return np.column_stack(angles)
        numbers = self.numbers(self.axes, "xy", "give it in metres, or remove the line")
        with np.errstate(over="ignore"):
            return numbers * sizes * signs + 0.0

    def angle_columns(self, axis: int) -> list[int]:
        """Return the column of an axis, and any others with its minutes, seconds and hemisphere."""
        columns, terms = [self.axes[axis]], [set(words(heading)) for heading in self.headings]
        for k, names in zip(range(columns[0] + 1, len(terms)), _SUBUNITS, strict=False):
            is_part = terms[k] & names and (terms[k] <= names or axis_of(self.headings[k]))
            if not (is_part and all(it.lstrip("-−").isdigit() for it in self.column(k - 1))):
                break
            columns.append(k)
        for k, heading in enumerate(self.headings):
            belongs = k == columns[-1] + 1 or axis_of(heading) == ("lon", "lat")[axis]
            belongs |= bool(terms[k] & {"hemisphere", "ns", "ew"})
            is_named = terms[k] & _HEMISPHERE or terms[k] <= SIGNS[axis].keys()
            if belongs and is_named and all(it.lower() in SIGNS[axis] for it in self.column(k)):
                return [*columns, k]
        return columns


def read_point_table(
    file: InputFile, stated: PositionColumns, prefer_degrees: bool, bare: Sequence[int]
) -> PointTable:
    """Find the rows and the axes. `bare` are the widths that rows with no header may have."""
    source = TextTable.read(file)
    if source.separator == SPACES and re.search(coordinates.MARKED_ANGLE, source.text[:10_000]):
        source = TextTable.read(file, numeric=False)
    lines = source.text.count("\n") - source.text.count("\n\n")
    limits.require_at_most(limits.NODES + 1_000, lines, "it", "lines", "list fewer points")
    roles = [named(name) for _, name in stated if isinstance(name, str)]
    table = read_table(source, [*AXIS_ROLES, *roles])
    found = PointTable(table.rows(), list(table.headings), separator=source.separator)
    found.warnings += source.warnings
    if source.top and (names := [n for n in (stated.x, stated.y, stated.lon, stated.lat) if n]):
        # A header that is narrower than the data is just a title.
        if not table.header or any(len(r.cells) > len(found.headings) for r in table.sample[:1]):
            found.headings = [""] * max(len(row.cells) for row in source.top)
        found.axes = [column_index(name, found.headings) for name in names]
        found.in_degrees = not stated.x
    elif table.header:
        _find_axes(found, prefer_degrees)
    if found.axes and any(found.headings):
        _read_units(found)
    else:
        found.rows = _without_titles(table.rows(whole=True), found.warnings)
        if not found.axes:
            _assume_axes(found, bare if stated.id in (None, 1) else ())
    for row in found.rows:
        if row.comment == "#" and any(is_number(row.cell(k)) for k in found.axes):
            raise InputError(f"line {row.line} could be a comment or a node; {HASH_REMEDY}")
    found.rows = [row for row in found.rows if not row.comment]
    for row in found.rows:
        table.require_width(row, len(found.headings))
    cells = [row.cell(k) for row in found.rows[:1] for k in found.axes]
    if found.in_degrees is None and (pair := coordinates.split_pair(" ".join(cells), "")):
        # The hemispheres show that they are degrees, and which is which.
        found.in_degrees, found.axes = True, found.axes[:: 1 if pair[0] == cells[0] else -1]
    return found


def _find_axes(table: PointTable, prefer_degrees: bool) -> None:
    axes = list(map(axis_of, table.headings))
    for k, heading in enumerate(table.headings):  # such as lat_ref or lat_min, beside lat
        if axes.count(axes[k]) > 1 and _HEMISPHERE.union(*_SUBUNITS) & set(words(heading)):
            axes[k] = None
    pairs = [("x", "y"), ("east", "north")]
    pairs.insert(0 if prefer_degrees else 2, ("lon", "lat"))
    if not (pair := next((pair for pair in pairs if set(pair) <= set(axes)), None)):
        return _split_pairs(table)
    if max(map(axes.count, pair)) > 1:
        raise InputError(f"its header names {' or '.join(pair)} twice; {NAME_COLUMNS}")
    table.axes = list(map(axes.index, pair))
    both = " ".join(table.headings[k] for k in table.axes)
    if not length_unit(both) and ("lon" in pair or _DEGREES & set(words(both))):
        table.in_degrees = True
    return None


def _split_pairs(table: PointTable) -> None:
    """Make two columns of one that has both the latitude and the longitude in each cell."""
    rows = [row for row in table.rows if not row.comment]
    for k, heading in enumerate(table.headings):
        if rows and all(pairs := [coordinates.split_pair(row.cell(k), heading) for row in rows]):
            table.headings[k : k + 1] = "lon", "lat"
            for row, pair in zip(rows, pairs, strict=True):
                row.cells[k : k + 1] = pair
            table.axes, table.in_degrees = [k, k + 1], True
            return


def _read_units(table: PointTable) -> None:
    """Join any row of units to the headings."""
    first = table.rows[0] if table.rows else Row(0, [])
    unit = first.cell(table.axes[0]).strip("()[]")
    is_angle = unit == "°" or (words(unit) and set(words(unit)) <= {*_DEGREES, *SIGNS[0]})
    # A node that has a dash for its place still has an id.
    if is_angle or (unit[:1].isalpha() and metres_in(unit)) or set(first.cells) - {""} == {"-"}:
        for k, cell in enumerate(table.rows.pop(0).cells[: len(table.headings)]):
            if k in table.axes or coordinates.is_z(table.headings[k]):
                table.headings[k] += f" {cell}".rstrip(" -")
    if any(table.metres()) and not table.in_degrees:
        table.in_degrees = False


def _without_titles(rows: list[Row], warnings: list[str]) -> list[Row]:
    """Leave out text above the first point of a file with no header that is understood."""
    numbers = {r.line: sum(map(coordinates.is_angle, r.cells)) for r in rows if not r.comment}
    first = next((row for row in rows if numbers.get(row.line, 0) > 1), Row(0, []))
    titles = [row for row in rows if row.line < first.line and numbers.get(row.line) == 0]
    for line, cells, _ in titles:
        if len(cells) == len(first.cells) or {"lon", "lat"} & set(map(axis_of, cells)):
            raise InputError(f"line {line} has the columns {listed(cells)}; {_ADD_HEADINGS}")
        warnings.append(f"line {line} has no position, and was skipped as a title")
    return [row for row in rows if row.line >= first.line or row not in titles]


def _assume_axes(table: PointTable, widths: Sequence[int]) -> None:
    """Take columns with no header as x and y after any id, unless they could be otherwise."""
    rows = [row for row in table.rows if not row.comment]
    width = min(3, max((len(row.cells) for row in rows), default=3))
    if rows and (len(cells := rows[0].cells) > 3 or width not in widths):
        fault = f"has {len(cells)} values and there is no header ({show_numbered(cells)})"
        raise InputError(f"line {rows[0].line} {fault}; {_ADD_HEADINGS}")
    table.axes, table.headings = [width - 2, width - 1], [""] * width
    if 2 in widths and len({row.cell(2) for row in rows}) == 1:  # corners that are all at one z
        table.axes = [0, 1]
    elif 2 in widths and len({row.cell(0) for row in rows}) < len(rows) - 1:
        raise InputError(f"its columns could be id, x, y or x, y, z; {_ADD_HEADINGS}")
    for row in rows if table.axes[0] else ():
        fraction = re.fullmatch(r"-?\d+[.,](\d+)", row.cells[0])
        if fraction and (fraction[1].strip("0") or row.cell(2).isdigit()):
            raise InputError(f"line {row.line} could be id, x, y or x, y, z; {_ADD_HEADINGS}")


def read_corners(file: InputFile, default_crs: DefaultCrs) -> Shapes:
    """Read a table of corners, in their order around one polygon."""
    if re.fullmatch(rb"\s*[(\[][-\d\s.,()\[\]]+", file.content):  # as Python and JSON write pairs
        pairs = re.findall(rb"[(\[]([^()\[\]]+)", b"".join(file.content.split()))
        file = InputFile(file.path, b"\n".join(pairs))
    table = read_point_table(file, PositionColumns(), default_crs == "degrees", bare=(2, 3))
    if len(table.rows) < 3:
        raise InputError("it lists fewer than three corners, and is no file of shapes; check it")
    features, notes = [Feature(shapely.Polygon(table.points()), None)], table.warnings
    named = {True: DEGREES, False: "metres", None: None}[table.in_degrees]
    crs, assumed = find_crs(features, named, default_crs, notes)
    notes.append(f"a list of {len(table.rows):,} corners in {'degrees' if crs else 'metres'}")
    if crs and not any(table.headings) and not named:
        notes.append("the longitude is taken to come first; if not, head the columns lat and lon")
    return Shapes(features, (), crs, notes, assumed)


def infer_degrees(table: PointTable, points: Floats) -> bool:
    """Tell degrees from metres by the values, where the headings do not say."""
    # A row of zeros, for a node that has no position, must not hide that the rest are degrees.
    placed = points[points.any(axis=1)]
    placed = placed if len(placed) >= 3 else points
    if not any(looks_like_degrees(*p.min(0), *p.max(0)) for p in (placed, placed[:, ::-1])):
        return False
    if (points.round(2) == points).all():
        table.warnings.append("x and y look like longitude and latitude, but are read as metres")
        return False
    if axis_of(table.headings[table.axes[0]]) == "east":
        return True
    x, y = (column + 1 for column in table.axes)
    raise InputError(
        f"line {table.rows[0].line}: ({points[0, 0]:.10g}, {points[0, 1]:.10g}) and the rest "
        f"look like degrees, but no heading says so, nor which is which; {NAME_COLUMNS}: "
        f"lon={x},lat={y} or lat={x},lon={y} for degrees, and x={x},y={y} for metres"
    )
