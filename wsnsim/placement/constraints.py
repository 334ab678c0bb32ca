"""What a layout must satisfy, and a plain check of that, which shares no logic with the search."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import networkx as nx
import numpy as np
import shapely

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.errors import WsnsimError
from wsnsim._core.format import counted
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


def violations(layout: Layout, constraints: Constraints) -> list[str]:
    """Return a sentence for each way in which `layout` breaks `constraints`."""
    checks = (_kept, _places, _candidates, _spacing, _network)
    return [fault for check in checks for fault in check(layout, constraints)]


def require_valid(layout: Layout, constraints: Constraints, *more_faults: str) -> None:
    """Refuse to hand out a layout that has any violation."""
    for fault in *violations(layout, constraints), *more_faults:
        raise WsnsimError(f"the search made a faulty layout: {fault}; try another seed")


def _node(layout: Layout, node: int) -> str:
    return "the node at ({:.10g}, {:.10g})".format(*layout.points[node])


def _kept(layout: Layout, constraints: Constraints) -> Iterator[str]:
    fixed, old = constraints.fixed, ~layout.new
    if not (
        np.array_equal(layout.points[old], fixed.points)
        and np.array_equal(layout.senses[old], fixed.senses)
    ):
        yield "the existing nodes and the base station are not as they were given"
    if layout.base != fixed.base:
        yield "the base station is not design.base"
    if layout.new_relays > constraints.relays:
        relays = counted(layout.new_relays, "new relay")
        yield f"design.relays = {constraints.relays:g} does not allow {relays}"


def _places(layout: Layout, constraints: Constraints) -> Iterator[str]:
    for node in np.flatnonzero(layout.new).tolist():
        if not constraints.site.covers(layout.points[[node]])[0]:
            yield f"{_node(layout, node)} is outside the site"
        point = shapely.Point(layout.points[node])
        if any(area.intersects(point) for area in constraints.no_mount):
            yield f"{_node(layout, node)} is in design.no_mount"
        gaps = shapely.distance(point, constraints.links.radio.walls)
        if constraints.candidates is None and (gaps < 0.99 * constraints.clearance).any():
            yield f"{_node(layout, node)} is in one of radio.walls"


def _candidates(layout: Layout, constraints: Constraints) -> Iterator[str]:
    places, used = constraints.candidates, set()
    if places is None:
        return
    points = dict(zip(map(str, places.ids), places.points, strict=True))
    for node in np.flatnonzero(layout.new).tolist():
        name = str(layout.ids[node])
        if name not in points or (points[name] != layout.points[node]).any():
            yield f"{_node(layout, node)} is not on one of design.candidates"
        elif name in used:
            yield f"{_node(layout, node)} is on one of design.candidates that is already taken"
        used.add(name)


def _spacing(layout: Layout, constraints: Constraints) -> Iterator[str]:
    points = layout.points.tolist()
    for node in np.flatnonzero(layout.new).tolist():
        others = points[:node] + points[node + 1 :]
        gap = min((math.dist(points[node], other) for other in others), default=math.inf)
        if gap < constraints.spacing * (1 - 2e-9):
            yield f"{_node(layout, node)} is {gap:.4g} m from another, within design.spacing"


def _network(layout: Layout, constraints: Constraints) -> Iterator[str]:
    pairs = np.column_stack(np.triu_indices(len(layout.points), 1))
    nodes = layout.ends
    linked = constraints.links.linked(nodes[pairs[:, 0]], nodes[pairs[:, 1]])
    network = nx.empty_graph(len(layout.points))
    network.add_edges_from(pairs[linked].tolist())
    if (components := nx.number_connected_components(network)) > 1:
        yield f"{constraints.links.radio.setting} leaves {components} separate groups"
    if constraints.robust:
        for node in sorted(set(nx.articulation_points(network)) - {layout.base}):
            yield f"the loss of {_node(layout, node)} splits the network, against design.robust"
