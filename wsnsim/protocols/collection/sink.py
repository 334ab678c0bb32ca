"""Readings travel up a tree to a base station, which alone draws the map."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from wsnsim.engine.interface import Load, Message, NetworkInfo, Posterior, Protocol
from wsnsim.protocols.collection import readings
from wsnsim.protocols.collection.routing import BEACON_BYTES, Router, is_beacon
from wsnsim.protocols.keys import Block, Expiry, Timeout

_PATIENCE = 10
"""Mean processing times for which a silent parent is kept, by default."""
_BASE_PATIENCE = 5
"""Timeouts for which the base keeps a reading at the most, as many are lost on the way."""


class Sink(Protocol):
    """At each update a node broadcasts its route, and sends its parent the readings it holds."""

    needs_thermometers = True

    class Settings(Protocol.Settings):
        block: Block = None
        timeout: Timeout = None
        expiry: Expiry = None

    def start(self) -> None:
        node, timeout = self.node, self.settings.timeout
        self._is_base = node.id == node.facts.base
        self._expiry = self.settings.expiry or math.inf
        timeout = timeout or _PATIENCE * node.facts.period
        self.router = Router(self._is_base, timeout, watchful=self._expiry < math.inf)
        self._table = readings.new_table(len(node.facts.ids), self._expiry)
        self._block = readings.WIDTH * readings.block_of(self.settings, len(self._table))
        self._forwarded = -math.inf
        readings.take(node, self._table, node.now)

    def receive(self, message: Message) -> None:
        node, values = self.node, message.values
        if is_beacon(message):
            self.router.hear(message, node.now)
            return
        if self._is_base:
            node.readings.delivered += readings.count_values(values)
        elif self.router.parent is not None:
            superseded = readings.count_superseded(self._table, values, self._forwarded)
            node.readings.superseded += superseded
        readings.merge(self._table, values, node.now, self._expiry)

    def update(self) -> None:
        node, now = self.node, self.node.now
        if readings.take(node, self._table, now) and not self._is_base:
            node.readings.reported += 1
        if (beacon := self.router.renew(now)) is not None:
            node.broadcast(beacon, size=BEACON_BYTES)
        if self.router.parent is None:
            return
        news = readings.packed(self._table, 0, len(self._table), self._forwarded, now, self._expiry)
        self._forwarded = math.nextafter(now, math.inf)
        for first in range(0, len(news), self._block):
            some = news[first : first + self._block]
            node.send(self.router.parent, some, size=readings.size_of(some))

    def estimate(self) -> Posterior | None:
        if not self._is_base:
            return None
        now = self.node.now
        since = now - _BASE_PATIENCE * (self.settings.timeout or math.inf)
        return self.node.facts.krige(readings.values_of(self._table, since, now, self._expiry))

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        """Take the tree to be one of shortest paths."""
        order, parents = csgraph.breadth_first_order(survey.hears.T, survey.base)
        carried = np.zeros(len(survey.ids), np.int64)
        for node in order[:0:-1]:
            carried[node] += 1
            carried[parents[node]] += carried[node]
        carried[survey.base] = 0
        block = readings.block_of(settings, len(survey.ids))
        whole, rest = np.divmod(carried, block)
        size = readings.READING_BYTES
        return [
            (BEACON_BYTES, 1.0),
            (size * block, 1.0 * whole),
            (size * rest, np.where(rest, 1.0, 0.0)),
        ]
