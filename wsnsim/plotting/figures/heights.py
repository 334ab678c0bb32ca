"""The figure of a site with heights: its maps side by side, layer by layer, over a section."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from wsnsim.plotting import style
from wsnsim.plotting.figures.layout import PanelFigure
from wsnsim.plotting.figures.maps import MapDrawing, panel_size
from wsnsim.results.layers import MapLayers
from wsnsim.results.slices import Slice, heights_in, section_of

_MOST_ROWS = 8
_PANEL = 2.7
"""Inches across."""


def layers_figures(*maps: MapLayers) -> dict[str, Figure]:
    """Return the figure "layers", with a column for each of `maps`. A flat site has none."""
    return {"layers": _layers_figure(maps)} if heights_in(maps[0]) else {}


def _layers_figure(maps: Sequence[MapLayers]) -> Figure:
    """Draw the highest layer at the top. A dashed line on each shows where the section is."""
    heights, section = heights_in(maps[0]), section_of(*maps)
    shown = np.unique(np.linspace(0, len(heights) - 1, _MOST_ROWS).round().astype(int))
    planes = [*(Slice("z", heights[row]) for row in shown[::-1]), section]
    figure, (width, height) = PanelFigure(), panel_size(maps[0], _PANEL)
    axes = np.array([figure.add_row(len(maps), width, max(width, height)) for _ in planes])
    for layers, column in zip(maps, axes.T, strict=True):
        for ax, plane in zip(column, planes, strict=True):
            drawing = MapDrawing(ax, replace(layers, title=""), plane)
            if plane is not section:
                rule = ax.axhline if section.axis == "y" else ax.axvline
                rule(section.at, color=style.MARK_COLOUR, linewidth=0.7, linestyle="--")
            if ax not in axes[:, 0]:
                ax.set(ylabel="", yticklabels=[])
            if ax not in column[-1 - (section.axis == "x") :]:
                ax.set(xlabel="", xticklabels=[])
        column[0].set_title(layers.title, parse_math=False)
        drawing.add_colour_bar(below=True)
    return figure.pack()
