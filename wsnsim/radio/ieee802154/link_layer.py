"""The link layer of 802.15.4: messages cross the medium, and are stored once they arrive whole."""

from typing import Any

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId, frozen
from wsnsim._jit.compiled import kernel, specialised
from wsnsim.radio.ieee802154.medium import MacParameters, Medium
from wsnsim.radio.ieee802154.pcap import Pcap
from wsnsim.radio.ieee802154.statistics import total
from wsnsim.radio.link_layer import LinkLayer, Packet, RunContext
from wsnsim.radio.message_store import LOST, enqueue
from wsnsim.radio.topology import Links
from wsnsim.results.runs.recording import Traffic


class CsmaLinkLayer(LinkLayer):
    """Messages are cut into frames, which queue, contend for the channel and may collide."""

    def __init__(self, engine: RunContext, parameters: MacParameters) -> None:
        self._medium = Medium(
            engine.scheduler.env,
            parameters,
            engine.topology.powers,
            engine.link_state,
            engine.duty_cycle,
            engine.seed,
            self._deliver,
            Pcap(engine.capture).write if engine.capture else None,
        )
        super().__init__(engine, Links(self._medium.links))
        self._offered = 0
        self._messages, self._bytes = [0] * len(self._ids), [0] * len(self._ids)
        example = np.empty(0, bool), (0, 0, frozen(np.empty(0)), 0, 0)
        self._enqueue = specialised(_enqueue_received, self._store, 0, *example)

    def switch(self, node: int, on: bool) -> None:
        super().switch(node, on)
        self._medium.switch(node, on)

    def sending_ticks(self, nodes: Ints) -> Ints:
        return np.array([self._medium.sending_ticks(node) for node in nodes.tolist()], np.int64)

    def bytes_sent(self) -> Ints:
        return np.array(self._bytes, np.int64)

    def traffic(self) -> Traffic:
        counts = self._medium.statistics()
        messages = counts.messages
        return Traffic(
            sent=np.array(self._messages, np.int64),
            bytes_sent=self.bytes_sent(),
            delivered=self._by_link(messages.received),
            settled=self._by_link(messages.tried - messages.in_flight),
            lost=total(messages.lost | {"out_of_range": counts.nodes["out_of_range"]}),
            in_flight=int(messages.in_flight.sum()),
            latency=self._mean_latency(),
            frames=counts.summary(),
        )

    def _send(self, sender: int, to: NodeId | None, values: Floats, size: int, topic: int) -> None:
        addressee = None if to is None else self._index_of(to)
        self._offered += 1
        self._messages[sender] += 1
        self._bytes[sender] += size
        now = self._scheduler.now
        if self._trace:
            self._trace.write(now, "send", self._ids[sender], to, self._offered, size)
        self._medium.send(sender, addressee, size, (self._offered, now, values.copy(), size, topic))

    def _deliver(self, packet: Packet, sender: int, received: Bools) -> None:
        first = self._first_link[sender]
        self._enqueue(self._store, first, received, packet)
        if self._needs_events:
            receivers = self._receivers(first, len(received))[received]
            self._schedule_arrival(sender, packet, 0, receivers.tolist())


@kernel
def _enqueue_received(store: Any, first_link: int, received: Bools, packet: Packet) -> None:
    delays = np.empty(len(received), np.int64)
    for k in range(len(received)):
        delays[k] = 0 if received[k] else LOST
    enqueue(store, first_link, delays, packet)
