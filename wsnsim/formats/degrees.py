"""Telling longitude and latitude from metres."""

DEGREES = "EPSG:4326"
"""The system of points that are longitude and latitude, in that order."""


def looks_like_degrees(
    west: float, south: float, east: float, north: float, *, declared: bool = False
) -> bool:
    """Say whether bounds fit the globe, and are `declared` so or far too small for their place."""
    if not (-180 <= west <= east <= 360 and -90 <= south <= north <= 90):
        return False
    extent = max(east - west, north - south)
    return declared or (0 < extent < 2 and max(abs(west), abs(south)) > 10 * extent)
