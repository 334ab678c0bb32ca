"""How much of a sender's power reaches a place: log-distance path loss, shadowing and walls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special
from scipy.spatial import KDTree

from wsnsim.base import limits
from wsnsim.base.arrays import Floats, Ints
from wsnsim.base.streams import Purpose, stream_key
from wsnsim.radio.oqpsk import from_decibels
from wsnsim.radio.walls import Walls

CUT_OFF_BELOW_NOISE = 20.0
"""dB under the noise floor at which, by default, a signal is left out even as interference."""

_TAIL = 4.0
"""Deviations at which shadowing is clipped, so that there is a distance past which none hears."""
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

    def loss(self, first: ArrayLike, second: ArrayLike, *, shadowed: bool = True) -> Floats:
        """Return the dB lost between paired points, shape (..., 2), the same both ways."""
        ends = np.broadcast_arrays(np.asarray(first, float), np.asarray(second, float))
        starts, stops = (points.reshape(-1, 2) for points in ends)
        loss = self._open_loss(starts, stops, shadowed) + self._wall_loss(starts, stops)
        return loss.reshape(ends[0].shape[:-1])

    def powers(self, positions: Floats, tx_power: Floats, cut_off: float) -> sparse.csr_array:
        """Return the mW at [sender, receiver] wherever that is at least `cut_off` dBm.

        `tx_power` is each node's, in dBm.
        """
        count = len(positions)
        tx_power = np.broadcast_to(tx_power, count)
        budgets = tx_power - cut_off
        tree, radius = KDTree(positions), self._farthest(budgets.max())
        if count * (count - 1) / 2 > limits.LINKS:
            _require_few(self._estimated_pairs(tree, radius, budgets), cut_off)

        found, total = [], 0
        for candidates in _pairs_within(tree, radius):
            pairs, loss = self._audible(positions, candidates, budgets)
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
        spare = budget - self.path_loss_1m + _TAIL * self.shadowing
        decades = spare / (10 * self.path_loss_exponent) if self.path_loss_exponent else np.inf
        return 10 ** min(decades, 100) * (1 + 1e-9)

    def _audible(self, positions: Floats, pairs: Ints, budgets: Floats) -> tuple[Ints, Floats]:
        """Return the pairs, and their losses, in which at least one node hears the other."""
        budget = budgets[pairs].max(axis=1) + 1e-9
        first, second = positions[pairs.T]
        loss = self._open_loss(first, second, shadowed=True)
        near = loss <= budget  # walls are slow to count, and can only add
        loss[near] += self._wall_loss(first[near], second[near])
        return pairs[loss <= budget], loss[loss <= budget]

    def _estimated_pairs(self, tree: KDTree, radius: float, budgets: Floats) -> float:
        """Return about how many pairs are audible, from a sample that takes no time."""
        nodes = np.arange(0, tree.n, max(1, tree.n // 50))
        pairs = _neighbours(tree, nodes, radius)
        sample = pairs[:: max(1, len(pairs) // _SAMPLE)]
        audible = len(self._audible(tree.data, sample, budgets)[0]) / max(1, len(sample))
        return audible * len(pairs) / len(nodes) * tree.n / 2

    def _open_loss(self, first: Floats, second: Floats, shadowed: bool) -> Floats:
        distance = np.maximum(np.hypot(*(first - second).T), 1.0)
        loss = self.path_loss_1m + 10 * self.path_loss_exponent * np.log10(distance)
        if shadowed and self.shadowing:
            loss += self.shadowing * _pair_normals(first, second, self.seed)
        return loss

    def _wall_loss(self, first: Floats, second: Floats) -> Floats:
        return self._walls.loss(first, second) if self.walls else np.zeros(len(first))

    @cached_property
    def _walls(self) -> Walls:
        return Walls(self.walls)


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


def _pair_normals(first: Floats, second: Floats, seed: int) -> Floats:
    """Return a normal draw for each pair of places, which depends on them and `seed` alone."""
    key = stream_key(seed, Purpose.SHADOWING)

    def label(points: Floats) -> NDArray[np.uint64]:
        x, y = np.rint(points * 1000).astype(np.int64).view(np.uint64).T
        return _scrambled(_scrambled(x ^ key[0]) + (y ^ key[1]))

    bits = _scrambled((label(first) + label(second)) ^ key[2])
    return np.clip(special.ndtri((bits >> 11) / 2.0**53), -_TAIL, _TAIL)


def _scrambled(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return the output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
