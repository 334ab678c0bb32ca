"""The animation of a run. What does not move is drawn once, and only the rest at each frame."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.progress import Progress
from wsnsim.plotting import style
from wsnsim.plotting.animation.blitting import Film, blitted
from wsnsim.plotting.animation.video import Pixels, require_video, write_video
from wsnsim.plotting.figures.curves import move_legend_below, show_curves
from wsnsim.plotting.figures.run import panels
from wsnsim.plotting.panels import painter_for
from wsnsim.results.result import Result
from wsnsim.results.runs.series import (
    EstimateSeries,
    estimates_of,
    has_estimates,
    title_at,
    truth_moves,
)

DPI = {".gif": 100, ".mp4": 150}


def save_animation(
    result: Result, path: Path, node: NodeId | None, fps: float, progress: Progress
) -> None:
    """Write the truth, the estimate, its error and the moving curve as a GIF or an MP4."""
    if not has_estimates(result):
        raise InputError("this run estimated nothing, so there is nothing to animate; use `plot`")
    view = estimates_of(result, node)
    save_film(path, fps, lambda dpi: film_of(result, view, dpi), progress)


def save_film(path: Path, fps: float, film_at: Callable[[float], Film], progress: Progress) -> None:
    """Write a GIF or an MP4 of the film that `film_at` returns for a resolution."""
    require_video(path, fps)
    with style.house_style():
        film = film_at(DPI[path.suffix.lower()])
        write_video(path, blitted(film, progress), fps, palette())


def film_of(result: Result, view: EstimateSeries, dpi: float) -> Film:
    """Return the figure of a run, with a frame for each that `view` has."""
    painter = painter_for(result, view)
    figure, (truth_ax, estimate_ax, error_ax, curve_ax) = panels(result, painter)
    figure.set_dpi(dpi)
    first = view.snapshot(0)
    truth = painter.setting(truth_ax, first)
    estimate = painter.estimate(estimate_ax, first.estimate, [estimate_ax])
    error = painter.error(error_ax, first.error, shrinking=True)
    error_ax.set_title("Error")
    title = estimate_ax.set_title(title_at(result, view.title, first.time), parse_math=False)
    curves = {line: line.get_data() for line in show_curves(curve_ax, result, view)}
    move_legend_below(curve_ax)
    _fix_layout(figure)
    for line, points in curves.items():
        curve_ax.plot(*points, color=line.get_color(), alpha=0.2, scalex=False, scaley=False)
        line.set(marker="o", markersize=4, markevery=[-1], clip_on=False)
    truth_changes = truth_moves(result) or "event" in result.data.dims

    def show(index: int) -> None:
        snapshot = view.snapshot(index)
        if truth_changes:
            truth.show(snapshot)
        estimate.show(snapshot.estimate)
        error.show(snapshot.error)
        title.set_text(title_at(result, view.title, snapshot.time))
        for line, (times, values) in curves.items():
            count = np.searchsorted(times, snapshot.time, side="right")
            line.set_data(times[:count], values[:count])  # type: ignore[index]

    lines = sorted(curves, key=lambda line: line.get_zorder())
    moving = [title, *lines, *estimate.artists, *error.artists]
    return Film(figure, moving + truth.artists * truth_changes, len(view.times), show)


def _fix_layout(figure: Figure) -> None:
    """Lay the figure out once, so that no panel shifts as its title changes."""
    engine: Any = figure.get_layout_engine()
    engine.execute(figure)
    figure.set_layout_engine(None)


def palette() -> Pixels:
    """Return the 256 colours of a GIF. They are fixed, so a temperature keeps its colour."""
    fade = np.linspace(0, 1, 7)[1:, None]
    lines = (style.ENSEMBLE_COLOUR, style.NODES_COLOUR, style.MARK_COLOUR, style.HOLDOUT_COLOUR)
    temperatures = colormaps[style.TEMPERATURE_COLOURS]
    colours = [
        temperatures(np.linspace(0, 1, 112))[:, :3],
        (temperatures(np.linspace(0, 1, 24))[:, :3] + 1) / 2,  # under a link
        colormaps[style.ERROR_COLOURS](np.linspace(0, 1, 69))[:, :3],
        *(1 + fade * (np.array(to_rgb(colour)) - 1) for colour in lines),
        np.linspace((0, 0, 0), (1, 1, 1), 25),
        [to_rgb(style.OFF_SITE_COLOUR), to_rgb(style.OUTAGE_COLOUR)],
    ]
    return np.rint(255 * np.vstack(colours)).astype(np.uint8)
