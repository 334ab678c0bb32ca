"""Adaptive data rate (ADR): the server trades a device's spare dB for speed, and then for power."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from wsnsim.radio.lorawan.phy import LEAST_SNR

HISTORY = 20
"""The server decides by the best SNR of so many uplinks."""
ACK_LIMIT, ACK_DELAY = 64, 32
"""After so many uplinks with no downlink a device asks for one; each so many more, it backs off."""
_BEST_OF_HISTORY = 1.87
"""The mean of the greatest of 20 standard normal draws."""
_DB_A_STEP = 2.5
_POWER_STEP, _LEAST_POWER = 2.0, 2.0


class Setting(NamedTuple):
    """How a device sends."""

    sf: int
    power: float
    """In dBm."""


Ladder = Sequence[Setting]
"""The settings that a device may use, from the one that reaches furthest. An index is a rung."""


@cache
def new_ladder(slowest: int, power: float) -> Ladder:
    """Return each spreading factor from the `slowest` at full `power`, and then lower powers."""
    fastest, steps = min(LEAST_SNR), int((power - _LEAST_POWER) // _POWER_STEP)
    rates = [Setting(sf, power) for sf in range(slowest, fastest - 1, -1)]
    return *rates, *(Setting(fastest, power - _POWER_STEP * (k + 1)) for k in range(steps))


def best_snr(mean: float, fading: float) -> float:
    """Return the expected best SNR in a history, on a link with this `mean` and deviation.

    With the luckiest fade itself, each new record would take a device a step faster for good.
    """
    return mean + _BEST_OF_HISTORY * fading


def next_rung(ladder: Ladder, rung: int, snr: float, margin: float) -> int:
    """Return the server's choice for a device with this best `snr` on `rung`. It never slows."""
    steps = int((snr - LEAST_SNR[ladder[rung].sf] - margin) / _DB_A_STEP)
    return min(max(rung + steps, min(rung, _last_at_full_power(ladder))), len(ladder) - 1)


def settled_rung(ladder: Ladder, snr: float, margin: float) -> int:
    """Return where the server leaves a device that has this best `snr` at full power."""
    rung, following = -1, 0
    while following > rung:
        rung = following
        following = next_rung(ladder, rung, snr - ladder[0].power + ladder[rung].power, margin)
    return rung


def back_off(ladder: Ladder, rung: int) -> int:
    """Return what a device that gets no answer tries next: full power, or else a slower rate."""
    return max(min(rung - 1, _last_at_full_power(ladder)), 0)


def _last_at_full_power(ladder: Ladder) -> int:
    return ladder[0].sf - ladder[-1].sf
