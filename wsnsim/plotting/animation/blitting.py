"""Redraws only what moves in a figure."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from wsnsim._core.arrays import Ints
from wsnsim._core.monitor import Monitor
from wsnsim.plotting.animation.video import Pixels


class AnimationSpec(NamedTuple):
    """A figure whose layout is fixed, and how it changes from frame to frame."""

    figure: Figure
    moving: Sequence[Any]
    """The artists that change, and any that lie over those, in the order of drawing."""
    length: int
    show: Callable[[int], None]
    """Gives the artists their values for one frame."""


def blit_frames(spec: AnimationSpec, monitor: Monitor) -> Iterator[Pixels]:
    """Yield the RGBA pixels of each frame. Each array is overwritten by the next."""
    canvas: Any = spec.figure.canvas
    background = _background(spec)
    pixels = np.asarray(canvas.buffer_rgba())
    painters = [
        _raster_painter(artist, pixels)
        if isinstance(artist, AxesImage)
        else partial(spec.figure.draw_artist, artist)
        for artist in spec.moving
    ]
    for index in range(spec.length):
        spec.show(index)
        canvas.restore_region(background)
        for paint in painters:
            paint()
        yield pixels
        monitor.checkpoint((index + 1) / spec.length)


def _background(spec: AnimationSpec) -> object:
    """Draw all that stays, and return a copy of it."""
    canvas: Any = spec.figure.canvas
    for artist in spec.moving:
        artist.set_animated(True)
    # Axes draw their titles even when those are animated.
    texts = {text: text.get_text() for text in spec.moving if isinstance(text, Text)}
    for text in texts:
        text.set_text("")
    canvas.draw()
    for text, words in texts.items():
        text.set_text(words)
    return canvas.copy_from_bbox(spec.figure.bbox)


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
