"""Links that are given as a graph, whatever the distances."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted
from wsnsim._core.settings import known_ids, or_else, setting
from wsnsim._core.streams import Purpose, stream
from wsnsim.io.tables.links import read_edges
from wsnsim.radio.base import Endpoints, Files, LinkQuality, Radio, RadioInputs
from wsnsim.radio.ideal.base import IdealRadio, IdealSettings
from wsnsim.radio.propagation.neighbours import LINK_BYTES, LinkLimit
from wsnsim.radio.topology import Links, Topology

_Edges = Sequence[tuple[NodeId, NodeId]]
_Pair = Annotated[tuple[int | str, int | str], Field(strict=False)]


class GraphSettings(IdealSettings):
    """How messages travel."""

    file_keys: ClassVar[tuple[str, ...]] = ("edges",)
    needs_positions: ClassVar[bool] = False
    predicts_links: ClassVar[bool] = False

    kind: Literal["graph"] = setting(
        "Kind of radio", "The links are given as a graph.", "graph", common=True
    )
    edges: Annotated[
        str | Annotated[tuple[_Pair, ...], Field(strict=False)] | None,
        or_else("use a file, pairs of ids such as [[0, 1], [1, 2]], or a networkx graph"),
    ] = setting(
        "Edges",
        "Pairs of ids, or a file with two ids a line and perhaps a header. In Python it may "
        "be a networkx graph. Loops and repeats are ignored.",
        unset="all pairs",
        example="edges.csv",
        common=True,
    )
    keep: float = setting(
        "Share kept", "The share of the edges that is kept, at random.", 1.0, ge=0, le=1
    )
    directed: bool = setting(
        "Directed", "An edge leads only from its first node to its second.", False
    )

    def build(self, inputs: RadioInputs) -> Radio:
        edges = self._read_edges(inputs.files, inputs.warnings)
        return GraphRadio(settings=self, edges=edges, inputs=inputs)

    def node_ids(self, files: Files) -> list[NodeId]:
        return [end for edge in self._read_edges(files, []) or () for end in edge]

    def _read_edges(self, files: Files, warnings: list[str]) -> _Edges | None:
        if not isinstance(self.edges, str):
            return self.edges
        file = files["radio.edges"][0]
        with error_context(f"radio.edges = {file.path}"):
            table = read_edges(file)
            warnings += [f"radio.edges: {line}" for line in table.warnings]
            return table.edges


@dataclass(frozen=True, kw_only=True, eq=False)
class GraphRadio(IdealRadio):
    """A run keeps some of the listed edges, or of all pairs. A plan takes any pair as a link."""

    settings: GraphSettings
    edges: _Edges | None
    inputs: RadioInputs
    max_range = math.inf
    setting = "the radio"

    def link_quality(self, senders: Endpoints, receivers: Endpoints) -> LinkQuality:
        return LinkQuality(np.ones(len(senders)), np.full(len(senders), np.nan))

    def topology(self, points: Floats) -> Topology:
        """Keep the stated fraction of the edges. A larger fraction keeps those and more."""
        count, keep = len(self.inputs.ids), self.settings.keep
        self.require_few_links(count, points)
        pairs, random = self._pairs(), stream(self.inputs.seed, Purpose.EDGES)
        tries = 1 if keep in (0, 1) else max(3, min(2_000, 5_000_000 // max(len(pairs), 1)))
        for _ in range(tries):
            kept = pairs[random.permutation(len(pairs))[: round(keep * len(pairs))]]
            links = Links.from_pairs(kept, count, one_way=self.settings.directed)
            if not self.inputs.connected or links.components == 1:
                return Topology(links, links)
        raise InputError(
            f"nodes.connected = true, but with radio.keep = {keep:g} the graph was not connected "
            f"in {counted(tries, 'draw')}; keep or add more edges, or set nodes.connected = false"
        )

    def require_few_links(self, count: int, sample: Floats) -> None:
        if self.edges is None:
            cause, size = f"a complete graph on {count:,} nodes", LINK_BYTES * self.settings.keep
            LinkLimit(cause, "give radio.edges", size).require(count * (count - 1) / 2)

    def keys_for(self, ids: Collection[NodeId]) -> dict[str, Any]:
        if self.edges is None:
            return {}
        names = set(map(str, ids))
        return {"edges": tuple(edge for edge in self.edges if names.issuperset(map(str, edge)))}

    def split_warning(self, topology: Topology, points: Floats | None) -> str | None:
        """One-way links are as the user gave them, so only separate components get a warning."""
        if (groups := topology.links.components) == 1:
            return None
        remedy = "add to radio.edges or raise radio.keep to join them"
        return f"the graph has {groups:,} separate groups; {remedy}"

    def _pairs(self) -> Ints:
        """Return the edges by node index, without loops or repeats."""
        ids, directed = self.inputs.ids, self.settings.directed
        if self.edges is None:
            pairs = np.column_stack(np.triu_indices(len(ids), 1))
            return np.vstack([pairs, pairs[:, ::-1]]) if directed else pairs
        index = {name: node for node, name in enumerate(ids)}
        ends = known_ids([end for edge in self.edges for end in edge], "radio.edges", ids)
        pairs = np.array([index[end] for end in ends], np.int64).reshape(-1, 2)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        return np.unique(pairs if directed else np.sort(pairs, axis=1), axis=0)
