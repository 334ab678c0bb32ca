"""The keys of `[sensing]`, for each of its kinds."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field

from wsnsim._core import limits
from wsnsim._core.clock import Period
from wsnsim._core.settings import (
    ByNode,
    ListOf,
    NonNegative,
    Positive,
    Real,
    Settings,
    Spread,
    one_of,
    optional,
    or_else,
    per_node,
)

POINT_DEFAULTS: dict[str, Any] = {"start": "first-reading", "penalty": 0.1}
"""The protocol's defaults with thermometers. From a random start the prior would take very long to
smooth the map, and a large penalty makes the step tiny."""

_NOISE = 0.15
_Count = Annotated[int, Field(ge=1, le=limits.DESIGN_VALUES)]
_CommonPeriod = Annotated[Period, Field(description="s between draws of the common noise")]
_Noise = Annotated[
    ByNode, per_node(Positive), Field(description="σ, the deviation of a node's own noise")
]
_Batch = Annotated[
    _Count | None, Field(description="rows in a reading, at random; without it, all", examples=[10])
]


class WholeFieldSection(Settings):
    """What a node reads."""

    kind: Literal["whole-field"] = Field(
        default="whole-field", description="each node reads every cell"
    )
    noise: _Noise = _NOISE
    common_gain: NonNegative = Field(
        default=0.05, description="the common noise's deviation, a metre away"
    )
    common_period: _CommonPeriod = 1.0


class PointSection(Settings):
    """What a node reads."""

    kind: Literal["point"] = Field(default="point", description="a thermometer at each node")
    noise: Annotated[ByNode | None, per_node(NonNegative)] = optional(
        "σ, the deviation of a reading's noise", 0.15
    )
    bias: Annotated[ByNode, per_node(Real)] = Field(
        default=0.0, description="added to every reading"
    )
    drift: Annotated[ByNode, per_node(Real)] = Field(
        default=0.0, description="degrees a day by which the bias grows"
    )
    resolution: NonNegative = Field(default=0.0, description="readings are multiples of this")
    fixed: bool = Field(default=False, description="draw each sensor's noise just once")

    def with_noise(self, *, replayed: bool) -> Self:
        """Return the keys with the default noise, which a log has in it already."""
        if self.noise is not None:
            return self
        return self.model_copy(update={"noise": 0.0 if replayed else _NOISE})


class LinearSection(Settings):
    """What a node reads."""

    kind: Literal["linear"] = Field(default="linear", description="a linear model of your own")
    model: Annotated[str, or_else("use a wsnsim.LinearModel, or the file of one")] = Field(
        description="the file of a wsnsim.LinearModel"
    )
    batch: _Batch = None
    common_period: _CommonPeriod = 1.0


class SyntheticSection(Settings):
    """What a node reads."""

    kind: Literal["synthetic"] = Field(default="synthetic", description="a random linear model")
    truth: Annotated[
        Annotated[int, Field(ge=1, le=limits.TERMS)]
        | Annotated[tuple[Real, ...], Field(strict=False, min_length=1)],
        or_else(f"use a list of coefficients, or how many to draw, up to {limits.TERMS:,}"),
    ] = Field(default=5, description="w*, or how many whole numbers from 1 to 9 to draw for it")
    rows: Annotated[
        _Count | ListOf[_Count],
        or_else("use a whole number from 1, or a list with one for each node"),
    ] = Field(default=10, description="in a node's X; or a list, by node")
    feature_mean: Real = Field(default=1.0, description="of the entries of X, which are normal")
    feature_sd: NonNegative = Field(default=0.1, description="their deviation")
    noise: _Noise = Spread(low=0.001, high=0.1)
    common_norm: Annotated[ByNode, per_node(NonNegative)] = Field(
        default=Spread(low=0.003, high=0.3), description="the Euclidean norm of a node's Λ"
    )
    fixed: bool = Field(default=False, description="draw the readings once, as a data set")
    batch: _Batch = None
    common_period: _CommonPeriod = 1.0


WITH_A_MAP = ("whole-field", "point")
SENSINGS: dict[str, type[Settings]] = {
    "whole-field": WholeFieldSection,
    "point": PointSection,
    "linear": LinearSection,
    "synthetic": SyntheticSection,
}
SensingSection = Annotated[
    WholeFieldSection | PointSection | LinearSection | SyntheticSection,
    one_of(SENSINGS, "whole-field"),
]
