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
    scenario: Scenario, question: DesignGoal, out: Path | None, force: bool, monitor: Monitor
) -> Plan:
    """Find or score a layout, check it by the run's own links, and if asked save it."""
    brief = build_design_problem(scenario, evaluating=question.evaluate)
    _require_room(brief, question)
    layout = brief.constraints.fixed if question.evaluate else _stand_in(brief)
    handover = _rehearsed(brief, layout)
    with error_context(scenario.origin):
        objective = _objective(brief, handover)
    given = brief.scenario.sections, brief.scenario.protocol_settings, question.stored
    contents = [file.content for files in scenario.files.values() for file in files]
    start = report.heading(*given, *contents)
    if out:
        report.claim_for(out / SUMMARY, start, force=force)
    if not question.evaluate and (barred := barred_warning(FeasibleRegion(brief.constraints))):
        brief.remarks.warnings.append(barred)
    for message in brief.remarks.inferred:
        tell(message)
    for message in brief.remarks.warnings:
        warn(message)

    show = monitor.checkpoint
    with threadpool_limits(1):
        if question.evaluate:
            found = _as_it_stands(brief, layout, handover, objective)
        else:
            found = _searched(brief, objective, question, lambda done: show(_SEARCH * done))
        plan = _appraised(found, start, question, lambda done: show(_SEARCH + _CURVE * done))
    if out:
        plan.save(out, force=force)
    return plan


def _require_room(brief: DesignProblem, question: DesignGoal) -> None:
    """Refuse before the search a plan that could not be scored, or whose run would not fit."""
    cells = len(brief.ground.site.centres)
    nodes = len(brief.constraints.fixed.points) + min(question.sensors or 0, limits.PLANNED_NODES)
    needs = cells * (350 + (0 if brief.prior else 32 * nodes))
    with error_context(brief.scenario.origin):
        require_memory({f"{cells:,} cells; raise site.cell": needs}, "the plan")


def _stand_in(brief: DesignProblem) -> Layout:
    """Return the fixed nodes and one more, with which to find any fault before the search."""
    constraints, site = brief.constraints, brief.ground.site
    places = constraints.candidates
    usable: Any = [] if places is None else np.flatnonzero(site.covers(places))[:1]
    fixed, point = constraints.fixed, site.centres[0]
    place = int(usable[0]) if len(usable) else -1
    return Layout(
        np.vstack([fixed.points, point if places is None or place < 0 else places[place]]),
        np.append(fixed.senses, True),
        np.append(fixed.noise, brief.noise),
        np.append(fixed.new, True),
        np.append(fixed.candidates, place),
        fixed.base,
    )


def _rehearsed(brief: DesignProblem, layout: Layout) -> PlannedScenario:
    with error_context(brief.scenario.origin):
        nodes, remedy = len(layout.points), "take the site in parts"
        limits.require_at_most(limits.THERMOMETERS, nodes, "[nodes]", "nodes to score", remedy)
    if not layout.senses.any():
        raise InputError("the layout has no node that senses, so there is nothing to score")
    return export_scenario(brief, layout)


def _objective(brief: DesignProblem, handover: PlannedScenario) -> Objective:
    if brief.prior is None:
        return closed_form(brief, handover.deployment)
    records = handover.deployment.config.schedule.records
    return ExpectedRmse.of(brief, records[records >= warm_up(records[-1])])


def _as_it_stands(
    brief: DesignProblem, layout: Layout, handover: PlannedScenario, objective: Objective
) -> Found:
    if isinstance(objective, ExpectedRmse):
        objective = objective.measured(layout, Trials(handover.deployment))
    return Found(brief, layout, handover, objective)


def _searched(
    brief: DesignProblem, objective: Objective, question: DesignGoal, show: Progress
) -> Found:
    """Search, check what is found, and warn of places that the network cannot reach."""
    if isinstance(objective, SgnSteadyState) and question.target_error:
        objective = PredictedError(brief, objective)
    found = search(brief, objective, question, show)
    _require_sound(found.brief, found.layout, found.handover)
    if stranded := UnreachableRegion(FeasibleRegion(found.brief.constraints), found.layout.points):
        found.handover.warnings.append(f"{stranded.cause}; {stranded.remedy}")
    return found


def _appraised(found: Found, start: dict[str, Any], question: DesignGoal, show: Progress) -> Plan:
    """Score a layout, compare it with others, and try it out."""
    brief, layout, handover = found.brief, found.layout, found.handover
    if isinstance(found.objective, ExpectedRmse):
        accuracy = of_thermometers(found.objective, layout)
    else:
        accuracy = of_whole_field(brief, handover, layout)
    curve = [] if question.evaluate else _curve(found, accuracy.score, show)
    verified = _verified(found, accuracy, trials := Trials(handover.deployment))
    warnings = [*_late_warnings(brief, handover), *trials.warnings]
    for message in warnings:
        warn(message)
    networks = handover.network, reliable_network(brief, layout, handover)
    as_run, reliable = (Connectivity.of(network, layout.base) for network in networks)
    summary = start | {"question": question.stored}
    summary |= summary_of(brief, layout, handover.nodes, accuracy, as_run, reliable, curve)
    summary |= {"verified": verified, "warnings": [*brief.remarks.warnings, *warnings]}
    data = map_of(brief, handover.deployment, accuracy, as_run.links, reliable.links)
    links, sources = link_table(brief, handover.nodes, reliable.links), input_paths(brief.scenario)
    return Plan(summary, handover.nodes, data, links, handover.files, sources=tuple(sources))


def _require_sound(brief: DesignProblem, layout: Layout, handover: PlannedScenario) -> None:
    """Check the nodes as a run reads them, under the links that it finds."""
    points, constraints = handover.deployment.metadata.nodes.positions, brief.constraints
    assert points is not None
    faults = violations(replace(layout, points=points), constraints)
    is_bound = brief.scenario.sections.radio.kind != "graph"
    if is_bound and not is_connected(handover.network, constraints.robust, layout.base):
        faults.append("it does not hold together under the run's own links")
    require_none(faults)


def _curve(found: Found, score: float, show: Progress) -> list[CurvePoint]:
    """Return the scores of other layouts, from a quicker objective that is scaled to the plan's."""
    brief, layout, sections = found.brief, found.layout, found.brief.scenario.sections
    quick: Objective
    if isinstance(found.objective, ExpectedRmse):
        quick = found.objective.thinned(surrogate_sizes(int(layout.senses.sum()))[1], 200)
        scale = score / (quick.error(layout) or 1)
    else:
        quick = closed_form(brief, found.handover.deployment)
        scale = math.sqrt(len(brief.ground.site.centres))
    curve = error_curve(
        quick,
        brief.constraints,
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
    brief, layout, objective = found.brief, found.layout, found.objective
    sections, links = brief.scenario.sections, brief.constraints.links
    verified: dict[str, Any] = trials.verified() | {"expected_error": accuracy.expected_error}
    if isinstance(objective, ExpectedRmse) and not trials.is_whole:
        fresh = ExpectedRmse.of(brief, trials.scored_ticks).fresh_errors(layout)
        verified["expected_error"] = math.sqrt(fresh.plus(objective.network).mean_square)
    verified["tolerance"] = (
        tolerance_of(links) if links.tolerance.moves(layout.points).any() else 0.0
    )
    if sections.radio.kind == "graph":
        return verified | {"builds": len(verified["seeds"])}
    connected = share_connected(links, layout, sections.seed, 1)
    return verified | {"connected": connected, "builds": BUILDS}


def _late_warnings(brief: DesignProblem, handover: PlannedScenario) -> list[str]:
    """Return what only the finished plan shows. What its files give rise to has been said."""
    of_the_run = [
        message
        for message in handover.deployment.metadata.warnings
        if message not in brief.remarks.warnings and message.partition(":")[0] not in FILE_KEYS
    ]
    return [*handover.warnings, *of_the_run]
