"""NetCDF files, in the CF conventions by which other programs place them in space and time."""

from __future__ import annotations

import io
import warnings
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnsim._core import spool
from wsnsim._core.clock import Calendar
from wsnsim._core.spool import blocks, memory_map_of

if TYPE_CHECKING:
    import xarray as xr

_LOADED_WHOLE = 250_000_000
"""The bytes of the largest file that is read into memory."""
_MAPPING = "spatial_ref"
_OFFSET = "utc_offset_seconds"
_CHANGES = "clock_changes"
_COORDINATES = {
    "x": {"standard_name": "projection_x_coordinate", "axis": "X"},
    "y": {"standard_name": "projection_y_coordinate", "axis": "Y"},
    "z": {"standard_name": "height", "axis": "Z", "positive": "up"},
    "lon": {"standard_name": "longitude"},
    "lat": {"standard_name": "latitude"},
    "date": {"standard_name": "time"},
}
_EARLIEST, _LATEST = np.datetime64("1678-01-01"), np.datetime64("2262-01-01")
"""xarray cannot open a file that has dates beyond these."""


def write_netcdf(data: xr.Dataset, path: Path) -> None:
    """Write a dataset. Variables that lie on disk are copied a block at a time."""
    import h5netcdf

    large = [name for name, variable in data.data_vars.items() if memory_map_of(variable.data)]
    path.write_bytes(data.drop_vars(large).to_netcdf(engine="h5netcdf"))
    if not large:
        return
    with _SilentFile(path, "r+") as stream:
        with h5netcdf.File(stream, "r+") as file:
            for name in large:
                variable, values = data[name], data[name].values
                stored = file.create_variable(name, variable.dims, values.dtype)
                stored.attrs.update(variable.attrs)
                if others := [str(each) for each in variable.coords if each not in variable.dims]:
                    stored.attrs["coordinates"] = " ".join(others)
                for rows in blocks(values):
                    stored[rows] = values[rows]
        if stream.error:
            raise stream.error


class _SilentFile(io.FileIO):
    """A file that keeps its first `error` to itself, since HDF5 crashes after a failed write."""

    error: OSError | None = None

    def write(self, content: Any) -> int:
        rest = memoryview(content).cast("B")
        size = len(rest)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.error else super().truncate(size)


def read_netcdf(path: Path) -> xr.Dataset:
    """Read a dataset. The large variables of a very large file stay there, and are read-only."""
    import h5py
    import xarray as xr

    if path.stat().st_size < _LOADED_WHOLE:
        return xr.load_dataset(path, engine="h5netcdf")
    with xr.open_dataset(path, engine="h5netcdf") as data, h5py.File(path) as file:
        for name, variable in data.data_vars.items():
            offset = file[name].id.get_offset()
            if variable.nbytes >= spool.LARGE and variable.dtype.kind == "f" and offset:
                values = np.memmap(path, file[name].dtype, "r", offset, variable.shape)
                variable.variable.data = np.asarray(values)
        return data.load()


def follow_cf(data: xr.Dataset, calendar: Calendar | None = None) -> xr.Dataset:
    """Return `data` with a grid mapping for its attribute `crs`, and dates by the `calendar`.

    Where that has a zone, `date` is in UTC, as a reader of CF decodes it.
    """
    data = data.assign_attrs(Conventions="CF-1.9")
    if calendar and (calendar.start.tzinfo or "date" not in data):
        data = _with_dates(data, calendar)
    if calendar and calendar.changes and "date" in data:
        data.date.attrs[_CHANGES] = np.ravel(calendar.changes).astype(float)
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


def clock_changes(data: xr.Dataset) -> tuple[tuple[float, float], ...]:
    """Return the changes of the clock that `date` came from, as a `Calendar` has them."""
    changes = data.date.attrs.get(_CHANGES, ()) if "date" in data else ()
    return tuple((at, ahead) for at, ahead in np.reshape(changes, (-1, 2)).tolist())


def stored_calendar(data: xr.Dataset) -> Calendar:
    """Return the calendar, with no zone, of the log that `date` came from."""
    changes, time = clock_changes(data), float(data.time.values[0])
    # Dates with no zone are on the log's clock, which may have changed before the first of them.
    ahead = [0.0, *(shift for at, shift in changes if at <= time)][-1]
    since = timedelta(seconds=float(data.date.attrs.get(_OFFSET, -ahead)) - time)
    return Calendar(data.date.values[0].astype("M8[us]").item() + since, changes)


def local_dates(data: xr.Dataset) -> np.ndarray:
    """Return `date` as the clock of the log that it came from showed it."""
    return stored_calendar(data).dates(data.time.values)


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
