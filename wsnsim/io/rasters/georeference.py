"""Where a raster lies: its coordinate system, and axes that rise to the east and north."""

import re
from functools import partial
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed
from wsnsim._core.settings import LARGEST
from wsnsim.geometry.projection import DEGREES, METRES, Projection, looks_like_degrees, means_metres
from wsnsim.io.rasters.raw import REGRID, RawRaster
from wsnsim.io.text import InputFile


def georeference(raw: RawRaster, stated: str | None, prj: InputFile | None) -> None:
    """Give `raw` rising axes, and a `crs` that is None for plain metres.

    The system is the `stated` one, or else the grid's own, or else that of its `prj` file.
    """
    x, y, stated = raw.x, raw.y, METRES if means_metres(stated) else stated
    if x is None or y is None:
        if stated not in (None, METRES):
            raise InputError("it has no coordinates for field.crs to apply to; remove field.crs")
        raw.values = raw.values[:, ::-1]
        raw.inferred.append("it has no coordinates, and its first row is taken as north")
        return
    if not (np.abs(np.append(x, y)) <= LARGEST).all():
        raise InputError("some of its coordinates are missing or far too large; correct them")
    if prj and not (stated or raw.crs):
        with error_context(prj.path.name):
            system = _parse_crs(prj.text().strip())
        raw.inferred.append(f"its coordinate system is that of {prj.path.name}")
    else:
        system = _parse_crs(stated or raw.crs or (METRES if raw.length else _guess_crs(raw, x, y)))
    own = system.axis_info[0].unit_conversion_factor if system else 1.0
    if system and system.is_engineering:  # a unit of length, with no place on Earth
        raw.length, system, own = raw.length or own, None, 1.0
    if system and system.is_geographic:
        (x, y), raw.crs = _to_wgs84(x, y, system), DEGREES
    else:
        if raw.length and not np.isclose(raw.length, own, rtol=1e-5):
            x, y = x * (raw.length / own), y * (raw.length / own)
            raw.inferred.append(
                f"its coordinates are in units of {raw.length:g} m, and were converted"
            )
        code = system and system.to_authority(min_confidence=90)
        raw.crs = ":".join(code) if code else system and system.to_wkt()
    columns, rows = _rising_order(x, "x"), _rising_order(y, "y")
    raw.x, raw.y = x[columns], y[rows]
    if raw.crs == DEGREES and np.abs(x).max() > 180:
        step = np.diff(raw.x).max()
        raw.x, kept = np.unique(((raw.x + 180) % 360 - 180).round(9), return_index=True)
        if np.diff(raw.x).max() > 1.5 * step:
            raise InputError(
                "it crosses longitude 180; crop it to one side, or project it to metres"
            )
        columns = columns[kept]
    raw.values = raw.values[:, rows[:, None], columns]


def _guess_crs(raw: RawRaster, x: Floats, y: Floats) -> str:
    """Return the system of coordinates that state none, and add a note or else a warning."""
    cell, bounds = np.ptp(x) / (len(x) - 1), (x.min(), y.min(), x.max(), y.max())
    fits = looks_like_degrees(*bounds, declared=True)
    # People measure a room from its corner or its middle, in cells of a round size.
    has_origin = all(axis.min() - cell <= 0 <= axis.max() + cell for axis in (x, y))
    arc_seconds = _is_whole(cell * 3600) and not _is_whole(cell * 10_000) and cell < 0.2
    whole_globe = np.ptp(x) + 1.01 * cell >= 360 and np.ptp(y) > 120
    if fits and (whole_globe or (not has_origin and (arc_seconds or looks_like_degrees(*bounds)))):
        raw.inferred.append(
            "it states no coordinate system, and x and y look like longitude and latitude; "
            'field.crs = "metres" overrides that'
        )
        return DEGREES
    note = "it states no coordinate system, so x and y are taken as metres"
    if not fits or has_origin or (cell >= 1 and min(x.min(), y.min()) >= 0):
        raw.inferred.append(note)
    else:
        raw.warnings.append(
            f'{note}, but could be degrees; set field.crs = "{DEGREES}" or "metres"'
        )
    return METRES


def _is_whole(number: float) -> bool:
    return abs(number - round(number)) < min(0.02, 1e-3 * number)


def _parse_crs(name: str) -> Any:
    """Return the pyproj system that `name` gives, or None for plain metres."""
    if name == METRES:
        return None
    import pyproj

    remedy = 'set field.crs to a code such as "EPSG:4326", or to "metres"'
    try:
        system = pyproj.CRS(name).to_2d()
    except pyproj.exceptions.CRSError:
        system = None
    # pyproj matches a mere word to any system that has it somewhere in its name.
    if system is None or not re.search(r"\d", name):
        raise InputError(f"the coordinate system {as_typed(name)} is unknown; {remedy}")
    if system.is_geographic and system.is_derived:
        raise InputError(f"its grid has a rotated pole; {REGRID}")
    if not (system.is_geographic or system.is_projected or system.is_engineering):
        raise InputError(f"the coordinate system {as_typed(system.name)} is not a map's; {remedy}")
    return system


def _to_wgs84(x: Floats, y: Floats, system: Any) -> tuple[Floats, Floats]:
    """Return the axes in WGS 84. Another datum shifts them as it does through the middle."""
    if max(np.abs(x).max() / 361, np.abs(y).max() / 90.001) > 1:
        raise InputError(
            f"x from {x.min():g} to {x.max():g} and y from {y.min():g} to {y.max():g} cannot be "
            'longitude and latitude; set field.crs to its true system, or to "metres"'
        )
    if not system.equals(DEGREES, ignore_axis_order=True):
        shift = partial(Projection(DEGREES).project, crs=system.to_wkt())
        east = shift(np.column_stack([x, np.full_like(x, np.median(y))]))[:, 0]
        y = shift(np.column_stack([np.full_like(y, np.median(x)), y]))[:, 1]
        x = x + (east - x + 180) % 360 - 180
    return np.unwrap(x, period=360), y


def _rising_order(axis: Floats, name: str) -> Ints:
    order = np.argsort(axis)
    if len(repeated := np.flatnonzero(np.diff(axis[order]) == 0)):
        raise InputError(
            f"it has {name} = {axis[order][repeated[0]]:.10g} twice; give each its own coordinate"
        )
    return order
