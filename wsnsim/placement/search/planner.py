"""Runs searches for one objective under one set of constraints."""

import functools
import math
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim._core.streams import Purpose, stream
from wsnsim.placement.constraints import Constraints, require_valid
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.infeasibility import check_count, check_region, explain_infeasible
from wsnsim.placement.layout import Layout
from wsnsim.placement.links import LinkModel
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.search.greedy import Budget
from wsnsim.placement.search.local_search import LocalSearch, expected_work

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
        self.objective, self.constraints = objective, constraints
        self.region = FeasibleRegion(constraints)
        check_region(self.region)
        self.surrogates = functools.lru_cache(16)(
            lambda sensors: objective.surrogates(constraints.fixed, sensors)
        )
        """Gives the rough and the close surrogate for a number of sensors."""
        self._safe_links = safe_links or constraints.links
        self._random = stream(seed, Purpose.PLACEMENT)

    @property
    def max_sensors(self) -> int:
        region = self.region
        return region.room if region.free else min(region.room, len(region.places))

    def best_layout(
        self, sensors: int, effort: float = 1.0, monitor: Monitor | None = None
    ) -> SearchResult:
        """Place so many new `sensors` for the least error, with no relay that could be spared."""
        check_count(self.region, sensors)
        if found := self.search(budget := self.budget(sensors), effort, monitor or Monitor()):
            require_valid(found.layout, self.constraints)
            return found
        raise self.explain_infeasible(budget, f"`sensors` = {sensors}")

    def budget(self, sensors: int, relays: float = math.inf) -> Budget:
        """Return so many sensors, with as many of the `relays` as are allowed."""
        room = self.max_sensors - sensors
        return Budget(sensors, int(min(relays, self.constraints.relays, room)))

    def expected_work(self, sensors: int, effort: float) -> float:
        """Estimate the work of a search, in the units of `Surrogate.work`."""
        return expected_work(self.region, self.surrogates(sensors), sensors, effort)

    def search(
        self, budget: Budget, effort: float, monitor: Monitor, start: SearchResult | None = None
    ) -> SearchResult | None:
        """Return the best layout that is found within a budget, if any is."""
        region, sensors = self.region, budget.sensors
        with threadpool_limits(1):
            region.track(monitor, self.expected_work(sensors, effort))
            search = LocalSearch(region, self.surrogates(sensors), budget, effort, self._random)
            partial = search.run(start.partial if start else None)
            monitor.report(1.0)
            return partial and self.score(partial)

    def score(self, partial: PartialLayout) -> SearchResult:
        layout = self.region.layout(partial, self.objective.noise)
        return SearchResult(layout, self.objective.error(layout), partial)

    def explain_infeasible(self, budget: Budget, request: str) -> InputError:
        return explain_infeasible(self.region.changed(links=self._safe_links), budget, request)
