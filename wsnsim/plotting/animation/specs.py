"""The animations of a run and of a mapped log: their figures, and what changes at each frame."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim.plotting import style
from wsnsim.plotting.animation.blitting import AnimationSpec, blit_frames
from wsnsim.plotting.animation.video import require_video, write_video
from wsnsim.plotting.figures.curves import move_legend_below, show_curves
from wsnsim.plotting.figures.log import Timeline, log_grid, show_map
from wsnsim.plotting.figures.panels import panels_for
from wsnsim.plotting.figures.run import panel_grid
from wsnsim.results.layers import MapRequest, Scale, log_error_scale, temperature_scale
from wsnsim.results.result import Result
from wsnsim.results.runs.mapped import MappedLog
from wsnsim.results.runs.series import (
    EstimateSeries,
    estimates_of,
    has_estimates,
    title_at,
    truth_moves,
)

DPI = {".gif": 100, ".mp4": 150}
_MOST_LOG_FRAMES = {".gif": 240, ".mp4": 1_500}


def save_animation(
    result: Result, path: Path, node: NodeId | None, fps: float, monitor: Monitor
) -> None:
    """Write a run or a mapped log as a GIF or an MP4."""
    if isinstance(result, MappedLog):
        result.map_layers(MapRequest(node=node))  # refuses a node
    elif not has_estimates(result):
        raise InputError("this run estimated nothing, so there is nothing to animate; use `plot`")
    require_video(path, fps)
    kind = path.suffix.lower()
    with style.house_style():
        if isinstance(result, MappedLog):
            spec = log_animation(result, _MOST_LOG_FRAMES[kind], DPI[kind])
        else:
            spec = run_animation(result, estimates_of(result, node), DPI[kind])
        write_video(path, blit_frames(spec, monitor), fps)


def run_animation(result: Result, series: EstimateSeries, dpi: float) -> AnimationSpec:
    """Return the truth, the estimate, its error and the moving curve, at each frame of `series`."""
    panels, first = panels_for(result, series), series.snapshot(0)
    figure, (truth_ax, estimate_ax, error_ax, curve_ax) = panel_grid(result, panels.aspect)
    figure.set_dpi(dpi)
    truth = panels.network(truth_ax, first)
    estimate = panels.estimate(estimate_ax, first, [estimate_ax])
    scale = log_error_scale(result.summary["unit"], (snapshot.error for snapshot in series))
    error = panels.error(error_ax, first, scale)
    error_ax.set_title("Error")
    title = estimate_ax.set_title(title_at(result, series.title, first.time), parse_math=False)
    curves = {line: line.get_data() for line in show_curves(curve_ax, result, series)}
    move_legend_below(curve_ax)
    _fix_layout(figure)
    for line, points in curves.items():
        curve_ax.plot(*points, color=line.get_color(), alpha=0.2, scalex=False, scaley=False)
        line.set(marker="o", markersize=4, markevery=[-1], clip_on=False)
    moving = [estimate, error] + [truth] * (truth_moves(result) or "event" in result.data.dims)

    def show(index: int) -> None:
        snapshot = series.snapshot(index)
        for panel in moving:
            panel.update(snapshot)
        title.set_text(title_at(result, series.title, snapshot.time))
        for line, (times, values) in curves.items():
            count = np.searchsorted(times, snapshot.time, side="right")
            line.set_data(times[:count], values[:count])  # type: ignore[index]

    lines = sorted(curves, key=lambda line: line.get_zorder())
    artists = [title, *lines, *(artist for panel in moving for artist in panel.artists)]
    return AnimationSpec(figure, artists, len(series.times), show)


def log_animation(result: MappedLog, most_frames: int, dpi: float) -> AnimationSpec:
    """Return a log's maps, and their differences from the site's mean, over the readings."""
    estimates, readings = result.data.estimate.values, result.data.reading.values
    first, timeline, unit = result.estimate_map(0), Timeline(result), result.summary["unit"]
    figure, (left, right), below = log_grid(first, 1, headroom=0.35)
    figure.set_dpi(dpi)
    scale = temperature_scale(unit, estimates, np.nanpercentile(readings, [0.5, 99.5]))
    reach = float(np.nanpercentile(np.abs(readings - timeline.means[:, None]), 98)) or 1.0
    around_mean = Scale("difference", unit, -reach, reach, "diverging", is_open=True)
    temperature = show_map(left, replace(first, scale=scale), "Temperature")
    contrast = show_map(right, replace(first, scale=around_mean), "Difference from the site's mean")
    timeline.draw(below)
    title = figure.suptitle(result.time_label(0), fontsize=12)
    cursor = below.axvline(timeline.along[0], color=style.NODES_COLOUR, clip_on=False)
    shown = range(0, len(estimates), math.ceil(len(estimates) / most_frames))

    def show(frame: int) -> None:
        index = shown[frame]
        for drawing, offset in (temperature, 0), (contrast, timeline.means[index]):
            sensors = first.places and first.places.with_values(value=readings[index] - offset)
            drawing.update(replace(first, raster=estimates[index] - offset, places=sensors))
        title.set_text(result.time_label(index))
        cursor.set_xdata([timeline.along[index]] * 2)

    artists = [title, cursor, *temperature.artists, *contrast.artists]
    return AnimationSpec(figure, artists, len(shown), show)


def _fix_layout(figure: Figure) -> None:
    """Lay the figure out once, so that no panel shifts as its title changes."""
    engine: Any = figure.get_layout_engine()
    engine.execute(figure)
    figure.set_layout_engine(None)
