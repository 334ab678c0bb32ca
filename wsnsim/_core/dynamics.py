"""How a field changes in time: as a sum of independent components, each with its own memory."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from wsnsim._core.arrays import Floats
from wsnsim._core.settings import NonNegative, Positive, Settings
from wsnsim._core.time_text import rough_span


class Component(Settings):
    """A stationary process whose covariance is one in space times a `correlation` in time.

    The one in space is the sum of three parts. Each is a multiple, so it has no unit.
    """

    time: Positive | None = None
    """The seconds in which its memory falls to 1/e. Without them it never fades."""
    period: Positive | None = None
    """The seconds of its cycle, if it is one."""
    smooth: bool = False
    """Whether it has a rate of change that persists, where there is no cycle."""
    field: NonNegative = 0.0
    """Times the covariance of the field model, with its nugget."""
    local: NonNegative = 0.0
    """Times the model's sd², at each sensor on its own."""
    level: NonNegative = 0.0
    """Times the model's sd², at all sensors as one."""

    @property
    def decay(self) -> float:
        """The rate at which it fades, per second."""
        return 1 / self.time if self.time else 0.0

    @property
    def frequency(self) -> float:
        """In radians a second."""
        return 2 * math.pi / self.period if self.period else 0.0

    @property
    def order(self) -> int:
        """The number of states that it takes at a place."""
        return 2 if self.period or self.smooth else 1

    def correlation(self, seconds: ArrayLike) -> Floats:
        """Return the correlation between two times that are so far apart."""
        lag = np.abs(np.asarray(seconds, np.float64))
        if self.smooth and not self.period:
            return np.exp(-self.decay * lag) * (1 + self.decay * lag)
        return np.exp(-self.decay * lag) * np.cos(self.frequency * lag)


def describe_dynamics(dynamics: Sequence[Component]) -> str:
    """Say in a line how long the differences between places last."""
    times = sorted(each.time for each in dynamics if each.time and (each.field or each.local))
    if not times:
        return "In time: no memory was found, or the log is too short, so each row is kriged alone"
    spelled = " and ".join(rough_span(time) for time in times)
    return f"In time: the differences between places fade over {spelled}"
