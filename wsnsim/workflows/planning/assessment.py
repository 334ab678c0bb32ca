"""Turns a layout into a plan: scores it, compares it with others, verifies it and sums it up."""

import math
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import Cancelled
from wsnsim._core.monitor import Monitor
from wsnsim._core.version import VERSION
from wsnsim.geometry.distance import distance
from wsnsim.geometry.site import Site, wkt
from wsnsim.placement.baselines import curve_work, error_curve
from wsnsim.placement.graph import linked_pairs
from wsnsim.placement.links import BUILDS
from wsnsim.placement.objectives.objective import Objective, surrogate_sizes
from wsnsim.placement.search.planner import Planner
from wsnsim.results.plan import Plan
from wsnsim.results.plans.words import CUT_SHORT
from wsnsim.results.storage.netcdf import follow_cf
from wsnsim.results.storage.variables import to_xarray
from wsnsim.results.storage.versions import FORMAT
from wsnsim.scenario.schema.config import FILE_KEYS
from wsnsim.workflows.planning.errors.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.errors.whole_field import closed_form, long_run, zoned_error
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.handover.handing import hand_over
from wsnsim.workflows.planning.problem import DesignProblem
from wsnsim.workflows.planning.proof.proving import (
    Proof,
    measure_network,
    most_runs,
    prove,
    trial_seeds,
    usual_runs,
)
from wsnsim.workflows.planning.proof.series import Series
from wsnsim.workflows.planning.proof.trials import Trials, share_connected

SECONDS_PER_WORK = 2e-8
"""For the search. Only its ratio to the estimate for the trial runs matters."""
_BLIND = 0.9
"""A cell is blind if its deviation is at least this share of the prior's."""


@dataclass(frozen=True)
class Solution:
    """A valid layout and its objective. Its problem has the fade margin that it needs."""

    planned: PlannedScenario
    objective: Objective
    measured: bool = False
    """Whether `objective` has what late and lost readings add in trial runs of this layout."""
    proof: Proof | None = None

    def measure(self, monitor: Monitor) -> "Solution":
        """Find what late and lost readings add, if there are any."""
        objective = self.objective
        if isinstance(objective, ExpectedRmse) and not self.measured:
            added = measure_network(self.planned, objective, monitor)
            objective = replace(objective, network_error=added)
        return replace(self, objective=objective, measured=True)

    def prove(self, attempt: int, monitor: Monitor) -> "Solution":
        """Judge it in trial runs, on the seeds of this `attempt`. They also `measure` it."""
        monitor.offer(lambda: self.planned.layout, always=True)
        seeds, objective = trial_seeds(self.planned, attempt), self.objective
        proof = prove(self.planned, objective, seeds, monitor)
        if isinstance(objective, ExpectedRmse) and not self.measured:
            objective = replace(objective, network_error=proof.network_error)
        was_tried = most_runs(proof.intact.trials) > 0 and not monitor.cancelled
        measured = self.measured or was_tried or len(proof.intact.runs) > 1
        return Solution(self.planned, objective, measured, proof)


def expected_seconds(planner: Planner, planned: PlannedScenario) -> tuple[float, float]:
    """Estimate the time of a layout's curve, and that of one set of its trial runs."""
    effort, trials = planned.problem.scenario.sections.design.effort, Trials(planned)
    work = curve_work(planner, planned.layout.new_sensors, effort)
    # The curve's searches each start from the last, which halves their work.
    return SECONDS_PER_WORK * sum(work.values()) / 2, trials.seconds * usual_runs(trials)


def assess(found: Solution, provenance: dict[str, Any], monitor: Monitor) -> Plan:
    """Return the plan of a layout. If cancelled, leave out what is yet to be measured."""
    planned, problem, layout = found.planned, found.planned.problem, found.planned.layout
    for_curve, for_trials, curve = 0.0, 1.0, []
    if has_curve := not (problem.goal.evaluate or monitor.cancelled):
        planner = Planner(found.objective, problem.constraints)
        for_curve, for_trials = expected_seconds(planner, planned)

    for_scores = for_trials / 10
    if not found.proof:
        found = found.prove(0, monitor.next_part(for_trials, for_scores + for_curve, "verifying"))
    assert found.proof
    proof, verified = found.proof, _verified(found, found.proof, monitor)
    step = monitor.next_part(for_scores, for_curve, "scoring")
    if isinstance(found.objective, ExpectedRmse):
        errors, deviation = _kriging_errors(found.objective, proof.intact, found.measured)
    else:
        errors, deviation = _whole_field_errors(planned, step)
    if has_curve and not monitor.cancelled:
        with suppress(Cancelled):
            comparing = monitor.part(monitor.fraction, 1, "comparing", quiet=True)
            curve = _curve(found, errors["score"], comparing)

    warnings = [*_late_warnings(planned), *proof.warnings]
    monitor.issue(warnings=warnings)
    if cut_short := monitor.cancelled:
        warnings.append(CUT_SHORT)
    summary = provenance | {"stop_reason": "interrupted" if cut_short else "completed"}
    summary |= {"passed": proof.passed} | _summarise(planned, errors) | {"curve": curve}
    summary["verified"] = {"expected_error": errors["expected_error"]} | verified
    summary["one_failure"] = proof.one_failure and proof.one_failure.stored(layout.ids)
    summary["warnings"] = [*warnings, *problem.diagnostics.warnings]
    data, links = _uncertainty_map(planned, deviation), _link_table(planned)
    return hand_over(planned, summary, data, links)


def _kriging_errors(
    objective: ExpectedRmse, runs: Series, measured: bool
) -> tuple[dict[str, Any], Floats]:
    """Return the summary's errors, and each cell's. Unless `measured`, all readings are fresh."""
    problem, kriging_variance = objective.problem, objective.kriging_variance
    site, layout, fresh = problem.environment.site, runs.layout, runs.fresh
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
        "blind_spots": blind,
    }, objective.at_cells(layout, errors)


def _whole_field_errors(
    planned: PlannedScenario, monitor: Monitor
) -> tuple[dict[str, Any], Floats]:
    """Return the same for SGN's ensemble error in the long run."""
    deployment = planned.deployment
    layout = planned.layout.with_values(noise=deployment.metadata.nodes.values["noise"] ** 2)
    deviation, fallback_reason = long_run(planned.problem, deployment, layout, monitor)
    if fallback_reason:
        warning = f"the error is only the closed form's for strong coupling, as {fallback_reason}"
        planned.warnings.append(warning)
    return {
        "method": "closed form" if fallback_reason else "predict",
        "expected_error": float(np.linalg.norm(deviation)),
        "fresh_error": None,
        "score": zoned_error(planned.problem, deviation),
        "mean_error": math.sqrt(np.mean(deviation**2)),
        "worst_error": float(deviation.max()),
        "blind_spots": [],
    }, deviation


def _curve(found: Solution, score: float, monitor: Monitor) -> list[dict[str, Any]]:
    """Return the scores of other layouts, from a quicker objective that is scaled to the plan's."""
    problem, layout = found.planned.problem, found.planned.layout
    seed, effort = problem.scenario.sections.seed, problem.scenario.sections.design.effort
    quick: Objective
    if isinstance(found.objective, ExpectedRmse):
        quick = found.objective.subsample(surrogate_sizes(int(layout.senses.sum()))[1], 200)
        if problem.goal.to_requirements:  # its `options` have the figures that were weighed
            targets = problem.targets.coarsen(surrogate_sizes(int(layout.senses.sum()))[1])
            quick, effort = replace(found.objective.kriging_variance, targets=targets), 0.0
        scale = score / (quick.error(layout) or 1)
    else:
        quick = closed_form(problem, found.planned.deployment)
        scale = math.sqrt(len(problem.environment.site.centres))
    curve = error_curve(Planner(quick, problem.constraints, seed), layout, seed, effort, monitor)
    return [asdict(point.with_scale(scale)) for point in curve]


def _verified(found: Solution, proof: Proof, monitor: Monitor) -> dict[str, Any]:
    """Return the results of trial runs, and the share of simulated builds that are connected."""
    planned, objective, trials = found.planned, found.objective, proof.intact.trials
    links, verified = planned.problem.constraints.links, proof.stored()
    if isinstance(objective, ExpectedRmse) and found.measured and trials.is_cut_short:
        fresh = ExpectedRmse.of(planned.problem, trials.scores).fresh_errors(planned.layout)
        verified["expected_error"] = math.sqrt(fresh.plus(objective.network_error).mean_square)
    verified["tolerance"] = float(np.max(links.tolerances(planned.layout.ends)))
    if not links.radio.settings.predicts_links:
        return verified | {"builds": len(verified["seeds"])}
    if monitor.cancelled:
        return verified | {"connected": None, "builds": 0}
    return verified | {"connected": share_connected(planned, 1), "builds": BUILDS}


def _late_warnings(planned: PlannedScenario) -> list[str]:
    """Return the warnings on the finished plan. Those on its files were issued at the start."""
    issued, of_the_run = planned.problem.diagnostics.warnings, planned.deployment.metadata.warnings
    new = (each for each in of_the_run if each not in issued)
    return [*planned.warnings, *(each for each in new if each.partition(":")[0] not in FILE_KEYS)]


def _summarise(planned: PlannedScenario, errors: dict[str, Any]) -> dict[str, Any]:
    """Return a plan's figures, with its nodes named by their ids."""
    problem, layout, ids = planned.problem, planned.layout, np.array(planned.layout.ids, object)
    labels, cuts = problem.constraints.structure(layout, planned.network)
    reliable, reliable_cuts = problem.constraints.structure(layout, planned.reliable_network)
    sections, components = problem.scenario.sections, int(labels.max()) + 1
    return {
        "question": problem.goal.stored,
        "unit": problem.environment.unit,
        "crs": problem.inputs.projection.crs,
        "sensing": sections.sensing.kind,
        "objective": sections.design.objective,
        "score_at": sections.design.score_at,
        "scored_points": len(problem.targets.points),
        **errors,
        "nodes": len(ids),
        "sensors": int(layout.senses.sum()),
        "relays": int(layout.has_role("relay").sum()),
        "existing_nodes": problem.inventory.existing,
        "new_sensors": layout.new_sensors,
        "new_relays": layout.new_relays,
        "new_nodes": ids[layout.new].tolist(),
        "cost": problem.constraints.cost(planned.bought),
        "base": None if layout.base is None else ids[layout.base],
        "bases": ids[layout.bases].tolist(),
        "stand_in_base": planned.stand_in_base,
        "constraints": _constraints(problem),
        "links": len(linked_pairs(planned.network)),
        "reliable_links": len(linked_pairs(planned.reliable_network)),
        "reliable_components": int(reliable.max()) + 1,
        "components": components,
        "groups": [ids[labels == label].tolist() for label in range(components)],
        "cut_nodes": ids[cuts | reliable_cuts].tolist(),
        "seed": sections.seed,
        "effort": sections.design.effort,
    }


def _constraints(problem: DesignProblem) -> dict[str, Any]:
    sections, inventory = problem.scenario.sections, problem.inventory
    links, candidates = problem.constraints.links, len(inventory.places) - inventory.existing
    return {
        "radio": sections.radio.kind,
        "links": links.radio.setting,
        "tolerance": links.tolerance,
        "fade_margin": links.fade_margin if links.radio.propagation else None,
        "candidates": candidates if problem.inputs.candidates else None,
        "no_mount": [wkt(area) for area in problem.constraints.no_mount],
        "zones": [{"area": wkt(area), "weight": weight} for area, weight in problem.zones],
        **sections.design.model_dump(include={"spacing", "robust", "relays", "relay_cost"}),
    }


def _uncertainty_map(planned: PlannedScenario, deviation: Floats) -> xr.Dataset:
    """Return the expected error at each cell, with all else that a drawing of the plan needs."""
    problem, reliable = planned.problem, linked_pairs(planned.reliable_network)
    grid = problem.grid
    error = {"units": grid.unit, "long_name": "expected error"}
    rows = {"long_name": "rows of positions.csv, from 0"}
    variables: dict[str, Any] = {
        "uncertainty": (grid.dimensions.split(), grid.unflatten(deviation), error),
        "link_nodes": (("link", "end"), linked_pairs(planned.network), rows),
        "reliable_link_nodes": (("reliable_link", "end"), reliable, rows),
        "route_nodes": (("route", "end"), planned.routes.usual, rows),
        "spare_route_nodes": (("spare_route", "end"), planned.routes.spare, rows),
    }
    if problem.scenario.sections.design.score_at == "places":
        variables["scored_at"] = (("place", "axis"), problem.targets.points, {"units": "m"})
    if (places := problem.constraints.candidates) and (listed := ~places.values["mount"]).any():
        variables["candidates"] = (("candidate", "axis"), places.points[listed], {"units": "m"})
    attributes = {"format": FORMAT, "version": VERSION, **grid.attributes}
    if walls := planned.deployment.metadata.site.walls:
        attributes["walls"] = walls
    return follow_cf(xr.Dataset(variables, to_xarray(grid.coordinates), attributes))


def _link_table(planned: PlannedScenario) -> pd.DataFrame:
    """Return the contents of links.csv."""
    radio, nodes = planned.problem.constraints.links.radio, planned.layout.ends
    pairs = linked_pairs(planned.reliable_network)
    first, second = nodes[pairs[:, 0]], nodes[pairs[:, 1]]
    quality = radio.two_way_quality(first, second)
    columns = {
        "a": planned.table.index[pairs[:, 0]],
        "b": planned.table.index[pairs[:, 1]],
        "distance_m": distance(first.points, second.points).round(3),
        "margin_db": quality.margin.round(2) + 0.0,
        "delivery": ((1 - radio.loss) * quality.prr).round(4),
    }
    return pd.DataFrame(columns)


def blind_spots(site: Site, deviation: Floats, before: Floats) -> list[dict[str, float]]:
    """Return the patches of cells whose `deviation` is little less than `before`, largest first.

    Each has the centre of its innermost cell, its area in m², and its largest deviation. Each
    layer has its own patches.
    """
    if site.layers:
        by_layer = zip(
            site.layers, *(np.split(v, site.layer_count) for v in (deviation, before)), strict=True
        )
        found = [spot | {"z": z} for z, *maps in by_layer for spot in blind_spots(site.flat, *maps)]
        return sorted(found, key=lambda spot: -spot["area"])
    blind = np.zeros(site.shape, bool)
    blind[site.inside] = deviation >= _BLIND * before
    grid, count = ndimage.label(blind, np.ones((3, 3)))
    if not count:
        return []
    depth = ndimage.distance_transform_edt(np.pad(blind, 1))[1:-1, 1:-1][site.inside]
    labels, numbers = grid[site.inside], np.arange(1, count + 1)
    deepest = np.ravel(ndimage.maximum_position(depth, labels, numbers))
    areas = np.bincount(labels)[1:] * site.cell**2
    (x, y), largest = site.centres[deepest].T, ndimage.maximum(deviation, labels, numbers)
    spots = pd.DataFrame({"x": x, "y": y, "area": areas, "deviation": largest})
    return spots.sort_values("area", ascending=False, kind="stable").to_dict("records")
