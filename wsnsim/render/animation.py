"""The animation of a run. What does not move is drawn once, and only the rest at each frame."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from wsnsim.base.arrays import NodeId
from wsnsim.base.errors import InputError
from wsnsim.base.progress import Progress
from wsnsim.render import style
from wsnsim.render.blitting import Blitter
from wsnsim.render.curves import move_legend_below, show_curves
from wsnsim.render.figures import panels
from wsnsim.render.painters import painter_for
from wsnsim.render.times import title_at
from wsnsim.render.video import Pixels, require_video, write_video
from wsnsim.render.views import View, has_estimates, moves, view_of
from wsnsim.results.result import Result

_DPI = {".gif": 100, ".mp4": 150}


def save_animation(
    result: Result, path: Path, node: NodeId | None, fps: float, progress: Progress
) -> None:
    """Write the truth, the estimate, its error and the moving curve as a GIF or an MP4."""
    if not has_estimates(result):
        raise InputError("this run estimated nothing, so there is nothing to animate; use `plot`")
    view = view_of(result, node)
    save_frames(path, fps, lambda dpi: frames(result, view, dpi, progress))


def save_frames(path: Path, fps: float, frames_at: Callable[[float], Iterator[Pixels]]) -> None:
    """Write a GIF or an MP4 of the frames that `frames_at` yields for a resolution."""
    require_video(path, fps)
    with style.house_style():
        write_video(path, frames_at(_DPI[path.suffix.lower()]), fps, _palette())


def frames(result: Result, view: View, dpi: float, progress: Progress) -> Iterator[Pixels]:
    """Yield the RGBA pixels of each frame. Each array is overwritten by the next."""
    painter = painter_for(result, view)
    figure, (truth_ax, estimate_ax, error_ax, curve_ax) = panels(result, painter)
    figure.set_dpi(dpi)
    first = view.shot(0)
    truth = painter.setting(truth_ax, first)
    estimate = painter.estimate(estimate_ax, first.estimate, [estimate_ax])
    error = painter.error(error_ax, first.error, shrinking=True)
    error_ax.set_title("Error")
    title = estimate_ax.set_title(title_at(result, view.title, first.time), parse_math=False)
    curves = {line: line.get_data() for line in show_curves(curve_ax, result, view)}
    move_legend_below(curve_ax)

    moving = [
        title,
        *sorted(curves, key=lambda line: line.get_zorder()),
        *estimate.artists,
        *error.artists,
    ]
    blitter = Blitter(
        figure, moving + (truth.artists if moves(result) or "event" in result.data.dims else [])
    )
    for line, points in curves.items():
        curve_ax.plot(*points, color=line.get_color(), alpha=0.2, scalex=False, scaley=False)
        line.set(marker="o", markersize=4, markevery=[-1], clip_on=False)

    for index, shot in enumerate(view):
        truth.show(shot)
        estimate.show(shot.estimate)
        error.show(shot.error)
        title.set_text(title_at(result, view.title, shot.time))
        for line, (times, values) in curves.items():
            count = np.searchsorted(times, shot.time, side="right")
            line.set_data(times[:count], values[:count])  # type: ignore[index]
        yield blitter.frame()
        progress((index + 1) / len(view.times))


def _palette() -> Pixels:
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
