"""A site and a network as a page draws them, each thinned to a bounded size."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
import xarray as xr

from wsnsim._core.arrays import Floats, Ints
from wsnsim.plotting.html.packing import Data, evenly, packed, share
from wsnsim.plotting.maps import strokes_of

MOST_NODES = 2_000
MOST_LINKS = 20_000
_MOST_CORNERS = 4_000


@dataclass(frozen=True)
class Cells:
    """The cells that a page keeps: the middle one of each block, so every value is a real one."""

    rows: Ints
    columns: Ints
    stride: int

    @classmethod
    def of(cls, data: xr.Dataset, most: int) -> "Cells":
        sizes = data.sizes["y"], data.sizes["x"]
        stride = max(1, math.isqrt(math.prod(sizes) // most))
        while math.prod(-(-size // stride) for size in sizes) > most:
            stride += 1
        rows, columns = (np.minimum(np.arange(0, n, stride) + stride // 2, n - 1) for n in sizes)
        return cls(rows, columns, stride)

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.columns)

    @property
    def thinned(self) -> list[str]:
        return [f"one cell in {self.stride} along each side"] if self.stride > 1 else []

    def pick(self, grids: Floats) -> Floats:
        """Thin grids of shape (..., y, x)."""
        return grids[..., self.rows[:, None], self.columns]


def site(data: xr.Dataset, cells: Cells) -> Data:
    """Return the grid, the outline and the walls, in metres."""
    outline, cell = shapely.from_wkt(data.attrs["outline"]), float(data.attrs["cell"])
    return {
        "bounds": outline.bounds,
        "corner": [float(data[axis][0]) - cell / 2 for axis in "xy"],
        "block": cell * cells.stride,
        "x": packed(data.x.values[cells.columns]),
        "y": packed(data.y.values[cells.rows]),
        "outline": lines(outline),
        "walls": lines(shapely.from_wkt(data.attrs.get("walls") or "LINESTRING EMPTY")),
    }


def lines(shape: Any) -> Data:
    """Return a shape's lines and rings as points with NaN after each, simplified if intricate."""
    parts = strokes_of(shape)
    parts = parts[np.argsort(-shapely.length(parts))][: _MOST_CORNERS // 5]
    tolerance = shapely.length(parts).sum() * 1e-6 or 1.0
    while shapely.get_num_coordinates(parts).sum() > _MOST_CORNERS:
        parts = shapely.simplify(parts, tolerance, preserve_topology=False)
        tolerance *= 2
    gap = np.full((1, 2), np.nan)
    points = [piece for part in parts for piece in (shapely.get_coordinates(part), gap)]
    return packed(np.concatenate([*points, gap]))


@dataclass(frozen=True)
class NetworkSample:
    """The nodes and links that a page keeps, as indices into the whole."""

    nodes: Ints
    links: Ints
    pairs: Ints
    """The ends of those links, as indices into `nodes`."""
    thinned: list[str]

    @classmethod
    def of(cls, count: int, pairs: Ints, first: list[int]) -> "NetworkSample":
        """Keep the nodes `first`, their neighbours and their links before any others."""
        theirs = np.isin(pairs[:, 0], first) | np.isin(pairs[:, 1], first)
        nodes = evenly(count, MOST_NODES, [*first, *np.unique(pairs[theirs])[: MOST_NODES // 2]])
        between = np.flatnonzero(np.isin(pairs, nodes).all(axis=1))
        links = between[evenly(len(between), MOST_LINKS, np.flatnonzero(theirs[between]))]
        thinned = share(len(nodes), count, "nodes") + share(len(links), len(pairs), "links")
        return cls(nodes, links, np.searchsorted(nodes, pairs[links]), thinned)
