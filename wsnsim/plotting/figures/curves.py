"""Errors against time, as a run measured them and as theory predicts them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator

from wsnsim._core.arrays import Floats
from wsnsim.plotting import style
from wsnsim.results.prediction import Prediction
from wsnsim.results.result import Result
from wsnsim.results.runs.clock import time_unit
from wsnsim.results.runs.curves import error_labels, error_quantity, full_curve
from wsnsim.results.runs.estimates import EstimateSeries, truth_moves

_COLOURS = {
    "ensemble_error": style.ENSEMBLE_COLOUR,
    "ensemble_rmse": style.ENSEMBLE_COLOUR,
    "node_rmse": style.NODES_COLOUR,
    "holdout_rmse": style.HOLDOUT_COLOUR,
}
_BOUNDS: dict[str, Any] = {
    "theorem_1": {"label": "the paper's Theorem 1", "color": style.NODES_COLOUR},
    "theorem_2": {"label": "the paper's Theorem 2", "color": style.NODES_COLOUR},
    "total_bound": {"label": "bound on U + V", "color": style.MARK_COLOUR},
    "bound_22": {"label": "the paper's bound (22)", "color": "0.65"},
}


def show_curves(ax: Axes, result: Result, series: EstimateSeries | None = None) -> list[Line2D]:
    """Draw the errors of the ensemble, the nodes and the node in `series`, and return those lines.

    Behind them go the centralised baselines. With thermometers, all are RMSEs.
    """
    data, labels, is_kriged = result.data, error_labels(result), "kriging_rmse" in result.data
    if "ensemble_error" in labels:
        labels["ensemble_error"] += " = ‖ŵ − w*‖"
    curves = [(*full_curve(result, name), _COLOURS[name], label) for name, label in labels.items()]
    if series is not None and series.node is not None:
        own = np.array([snapshot.rmse for snapshot in series])
        curves.append((series.times, own, style.MARK_COLOUR, f"node {series.node}, RMSE"))
    times = curves[0][0]
    marker, width = "o" if len(times) == 1 else "", 1 if truth_moves(result) else 1.5
    lines = [
        ax.plot(x, y, marker=marker, c=colour, lw=width, label=label, zorder=2 if k else 2.1)[0]
        for k, (x, y, colour, label) in enumerate(curves)
    ]
    if is_kriged:
        kriging = full_curve(result, "kriging_rmse")
        ax.plot(*kriging, color="0.75", linewidth=3, label="centralised kriging", zorder=1.9)
    elif "centralised_sgd_error" in data:
        kinds = "sgd", "gls"
        baselines = {name: full_curve(result, f"centralised_{name}_error")[1] for name in kinds}
        show_centralised(ax, times, baselines, "φ")
    use_log_axes(ax, times, style.with_unit(error_quantity(result), result.summary["unit"]))
    if (truth_moves(result) or time_unit(result)[1] > 1) and len(times) > 1:
        use_linear_time(ax, *time_unit(result))
    # Kriging's errors mostly keep within a decade or so, and then a linear axis suits them.
    errors = positive_values(ax)
    if is_kriged and len(errors) and errors.max() < 30 * np.median(errors):
        ax.set(yscale="linear", ylim=(0, 1.05 * errors.max()))
    return lines


def use_linear_time(ax: Axes, unit: str, seconds: int) -> None:
    """Label an axis of seconds in a `unit` of so many `seconds`."""
    ax.set(xscale="linear", xlabel=f"time ({unit})")
    end = ax.get_xlim()[1] / seconds
    steps = [1, 2, 3, 6, 10] if unit == "h" and end > 6 else [1, 2, 5, 10]
    ticks = MaxNLocator(6, steps=steps).tick_values(0, end)
    ax.xaxis.set_major_locator(FixedLocator([seconds * tick for tick in ticks]))
    ax.xaxis.set_major_formatter(lambda time, _: f"{time / seconds:g}")


def positive_values(ax: Axes, axis: str = "y") -> Floats:
    """Return the coordinates above zero, along "x" or "y", of the lines drawn so far."""
    points = np.vstack([np.empty((0, 2)), *(line.get_xydata() for line in ax.lines)])
    values = points[:, "xy".index(axis)]
    return values[values > 0]


def show_centralised(ax: Axes, times: Floats, lines: dict[str, Floats], what: str) -> None:
    """Draw φ or U for centralised "sgd" and "gls", where they exist and are not zero."""
    # An error that dies away altogether would stretch the axis, and flatten the other curves.
    floor = positive_values(ax).min(initial=np.inf) * 1e-3 ** (2 if what == "U" else 1)
    for (name, values), dashes in zip(lines.items(), ("--", ":"), strict=True):
        new_round = np.diff(values, prepend=np.nan) != 0
        shown = (values > floor) & (new_round | (times == times[-1]))
        if shown.any():
            label = f"centralised {name.upper()}, {what}"
            ax.plot(times[shown], values[shown], dashes, c="0.35", lw=1, label=label, zorder=1.9)


def use_log_axes(ax: Axes, times: Floats, label: str, **legend: Any) -> None:
    """Make both axes logarithmic, with time linear before the first record so that 0 shows."""
    if len(times) > 1:
        ax.set_xscale("symlog", linthresh=10.0 ** np.ceil(np.log10(times[1]) - 0.3), linscale=0.3)
        ax.set_xlim(0, times[-1])
        ax.xaxis.set_major_formatter(lambda time, _: f"{time:g}")
    if len(positive_values(ax)):
        style.use_log_y(ax)
    ax.set(xlabel="time (s)", ylabel=label)
    style.show_grid(ax)
    style.disable_math(ax.legend(**legend))


def move_legend_below(ax: Axes) -> None:
    """Move the legend from a small panel, where it would cover the curves, to the figure's foot."""
    handles, labels = ax.get_legend_handles_labels()
    ax.legend().remove()
    columns = len(labels) if len(labels) <= 4 else 3
    style.disable_math(ax.figure.legend(handles, labels, loc="lower right", ncols=columns))


def prediction_figure(prediction: Prediction) -> Figure:
    """Draw the expected consistency and regularity, each with the bounds on it."""
    curves, summary, times = prediction.curves, prediction.summary, prediction.curves.time.values
    figure, (left, right) = style.subplots((9, 4.8), 1, 2)
    _show_expected(left, prediction, "consistency", ["theorem_2", "total_bound", "bound_22"])
    _show_expected(right, prediction, "regularity", ["theorem_1", "total_bound"])
    baselines = {kind: curves[f"centralised_{kind}"].to_numpy() for kind in ("sgd", "gls")}
    show_centralised(left, times, baselines, "U")
    if target := summary["target"]:
        left.axhline(target["error"] ** 2 / 2, color="black", linewidth=0.6, label="target")
    for ax, symbol in (left, "E[U]"), (right, "E[V]"):
        label = style.with_unit(symbol, summary["unit"], "²")
        use_log_axes(ax, times, label, loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)
    return figure


def _show_expected(ax: Axes, prediction: Prediction, name: str, bounds: list[str]) -> None:
    curves, label = prediction.curves, "exact" if prediction.summary["exact"] else "predicted"
    values, marker = curves[name].where(curves[name] < 1e100), "o" if len(curves) == 1 else ""
    ax.plot(curves.time, values, marker=marker, color=style.ENSEMBLE_COLOUR, lw=2, label=label)
    for bound in bounds:
        if np.isfinite(curves[bound]).any():
            ax.plot(curves.time, curves[bound], linewidth=1.1, **_BOUNDS[bound])
    ax.set_title(f"Expected {name}")
