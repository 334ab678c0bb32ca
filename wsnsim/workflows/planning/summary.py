"""A plan as plain data: the figures of design.json, and the map of its uncertainty."""

from typing import Any

import numpy as np
import xarray as xr

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.version import VERSION
from wsnsim.geometry.site import wkt
from wsnsim.placement.evaluation import Connectivity
from wsnsim.results.runs.metadata import to_xarray
from wsnsim.results.storage.netcdf import follow_cf
from wsnsim.results.storage.versions import FORMAT
from wsnsim.scenario.build.field_problem import grid_of
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.problem import DesignProblem


def summarise(
    planned: PlannedScenario, errors: dict[str, Any], as_run: Connectivity, reliable: Connectivity
) -> dict[str, Any]:
    """Return a plan's figures, with its nodes named by their ids."""
    problem, layout, ids = planned.problem, planned.layout, np.array(planned.layout.ids, object)
    sections, components = problem.scenario.sections, int(as_run.components.max()) + 1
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
        "cost": problem.constraints.cost(layout),
        "base": None if layout.base is None else ids[layout.base],
        "constraints": _constraints(problem),
        "links": len(as_run.links),
        "reliable_links": len(reliable.links),
        "reliable_components": int(reliable.components.max()) + 1,
        "components": components,
        "groups": [ids[as_run.components == label].tolist() for label in range(components)],
        "cut_nodes": ids[np.union1d(as_run.cut_nodes, reliable.cut_nodes)].tolist(),
        "seed": sections.seed,
        "effort": sections.design.effort,
    }


def _constraints(problem: DesignProblem) -> dict[str, Any]:
    sections, inventory = problem.scenario.sections, problem.inventory
    links, candidates = problem.constraints.links, len(inventory.places) - inventory.existing
    return {
        "radio": sections.radio.kind,
        "links": links.radio.setting,
        "tolerance": links.tolerance_m,
        "fade_margin": links.fade_margin if links.radio.propagation else None,
        "candidates": candidates if problem.inputs.candidates else None,
        "no_mount": [wkt(area) for area in problem.constraints.no_mount],
        "zones": [{"area": wkt(area), "weight": weight} for area, weight in problem.zones],
        **sections.design.model_dump(include={"spacing", "robust", "relays", "relay_cost"}),
    }


def uncertainty_map(
    planned: PlannedScenario, deviation: Floats, links: Ints, reliable: Ints
) -> xr.Dataset:
    """Return the expected error at each cell, with all else that a drawing of the plan needs."""
    problem = planned.problem
    grid = grid_of(problem.environment.site, problem.environment.unit, problem.inputs.projection)
    error = {"units": grid.unit, "long_name": "expected error"}
    rows = {"long_name": "rows of positions.csv, from 0"}
    variables: dict[str, Any] = {
        "uncertainty": (("y", "x"), grid.unflatten(deviation), error),
        "link_nodes": (("link", "end"), links, rows),
        "reliable_link_nodes": (("reliable_link", "end"), reliable, rows),
    }
    if problem.scenario.sections.design.score_at == "places":
        variables["scored_at"] = (("place", "axis"), problem.targets.points, {"units": "m"})
    if (places := problem.constraints.candidates) is not None:
        variables["candidates"] = (("candidate", "axis"), places.points, {"units": "m"})
    attributes = {"format": FORMAT, "version": VERSION, **grid.attributes}
    if walls := planned.deployment.metadata.site.walls:
        attributes["walls"] = walls
    return follow_cf(xr.Dataset(variables, to_xarray(grid.coordinates), attributes))
