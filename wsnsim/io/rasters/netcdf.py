"""One variable of a NetCDF-3 or NetCDF-4 file. xarray and cftime decode its CF conventions."""

import io
import re
import warnings
from datetime import UTC, datetime
from typing import Any

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed, suggestion
from wsnsim.geometry.projection import DEGREES
from wsnsim.io.rasters.raster import REGRID, Raster, choose_temperature, require_size
from wsnsim.io.units import metres_in

_HDF5 = b"\x89HDF\r\n\x1a\n"
SIGNATURES = (b"CDF\x01", b"CDF\x02", _HDF5)

_ANGLES = {
    "x": r"x?lon(g|gitude)?s?|nav_lon|degrees?_?e(ast)?",
    "y": r"x?lat(itude)?s?|nav_lat|degrees?_?n(orth)?",
}
_AXES = {
    "time": r"t|(valid_)?times?|date(time)?|\w+ since .*",
    "x": _ANGLES["x"] + r"|n?x|x_?(c|k?m|dim)|east(ing)?|west_east|rlon|projection_x_coordinate",
    "y": _ANGLES["y"] + r"|n?y|y_?(c|k?m|dim)|north(ing)?|south_north|rlat|projection_y_coordinate",
}
_FALSE_ORIGIN = "false_easting", "false_northing"
_FARTHEST_ORIGIN = 7e7
"""Metres. A false easting that starts with the number of its zone reaches 64,500 km."""


def read(content: bytes, variable: str | int | None) -> Raster:
    """Read `variable`, or else the one temperature."""
    import xarray

    options: dict[str, Any] = {"engine": "scipy"}
    if content.startswith(_HDF5):
        options = {"engine": "h5netcdf", "phony_dims": "sort"}
    try:
        if content.startswith(_HDF5):
            _require_self_contained(content)
        with (
            warnings.catch_warnings(action="ignore"),
            xarray.open_dataset(io.BytesIO(content), decode_cf=False, **options) as stored,
        ):
            name = _choose(stored, variable)
            # The values stay packed until they have been searched for untagged fill. Going
            # through str keeps a single-precision 0.01 from becoming 0.00999999978.
            scale, offset = (
                float(str(np.ravel(stored.variables[name].attrs.pop(key, default))[0]))
                for key, default in (("scale_factor", 1), ("add_offset", 0))
            )
            dataset = xarray.decode_cf(stored, decode_times=False, decode_timedelta=False)
            return _read_variable(dataset, dataset[name], scale, offset)
    except InputError:
        raise
    except Exception as error:  # These libraries meet damage with exceptions of every kind.
        raise InputError("it is NetCDF that is damaged or cut short; get it again") from error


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
        str(name): (_text(array, "long_name", "standard_name"), _unit(array))
        for name, array in dataset.data_vars.items()
        if array.ndim > 1 and array.dtype.kind in "iuf"
        if name not in bounds and not _role(array, _ANGLES)
    }
    if not grids:
        raise InputError(
            "it has no variable of two or more dimensions, and groups are not searched; save the "
            "grid at the top of the file"
        )
    if variable is not None and variable not in grids:
        remedy = suggestion(str(variable), grids)
        raise InputError(f"field.variable = {as_typed(variable)} is not one of its grids; {remedy}")
    return choose_temperature(grids, "variables") if variable is None else str(variable)


def _read_variable(dataset: Any, array: Any, scale: float, offset: float) -> Raster:
    axes, guesses = _axes(dataset, array)
    x, y, time = axes["x"], axes["y"], axes.get("time")
    order = [axis.dims[0] for axis in (time, y, x) if axis is not None]
    for dimension, size in array.sizes.items():
        if dimension not in order and size != 1:
            raise InputError(
                f"{array.name} has {size:,} layers along {dimension}, which is not marked as time; "
                'save just one of them, or give it units such as "hours since 2024-01-01"'
            )
    require_size(*(shape := (1 if time is None else time.size, y.size, x.size)))
    if (length := metres_in(_unit(x).lower())) != metres_in(_unit(y).lower()):
        raise InputError(f"{x.name} and {y.name} are in different units; give both the same")
    values = array.variable.load().transpose(..., *order).values.reshape(shape).astype(np.float64)
    low, high = _valid_range(array, scale, offset)
    values[(values < low) | (values > high)] = np.nan
    x_centres, y_centres = (axis.values.astype(np.float64) for axis in (x, y))
    crs = _crs(dataset, array, x, length or 1)
    raster = Raster(values, x_centres, y_centres, crs, length, scale, offset, _unit(array))
    raster.inferred.append(f"NetCDF, variable {array.name}, {counted(shape[0], 'layer')}")
    raster.warnings += guesses
    if time is not None:
        _add_times(raster, time)
    return raster


def _axes(dataset: Any, array: Any) -> tuple[dict[str, Any], list[str]]:
    """Return the coordinates along x, y and perhaps time, and a warning if they were guessed."""
    axes: dict[str, Any] = {}
    coordinates = [dataset[name] for name in (*array.dims, *dataset.variables) if name in dataset]
    for each in coordinates:
        is_along = each.ndim == 1 and each.dims[0] in array.dims
        is_free = is_along and all(each.dims != axis.dims for axis in axes.values())
        if is_free and (role := _role(each, _AXES)):
            axes.setdefault(role, each)
    if "x" in axes and "y" in axes:
        return axes, []
    if any(each.ndim > 1 and _role(each, _ANGLES) for each in coordinates):
        raise InputError(f"its grid is curvilinear, with a place for each cell; {REGRID}")
    y, x = array.dims[-2:]
    if set(axes) <= {"time"} and all(k in dataset and not _role(dataset[k], _AXES) for k in (x, y)):
        guess = f"nothing marks its axes, so {x} is taken as x and {y} as y"
        return axes | {"x": dataset[x], "y": dataset[y]}, [guess]
    raise InputError(
        f"{array.name} has the dimensions {listed(array.dims)}, without coordinates along both x "
        "and y; save it as a grid with x and y, or lon and lat"
    )


def _role(array: Any, roles: dict[str, str]) -> str | None:
    """Return the first of `roles` that the attributes of `array`, or else its name, fit."""
    words = [_text(array, key) for key in ("axis", "standard_name", "units")] + [str(array.name)]
    fits = (role for word in words for role in roles if re.fullmatch(roles[role], word, re.I))
    return next(fits, None)


def _valid_range(array: Any, scale: float, offset: float) -> tuple[float, float]:
    """Return the range of the packed values, which xarray does not apply."""
    ends = array.attrs.get("valid_min", -np.inf), array.attrs.get("valid_max", np.inf)
    stored = np.dtype(array.encoding.get("dtype", array.dtype))
    is_packed = stored.kind != "f"
    # The conventions want the range packed, but many files of integers give it unpacked.
    low, high = (
        float((end - offset) / scale if is_packed and isinstance(end, np.floating) else end)
        for end in array.attrs.get("valid_range", ends)
    )
    return low, high % 256**stored.itemsize if high < low else high  # unsigned, stored as signed


def _add_times(raster: Raster, axis: Any) -> None:
    """Put the layers in the order of their times, and add those."""
    unit, _, origin = re.sub("(?i) since ", " since ", _unit(axis)).partition(" since ")
    calendar = re.sub(r"^(36\d)$", r"\1_day", _text(axis, "calendar").lower()) or "standard"
    try:
        times = axis.values.astype(np.float64)
        dates = _decode_times(np.sort(times), unit.lower(), origin or "2000-01-01", calendar)
    except (ValueError, OverflowError):
        if axis.size == 1:
            return
        raise InputError(
            f"{axis.name} is in {as_typed(_unit(axis))}, which gives no times; give it units such "
            'as "seconds" or "hours since 2024-01-01"'
        ) from None
    raster.seconds = np.array([(date - dates[0]).total_seconds() for date in dates])
    if not (np.isfinite(times).all() and (np.diff(raster.seconds) > 0).all()):
        raise InputError(f"{axis.name} has a missing or repeated time; keep one layer for each")
    if (np.diff(times) < 0).any():
        raster.values = raster.values[np.argsort(times)]
    if "gregorian" not in calendar and calendar != "standard":
        raster.inferred.append(f"times are in the {calendar} calendar, so later dates drift")
    zone = UTC if re.search(r"(z|utc|gmt)$|:\d\d(\.\d*)? ?[-+]\d", origin, re.I) else None
    try:
        raster.start = datetime(*dates[0].timetuple()[:6], tzinfo=zone) if origin else None  # type: ignore[misc]
    except ValueError:
        raster.inferred.append("its first time is not a real date, so layers are timed from 0")


def _decode_times(times: Floats, unit: str, origin: str, calendar: str) -> Any:
    import cftime
    import xarray

    if months := {"month": 1, "year": 12}.get(unit.removesuffix("s")):
        # The libraries refuse months, whose length varies, but monthly data often count in them.
        zero = cftime.num2date(0, f"days since {origin}", calendar).replace(day=1)
        whole = np.unique(np.floor([months * times, months * times + 1]))
        dates = (divmod(zero.month - 1 + int(count), 12) for count in whole)
        days = [(zero.replace(year=zero.year + y, month=m + 1) - zero).days for y, m in dates]
        times, unit = np.interp(months * times, whole, days), "days"
    attributes = {"units": f"{unit} since {origin}", "calendar": calendar}
    return xarray.decode_cf(xarray.Dataset({"t": ("t", times, attributes)})).indexes["t"]


def _crs(dataset: Any, array: Any, x: Any, length: float) -> str | None:
    import pyproj

    names = [_text(array, "grid_mapping").split(":")[0], "spatial_ref", "crs"]
    mapping: Any = next((dataset[name].attrs for name in names if name in dataset), {})
    if x.name == "rlon" or mapping.get("grid_mapping_name") == "rotated_latitude_longitude":
        raise InputError(f"its grid has a rotated pole; {REGRID}")
    in_degrees = _role(x, _ANGLES) or _unit(x).lower().startswith("deg")
    # CF gives the false origin in the unit of the axes. One in metres all the same is too large.
    origin = {key: float(mapping[key]) * length for key in _FALSE_ORIGIN if key in mapping}
    if all(abs(value) < _FARTHEST_ORIGIN for value in origin.values()):
        mapping = {**mapping, **origin}
    try:
        stated = pyproj.CRS.from_cf(mapping)
    except (pyproj.exceptions.CRSError, KeyError, ValueError):
        return DEGREES if in_degrees else None
    return DEGREES if in_degrees and not stated.is_geographic else stated.to_wkt()


def _unit(array: Any) -> str:
    return _text(array, "units", "unit")


def _text(array: Any, *keys: str) -> str:
    """Return the first of these attributes that `array` has, or ""."""
    text = next((array.attrs[key] for key in keys if key in array.attrs), "")
    text = text.decode(errors="replace") if isinstance(text, bytes) else str(text)
    return " ".join(text.split())
