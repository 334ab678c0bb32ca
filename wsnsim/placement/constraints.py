"""A layout, what it must satisfy, and a plain check that shares no logic with the search."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import shapely

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.errors import WsnsimError
from wsnsim._core.format import counted
from wsnsim._core.limits import CANDIDATES, require_at_most
from wsnsim.geometry.distance import distance
from wsnsim.geometry.nodes import Nodes, unused_ids
from wsnsim.geometry.site import Outline, Site
from wsnsim.io.ids import as_ids
from wsnsim.placement import graph
from wsnsim.placement.links import LinkModel
from wsnsim.placement.mounts import HALF_A_WALL, Mount, mounts_at
from wsnsim.placement.prices import Part, Prices
from wsnsim.radio.base import Endpoints

LEAST_CLEARANCE = 0.05
"""m. No node can be built into a wall, and one on a wall's line would hear both sides for free."""


@dataclass(frozen=True, eq=False)
class Layout(Nodes):
    """Nodes on a site, or candidates for them.

    A plan lists the existing nodes in their order, a base station that was given as a point, the
    new sensors, and the new relays.
    """

    points: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @classmethod
    def of(
        cls,
        points: Floats,
        noise: Floats | float = 0.0,
        senses: Bools | bool = True,
        base: Sequence[int] | int | None = None,
        *,
        ids: tuple[NodeId, ...] | None = None,
        new: bool = False,
        rows: Ints | int = -1,
        mount: bool = False,
    ) -> Self:
        """Return nodes with these columns. By default their ids are numbers from 0.

        A candidate that is a place on a `mount` has no id of its own to give to a node.
        """
        points = np.array(points, np.float64)
        points = points if points.ndim == 2 else points.reshape(-1, 2)
        count = np.arange(len(points))
        is_base = np.isin(count, [] if base is None else base)
        given = {"noise": noise, "senses": senses, "base": is_base, "new": new, "row": rows}
        given["mount"] = mount
        values = {name: np.full(len(points), column) for name, column in given.items()}
        roles = np.where(values["base"], "base", np.where(values["senses"], "sensor", "relay"))
        return cls(ids or tuple(count.tolist()), points, tuple(roles.tolist()), values)

    @property
    def senses(self) -> Bools:
        return self.values["senses"]

    @property
    def noise(self) -> Floats:
        """The variance of each node's own noise. It is not used where a node does not sense."""
        return self.values["noise"]

    @property
    def new(self) -> Bools:
        """Which nodes a plan has placed."""
        return self.values["new"]

    @property
    def bases(self) -> Ints:
        """The index of each base station. One that is an existing sensor goes on sensing."""
        return np.flatnonzero(self.values["base"])

    @property
    def base(self) -> int | None:
        """The index of the first base station."""
        return next(iter(self.bases.tolist()), None)

    @property
    def ends(self) -> Endpoints:
        """Each node with its row in the settings by node, which is -1 if it takes the defaults."""
        return Endpoints(self.points, self.values["row"])

    @property
    def new_sensors(self) -> int:
        return int((self.new & self.senses).sum())

    @property
    def new_relays(self) -> int:
        return int((self.new & ~self.senses & ~self.values["base"]).sum())

    @property
    def new_bases(self) -> int:
        return int((self.new & self.values["base"]).sum())

    def with_bases(self, bases: Bools) -> Self:
        """Return the nodes with further `bases`, on the mains. A sensor goes on sensing."""
        roles = tuple(np.where(bases & ~self.senses, "base", self.all_roles).tolist())
        layout = replace(self, roles=roles).with_values(base=self.values["base"] | bases)
        return layout.with_mains(bases)


@dataclass(frozen=True, eq=False)
class Constraints:
    """All nodes form one network. The limits on places apply to new nodes alone."""

    site: Site
    links: LinkModel
    base_point: tuple[float, ...] | None = None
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
    bases: float = 0
    """The same for new bases."""
    prices: Prices = field(default_factory=Prices)
    known_ids: tuple[NodeId, ...] = ()
    """Further ids that a new node may not take."""
    heights: tuple[float, ...] = ()
    """On a site with heights, those that a new node may have if it is not on a candidate."""
    mounts: tuple[Mount, ...] = ()
    """What can hold a new node. The `candidates` then include places on them."""
    walls: tuple[shapely.Geometry, ...] = ()
    """Those of the floor plan, whether or not the radio loses anything in them."""
    wired: bool = True
    """Whether bases are joined by wire, as they are if they feed one map."""
    on_mains: bool = False
    """Whether all new nodes are on the mains."""

    def __post_init__(self) -> None:
        count = len(self.candidates or ())
        require_at_most(CANDIDATES, count, "design.candidates", "places", "list fewer")

    @cached_property
    def fixed(self) -> Layout:
        """The existing nodes, and after them the `base_point`."""
        if self.base_point is None:
            return self.existing
        ids = unused_ids(self.known_ids + self.existing.ids, 1)
        return self.existing.join(Layout.of(np.array([self.base_point]), 0.0, False, 0, ids=ids))

    def with_new_nodes(self, points: Floats, senses: Bools, noise: float, listed: Ints) -> Layout:
        """Return the fixed nodes and new ones. `listed` has each one's candidate, or only -1."""
        ids, rows = unused_ids(self.known_ids + self.fixed.ids, len(points)), listed
        mains, names = ~senses & self.has_children | self.on_mains, None
        if self.candidates and (listed >= 0).all():
            chosen = self.candidates.take(listed)
            ids, rows, mains = _ids_on(chosen, ids), chosen.ends.rows, mains | chosen.mains
            names = chosen.names
        new = Layout.of(points, np.where(senses, noise, 0.0), senses, ids=ids, new=True, rows=rows)
        new = replace(new.with_mains(mains) if mains.any() else new, names=names)
        return replace(self.fixed.join(new), ids=as_ids(self.fixed.ids + ids))

    @cached_property
    def has_children(self) -> bool:
        """Whether a new sensor is unable to pass messages on."""
        return not replace(self.links.radio, bases=False, mains=self.on_mains).routers

    @cached_property
    def relays_route(self) -> bool:
        """Whether a relay, on the mains if need be, is able to."""
        return bool(replace(self.links.radio, bases=False, mains=True).routers)

    def leaves(self, layout: Layout) -> Bools:
        """Say which nodes pass nothing on."""
        bases = layout.values["base"]
        routers = replace(self.links.radio, bases=bases, mains=layout.mains | bases).routers
        return ~np.broadcast_to(routers, len(layout))

    def structure(self, layout: Layout, linked: Bools) -> tuple[Ints, Bools]:
        """Return each node's component, and which nodes but bases are articulation points."""
        linked = graph.with_wires(linked, layout.bases) if self.wired else linked
        components, cuts = graph.structure_with_leaves(linked, self.leaves(layout), layout.base)
        return components, cuts & ~layout.values["base"]

    def is_connected(self, layout: Layout, linked: Bools) -> bool:
        """Say whether a layout with these links is connected, and robust if it must be."""
        components, articulations = self.structure(layout, linked)
        return not (components.any() or (self.robust and articulations.any()))

    def parts(self, layout: Layout) -> list[Part]:
        """Return what must be bought for a layout: its new nodes, and a base given as a point."""
        on_battery = layout.new & ~layout.mains & ~layout.values["base"]
        counts = {
            "sensor": layout.new_sensors,
            "relay": layout.new_relays,
            "base": layout.new_bases + (self.base_point is not None),
            "cell": self.prices.cells * int(on_battery.sum()),
        }
        prices = self.prices._asdict()
        return [Part(name, n, prices[name], n * prices[name]) for name, n in counts.items() if n]

    def cost(self, layout: Layout) -> float:
        return float(sum(part.total for part in self.parts(layout)))

    def node_price(self, senses: bool) -> float:
        """Return what one more sensor or relay costs with its cells, unless its place has mains."""
        prices, has_mains = self.prices, self.on_mains or (self.has_children and not senses)
        cells = 0.0 if has_mains else prices.cells * prices.cell
        return (prices.sensor if senses else prices.relay) + cells

    @property
    def clearance(self) -> float:
        """The metres from a wall at which a node is sure to be mounted on the planned side."""
        return max(LEAST_CLEARANCE, self.links.tolerance)

    @property
    def standoff(self) -> float:
        """The most metres from its mount at which a node is planned, to be clear of a wall."""
        return self.clearance + HALF_A_WALL

    @property
    def places_key(self) -> str:
        """What messages call the candidates."""
        return "design.mount" if self.mounts else "design.candidates"

    @cached_property
    def wall_margins(self) -> shapely.Geometry:
        """What the walls take up, with their clearance."""
        walls = shapely.make_valid([*{*self.links.radio.walls, *self.walls}])
        margins = shapely.buffer(walls, self.clearance, cap_style="square", join_style="mitre")
        return shapely.union_all(sorted(margins, key=lambda margin: margin.bounds))

    @cached_property
    def forbidden(self) -> shapely.Geometry:
        """All of `no_mount`, and without candidates what the walls take up."""
        margins = [self.wall_margins] if self.candidates is None else []
        union = shapely.union_all([*self.no_mount, *margins])
        shapely.prepare(union)
        return union


def _ids_on(places: Layout, unused: tuple[NodeId, ...]) -> tuple[NodeId, ...]:
    """Return the ids of nodes on `places`. A second at another height of place A is "A (2)"."""
    numbers, seen, ids = iter(unused), Counter[NodeId](), list[NodeId]()
    for name, on_mount in zip(places.ids, places.values["mount"], strict=True):
        name = next(numbers) if on_mount else name
        seen[name] += 1
        ids.append(f"{name} ({seen[name]})" if seen[name] > 1 else name)
    return tuple(ids)


def violations(layout: Layout, constraints: Constraints) -> list[str]:
    """Return a sentence for each way in which `layout` breaks `constraints`."""
    faults = [*_network_faults(layout, constraints)]
    for node in np.flatnonzero(layout.new).tolist():
        faults += [f"{_node(layout, node)} {fault}" for fault in _faults(node, layout, constraints)]
    return faults


def require_valid(layout: Layout, constraints: Constraints, *more_faults: str) -> None:
    """Refuse to hand out a layout that has any violation."""
    for fault in *violations(layout, constraints), *more_faults:
        raise WsnsimError(f"the search made a faulty layout: {fault}; try another seed")


def _node(layout: Layout, node: int) -> str:
    return f"the node at ({', '.join(f'{metres:.10g}' for metres in layout.points[node])})"


def _faults(node: int, layout: Layout, constraints: Constraints) -> Iterator[str]:
    """Yield what is wrong with the place of one new node."""
    position, point = layout.points[node], shapely.Point(layout.points[node])
    if not constraints.site.covers(position[None])[0]:
        yield "is outside the site"
    if any(area.intersects(point) for area in constraints.no_mount):
        yield "is in design.no_mount"
    gap = distance(np.delete(layout.points, node, 0), position).min(initial=np.inf)
    if gap < constraints.spacing * (1 - 2e-9):
        yield f"is {gap:.4g} m from another, within design.spacing"
    candidates, name = constraints.candidates, str(layout.ids[node])
    if candidates is not None:
        here = (candidates.points == position).all(axis=1) & ~candidates.values["mount"]
        if here.any() or not constraints.mounts:
            if not {name, name.rpartition(" (")[0]} & set(map(str, candidates.take(here).ids)):
                yield "is not on one of design.candidates"
            elif (layout.points[layout.new] == position).all(axis=1).sum() > here.sum():
                yield "is on one of design.candidates that is already taken"
            return
    gaps = shapely.distance(point, [*constraints.links.radio.walls, *constraints.walls])
    if (gaps < 0.99 * constraints.clearance).any():
        yield "is in one of radio.walls"
    if not constraints.mounts:
        if constraints.heights and position[2] not in constraints.heights:
            yield "is not at one of design.heights"
    elif not (held := mounts_at(position, constraints.mounts, constraints.standoff)):
        yield "is not on one of design.mount, at one of its heights"
    elif any(mount.mains for mount in constraints.mounts) and not constraints.on_mains:
        needs_mains = layout.mains[node] and not layout.values["base"][node]
        if needs_mains and not any(mount.mains for mount in held):
            yield "is on the mains, which its mount lacks"


def _network_faults(layout: Layout, constraints: Constraints) -> Iterator[str]:
    fixed, old = constraints.fixed, layout.take(~layout.new)
    if not (np.array_equal(old.points, fixed.points) and np.array_equal(old.senses, fixed.senses)):
        yield "the existing nodes and the base station are not as they were given"
    if not np.array_equal(old.bases, fixed.bases):
        yield "the base station is not design.base"
    if layout.new_bases > constraints.bases:
        bases = counted(layout.new_bases, "new base")
        yield f"design.bases = {constraints.bases:g} does not allow {bases}"
    if layout.new_relays > constraints.relays:
        relays = counted(layout.new_relays, "new relay")
        yield f"design.relays = {constraints.relays:g} does not allow {relays}"
    linked = constraints.links.matrix(layout.ends, layout.ends)
    components, articulations = constraints.structure(layout, linked)
    if components.any():
        yield f"{constraints.links.radio.setting} leaves {components.max() + 1} separate groups"
    for node in np.flatnonzero(articulations & constraints.robust).tolist():
        yield f"the loss of {_node(layout, node)} splits the network, against design.robust"
