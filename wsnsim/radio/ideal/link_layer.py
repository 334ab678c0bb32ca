"""The link layer without collisions: each receiver gets a message after a delay, or loses it.

Under a duty cycle, all that a node sends, and all that is sent within its range, must fit into its
wake windows. Messages take their turns in perfect order, so no MAC could carry more.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId, frozen
from wsnsim._core.clock import LONGEST, TICKS_PER_SECOND, delays_in_ticks, to_ticks
from wsnsim._core.delays import Constant, Delay
from wsnsim._core.scheduler import Phase
from wsnsim._core.streams import Purpose, stream
from wsnsim._jit.compiled import kernel, specialise
from wsnsim.energy.activity import Activity
from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.link_layer import LinkLayer, OnDone, Packet, RunContext
from wsnsim.radio.message_store import LOST
from wsnsim.radio.outbox import SENDER, Outbox, post
from wsnsim.results.runs.recording import Traffic

_DRAWS_AT_ONCE = 32
_QUEUE = 16
"""A node's queue holds a wake window's traffic, or this many full frames if that is more."""
_NEVER = to_ticks(2 * LONGEST)


class IdealLinkLayer(LinkLayer):
    """`loss` applies as well as each link's PRR. `airtime` gives a message's ticks by its bytes."""

    def __init__(
        self,
        context: RunContext,
        latency: Delay,
        loss: float,
        airtime: Callable[[int], int],
        max_payload: int,
    ) -> None:
        super().__init__(context, context.topology.audible)
        prr = context.topology.prr
        fixed = prr is None and loss == 0 and isinstance(latency, Constant)
        losses = np.broadcast_to(loss if prr is None else 1 - prr * (1 - loss), len(self._links))
        repeat = cache(
            lambda links: itertools.repeat(delays_in_ticks(np.full(links, latency.mean)))
        )
        self._delays = [
            repeat(last - first)
            if fixed
            else _draw_delays(
                latency, losses[first:last], stream(context.seed, Purpose.CHANNEL, node)
            )
            for node, (first, last) in enumerate(itertools.pairwise(self._first_link))
        ]
        self._airtime, self._full_frame = lru_cache(airtime), airtime(max_payload)
        self._round_trip = to_ticks(min(2 * latency.mean, LONGEST))
        self.answer_time += self._round_trip
        self._faulty = context.has_link_faults
        self._random = stream(context.seed, Purpose.BURST_LOSSES)
        self._fast_path = fixed and not (self._faulty or self._duty_cycle or self._needs_events)
        self._busy_until = np.zeros(len(self._ids), np.int64)
        """When each node is next free, counted in ticks awake since time 0."""
        self._senders = np.zeros(len(self._ids), SENDER)
        self._numbers = itertools.count(1)
        self._sent_asleep = np.zeros((2, len(self._ids)))
        """The ticks and messages for which each radio woke. While one sleeps, add `_sent`."""
        self._lost: Counter[str] = Counter(out_of_range=0)
        self._buffers = self._store, self._senders

    def activity(self, nodes: Ints) -> Activity:
        """A message is paid for as it is sent. Each that arrives counts as its sender's mean."""
        senders = self._senders
        links = self._links[self._incoming[nodes[0]]] if len(nodes) == 1 else self._links
        mean = senders["air_ticks"] / np.maximum(senders["messages"], 1)
        ticks = links["delivered"] * mean[links["sender"]]
        receiving = np.bincount(links["receiver"], ticks, len(senders))[nodes]
        ticks, messages = self._sent_asleep[:, nodes] + self._asleep[nodes] * self._sent(nodes)
        awake = self._listening_activity(nodes, senders["air_ticks"][nodes] - ticks, receiving)
        return awake._replace(sending=awake.sending + ticks, wakeups=awake.wakeups + messages)

    def idle_activity(self, node: int) -> Activity | None:
        listens = not (self._asleep[node] or self._duty_cycle)
        return Activity(0, 0, TICKS_PER_SECOND) if listens else super().idle_activity(node)

    def set_asleep(self, node: int, asleep: bool) -> None:
        if asleep != self._asleep[node]:
            self._sent_asleep[:, node] += -self._sent(node) if asleep else self._sent(node)
            self._doze(node, asleep)

    def _sent(self, nodes: Ints | int) -> Floats:
        return np.array([self._senders[name][nodes] for name in ("air_ticks", "messages")])

    def outbox(self, sender: int, size: int) -> Outbox | None:
        """A broadcast needs no Python with a fixed latency, no loss and no events."""
        if not self._fast_path:
            return None
        links = self._first_link[sender], next(self._delays[sender])
        return *self._buffers, sender, *links, size, self._airtime(size)

    def bytes_sent(self) -> Ints:
        return self._senders["bytes"].copy()

    def traffic(self) -> Traffic:
        latency, links = self._mean_latency(), self._links
        faults = self._lost.total() - self._lost["out_of_range"]
        lost = {"channel": int(links["lost"].sum()) - faults, **self._lost}
        if missed := int(links["missed"].sum()):
            lost["receiver_down"] = missed
        return Traffic(
            sent=self._senders["messages"].copy(),
            bytes_sent=self.bytes_sent(),
            delivered=self._by_link(links["delivered"]),
            settled=self._by_link(links["delivered"] + links["lost"] + links["missed"]),
            lost=lost,
            in_flight=int(links["in_flight"].sum()),
            latency=latency,
            causes={"off": self._by_link(links["missed"])} if missed else {},
        )

    def _send(
        self,
        sender: int,
        to: NodeId | None,
        values: Floats,
        size: int,
        topic: int,
        on_done: OnDone | None = None,
    ) -> None:
        row, delays = self._first_link[sender], next(self._delays[sender])
        first, degree, airtime = row, len(delays), self._airtime(size)
        if to is not None:
            first, delays = self._unicast(self._index_of(to), first, delays)
        if self._faulty:
            receivers, (_, partition, burst) = self._receivers(first, len(delays)), self._link_state
            delays = self._drop(delays, "cut_off", partition[receivers] != partition[sender])
            in_burst = self._random.random(len(delays)) < burst[receivers]
            delays = self._drop(delays, "burst", in_burst)
        if self._duty_cycle:
            waits = self._reserve(self._duty_cycle, sender, self._receivers(row, degree), airtime)
            if waits is None:
                waits, airtime = np.full(degree, LOST), 0
            waits = waits[first - row :][: len(delays)]
            delays = self._drop(delays, "no_airtime", waits == LOST)
            delays = np.where(delays == LOST, LOST, delays + waits)
        self._post((*self._buffers, sender, first, delays, size, airtime), values, topic)
        if self._needs_events:
            packet = next(self._numbers), self._scheduler.now, values.copy(), size, topic
            self._schedule_events(sender, packet, to, first, delays)
        if on_done:
            self._acknowledge(first, delays, on_done)

    def _acknowledge(self, link: int, delays: Ints, on_done: OnDone) -> None:
        """An acknowledgement costs nothing, takes no time, and is never lost."""
        if not len(delays) or delays[0] == LOST:
            self._scheduler.after(self._round_trip, Phase.ARRIVAL, lambda: on_done(False))
            return
        on, receiver = self._hearing, self._links["receiver"][link]
        self._scheduler.after(int(delays[0]), Phase.ARRIVAL, lambda: on_done(bool(on[receiver])))

    @cached_property
    def _post(self) -> Callable[[Outbox, Floats, int], None]:
        outbox = *self._buffers, 0, 0, np.empty(0, np.int64), 0, 0
        return specialise(post, outbox, frozen(np.empty(0)), 0)

    def _unicast(self, to: int, first: int, delays: Ints) -> tuple[int, Ints]:
        """Narrow a broadcast's links to the one that leads to `to`, or to none."""
        receivers = self._receivers(first, len(delays))
        k = int(np.searchsorted(receivers, to))
        if k < len(receivers) and receivers[k] == to:
            return first + k, delays[k : k + 1]
        self._lost["out_of_range"] += 1
        return first, delays[:0]

    def _drop(self, delays: Ints, reason: str, dropped: Bools) -> Ints:
        """Lose the deliveries that are `dropped`, and count those that were not lost already."""
        if count := int(np.count_nonzero(dropped & (delays != LOST))):
            self._lost[reason] += count
            return np.where(dropped, LOST, delays)
        return delays

    def _reserve(self, cycle: DutyCycle, sender: int, receivers: Ints, airtime: int) -> Ints | None:
        """Reserve time awake, and return each receiver's wait or LOST. None if it is not sent."""
        now, frame = self._scheduler.now, min(airtime, self._full_frame)
        awake = cycle.awake_by(now)
        limit = awake + max(cycle.awake, _QUEUE * self._full_frame)
        if frame > cycle.awake or self._busy_until[sender] >= limit:
            return None
        timing = now, awake, limit, cycle.awake, cycle.period
        return _reserve(self._busy_until, sender, receivers, airtime, frame, timing)

    def _schedule_events(
        self, sender: int, packet: Packet, to: NodeId | None, first: int, delays: Ints
    ) -> None:
        """Trace a message, and schedule one event for each time at which it arrives."""
        by_delay, receivers = defaultdict(list), self._receivers(first, len(delays))
        for receiver, delay in zip(receivers.tolist(), delays.tolist(), strict=True):
            by_delay[delay].append(receiver)
        lost = by_delay.pop(LOST, [])
        if self._trace:
            (number, now, _, size, _), name = packet, self._ids[sender]
            self._trace.write(now, "send", name, to, number, size)
            if to is not None and not len(delays):
                self._trace.write(now, "out-of-range", to, name, number)
            for receiver in lost:
                self._trace.write(now, "lose", self._ids[receiver], name, number)
        for delay, nodes in by_delay.items():
            self._schedule_arrival(sender, packet, delay, nodes)


def _draw_delays(latency: Delay, losses: Floats, random: np.random.Generator) -> Iterator[Ints]:
    """Yield, for each message of one sender, the ticks that it takes on each link, or LOST."""
    shape = _DRAWS_AT_ONCE, len(losses)
    while True:
        ticks = delays_in_ticks(latency.draw(random, _DRAWS_AT_ONCE * len(losses))).reshape(shape)
        ticks[random.random(shape) < losses] = LOST
        yield from ticks


@kernel
def _reserve(
    busy_until: Ints, sender: int, receivers: Ints, airtime: int, frame: int, timing: tuple
) -> Ints:
    now, awake, limit, window, period = timing
    busy_until[sender] = _earliest_start(max(busy_until[sender], awake), frame, window) + airtime
    delays = np.full(len(receivers), LOST)
    for k, node in enumerate(receivers):
        if busy_until[node] < limit:
            busy_until[node] = (
                _earliest_start(max(busy_until[node], awake), frame, window) + airtime
            )
            periods, phase = divmod(max(busy_until[node], busy_until[sender]) - 1, window)
            delays[k] = min(periods, _NEVER // period) * period + phase + 1 - now
    return delays


@kernel
def _earliest_start(free: int, frame: int, window: int) -> int:
    """Return the first tick awake, from `free` on, at which the window has room for a frame."""
    left = window - free % window
    return free if frame <= left else free + left
