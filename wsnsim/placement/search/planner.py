"""Finds the best layout for a number of sensors."""

import copy
import functools
import math
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from wsnsim._core.arrays import Bools
from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim._core.streams import Purpose, stream
from wsnsim.placement import infeasibility
from wsnsim.placement.constraints import Constraints, Layout, require_valid
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.links import LinkModel
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.search.greedy import Budget
from wsnsim.placement.search.local_search import LocalSearch, expected_work
from wsnsim.placement.search.stages import StagedSearch

QUICK_EFFORT = 0.06
"""The share of the effort that goes into a search whose result only guides later ones."""


class SearchResult(NamedTuple):
    """A layout, its error under the objective, and its new nodes as the search holds them."""

    layout: Layout
    error: float
    partial: PartialLayout


class Planner:
    """Searches for layouts. One whose monitor is cancelled returns the best layout so far.

    The remedies for an infeasible request are checked under `safe_links`, if those are given.
    """

    def __init__(
        self,
        objective: Objective,
        constraints: Constraints,
        seed: int = 0,
        safe_links: LinkModel | None = None,
    ) -> None:
        self.constraints = constraints
        self.region = FeasibleRegion(constraints)
        infeasibility.check_region(self.region)
        self._aim_at(objective)
        self._safe_links = safe_links or constraints.links
        self._random = stream(seed, Purpose.PLACEMENT)
        in_stages = constraints.has_children or constraints.bases
        self._stages = StagedSearch(self.region, self._random) if in_stages else None

    def _aim_at(self, objective: Objective) -> None:
        self.objective = objective
        self.surrogates = functools.lru_cache(16)(
            functools.partial(objective.surrogates, self.constraints.fixed)
        )
        """Gives the coarse and the fine surrogate for a number of sensors."""

    def with_objective(self, objective: Objective) -> "Planner":
        """Return a planner that shares this one's places and links, which are slow to find."""
        planner = copy.copy(self)
        planner._aim_at(objective)
        return planner

    @property
    def max_sensors(self) -> int:
        region = self.region
        return region.capacity if region.continuous else min(region.capacity, len(region.places))

    def best_layout(
        self, sensors: int, effort: float = 1.0, monitor: Monitor | None = None
    ) -> SearchResult:
        """Place so many new `sensors` for the least error, with no relay that could be spared."""
        infeasibility.check_count(self.region, sensors)
        if found := self.search(budget := self.budget(sensors), effort, monitor or Monitor()):
            require_valid(found.layout, self.constraints)
            return found
        raise self.explain_infeasible(budget, f"`sensors` = {sensors}")

    def budget(self, sensors: int, relays: float = math.inf) -> Budget:
        """Return so many sensors, with as many of the `relays` as are allowed."""
        nodes_left = (self.max_sensors - sensors) * self.constraints.relays_route
        return Budget(sensors, int(min(relays, self.constraints.relays, nodes_left)))

    def expected_work(self, sensors: int, effort: float) -> float:
        """Estimate the work of a search, in the units of `Surrogate.work`."""
        return expected_work(self.region, self.surrogates(sensors), sensors, effort)

    def search(
        self, budget: Budget, effort: float, monitor: Monitor, start: SearchResult | None = None
    ) -> SearchResult | None:
        """Return the best layout that is found within a budget, if any is."""
        surrogates = self.surrogates(budget.sensors)
        work = self.expected_work(budget.sensors, effort)

        def place(
            region: FeasibleRegion, relays: int, first: PartialLayout | None
        ) -> PartialLayout | None:
            step = monitor.next_part(1, 0.2) if self._stages else monitor
            noise = self.objective.noise
            region.track(step.converting(lambda partial: region.layout(partial, noise)), work)
            allowed = budget._replace(relays=relays)
            return LocalSearch(region, surrogates, allowed, effort, self._random).run(first)

        first, bases = start.partial if start else None, None
        with threadpool_limits(1):
            if self._stages:
                found = self._stages.run(budget, effort, place, first)
                partial, bases, _ = found or (None, None, False)
            else:
                partial = place(self.region, budget.relays, first)
            monitor.report(1.0)
            return partial and self.score(partial, bases)

    def score(self, partial: PartialLayout, bases: Bools | None = None) -> SearchResult:
        """Return the result of some new nodes, of which `bases` are bases."""
        layout = self.region.layout(partial, self.objective.noise, bases)
        if bases is not None:
            partial = partial.without(np.flatnonzero(bases & ~partial.senses))
        return SearchResult(layout, self.objective.error(layout), partial)

    def explain_infeasible(self, budget: Budget, request: str) -> InputError:
        if self._stages:
            return self._stages.explain_infeasible(budget, request, self._safe_links)
        region = self.region.replace(links=self._safe_links)
        return infeasibility.explain_infeasible(region, budget, request)
