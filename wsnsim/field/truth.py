"""A made-up temperature field: a background, daily and yearly cycles, heat sources and a GMRF."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from wsnsim._core import limits as size_limits
from wsnsim._core import time_text
from wsnsim._core.arrays import Floats
from wsnsim._core.clock import TICKS_PER_SECOND, Instant, Period, to_seconds, to_ticks
from wsnsim._core.settings import NonNegative, Positive, Real, Settings, refuse, setting
from wsnsim._core.streams import Purpose, stream
from wsnsim._core.time_text import DAY, YEAR
from wsnsim._core.units import TemperatureUnit
from wsnsim.field.covariates import Covariate
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.field.model import FieldModel
from wsnsim.field.random_field import Sampler, unit_sampler
from wsnsim.field.sources import HeatSource
from wsnsim.geometry.heights import has_z
from wsnsim.geometry.rooms import Rooms
from wsnsim.geometry.site import Site

_KEYFRAMES_PER_CYCLE = 96
_KEYFRAMES_PER_CORRELATION_TIME = 20


class GmrfField(Settings):
    """The true temperature, which the nodes estimate."""

    kind: Literal["gmrf"] = setting(
        "Kind of field", "A made-up Gaussian Markov random field (GMRF).", "gmrf", common=True
    )
    unit: TemperatureUnit = setting(
        "Temperature unit",
        "The unit of all temperatures and noise levels. Only a `prior.file` is converted to it.",
        "degC",
    )
    mean: Real = setting(
        "Mean temperature", "The background temperature.", 20.0, unit="degrees", common=True
    )
    sd: NonNegative = setting(
        "Variation",
        "The standard deviation of a cell about the mean.",
        2.0,
        unit="degrees",
        common=True,
    )
    correlation_length: Positive = setting(
        "Correlation length",
        "The distance at which the correlation of two places is 0.14.",
        6.0,
        unit="m",
        common=True,
    )
    vertical_length: Positive | None = setting(
        "Vertical length",
        "The correlation length up and down.",
        unit="m",
        unset="the correlation length",
        example=3.0,
    )
    gradient: Real = setting(
        "Vertical gradient",
        "How much warmer it is for each metre up, on a site with heights.",
        0.0,
        unit="degrees/m",
    )
    covariates: dict[str, Real] | None = setting(
        "Covariate effects",
        "For each raster of `prior.covariates`, the degrees that one of its units adds.",
        example={"built": 0.03},
    )
    across_walls: float = setting(
        "Correlation across walls",
        "The share of the correlation that is left between two rooms.",
        1.0,
        ge=0,
        le=1,
    )
    correlation_time: Period | None = setting(
        "Correlation time",
        "The time after which the field's correlation with its own past is 1/e.",
        unset="a field that stands still",
        example=3600.0,
    )
    daily_amplitude: NonNegative = setting(
        "Daily amplitude", "Half the swing of a daily cycle.", 0.0, unit="degrees"
    )
    daily_peak: Instant = setting("Warmest time of day", "When the daily cycle peaks.", 54_000.0)
    yearly_amplitude: NonNegative = setting(
        "Yearly amplitude", "Half the swing of the seasons.", 0.0, unit="degrees"
    )
    yearly_peak: Instant = setting(
        "Warmest time of year",
        "When the seasons peak. The default suits a run that starts on 1 January, north of "
        "the tropics.",
        200.0 * DAY,
    )
    limits: Annotated[tuple[Real, Real], Field(strict=False)] | None = setting(
        "Clipping limits",
        "The lowest and the highest value, to which the field is clipped.",
        unit="degrees",
        example=[0.0, 50.0],
    )
    sources: tuple[HeatSource, ...] = setting(
        "Heat sources",
        "Hot and cold spots, such as heaters and doors.",
        (),
        strict=False,
        max_length=size_limits.SOURCES,
    )

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if self.limits is not None:
            low, high = self.limits
            stated = f"[{low:g}, {high:g}]"
            if low >= high:
                refuse("limits", f"= {stated} must be [lowest, highest], in that order")
            if not low <= self.mean <= high:
                refuse("mean", f"= {self.mean:g} is outside field.limits = {stated}; change either")
        return self

    @property
    def model(self) -> FieldModel:
        """The model of its background and its random part."""
        shape: Any = {"vertical_length": self.vertical_length, "across_walls": self.across_walls}
        return FieldModel(self.mean, self.sd, self.correlation_length, **shape)

    @property
    def needs_heights(self) -> str | None:
        """The first key that has no meaning on a flat site, if any."""
        raised = (f"sources[{k}].z" for k, each in enumerate(self.sources) if each.z is not None)
        return "gradient" if self.gradient else next(raised, None)

    @property
    def plausible(self) -> tuple[float, float]:
        """The range that a node may assume before it has read anything."""
        return self.limits or (self.mean - 3 * self.sd, self.mean + 3 * self.sd)

    @property
    def moves(self) -> bool:
        """Whether it changes in time."""
        return self._step is not None or any(source.moves for source in self.sources)

    def time_to_change(self, share: float) -> float:
        """Return the seconds in which a cell may change by this share of its deviation."""
        times = [0.0 for source in self.sources if source.moves]
        if self.correlation_time:
            times.append(self.correlation_time * share**2 / 2)
        for amplitude, _, period in self.cycles:
            times.append(share * self.sd / amplitude * period / (2 * math.pi))
        return min(times, default=math.inf)

    def keyframes_in(self, duration: float) -> float:
        """Return about how many keyframes it has in so many seconds."""
        jumps = 2 * duration * sum(source.switch_rate for source in self.sources)
        return jumps + (0 if self._step is None else duration * TICKS_PER_SECOND / self._step)

    @property
    def cause_of_keyframes(self) -> str:
        """The setting that most of its keyframes are due to, and how to have fewer."""
        rates = [2 * source.switch_rate for source in self.sources]
        if sum(rates) > self.keyframes_in(1.0) / 2:
            key = f"field.sources[{np.argmax(rates)}]"
            return f"from the switching of {key}; lengthen its period, or its gap and lasts"
        time = self.correlation_time
        if time and time / _KEYFRAMES_PER_CORRELATION_TIME <= DAY / _KEYFRAMES_PER_CYCLE:
            return (
                f"{_KEYFRAMES_PER_CORRELATION_TIME} in each field.correlation_time = "
                f"{time_text.period(time)}; lengthen that, or shorten duration"
            )
        return "all through so long a run; shorten duration, or raise site.cell"

    def drawn(self, seed: int) -> Self:
        """Return the field with the times at which its sources switch under this seed."""
        sources = tuple(
            source.drawn(stream(seed, Purpose.SPELLS, index)) if source.gap else source
            for index, source in enumerate(self.sources)
        )
        return self.model_copy(update={"sources": sources})

    def keyframes(
        self,
        site: Site,
        seed: int,
        rooms: Rooms | None = None,
        points: Floats | None = None,
        start: int = 0,
        covariates: Iterable[Covariate] = (),
    ) -> Iterator[tuple[int, Floats]]:
        """Yield the truth at each keyframe, at `points` or else at the site's cells.

        A switch is two keyframes, a tick apart. Times count from the tick `start` of the sources'
        and the cycles' clock. `covariates` are the rasters that the field names.
        """
        points = site.centres if points is None else points
        background = self.mean + (self.gradient * points[:, 2] if has_z(points) else 0.0)
        for each in covariates:
            slope = (self.covariates or {}).get(each.name, 0.0)
            background = background + slope * np.nan_to_num(each.at(points) - each.centre)
        sample: Sampler = partial(np.zeros, len(points))
        if self.sd:
            sample = unit_sampler(replace(self.model, rooms=rooms), site, points, seed)
        sources = self.drawn(seed).sources
        switches = heapq.merge(*(source.switches() for source in sources))
        before, at, coming = itertools.tee((time - start for time in switches if time > start), 3)
        jumps = heapq.merge((time - 1 for time in before), at)
        regular = [0] if self._step is None else itertools.count(0, self._step)
        draws = self._unit_draws(sample)
        draw, cycles, next_switch = FieldInterpolator.constant(next(draws)[1]), self.cycles, 0.0
        for now, _ in itertools.groupby(heapq.merge(regular, jumps)):
            while now >= draw.span[1] and (keyframe := next(draws, None)):
                draw.advance(keyframe)
            if now >= next_switch:
                next_switch = next((time for time in coming if time > now), math.inf)
                heat = self.heat(points, [it for it in sources if it.is_on(start + now)])
            cycle = sum(
                amplitude * math.cos(2 * math.pi * (to_seconds(start + now) - peak) / period)
                for amplitude, peak, period in cycles
            )
            truth = background + heat + self.sd * draw.at(now) + cycle
            yield now, truth if self.limits is None else np.clip(truth, *self.limits)

    def heat(self, points: Floats, sources: Iterable[HeatSource]) -> Floats:
        """Return what `sources` add: at each point, the most warming less the most cooling."""
        warmest = coldest = np.zeros(len(points))
        for source in sources:
            heat = source.heat(points, self.mean)
            warmest, coldest = np.maximum(warmest, heat), np.minimum(coldest, heat)
        return warmest + coldest

    @property
    def cycles(self) -> list[tuple[float, float, float]]:
        """The amplitude, the time of the peak and the period of each cycle that it has."""
        daily = self.daily_amplitude, self.daily_peak, DAY
        yearly = self.yearly_amplitude, self.yearly_peak, YEAR
        return [cycle for cycle in (daily, yearly) if cycle[0]]

    @property
    def _step(self) -> int | None:
        """The ticks between evenly spaced keyframes, if it needs any."""
        steps = [period / _KEYFRAMES_PER_CYCLE for _, _, period in self.cycles]
        if self.correlation_time:
            steps.append(self.correlation_time / _KEYFRAMES_PER_CORRELATION_TIME)
        return max(to_ticks(min(steps)), 1) if steps else None

    def _unit_draws(self, sample: Sampler) -> Iterator[tuple[int, Floats]]:
        """Yield the unit-variance GMRF: exact samples of an Ornstein–Uhlenbeck process."""
        draw = sample()
        yield 0, draw
        if self.correlation_time and (step := self._step):
            correlation = math.exp(-to_seconds(step) / self.correlation_time)
            for now in itertools.count(step, step):
                draw = correlation * draw + math.sqrt(1 - correlation**2) * sample()
                yield now, draw
