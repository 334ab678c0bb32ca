"""Mounts, which are the points, lines and areas that can hold a node, and the places on them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from wsnsim._core.arrays import Bools, Floats
from wsnsim.geometry.distance import distance
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.site import Site, longer_side

WALL = "wall"
"""The name of a site's own walls."""
HALF_A_WALL = 0.5
"""m. A mount that is drawn this deep in a wall stands for the wall's face."""
_MILLIMETRE = 1e-3
"""To which places are rounded."""


@dataclass(frozen=True, eq=False)
class Mount:
    """A wall, rack, column or lamp post, in plan view."""

    name: str
    shape: shapely.Geometry
    heights: tuple[float, ...] = ()
    """Those at which it can hold a node. On a flat site there are none."""
    mains: bool = False

    @property
    def is_named(self) -> bool:
        """Whether its name tells it from others."""
        return self.name not in ("", WALL)


def places_on(
    mounts: Sequence[Mount],
    site: Site,
    walls: shapely.Geometry,
    allows: Callable[[Floats], Bools],
    *,
    standoff: float,
    most: int,
) -> Nodes:
    """Return at `most` so many places, as close together as that permits, each with its power.

    `walls` is the ground that the walls and their clearance take up. A place that falls there
    moves to the floor beside it, if that is within the `standoff`.
    """
    kinds = defaultdict(list)
    for mount in sorted(mounts, key=lambda mount: not mount.mains):
        kinds[mount.heights, mount.mains].append(mount.shape)
    parts = {kind: shapely.get_parts(shapely.get_parts(shapes)) for kind, shapes in kinds.items()}
    floor = site.outline.difference(walls).buffer(-_MILLIMETRE, join_style="mitre")
    length, area = (
        sum(measure(shapes).sum() * (len(kind[0]) or 1) for kind, shapes in parts.items())
        for measure in (shapely.length, shapely.area)
    )
    pitch = max(length / most, math.sqrt(area / most), 20 * _MILLIMETRE)
    span = longer_side(site.outline)
    while True:
        tables, mains = [], []
        for (heights, has_mains), shapes in parts.items():
            points = _sample(shapes, pitch).round(3)
            stuck = shapely.intersects_xy(walls, points) | ~site.covers(points)
            points = np.vstack([points[~stuck], _beside(points[stuck], floor, standoff).round(3)])
            points = _thin(points[allows(points)], pitch / 2, site)
            if heights:
                points = np.array([(*xy, z) for xy, z in itertools.product(points, heights)])
            tables.append(points.reshape(-1, 2 + bool(heights)))
            mains += [has_mains] * len(points)
        if len(mains) <= most or pitch > span:
            break
        pitch *= 1.05 * math.sqrt(len(mains) / most)
    places, first = np.unique(np.vstack(tables) + 0.0, axis=0, return_index=True)
    nodes = Nodes(tuple(range(len(places))), places)
    return nodes.with_mains(np.array(mains)[first]) if any(mains) else nodes


def mounts_at(point: Floats, mounts: Sequence[Mount], standoff: float) -> list[Mount]:
    """Return the mounts that can hold a node at `point`, from the nearest."""
    gaps = shapely.distance(shapely.Point(point[:2]), [mount.shape for mount in mounts])
    near = (mounts[row] for row in np.argsort(gaps, kind="stable")[: np.sum(gaps <= standoff)])
    return [mount for mount in near if not mount.heights or point[2] in mount.heights]


def _sample(shapes: np.ndarray, pitch: float) -> Floats:
    """Return points no more than `pitch` apart along lines and edges, and then within areas."""
    found = [shapely.get_coordinates(shapely.segmentize(shapes, pitch))]
    for area in shapes[shapely.area(shapes) > pitch**2]:
        west, south, east, north = area.bounds
        x, y = np.meshgrid(_within(west, east, pitch), _within(south, north, pitch))
        found.append(np.dstack([x, y])[shapely.contains_xy(area, x, y)])
    return np.vstack(found)


def _within(low: float, high: float, pitch: float) -> Floats:
    return np.linspace(low, high, math.ceil((high - low) / pitch) + 1)[1:-1]


def _beside(points: Floats, floor: shapely.Geometry, standoff: float) -> Floats:
    """Return the nearest points of the `floor`, on both sides of a wall that is only a line."""
    if floor.is_empty:
        return points[:0]
    shapely.prepare(floor)
    nearest = shapely.get_coordinates(shapely.shortest_line(floor, shapely.points(points)))[::2]
    close = distance(nearest, points) < standoff - _MILLIMETRE
    return np.vstack([nearest[close], (2 * points - nearest)[close]])


def _thin(points: Floats, side: float, site: Site) -> Floats:
    """Keep the first of the `points` in each square."""
    squares = np.floor((points - site.outline.bounds[:2]) / side)
    return points[np.unique(squares, axis=0, return_index=True)[1]]
