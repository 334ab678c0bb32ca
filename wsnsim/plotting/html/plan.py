"""The page of a plan."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib.colors import Normalize

from wsnsim._core.format import counted, lasting
from wsnsim.plotting import style
from wsnsim.plotting.html import geometry, page, tables
from wsnsim.plotting.html.packing import NAME_WIDTH, Data, evenly, names, packed, ramp, share
from wsnsim.results.plan import Plan, percent, score_name

_SCRIPTS = ("basics", "scales", "chart", "map", "sorting", "plan")
_MOST_CELLS = 250_000


def plan_page(plan: Plan) -> str:
    """Return the page: the layout over its uncertainty, the curve, and the nodes."""
    data, summary = plan.data, plan.summary
    cells, grid = geometry.Cells.of(data, _MOST_CELLS), data.uncertainty.values
    nodes, pairs = (
        _nodes(plan),
        data.get("reliable_link_nodes", data.link_nodes).values.reshape(-1, 2),
    )
    network = geometry.NetworkSample.of(
        len(nodes), pairs, np.flatnonzero(nodes.role == "base").tolist()
    )
    nodes, constraints = nodes.iloc[network.nodes], summary["constraints"]
    scored = data.scored_at.values if "scored_at" in data else np.empty((0, 2))
    places = evenly(len(scored), geometry.MOST_NODES)
    scale = Normalize(np.nanmin(grid), np.nanmax(grid))
    content = {
        "unit": style.symbol(summary["unit"]),
        "site": geometry.site(data, cells),
        "uncertainty": packed(cells.pick(grid), "f4"),
        "ramp": ramp(style.DEVIATION_COLOURS, scale, style.symbol(summary["unit"])),
        "nodes": {
            "names": names(nodes.index),
            "roles": nodes.role.tolist(),
            **{key: packed(nodes[key]) for key in ("x", "y", "links")},
            "existing": packed(nodes.index.isin(_existing(plan)), "u1"),
            "cut": packed(nodes.index.isin(summary["cut_nodes"]), "u1"),
        },
        "links": packed(network.pairs, "u2"),
        "scored": packed(scored[places]),
        "noMount": _areas(constraints["no_mount"]),
        "zones": _areas([zone["area"] for zone in constraints["zones"]]),
        "budget": _budget(summary) if summary["curve"] else None,
    }
    relays = f" and {counted(summary['relays'], 'relay')}" if summary["relays"] else ""
    kind = "layout" if summary["question"]["evaluate"] else "plan"
    marks = {
        **{role: role in set(nodes.role) for role in ("sensor", "relay", "base")},
        "existing": bool(_existing(plan)),
        "cut": bool(summary["cut_nodes"]),
        "scored": bool(len(scored)),
        **{key: bool(constraints[key]) for key in ("no_mount", "zones")},
    }
    return page.render(
        "plan.html",
        f"A {kind} of {counted(summary['sensors'], 'sensor')}{relays}",
        scripts=[f"{name}.js" for name in _SCRIPTS],
        data=content,
        account=tables.notices(repr(plan).replace(":\n ", "").replace("\n  ", "; ").splitlines()),
        figures=_figures(summary),
        warnings=tables.notices(summary["warnings"]),
        thinned=cells.thinned + network.thinned + share(len(places), len(scored), "scored places"),
        marks=marks,
        nodes=tables.table_of(nodes.round(7), len(nodes), width=NAME_WIDTH, digits=10),
        all_figures=tables.summary_table(summary),
    )


def _existing(plan: Plan) -> list[Any]:
    if plan.summary["question"]["evaluate"] or not plan.summary["existing_nodes"]:
        return []
    return plan.nodes.index[~plan.nodes.index.isin(plan.summary["new_nodes"])].tolist()


def _nodes(plan: Plan) -> pd.DataFrame:
    nodes, summary = plan.nodes.round({"x": 3, "y": 3}), plan.summary
    nodes["role"] = nodes.role.where(~nodes.index.isin([summary["base"]]), "base")
    nodes["links"] = np.bincount(
        plan.data.get("reliable_link_nodes", plan.data.link_nodes).values.ravel(),
        minlength=len(nodes),
    )
    if existing := _existing(plan):
        nodes["new"] = np.where(nodes.index.isin(existing), "no", "yes")
    if summary["cut_nodes"]:
        nodes["cut node"] = np.where(nodes.index.isin(summary["cut_nodes"]), "yes", "no")
    return nodes


def _areas(texts: list[str]) -> Data:
    return geometry.lines(shapely.GeometryCollection([*map(shapely.from_wkt, texts)]))


def _budget(summary: dict[str, Any]) -> Data:
    curve = pd.DataFrame(summary["curve"], dtype=float)
    is_whole = summary["sensing"] == "whole-field"
    score = "ensemble error, strong coupling" if is_whole else score_name(summary)
    return {
        **{key: packed(curve[key]) for key in ("sensors", "planned", "grid", "random")},
        "gridApart": packed(curve.grid_connected == 0, "u1"),
        "randomApart": packed(curve.random_connected <= 0.5, "u1"),
        "own": summary["new_sensors"],
        "target": None if is_whole else summary["question"]["target_error"],
        "xLabel": "new sensors" if summary["existing_nodes"] else "sensors",
        "yLabel": style.with_unit(f"expected {score}", summary["unit"]),
    }


def _figures(summary: dict[str, Any]) -> dict[str, str | None]:
    verified, unit = defaultdict[str, Any](lambda: None, summary["verified"] or {}), summary["unit"]
    expected = "Ensemble error, φ" if summary["sensing"] == "whole-field" else "Expected error"
    counts = {"Sensors": "sensors", "Relays": "relays", "Links to rely on": "reliable_links"}
    shares = {"Builds connected": verified["connected"], "Delivery": verified["delivery"]}
    return {
        expected: tables.measure(summary["expected_error"], unit),
        "Error in trial runs": tables.measure(verified["error"], unit),
        "Worst error": tables.measure(summary["worst_error"], unit),
        **{label: None if share is None else percent(share) for label, share in shares.items()},
        "Least battery life": verified["lifetime"] and lasting(verified["lifetime"]),
        **{label: f"{summary[key]:,}" for label, key in counts.items() if summary[key] is not None},
        "Groups": f"{summary['components']:,}",
    }
