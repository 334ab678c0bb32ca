"""The still figures of a run."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from wsnsim.base.arrays import NodeId
from wsnsim.base.errors import InputError
from wsnsim.base.wording import as_typed, counted, listed
from wsnsim.render import maps, style
from wsnsim.render.panels import draw_error, draw_map
from wsnsim.render.views import map_at, view_of
from wsnsim.results.files import require_writable, writing
from wsnsim.results.folder import FIGURE_FORMATS
from wsnsim.results.result import Result


def four_panels(result: Result) -> tuple[Figure, list[Axes]]:
    """Return a figure shaped for the site, with the truth drawn in the first of its four axes."""
    figure = Figure(figsize=(8.4, 2 * (2.9 * maps.map_shape(result) + 0.75)), layout="constrained")
    FigureCanvasAgg(figure)
    axes = list(figure.subplots(2, 2, gridspec_kw={"wspace": 0.06}).flat)
    summary = result.summary
    draw_map(result, "truth", network=True, ax=axes[0])
    axes[0].set_title(
        f"Truth, with {counted(summary['nodes'], 'node')} and {counted(summary['links'], 'link')}"
    )
    axes[3].set_title("Error against time")
    _flag_partial(figure, result)
    return figure, axes


def overview(result: Result) -> Figure:
    """Return the truth with the network, the last estimate, its error, and the error over time."""
    figure, axes = four_panels(result)
    draw_map(result, "estimate", ax=axes[1])
    draw_map(result, "error", ax=axes[2])
    draw_error(result, ax=axes[3])
    return figure


def snapshots(result: Result, node: NodeId | None) -> Figure:
    """Return one node's map at the chosen times. A partial run also shows its last."""
    view, data = view_of(result, node), result.data
    times = data.snapshot_time.values.tolist()
    if result.summary["stop_reason"] != "completed" or not times:
        times = sorted({*times, float(view.times[-1])})
    shape = maps.map_shape(result)
    columns = min(len(times), 4 if shape > 0.75 else 2)
    rows, width = math.ceil(len(times) / columns), 2.1 if columns > 2 else 3.4
    size = (columns * width + 1.3, rows * (width * shape + 0.45) + 0.55)
    figure = Figure(figsize=size, layout="compressed")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True).flat)
    scale, unit = maps.temperature_scale(result), style.symbol(result.summary["unit"])
    for ax, time in zip(axes, times, strict=False):
        estimate = map_at(result, time, node)[1]
        image = maps.show_map(ax, result, estimate, scale, style.TEMPERATURE_COLOURS)
        rmse = np.sqrt(np.nanmean((estimate - data.truth.values) ** 2))
        ax.set_title(f"{style.seconds(time)}: RMSE {rmse:.3g} {unit}", fontsize="medium")
        ax.label_outer()
        if view.position is not None:
            maps.mark_node(ax, view.position)
    for ax in axes[len(times) :]:
        ax.set_axis_off()
    maps.add_colour_bar(image, axes, result, "temperature", "both")
    title = view.title
    if view.position is not None:
        title += ", at ({:.1f} m, {:.1f} m)".format(*view.position)
    _flag_partial(figure, result, title)
    return figure


def save_figures(result: Result, folder: Path, node: NodeId | None, kind: str) -> list[Path]:
    """Write the overview, and the snapshots of `node`, by default the first that was recorded."""
    if kind not in FIGURE_FORMATS:
        raise InputError(
            f"format = {as_typed(kind)} is unknown; use one of {listed(FIGURE_FORMATS)}"
        )
    require_writable(folder)
    if node is None:
        node = next(iter(result.data.recorded_node.values.tolist()), None)
    paths = []
    with style.house_style():
        for name, figure in {
            "overview": overview(result),
            "snapshots": snapshots(result, node),
        }.items():
            paths.append(folder / f"{name}.{kind}")
            with writing(paths[-1]) as draft:
                figure.savefig(draft, format=kind)
    return paths


def _flag_partial(figure: Figure, result: Result, title: str = "") -> None:
    """Give the figure its title, with word of why the run ended early, if it did."""
    reason, time = result.summary["stop_reason"], result.summary["stop_time"]
    flag = "" if reason == "completed" else f"Partial run: {reason} at {style.seconds(time)}"
    if title or flag:
        figure.suptitle(". ".join(filter(None, [title, flag])), parse_math=False, fontsize=10)
