"""Positions that cannot belong with the rest: a mark for no position, or a slip of the hand."""

import numpy as np

from wsnsim._core.arrays import Bools, Floats

_EARTH_RADIUS = 6_371_000.0
_MARKS = (-99, -999, -9999, -99999, 9999, 99999, 999999)
_FAR = 50_000.0
"""Metres. Nearer than this, a lone node may be a gateway or a reference station."""


def find_strays(points: Floats, *, in_degrees: bool) -> tuple[Bools, Floats]:
    """Return which points are strays, and each one's distance from the middle in metres.

    A stray is (0, 0) or another mark that lies well away from the real positions. Or it is one of
    at most a quarter of the points that are a hundred times as far out as all the others.
    """
    places = _on_the_globe(points) if in_degrees else points
    at_zero = (points == 0).all(axis=1)
    at_mark = np.isin(points, _MARKS).all(axis=1) & (points[:, 0] == points[:, 1])
    real = ~(at_zero | at_mark)
    if not real.any():
        return at_zero & in_degrees, np.zeros(len(points))
    distances = np.linalg.norm(places - np.median(places[real], axis=0), axis=1)
    if in_degrees:  # along the surface
        distances = 2 * _EARTH_RADIUS * np.arcsin(np.minimum(distances / _EARTH_RADIUS / 2, 1))
    radii = np.sort(distances[real])
    if in_degrees:  # (0, 0) is in the open sea
        strays = at_zero & (distances > max(_FAR, 2 * radii[-1]))
    else:
        strays = at_zero & (distances > _FAR) | at_mark
        strays &= (distances > 10 * radii[-1]) & (radii[-1] > 0)
    first = max(3, len(radii) - max(1, len(radii) // 4))
    gaps = radii[first:] > np.maximum(2 * _FAR, 100 * radii[first - 1 : -1])
    if gaps.any():
        strays |= distances >= radii[first + gaps.argmax()]
    return strays, distances


def _on_the_globe(degrees: Floats) -> Floats:
    lon, lat = np.radians(degrees).T
    axes = np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)
    return _EARTH_RADIUS * np.column_stack(axes)
