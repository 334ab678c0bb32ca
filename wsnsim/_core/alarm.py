"""The permitted temperatures, which runs, plans and mapping studies share, and excursions."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import Period
from wsnsim._core.settings import NonNegative, Real, Settings, require_in_order, setting
from wsnsim._core.units import SCALES

_MARGIN = 0.5
"""In kelvin: the accuracy that is usually asked of a thermometer in a store."""


class Alarm(Settings):
    """The permitted temperatures, and how soon a base must know that they were left."""

    low: Real | None = setting(
        "Lowest permitted",
        "The lowest permitted temperature.",
        unit="degrees",
        unset="no limit",
        example=15.0,
        common=True,
    )
    high: Real | None = setting(
        "Highest permitted",
        "The highest permitted temperature.",
        unit="degrees",
        unset="no limit",
        example=25.0,
        common=True,
    )
    within: Period = setting(
        "Known within", "How soon an excursion must be known at a base.", 1800.0
    )
    margin: NonNegative | None = setting(
        "Margin",
        "How far past a limit a patch must go to start an excursion.",
        unit="degrees",
        unset="0.5 °C, or 0.9 °F",
        example=0.5,
    )

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        require_in_order(*self.limits)
        return self

    @property
    def has_limits(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def limits(self) -> tuple[float, float]:
        """The low and the high limit. One that is not stated is infinite."""
        return -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high

    def margin_in(self, unit: str) -> float:
        """Return the margin, in the field's `unit`."""
        return _MARGIN * SCALES[unit].per_kelvin if self.margin is None else self.margin

    def is_outside(self, values: Floats | float) -> Any:
        """Say which values are past a limit. A value on a limit is inside, and so is NaN."""
        low, high = self.limits
        return (values < low) | (values > high)

    def excess(self, values: Floats) -> Floats:
        """Return the degrees by which values are above the high limit, and below the low one."""
        low, high = self.limits
        return np.stack([values - high, low - values])


def describe_limits(low: float, high: float) -> str:
    """Return limits, of which one may be infinite, as in "15 to 25" or "at most 25"."""
    if np.isfinite([low, high]).all():
        return f"{low:g} to {high:g}"
    return f"at most {high:g}" if np.isinf(low) else f"at least {low:g}"


@dataclass(eq=False)
class Excursion:
    """A patch of the truth outside the limits, from when it passes the margin. Times are ticks."""

    side: int
    """0 above the high limit, and 1 below the low one."""
    point: Floats
    """Where it was furthest outside when it began."""
    start: int
    due: int
    """When a base must know of it."""
    end: int = 0
    excess: float = 0.0
    share: float = 0.0
    """The most degrees by which it was outside, and the most of the site that it covered."""
    known: int | None = None
    node: int | None = None
    """When its first alarm reached a base, and the index of the node that took that reading."""
    in_time: set[int] = field(default_factory=set)
    """All nodes whose alarms had come when it was due."""

    def add_alarm(self, node: int, now: int) -> None:
        """Note that a node's alarm has just reached a base."""
        if self.known is None:
            self.known, self.node = now, node
        if now <= self.due:
            self.in_time.add(node)

    def is_judged(self, end: int) -> bool:
        """Say whether it was still there when it was due, in a run that stopped at `end`."""
        return self.due <= min(self.end, end)

    def outcome(self, end: int) -> str:
        """Return what became of it in a run that stopped at `end`."""
        if not self.is_judged(end):
            return "brief" if self.end < end else "cut off"
        return "detected" if self.in_time else "missed" if self.known is None else "late"
