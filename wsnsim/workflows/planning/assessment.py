"""Scores a layout, compares it with others, and verifies it, for as long as a monitor allows."""

import math
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import Cancelled
from wsnsim._core.monitor import Monitor
from wsnsim.placement.budget_curve import CurvePoint, curve_work, error_curve
from wsnsim.placement.evaluation import Connectivity, blind_spots
from wsnsim.placement.layout import Layout
from wsnsim.placement.objectives.objective import Objective, surrogate_sizes
from wsnsim.placement.search.planner import Planner
from wsnsim.results.plan import CUT_SHORT, Plan
from wsnsim.scenario.loading import input_paths
from wsnsim.scenario.schema.config import FILE_KEYS
from wsnsim.workflows.planning.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.reliability import (
    BUILDS,
    link_table,
    reliable_network,
    share_connected,
)
from wsnsim.workflows.planning.searching import Found
from wsnsim.workflows.planning.summary import summarise, uncertainty_map
from wsnsim.workflows.planning.trials import Trials
from wsnsim.workflows.planning.whole_field import closed_form, long_run

SECONDS_PER_WORK = 2e-8
"""For the search. Only its ratio to the estimate for the trial runs matters."""


def expected_seconds(planner: Planner, planned: PlannedScenario) -> tuple[float, float]:
    """Estimate the time of a layout's curve, and that of one set of its trial runs."""
    effort = planned.problem.scenario.sections.design.effort
    work = curve_work(planner, planned.layout.new_sensors, effort)
    return SECONDS_PER_WORK * sum(work.values()), Trials(planned).seconds


def assess(found: Found, provenance: dict[str, Any], monitor: Monitor) -> Plan:
    """Return the plan of a layout. If cancelled, leave out what is yet to be measured."""
    planned, problem, layout = found.planned, found.planned.problem, found.planned.layout
    trials, curve = Trials(planned), list[CurvePoint]()
    for_curve, for_trials = 0.0, 1.0
    if has_curve := not (problem.goal.evaluate or monitor.cancelled):
        planner = Planner(found.objective, problem.constraints)
        for_curve, for_trials = expected_seconds(planner, planned)

    step = monitor.next_part(for_trials * (not found.measured), for_curve + for_trials, "scoring")
    with suppress(Cancelled):
        found = found.measure(step)
    if isinstance(found.objective, ExpectedRmse):
        errors, deviation = _kriging_errors(found.objective, layout, found.measured)
    else:
        errors, deviation = _whole_field_errors(planned, step)
    if has_curve:
        with suppress(Cancelled):
            step = monitor.next_part(for_curve, for_trials, "comparing")
            curve = _curve(found, errors["score"], step)
    verified = {"expected_error": errors["expected_error"]}
    verified |= _verify(found, trials, monitor.next_part(1, 0, "verifying"))

    warnings = [*_late_warnings(planned), *trials.warnings]
    for message in warnings:
        monitor.warn(message)
    warnings += [CUT_SHORT] * (cut_short := monitor.cancelled)
    networks = planned.network, reliable_network(planned)
    as_run, reliable = (Connectivity.of(network, layout.base) for network in networks)
    summary = provenance | {"stop_reason": "interrupted" if cut_short else "completed"}
    summary |= summarise(planned, errors, as_run, reliable)
    summary |= {"curve": [asdict(point) for point in curve], "verified": verified}
    summary["warnings"] = [*problem.diagnostics.warnings, *warnings]
    data = uncertainty_map(planned, deviation, as_run.links, reliable.links)
    links, sources = link_table(planned, reliable.links), tuple(input_paths(problem.scenario))
    return Plan(summary, planned.table, data, links, planned.export(), sources=sources)


def _kriging_errors(
    objective: ExpectedRmse, layout: Layout, measured: bool
) -> tuple[dict[str, Any], Floats]:
    """Return the summary's errors, and each cell's. Unless `measured`, all readings are fresh."""
    problem, kriging_variance = objective.problem, objective.kriging_variance
    site, fresh = problem.environment.site, objective.fresh_errors(layout)
    errors = fresh.plus(objective.network_error if measured else 0.0)
    kriged = kriging_variance.deviation(layout, site.centres)
    targets, squares = objective.at_targets(layout, errors)
    blind = blind_spots(site, kriged, np.sqrt(kriging_variance.prior.variance(site.centres)))
    return {
        "method": "kriging",
        "expected_error": math.sqrt(errors.mean_square) if measured else None,
        "fresh_error": math.sqrt(fresh.mean_square),
        "score": targets.error(squares, kriging_variance.objective),
        "mean_error": targets.error(squares, "mean"),
        "worst_error": math.sqrt(squares.max()),
        "blind_spots": [asdict(spot) for spot in blind],
    }, kriged if problem.inputs.replay else np.sqrt(errors.squares)


def _whole_field_errors(
    planned: PlannedScenario, monitor: Monitor
) -> tuple[dict[str, Any], Floats]:
    """Return the same for SGN's ensemble error in the long run."""
    deployment = planned.deployment
    layout = planned.layout.with_values(noise=deployment.metadata.nodes.values["noise"] ** 2)
    errors = long_run(planned.problem, deployment, layout, monitor)
    if errors.fallback_reason:
        warning = (
            f"the error is only the closed form's for strong coupling, as {errors.fallback_reason}"
        )
        planned.warnings.append(warning)
    return {
        "method": "closed form" if errors.fallback_reason else "predict",
        "expected_error": errors.error,
        "fresh_error": None,
        "score": errors.score(planned.problem),
        "mean_error": math.sqrt(np.mean(errors.deviation**2)),
        "worst_error": float(errors.deviation.max()),
        "blind_spots": [],
    }, errors.deviation


def _curve(found: Found, score: float, monitor: Monitor) -> list[CurvePoint]:
    """Return the scores of other layouts, from a quicker objective that is scaled to the plan's."""
    problem, layout = found.planned.problem, found.planned.layout
    seed, effort = problem.scenario.sections.seed, problem.scenario.sections.design.effort
    quick: Objective
    if isinstance(found.objective, ExpectedRmse):
        quick = found.objective.subsample(surrogate_sizes(int(layout.senses.sum()))[1], 200)
        scale = score / (quick.error(layout) or 1)
    else:
        quick = closed_form(problem, found.planned.deployment)
        scale = math.sqrt(len(problem.environment.site.centres))
    curve = error_curve(Planner(quick, problem.constraints, seed), layout, seed, effort, monitor)
    return [point.scaled(scale) for point in curve]


def _verify(found: Found, trials: Trials, monitor: Monitor) -> dict[str, Any]:
    """Return what trial runs give, and builds. A graph's links are drawn by the runs alone."""
    planned, objective = found.planned, found.objective
    links = planned.problem.constraints.links
    verified = trials.verify(monitor)
    if isinstance(objective, ExpectedRmse) and found.measured and not trials.is_whole:
        fresh = ExpectedRmse.of(planned.problem, trials.scored_ticks).fresh_errors(planned.layout)
        verified["expected_error"] = math.sqrt(fresh.plus(objective.network_error).mean_square)
    verified["tolerance"] = float(np.max(links.tolerances(planned.layout.ends)))
    if not links.radio.settings.predicts_links:
        return verified | {"builds": len(verified["seeds"])}
    if monitor.cancelled:
        return verified | {"connected": None, "builds": 0}
    return verified | {"connected": share_connected(planned, 1), "builds": BUILDS}


def _late_warnings(planned: PlannedScenario) -> list[str]:
    """Return what only the finished plan shows. What its files give rise to has been said."""
    said, of_the_run = planned.problem.diagnostics.warnings, planned.deployment.metadata.warnings
    new = (each for each in of_the_run if each not in said)
    return [*planned.warnings, *(each for each in new if each.partition(":")[0] not in FILE_KEYS)]
