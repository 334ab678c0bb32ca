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
    or_else,
    per_node,
    setting,
)

POINT_DEFAULTS: dict[str, Any] = {"start": "first-reading", "penalty": 0.1}
"""The protocol's defaults with thermometers. From a random start the prior would take very long to
smooth the map, and a large penalty makes the step tiny."""

_NOISE = 0.15
_Count = Annotated[int, Field(ge=1, le=limits.DESIGN_VALUES)]
_CommonPeriod = Annotated[
    Period, setting("Common noise period", "The time between draws of the common noise.", 1.0)
]
_Noise = Annotated[ByNode, per_node(Positive)]
_OWN_NOISE = (
    "The standard deviation σ of a node's own noise. It cannot be 0, since readings are weighted "
    "by 1 / variance."
)
_Batch = Annotated[
    _Count | None,
    setting("Batch", "The rows in a reading, drawn at random.", unset="all rows", example=10),
]


class WholeFieldSection(Settings):
    """What a node reads."""

    kind: Literal["whole-field"] = setting(
        "Kind of sensing",
        "Every node reads every cell, as in the paper.",
        "whole-field",
        common=True,
    )
    noise: _Noise = setting("Noise", _OWN_NOISE, _NOISE, unit="degrees", common=True)
    common_gain: NonNegative = setting(
        "Common noise",
        "The deviation of the noise that all nodes share, by distance from node to cell.",
        0.05,
        unit="degrees/m",
    )
    common_period: _CommonPeriod = 1.0


class PointSection(Settings):
    """What a node reads."""

    kind: Literal["point"] = setting(
        "Kind of sensing", "Each node has a thermometer.", "point", common=True
    )
    noise: Annotated[ByNode | None, per_node(NonNegative)] = setting(
        "Noise",
        "The standard deviation σ of a reading's noise.",
        unit="degrees",
        unset="0.15, or 0 in a replay",
        example=0.15,
        common=True,
    )
    bias: Annotated[ByNode, per_node(Real)] = setting(
        "Bias", "Added to every reading.", 0.0, unit="degrees"
    )
    drift: Annotated[ByNode, per_node(Real)] = setting(
        "Drift", "How fast the bias grows.", 0.0, unit="degrees/day"
    )
    resolution: NonNegative = setting(
        "Resolution", "Readings are rounded to multiples of this.", 0.0, unit="degrees"
    )
    fixed: bool = setting("Fixed noise", "Draws each sensor's noise just once.", False)

    def with_noise(self, *, replayed: bool) -> Self:
        """Return the keys with the default noise, which a log has in it already."""
        if self.noise is not None:
            return self
        return self.model_copy(update={"noise": 0.0 if replayed else _NOISE})


class LinearSection(Settings):
    """What a node reads."""

    kind: Literal["linear"] = setting(
        "Kind of sensing", "A linear model of your own, without a map.", "linear", common=True
    )
    model: Annotated[str, or_else("use a wsnsim.LinearModel, or the file of one")] = setting(
        "Linear model",
        "The `inputs/model.npz` that a run stored, or in Python a `LinearModel`.",
        ...,
        common=True,
    )
    batch: _Batch = None
    common_period: _CommonPeriod = 1.0


class SyntheticSection(Settings):
    """What a node reads."""

    kind: Literal["synthetic"] = setting(
        "Kind of sensing", "A random linear model, without a map.", "synthetic", common=True
    )
    truth: Annotated[
        Annotated[int, Field(ge=1, le=limits.TERMS)]
        | Annotated[tuple[Real, ...], Field(strict=False, min_length=1)],
        or_else(f"use a list of coefficients, or how many to draw, up to {limits.TERMS:,}"),
    ] = setting(
        "True coefficients",
        "The coefficients w*, or how many whole numbers from 1 to 9 to draw for them.",
        5,
        common=True,
    )
    rows: Annotated[
        _Count | ListOf[_Count],
        or_else("use a whole number from 1, or a list with one for each node"),
    ] = setting("Rows", "The rows of a node's X: one number, or a list by node.", 10)
    feature_mean: Real = setting(
        "Feature mean", "The mean of the entries of X, which are normal.", 1.0
    )
    feature_sd: NonNegative = setting(
        "Feature deviation", "The standard deviation of the entries of X.", 0.1
    )
    noise: _Noise = setting("Noise", _OWN_NOISE, Spread(low=0.001, high=0.1), common=True)
    common_norm: Annotated[ByNode, per_node(NonNegative)] = setting(
        "Common noise", "The Euclidean norm of a node's Λ.", Spread(low=0.003, high=0.3)
    )
    fixed: bool = setting("Fixed readings", "Draws the readings once, as a fixed data set.", False)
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
