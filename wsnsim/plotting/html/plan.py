"""The page of a plan."""

from typing import Any

import numpy as np
import pandas as pd

from wsnsim._core.format import lasting
from wsnsim.geometry.nodes import Nodes
from wsnsim.plotting import style
from wsnsim.plotting.figures.plan import BudgetCurve
from wsnsim.plotting.html import page, tables
from wsnsim.plotting.html.maps import CellSample, serialise
from wsnsim.plotting.html.packing import NAME_WIDTH, Data, packed
from wsnsim.results.layers import Links, MapRequest
from wsnsim.results.plan import Plan, percent, sensors_and_relays

_SCRIPTS = ("basics", "scales", "chart", "map", "sorting", "plan")
_MOST_CELLS = 250_000
_GLYPHS = {"o": "●", "s": "■", "^": "▲", "*": "★", "P": "+", "X": "×", "$?$": "?"}


def plan_page(plan: Plan) -> str:
    """Return the page: the layout over its uncertainty, the curve, and the nodes."""
    summary, layers = plan.summary, plan.map_layers(MapRequest(network=True))
    assert layers.grid and layers.nodes and layers.links
    cells = CellSample.of(layers.grid, _MOST_CELLS)
    drawn = serialise(layers, cells, np.flatnonzero(layers.nodes.has_role("base")).tolist())
    table = _node_table(plan, layers.nodes, layers.links).iloc[drawn.node_rows]
    used = {*layers.nodes.values["symbol"], *layers.markers}
    kind = "layout" if summary["question"]["evaluate"] else "plan"
    return page.render(
        "plan.html",
        f"A {kind} of {sensors_and_relays(summary)}",
        scripts=_SCRIPTS,
        data={
            "unit": style.unit_symbol(summary["unit"]),
            "map": drawn.data,
            "linkLabel": layers.links.label.replace("link", "links"),
            "budget": _budget(summary) if summary["curve"] else None,
        },
        text=tables.notices(repr(plan).replace(":\n ", "").replace("\n  ", "; ").splitlines()),
        figures=_figures(summary),
        warnings=tables.notices(summary["warnings"]),
        thinned=cells.thinned + drawn.thinned,
        legend=[
            (_GLYPHS[symbol_style.marker], symbol_style.colour, style.EXPLAINED.get(name, name))
            for name, symbol_style in style.SYMBOLS.items()
            if name in used
        ],
        constraints=summary["constraints"],
        nodes=tables.table_of(table.round(7), len(table), width=NAME_WIDTH, digits=10),
        all_figures=tables.summary_table(summary),
    )


def _node_table(plan: Plan, nodes: Nodes, links: Links) -> pd.DataFrame:
    degrees = np.bincount(links.pairs.ravel(), minlength=len(nodes))
    table = plan.nodes.round({"x": 3, "y": 3}).assign(role=nodes.roles, links=degrees)
    if nodes.values["is_existing"].any():
        table["new"] = np.where(nodes.values["is_existing"], "no", "yes")
    if cut_nodes := plan.summary["cut_nodes"]:
        table["cut node"] = np.where(table.index.isin(cut_nodes), "yes", "no")
    return table


def _budget(summary: dict[str, Any]) -> Data:
    curve = BudgetCurve.of(summary)
    return {
        **{key: packed(curve.table[key]) for key in ("sensors", "planned", "grid", "random")},
        "isSplit": {key: packed(split, "u1") for key, split in curve.is_split.items()},
        "own": summary["new_sensors"],
        "target": curve.target,
        "xLabel": curve.x_label,
        "yLabel": curve.y_label,
    }


def _figures(summary: dict[str, Any]) -> dict[str, str | None]:
    verified, unit = summary["verified"] or {}, summary["unit"]
    expected = "Ensemble error, φ" if summary["sensing"] == "whole-field" else "Expected error"
    shares = {"Builds connected": verified.get("connected"), "Delivery": verified.get("delivery")}
    counts = {"Sensors": "sensors", "Relays": "relays", "Links to rely on": "reliable_links"}
    return {
        expected: tables.measure(summary["expected_error"], unit),
        "Error in trial runs": tables.measure(verified.get("error"), unit),
        "Worst error": tables.measure(summary["worst_error"], unit),
        **{label: percent(share) for label, share in shares.items() if share is not None},
        "Least battery life": verified.get("lifetime") and lasting(verified["lifetime"]),
        **{label: f"{summary[k]:,}" for label, k in counts.items() if summary[k] is not None},
        "Groups": f"{summary['components']:,}",
    }
