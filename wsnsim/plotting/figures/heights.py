"""The figure of a site with heights: its maps side by side, layer by layer, over a section."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wsnsim.plotting import style
from wsnsim.plotting.figures.layout import PanelFigure
from wsnsim.plotting.figures.maps import MapDrawing, panel_size
from wsnsim.results.layers import MapLayers
from wsnsim.results.slices import Slice, heights_in, section_of

_MOST_ROWS = 8
_MOST_COLUMNS = 3
_PANEL = 2.7
"""Inches across."""
_Size = tuple[float, float]


def layers_figures(*maps: MapLayers) -> dict[str, Figure]:
    """Return the figure "layers", in which several `maps` are columns. A flat site has none."""
    return {"layers": _layers_figure(maps)} if heights_in(maps[0]) else {}


def _layers_figure(maps: Sequence[MapLayers]) -> Figure:
    """Draw the highest layer first. A dashed line on each shows where the section is."""
    heights, section = heights_in(maps[0]), section_of(*maps)
    shown = np.unique(np.linspace(0, len(heights) - 1, _MOST_ROWS).round().astype(int))
    planes = [*(Slice("z", heights[row]) for row in shown[::-1]), section]
    figure, (width, height) = PanelFigure(), panel_size(maps[0], _PANEL)
    size = width, max(width, height)
    if len(maps) == 1:
        _fill_rows(figure, maps[0], planes, size)
    else:
        _fill_columns(figure, maps, planes, size)
    return figure.pack()


def _fill_rows(figure: PanelFigure, layers: MapLayers, planes: list[Slice], size: _Size) -> None:
    """Wrap one map's planes into rows, since a single column would be too tall to read."""
    across = math.ceil(len(planes) / math.ceil(len(planes) / _MOST_COLUMNS))
    for start in range(0, len(planes), across):
        row = planes[start : start + across]
        for ax, plane in zip(figure.add_row(len(row), *size), row, strict=True):
            drawing = _draw(ax, layers, plane, planes[-1])
            if not start and plane is row[-1]:
                drawing.add_colour_bar()


def _fill_columns(
    figure: PanelFigure, maps: Sequence[MapLayers], planes: list[Slice], size: _Size
) -> None:
    axes, section = np.array([figure.add_row(len(maps), *size) for _ in planes]), planes[-1]
    for layers, column in zip(maps, axes.T, strict=True):
        for ax, plane in zip(column, planes, strict=True):
            drawing = _draw(ax, layers, plane, section)
            if ax not in axes[:, 0]:
                ax.set(ylabel="", yticklabels=[])
            if ax not in column[-1 - (section.axis == "x") :]:
                ax.set(xlabel="", xticklabels=[])
        column[0].set_title(layers.title, parse_math=False)
        drawing.add_colour_bar(below=True)


def _draw(ax: Axes, layers: MapLayers, plane: Slice, section: Slice) -> MapDrawing:
    drawing = MapDrawing(ax, replace(layers, title=""), plane)
    if plane is not section:
        rule = ax.axhline if section.axis == "y" else ax.axvline
        rule(section.at, color=style.MARK_COLOUR, linewidth=0.7, linestyle="--")
    return drawing
