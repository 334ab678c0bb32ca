"""The keys of `[prior]`."""

from typing import Self

from pydantic import Field, model_validator

from wsnsim._core.settings import NonNegative, Positive, Real, Settings, optional, refuse


class PriorSection(Settings):
    """What is believed of the field. What is left out is the GMRF's own, or else is fitted."""

    file: str | None = optional("a model from `wsnsim calibrate`", "model.json")
    mean: Real | None = optional("the overall level", 20.0)
    sd: Positive | None = optional("the deviation from it", 2.0)
    correlation_length: Positive | None = optional("m", 6.0)
    nugget: NonNegative | None = optional("a variance that adds to each sensor's", 0.1)
    known_mean: bool = Field(default=False, description="trust the mean, and do not estimate it")

    @model_validator(mode="after")
    def _check_exclusive(self) -> Self:
        for key in "mean", "sd", "correlation_length", "nugget":
            if self.file is not None and getattr(self, key) is not None:
                refuse(key, "is given with prior.file; keep one or the other")
        return self
