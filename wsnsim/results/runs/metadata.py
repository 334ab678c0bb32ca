"""What a run took place on: its cells or terms, its site and its nodes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.clock import TICKS_PER_SECOND, Calendar
from wsnsim._core.spool import Spool, memory_map_of
from wsnsim.geometry.nodes import Nodes
from wsnsim.results.layers import CellGrid, MapLayers, Scale

if TYPE_CHECKING:
    import xarray as xr

Entry = tuple[str, Any, str | None, str]
"""A variable's dimensions, values, unit and meaning."""
Entries = dict[str, Entry]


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


@dataclass(frozen=True)
class Terms:
    """The coefficients of a linear model."""

    names: tuple[str, ...]
    reference: Literal["truth", "gls"]
    """What errors are taken from."""

    unit: ClassVar = "1"
    dimensions: ClassVar = "term"
    noun: ClassVar = "term"
    attributes: ClassVar[dict[str, Any]] = {}

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def coordinates(self) -> dict[str, Any]:
        return {"term": ("term", np.array(self.names), None, "name of a coefficient")}

    def unflatten(self, estimates: Floats) -> Floats:
        return estimates


Domain = Grid | Terms
"""What the values of an estimate stand for."""


@dataclass(frozen=True)
class SiteMetadata:
    """What a site has besides its grid. An estimate lists cells, then `places`, then `probes`."""

    places: Nodes | None = None
    """Where a replayed log was taken, which is all that the truth is known of."""
    held_out: frozenset[NodeId] = frozenset()
    probes: Nodes | None = None
    walls: str | None = None
    """As WKT."""
    calendar: Calendar | None = None
    """If the field has dates."""
    prior: dict[str, Any] | None = None
    """With thermometers, the Matérn parameters."""

    @property
    def extra_points(self) -> Floats:
        """The places and then the probes."""
        parts = [each.positions for each in (self.places, self.probes) if each]
        return np.vstack(parts or [np.empty((0, 2))])

    @property
    def is_held_out(self) -> Bools:
        """For each of the places."""
        return np.array([name in self.held_out for name in self.places.ids] if self.places else [])

    def at_places(self, values: Floats) -> Floats:
        """Pick the places from recorded estimates."""
        first = values.shape[-1] - len(self.extra_points)
        return values[..., first : first + len(self.places or ())]

    def at_probes(self, values: Floats) -> Floats:
        """Pick the probes from recorded estimates."""
        return values[..., values.shape[-1] - len(self.probes or ()) :]


@dataclass(frozen=True)
class RunMetadata:
    """What a run took place on, and under which settings."""

    scenario: str
    protocol: str
    seed: int
    domain: Domain
    site: SiteMetadata
    truth: Floats
    """At time 0."""
    nodes: Nodes
    """Its values are each node's `component`, `noise`, `speed`, and `battery`: the joules on which
    its lifetime is projected, or NaN on the mains. On a geographic site it has `degrees` too."""
    bases: tuple[NodeId, ...]
    pairs: Ints
    heard: Bools
    """For each pair, whether the link from its first node is there, and that from its second."""
    snapshots: Ints
    """In ticks. Each is the time of a frame."""
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]

    def estimates(self, leading: str, values: Floats, meaning: str) -> Entry:
        """Return the entry for estimates that have the dimensions `leading` before their own."""
        domain, own = self.domain, values[..., : self.domain.size]
        if memory_map_of(own) and domain.unflatten(own[:1]).size > own[:1].size:
            own = Spool.of(own).map(domain.unflatten, own)
        else:
            own = domain.unflatten(own)
        return f"{leading} {domain.dimensions}", own, domain.unit, meaning

    def dataset(
        self, variables: Entries, ticks: Ints, coordinates: Entries, attributes: dict[str, Any]
    ) -> xr.Dataset:
        """Return a dataset of this run, with records at `ticks` and further `coordinates`."""
        import xarray as xr

        coordinates = {
            "time": ("time", ticks / TICKS_PER_SECOND, "s", "time of a record"),
            **self.domain.coordinates,
            "node": ("node", np.array(self.nodes.ids), None, "node id"),
            **coordinates,
        }
        return xr.Dataset(
            to_xarray(variables), to_xarray(coordinates), attributes | self.domain.attributes
        )


def positions_of(name: str, nodes: Nodes) -> Entries:
    """Return where the nodes, places or probes are."""
    x, y, *z = nodes.positions.T.copy()
    entries: Entries = {
        f"{name}_x": (name, x, "m", "position, eastward"),
        f"{name}_y": (name, y, "m", "position, northward"),
    }
    if z:
        entries[f"{name}_z"] = (name, z[0], "m", "height above the floor or ground")
    if "degrees" in nodes.values:
        lon, lat = nodes.values["degrees"].T.copy()
        entries[f"{name}_lon"] = (name, lon, "degrees_east", "longitude")
        entries[f"{name}_lat"] = (name, lat, "degrees_north", "latitude")
    return entries


def to_xarray(entries: Entries) -> dict[str, Any]:
    """Return entries as xarray takes them."""
    return {
        name: (axes.split(), values, {"long_name": meaning} | ({"units": unit} if unit else {}))
        for name, (axes, values, unit, meaning) in entries.items()
    }
