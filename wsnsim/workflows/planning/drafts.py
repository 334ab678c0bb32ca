"""Turns the layouts of a search into the drafts that a monitor is shown."""

import time

import numpy as np
import shapely

from wsnsim._core.arrays import Floats
from wsnsim.geometry.nodes import Nodes
from wsnsim.placement.constraints import Layout
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.objectives.sgn_steady_state import SgnSteadyState
from wsnsim.results.layers import MapLayers, Scale, node_symbols
from wsnsim.results.plans.draft import PlanDraft
from wsnsim.workflows.planning.errors.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.errors.whole_field import zoned_error
from wsnsim.workflows.planning.export import PlannedScenario


class Drafts:
    """Scores layouts as the plan will be, but for trial runs, and keeps the search's course."""

    def __init__(self, dry_run: PlannedScenario, objective: Objective) -> None:
        self._dry_run, self._objective, self._started = dry_run, objective, time.monotonic()
        self._history: list[tuple[float, float, int]] = []

    def __call__(self, layout: Layout) -> PlanDraft:
        error, deviation = _errors(self._dry_run, self._objective, layout)
        sensors, relays = int(layout.senses.sum()), int(layout.has_role("relay").sum())
        self._history.append((time.monotonic() - self._started, error, sensors))
        layers = _map(self._dry_run, layout, deviation)
        return PlanDraft(layers, error, sensors, relays, tuple(self._history))


def _map(dry_run: PlannedScenario, layout: Layout, deviation: Floats) -> MapLayers:
    problem, constraints = dry_run.problem, dry_run.problem.constraints
    grid = problem.grid
    roles = node_symbols(layout.all_roles, layout.values["base"])
    symbols = node_symbols(roles, roles == "base", ~layout.new & (not problem.goal.evaluate))
    mounts = [mount.shape for mount in constraints.mounts]
    return grid.map_layers(
        Scale("expected error", grid.unit, deviation.min(), deviation.max()),
        raster=grid.unflatten(deviation),
        walls=shapely.from_wkt(dry_run.deployment.metadata.site.walls),
        mounts=shapely.GeometryCollection(mounts) if mounts else None,
        zones=problem.map_zones,
        nodes=Nodes(layout.ids, layout.points, tuple(roles.tolist()), {"symbol": symbols}),
    )


def _errors(dry_run: PlannedScenario, objective: Objective, layout: Layout) -> tuple[float, Floats]:
    """Return the layout's score, and the error at each cell."""
    problem = dry_run.problem
    if isinstance(objective, SgnSteadyState):
        deviation = objective.deviation(layout)
        return zoned_error(problem, deviation), deviation
    assert isinstance(objective, ExpectedRmse)
    if problem.inputs.replay:  # whose errors are known only at its places
        centres = problem.environment.site.centres
        return objective.error(layout), objective.kriging_variance.deviation(layout, centres)
    errors = objective.fresh_errors(layout)
    return objective.score(layout, errors), np.sqrt(errors.squares)
