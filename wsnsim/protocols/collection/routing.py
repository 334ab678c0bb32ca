"""A tree towards a base station, built from beacons.

A parent must have a route that is newer than the node's own, or as new and shorter. No descendant's
is, so there is never a loop (the rule of DSDV, Perkins and Bhagwat 1994).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim.engine.interface import Message
from wsnsim.protocols.collection.failure_detector import (
    new_gap_statistics,
    record_gap,
    suspicion_timeout,
)

BEACON_BYTES = 8 + 2 + 2
"""The base's time, the hops, and the sender's own count."""

_EWMA_FACTOR = 0.95
"""The weight of a link's old ETX when a beacon arrives."""
_SWITCH_HYSTERESIS = 0.3
"""Hops by which another neighbour must be better than the parent."""


class _Route(NamedTuple):
    """A way to the base. Of two, the lesser is newer, or as new and shorter."""

    age: float
    """Minus the base's time when it sent the beacon from which this stems, less one."""
    hops: float


_NO_ROUTE = _Route(-1, math.inf)


@dataclass
class _Neighbour:
    route: _Route
    sent: float
    count: float
    """These three are of its newest beacon."""
    heard: float
    gaps: Floats
    """What has been learnt of the times between its beacons."""
    etx: float = 1.0
    """The one-way ETX: the beacons that it sends for each that arrives."""

    @property
    def cost(self) -> float:
        """Its hops, plus the ETX of a frame and its acknowledgement."""
        return self.route.hops + self.etx**2


def is_beacon(message: Message) -> bool:
    """Tell a beacon from readings, which begin with a node's index."""
    return bool(message.values[0] < 0)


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
            route = _NO_ROUTE  # or each hop below would wait out a timeout in turn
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
