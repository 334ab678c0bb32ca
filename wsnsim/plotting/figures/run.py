"""The still figures of a run."""

import math

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from wsnsim._core.arrays import NodeId
from wsnsim.plotting import style
from wsnsim.plotting.figures.curves import move_legend_below, show_curves
from wsnsim.plotting.figures.network import network_figure
from wsnsim.plotting.panels import MapPainter, TermPainter, painter_for
from wsnsim.results.result import Result
from wsnsim.results.runs.series import (
    estimates_of,
    has_estimates,
    in_seconds,
    nodes_with_maps,
    snapshot_at,
    time_label,
    title_at,
)


def panels(
    result: Result, painter: MapPainter | TermPainter, rows: int = 2
) -> tuple[Figure, list[Axes]]:
    """Return a figure shaped for the result, with two axes a row. The last is for the curves."""
    height = rows * (2.9 * max(painter.shape, 0.6) + 0.85)
    figure = Figure(figsize=(8.4, height), layout="constrained")
    FigureCanvasAgg(figure)
    axes = list(figure.subplots(rows, 2, gridspec_kw={"wspace": 0.06}).flat)
    axes[-1].set_title("Error against time")
    _flag_partial(figure, result)
    return figure, axes


def overview(result: Result) -> Figure:
    """Return the truth or network, the last estimate, its error, and the error over time.

    With thermometers, centralised kriging and its uncertainty go between them.
    """
    snapshot, kriged = snapshot_at(result, None, None), "kriging_sd" in result.data
    painter = painter_for(result, estimates_of(result, None), snapshot.truth)
    figure, axes = panels(result, painter, 2 + kriged)
    painter.setting(axes[0], snapshot)
    painter.estimate(axes[1], snapshot.estimate, [axes[1]])
    axes[1].set_title(title_at(result, "Ensemble estimate", snapshot.time))
    if kriged and isinstance(painter, MapPainter):
        painter.deviation(axes[2])
        axes[2].set_title("Uncertainty of kriging")
        painter.estimate(
            axes[3],
            result.data.kriging_estimate.sel(time=snapshot.time, method="nearest").values,
            [axes[3]],
        )
        axes[3].set_title("Centralised kriging")
    painter.error(axes[-2], snapshot.error, shrinking=False)
    axes[-2].set_title(f"Error at {time_label(result, snapshot.time)}")
    show_curves(axes[-1], result)
    move_legend_below(axes[-1])
    return figure


def snapshots(result: Result, node: NodeId | None) -> Figure:
    """Return one node's estimate at the chosen times. A partial run also shows its last."""
    view, data = estimates_of(result, node), result.data
    painter, times = painter_for(result, view), data.snapshot_time.values.tolist()
    if result.summary["stop_reason"] != "completed" or not times:
        times = sorted({*times, float(view.times[-1])})
    columns = min(len(times), 4 if painter.shape > 0.75 else 2)
    rows, width = math.ceil(len(times) / columns), 2.1 if columns > 2 else 3.4
    size = (columns * width + 1.3, rows * (width * painter.shape + 0.45) + 0.55)
    # Pushing narrow maps together would leave no room for their titles.
    figure = Figure(figsize=size, layout="compressed" if painter.shape <= 1.1 else "constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True).flat)
    unit = style.symbol(result.summary["unit"])
    for ax, time in zip(axes, times, strict=False):
        snapshot, label = snapshot_at(result, time, node), time_label(result, time)
        painter.estimate(ax, snapshot.estimate, axes if time == times[-1] else [])
        if not math.isnan(snapshot.rmse):
            label += (
                ":\n" if len(label) > 12 and columns > 2 else ": "
            ) + f"RMSE {snapshot.rmse:.3g} {unit}"
        ax.set_title(label, fontsize="medium")
        ax.label_outer()
    for ax in axes[len(times) :]:
        ax.set_axis_off()
    place = "" if view.position is None else ", at ({:.1f} m, {:.1f} m)".format(*view.position)
    _flag_partial(figure, result, view.title + place)
    return figure


def figures(result: Result, node: NodeId | None) -> dict[str, Figure]:
    """Return the overview, the network, and snapshots of `node` or of the first one recorded.

    Of a run that estimated nothing, the network is the overview.
    """
    estimates_of(result, node)  # refuses a node that has no estimate, and says why
    network = network_figure(result)
    _flag_partial(network, result)
    if not has_estimates(result):
        return {"overview": network}
    shown = next(iter(nodes_with_maps(result)), None) if node is None else node
    return {"overview": overview(result), "snapshots": snapshots(result, shown), "network": network}


def _flag_partial(figure: Figure, result: Result, title: str = "") -> None:
    """Give the figure its title, with word of why the run ended early, if it did."""
    reason, time = result.summary["stop_reason"], result.summary["stop_time"]
    flag = "" if reason == "completed" else f"Partial run: {reason} at {in_seconds(time)}"
    if title or flag:
        figure.suptitle(". ".join(filter(None, [title, flag])), parse_math=False, fontsize=10)
