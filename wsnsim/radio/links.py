"""Links between nodes, and how well they hold the network together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import Delaunay, KDTree

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats, Ints, at_pairs
from wsnsim.geometry.distance import distance


@dataclass(frozen=True)
class Links:
    """Who hears whom. `matrix[sender, receiver]` is 1 for a link, by node index."""

    matrix: sparse.csr_array

    @classmethod
    def from_pairs(cls, pairs: Ints, count: int, *, one_way: bool = False) -> "Links":
        """Link distinct pairs, shape (pairs, 2), of `count` nodes: both ways, or first to last."""
        senders, receivers = (pairs if one_way else np.vstack([pairs, pairs[:, ::-1]])).T
        matrix = sparse.csr_array((np.ones(len(senders)), (senders, receivers)), (count, count))
        matrix.sort_indices()
        return cls(matrix)

    @cached_property
    def pairs(self) -> Ints:
        """Each linked pair once, lower index first, shape (pairs, 2)."""
        upper = sparse.triu(self.matrix + self.matrix.T, format="csr")
        return np.column_stack(upper.nonzero()).astype(np.int64)

    @property
    def directions(self) -> Bools:
        """For each of the pairs, whether it is linked from its first node, and from its second."""
        return at_pairs(self.matrix, self.pairs) > 0

    @property
    def degrees(self) -> Ints:
        """How many nodes hear each node."""
        return np.diff(self.matrix.indptr).astype(np.int64)

    @cached_property
    def component_labels(self) -> Ints:
        """The number of the connected group that each node is in, from 0."""
        return csgraph.connected_components(self.matrix, directed=False)[1].astype(np.int64)

    @cached_property
    def strong_components(self) -> int:
        """How many groups there are in which every node can reach every other."""
        return int(csgraph.connected_components(self.matrix, connection="strong")[0])

    @property
    def components(self) -> int:
        """How many separate groups there are."""
        return int(self.component_labels.max()) + 1


def links_within(positions: Floats, ranges: Floats | float, setting: str = "radio.range") -> Links:
    """Link each node to those within its range in metres, to within rounding."""
    # Coordinates far from the origin, such as UTM's, are themselves rounded more coarsely.
    radii = np.multiply(ranges, 1 + 1e-9) + 4 * np.spacing(np.abs(positions).max())
    reach, radius = np.max(ranges), radii.max()
    tree, count = KDTree(positions), len(positions)
    if count * (count - 1) / 2 > limits.LINKS:
        sample = positions[:: max(1, count // 500)]
        degree = tree.query_ball_point(sample, radius, return_length=True).mean() - 1
        cause = f"{setting} = {reach:g} m"
        limits.require_at_most(limits.LINKS, count * degree / 2, cause, "links", "shorten it")
    pairs = tree.query_pairs(radius, output_type="ndarray")
    if radii.min() == radius:
        return Links.from_pairs(pairs, count)
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    heard = distance(positions[pairs[:, 0]], positions[pairs[:, 1]]) <= radii[pairs[:, 0]]
    return Links.from_pairs(pairs[heard], count, one_way=True)


def joining_range(positions: Floats) -> float:
    """Return the least range that connects all nodes: the longest edge of their spanning tree."""
    points = np.unique(positions - positions.mean(axis=0), axis=0)
    if len(points) < 2:
        return 0.0
    if len(points) < 5:
        first, second = np.triu_indices(len(points), 1)
    else:
        # The tree lies within the triangulation. "QJ" lets that cope with nodes in a line.
        corners = Delaunay(points, qhull_options="QJ").simplices
        edges = np.vstack([corners[:, [0, 1]], corners[:, [1, 2]], corners[:, [2, 0]]])
        first, second = np.unique(np.sort(edges, axis=1), axis=0).T
    lengths = distance(points[first], points[second])
    graph = sparse.csr_matrix((lengths, (first, second)), (len(points), len(points)))
    return float(csgraph.minimum_spanning_tree(graph).max())
