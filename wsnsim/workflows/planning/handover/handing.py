"""Completes a plan with what a buyer, an installer and an auditor need."""

import json
from typing import Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from wsnsim.geometry.heights import at_heights
from wsnsim.results.plan import Plan
from wsnsim.scenario.loading import input_paths
from wsnsim.scenario.spaces import is_opening
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.handover.assumptions import list_assumptions
from wsnsim.workflows.planning.handover.installation import installation_table, named_rooms
from wsnsim.workflows.planning.problem import DesignProblem

_MOST_LABELS = 60
"""Of rooms, and of mounts. More would hide the drawing."""


def hand_over(
    planned: PlannedScenario, summary: dict[str, Any], data: xr.Dataset, links: pd.DataFrame
) -> Plan:
    """Return the plan of these figures, with its parts, assumptions and installer's table."""
    problem, energy = planned.problem, planned.deployment.scenario.sections.energy
    ids, labels = planned.layout.ids, planned.layout.labels
    parts = problem.constraints.parts(planned.bought)
    summary = summary | {
        "parts": [part._asdict() for part in parts],
        "cell": energy.cell_name,
        "has_prices": problem.scenario.sections.design.prices is not None,
        "names": {str(k): v for k, v in zip(ids, labels, strict=True) if v != str(k)},
        "assumptions": list_assumptions(planned),
        "notes": list(problem.diagnostics.inferred),
    }
    return Plan(
        summary,
        planned.table,
        data.assign_attrs(_features(problem)),
        links,
        installation_table(planned, links, data),
        planned.export(),
        sources=tuple(input_paths(problem.scenario)),
    )


def _features(problem: DesignProblem) -> dict[str, str]:
    """Return what a drawing shows beside the walls: shapes as WKT, and the rest as JSON."""
    mounts = problem.constraints.mounts
    doors = [each.geometry for each in problem.inputs.features if is_opening(each, "door")]
    shapes = {"mounts": [mount.shape for mount in mounts], "doors": doors}
    named = [(mount.name, mount.shape) for mount in mounts if mount.is_named]
    labels = [
        {"text": name, "at": _label_point(shape)}
        for group in (named_rooms(problem), named)
        if len(group) <= _MOST_LABELS
        for name, shape in group
    ]
    sources = list_sources(problem)
    collections = {key: shapely.GeometryCollection(found) for key, found in shapes.items() if found}
    return {
        **{key: shapely.to_wkt(each, rounding_precision=3) for key, each in collections.items()},
        **{key: json.dumps(it) for key, it in [("labels", labels), ("sources", sources)] if it},
    }


def list_sources(problem: DesignProblem) -> list[dict[str, Any]]:
    """Return the `kind` of each heat source, warm or cold, and the point that it is `at`."""
    field, site = problem.scenario.sections.field, problem.environment.site
    sources = []
    for source in getattr(field, "sources", ()):
        point = np.array([[source.x, source.y]])
        point = at_heights(point, source.z or site.layers[0]) if site.layers else point
        is_warm = source.peak > getattr(field, "mean", 0)
        sources.append({"kind": "warm" if is_warm else "cold", "at": point[0].tolist()})
    return sources


def _label_point(shape: shapely.Geometry) -> list[float]:
    is_line = shape.length and not shape.area and isinstance(shape, shapely.LineString)
    point = shape.interpolate(0.5, normalized=True) if is_line else shape.point_on_surface()
    return [round(point.x, 3), round(point.y, 3)]
