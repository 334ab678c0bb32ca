"""Simulated time: whole nanoseconds ("ticks") inside, so that ties and periods are exact."""

from typing import Annotated

import numpy as np
from pydantic import Field

from wsnsim._core.arrays import Floats, Ints

TICKS_PER_SECOND = 1_000_000_000
DAY = 86_400
LONGEST = 1e9
"""Seconds in the longest run. A time plus a delay of twice this still fits 64 bits."""

Seconds = Annotated[float, Field(ge=0, le=LONGEST)]
Period = Annotated[float, Field(ge=1 / TICKS_PER_SECOND, le=LONGEST)]


def to_ticks(seconds: float) -> int:
    """Return the whole number of ticks nearest to `seconds`."""
    return round(seconds * TICKS_PER_SECOND)


def to_seconds(ticks: int) -> float:
    """Return the float nearest to a time in ticks."""
    return ticks / TICKS_PER_SECOND


def delays_in_ticks(seconds: Floats) -> Ints:
    """Round delays to ticks. Each lasts at least one, so an effect comes after its cause."""
    ticks = np.rint(seconds * TICKS_PER_SECOND)
    return np.minimum(np.maximum(ticks, 1), 2 * LONGEST * TICKS_PER_SECOND).astype(np.int64)
