"""The areas and solid walls that the loose lines of a drawing stand for. All is in metres."""

from typing import Any

import numpy as np
import shapely

from wsnsim.geometry.rooms import DOORWAY

_GAPS = 0.02, DOORWAY, 3.0, 6.0
"""The gaps that are bridged, in turn: sloppy ends, doors, double doors and gates."""
_THICKEST_WALL = 0.7
_STRAY = 0.1
"""The share of the lines' length that may lie outside what they enclose."""


def lines_of(shapes: Any) -> np.ndarray:
    """Return each line of one or more geometries, and each ring of their areas."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    is_area = shapely.get_dimensions(parts) == 2
    return shapely.get_parts(np.where(is_area, shapely.boundary(parts), parts))


def enclosed_area(shapes: Any) -> Any:
    """Return all that lies within the outermost lines, or None if they do not close."""
    lines = shapely.line_merge(shapely.union_all(lines_of(shapes)))
    best, least = None, _STRAY * lines.length
    for gap in _GAPS:
        grown = shapely.get_parts(_grow(lines, gap / 2))
        filled = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(grown)))
        # A wall that is drawn with both its faces encloses an area too, but a thin one.
        floor = _grow(_grow(filled, -gap / 2 - _THICKEST_WALL / 2), _THICKEST_WALL / 2)
        # A wider gap also fills the building's recesses, so it must take in a room's worth more.
        if (stray := lines.difference(_grow(floor, 0.05)).length) < least:
            best, least = floor, stray - DOORWAY
        if least <= 0:
            break
    return best and shapely.set_precision(best, 1e-6).simplify(1e-5)


def wall_cores(shapes: Any) -> np.ndarray:
    """Return the strips between lines that are close enough to be the two faces of one wall."""
    grown = _grow(shapely.union_all(lines_of(shapes)), _THICKEST_WALL / 2)
    parts = shapely.get_parts(_grow(_grow(grown, -_THICKEST_WALL / 2 - 0.005), 0.005))
    return parts[~shapely.is_empty(parts)]


def _grow(shape: Any, distance: float) -> Any:
    # Each part is grown alone, since GEOS is slow on thousands of lines at once.
    parts = shapely.get_parts(shape)
    grown = shapely.buffer(parts, distance, cap_style="square", join_style="mitre", mitre_limit=20)
    return shapely.union_all(grown)
