"""Searches for one objective under one set of constraints, and the plans that come of them."""

import math
from dataclasses import dataclass, replace

from wsnsim._core.errors import InputError
from wsnsim._core.progress import Progress, no_progress
from wsnsim._core.streams import Purpose, stream
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.infeasibility import refusal
from wsnsim.placement.layout import Layout
from wsnsim.placement.links.model import LinkModel
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.search.greedy import Budget
from wsnsim.placement.search.local_search import LocalSearch
from wsnsim.placement.verify import require_none, violations

GLANCE = 0.06
"""The share of the effort that goes into a layout which only shows the way."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """A layout that meets its constraints, and its objective's error."""

    layout: Layout
    error: float


@dataclass(frozen=True, eq=False)
class Trial:
    draft: PartialLayout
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
        self.objective, self.constraints, self.ground = (
            objective,
            constraints,
            FeasibleRegion(constraints),
        )
        self._random = stream(seed, Purpose.PLACEMENT)

    @property
    def most(self) -> int:
        """No more sensors can be placed."""
        ground = self.ground
        return ground.room if ground.free else min(ground.room, len(ground.places))

    def quota(self, sensors: int, relays: float = math.inf) -> Budget:
        return Budget(sensors, int(min(relays, self.constraints.relays, self.most - sensors)))

    def trial(
        self,
        quota: Budget,
        effort: float,
        start: Trial | None = None,
        progress: Progress = no_progress,
    ) -> Trial | None:
        guides = self.objective.guides(self.constraints.fixed, quota.sensors)
        search = LocalSearch(self.ground, guides, quota, effort, self._random, progress)
        draft = search.run(start.draft if start else None)
        return None if draft is None else Trial(draft, self.error(draft))

    def plan(self, trial: Trial) -> SearchResult:
        layout = self.ground.layout(trial.draft, self.objective.noise)
        require_none(violations(layout, self.constraints))
        return SearchResult(layout, trial.error)

    def refusal(self, quota: Budget, request: str) -> InputError:
        return refusal(
            FeasibleRegion(replace(self.constraints, links=self._advice)), quota, request
        )

    def error(self, draft: PartialLayout) -> float:
        return self.objective.error(self.ground.layout(draft, self.objective.noise))
