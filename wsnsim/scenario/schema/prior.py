"""The keys of `[prior]`."""

from dataclasses import fields
from typing import Literal, Self

from pydantic import model_validator

from wsnsim._core.settings import (
    ListOf,
    NonNegative,
    Positive,
    Real,
    Settings,
    refuse,
    setting,
)
from wsnsim.geometry.matern import Matern, Share

MATERN_KEYS = tuple(key.name for key in fields(Matern))
MODEL_KEYS = (*MATERN_KEYS, "covariate_sd")
"""Those that a stored model settles."""


class PriorSection(Settings):
    """What is believed of the field. What is left out is the GMRF's own, or else is fitted."""

    file: str | None = setting(
        "Calibrated model",
        "A model from `wsnsim calibrate`, in place of the prior's own numbers. In Python it may "
        "be a `Model`. A run warns if no listed node is at a place that the model has learnt.",
        example="model.json",
    )
    mean: Real | None = setting(
        "Assumed mean",
        "The overall level of the temperature.",
        unit="degrees",
        example=20.0,
    )
    sd: Positive | None = setting(
        "Assumed variation",
        "The standard deviation of a Matérn field about that level.",
        unit="degrees",
        example=2.0,
    )
    correlation_length: Positive | None = setting(
        "Assumed correlation length",
        "The distance at which the correlation is 0.14.",
        unit="m",
        example=6.0,
    )
    nugget: NonNegative | None = setting(
        "Nugget",
        "A variance that adds to each sensor's.",
        unit="degrees²",
        example=0.1,
    )
    vertical_length: Positive | None = setting(
        "Assumed vertical length",
        "The correlation length up and down.",
        unit="m",
        example=3.0,
    )
    mast_share: Share | None = setting(
        "Mast share",
        "The share of the variance that one mast has to itself.",
        example=0.1,
    )
    gradient: Real | None = setting(
        "Expected gradient",
        "How much warmer it is expected to be for each metre up.",
        unit="degrees/m",
        unset="0",
        example=0.0,
    )
    gradient_sd: NonNegative | None = setting(
        "Doubt of the gradient",
        "How far the gradient may be from the expected one.",
        unit="degrees/m",
        unset="about 0.5 °C/m",
        example=0.5,
    )
    profile_sd: NonNegative | None = setting(
        "Bend of the profile",
        "How far the vertical profile strays from a straight line.",
        unit="degrees",
        example=0.5,
    )
    profile_length: Positive | None = setting(
        "Length of the profile",
        "The height over which the vertical profile bends.",
        unit="m",
        example=3.0,
    )
    across_walls: Share | None = setting(
        "Assumed correlation across walls",
        "Multiplies the correlation between rooms.",
        example=0.5,
    )
    covariates: ListOf[str] = setting(
        "Covariates",
        "What the field may follow: columns of the positions, or rasters. A `prior.file` has "
        "its own.",
        (),
    )
    covariate_sd: dict[str, NonNegative] | None = setting(
        "Covariate scales",
        "For each covariate, about how many degrees one of its units makes.",
        example={"elevation": 0.01},
    )
    known_mean: bool = setting(
        "Trust the mean",
        "Takes the mean as known. Otherwise the overall level is estimated from the readings.",
        False,
    )
    estimator: Literal["kalman", "snapshot"] = setting(
        "Estimator",
        "The Kalman filter, or kriging of each sensor's newest reading alone.",
        "kalman",
    )

    @model_validator(mode="after")
    def _check_exclusive(self) -> Self:
        for key in MODEL_KEYS:
            if self.file is not None and getattr(self, key) is not None:
                refuse(key, "is given with prior.file; keep one or the other")
        return self
