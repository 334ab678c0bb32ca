"""Means over seeds, with Student's confidence intervals."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from wsnsim._core.arrays import Floats

LEVEL = 0.95


class Estimate(NamedTuple):
    """A mean and its interval. One value has no interval, and none no mean: those are NaN."""

    mean: Floats
    low: Floats
    high: Floats


class RunningStats:
    """Takes in one array after another, by Welford's method, and passes over NaNs."""

    def __init__(self, shape: int | tuple[int, ...]) -> None:
        self._count, self._mean, self._squares = np.zeros(shape), np.zeros(shape), np.zeros(shape)

    def add(self, values: Floats) -> None:
        """Take in one run's values."""
        known = ~np.isnan(values)
        self._count += known
        step = np.where(known, values - self._mean, 0)
        self._mean += step / np.maximum(self._count, 1)
        self._squares += step * np.where(known, values - self._mean, 0)

    def estimate(self) -> Estimate:
        """Return the means so far."""
        freedom = np.where(self._count > 1, self._count - 1, np.nan)
        half = stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(self._squares / freedom / (freedom + 1))
        mean = np.where(self._count > 0, self._mean, np.nan)
        return Estimate(mean, mean - half, mean + half)


def mean_of(rows: Floats) -> Estimate:
    """Return the mean over the first axis."""
    stats = RunningStats(rows.shape[1:])
    for row in rows:
        stats.add(row)
    return stats.estimate()


def ratio_of(values: Floats, reference: Floats) -> Estimate:
    """Return the ratio of paired values' means, with the delta method's interval of its log."""
    known = ~np.isnan(values + reference)
    values, reference = values[known], reference[known]
    above, below = mean_of(values).mean, mean_of(reference).mean
    ratio, factor = above / below, np.exp(mean_of(values / above - reference / below).high)
    return Estimate(ratio, ratio / factor, ratio * factor)
