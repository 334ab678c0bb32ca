"""What a layout must satisfy."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim.geometry.site import Outline, Site
from wsnsim.placement.layout import Layout
from wsnsim.placement.links import LinkModel
from wsnsim.radio.base import Endpoints

_LEAST_CLEARANCE = 0.05
"""m. No node can be built into a wall, and one on a wall's line would hear both sides for free."""


@dataclass(frozen=True, eq=False)
class Constraints:
    """All nodes form one network. The rules on place bind new nodes, and not those that exist."""

    site: Site
    links: LinkModel
    base: tuple[float, float] | int | None = None
    """A point, where a station that does not sense stands, or the index of an existing node."""
    no_mount: tuple[Outline, ...] = ()
    """No new node is in one of these, or on its edge."""
    candidates: Floats | None = None
    """The only places for new nodes, one on each. An existing node takes up one that it is on."""
    existing: Layout = field(default_factory=lambda: Layout.of(np.empty((0, 2))))
    spacing: float = 0.0
    """The least distance from a new node to any other, in metres."""
    robust: bool = False
    """Whether the network must stay whole when any one node but the base fails."""
    relays: float = 0
    """The greatest number of new relays, or `math.inf` for as many as help."""
    relay_cost: float = 0.5
    """In sensors."""
    walls: tuple[shapely.Geometry, ...] = ()
    """A new node keeps its `clearance` from these, unless it is on a candidate."""

    def __post_init__(self) -> None:
        if self.candidates is not None:
            places = len(self.candidates)
            limits.require_at_most(
                limits.CANDIDATES, places, "design.candidates", "places", "list fewer"
            )

    @cached_property
    def fixed(self) -> Layout:
        """The existing nodes, and after them a base station that was given as a point."""
        old = self.existing
        if self.base is None or isinstance(self.base, int | np.integer):
            base = old.base if self.base is None else int(self.base)
            return Layout.of(old.points, old.noise, old.senses, base)
        points = np.vstack([old.points, self.base])
        noise, senses = np.append(old.noise, 0.0), np.append(old.senses, False)
        return Layout.of(points, noise, senses, len(old.points))

    def ends(self, layout: Layout) -> Endpoints:
        """Return a layout's nodes for the radio, which lists the existing ones, then candidates."""
        existing, nodes = len(self.existing.points), np.arange(len(layout.points))
        rows = np.where(layout.candidates < 0, -1, existing + layout.candidates)
        return Endpoints(layout.points, np.where(nodes < existing, nodes, rows))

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
        walls = shapely.make_valid(self.walls) if self.candidates is None else ()
        margins = shapely.buffer(walls, self.clearance, cap_style="square", join_style="mitre")
        union = shapely.union_all([*self.no_mount, *margins])
        shapely.prepare(union)
        return union
