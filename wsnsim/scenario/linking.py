"""Builds the links among the nodes, by range or from a graph."""

from collections.abc import Sequence

import numpy as np

from wsnsim.base.arrays import Floats, NodeId
from wsnsim.base.errors import InputError, blaming, warn
from wsnsim.base.streams import Purpose, stream
from wsnsim.base.wording import counted, round_up
from wsnsim.formats.edges import edges_of
from wsnsim.formats.rows import Sheet
from wsnsim.radio.disk import DiskRadio
from wsnsim.radio.links import Links, joining_range, links_within
from wsnsim.scenario.loading import Scenario
from wsnsim.base.per_node import known_ids

Edges = Sequence[tuple[NodeId, NodeId]]


def listed_edges(scenario: Scenario) -> Edges | None:
    """Return the edges that the scenario lists, in itself or in a file."""
    if file := scenario.file("radio.edges"):
        with blaming(f"radio.edges = {file.path}"):
            sheet = Sheet.of(file, numeric=False)
            for message in sheet.warnings:
                warn(f"radio.edges: {message}")
            return edges_of(sheet)
    return getattr(scenario.sections.radio, "edges", None)


def build_links(
    scenario: Scenario, ids: Sequence[NodeId], positions: Floats | None, edges: Edges | None
) -> Links:
    """Return the links. A graph is thinned again and again if it has to be connected."""
    sections, radio = scenario.sections, scenario.sections.radio
    if isinstance(radio, DiskRadio):
        assert positions is not None
        return links_within(positions, radio.range)
    pairs = None
    if edges is not None:
        index = {name: node for node, name in enumerate(ids)}
        ends = known_ids([end for edge in edges for end in edge], "radio.edges", ids)
        pairs = np.array([index[end] for end in ends], np.int64).reshape(-1, 2)
    pairs, random = radio.distinct(pairs, len(ids)), stream(sections.seed, Purpose.EDGES)
    tries = 1 if radio.keep in (0, 1) else max(3, min(2_000, 5_000_000 // max(len(pairs), 1)))
    for _ in range(tries):
        links = radio.links(pairs, len(ids), random)
        if not sections.nodes.connected or links.components == 1:
            return links
    raise InputError(
        f"nodes.connected = true, but with radio.keep = {radio.keep:g} the graph was not connected "
        f"in {counted(tries, 'draw')}; keep or add more edges, or set nodes.connected = false"
    )


def split_warning(radio: object, links: Links, positions: Floats | None) -> str | None:
    """Return a warning if the network is in pieces."""
    if links.components == 1:
        return None
    groups = f"{links.components:,} separate groups"
    if isinstance(radio, DiskRadio) and positions is not None:
        enough = round_up(joining_range(positions))
        return f"radio.range = {radio.range:g} m leaves {groups}; {enough:g} m would join them"
    return f"the graph has {groups}; add to radio.edges or raise radio.keep to join them"
