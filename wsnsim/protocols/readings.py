"""Time-stamped readings as nodes hold them and pass them on."""

import numpy as np

from wsnsim.base.arrays import Floats
from wsnsim.engine.interface import kernel

WIDTH = 3
"""A reading in a message is its node's index, its time and its value."""
READING_BYTES = 4 + 8 + 8
NEVER = -1.0


def new_table(nodes: int) -> Floats:
    """Return the time and value of each node's newest reading, shape (nodes, 2): none so far."""
    return np.tile([NEVER, np.nan], (nodes, 1))


@kernel
def note(table: Floats, index: int, now: float, value: float) -> None:
    """Enter a node's own reading. Having none is news only if it withdraws an earlier one."""
    if table[index, 0] != NEVER or not np.isnan(value):
        table[index, 0], table[index, 1] = now, value


@kernel
def merge(table: Floats, readings: Floats) -> None:
    """Take in those of a message's `readings` that are newer than the ones held."""
    for k in range(0, len(readings), WIDTH):
        index = int(readings[k])
        if readings[k + 1] > table[index, 0]:
            table[index, 0], table[index, 1] = readings[k + 1], readings[k + 2]


@kernel
def packed(table: Floats) -> Floats:
    """Return all the readings in a table, as a message holds them."""
    readings, end = np.empty(WIDTH * len(table)), 0
    for index in range(len(table)):
        if table[index, 0] != NEVER:
            readings[end] = index
            readings[end + 1], readings[end + 2] = table[index, 0], table[index, 1]
            end += WIDTH
    return readings[:end]


def size_of(readings: Floats) -> int:
    """Return the bytes of packed readings."""
    return READING_BYTES * (len(readings) // WIDTH)
