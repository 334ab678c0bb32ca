"""Points over a region, by which a search can cross it or fill it."""

import math
from collections.abc import Iterator

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from wsnsim._core.arrays import Floats
from wsnsim.placement.graph import backbone

_FEWEST, _MOST = 400, 4_000


def candidate_points(region: shapely.Geometry, fixed: Floats, reach: float) -> Floats:
    """Return a lattice, with points for the crossings that it would miss. Some may lie outside."""
    if region.is_empty:
        return np.empty((0, 2))
    finest, coarsest = (math.sqrt(region.area / count) for count in (_MOST, _FEWEST))
    pitch = min(max(reach / 3.2, finest), coarsest)
    # The edge leads through any passage too narrow for the lattice.
    edge = _along(region.boundary, max(pitch, region.length / _MOST))
    crossings = [across_gaps(region, fixed, reach), *_chains(fixed, reach)]
    return np.vstack([_lattice(region, pitch, pitch, 0.0), edge, *crossings])


def packings(outline: shapely.Geometry, spacing: float, resolution: float) -> Iterator[Floats]:
    """Yield square and hexagonal lattices of whole grains that just keep the `spacing`."""
    if not spacing or outline.area / spacing**2 > _MOST:
        return
    pitch, rise = (
        math.ceil(side / resolution - 1e-6) * resolution for side in (spacing, 0.8661 * spacing)
    )
    yield _lattice(outline, pitch, pitch, 0.0)
    yield _lattice(outline, pitch + resolution, rise + resolution, 0.5)
    turned = shapely.transform(outline, lambda points: points[:, ::-1])
    yield _lattice(turned, pitch + resolution, rise + resolution, 0.5)[:, ::-1]


def _lattice(region: shapely.Geometry, pitch: float, rise: float, shift: float) -> Floats:
    """Return points in each part of `region`. Every other row is shifted by a share of `pitch`."""
    found = []
    for part in shapely.get_parts(region):
        west, south, east, north = part.bounds
        columns, rows = (east - west) / pitch, (north - south) / rise
        column, row = np.meshgrid(np.arange(columns + 1), np.arange(rows + 1))
        x, y = west + (column + row % 2 * shift) * pitch, south + row * rise
        inside = shapely.intersects_xy(part, x, y)
        found.append(np.column_stack([x[inside], y[inside]]))
    return np.vstack(found)


def _along(boundary: shapely.Geometry, pitch: float) -> Floats:
    points = shapely.get_coordinates(shapely.segmentize(boundary, pitch))
    # A finely drawn outline has far more corners than are of use.
    first = np.unique(np.floor(points / (pitch / 2)), axis=0, return_index=True)[1]
    return points[first]


def across_gaps(region: shapely.Geometry, fixed: Floats, reach: float) -> Floats:
    """Return the nearest points of parts within reach of each other, or of a fixed node."""
    parts = shapely.get_parts(region)
    shapes = np.append(parts, shapely.points(fixed[~shapely.intersects_xy(region, fixed)]))
    shape, part = shapely.STRtree(parts).query(shapes, "dwithin", min(reach * (1 + 1e-9), 1e12))
    shape, part = shape[shape > part][: _MOST // 8], part[shape > part][: _MOST // 8]
    return shapely.get_coordinates(shapely.shortest_line(shapes[shape], parts[part]))


def _chains(fixed: Floats, reach: float) -> Iterator[Floats]:
    """Yield the fewest points in a straight line that would join neighbouring fixed nodes."""
    gaps, left = cdist(fixed, fixed), _MOST // 2
    for one, other in backbone(gaps + 1, False, None) if reach > 0 else ():
        hops = math.ceil(gaps[one, other] / reach - 1e-9)
        if 1 < hops <= left:
            left -= hops
            yield np.linspace(fixed[one], fixed[other], hops + 1)[1:-1]
