"""The constraints as the search uses them: places for nodes, and the links between those."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.monitor import Monitor
from wsnsim.geometry.distance import SAME_PLACE, distance
from wsnsim.geometry.heights import at_heights, heights_of
from wsnsim.geometry.layouts import LAYOUTS
from wsnsim.placement import graph
from wsnsim.placement.constraints import Constraints, Layout
from wsnsim.radio.base import Endpoints

UNREACHED = 1 << 30
"""The hop count of a place that no path leads to."""
_REPORT_EVERY = 1e6
"""The work between two reports to the monitor, about 10 ms."""
_FEWEST, _MOST = 400, 4_000
"""Points in a lattice."""


class PartialLayout(NamedTuple):
    """The new nodes of a layout."""

    points: Floats = np.empty((0, 2))
    senses: Bools = np.empty(0, bool)
    places: Ints = np.empty(0, np.int64)
    """Each node's index in `FeasibleRegion.places`, or -1."""

    @classmethod
    def of_sensors(cls, points: Floats, places: Ints | int = -1) -> "PartialLayout":
        return cls(points, np.ones(len(points), bool), np.full(len(points), places))

    @property
    def sensors(self) -> int:
        return int(np.count_nonzero(self.senses))

    @property
    def relays(self) -> int:
        return len(self.senses) - self.sensors

    @property
    def sensing(self) -> Floats:
        return self.points[self.senses]

    def plus(self, point: Floats, senses: bool, place: int = -1) -> "PartialLayout":
        points = np.vstack([self.points, point])
        return PartialLayout(points, np.append(self.senses, senses), np.append(self.places, place))

    def without(self, nodes: Ints | int) -> "PartialLayout":
        kept = np.ones(len(self.senses), bool)
        kept[nodes] = False
        return PartialLayout(self.points[kept], self.senses[kept], self.places[kept])

    def with_role(self, nodes: Ints | int, senses: bool) -> "PartialLayout":
        roles = self.senses.copy()
        roles[nodes] = senses
        return self._replace(senses=roles)


class FeasibleRegion:
    """Where nodes may go and which are linked, with a count of the work that the search has done.

    In an adjacency matrix the fixed nodes come first, and then those of a `PartialLayout`.
    """

    def __init__(self, constraints: Constraints, monitor: Monitor | None = None) -> None:
        self.constraints, self.links = constraints, constraints.links
        self.fixed, self.base = constraints.fixed.points, constraints.fixed.base
        self.wired = constraints.fixed.bases[: None if constraints.wired else 0]
        self.robust, self.spacing = constraints.robust, constraints.spacing * (1 - 1e-9)
        self.continuous = constraints.candidates is None
        """Whether a node may go anywhere in the region, and not only on a candidate."""
        self.capacity = limits.PLANNED_NODES - len(self.fixed)
        """The most new nodes that a plan may have."""
        self.reach = self.links.reach if self.continuous else self.links.max_range
        """Metres beyond which a new node is linked to none."""
        smallest = min(constraints.site.cell, self.reach or math.inf)
        self.decimals = max(3, 2 - math.floor(math.log10(smallest)))
        self.resolution = 10.0**-self.decimals
        """The metres to which planned points are rounded."""
        self.no_nodes = PartialLayout(self.fixed[:0])
        """The layout that every search starts from."""
        self.work = 0.0
        """All that has been done in this region, in the units of `Surrogate.work`."""
        self._rows: dict[tuple[float, ...], Bools] = {}
        self.track(monitor or Monitor())

    def track(self, monitor: Monitor, expected: float = math.inf) -> None:
        """From now on, report the work to `monitor` as a fraction of the `expected` work."""
        self._monitor, self._expected = monitor, expected or math.inf
        self._start = self._next_report = self.work

    def charge(self, work: float) -> None:
        """Count some work, and raise `Cancelled` if the monitor was cancelled."""
        self.work += work
        if self.work >= self._next_report:
            self._next_report = self.work + _REPORT_EVERY
            self._monitor.checkpoint((self.work - self._start) / self._expected)

    def offer(self, best: PartialLayout) -> None:
        """Offer the monitor the best layout so far."""
        if best.sensors:
            self._monitor.offer(lambda: best)

    def replace(self, **changes: Any) -> "FeasibleRegion":
        """Return the region of other constraints, under the same monitor."""
        return FeasibleRegion(replace(self.constraints, **changes), self._monitor)

    @cached_property
    def mountable(self) -> shapely.Geometry:
        return self.constraints.site.outline.difference(self.constraints.forbidden)

    @cached_property
    def interior(self) -> shapely.Geometry:
        """Where nodes are planned: away from the edges by the tolerance, if there is room."""
        interior = self.mountable.buffer(-2 * self.resolution, join_style="mitre")
        if inset := self.links.tolerance:
            constraints, inset = self.constraints, inset + 2 * self.resolution
            allowed = constraints.site.outline.difference(shapely.union_all(constraints.no_mount))
            core = allowed.buffer(-inset, join_style="mitre")
            rim = core.buffer(inset + self.resolution, join_style="mitre").difference(core)
            interior = interior.difference(rim)
        shapely.prepare(interior)
        return interior

    @cached_property
    def span(self) -> float:
        """No two nodes can be further apart."""
        corners = self.lift(np.reshape(self.constraints.site.outline.bounds, (2, 2)))
        listed = self.constraints.candidates or self.constraints.fixed
        heights = np.append(heights_of([self.fixed, listed.points]), self.constraints.heights)
        plan = np.ptp(np.vstack([corners, self.fixed])[:, :2], axis=0)
        return float(distance(np.append(plan, np.ptp(heights) if len(heights) else 0)))

    def lift(self, points: Floats) -> Floats:
        """Return points of the plan at each height of new nodes in turn, if the site has any."""
        heights = self.constraints.heights
        return at_heights(points, heights) if heights else points

    @cached_property
    def candidates(self) -> Ints:
        """The index of each of `places` among the candidates."""
        assert self.constraints.candidates is not None
        listed = self.constraints.candidates.points
        taken = (cdist(listed, self.constraints.existing.points) <= SAME_PLACE).any(axis=1)
        return np.flatnonzero(self.allows(listed) & ~taken)

    @cached_property
    def places(self) -> Floats:
        """The candidates that can be used, or without any, points all over the region."""
        if self.constraints.candidates is not None:
            return self.constraints.candidates.points[self.candidates]
        points = np.unique(self._candidate_points().round(self.decimals), axis=0)
        points = points[self.allows(points)]
        copies = min(_MOST // max(len(points), 1), len(self.constraints.heights))
        return self.lift(points.repeat(max(copies, 1), axis=0))

    def _candidate_points(self) -> Floats:
        """Return a lattice, with points for the crossings that it misses. Some may lie outside."""
        interior, fixed, reach = self.interior, self.fixed[:, :2], self.reach
        # A gap may be just as wide as the reach, and leave nothing for a margin.
        at_edges = _across_gaps(self.mountable, fixed, reach)
        if interior.is_empty:
            return at_edges
        finest, coarsest = (math.sqrt(interior.area / count) for count in (_MOST, _FEWEST))
        pitch = min(max(reach / 3.2, finest), coarsest)
        # The edge leads through any passage too narrow for the lattice.
        edge = _points_along(interior.boundary, max(pitch, interior.length / _MOST))
        crossings = [_across_gaps(interior, fixed, reach), *_relay_chains(fixed, reach), at_edges]
        return np.vstack([_lattice(interior, pitch, pitch, 0.0), edge, *crossings])

    @cached_property
    def place_ends(self) -> Endpoints:
        """The `places`, as the radio knows them."""
        if self.constraints.candidates is not None:
            return self.constraints.candidates.ends.take(self.candidates)
        return Endpoints.new(self.places)

    @cached_property
    def place_links(self) -> Bools:
        """Which two places could hold neighbours."""
        return self.links.matrix(self.place_ends, self.place_ends, self.spacing)

    def allows(self, points: Floats) -> Bools:
        barred = shapely.intersects_xy(self.constraints.forbidden, points[:, :2])
        return self.constraints.site.covers(points) & ~barred

    def adjacency(self, first: Endpoints, second: Endpoints) -> Bools:
        return self._charged(self.links.matrix(first, second))

    def _charged(self, linked: Bools) -> Bools:
        self.charge(6_000 + linked.size / 3 + 2 * np.count_nonzero(linked))
        return linked

    def nodes(self, partial: PartialLayout) -> Floats:
        return np.vstack([self.fixed, partial.points])

    def rows(self, places: Ints) -> Ints:
        """Return the radio's row for a new node on each of `places`. Only a candidate has one."""
        if self.continuous:
            return np.full(len(places), -1)
        return self.place_ends.rows[places]

    def ends(self, partial: PartialLayout) -> Endpoints:
        """Return `nodes`, as the radio knows them."""
        rows = np.concatenate([self.constraints.fixed.ends.rows, self.rows(partial.places)])
        return Endpoints(self.nodes(partial), rows)

    def network(self, partial: PartialLayout) -> Bools:
        nodes = self.ends(partial)
        return graph.with_wires(self.adjacency(nodes, nodes), self.wired)

    def is_connected(self, network: Bools) -> bool:
        self.charge(2_000 + network.size / 3)
        return graph.is_connected(network, self.robust, self.base)

    def linked_places(self, nodes: Endpoints) -> Bools:
        """Say which places are linked to any of `nodes`."""
        return np.asarray(self.links_to_places(nodes).any(axis=0))

    def links_to_places(self, nodes: Endpoints) -> Bools:
        """Return the `adjacency` of `nodes` and the places. Most nodes were there a step before."""
        keys = [*map(tuple, np.column_stack([nodes.points, nodes.rows]).tolist())]
        if len(self._rows) > _MOST:
            self._rows.clear()
        if new := [node for node, key in enumerate(keys) if key not in self._rows]:
            rows = self.links.matrix(nodes.take(np.array(new)), self.place_ends)
            self._rows.update(zip((keys[node] for node in new), rows, strict=True))
        rows = np.array([self._rows[key] for key in keys], bool)
        return self._charged(rows.reshape(len(keys), len(self.places)))

    def keeps_spacing(self, partial: PartialLayout, points: Floats) -> Bools:
        """Say which `points` keep the spacing from all nodes."""
        if not self.spacing:
            return np.ones(len(points), bool)
        return (cdist(self.nodes(partial), points) >= self.spacing).all(axis=0)

    def available(self, partial: PartialLayout) -> Bools:
        """Say which places could take one more node."""
        available = self.keeps_spacing(partial, self.places)
        available[partial.places[partial.places >= 0]] = False
        return available

    def accepts(self, partial: PartialLayout) -> bool:
        """Say whether a layout meets the constraints on places and links."""
        gaps = cdist(partial.points, self.nodes(partial))
        np.fill_diagonal(gaps[:, len(self.fixed) :], np.inf)
        return bool(
            (gaps >= self.spacing).all()
            and self.is_connected(self.network(partial))
            and self.allows(partial.points).all()
        )

    def hops(self, first: Bools, available: Bools, goal: Bools | None = None) -> Ints:
        """Count the hops to each place, by a breadth-first search of the `available` ones.

        Those that are `first` count 1. The search stops when it reaches a `goal`.
        """
        hops, front, count = np.full(len(available), UNREACHED), first & available, 1
        left = available.copy()
        while front.any():
            hops[front] = count
            left &= ~front
            if not left.any() or (goal is not None and (front & goal).any()):
                break
            self.charge(1_500 + np.count_nonzero(front) * len(front) / 80)
            front, count = self.place_links[front].any(axis=0) & left, count + 1
        return hops

    def points_near(
        self, partial: PartialLayout, count: int, random: np.random.Generator
    ) -> Floats:
        """Propose up to `count` free points about the nodes, most of them at full reach."""
        nodes = self.nodes(partial)
        if not self.continuous or not len(nodes):
            return self.no_nodes.points
        reach = min(self.reach, self.span) - 2 * self.resolution
        beyond = (reach - self.spacing) * 3 * random.random(count)
        lengths = np.minimum(reach, self.spacing + beyond)
        angles = random.uniform(0, 2 * math.pi, count)
        offsets = lengths[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        points = (nodes[random.integers(len(nodes), size=count), :2] + offsets).round(self.decimals)
        points = self.lift(points[shapely.intersects_xy(self.interior, points)])
        return points[self.keeps_spacing(partial, points)]

    def snap(self, points: Floats) -> PartialLayout:
        """Return sensors at the nearest points to `points` that may hold a node."""
        points = self.lift(points)
        if not self.continuous:
            places = linear_sum_assignment(cdist(points, self.places, "sqeuclidean"))[1]
            return PartialLayout.of_sensors(self.places[places], places)
        return PartialLayout.of_sensors(self.nearest_inside(points))

    def nearest_inside(self, points: Floats) -> Floats:
        lines = shapely.shortest_line(self.interior, shapely.points(points[:, :2]))
        return np.hstack([shapely.get_coordinates(lines)[::2], points[:, 2:]])

    def square_grid(self, count: int) -> PartialLayout:
        return self.snap(LAYOUTS["grid"](self.constraints.site, count, np.random.default_rng(0)))

    def layout(self, partial: PartialLayout, noise: float, bases: Bools | None = None) -> Layout:
        """Return the fixed nodes and the new ones, whose sensors have the variance `noise`.

        `bases` says which of the new nodes are bases.
        """
        places = partial.places
        bases = np.zeros(len(places), bool) if bases is None else bases
        listed = np.full(len(places), -1) if self.continuous else self.candidates[places]
        order = np.lexsort((*partial.points.T, listed, bases, ~partial.senses))
        points, senses = partial.points[order], partial.senses[order]
        layout = self.constraints.with_new_nodes(points, senses, noise, listed[order])
        bases = np.append(np.zeros(len(self.fixed), bool), bases[order])
        return layout.with_bases(bases) if bases.any() else layout


def _lattice(region: shapely.Geometry, pitch: float, rise: float, shift: float) -> Floats:
    """Return points in each part of `region`. Every other row is shifted by a share of `pitch`."""
    found = []
    for part in shapely.get_parts(region):
        west, south, east, north = part.bounds
        columns, rows = (east - west) / pitch, (north - south) / rise
        column, row = np.meshgrid(np.arange(columns + 1), np.arange(rows + 1))
        x, y = west + (column + row % 2 * shift) * pitch, south + row * rise
        inside = shapely.intersects_xy(part, x, y)
        found.append(np.column_stack([x[inside], y[inside]]))
    return np.vstack(found)


def _points_along(boundary: shapely.Geometry, pitch: float) -> Floats:
    points = shapely.get_coordinates(shapely.segmentize(boundary, pitch))
    # A finely drawn outline has far more corners than are of use.
    first = np.unique(np.floor(points / (pitch / 2)), axis=0, return_index=True)[1]
    return points[first]


def _across_gaps(region: shapely.Geometry, fixed: Floats, reach: float) -> Floats:
    """Return the nearest points of parts within reach of each other, or of a fixed node."""
    parts = shapely.get_parts(region)
    shapes = np.append(parts, shapely.points(fixed[~shapely.intersects_xy(region, fixed)]))
    shape, part = shapely.STRtree(parts).query(shapes, "dwithin", min(reach * (1 + 1e-9), 1e12))
    shape, part = shape[shape > part][: _MOST // 8], part[shape > part][: _MOST // 8]
    return shapely.get_coordinates(shapely.shortest_line(shapes[shape], parts[part]))


def _relay_chains(fixed: Floats, reach: float) -> Iterator[Floats]:
    """Yield the fewest points in a straight line that would join neighbouring fixed nodes."""
    gaps, left = cdist(fixed, fixed), _MOST // 2
    for one, other in graph.backbone(gaps + 1, False, None) if reach > 0 else ():
        hops = math.ceil(gaps[one, other] / reach - 1e-9)
        if 1 < hops <= left:
            left -= hops
            yield np.linspace(fixed[one], fixed[other], hops + 1)[1:-1]


def packings(outline: shapely.Geometry, spacing: float, resolution: float) -> Iterator[Floats]:
    """Yield square and hexagonal lattices that just keep the `spacing`, even when rounded."""
    if not spacing or outline.area / spacing**2 > _MOST:
        return
    pitch, rise = (
        math.ceil(side / resolution - 1e-6) * resolution for side in (spacing, 0.8661 * spacing)
    )
    yield _lattice(outline, pitch, pitch, 0.0)
    yield _lattice(outline, pitch + resolution, rise + resolution, 0.5)
    turned = shapely.transform(outline, lambda points: points[:, ::-1])
    yield _lattice(turned, pitch + resolution, rise + resolution, 0.5)[:, ::-1]
