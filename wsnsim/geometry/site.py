"""A site: its outline, and the grid of square cells laid over it."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import shapely

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats, Ints, frozen
from wsnsim._core.errors import InputError
from wsnsim._core.format import round_number
from wsnsim.geometry.distance import SAME_PLACE
from wsnsim.geometry.heights import at_heights

Outline: TypeAlias = shapely.Polygon | shapely.MultiPolygon
GridPurpose = Literal["whole field", "point sensing", "picture"]
"""What a grid is for, from the coarsest. A node that reads the whole field pays for every cell."""

_PICTURE_CELLS = 200
"""The most cells along the longer side of a mapped log."""
_MARGIN, _LONE_MARGIN = 0.05, 10.0
"""Around the sensors of a mapped log: a share of their extent, or metres if they have none."""
_SMALL_SIDE = 5.0
"""Metres. Thermometers within so small a square get cells of under 1 m."""


@dataclass(frozen=True)
class Site:
    """An outline and a cell size, in metres. The grid starts at the lower left of its bounds.

    A *map* is a vector with a value for each cell whose centre is in the site, row by row from
    the south. On a site with heights it has those of each layer in turn, from the lowest.
    """

    outline: Outline
    cell: float
    within: tuple[float, float, float, float] | None = None
    """Bounds for the grid, if they are not the outline's."""
    layers: tuple[float, ...] = ()
    """The rising heights that are mapped, in metres. A flat site has none."""

    def __post_init__(self) -> None:
        shapely.prepare(self.outline)
        setting = f"site.cell = {self.cell:g} m"
        cause = setting + f" in {len(self.layers)} layers" * (self.layer_count > 1)
        limits.require_at_most(limits.CELLS, self.size, cause, "cells", "use larger cells")
        if not self.inside.any():
            raise InputError(f"{setting} leaves no cell's centre in the site; use smaller cells")

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        return self.within or self.outline.bounds

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The grid's rows and columns."""
        west, south, east, north = self.bounds
        rows, columns = (north - south) / self.cell, (east - west) / self.cell
        return max(math.ceil(rows - 1e-6), 1), max(math.ceil(columns - 1e-6), 1)

    @property
    def x(self) -> Floats:
        """The centres of the grid's columns."""
        return self.bounds[0] + (np.arange(self.shape[1]) + 0.5) * self.cell

    @property
    def y(self) -> Floats:
        """The centres of the grid's rows."""
        return self.bounds[1] + (np.arange(self.shape[0]) + 0.5) * self.cell

    @cached_property
    def inside(self) -> Bools:
        """Which cells belong to the site, shape (rows, columns)."""
        return shapely.intersects_xy(self.outline, self.x[None, :], self.y[:, None])

    @property
    def layer_count(self) -> int:
        """How many layers a map has, which is 1 on a flat site."""
        return len(self.layers) or 1

    @property
    def size(self) -> int:
        """The cells of the grid in all layers, with those that are off the site."""
        return math.prod(self.shape) * self.layer_count

    @cached_property
    def flat(self) -> "Site":
        """The site in plan view."""
        return replace(self, layers=()) if self.layers else self

    @cached_property
    def centres(self) -> Floats:
        """The centres of the site's cells, shape (cells, 2), or (cells, 3) with layers."""
        if self.layers:
            return frozen(np.vstack([at_heights(self.flat.centres, z) for z in self.layers]))
        rows, columns = np.nonzero(self.inside)
        return frozen(np.column_stack([self.x[columns], self.y[rows]]))

    @cached_property
    def numbers(self) -> Ints:
        """Each cell's index in a layer, or −1 if it is off the site, shape (rows, columns)."""
        return np.where(self.inside, np.cumsum(self.inside).reshape(self.shape) - 1, -1)

    @property
    def neighbours(self) -> Ints:
        """Each cell's four in its layer, shape (cells, 4). One off the site is the cell itself."""
        padded = np.pad(self.numbers, 1, constant_values=-1)
        beside = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
        columns = [np.where(side < 0, self.numbers, side)[self.inside] for side in beside]
        layers = len(self.flat.centres) * np.arange(self.layer_count)[:, None, None]
        return (layers + np.column_stack(columns)).reshape(-1, 4)

    def cells_at(self, points: Floats) -> Ints:
        """Return the index in a layer of the cell that each point is in, or −1 if there is none."""
        places = (points[:, :2] - self.bounds[:2]) / self.cell
        last = np.array(self.shape[::-1]) - 1
        columns, rows = places.clip(0, last).astype(np.int64).T
        on_grid = ((places >= 0) & (places <= last + 1)).all(axis=1)
        return np.where(on_grid, self.numbers[rows, columns], -1)

    def covers(self, points: Floats) -> Bools:
        """Say which points are in the site. The outline counts as inside, to within rounding."""
        covered = shapely.intersects_xy(self.outline, points[:, 0], points[:, 1])
        if not covered.all():
            rounding = 1e-9 + 16 * np.spacing(np.abs(self.outline.bounds).max())
            doubtful = shapely.points(points[~covered, :2])
            covered[~covered] = shapely.dwithin(self.outline, doubtful, rounding)
        return covered


def longer_side(shape: shapely.Geometry) -> float:
    """Return the longer side of a shape's bounds."""
    west, south, east, north = shape.bounds
    return max(east - west, north - south)


def wkt(outline: Outline) -> str:
    """Return an outline as WKT, with all the digits that it gives."""
    return shapely.to_wkt(outline, rounding_precision=-1)


def require_valid(outline: Outline) -> None:
    """Refuse an outline that crosses itself or has no area, saying where."""
    if not outline.is_valid:
        reason = shapely.is_valid_reason(outline)
        found = re.fullmatch(r"(.*)\[(\S+) (\S+).*\]", reason)
        fault = f"{found[1].lower()} at ({found[2]}, {found[3]})" if found else reason
        raise InputError(
            f"the outline is not a valid polygon: {fault}; list the corners in order around the "
            "site, and keep holes inside it"
        )
    if outline.area < 1e-4 * outline.envelope.area or outline.area == 0:
        raise InputError("the outline has next to no area; check its corners")


def default_site(
    outline: Outline | None, points: Floats, cell: float | None, purpose: GridPurpose
) -> Site:
    """Return a flat site with a default for what is None: a box around `points`, and a cell."""
    if outline is not None:
        west, south, east, north = outline.bounds
        return Site(outline, cell or _default_cell(np.array([east - west, north - south]), purpose))
    low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
    side = float(np.max(high - low))
    if purpose == "picture":
        margin = _MARGIN * side if side > SAME_PLACE else _LONE_MARGIN
        low, high = low - margin, high + margin
        usual = _default_cell(high - low, purpose)
    elif purpose == "point sensing" and SAME_PLACE < side < _SMALL_SIDE:
        usual = _default_cell(np.array([side, side]), purpose)
    else:
        usual = max(1.0, _default_cell(high - low, purpose))
    cell = cell or usual
    box = shapely.box(*(np.floor(low / cell) - 1) * cell, *(np.ceil(high / cell) + 1) * cell)
    return Site(shapely.from_wkt(wkt(box)), cell)  # rounded as it will be stored


def _default_cell(sides: Floats, purpose: GridPurpose) -> float:
    """Return a round size. For a run it is 1 m, unless that gives under 25 or over 10,000 cells."""
    width, height = sides.tolist()
    if purpose == "picture":
        return round_number(max(width, height) / _PICTURE_CELLS)
    area = max(width * height, max(width, height) ** 2 / 100)
    if area > 10_000:
        return round_number(math.sqrt(area / 2_500))
    return round_number(math.sqrt(area / 400)) if 0 < area < 25 else 1.0
