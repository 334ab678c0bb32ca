"""Flat views of a map with heights: one of its layers, or a vertical section through them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim.geometry.distance import SAME_PLACE
from wsnsim.geometry.heights import has_z
from wsnsim.geometry.interpolation import bracket
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.site import longer_side
from wsnsim.results.layers import CellGrid, MapLayers

OF_NODES = ("off", "cut node", "warm source", "cold source")
"""The markers that show on every layer, as the nodes do."""
_SECTION_ROWS = 60
_BAND = 0.1
"""A section shows the points within this share of the site's width to either side of it."""
_STEP_ON_A_MAST = 0.03
"""How far apart nodes on one mast are drawn in plan, as a share of the site's longer side."""


class Slice(NamedTuple):
    """The plane in which the coordinate `axis` is `at` so many metres."""

    axis: Literal["x", "y", "z"]
    at: float

    def __str__(self) -> str:
        return f"{self.axis} = {self.at:.10g} m".replace("-", "−")


def heights_in(layers: MapLayers) -> list[float]:
    """Return the heights of a map's layers. A flat map has none."""
    return [] if layers.grid is None or layers.grid.z is None else layers.grid.z.tolist()


def choose_slice(layers: MapLayers, **stated: float | None) -> Slice | None:
    """Return the slice nearest to the `x`, `y` or `z` that is given, or else the middle layer.

    A flat map has none.
    """
    given, heights = {k: at for k, at in stated.items() if at is not None}, heights_in(layers)
    if len(given) > 1:
        raise InputError("give just one of `x`, `y` and `z`")
    if given and not heights:
        raise InputError(f"this map has no layers at heights; leave `{next(iter(given))}` out")
    if not heights:
        return None
    axis, at = next(iter(given.items()), ("z", heights[len(heights) // 2]))
    centres = getattr(layers.grid, axis)
    margin = _half_a_layer(centres) if axis == "z" else getattr(layers.grid, "cell", 0)
    if not centres[0] - margin <= at <= centres[-1] + margin:
        known = f"{centres[0]:.10g} to {centres[-1]:.10g} m"
        raise InputError(f"`{axis}` = {at:g} is outside the map; use {known}")
    return Slice(axis, float(centres[np.abs(centres - at).argmin()]))  # type: ignore[arg-type]


def section_of(*maps: MapLayers) -> Slice:
    """Return a section along the site's longer side, near its middle and where the map varies.

    The first of `maps` that has a raster decides.
    """
    layers = next(each for each in maps if each.raster is not None)
    assert layers.grid and layers.raster is not None
    grid, raster = layers.grid, np.ma.masked_invalid(layers.raster)
    axis, centres = ("y", grid.y) if len(grid.x) >= len(grid.y) else ("x", grid.x)
    spread = (raster - raster.mean(axis=(1, 2), keepdims=True)) ** 2 + 1e-12
    central = np.sin(np.pi * (np.arange(len(centres)) + 0.5) / len(centres))
    score = spread.filled(0).sum(axis=(0, 2 if axis == "y" else 1)) * central
    return Slice(axis, float(centres[score.argmax()]))  # type: ignore[arg-type]


def flatten(layers: MapLayers, plane: Slice | None) -> MapLayers:
    """Return a map in two dimensions. Without a `plane`, its points are all seen from above."""
    if plane is None:
        return from_above(layers)
    return from_above(_layer(layers, plane.at)) if plane.axis == "z" else _section(layers, plane)


def nearest_layer(layers: MapLayers, points: Floats) -> Ints:
    """Return the index of the layer that each point is nearest to."""
    return np.abs(points[:, 2:] - heights_in(layers)).argmin(axis=1)


def from_above(layers: MapLayers) -> MapLayers:
    """Drop the points' heights. Nodes on one mast are set apart, with the highest to the north."""
    table = layers.nodes or layers.places
    if not table or not has_z(points := table.positions) or layers.outline is None:
        return _with_points(layers, lambda points: points[:, :2])
    masts = np.unique(np.rint(points[:, :2] / SAME_PLACE), axis=0, return_inverse=True)[1].ravel()
    order, counts = np.lexsort((points[:, 2], masts)), np.bincount(masts)
    steps = np.empty(len(points))
    steps[order] = np.arange(len(points)) - (np.cumsum(counts) - (counts + 1) / 2)[masts[order]]
    side = longer_side(layers.outline)
    shifts = np.outer(steps * np.minimum(1, 5 / counts[masts]), (0, _STEP_ON_A_MAST * side))
    # A mast at the site's edge moves inward as a whole, or a node of it would be cut off.
    _, south, _, north = layers.outline.bounds
    reach = (counts[masts] - 1) / 2 * np.minimum(1, 5 / counts[masts]) * _STEP_ON_A_MAST * side
    inward = (south + reach - points[:, 1]).clip(0) - (points[:, 1] + reach - north).clip(0)
    shifts[:, 1] += inward.clip(-reach, reach)
    tree = KDTree(points)

    def shifted(some: Floats) -> Floats:
        gaps, rows = tree.query(some)
        return some[:, :2] + shifts[rows] * (gaps <= SAME_PLACE)[:, None]

    return _with_points(layers, shifted)


def _layer(layers: MapLayers, height: float) -> MapLayers:
    """Return one layer. The network stays whole, and other points go with their nearest layer."""
    assert layers.grid
    index = heights_in(layers).index(height)

    def belongs(points: Floats) -> Bools:
        return nearest_layer(layers, points) == index

    markers = {
        name: points
        if name == "selected" or (layers.nodes and name in OF_NODES)
        else points[belongs(points)]
        for name, points in layers.markers.items()
    }
    raster = None if layers.raster is None else layers.raster[index]
    places, grid = _only(layers.places, belongs), layers.grid._replace(z=None)
    return replace(layers, grid=grid, raster=raster, places=places, markers=markers)


def _section(layers: MapLayers, plane: Slice) -> MapLayers:
    """Return a section, with the points near it. Its colours run evenly from layer to layer."""
    assert layers.grid and layers.grid.z is not None and layers.outline
    grid, heights, across = layers.grid, layers.grid.z, "xy".index(plane.axis)
    along, (low, high) = 1 - across, np.reshape(layers.outline.bounds, (2, 2))
    band = max(_BAND * (high - low)[across], grid.cell)

    def is_near(points: Floats) -> Bools:
        return np.abs(points[:, across] - plane.at) <= band

    bottom, top = heights[0] - _half_a_layer(heights), heights[-1] + _half_a_layer(heights)
    bottom = max(bottom, 0) if heights[0] >= 0 else bottom
    rise = (top - bottom) / _SECTION_ROWS
    rows, raster = bottom + rise * (np.arange(_SECTION_ROWS) + 0.5), None
    if layers.raster is not None:
        line = np.abs((grid.y if across else grid.x) - plane.at).argmin()
        cut = layers.raster[:, line] if across else layers.raster[:, :, line]
        below, up = bracket(heights, rows)
        above = np.minimum(below + 1, len(heights) - 1)
        raster = cut[below] + up[:, None] * (cut[above] - cut[below])
    ends = np.array([low, high])
    ends[:, across] = plane.at
    crossings = shapely.get_coordinates(
        shapely.intersection(shapely.make_valid(layers.walls), shapely.LineString(ends))
    )
    section = MapLayers(
        layers.scale,
        layers.title,
        CellGrid(grid.y if along else grid.x, rows, grid.cell, rise=rise),
        raster,
        shapely.box(low[along], bottom, high[along], top),
        shapely.MultiLineString([[(at, bottom), (at, top)] for at in crossings[:, along]]),
        nodes=_only(layers.nodes, is_near),
        places=_only(layers.places, is_near),
        markers={name: points[is_near(points)] for name, points in layers.markers.items()},
        axes=("xy"[along], "z"),
    )
    return _with_points(section, lambda points: points[:, [along, 2]])


def _half_a_layer(heights: Floats) -> float:
    return float(np.diff(heights).min() / 2) if len(heights) > 1 else 0.5


def _only(nodes: Nodes | None, chosen: Callable[[Floats], Bools]) -> Nodes | None:
    return nodes and nodes.take(chosen(nodes.positions))


def _with_points(layers: MapLayers, move: Callable[[Floats], Floats]) -> MapLayers:
    nodes, places = (
        table and replace(table, points=move(table.positions))
        for table in (layers.nodes, layers.places)
    )
    markers = {name: move(points) for name, points in layers.markers.items()}
    return replace(layers, nodes=nodes, places=places, markers=markers)
