"""What the values of an estimate stand for: the cells of a grid, or the terms of a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from wsnsim._core.arrays import Bools, Floats


@dataclass(frozen=True)
class Grid:
    """A site's cells. An estimate has a value for each that is `inside`."""

    unit: str
    outline: str
    cell: float
    x: Floats
    y: Floats
    inside: Bools
    degrees: Floats | None = None
    """Each cell's longitude and latitude, shape (y, x, 2), if the site is tied to the Earth."""
    crs: str | None = None

    dimensions: ClassVar = "y x"
    noun: ClassVar = "cell"
    reference: ClassVar = "truth"

    @cached_property
    def size(self) -> int:
        return int(self.inside.sum())

    @property
    def coordinates(self) -> dict[str, Any]:
        coordinates = {
            "y": ("y", self.y, "m", "cell centre, northward"),
            "x": ("x", self.x, "m", "cell centre, eastward"),
        }
        if self.degrees is not None:
            coordinates["lon"] = ("y x", self.degrees[..., 0], "degrees_east", "longitude")
            coordinates["lat"] = ("y x", self.degrees[..., 1], "degrees_north", "latitude")
        return coordinates

    @property
    def attributes(self) -> dict[str, Any]:
        return {"outline": self.outline, "cell": self.cell} | (
            {"crs": self.crs} if self.crs else {}
        )

    def spread(self, estimates: Floats) -> Floats:
        """Turn estimates, shape (..., cells), into grids, shape (..., y, x), NaN off the site."""
        shape = (*estimates.shape[:-1], *self.inside.shape)
        if self.inside.all():
            return estimates.reshape(shape)
        grids = np.full(shape, np.nan)
        grids[..., self.inside] = estimates
        return grids


@dataclass(frozen=True)
class Terms:
    """The coefficients of a linear model."""

    names: tuple[str, ...]
    reference: Literal["truth", "gls"]
    """What errors are taken from."""

    unit: ClassVar = "1"
    dimensions: ClassVar = "term"
    noun: ClassVar = "term"

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def coordinates(self) -> dict[str, Any]:
        return {"term": ("term", np.array(self.names), None, "name of a coefficient")}

    @property
    def attributes(self) -> dict[str, Any]:
        return {}

    def spread(self, estimates: Floats) -> Floats:
        return estimates


Domain = Grid | Terms
