"""The loss in the walls that a straight path crosses, from intersections by shapely."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from wsnsim._core.arrays import Floats, Ints
from wsnsim.geometry.distance import distance

SKIN = 1e-4
"""m pared off a solid wall, so that a path along its face or past its corner is clear of it."""
ON_THE_LINE = 1e-3
"""m from a wall drawn as a line within which a node stands on it, and hears both sides."""
SEAM = 0.02
"""m along a path within which two walls touch."""
_BLOCK = 20_000


class ShapelyWalls:
    """Lines and thin polygons, each with the dB lost in crossing it.

    Walls that touch or overlap where a path meets them are one crossing, at the greatest loss.
    """

    def __init__(self, walls: Sequence[tuple[Any, float]]) -> None:
        shapes = shapely.make_valid([shape for shape, _ in walls])
        # Mending a polygon can give a collection that holds a multipolygon.
        groups, owners = shapely.get_parts(shapes, return_index=True)
        parts, members = shapely.get_parts(groups, return_index=True)
        losses = np.array([loss for _, loss in walls], float)[owners[members]]
        solid = shapely.get_dimensions(parts) == 2
        segments, lines = _segments(parts[~solid])
        self._shapes = np.concatenate([_pared(parts[solid]), segments])
        self._losses = np.concatenate([losses[solid], losses[~solid][lines]])
        self._solid = np.arange(len(self._shapes)) < solid.sum()
        self._tree = shapely.STRtree(self._shapes)

    def loss(self, first: Floats, second: Floats) -> Floats:
        """Return the dB lost between paired points, each of shape (paths, 2)."""
        losses = np.zeros(len(first))
        apart = np.flatnonzero((first != second).any(axis=1))
        for start in range(0, len(apart), _BLOCK):
            block = apart[start : start + _BLOCK]
            losses[block] = _merged(*self._stretches(first[block], second[block]), len(block))
        return losses

    def _stretches(self, first: Floats, second: Floats) -> tuple[Ints, Floats, Floats, Floats]:
        """Return each stretch within a wall: its path, the m to its two ends, and its loss."""
        lines = shapely.linestrings(np.stack([first, second], axis=1))
        paths, walls = self._tree.query(lines, predicate="intersects")
        crossed = self._solid[walls]
        drawn = np.flatnonzero(~crossed)
        ends = shapely.points(np.stack([first[paths[drawn]], second[paths[drawn]]]))
        crossed[drawn] = (shapely.distance(ends, self._shapes[walls[drawn]]) > ON_THE_LINE).all(0)
        paths, walls = paths[crossed], walls[crossed]
        met = shapely.intersection(lines[paths], self._shapes[walls])
        pieces, meetings = shapely.get_parts(met, return_index=True)
        paths, walls = paths[meetings], walls[meetings]

        # A piece is straight, so its bounds tell how far each of its ends is from the start.
        offsets = np.abs(shapely.bounds(pieces).reshape(-1, 2, 2) - first[paths, None])
        near, far = distance(offsets.min(axis=1)), distance(offsets.max(axis=1))
        real = ~shapely.is_empty(pieces)
        return paths[real], near[real], far[real], self._losses[walls[real]]


def _segments(lines: np.ndarray) -> tuple[np.ndarray, Ints]:
    """Return the straight pieces of `lines`, and the index of the line that each is from."""
    points, owners = shapely.get_coordinates(lines, return_index=True)
    joined = owners[:-1] == owners[1:]
    ends = np.stack([points[:-1], points[1:]], axis=1)
    return shapely.linestrings(ends[joined]), owners[1:][joined]


def _pared(solids: np.ndarray) -> np.ndarray:
    """Return polygons less a skin on their open faces, so that no gap opens where two join."""
    grown = shapely.buffer(solids, SKIN, join_style="mitre")
    tree = shapely.STRtree(grown)
    masses = np.array([shapely.union_all(grown[tree.query(shape)]) for shape in grown], object)
    return shapely.intersection(grown, shapely.buffer(masses, -2 * SKIN, join_style="mitre"))


def _merged(paths: Ints, near: Floats, far: Floats, losses: Floats, count: int) -> Floats:
    """Return each path's loss, taking the greatest in each run of stretches that touch."""
    if len(paths) == 0:
        return np.zeros(count)
    # With the paths laid end to end, one sort and one sweep serve them all.
    shift = paths * (far.max() + 1)
    order = np.argsort(near + shift)
    near, reached = (near + shift)[order], np.maximum.accumulate((far + shift)[order])
    runs = np.flatnonzero(np.r_[True, near[1:] > reached[:-1] + SEAM])
    greatest = np.maximum.reduceat(losses[order], runs)
    return np.bincount(paths[order][runs], greatest, count).astype(float)
