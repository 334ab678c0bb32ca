"""What the readers of all raster formats share: the grid as its file holds it, and its checks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, listed
from wsnsim.io.units import temperature_unit

REGRID = "regrid it so that its rows run east, as gdalwarp and cdo remapbil do"

_TEMPERATURE = re.compile(r"temp(?!o|l)|(?<![a-z])(t|tas|t2m?|2t|ts|skt|sst|lst)(?![a-z])", re.I)


@dataclass(eq=False)
class RawRaster:
    """A grid in its file's own order and numbers. Each step of reading it changes it in place."""

    values: Floats
    """Shape (layers, y, x). NaN where the file declares no data."""
    x: Floats | None = None
    y: Floats | None = None
    """Cell centres. Without them, the first row is north."""
    crs: str | None = None
    """What the file states: something that pyproj reads."""
    length: float | None = None
    """Metres in one unit of x and y, if the file says so apart from its `crs`."""
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""
    """As the file spells it."""
    seconds: Floats | None = None
    start: datetime | None = None
    inferred: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def require_size(layers: int, rows: int, columns: int) -> None:
    """Refuse a grid that is too large to hold, or too thin to be a map."""
    shape = f"a grid of {columns:,} × {rows:,} cells"
    limits.require_at_most(
        limits.RASTER_VALUES,
        layers * rows * columns,
        shape + (f" in {layers:,} layers" if layers > 1 else ""),
        "values",
        "crop it to the site, or make it coarser",
    )
    if min(rows, columns) < 2:
        raise InputError(f"it is {shape}; a raster needs at least 2 × 2")
    if not layers:
        raise InputError("its time axis is empty; name a file with at least one layer")


def choose_temperature(choices: Mapping[str, tuple[str, str]], noun: str) -> str:
    """Return the only one of `choices`, each a description and a unit, that is a temperature."""
    by_unit = [key for key, (_, unit) in choices.items() if temperature_unit(unit)]
    by_name = [
        key
        for key, (words, unit) in choices.items()
        if not unit and _TEMPERATURE.search(f"{key} {words}")
    ]
    likely = [*choices] if len(choices) == 1 else by_unit + by_name
    if len(likely) != 1:
        details = {key: ", ".join(filter(None, choices[key])) for key in likely or choices}
        shown = listed([f"{key} ({text})" if text else key for key, text in details.items()])
        raise InputError(
            f"it has several {noun} that could be the temperature: {shown}; "
            "choose one with field.variable"
        )
    return likely[0]


def require_no_variable(variable: str | int | None, kind: str) -> None:
    """Refuse a choice of variable in a format that holds only one."""
    if variable not in (None, 1):
        raise InputError(f"it is {kind} of one layer; remove field.variable = {as_typed(variable)}")
