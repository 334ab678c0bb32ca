"""Which columns of a positions file hold the ids and the coordinates."""

import re
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, listed
from wsnsim._core.settings import Settings, refuse
from wsnsim.io.geo.angles import SIDES, is_angle, side_of
from wsnsim.io.lengths import metres_in, split_length
from wsnsim.io.tables.headings import ColumnName, id_columns, numbered, place_of, words
from wsnsim.io.tables.numbers import is_number
from wsnsim.io.tables.text_table import Row

STATE_THEM = "state the columns (--node-columns, or the key `columns`)"
_NAME_THEM = f"head the columns id, x and y in metres, or id, lon and lat, or {STATE_THEM}"

_AXES = {
    "x": {"x"},
    "y": {"y"},
    "east": {"east", "easting", "westing", "ost", "rechtswert"},
    "north": {"north", "northing", "southing", "nord", "hochwert"},
    "lon": {"lon", "lng", "long", "longitude", "longitud", "längengrad"},
    "lat": {"lat", "latitude", "latitud", "breitengrad"},
}
_DEGREES = {"deg", "degree", "degrees"}
_OTHER_UNITS = {"px", "pixel", "pixels", "rad", "radians", "gon", "chain", "chains", "links"}
_SIGNS = {"positive", "pos", "negative", "neg", "minus", "is", "o"}
_HEMISPHERE = {"hemisphere", "hem", "hemi", "ref", "dir", "direction", "indicator", "ns", "ew"}
_FILLERS = {"pos", "position", "loc", "location", "coord", "coordinate", "node", "sensor", "in"}
_HEAD = 100


class PositionColumns(Settings):
    """The columns of a positions file, each by its heading or its number from 1."""

    id: ColumnName | None = Field(default=None, description="The node's id.", examples=["name"])
    x: ColumnName | None = Field(default=None, description="Metres east.", examples=[2])
    y: ColumnName | None = Field(default=None, description="Metres north.", examples=[3])
    lon: ColumnName | None = Field(default=None, description="Degrees east.", examples=[2])
    lat: ColumnName | None = Field(default=None, description="Degrees north.", examples=[3])

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        given = {key for key in ("x", "y", "lon", "lat") if getattr(self, key)}
        if given not in (set(), {"x", "y"}, {"lon", "lat"}):
            refuse(min(given), "needs just its own partner; give x and y, or lon and lat")
        return self


class Columns(NamedTuple):
    """Places from 0, and the headings, which are empty if the file has none."""

    id: int | None
    x: int
    y: int
    unit: Literal["metres", "degrees", "compass", "unknown"]
    """With "compass", the headings say which way each axis points, but not in what unit."""
    headings: list[str]
    metres: tuple[float, float] = (1.0, 1.0)
    """In one unit of x, and of y."""
    sides: tuple[int, int] = (1, 1)
    """-1 for an axis that is headed as west or south."""


def find_columns(
    rows: list[Row], stated: PositionColumns, prefer_degrees: bool, warnings: list[str]
) -> tuple[Columns, list[Row]]:
    """Return the columns, and the rows below any header."""
    for start, header in enumerate(rows[:_HEAD]):
        if header.comment and not _heads(header, rows[start + 1 : start + _HEAD]):
            continue
        if stated.x or stated.lon:
            columns = _as_stated(header, rows[start + 1 : start + 3], stated)
        else:
            columns = _by_heading(header, prefer_degrees)
        if columns:
            body, units = _below(header, rows, columns)
            columns = _with_units(columns, units)
            place = place_of(stated.id, header.cells) if stated.id else _ids(columns, warnings)
            return _distinct(columns._replace(id=place)), body
    return _by_order(rows, stated, warnings)


def _by_heading(header: Row, prefer_degrees: bool) -> Columns | None:
    axes = [_axis(cell) for cell in header.cells]
    for k, cell in enumerate(header.cells):  # such as lat_ref, beside lat
        if axes[k] and axes.count(axes[k]) > 1 and _HEMISPHERE & set(words(cell)):
            axes[k] = None
    pairs = [("x", "y"), ("east", "north")]
    pairs.insert(0 if prefer_degrees else 2, ("lon", "lat"))
    for first, second in (pair for pair in pairs if set(pair) <= set(axes)):
        if axes.count(first) > 1 or axes.count(second) > 1:
            raise InputError(f"line {header.line} names {first} or {second} twice; {STATE_THEM}")
        x, y = axes.index(first), axes.index(second)
        said = {*words(header.cells[x]), *words(header.cells[y])}
        if any(split_length(header.cells[k])[1] for k in (x, y)):
            return Columns(None, x, y, "metres", header.cells)
        if first == "lon" or said & _DEGREES:
            return Columns(None, x, y, "degrees", header.cells)
        return Columns(None, x, y, "compass" if first == "east" else "unknown", header.cells)
    return None


def _axis(heading: str) -> str | None:
    """Return the axis of a heading such as "X (m)", "pos_y", "GPS latitude" or "UTM_east"."""
    said = set(split_length(heading)[0]) - _FILLERS - _DEGREES - _OTHER_UNITS
    if said & (_AXES["lon"] | _AXES["lat"]):
        said -= {*SIDES[0], *SIDES[1], *_SIGNS}
    axes = [axis for axis, names in _AXES.items() if said & names]
    if len(axes) != 1 or len(said) > (1 if axes[0] in "xy" else 3):
        return None
    return axes[0]


def _with_units(columns: Columns, units: Row | None) -> Columns:
    """Return `columns` with what their headings, and any row of `units`, say of size and sign."""
    x, y = (
        f"{columns.headings[k]} {units.cell(k) if units else ''}" for k in (columns.x, columns.y)
    )
    for heading in x, y:
        if _OTHER_UNITS & set(words(heading)):
            raise InputError(
                f"the column {as_typed(heading.strip())} is not in metres or degrees; convert it"
            )
    sides = side_of(x, 0), side_of(y, 1)
    along, across = split_length(x)[1], split_length(y)[1]
    if columns.unit == "degrees" or not (either := along or across):
        return columns._replace(sides=sides)
    return columns._replace(unit="metres", metres=(along or either, across or either), sides=sides)


def hemisphere_column(columns: Columns, body: list[Row], axis: int) -> int | None:
    """Return the column that has E or W (`axis` 0), or N or S, for each row, as GPS units write."""
    for k, heading in enumerate(columns.headings):
        said = set(words(heading))
        is_next = k - 1 == (columns.x, columns.y)[axis]
        is_named = said & _HEMISPHERE or said <= SIDES[axis].keys()
        is_its = is_next or said & (_AXES[("lon", "lat")[axis]] | {"hemisphere", "ns", "ew"})
        if is_named and is_its and all(row.cell(k).lower() in SIDES[axis] for row in body):
            return k
    return None


def _as_stated(header: Row, below: list[Row], stated: PositionColumns) -> Columns | None:
    """Take a row as the header if it has the stated headings, or text above the stated numbers."""
    names = [name for name in (stated.x, stated.y, stated.lon, stated.lat) if name]
    known = {cell.lower() for cell in header.cells}
    if not all(
        name.lower() in known if isinstance(name, str) else name <= len(header.cells)
        for name in names
    ):
        return None
    x, y = (place_of(name, header.cells) for name in names)
    if any(is_number(header.cells[k]) for k in (x, y)) or not any(
        _has_point(r, x, y) for r in below
    ):
        return None
    return Columns(None, x, y, "metres" if stated.x else "degrees", header.cells)


def _below(header: Row, rows: list[Row], columns: Columns) -> tuple[list[Row], Row | None]:
    """Return the rows below a header, without its repeats, and apart from them any of units."""
    start = rows.index(header)
    for row in rows[:start]:
        if _has_point(row, columns.x, columns.y) and not row.comment:
            raise InputError(f"line {row.line} is above the header; move the header to the top")
    body = [row for row in rows[start + 1 :] if row.cells != header.cells]
    unit = body[0].cell(columns.x).strip("()[]") if body else ""
    is_angular = (unit == "°" or words(unit)) and set(words(unit)) <= {*_DEGREES, *SIDES[0]}
    # A node that has a dash for its place still has an id.
    is_dash = unit == "-" and len(set(body[0].cells) - {""}) == 1
    if is_dash or (
        is_angular if columns.unit == "degrees" else unit[:1].isalpha() and metres_in(unit)
    ):
        return body[1:], body[0]
    return body, None


def _ids(columns: Columns, warnings: list[str]) -> int | None:
    """Find the ids by their heading, or else take the first column that could hold them."""
    headings = columns.headings
    free = [k for k in range(len(headings)) if k not in (columns.x, columns.y)]
    if named := [free[k] for k in id_columns([headings[k] for k in free])]:
        if len(named) > 1:
            chosen, *rest = (as_typed(headings[k]) for k in named)
            warnings.append(f"{chosen} gives the ids; for {listed(rest)}, {STATE_THEM}")
        return named[0]
    unfit = {"z", "height", "elevation", "altitude", "role"}
    others = [k for k in free if not unfit & set(words(headings[k])) and not _axis(headings[k])]
    if not others:
        return None
    column = next((k for k in others if words(headings[k])), others[0])
    if column > min(columns.x, columns.y):
        warnings.append("no column is named id, so the nodes are numbered from 0")
        return None
    if len(others) > 1:
        warnings.append(f"no column is named id, so {as_typed(headings[column])} gives the ids")
    return column


def _heads(comment: Row, below: list[Row]) -> bool:
    """Say whether a comment is a header, as `numpy.savetxt` writes one."""
    following = next((row for row in below if not row.comment), comment)
    return len(following.cells) == len(comment.cells) and any(map(is_number, following.cells))


def _by_order(
    rows: list[Row], stated: PositionColumns, warnings: list[str]
) -> tuple[Columns, list[Row]]:
    """With no header, take the columns whose numbers are stated, or three as id, x and y."""
    plain = [row for row in rows if not row.comment]
    first = next((row for row in plain if sum(map(is_number, row.cells)) >= 2), None)
    if first is None:
        return Columns(0, 1, 2, "unknown", [""] * 3), rows
    above, titles = rows[: rows.index(first)], set()
    for name in (name for _, name in stated if isinstance(name, str)):
        place_of(name, max(above or [first], key=lambda row: len(row.cells)).cells)
    for row in above:
        is_text = not row.comment and not any(map(is_number, row.cells))
        angles = {"lon", "lat"} & {_axis(word) for cell in row.cells for word in words(cell)}
        if (angles and not stated.lon) or (is_text and len(row.cells) == len(first.cells)):
            raise InputError(f"line {row.line} has the columns {listed(row.cells)}; {_NAME_THEM}")
        if is_text:
            titles.add(row.line)
            warnings.append(f"line {row.line} has no position, and was skipped as a title")
    body = [row for row in rows if row.line not in titles]
    if not (stated.x or stated.lon):
        _require_three(first, plain, stated)
        return Columns(0, 1, 2, "unknown", [""] * 3), body
    blank = [""] * max(len(row.cells) for row in body)
    x, y = (place_of(name, blank) for name in (stated.x, stated.y, stated.lon, stated.lat) if name)
    place = place_of(stated.id, blank) if stated.id else None if 0 in (x, y) else 0
    return _distinct(Columns(place, x, y, "metres" if stated.x else "degrees", blank)), body


def _require_three(first: Row, rows: list[Row], stated: PositionColumns) -> None:
    if (
        len(first.cells) > 3
        or all(len(row.cells) < 3 for row in rows)
        or stated.id not in (None, 1)
    ):
        raise InputError(
            f"line {first.line} has {len(first.cells)} values and there is no header "
            f"({numbered(first.cells)}); {_NAME_THEM}"
        )
    for row in rows:
        fraction = re.fullmatch(r"-?\d+[.,](\d+)", row.cells[0])
        if fraction and (fraction[1].strip("0") or row.cell(2).isdigit()):
            raise InputError(f"line {row.line} could be id, x, y or x, y, z; {_NAME_THEM}")


def _distinct(columns: Columns) -> Columns:
    if len({columns.id, columns.x, columns.y}) < 3:
        raise InputError("one column is stated for two things; give each its own")
    return columns


def _has_point(row: Row, x: int, y: int) -> bool:
    return is_angle(row.cell(x)) and is_angle(row.cell(y))
