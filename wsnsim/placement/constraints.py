"""What a layout must satisfy."""

import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim.geometry.site import Outline, Site
from wsnsim.io.ids import as_ids
from wsnsim.placement.layout import Layout
from wsnsim.placement.links import LinkModel

_LEAST_CLEARANCE = 0.05
"""m. No node can be built into a wall, and one on a wall's line would hear both sides for free."""


@dataclass(frozen=True, eq=False)
class Constraints:
    """All nodes form one network. The rules on place bind new nodes, and not those that exist."""

    site: Site
    links: LinkModel
    station: tuple[float, float] | None = None
    """The point of a base station that does not sense, unless an existing node is the base."""
    no_mount: tuple[Outline, ...] = ()
    """No new node is in one of these, or on its edge."""
    candidates: Layout | None = None
    """The only places for new nodes, one on each. An existing node takes up one that it is on."""
    existing: Layout = field(default_factory=lambda: Layout.of(np.empty((0, 2))))
    spacing: float = 0.0
    """The least distance from a new node to any other, in metres."""
    robust: bool = False
    """Whether the network must stay connected when any one node but the base fails."""
    relays: float = 0
    """The greatest number of new relays, or `math.inf` for as many as help."""
    relay_cost: float = 0.5
    """In sensors."""
    known_ids: tuple[NodeId, ...] = ()
    """Further ids that a new node may not take."""

    def __post_init__(self) -> None:
        places = len(self.candidates or ())
        limits.require_at_most(
            limits.CANDIDATES, places, "design.candidates", "places", "list fewer"
        )

    @cached_property
    def fixed(self) -> Layout:
        """The existing nodes, and after them the `station`."""
        if self.station is None:
            return self.existing
        ids = self._unused_ids(self.existing, 1)
        return self.existing.join(Layout.of(np.array(self.station), 0.0, False, 0, ids=ids))

    def with_new_nodes(self, points: Floats, senses: Bools, noise: float, listed: Ints) -> Layout:
        """Return the fixed nodes and new ones. `listed` has each one's candidate, or only -1."""
        ids, rows = self._unused_ids(self.fixed, len(points)), listed
        if self.candidates and (listed >= 0).all():
            chosen = self.candidates.take(listed)
            ids, rows = chosen.ids, chosen.ends.rows
        new = Layout.of(points, np.where(senses, noise, 0.0), senses, ids=ids, new=True, rows=rows)
        return replace(self.fixed.join(new), ids=as_ids(self.fixed.ids + ids))

    def _unused_ids(self, nodes: Layout, count: int) -> tuple[NodeId, ...]:
        """Return the next numbers after all the ids so far."""
        known = *self.known_ids, *nodes.ids
        first = max((name for name in known if isinstance(name, int)), default=-1) + 1
        taken = set(map(str, known))
        return tuple(
            itertools.islice((n for n in itertools.count(first) if str(n) not in taken), count)
        )

    def cost(self, layout: Layout) -> float:
        """Return the cost of a layout's new nodes, in sensors."""
        return layout.new_sensors + self.relay_cost * layout.new_relays

    @property
    def clearance(self) -> float:
        """The metres from a wall at which a node is sure to be mounted on the planned side."""
        return max(_LEAST_CLEARANCE, self.links.tolerance_m)

    @cached_property
    def forbidden(self) -> shapely.Geometry:
        """All of `no_mount`, and what the walls take up."""
        walls = shapely.make_valid(self.links.radio.walls) if self.candidates is None else ()
        margins = shapely.buffer(walls, self.clearance, cap_style="square", join_style="mitre")
        union = shapely.union_all([*self.no_mount, *margins])
        shapely.prepare(union)
        return union
