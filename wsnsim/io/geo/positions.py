"""A positions file: for each node an id, metres or degrees, and perhaps a height and more."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import shapely

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.geometry.heights import HIGHEST
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import DEGREES, DefaultCrs
from wsnsim.io.geo.coordinates import NAME_COLUMNS, axis_of, is_z, length_unit, require_plausible
from wsnsim.io.geo.layers import Purpose, Shapes, read_shapes
from wsnsim.io.geo.point_table import PointTable, PositionColumns, infer_degrees, read_point_table
from wsnsim.io.ids import as_ids, is_plain, require_ids, unmarked
from wsnsim.io.tables.headings import (
    best_matches,
    column_index,
    column_name,
    id_columns,
    require_distinct,
    words,
)
from wsnsim.io.tables.numbers import MISSING, is_number, read_numbers
from wsnsim.io.tables.table import Row, left_out, refuse_totals
from wsnsim.io.text import InputFile

_POSITIONS = Purpose("the positions", (0,), ("logger|sensor|station|node|probe|thermo|fühler",))
_ROLES = {"sensor", "relay", "base"}
_NAMES = ("name", "(station|site|sensor|logger|node|place|location) ?name", "label")
_POWER = {"battery", "mains"}
_NOT_IDS = {"z", "height", "elevation", "altitude", "role", "power", "layer", "time", "date"}
_HIGH_FOR_THE_LOWEST = 100.0
"""Metres. If every node is above this, z is more likely to count from the sea."""


@dataclass(frozen=True)
class PositionsReading:
    """The nodes of a file in its order, with their points as it gives them."""

    nodes: Nodes
    crs: str | None
    """None for plain metres, EPSG:4326 for longitude and latitude, or what the file names."""
    has_ids: bool
    """If not, the nodes are numbered from 0."""
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]
    others: tuple[tuple[str, tuple[str, ...]], ...]
    """The heading and the cells, as written, of each column but the ids and the coordinates."""

    @property
    def points(self) -> Floats:
        """The nodes' coordinates in `crs`, without any height."""
        return self.nodes.positions[:, :2]


def read_positions(
    file: InputFile,
    columns: PositionColumns | None = None,
    *,
    prefer_degrees: bool = False,
    default_crs: DefaultCrs = "degrees",
) -> PositionsReading:
    """Read a row of a table, or a point, for each node. The caller names the file in errors.

    A table with both metres and degrees gives its metres, unless `prefer_degrees`.
    """
    stated, shapes = columns or PositionColumns(), read_shapes(file, _POSITIONS, default_crs)
    table = _tabulate(shapes) if shapes else read_point_table(file, stated, prefer_degrees, [3])
    notes = shapes.inferred if shapes else []
    id_ = column_index(stated.id, table.headings) if stated.id else _find_ids(table)
    z = column_index(stated.z, table.headings) if stated.z else _find_z(table, id_, notes)
    require_distinct(taken := [id_, *table.axes, z])
    if id_ is not None:
        _drop_unused_rows(table, id_, [k for k in taken if k is not None])
    if not table.rows:
        raise InputError("it lists no nodes; give a row of id, x and y for each")
    limits.require_at_most(limits.NODES, len(table.rows), "it", "nodes", "list fewer")
    points = table.points()
    if table.in_degrees is None:
        table.in_degrees = infer_degrees(table, points)
    crs = shapes.crs if shapes else DEGREES if table.in_degrees else None

    ids: tuple[NodeId, ...] = tuple(range(len(points)))
    if id_ is not None:
        refuse_totals(table.rows, id_)
        ids = as_ids(cell.rstrip(",;") for cell in table.column(id_))
        require_ids(ids, [row.line for row in table.rows], table.noun)
    places = [f"{table.noun} {row.line}" for row in table.rows]
    require_plausible(points, ids, places, in_degrees=crs == DEGREES)
    names = "id", *(("longitude", "latitude") if table.in_degrees else "xy"), "z"
    parts = [
        f"{name} from {column_name(k, table.headings)}"
        for name, k in zip(names, taken, strict=True)
        if k is not None and not (shapes and k in table.axes)
    ]
    if z is not None:
        points = np.column_stack([points, heights := _read_heights(table, z)])
        low, high = heights.min(), heights.max()
        parts[-1] += f" ({low:g} to {high:g} m)" if low < high else f" (all {low:g} m)"
    if (size := table.metres()[0]) not in (None, 1):
        parts.append(f"converted from units of {size:.7g} m")
    system = {None: "metres", DEGREES: "degrees"}.get(crs, as_typed(crs))
    summary = f"{counted(len(ids), 'position')} in {system}: {', '.join(parts) or 'no ids'}"
    roles, values = _read_roles(table), _read_values(table, taken)
    nodes = Nodes(ids, points, roles, values, _read_power(table), _read_names(table, taken))
    if table.in_degrees:
        taken += [*table.angle_columns(0), *table.angle_columns(1)]
    others = ((it, tuple(table.column(k))) for k, it in enumerate(table.headings) if k not in taken)
    said = (summary, *notes), tuple(table.warnings)
    return PositionsReading(nodes, crs, id_ is not None, *said, tuple(others))


def _tabulate(shapes: Shapes) -> PointTable:
    """Return the points of a file of shapes, with their properties as columns."""
    headings = list(dict.fromkeys(key for it in shapes.features for key in it.properties))
    rows = []
    for number, (shape, _, properties) in enumerate(shapes.features, 1):
        if shapely.get_dimensions(shape) == 0:
            if len(point := shapely.get_coordinates(shape)) != 1:
                raise InputError(f"feature {number} is not one point; give a point for each node")
            cells = [*map(properties.get, headings), *point[0].tolist()]
            rows.append(Row(number, ["" if cell is None else str(cell).strip() for cell in cells]))
    if others := len(shapes.features) - len(rows):
        shapes.inferred.append(f"skipped {counted(others, 'feature')} other than points")
    axes = [len(headings), len(headings) + 1]
    return PointTable(rows, [*headings, "", ""], axes, in_degrees=False, noun="feature")


def _find_ids(table: PointTable) -> int | None:
    """Find the ids by their heading, or else take the first column that could hold them."""
    if not any(table.headings):
        return None if 0 in table.axes else 0
    free = {k: heading for k, heading in enumerate(table.headings) if k not in table.axes}
    if found := [list(free)[k] for k in id_columns(list(free.values()))]:
        chosen, *rest = (as_typed(free[k]) for k in found)
        if rest:
            table.warnings.append(f"{chosen} gives the ids; for {listed(rest)}, {NAME_COLUMNS}")
        return found[0]
    others = [k for k in free if _NOT_IDS.isdisjoint(words(free[k])) and not axis_of(free[k])]
    if not others:
        return None
    column = next((k for k in others if words(free[k])), others[0])
    cells = table.column(column)
    has_names = len(set(cells)) == len(cells) and not any(map(is_number, cells))
    if column > min(table.axes) or (table.noun == "feature" and not has_names):
        table.warnings.append("no column is named id, so the nodes are numbered from 0")
        return None
    if len(others) > 1:
        table.warnings.append(f"no column is named id, so {as_typed(free[column])} is used")
    return column


def _drop_unused_rows(table: PointTable, id_: int, columns: list[int]) -> None:
    """Leave out places that have a dash for an id, and rows that repeat a node, as a log's do."""
    unused = [row.line for row in table.rows if row.cell(id_) in ("-", "–", "—")]
    table.warnings += left_out(unused, "with a dash for an id")
    skipped, first = set(unused), dict[tuple[str, ...], Row]()
    columns += [*table.angle_columns(0), *table.angle_columns(1)]
    placed = {row.cell(id_) for row in table.rows if row.cell(table.axes[0])}
    for row in table.rows:
        is_blank = not any(map(row.cell, table.axes)) and row.cell(id_) in placed
        if row.line not in skipped and not is_blank:
            first.setdefault((row.cell(id_), *(_plain(row.cell(k)) for k in columns)), row)
    table.rows = list(first.values())


def _plain(cell: str) -> str:
    return cell.rstrip("0").rstrip(".") if "." in cell else cell


def _find_z(table: PointTable, id_: int | None, notes: list[str]) -> int | None:
    """Return the column that is headed z and has any number."""
    free = {k: heading for k, heading in enumerate(table.headings) if k not in (id_, *table.axes)}
    numeric = [k for k in free if any(is_number(row.cell(k)) for row in table.rows)]
    if len(found := [k for k in numeric if is_z(free[k])]) > 1:
        raise InputError(f"{len(found)} columns are headed z; {NAME_COLUMNS}")
    notes += [
        f"the column {as_typed(free[k])} is not taken as z; if it is the height above the floor "
        f"or ground, head it z, or {NAME_COLUMNS}"
        for k in numeric
        if not found and {"height", "depth"} & set(words(free[k]))
    ]
    return next(iter(found), None)


def _read_heights(table: PointTable, column: int) -> Floats:
    """Return the metres above the floor or ground. A column of depths counts downward."""
    remedy = "give every node's height above the floor or ground, or remove the column"
    heights, heading = table.numbers([column], "z", remedy)[:, 0], table.headings[column]
    # The unit of x and y holds for z too, unless it is one for distances, such as the kilometre.
    unit = length_unit(heading) or min(table.metres()[0] or 1.0, 1.0)
    for k in np.flatnonzero(np.abs(heights) > HIGHEST / unit).tolist():
        fault = f"z = {heights[k]:,.10g} is over {HIGHEST / 1000:g} km from the ground"
        raise InputError(f"{table.noun} {table.rows[k].line}: {fault}; {remedy}")
    heights = heights * (-unit if "depth" in words(heading) and heights.min() >= 0 else unit) + 0.0
    if heights.min() > _HIGH_FOR_THE_LOWEST:
        table.warnings.append(
            f"z is from {heights.min():g} to {heights.max():g} m, and is read as the height above "
            "the floor or ground; if it is above sea level, head it elevation"
        )
    return heights


def _read_values(table: PointTable, taken: Collection[int | None]) -> dict[str, Floats]:
    """Return the other columns that are mostly numbers, by heading, with NaN in any other cell."""
    values = {}
    for k, heading in enumerate(table.headings):
        cells = table.column(k)
        numeric = {row: cell for row, cell in enumerate(cells) if is_number(cell)}
        is_free = heading and k not in taken and table.headings.count(heading) == 1
        if is_free and 2 * len(numeric) > sum(cell.lower() not in MISSING for cell in cells):
            # Nobody may ask for this column, so its faults must not stop the reading.
            with suppress(InputError):
                column = np.full(len(cells), np.nan)
                column[list(numeric)] = read_numbers(list(numeric.items()), table.separator)
                values[heading] = column
    return values


def _words_under(table: PointTable, name: str) -> tuple[str, ...]:
    columns = [k for k, heading in enumerate(table.headings) if heading.lower() == name]
    return tuple(cell.lower() for k in columns[:1] for cell in table.column(k))


def _read_roles(table: PointTable) -> tuple[str, ...] | None:
    roles = _words_under(table, "role")
    if (unknown := sorted(set(roles) - _ROLES)) and not _ROLES.isdisjoint(roles):
        fault = f"{as_typed(unknown[0])} is not sensor, relay or base"
        table.warnings.append(f"no role is used, as {fault}")
    return roles if roles and not unknown else None


def _read_names(table: PointTable, taken: list[int | None]) -> tuple[str, ...] | None:
    """Read a column such as `name` or `Station name`, unless it gives the ids."""
    free = [k for k in range(len(table.headings)) if k not in taken]
    if not (found := best_matches([table.headings[k] for k in free], _NAMES)):
        return None
    cells = (" ".join(cell.split()) for cell in table.column(free[found[0]]))
    return tuple(unmarked(cell) if is_plain(cell) else "" for cell in cells)


def _read_power(table: PointTable) -> tuple[str, ...] | None:
    """Read the column `power`, unless it is about something else, such as dBm."""
    if _POWER.isdisjoint(cells := _words_under(table, "power")):
        return None
    for row, cell in zip(table.rows, cells, strict=True):
        if cell and cell not in _POWER:
            fault = f"power = {as_typed(cell)} is unknown"
            raise InputError(f"{table.noun} {row.line}: {fault}; write battery or mains")
    return tuple(cell or "battery" for cell in cells)
