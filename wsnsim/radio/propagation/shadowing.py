"""Shadowing that is correlated in space, after Gudmundson (1991).

Let g and h be independent random waves over the site, each with the correlation ρ = exp(−m / D).
The link from a to b has the shadowing Σ (g(a) h(b) + h(a) g(b)), summed over many pairs of waves
and scaled to a deviation of 1. That is the same both ways, and it keeps the correlation ρ when one
end moves. It depends on the seed and the two places alone, so no node changes another's links.
"""

from collections.abc import Callable

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.streams import Purpose, stream
from wsnsim._jit.compiled import kernel
from wsnsim.geometry.distance import distance

DECORRELATION_DISTANCE = 6.0
"""m. That of an indoor office without line of sight, in 3GPP TR 38.901, Table 7.5-6."""
TAIL = 4.0
"""Deviations at which shadowing is clipped, so that there is a distance past which none hears."""

_PAIRS_OF_WAVES = 32


def shadowing_among(points: Floats, length: float, seed: int) -> Callable[[Ints], Floats]:
    """Return a function from pairs of rows of `points` to their shadowing, in deviations."""
    random = stream(seed, Purpose.SHADOWING)
    quantile, heading, phase = random.random((3, 2 * _PAIRS_OF_WAVES))
    # The spectrum of an exponential correlation in the plane is a Cauchy distribution.
    wave_number = np.sqrt((1 - quantile) ** -2 - 1) / length
    east, north = wave_number * [np.cos(2 * np.pi * heading), np.sin(2 * np.pi * heading)]
    waves = np.sqrt(2) * np.cos(points[:, :1] * east + points[:, 1:] * north + 2 * np.pi * phase)

    def shadowing(pairs: Ints) -> Floats:
        apart = distance(points[pairs[:, 0]], points[pairs[:, 1]])
        variance = 2 * _PAIRS_OF_WAVES * (1 + np.exp(-2 * apart / length))
        sums = _cross_products(waves, np.ascontiguousarray(pairs, np.int64))
        return np.clip(sums / np.sqrt(variance), -TAIL, TAIL)

    return shadowing


@kernel
def _cross_products(waves: Floats, pairs: Ints) -> Floats:
    """Return Σ g(a) h(b) + h(a) g(b), where g and h are the even and the odd columns."""
    sums = np.zeros(len(pairs))
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        for g in range(0, waves.shape[1], 2):
            sums[pair] += waves[a, g] * waves[b, g + 1] + waves[a, g + 1] * waves[b, g]
    return sums
