"""The true temperature field: a background, heat sources and a GMRF, clipped to limits."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from wsnsim.base import limits as size_limits
from wsnsim.base.arrays import Floats
from wsnsim.base.settings import NonNegative, Positive, Real, Settings, refuse
from wsnsim.world.gmrf import draw_gmrf
from wsnsim.world.site import Site


class HeatSource(Settings):
    """A cone of heat: `peak` at (x, y), falling by `slope` a metre, cut off at `radius`."""

    x: Real
    y: Real
    peak: Real
    slope: NonNegative
    radius: Positive | None = None

    def heat(self, points: Floats, background: float) -> Floats:
        """Return what the source adds to `background` at each point."""
        distance = np.hypot(points[:, 0] - self.x, points[:, 1] - self.y)
        heat = np.maximum(0, self.peak - background - self.slope * distance)
        return heat if self.radius is None else np.where(distance <= self.radius, heat, 0.0)


class GmrfField(Settings):
    """The true temperature, which the nodes estimate."""

    kind: Literal["gmrf"] = Field(default="gmrf", description="a Gaussian Markov random field")
    unit: Literal["degC", "degF", "K"] = Field(default="degC", description="degC, degF or K")
    mean: Real = Field(default=20.0, description="the background temperature")
    sd: NonNegative = Field(default=2.0, description="a cell's deviation from the background")
    correlation_length: Positive = Field(
        default=6.0, description="m; correlation is 0.14 at this distance"
    )
    limits: Annotated[tuple[Real, Real], Field(strict=False)] | None = Field(
        default=None, description="the field is clipped to these", examples=[[0.0, 50.0]]
    )
    sources: tuple[HeatSource, ...] = Field(
        default=(),
        strict=False,
        max_length=size_limits.SOURCES,
        description="hot spots; slope is in degrees a metre",
    )

    @model_validator(mode="after")
    def _be_within_limits(self) -> Self:
        if self.limits is not None:
            low, high = self.limits
            if low >= high:
                refuse("limits", f"= [{low:g}, {high:g}] must be [lowest, highest], in that order")
            if not low <= self.mean <= high:
                refuse(
                    "mean",
                    f"= {self.mean:g} is outside field.limits = [{low:g}, {high:g}]; change either",
                )
        return self

    @property
    def plausible(self) -> tuple[float, float]:
        """The range that a node may assume before it has read anything."""
        return self.limits or (self.mean - 3 * self.sd, self.mean + 3 * self.sd)

    def draw(self, site: Site, random: np.random.Generator) -> Floats:
        """Return the true map, shape (cells,). Where sources overlap, the hotter one counts."""
        heat = np.zeros(len(site.centres))
        for source in self.sources:
            np.maximum(heat, source.heat(site.centres, self.mean), out=heat)
        texture = draw_gmrf(site.shape, site.cell, self.correlation_length, random)[site.inside]
        truth = self.mean + heat + self.sd * texture
        return truth if self.limits is None else np.clip(truth, *self.limits)
