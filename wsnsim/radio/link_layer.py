"""`LinkLayer`: carries the messages of one run from their senders to the receivers' mailboxes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import BinaryIO

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Floats, Ints, NodeId, frozen
from wsnsim._core.clock import to_seconds
from wsnsim._core.format import listed
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim._jit.binding import bind
from wsnsim.energy.activity import Activity, Amounts, Uptime
from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.mailbox import Mailbox, Message, new_mailbox
from wsnsim.radio.message_store import LINK, ROUTING, deliver_due, new_store
from wsnsim.radio.outbox import Outbox, post
from wsnsim.radio.topology import Links, LinkState, Topology
from wsnsim.results.runs.recording import Trace, Traffic

Packet = tuple[int, int, Floats, int, int]
"""A message on its way: its number in the run, the tick it was sent, its values, size and topic."""
OnDone = Callable[[bool], None]
"""Is told whether a message was acknowledged."""
_WHOLE = int, np.integer


@dataclass(frozen=True)
class RunContext:
    """What the engine hands to a radio for one run."""

    scheduler: Scheduler
    ids: Sequence[NodeId]
    seed: int
    topology: Topology
    link_state: LinkState
    has_link_faults: bool
    """Whether partitions or bursts of noise ever appear in `link_state`."""
    duty_cycle: DutyCycle | None
    drifts: Floats
    """The share by which each node's clock is fast."""
    on_receive: Callable[[int, Message], None] | None
    """Takes a receiver's index and each message that reaches it, if the protocol wants them."""
    trace: Trace | None
    capture: BinaryIO | None
    """An open file for a pcap of all frames."""


class LinkLayer(ABC):
    """Carries messages over `links`, which are numbered in their matrix's order.

    A subclass decides what arrives and when, and puts it in the store with `enqueue`. Nodes are
    named by index, except for an addressee.
    """

    resolution = 1
    """The ticks to within which `activity` is exact."""

    def __init__(self, context: RunContext, links: Links) -> None:
        self.answer_time = context.duty_cycle.period if context.duty_cycle else 0
        """The ticks within which a neighbour can be expected to answer."""
        self.on_parent_lost: Callable[[int], None] = lambda node: None
        """Tells the routing that a node's parent no longer answers its polls."""
        self.on_uplink: Callable[[Message], None] = lambda message: None
        """In a star, hands the routing's messages to the bases, each once and as it was sent."""
        self.on_wake: Callable[[int], None] = lambda node: None
        """Tells the meter that a node's `idle_activity` no longer holds."""
        self.on_settled: Callable[[int], None] = lambda node: None
        """Tells the meter that all that a node has done so far was its start-up."""
        self._scheduler, self._link_state = context.scheduler, context.link_state
        self._duty_cycle = context.duty_cycle
        self._uptime = Uptime(len(context.ids), lambda: context.scheduler.now)
        self._awake = Uptime(len(context.ids), self._ticks_in_windows)
        self._asleep, self._wakeups = np.zeros(len(context.ids), bool), np.zeros(len(context.ids))
        """Whose radios their protocols have put to sleep, and how often each has woken from it."""
        self._hearing = context.link_state.on.copy()
        """Which nodes are on, and not so asleep."""
        self._ids, self._on_receive, self._trace = context.ids, context.on_receive, context.trace
        self._needs_events = self._on_receive is not None or self._trace is not None
        """Whether arrivals need events, from `_schedule_arrival`. Mailboxes fill without them."""
        self._matrix, self._first_link = links.matrix, links.matrix.indptr.tolist()
        self._links = np.zeros(links.matrix.nnz, LINK)
        self._links["sender"] = np.repeat(np.arange(len(self._ids)), links.degrees)
        self._links["receiver"] = links.matrix.indices
        self._store = new_store(self._scheduler.clock, self._links, self._hearing)
        order = np.argsort(self._links["receiver"], kind="stable")
        starts = np.searchsorted(self._links["receiver"][order], np.arange(len(self._ids) + 1))
        self._incoming = [order[first:last] for first, last in pairwise(starts.tolist())]

    def mailboxes(self) -> list[Mailbox]:
        """Return each node's mailbox."""
        return [new_mailbox(self._store, links, self._ids) for links in self._incoming]

    def send(
        self,
        sender: int,
        to: NodeId | None,
        values: Floats,
        size: int | None,
        topic: int,
        on_done: OnDone | None = None,
    ) -> None:
        """Send `values` to the node with the id `to`, or with None to all in range."""
        values = np.asarray(values, np.float64, order="C")
        self._send(sender, to, values, size_of(values, size), topic, on_done)

    def route(
        self, sender: int, to: NodeId | None, values: Floats, size: int, on_done: OnDone | None
    ) -> None:
        """Send a message of the built-in routing, which has checked it."""
        self._send(sender, to, values, size, ROUTING, on_done)

    def set_parent(self, node: int, parent: int | None) -> None:  # noqa: B027
        """Note a node's new place in the routing tree."""

    def listen(self, node: int, ticks: int) -> None:  # noqa: B027
        """Keep on the receiver of a node that does not route, as it has asked for a parent."""

    def review_links(self, nodes: Iterable[int]) -> None:  # noqa: B027
        """Note that a cut or a burst has begun or ended at some nodes."""

    def broadcaster(self, sender: int, values: Floats, size: int | None) -> Callable[[], None]:
        """Return a function that broadcasts what is in `values` when it is called."""
        size = size_of(values, size)
        if outbox := self.outbox(sender, size):
            return bind(post, outbox, values, 0)
        return partial(self._send, sender, None, values, size, 0)

    def outbox(self, sender: int, size: int) -> Outbox | None:
        """Return where a kernel can `post` broadcasts of `size` bytes, if they need no Python."""
        return None

    def switch(self, node: int, on: bool) -> None:
        """Turn a node's radio on or off."""
        self._link_state.on[node] = on
        self._uptime.set(node, on)
        self._update_hearing(node)

    def set_asleep(self, node: int, asleep: bool) -> None:  # noqa: B027
        """Put a radio to sleep for its protocol, or wake it. A MAC that sleeps ignores this."""

    def ticks_on(self, nodes: Ints) -> Ints:
        """Return how long each of `nodes` has been on."""
        return self._uptime.ticks(nodes)

    @abstractmethod
    def activity(self, nodes: Ints) -> Activity:
        """Return what the radios of `nodes` have done from time 0 up to now."""

    def idle_activity(self, node: int) -> Activity | None:
        """Return what a resting radio does in each second until `on_wake`, or None if unknown."""
        return Activity(0, 0, 0) if self._asleep[node] else None

    @abstractmethod
    def bytes_sent(self) -> Ints:
        """Return the bytes of each node's messages up to now."""

    @abstractmethod
    def traffic(self) -> Traffic:
        """Count the messages up to now."""

    @abstractmethod
    def _send(
        self,
        sender: int,
        to: NodeId | None,
        values: Floats,
        size: int,
        topic: int,
        on_done: OnDone | None = None,
    ) -> None:
        """Put a valid message on its way.

        Call any `on_done` once, and last, since the next message may be sent from within it.
        """

    @cached_property
    def _index(self) -> dict[NodeId, int]:
        return {name: node for node, name in enumerate(self._ids)}

    def _doze(self, node: int, asleep: bool) -> None:
        """Turn a listening radio's receiver off or on now."""
        self._wakeups[node] += self._asleep[node] and not asleep
        self._asleep[node] = asleep
        self._update_hearing(node)
        self.on_wake(node)

    def _update_hearing(self, node: int) -> None:
        deliver_due(self._store, self._incoming[node])
        self._hearing[node] = hears = bool(self._link_state.on[node] and not self._asleep[node])
        self._awake.set(node, hears)

    def _ticks_in_windows(self) -> int:
        now = self._scheduler.now
        return self._duty_cycle.awake_by(now) if self._duty_cycle else now

    def _listening_activity(self, nodes: Ints, sending: Amounts, receiving: Amounts) -> Activity:
        """Return the activity of radios that listen whenever they are awake.

        The wake-up for a window is spread over it.
        """
        awake, cycle = self._awake.ticks(nodes), self._duty_cycle
        sending = np.minimum(sending, awake)
        receiving = np.minimum(receiving, awake - sending)
        wakeups = self._wakeups[nodes] + (awake / cycle.awake if cycle else 0)
        return Activity(sending, receiving, awake - sending - receiving, wakeups)

    def _index_of(self, to: NodeId) -> int:
        if to not in self._index:
            raise ValueError(f"no node has the id {to!r}; the ids are {listed(self._ids)}")
        return self._index[to]

    def _receivers(self, first_link: int, count: int) -> Ints:
        return self._links["receiver"][first_link : first_link + count]

    def _by_link(self, values: Ints) -> sparse.csr_array:
        """Return a value for each link at [sender, receiver]."""
        matrix = self._matrix
        return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape, copy=True)

    def _mean_latency(self) -> float | None:
        """Complete all deliveries that are due, and return the mean seconds that they took."""
        deliver_due(self._store, np.arange(len(self._links)))
        delivered = self._links["delivered"].sum()
        return float(to_seconds(self._links["latency"].sum()) / delivered) if delivered else None

    def _schedule_arrival(self, sender: int, packet: Packet, delay: int, nodes: list[int]) -> None:
        """Schedule one event for the `nodes` at which a packet arrives in `delay` ticks."""
        number, sent, values, size, topic = packet
        message = Message(self._ids[sender], frozen(values), to_seconds(sent), size, topic)
        self._scheduler.after(delay, Phase.ARRIVAL, partial(self._arrive, message, number, nodes))

    def _arrive(self, message: Message, number: int, receivers: list[int]) -> None:
        now, on = self._scheduler.now, self._hearing
        for receiver in receivers:
            if self._trace:
                event = "deliver" if on[receiver] else "lose"
                self._trace.write(now, event, self._ids[receiver], message.sender, number)
            if self._on_receive and on[receiver]:
                self._on_receive(receiver, message)


def size_of(values: Floats, size: int | None) -> int:
    """Return the bytes of a message, and refuse one that is malformed."""
    if values.ndim != 1:
        raise ValueError(f"a message must be flat, as [1.5] is, not of shape {values.shape}")
    if size is None:
        return values.nbytes
    if not isinstance(size, _WHOLE) or not 0 <= size < 2**31:
        raise ValueError(f"a message's size is a whole number of bytes, not {size!r}")
    return int(size)
