"""Ways to place exactly `count` nodes in a site. Each returns positions of shape (count, 2)."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import shapely
from scipy.spatial import KDTree

from wsnsim._core.arrays import Bools, Floats
from wsnsim.geometry.distance import distance
from wsnsim.geometry.site import Site

_CLUSTER_ROUNDS = 10


def scatter(site: Site, count: int, random: np.random.Generator) -> Floats:
    """Place nodes independently and uniformly."""
    west, south, east, north = site.outline.bounds
    batch = min(math.ceil(count * site.outline.envelope.area / site.outline.area), 1_000_000)
    positions = np.empty((0, 2))
    while len(positions) < count:
        darts = random.uniform((west, south), (east, north), (batch, 2))
        positions = np.vstack([positions, _inside(site, darts)])
    return positions[:count]


def poisson_disk(site: Site, count: int, random: np.random.Generator) -> Floats:
    """Place nodes at random, but no two closer than 0.75 √(area / count).

    Dart throwing jams at about 0.83 of that root. In a site that jams sooner, the spacing shrinks.
    """
    spacing = 0.75 * math.sqrt(site.outline.area / count)
    positions = np.empty((0, 2))
    while len(positions) < count:
        darts = scatter(site, max(count, 256), random)
        if len(positions):
            darts = darts[KDTree(positions).query(darts)[0] >= spacing]
        if not len(darts):
            spacing *= 0.98
            continue
        crowded = KDTree(darts).query_pairs(spacing, output_type="ndarray")[:, 1]
        positions = np.vstack([positions, np.delete(darts, crowded, axis=0)])
    return positions[:count]


def lattice(site: Site, count: int, _: np.random.Generator, *, hexagonal: bool) -> Floats:
    """Place nodes on the widest centred lattice that has room, less its outermost points."""
    west, south, east, north = site.outline.bounds
    middle = np.array([west + east, south + north]) / 2
    pitch = math.sqrt(3) / 2 if hexagonal else 1.0
    longest = max(east - west, north - south)
    spacing = max(math.sqrt(site.outline.area / count / pitch), longest / count)
    while True:
        columns = max(1, round((east - west) / spacing))
        rows = max(1, round((north - south) / (spacing * pitch)))
        column, row = np.meshgrid(np.arange(columns), np.arange(rows))
        shift = (row % 2 - 0.5) / 2 if hexagonal and rows > 1 else 0.0
        offsets = np.stack([column - (columns - 1) / 2 + shift, (row - (rows - 1) / 2) * pitch], -1)
        points = _inside(site, middle + spacing * offsets.reshape(-1, 2))
        if len(points) >= count:
            innermost = np.argsort(distance(points, middle), kind="stable")[:count]
            return points[np.sort(innermost)]
        spacing *= 0.995


def balanced_count(site: Site, counts: Iterable[int]) -> int:
    """Return the first of the `counts` whose grid is best centred, as one of whole rows is."""

    def offset(count: int) -> float:
        centre = lattice(site, count, np.random.default_rng(0), hexagonal=False).mean(axis=0)
        return round(math.dist(centre, site.outline.centroid.coords[0]), 6)

    return min(counts, key=offset)


def _inside(site: Site, points: Floats) -> Floats:
    return points[shapely.intersects_xy(site.outline, points[:, 0], points[:, 1])]


LAYOUTS: dict[str, Callable[[Site, int, np.random.Generator], Floats]] = {
    "random": scatter,
    "grid": partial(lattice, hexagonal=False),
    "hex": partial(lattice, hexagonal=True),
    "poisson-disk": poisson_disk,
}
REGULAR = frozenset({"grid", "hex"})
"""The layouts that come out the same at every draw."""


def spread_among(points: Floats, fixed: Bools, count: int) -> Bools:
    """Return `fixed` and `count` more of the points, so that every point has one of them near.

    They start as the farthest from all before them, and move to the middles of their clusters.
    """
    chosen = np.flatnonzero(fixed).tolist()
    gaps = KDTree(points[chosen]).query(points)[0] if chosen else np.full(len(points), np.inf)
    gaps[chosen] = -1
    for _ in range(count):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, distance(points, points[chosen[-1]]))
        gaps[chosen[-1]] = -1
    for _ in range(_CLUSTER_ROUNDS):
        nearest = KDTree(points[chosen]).query(points)[1]
        nearest[chosen] = np.arange(len(chosen))
        for k in range(len(chosen) - count, len(chosen)):
            members = np.flatnonzero(nearest == k)
            chosen[k] = members[distance(points[members], points[members].mean(axis=0)).argmin()]
    return np.isin(np.arange(len(points)), chosen)
