"""Heatmaps of a site, and the network drawn over them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

from wsnsim._core.arrays import Floats
from wsnsim.plotting import style
from wsnsim.results.plan import Plan
from wsnsim.results.result import Result

_SHAPES = (0.25, 3.0)
"""The least and greatest height over width of a map. A site beyond them is stretched."""
_IN_KILOMETRES = 2_000
"""The metres across from which a site is labelled so."""


def show_map(
    ax: Axes, result: Result | Plan, grid: Floats, scale: Normalize, colours: str
) -> AxesImage:
    """Draw `grid`, shape (y, x), with north up, inside the site's outline."""
    data, half = result.data, result.data.attrs["cell"] / 2
    x, y = data.x.values, data.y.values
    extent = (x[0] - half, x[-1] + half, y[0] - half, y[-1] + half)
    image = ax.imshow(grid, colours, scale, origin="lower", extent=extent, interpolation="nearest")
    outline = shapely.from_wkt(data.attrs["outline"])
    show_shape(ax, outline, colors="black", linewidths=0.8)
    if walls := data.attrs.get("walls"):
        show_shape(ax, shapely.from_wkt(walls), colors="0.5", linewidths=0.7)
    west, south, east, north = outline.bounds
    ax.set(xlim=(west, east), ylim=(south, north))
    ax.set_facecolor(style.OFF_SITE_COLOUR)
    _fit_axes(ax, east - west, north - south)
    return image


def show_ground(ax: Axes, result: Result) -> None:
    """Draw the site with nothing on it."""
    outline, data = shapely.from_wkt(result.data.attrs["outline"]), result.data
    inside = shapely.intersects_xy(outline, data.x.values[None, :], data.y.values[:, None])
    show_map(ax, result, np.where(inside, 0.0, np.nan), Normalize(0, 1), "Greys")


def show_shape(ax: Axes, shape: Any, **looks: Any) -> None:
    """Draw the lines and rings of a shapely geometry."""
    lines = [shapely.get_coordinates(line) for line in strokes_of(shape)]
    ax.add_collection(LineCollection(lines, **looks), autolim=False)


def strokes_of(shape: Any) -> np.ndarray:
    """Return the lines of a shapely geometry, and the rings of its polygons."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    solid = shapely.get_dimensions(parts) == 2
    return np.concatenate([parts[~solid], shapely.get_rings(parts[solid])])


def _fit_axes(ax: Axes, width: float, height: float) -> None:
    """Stretch a sliver, and tick each axis as densely as its length and its numbers allow."""
    shape = height / width
    drawn = min(max(shape, _SHAPES[0]), _SHAPES[1])
    ax.set_aspect(drawn / shape)
    unit, metres = ("km", 1_000) if max(width, height) >= _IN_KILOMETRES else ("m", 1)
    for name, axis, stretched in ("x", ax.xaxis, drawn < shape), ("y", ax.yaxis, drawn > shape):
        axis.set_label_text(f"{name} ({unit}{', stretched' if stretched else ''})")
        axis.set_major_formatter(
            lambda at, _: f"{round(at / metres, 9) + 0:.12g}".replace("-", "−")
        )
    digits = len(f"{max(map(abs, ax.get_xlim())) / metres:.0f}") + (metres > 1 and width < 5_000)
    across = (2 if digits > 4 else 5) if drawn < 1.8 else (1 if digits > 2 else 2)
    ax.locator_params("x", nbins=across, steps=[1, 2, 5, 10], min_n_ticks=min(across, 2))
    ax.locator_params(
        "y", nbins=5 if drawn > 0.5 else 3 if drawn > 0.35 else 2, steps=[1, 2, 5, 10]
    )


def add_colour_bar(image: AxesImage, axes: Any, result: Result, label: str, extend: str) -> None:
    """Put a labelled colour bar beside one or more axes."""
    label = style.with_unit(label, result.summary["unit"])
    bar = image.axes.figure.colorbar(
        image, ax=axes, label=label, extend=extend, pad=0.03, panchor=False
    )
    if isinstance(image.norm, SymLogNorm):
        bar.ax.yaxis.set_major_formatter(lambda value, _: f"{value:g}".replace("-", "−"))
        bar.minorticks_off()


def show_network(ax: Axes, result: Result) -> None:
    """Draw the links, and the nodes: grey if they have no sensor."""
    data, size = result.data, dot_size(result)
    show_links(ax, result, "white")
    dots: Any = {"edgecolors": "black", "linewidths": 0.4 * size, "clip_on": False, "zorder": 3}
    colours = np.where(data.node_role == "sensor", "white", "0.6")
    many = data.node.size > 5000
    ax.scatter(data.node_x, data.node_y, 12 * size**2, colours, rasterized=many, **dots)
    show_base(ax, result)


def show_links(ax: Axes, result: Result, colour: str) -> None:
    """Draw the links, unless they are too many."""
    data = result.data
    if data.sizes["link"] <= style.MOST_LINKS:
        width = 0.6 * min(dot_size(result), math.sqrt(1000 / max(data.sizes["link"], 1)))
        segments = list(np.column_stack([data.node_x, data.node_y])[data.link_nodes.values])
        links = LineCollection(segments, colors=colour, linewidths=width, alpha=0.65)
        ax.add_collection(links, autolim=False)


def show_base(ax: Axes, result: Result) -> None:
    """Mark the base station, if it has a part to play."""
    base = result.data[["node_x", "node_y", "node_role"]].sel(node=result.summary["base"])
    if result.summary["protocol"] == "sink" or base.node_role == "base":
        looks: Any = {"markerfacecolor": "white", "markeredgecolor": "black", "markersize": 10}
        ax.plot(base.node_x, base.node_y, "*", markeredgewidth=0.6, zorder=5, **looks)


def show_outages(ax: Axes, result: Result) -> Callable[[float], None]:
    """Return a function that crosses out the nodes that are off at a frame's time."""
    data = result.data
    looks: Any = {"markersize": 6 * max(dot_size(result), 0.5), "markeredgewidth": 0.5, "zorder": 6}
    crosses = ax.plot(
        [], [], "X", color=style.OUTAGE_COLOUR, markeredgecolor="white", clip_on=False, **looks
    )[0]
    crosses.set_in_layout(False)

    def show(time: float) -> None:
        frame = max(np.searchsorted(data.frame_time.values, time, side="right") - 1, 0)
        off = ~data.frame_node_on.values[frame]
        crosses.set_data(data.node_x.values[off], data.node_y.values[off])

    return show


def dot_size(result: Result) -> float:
    """Return the size for a node's dot, which is 1 unless they are crowded."""
    sizes = result.data.sizes
    shape = sizes["y"] / sizes["x"]
    return min(1.0, math.sqrt(200 / sizes["node"] * max(min(shape, 1 / shape), 0.4)))


def mark_node(ax: Axes, position: tuple[float, float]) -> Line2D:
    """Mark the node whose map is shown."""
    looks: Any = {"markerfacecolor": style.MARK_COLOUR, "markeredgecolor": "black", "markersize": 7}
    return ax.plot(*position, "o", zorder=4, clip_on=False, **looks)[0]


def map_shape(result: Result) -> float:
    """Return a height over width for a panel that suits the site, and is never a sliver."""
    return min(max(result.data.sizes["y"] / result.data.sizes["x"], 0.4), 1.4)
