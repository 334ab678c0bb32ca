"""Our versions of the paper's Figures 1, 2 and 4, and a figure for its Lemma 2."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wsnsim.plotting import style
from wsnsim.plotting.axes import draw_map
from wsnsim.plotting.figures.curves import finish_curves
from wsnsim.plotting.figures.fit import fit_figure
from wsnsim.plotting.figures.run import snapshots
from wsnsim.plotting.figures.sweep import show_band
from wsnsim.results.reproduction import Reproduction
from wsnsim.results.result import Result
from wsnsim.results.runs.series import nodes_with_maps
from wsnsim.results.sweeps.sweep import Sweep

_TRENDS = {
    "Figure 4(a)": ("(a) Network size", "nodes"),
    "Figure 4(b)": ("(b) Connectivity", "share of the edges kept"),
    "Figure 4(c)": ("(c) Penalty", "λ"),
}


def figures(reproduction: Reproduction) -> dict[str, Figure]:
    """Return the figures by name. Figure 3 needs the fit of the birds."""
    run, points, fit = reproduction.run, reproduction.points, reproduction.fit
    return {
        "figure-1": _field(run, reproduction.field),
        "figure-2": snapshots(run, nodes_with_maps(run)[0]),
        **({"figure-3": fit_figure(fit)} if fit else {}),
        "figure-4": _trends(points),
        "lemma-2": _consistency(points[points.part == "Lemma 2"]),
    }


def _field(result: Result, field: Sweep) -> Figure:
    figure = Figure(figsize=(9, 3.9), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_map(result, "truth", network=True, ax=left).set_title("(a) The field and the network")
    label = f"mean of {len(field.about['seeds'])} seeds"
    props = {"color": style.ENSEMBLE_COLOUR, "label": label}
    show_band(right, field.curves, "time", "ensemble_error", props)
    error = style.with_unit("φ = ‖ŵ − w*‖", field.about["unit"])
    finish_curves(right, field.curves.time.to_numpy(), error)
    right.set_title("(b) The ensemble's error")
    return figure


def _trends(points: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    axes = figure.subplots(1, 3)
    for ax, (part, (title, label)) in zip(axes, _TRENDS.items(), strict=True):
        shown = points[points.part == part]
        if label == "λ":
            shown = shown[shown.x > 0]
            ax.set_xscale("log")
        _show_points(ax, shown)
        ax.axhline(1, color="0.4", linewidth=0.8)
        ax.set(title=title, xlabel=label)
    axes[0].set_ylabel("last φ, as a share of that with λ = 0")
    return figure


def _consistency(points: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(5, 3.4), layout="constrained")
    ax = figure.subplots()
    ax.set(xscale="log", yscale="log", xlabel="nodes", ylabel="long-run φ")
    _show_points(ax, points)
    ax.set_xticks(points.x, [f"{x:g}" for x in points.x])
    ax.set_xticks([], minor=True)
    ax.set_title("The error as the network grows")
    return figure


def _show_points(ax: Axes, points: pd.DataFrame) -> None:
    table = points.rename(columns=lambda name: name if name == "x" else f"error_{name}")
    show_band(ax, table, "x", "error", {"color": style.ENSEMBLE_COLOUR, "marker": "o"})
    style.show_grid(ax)
