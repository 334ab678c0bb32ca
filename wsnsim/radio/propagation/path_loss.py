"""How much of a sender's power reaches a place: log-distance path loss, shadowing and walls.

Shadowing is correlated in space, after Gudmundson (1991). Let g and h be independent random waves
over the site, each with the correlation ρ = exp(−m / D). The link from a to b has the shadowing
Σ (g(a) h(b) + h(a) g(b)), summed over many pairs of waves and scaled to a standard deviation of 1.
That is the same both ways, and it keeps the correlation ρ when one end moves. It depends on the
seed and the two places alone, so no node changes another's links.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.streams import Purpose, stream
from wsnsim._jit.compiled import kernel
from wsnsim.geometry.distance import distance
from wsnsim.radio.propagation.fading import Fading
from wsnsim.radio.propagation.neighbours import LinkLimit, may_have_too_many_links, pairs_within
from wsnsim.radio.propagation.surveyed import MeasuredLosses
from wsnsim.radio.propagation.walls import Walls

_MAX_SIGMAS = 4.0
"""Shadowing is clipped at so many standard deviations, so that every signal has a finite range."""
_PAIRS_OF_WAVES = 32
INTERFERER_BYTES = 30
"""The least memory, each way, for a pair that can only interfere with each other."""


def from_decibels(decibels: ArrayLike) -> Floats:
    """Return dB as a plain ratio, or dBm as mW."""
    return 10 ** (np.asarray(decibels, float) / 10)


def floors_between(first: Floats, second: Floats, floor_height: float | None) -> Floats:
    """Return the floors between paired points. There is one at each multiple of `floor_height`."""
    if floor_height is None or first.shape[1] < 3:
        return np.zeros(len(first))
    storeys = np.floor(np.array([first[:, 2], second[:, 2]]) / floor_height + 1e-9)
    return np.abs(storeys[0] - storeys[1])


@dataclass(frozen=True)
class Propagation:
    """Loss = `path_loss_1m` + 10 × `path_loss_exponent` × log10(m) + shadowing + obstacles."""

    path_loss_1m: float
    path_loss_exponent: float
    shadowing: float = 0.0
    """The standard deviation, in dB."""
    walls: Walls | None = None
    seed: int = 0
    shadowing_distance: float = 6.0
    """How far one end of a link must move for the shadowing's correlation to fall to 1/e."""
    fading: Fading = field(default_factory=Fading)
    floor_height: float | None = None
    """The metres from one storey to the next, or None if there is only one."""
    floor_loss: float = 0.0
    measured: MeasuredLosses | None = None
    """The links whose losses are known, and so take the place of all the above but the fading."""

    def median_loss(self, metres: Floats) -> Floats:
        """Return the dB lost over so many metres, without shadowing or walls."""
        return self.path_loss_1m + 10 * self.path_loss_exponent * np.log10(np.maximum(metres, 1))

    def median_range(self, budget: float) -> float:
        """Return the metres beyond which `median_loss` is more than `budget` dB."""
        decades = (budget - self.path_loss_1m) / (10 * self.path_loss_exponent)
        return 0.0 if decades < 0 else 10 ** min(decades, 12)

    def floors_loss(self, first: Floats, second: Floats) -> Floats:
        """Return the dB lost in floors between paired points."""
        return self.floor_loss * floors_between(first, second, self.floor_height)

    def obstacle_loss(self, first: Floats, second: Floats) -> Floats:
        """Return the dB lost in walls and floors between paired points."""
        walls = self.walls.loss(first, second) if self.walls else 0.0
        return walls + self.floors_loss(first, second)

    def expected_loss(self, first: Floats, second: Floats) -> Floats:
        """Return the dB lost between paired points, without shadowing."""
        return self.median_loss(distance(first, second)) + self.obstacle_loss(first, second)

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
        radius = self.median_range(budgets.max() + _MAX_SIGMAS * self.shadowing) * (1 + 1e-9)

        def audible_loss(pairs: Ints) -> Floats:
            """Return the dB lost in each pair, or infinity where neither node hears the other."""
            budget, (first, second) = budgets[pairs].max(axis=1), points[pairs.T]
            loss = self.median_loss(distance(first, second)) + shadowing(pairs)
            near = loss <= budget  # walls are slow to count, and can only add
            loss[near] += self.obstacle_loss(first[near], second[near])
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
        length = self.shadowing_distance
        waves = _random_waves(points, length, seed)

        def shadowing(pairs: Ints) -> Floats:
            apart = distance(points[pairs[:, 0]], points[pairs[:, 1]])
            variance = 2 * _PAIRS_OF_WAVES * (1 + np.exp(-2 * apart / length))
            sums = np.zeros(len(pairs))
            _add_cross_products(waves, np.ascontiguousarray(pairs, np.int64), sums)
            return self.shadowing * np.clip(sums / np.sqrt(variance), -_MAX_SIGMAS, _MAX_SIGMAS)

        return shadowing


def _random_waves(points: Floats, length: float, seed: int) -> Floats:
    """Return the value of each wave at each point, shape (points, waves)."""
    random = stream(seed, Purpose.SHADOWING)
    quantile, heading, phase = random.random((3, 2 * _PAIRS_OF_WAVES))
    # The spectrum of an exponential correlation in the plane is a Cauchy distribution.
    wave_number = np.sqrt((1 - quantile) ** -2 - 1) / length
    east, north = wave_number * [np.cos(2 * np.pi * heading), np.sin(2 * np.pi * heading)]
    angles = points[:, :1] * east + points[:, 1:2] * north + 2 * np.pi * phase
    if points.shape[1] == 3:
        # In space it is Cauchy's too, whose third part, given the other two, is Student's t.
        up = random.standard_t(3, len(phase)) * np.sqrt((length**-2 + wave_number**2) / 3)
        angles += points[:, 2:] * up
    return np.sqrt(2) * np.cos(angles)


@kernel
def _add_cross_products(waves: Floats, pairs: Ints, sums: Floats) -> None:
    """Add Σ g(a) h(b) + h(a) g(b), where g and h are the even and the odd columns."""
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        for g in range(0, waves.shape[1], 2):
            sums[pair] += waves[a, g] * waves[b, g + 1] + waves[a, g + 1] * waves[b, g]
