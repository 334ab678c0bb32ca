"""A plan, as plain data, in words and in its folder."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim._core.display import Displayed
from wsnsim._core.format import counted, in_unit, lasting, listed
from wsnsim.results.runs.folder import REPORT, SCENARIO
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.netcdf import write_netcdf
from wsnsim.results.storage.output import replace_work
from wsnsim.results.storage.summary import repeats

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

SUMMARY = "design.json"
POSITIONS = "positions.csv"
LINKS = "links.csv"
GEOJSON = "positions.geojson"
UNCERTAINTY = "uncertainty.nc"
DRAWING = "plan.png"
BUDGET = "budget.png"
FILES = (SUMMARY, SCENARIO, POSITIONS, LINKS, GEOJSON, UNCERTAINTY, DRAWING, BUDGET, REPORT)
"""All that a plan may write beside its `inputs/`. They are checked before the search."""
_NOTABLE = 1.05


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Displayed):
    """What `design` returns. It prints as the command's report."""

    summary: dict[str, Any]
    """The contents of design.json."""
    nodes: pd.DataFrame
    """The contents of positions.csv."""
    data: xr.Dataset
    """The contents of uncertainty.nc."""
    links: pd.DataFrame
    """The contents of links.csv."""

    def __repr__(self) -> str:
        summary = self.summary
        return "\n".join(
            [_counts(summary), *_errors(summary), *_network(summary), *_trials(summary)]
        )


def score_name(summary: dict[str, Any]) -> str:
    """Return what a plan's score is, such as "weighted worst error"."""
    return f"{'weighted ' if summary['constraints']['zones'] else ''}{summary['objective']} error"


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
    error, score, mean, worst = (
        in_unit(summary[key], summary["unit"])
        for key in ("expected_error", "score", "mean_error", "worst_error")
    )
    points = counted(summary["scored_points"], summary["score_at"].removesuffix("s"))
    if summary["sensing"] == "whole-field":
        yield f"Expected ensemble error in the long run: {error}, which is {mean} a cell."
        yield "Under whole-field sensing the layout matters little, and protocol.step far more."
    else:
        yield f"Expected error: {error} over a run, and {worst} at the worst of {points}."
        if summary["expected_error"] > _NOTABLE * summary["fresh_error"]:
            fresh = in_unit(summary["fresh_error"], summary["unit"])
            yield f"If no reading were late or lost, it would be {fresh}."
    if score != error:
        yield f"Score: {score}, the {score_name(summary)} of {points}."
    if (target := summary["question"]["target_error"]) is not None:
        yield f"No cheaper layout was found that reaches {in_unit(target, summary['unit'])}."
    if (spots := summary["blind_spots"]) and summary["score_at"] == "cells":
        area, largest = sum(spot["area"] for spot in spots), spots[0]
        yield (
            f"{counted(len(spots), 'blind spot')} of {area:,.6g} m² in all; the largest is around "
            f"({largest['x']:.2f}, {largest['y']:.2f})."
        )


def _network(summary: dict[str, Any]) -> Iterator[str]:
    groups, cuts, verified = summary["components"], summary["cut_nodes"], summary["verified"]
    state = "is connected" if groups == 1 else f"is in {groups:,} separate groups"
    yield (
        f"The network {state}, with {counted(summary['links'], 'two-way link')}, of which "
        f"{summary['reliable_links']:,} can be relied on."
    )
    if summary["reliable_components"] > groups:
        yield f"Those alone leave {summary['reliable_components']:,} separate groups."
    if verified["builds"]:
        tolerance = verified["tolerance"]
        off = f", at a tolerance of {tolerance:g} m" if tolerance else ""
        builds = counted(verified["builds"], "build")
        yield f"It is connected in {percent(verified['connected'])} of {builds}{off}."
    if cuts:
        yield f"The loss of any one of {counted(len(cuts), 'node')} could split it: {listed(cuts)}."
    elif groups == summary["reliable_components"] == 1 and summary["nodes"] > 2:
        but = "" if summary["base"] is None else " but the base"
        yield f"It stays connected if any one node{but} fails."


def _trials(summary: dict[str, Any]) -> Iterator[str]:
    verified, unit = summary["verified"], summary["unit"]
    if not verified["seeds"]:
        return
    runs = counted(len(verified["seeds"]), "trial run")
    yield f"{runs} of {lasting(verified['duration'])}, on other seeds, gave:"
    if verified["error"] is not None:
        aside = " at their end" if summary["sensing"] == "whole-field" else ""
        if verified["expected_error"] != summary["expected_error"]:
            aside = f", where {in_unit(verified['expected_error'], unit)} is expected of that time"
        yield f"  an error of {in_unit(verified['error'], unit)}{aside}"
    if verified["delivery"] is not None:
        links, aside = verified["link_delivery"], ""
        if links is not None and links != verified["delivery"]:
            aside = f" of all readings to the base, and {percent(links)} of messages over the links"
        yield f"  a delivery of {percent(verified['delivery'])}{aside}"
    if verified["lifetime"] is not None:
        yield f"  a least battery life of {lasting(verified['lifetime'])}"


def percent(share: float) -> str:
    """Return a share, rounded down so that 100% means all."""
    return f"{math.floor(round(1000 * share, 6)) / 10:g}%"


def save_plan(plan: Plan, folder: Path, scenario: Mapping[str, bytes]) -> None:
    """Write a plan's data with the files of its `scenario`, in place of the earlier work."""
    files: dict[str, Any] = {
        SUMMARY: _json(plan.summary),
        LINKS: to_csv(plan.links.set_index("a")),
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
