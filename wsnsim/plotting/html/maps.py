"""Serialises `MapLayers` for scripts/map.js, with each layer thinned to a bounded size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import shapely

from wsnsim._core.arrays import Floats, Ints
from wsnsim.geometry.heights import has_z
from wsnsim.geometry.linework import lines_of
from wsnsim.geometry.nodes import Nodes
from wsnsim.plotting import style
from wsnsim.plotting.html.page import Data, id_labels, pack, subsample, thinning
from wsnsim.results.layers import CellGrid, MapLayers, MapLinks, Scale
from wsnsim.results.slices import OF_NODES, from_above, heights_in, nearest_layer

MOST_PLACES = 500
_MOST_NODES = 2_000
_MOST_LINKS = 20_000
_MOST_CORNERS = 4_000


@dataclass(frozen=True)
class CellSample:
    """The cells that a page keeps: the middle one of each block, so every value is a real one."""

    rows: Ints
    columns: Ints
    stride: int
    layers: int

    @classmethod
    def of(cls, grid: CellGrid, most: int) -> Self:
        sizes, layers = (len(grid.y), len(grid.x)), 1 if grid.z is None else len(grid.z)
        most = max(most // layers, 1)
        stride = max(1, math.isqrt(math.prod(sizes) // most))
        while math.prod(-(-size // stride) for size in sizes) > most:
            stride += 1
        rows, columns = (np.minimum(np.arange(0, n, stride) + stride // 2, n - 1) for n in sizes)
        return cls(rows, columns, stride, layers)

    @property
    def size(self) -> int:
        return self.layers * len(self.rows) * len(self.columns)

    @property
    def thinned(self) -> list[str]:
        return [f"one cell in {self.stride} along each side"] if self.stride > 1 else []

    def pick(self, grids: Floats) -> Floats:
        """Thin grids of shape (..., y, x)."""
        return grids[..., self.rows[:, None], self.columns]


class PageMap(NamedTuple):
    """A map as a page's script takes it."""

    data: Data
    node_rows: Ints
    """Of the nodes that were kept."""
    thinned: list[str]
    """In words, what was kept of each layer but the raster, where that is not all."""


def serialise(layers: MapLayers, cells: CellSample | None, first: Sequence[int] = ()) -> PageMap:
    """Return a map with some `cells`. The nodes in the rows `first` are kept before any others."""
    whole, layers = layers, _in_plan(layers)
    nodes, links = layers.nodes or Nodes(()), layers.links or MapLinks(np.empty((0, 2), int))
    node_rows, link_rows = _sample_network(len(nodes), links.pairs, first)
    thinned = thinning(len(node_rows), len(nodes), "nodes")
    thinned += thinning(len(link_rows), len(links.pairs), "links")
    degrees = np.bincount(links.pairs.ravel(), minlength=len(nodes))
    markers, places = {}, None
    for symbol, points in layers.markers.items():
        rows = subsample(len(points), _MOST_NODES)
        own_layer = {} if symbol in OF_NODES else _layer_of(whole, whole.markers[symbol][rows])
        markers[symbol] = _points(points[rows]) | own_layer
        thinned += thinning(_MOST_NODES, len(points), f"{symbol}s")
    if layers.places and whole.places:
        rows = subsample(len(layers.places), MOST_PLACES)
        places = _named_points(layers.places.take(rows))
        places |= _layer_of(whole, whole.places.positions[rows])
        thinned += thinning(MOST_PLACES, len(layers.places), "places")
    raster = cells.pick(layers.raster) if cells and layers.raster is not None else None
    kept = _named_points(nodes.take(node_rows)) if nodes else {}
    spares = layers.spare_links.pairs if layers.spare_links else links.pairs[:0]
    spares = spares[np.isin(spares, node_rows).all(axis=1)]
    data = {
        "site": _site(layers, cells),
        "ramp": colour_scale(layers.scale),
        "raster": None if raster is None else pack(raster, "f4"),
        "noMount": _lines(*(zone.area for zone in layers.zones if zone.weight is None)),
        "zones": _lines(*(zone.area for zone in layers.zones if zone.weight is not None)),
        "links": {
            "ends": pack(np.searchsorted(node_rows, links.pairs[link_rows]), "u2"),
            "heard": None if links.heard is None else pack(links.heard[link_rows], "u1"),
            "delivery": None if links.delivery is None else pack(links.delivery[link_rows], "f4"),
        },
        "spares": pack(np.searchsorted(node_rows, spares), "u2"),
        "nodes": kept | {"degree": pack(degrees[node_rows])},
        "places": places,
        "markers": markers,
        "symbols": {name: symbol_style._asdict() for name, symbol_style in style.SYMBOLS.items()},
    }
    return PageMap(data, node_rows, thinned)


def colour_scale(scale: Scale) -> Data:
    """Return a scale with its colours."""
    colours = style.PALETTES[scale.palette](np.linspace(0, 1, 256), bytes=True)[:, :3]
    return {
        "colours": pack(colours, "u1"),
        "low": float(scale.low),
        "high": float(scale.high),
        "linearWithin": scale.linear_within,
        "label": style.unit_symbol(scale.unit) + " delivered" * (scale.palette == "delivery"),
    }


def _in_plan(layers: MapLayers) -> MapLayers:
    """Return the map from above. Nodes with heights keep their points as a column."""
    if (nodes := layers.nodes) and has_z(nodes.positions):
        layers = replace(layers, nodes=nodes.with_values(mast=nodes.positions))
    return from_above(layers)


def _layer_of(layers: MapLayers, points: Floats) -> Data:
    """Return the one layer on which each point is shown, if the map has any."""
    return {"layer": pack(nearest_layer(layers, points), "u1")} if heights_in(layers) else {}


def _site(layers: MapLayers, cells: CellSample | None) -> Data | None:
    if layers.outline is None:
        return None
    site: Data = {"outline": _lines(layers.outline), "walls": _lines(layers.walls)}
    mounts = shapely.get_parts(shapely.get_parts(layers.mounts))
    posts = shapely.get_coordinates(mounts[shapely.length(mounts) == 0])
    site |= {"mounts": _lines(*mounts[shapely.length(mounts) > 0]), "doors": _lines(layers.doors)}
    site["posts"] = _points(posts[subsample(len(posts), _MOST_NODES)])
    site["labels"] = [(*id_labels([text]), x, y) for text, x, y in layers.labels]
    site["colours"] = {"mount": style.MOUNT_COLOUR, "door": style.DOOR_COLOUR}
    site |= {"bounds": layers.outline.bounds, "layers": heights_in(layers)}
    if layers.grid and cells:
        x, y, cell, *_ = layers.grid
        site |= {"x": pack(x[cells.columns]), "y": pack(y[cells.rows])}
        site |= {"corner": [x[0] - cell / 2, y[0] - cell / 2], "block": cell * cells.stride}
    return site


def _points(points: Floats) -> Data:
    return {"x": pack(points[:, 0]), "y": pack(points[:, 1])}


def _named_points(nodes: Nodes) -> Data:
    mast = nodes.values.get("mast")
    return _points(nodes.positions) | {
        "names": id_labels(nodes.labels),
        "roles": nodes.roles,
        "symbols": nodes.values["symbol"].tolist(),
        "values": pack(nodes.values["value"]) if "value" in nodes.values else None,
        "mast": None if mast is None else {"y": pack(mast[:, 1]), "z": pack(mast[:, 2])},
    }


def _lines(*shapes: shapely.Geometry | None) -> Data:
    """Return lines and rings as points with NaN after each, simplified to a bounded size."""
    parts = lines_of(np.array(shapes, object))
    parts = parts[np.argsort(-shapely.length(parts))][: _MOST_CORNERS // 5]
    tolerance = shapely.length(parts).sum() * 1e-6 or 1.0
    while shapely.get_num_coordinates(parts).sum() > _MOST_CORNERS:
        parts = shapely.simplify(parts, tolerance, preserve_topology=False)
        tolerance *= 2
    gap = np.full((1, 2), np.nan)
    points = [piece for part in parts for piece in (shapely.get_coordinates(part), gap)]
    return pack(np.concatenate([*points, gap]))


def _sample_network(count: int, pairs: Ints, first: Sequence[int]) -> tuple[Ints, Ints]:
    """Return rows of nodes and of links: those of `first` and its neighbours before any others."""
    incident = np.isin(pairs[:, 0], first) | np.isin(pairs[:, 1], first)
    nodes = subsample(count, _MOST_NODES, [*first, *np.unique(pairs[incident])[: _MOST_NODES // 2]])
    between = np.flatnonzero(np.isin(pairs, nodes).all(axis=1))
    return nodes, between[subsample(len(between), _MOST_LINKS, np.flatnonzero(incident[between]))]
