"""Warm and cold sources, which may switch on and off."""

import itertools
import math
from collections.abc import Iterator
from typing import Self

import numpy as np
from pydantic import model_validator

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import Period, Seconds, to_ticks
from wsnsim._core.settings import NonNegative, Positive, Real, Settings, refuse
from wsnsim.geometry.distance import distance


class HeatSource(Settings):
    """A warm or cold cone: `peak` at (x, y), fading by `slope` a metre, cut off at `radius`.

    It is on from the time `on` until `off`, and with a `period` again in each one.
    """

    x: Real
    y: Real
    peak: Real
    slope: NonNegative
    radius: Positive | None = None
    on: Seconds | None = None
    off: Seconds | None = None
    period: Period | None = None

    @model_validator(mode="after")
    def _check_schedule(self) -> Self:
        on = self.on or 0
        if self.period is None and self.off is not None and self.off <= on:
            refuse(
                "off", f"= {self.off:g} s is not after on = {on:g} s; swap them, or add a period"
            )
        if self.period is not None and max(on, self.off or 0) > self.period:
            refuse("period", f"= {self.period:g} s is less than on or off; give times within it")
        return self

    def heat(self, points: Floats, background: float) -> Floats:
        """Return what the source adds to `background` at each point, when it is on.

        That is negative if its peak is below the background.
        """
        away = distance(points, np.array([self.x, self.y]))
        contrast = self.peak - background
        heat = np.sign(contrast) * np.maximum(0, abs(contrast) - self.slope * away)
        return heat if self.radius is None else np.where(away <= self.radius, heat, 0.0)

    def is_on(self, now: int) -> bool:
        """Say whether it is on at a time in ticks. It may stay on from one period into the next."""
        phase = now if self.period is None else now % to_ticks(self.period)
        on, off = to_ticks(self.on or 0), math.inf if self.off is None else to_ticks(self.off)
        return on <= phase < off if on <= off else not off <= phase < on

    def switches(self) -> Iterator[int]:
        """Yield the rising times after 0, in ticks, at which it may switch."""
        phases = {to_ticks(time) for time in (self.on, self.off) if time is not None}
        if self.period is None or not phases:
            return iter(sorted(phases - {0}))
        period = to_ticks(self.period)
        times = sorted({phase % period or period for phase in phases} | {period})
        return (start + time for start in itertools.count(0, period) for time in times)
