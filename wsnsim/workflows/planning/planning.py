"""Makes a plan: searches for a layout, scores it, and tries it out."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from wsnsim._core import limits
from wsnsim._core.errors import Cancelled, InputError, error_context
from wsnsim._core.memory import require_memory
from wsnsim._core.monitor import Monitor
from wsnsim.placement.baselines import plain_grid
from wsnsim.placement.budget_curve import CurvePoint, curve_work, error_curve
from wsnsim.placement.evaluation import Connectivity
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.graph import is_connected
from wsnsim.placement.infeasibility import barred_warning, check_count
from wsnsim.placement.layout import Layout
from wsnsim.placement.objectives.objective import Objective, surrogate_sizes
from wsnsim.placement.objectives.sgn_steady_state import SgnSteadyState
from wsnsim.placement.reachability import UnreachableRegion
from wsnsim.placement.search.planner import Planner
from wsnsim.placement.verify import require_valid
from wsnsim.results.plan import CUT_SHORT, Plan
from wsnsim.results.runs.truth_variables import warm_up
from wsnsim.results.storage import summary as report
from wsnsim.scenario.loading import Scenario, input_paths
from wsnsim.scenario.schema.config import FILE_KEYS
from wsnsim.workflows.planning.accuracy import Accuracy, of_thermometers, of_whole_field
from wsnsim.workflows.planning.export import PlannedScenario, deploy_layout
from wsnsim.workflows.planning.goal import DesignGoal
from wsnsim.workflows.planning.problem import DesignProblem, build_design_problem
from wsnsim.workflows.planning.reliability import (
    BUILDS,
    link_table,
    reliable_network,
    share_connected,
)
from wsnsim.workflows.planning.run_error import ExpectedRmse
from wsnsim.workflows.planning.searching import Found, search
from wsnsim.workflows.planning.summary import map_of, summary_of
from wsnsim.workflows.planning.trials import Trials
from wsnsim.workflows.planning.whole_field import PredictedError, closed_form

_SECONDS_PER_WORK = 1.3e-8
"""For the search. Only its ratio to the estimate for the trial runs matters."""
_LIKELY_SENSORS = 30


@dataclass(frozen=True)
class PlanRequest:
    """A design problem and a goal in which nothing was found wrong."""

    problem: DesignProblem
    goal: DesignGoal
    objective: Objective
    dry_run: PlannedScenario
    """Of the layout to evaluate, or else of the fixed nodes and one more."""
    heading: dict[str, Any]
    """The start of the summary, with the request's fingerprint."""


def prepare_plan(scenario: Scenario, goal: DesignGoal) -> PlanRequest:
    """Build what planning needs, and refuse whatever can be refused before the search."""
    problem = build_design_problem(scenario, evaluating=goal.evaluate)
    layout = problem.constraints.fixed if goal.evaluate else _placeholder_layout(problem)
    with error_context(scenario.origin):
        _require_room(problem, goal, layout)
    if not layout.senses.any():
        raise InputError("the layout has no node that senses, so there is nothing to score")
    dry_run = deploy_layout(problem, layout)
    with error_context(scenario.origin):
        objective = _objective(problem, dry_run)
    if not goal.evaluate and (barred := barred_warning(FeasibleRegion(problem.constraints))):
        problem.diagnostics.warnings.append(barred)
    given = problem.scenario.sections, problem.scenario.protocol_settings, goal.stored
    contents = [file.content for files in scenario.files.values() for file in files]
    return PlanRequest(problem, goal, objective, dry_run, report.heading(*given, *contents))


def make_plan(request: PlanRequest, monitor: Monitor) -> Plan:
    """Find or score a layout. If cancelled, return the best so far, or else raise `Cancelled`."""
    problem, goal = request.problem, request.goal
    for message in problem.diagnostics.inferred:
        monitor.note(message)
    for message in problem.diagnostics.warnings:
        monitor.warn(message)
    with threadpool_limits(1):
        if goal.evaluate:
            found = Found(problem, problem.constraints.fixed, request.dry_run, request.objective)
        else:
            found = _find_layout(request, monitor.next_part(*_expected_seconds(request)))
        return _assess(found, request, monitor.next_part(1, 0))


def _require_room(problem: DesignProblem, goal: DesignGoal, layout: Layout) -> None:
    """Refuse a plan that could not be scored, or whose run would not fit in memory."""
    cells = len(problem.environment.site.centres)
    nodes = len(problem.constraints.fixed.points) + min(goal.sensors or 0, limits.PLANNED_NODES)
    needs = cells * (350 + (0 if problem.prior else 32 * nodes))
    require_memory({f"{cells:,} cells; raise site.cell": needs}, "the plan")
    nodes, remedy = len(layout.points), "take the site in parts"
    limits.require_at_most(limits.THERMOMETERS, nodes, "[nodes]", "nodes to score", remedy)


def _placeholder_layout(problem: DesignProblem) -> Layout:
    """Return the fixed nodes and one more, with which to find any fault before the search."""
    constraints, site = problem.constraints, problem.environment.site
    places = constraints.candidates
    usable: Any = [] if places is None else np.flatnonzero(site.covers(places))[:1]
    fixed, point = constraints.fixed, site.centres[0]
    place = int(usable[0]) if len(usable) else -1
    return Layout(
        np.vstack([fixed.points, point if places is None or place < 0 else places[place]]),
        np.append(fixed.senses, True),
        np.append(fixed.noise, problem.noise),
        np.append(fixed.new, True),
        np.append(fixed.candidates, place),
        fixed.base,
    )


def _objective(problem: DesignProblem, planned: PlannedScenario) -> Objective:
    if problem.prior is None:
        return closed_form(problem, planned.deployment)
    records = planned.deployment.config.schedule.records
    return ExpectedRmse.of(problem, records[records >= warm_up(records[-1])])


def _expected_seconds(request: PlanRequest) -> tuple[float, float]:
    """Estimate the time of the search, and that of all that follows it."""
    problem, goal = request.problem, request.goal
    planner = Planner(request.objective, problem.constraints)
    if goal.sensors is not None:
        check_count(planner.region, goal.sensors)
    sensors = min(_LIKELY_SENSORS if goal.sensors is None else goal.sensors, planner.max_sensors)
    effort, planned = problem.scenario.sections.design.effort, request.dry_run
    if sensors > 1:
        with suppress(InputError):  # what is wrong with a grid need not be wrong with the plan
            grid = planner.region.layout(plain_grid(planner.region, sensors), problem.noise)
            planned = deploy_layout(problem, grid)
    searching = planner.expected_work(sensors, effort) * (2 if goal.target_error else 1)
    curve = sum(curve_work(planner, sensors, effort).values())
    return _SECONDS_PER_WORK * searching, _SECONDS_PER_WORK * curve + 1.5 * Trials(planned).seconds


def _find_layout(request: PlanRequest, monitor: Monitor) -> Found:
    """Search, check the result by the run's own links, and warn of places that are out of reach."""
    objective = request.objective
    if isinstance(objective, SgnSteadyState) and request.goal.target_error:
        objective = PredictedError(request.problem, objective)
    found = search(request.problem, objective, request.goal, monitor)
    constraints, layout = found.problem.constraints, found.layout
    is_bound = found.problem.scenario.sections.radio.predicts_links
    if is_bound and not is_connected(found.planned.network, constraints.robust, layout.base):
        require_valid(layout, constraints, "it does not hold together under the run's own links")
    if unreachable := UnreachableRegion(FeasibleRegion(constraints), layout):
        found.planned.warnings.append(f"{unreachable.cause}; {unreachable.remedy}")
    return found


def _assess(found: Found, request: PlanRequest, monitor: Monitor) -> Plan:
    """Score a layout, compare it with others, and try it out, for as long as `monitor` allows."""
    problem, layout, planned = found.problem, found.layout, found.planned
    sections, trials, curve = problem.scenario.sections, Trials(planned), list[CurvePoint]()
    planner, curve_seconds = None, 0.0
    if not request.goal.evaluate and not monitor.cancelled:
        planner = Planner(found.objective, problem.constraints)
        work = curve_work(planner, layout.new_sensors, sections.design.effort)
        curve_seconds = _SECONDS_PER_WORK * sum(work.values())

    step = monitor.next_part(trials.seconds / 2, curve_seconds + trials.seconds, "scoring")
    with suppress(Cancelled):
        found = found.measure(step)
    if isinstance(found.objective, ExpectedRmse):
        accuracy = of_thermometers(found.objective, layout, found.measured)
    else:
        accuracy = of_whole_field(problem, planned, layout, step)
    if planner:
        with suppress(Cancelled):
            step = monitor.next_part(curve_seconds, trials.seconds, "comparing")
            curve = _curve(found, accuracy.score, step)
    verified = _verify(found, accuracy, trials, monitor.next_part(1, 0, "verifying"))

    warnings = [*_late_warnings(problem, planned), *trials.warnings]
    for message in warnings:
        monitor.warn(message)
    warnings += [CUT_SHORT] * (cut_short := monitor.cancelled)
    networks = planned.network, reliable_network(problem, layout, planned)
    as_run, reliable = (Connectivity.of(network, layout.base) for network in networks)
    summary = request.heading | {"question": request.goal.stored}
    summary["stop_reason"] = "interrupted" if cut_short else "completed"
    summary |= summary_of(problem, layout, planned.table, accuracy, as_run, reliable, curve)
    summary |= {"verified": verified, "warnings": [*problem.diagnostics.warnings, *warnings]}
    data = map_of(problem, planned.deployment, accuracy, as_run.links, reliable.links)
    links = link_table(problem.constraints, layout, planned.table.index, reliable.links)
    sources = tuple(input_paths(problem.scenario))
    return Plan(summary, planned.table, data, links, planned.export(), sources=sources)


def _quick_objective(found: Found) -> Objective:
    if isinstance(found.objective, ExpectedRmse):
        return found.objective.thinned(surrogate_sizes(int(found.layout.senses.sum()))[1], 200)
    return closed_form(found.problem, found.planned.deployment)


def _curve(found: Found, score: float, monitor: Monitor) -> list[CurvePoint]:
    """Return the scores of other layouts, from a quicker objective that is scaled to the plan's."""
    problem, quick, sections = (
        found.problem,
        _quick_objective(found),
        found.problem.scenario.sections,
    )
    scale = math.sqrt(len(problem.environment.site.centres))
    if isinstance(quick, ExpectedRmse):
        scale = score / (quick.error(found.layout) or 1)
    planner = Planner(quick, problem.constraints, sections.seed)
    return [
        replace(
            p, planned=p.planned and scale * p.planned, grid=scale * p.grid, random=scale * p.random
        )
        for p in error_curve(planner, found.layout, sections.seed, sections.design.effort, monitor)
    ]


def _verify(found: Found, accuracy: Accuracy, trials: Trials, monitor: Monitor) -> dict[str, Any]:
    """Return what trial runs give, and builds. A graph's links are drawn by the runs alone."""
    problem, layout, objective = found.problem, found.layout, found.objective
    sections, constraints = problem.scenario.sections, problem.constraints
    verified: dict[str, Any] = trials.verify(monitor) | {"expected_error": accuracy.expected_error}
    if isinstance(objective, ExpectedRmse) and found.measured and not trials.is_whole:
        fresh = ExpectedRmse.of(problem, trials.scored_ticks).fresh_errors(layout)
        verified["expected_error"] = math.sqrt(fresh.plus(objective.network).mean_square)
    verified["tolerance"] = float(np.max(constraints.links.tolerances(constraints.ends(layout))))
    if not sections.radio.predicts_links:
        return verified | {"builds": len(verified["seeds"])}
    if monitor.cancelled:
        return verified | {"connected": None, "builds": 0}
    connected = share_connected(constraints, layout, sections.seed, 1)
    return verified | {"connected": connected, "builds": BUILDS}


def _late_warnings(problem: DesignProblem, planned: PlannedScenario) -> list[str]:
    """Return what only the finished plan shows. What its files give rise to has been said."""
    of_the_run = [
        message
        for message in planned.deployment.metadata.warnings
        if message not in problem.diagnostics.warnings
        and message.partition(":")[0] not in FILE_KEYS
    ]
    return [*planned.warnings, *of_the_run]
