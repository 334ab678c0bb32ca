"""Makes a plan: searches for a layout, scores it, and tries it out."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from wsnsim._core import limits
from wsnsim._core.errors import Cancelled, InputError
from wsnsim._core.format import round_up
from wsnsim._core.limits import require_memory
from wsnsim._core.monitor import Monitor
from wsnsim.placement.constraints import Layout, require_valid
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.infeasibility import check_count, find_unreachable, left_out_warning
from wsnsim.placement.links import LinkModel
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.objectives.sgn_steady_state import SgnSteadyState
from wsnsim.placement.search.cheapest import OutOfReach, cheapest_layout
from wsnsim.placement.search.planner import QUICK_EFFORT, Planner
from wsnsim.results.plan import Plan
from wsnsim.results.storage.summary import provenance_of
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import scenario_errors
from wsnsim.workflows.planning.assessment import (
    SECONDS_PER_WORK,
    Solution,
    assess,
    expected_seconds,
)
from wsnsim.workflows.planning.build.problem import build_design_problem
from wsnsim.workflows.planning.drafts import Drafts
from wsnsim.workflows.planning.errors.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.errors.whole_field import PredictedError, closed_form
from wsnsim.workflows.planning.export import PlannedScenario, deploy_layout
from wsnsim.workflows.planning.margins import FadeMargins
from wsnsim.workflows.planning.network.standing import gateway_warning, places_gateways
from wsnsim.workflows.planning.problem import DesignGoal, DesignProblem
from wsnsim.workflows.planning.requirements.mending import meet_requirements

_LIKELY_SENSORS = 30
"""For the estimate of the time that a target error takes."""
_RETRIES = 3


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
        _require_memory(problem, layout)
    if not layout.senses.any():
        raise InputError("the layout has no node that senses, so there is nothing to score")
    dry_run = deploy_layout(problem, layout)
    with scenario_errors(scenario.origin):
        objective = _objective(problem, dry_run)
    if not goal.evaluate and (left_out := left_out_warning(FeasibleRegion(problem.constraints))):
        problem.diagnostics.warnings.append(left_out)
    given = problem.scenario.sections, problem.scenario.protocol_settings, goal.stored
    contents = [file.digest for files in scenario.files.values() for file in files]
    return PlanRequest(problem, objective, dry_run, provenance_of(*given, *contents))


def make_plan(request: PlanRequest, monitor: Monitor) -> Plan:
    """Find or score a layout. If cancelled, return the best so far, or else raise `Cancelled`."""
    problem, goal = request.problem, request.problem.goal
    monitor.issue(problem.diagnostics.inferred, problem.diagnostics.warnings)
    monitor = monitor.converting(Drafts(request.dry_run, request.objective))
    with threadpool_limits(1):
        found = Solution(request.dry_run, request.objective)
        account = dict[str, Any](binding=None, options=[])
        if goal.to_requirements:
            assert isinstance(request.objective, ExpectedRmse)
            found, account = meet_requirements(problem, request.objective, monitor.part(0, 0.9))
        elif not goal.evaluate:
            found = _find_layout(request, monitor.next_part(*_time_shares(request)))
        if not goal.evaluate:
            _check_links(found.planned)
        return assess(found, request.provenance | account, monitor.next_part(1, 0))


def _require_memory(problem: DesignProblem, layout: Layout) -> None:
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
    return ExpectedRmse.of_plan(planned)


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
            grid = planner.region.layout(planner.region.square_grid(sensors), problem.noise)
            planned = deploy_layout(problem, grid)
    searching = planner.expected_work(sensors, effort) * (4 if goal.target_error else 1)
    for_curve, for_trials = expected_seconds(planner, planned)
    if goal.target_error:  # the quick search and the full one each end with trial runs
        return SECONDS_PER_WORK * searching + 2 * for_trials, for_curve + for_trials
    return SECONDS_PER_WORK * searching, for_curve + for_trials


def _find_layout(request: PlanRequest, monitor: Monitor) -> Solution:
    objective = request.objective
    if isinstance(objective, SgnSteadyState) and request.problem.goal.target_error:
        objective = PredictedError(request.problem, objective)
    return _search(request.problem, objective, monitor)


def _check_links(planned: PlannedScenario) -> None:
    """Check a plan by the run's own links, and warn of places that are out of reach."""
    constraints, layout = planned.problem.constraints, planned.layout
    if places_gateways(constraints):
        planned.warnings.extend(filter(None, [gateway_warning(planned)]))
    elif constraints.links.radio.settings.predicts_links and not planned.is_connected:
        require_valid(layout, constraints, "it is not connected under the run's own links")
    if unreachable := find_unreachable(FeasibleRegion(constraints), layout)[1]:
        planned.warnings.append(unreachable)


def _search(problem: DesignProblem, objective: Objective, monitor: Monitor) -> Solution:
    """Return the best layout, at the least fade margin at which its builds are connected.

    If cancelled, return the best such layout so far that meets the goal.
    """
    history, target = list[Solution](), problem.goal.target_error
    try:
        for found in _rounds(problem, objective, monitor):
            history.append(found)
            monitor.checkpoint(0)
    except Cancelled:
        ranks = {}
        for index, layout in enumerate(found.planned.layout for found in history):
            # The latest objective knows the most about late and lost readings.
            if (error := history[-1].objective.error(layout)) <= (target or math.inf):
                ranks[index] = problem.constraints.cost(layout) if target else 0, error, -index
        if not ranks:
            raise
        return history[min(ranks, key=ranks.__getitem__)]
    return history[-1]


def _rounds(problem: DesignProblem, objective: Objective, monitor: Monitor) -> Iterator[Solution]:
    """Yield layouts whose builds are connected. The last is the answer.

    Quick searches find the fade margin, and what the network adds to the error, for the full one.
    """
    margins, target = FadeMargins(problem), problem.goal.target_error
    must_measure = bool(target and isinstance(objective, ExpectedRmse))
    quick, retries = problem.constraints.links.shadowing > 0 or must_measure, 0
    while True:
        step = monitor.next_part(*((0.15, 0.85) if quick else (0.9, 0.1)), "searching")
        layout = _search_once(margins.problem, objective, margins.safe_links, quick, step)
        found = Solution(deploy_layout(margins.problem, layout), objective)
        if not margins.accept(found.planned):
            continue
        yield found
        if target and isinstance(objective, ExpectedRmse):
            yield (found := found.measure(monitor.next_part(0.2, 0.8)))
            objective = cast(ExpectedRmse, found.objective)
            if not quick and (error := objective.error(layout)) > target:
                retries += 1
                _require_reachable(objective, target, error, retries)
                stricter = objective.network_error + retries * target**2 / 100
                objective = replace(objective, network_error=stricter)
                continue
        if not quick:
            return
        quick = False


def _search_once(
    problem: DesignProblem, objective: Objective, safe: LinkModel, quick: bool, monitor: Monitor
) -> Layout:
    sections, target = problem.scenario.sections, problem.goal.target_error
    effort = sections.design.effort * (QUICK_EFFORT if quick else 1)
    planner = Planner(objective, problem.constraints, sections.seed, safe)
    if target is None:
        return planner.best_layout(problem.goal.sensors or 0, effort, monitor).layout
    if isinstance(objective, ExpectedRmse) and objective.targets:
        _require_reachable(objective, target, 0.0, 0)
    try:
        return cheapest_layout(planner, target, effort, monitor).layout
    except OutOfReach as refusal:
        if quick and refusal.densest is None:
            return refusal.nearest.layout
        raise


def _require_reachable(objective: ExpectedRmse, target: float, error: float, retries: int) -> None:
    if objective.network_error >= target**2 or retries > _RETRIES:
        least = round_up(max(error, math.sqrt(max(objective.network_error, 0))))
        raise InputError(
            f"`target_error` = {target:g} is out of reach, as late and lost readings leave an "
            f"error of {least:g} in trial runs; shorten timing.processing, lengthen the "
            "duration, or ask for more"
        )
