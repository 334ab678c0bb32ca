"""How much of a sender's power reaches a place: log-distance path loss, shadowing and walls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, Ints
from wsnsim.geometry.distance import distance
from wsnsim.radio.ieee802154.oqpsk import from_decibels
from wsnsim.radio.propagation.shadowing import DECORRELATION_DISTANCE, TAIL, shadowing_among
from wsnsim.radio.propagation.walls import Walls

CUT_OFF_BELOW_NOISE = 20.0
"""dB under the noise floor at which, by default, a signal is left out even as interference."""

_PAIRS_AT_ONCE = 2_000_000
_SAMPLE = 2_000


@dataclass(frozen=True)
class Propagation:
    """Loss = `path_loss_1m` + 10 × `path_loss_exponent` × log10(m) + shadowing + walls, in dB."""

    path_loss_1m: float
    path_loss_exponent: float
    shadowing: float = 0.0
    """The standard deviation, in dB."""
    walls: Sequence[tuple[Any, float]] = ()
    """Shapely lines or thin polygons in metres, each with the dB lost in crossing it."""
    seed: int = 0
    shadowing_distance: float = DECORRELATION_DISTANCE
    """The m that one end of a link must move for the shadowing's correlation to fall to 1/e."""

    def loss(self, first: ArrayLike, second: ArrayLike) -> Floats:
        """Return the dB lost between paired points, shape (..., 2), the same both ways."""
        ends = np.broadcast_arrays(np.asarray(first, float), np.asarray(second, float))
        starts, stops = (points.reshape(-1, 2) for points in ends)
        pairs = np.arange(2 * len(starts)).reshape(2, -1).T
        loss = self.open_loss(np.vstack([starts, stops]))(pairs) + self._wall_loss(starts, stops)
        return loss.reshape(ends[0].shape[:-1])

    def median_loss(self, distance: Floats) -> Floats:
        """Return the dB lost over so many metres, without shadowing or walls."""
        return self.path_loss_1m + 10 * self.path_loss_exponent * np.log10(np.maximum(distance, 1))

    def open_loss(self, points: Floats) -> Callable[[Ints], Floats]:
        """Return a function from pairs of rows of `points` to the dB lost, without walls."""

        def median(pairs: Ints) -> Floats:
            return self.median_loss(distance(points[pairs[:, 0]], points[pairs[:, 1]]))

        if not self.shadowing:
            return median
        shadowing = shadowing_among(points, self.shadowing_distance, self.seed)
        return lambda pairs: median(pairs) + self.shadowing * shadowing(pairs)

    def powers(self, positions: Floats, tx_power: Floats, cut_off: float) -> sparse.csr_array:
        """Return the mW at [sender, receiver] wherever that is at least `cut_off` dBm.

        `tx_power` is each node's, in dBm.
        """
        count = len(positions)
        tx_power = np.broadcast_to(tx_power, count)
        budgets = tx_power - cut_off
        tree, radius = KDTree(positions), self._farthest(budgets.max())
        audible = partial(self._audible, positions, self.open_loss(positions), budgets)
        if count * (count - 1) / 2 > limits.LINKS:
            _require_few(_estimated_pairs(tree, radius, audible), cut_off)

        found, total = [], 0
        for candidates in _pairs_within(tree, radius):
            pairs, loss = audible(candidates)
            total += len(pairs)
            _require_few(total, cut_off)
            for senders, receivers in (pairs.T, pairs.T[::-1]):
                level = tx_power[senders] - loss
                heard = level >= cut_off
                found.append((from_decibels(level[heard]), senders[heard], receivers[heard]))
        power, senders, receivers = map(np.concatenate, zip(*found, strict=True))
        matrix = sparse.csr_array((power, (senders, receivers)), (count, count))
        matrix.sort_indices()
        return matrix

    def _farthest(self, budget: float) -> float:
        """Return the m beyond which the loss is always more than `budget` dB."""
        spare = budget - self.path_loss_1m + TAIL * self.shadowing
        decades = spare / (10 * self.path_loss_exponent) if self.path_loss_exponent else np.inf
        return 10 ** min(decades, 100) * (1 + 1e-9)

    def _audible(
        self, positions: Floats, open_loss: Callable[[Ints], Floats], budgets: Floats, pairs: Ints
    ) -> tuple[Ints, Floats]:
        """Return the pairs, and their losses, in which at least one node hears the other."""
        budget = budgets[pairs].max(axis=1) + 1e-9
        first, second = positions[pairs.T]
        loss = open_loss(pairs)
        near = loss <= budget  # walls are slow to count, and can only add
        loss[near] += self._wall_loss(first[near], second[near])
        return pairs[loss <= budget], loss[loss <= budget]

    def _wall_loss(self, first: Floats, second: Floats) -> Floats:
        return self._walls.loss(first, second) if self.walls else np.zeros(len(first))

    @cached_property
    def _walls(self) -> Walls:
        return Walls(self.walls)


def _estimated_pairs(
    tree: KDTree, radius: float, audible: Callable[[Ints], tuple[Ints, Floats]]
) -> float:
    """Return about how many pairs are audible, from a sample that takes no time."""
    nodes = np.arange(0, tree.n, max(1, tree.n // 50))
    pairs = _neighbours(tree, nodes, radius)
    sample = pairs[:: max(1, len(pairs) // _SAMPLE)]
    return len(audible(sample)[0]) / max(1, len(sample)) * len(pairs) / len(nodes) * tree.n / 2


def _require_few(pairs: float, cut_off: float) -> None:
    cause, what = f"a cut-off of {cut_off:g} dBm", "pairs of nodes that can disturb each other"
    remedy = "lower radio.tx_power, or use fewer nodes or the disk radio"
    limits.require_at_most(limits.LINKS, pairs, cause, what, remedy)


def _pairs_within(tree: KDTree, radius: float) -> Iterator[Ints]:
    """Yield each pair within `radius` once, in blocks that bound the memory."""
    sample = tree.data[:: max(1, tree.n // 200)]
    degree = tree.query_ball_point(sample, radius, return_length=True).max()
    step = max(1, _PAIRS_AT_ONCE // int(degree))
    for start in range(0, tree.n, step):
        pairs = _neighbours(tree, tree.indices[start : start + step], radius)
        yield pairs[pairs[:, 0] < pairs[:, 1]]


def _neighbours(tree: KDTree, nodes: Ints, radius: float) -> Ints:
    """Return each of `nodes` paired with every other node within `radius`, shape (pairs, 2)."""
    near = KDTree(tree.data[nodes]).sparse_distance_matrix(tree, radius, output_type="ndarray")
    pairs = np.column_stack([nodes[near["i"]], near["j"]]).astype(np.int32)
    return pairs[pairs[:, 0] != pairs[:, 1]]
