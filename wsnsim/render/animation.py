"""The animation of a run. What does not move is drawn once, and only the rest at each frame."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from wsnsim.base.arrays import NodeId
from wsnsim.base.progress import Progress
from wsnsim.render import style
from wsnsim.render.blitting import Blitter
from wsnsim.render.curves import move_legend_below, show_curves
from wsnsim.render.figures import four_panels
from wsnsim.render.painters import painter_for
from wsnsim.render.video import Pixels, require_video, write_video
from wsnsim.render.views import View, view_of
from wsnsim.results.result import Result

_DPI = {".gif": 100, ".mp4": 150}


def save_animation(
    result: Result, path: Path, node: NodeId | None, fps: float, progress: Progress
) -> None:
    """Write the truth, the estimate, its error and the moving curve as a GIF or an MP4."""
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
    figure, (_, estimate_ax, error_ax, curve_ax) = four_panels(result, painter)
    figure.set_dpi(dpi)
    truth, first = result.data.truth.values, view.maps[0]
    estimate = painter.estimate(estimate_ax, first, [estimate_ax])
    error = painter.error(error_ax, first - truth, shrinking=True)
    error_ax.set_title("Error")
    title = estimate_ax.set_title(view.title, parse_math=False)
    curves = {line: line.get_data() for line in show_curves(curve_ax, result, view)}
    move_legend_below(curve_ax)

    blitter = Blitter(figure, [title, *curves, *estimate.artists, *error.artists])
    for line, points in curves.items():
        curve_ax.plot(*points, color=line.get_color(), alpha=0.2, scalex=False, scaley=False)
        line.set(marker="o", markersize=4, markevery=[-1], clip_on=False)

    for index, (time, current) in enumerate(zip(view.times, view.maps, strict=True)):
        estimate.show(current)
        error.show(current - truth)
        title.set_text(f"{view.title} at {style.seconds(time)}")
        for line, (times, values) in curves.items():
            count = np.searchsorted(times, time, side="right")
            line.set_data(times[:count], values[:count])  # type: ignore[index]
        yield blitter.frame()
        progress((index + 1) / len(view.times))


def _palette() -> Pixels:
    """Return the 256 colours of a GIF. They are fixed, so a temperature keeps its colour."""
    fade = np.linspace(0, 1, 9)[1:, None]
    lines = (style.ENSEMBLE_COLOUR, style.NODES_COLOUR, style.MARK_COLOUR)
    temperatures = colormaps[style.TEMPERATURE_COLOURS]
    colours = [
        temperatures(np.linspace(0, 1, 112))[:, :3],
        (temperatures(np.linspace(0, 1, 24))[:, :3] + 1) / 2,  # under a link
        colormaps[style.ERROR_COLOURS](np.linspace(0, 1, 69))[:, :3],
        *(1 + fade * (np.array(to_rgb(colour)) - 1) for colour in lines),
        np.linspace((0, 0, 0), (1, 1, 1), 26),
        [to_rgb(style.OFF_SITE_COLOUR)],
    ]
    return np.rint(255 * np.vstack(colours)).astype(np.uint8)
