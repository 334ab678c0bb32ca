"""Tells a node that has fallen silent from one that is seldom heard: an accrual failure detector.

Loss, distance and sleep all lengthen the gaps between news of a node, so its listener learns them.
"""

import math

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.engine.interface import kernel

_COUNT, _SUM, _SQUARES = range(3)
_MEMORY = 1 - 1 / 32
"""Of the sums, from one gap to the next."""
_FALSE_ALARMS = 1e-3
"""The share of the time for which a living node with exponential gaps is taken to be overdue."""


def new_gaps(nodes: int) -> Floats:
    """Return a row for each node, in which to learn its gaps."""
    return np.zeros((nodes, 3))


@kernel
def patience(gaps: Floats, least: float) -> float:
    """Return the seconds of silence, `least` or more, after which a row's node is overdue.

    That is about 4 gaps if they are even, and 8 if they are exponential. While few are known it is
    more, as their mean is in doubt: this is a quantile of the Lomax distribution.
    """
    count = gaps[_COUNT]
    if not count:
        return math.inf
    # Unlike the mean gap, the mean age of the news is not shortened when it comes in bunches.
    age = gaps[_SQUARES] / (2 * gaps[_SUM])
    return max(least, age * count * (_FALSE_ALARMS ** (-1 / count) - 1))


@kernel
def learn_gap(gaps: Floats, gap: float, least: float) -> None:
    """Enter the seconds between two pieces of news in a node's row."""
    if 0 < gap < math.inf:
        gap = min(gap, patience(gaps, least))  # or one outage would hide the next
        gaps[_COUNT] = _MEMORY * gaps[_COUNT] + 1
        gaps[_SUM] = _MEMORY * gaps[_SUM] + gap
        gaps[_SQUARES] = _MEMORY * gaps[_SQUARES] + gap**2
