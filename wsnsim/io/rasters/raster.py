"""A raster of temperatures, its options, and the checks that the readers of all formats share."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, listed
from wsnsim._core.settings import Positive, Real, Settings, or_else, refuse, setting
from wsnsim._core.units import TemperatureUnit
from wsnsim.io.units import temperature_unit

REGRID = "regrid it so that its rows run east, as gdalwarp and cdo remapbil do"

_TEMPERATURE = re.compile(r"temp(?!o|l)|(?<![a-z])(t|tas|t2m?|2t|ts|skt|sst|lst)(?![a-z])", re.I)


class RasterOptions(Settings):
    """What can be stated about a raster, where its file is silent or wrong."""

    variable: Annotated[
        Annotated[str, Field(min_length=1)] | Annotated[int, Field(ge=1)] | None,
        or_else("give a variable's name, or a band's number from 1"),
    ] = setting(
        "Variable",
        "A NetCDF variable, a band from 1, or a list's column. By default it is the only one, "
        "or the only temperature.",
        unset="inferred",
        example="tas",
    )
    unit: TemperatureUnit | None = setting(
        "Temperature unit",
        "The unit of the file after scaling, and so of all temperatures. By default it is the "
        "file's own, or else K if the values lie within 180 to 355, or else degC.",
        unset="inferred",
        example="degC",
    )
    scale: Positive = setting(
        "Scale",
        "Multiplies the values, after any scale in the file. Use 0.1 for tenths of a degree.",
        1.0,
    )
    valid: Annotated[
        Annotated[tuple[Real, Real], Field(strict=False)] | None,
        or_else("give [lowest, highest], such as [-40, 60]"),
    ] = setting(
        "Valid range",
        "The lowest and the highest value after scaling. Anything else is no data.",
        unit="degrees",
        unset="inferred",
        example=[-40.0, 60.0],
    )
    crs: str | None = setting(
        "Coordinate system",
        'The file\'s system, or `"metres"` for plain metres.',
        unset="the file's own",
        example="EPSG:4326",
        min_length=1,
    )
    prj: str | None = setting(
        "Projection file",
        "A file that holds the coordinate system, if the raster has none. It is copied with a "
        "run's inputs. For `grid.asc`, the default is `grid.prj` or `grid.asc.prj`.",
        unset="the .prj beside the raster",
        example="grid.prj",
    )

    @model_validator(mode="after")
    def _valid_is_in_order(self) -> Self:
        if self.valid and self.valid[0] >= self.valid[1]:
            low, high = self.valid
            refuse("valid", f"= [{low:g}, {high:g}] is empty; give the lowest, then the highest")
        return self


def prj_beside(raster: Path) -> Path | None:
    """Return the .prj file that goes with a raster, which may be packed, if there is one."""
    name = raster.stem if raster.suffix.lower() == ".gz" else raster.name
    stems = Path(name).stem, name
    paths = (raster.parent / f"{stem}.{end}" for stem in stems for end in ("prj", "PRJ"))
    return next(filter(os.path.isfile, paths), None)


@dataclass(eq=False)
class Raster:
    """Temperatures on a grid whose row 0 is south and whose column 0 is west.

    A format's reader fills it in the file's own order, numbers and spellings, and `read_raster`
    then brings it to this form.
    """

    values: Floats
    """Shape (layers, y, x), with NaN for no data."""
    x: Floats | None = None
    y: Floats | None = None
    """Cell centres in `crs`, rising, and not always evenly. None if the file has no coordinates."""
    crs: str | None = None
    """None for plain metres, and "EPSG:4326" for any longitude and latitude."""
    length: float | None = None
    """Metres in the file's unit of x and y, if it gives that apart from its `crs`."""
    scale: float = 1.0
    offset: float = 0.0
    """The two unpack the file's numbers."""
    unit: str = ""
    """degC, degF or K."""
    seconds: Floats = field(default_factory=lambda: np.zeros(1))
    """Each layer's time from the first, rising."""
    start: datetime | None = None
    inferred: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def require_size(layers: int, rows: int, columns: int) -> None:
    """Refuse a grid that is too large to hold, or too thin to be a map."""
    shape = f"a grid of {columns:,} × {rows:,} cells"
    stack = f"{shape} in {layers:,} layers" if layers > 1 else shape
    remedy = "crop it to the site, or make it coarser"
    limits.require_at_most(limits.RASTER_VALUES, layers * rows * columns, stack, "values", remedy)
    if min(rows, columns) < 2:
        raise InputError(f"it is {shape}; a raster needs at least 2 × 2")
    if not layers:
        raise InputError("its time axis is empty; name a file with at least one layer")


def choose_temperature(choices: Mapping[str, tuple[str, str]], noun: str) -> str:
    """Return the only one of `choices`, each a description and a unit, that is a temperature."""
    likely = [
        key
        for key, (words, unit) in choices.items()
        if (temperature_unit(unit) if unit else _TEMPERATURE.search(f"{key} {words}"))
    ]
    likely = [*choices] if len(choices) == 1 else likely
    if len(likely) != 1:
        details = {key: ", ".join(filter(None, choices[key])) for key in likely or choices}
        shown = listed([f"{key} ({text})" if text else key for key, text in details.items()])
        fault = f"it has several {noun} that could be the temperature: {shown}"
        raise InputError(f"{fault}; choose one with field.variable")
    return likely[0]


def require_no_variable(variable: str | int | None, kind: str) -> None:
    """Refuse a choice of variable in a format that holds only one."""
    if variable not in (None, 1):
        raise InputError(f"it is {kind} of one layer; remove field.variable = {as_typed(variable)}")
