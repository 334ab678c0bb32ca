"""Readings travel up a tree to a base station, which alone draws the map."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from wsnsim.engine.interface import KrigedMap, Load, Message, Protocol, Survey
from wsnsim.protocols import readings
from wsnsim.protocols.keys import Block, Timeout
from wsnsim.protocols.routing import BEACON_BYTES, Router, is_beacon

_PATIENCE = 10
"""Mean processing times for which a silent parent is kept, by default."""
_BASE_PATIENCE = 5
"""Timeouts for which the base keeps a reading, as many are lost on the way."""


class Sink(Protocol):
    """At each update a node broadcasts its route, and sends its parent the readings it holds."""

    needs_thermometers = True

    class Settings(Protocol.Settings):
        block: Block = None
        timeout: Timeout = None

    def start(self) -> None:
        node, timeout = self.node, self.settings.timeout
        self._is_base = node.id == node.facts.base
        self.router = Router(self._is_base, timeout or _PATIENCE * node.facts.period)
        self._table = readings.new_table(len(node.facts.ids))
        self._block = readings.WIDTH * readings.block_of(self.settings, len(self._table))
        self._forwarded = -math.inf
        self._read()

    def receive(self, message: Message) -> None:
        if is_beacon(message):
            self.router.hear(message, self.node.now)
        else:
            readings.merge(self._table, message.values, self.node.now)

    def update(self) -> None:
        node, now = self.node, self.node.now
        self._read()
        if (beacon := self.router.renew(now)) is not None:
            node.broadcast(beacon, size=BEACON_BYTES)
        if self.router.parent is None:
            return
        news = readings.packed(self._table, 0, len(self._table), self._forwarded)
        self._forwarded = math.nextafter(now, math.inf)
        for first in range(0, len(news), self._block):
            some = news[first : first + self._block]
            node.send(self.router.parent, some, size=readings.size_of(some))

    def estimate(self) -> KrigedMap | None:
        if not self._is_base:
            return None
        since = self.node.now - _BASE_PATIENCE * (self.settings.timeout or math.inf)
        return self.node.facts.krige(readings.values_of(self._table, since))

    def _read(self) -> None:
        readings.note(self._table, self.node.index, self.node.now, self.node.sensor.read()[0])

    @classmethod
    def messages(cls, settings: Any, survey: Survey) -> Load:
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
