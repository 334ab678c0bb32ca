"""Link layers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, Ints, NodeId, frozen
from wsnsim._core.clock import to_seconds
from wsnsim._core.format import listed
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim.engine.config import SimulationConfig
from wsnsim.radio.link_state import LinkState
from wsnsim.radio.links import Links
from wsnsim.radio.mailbox import Mailbox, Message, new_mailbox
from wsnsim.radio.message_store import LINK, deliver_due, new_store
from wsnsim.results.runs.recording import Traffic
from wsnsim.results.runs.trace import Trace

Handler = Callable[[int, Message], None]
"""Takes the index of a receiver, and the message that has reached it."""


class LinkLayer(ABC):
    """Carries the messages of one run over the pairs in `reach`. Nodes are named by index."""

    def __init__(
        self,
        scheduler: Scheduler,
        reach: Links,
        config: SimulationConfig,
        link_state: LinkState,
        handler: Handler | None,
        trace: Trace | None,
    ) -> None:
        self._scheduler, self._ids, self._link_state = scheduler, config.facts.ids, link_state
        self._handler, self._trace = handler, trace
        self._needs_events = handler is not None or trace is not None
        self._index = {name: node for node, name in enumerate(self._ids)}
        self._first_link = reach.matrix.indptr.tolist()
        self._links = np.zeros(reach.matrix.nnz, LINK)
        self._links["sender"] = np.repeat(np.arange(len(self._ids)), reach.degrees)
        self._links["receiver"] = reach.matrix.indices
        self._store = new_store(scheduler.clock, self._links, link_state.on)
        order = np.argsort(self._links["receiver"], kind="stable")
        cuts = np.searchsorted(self._links["receiver"][order], np.arange(1, len(self._ids)))
        self._incoming = np.split(order, cuts)

    def mailboxes(self) -> list[Mailbox]:
        """Return each node's mailbox."""
        return [new_mailbox(self._store, links, self._ids) for links in self._incoming]

    def send(
        self, sender: int, to: NodeId | None, values: Floats, size: int | None, topic: int
    ) -> None:
        """Send `values` to the node with the id `to`, or with None to all in range."""
        values = np.asarray(values, np.float64, order="C")
        if topic != 0 and not (isinstance(topic, int | np.integer) and 0 < topic < limits.TOPICS):
            raise ValueError(f"a topic is a whole number under {limits.TOPICS:,}, not {topic!r}")
        self._transmit(sender, to, values, _size_of(values, size), topic)

    def broadcaster(self, sender: int, values: Floats, size: int | None) -> Callable[[], None]:
        """Return a function that broadcasts what is in `values` when it is called."""
        return self._broadcaster(sender, values, _size_of(values, size))

    def switch(self, node: int, on: bool) -> None:
        """Turn a node's radio on or off."""
        deliver_due(self._store, self._incoming[node])
        self._link_state.on[node] = on

    @abstractmethod
    def sending_ticks(self, nodes: Ints) -> Ints:
        """Return how long each of `nodes` has transmitted up to now."""

    @abstractmethod
    def bytes_sent(self) -> Ints:
        """Return the bytes of each node's messages up to now."""

    @abstractmethod
    def traffic(self) -> Traffic:
        """Count the messages up to now."""

    @abstractmethod
    def _transmit(
        self, sender: int, to: NodeId | None, values: Floats, size: int, topic: int
    ) -> None:
        """Put a sound message on its way."""

    def _broadcaster(self, sender: int, values: Floats, size: int) -> Callable[[], None]:
        return partial(self._transmit, sender, None, values, size, 0)

    def _index_of(self, to: NodeId) -> int:
        if to not in self._index:
            raise ValueError(f"no node has the id {to!r}; the ids are {listed(self._ids)}")
        return self._index[to]

    def _latency(self) -> float | None:
        """Return the mean seconds from sending to arrival."""
        deliver_due(self._store, np.arange(len(self._links)))
        delivered = self._links["delivered"].sum()
        return float(to_seconds(self._links["latency"].sum()) / delivered) if delivered else None

    def _schedule_arrival(
        self, sender: int, envelope: Any, delay: int, receivers: list[int]
    ) -> None:
        """Schedule one event for the deliveries of a message that arrive in `delay` ticks."""
        number, sent, values, size, topic = envelope
        message = Message(self._ids[sender], frozen(values), to_seconds(sent), size, topic)
        self._scheduler.after(
            delay, Phase.ARRIVAL, partial(self._arrive, message, number, receivers)
        )

    def _arrive(self, message: Message, number: int, receivers: list[int]) -> None:
        now, on = self._scheduler.now, self._link_state.on
        for receiver in receivers:
            if self._trace:
                event = "deliver" if on[receiver] else "lose"
                self._trace.write(now, event, self._ids[receiver], message.sender, number)
            if self._handler and on[receiver]:
                self._handler(receiver, message)


def _size_of(values: Floats, size: int | None) -> int:
    """Return the bytes of a message, and refuse one that is not sound."""
    if values.ndim != 1:
        raise ValueError(f"a message must be flat, as [1.5] is, not of shape {values.shape}")
    if size is None:
        return values.nbytes
    if not isinstance(size, int | np.integer) or not 0 <= size < 2**31:
        raise ValueError(f"a message's size is a whole number of bytes, not {size!r}")
    return int(size)
