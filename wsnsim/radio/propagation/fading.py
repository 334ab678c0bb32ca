"""Fading: how a link's signal changes in time, though its ends stand still.

It is block fading, normal in dB. A link keeps one fade for a period, and then draws another. The
draw is a hash of the pair, the period and the channel. So it is the same both ways, needs no state
and no events, and does not depend on who else sends.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from wsnsim._jit.binding import bind_first, unpack
from wsnsim._jit.borrowing import borrowing
from wsnsim._jit.compiled import kernel

_LEVELS = 4096
_QUANTILES = special.ndtri((np.arange(_LEVELS) + 0.5) / _LEVELS)
_OUTAGE = -200.0
"""The dB of a fade in which nothing is heard."""
_HEADROOM_SIGMAS = 3.0
_NEPERS_PER_DECIBEL = math.log(10) / 10


class Fading(NamedTuple):
    """The fading of all links. Kernels take it as it is."""

    deviation: float = 0.0
    """In dB."""
    outage: float = 0.0
    """The share of periods in which a link carries nothing, however strong it is."""
    period: int = 1
    """The ticks for which a fade lasts."""
    key: int = 0

    @property
    def headroom(self) -> float:
        """The dB by which a fade may lift a signal, in all but one period in 700."""
        return _HEADROOM_SIGMAS * self.deviation

    def sampler(self) -> Callable[[int, int, int, int], float]:
        """Return a quicker `decibels`, which takes Python's own integers."""
        if not (self.deviation or self.outage):
            return self.decibels
        fixed = float(self.deviation), float(self.outage), int(self.period), int(self.key)
        return bind_first(_sample, fixed, 0, 0, 0, 0)

    def decibels(self, first: int, second: int, now: int, channel: int = 0) -> float:
        """Return the dB to add to the RSSI between two nodes, by index, at the tick `now`."""
        if not (self.deviation or self.outage):
            return 0.0
        return _draw(*self, first, second, now, channel)


@kernel
def fading_gain(fading: Fading, first: int, second: int, now: int, channel: int) -> float:
    """Return `Fading.decibels` as a factor on the power."""
    deviation, outage, period, key = fading
    if deviation == 0 and outage == 0:
        return 1.0
    decibels = _draw(deviation, outage, period, key, first, second, now, channel)
    return math.exp(_NEPERS_PER_DECIBEL * decibels)


@borrowing
def _sample(fixed: Any, first: int, second: int, now: int, channel: int) -> float:
    deviation, outage, period, key = unpack(fixed)
    return _draw(deviation, outage, period, key, first, second, now, channel)


@kernel
def _draw(
    deviation: float,
    outage: float,
    period: int,
    key: int,
    first: int,
    second: int,
    now: int,
    channel: int,
) -> float:
    pair = (min(first, second) << 36) + (max(first, second) << 8) + channel
    bits = _mix(_mix(np.uint64(key) ^ np.uint64(pair)) + np.uint64(now // period))
    if np.int64(bits >> np.uint64(32)) < outage * 2.0**32:
        return _OUTAGE
    return deviation * _QUANTILES[bits & np.uint64(_LEVELS - 1)]


@kernel
def _mix(bits: np.uint64) -> np.uint64:
    """Scramble 64 bits, with the constants of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
