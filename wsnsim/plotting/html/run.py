"""The page of a run."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, Normalize

from wsnsim._core.arrays import NodeId
from wsnsim._core.format import byte_size, counted, energy, lasting, shortened
from wsnsim.plotting import style
from wsnsim.plotting.figures.graphs import graph_layout
from wsnsim.plotting.html import geometry, page, tables
from wsnsim.plotting.html.packing import Data, names, packed, ramp
from wsnsim.plotting.html.run_curves import curves_of
from wsnsim.plotting.html.run_frames import Selection, frames_of, select
from wsnsim.results.result import Result
from wsnsim.results.runs import series
from wsnsim.results.runs.series import in_seconds, time_label

_SCRIPTS = ("basics", "scales", "chart", "map", "player", "run_views", "run_node", "run")
# Each of these shows on both a light and a dark page, as the ends of viridis do not.
_DELIVERY_COLOURS = LinearSegmentedColormap.from_list("delivery", ["#d62718", "#e8b020", "#3a8fd0"])
_BY_NODE = ("x", "y", "updates", "sent", "bytes_sent", "received", "battery", "lifetime")


def run_page(result: Result, node: NodeId | None = None) -> str:
    """Return the page, which opens on `node` or else on the ensemble."""
    data, summary = result.data, result.summary
    index = {str(name): place for place, name in enumerate(data.node.values)}
    if node is not None:
        series.estimates_of(result, node)  # refuses one that has no estimate, and says why
    chosen = select(result, None if node is None else str(node))
    first = [index[name] for name in (*chosen.nodes, str(summary["base"]))]
    network = geometry.NetworkSample.of(len(index), data.link_nodes.values, first)
    *mapped, base = np.searchsorted(network.nodes, first).tolist()
    times = data.frame_time.values[chosen.frames]
    curves, thinned = curves_of(result, times)
    estimates = series.has_estimates(result)
    has_base = summary["protocol"] == "sink" or bool(np.any(data.get("node_role") == "base"))
    content = {
        "times": [time_label(result, time) for time in times],
        "opening": {
            "frame": _last_with_estimate(result, chosen),
            "node": None if node is None else mapped[chosen.nodes.index(str(node))],
        },
        "unit": style.symbol(summary["unit"]),
        "site": chosen.cells and geometry.site(data, chosen.cells),
        "nodes": _nodes(result, chosen, network)
        | {"mapped": mapped, "base": base if has_base else None},
        "links": _links(result, network),
        "frames": frames_of(result, chosen) if estimates else None,
        "curves": curves,
        "whyNoMap": _why_no_map(result, chosen),
    }
    return page.render(
        "run.html",
        shortened(f"{summary['protocol']} on {counted(summary['nodes'], 'node')}", 120),
        scripts=[f"{name}.js" for name in _SCRIPTS],
        data=content,
        summary=summary,
        lead=_lead(summary),
        stop=tables.notices([summary["stop_detail"] or summary["stop_reason"]])[0],
        figures=_figures(summary),
        warnings=tables.notices(summary["warnings"]),
        inferred=tables.notices(summary["inferred"]),
        thinned=chosen.thinned + network.thinned + thinned,
        has_estimates=estimates,
        has_site=chosen.cells is not None,
        all_figures=tables.summary_table(summary),
        scenario=tables.listing(data.attrs["scenario"]),
    )


def _last_with_estimate(result: Result, chosen: Selection) -> int:
    maps = result.data.frame_estimate.values
    known = [k for k, frame in enumerate(chosen.frames) if not np.isnan(maps[frame]).all()]
    return known[-1] if known else len(chosen.frames) - 1


def _why_no_map(result: Result, chosen: Selection) -> str:
    if result.summary["protocol"] == "sink":
        return "Only the base station has one of its own."
    if len(chosen.nodes) < len(series.nodes_with_maps(result)):
        return "If this node was recorded, `wsnsim plot DIR --node ID` puts its own in the page."
    return "To see this node's own, add its id to record.nodes and run again."


def _nodes(result: Result, chosen: Selection, network: geometry.NetworkSample) -> Data:
    data, kept = result.data, network.nodes
    columns = {key: data[f"node_{key}"].values[kept] for key in _BY_NODE if f"node_{key}" in data}
    if "x" not in columns:
        columns["x"], columns["y"] = graph_layout(len(kept), network.pairs).T
    degrees = np.bincount(data.link_nodes.values.ravel(), minlength=data.sizes["node"])
    by_frame = np.ix_(chosen.frames, kept)
    return {
        **{key: packed(values) for key, values in columns.items()},
        "names": names(data.node.values[kept]),
        "roles": data.node_role.values[kept].tolist() if "node_role" in data else None,
        "neighbours": packed(degrees[kept]),
        "states": data.state.values.tolist(),
        "joulesByState": packed(data.node_joules.values[:, kept]),
        "joules": packed(data.frame_node_joules.values[by_frame], "f4"),
        "on": packed(data.frame_node_on.values[by_frame], "u1"),
    }


def _links(result: Result, network: geometry.NetworkSample) -> Data:
    return {
        "ends": packed(network.pairs, "u2"),
        "heard": packed(result.data.link_heard.values[network.links], "u1"),
        "delivery": packed(100 * result.data.link_delivery.values[network.links], "f4"),
        "ramp": ramp(_DELIVERY_COLOURS, Normalize(0, 100), "% delivered"),
    }


def _lead(summary: dict[str, Any]) -> str:
    noun = "cell" if summary["cells"] else "term"
    parts = [
        f"{in_seconds(summary['stop_time'])} simulated",
        counted(summary["links"], "link"),
        *([counted(summary["components"], "separate group")] if summary["components"] > 1 else []),
        counted(summary[f"{noun}s"], noun),
        counted(summary["updates"], "update"),
        f"seed {summary['seed']}",
    ]
    return " · ".join(parts)


def _figures(summary: dict[str, Any]) -> dict[str, str | None]:
    if summary.get("field_moves"):  # runs stored by version 0.1.0 do not say
        errors = {"RMSE over the run": "mean_rmse"}
    else:
        errors = {"Last ensemble error, φ": "ensemble_error"} if summary["prior"] is None else {}
        errors |= {
            "Ensemble's last RMSE": "ensemble_rmse",
            "Nodes' last RMSE": "node_rmse",
            "Kriging's last RMSE": "kriging_rmse",
        }
    errors["Held-out RMSE"] = "holdout_rmse"
    ratio, lifetime, split = (summary[k] for k in ("link_delivery_ratio", "lifetime", "split_time"))
    battery = "Least battery life" if summary["first_death"] is None else "First battery died"
    return {
        **{label: tables.measure(summary[key], summary["unit"]) for label, key in errors.items()},
        "Sent": byte_size(summary["bytes_sent"]),
        "Delivered on links": None if ratio is None else f"{ratio:.1%}",
        "Energy": energy(summary["joules"]),
        battery: None if lifetime is None else lasting(lifetime),
        "Network split at": None if split is None else in_seconds(split),
    }
