"""Our versions of the paper's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wsnsim._core.format import counted, shortened
from wsnsim.plotting import style
from wsnsim.plotting.figures.axes import draw_map
from wsnsim.plotting.figures.curves import use_log_axes
from wsnsim.plotting.figures.layout import PanelFigure
from wsnsim.plotting.figures.run import label_terms, show_graph, snapshots
from wsnsim.plotting.figures.sweep import show_band
from wsnsim.plotting.style import ENSEMBLE_COLOUR, NODES_COLOUR
from wsnsim.results.fit import Fit
from wsnsim.results.reproduction import Reproduction
from wsnsim.results.result import Result
from wsnsim.results.runs.estimates import nodes_with_maps
from wsnsim.results.sweeps.sweep import Sweep

_TRENDS = {
    "Figure 4(a)": ("(a) Network size", "nodes"),
    "Figure 4(b)": ("(b) Connectivity", "share of the edges kept"),
    "Figure 4(c)": ("(c) Penalty", "λ"),
}


def paper_figures(reproduction: Reproduction) -> dict[str, Figure]:
    """Return the figures by name. Figure 3 needs the fit of the birds."""
    run, points, fit = reproduction.run, reproduction.points, reproduction.fit
    return {
        "figure-1": _field_figure(run, reproduction.field),
        "figure-2": snapshots(run, nodes_with_maps(run)[0]),
        **({"figure-3": fit_figure(fit)} if fit else {}),
        "figure-4": _trends_figure(points),
        "lemma-2": _consistency_figure(points[points.part == "Lemma 2"]),
    }


def _field_figure(result: Result, field: Sweep) -> Figure:
    figure = PanelFigure()
    left, right = figure.add_row(2, 3.6, 3.2)
    draw_map(result, "truth", network=True, ax=left).set_title("(a) The field and the network")
    label = f"mean of {counted(len(field.about['seeds']), 'seed')}"
    props = {"color": ENSEMBLE_COLOUR, "label": label}
    show_band(right, field.curves, "time", "ensemble_error", props)
    error = style.with_unit("φ = ‖ŵ − w*‖", field.about["unit"])
    use_log_axes(right, field.curves.time.to_numpy(), error)
    right.set_title("(b) The ensemble's error")
    return figure.pack()


def _trends_figure(points: pd.DataFrame) -> Figure:
    figure, axes = style.subplots((10, 3.3), 1, 3)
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


def _consistency_figure(points: pd.DataFrame) -> Figure:
    figure, ax = style.subplots((5, 3.4))
    ax.set(xscale="log", yscale="log", xlabel="nodes", ylabel="long-run φ")
    _show_points(ax, points)
    ax.set_xticks(points.x, [f"{x:g}" for x in points.x])
    ax.set_xticks([], minor=True)
    ax.set_title("The error as the network grows")
    return figure


def _show_points(ax: Axes, points: pd.DataFrame) -> None:
    table = points.rename(columns=lambda name: name if name == "x" else f"error_{name}")
    show_band(ax, table, "x", "error", {"color": ENSEMBLE_COLOUR, "marker": "o"})
    style.show_grid(ax)


def fit_figure(fit: Fit) -> Figure:
    """Draw the network, the residual norm over the updates, the residuals and the coefficients."""
    weights = np.array(fit.summary["node_weights"])
    figure = PanelFigure()
    network, convergence = figure.add_row(2, 3.6, 2.8)
    residuals, coefficients = figure.add_row(2, 3.6, 2.6)
    show_graph(network, np.column_stack(np.triu_indices(len(weights), 1)), weights)
    _show_convergence(convergence, fit)
    _show_residuals(residuals, fit)
    _show_coefficients(coefficients, fit)
    return figure.pack()


def _show_convergence(ax: Axes, fit: Fit) -> None:
    table, runs, colour = fit.convergence, counted(fit.summary["runs"], "run"), ENSEMBLE_COLOUR
    ax.plot(table.mean_residual_norm, color=colour, label=f"SGN, mean of {runs}")
    band = table.least_residual_norm, table.greatest_residual_norm
    ax.fill_between(table.index, *band, color=colour, alpha=0.25, lw=0, label="their range")
    ax.axhline(fit.summary["gls_residual_norm"], color=NODES_COLOUR, linestyle="--", label="GLS")
    ax.set(xlabel="updates a node", title="Residual norm", xlim=(0, table.index[-1]))
    response = shortened(fit.summary["response"], 24)
    ax.set_ylabel(f"‖y − Xŵ‖, in units of {response}", parse_math=False)
    ax.legend()


def _show_residuals(ax: Axes, fit: Fit) -> None:
    table = fit.residuals
    size = float(np.clip(120 / np.sqrt(len(table)), 1.2, 5))
    ax.plot(table.gls, "o", color=NODES_COLOUR, markersize=1.5 * size, mew=0, label="GLS")
    ax.plot(table.sgn, "o", color=ENSEMBLE_COLOUR, markersize=0.8 * size, mew=0, label="SGN")
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(xlabel="line of the table", title="Residuals")
    ax.set_ylabel(f"{shortened(fit.summary['response'], 24)} − fit", parse_math=False)
    ax.legend(markerscale=4 / size)


def _show_coefficients(ax: Axes, fit: Fit) -> None:
    """Terms have units of their own, so each is drawn against the width of its interval."""
    table = fit.coefficients
    half = (table.gls_high - table.gls).where(lambda width: width > 0)
    level = f"GLS's {100 * fit.summary['level']:g}% interval"
    ax.axhspan(-1, 1, color=NODES_COLOUR, alpha=0.15, linewidth=0, label=level)
    ax.axhline(0, color=NODES_COLOUR, linestyle="--")
    ax.plot(((table.sgn - table.gls) / half).to_numpy(), "o", color=ENSEMBLE_COLOUR, label="SGN")
    label_terms(ax, table.index.tolist())
    ax.set(ylabel="SGN − GLS, in half intervals", title="Coefficients")
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.15 * (high - low))
    ax.legend(loc="upper center", ncols=2)
