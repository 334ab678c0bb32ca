"""What a scenario lets its nodes know of how the field changes in time.

Of a made-up field they know its memory, the periods of its cycles, and where and when its sources
act. They are never told an amplitude, a phase or a strength.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.clock import all_to_ticks
from wsnsim._core.dynamics import Component
from wsnsim._core.settings import LARGEST
from wsnsim.estimation.kalman.budget import without_dynamics
from wsnsim.field.model import FieldModel, Source
from wsnsim.field.sources import HeatSource
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.interpolation import interpolation_weights
from wsnsim.geometry.site import Site
from wsnsim.scenario.build.environment import Environment
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.schema.config import ScenarioConfig

_UNKNOWN_DEGREES, _UNKNOWN_DEVIATIONS = 10.0, 5.0
"""A strength or an amplitude is expected to be within about the larger of these, either way."""
_MOST_SOURCE_VALUES = 50_000_000
"""Pairs of sources × cells."""
_MOST_SOURCES = 50
NO_DYNAMICS = "estimator: snapshot kriging, as the model has no dynamics; calibrate again for them"


def with_dynamics(
    prior: FieldModel,
    sections: ScenarioConfig,
    inputs: Inputs,
    environment: Environment,
    diagnostics: Diagnostics,
) -> FieldModel:
    """Return the prior with the dynamics and the sources that the Kalman filter is to use."""
    field, fixed = sections.field, getattr(sections.sensing, "fixed", False)
    # Readings that never change leave nothing to filter.
    if sections.prior.estimator == "snapshot" or (fixed and not environment.moves):
        return without_dynamics(prior)
    if isinstance(field, GmrfField):
        if obstacle := _find_obstacle(field, environment.site):
            diagnostics.inferred.append(f"estimator: snapshot kriging, as {obstacle}")
            return without_dynamics(prior)
        return _as_stated(prior, field.drawn(sections.seed), environment)
    if not environment.moves:
        return replace(prior, dynamics=(Component(field=1.0),))
    if inputs.model:
        diagnostics.inferred += [NO_DYNAMICS] * (inputs.model.dynamics is None)
        return prior
    from wsnsim.estimation.kalman.fitting import fit_dynamics

    assert environment.recorded is not None
    return replace(prior, dynamics=fit_dynamics(prior, *environment.recorded.log()))


def _find_obstacle(field: GmrfField, site: Site) -> str | None:
    """Say why the filter cannot follow a field, if it cannot."""
    count = len(field.sources)
    if count > min(_MOST_SOURCES, math.sqrt(2 * _MOST_SOURCE_VALUES / len(site.centres))):
        return f"{count:,} sources are too many for a Kalman filter on this site"
    if field.limits and field.moves and not field.correlation_time:
        # The filter would take the field for a sum of terms for ever, and never forget the misfit.
        reach = 2 * field.sd + sum(amplitude for amplitude, *_ in field.cycles)
        peaks = [field.mean, *(source.peak for source in field.sources)]
        if min(peaks) - reach < field.limits[0] or max(peaks) + reach > field.limits[1]:
            return "field.limits may clip the sources or the cycles"
    return None


def _as_stated(prior: FieldModel, field: GmrfField, environment: Environment) -> FieldModel:
    variance = max(_UNKNOWN_DEGREES, _UNKNOWN_DEVIATIONS * prior.sd) ** 2
    level = min(variance / prior.sd**2, LARGEST)
    cycles = [Component(period=float(period), level=level) for *_, period in field.cycles]
    site, sources = environment.site, []
    for shape, _, schedule in split_heat(field, site.centres):
        if not environment.keyframes_at:
            shape = partial(_interpolate, site, shape(site.centres))
        sources.append(Source(shape, partial(_all_on, schedule), variance))
    dynamics = Component(time=field.correlation_time, field=1.0), *cycles
    return replace(prior, dynamics=dynamics, sources=tuple(sources))


class HeatTerm(NamedTuple):
    """A part of the sources' heat: a `strength` times a `shape`, while all its `sources` are on."""

    shape: Callable[[Floats], Floats]
    strength: float
    sources: list[HeatSource]


def split_heat(field: GmrfField, cells: Floats) -> list[HeatTerm]:
    """Return terms that add up to the heat.

    Where sources overlap, only the strongest counts. Those on one schedule therefore share the
    site out. Where two schedules meet at some `cells`, the weaker heat is taken off as a term.
    """
    groups: dict[tuple[object, ...], list[HeatSource]] = {}
    for source in field.sources:
        if source.peak != field.mean:
            key = source.peak > field.mean, *source.schedule
            groups.setdefault(key, []).append(source)
    terms = [
        HeatTerm(partial(_own_shape, field, group, k), source.peak - field.mean, [source])
        for group in groups.values()
        for k, source in enumerate(group)
    ]
    for one, other in itertools.combinations(groups.values(), 2):
        overlap = _overlap(field, one, other, 1.0, cells)
        if peak := float(overlap[np.abs(overlap).argmax()]):
            shape = partial(_overlap, field, one, other, peak)
            terms.append(HeatTerm(shape, -peak, [one[0], other[0]]))
    return terms


def _own_shape(field: GmrfField, group: list[HeatSource], index: int, points: Floats) -> Floats:
    heats = np.abs([source.heat(points, field.mean) for source in group])
    return heats[index] * (heats.argmax(axis=0) == index) / abs(group[index].peak - field.mean)


def _overlap(
    field: GmrfField, one: list[HeatSource], other: list[HeatSource], peak: float, points: Floats
) -> Floats:
    apart = field.heat(points, one) + field.heat(points, other)
    overlap = apart - field.heat(points, one + other)
    return np.where(np.abs(overlap) > 1e-9, overlap / peak, 0.0)


def _interpolate(site: Site, values: Floats, points: Floats) -> Floats:
    """Return a map at `points`, as a thermometer there would read it."""
    cells, weights = interpolation_weights(site, points)
    return (values[cells] * weights).sum(axis=1)


def _all_on(sources: list[HeatSource], seconds: Floats) -> Bools:
    ticks = all_to_ticks(seconds)
    on = sources[0].is_on(ticks)
    return on & sources[1].is_on(ticks) if len(sources) > 1 else on
