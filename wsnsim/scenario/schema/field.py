"""The keys of `[field]`, for each of its kinds."""

from typing import Annotated, Literal

from pydantic import Field

from wsnsim._core.settings import Ids, Settings, one_of, or_else
from wsnsim.field.truth import GmrfField
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.rasters.raster import RasterOptions


class _Raster(Settings):
    kind: Literal["raster"] = Field(default="raster", description="a grid of temperatures")
    file: str = Field(description="a CSV grid, ESRI ASCII, NetCDF or GeoTIFF")


class _Replay(Settings):
    kind: Literal["replay"] = Field(default="replay", description="a recorded log")
    file: Annotated[
        str | Annotated[tuple[str, ...], Field(strict=False, min_length=1)],
        or_else("name a file, a folder or a pattern, or give a list of them"),
    ] = Field(description="a file, a folder or a pattern, or a list of them")
    holdout: Annotated[Ids, or_else("use a list of ids, such as [4, 8]")] = Field(
        default=(), description="ids kept out of the network, and scored against"
    )


# The last base's keys come first in a written scenario.
class RasterField(RasterOptions, _Raster):
    """The true temperature, which the nodes estimate."""


class ReplayField(LogOptions, _Replay):
    """The true temperature, which the nodes estimate."""


FIELDS: dict[str, type[Settings]] = {
    "gmrf": GmrfField,
    "raster": RasterField,
    "replay": ReplayField,
}
FieldSection = Annotated[GmrfField | RasterField | ReplayField, one_of(FIELDS, "gmrf")]
