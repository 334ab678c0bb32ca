"""Searches for one objective under one set of constraints, and the plans that come of them."""

import math
from dataclasses import dataclass, replace

from wsnsim._core.errors import InputError
from wsnsim._core.progress import Progress, no_progress
from wsnsim._core.streams import Purpose, stream
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.infeasibility import explain_infeasible
from wsnsim.placement.layout import Layout
from wsnsim.placement.links.model import LinkModel
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.search.greedy import Budget
from wsnsim.placement.search.local_search import LocalSearch
from wsnsim.placement.verify import require_none, violations

QUICK_EFFORT = 0.06
"""The share of the effort that goes into a layout which only shows the way."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """A layout that meets its constraints, and its objective's error."""

    layout: Layout
    error: float


@dataclass(frozen=True, eq=False)
class Solution:
    partial: PartialLayout
    error: float


class Planner:
    """Runs searches for one objective on one ground."""

    def __init__(
        self,
        objective: Objective,
        constraints: Constraints,
        seed: int,
        advice: LinkModel | None = None,
    ) -> None:
        """A refusal's remedies are sure to work under the links of `advice`, if that is given."""
        self._advice = advice or constraints.links
        self.objective, self.constraints, self.region = (
            objective,
            constraints,
            FeasibleRegion(constraints),
        )
        self._random = stream(seed, Purpose.PLACEMENT)

    @property
    def most(self) -> int:
        """No more sensors can be placed."""
        region = self.region
        return region.room if region.free else min(region.room, len(region.places))

    def budget(self, sensors: int, relays: float = math.inf) -> Budget:
        return Budget(sensors, int(min(relays, self.constraints.relays, self.most - sensors)))

    def search(
        self,
        budget: Budget,
        effort: float,
        start: Solution | None = None,
        progress: Progress = no_progress,
    ) -> Solution | None:
        surrogates = self.objective.surrogates(self.constraints.fixed, budget.sensors)
        local = LocalSearch(self.region, surrogates, budget, effort, self._random, progress)
        partial = local.run(start.partial if start else None)
        return None if partial is None else Solution(partial, self.error(partial))

    def plan(self, solution: Solution) -> SearchResult:
        layout = self.region.layout(solution.partial, self.objective.noise)
        require_none(violations(layout, self.constraints))
        return SearchResult(layout, solution.error)

    def explain_infeasible(self, budget: Budget, request: str) -> InputError:
        return explain_infeasible(
            FeasibleRegion(replace(self.constraints, links=self._advice)), budget, request
        )

    def error(self, partial: PartialLayout) -> float:
        return self.objective.error(self.region.layout(partial, self.objective.noise))
