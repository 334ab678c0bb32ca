"""Takes messages through the 802.15.4 medium, and to the store when they have arrived whole."""

from typing import Any

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId, frozen
from wsnsim._core.clock import to_seconds
from wsnsim._core.scheduler import Scheduler
from wsnsim._jit.compiled import kernel, specialised
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.link_layer import Handler, LinkLayer
from wsnsim.radio.ieee802154.mac import Capture
from wsnsim.radio.ieee802154.medium import MacStatistics, Medium
from wsnsim.radio.ieee802154.radio import Ieee802154
from wsnsim.radio.link_state import LinkState
from wsnsim.radio.links import Links
from wsnsim.radio.message_store import LOST, enqueue
from wsnsim.results.runs.recording import Traffic
from wsnsim.results.runs.trace import Trace


class CsmaLinkLayer(LinkLayer):
    """A link_layer whose messages queue, collide and are cut into frames."""

    def __init__(
        self,
        config: SimulationConfig,
        scheduler: Scheduler,
        link_state: LinkState,
        handler: Handler | None,
        trace: Trace | None,
        capture: Capture | None,
    ) -> None:
        assert isinstance(config.radio, Ieee802154) and config.facts.positions is not None
        self._medium = Medium(
            scheduler.env,
            config.radio.mac,
            config.topology.powers,
            link_state,
            config.power.duty_cycle,
            config.seed,
            self._deliver,
            capture,
        )
        super().__init__(scheduler, Links(self._medium.links), config, link_state, handler, trace)
        self._offered = 0
        self._messages, self._bytes = [0] * len(self._ids), [0] * len(self._ids)
        example = (0, 0, frozen(np.empty(0)), 0, 0)
        self._enqueue = specialised(_enqueue_received, self._store, 0, np.empty(0, bool), *example)

    def switch(self, node: int, on: bool) -> None:
        super().switch(node, on)
        self._medium.switch(node, on)

    def sending_ticks(self, nodes: Ints) -> Ints:
        return np.array([self._medium.sending_ticks(node) for node in nodes.tolist()], np.int64)

    def bytes_sent(self) -> Ints:
        return np.array(self._bytes, np.int64)

    def traffic(self) -> Traffic:
        counts, reach = self._medium.statistics(), self._medium.links
        messages = counts.messages

        def by_link(values: Ints) -> sparse.csr_array:
            return sparse.csr_array((values, reach.indices, reach.indptr), reach.shape)

        return Traffic(
            sent=np.array(self._messages, np.int64),
            bytes_sent=self.bytes_sent(),
            delivered=by_link(messages.received),
            settled=by_link(messages.tried - messages.in_flight),
            lost=_totals(messages.lost | {"out_of_range": counts.messages_out_of_range}),
            in_flight=int(messages.in_flight.sum()),
            latency=self._latency(),
            frames=_frame_figures(counts),
        )

    def _transmit(
        self, sender: int, to: NodeId | None, values: Floats, size: int, topic: int
    ) -> None:
        addressee = None if to is None else self._index_of(to)
        self._offered += 1
        self._messages[sender] += 1
        self._bytes[sender] += size
        if self._trace:
            self._trace.write(
                self._scheduler.now, "send", self._ids[sender], to, self._offered, size
            )
        message = self._offered, self._scheduler.now, values.copy(), size, topic
        self._medium.send(sender, addressee, size, message)

    def _deliver(self, message: Any, sender: int, received: Bools) -> None:
        first = self._first_link[sender]
        self._enqueue(self._store, first, received, *message)
        if self._needs_events:
            receivers = self._links["receiver"][first : first + len(received)][received]
            self._schedule_arrival(sender, message, 0, receivers.tolist())


@kernel
def _enqueue_received(
    store: Any,
    first_link: int,
    received: Bools,
    number: int,
    sent: int,
    values: Floats,
    size: int,
    topic: int,
) -> None:
    delays = np.empty(len(received), np.int64)
    for k in range(len(received)):
        delays[k] = 0 if received[k] else LOST
    enqueue(store, first_link, delays, number, sent, values, size, topic)


def _totals(by_reason: dict[str, Ints]) -> dict[str, int]:
    return {reason: int(counts.sum()) for reason, counts in by_reason.items()}


def _frame_figures(counts: MacStatistics) -> dict[str, Any]:
    unsent, delays = _totals(counts.frames_unsent), counts.delay_count
    return {
        "frames_offered": int(counts.frames_offered.sum()),
        "frames_sent": int(counts.frames_sent.sum()),
        "frames_unsent": unsent,
        "frames_waiting": int(counts.frames_waiting.sum()),
        "access_failures": unsent["access_failure"],
        "retransmissions": int(counts.retransmissions.sum()),
        "acknowledgements": int(counts.acknowledgements.sum()),
        "frames_unacknowledged": _totals(counts.frames_unacknowledged),
        "frame_attempts": int(counts.frames.tried.sum()),
        "frames_received": int(counts.frames.received.sum()),
        "frames_lost": _totals(counts.frames.lost),
        "frames_in_flight": int(counts.frames.in_flight.sum()),
        "mac_delay_mean": to_seconds(counts.delay_ticks) / delays if delays else None,
    }
