"""How much of a sender's power reaches a place: log-distance path loss, shadowing and walls."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from wsnsim._core.arrays import Floats, Ints
from wsnsim.geometry.distance import distance
from wsnsim.radio.propagation.neighbours import LinkLimit, may_have_too_many_links, pairs_within
from wsnsim.radio.propagation.shadowing import DECORRELATION_DISTANCE, TAIL, shadowing_among
from wsnsim.radio.propagation.walls import Walls

INTERFERER_BYTES = 30
"""The least memory, each way, for a pair that can only interfere with each other."""


def from_decibels(decibels: ArrayLike) -> Floats:
    """Return dB as a plain ratio, or dBm as mW."""
    return 10 ** (np.asarray(decibels, float) / 10)


@dataclass(frozen=True)
class Propagation:
    """Loss = `path_loss_1m` + 10 × `path_loss_exponent` × log10(m) + shadowing + walls, in dB."""

    path_loss_1m: float
    path_loss_exponent: float
    shadowing: float = 0.0
    """The standard deviation, in dB."""
    walls: Walls | None = None
    seed: int = 0
    shadowing_distance: float = DECORRELATION_DISTANCE
    """The m that one end of a link must move for the shadowing's correlation to fall to 1/e."""

    def median_loss(self, metres: Floats) -> Floats:
        """Return the dB lost over so many metres, without shadowing or walls."""
        return self.path_loss_1m + 10 * self.path_loss_exponent * np.log10(np.maximum(metres, 1))

    def median_range(self, budget: float) -> float:
        """Return the metres beyond which `median_loss` is more than `budget` dB."""
        decades = (budget - self.path_loss_1m) / (10 * self.path_loss_exponent)
        return 0.0 if decades < 0 else 10 ** min(decades, 12)

    def wall_loss(self, first: Floats, second: Floats) -> Floats:
        """Return the dB lost in walls between paired points."""
        return self.walls.loss(first, second) if self.walls else np.zeros(len(first))

    def shadowing_loss(self, first: Floats, second: Floats, seed: int) -> Floats:
        """Return the dB of shadowing between paired points, as `seed` would draw it."""
        pairs = np.arange(2 * len(first)).reshape(2, -1).T
        return self._shadowing_among(np.vstack([first, second]), seed)(pairs)

    def powers(self, points: Floats, tx_power: Floats | float, cut_off: float) -> sparse.csr_array:
        """Return the mW at [sender, receiver] wherever that is at least `cut_off` dBm.

        `tx_power` is each node's, in dBm.
        """
        count, tx_power = len(points), np.broadcast_to(tx_power, len(points))
        budgets, shadowing = tx_power - cut_off + 1e-9, self._shadowing_among(points, self.seed)
        radius = self.median_range(budgets.max() + TAIL * self.shadowing) * (1 + 1e-9)

        def audible_loss(pairs: Ints) -> Floats:
            """Return the dB lost in each pair, or infinity where neither node hears the other."""
            budget, (first, second) = budgets[pairs].max(axis=1), points[pairs.T]
            loss = self.median_loss(distance(first, second)) + shadowing(pairs)
            near = loss <= budget  # walls are slow to count, and can only add
            loss[near] += self.wall_loss(first[near], second[near])
            return np.where(loss <= budget, loss, np.inf)

        limit = LinkLimit(
            f"a cut-off of {cut_off:g} dBm",
            "lower radio.tx_power, or use fewer nodes or the disk radio",
            INTERFERER_BYTES,
            "pairs of nodes that can disturb each other",
        )
        if may_have_too_many_links(count):
            limit.require_within(radius, count, points, lambda pairs: audible_loss(pairs) < np.inf)
        found, total = [], 0
        for pairs in pairs_within(points, radius):
            loss = audible_loss(pairs)
            pairs, loss = pairs[loss < np.inf], loss[loss < np.inf]
            limit.require(total := total + len(pairs))
            for senders, receivers in (pairs.T, pairs.T[::-1]):
                rssi = tx_power[senders] - loss
                heard = rssi >= cut_off
                found.append((from_decibels(rssi[heard]), senders[heard], receivers[heard]))
        power, senders, receivers = map(np.concatenate, zip(*found, strict=True))
        return sparse.csr_array((power, (senders, receivers)), (count, count)).sorted_indices()

    def _shadowing_among(self, points: Floats, seed: int) -> Callable[[Ints], Floats]:
        """Return a function from pairs of rows of `points` to their shadowing in dB."""
        if not self.shadowing:
            return lambda pairs: np.zeros(len(pairs))
        deviates = shadowing_among(points, self.shadowing_distance, seed)
        return lambda pairs: self.shadowing * deviates(pairs)
