"""A raster of temperatures, from a CSV grid, an ESRI ASCII grid, NetCDF or GeoTIFF."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, WrapValidator, model_validator

from wsnsim._core.arrays import Floats, frozen
from wsnsim._core.settings import Positive, Real, Settings, or_else, refuse
from wsnsim._core.units import TemperatureUnit
from wsnsim.io.rasters import csv_grid, esri, geotiff, netcdf
from wsnsim.io.rasters.georeference import georeference
from wsnsim.io.rasters.raw import RawRaster, require_no_variable
from wsnsim.io.rasters.values import to_temperatures
from wsnsim.io.tables.table import TextTable
from wsnsim.io.text import InputFile

_EXPORT = "export its values as GeoTIFF, NetCDF-4, an ESRI ASCII grid or CSV"


class RasterOptions(Settings):
    """What can be stated about a raster, where its file is silent or wrong."""

    variable: Annotated[
        Annotated[str, Field(min_length=1)] | Annotated[int, Field(ge=1)] | None,
        WrapValidator(or_else("give a variable's name, or a band's number from 1")),
    ] = Field(default=None, description="a NetCDF variable, or a band from 1", examples=["tas"])
    unit: TemperatureUnit | None = Field(
        default=None, description="degC, degF or K, of the file after scaling", examples=["degC"]
    )
    scale: Positive = Field(
        default=1.0, description="multiplies the file's values; 0.1 for tenths of a degree"
    )
    valid: Annotated[
        Annotated[tuple[Real, Real], Field(strict=False)] | None,
        WrapValidator(or_else("give [lowest, highest], such as [-40, 60]")),
    ] = Field(
        default=None,
        description="[lowest, highest] after scaling; anything else is no data",
        examples=[[-40.0, 60.0]],
    )
    crs: str | None = Field(
        default=None,
        min_length=1,
        description='the file\'s coordinate system, or "metres" for plain metres',
        examples=["EPSG:4326"],
    )
    prj: str | None = Field(
        default=None,
        description="a file that has the system; by default the .prj beside the raster",
        examples=["grid.prj"],
    )

    @model_validator(mode="after")
    def _valid_is_in_order(self) -> Self:
        if self.valid and self.valid[0] >= self.valid[1]:
            low, high = self.valid
            refuse("valid", f"= [{low:g}, {high:g}] is empty; give the lowest, then the highest")
        return self


@dataclass(frozen=True, eq=False)
class Raster:
    """Temperatures on a grid whose row 0 is south and whose column 0 is west."""

    values: Floats
    """Shape (layers, y, x), with NaN for no data."""
    x: Floats | None
    y: Floats | None
    """Cell centres in `crs`, rising, and not always evenly. None if the file has no coordinates."""
    crs: str | None
    """None for plain metres, and "EPSG:4326" for any longitude and latitude."""
    seconds: Floats
    """Each layer's time from the first, rising."""
    start: datetime | None
    unit: str
    """degC, degF or K."""
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]


def read_raster(file: InputFile, options: RasterOptions, prj: InputFile | None = None) -> Raster:
    """Read a raster, whose format is told by its content. The caller names the file in errors."""
    raw = _read_raw(file.unpacked(), options.variable)
    georeference(raw, options.crs, prj)
    to_temperatures(raw, options.unit, options.scale, options.valid)
    seconds = np.zeros(1) if raw.seconds is None else raw.seconds
    notes = tuple(raw.inferred), tuple(raw.warnings)
    return Raster(frozen(raw.values), raw.x, raw.y, raw.crs, seconds, raw.start, raw.unit, *notes)


def prj_beside(raster: Path) -> Path | None:
    """Return the .prj file that goes with a raster, which may be packed, if there is one."""
    name = raster.stem if raster.suffix.lower() == ".gz" else raster.name
    stems = Path(name).stem, name
    paths = (raster.parent / f"{stem}.{end}" for stem in stems for end in ("prj", "PRJ"))
    return next(filter(os.path.isfile, paths), None)


def _read_raw(file: InputFile, variable: str | int | None) -> RawRaster:
    for reader in netcdf, geotiff:
        if file.content.startswith(reader.SIGNATURES):
            return reader.read(file.content, variable)
    if not file.is_zip and esri.has_header(text := file.text(_EXPORT)):
        require_no_variable(variable, "an ESRI ASCII grid")
        return esri.read(text)
    return csv_grid.read(TextTable.of(file), variable, is_workbook=file.is_zip)
