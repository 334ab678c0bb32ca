"""A plain check of a layout, which on purpose shares no logic with the search."""

import math
from collections.abc import Iterator

import networkx as nx
import numpy as np
import shapely

from wsnsim._core.errors import WsnsimError
from wsnsim._core.format import counted
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.layout import Layout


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
