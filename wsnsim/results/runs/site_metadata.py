"""What a run on a site has besides its grid: places, probes, walls and dates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.calendar import Calendar
from wsnsim.geometry.nodes import Nodes


@dataclass(frozen=True)
class SiteMetadata:
    """A recorded estimate has its cells, then the `places`, and then the `probes`."""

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
    def spots(self) -> Floats:
        """The places and then the probes, shape (spots, 2)."""
        return np.vstack(
            [np.empty((0, 2)), *(s.positions for s in (self.places, self.probes) if s)]
        )

    def at_places(self, values: Floats) -> Floats:
        """Pick the places from recorded estimates."""
        first = values.shape[-1] - len(self.spots)
        return values[..., first : first + (len(self.places.ids) if self.places else 0)]

    def at_probes(self, values: Floats) -> Floats:
        """Pick the probes from recorded estimates."""
        return values[..., values.shape[-1] - (len(self.probes.ids) if self.probes else 0) :]
