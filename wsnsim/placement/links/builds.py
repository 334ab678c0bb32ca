"""Builds of a layout: each node is mounted a little off its point, and the shadowing is new."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from wsnsim._core.arrays import Floats, Ints
from wsnsim.placement.links.model import LinkModel, tolerance_of

_BEST_LINKS = 30
"""Of each node. No others are tried when a link fails, so a share is never too high."""


def connected_builds(
    links: LinkModel, points: Floats, random: np.random.Generator
) -> Iterator[bool]:
    """Yield, for one build after another, whether its network is connected."""
    tree, others = _likely_links(links, points)
    radii = tolerance_of(links) * links.tolerance.moves(points)
    while True:
        share, turn = random.random((2, len(points)))
        offsets = radii * np.sqrt(share) * np.exp(2j * np.pi * turn)
        mounted = points + np.column_stack([offsets.real, offsets.imag])
        hears = links.built(points, mounted, int(random.integers(2**63)))
        kept = tree[hears(tree)]
        if len(kept) < len(tree):
            groups = _groups(kept, len(points))
            bridges = others[groups[others[:, 0]] != groups[others[:, 1]]]
            yield not _groups(np.vstack([kept, bridges[hears(bridges)]]), len(points)).any()
        else:
            yield True


def _likely_links(links: LinkModel, points: Floats) -> tuple[Ints, Ints]:
    """Return the pairs of the spanning tree with the most margin, and each node's best pairs."""
    first, second = np.triu_indices(len(points), 1)
    ends = points[first], points[second]
    margins = np.nan_to_num(links.margin(*ends)) + 1_000 * links.linked(*ends)
    costs = np.zeros((len(points), len(points)))
    costs[first, second] = 1 + margins.max(initial=0) - margins
    tree = np.column_stack(csgraph.minimum_spanning_tree(sparse.csr_matrix(costs)).nonzero())
    best = np.argsort(costs + costs.T, axis=1)[:, 1 : 1 + _BEST_LINKS]
    pairs = np.column_stack([np.repeat(np.arange(len(points)), best.shape[1]), best.ravel()])
    return tree, np.unique(np.sort(pairs, axis=1), axis=0)


def _groups(pairs: Ints, nodes: int) -> Ints:
    network = sparse.csr_matrix((np.ones(len(pairs)), tuple(pairs.T)), (nodes, nodes))
    return csgraph.connected_components(network, directed=False)[1]
