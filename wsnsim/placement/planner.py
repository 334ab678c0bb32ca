"""Searches for one objective under one set of constraints, and the plans that come of them."""

import math
from dataclasses import dataclass, replace

from wsnsim.base.errors import InputError
from wsnsim.base.progress import Progress, no_progress
from wsnsim.base.streams import Purpose, stream
from wsnsim.placement.checking import require_none, violations
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.ground import Draft, Ground
from wsnsim.placement.growth import Quota
from wsnsim.placement.layout import Layout
from wsnsim.placement.links import LinkModel
from wsnsim.placement.objective import Objective
from wsnsim.placement.refusal import refusal
from wsnsim.placement.search import Search

GLANCE = 0.06
"""The share of the effort that goes into a layout which only shows the way."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A layout that meets its constraints, and its objective's error."""

    layout: Layout
    error: float


@dataclass(frozen=True, eq=False)
class Trial:
    draft: Draft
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
        self.objective, self.constraints, self.ground = objective, constraints, Ground(constraints)
        self._random = stream(seed, Purpose.PLACEMENT)

    @property
    def most(self) -> int:
        """No more sensors can be placed."""
        ground = self.ground
        return ground.room if ground.free else min(ground.room, len(ground.places))

    def quota(self, sensors: int, relays: float = math.inf) -> Quota:
        return Quota(sensors, int(min(relays, self.constraints.relays, self.most - sensors)))

    def trial(
        self,
        quota: Quota,
        effort: float,
        start: Trial | None = None,
        progress: Progress = no_progress,
    ) -> Trial | None:
        guides = self.objective.guides(self.constraints.fixed, quota.sensors)
        search = Search(self.ground, guides, quota, effort, self._random, progress)
        draft = search.run(start.draft if start else None)
        return None if draft is None else Trial(draft, self.error(draft))

    def plan(self, trial: Trial) -> Plan:
        layout = self.ground.layout(trial.draft, self.objective.noise)
        require_none(violations(layout, self.constraints))
        return Plan(layout, trial.error)

    def refusal(self, quota: Quota, request: str) -> InputError:
        return refusal(Ground(replace(self.constraints, links=self._advice)), quota, request)

    def error(self, draft: Draft) -> float:
        return self.objective.error(self.ground.layout(draft, self.objective.noise))
