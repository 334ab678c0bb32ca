"""The overview and the animation of a mapped log."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.progress import Progress
from wsnsim.plotting import maps, style
from wsnsim.plotting.animation.blitting import Film
from wsnsim.plotting.animation.run import save_film
from wsnsim.plotting.figures.log_panels import Heatmap, Timeline
from wsnsim.plotting.scales import scale_of
from wsnsim.results.result import Result

_MOST_FRAMES = {".gif": 240, ".mp4": 1_500}


def save_animation(
    result: Result, path: Path, node: NodeId | None, fps: float, progress: Progress
) -> None:
    """Write the maps in turn, over the readings, as a GIF or an MP4."""
    _refuse(node)
    kind = path.suffix.lower()
    save_film(path, fps, lambda dpi: film_of(result, _MOST_FRAMES[kind], dpi), progress)


def overview(result: Result) -> Figure:
    """Return the maps at three telling times, each on its own scale, the doubt and the readings."""
    data, timeline = result.data, Timeline(result)
    estimates, readings = data.estimate.values, data.reading.values
    moments = {"Coldest": timeline.means.argmin(), "Hottest": timeline.means.argmax()}
    moments["Most uneven"] = np.argmax([np.nanstd(grid) for grid in estimates])
    if len(estimates) == 1:
        moments = {"Estimate": moments["Coldest"]}
    figure, axes, series = _layout(result, (len(moments) + 1) // 2)
    timeline.draw(series)
    for ax, (name, index) in zip(axes, moments.items(), strict=False):
        shown = estimates[index], readings[index]
        Heatmap(ax, result, scale_of(*shown), style.TEMPERATURE_COLOURS, "temperature").show(*shown)
        ax.set_title(f"{name}: {timeline.label(int(index))}")
        series.axvline(timeline.places[index], color=style.NODES_COLOUR, linewidth=0.8, ls="--")
    deviations = data.deviation.values
    deviation = np.sqrt(np.einsum("tyx,tyx->yx", deviations, deviations) / len(deviations))
    scale = Normalize(0, float(np.nanmax(deviation)))
    heard = np.where(np.isnan(readings).all(axis=0), np.nan, -1.0)
    Heatmap(axes[-1], result, scale, style.DEVIATION_COLOURS, "deviation").show(deviation, heard)
    axes[-1].set_title("Uncertainty")
    return figure


def film_of(result: Result, most: int, dpi: float) -> Film:
    """Return the figure of a mapped log, with up to `most` frames."""
    data, timeline = result.data, Timeline(result)
    estimates, readings, means = data.estimate.values, data.reading.values, timeline.means
    figure, (left, right), series = _layout(result, 1, headroom=0.35)
    figure.set_dpi(dpi)
    reach = float(np.nanpercentile(np.abs(readings - means[:, None]), 98)) or 1.0
    scale = scale_of(estimates, np.nanpercentile(readings, [0.5, 99.5]))
    temperature = Heatmap(left, result, scale, style.TEMPERATURE_COLOURS, "temperature")
    contrast = Heatmap(right, result, Normalize(-reach, reach), style.ERROR_COLOURS, "difference")
    left.set_title("Temperature")
    right.set_title("Difference from the site's mean")
    timeline.draw(series)
    title = figure.suptitle(timeline.label(0), fontsize=12)
    cursor = series.axvline(timeline.places[0], color=style.NODES_COLOUR, clip_on=False)
    shown = range(0, len(means), math.ceil(len(means) / most))

    def show(frame: int) -> None:
        index = shown[frame]
        temperature.show(estimates[index], readings[index])
        contrast.show(estimates[index] - means[index], readings[index] - means[index])
        title.set_text(timeline.label(index))
        cursor.set_xdata([timeline.places[index]] * 2)

    return Film(figure, [title, cursor, *temperature.artists, *contrast.artists], len(shown), show)


def _layout(result: Result, rows: int, headroom: float = 0.0) -> tuple[Figure, list[Axes], Axes]:
    """Return a figure with `rows` of two maps, their axes, and the axes of the readings below."""
    # In inches, as automatic layout misjudges the room for the labels of a map of fixed shape.
    width, side, left = 9.6, 2.9, 0.85
    tall = side * maps.map_shape(result)
    height = 2.3 + rows * (tall + 0.85) + headroom
    figure = Figure(figsize=(width, height))
    FigureCanvasAgg(figure)

    def add(x: float, y: float, across: float, up: float) -> Axes:
        return figure.add_axes((x / width, y / height, across / width, up / height))

    axes = [
        add(left + column * width / 2, 2.8 + row * (tall + 0.85), side, tall)
        for row in reversed(range(rows))
        for column in range(2)
    ]
    return figure, axes, add(left, 0.55, width - left - 0.45, 1.45)


def _refuse(node: NodeId | None) -> None:
    if node is not None:
        raise InputError("a mapped log has one map for all its sensors; leave the node out")
