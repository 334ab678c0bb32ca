"""The still figures of a run."""

import math

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from wsnsim._core.arrays import NodeId
from wsnsim.plotting import style
from wsnsim.plotting.figures.curves import move_legend_below, show_curves
from wsnsim.plotting.figures.network import network_figure
from wsnsim.plotting.figures.panels import panels_for
from wsnsim.plotting.maps import MapDrawing
from wsnsim.results.layers import MapRequest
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


def panel_grid(result: Result, aspect: float, rows: int = 2) -> tuple[Figure, list[Axes]]:
    """Return a figure with two axes a row, for panels of an `aspect`. The last is for curves."""
    height = rows * (2.9 * max(aspect, 0.6) + 0.85)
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
    snapshot, is_kriged = snapshot_at(result, None, None), "kriging_sd" in result.data
    panels = panels_for(result, estimates_of(result, None), snapshot.truth)
    figure, axes = panel_grid(result, panels.aspect, 2 + is_kriged)
    panels.network(axes[0], snapshot)
    panels.estimate(axes[1], snapshot, [axes[1]])
    axes[1].set_title(title_at(result, "Ensemble estimate", snapshot.time))
    if is_kriged:
        MapDrawing(axes[2], result.map_layers(MapRequest("uncertainty"))).add_colour_bar()
        kriged = result.data.kriging_estimate.sel(time=snapshot.time, method="nearest").values
        panels.estimate(axes[3], snapshot._replace(estimate=kriged), [axes[3]])
        axes[3].set_title("Centralised kriging")
    panels.error(axes[-2], snapshot)
    axes[-2].set_title(f"Error at {time_label(result, snapshot.time)}")
    show_curves(axes[-1], result)
    move_legend_below(axes[-1])
    return figure


def snapshots(result: Result, node: NodeId | None) -> Figure:
    """Return one node's estimate at the chosen times. A partial run also shows its last."""
    series, data = estimates_of(result, node), result.data
    panels, times = panels_for(result, series), data.snapshot_time.values.tolist()
    if result.summary["stop_reason"] != "completed" or not times:
        times = sorted({*times, float(series.times[-1])})
    columns = min(len(times), 4 if panels.aspect > 0.75 else 2)
    rows, width = math.ceil(len(times) / columns), 2.1 if columns > 2 else 3.4
    size = (columns * width + 1.3, rows * (width * panels.aspect + 0.45) + 0.55)
    # Pushing narrow maps together would leave no room for their titles.
    figure = Figure(figsize=size, layout="compressed" if panels.aspect <= 1.1 else "constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True).flat)
    unit = style.unit_symbol(result.summary["unit"])
    for ax, time in zip(axes, times, strict=False):
        snapshot, label = snapshot_at(result, time, node), time_label(result, time)
        panels.estimate(ax, snapshot, axes if time == times[-1] else [])
        if not math.isnan(snapshot.rmse):
            gap = "\n" if len(label) > 12 and columns > 2 else " "
            label += f":{gap}RMSE {snapshot.rmse:.3g} {unit}"
        ax.set_title(label, fontsize="medium")
        ax.label_outer()
    for ax in axes[len(times) :]:
        ax.set_axis_off()
    place = "" if series.position is None else ", at ({:.1f} m, {:.1f} m)".format(*series.position)
    _flag_partial(figure, result, series.title + place)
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
