"""Carries messages of any size that never collide: each delivery has its own delay, or is lost.

Under a duty cycle, they must also fit the time awake.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Floats, Ints, NodeId, frozen
from wsnsim._core.scheduler import Scheduler
from wsnsim._core.streams import Purpose, stream
from wsnsim._jit.binding import bind
from wsnsim._jit.compiled import kernel, specialised
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.link_layer import Handler, LinkLayer
from wsnsim.radio.ideal.airtime import Airtime
from wsnsim.radio.ideal.base import IdealRadio
from wsnsim.radio.ieee802154.fragmentation import air_ticks
from wsnsim.radio.link_state import LinkState
from wsnsim.radio.message_store import LOST, enqueue
from wsnsim.results.runs.recording import Traffic
from wsnsim.results.runs.trace import Trace

_SENDER = np.dtype([("messages", np.int64), ("bytes", np.int64), ("air_ticks", np.float64)])


class IdealLinkLayer(LinkLayer):
    """For the disk, a graph and measured links."""

    def __init__(
        self,
        config: SimulationConfig,
        scheduler: Scheduler,
        link_state: LinkState,
        handler: Handler | None,
        trace: Trace | None,
    ) -> None:
        super().__init__(scheduler, config.topology.audible, config, link_state, handler, trace)
        assert isinstance(config.radio, IdealRadio)
        prr, starts = config.topology.prr, self._first_link
        self._delays = [
            config.radio.delays(
                node, last - first, None if prr is None else prr[first:last], config.seed
            )
            for node, (first, last) in enumerate(pairwise(starts))
        ]
        duty_cycle, self._faulty = config.power.duty_cycle, config.faults.impair_links
        self._airtime = Airtime(duty_cycle, len(self._ids)) if duty_cycle else None
        self._steady = config.radio.is_steady and prr is None
        self._random = stream(config.seed, Purpose.BURST_LOSSES)
        self._senders = np.zeros(len(self._ids), _SENDER)
        self._counter = np.zeros(1, np.int64)
        self._lost: Counter[str] = Counter(out_of_range=0)
        self._buffers = self._store, self._senders, self._counter
        example = (0, 0, np.empty(0, np.int64), frozen(np.empty(0)), 0, 0)
        self._send_message = specialised(_send_message, *self._buffers, *example)

    def sending_ticks(self, nodes: Ints) -> Ints:
        if self._airtime:
            return self._airtime.sending[nodes]
        return np.minimum(self._senders["air_ticks"][nodes], 2.0**62).astype(np.int64)

    def bytes_sent(self) -> Ints:
        return self._senders["bytes"].copy()

    def traffic(self) -> Traffic:
        latency, links, count = self._latency(), self._links, len(self._ids)

        def by_link(values: Ints) -> sparse.csr_array:
            return sparse.csr_array((values, (links["sender"], links["receiver"])), (count, count))

        faults = self._lost.total() - self._lost["out_of_range"]
        lost = {"channel": int(links["lost"].sum()) - faults, **self._lost}
        if missed := int(links["missed"].sum()):
            lost["receiver_down"] = missed
        return Traffic(
            sent=self._senders["messages"].copy(),
            bytes_sent=self.bytes_sent(),
            delivered=by_link(links["delivered"]),
            settled=by_link(links["delivered"] + links["lost"] + links["missed"]),
            lost=lost,
            in_flight=int(links["in_flight"].sum()),
            latency=latency,
        )

    def _transmit(
        self, sender: int, to: NodeId | None, values: Floats, size: int, topic: int
    ) -> None:
        first, delays = self._first_link[sender], next(self._delays[sender])
        row, hearers = first, self._receivers(first, delays)
        if to is not None:
            first, delays = self._only_to(self._index_of(to), first, delays)
        if self._faulty:
            delays = self._impaired(sender, first, delays)
        if self._airtime:
            waits = self._airtime.book(self._scheduler.now, sender, hearers, size)
            delays = self._delayed(delays, waits[first - row :][: len(delays)])
        self._send_message(*self._buffers, sender, first, delays, values, size, topic)
        if self._needs_events:
            message = int(self._counter[0]), self._scheduler.now, values.copy(), size, topic
            self._follow(sender, message, to, first, delays)

    def _broadcaster(self, sender: int, values: Floats, size: int) -> Callable[[], None]:
        """Where every message fares alike, a broadcast is one call of a kernel."""
        if not self._steady or self._faulty or self._airtime or self._needs_events:
            return super()._broadcaster(sender, values, size)
        first, delays = self._first_link[sender], next(self._delays[sender])
        return bind(_send_message, *self._buffers, sender, first, delays, values, size, 0)

    def _receivers(self, first: int, delays: Ints) -> Ints:
        return self._links["receiver"][first : first + len(delays)]

    def _only_to(self, to: int, first: int, delays: Ints) -> tuple[int, Ints]:
        """Narrow a broadcast's links to the one that leads to `to`, or to none."""
        receivers = self._receivers(first, delays)
        k = int(np.searchsorted(receivers, to))
        if k < len(receivers) and receivers[k] == to:
            return first + k, delays[k : k + 1]
        self._lost["out_of_range"] += 1
        return first, delays[:0]

    def _impaired(self, sender: int, first: int, delays: Ints) -> Ints:
        """Lose the deliveries that would cross a cut, or that a burst of noise takes."""
        receivers, (_, partition, burst) = self._receivers(first, delays), self._link_state
        for reason, taken in (
            ("cut_off", partition[receivers] != partition[sender]),
            ("burst", self._random.random(len(receivers)) < burst[receivers]),
        ):
            if count := int(np.count_nonzero(taken & (delays != LOST))):
                self._lost[reason] += count
                delays = np.where(taken, LOST, delays)
        return delays

    def _delayed(self, delays: Ints, waits: Ints) -> Ints:
        """Add each delivery's wait for time awake, and lose those for which there is none."""
        if count := int(np.count_nonzero((waits == LOST) & (delays != LOST))):
            self._lost["no_airtime"] += count
        return np.where((waits == LOST) | (delays == LOST), LOST, delays + waits)

    def _follow(
        self, sender: int, message: Any, to: NodeId | None, first: int, delays: Ints
    ) -> None:
        """Trace a message, and schedule one event for each time at which it arrives."""
        groups = defaultdict(list)
        receivers = self._receivers(first, delays)
        for receiver, delay in zip(receivers.tolist(), delays.tolist(), strict=True):
            groups[delay].append(receiver)
        lost = groups.pop(LOST, [])
        if self._trace:
            (number, now, _, size, _), name = message, self._ids[sender]
            self._trace.write(now, "send", name, to, number, size)
            if to is not None and not len(delays):
                self._trace.write(now, "out-of-range", to, name, number)
            for receiver in lost:
                self._trace.write(now, "lose", self._ids[receiver], name, number)
        for delay, group in groups.items():
            self._schedule_arrival(sender, message, delay, group)


@kernel
def _send_message(
    store: Any,
    senders: np.ndarray,
    counter: Ints,
    sender: int,
    first_link: int,
    delays: Ints,
    values: Floats,
    size: int,
    topic: int,
) -> None:
    senders[sender].messages += 1
    senders[sender].bytes += size
    senders[sender].air_ticks += air_ticks(size)
    counter[0] += 1
    enqueue(store, first_link, delays, counter[0], store.clock[0], values.copy(), size, topic)
