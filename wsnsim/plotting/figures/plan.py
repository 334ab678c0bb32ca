"""The pictures of a plan: its drawing, and its error against the number of sensors."""

from typing import Any, NamedTuple, Self

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wsnsim.plotting import style
from wsnsim.plotting.maps import MapDrawing, aspect_of
from wsnsim.results.layers import MapRequest
from wsnsim.results.plan import Plan, error_key, score_name, sensors_and_relays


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


def figures(plan: Plan) -> dict[str, Figure]:
    """Return the drawing, and the curve if the plan has one."""
    return {"plan": _drawing(plan)} | ({"budget": _budget(plan)} if plan.summary["curve"] else {})


def _drawing(plan: Plan) -> Figure:
    summary, layers = plan.summary, plan.map_layers(MapRequest(network=True))
    aspect = aspect_of(layers.outline)
    width = min(7.0, 7.5 / aspect)
    figure = Figure(figsize=(max(width + 1.8, 6), width * aspect + 1.5), layout="compressed")
    ax = figure.subplots()
    MapDrawing(ax, layers, detailed=True).add_colour_bar(aspect=max(8, 25 * min(aspect, 1)))
    key = error_key(summary)
    kind = "ensemble" if summary["sensing"] == "whole-field" else key.removesuffix("_error")
    groups = f", in {summary['components']:,} groups" if summary["components"] > 1 else ""
    error = f"{summary[key]:.3g} {style.unit_symbol(summary['unit'])}"
    ax.set_title(f"{sensors_and_relays(summary)}{groups}: {kind} error {error}", pad=12)
    handles, labels = ax.get_legend_handles_labels()
    labels = [style.EXPLAINED.get(label, label) for label in labels]
    box: Any = {"frameon": True, "facecolor": "0.8", "edgecolor": "none"}
    figure.legend(handles, labels, loc="outside lower center", ncols=5, **box)
    return figure


def _budget(plan: Plan) -> Figure:
    curve, is_split, target, x_label, y_label = BudgetCurve.of(plan.summary)
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    ax = figure.subplots(subplot_kw={"xlabel": x_label, "ylabel": y_label})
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
