"""Time-stamped readings as nodes hold them and pass them on."""

import math
from typing import Any

import numpy as np

from wsnsim.base.arrays import Floats
from wsnsim.engine.interface import FRAME_BYTES, kernel

WIDTH = 3
"""A reading in a message is its node's index, its time and its value."""
READING_BYTES = 4 + 8 + 8

_TAKEN, _VALUE, _HEARD = range(3)
_NEVER = -math.inf


def new_table(nodes: int) -> Floats:
    """Return a row for each node's newest reading: when it was taken, its value, and when heard."""
    return np.tile([_NEVER, np.nan, _NEVER], (nodes, 1))


def block_of(settings: Any, nodes: int) -> int:
    """Return the most readings in a message."""
    block = settings.block or nodes
    return min(FRAME_BYTES // READING_BYTES if block == "frame" else block, nodes)


def size_of(readings: Floats) -> int:
    """Return the bytes of packed readings."""
    return READING_BYTES * (len(readings) // WIDTH)


def values_of(table: Floats, since: float) -> Floats:
    """Return each node's value, or NaN if nothing newer has been heard of it `since` then."""
    return np.where(table[:, _HEARD] >= since, table[:, _VALUE], np.nan)


@kernel
def note(table: Floats, index: int, now: float, value: float) -> None:
    """Enter a node's own reading. Having none is news only if it withdraws an earlier one."""
    if table[index, _TAKEN] != _NEVER or not np.isnan(value):
        table[index, _TAKEN], table[index, _VALUE], table[index, _HEARD] = now, value, now


@kernel
def merge(table: Floats, readings: Floats, now: float) -> None:
    """Take in those of a message's `readings` that are newer than the ones held."""
    for k in range(0, len(readings), WIDTH):
        index = int(readings[k])
        if readings[k + 1] > table[index, _TAKEN]:
            table[index, _TAKEN], table[index, _VALUE] = readings[k + 1], readings[k + 2]
            table[index, _HEARD] = now


@kernel
def packed(table: Floats, first: int, count: int, since: float) -> Floats:
    """Return as a message what was heard `since` then of `count` nodes from `first`."""
    readings, end = np.empty(WIDTH * count), 0
    for index in range(first, min(first + count, len(table))):
        if table[index, _TAKEN] != _NEVER and table[index, _HEARD] >= since:
            readings[end] = index
            readings[end + 1], readings[end + 2] = table[index, _TAKEN], table[index, _VALUE]
            end += WIDTH
    return readings[:end]
