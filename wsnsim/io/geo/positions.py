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
from wsnsim.io.geo.coordinates import SIDES, find_outliers, is_angle, read_angles
from wsnsim.io.geo.outline import is_geojson, read_outline
from wsnsim.io.geo.position_columns import (
    STATE_THEM,
    PositionColumns,
    PositionSchema,
    find_schema,
    hemisphere_column,
)
from wsnsim.io.ids import as_ids, is_plain
from wsnsim.io.tables.headings import column_index, column_name, id_columns
from wsnsim.io.tables.numbers import is_number, read_numbers
from wsnsim.io.tables.table import Row, Table, TextTable, refuse_totals
from wsnsim.io.text import InputFile

_ROLES = {"sensor", "relay", "base"}
_DASHES = {"-", "–", "—"}


@dataclass(frozen=True)
class PositionsReading:
    """The nodes of a file in its order, with their points as it gives them."""

    nodes: Nodes
    crs: str | None
    """None for plain metres, EPSG:4326 for longitude and latitude, or what GeoJSON names."""
    has_ids: bool
    """If not, the nodes are numbered from 0."""
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]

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
        source, stated = TextTable.of(file), columns or PositionColumns()
        if is_geojson(source.text):
            return _from_geojson(source.text, stated, default_crs)
        lines = source.text.count("\n") - source.text.count("\n\n")
        limits.require_at_most(limits.NODES + 1_000, lines, "it", "lines", "list fewer nodes")
        warnings = list(source.warnings)
        table, schema, rows = find_schema(source, stated, prefer_degrees, warnings)
        rows = _node_rows(table, schema, rows, warnings)
        points = _points(schema, rows, source.separator)
        crs = _crs(points, rows, schema, warnings)
        _require_in_range(points, rows, crs)
        nodes = _as_nodes(points, crs, rows, schema.headings, schema.id, "line", warnings)
    inferred = (_summary(schema, len(nodes), crs),)
    return PositionsReading(nodes, crs, schema.id is not None, inferred, tuple(warnings))


def _from_geojson(text: str, stated: PositionColumns, default_crs: DefaultCrs) -> PositionsReading:
    """Read points, whose properties are taken as the columns of a table."""
    plan = read_outline(text, enclosing=False, default_crs=default_crs)
    shapes = [feature.geometry for feature in plan.features]
    warnings: list[str] = []
    # A feature with no geometry is no part of a plan, but here it is a node that has no position.
    for index, member in enumerate(json.loads(text).get("features") or ()):
        if isinstance(member, dict) and member.get("geometry", True) is None:
            shapes.insert(index, None)
    for number, shape in enumerate(shapes, 1):
        if not isinstance(shape, shapely.Point) or shape.is_empty:
            raise InputError(f"feature {number} is not one point; give a Point for each node")
    properties = [feature.properties or {} for feature in plan.features]
    headings = list(properties[0])
    rows = [
        Row(number, ["" if own.get(key) is None else str(own[key]) for key in headings])
        for number, own in enumerate(properties, 1)
    ]
    id_ = column_index(stated.id, headings) if stated.id else next(iter(id_columns(headings)), None)
    nodes = _as_nodes(
        shapely.get_coordinates(shapes), plan.crs, rows, headings, id_, "feature", warnings
    )
    system = {None: "metres", DEGREES: "degrees"}.get(plan.crs, plan.crs)
    named = "numbered from 0" if id_ is None else f"id from {as_typed(headings[id_])}"
    inferred = (f"{counted(len(nodes), 'GeoJSON point')} in {system}: {named}", *plan.inferred)
    return PositionsReading(nodes, plan.crs, id_ is not None, inferred, tuple(warnings))


def _node_rows(
    table: Table, schema: PositionSchema, rows: list[Row], warnings: list[str]
) -> list[Row]:
    """Leave out comments, and the places out of use that have a dash for an id. Check the rest."""
    for row in rows:
        if row.comment == "#" and all(is_number(row.cell(k)) for k in schema.axes):
            raise InputError(
                f"line {row.line} could be a comment or a node; put a space after the # to leave "
                "it out, or the id in quotes to keep it"
            )
    in_degrees, nodes = schema.unit == "degrees", [row for row in rows if not row.comment]
    if schema.id is not None and (unused := [r for r in nodes if r.cell(schema.id) in _DASHES]):
        nodes = [row for row in nodes if row.cell(schema.id) not in _DASHES]
        count = counted(len(unused), "row")
        warnings.append(f"left out {count} with a dash for an id, from line {unused[0].line}")
    if not nodes:
        raise InputError("it lists no nodes; give a row of id, x and y for each")
    for row in nodes:
        table.require_width(row, len(schema.headings))
        for axis, column in zip(("lon", "lat") if in_degrees else "xy", schema.axes, strict=True):
            if not (is_angle if in_degrees else is_number)(cell := row.cell(column)):
                fault = f"= {as_typed(cell)} is not a finite number" if cell else "is missing"
                raise InputError(
                    f"line {row.line}: {axis} {fault}; give it in "
                    f"{'decimal degrees' if in_degrees else 'metres'}, or remove the line"
                )
    return nodes


def _points(schema: PositionSchema, rows: list[Row], separator: str) -> Floats:
    if schema.unit != "degrees":
        cells = [(row.line, row.cells[column]) for row in rows for column in schema.axes]
        numbers = np.reshape(read_numbers(cells, separator), (-1, 2))
        with np.errstate(over="ignore"):
            return numbers * schema.metres * schema.sides + 0.0
    axes = []
    for axis, (column, side) in enumerate(zip(schema.axes, schema.sides, strict=True)):
        axes.append(read_angles([(row.line, row.cells[column]) for row in rows], axis, side))
        if (k := hemisphere_column(schema, rows, axis)) is not None:
            axes[axis] = np.abs(axes[axis]) * [SIDES[axis][row.cells[k].lower()] for row in rows]
    return np.column_stack(axes)


def _crs(
    points: Floats, rows: list[Row], schema: PositionSchema, warnings: list[str]
) -> str | None:
    """Tell degrees from metres, by the headings or else by the values."""
    if schema.unit in ("degrees", "metres"):
        return DEGREES if schema.unit == "degrees" else None
    # A row of zeros, for a node that has no position, must not hide that the rest are degrees.
    placed = points[points.any(axis=1)]
    placed = placed if len(placed) >= 3 else points
    either_order = placed, placed[:, ::-1]
    if not any(looks_like_degrees(*p.min(axis=0), *p.max(axis=0)) for p in either_order):
        return None
    if not any(re.search(r"[.,]\d{2}\d*[1-9]", row.cells[k]) for row in rows for k in schema.axes):
        warnings.append("x and y look like longitude and latitude, but are taken as metres")
        return None
    if schema.unit == "compass":
        return DEGREES
    x, y = (column + 1 for column in schema.axes)
    raise InputError(
        f"line {rows[0].line}: ({points[0, 0]:.10g}, {points[0, 1]:.10g}) and the rest look like "
        f"degrees, but no heading says so, nor which is which; {STATE_THEM}: lon={x},lat={y} or "
        f"lat={x},lon={y} for degrees, and x={x},y={y} for metres"
    )


def _require_in_range(points: Floats, rows: list[Row], crs: str | None) -> None:
    if (far := np.abs(points).max(axis=1) > LARGEST).any():
        line = rows[far.argmax()].line
        raise InputError(f"line {line} is over {LARGEST:g} m from the origin; correct it")
    for name, axis, low, high in (
        [("latitude", 1, -90, 90), ("longitude", 0, -180, 360)] if crs else ()
    ):
        for k in np.flatnonzero((points[:, axis] < low) | (points[:, axis] > high)):
            raise InputError(
                f"line {rows[k].line}: the {name} {points[k, axis]:,.10g} is not from {low} to "
                f"{high}; correct it, or if the columns are swapped or in metres, {STATE_THEM}"
            )


def _as_nodes(
    points: Floats,
    crs: str | None,
    rows: list[Row],
    headings: list[str],
    id_: int | None,
    noun: str,
    warnings: list[str],
) -> Nodes:
    """Add the ids in the column `id_` and any roles. Messages call a row by `noun`."""
    limits.require_at_most(limits.NODES, len(rows), "it", "nodes", "list fewer")
    ids = tuple(range(len(rows))) if id_ is None else _ids(rows, id_, noun)
    outliers, distances = find_outliers(points, in_degrees=crs == DEGREES)
    if outliers.any():
        first, *others = np.flatnonzero(outliers)
        (x, y), far = points[first], f"{distances[first] / 1000:,.0f} km from the rest"
        also = f" (and likewise {listed([f'{noun} {rows[k].line}' for k in others], 5)})"
        raise InputError(
            f"{noun} {rows[first].line}: node {as_typed(ids[first])} is at ({x:.10g}, {y:.10g}), "
            f"{'in the open sea' if outliers.all() else far}{also if others else ''}, so its "
            f"position is missing or mistyped; correct it, or remove the {noun}"
        )
    columns = [k for k, heading in enumerate(headings) if heading.lower() == "role"]
    roles = tuple(row.cell(k).lower() for k in columns[:1] for row in rows)
    if (unknown := sorted(set(roles) - _ROLES)) and not _ROLES.isdisjoint(roles):
        warnings.append(
            f"the roles are not used, as {as_typed(unknown[0])} is not sensor, relay or base"
        )
    return Nodes(ids, points, roles if roles and not unknown else None)


def _ids(rows: list[Row], column: int, noun: str) -> tuple[NodeId, ...]:
    ids = as_ids(row.cell(column).rstrip(",;") for row in rows)
    refuse_totals(rows, column)
    lines: dict[NodeId, int] = {}
    for row, name in zip(rows, ids, strict=True):
        if not is_plain(name):
            fault = "holds a control character" if name else "is missing"
            raise InputError(f"{noun} {row.line}: the id {fault}; give each node a plain name")
        if lines.setdefault(name, row.line) != row.line:
            raise InputError(
                f"{noun}s {lines[name]} and {row.line} both have the id {as_typed(name)}; give "
                "each node its own"
            )
    return ids


def _summary(schema: PositionSchema, count: int, crs: str | None) -> str:
    roles = ("id", *(("longitude", "latitude") if crs else "xy"))
    parts = [
        f"{role} from {column_name(k, schema.headings)}"
        for role, k in zip(roles, (schema.id, *schema.axes), strict=True)
        if k is not None
    ]
    if schema.metres != (1, 1):
        sizes = dict.fromkeys(f"{size:.7g} m" for size in schema.metres)
        parts.append(f"converted from units of {' and '.join(sizes)}")
    if -1 in schema.sides:
        parts.append("with west and south as negative")
    return f"{counted(count, 'position')} in {'degrees' if crs else 'metres'}: {', '.join(parts)}"
