"""What a run took place on: its cells or terms, its site and its nodes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.clock import TICKS_PER_SECOND, Calendar
from wsnsim._core.spool import Spool, memory_map_of
from wsnsim.geometry.nodes import Nodes
from wsnsim.results.grid import Grid
from wsnsim.results.storage.variables import Entries, Entry, to_xarray

if TYPE_CHECKING:
    import xarray as xr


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
