"""The keys of `[prior]`."""

from typing import Self

from pydantic import Field, model_validator

from wsnsim._core.settings import NonNegative, Positive, Real, Settings, refuse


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
    def _check_exclusive(self) -> Self:
        for key in "mean", "sd", "correlation_length", "nugget":
            if self.file is not None and getattr(self, key) is not None:
                refuse(key, "is given with prior.file; keep one or the other")
        return self
