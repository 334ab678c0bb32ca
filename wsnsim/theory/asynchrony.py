"""Nodes' clocks as the exact moments see them: as rounds of the lock-step recursion (8).

For equal clocks that is exact. Otherwise a round lasts the fastest node's mean processing time,
slower nodes take a share of a step in it, and the variance of each node's count of readings in a
period of the common noise adds to its own noise.
"""

import math
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import TICKS_PER_SECOND, delays_in_ticks, to_ticks
from wsnsim._core.delays import Constant, Delay

_DRAWS = 200_000


@dataclass(frozen=True)
class Clocks:
    """The timing of a network, and of its common noise."""

    lock_step: bool
    round_ticks: float
    shares: Floats
    """Each node's updates a round."""
    lag: float
    """The rounds by which the mean count of updates trails time / round."""
    period: float
    """The rounds that one draw ξ of the common noise lasts."""
    dispersion: Floats
    """The variance of each node's count of readings in a period, over the rounds in it."""
    squared_cv: float
    """The variance of a processing time over its squared mean."""

    @classmethod
    def of(cls, processing: Delay, speeds: Floats, stagger: bool, common_period: float) -> "Clocks":
        """Describe nodes whose processing times are draws of `processing` over their `speeds`."""
        shares = speeds / speeds.max()
        ticks = processing.mean / speeds.max() * TICKS_PER_SECOND
        if isinstance(processing, Constant) and not stagger and (shares == 1).all():
            ticks = int(delays_in_ticks(np.array([processing.value / speeds[0]]))[0])
            return cls(True, ticks, shares, 0.0, to_ticks(common_period) / ticks, 0 * shares, 0.0)
        period = to_ticks(common_period) / ticks
        gaps = processing.draw(np.random.default_rng(0), _DRAWS)
        gaps /= gaps.mean()
        lag = (stagger + 1 - gaps.var()) / 2  # by the renewal theorem
        dispersion = _count_variance(gaps, shares * period) / period
        return cls(False, ticks, shares, lag, period, dispersion, gaps.var())

    def mean_decay(self, decay_rate: Floats) -> Floats:
        """Return the share of its mean that a mode loses a round, if an update takes `decay_rate`.

        Out of step it is less: with exponential clocks, the mean decays as e^(−rate × rounds).
        """
        if self.lock_step:
            return decay_rate
        correction = np.exp((1 - self.squared_cv) * np.minimum(decay_rate, 1) / 2)
        return -np.expm1(-decay_rate * correction)

    def rounds(self, ticks: np.ndarray) -> Floats:
        """Return the rounds done by each time."""
        if self.lock_step:
            return (ticks // self.round_ticks).astype(np.float64)
        elapsed = ticks / self.round_ticks
        return np.clip(elapsed - self.lag, 0, 2 * elapsed)

    def seconds(self, rounds: float) -> float:
        """Return the time by which `rounds` are done."""
        elapsed = math.ceil(rounds - 1e-9) if self.lock_step else max(rounds + self.lag, rounds / 2)
        return elapsed * self.round_ticks / TICKS_PER_SECOND if rounds else 0.0

    def periods(self) -> list[tuple[int, int, float]]:
        """Return the common noise as whole periods: (rounds, rounds in the first, weight).

        A period of 2.5 rounds is taken as periods of 2 and 3, each for the time that it fills.
        """
        if self.period <= 1:  # nodes that are not in step seldom meet the same ξ
            return [(1, 1, 1.0 if self.lock_step else self.period)]
        short, part = divmod(self.period, 1)
        mixture = [(int(short), short * (1 - part)), (int(short) + 1, (short + 1) * part)]
        # In lock step, an update at the very end of a period already has the next ξ.
        return [(n, n - self.lock_step, time / self.period) for n, time in mixture if time > 0]


def _count_variance(gaps: Floats, means: Floats) -> Floats:
    """Return the variance of the count of a renewal process in windows with these mean counts."""
    times = np.cumsum(gaps)
    starts = np.random.default_rng(0).uniform(0, times[-1] / 2, _DRAWS // 4)
    before = np.searchsorted(times, starts)
    # Long windows are too few to sample, and there the variance grows in a straight line.
    windows = np.clip(means, 0.02, 20)
    grid = np.unique(np.geomspace(windows.min(), windows.max(), 12))
    sampled = [np.var(np.searchsorted(times, starts + window) - before) for window in grid]
    variance = np.interp(windows, grid, sampled)
    extrapolated = variance + gaps.var() * (means - windows)
    return np.where(means < windows, variance * means / windows, extrapolated)
