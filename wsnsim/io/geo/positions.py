"""A positions file: for each node an id, and metres or degrees."""

import json
import re
from dataclasses import dataclass

import numpy as np
import shapely

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed, counted, listed
from wsnsim._core.settings import LARGEST
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import DEGREES, DefaultCrs, looks_like_degrees
from wsnsim.io.geo.angles import SIDES, is_angle, read_angles
from wsnsim.io.geo.outline import is_geojson, read_outline
from wsnsim.io.geo.position_columns import (
    STATE_THEM,
    Columns,
    PositionColumns,
    find_columns,
    hemisphere_column,
)
from wsnsim.io.geo.strays import find_strays
from wsnsim.io.ids import as_ids, is_plain
from wsnsim.io.tables.headings import id_columns, place_of
from wsnsim.io.tables.numbers import is_number, read_numbers
from wsnsim.io.tables.text_table import Row, TextTable, refuse_totals
from wsnsim.io.text import InputFile

_ROLES = {"sensor", "relay", "base"}
_NO_ID = {"-", "–", "—"}
_MOST_PROPERTIES = 200


@dataclass(frozen=True)
class PositionsReading:
    """The nodes of a file in its order, with their points as it gives them."""

    nodes: Nodes
    crs: str | None
    """None for plain metres, EPSG:4326 for longitude and latitude, or what GeoJSON names."""
    has_ids: bool
    """If not, the nodes are numbered from 0."""
    inferred: tuple[str, ...]
    warnings: tuple[str, ...] = ()

    @property
    def points(self) -> Floats:
        """The nodes' coordinates in `crs`."""
        return self.nodes.positions


def read_positions(
    file: InputFile,
    columns: PositionColumns | None = None,
    *,
    prefer_degrees: bool = False,
    default_crs: DefaultCrs = "degrees",
) -> PositionsReading:
    """Read a row or a GeoJSON point for each node. Errors name the file.

    A file with both metres and degrees gives its metres, unless `prefer_degrees`.
    """
    with error_context(str(file.path)):
        sheet = TextTable.of(file)
        if is_geojson(sheet.text):
            return _from_geojson(file.text(), columns or PositionColumns(), default_crs)
        lines = sheet.text.count("\n") - sheet.text.count("\n\n")
        limits.require_at_most(limits.NODES + 1_000, lines, "it", "lines", "list fewer nodes")
        rows = sheet.all_rows()
        warnings = list(sheet.warnings)
        found, body = find_columns(rows, columns or PositionColumns(), prefer_degrees, warnings)
        limits.require_at_most(limits.NODES, len(body), "it", "nodes", "list fewer")
        body = _named(body, found, warnings)
        body = [row for row in body if _is_node(row, found, sheet.separator)]
        if not body:
            raise InputError("it lists no nodes; give a row of id, x and y for each")
        if found.unit == "degrees":
            points = np.column_stack([_angles(body, found, axis) for axis in (0, 1)])
        else:
            cells = [(row.line, row.cells[column]) for row in body for column in (found.x, found.y)]
            numbers = np.reshape(read_numbers(cells, sheet.separator), (-1, 2))
            with np.errstate(over="ignore"):
                points = numbers * found.metres * found.sides + 0.0
        ids = tuple(range(len(body))) if found.id is None else _ids(body, found.id)
        crs = _system(points, body, found, warnings)
        _require_in_range(points, body, crs)
        _require_together(points, body, ids, crs)
    roles, inferred = _roles(body, found.headings), (_summary(found, len(ids), crs),)
    return PositionsReading(
        Nodes(ids, points, roles), crs, found.id is not None, inferred, tuple(warnings)
    )


def _from_geojson(text: str, stated: PositionColumns, default_crs: DefaultCrs) -> PositionsReading:
    """Read points, whose properties are taken as the columns of a table."""
    plan = read_outline(text, enclosing=False, default_crs=default_crs)
    limits.require_at_most(limits.NODES, len(plan.features), "it", "nodes", "list fewer")
    # A feature with no geometry is no part of a plan, but here it is a node that has no position.
    document = json.loads(text)
    members = document["features"] if document["type"] == "FeatureCollection" else ()
    for number, member in enumerate(members, 1):
        if member and member.get("geometry", True) is None:
            raise InputError(f"feature {number} is not one point; give a Point for each node")
    for number, (shape, *_) in enumerate(plan.features, 1):
        if not isinstance(shape, shapely.Point) or shape.is_empty:
            raise InputError(f"feature {number} is not one point; give a Point for each node")
    tables = [feature.properties or {} for feature in plan.features]
    headings = list(tables[0])[:_MOST_PROPERTIES]
    body = [
        Row(number, ["" if table.get(key) is None else str(table[key]) for key in headings], "")
        for number, table in enumerate(tables, 1)
    ]
    points = shapely.get_coordinates([feature.geometry for feature in plan.features])
    column = place_of(stated.id, headings) if stated.id else next(iter(id_columns(headings)), None)
    ids = tuple(range(len(body))) if column is None else _ids(body, column, "feature")
    _require_together(points, body, ids, plan.crs, "feature")
    system = {None: "metres", DEGREES: "degrees"}.get(plan.crs, plan.crs)
    named = "numbered from 0" if column is None else f"id from {as_typed(headings[column])}"
    inferred = (f"{counted(len(ids), 'GeoJSON point')} in {system}: {named}", *plan.inferred)
    return PositionsReading(
        Nodes(ids, points, _roles(body, headings)), plan.crs, column is not None, inferred
    )


def _angles(body: list[Row], columns: Columns, axis: int) -> Floats:
    column = (columns.x, columns.y)[axis]
    cells = [(row.line, row.cells[column]) for row in body]
    degrees = read_angles(cells, axis, columns.sides[axis])
    if (letters := hemisphere_column(columns, body, axis)) is None:
        return degrees
    return np.abs(degrees) * [SIDES[axis][row.cells[letters].lower()] for row in body]


def _named(body: list[Row], columns: Columns, warnings: list[str]) -> list[Row]:
    """Leave out the rows that have a dash for an id, as places that are out of use do."""
    if columns.id is None:
        return body
    if lines := [row.line for row in body if row.cell(columns.id) in _NO_ID and not row.comment]:
        warnings.append(
            f"left out {counted(len(lines), 'row')} with a dash for an id, from line {lines[0]}"
        )
    return [row for row in body if row.cell(columns.id) not in _NO_ID]


def _is_node(row: Row, columns: Columns, separator: str) -> bool:
    """Return True for a sound row and False for a comment. Refuse anything else."""
    if row.comment:
        if row.comment == "#" and is_number(row.cell(columns.x)) and is_number(row.cell(columns.y)):
            raise InputError(
                f"line {row.line} could be a comment or a node; put a space after the # to leave "
                "it out, or the id in quotes to keep it"
            )
        return False
    count, width = len(row.cells), len(columns.headings)
    if row.misfits(width, separator):
        raise InputError(
            f"line {row.line} has {counted(count, 'value')}, not {width}; give one for "
            "each column, and put any that holds the separator in quotes"
        )
    in_degrees = columns.unit == "degrees"
    for axis, column in zip(
        ("lon", "lat") if in_degrees else "xy", (columns.x, columns.y), strict=True
    ):
        cell = row.cell(column)
        if not (is_angle if in_degrees else is_number)(cell):
            fault = f"= {as_typed(cell)} is not a finite number" if cell else "is missing"
            raise InputError(
                f"line {row.line}: {axis} {fault}; give it in "
                f"{'decimal degrees' if in_degrees else 'metres'}, or remove the line"
            )
    return True


def _system(points: Floats, body: list[Row], columns: Columns, warnings: list[str]) -> str | None:
    """Tell degrees from metres, by the headings or else by the values."""
    if columns.unit in ("degrees", "metres"):
        return DEGREES if columns.unit == "degrees" else None
    # A row of zeros, for a node that has no position, must not hide that the rest are degrees.
    placed = points[points.any(axis=1)]
    placed = placed if len(placed) >= 3 else points
    # Any order of longitude and latitude is in doubt.
    orders = placed, placed[:, ::-1]
    if not any(looks_like_degrees(*p.min(axis=0), *p.max(axis=0)) for p in orders):
        return None
    finely = (
        re.search(r"[.,]\d{2}\d*[1-9]", row.cells[k])
        for row in body
        for k in (columns.x, columns.y)
    )
    if not any(finely):
        warnings.append("x and y look like longitude and latitude, but are taken as metres")
        return None
    if columns.unit == "compass":
        return DEGREES
    x, y = columns.x + 1, columns.y + 1
    raise InputError(
        f"line {body[0].line}: ({points[0, 0]:.10g}, {points[0, 1]:.10g}) and the rest look like "
        f"degrees, but no heading says so, nor which is which; {STATE_THEM}: lon={x},lat={y} or "
        f"lat={x},lon={y} for degrees, and x={x},y={y} for metres"
    )


def _require_in_range(points: Floats, body: list[Row], crs: str | None) -> None:
    if (far := np.abs(points).max(axis=1) > LARGEST).any():
        line = body[far.argmax()].line
        raise InputError(f"line {line} is over {LARGEST:g} m from the origin; correct it")
    if crs is None:
        return
    for name, axis, low, high in ("latitude", 1, -90, 90), ("longitude", 0, -180, 360):
        for row in np.flatnonzero((points[:, axis] < low) | (points[:, axis] > high)):
            raise InputError(
                f"line {body[row].line}: the {name} {points[row, axis]:,.10g} is not from {low} to "
                f"{high}; correct it, or if the columns are swapped or in metres, {STATE_THEM}"
            )


def _require_together(
    points: Floats, body: list[Row], ids: tuple[NodeId, ...], crs: str | None, noun: str = "line"
) -> None:
    strays, distances = find_strays(points, in_degrees=crs == DEGREES)
    if not strays.any():
        return
    first, *others = np.flatnonzero(strays)
    where = (
        "in the open sea" if strays.all() else f"{distances[first] / 1000:,.0f} km from the rest"
    )
    also = f" (and likewise {listed([f'{noun} {body[k].line}' for k in others], 5)})"
    raise InputError(
        f"{noun} {body[first].line}: node {as_typed(ids[first])} is at ({points[first, 0]:.10g}, "
        f"{points[first, 1]:.10g}), {where}{also if others else ''}, so its position is missing "
        f"or mistyped; correct it, or remove the {noun}"
    )


def _ids(body: list[Row], column: int, noun: str = "line") -> tuple[NodeId, ...]:
    ids = as_ids(row.cell(column).rstrip(",;") for row in body)
    refuse_totals(body, column)
    lines: dict[NodeId, int] = {}
    for row, name in zip(body, ids, strict=True):
        if not is_plain(name):
            fault = "holds a control character" if name else "is missing"
            raise InputError(f"{noun} {row.line}: the id {fault}; give each node a plain name")
        if lines.setdefault(name, row.line) != row.line:
            raise InputError(
                f"{noun}s {lines[name]} and {row.line} both have the id {as_typed(name)}; give "
                "each node its own"
            )
    return ids


def _roles(body: list[Row], headings: list[str]) -> tuple[str, ...] | None:
    for column, heading in enumerate(headings):
        if heading.lower() == "role":
            roles = tuple(row.cell(column).lower() for row in body)
            return roles if set(roles) <= _ROLES else None
    return None


def _summary(columns: Columns, count: int, crs: str | None) -> str:
    roles = ("id", *(("longitude", "latitude") if crs else "xy"))
    named = [
        f"{role} from {as_typed(columns.headings[k]) if columns.headings[k] else f'column {k + 1}'}"
        for role, k in zip(roles, (columns.id, columns.x, columns.y), strict=True)
        if k is not None
    ]
    if columns.metres != (1, 1):
        sizes = dict.fromkeys(f"{size:.7g} m" for size in columns.metres)
        named.append(f"converted from units of {' and '.join(sizes)}")
    if -1 in columns.sides:
        named.append("with west and south as negative")
    return f"{counted(count, 'position')} in {'degrees' if crs else 'metres'}: {', '.join(named)}"
