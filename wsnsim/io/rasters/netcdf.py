"""One variable of a NetCDF-3 or NetCDF-4 file, by the CF conventions."""

import io
import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed, suggestion
from wsnsim.geometry.projection import DEGREES
from wsnsim.io.lengths import metres_in
from wsnsim.io.rasters.raw import REGRID, RawRaster, require_size, the_temperature
from wsnsim.io.rasters.time_axis import read_times

_HDF5 = b"\x89HDF\r\n\x1a\n"
MARKS = (b"CDF\x01", b"CDF\x02", _HDF5)

_ANGLES = {
    "x": r"x?lon(g|gitude)?s?|nav_lon|degrees?_?e(ast)?",
    "y": r"x?lat(itude)?s?|nav_lat|degrees?_?n(orth)?",
}
_AXES = {
    "time": r"t|(valid_)?times?|date(time)?|\w+ since .*",
    "x": _ANGLES["x"] + r"|n?x|x_?(c|k?m|dim)|east(ing)?|west_east|rlon|projection_x_coordinate",
    "y": _ANGLES["y"] + r"|n?y|y_?(c|k?m|dim)|north(ing)?|south_north|rlat|projection_y_coordinate",
}
_FALSE_ORIGIN = ("false_easting", "false_northing")
_FARTHEST_ORIGIN = 7e7
"""Metres. A false easting that starts with the number of its zone reaches 64,500 km."""


def read(content: bytes, variable: str | int | None) -> RawRaster:
    """Read `variable`, or else the one temperature."""
    import xarray

    modern = content.startswith(_HDF5)
    options: dict[str, Any] = {"engine": "scipy"}
    try:
        if modern:
            _require_self_contained(content)
            options = {"engine": "h5netcdf", "phony_dims": "sort"}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with xarray.open_dataset(io.BytesIO(content), decode_cf=False, **options) as dataset:
                return _stored(dataset, _choose(dataset, variable))
    except InputError:
        raise
    except Exception as error:  # These libraries meet damage with exceptions of every kind.
        raise InputError(
            "it is NetCDF that is damaged or cut short; copy or export it again"
        ) from error


def _require_self_contained(content: bytes) -> None:
    """Refuse what xarray would follow to another file, or load whole on opening."""
    import h5py

    with h5py.File(io.BytesIO(content)) as file:
        for name in file:
            item = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
            is_array = isinstance(item, h5py.Dataset)
            if item is None or (is_array and (item.external or item.is_virtual)):
                raise InputError(
                    f"{as_typed(name)} is a link to values kept elsewhere; save a whole copy, as "
                    "nccopy does"
                )
            if is_array and item.ndim == 1 and item.size > limits.RASTER_VALUES:
                require_size(1, 1, item.size)


def _choose(dataset: Any, variable: str | int | None) -> str:
    bounds = {_text(array, "bounds") for array in dataset.variables.values()}
    grids = {
        str(name): (_text(array, "long_name") or _text(array, "standard_name"), _unit(array))
        for name, array in dataset.data_vars.items()
        if array.ndim > 1
        and array.dtype.kind in "iuf"
        and name not in bounds
        and not _role(array, _ANGLES)
    }
    if not grids:
        raise InputError(
            "it has no variable of two or more dimensions, and groups are not searched; save the "
            "grid at the top of the file"
        )
    if variable is None:
        return the_temperature(grids, "variables")
    if variable not in grids:
        remedy = suggestion(str(variable), grids)
        raise InputError(f"field.variable = {as_typed(variable)} is not one of its grids; {remedy}")
    return str(variable)


def _stored(dataset: Any, name: str) -> RawRaster:
    array = dataset[name]
    axes, guessed = _axes(dataset, array)
    order = [axes[role].dims[0] for role in ("time", "y", "x") if role in axes]
    spare = {dimension: 0 for dimension in array.dims if dimension not in order}
    for dimension in spare:
        if array.sizes[dimension] != 1:
            raise InputError(
                f"{name} has {array.sizes[dimension]:,} layers along {dimension}, which is not "
                "marked as time; save just one of them, or give it units such as "
                '"hours since 2024-01-01"'
            )
    shape = (axes["time"].size if "time" in axes else 1, axes["y"].size, axes["x"].size)
    require_size(*shape)
    raw = array.variable.isel(spare).load().transpose(*order).values.reshape(shape)
    grid = RawRaster(
        values=_masked(raw, array),
        x=_unpacked(axes["x"]),
        y=_unpacked(axes["y"]),
        crs=_crs(dataset, array, axes["x"]),
        length=_length(axes["x"], axes["y"]),
        scale=_number(array, "scale_factor", 1.0),
        offset=_number(array, "add_offset", 0.0),
        unit=_unit(array),
        inferred=(f"NetCDF, variable {name}, {counted(shape[0], 'layer')}",),
        warnings=guessed,
    )
    return _timed(grid, axes["time"]) if "time" in axes else grid


def _axes(dataset: Any, array: Any) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Return the coordinates along x, y and perhaps time, and a warning if they were guessed."""
    axes: dict[str, Any] = {}
    lines = [dataset[name] for name in (*array.dims, *dataset.variables) if name in dataset]
    for line in lines:
        is_along = line.ndim == 1 and line.dims[0] in array.dims
        is_free = is_along and all(line.dims != axis.dims for axis in axes.values())
        if is_free and (role := _role(line, _AXES)):
            axes.setdefault(role, line)
    if "x" in axes and "y" in axes:
        return axes, ()
    if any(line.ndim > 1 and _role(line, _ANGLES) for line in lines):
        raise InputError(
            f"its grid is curvilinear, with a longitude and latitude for each cell; {REGRID}"
        )
    last = array.dims[-2:]
    if set(axes) <= {"time"} and all(
        name in dataset and not _role(dataset[name], _AXES) for name in last
    ):
        doubt = f"nothing marks its axes, so {last[1]} is taken as x and {last[0]} as y"
        return axes | {"y": dataset[last[0]], "x": dataset[last[1]]}, (doubt,)
    raise InputError(
        f"{array.name} has the dimensions {listed(array.dims)}, without coordinates along both x "
        "and y; save it as a grid with x and y, or lon and lat"
    )


def _role(array: Any, roles: dict[str, str]) -> str | None:
    """Return the first of `roles` that the attributes of `array`, or else its name, fit."""
    words = [_text(array, key) for key in ("axis", "standard_name", "units")] + [str(array.name)]
    fits = (role for word in words for role in roles if re.fullmatch(roles[role], word, re.I))
    return next(fits, None)


def _timed(grid: RawRaster, axis: Any) -> RawRaster:
    if axis.dtype.kind not in "iuf" or not _unit(axis):
        if axis.size == 1:
            return grid
        raise InputError(
            f'{axis.name} is not in numbers with units; give it units such as "seconds" or '
            '"hours since 2024-01-01"'
        )
    times = _unpacked(axis)
    order = np.argsort(times)
    if not (np.isfinite(times).all() and (np.diff(times[order]) > 0).all()):
        raise InputError(f"{axis.name} has a missing or repeated time; keep one layer for each")
    seconds, start, notes = read_times(times[order], _unit(axis), _text(axis, "calendar").lower())
    values = grid.values if (np.diff(order) > 0).all() else grid.values[order]
    return replace(
        grid, values=values, seconds=seconds, start=start, inferred=grid.inferred + notes
    )


def _masked(raw: np.ndarray, array: Any) -> Floats:
    """Return `raw` with NaN for fill and for what is outside the valid range, still packed."""
    values = raw.astype(np.float64)
    for key in ("_FillValue", "missing_value"):
        for fill in np.ravel(array.attrs.get(key, [])).astype(np.float64):
            # A Python float is compared at the precision of the array.
            values[raw == float(fill)] = np.nan
    low, high = _valid_range(array)
    if _text(array, "_Unsigned").lower() == "true" and raw.dtype.kind == "i":
        values %= 256**raw.itemsize
        high = high % 256**raw.itemsize if high < 0 else high
    values[(values < low) | (values > high)] = np.nan
    return values


def _valid_range(array: Any) -> tuple[float, float]:
    stated = np.ravel(array.attrs.get("valid_range", []))
    keys = ("valid_min", "valid_max")
    ends = [*stated] if len(stated) == 2 else [array.attrs.get(key) for key in keys]
    packed = [-np.inf, np.inf]
    for side, end in enumerate(ends):
        if isinstance(end, np.floating) and array.dtype.kind != "f":
            # The conventions want the range packed, but many files of integers give it unpacked.
            end = (end - _number(array, "add_offset", 0.0)) / _number(array, "scale_factor", 1.0)
        if isinstance(end, np.number):
            packed[side] = float(end)
    return packed[0], packed[1]


def _unpacked(axis: Any) -> Floats:
    if axis.dtype.kind not in "iuf":
        raise InputError(f"the coordinates in {axis.name} are text; save them as numbers")
    values = axis.values.astype(np.float64)
    values[values == _number(axis, "_FillValue", np.nan)] = np.nan
    return values * _number(axis, "scale_factor", 1.0) + _number(axis, "add_offset", 0.0)


def _crs(dataset: Any, array: Any, x: Any) -> str | None:
    import pyproj

    names = [_text(array, "grid_mapping").split(":")[0], "spatial_ref", "crs"]
    mapping: Any = next((dataset[name].attrs for name in names if name in dataset), {})
    if x.name == "rlon" or mapping.get("grid_mapping_name") == "rotated_latitude_longitude":
        raise InputError(f"its grid has a rotated pole; {REGRID}")
    in_degrees = _role(x, _ANGLES) or _unit(x).lower().startswith("deg")
    try:
        stated = pyproj.CRS.from_cf({**mapping, **_false_origin(mapping, x)})
    except (pyproj.exceptions.CRSError, KeyError, ValueError):
        return DEGREES if in_degrees else None
    return DEGREES if in_degrees and not stated.is_geographic else stated.to_wkt()


def _false_origin(mapping: Any, x: Any) -> dict[str, float]:
    """Return the false easting and northing in metres. CF gives them in the unit of the axes."""
    origin = {key: float(mapping[key]) for key in _FALSE_ORIGIN if key in mapping}
    scaled = {key: value * (metres_in(_unit(x).lower()) or 1) for key, value in origin.items()}
    # Some files in km give them in metres all the same, which shows in their size.
    return scaled if all(abs(value) < _FARTHEST_ORIGIN for value in scaled.values()) else origin


def _length(x: Any, y: Any) -> float | None:
    lengths = {metres_in(_unit(axis).lower()) for axis in (x, y)}
    if len(lengths) > 1:
        raise InputError(
            f"{x.name} is in {as_typed(_unit(x))} but {y.name} is in {as_typed(_unit(y))}; "
            "give both the same units"
        )
    return lengths.pop()


def _unit(array: Any) -> str:
    return _text(array, "units") or _text(array, "unit")


def _text(array: Any, key: str) -> str:
    text = array.attrs.get(key, "")
    return (text.decode(errors="replace") if isinstance(text, bytes) else str(text)).strip()


def _number(array: Any, key: str, default: float) -> float:
    # By way of text, so that 0.01 in single precision does not become 0.00999999978.
    return float(str(np.ravel(array.attrs.get(key, default))[0]))
