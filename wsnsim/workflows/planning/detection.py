"""Samples the excursions of a scenario's truth, for the search to put sensors where they are."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from wsnsim._core.alarm import Alarm, Excursion
from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import to_seconds, to_ticks
from wsnsim._core.errors import InputError
from wsnsim._core.format import in_unit
from wsnsim._core.monitor import Monitor
from wsnsim._core.streams import Purpose, stream
from wsnsim._core.time_text import DAY, spell_delay
from wsnsim.field.excursions import ExcursionTracker, Mesh, Step
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.distance import SAME_PLACE
from wsnsim.geometry.interpolation import interpolation_weights
from wsnsim.geometry.site import Site
from wsnsim.placement.objectives.detection import PARTS, Excursions, SensorErrors
from wsnsim.scenario.build.problem import mesh_of
from wsnsim.workflows.planning.problem import DesignProblem

_WORK = 4e6
"""Of a sample, at an effort of 1. It is counted, not timed. A unit is about a microsecond."""
_ENOUGH, _MOST_KEPT, _MOST_VALUES = 400, 1_500, 10_000_000
_COPIES, _MOST_COPIES = 600, 100
"""Of the excursions that could be anywhere: in all, and of one."""
_LEAST_STRETCHES = 12
"""Of a run that is too long to sample whole, so that every season has one."""
_QUANTILES = np.array([[0, 1, 2, 3, 4], [2, 4, 1, 3, 0], [1, 4, 2, 0, 3]]) / 5 + 0.1
"""Of five sensors' noise, bias and drift: a Latin hypercube."""

_Part = tuple[Ints, Ints, Floats]
"""An excursion at one time: its cells, those and the cells nearby, and the excess at the latter."""
History = tuple[int, int, Iterator[tuple[int, Floats]]]
"""A stretch of a truth: the tick at which it starts, its length, and its keyframes from 0."""


def sample_excursions(
    problem: DesignProblem, sample: int = 0, monitor: Monitor | None = None
) -> Excursions:
    """Return the excursions that a run would judge, under seeds that no run has.

    Samples of other numbers are independent, unless the truth is a raster or a log.
    """
    sections, replay = problem.scenario.sections, problem.inputs.replay
    if not sections.alarm.has_limits:
        raise InputError("design.detection needs limits to detect; give alarm.low or alarm.high")
    mesh = mesh_of(problem.environment.site, replay.nodes if replay else None)
    margin = sections.alarm.margin_in(problem.environment.unit)
    sampler = _Sampler(sections.alarm, margin, mesh)
    random = stream(sections.seed, Purpose.EXCURSIONS, sample)
    for history, done in _histories(problem, random):
        sampler.add(history, monitor or Monitor(), done)
        if sampler.judged >= _ENOUGH and not history[0]:
            break
    kept = _spread_out(sampler.kept, problem, random)
    weights = np.array([each.weight for each in kept])
    shifts = _rounding_shifts(sections.alarm, getattr(sections.sensing, "resolution", 0.0))
    parts = [(part, shifts[each.side]) for each in kept for part in each.parts]
    return Excursions(
        outside=_as_rows([(cells, np.ones(len(cells))) for (cells, _, _), _ in parts], mesh),
        excess=_as_rows([(near, excess - shift) for (_, near, excess), shift in parts], mesh),
        weights=weights * len(kept) / max(len(sampler.kept), 1),
        signs=np.array([1.0 - 2 * each.side for each in kept]),
        days=np.array([to_seconds(each.start) / DAY for each in kept]),
        interpolation=partial(_interpolation, problem, mesh),
        errors=_sensor_errors(problem),
        processing=sections.timing.processing,
        within=sections.alarm.within,
        why_none="" if kept else sampler.why_none(sections.duration, problem.environment.unit),
    )


def _histories(
    problem: DesignProblem, random: np.random.Generator
) -> Iterator[tuple[History, float]]:
    """Yield truths to look at, each with the share of the work that is done before it."""
    sections, environment = problem.scenario.sections, problem.environment
    truth, site, duration = sections.field, environment.site, sections.duration
    if not isinstance(truth, GmrfField):
        yield (0, to_ticks(duration), environment.keyframes()), 0.0
        return
    budget = _WORK * min(max(sections.design.effort, 0.25), 4) / (1_000 + len(site.centres) / 1.5)
    length, count = duration, max(round(budget / (truth.keyframes_in(duration) + 5)), 1)
    stretch = max(DAY, 8 * sections.alarm.within)
    if count < 3 and duration > _LEAST_STRETCHES * stretch:
        length, count = stretch, max(round(budget / truth.keyframes_in(stretch)), _LEAST_STRETCHES)
    rooms = environment.rooms if truth.across_walls < 1 else None
    for index, seed in enumerate(random.integers(2**62, 2**63, count).tolist()):
        start = to_ticks((duration - length) * (index + random.random()) / count)
        keyframes = truth.keyframes(site, seed, rooms, None, start, environment.covariates)
        yield (start, to_ticks(length), keyframes), index / count


@dataclass(eq=False)
class _Sampled:
    """An excursion, as it was in each part of the time allowed."""

    side: int
    start: int
    point: Floats
    weight: float = 1.0
    parts: list[_Part] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(len(near) for _, near, _ in self.parts)


def _spread_out(
    kept: list[_Sampled], problem: DesignProblem, random: np.random.Generator
) -> list[_Sampled]:
    """Replace each excursion that no source causes by lighter copies of it, all over the site.

    A made-up field is alike everywhere in plan, so each place is as likely as the one that was
    drawn. Without the copies, the search would put a sensor at each of those few, and no more.
    """
    truth, site = problem.scenario.sections.field, problem.environment.site
    if not isinstance(truth, GmrfField) or truth.across_walls < 1 or truth.covariates or not kept:
        return kept

    def is_free(points: Floats) -> Bools:
        return ~np.any([0 * points[:, 0], *(s.heat(points, truth.mean) for s in truth.sources)], 0)

    free = [*itertools.compress(kept, is_free(np.array([each.point for each in kept])))]
    room = _MOST_VALUES // max(sum(each.size for each in free), 1)
    if not free or (copies := min(_COPIES // len(free), _MOST_COPIES, room)) < 2:
        return kept
    layers = is_free(site.centres).reshape(site.layer_count, -1)
    turns = [itertools.cycle(random.permutation(np.flatnonzero(each)).tolist()) for each in layers]
    cells, spread = np.argwhere(site.inside), [each for each in kept if each not in free]
    for each in free:
        layer = site.layers.index(each.point[2]) if site.layers else 0
        origin = cells[site.cells_at(each.point[None])[0]]
        for target in itertools.islice(turns[layer], copies):
            parts = _moved(each.parts, site, cells + (cells[target] - origin))
            spread.append(replace(each, weight=1 / copies, parts=parts))
    return spread


def _moved(parts: list[_Part], site: Site, places: Ints) -> list[_Part]:
    """Move each cell of a layer to its row and column in `places`. Drop what leaves the site."""
    rows, columns = np.clip(places, 0, np.subtract(site.shape, 1)).T
    on_grid = (rows == places[:, 0]) & (columns == places[:, 1])
    flat = np.where(on_grid, site.numbers[rows, columns], -1)
    to = np.where(flat < 0, -1, flat + len(flat) * np.arange(site.layer_count)[:, None]).ravel()
    moved = ((to[cells], to[near], excess) for cells, near, excess in parts)
    return [
        (cells[cells >= 0], near[near >= 0], excess[near >= 0]) for cells, near, excess in moved
    ]


class _Sampler:
    """Gathers judged excursions. If they are many, it keeps one in every few."""

    def __init__(self, alarm: Alarm, margin: float, mesh: Mesh) -> None:
        self._alarm, self._margin, self._mesh = alarm, margin, mesh
        self._middles = np.rint(to_ticks(alarm.within) * (np.arange(PARTS) + 0.5) / PARTS)
        self._stride, self._values, self._seconds, self._worst = 1, 0, 0.0, -math.inf
        self.kept: list[_Sampled] = []
        self.judged = 0

    def add(self, history: History, monitor: Monitor, done: float) -> None:
        offset, end, keyframes = history
        tracker = ExcursionTracker(self._alarm, self._margin, self._mesh, end)
        running, seen = dict[Excursion, _Sampled](), 0
        for step in tracker.follow(keyframes):
            monitor.checkpoint(done)
            self._worst = max(self._worst, step.before.max(), step.after.max())
            for each in tracker.excursions[seen:]:
                if each.start or not offset:  # or else it began before this stretch
                    running[each] = _Sampled(each.side, offset + each.start, each.point)
            seen = len(tracker.excursions)
            for each, sampled in list(running.items()):
                times = each.start + self._middles[len(sampled.parts) :]
                sampled.parts += self._look(each, step, times[times <= step.end])
                if each.is_judged(step.end):
                    self._keep(running.pop(each))
                elif each.end < step.end:
                    del running[each]
        self._seconds += to_seconds(end)

    def _look(self, each: Excursion, step: Step, times: Floats) -> list[_Part]:
        """Return the excursion's parts at some times in a step."""
        if not len(times):
            return []
        patches = [patch for patch, excursions in step.excursions.items() if each in excursions]
        near = cells = np.flatnonzero(np.isin(step.patches[each.side], patches))
        for _ in range(self._mesh.points.shape[1]):  # so many steps reach the corners of a cube
            near = np.union1d(near, self._mesh.neighbours[near])
        there, is_own = step.take(near), np.isin(near, cells)
        excesses = (there.excess(time)[each.side] for time in times.tolist())
        return [(near[is_own & (excess > 0)], near, excess) for excess in excesses]

    def _keep(self, sampled: _Sampled) -> None:
        if not self.judged % self._stride:
            self.kept.append(sampled)
            self._values += sampled.size
        self.judged += 1
        if len(self.kept) > _MOST_KEPT or (self._values > _MOST_VALUES and len(self.kept) > 30):
            self.kept, self._stride = self.kept[::2], 2 * self._stride
            self._values = sum(each.size for each in self.kept)

    def why_none(self, duration: float, unit: str) -> str:
        """Say why there is no excursion to judge, and what would give some."""
        within = spell_delay(self._alarm.within)
        if self._worst <= 0:
            cause = f"the field stayed {in_unit(-self._worst, unit)} or more inside the limits"
            remedy = "add what could go wrong to field.sources, such as an open door"
        elif self._worst <= self._margin:
            cause = f"the field never passed a limit by alarm.margin = {self._margin:g}"
            remedy = "lower that, or add what could go wrong to field.sources"
        elif duration < self._alarm.within:
            cause, remedy = f"the run is shorter than alarm.within, {within}", "lengthen duration"
        else:
            cause = f"none lasted for alarm.within, {within}, before the run's end"
            remedy = "shorten that, or lengthen duration"
        return (
            f"design.detection cannot be judged, as there was no excursion to detect in "
            f"{spell_delay(self._seconds)}: {cause}; {remedy}"
        )


def _as_rows(rows: list[tuple[Ints, Floats]], mesh: Mesh) -> sparse.csr_array:
    """Return a matrix, given the columns and the values of each row."""
    starts = np.cumsum([0, *(len(columns) for columns, _ in rows)])
    columns = np.concatenate([np.empty(0, np.int64), *(columns for columns, _ in rows)])
    values = np.concatenate([np.empty(0), *(values for _, values in rows)])
    return sparse.csr_array((values, columns, starts), shape=(len(rows), len(mesh.points)))


def _rounding_shifts(alarm: Alarm, resolution: float) -> Floats:
    """Return how far past the high and the low limit a value must be, to be rounded to outside."""
    limits = np.nan_to_num(alarm.excess(np.zeros(1))[:, 0], neginf=0.0)
    if not resolution:
        return np.zeros(2)
    return (np.floor(-limits / resolution + 1e-9) + 0.5) * resolution + limits


def _interpolation(problem: DesignProblem, mesh: Mesh, points: Floats) -> sparse.csr_array:
    """In a replay, a sensor reads only at a logged place."""
    if not problem.inputs.replay:
        return interpolation_weights(problem.environment.site, points).matrix(len(mesh.points))
    distances, nearest = KDTree(mesh.points).query(points)
    entries = 1.0 * (distances <= SAME_PLACE), nearest, np.arange(len(points) + 1)
    return sparse.csr_array(entries, shape=(len(points), len(mesh.points)))


def _sensor_errors(problem: DesignProblem) -> SensorErrors:
    """Return sensors that stand for a new one, whose errors may be drawn from a spread."""
    inventory, columns = problem.inventory, []
    for name, shares in zip(SensorErrors._fields, _QUANTILES, strict=True):
        spread = inventory.spreads.get(f"sensing.{name}")
        usual = inventory.values(f"sensing.{name}")
        low, high = (spread.low, spread.high) if spread else (usual[-1], usual[-1])
        columns.append(low + shares * (high - low))
    return SensorErrors(*np.unique(columns, axis=1))
