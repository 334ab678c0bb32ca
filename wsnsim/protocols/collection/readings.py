"""Time-stamped readings as nodes hold them and pass them on."""

import math
from functools import cache
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim._core.clock import Period
from wsnsim._core.lazy import lazy_property
from wsnsim._core.settings import setting
from wsnsim.engine.interface import (
    Estimator,
    Posterior,
    Protocol,
    bind_first,
    borrowing,
    kernel,
    read_thermometer,
    unpack,
)
from wsnsim.protocols.collection.failure_detector import (
    new_gap_statistics,
    record_gap,
    suspicion_timeout,
)
from wsnsim.protocols.keys import Block, Timeout

WIDTH = 3
"""A reading in a message is its node's index, its time and its value."""
READING_BYTES = 4 + 8 + 8

_TAKEN, _VALUE, _HEARD, _GAPS = range(4)
_NEVER = -math.inf


class Collector(Protocol):
    """A node that keeps a table of each node's newest reading, and can estimate the field from it.

    A row of the table has when the reading was taken, its value, and when it was heard. If readings
    expire, the rest of the row has the failure detector's statistics of the gaps between them.
    """

    needs_thermometers = True

    class Settings(Protocol.Settings):
        block: Block = None
        timeout: Timeout = None
        expiry: Period | None = setting(
            "Expiry",
            "The silence after which snapshot kriging drops an overdue node's reading. Gossip "
            "then stops passing it on.",
            unset="by how fast the field changes, if nodes can fail",
            example=300.0,
        )

    def start(self) -> None:
        node, count = self.node, len(self.node.facts.ids)
        self._is_base = node.id == node.facts.base
        self._raises_alarms = node.facts.alarm.has_limits and node.id in node.facts.bases
        self._expiry = self.settings.expiry or math.inf
        self._block = block_size(self.settings, count, self.node.facts.max_payload)
        self._table = np.tile([_NEVER, np.nan, _NEVER], (count, 1))
        if self.settings.expiry:
            self._table = np.hstack([self._table, new_gap_statistics(count)])
        self._reading = np.empty(1)
        """Its own newest."""
        own = node.sensor, self._reading, self._table, node.index
        self._read_own = bind_first(_read_own, own, 0.0)
        self._read_sensor(node.now)

    @lazy_property
    def _estimator(self) -> Estimator:
        return self.node.facts.new_estimator()

    def _read_sensor(self, now: float) -> float:
        """Enter the node's own reading in the table, count it, and return it."""
        node, value = self.node, self._read_own(now)
        if not math.isnan(value):
            node.readings.taken += 1
            if self._raises_alarms:
                node.raise_alarm(node.id, now, value)
        return value

    def _update_estimator(self) -> None:
        self._estimator.update(*list_readings(self._table))

    def _posterior(self, table: Floats, memory: float) -> Posterior:
        """Return the field now, with what is in `table`.

        Snapshot kriging goes without what has expired or is over `memory` s old.
        """
        now, estimator = self.node.now, self._estimator.copy()
        times, indices, values = list_readings(table)
        if not estimator.ages_readings:
            values = _fresh_values(table, now - memory, now, self._expiry)
            times[np.isnan(values)] = math.inf
        estimator.update(times, indices, values)
        return estimator.posterior(now)


def list_alarms(table: Floats, facts: Any, now: float) -> list[tuple[NodeId, float, float]]:
    """Return the sender, time and value of each reading outside the limits that was just heard."""
    rows = np.flatnonzero((table[:, _HEARD] == now) & facts.alarm.is_outside(table[:, _VALUE]))
    return [(facts.ids[row], table[row, _TAKEN], table[row, _VALUE]) for row in rows]


def list_readings(table: Floats) -> tuple[Floats, Ints, Floats]:
    """Return the times, nodes and values. A fast clock cannot date a reading after its arrival."""
    return np.minimum(table[:, _TAKEN], table[:, _HEARD]), _indices(len(table)), table[:, _VALUE]


_indices = cache(np.arange)


def block_size(settings: Any, nodes: int, max_payload: int) -> int:
    """Return the most readings in a message."""
    block = settings.block or nodes
    return min(max_payload // READING_BYTES if block == "frame" else block, nodes)


def size_in_bytes(readings: Floats) -> int:
    """Return the bytes of packed readings."""
    return READING_BYTES * (len(readings) // WIDTH)


def count_new(table: Floats, messages: list[Floats], since: float) -> int:
    """Return how many distinct readings in `messages`, taken after `since`, are not yet held."""
    index, taken, value = np.concatenate([np.empty(0), *messages]).reshape(-1, WIDTH).T
    new = (taken > np.maximum(table[index.astype(int), _TAKEN], since)) & ~np.isnan(value)
    return len(set(zip(index[new].tolist(), taken[new].tolist(), strict=True)))


@kernel
def _fresh_values(table: Floats, since: float, now: float, expiry: float) -> Floats:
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
        now - heard <= expiry or now - heard <= suspicion_timeout(table[index, _GAPS:], expiry)
    )


@borrowing
def _read_own(fixed: Any, now: float) -> float:
    """Take a node's own reading and enter it. NaN is entered only to withdraw an earlier one."""
    sensor, reading, table, index = unpack(fixed)
    read_thermometer(sensor, reading)
    value = reading[0]
    if table[index, _TAKEN] != _NEVER or not np.isnan(value):
        table[index, _TAKEN], table[index, _VALUE], table[index, _HEARD] = now, value, now
    return value


@kernel
def merge(table: Floats, readings: Floats, now: float, expiry: float) -> None:
    """Take in those of a message's `readings` that are newer than the ones held."""
    for k in range(0, len(readings), WIDTH):
        index = int(readings[k])
        if readings[k + 1] > table[index, _TAKEN]:
            if expiry < math.inf:
                record_gap(table[index, _GAPS:], now - table[index, _HEARD], expiry)
            table[index, _TAKEN], table[index, _VALUE] = readings[k + 1], readings[k + 2]
            table[index, _HEARD] = now


@kernel
def pack(table: Floats, first: int, count: int, since: float, now: float, expiry: float) -> Floats:
    """Return as a message the readings that are still fresh, of `count` nodes from `first`."""
    readings, end = np.empty(WIDTH * count), 0
    for index in range(first, min(first + count, len(table))):
        if table[index, _TAKEN] != _NEVER and _is_fresh(table, index, since, now, expiry):
            readings[end] = index
            readings[end + 1], readings[end + 2] = table[index, _TAKEN], table[index, _VALUE]
            end += WIDTH
    return readings[:end]
