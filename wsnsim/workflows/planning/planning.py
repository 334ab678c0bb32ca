"""Makes a plan: searches for a layout, scores it, and tries it out."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from wsnsim._core import limits
from wsnsim._core.errors import InputError
from wsnsim._core.limits import require_memory
from wsnsim._core.monitor import Monitor
from wsnsim.placement.baselines import plain_grid
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.infeasibility import barred_warning, check_count
from wsnsim.placement.layout import Layout
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.objectives.sgn_steady_state import SgnSteadyState
from wsnsim.placement.reachability import UnreachableRegion
from wsnsim.placement.search.planner import Planner
from wsnsim.placement.verify import require_valid
from wsnsim.results.plan import Plan
from wsnsim.results.runs.truth_variables import warm_up
from wsnsim.results.storage.summary import provenance_of
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import scenario_errors
from wsnsim.workflows.planning.assessment import SECONDS_PER_WORK, assess, expected_seconds
from wsnsim.workflows.planning.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.export import PlannedScenario, deploy_layout
from wsnsim.workflows.planning.problem import DesignGoal, DesignProblem, build_design_problem
from wsnsim.workflows.planning.searching import Found, search
from wsnsim.workflows.planning.whole_field import PredictedError, closed_form

_LIKELY_SENSORS = 30
"""For the estimate of the time that a target error takes."""


@dataclass(frozen=True)
class PlanRequest:
    """A design problem in which nothing was found wrong."""

    problem: DesignProblem
    objective: Objective
    dry_run: PlannedScenario
    """Of the layout to evaluate, or else of the fixed nodes and one more."""
    provenance: dict[str, Any]
    """The start of the summary, with the request's fingerprint."""


def prepare_plan(scenario: Scenario, goal: DesignGoal) -> PlanRequest:
    """Build what planning needs, and refuse whatever can be refused before the search."""
    problem = build_design_problem(scenario, goal)
    layout = problem.constraints.fixed if goal.evaluate else _placeholder_layout(problem)
    with scenario_errors(scenario.origin):
        _require_room(problem, layout)
    if not layout.senses.any():
        raise InputError("the layout has no node that senses, so there is nothing to score")
    dry_run = deploy_layout(problem, layout)
    with scenario_errors(scenario.origin):
        objective = _objective(problem, dry_run)
    if not goal.evaluate and (barred := barred_warning(FeasibleRegion(problem.constraints))):
        problem.diagnostics.warnings.append(barred)
    given = problem.scenario.sections, problem.scenario.protocol_settings, goal.stored
    contents = [file.content for files in scenario.files.values() for file in files]
    return PlanRequest(problem, objective, dry_run, provenance_of(*given, *contents))


def make_plan(request: PlanRequest, monitor: Monitor) -> Plan:
    """Find or score a layout. If cancelled, return the best so far, or else raise `Cancelled`."""
    problem, goal = request.problem, request.problem.goal
    for message in problem.diagnostics.inferred:
        monitor.note(message)
    for message in problem.diagnostics.warnings:
        monitor.warn(message)
    with threadpool_limits(1):
        if goal.evaluate:
            found = Found(request.dry_run, request.objective)
        else:
            found = _find_layout(request, monitor.next_part(*_time_shares(request)))
        return assess(found, request.provenance, monitor.next_part(1, 0))


def _require_room(problem: DesignProblem, layout: Layout) -> None:
    """Refuse a plan that could not be scored, or whose run would not fit in memory."""
    cells = len(problem.environment.site.centres)
    nodes = len(problem.constraints.fixed) + min(problem.goal.sensors or 0, limits.PLANNED_NODES)
    needs = cells * (350 + (0 if problem.prior else 32 * nodes))
    require_memory({f"{cells:,} cells; raise site.cell": needs}, "the plan")
    nodes, remedy = len(layout.points), "take the site in parts"
    limits.require_at_most(limits.THERMOMETERS, nodes, "[nodes]", "nodes to score", remedy)


def _placeholder_layout(problem: DesignProblem) -> Layout:
    """Return the fixed nodes and one more, with which to find any fault before the search."""
    constraints, site = problem.constraints, problem.environment.site
    point, listed = site.centres[:1], np.array([-1])
    if (candidates := constraints.candidates) and (inside := site.covers(candidates.points)).any():
        listed = np.flatnonzero(inside)[:1]
        point = candidates.points[listed]
    return constraints.with_new_nodes(point, np.array([True]), problem.noise, listed)


def _objective(problem: DesignProblem, planned: PlannedScenario) -> Objective:
    if problem.prior is None:
        return closed_form(problem, planned.deployment)
    records = planned.deployment.config.schedule.records
    return ExpectedRmse.of(problem, records[records >= warm_up(records[-1])])


def _time_shares(request: PlanRequest) -> tuple[float, float]:
    """Estimate the seconds of the search, and those of all that follows it."""
    problem, goal = request.problem, request.problem.goal
    planner = Planner(request.objective, problem.constraints)
    if goal.sensors is not None:
        check_count(planner.region, goal.sensors)
    sensors = min(_LIKELY_SENSORS if goal.sensors is None else goal.sensors, planner.max_sensors)
    effort, planned = problem.scenario.sections.design.effort, request.dry_run
    if sensors > 1:
        with suppress(InputError):  # what is wrong with a grid need not be wrong with the plan
            grid = planner.region.layout(plain_grid(planner.region, sensors), problem.noise)
            planned = deploy_layout(problem, grid)
    searching = planner.expected_work(sensors, effort) * (4 if goal.target_error else 1)
    for_curve, for_trials = expected_seconds(planner, planned)
    return SECONDS_PER_WORK * searching, for_curve + for_trials * (1 if goal.target_error else 2)


def _find_layout(request: PlanRequest, monitor: Monitor) -> Found:
    """Search, check the result by the run's own links, and warn of places that are out of reach."""
    objective = request.objective
    if isinstance(objective, SgnSteadyState) and request.problem.goal.target_error:
        objective = PredictedError(request.problem, objective)
    found = search(request.problem, objective, monitor)
    constraints, layout = found.planned.problem.constraints, found.planned.layout
    if constraints.links.radio.settings.predicts_links and not found.planned.is_connected:
        require_valid(layout, constraints, "it is not connected under the run's own links")
    if unreachable := UnreachableRegion(FeasibleRegion(constraints), layout):
        found.planned.warnings.append(f"{unreachable.cause}; {unreachable.remedy}")
    return found
