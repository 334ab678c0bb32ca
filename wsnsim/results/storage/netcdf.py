"""Writing NetCDF so that HDF5 never sees a write fail, after which it crashes the process."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO


def write_netcdf(data: Any, path: Path) -> None:
    """Write an xarray dataset. If the disk refuses, raise its OSError once HDF5 has finished."""
    with path.open("w+b", buffering=0) as disk:
        file = _SpillingFile(disk)
        data.to_netcdf(file, engine="h5netcdf")
    if file.error:
        raise file.error


class _SpillingFile(io.RawIOBase):
    """A file that goes on in memory from its first error. HDF5 reads back what it wrote."""

    def __init__(self, disk: BinaryIO) -> None:
        self._file = disk
        self.error: OSError | None = None

    def write(self, content: Any) -> int:
        def write_whole() -> None:
            rest = memoryview(content).cast("B")
            while rest:
                rest = rest[self._file.write(rest) :]

        self._change(write_whole)
        return memoryview(content).nbytes

    def truncate(self, size: int | None = None) -> int:
        self._change(lambda: self._file.truncate(size))
        return self.tell() if size is None else size

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(buffer)  # type: ignore[attr-defined]

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def _change(self, action: Callable[[], object]) -> None:
        place = self.tell()
        try:
            action()
        except OSError as error:
            self.error = error
            self._file.seek(0)
            self._file = io.BytesIO(self._file.read())
            self._file.seek(place)
            action()
