"""Time-stamped readings as nodes hold them and pass them on."""

import math
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.engine.interface import FRAME_BYTES, Node, kernel
from wsnsim.protocols.collection.failure_detector import learn_gap, new_gaps, patience

WIDTH = 3
"""A reading in a message is its node's index, its time and its value."""
READING_BYTES = 4 + 8 + 8

_TAKEN, _VALUE, _HEARD, _GAPS = range(4)
_NEVER = -math.inf


def new_table(nodes: int, expiry: float) -> Floats:
    """Return a row for each node's newest reading: when it was taken, its value, and when heard.

    If readings expire, the rest of the row is what has been learnt of the gaps between them.
    """
    table = np.tile([_NEVER, np.nan, _NEVER], (nodes, 1))
    return table if expiry == math.inf else np.hstack([table, new_gaps(nodes)])


def block_of(settings: Any, nodes: int) -> int:
    """Return the most readings in a message."""
    block = settings.block or nodes
    return min(FRAME_BYTES // READING_BYTES if block == "frame" else block, nodes)


def size_of(readings: Floats) -> int:
    """Return the bytes of packed readings."""
    return READING_BYTES * (len(readings) // WIDTH)


def take(node: Node, table: Floats, now: float) -> bool:
    """Read a node's sensor into its table, and say whether it had a value."""
    value = node.sensor.read()[0]
    _note(table, node.index, now, value)
    has_value = not math.isnan(value)
    node.readings.taken += has_value
    return has_value


def count_news(table: Floats, messages: list[Floats], since: float) -> int:
    """Return how many distinct readings in `messages`, taken after `since`, are not yet held."""
    index, taken, value = np.concatenate([np.empty(0), *messages]).reshape(-1, WIDTH).T
    new = (taken > np.maximum(table[index.astype(int), _TAKEN], since)) & ~np.isnan(value)
    return len(set(zip(index[new].tolist(), taken[new].tolist(), strict=True)))


@kernel
def count_values(readings: Floats) -> int:
    """Return how many of the packed `readings` have a value, and so withdraw none."""
    count = 0
    for k in range(WIDTH - 1, len(readings), WIDTH):
        count += not np.isnan(readings[k])
    return count


@kernel
def count_superseded(table: Floats, readings: Floats, since: float) -> int:
    """Return how many readings a merge would pass over, or replace though heard `since` then."""
    count = 0
    for k in range(0, len(readings), WIDTH):
        index = int(readings[k])
        if readings[k + 1] <= table[index, _TAKEN]:
            count += not np.isnan(readings[k + 2])
        elif table[index, _HEARD] >= since:
            count += not np.isnan(table[index, _VALUE])
    return count


@kernel
def values_of(table: Floats, since: float, now: float, expiry: float) -> Floats:
    """Return each node's value, or NaN if it was heard before `since` or has expired."""
    values = np.empty(len(table))
    for index in range(len(table)):
        kept = _is_fresh(table, index, since, now, expiry)
        values[index] = table[index, _VALUE] if kept else np.nan
    return values


@kernel
def _is_fresh(table: Floats, index: int, since: float, now: float, expiry: float) -> bool:
    heard = table[index, _HEARD]
    return heard >= since and (
        now - heard <= expiry or now - heard <= patience(table[index, _GAPS:], expiry)
    )


@kernel
def _note(table: Floats, index: int, now: float, value: float) -> None:
    """Enter a node's own reading. Having none is news only if it withdraws an earlier one."""
    if table[index, _TAKEN] != _NEVER or not np.isnan(value):
        table[index, _TAKEN], table[index, _VALUE], table[index, _HEARD] = now, value, now


@kernel
def merge(table: Floats, readings: Floats, now: float, expiry: float) -> None:
    """Take in those of a message's `readings` that are newer than the ones held."""
    for k in range(0, len(readings), WIDTH):
        index = int(readings[k])
        if readings[k + 1] > table[index, _TAKEN]:
            if expiry < math.inf:
                learn_gap(table[index, _GAPS:], now - table[index, _HEARD], expiry)
            table[index, _TAKEN], table[index, _VALUE] = readings[k + 1], readings[k + 2]
            table[index, _HEARD] = now


@kernel
def packed(
    table: Floats, first: int, count: int, since: float, now: float, expiry: float
) -> Floats:
    """Return as a message the readings that `values_of` keeps, of `count` nodes from `first`."""
    readings, end = np.empty(WIDTH * count), 0
    for index in range(first, min(first + count, len(table))):
        if table[index, _TAKEN] != _NEVER and _is_fresh(table, index, since, now, expiry):
            readings[end] = index
            readings[end + 1], readings[end + 2] = table[index, _TAKEN], table[index, _VALUE]
            end += WIDTH
    return readings[:end]
