"""The keys of `[field]` for each of its kinds, and those of `[prior]`."""

from typing import Annotated, Literal, Self

from pydantic import Field, WrapValidator, model_validator

from wsnsim._core.settings import NonNegative, Positive, Real, Settings, or_else, refuse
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
        WrapValidator(or_else("name a file, a folder or a pattern, or give a list of them")),
    ] = Field(description="a file, a folder or a pattern, or a list of them")
    holdout: Annotated[
        Annotated[tuple[int | str, ...], Field(strict=False)],
        WrapValidator(or_else("use a list of ids, such as [4, 8]")),
    ] = Field(default=(), description="ids kept out of the network, and scored against")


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


class PriorSection(Settings):
    """What is believed of the field. What is left out is the GMRF's own, or else is fitted."""

    file: str | None = Field(
        default=None, description="a model from `wsnsim calibrate`", examples=["model.json"]
    )
    mean: Real | None = Field(default=None, description="the overall level", examples=[20.0])
    sd: Positive | None = Field(default=None, description="the deviation from it", examples=[2.0])
    correlation_length: Positive | None = Field(default=None, description="m", examples=[6.0])
    nugget: NonNegative | None = Field(
        default=None, description="a variance that adds to each sensor's", examples=[0.1]
    )
    known_mean: bool = Field(default=False, description="trust the mean, and do not estimate it")

    @model_validator(mode="after")
    def _have_one_source(self) -> Self:
        for key in "mean", "sd", "correlation_length", "nugget":
            if self.file is not None and getattr(self, key) is not None:
                refuse(key, "is given with prior.file; keep one or the other")
        return self
