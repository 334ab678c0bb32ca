"""Distributions of a delay in seconds, for processing times and for latency."""

from typing import Any, Literal, Self, get_args

import numpy as np
from pydantic import PlainValidator, model_validator

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import Period, Seconds, read_time
from wsnsim._core.format import as_typed
from wsnsim._core.settings import Settings, one_of, refuse, require_in_order, setting


class Constant(Settings):
    """Always `value`."""

    kind: Literal["constant"] = "constant"
    value: Seconds = setting("Time", "The delay.", ...)

    @property
    def mean(self) -> float:
        return self.value

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        return np.full(count, self.value)


class Exponential(Settings):
    """Memoryless: the gaps of a Poisson process."""

    kind: Literal["exponential"] = "exponential"
    mean: Period = setting("Mean", "The mean delay.", ...)

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        return random.exponential(self.mean, count)


class Uniform(Settings):
    """Equally likely anywhere from `low` to `high`."""

    kind: Literal["uniform"] = "uniform"
    low: Seconds = setting("From", "The shortest delay.", ...)
    high: Seconds = setting("To", "The longest delay.", ...)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        require_in_order(self.low, self.high)
        return self

    @property
    def mean(self) -> float:
        return (self.low + self.high) / 2

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        return random.uniform(self.low, self.high, count)


class Gamma(Settings):
    """Exponential at `shape` 1, and steadier as it grows: the deviation is mean / √shape."""

    kind: Literal["gamma"] = "gamma"
    mean: Period = setting("Mean", "The mean delay.", ...)
    shape: float = setting(
        "Shape", "The larger, the steadier. The deviation is mean / √shape.", 2.0, ge=0.01, le=1e9
    )

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        return random.gamma(self.shape, self.mean / self.shape, count)


class Lognormal(Settings):
    """Long-tailed. `mean` is that of the delay, and `sigma` the deviation of its logarithm."""

    kind: Literal["lognormal"] = "lognormal"
    mean: Period = setting("Mean", "The mean of the delay itself.", ...)
    sigma: float = setting(
        "Sigma", "The standard deviation of the delay's logarithm.", 0.5, ge=0, le=4
    )

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        return random.lognormal(np.log(self.mean) - self.sigma**2 / 2, self.sigma, count)


Delay = Constant | Exponential | Uniform | Gamma | Lognormal
KINDS = {each.model_fields["kind"].default: each for each in get_args(Delay)}


def with_mean(delay: Delay, mean: float) -> Delay:
    """Return a delay of the same shape with another `mean`."""
    times = delay.model_dump(include={"value", "mean", "low", "high"})
    return delay.model_copy(update={key: time / delay.mean * mean for key, time in times.items()})


def delay_like(default: Constant | Exponential) -> PlainValidator:
    """Return a validator that reads a number as a constant, and fills gaps from `default`."""
    by_kind: Any = one_of(KINDS, default.kind).func
    return PlainValidator(lambda given: by_kind(_fill_defaults(given, default)))


def _fill_defaults(given: Any, default: Constant | Exponential) -> Any:
    if isinstance(given := read_time(given), int | float):
        return {"kind": "constant", "value": given}
    if not isinstance(given, dict):
        example = '{ kind = "exponential", mean = 1.0 }'
        refuse("", f"= {as_typed(given)} is not a delay; give seconds, or {example}")
    kind, mean = given.get("kind", default.kind), default.mean
    if kind == "uniform":
        scale = {} if {"low", "high"} & given.keys() else {"low": mean / 2, "high": 1.5 * mean}
    else:
        scale = {"value" if kind == "constant" else "mean": mean}
    return scale | given
