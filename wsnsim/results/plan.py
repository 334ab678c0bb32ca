"""A plan, as plain data, in words and in its folder."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim.base.display import Displayed
from wsnsim.base.wording import counted, in_unit, listed
from wsnsim.results.folder import REPORT, SCENARIO
from wsnsim.results.netcdf import write_netcdf
from wsnsim.results.output import replace_work
from wsnsim.results.report import repeats

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

SUMMARY = "design.json"
POSITIONS = "positions.csv"
GEOJSON = "positions.geojson"
UNCERTAINTY = "uncertainty.nc"
DRAWING = "plan.png"
BUDGET = "budget.png"
FILES = (SUMMARY, SCENARIO, POSITIONS, GEOJSON, UNCERTAINTY, DRAWING, BUDGET, REPORT)
"""All that a plan may write beside its `inputs/`. They are checked before the search."""


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Displayed):
    """What `design` returns. It prints as the command's report."""

    summary: dict[str, Any]
    """The contents of design.json."""
    nodes: pd.DataFrame
    """The contents of positions.csv."""
    data: xr.Dataset
    """The contents of uncertainty.nc."""

    def __repr__(self) -> str:
        summary = self.summary
        return "\n".join([_counts(summary), *_errors(summary), *_network(summary)])


def _counts(summary: dict[str, Any]) -> str:
    base = "" if summary["base"] is None else f" The base station is node {summary['base']}."
    if summary["question"]["evaluate"]:
        relays = f" and {counted(summary['relays'], 'relay')}" if summary["relays"] else ""
        return f"Scored {counted(summary['sensors'], 'sensor')}{relays} as they stand.{base}"
    kept, places = summary["existing_nodes"], summary["constraints"]["candidates"]
    text = f"Placed {counted(summary['new_sensors'], 'new sensor' if kept else 'sensor')}"
    if summary["new_relays"]:
        text += f" and {counted(summary['new_relays'], 'relay')} (a cost of {summary['cost']:g})"
    text += "" if places is None else f", chosen from {counted(places, 'candidate')}"
    text += f", and kept {counted(kept, 'existing node')} besides" if kept else ""
    return f"{text}.{base}"


def _errors(summary: dict[str, Any]) -> Iterator[str]:
    error, mean, worst = (
        in_unit(summary[f"{name}_error"], summary["unit"]) for name in ("expected", "mean", "worst")
    )
    points = counted(summary["scored_points"], summary["score_at"].removesuffix("s"))
    if summary["sensing"] == "whole-field":
        yield f"Expected ensemble error in the long run: {error}, which is {mean} a cell."
        yield "Under whole-field sensing the layout matters little, and protocol.step far more."
    elif summary["objective"] == "worst":
        yield f"Expected error: {worst} at the worst of {points}, and {mean} over all."
    else:
        yield f"Expected error: {mean} over {points}, and {worst} at the worst."
    if (target := summary["question"]["target_error"]) is not None:
        yield f"No cheaper layout was found that reaches {in_unit(target, summary['unit'])}."
    if (spots := summary["blind_spots"]) and summary["score_at"] == "cells":
        area, largest = sum(spot["area"] for spot in spots), spots[0]
        yield (
            f"{counted(len(spots), 'blind spot')} of {area:,.6g} m² in all; the largest is around "
            f"({largest['x']:.2f}, {largest['y']:.2f})."
        )


def _network(summary: dict[str, Any]) -> Iterator[str]:
    groups, cuts = summary["components"], summary["cut_nodes"]
    state = "is connected" if groups == 1 else f"is in {groups:,} separate groups"
    yield f"The network {state}, with {counted(summary['links'], 'two-way link')}."
    if cuts:
        yield f"The loss of any one of {counted(len(cuts), 'node')} would split it: {listed(cuts)}."
    elif groups == 1 and summary["nodes"] > 2:
        but = "" if summary["base"] is None else " but the base"
        yield f"It stays so if any one node{but} fails."


def save_plan(plan: Plan, folder: Path, scenario: Mapping[str, bytes]) -> None:
    """Write a plan's data with the files of its `scenario`, in place of the earlier work."""
    files: dict[str, Any] = {
        SUMMARY: _json(plan.summary),
        UNCERTAINTY: lambda path: write_netcdf(plan.data, path),
        **({GEOJSON: _json(_features(plan))} if plan.summary["crs"] else {}),
    }
    is_same = repeats(folder / SUMMARY, plan.summary)
    replace_work(folder, files | dict(scenario), lambda _: is_same)


def _json(content: object) -> bytes:
    return f"{json.dumps(content, indent=2, allow_nan=False)}\n".encode()


def _features(plan: Plan) -> dict[str, Any]:
    new = set(plan.summary["new_nodes"])
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [node["lon"], node["lat"]]},
            "properties": {"id": node["id"], "role": node["role"], "new": node["id"] in new},
        }
        for node in plan.nodes.reset_index().to_dict("records")
    ]
    return {"type": "FeatureCollection", "features": features}
