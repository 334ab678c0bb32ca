"""The figures of a plan: its layout, and what more or fewer sensors would give."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wsnsim._core.time_text import YEAR, period
from wsnsim.geometry.heights import heights_of
from wsnsim.geometry.nodes import Nodes
from wsnsim.plotting import style
from wsnsim.plotting.figures.heights import layers_figures
from wsnsim.plotting.figures.layout import PanelFigure
from wsnsim.plotting.figures.maps import MapDrawing
from wsnsim.results.layers import MapRequest
from wsnsim.results.plan import Plan
from wsnsim.results.plans.words import error_key, score_name, sensors_and_relays


class BudgetCurve(NamedTuple):
    """A plan's score against the number of sensors, beside that of grids and random layouts."""

    table: pd.DataFrame
    """With the columns `sensors`, `planned`, `grid` and `random`."""
    is_split: dict[str, pd.Series]
    """For `grid` and `random`, where the layout is not connected."""
    target: float | None
    x_label: str
    y_label: str

    @classmethod
    def of(cls, summary: dict[str, Any]) -> Self:
        table = pd.DataFrame(summary["curve"], dtype=float)
        is_whole_field = summary["sensing"] == "whole-field"
        score = "ensemble error, strong coupling" if is_whole_field else score_name(summary)
        return cls(
            table,
            {"grid": table.grid_connected == 0, "random": table.random_connected <= 0.5},
            None if is_whole_field else summary["question"]["target_error"],
            "new sensors" if summary["existing_nodes"] else "sensors",
            style.with_unit(f"expected {score}", summary["unit"]),
        )


class OptionCurves(NamedTuple):
    """The plans that were weighed, as their error and battery life against their cost."""

    by_period: dict[str, pd.DataFrame]
    """By the period in words, each from the cheapest. The battery life is in years."""
    axes: dict[str, tuple[str, float | None]]
    """The label and the requirement of each column that there is to draw."""

    @classmethod
    def of(cls, summary: Mapping[str, Any]) -> Self:
        table = pd.DataFrame(summary["options"]).sort_values("cost", kind="stable")
        table = table.astype(dict.fromkeys(["error", "lifetime"], float))
        table["lifetime"] /= YEAR
        rows = (summary["verified"] or {}).get("requirements") or ()
        required = {row["name"]: row["required"] for row in rows}
        axes = {"error": (style.with_unit("map error", summary["unit"]), required.get("error"))}
        if table.lifetime.notna().any():
            axes["lifetime"] = "battery life (years)", required.get("lifetime", 0) / YEAR or None
        groups = table.groupby("period")
        return cls({f"every {period(each.period.iloc[0])}": each for _, each in groups}, axes)


def plan_figures(plan: Plan) -> dict[str, Figure]:
    """Return the layout, and the curves and the layers if the plan has them."""
    budget = {"budget": _budget_figure(plan)} if plan.summary["curve"] else {}
    budget |= {"options": _options_figure(plan)} if plan.summary.get("options") else {}
    layers = plan.map_layers(MapRequest())
    # Without the network, each node is drawn on its own layer alone.
    nodes = layers.nodes or Nodes(())
    markers = {
        name: nodes.positions[nodes.values["symbol"] == name]
        for name in np.unique(nodes.values["symbol"]).tolist()
    }
    by_layer = layers_figures(replace(layers, nodes=None, markers={**layers.markers, **markers}))
    return {"plan": _layout_figure(plan)} | budget | by_layer


def _layout_figure(plan: Plan) -> Figure:
    summary, layers = plan.summary, plan.map_layers(MapRequest(network=True))
    if (nodes := layers.nodes) and len(set(heights_of([nodes.positions]))) > 1:
        notes = [f"{height:g} m" for height in nodes.positions[:, 2]]
        layers = replace(layers, nodes=nodes.with_values(note=np.array(notes)))
    figure = PanelFigure()
    [ax] = figure.add_row(1, 7.0, 7.0)
    MapDrawing(ax, layers, detailed=True).add_colour_bar()
    key = error_key(summary)
    kind = "ensemble" if summary["sensing"] == "whole-field" else key.removesuffix("_error")
    groups = f", in {summary['components']:,} groups" if summary["components"] > 1 else ""
    error = f"{summary[key]:.3g} {style.unit_symbol(summary['unit'])}"
    ax.set_title(f"{sensors_and_relays(summary)}{groups}: {kind} error {error}", pad=12)
    handles, labels = ax.get_legend_handles_labels()
    labels = [style.LEGEND_LABELS.get(label, label) for label in labels]
    box: Any = {"frameon": True, "facecolor": "0.8", "edgecolor": "none"}
    figure.legend(handles, labels, loc="lower center", ncols=5, **box)
    return figure.pack()


def _budget_figure(plan: Plan) -> Figure:
    curve, is_split, target, x_label, y_label = BudgetCurve.of(plan.summary)
    figure, ax = style.subplots((6.4, 4.2), subplot_kw={"xlabel": x_label, "ylabel": y_label})
    for name, label, colour in (
        ("random", "random (median)", "0.5"),
        ("grid", "best grid", style.NODES_COLOUR),
        ("planned", "planned", style.ENSEMBLE_COLOUR),
    ):
        ax.plot(curve.sensors, curve[name], "o-", color=colour, markersize=5, label=label)
    for name, split in is_split.items():
        ax.plot(curve.sensors[split], curve[name][split], "o", color="white", markersize=3)
    if any(split.any() for split in is_split.values()):
        ax.plot([], [], "ko", mfc="white", markersize=5, label="not connected")
    if len(own := curve[curve.sensors == plan.summary["new_sensors"]]):
        ax.plot(own.sensors, own.planned, "ko", mfc="none", markersize=11, label="this plan")
    if target:
        ax.axhline(target, color="black", linewidth=0.7, linestyle=":", label="target")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.show_grid(ax)
    ax.legend()
    return figure


def _options_figure(plan: Plan) -> Figure:
    options = OptionCurves.of(plan.summary)
    figure, axes = style.subplots(
        (4.2 * len(options.axes), 3.8), 1, len(options.axes), squeeze=False
    )
    for ax, (key, (label, required)) in zip(axes[0], options.axes.items(), strict=True):
        for name, table in options.by_period.items():
            [line] = ax.plot(table.cost, table[key], "o-", markersize=5, label=name)
            short = table[~table.meets]
            ax.plot(short.cost, short[key], "o", color=line.get_color(), mfc="white", markersize=5)
            own = table[table.chosen]
            ax.plot(own.cost, own[key], "ko", mfc="none", markersize=11)
        if required:
            ax.axhline(required, color="black", linewidth=0.7, linestyle=":")
        ax.set(xlabel="cost", ylabel=label, ylim=(0, 1.05 * ax.get_ylim()[1]))
        style.show_grid(ax)
    ax.plot([], [], "ko", mfc="white", markersize=5, label="misses a requirement")
    ax.plot([], [], "ko", mfc="none", markersize=11, label="this plan")
    ax.plot([], [], "k:", linewidth=0.7, label="required")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
