"""Answers a question about a scenario with a plan."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from wsnsim._core import limits
from wsnsim._core.errors import InputError, error_context, tell, warn
from wsnsim._core.memory import require_memory
from wsnsim._core.monitor import Monitor
from wsnsim._core.progress import Progress
from wsnsim.placement.budget_curve import CurvePoint, error_curve
from wsnsim.placement.evaluation import Connectivity
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.graph import is_connected
from wsnsim.placement.infeasibility import barred_warning
from wsnsim.placement.layout import Layout
from wsnsim.placement.links.model import tolerance_of
from wsnsim.placement.objectives.objective import Objective, surrogate_sizes
from wsnsim.placement.objectives.sgn_steady_state import SgnSteadyState
from wsnsim.placement.reachability import UnreachableRegion
from wsnsim.placement.search import planner
from wsnsim.placement.verify import require_none, violations
from wsnsim.results.plan import SUMMARY, Plan
from wsnsim.results.runs.truth_variables import warm_up
from wsnsim.results.storage import summary as report
from wsnsim.scenario.loading import Scenario, input_paths
from wsnsim.scenario.schema.config import FILE_KEYS
from wsnsim.workflows.planning.accuracy import Accuracy, of_thermometers, of_whole_field
from wsnsim.workflows.planning.export import PlannedScenario, export_scenario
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

_SEARCH, _CURVE = 0.75, 0.15
"""Their shares of the bar. The rest is for the trial runs."""


def plan_for(
    scenario: Scenario, goal: DesignGoal, out: Path | None, force: bool, monitor: Monitor
) -> Plan:
    """Find or score a layout, check it by the run's own links, and if asked save it."""
    problem = build_design_problem(scenario, evaluating=goal.evaluate)
    _require_room(problem, goal)
    layout = problem.constraints.fixed if goal.evaluate else _placeholder_layout(problem)
    planned = _dry_run(problem, layout)
    with error_context(scenario.origin):
        objective = _objective(problem, planned)
    given = problem.scenario.sections, problem.scenario.protocol_settings, goal.stored
    contents = [file.content for files in scenario.files.values() for file in files]
    start = report.heading(*given, *contents)
    if out:
        report.claim_for(out / SUMMARY, start, force=force)
    if not goal.evaluate and (barred := barred_warning(FeasibleRegion(problem.constraints))):
        problem.diagnostics.warnings.append(barred)
    for message in problem.diagnostics.inferred:
        tell(message)
    for message in problem.diagnostics.warnings:
        warn(message)

    show = monitor.checkpoint
    with threadpool_limits(1):
        if goal.evaluate:
            found = _as_it_stands(problem, layout, planned, objective)
        else:
            found = _searched(problem, objective, goal, lambda done: show(_SEARCH * done))
        plan = _appraised(found, start, goal, lambda done: show(_SEARCH + _CURVE * done))
    if out:
        plan.save(out, force=force)
    return plan


def _require_room(problem: DesignProblem, goal: DesignGoal) -> None:
    """Refuse before the search a plan that could not be scored, or whose run would not fit."""
    cells = len(problem.environment.site.centres)
    nodes = len(problem.constraints.fixed.points) + min(goal.sensors or 0, limits.PLANNED_NODES)
    needs = cells * (350 + (0 if problem.prior else 32 * nodes))
    with error_context(problem.scenario.origin):
        require_memory({f"{cells:,} cells; raise site.cell": needs}, "the plan")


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


def _dry_run(problem: DesignProblem, layout: Layout) -> PlannedScenario:
    with error_context(problem.scenario.origin):
        nodes, remedy = len(layout.points), "take the site in parts"
        limits.require_at_most(limits.THERMOMETERS, nodes, "[nodes]", "nodes to score", remedy)
    if not layout.senses.any():
        raise InputError("the layout has no node that senses, so there is nothing to score")
    return export_scenario(problem, layout)


def _objective(problem: DesignProblem, planned: PlannedScenario) -> Objective:
    if problem.prior is None:
        return closed_form(problem, planned.deployment)
    records = planned.deployment.config.schedule.records
    return ExpectedRmse.of(problem, records[records >= warm_up(records[-1])])


def _as_it_stands(
    problem: DesignProblem, layout: Layout, planned: PlannedScenario, objective: Objective
) -> Found:
    if isinstance(objective, ExpectedRmse):
        objective = objective.measured(layout, Trials(planned.deployment))
    return Found(problem, layout, planned, objective)


def _searched(
    problem: DesignProblem, objective: Objective, goal: DesignGoal, show: Progress
) -> Found:
    """Search, check what is found, and warn of places that the network cannot reach."""
    if isinstance(objective, SgnSteadyState) and goal.target_error:
        objective = PredictedError(problem, objective)
    found = search(problem, objective, goal, show)
    _require_sound(found.problem, found.layout, found.planned)
    if unreachable := UnreachableRegion(
        FeasibleRegion(found.problem.constraints), found.layout.points
    ):
        found.planned.warnings.append(f"{unreachable.cause}; {unreachable.remedy}")
    return found


def _appraised(found: Found, start: dict[str, Any], goal: DesignGoal, show: Progress) -> Plan:
    """Score a layout, compare it with others, and try it out."""
    problem, layout, planned = found.problem, found.layout, found.planned
    if isinstance(found.objective, ExpectedRmse):
        accuracy = of_thermometers(found.objective, layout)
    else:
        accuracy = of_whole_field(problem, planned, layout)
    curve = [] if goal.evaluate else _curve(found, accuracy.score, show)
    verified = _verified(found, accuracy, trials := Trials(planned.deployment))
    warnings = [*_late_warnings(problem, planned), *trials.warnings]
    for message in warnings:
        warn(message)
    networks = planned.network, reliable_network(problem, layout, planned)
    as_run, reliable = (Connectivity.of(network, layout.base) for network in networks)
    summary = start | {"question": goal.stored}
    summary |= summary_of(problem, layout, planned.nodes, accuracy, as_run, reliable, curve)
    summary |= {"verified": verified, "warnings": [*problem.diagnostics.warnings, *warnings]}
    data = map_of(problem, planned.deployment, accuracy, as_run.links, reliable.links)
    links, inputs = (
        link_table(problem, planned.nodes, reliable.links),
        input_paths(problem.scenario),
    )
    return Plan(summary, planned.nodes, data, links, planned.files, sources=tuple(inputs))


def _require_sound(problem: DesignProblem, layout: Layout, planned: PlannedScenario) -> None:
    """Check the nodes as a run reads them, under the links that it finds."""
    points, constraints = planned.deployment.metadata.nodes.positions, problem.constraints
    assert points is not None
    faults = violations(replace(layout, points=points), constraints)
    is_bound = problem.scenario.sections.radio.kind != "graph"
    if is_bound and not is_connected(planned.network, constraints.robust, layout.base):
        faults.append("it does not hold together under the run's own links")
    require_none(faults)


def _curve(found: Found, score: float, show: Progress) -> list[CurvePoint]:
    """Return the scores of other layouts, from a quicker objective that is scaled to the plan's."""
    problem, layout, sections = found.problem, found.layout, found.problem.scenario.sections
    quick: Objective
    if isinstance(found.objective, ExpectedRmse):
        quick = found.objective.thinned(surrogate_sizes(int(layout.senses.sum()))[1], 200)
        scale = score / (quick.error(layout) or 1)
    else:
        quick = closed_form(problem, found.planned.deployment)
        scale = math.sqrt(len(problem.environment.site.centres))
    curve = error_curve(
        quick,
        problem.constraints,
        planner.SearchResult(layout, quick.error(layout)),
        seed=sections.seed,
        effort=sections.design.effort,
        progress=show,
    )
    return [
        replace(
            p, planned=p.planned and scale * p.planned, grid=scale * p.grid, random=scale * p.random
        )
        for p in curve
    ]


def _verified(found: Found, accuracy: Accuracy, trials: Trials) -> dict[str, Any]:
    """Return what trial runs give, and builds. A graph's links are drawn by the runs alone."""
    problem, layout, objective = found.problem, found.layout, found.objective
    sections, links = problem.scenario.sections, problem.constraints.links
    verified: dict[str, Any] = trials.verified() | {"expected_error": accuracy.expected_error}
    if isinstance(objective, ExpectedRmse) and not trials.is_whole:
        fresh = ExpectedRmse.of(problem, trials.scored_ticks).fresh_errors(layout)
        verified["expected_error"] = math.sqrt(fresh.plus(objective.network).mean_square)
    verified["tolerance"] = (
        tolerance_of(links) if links.tolerance.moves(layout.points).any() else 0.0
    )
    if sections.radio.kind == "graph":
        return verified | {"builds": len(verified["seeds"])}
    connected = share_connected(links, layout, sections.seed, 1)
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
