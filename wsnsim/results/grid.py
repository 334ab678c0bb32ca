"""A site's cells, as runs, mapped logs and plans hold them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from wsnsim._core.arrays import Bools, Floats
from wsnsim.results.layers import CellGrid, MapLayers, Scale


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
    layers: tuple[float, ...] = ()
    """On a site with heights. An estimate then has the cells of each in turn."""

    noun: ClassVar = "cell"
    reference: ClassVar = "truth"

    @cached_property
    def size(self) -> int:
        return int(self.inside.sum()) * (len(self.layers) or 1)

    @property
    def dimensions(self) -> str:
        return "z y x" if self.layers else "y x"

    @property
    def coordinates(self) -> dict[str, Any]:
        coordinates = {
            "y": ("y", self.y, "m", "cell centre, northward"),
            "x": ("x", self.x, "m", "cell centre, eastward"),
        }
        if self.layers:
            coordinates["z"] = ("z", np.array(self.layers), "m", "layer, above the floor or ground")
        if self.degrees is not None:
            coordinates["lon"] = ("y x", self.degrees[..., 0], "degrees_east", "longitude")
            coordinates["lat"] = ("y x", self.degrees[..., 1], "degrees_north", "latitude")
        return coordinates

    @property
    def attributes(self) -> dict[str, Any]:
        crs = {"crs": self.crs} if self.crs else {}
        return {"outline": self.outline, "cell": self.cell, **crs}

    def map_layers(self, scale: Scale, **layers: Any) -> MapLayers:
        """Return the map of these cells, with further `layers`."""
        import shapely

        cells = CellGrid(self.x, self.y, self.cell, np.array(self.layers) if self.layers else None)
        return MapLayers(scale, grid=cells, outline=shapely.from_wkt(self.outline), **layers)

    def unflatten(self, estimates: Floats) -> Floats:
        """Turn estimates, shape (..., cells), into grids of the `dimensions`, NaN off the site."""
        if self.layers:
            layer = self.size // len(self.layers)
            estimates = estimates.reshape(*estimates.shape[:-1], len(self.layers), layer)
        shape = (*estimates.shape[:-1], *self.inside.shape)
        if self.inside.all():
            return estimates.reshape(shape)
        grids = np.full(shape, np.nan)
        grids[..., self.inside] = estimates
        return grids
