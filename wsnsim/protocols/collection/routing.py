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
from wsnsim.protocols.collection.failure_detector import learn_gap, new_gaps, patience

BEACON_BYTES = 8 + 2 + 2
"""The base's time, the hops, and the sender's own count."""

_MEMORY = 0.95
"""Of a link's quality, from one beacon heard to the next."""
_LOYALTY = 0.3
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
    tries: float = 1.0
    """The beacons that it sends for each that arrives."""

    @property
    def cost(self) -> float:
        """Its hops, and the sendings to expect until a frame and its answer both get through."""
        return self.route.hops + self.tries**2


def is_beacon(message: Message) -> bool:
    """Tell a beacon from readings, which begin with a node's index."""
    return bool(message.values[0] < 0)


class Router:
    """One node's place in the tree. A neighbour that is silent for `timeout` s is not used.

    A `watchful` node leaves a parent that is overdue before that, if it has another.
    """

    def __init__(self, is_base: bool, timeout: float, *, watchful: bool) -> None:
        self._is_base, self._timeout, self._watchful = is_base, timeout, watchful
        self._route, self._count = _NO_ROUTE, 0
        self._neighbours: dict[NodeId, _Neighbour] = {}
        self.parent: NodeId | None = None

    def hear(self, beacon: Message, now: float) -> None:
        """Take in a beacon, unless a newer one has overtaken it."""
        age, hops, count = beacon.values.tolist()
        known = self._neighbours
        if (old := known.get(beacon.sender)) and beacon.sent < old.sent:
            return
        gaps = old.gaps if old else new_gaps(1)[0]
        new = _Neighbour(_Route(age, hops), beacon.sent, count, now, gaps)
        if old and self._watchful:
            learn_gap(gaps, now - old.heard, 0.0)
        if old and count > old.count:  # or else it has rebooted
            new.tries = _MEMORY * old.tries + (1 - _MEMORY) * (count - old.count)
        known[beacon.sender] = new

    def renew(self, now: float) -> Floats | None:
        """Choose the parent, and return the beacon to send, if any."""
        if self._is_base:
            # Unlike a count, the time goes on rising through a reboot.
            route = self._route = _Route(-1 - now, 0)
        elif parent := self._choose(now):
            route = self._route = _Route(parent.route.age, parent.route.hops + 1)
        elif self._route == _NO_ROUTE:
            return None
        else:
            route = _NO_ROUTE  # or each hop below would wait out a timeout in turn
        self._count += 1
        return np.array([*route, self._count])

    def _choose(self, now: float) -> _Neighbour | None:
        since = now - self._timeout
        costs = {
            name: (
                self._watchful and now - neighbour.heard > patience(neighbour.gaps, 0.0),
                neighbour.cost - _LOYALTY * (name == self.parent),
            )
            for name, neighbour in self._neighbours.items()
            if neighbour.heard >= since and neighbour.route < self._route
        }
        self.parent = min(costs, key=costs.__getitem__, default=None)
        return None if self.parent is None else self._neighbours[self.parent]
