"""Builds the links among the nodes, for each kind of radio."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
from scipy import sparse

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError, error_context, warn
from wsnsim._core.format import counted, listed, round_down, round_up
from wsnsim._core.per_node import by_node, known_ids
from wsnsim._core.streams import Purpose, stream
from wsnsim.io.geo.outline import Feature
from wsnsim.io.tables.edges import edges_of
from wsnsim.io.tables.link_table import read_link_table
from wsnsim.io.tables.text_table import TextTable
from wsnsim.radio.ideal.disk import DiskRadio
from wsnsim.radio.ideal.graph import GraphRadio
from wsnsim.radio.ideal.measured import MeasuredRadio
from wsnsim.radio.ieee802154.radio import Ieee802154
from wsnsim.radio.links import joining_range, links_within
from wsnsim.radio.propagation.link_budget import Propagation
from wsnsim.radio.topology import Topology, at_least
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.link_limits import Reach, audible_reach, require_few_edges
from wsnsim.scenario.loading import Scenario

Edges = Sequence[tuple[NodeId, NodeId]]


@dataclass(frozen=True)
class Linker:
    """A scenario's radio, for its nodes wherever they may stand."""

    wire: Callable[[Floats], Topology]
    tx_power: Floats
    """In dBm. A radio that has no such setting is taken to send at 0."""
    walls: str | None = None
    """As WKT."""
    reach: Reach | None = None

    def stray_walls(self, site: shapely.Geometry) -> list[str]:
        """Return a warning if there are walls, but none that a link could cross."""
        if self.walls is None or shapely.from_wkt(self.walls).intersects(site.convex_hull):
            return []
        return ["radio.walls is wholly outside the site; check its coordinates"]


def listed_edges(scenario: Scenario) -> Edges | None:
    """Return the edges that the scenario lists, in itself or in a file."""
    if file := scenario.file("radio.edges"):
        with error_context(f"radio.edges = {file.path}"):
            sheet = TextTable.of(file, numeric=False)
            for message in sheet.warnings:
                warn(f"radio.edges: {message}")
            return edges_of(sheet)
    return getattr(scenario.sections.radio, "edges", None)


def linker_for(
    scenario: Scenario,
    ids: Sequence[NodeId],
    edges: Edges | None,
    remarks: Diagnostics,
    plan: Sequence[Feature] = (),
    absent: frozenset[NodeId] = frozenset(),
) -> Linker:
    """Return the links of `ids`, given the floor `plan`. A table may also name `absent` nodes."""
    radio, seed, at_zero = scenario.sections.radio, scenario.sections.seed, np.zeros(len(ids))
    if isinstance(radio, DiskRadio):
        ranges = by_node(radio.range, "radio.range", ids, stream(seed, Purpose.RANGES))
        reach = Reach(ranges.min(), f"radio.range = {ranges.min():g} m")
        return Linker(
            lambda points: Topology.of(links_within(points, ranges)), at_zero, reach=reach
        )
    if isinstance(radio, Ieee802154):
        tx_power = by_node(radio.tx_power, "radio.tx_power", ids, stream(seed, Purpose.POWERS))
        propagation = propagation_of(radio, plan, seed, remarks)
        walls = shapely.GeometryCollection([shape for shape, _ in propagation.walls])
        wire = partial(radio.topology, propagation, tx_power=tx_power)
        if walls.is_empty:
            return Linker(wire, tx_power, reach=audible_reach(radio, tx_power.min()))
        return Linker(wire, tx_power, shapely.to_wkt(walls, 3))
    if isinstance(radio, MeasuredRadio):
        chances = measured_chances(scenario, ids, absent, remarks)
        topology = Topology.from_prr(chances, radio.least_delivery)
    else:
        topology = _graph(radio, edges, ids, seed, connected=scenario.sections.nodes.connected)
    return Linker(lambda _: topology, at_zero)


def propagation_of(
    radio: Ieee802154, plan: Sequence[Feature], seed: int, remarks: Diagnostics
) -> Propagation:
    """Return the radio's path loss, with the walls of a floor `plan`. No type means a wall."""
    losses = {kind.casefold(): loss for kind, loss in radio.wall_loss.items()}
    kinds = [(feature.type or "wall").casefold() for feature in plan]
    if plan and (strays := sorted(losses.keys() - set(kinds))):
        raise InputError(
            f"radio.walls has no feature of the type {listed(strays)}; set radio.wall_loss for "
            f"those that it has: {listed(sorted(set(kinds)))}"
        )
    walls = [(part.geometry, losses[k]) for part, k in zip(plan, kinds, strict=True) if k in losses]
    if plan:
        counts = [
            f"{kinds.count(kind):,} of type {kind} at {loss:g} dB" for kind, loss in losses.items()
        ]
        ignored = sorted(set(kinds) - losses.keys())
        others = f"; no loss for {listed(ignored)}" if ignored else ""
        remarks.inferred.append(f"radio.walls: {listed(counts)}{others}")
    figures = radio.path_loss_1m, radio.path_loss_exponent, radio.shadowing
    return Propagation(*figures, walls, seed, radio.shadowing_distance)


def measured_chances(
    scenario: Scenario, ids: Sequence[NodeId], absent: frozenset[NodeId], remarks: Diagnostics
) -> sparse.csr_array:
    """Return the table's chances at [sender, receiver].

    An unknown id that only listens is commonly the gateway that took the measurements.
    """
    file, radio = scenario.files["radio.file"][0], scenario.sections.radio
    assert isinstance(radio, MeasuredRadio)
    with error_context(f"radio.file = {file.path}"):
        remarks.add("radio.file", table := read_link_table(file))
        index = {str(name): node for node, name in enumerate(ids)}
        known = {*index, *map(str, absent)}
        ends = [
            [pair[end] for pair in table.chances if str(pair[end]) not in known] for end in (0, 1)
        ]
        senders, strangers = list(dict.fromkeys(ends[0])), list(dict.fromkeys(ends[0] + ends[1]))
        if senders and not radio.skip_unknown:
            raise InputError(
                f"no node has the id {listed(senders, 5)}; the ids are {listed(ids)}, so correct "
                "it, add the node, or set radio.skip_unknown = true"
            )
    if strangers:
        remarks.warnings.append(
            f"radio.file: no node has the id {listed(strangers, 5)}, so those links are left out; "
            "add the node to keep them"
        )
    rows = [
        (index[str(sender)], index[str(receiver)], chance)
        for (sender, receiver), chance in table.chances.items()
        if str(sender) in index and str(receiver) in index
    ]
    first, second, chances = np.array(rows).reshape(-1, 3).T
    return sparse.csr_array((chances, (first.astype(int), second.astype(int))), (len(ids),) * 2)


def _graph(
    radio: GraphRadio, edges: Edges | None, ids: Sequence[NodeId], seed: int, *, connected: bool
) -> Topology:
    """Return the links of a graph, which is thinned again and again if it has to be `connected`."""
    require_few_edges(radio, len(ids))
    pairs = None
    if edges is not None:
        index = {name: node for node, name in enumerate(ids)}
        ends = known_ids([end for edge in edges for end in edge], "radio.edges", ids)
        pairs = np.array([index[end] for end in ends], np.int64).reshape(-1, 2)
    pairs, random = radio.distinct(pairs, len(ids)), stream(seed, Purpose.EDGES)
    tries = 1 if radio.keep in (0, 1) else max(3, min(2_000, 5_000_000 // max(len(pairs), 1)))
    for _ in range(tries):
        links = radio.links(pairs, len(ids), random)
        if not connected or links.components == 1:
            return Topology.of(links)
    raise InputError(
        f"nodes.connected = true, but with radio.keep = {radio.keep:g} the graph was not connected "
        f"in {counted(tries, 'draw')}; keep or add more edges, or set nodes.connected = false"
    )


def split_warning(radio: object, topology: Topology, positions: Floats | None) -> str | None:
    """Return a warning if the network is in pieces, or if news cannot go both ways through it."""
    links = topology.links
    groups = f"{links.components:,} separate groups"
    if isinstance(radio, GraphRadio):
        remedy = "add to radio.edges or raise radio.keep to join them"
        return f"the graph has {groups}; {remedy}" if links.components > 1 else None
    if links.components == 1:
        groups = f"{links.strong_components:,} groups with only one-way links between them"
    if links.strong_components == 1:
        return None
    if isinstance(radio, DiskRadio) and positions is not None:
        shown = f" = {radio.range:g} m" if isinstance(radio.range, float) else ""
        enough = round_up(joining_range(positions))
        return f"radio.range{shown} leaves {groups}; {enough:g} m would join them"
    assert isinstance(radio, Ieee802154 | MeasuredRadio)
    remedy = _joining(radio, topology)
    return f"links with radio.least_delivery = {radio.least_delivery:g} leave {groups}; {remedy}"


def _joining(radio: Ieee802154 | MeasuredRadio, topology: Topology) -> str:
    """Name the least change after which news could go from every node to every other."""
    if isinstance(radio, Ieee802154):
        assert topology.powers is not None
        needs = [10 ** ((radio.sensitivity - gain) / 10) for gain in range(int(radio.cut_off) + 1)]
        gain = _first_that_joins(topology.powers, needs)
        by = f"over {radio.cut_off:g}" if gain is None else gain
        return f"raise radio.tx_power by {by} dB, or add nodes"
    chances = topology.prr_matrix
    lower = sorted({round_down(chance, 2) for chance in np.unique(chances.data)}, reverse=True)
    if (found := _first_that_joins(chances, lower)) is None:
        return "no lower value would join them, so add links to radio.file, or remove those nodes"
    return f"{lower[found]:g} would join them"


def _first_that_joins(strengths: sparse.csr_array, falling: list[float]) -> int | None:
    def joins(least: float) -> bool:
        return at_least(strengths, least).strong_components == 1

    found = bisect.bisect_left(falling, True, key=joins)
    return found if found < len(falling) else None
