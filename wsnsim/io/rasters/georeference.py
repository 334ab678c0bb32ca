"""Where a raster lies: its coordinate system, and axes that rise to the east and north."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed
from wsnsim._core.settings import LARGEST
from wsnsim.geometry.projection import DEGREES, METRES, looks_like_degrees, means_metres
from wsnsim.io.rasters.raw import REGRID, RawRaster
from wsnsim.io.text import InputFile


def place(grid: RawRaster, stated: str | None, prj: InputFile | None) -> RawRaster:
    """Return `grid` with rising axes, and a `crs` that is None for plain metres.

    The system is the `stated` one, or else the grid's own, or else that of its `prj` file.
    """
    if means_metres(stated):
        stated = METRES
    if grid.x is None or grid.y is None:
        if stated not in (None, METRES):
            raise InputError("it has no coordinates for field.crs to apply to; remove field.crs")
        note = "it has no coordinates, and its first row is taken as north"
        return replace(grid, values=grid.values[:, ::-1], inferred=(*grid.inferred, note))
    x, y = grid.x, grid.y
    if not (np.abs(np.append(x, y)) <= LARGEST).all():
        raise InputError("some of its coordinates are missing or far too large; correct them")
    if prj and not (stated or grid.crs):
        with error_context(prj.path.name):
            _system(text := prj.text().strip())
        note = f"its coordinate system is that of {prj.path.name}"
        grid = replace(grid, crs=text, inferred=(*grid.inferred, note))
    name = stated or grid.crs or (METRES if grid.length else None)
    if name is None:
        name, inferred, warnings = _guess(x, y)
        grid = replace(grid, inferred=grid.inferred + inferred, warnings=grid.warnings + warnings)
    system = _system(name)
    if system and system.is_engineering:  # a unit of length, with no place on Earth
        grid = replace(grid, length=grid.length or system.axis_info[0].unit_conversion_factor)
        system = None
    if system and system.is_geographic:
        x, y = _longitude_and_latitude(x, y, system)
        crs: str | None = DEGREES
    else:
        own = system.axis_info[0].unit_conversion_factor if system else 1.0
        if grid.length and not np.isclose(grid.length, own, rtol=1e-5):
            x, y = x * (grid.length / own), y * (grid.length / own)
            note = f"its coordinates are in units of {grid.length:g} m, and were converted"
            grid = replace(grid, inferred=(*grid.inferred, note))
        crs = _short_name(system) if system else None
    columns, rows = _rising(x, "x"), _rising(y, "y")
    values = grid.values[:, rows[:, None], columns]
    if crs == DEGREES:
        x, kept = _wrapped(x[columns])
        values = values if np.array_equal(kept, np.arange(len(columns))) else values[:, :, kept]
    else:
        x = x[columns]
    return replace(grid, values=values, x=x, y=y[rows], crs=crs)


def _guess(x: Floats, y: Floats) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """Return the system of coordinates that state none, with a note or else a warning."""
    cell = np.ptp(x) / (len(x) - 1)
    in_metres = "it states no coordinate system, so x and y are taken as metres"
    bounds = (x.min(), y.min(), x.max(), y.max())
    if not looks_like_degrees(*bounds, declared=True):
        return METRES, (in_metres,), ()
    # People measure a room from its corner or its middle, in cells of a round size.
    has_origin = all(axis.min() - cell <= 0 <= axis.max() + cell for axis in (x, y))
    arc_seconds = _is_whole(cell * 3600) and not _is_whole(cell * 10_000) and cell < 0.2
    whole_globe = np.ptp(x) + 1.01 * cell >= 360 and np.ptp(y) > 120
    if whole_globe or (not has_origin and (arc_seconds or looks_like_degrees(*bounds))):
        note = (
            "it states no coordinate system, and x and y look like longitude and latitude; "
            'field.crs = "metres" overrides that'
        )
        return DEGREES, (note,), ()
    if has_origin or (cell >= 1 and min(x.min(), y.min()) >= 0):
        return METRES, (in_metres,), ()
    doubt = f'{in_metres}, but they could be degrees; set field.crs = "{DEGREES}" or "metres"'
    return METRES, (), (doubt,)


def _is_whole(number: float) -> bool:
    return abs(number - round(number)) < min(0.02, 1e-3 * number)


def _system(name: str) -> Any:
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


def _short_name(system: Any) -> str:
    authority = system.to_authority(min_confidence=90)
    return ":".join(authority) if authority else system.to_wkt()


def _longitude_and_latitude(x: Floats, y: Floats, system: Any) -> tuple[Floats, Floats]:
    """Return the axes in WGS 84. Another datum shifts them as it does through the middle."""
    import pyproj

    if max(np.abs(x).max() / 361, np.abs(y).max() / 90.001) > 1:
        raise InputError(
            f"x from {x.min():g} to {x.max():g} and y from {y.min():g} to {y.max():g} cannot be "
            'longitude and latitude; set field.crs to its true system, or to "metres"'
        )
    if not system.equals(DEGREES, ignore_axis_order=True):
        try:
            shift = pyproj.Transformer.from_crs(system, DEGREES, always_xy=True).transform
        except pyproj.exceptions.ProjError:
            raise InputError(
                f"{as_typed(system.name)} cannot be converted to WGS 84; set field.crs"
            ) from None
        east = shift(x, np.full_like(x, np.median(y)))[0]
        y = shift(np.full_like(y, np.median(x)), y)[1]
        x = x + (east - x + 180) % 360 - 180
    return np.unwrap(x, period=360), y


def _rising(axis: Floats, name: str) -> Ints:
    order = np.argsort(axis)
    if len(repeated := np.flatnonzero(np.diff(axis[order]) == 0)):
        raise InputError(
            f"it has {name} = {axis[order][repeated[0]]:.10g} twice; give each its own coordinate"
        )
    return order


def _wrapped(longitudes: Floats) -> tuple[Floats, Ints]:
    """Return rising `longitudes` within −180..180, and the column that each comes from."""
    if longitudes[0] >= -180 and longitudes[-1] <= 180:
        return longitudes, np.arange(len(longitudes))
    wrapped, columns = np.unique(((longitudes + 180) % 360 - 180).round(9), return_index=True)
    if np.diff(wrapped).max() > 1.5 * np.diff(longitudes).max():
        raise InputError("it crosses longitude 180; crop it to one side, or project it to metres")
    return wrapped, columns
