"""Readings travel up a tree to a base station, which alone draws the map."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from wsnsim.engine.interface import Load, Message, NetworkInfo, Posterior
from wsnsim.protocols.collection import readings
from wsnsim.protocols.collection.routing import BEACON_BYTES, Router, is_beacon

_PARENT_TIMEOUT = 10
"""Mean processing times for which a silent parent is kept, by default."""
_BASE_MEMORY = 5
"""Timeouts for which the base keeps a reading at the most, as many are lost on the way."""


class Sink(readings.Collector):
    """At each update a node broadcasts its route, and sends its parent the readings it holds."""

    def start(self) -> None:
        super().start()
        timeout = self.settings.timeout or _PARENT_TIMEOUT * self.node.facts.period
        self.router = Router(self._is_base, timeout, detect_failures=self._expiry < math.inf)
        self._forwarded = -math.inf

    def receive(self, message: Message) -> None:
        node, values = self.node, message.values
        if is_beacon(message):
            self.router.receive_beacon(message, node.now)
            return
        if self._is_base:
            node.readings.delivered += readings.count_values(values)
        elif self.router.parent is not None:
            superseded = readings.count_superseded(self._table, values, self._forwarded)
            node.readings.superseded += superseded
        readings.merge(self._table, values, node.now, self._expiry)
        if self._is_base:
            self._update_estimator()

    def update(self) -> None:
        node, now = self.node, self.node.now
        self._read_sensor(now)
        if self._is_base:
            self._update_estimator()
        if (beacon := self.router.next_beacon(now)) is not None:
            node.broadcast(beacon, size=BEACON_BYTES)
        if self.router.parent is None:
            return
        unsent = readings.pack(self._table, 0, len(self._table), self._forwarded, now, self._expiry)
        self._forwarded, step = math.nextafter(now, math.inf), readings.WIDTH * self._block
        for first in range(0, len(unsent), step):
            block = unsent[first : first + step]
            node.send(self.router.parent, block, size=readings.size_in_bytes(block))

    def estimate(self) -> Posterior | None:
        memory = _BASE_MEMORY * (self.settings.timeout or math.inf)
        return self._posterior(self._table, memory) if self._is_base else None

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        """Take the tree to be one of shortest paths."""
        order, parents = csgraph.breadth_first_order(survey.hears.T, survey.base)
        carried = np.zeros(len(survey.ids), np.int64)
        for node in order[:0:-1]:
            carried[node] += 1
            carried[parents[node]] += carried[node]
        carried[survey.base] = 0
        block = readings.block_size(settings, len(survey.ids), survey.max_payload)
        whole, rest = np.divmod(carried, block)
        size = readings.READING_BYTES
        return [
            (BEACON_BYTES, 1.0),
            (size * block, 1.0 * whole),
            (size * rest, np.where(rest, 1.0, 0.0)),
        ]
