"""What a run took place on, and datasets on that."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim.geometry.nodes import Nodes
from wsnsim.results.runs.domain import Domain
from wsnsim.results.runs.site_metadata import SiteMetadata

if TYPE_CHECKING:
    import xarray as xr

Entry = tuple[str, Any, str | None, str]
"""A variable's dimensions, values, unit and meaning."""
Entries = dict[str, Entry]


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
    base: NodeId
    pairs: Ints
    heard: Bools
    """For each pair, whether the link from its first node is there, and that from its second."""
    snapshots: Ints
    """In ticks. Each is the time of a frame."""
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]

    def estimates(self, leading: str, values: Floats, meaning: str) -> Entry:
        """Return the entry for estimates that have the dimensions `leading` before their own."""
        domain = self.domain
        own = domain.spread(values[..., : domain.size])
        return f"{leading} {domain.dimensions}", own, domain.unit, meaning

    def dataset(
        self, variables: Entries, ticks: Ints, more: Entries, attributes: dict[str, Any]
    ) -> xr.Dataset:
        """Return a dataset of this run, with records at `ticks` and `more` coordinates."""
        import xarray as xr

        coordinates: Entries = {
            "time": ("time", ticks / TICKS_PER_SECOND, "s", "time of a record"),
            **self.domain.coordinates,
            "node": ("node", np.array(self.nodes.ids), None, "node id"),
            **more,
        }
        return xr.Dataset(
            described(variables), described(coordinates), attributes | self.domain.attributes
        )


def positions_of(name: str, points: Floats, degrees: Floats | None) -> Entries:
    """Return where the nodes, places or probes are."""
    entries: Entries = {
        f"{name}_x": (name, points[:, 0].copy(), "m", "position, eastward"),
        f"{name}_y": (name, points[:, 1].copy(), "m", "position, northward"),
    }
    if degrees is not None:
        entries[f"{name}_lon"] = (name, degrees[:, 0].copy(), "degrees_east", "longitude")
        entries[f"{name}_lat"] = (name, degrees[:, 1].copy(), "degrees_north", "latitude")
    return entries


def described(entries: Entries) -> dict[str, Any]:
    """Return entries as xarray takes them."""
    return {
        name: (
            dimensions.split(),
            values,
            {"long_name": meaning} | ({"units": unit} if unit else {}),
        )
        for name, (dimensions, values, unit, meaning) in entries.items()
    }
