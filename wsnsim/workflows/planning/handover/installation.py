"""The installer's table: where each node goes, whom it should hear, and how it is set."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from wsnsim._core.arrays import Floats, NodeId
from wsnsim.placement.mounts import Mount, mounts_at
from wsnsim.scenario.spaces import barriers_among, name_of
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.problem import DesignProblem

_MOST_NEIGHBOURS = 4
_LARGEST_BUILDING = 500.0
"""m. The edge of a larger site is no wall to measure from."""
_COMPASS = (
    "east",
    "north-east",
    "north",
    "north-west",
    "west",
    "south-west",
    "south",
    "south-east",
)
_TOUCHING = 1e-3
_ON_A_MOUNT = 0.02
"""m. A wall that is met so near a named mount goes by that name."""


def installation_table(
    planned: PlannedScenario, links: pd.DataFrame, data: xr.Dataset
) -> pd.DataFrame:
    """Return the contents of installation.csv, without the columns that no node has a value for."""
    problem, layout, positions = planned.problem, planned.installed, planned.table
    names, is_base = layout.labels, layout.values["base"]
    roles = np.where(is_base & layout.senses, "base and sensor", layout.all_roles)
    columns: dict[str, Any] = {
        "name": names,
        "role": np.where(is_base & ~layout.senses, "base", roles),
        "status": np.where(_is_kept(planned), "existing", "new") if layout.new.any() else "",
        "room": _rooms_at(layout.points, problem),
        "mount": [_mount_at(point, problem) for point in layout.points],
        **{
            name: positions[key].round(digits)
            for key, name, digits in [
                ("z", "height_m", 2),
                ("x", "x_m", 2),
                ("y", "y_m", 2),
                ("lat", "latitude", 7),
                ("lon", "longitude", 7),
            ]
            if key in positions
        },
        **pd.DataFrame(_from_walls(layout.points, problem), positions.index),
        **_neighbours(dict(zip(layout.ids, names, strict=True)), links, data),
        **_settings(planned),
    }
    table = pd.DataFrame(columns, positions.index)
    return table.loc[:, (table.notna() & table.ne("")).any()]


def named_rooms(problem: DesignProblem) -> list[tuple[str, shapely.Geometry]]:
    """Return the floor plan's rooms that have names, from the smallest.

    A room is an area, or else what the walls enclose around one named point.
    """
    environment, found, points = problem.environment, dict[Any, str](), {}
    for feature in problem.inputs.features:
        shape, name = feature.geometry, name_of(feature)
        if name and isinstance(shape, shapely.Point):
            points[shape] = name
        elif name and 0 < shape.area < 0.95 * environment.site.outline.area:
            is_wall = feature.type and barriers_among([feature])
            found |= {} if is_wall else {shapely.make_valid(shape): name}
    if points and (rooms := environment.rooms):
        inside = rooms.at(shapely.get_coordinates(list(points))).tolist()
        counts, named = Counter(inside), zip(inside, points.values(), strict=True)
        found |= {rooms.shapes[room]: name for room, name in named if counts[room] == 1}
    return [(found[shape], shape) for shape in sorted(found, key=lambda shape: shape.area)]


def _is_kept(planned: PlannedScenario) -> Any:
    return np.arange(len(planned.layout)) < planned.problem.inventory.existing


def _rooms_at(points: Floats, problem: DesignProblem) -> list[str]:
    names = np.full(len(points), "", object)
    for name, shape in reversed(named_rooms(problem)):
        names[shapely.intersects_xy(shape, points[:, :2])] = name
    return names.tolist()


def _mount_at(point: Floats, problem: DesignProblem) -> str:
    constraints = problem.constraints
    found = mounts_at(point, constraints.mounts, constraints.standoff)
    # A named mount on a wall says more than "wall" does.
    return next((mount.name for mount in sorted(found, key=lambda it: not it.is_named)), "")


def _from_walls(points: Floats, problem: DesignProblem) -> list[dict[str, Any]]:
    """Return for each point the nearest wall, and the nearest one at right angles to that way."""
    environment, site = problem.environment, problem.environment.site
    span = math.dist(site.outline.bounds[:2], site.outline.bounds[2:])
    drawn = shapely.make_valid([*problem.constraints.links.radio.walls, *environment.walls])
    if not (environment.walls or (environment.has_outline and span <= _LARGEST_BUILDING)):
        return [{}] * len(points)
    faces = np.where(shapely.area(drawn) > 0, shapely.boundary(drawn), drawn)
    edges = _edges([*faces, *[site.outline.boundary] * environment.has_outline])
    tree, rows = shapely.STRtree(edges), []
    mounts = [mount for mount in problem.constraints.mounts if mount.is_named]
    for point in points[:, :2]:
        row: dict[str, Any] = {"wall_1": "", "wall_1_m": np.nan, "wall_2": "", "wall_2_m": np.nan}
        for number, (metres, way) in enumerate(_two_walls(point, span, tree, site.outline), 1):
            row[f"wall_{number}"] = _wall_name(point + metres * way, way, mounts, site.outline)
            row[f"wall_{number}_m"] = round(metres, 2)
        rows.append(row)
    return rows


def _two_walls(
    point: Floats, span: float, tree: shapely.STRtree, outline: shapely.Geometry
) -> list[tuple[float, Floats]]:
    """Return the metres and the way to the nearest wall, and to the next along or across it."""
    edge = tree.geometries[tree.nearest(here := shapely.Point(point))]
    start, end = shapely.get_coordinates(edge)
    along = (end - start) / math.dist(start, end)
    across = np.array([-along[1], along[0]])
    step = shapely.get_coordinates(shapely.shortest_line(edge, here))[0] - point
    if (metres := math.hypot(*step)) > _TOUCHING:
        way = step / metres
    else:  # on the wall, which then lies away from the site
        way = (
            across if outline.contains(shapely.Point(point - 10 * _TOUCHING * across)) else -across
        )
    axis = min(along, across, key=lambda each: abs(each @ way))
    line = shapely.LineString([point - span * axis, point + span * axis])
    met = shapely.intersection(tree.geometries[tree.query(line, "intersects")], line)
    offsets = (shapely.get_coordinates(met[shapely.length(met) < _TOUCHING]) - point) @ axis
    if not len(offsets := offsets[np.abs(offsets) > _TOUCHING]):
        return [(metres, way)]
    least = offsets[np.abs(offsets).argmin()]
    return [(metres, way), (abs(float(least)), np.sign(least) * axis)]


def _edges(lines: list[shapely.Geometry]) -> np.ndarray:
    """Return the straight pieces of `lines`."""
    parts = shapely.get_parts(shapely.get_parts(lines))
    corners, owners = shapely.get_coordinates(parts, return_index=True)
    joined = (np.diff(owners) == 0) & np.diff(corners, axis=0).any(axis=1)
    return shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1)[joined])


def _wall_name(at: Floats, way: Floats, mounts: list[Mount], outline: shapely.Geometry) -> str:
    """Return a name such as "west wall", or "Rack A (to the west)" if it is a mount."""
    side = _COMPASS[round(math.atan2(way[1], way[0]) / (math.pi / 4)) % 8]
    point = shapely.Point(at)
    gaps = shapely.distance(point, [mount.shape for mount in mounts])
    if gaps.min(initial=np.inf) > _ON_A_MOUNT or outline.boundary.dwithin(point, _ON_A_MOUNT):
        return f"{side} wall"
    return f"{mounts[gaps.argmin()].name} (to the {side})"


def _neighbours(names: dict[NodeId, str], links: pd.DataFrame, data: xr.Dataset) -> dict[str, Any]:
    """Return each node's next hop and spare, and its routes and best links with their margins."""
    ids, hops = list(names), {}
    for column, variable in ("sends_to", "route_nodes"), ("spare", "spare_route_nodes"):
        pairs = data[variable].values.tolist()
        hops[column] = {ids[node]: ids[hop] for node, hop in pairs}
    heard: dict[NodeId, dict[NodeId, str]] = {name: {} for name in ids}
    best_first = links.sort_values(["margin_db", "distance_m"], ascending=[False, True])
    for a, b, metres, margin in best_first[["a", "b", "distance_m", "margin_db"]].itertuples(False):
        heard[a][b] = heard[b][a] = f"{metres:.1f} m" if math.isnan(margin) else f"{margin:.0f} dB"

    def describe(node: NodeId) -> str:
        routed = [each[node] for each in hops.values() if each.get(node) in heard[node]]
        shown = [*dict.fromkeys([*routed, *heard[node]])][:_MOST_NEIGHBOURS]
        return "; ".join(f"{names[other]} ({heard[node][other]})" for other in shown)

    columns = {
        key: [names[each[node]] if node in each else "" for node in ids]
        for key, each in hops.items()
    }
    return columns | {"neighbours": list(map(describe, ids))}


def _settings(planned: PlannedScenario) -> dict[str, Any]:
    layout, sections = planned.installed, planned.deployment.scenario.sections
    radio, energy = planned.problem.constraints.links.radio, sections.energy
    period = sections.timing.processing.mean / planned.problem.inventory.means(
        "timing.speed", layout
    )
    cells = f"{energy.cells_in_a_node} × {energy.cell_name}"
    is_base, rate = layout.values["base"], str(getattr(sections.radio, "spreading_factor", ""))
    return {
        "power": np.where(layout.mains | is_base, "mains", "battery" if energy.battery else cells),
        "period_s": np.where(layout.senses, period.round(3), np.nan),
        "tx_power_dbm": layout.ends.pick(radio.tx_power) + 0.0 if radio.propagation else np.nan,
        "spreading_factor": np.where(is_base, "", rate),
    }
