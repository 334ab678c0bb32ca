"""Places the cheapest sensors that reach the aims for error and detection, at a given period."""

import functools
import math
from dataclasses import replace

from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim._core.settings import LARGEST
from wsnsim.placement.constraints import Constraints, Layout
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.mounts import Mount
from wsnsim.placement.objectives.after_failure import ErrorAfterFailure
from wsnsim.placement.objectives.missed_excursions import FEWEST_MISSED, MissedExcursions
from wsnsim.placement.objectives.objective import Score
from wsnsim.placement.objectives.shortfall import Aim, Shortfall
from wsnsim.placement.search.cheapest import OutOfReach, cheapest_layout
from wsnsim.placement.search.planner import Planner, SearchResult
from wsnsim.workflows.planning.detection import sample_excursions
from wsnsim.workflows.planning.errors.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.margins import FadeMargins
from wsnsim.workflows.planning.network.settings import with_period
from wsnsim.workflows.planning.requirements.aims import Figures, risk

_POWERS = {"error": 1.0, "detection": 0.2}
"""A sensor more takes about five times as much off the share missed as off the error."""
_ELASTICITY = 0.35
"""The error falls about as this power of the number of sensors."""
_POINTS, _TIMES = 2_500, 200
"""At which the search takes a layout's error."""


class SensorSearch:
    """Each search starts from the last one's layout, and learns from it what is out of reach."""

    def __init__(self, margins: FadeMargins, error: ExpectedRmse, monitor: Monitor) -> None:
        self._margins, self._error = margins, error.subsample(_POINTS, _TIMES)
        problem = margins.problem
        self._samples = []
        for sample in range(2 if problem.scenario.sections.design.detection else 0):
            excursions = sample_excursions(problem, sample, monitor.next_part(1, 1 - sample))
            if not len(excursions):
                raise InputError(excursions.why_none)
            self._samples.append(excursions)
        self.measured: dict[float, float] = {}
        """By period, what runs have added to the mean square error that was worked out."""
        self.densest: tuple[int, float] | None = None
        """If the error is out of reach, the most sensors that can be had, and their error."""
        self._reachable: dict[tuple[str, float], float] = {}
        self._last: SearchResult | None = None
        self._planner = self._new_planner()
        self._missed = functools.cache(self._missed_at)

    @property
    def latest(self) -> Layout | None:
        """The layout that the last search ended with, even if it was cancelled."""
        return self._last and self._last.layout

    def place(self, period: float, aims: Figures, effort: float, monitor: Monitor) -> Layout:
        """Return the cheapest connected layout found that meets the aims, or comes closest.

        At an `effort` of 0, the layout is a rough one.
        """
        if self._planner.constraints.links is not self._margins.problem.constraints.links:
            self._planner, self._last = self._new_planner(), None
            self._missed.cache_clear()
        while True:
            named = self._aims(period, aims, is_rough=not effort)
            shortfall = Shortfall((*named.values(),), self._error.noise, self.latest)
            planner, step = self._planner.with_objective(shortfall), monitor.next_part(0.9, 0.1)
            try:
                self._last = cheapest_layout(planner, 1.0, effort, step, self._last, "[design]")
            except OutOfReach as refusal:
                self._give_way(named, period, refusal)
                continue
            monitor.checkpoint(1.0)
            if not effort:  # the error was only the prior's
                self._reachable.pop(("error", period), None)
            return self._last.layout

    def fresh_error(self, layout: Layout, period: float) -> float:
        """Return the error that must meet the requirement, if no reading were late or lost."""
        return self._error_at(period, 0.0).error(layout)

    def network_error(self, period: float) -> float:
        """Return what runs would add to the mean square, which grows with the readings' age."""
        nearest = min(self.measured, key=lambda each: abs(math.log(each / period)), default=period)
        added, growth = self.measured.get(nearest, 0.0), period / nearest
        return added * (growth if added > 0 else min(growth, 1))

    def detection(self, layout: Layout, period: float) -> float | None:
        """Return the share of excursions caught that must meet the requirement, if there is one."""
        return 1 + FEWEST_MISSED - self._missed(period).error(layout) if self._samples else None

    def _new_planner(self) -> Planner:
        problem = self._margins.problem
        constraints = _on_lattice(problem.constraints) if self._samples else problem.constraints
        seed = problem.scenario.sections.seed
        return Planner(self._error, constraints, seed, self._margins.safe_links)

    def _error_at(self, period: float, network_error: float, is_rough: bool = False) -> Score:
        problem = with_period(self._margins.problem, period)
        filter_errors = replace(self._error.filter_errors, problem=problem)
        error = replace(self._error, filter_errors=filter_errors, network_error=network_error)
        intact: Score = error.kriging_variance if is_rough else error
        robust = self._planner.constraints.robust
        return ErrorAfterFailure(intact, error.kriging_variance) if robust else intact

    def _missed_at(self, period: float) -> MissedExcursions:
        learning, checking = (
            functools.partial(each.chances, period=period) for each in self._samples
        )
        region = self._planner.region
        weights = tuple(each.weights for each in self._samples)
        return MissedExcursions(learning, checking, region.places, region.robust, weights)

    def _aims(self, period: float, aims: Figures, is_rough: bool) -> dict[str, Aim]:
        """Return the aims for the search. With no bound on the error, that only breaks ties."""
        scores: dict[str, Score] = {}
        if "error" in aims or not self._samples:
            scores["error"] = self._error_at(period, self.network_error(period), is_rough)
        if self._samples:
            scores["detection"] = missed = self._missed(period)
            if ("detection", period) not in self._reachable:
                least = missed.least(self._planner.constraints.fixed)
                self._reachable["detection", period] = least + min(least / 4, 0.02)
        bounds = {name: risk(name, aims.get(name, LARGEST)) for name in scores}
        return {
            name: Aim(
                score, max(bounds[name], self._reachable.get((name, period), 0)), _POWERS[name]
            )
            for name, score in scores.items()
        }

    def _give_way(self, aims: dict[str, Aim], period: float, refusal: OutOfReach) -> None:
        """Ask no more of the aim that is furthest off than the nearest layout gives."""
        self._last = refusal.nearest
        name = max(aims, key=lambda name: aims[name].ratio(refusal.nearest.layout))
        score = aims[name].score
        self._reachable[name, period] = 1.01 * score.error(refusal.nearest.layout)
        if name == "error" and refusal.densest:
            self.densest = refusal.densest.new_sensors, score.error(refusal.densest)


def sensors_needed(sensors: int, figures: Figures, aims: Figures) -> float:
    """Estimate how many sensors would just meet the aims, from the figures of so many."""
    ratios = (
        (risk(name, figures[name]) / risk(name, aims[name])) ** power
        for name, power in _POWERS.items()
        if name in aims
    )
    return float(sensors * min(max(ratios, default=1.0), 100) ** (1 / _ELASTICITY))


def _on_lattice(constraints: Constraints) -> Constraints:
    """Confine free nodes to a lattice, as what a sensor would detect is worked out by place."""
    if constraints.candidates is not None:
        return constraints
    anywhere = Mount("the site", constraints.site.outline, constraints.heights)
    places = Layout.of(FeasibleRegion(constraints).places, mount=True)
    return replace(constraints, candidates=places, mounts=(anywhere,))
