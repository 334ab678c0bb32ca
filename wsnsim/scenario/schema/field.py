"""The keys of `[field]`, for each of its kinds."""

from typing import Annotated, Literal

from pydantic import Field

from wsnsim._core.settings import Ids, Settings, one_of, or_else, setting
from wsnsim.field.truth import GmrfField
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.rasters.raster import RasterOptions


class _Raster(Settings):
    kind: Literal["raster"] = setting(
        "Kind of field", "A grid of temperatures from a file.", "raster", common=True
    )
    file: str = setting(
        "Raster", "A CSV grid, ESRI ASCII, NetCDF or GeoTIFF file.", ..., common=True
    )


class _Replay(Settings):
    kind: Literal["replay"] = setting(
        "Kind of field", "A recorded log, played back.", "replay", common=True
    )
    file: Annotated[
        str | Annotated[tuple[str, ...], Field(strict=False, min_length=1)],
        or_else("name a file, a folder or a pattern, or give a list of them"),
    ] = setting("Log", "A file, a folder or a pattern, or a list of them.", ..., common=True)
    holdout: Annotated[Ids, or_else("use a list of ids, such as [4, 8]")] = setting(
        "Held-out sensors", "The ids that are kept out of the network, and scored against.", ()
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
