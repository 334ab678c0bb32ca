"""Euclidean distance, in as many dimensions as the points have."""

from functools import reduce

import numpy as np

from wsnsim._core.arrays import Floats

SAME_PLACE = 0.01
"""Metres within which two points count as one place."""


def distance(first: Floats, second: Floats | float = 0.0) -> Floats:
    """Return the metres between points whose last axis holds the coordinates. Others broadcast."""
    return reduce(np.hypot, np.moveaxis(np.subtract(first, second), -1, 0))
