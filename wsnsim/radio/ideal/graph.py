"""Links that are given as a graph, and owe nothing to distance."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, WrapValidator

from wsnsim._core import limits
from wsnsim._core.arrays import Ints
from wsnsim._core.settings import or_else
from wsnsim.radio.ideal.base import IdealRadio
from wsnsim.radio.links import Links

_Pair = Annotated[tuple[int | str, int | str], Field(strict=False)]


class GraphRadio(IdealRadio):
    """How messages travel."""

    kind: Literal["graph"] = Field(default="graph", description="links are given, not by range")
    edges: Annotated[
        str | Annotated[tuple[_Pair, ...], Field(strict=False)] | None,
        WrapValidator(
            or_else("use a file, pairs of ids such as [[0, 1], [1, 2]], or a networkx graph")
        ),
    ] = Field(
        default=None,
        description="a file or pairs of ids; without it, all pairs",
        examples=["edges.csv"],
    )
    keep: float = Field(
        default=1.0, ge=0, le=1, description="the fraction of edges kept, at random"
    )
    directed: bool = Field(default=False, description="an edge leads from first to second only")

    def distinct(self, edges: Ints | None, count: int) -> Ints:
        """Return `edges` by node index without loops or repeats, or for None the complete graph."""
        if edges is None:
            cause = f"a complete graph on {count:,} nodes"
            limits.require_at_most(
                limits.LINKS, count * (count - 1) / 2, cause, "links", "give radio.edges"
            )
            edges = np.column_stack(np.triu_indices(count, 1))
            return np.vstack([edges, edges[:, ::-1]]) if self.directed else edges
        edges = edges[edges[:, 0] != edges[:, 1]]
        return np.unique(edges if self.directed else np.sort(edges, axis=1), axis=0)

    def links(self, edges: Ints, count: int, random: np.random.Generator) -> Links:
        """Keep the stated fraction of distinct `edges`. A larger one keeps those and more."""
        kept = random.permutation(len(edges))[: round(self.keep * len(edges))]
        return Links.from_pairs(edges[kept], count, one_way=self.directed)
