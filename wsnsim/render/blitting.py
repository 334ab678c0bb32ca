"""Redraws only what moves in a figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.text import Text

from wsnsim.render.video import Pixels


class Blitter:
    """Fixes a figure's layout, and draws all but the `moving` artists once, at the first frame."""

    def __init__(self, figure: Figure, moving: Sequence[Any]) -> None:
        self._figure, self._moving, self._background = figure, moving, None
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        for artist in moving:
            artist.set_animated(True)

    def frame(self) -> Pixels:
        """Return the RGBA pixels of the figure as it is now. The next frame overwrites them."""
        canvas: Any = self._figure.canvas
        if self._background is None:
            # Axes draw their titles even when those are animated.
            texts = {text: text.get_text() for text in self._moving if isinstance(text, Text)}
            for text in texts:
                text.set_text("")
            canvas.draw()
            for text, words in texts.items():
                text.set_text(words)
            self._background = canvas.copy_from_bbox(self._figure.bbox)
        canvas.restore_region(self._background)
        for artist in self._moving:
            self._figure.draw_artist(artist)
        return np.asarray(canvas.buffer_rgba())
