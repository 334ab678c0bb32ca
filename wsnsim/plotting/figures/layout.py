"""A figure that takes its size from its panels, so that maps of any shape leave no empty space."""

from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from wsnsim.plotting.figures.fonts import add_fallback_fonts

_MARGIN, _ROW_GAP, _COLUMN_GAP = 0.1, 0.14, 0.2
_OVERHANG = 0.25
"""The inches right of a widened chart, for half of its last tick's label."""


class _Panel(NamedTuple):
    """Axes, and the inches that they and their labels cover from their top left corner."""

    ax: Axes
    frame: Bbox
    whole: Bbox


class PanelFigure(Figure):
    """Rows of panels whose sizes are in inches. Fill them, and then `pack` them.

    Matplotlib's layouts share out a given size. They leave gaps around axes of a fixed shape, and
    measure every label several times.
    """

    def __init__(self, dpi: float = 200) -> None:
        super().__init__(figsize=(1, 1), dpi=dpi)
        self.set_layout_engine("none")
        self._agg = FigureCanvasAgg(self)
        self._rows: list[list[Axes]] = []

    def add_row(self, count: int, width: float, height: float) -> list[Axes]:
        """Add panels below the others. A map shrinks to its shape, and a chart fills its column."""
        self._rows.append([self.add_axes((0, 0, width, height)) for _ in range(count)])
        return self._rows[-1]

    def pack(self, column_gap: float = _COLUMN_GAP) -> Self:
        """Put the panels side by side, under any title and over any legend, and fit the figure."""
        add_fallback_fonts(self)
        rows = [[self._measure(ax) for ax in row] for row in self._rows]
        count = max(map(len, rows))
        spanning = [row[0] for row in rows if len(row) == 1 and _is_chart(row[0].ax)]
        lefts, rights, across = [], [], -column_gap
        for index in range(count):
            column = [row[index] for row in rows if index < len(row)]
            lefts.append(across + column_gap - min(panel.whole.x0 for panel in column))
            own = [panel for panel in column if panel not in spanning] or column
            rights.append(across := lefts[-1] + max(panel.whole.x1 for panel in own))
        across = max([across, *(lefts[0] + panel.whole.x1 for panel in spanning)])

        titles, legends = (
            [np.divide(each.get_window_extent().size, self.dpi) for each in artists]
            for artists in (self.texts, self.legends)
        )
        width = max([across, *(size[0] for size in titles + legends)]) + 2 * _MARGIN
        indent = (width - across) / 2
        up = _MARGIN + sum(size[1] + _ROW_GAP / 2 for size in legends)
        boxes = {}
        for row in reversed(rows):
            top = up - min(panel.whole.y0 for panel in row)
            up = top + max(panel.whole.y1 for panel in row) + _ROW_GAP
            for panel, left, right in zip(row, lefts, rights, strict=False):
                wide, tall = panel.frame.size
                if _is_chart(panel.ax):
                    overhang = max(panel.whole.x1 - wide, _OVERHANG)
                    wide = max(wide, (across if panel in spanning else right) - left - overhang)
                boxes[panel.ax] = indent + left, top - tall, wide, tall
        height = up - _ROW_GAP + sum(size[1] + _ROW_GAP for size in titles) + _MARGIN

        self.set_size_inches(width, height)
        for ax, (x, y, wide, tall) in boxes.items():
            ax.set_position((x / width, y / height, wide / width, tall / height))
        for title in self.texts:
            title.set_y(1 - _MARGIN / height)
        return self

    def _measure(self, ax: Axes) -> _Panel:
        legend = ax.get_legend()
        beside = [*ax.child_axes, *ax.texts, *([legend] if legend else [])]
        whole = ax.get_tightbbox(self._agg.get_renderer(), bbox_extra_artists=beside)
        assert whole is not None
        corner = ax.bbox.x0, ax.bbox.y1
        frame, whole = (Bbox((box.get_points() - corner) / self.dpi) for box in (ax.bbox, whole))
        return _Panel(ax, frame, whole)


def _is_chart(ax: Axes) -> bool:
    return ax.get_aspect() == "auto"
