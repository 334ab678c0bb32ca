"""Draws `MapLayers` with matplotlib. Every figure and animation draws its maps through this."""

import math
from typing import Any

import numpy as np
import shapely
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from wsnsim._core.arrays import Floats
from wsnsim._core.format import shortened
from wsnsim.geometry.linework import lines_of
from wsnsim.geometry.nodes import Nodes
from wsnsim.plotting import style
from wsnsim.plotting.figures import labels
from wsnsim.results.layers import MapLayers, MapLinks, MapZone
from wsnsim.results.slices import Slice, choose_slice, flatten

_ASPECTS = (0.25, 3.0)
"""The least and greatest height over width of a map. A site beyond them is stretched."""
SECTION_ASPECTS = (0.4, 0.6)
"""The same for a vertical section, whose two scales are expected to differ."""
_IN_KILOMETRES = 2_000
"""A site of at least so many metres across is labelled in kilometres."""
_MOST_LINKS = 30_000
"""With more, none is drawn, as they would hide the map."""
_MOST_LABELS = 60
_DOT = 3.5
"""The diameter of a sensor, in points."""
_BAR_GAP, _BAR_WIDTH, _BAR_DROP = 0.09, 0.12, 0.62
"""Of a colour bar, in inches. One below its map drops past the labels of the x axis."""
_HALO = [patheffects.withStroke(linewidth=1.8, foreground="white")]


class MapDrawing:
    """Draws a map on axes, with north up. A `detailed` one has larger symbols, and names nodes.

    Of a map with heights it draws one `plane`, by default the middle layer, and says which.
    """

    def __init__(
        self, ax: Axes, layers: MapLayers, plane: Slice | None = None, *, detailed: bool = False
    ) -> None:
        self._plane = plane or choose_slice(layers)
        whole, layers = layers, flatten(layers, self._plane)
        self._ax, self._layers, self._zoom = ax, layers, 1.8 if detailed else 1.0
        scale, linear_within = layers.scale, layers.scale.linear_within
        limits: Any = {"vmin": scale.low, "vmax": scale.high}
        norm = SymLogNorm(linear_within, **limits) if linear_within else Normalize(**limits)
        self._colours: Any = ScalarMappable(norm, style.PALETTES[scale.palette])
        if layers.outline is not None:
            self._draw_site(layers.outline)
        for index, zone in enumerate(layers.zones):
            kinds = [other.weight is None for other in layers.zones[:index]]
            self._draw_zone(zone, is_first=(zone.weight is None) not in kinds)
        if nodes := layers.nodes:
            self._draw_links(layers.spare_links, nodes, ":", 0.8)
            self._draw_links(layers.links, nodes, "-", 1.0)
            for symbol, rows in _by_symbol(nodes).items():
                self._scatter(symbol, nodes.positions[rows])
            if detailed and len(nodes) <= _MOST_LABELS:
                self._name_nodes(nodes)
        self._markers = {name: self._scatter(name, at) for name, at in layers.markers.items()}
        self._places = []
        if places := layers.places:
            for symbol, rows in _by_symbol(places).items():
                dots = self._scatter(symbol, places.positions[rows])
                dots.set(cmap=self._colours.cmap, norm=self._colours.norm)
                self._places.append((dots, rows))
        self.update(whole)
        _fit_axes(ax, layers)
        if self._plane:
            box = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1.2}
            corner: Any = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "top"}
            ax.annotate(str(self._plane), (0, 1), (3, -3), fontsize=7, bbox=box, zorder=5, **corner)
        ax.set_title(layers.title, parse_math=False)

    @property
    def artists(self) -> list[Any]:
        """What `update` changes, and all that lies over it, in the order of drawing."""
        ax = self._ax
        artists = [*ax.images, *ax.collections, *ax.texts, *ax.spines.values()]
        return sorted(artists, key=lambda artist: artist.get_zorder())

    def update(self, layers: MapLayers) -> None:
        """Show the raster, the places' values and the markers of another frame of this map."""
        layers = flatten(layers, self._plane)
        if layers.raster is not None:
            self._colours.set_data(layers.raster)
        for symbol, dots in self._markers.items():
            dots.set_offsets(layers.markers[symbol])
        for dots, rows in self._places:
            assert layers.places
            points, values = layers.places.positions[rows], layers.places.values["value"][rows]
            if layers.raster is not None:
                # Over a raster, a place with no value would seem to have the raster's.
                points, values = points[~np.isnan(values)], values[~np.isnan(values)]
                brightness = dots.to_rgba(values)[:, :3] @ (0.3, 0.6, 0.1)
                dots.set_edgecolor(np.where(brightness < 0.3, "white", "black").tolist())
            dots.set(offsets=points, array=values)

    def add_colour_bar(self, *, below: bool = False) -> None:
        """Put a labelled colour bar along the map's right edge, or `below` it, and as long."""
        ax: Any = self._ax
        scale = self._layers.scale
        inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)
        bounds, units = (_BAR_GAP, 0.0, _BAR_WIDTH, 1.0), (inches, ax.transAxes)
        if below:
            bounds, units = (0, -_BAR_DROP, 1, _BAR_WIDTH), (ax.transAxes, inches)
        bar = ax.figure.colorbar(
            self._colours,
            cax=ax.inset_axes(bounds, transform=blended_transform_factory(*units)),
            orientation="horizontal" if below else "vertical",
            label=style.with_unit(scale.label, scale.unit),
            extend="both" if scale.is_open else "neither",
        )
        if scale.linear_within:
            bar.long_axis.set_major_formatter(lambda value, _: f"{value:g}".replace("-", "−"))
            bar.minorticks_off()
        else:
            bar.ax.ticklabel_format(useOffset=False)

    def _draw_site(self, outline: shapely.Geometry) -> None:
        ax, layers = self._ax, self._layers
        ax.set_facecolor(style.OFF_SITE_COLOUR)
        if layers.raster is None or layers.grid is None:
            ax.add_patch(_patch(outline, facecolor="white", linewidth=0))
        else:
            x, y, cell, _, rise = layers.grid
            half, half_up = cell / 2, (rise or cell) / 2
            extent = (x[0] - half, x[-1] + half, y[0] - half_up, y[-1] + half_up)
            props: Any = {"origin": "lower", "extent": extent, "interpolation": "nearest"}
            cmap, norm = self._colours.cmap, self._colours.norm
            self._colours = ax.imshow(layers.raster, cmap, norm, **props)
        self._add_lines(map(shapely.get_coordinates, lines_of(outline)), "black", 0.8)
        self._draw_mounts()
        if layers.walls is not None:
            colour = "0.5" if layers.scale.palette == "temperature" else "0.15"
            walls = map(shapely.get_coordinates, lines_of(layers.walls))
            self._add_lines(walls, colour, 0.7 * math.sqrt(self._zoom), label="wall")
        if layers.doors is not None:
            doors = map(shapely.get_coordinates, lines_of(layers.doors))
            self._add_lines(doors, style.DOOR_COLOUR, self._zoom, label="door")
        for text, *point in layers.labels if self._zoom > 1 else ():
            look: Any = {"ha": "center", "va": "center", "style": "italic", "color": "0.25"}
            self._annotate(shortened(text, labels.LONGEST_NAME), point, (0, 0), 6, **look)

    def _draw_mounts(self) -> None:
        if (mounts := self._layers.mounts) is None:
            return
        parts, label = shapely.get_parts(shapely.get_parts(mounts)), "can hold a node"
        if len(lines := lines_of(parts[shapely.length(parts) > 0])):
            corners = map(shapely.get_coordinates, lines)
            self._add_lines(corners, style.MOUNT_COLOUR, 1.6 * self._zoom, label=label)
            label = ""
        if len(points := shapely.get_coordinates(parts[shapely.length(parts) == 0])):
            size = (1.4 * self._zoom * self._shrink(len(points))) ** 2
            self._ax.scatter(
                points[:, 0], points[:, 1], size, style.MOUNT_COLOUR, linewidths=0, label=label
            )

    def _draw_zone(self, zone: MapZone, *, is_first: bool) -> None:
        """Draw a zone. Only the first of its kind has an entry in the legend."""
        props: Any = {"hatch": "////", "edgecolor": style.NODES_COLOUR, "label": "no mounting"}
        if zone.weight is not None:
            props = {"ls": "--", "lw": 1.5, "edgecolor": style.HOLDOUT_COLOUR}
            props["label"] = "zone, with its weight"
            if len(corners := shapely.get_coordinates(zone.area & self._layers.outline)):
                north_west = corners[np.argmax(corners[:, 1] - corners[:, 0])]
                self._annotate(f"×{zone.weight:g}", north_west, (3, -10), 8)
        props |= {} if is_first else {"label": None}
        self._ax.add_patch(_patch(zone.area, fill=False, **props))

    def _draw_links(self, links: MapLinks | None, nodes: Nodes, dashes: str, factor: float) -> None:
        if links is None or not 0 < len(links.pairs) <= _MOST_LINKS:
            return
        ends = nodes.positions[links.pairs]
        width = 0.6 * min(self._zoom * self._shrink(0), math.sqrt(600 / len(ends))) * factor
        if links.delivery is None:
            colour = "0.45" if self._layers.raster is None else "white"
            alpha = factor * np.clip(math.sqrt(100 / len(ends)), 0.65, 0.95)
            degree = 2 * len(ends) / len(nodes)
            if self._layers.raster is not None and degree > 0.4 * len(nodes):
                alpha *= np.clip(3 / degree, 0.12, 1)  # or the lines would hide the map
            elif self._layers.raster is not None and np.bincount(links.pairs.ravel()).max() > 40:
                alpha *= 0.45  # as they would where they meet at a gateway
            self._add_lines(ends, colour, width, linestyles=dashes, alpha=alpha, label=links.label)
            return
        # Each half of a link has the colour of the messages that leave from its end.
        middles = np.broadcast_to(ends.mean(axis=1, keepdims=True), ends.shape)
        delivery = links.delivery[links.heard]
        colours = np.where(np.isnan(delivery)[:, None], 0.7, self._colours.to_rgba(delivery))
        self._add_lines(np.stack([ends, middles], axis=2)[links.heard], colours, 2 * width)

    def _name_nodes(self, nodes: Nodes) -> None:
        """The map has yet to take its shape, so its size is worked out from that of its axes."""
        outline = self._layers.outline or shapely.multipoints(nodes.positions).buffer(1)
        low, high = np.reshape(outline.bounds, (2, 2))
        width, height = np.array(self._ax.bbox.size) * 72 / self._ax.figure.dpi
        page = min(width, height / aspect_of(outline)) * np.array([1, aspect_of(outline)])
        found = labels.label_nodes(nodes, (nodes.positions - low) / (high - low) * page, page)
        for (text, (across, up)), point in zip(found, nodes.positions, strict=True):
            align = {"ha": "left" if across > 0 else "right", "va": "bottom" if up > 0 else "top"}
            offset = across * labels.STEP[0], up * labels.STEP[1]
            self._annotate(text, point, offset, labels.SIZE, **align)

    def _add_lines(self, lines: Any, colours: Any, width: float, **props: Any) -> None:
        collection = LineCollection(list(lines), colors=colours, linewidths=width, **props)
        self._ax.add_collection(collection, autolim=False)

    def _scatter(self, symbol: str, points: Floats) -> PathCollection:
        symbol_style = style.SYMBOLS[symbol]
        size = self._zoom * max(self._shrink(len(points)), symbol_style.least)
        dots = self._ax.scatter(
            points[:, 0],
            points[:, 1],
            (_DOT * symbol_style.size * size) ** 2,
            facecolors=symbol_style.colour,
            marker=symbol_style.marker,
            edgecolors=symbol_style.edge,
            linewidths=0.4 * size,
            label=symbol,
            zorder=3 + list(style.SYMBOLS).index(symbol) / 100,
        )
        # A symbol on the edge of the map is shown whole, unless others lie beyond it.
        box = shapely.envelope(self._layers.outline)
        near = box and box.buffer(box.length / 1_000)
        lie_beyond = box is not None and not shapely.intersects_xy(near, points).all()
        is_empty = not len(points)  # Matplotlib would draw one symbol in the figure's corner
        dots.set(clip_on=lie_beyond or is_empty, in_layout=False, rasterized=len(points) > 5000)
        return dots

    def _shrink(self, count: int) -> float:
        """Return the factor by which `count` symbols shrink, which is 1 unless they are crowded."""
        layers, aspect = self._layers, aspect_of(self._layers.outline)
        count = max(count, len(layers.nodes or ()), len(layers.places or ()), 1)
        return min(1.0, math.sqrt(200 / count * max(min(aspect, 1 / aspect), 0.4)))

    def _annotate(
        self, text: str, point: Any, offset: tuple[int, int], size: int, **props: Any
    ) -> None:
        props |= {"fontsize": size, "path_effects": _HALO, "parse_math": False, "zorder": 4}
        self._ax.annotate(text, point, offset, textcoords="offset points", **props)


def aspect_of(outline: shapely.Geometry | None, limits: tuple[float, float] = _ASPECTS) -> float:
    """Return a site's height over its width, kept within `limits`."""
    west, south, east, north = (0, 0, 1, 1) if outline is None else outline.bounds
    return float(np.clip((north - south) / (east - west), *limits))


def panel_size(layers: MapLayers, side: float = 2.9) -> tuple[float, float]:
    """Return the inches of a map that is one panel of several. It is at most `side` wide."""
    aspect = aspect_of(layers.outline)
    width = side / max(1.0, aspect) ** 0.7
    return width, width * aspect


def _by_symbol(nodes: Nodes) -> dict[str, np.ndarray]:
    symbols = nodes.values["symbol"]
    return {name: rows for name in style.SYMBOLS if (rows := symbols == name).any()}


def _patch(area: shapely.Geometry, **props: Any) -> PathPatch:
    parts = [shapely.geometry.polygon.orient(part) for part in shapely.get_parts(area)]
    rings = [Path(shapely.get_coordinates(ring), closed=True) for ring in shapely.get_rings(parts)]
    return PathPatch(Path.make_compound_path(*rings), **props)


def _fit_axes(ax: Axes, layers: MapLayers) -> None:
    """Stretch a narrow site, and tick each axis as densely as its length and its numbers allow."""
    if (outline := layers.outline) is None:
        ax.set_aspect("equal")
        ax.set_axis_off()
        return
    west, south, east, north = outline.bounds
    width, height, drawn = east - west, north - south, aspect_of(outline)
    true, (across_name, up_name) = height / width, layers.axes
    if up_name == "z":
        drawn = float(np.clip(true, *SECTION_ASPECTS))
    ax.set(xlim=(west, east), ylim=(south, north), aspect=drawn / true)
    metres = 1_000 if max(width, height) >= _IN_KILOMETRES else 1
    _label_axis(ax.xaxis, across_name, metres, is_stretched=drawn < true and up_name != "z")
    _label_axis(ax.yaxis, up_name, 1 if up_name == "z" else metres, drawn > true and up_name != "z")
    digits = len(f"{max(abs(west), abs(east)) / metres:.0f}") + (metres > 1 and width < 5_000)
    across = (2 if digits > 4 else 5) if drawn < 1.8 else (1 if digits > 2 else 2)
    up = 5 if drawn > 0.5 else 3 if drawn > 0.35 else 2
    ax.locator_params("x", nbins=across, steps=[1, 2, 5, 10], min_n_ticks=min(across, 2))
    ax.locator_params("y", nbins=up, steps=[1, 2, 5, 10])


def _label_axis(axis: Axis, name: str, metres: int, is_stretched: bool) -> None:
    axis.set_label_text(f"{name} ({'km' if metres > 1 else 'm'}{', stretched' * is_stretched})")
    axis.set_major_formatter(lambda at, _: f"{round(at / metres, 9) + 0:.12g}".replace("-", "−"))
