"""The loss in walls by the rules of `radio.walls`, quick enough for a search's millions of paths.

The two can differ only for a path that grazes a wall, which here counts as crossing it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from wsnsim._core.arrays import Floats
from wsnsim._jit.compiled import kernel
from wsnsim.geometry.distance import distance
from wsnsim.radio.propagation.walls import ON_THE_LINE, SEAM, SKIN

_BUNDLE = 8
"""Edges that share a bounding circle."""


class Crossings:
    """Lines and thin polygons, each with the dB lost in crossing it."""

    def __init__(self, walls: Sequence[tuple[Any, float]]) -> None:
        self.shapes = tuple(shape for shape, _ in walls)
        self._losses = np.array([loss for _, loss in walls], np.float64)
        bundles: list[Floats] = []
        for wall, (shape, _) in enumerate(walls):
            for corners, solid in _outlines(shape):
                ends = np.hstack([corners[:-1], corners[1:]])
                edges = np.column_stack([ends, np.tile([wall, solid], (len(ends), 1))])
                bundles += np.array_split(edges, math.ceil(len(edges) / _BUNDLE))
        self._edges = np.vstack([np.empty((0, 6)), *bundles])
        self._stops = np.cumsum([0, *map(len, bundles)])
        self._circles = np.array([_circle(bundle) for bundle in bundles]).reshape(-1, 3)

    def loss(self, first: Floats, second: Floats) -> Floats:
        """Return the dB lost between paired points, each of shape (paths, 2)."""
        paths = np.hstack([first, second])
        return _losses(paths, self._edges, self._stops, self._circles, self._losses)


def _outlines(shape: Any) -> list[tuple[Floats, bool]]:
    """Return the corners of each line and fire_timer, and whether the wall is solid to its left."""
    found = []
    for part in shapely.get_parts(shapely.get_parts(shapely.make_valid(shape))):
        solid = isinstance(part, shapely.Polygon)
        lines = shapely.get_rings(shapely.geometry.polygon.orient(part)) if solid else [part]
        found += [(shapely.get_coordinates(line), solid) for line in lines]
    return [(corners, solid) for corners, solid in found if len(corners) > 1]


def _circle(edges: Floats) -> Floats:
    corners = edges[:, :4].reshape(-1, 2)
    centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
    return np.append(centre, distance(corners, centre).max() + 1e-6)


@kernel
def _losses(paths: Floats, edges: Floats, stops: Any, circles: Floats, losses: Floats) -> Floats:
    found, events = np.zeros(len(paths)), np.empty((2 * len(edges), 3))
    depths = np.zeros(len(losses))
    for path in range(len(paths)):
        x, y = paths[path, 0], paths[path, 1]
        length = math.hypot(paths[path, 2] - x, paths[path, 3] - y)
        if length > 0:
            east, north = (paths[path, 2] - x) / length, (paths[path, 3] - y) / length
            count = 0
            for bundle in range(len(circles)):
                across, up = circles[bundle, 0] - x, circles[bundle, 1] - y
                # The line behind the start counts too, as it says which walls the start is in.
                if (
                    abs(east * up - north * across) <= circles[bundle, 2]
                    and east * across + north * up - circles[bundle, 2] <= length
                ):
                    for edge in range(stops[bundle], stops[bundle + 1]):
                        count = _meet(edges, edge, x, y, east, north, length, events, count)
            found[path] = _swept(events, count, length, losses, depths)
    return found


@kernel
def _meet(
    edges: Floats,
    edge: int,
    x: float,
    y: float,
    east: float,
    north: float,
    length: float,
    events: Floats,
    count: int,
) -> int:
    """Add the events (m along the path, wall, 1 in or −1 out) at an edge. Return their count."""
    ax, ay, bx, by = edges[edge, 0] - x, edges[edge, 1] - y, edges[edge, 2] - x, edges[edge, 3] - y
    left_a, left_b = east * ay - north * ax, east * by - north * bx
    if min(left_a, left_b) > 1e-9 or max(left_a, left_b) < -1e-9:
        return count
    near, far = east * ax + north * ay, east * bx + north * by
    if abs(left_a - left_b) > 1e-12:
        near = far = near + (far - near) * min(max(left_a / (left_a - left_b), 0.0), 1.0)
    if edges[edge, 5]:
        if (left_a > 0) == (left_b > 0):
            return count
        return _noted(events, count, near, edges[edge, 4], 1.0 if left_a > 0 else -1.0)
    x, y = east * length, north * length
    if min(_gap(ax, ay, bx, by), _gap(ax - x, ay - y, bx - x, by - y)) <= ON_THE_LINE:
        return count
    count = _noted(events, count, min(near, far), edges[edge, 4], 1.0)
    return _noted(events, count, max(near, far) + 1e-9, edges[edge, 4], -1.0)


@kernel
def _gap(ax: float, ay: float, bx: float, by: float) -> float:
    """Return the distance from the origin to a segment."""
    across, up = bx - ax, by - ay
    share = min(max(-(ax * across + ay * up) / max(across**2 + up**2, 1e-300), 0.0), 1.0)
    return math.hypot(ax + share * across, ay + share * up)


@kernel
def _noted(events: Floats, count: int, along: float, wall: float, change: float) -> int:
    """Insert an event in its order along the path."""
    at = count
    while at and events[at - 1, 0] > along:
        for column in range(3):
            events[at, column] = events[at - 1, column]
        at -= 1
    events[at, 0], events[at, 1], events[at, 2] = along, wall, change
    return count + 1


@kernel
def _swept(events: Floats, count: int, length: float, losses: Floats, depths: Floats) -> float:
    """Sum the greatest loss in each run of walls that touch."""
    total, greatest, inside, left, event = 0.0, 0.0, 0.0, -math.inf, 0
    while event < count and events[event, 0] <= SKIN / 2:
        depths[int(events[event, 1])] += events[event, 2]
        inside += events[event, 2]
        event += 1
    for earlier in range(event):
        if depths[int(events[earlier, 1])] > 0:
            greatest = max(greatest, losses[int(events[earlier, 1])])
    for earlier in range(event):
        depths[int(events[earlier, 1])] = 0.0
    while event < count and events[event, 0] < length - SKIN / 2:
        if events[event, 2] < 0:
            left = events[event, 0]
        else:
            if inside <= 0 and events[event, 0] > left + SEAM / 2:
                total, greatest = total + greatest, 0.0
            greatest = max(greatest, losses[int(events[event, 1])])
        inside += events[event, 2]
        event += 1
    return total + greatest
