"""The error against time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator

from wsnsim._core.arrays import Floats
from wsnsim.plotting import style
from wsnsim.results.result import Result
from wsnsim.results.runs.series import (
    EstimateSeries,
    error_labels,
    full_curve,
    time_unit,
    truth_moves,
)

_COLOURS = {
    "ensemble_error": style.ENSEMBLE_COLOUR,
    "ensemble_rmse": style.ENSEMBLE_COLOUR,
    "node_rmse": style.NODES_COLOUR,
    "holdout_rmse": style.HOLDOUT_COLOUR,
}


def show_curves(ax: Axes, result: Result, series: EstimateSeries | None = None) -> list[Line2D]:
    """Draw the errors of the ensemble, the nodes and the node in `series`, and return those lines.

    Behind them go the centralised baselines. With thermometers, all are RMSEs.
    """
    data, labels = result.data, error_labels(result)
    if "ensemble_error" in labels:
        labels["ensemble_error"] += " = ‖ŵ − w*‖"
    curves = [(*full_curve(result, name), _COLOURS[name], label) for name, label in labels.items()]
    if series is not None and series.node is not None:
        own = np.array([snapshot.rmse for snapshot in series])
        curves.append((series.times, own, style.MARK_COLOUR, f"node {series.node}, RMSE"))
    times = curves[0][0]
    props: Any = {
        "marker": "o" if len(times) == 1 else "",
        "linewidth": 1 if truth_moves(result) else 1.5,
    }
    lines = [
        ax.plot(x, y, color=colour, label=label, zorder=2.1 if k == 0 else 2, **props)[0]
        for k, (x, y, colour, label) in enumerate(curves)
    ]
    if "kriging_rmse" in data:
        kriging = full_curve(result, "kriging_rmse")
        ax.plot(*kriging, color="0.75", linewidth=3, label="centralised kriging", zorder=1.9)
    elif "centralised_sgd_error" in data:
        kinds = "sgd", "gls"
        baselines = {name: full_curve(result, f"centralised_{name}_error")[1] for name in kinds}
        show_centralised(ax, times, baselines, "φ")
    quantity = "RMSE" if "kriging_rmse" in data else "error"
    finish_curves(ax, times, style.with_unit(quantity, result.summary["unit"]))
    if truth_moves(result) and len(times) > 1:
        _show_time_evenly(ax, *time_unit(result))
    if "kriging_rmse" in data:
        _show_errors_from_zero(ax)
    return lines


def _show_time_evenly(ax: Axes, unit: str, seconds: int) -> None:
    ax.set(xscale="linear", xlabel=f"time ({unit})")
    end = ax.get_xlim()[1] / seconds
    steps = [1, 2, 3, 6, 10] if unit == "h" and end > 6 else [1, 2, 5, 10]
    ticks = MaxNLocator(6, steps=steps).tick_values(0, end)
    ax.xaxis.set_major_locator(FixedLocator([seconds * tick for tick in ticks]))
    ax.xaxis.set_major_formatter(lambda time, _: f"{time / seconds:g}")


def _show_errors_from_zero(ax: Axes) -> None:
    """Use a linear axis if the errors keep within a decade or so, as kriging's mostly do."""
    drawn = np.concatenate([line.get_ydata() for line in ax.lines])
    drawn = drawn[drawn > 0]
    if len(drawn) and drawn.max() < 30 * np.median(drawn):
        ax.set(yscale="linear", ylim=(0, 1.05 * drawn.max()))


def show_centralised(ax: Axes, times: Floats, lines: dict[str, Floats], what: str) -> None:
    """Draw φ or U for centralised "sgd" and "gls", where they exist and are not zero."""
    # An error that dies away altogether would stretch the axis, and flatten the other curves.
    drawn = np.concatenate([line.get_ydata() for line in ax.lines])
    floor = drawn[drawn > 0].min(initial=np.inf) * 1e-3 ** (2 if what == "U" else 1)
    for (name, values), dashes in zip(lines.items(), ("--", ":"), strict=True):
        new_round = np.diff(values, prepend=np.nan) != 0
        shown = (values > floor) & (new_round | (times == times[-1]))
        if shown.any():
            label = f"centralised {name.upper()}, {what}"
            ax.plot(times[shown], values[shown], dashes, c="0.35", lw=1, label=label, zorder=1.9)


def finish_curves(ax: Axes, times: Floats, label: str, **legend: Any) -> None:
    """Make both axes logarithmic, with time linear before the first record so that 0 shows."""
    if len(times) > 1:
        ax.set_xscale("symlog", linthresh=10.0 ** np.ceil(np.log10(times[1]) - 0.3), linscale=0.3)
        ax.set_xlim(0, times[-1])
        ax.xaxis.set_major_formatter(lambda time, _: f"{time:g}")
    if any((np.asarray(line.get_ydata()) > 0).any() for line in ax.lines):
        ax.set_yscale("log", nonpositive="mask")
    ax.set(xlabel="time (s)", ylabel=label)
    style.show_grid(ax)
    style.keep_plain(ax.legend(**legend))


def move_legend_below(ax: Axes) -> None:
    """Move the legend from a small panel, where it would cover the curves, to the figure's foot."""
    handles, labels = ax.get_legend_handles_labels()
    ax.legend().remove()
    columns = len(labels) if len(labels) <= 4 else 3
    style.keep_plain(ax.figure.legend(handles, labels, loc="outside lower right", ncols=columns))
