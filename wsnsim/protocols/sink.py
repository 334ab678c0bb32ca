"""Readings travel up a tree to a base station, which alone draws the map."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from wsnsim.base.arrays import NodeId
from wsnsim.base.clock import Period
from wsnsim.engine.interface import KrigedMap, Message, Protocol
from wsnsim.protocols.readings import merge, new_table, packed, size_of

_BEACON_VALUES = 2
"""No whole number of readings has as many, which is how the two kinds of message are told apart."""
_BEACON_BYTES = 4 + 2
_PATIENCE = 10


class _Route(NamedTuple):
    """A way to the base. Of two, the lesser is newer, or as new and shorter."""

    age: float
    """Minus the number of the base's beacon from which it stems."""
    hops: float


class _Offer(NamedTuple):
    """A neighbour's newest beacon."""

    route: _Route
    sent: float
    heard: float


_NO_ROUTE = _Route(0, math.inf)


class Sink(Protocol):
    """At each update a node broadcasts its route, and sends its parent the readings that it holds.

    A parent must have a route that is newer than the node's own, or as new and shorter.
    No descendant's is, so there is never a loop (the rule of DSDV, Perkins and Bhagwat 1994).
    """

    needs_thermometers = True

    class Settings(Protocol.Settings):
        timeout: Period | None = Field(
            default=None,
            description="s of silence after which a parent is given up; ten updates by default",
            examples=[10.0],
        )

    def start(self) -> None:
        node = self.node
        self._is_base = node.id == node.facts.base
        self._timeout = self.settings.timeout or _PATIENCE * node.facts.period
        self._table = new_table(len(node.facts.ids))
        self._route = _Route(0, 0) if self._is_base else _NO_ROUTE
        self._offers: dict[NodeId, _Offer] = {}
        self._has_read = False
        self.parent: NodeId | None = None
        self._read()

    def receive(self, message: Message) -> None:
        if len(message.values) != _BEACON_VALUES:
            merge(self._table, message.values)
            return
        known = self._offers.get(message.sender)
        if known is None or message.sent >= known.sent:
            route = _Route(*message.values.tolist())
            self._offers[message.sender] = _Offer(route, message.sent, self.node.now)

    def update(self) -> None:
        self._read()
        if self._is_base:
            self._route = _Route(self._route.age - 1, 0)
        elif not self._find_parent():
            if self._route != _NO_ROUTE:  # or each hop below would wait out a timeout in turn
                self.node.broadcast(np.array(_NO_ROUTE), size=_BEACON_BYTES)
            return
        self.node.broadcast(np.array(self._route), size=_BEACON_BYTES)
        if self.parent is not None and len(readings := packed(self._table)):
            self.node.send(self.parent, readings, size=size_of(readings))
            self._table = new_table(len(self._table))

    def estimate(self) -> KrigedMap | None:
        return self.node.facts.krige(self._table[:, 1]) if self._is_base else None

    def _read(self) -> None:
        value = self.node.sensor.read()[0]
        self._has_read |= not math.isnan(value)
        if self._has_read:
            self._table[self.node.index] = self.node.now, value

    def _find_parent(self) -> bool:
        """Take the safe neighbour that is nearest the base, and say whether there is one."""
        since = self.node.now - self._timeout
        safe = {
            name: route
            for name, (route, _, heard) in self._offers.items()
            if heard >= since and route < self._route
        }
        self.parent = min(
            safe, key=lambda name: (safe[name].hops, name != self.parent), default=None
        )
        if self.parent is not None:
            self._route = _Route(safe[self.parent].age, safe[self.parent].hops + 1)
        return self.parent is not None
