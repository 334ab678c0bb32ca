"""Tells a gap in a series of times from a stretch that was logged more slowly."""

import numpy as np

from wsnsim._core.arrays import Floats

GAP = 4.5
"""In usual steps. Times that are further apart have nothing between them."""


def usual_steps(steps: Floats) -> Floats:
    """Return for each step the median of all, or that of the five around it if that is longer.

    So three long steps in a row are a new interval, and one or two are not.
    """
    usual = np.full(len(steps), np.median(steps) if len(steps) else 0.0)
    long = np.flatnonzero(steps > usual)
    around = np.pad(steps, 2)[long[:, None] + np.arange(5)]
    usual[long] = np.maximum(usual[long], np.sort(around)[:, 2])
    return usual
