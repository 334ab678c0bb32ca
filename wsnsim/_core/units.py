"""The one table of temperature units, and conversion between them."""

from typing import Literal, NamedTuple

from wsnsim._core.arrays import Floats

TemperatureUnit = Literal["degC", "degF", "K"]


class TemperatureScale(NamedTuple):
    """A scale of temperature."""

    per_kelvin: float
    """Its degrees in one kelvin."""
    freezing: float
    """Its value at 0 °C."""
    names: tuple[str, ...]
    """In lower case, and without a degree sign."""


SCALES = {
    "degC": TemperatureScale(1.0, 0.0, ("c", "℃", "cel", "celsius", "centigrade")),
    "degF": TemperatureScale(1.8, 32.0, ("f", "℉", "fahrenheit")),
    "K": TemperatureScale(1.0, 273.15, ("k", "kelvin", "kelvins")),
}


def convert(values: Floats, source: str, target: str = "degC") -> Floats:
    """Return temperatures in the unit `target`."""
    if source == target:
        return values
    old, new = SCALES[source], SCALES[target]
    return (values - old.freezing) / old.per_kelvin * new.per_kelvin + new.freezing


def scale_and_shift(source: str, target: str) -> tuple[float, float]:
    """Return a and b such that T in the unit `source` is aT + b in `target`."""
    old, new = SCALES[source], SCALES[target]
    scale = new.per_kelvin / old.per_kelvin
    return scale, new.freezing - scale * old.freezing
