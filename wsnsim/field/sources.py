"""Heat sources, such as heaters and open doors: where they act, and when."""

import heapq
import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PrivateAttr, model_validator

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import LONGEST, Instant, Period, delays_in_ticks, to_ticks
from wsnsim._core.delays import Delay, Exponential, delay_like
from wsnsim._core.settings import SMALLEST, NonNegative, Positive, Real, Settings, refuse, setting
from wsnsim.geometry.distance import distance

_Span = Annotated[Delay | None, delay_like(Exponential(mean=3600.0))]
_NEVER = 4 * to_ticks(LONGEST)


class Spells:
    """Random spells, each after a gap: an alternating renewal process, drawn as far as is asked."""

    def __init__(self, gap: Delay, lasts: Delay, random: np.random.Generator) -> None:
        self._delays, self._random = (gap, lasts), random
        self._edges: Ints = np.zeros(1, np.int64)
        """After 0, the ticks at which spells begin and end, in turn."""

    def includes(self, now: Any) -> Any:
        """Say whether ticks, one or an array, are in a spell."""
        latest = now.max(initial=0) if isinstance(now, np.ndarray) else now
        while self._edges[-1] <= min(latest, _NEVER - 1):
            self._extend()
        return self._edges.searchsorted(now, "right") % 2 == 0

    def __iter__(self) -> Iterator[int]:
        for index in itertools.count(1):
            if index == len(self._edges):
                self._extend()
            if self._edges[index] == _NEVER:
                return
            yield int(self._edges[index])

    def _extend(self) -> None:
        seconds = [delay.draw(self._random, len(self._edges)) for delay in self._delays]
        steps = delays_in_ticks(np.column_stack(seconds).ravel()).tolist()
        edges = itertools.accumulate(steps, initial=int(self._edges[-1]))
        self._edges = np.append(self._edges[:-1], [min(edge, _NEVER) for edge in edges])


class HeatSource(Settings):
    """A warm or cold cone: `peak` at (x, y), fading by `slope` a metre, cut off at `radius`.

    With a `z` it fades up and down too, and without one it is the same at every height.
    It is on from the time `on` until `off`, and with a `period` again in each one. With `gap`
    and `lasts` it is on, within those hours, only in random spells.
    """

    x: Real = setting("x", "The position of its centre.", ..., unit="m")
    y: Real = setting("y", "The position of its centre.", ..., unit="m")
    z: Real | None = setting(
        "z", "The height from which it fades up and down.", unit="m", unset="every height"
    )
    peak: Real = setting(
        "Peak", "The temperature at its centre. Below the mean, it cools.", ..., unit="degrees"
    )
    slope: NonNegative = setting("Slope", "How fast it fades with distance.", ..., unit="degrees/m")
    radius: Positive | None = setting("Radius", "The distance at which it is cut off.", unit="m")
    on: Instant | None = setting("On at", "When it comes on.", unset="the start")
    off: Instant | None = setting("Off at", "When it goes off.", unset="never")
    period: Period | None = setting("Period", "The time after which `on` and `off` repeat.")
    gap: _Span = setting(
        "Gap between spells", "With `lasts`, it is on only in random spells, this far apart."
    )
    lasts: _Span = setting("Length of a spell", "How long each random spell lasts.")
    _spells: Spells | None = PrivateAttr(default=None)

    @model_validator(mode="after")
    def _check_schedule(self) -> Self:
        on = self.on or 0
        if self.period is None and self.off is not None and self.off <= on:
            remedy = "swap them, or add a period"
            refuse("off", f"= {self.off:g} s is not after on = {on:g} s; {remedy}")
        if self.period is not None and max(on, self.off or 0) > self.period:
            refuse("period", f"= {self.period:g} s is less than on or off; give times within it")
        for key, other in ("gap", "lasts"), ("lasts", "gap"):
            if (delay := getattr(self, key)) and not getattr(self, other):
                refuse(key, f"needs {other} too, for random spells; give both, or neither")
            if delay and delay.mean < SMALLEST:
                refuse(key, "takes no time; give a time above 0")
        return self

    def drawn(self, random: np.random.Generator) -> Self:
        """Return the source with the times of its spells, which `is_on` and `switches` need."""
        source = self.model_copy()
        source._spells = Spells(self.gap, self.lasts, random) if self.gap and self.lasts else None
        return source

    @property
    def schedule(self) -> tuple[object, ...]:
        """Equal for sources that are on at the same times."""
        return self.on, self.off, self.period, self._spells

    @property
    def moves(self) -> bool:
        """Whether it ever switches."""
        return self.gap is not None or any(self._timetable())

    @property
    def switch_rate(self) -> float:
        """About how many times a second it may switch, in the long run."""
        spells = 2 / (self.gap.mean + self.lasts.mean) if self.gap and self.lasts else 0.0
        return spells + (3 / self.period if self.period else 0.0)

    def heat(self, points: Floats, background: float) -> Floats:
        """Return what the source adds to `background` at each point, when it is on.

        That is negative if its peak is below the background.
        """
        centre = [self.x, self.y] if self.z is None else [self.x, self.y, self.z]
        away = distance(points[:, : len(centre)], np.array(centre))
        contrast = self.peak - background
        heat = np.sign(contrast) * np.maximum(0, abs(contrast) - self.slope * away)
        return heat if self.radius is None else np.where(away <= self.radius, heat, 0.0)

    def is_on(self, now: Any) -> Any:
        """Say whether it is on at ticks, one or an array. It may stay on into the next period."""
        phase = now if self.period is None else now % to_ticks(self.period)
        on, off = to_ticks(self.on or 0), math.inf if self.off is None else to_ticks(self.off)
        is_due = (on <= phase) & (phase < off) if on <= off else (phase < off) | (on <= phase)
        return is_due & self._drawn_spells().includes(now) if self.gap else is_due

    def switches(self) -> Iterator[int]:
        """Yield the rising times after 0, in ticks, at which it may switch."""
        return heapq.merge(self._timetable(), self._drawn_spells() if self.gap else ())

    def _drawn_spells(self) -> Spells:
        # By its name, pydantic takes longer to find it than `is_on` takes for all else.
        spells = (self.__pydantic_private__ or {})["_spells"]
        assert isinstance(spells, Spells), "a source with random spells must be drawn first"
        return spells

    def _timetable(self) -> Iterator[int]:
        phases = {to_ticks(time) for time in (self.on, self.off) if time is not None}
        if self.period is None or not phases:
            return iter(sorted(phases - {0}))
        period = to_ticks(self.period)
        times = sorted({phase % period or period for phase in phases} | {period})
        return (start + time for start in itertools.count(0, period) for time in times)
