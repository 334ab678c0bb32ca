"""Writing NetCDF so that HDF5 never sees a write fail, after which it crashes the process."""

from pathlib import Path
from typing import Any


def write_netcdf(data: Any, path: Path) -> None:
    """Write an xarray dataset. It is encoded in memory, and only Python touches the disk."""
    path.write_bytes(data.to_netcdf(engine="h5netcdf"))
