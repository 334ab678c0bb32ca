"""NetCDF files, in the CF conventions by which other programs place them in space and time."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wsnsim._core.clock import Calendar

if TYPE_CHECKING:
    import xarray as xr

_MAPPING = "spatial_ref"
_OFFSET = "utc_offset_seconds"
_COORDINATES = {
    "x": {"standard_name": "projection_x_coordinate", "axis": "X"},
    "y": {"standard_name": "projection_y_coordinate", "axis": "Y"},
    "lon": {"standard_name": "longitude"},
    "lat": {"standard_name": "latitude"},
    "date": {"standard_name": "time"},
}
_EARLIEST, _LATEST = np.datetime64("1678-01-01"), np.datetime64("2262-01-01")
"""xarray cannot open a file that has dates beyond these."""


def write_netcdf(data: xr.Dataset, path: Path) -> None:
    """Write a dataset. It is encoded in memory, since HDF5 crashes after a write that fails."""
    path.write_bytes(data.to_netcdf(engine="h5netcdf"))


def follow_cf(data: xr.Dataset, calendar: Calendar | None = None) -> xr.Dataset:
    """Return `data` with a grid mapping for its attribute `crs`, and dates by the `calendar`.

    Where that has a zone, `date` is in UTC, as a reader of CF decodes it.
    """
    data = data.assign_attrs(Conventions="CF-1.9")
    if calendar and (calendar.start.tzinfo or "date" not in data):
        data = _with_dates(data, calendar)
    for name, coordinate in data.coords.items():
        coordinate.attrs.update(_COORDINATES.get(str(name), {}))
        coordinate.encoding["_FillValue"] = None
    if "crs" in data.attrs:
        import pyproj

        for variable in data.data_vars.values():
            if {"x", "y"} <= set(variable.dims):
                variable.attrs["grid_mapping"] = _MAPPING
        with warnings.catch_warnings():  # of a parameter that CF lacks, which `crs_wkt` has
            warnings.simplefilter("ignore", UserWarning)
            data[_MAPPING] = ((), np.int32(0), pyproj.CRS(data.attrs["crs"]).to_cf())
    return data


def local_dates(data: xr.Dataset) -> np.ndarray:
    """Return `date` in the local time of the log that it came from."""
    return data.date.values + np.timedelta64(int(data.date.attrs.get(_OFFSET, 0)), "s")


def _with_dates(data: xr.Dataset, calendar: Calendar) -> xr.Dataset:
    start = calendar.start
    origin, offset = start.replace(microsecond=0), start.utcoffset()
    dates = (calendar if offset is None else Calendar(start)).dates(data.time.values)
    if not _EARLIEST < dates.min() <= dates.max() < _LATEST:
        return data
    attributes: dict[str, object] = {"long_name": "date and time, in no stated zone"}
    if offset is not None:
        dates -= np.timedelta64(offset)
        attributes = {"long_name": "date and time", _OFFSET: int(offset.total_seconds())}
    data = data.assign_coords(date=("time", dates, attributes))
    unit = "microseconds" if (dates != dates.astype("M8[s]")).any() else "seconds"
    data.date.encoding.update(units=f"{unit} since {origin.isoformat()}", dtype="int64")
    return data
