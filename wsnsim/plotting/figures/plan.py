"""The pictures of a plan: its drawing, and its error against the number of sensors."""

import math
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Trace
from matplotlib.ticker import MaxNLocator

from wsnsim._core.format import counted, shortened
from wsnsim.plotting import style
from wsnsim.plotting.maps import show_map, show_shape
from wsnsim.results.plan import Plan, error_key, score_name

_MOST_LABELS = 60
_LONGEST_TAG = 16
_HALO = [patheffects.withStroke(linewidth=1.8, foreground="white")]


def figures(plan: Plan) -> dict[str, Figure]:
    """Return the drawing, and the curve if the plan has one."""
    return {"plan": _drawing(plan)} | ({"budget": _budget(plan)} if plan.summary["curve"] else {})


def _drawing(plan: Plan) -> Figure:
    summary, grid = plan.summary, plan.data.uncertainty.values
    shape = min(max(grid.shape[0] / grid.shape[1], 0.25), 3.0)
    width = min(7.0, 7.5 / shape)
    figure = Figure(figsize=(max(width + 1.8, 6), width * shape + 1.5), layout="compressed")
    ax = figure.subplots()
    scale = Normalize(np.nanmin(grid), np.nanmax(grid))
    image = show_map(ax, plan, grid, scale, style.DEVIATION_COLOURS)
    label = style.with_unit("expected error", summary["unit"])
    figure.colorbar(image, ax=ax, label=label, pad=0.03, aspect=max(8, 25 * min(shape, 1)))
    _show_areas(ax, plan)
    _show_places(ax, plan)
    _show_links(ax, plan)
    _show_nodes(ax, plan)
    relays = f" and {counted(summary['relays'], 'relay')}" if summary["relays"] else ""
    error = error_key(summary)
    kind = "ensemble" if summary["sensing"] == "whole-field" else error.removesuffix("_error")
    groups = f", in {summary['components']:,} groups" if summary["components"] > 1 else ""
    ax.set_title(
        f"{counted(summary['sensors'], 'sensor')}{relays}{groups}: {kind} error "
        f"{summary[error]:.3g} {style.symbol(summary['unit'])}",
        pad=12,
    )
    key: Any = {"frameon": True, "facecolor": "0.8", "edgecolor": "none"}
    figure.legend(loc="outside lower center", ncols=5, **key)
    return figure


def _show_areas(ax: Axes, plan: Plan) -> None:
    constraints = plan.summary["constraints"]
    if walls := plan.data.attrs.get("walls"):
        show_shape(ax, shapely.from_wkt(walls), colors="black", linewidths=0.9, label="wall")
    for index, area in enumerate(constraints["no_mount"]):
        looks: Any = {"hatch": "////", "edgecolor": style.NODES_COLOUR, "linewidth": 1}
        ax.add_patch(_patch(area, label=None if index else "no mounting", **looks))
    site = shapely.from_wkt(plan.data.attrs["outline"])
    for index, zone in enumerate(constraints["zones"]):
        looks = {"edgecolor": style.HOLDOUT_COLOUR, "linestyle": "--", "linewidth": 1.5}
        ax.add_patch(
            _patch(zone["area"], label=None if index else "zone, with its weight", **looks)
        )
        if not (shown := shapely.from_wkt(zone["area"]).intersection(site)).is_empty:
            corner = max(map(tuple, shapely.get_coordinates(shown)), key=lambda at: at[1] - at[0])
            _label(ax, f"×{zone['weight']:g}", corner, (3, -10), 8)


def _patch(area: str, **looks: Any) -> PathPatch:
    parts = map(shapely.geometry.polygon.orient, shapely.get_parts(shapely.from_wkt(area)))
    rings = [Trace(shapely.get_coordinates(r), closed=True) for r in shapely.get_rings(list(parts))]
    return PathPatch(Trace.make_compound_path(*rings), fill=False, **looks)


def _show_places(ax: Axes, plan: Plan) -> None:
    if "scored_at" in plan.data:
        x, y = plan.data.scored_at.values.T
        ax.scatter(x, y, 14, "white", marker="x", linewidths=0.8, label="scored place")
        return
    if "candidates" in plan.data:
        x, y = plan.data.candidates.values.T
        size = 14 * min(1.0, math.sqrt(200 / max(len(x), 1)))
        ax.scatter(x, y, size, "white", marker="+", linewidths=0.6, label="candidate")
    if len(spots := pd.DataFrame(plan.summary["blind_spots"][:_MOST_LABELS])):
        ax.scatter(spots.x, spots.y, 45, "black", marker="$?$", linewidths=0.4, label="blind spot")


def _show_links(ax: Axes, plan: Plan) -> None:
    heard = plan.data.link_nodes.values
    reliable = plan.data.get("reliable_link_nodes", plan.data.link_nodes).values
    others = np.array(sorted({*map(tuple, heard)} - {*map(tuple, reliable)}), int).reshape(-1, 2)
    thinning = min(1.0, math.sqrt(100 / max(len(reliable), len(heard), 1)))
    for pairs, label, dashes, strength in (
        (others, "link with little margin", ":", 0.6),
        (reliable, "link to rely on", "-", 1.0),
    ):
        if 0 < len(pairs) <= style.MOST_LINKS:
            segments = list(plan.nodes[["x", "y"]].to_numpy()[pairs])
            looks: Any = {"linewidths": 0.2 + thinning * strength, "linestyles": dashes}
            looks["alpha"] = (0.3 + 0.65 * thinning) * strength
            links = LineCollection(segments, colors="white", label=label, **looks)
            ax.add_collection(links, autolim=False)


def _show_nodes(ax: Axes, plan: Plan) -> None:
    nodes, summary = plan.nodes, plan.summary
    size = 42 * min(1.0, math.sqrt(_MOST_LABELS / len(nodes)))
    old = ~nodes.index.isin(summary["new_nodes"]) & (not summary["question"]["evaluate"])
    base = nodes.index.isin([summary["base"]]) | (nodes.role == "base")
    dots: Any = {"linewidths": 0.7, "clip_on": False, "zorder": 3}
    for label, chosen, marker, colour, area in (
        ("sensor", (nodes.role == "sensor") & ~old & ~base, "o", "white", size),
        ("existing sensor", (nodes.role == "sensor") & old & ~base, "s", "0.65", size),
        ("relay", (nodes.role == "relay") & ~old & ~base, "^", "#f0a030", size),
        ("existing relay", (nodes.role == "relay") & old & ~base, "^", "0.65", size),
        ("base", base, "*", "white", 170),
    ):
        if chosen.any():
            x, y = nodes.x[chosen], nodes.y[chosen]
            ax.scatter(x, y, area, colour, marker=marker, edgecolors="black", label=label, **dots)
    if len(cuts := nodes[nodes.index.isin(summary["cut_nodes"])]):
        ax.scatter(
            cuts.x, cuts.y, size / 6, "#d00000", label="its loss could split the network", **dots
        )
    if len(nodes) <= _MOST_LABELS:
        for name, x, y in zip(_tags(list(map(str, nodes.index))), nodes.x, nodes.y, strict=True):
            _label(ax, name, (x, y), (4, 4), 7)


def _tags(ids: list[str]) -> list[str]:
    """Shorten long ids at the end that tells them apart less. Addresses differ at their last."""
    heads = [shortened(name, _LONGEST_TAG) for name in ids]
    tails = [shortened(name[::-1], _LONGEST_TAG)[::-1] for name in ids]
    return max(heads, tails, key=lambda tags: len(set(tags)))


def _label(ax: Axes, text: str, point: Any, offset: tuple[int, int], size: int) -> None:
    looks: Any = {"fontsize": size, "path_effects": _HALO, "parse_math": False, "zorder": 4}
    ax.annotate(text, point, offset, textcoords="offset points", **looks)


def _budget(plan: Plan) -> Figure:
    summary, curve = plan.summary, pd.DataFrame(plan.summary["curve"], dtype=float)
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    ax = figure.subplots()
    for name, label, colour, connected in (
        ("random", "random (median)", "0.5", curve.random_connected > 0.5),
        ("grid", "best grid", style.NODES_COLOUR, curve.grid_connected > 0),
        ("planned", "planned", style.ENSEMBLE_COLOUR, curve.planned.notna()),
    ):
        ax.plot(curve.sensors, curve[name], "o-", color=colour, markersize=5, label=label)
        ax.plot(curve.sensors[~connected], curve[name][~connected], "o", color="white", ms=3)
    if (curve.grid_connected == 0).any() or (curve.random_connected <= 0.5).any():
        ax.plot([], [], "o", color="black", mfc="white", markersize=5, label="not connected")
    own = curve[curve.sensors == summary["new_sensors"]]
    if len(own):
        ring: Any = {"color": "black", "mfc": "none", "markersize": 11}
        ax.plot(own.sensors, own.planned, "o", label="this plan", **ring)
    is_whole = summary["sensing"] == "whole-field"
    if (target := summary["question"]["target_error"]) and not is_whole:
        ax.axhline(target, color="black", linewidth=0.7, linestyle=":", label="target")
    score = "ensemble error under strong coupling" if is_whole else score_name(summary)
    ax.set_xlabel("new sensors" if summary["existing_nodes"] else "sensors")
    ax.set_ylabel(style.with_unit(f"expected {score}", summary["unit"]))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.show_grid(ax)
    ax.legend()
    return figure
