"""Readings travel up a tree, built from beacons, to a base station, which alone draws the map.

A parent must have a route that is newer than the node's own, or as new and shorter. No descendant's
is, so there is never a loop (the rule of DSDV, Perkins and Bhagwat 1994).
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csgraph

from wsnsim._core.arrays import Floats, NodeId
from wsnsim.engine.interface import Load, Message, NetworkInfo, Posterior
from wsnsim.protocols.collection import readings
from wsnsim.protocols.collection.failure_detector import (
    new_gap_statistics,
    record_gap,
    suspicion_timeout,
)

_PARENT_TIMEOUT = 10
"""Mean processing times for which a silent parent is kept, by default."""
_BASE_MEMORY = 5
"""The base keeps a reading for this many timeouts, since many are lost on the way."""
BEACON_BYTES = 8 + 2 + 2
"""A beacon has the base's time, the hops to it, and the sender's sequence number."""

_EWMA_FACTOR = 0.95
"""The weight of a link's old ETX when a beacon arrives."""
_SWITCH_HYSTERESIS = 0.3
"""Hops by which another neighbour must be better than the parent."""


class Sink(readings.Collector):
    """At each update a node broadcasts its route, and sends its parent the readings it holds."""

    def start(self) -> None:
        super().start()
        timeout = self.settings.timeout or _PARENT_TIMEOUT * self.node.facts.period
        self.router = Router(self._is_base, timeout, detect_failures=self._expiry < math.inf)
        self._forwarded = -math.inf

    def receive(self, message: Message) -> None:
        node, values = self.node, message.values
        if values[0] < 0:  # a beacon, since readings begin with a node's index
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
        last = size * rest, np.where(rest, 1.0, 0.0)
        return [(BEACON_BYTES, 1.0), (size * block, 1.0 * whole), last]


class _Route(NamedTuple):
    """A route to the base. Routes sort newest first, and then shortest first."""

    age: float
    """−1 − t, for the time t at which the base announced it. It is negative, to mark a beacon."""
    hops: float


_NO_ROUTE = _Route(-1, math.inf)


@dataclass
class _Neighbour:
    """A neighbour as its newest beacon describes it, and the quality of the link from it."""

    route: _Route
    sent: float
    count: float
    heard: float
    gaps: Floats
    """The failure detector's statistics of the times between its beacons."""
    etx: float = 1.0
    """The one-way ETX: the beacons that it sends for each that arrives."""

    @property
    def cost(self) -> float:
        """Its hops, plus the ETX of a frame and its acknowledgement."""
        return self.route.hops + self.etx**2


class Router:
    """One node's place in the tree. A neighbour that is silent for `timeout` s is not used.

    With `detect_failures`, it leaves a parent that is overdue before that, if it has another.
    """

    def __init__(self, is_base: bool, timeout: float, *, detect_failures: bool) -> None:
        self._is_base, self._timeout, self._detect_failures = is_base, timeout, detect_failures
        self._route, self._count = _NO_ROUTE, 0
        self._neighbours: dict[NodeId, _Neighbour] = {}
        self.parent: NodeId | None = None

    def receive_beacon(self, beacon: Message, now: float) -> None:
        """Take in a beacon, unless a newer one has overtaken it."""
        age, hops, count = beacon.values.tolist()
        known = self._neighbours
        if (old := known.get(beacon.sender)) and beacon.sent < old.sent:
            return
        gaps = old.gaps if old else new_gap_statistics(1)[0]
        new = _Neighbour(_Route(age, hops), beacon.sent, count, now, gaps)
        if old and self._detect_failures:
            record_gap(gaps, now - old.heard, 0.0)
        if old and count > old.count:  # or else it has rebooted
            new.etx = _EWMA_FACTOR * old.etx + (1 - _EWMA_FACTOR) * (count - old.count)
        known[beacon.sender] = new

    def next_beacon(self, now: float) -> Floats | None:
        """Choose the parent, and return the beacon to send, if any."""
        if self._is_base:
            # Unlike a count, the time goes on rising through a reboot.
            route = self._route = _Route(-1 - now, 0)
        elif parent := self._choose_parent(now):
            route = self._route = _Route(parent.route.age, parent.route.hops + 1)
        elif self._route == _NO_ROUTE:
            return None
        else:
            route = _NO_ROUTE  # tell the children now, or each level would wait for a timeout
        self._count += 1
        return np.array([*route, self._count])

    def _choose_parent(self, now: float) -> _Neighbour | None:
        since = now - self._timeout
        costs = {
            name: (
                self._detect_failures
                and now - neighbour.heard > suspicion_timeout(neighbour.gaps, 0.0),
                neighbour.cost - _SWITCH_HYSTERESIS * (name == self.parent),
            )
            for name, neighbour in self._neighbours.items()
            if neighbour.heard >= since and neighbour.route < self._route
        }
        self.parent = min(costs, key=costs.__getitem__, default=None)
        return None if self.parent is None else self._neighbours[self.parent]
