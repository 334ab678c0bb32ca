"""Animations, as GIF or MP4. Only what moves is redrawn, and ffmpeg takes one frame at a time."""

import errno
import itertools
import math
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import imageio_ffmpeg
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from wsnsim._core.arrays import Ints, NodeId
from wsnsim._core.errors import InputError, WsnsimError
from wsnsim._core.format import shortened
from wsnsim._core.monitor import Monitor
from wsnsim.plotting import style
from wsnsim.plotting.figures.curves import move_legend_below, show_curves
from wsnsim.plotting.figures.log import LogTimeline, log_grid, show_map
from wsnsim.plotting.figures.run import MapPanels, panel_grid, panels_for
from wsnsim.results.layers import MapRequest, Scale, log_error_scale, temperature_scale
from wsnsim.results.mapping.mapped_log import MappedLog
from wsnsim.results.result import Result
from wsnsim.results.runs.clock import title_at
from wsnsim.results.runs.estimates import EstimateSeries, estimates_of, has_estimates, truth_moves
from wsnsim.results.slices import choose_slice, heights_in, section_of
from wsnsim.results.storage.atomic import require_writable, writing
from wsnsim.results.storage.output import protect

DPI = {".gif": 100, ".mp4": 150}
_MOST_LOG_FRAMES = {".gif": 240, ".mp4": 1_500}
Pixels = NDArray[np.uint8]

_LAST_FRAME_SECONDS = 2


class AnimationSpec(NamedTuple):
    """A figure whose layout is fixed, and how it changes from frame to frame."""

    figure: Figure
    moving: Sequence[Any]
    """The artists that change, and any that lie over those, in the order of drawing."""
    length: int
    show: Callable[[int], None]
    """Gives the artists their values for one frame."""


def save_animation(
    result: Result, path: Path, node: NodeId | None, z: float | None, fps: float, monitor: Monitor
) -> None:
    """Write a run or a mapped log as a GIF or an MP4. Of its layers, it has that nearest to `z`."""
    if z is not None and "z" not in result.data.dims:
        raise InputError("this result has no layers at heights; leave `z` out")
    if isinstance(result, MappedLog):
        result.map_layers(MapRequest(node=node))  # refuses a node
    elif not has_estimates(result):
        raise InputError("this run estimated nothing, so there is nothing to animate; use `plot`")
    if (kind := path.suffix.lower()) not in DPI:
        raise InputError(
            f"{path} is not a type of video that can be written; end it in .gif or .mp4"
        )
    if not 0.1 <= fps <= 50:
        raise InputError(f"`fps` = {fps} is out of range; use 0.1 to 50 frames a second")
    require_writable(path.parent)
    protect(path.parent, [path.name])
    with style.house_style():
        if isinstance(result, MappedLog):
            spec = log_animation(result, _MOST_LOG_FRAMES[kind], DPI[kind], z)
        else:
            spec = run_animation(result, estimates_of(result, node), DPI[kind], z)
        write_video(path, blit_frames(spec, monitor), fps)


def run_animation(
    result: Result, series: EstimateSeries, dpi: float, z: float | None = None
) -> AnimationSpec:
    """Return the truth, the estimate, its error and the moving curve, at each frame of `series`."""
    panels, first = panels_for(result, series, z=z), series.snapshot(0)
    figure, (truth_ax, estimate_ax, *cuts, error_ax, curve_ax) = panel_grid(result, panels.size)
    figure.set_dpi(dpi)
    truth = panels.network(truth_ax, first)
    estimate = panels.estimate(estimate_ax, first)
    scale = log_error_scale(result.summary["unit"], (snapshot.error for snapshot in series))
    error = panels.error(error_ax, first, scale)
    error_ax.set_title("Error")
    last = series.snapshot(len(series.times) - 1)
    sections = panels.sections(cuts, last) if cuts and isinstance(panels, MapPanels) else []
    titles = [title_at(result, series.title, time) for time in series.times.tolist()]
    title = estimate_ax.set_title(max(titles, key=len), parse_math=False)
    curves = {line: line.get_data() for line in show_curves(curve_ax, result, series)}
    move_legend_below(curve_ax)
    figure.pack()
    fixed = f"{series.title} at "
    clock = _split_off(title, fixed) if title.get_text().startswith(fixed) else title
    for line, points in curves.items():
        curve_ax.plot(*points, color=line.get_color(), alpha=0.2, scalex=False, scaley=False)
        line.set(marker="o", markersize=4, markevery=[-1], clip_on=False)
    moving = [estimate, error, *sections] + [truth] * (
        truth_moves(result) or "event" in result.data.dims
    )

    def show(index: int) -> None:
        snapshot = series.snapshot(index)
        for panel in moving:
            panel.update(snapshot)
        clock.set_text(titles[index].removeprefix(fixed))
        for line, (times, values) in curves.items():
            count = np.searchsorted(times, snapshot.time, side="right")
            line.set_data(times[:count], values[:count])  # type: ignore[index]

    lines = sorted(curves, key=lambda line: line.get_zorder())
    artists = [clock, *lines, *(artist for panel in moving for artist in panel.artists)]
    return AnimationSpec(figure, artists, len(series.times), show)


def _split_off(title: Any, start: str) -> Text:
    """Leave a title its `start`, and return the rest, so that a frame draws fewer letters."""
    ax, whole = title.axes, title.get_window_extent()
    look: Any = {"font": title.get_font_properties(), "transform": title.get_transform()}
    rest = ax.text(0, 1, title.get_text().removeprefix(start), parse_math=False, **look)
    pixels = np.array([whole.x0, whole.x1 - rest.get_window_extent().width])
    left, seam = (pixels - ax.bbox.x0) / ax.bbox.width
    title.set(text=start, x=left, ha="left")
    rest.set_x(seam)
    return rest


def log_animation(
    result: MappedLog, most_frames: int, dpi: float, z: float | None = None
) -> AnimationSpec:
    """Return a log's maps, and their differences from the site's mean, over the readings."""
    estimates, readings = result.data.estimate.values, result.data.reading.values
    first, timeline, unit = result.estimate_map(0), LogTimeline(result), result.summary["unit"]
    figure, axes, below = log_grid(first, 1)
    figure.set_dpi(dpi)
    scale = temperature_scale(unit, estimates, np.nanpercentile(readings, [0.5, 99.5]))
    spread = float(np.nanpercentile(np.abs(readings - timeline.means[:, None]), 98)) or 1.0
    around_mean = Scale("difference", unit, -spread, spread, "diverging", is_open=True)
    planes = [choose_slice(first, z=z), *([section_of(first)] if heights_in(first) else [])]
    panels = {"Temperature": scale, "Difference from the site's mean": around_mean}
    drawings = [
        show_map(ax, replace(first, scale=panels[name]), name if plane is planes[0] else "", plane)
        for ax, (plane, name) in zip(axes, itertools.product(planes, panels), strict=True)
    ]
    timeline.draw(below)
    title = figure.suptitle(result.time_label(0), fontsize=12)
    cursor = below.axvline(timeline.x[0], color=style.NODES_COLOUR, clip_on=False)
    figure.pack()
    shown = range(0, len(estimates), math.ceil(len(estimates) / most_frames))

    def show(frame: int) -> None:
        index = shown[frame]
        for drawing, offset in zip(drawings, itertools.cycle([0, timeline.means[index]])):
            sensors = first.places and first.places.with_values(value=readings[index] - offset)
            drawing.update(replace(first, raster=estimates[index] - offset, places=sensors))
        title.set_text(result.time_label(index))
        cursor.set_xdata([timeline.x[index]] * 2)

    artists = [title, cursor, *(artist for drawing in drawings for artist in drawing.artists)]
    return AnimationSpec(figure, artists, len(shown), show)


def blit_frames(spec: AnimationSpec, monitor: Monitor) -> Iterator[Pixels]:
    """Yield the RGBA pixels of each frame. Each array is overwritten by the next."""
    canvas: Any = spec.figure.canvas
    for artist in spec.moving:
        artist.set_animated(True)
        # Axes draw their titles even when those are animated. `show` gives them their text back.
        if type(artist) is Text:
            artist.set_text("")
    canvas.draw()
    background = canvas.copy_from_bbox(spec.figure.bbox)
    pixels = np.asarray(canvas.buffer_rgba())
    updaters = [_painter(artist, pixels) for artist in spec.moving]
    for index in range(spec.length):
        spec.show(index)
        canvas.restore_region(background)
        for update in updaters:
            update()
        yield pixels
        monitor.checkpoint((index + 1) / spec.length)


def _painter(artist: Any, pixels: Pixels) -> Callable[[], None]:
    """Return the quickest way to draw `artist` again."""
    if isinstance(artist, AxesImage):
        return _raster_painter(artist, pixels)
    if isinstance(artist, LineCollection):
        return _overlay_painter(artist, pixels)
    return partial(artist.figure.draw_artist, artist)


def _overlay_painter(lines: Any, pixels: Pixels) -> Callable[[], None]:
    """Return a function that blends lines which never change, such as links, over `pixels`."""
    pixels[:] = 0
    lines.figure.draw_artist(lines)
    flat = pixels.reshape(-1, 4)
    covered = np.flatnonzero(flat[:, 3])
    opacity = flat[covered, 3:] / np.float32(255)
    ink, clear = flat[covered, :3] * opacity + 0.5, 1 - opacity

    def paint() -> None:
        flat[covered, :3] = ink + clear * flat[covered, :3]

    return paint


def _raster_painter(image: AxesImage, pixels: Pixels) -> Callable[[], None]:
    """Return a function that paints a map, whose first row is south, straight into `pixels`.

    Matplotlib would work out each pixel's cell afresh for every frame, and colour it by itself.
    """
    extent = image.get_window_extent()
    shown = Bbox.intersection(extent, image.axes.bbox) or Bbox.unit().shrunk(0, 0)
    left, bottom, right, top = np.rint(shown.extents).astype(int)
    height, width = image.get_size()
    rows, row_of = _cells_under(np.arange(bottom, top)[::-1], extent.y0, extent.y1, height)
    columns, column_of = _cells_under(np.arange(left, right), extent.x0, extent.x1, width)
    window = pixels.view(np.uint32)[len(pixels) - top : len(pixels) - bottom, left:right, 0]

    def paint() -> None:
        values: Any = image.get_array()
        colours = np.ascontiguousarray(image.to_rgba(values[np.ix_(rows, columns)], bytes=True))
        spread = colours.view(np.uint32)[..., 0].take(column_of, 1).take(row_of, 0)
        np.copyto(window, spread, where=spread != 0)  # a cell with no value is transparent

    return paint


def _cells_under(pixels: Ints, start: float, end: float, count: int) -> tuple[Ints, Ints]:
    """Return those of `count` cells that show along one axis, and each pixel's place among them."""
    cells = ((pixels + 0.5 - start) / (end - start) * count).astype(np.int64)
    return np.unique(cells.clip(0, count - 1), return_inverse=True)


def write_video(path: Path, frames: Iterator[Pixels], fps: float) -> None:
    """Encode RGBA `frames`. If that fails, `path` is left as it was."""
    first = next(frames)
    height, width = first.shape[:2]
    with tempfile.TemporaryDirectory() as scratch, writing(path) as staged:
        command = [_ffmpeg(path), "-loglevel", "error", "-f", "rawvideo", "-pixel_format", "rgba"]
        command += ["-video_size", f"{width}x{height}", "-framerate", str(fps), "-i", "pipe:"]
        command += [*encoding(path, Path(scratch)), f"file:{staged}"]
        log = Path(scratch) / "log"
        with log.open("wb") as errors:
            try:
                encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors)
            except OSError as error:
                raise _failure(path, f"{command[0]} cannot be run ({error.strerror})") from None
        assert encoder.stdin is not None
        # If the pipe breaks, ffmpeg has failed, and its log says why.
        with suppress(BrokenPipeError), encoder:
            for frame in itertools.chain([first], frames):
                encoder.stdin.write(frame.data)
        if encoder.returncode or not (staged.exists() and staged.stat().st_size):
            said = " ".join(log.read_text(errors="replace").split())
            _require_room(encoder.returncode, said)
            raise _failure(path, f"{command[0]} {_ending(encoder.returncode, said)}")


def _require_room(status: int, said: str) -> None:
    """Raise the system's error if ffmpeg ran out of room, which another ffmpeg would not mend."""
    if -status == getattr(signal, "SIGXFSZ", None):
        said = os.strerror(errno.EFBIG)
    for code in errno.ENOSPC, errno.EDQUOT, errno.EFBIG:
        if os.strerror(code) in said:
            raise OSError(code, said)


def _ending(status: int, said: str) -> str:
    """Return how ffmpeg ended, with the start of what it `said`, where the cause comes first."""
    how = f"was stopped by signal {-status}" if status < 0 else f"failed with status {status}"
    return (how if status else "wrote nothing") + f" ({shortened(said, 400)})" * bool(said)


def _failure(path: Path, cause: str) -> WsnsimError:
    return WsnsimError(
        f"{path} was not written, since {cause}; install ffmpeg, and set IMAGEIO_FFMPEG_EXE to "
        "its path"
    )


def encoding(path: Path, scratch: Path) -> list[str]:
    """Return ffmpeg's options for the type of `path`. They may name a file put in `scratch`."""
    if path.suffix.lower() == ".mp4":
        even = "pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white"  # H.264 takes no odd sizes
        hold = f"tpad=stop_mode=clone:stop_duration={_LAST_FRAME_SECONDS}"
        return [
            *("-vf", f"{even},{hold}", "-codec:v", "libx264", "-preset", "veryfast", "-crf", "18"),
            *("-pix_fmt", "yuv420p", "-movflags", "+faststart", "-f", "mp4"),
        ]
    (scratch / "palette").write_bytes(_palette().tobytes())
    return [
        *("-f", "rawvideo", "-pixel_format", "rgb24", "-video_size", "16x16"),
        *("-i", f"file:{scratch / 'palette'}", "-filter_complex", "paletteuse=dither=none"),
        *("-final_delay", str(100 * _LAST_FRAME_SECONDS), "-f", "gif"),
    ]


def _palette() -> Pixels:
    """Return the 256 colours of a GIF. They are fixed, so a temperature keeps its colour."""
    fade = np.linspace(0, 1, 7)[1:, None]
    lines = (style.ENSEMBLE_COLOUR, style.NODES_COLOUR, style.MARK_COLOUR, style.HOLDOUT_COLOUR)
    temperatures = style.PALETTES["temperature"]
    colours = [
        temperatures(np.linspace(0, 1, 112))[:, :3],
        (temperatures(np.linspace(0, 1, 24))[:, :3] + 1) / 2,  # under a link
        style.PALETTES["diverging"](np.linspace(0, 1, 69))[:, :3],
        *(1 + fade * (np.array(to_rgb(colour)) - 1) for colour in lines),
        np.linspace((0, 0, 0), (1, 1, 1), 25),
        [to_rgb(style.OFF_SITE_COLOUR), to_rgb(style.OUTAGE_COLOUR)],
    ]
    return np.rint(255 * np.vstack(colours)).astype(np.uint8)


def _ffmpeg(path: Path) -> str:
    try:
        return imageio_ffmpeg.get_ffmpeg_exe()
    except RuntimeError:
        raise _failure(path, "no ffmpeg was found that runs on this system") from None
