"""The built-in routing, by which any node's messages reach a base.

In a mesh, nodes form a tree, much as in CTP and RPL. A route's cost is the sum of its links' ETX,
the expected transmissions of a frame. Routers announce their cost in beacons, which a Trickle timer
makes ever rarer while nothing changes. A dead parent is found by the acknowledgements that fail to
come, so a settled tree costs almost nothing. In a star there is no tree, and no beacon.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from wsnsim._core.arrays import Floats, NodeId, frozen
from wsnsim._core.clock import TICKS_PER_SECOND, to_seconds, to_ticks
from wsnsim._core.lazy import lazy_property
from wsnsim._core.streams import Purpose, stream
from wsnsim.radio.base import Radio
from wsnsim.radio.link_layer import LinkLayer, OnDone, RunContext
from wsnsim.radio.mailbox import Message

HEADER_BYTES = 2 + 1 + 1 + 8
"""In a mesh, a message to a base carries its origin, its number, its hops and its time."""
BEACON_BYTES = 2 + 2
"""A beacon has its sender's cost and parent. With an infinite cost, it asks for a route."""

_ORIGIN, _NUMBER, _HOPS, _SENT, _SIZE, _LENGTH, _VALUES = range(7)
_BEACON_LENGTH = 2
_NO_PARENT = -1

_ANSWER_TIME = TICKS_PER_SECOND // 20
_LAST_ANSWER = TICKS_PER_SECOND // 100
"""The ticks that the last answer may need to get through a busy channel."""
_QUIET_PERIODS = 100
"""Beacons slow down to one in so many update intervals."""
_SEARCH_ROUNDS = 64
"""A node without a route asks at least once in so many rounds, or in an update interval."""
_PATIENCE_ROUNDS = 256
"""A message that has waited at a node for this long is dropped at the next failure."""
_MOST_FAILURES = 6
"""A parent is given up after so many unacknowledged messages in a row."""
_PENALTY = 0.5
"""What each of those adds to its link's ETX."""
_HYSTERESIS = 0.3
"""The ETX by which another route must be better to be taken, or a cost must change to be news."""
_MOST_INCREASE = 8.0
"""A router refuses a route that costs so much more than its best did, until it has searched for
`_SEARCH_ROUNDS`. So a route that no longer exists cannot be passed round for ever."""
_POOR_ETX = 1.5
"""A node that is told of no routes unless it asks goes on asking while its link is this poor."""
_MOST_DOUBLINGS = 5
_LEAST_PRR = 0.05
_LEAST_QUEUE = 32
_DUPLICATE_WINDOW = 1_024
_WINDOW_BITS = (1 << _DUPLICATE_WINDOW) - 1


class Timers(Protocol):
    """A node's processor, whose timers wait out an outage and are cancelled by a reboot."""

    def set_timer(self, delay: int, action: Callable[[], None]) -> None: ...

    def guard(self, on_done: OnDone) -> OnDone: ...


class Routing:
    """What the routers of a run share, and the bases' wired network, which drops duplicates.

    `period` is the longest mean time between a node's updates, in seconds.
    """

    def __init__(
        self,
        radio: Radio,
        context: RunContext,
        link_layer: LinkLayer,
        period: float,
        collect: Callable[[Message], None],
    ) -> None:
        self.link_layer, self.scheduler, self.seed = link_layer, context.scheduler, context.seed
        self.ids, self.is_star, self.collect = context.ids, radio.is_star, collect
        link_layer.on_uplink = collect
        self.index = {name: node for node, name in enumerate(self.ids)}
        self.bases = np.broadcast_to(radio.bases, len(self.ids))
        self.routers = np.broadcast_to(radio.routers, len(self.ids))
        self.bundle_bytes = radio.max_payload if radio.settings.sends_frames else math.inf
        self.period, self._topology = to_ticks(period), context.topology
        self.round = max(min(self.period // 4, TICKS_PER_SECOND), link_layer.answer_time, 2)
        """The ticks in which a neighbour answers, and the unit of all of a router's waits."""
        self.answer = min(self.round // 2, max(link_layer.answer_time, _ANSWER_TIME))
        """The most ticks for which a router puts off its answer to a request for a route."""
        self._numbers = [0] * len(self.ids)
        self._seen = [(0, 0)] * len(self.ids)
        """By origin: the newest number at a base, and a bit for it and for each before it."""

    def new_record(self, origin: int, values: Floats, size: int) -> list[float]:
        """Return a message as it travels: its header, and then its values."""
        self._numbers[origin] += 1
        now = to_seconds(self.scheduler.now)
        return [origin, self._numbers[origin], 0, now, size, len(values), *values.tolist()]

    def deliver(self, record: list[float]) -> None:
        """Hand on a message that has reached a base, unless it has done so before."""
        origin, number = int(record[_ORIGIN]), int(record[_NUMBER])
        newest, seen = self._seen[origin]
        if number > newest:
            newest, seen = number, seen << min(number - newest, _DUPLICATE_WINDOW)
        if (age := newest - number) >= _DUPLICATE_WINDOW or seen >> age & 1:
            return
        self._seen[origin] = newest, (seen | 1 << age) & _WINDOW_BITS
        values = frozen(np.array(record[_VALUES:], np.float64))
        self.collect(Message(self.ids[origin], values, record[_SENT], int(record[_SIZE])))

    def etx(self, sender: int, receiver: int) -> float:
        """Return a link's ETX as its receiver judges it, from the strength of a beacon."""
        matrix, prr = self._topology.audible.matrix, self._topology.prr
        if prr is None:
            return 1.0
        row = slice(*matrix.indptr[sender : sender + 2])
        return max(float(prr[row][matrix.indices[row] == receiver].sum()), _LEAST_PRR) ** -2


@dataclass(slots=True)
class _Neighbour:
    etx: float
    cost: float = math.inf
    """Of its own route, as it last announced."""
    penalty: float = 0.0
    """The ETX that recent failures add."""
    failures: int = 0
    """How many messages in a row it has not acknowledged."""


@dataclass(slots=True)
class _Waiting:
    record: list[float]
    since: int
    on_done: OnDone | None


class Router:
    """One node's place in the tree, and the messages that it holds. A reboot makes a new one."""

    def __init__(self, routing: Routing, node: int, timers: Timers) -> None:
        self._routing, self._node, self._timers = routing, node, timers
        self._is_base, self._routes = bool(routing.bases[node]), bool(routing.routers[node])
        self.parent: int | None = None
        self.block = math.inf
        """The most messages that it bundles into one."""
        self._cost = self._announced = self._least = 0.0 if self._is_base else math.inf
        self._ceiling, self._detached_at = math.inf, 0
        self._neighbours: dict[int, _Neighbour] = {}
        self._queue: deque[_Waiting] = deque()
        self._capacity = max(_LEAST_QUEUE, len(routing.ids))
        self._bundle: list[_Waiting] = []
        """The messages that the radio has, which are for `_addressee`."""
        self._addressee = _NO_PARENT
        self._backoffs = self._trickles = self._retries = 0
        self._answering = self._backing_off = False
        self._on_done = timers.guard(self._finish_bundle)
        if not routing.is_star:
            routing.link_layer.set_parent(node, None)
            self._restart_trickle()

    @lazy_property
    def _random(self) -> np.random.Generator:
        return stream(self._routing.seed, Purpose.ROUTING, self._node)

    # Messages

    def send(self, values: Floats, size: int, on_done: OnDone | None) -> None:
        """Start one of the node's own messages on its way."""
        routing = self._routing
        if routing.is_star and not self._is_base:
            on_done = on_done and self._timers.guard(on_done)
            routing.link_layer.route(self._node, None, values, size, on_done)
            return
        record = routing.new_record(self._node, values, size)
        if self._is_base:
            self._timers.set_timer(1, partial(self._deliver_own, record, on_done))
        else:
            self._hold([record], on_done and self._timers.guard(on_done))

    def receive(self, message: Message) -> None:
        """Take in a beacon, or a bundle of messages for a base."""
        values, sender = message.values.tolist(), self._routing.index[message.sender]
        if len(values) == _BEACON_LENGTH:
            self._receive_beacon(sender, *values)
            return
        records = _split(values)
        if self._is_base:
            for record in records:
                self._routing.deliver(record)
            return
        if self.parent is None:
            self._send_beacon(message.sender)  # it has missed the news, or slept through it
        elif sender == self.parent or any(record[_ORIGIN] == self._node for record in records):
            self.lose_parent()  # there is a loop
        self._hold((record for record in records if record[_HOPS] < self._capacity), None)

    def _deliver_own(self, record: list[float], on_done: OnDone | None) -> None:
        self._routing.deliver(record)
        if on_done:
            self._timers.set_timer(self._routing.round, partial(on_done, True))

    def _hold(self, records: Iterable[list[float]], on_done: OnDone | None) -> None:
        now = self._routing.scheduler.now
        for record in records:
            record[_HOPS] += 1
            self._queue.append(_Waiting(record, now, on_done))
        while len(self._queue) > self._capacity:
            self._drop_oldest()
        self._forward()

    def _drop_oldest(self) -> None:
        if on_done := self._queue.popleft().on_done:
            on_done(False)

    def _forward(self) -> None:
        """Send the parent as many of the waiting messages as fit in one."""
        queue, bundle, routing = self._queue, self._bundle, self._routing
        if bundle or self._backing_off or not queue:
            return
        if self.parent is None:
            self._back_off()
            return
        size, values = 0, []
        while queue and len(bundle) < self.block:
            more = HEADER_BYTES + int(queue[0].record[_SIZE])
            if bundle and size + more > routing.bundle_bytes:
                break
            bundle.append(queue.popleft())
            values += bundle[-1].record
            size += more
        self._addressee, to = self.parent, routing.ids[self.parent]
        routing.link_layer.route(self._node, to, np.array(values, float), size, self._on_done)

    def _finish_bundle(self, acknowledged: bool) -> None:
        bundle, self._bundle, link = self._bundle, [], self._neighbours[self._addressee]
        if acknowledged:
            self._backoffs, link.failures, link.penalty = 0, 0, link.penalty / 2
            self._forward()
            for waiting in bundle:
                if waiting.on_done:
                    waiting.on_done(True)
            return
        self._queue.extendleft(reversed(bundle))
        link.penalty, link.failures = link.penalty + _PENALTY, link.failures + 1
        if link.failures >= _MOST_FAILURES:
            link.cost, link.failures = math.inf, 0
        self._back_off()
        self._choose_parent()

    def _back_off(self) -> None:
        """Drop what has waited too long, and try the rest again after a wait that doubles."""
        routing = self._routing
        too_old = routing.scheduler.now - _PATIENCE_ROUNDS * routing.round
        while self._queue and self._queue[0].since < too_old:
            self._drop_oldest()
        wait = routing.round << min(self._backoffs, _MOST_DOUBLINGS)
        self._backoffs += 1
        self._retries, self._backing_off = self._retries + 1, True
        self._timers.set_timer(self._late_in(wait), partial(self._retry, self._retries))

    def _retry(self, retry: int) -> None:
        if retry == self._retries:
            self._backing_off = False
            self._forward()

    # The tree

    def lose_parent(self) -> None:
        """Give up the parent, and take another or ask for one."""
        if self.parent is not None:
            self._neighbours[self.parent].cost = math.inf
            self._choose_parent()

    def _receive_beacon(self, sender: int, cost: float, parent: float) -> None:
        if not self._is_base and (cost < math.inf or sender in self._neighbours):
            if not (link := self._neighbours.get(sender)):
                link = self._neighbours[sender] = _Neighbour(self._routing.etx(sender, self._node))
            link.cost, link.penalty = math.inf if parent == self._node else cost, link.penalty / 2
            if sender == self.parent or link.cost + link.etx < self._cost:
                self._choose_parent()
        if cost == math.inf and self._routes and self._cost < math.inf and not self._answering:
            self._answering = True
            delay = math.ceil(self._routing.answer * self._random.random())
            self._timers.set_timer(delay, self._answer)

    def _choose_parent(self) -> None:
        """Take the cheapest route. A new parent must cost less than this node ever has.

        No descendant does, so no loop forms: this is the feasibility condition of Babel.
        """
        routing, old, least = self._routing, self.parent, (self._least, self._node)
        searched = routing.scheduler.now - self._detached_at
        if old is None and searched > _SEARCH_ROUNDS * routing.round:
            self._ceiling = math.inf
        costs = {
            name: link.cost + link.etx + link.penalty - _HYSTERESIS * (name == old)
            for name, link in self._neighbours.items()
            if link.cost < self._ceiling and (name == old or (link.cost, name) < least)
        }
        self.parent = parent = min(costs, key=costs.__getitem__, default=None)
        if parent != old:
            routing.link_layer.set_parent(self._node, parent)
        if parent is not None:
            self._cost = self._neighbours[parent].cost + self._neighbours[parent].etx
            if self._routes:
                self._least = min(self._least, self._cost)
                self._ceiling = min(self._ceiling, self._cost + _MOST_INCREASE)
                if abs(self._cost - self._announced) > _HYSTERESIS:
                    self._restart_trickle()
        elif old is not None:
            self._detach()
        if parent != old:
            self._backoffs, self._retries, self._backing_off = 0, self._retries + 1, False
            self._forward()

    def _detach(self) -> None:
        """Tell the children at once, and forget all routes, since some may lead through them."""
        self._cost = self._least = math.inf
        self._detached_at = self._routing.scheduler.now
        for link in self._neighbours.values():
            link.cost = math.inf
        self._send_beacon()
        self._restart_trickle()

    # Beacons

    def _restart_trickle(self) -> None:
        self._trickles, self._announced = self._trickles + 1, self._cost
        self._schedule_beacon(self._routing.round)

    def _schedule_beacon(self, interval: int) -> None:
        tick = partial(self._trickle, self._trickles, interval)
        self._timers.set_timer(self._late_in(interval), tick)

    def _trickle(self, trickle: int, interval: int) -> None:
        if trickle != self._trickles:
            return
        routing, link = self._routing, self._neighbours.get(self.parent)  # type: ignore[arg-type]
        if self._routes or not link or link.etx + link.penalty > _POOR_ETX:
            self._send_beacon()
        longest = _QUIET_PERIODS * max(routing.period, routing.round)
        if self._cost == math.inf:
            longest = max(_SEARCH_ROUNDS * routing.round, routing.period)
        elif not self._routes and interval >= _SEARCH_ROUNDS * routing.round:
            interval = longest
        self._schedule_beacon(min(2 * interval, longest, 2**60))

    def _answer(self) -> None:
        self._answering = False
        if self._cost < math.inf:
            self._send_beacon()

    def _send_beacon(self, to: NodeId | None = None) -> None:
        parent = _NO_PARENT if self.parent is None else self.parent
        beacon = np.array([self._cost if self._routes else math.inf, parent])
        self._routing.link_layer.route(self._node, to, beacon, BEACON_BYTES, None)
        if not self._routes:
            self._routing.link_layer.listen(self._node, self._routing.answer + _LAST_ANSWER)

    def _late_in(self, ticks: int) -> int:
        """Return a random tick in the second half of an interval."""
        return math.ceil(ticks * (1 + self._random.random()) / 2)


def _split(values: list[float]) -> list[list[float]]:
    """Return the messages in a bundle."""
    records, start = [], 0
    while start < len(values):
        end = start + _VALUES + int(values[start + _LENGTH])
        records.append(values[start:end])
        start = end
    return records
