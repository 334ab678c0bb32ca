"""Telling longitude and latitude from metres."""

from typing import Literal

DEGREES = "EPSG:4326"
"""The system of points that are longitude and latitude, in that order."""
METRES = "metres"
"""What is stated in place of a system, for plain metres."""

Unnamed = Literal["degrees", "metres", "guess"]
"""How shapes that name no system are read. With "degrees", GeoJSON is in degrees if it fits the
globe. With "guess" it is read as WKT is: in metres, unless it `looks_like_degrees`."""


def means_metres(crs: str | None) -> bool:
    """Say whether a stated system is a spelling of plain metres."""
    return crs is not None and crs.lower() in (METRES, "meters", "m")


def looks_like_degrees(
    west: float, south: float, east: float, north: float, *, declared: bool = False
) -> bool:
    """Say whether bounds fit the globe, and are `declared` so or far too small for their place."""
    if not (-180 <= west <= east <= 360 and -90 <= south <= north <= 90):
        return False
    extent = max(east - west, north - south)
    return declared or (0 < extent < 2 and max(abs(west), abs(south)) > 10 * extent)
