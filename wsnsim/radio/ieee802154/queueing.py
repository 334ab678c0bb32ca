"""The queues of every MAC, and the count of what becomes of their frames and messages."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Bools
from wsnsim._core.scheduler import Timer
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.csma_ca import START
from wsnsim.radio.ieee802154.fragmentation import Datagram, Reassembly, fragment_bytes, fragments
from wsnsim.radio.ieee802154.statistics import (
    DropReason,
    LinkCounters,
    MacCounters,
    MacStatistics,
    stack_by_node,
)

Deliver = Callable[[Any, int, int, Bools], None]


class Queues:
    """The queues of all nodes, by index, on a SimPy clock of whole nanoseconds.

    A `queue` is in frames, counting the one being served. `outcomes` has, by link, what became of
    its sender's latest frame. `deliver(message, sender, first_link, received)` is called at most
    once for a message, when receivers have all of it. `received` runs along `links` from the
    first that the message is for, and is reused after the call.
    """

    macs: Sequence["FrameQueue"]

    def __init__(
        self,
        env: Any,
        links: sparse.csr_array,
        outcomes: np.ndarray,
        on: Bools,
        queue: int,
        deliver: Deliver,
    ) -> None:
        self.env, self.links, self.on, self.capacity, self.deliver = env, links, on, queue, deliver
        self.reassembly = Reassembly(links, outcomes)
        self._is_on = on.data  # quicker to read than the array
        self._unicasts = [0] * links.nnz

    def send(
        self,
        sender: int,
        to: int | None,
        size: int,
        message: object,
        on_done: Callable[[bool], None] | None = None,
    ) -> None:
        """Offer a message of `size` bytes for one node, with acknowledgements, or for all."""
        mac, payloads = self.macs[sender], fragments(size)
        counters, now = mac.counters, self.env.now
        if to is None:
            first, last = mac.row.start, mac.row.stop
            counters.broadcasts += 1
        else:
            first, last = mac.links_to(to)
            if first < last:
                self._unicasts[first] += 1
            else:
                counters.out_of_range += 1
        tag = counters.frames_offered
        datagram = Datagram(message, to, size, payloads, now, first, last, tag, on_done)
        counters.frames_offered += len(payloads)
        if self._is_on[sender] and mac.queued + len(payloads) <= self.capacity:
            mac.accept(datagram)
        else:
            cause = DropReason.QUEUE_FULL if self.on[sender] else DropReason.NODE_DOWN
            counters.frames_unsent[cause.name.lower()] += len(payloads)
            self.reassembly.discard(datagram, cause)
            self.report(datagram, False)

    def report(self, datagram: Datagram, acknowledged: bool) -> None:
        """Tell a sender that asked for it what became of its message, once this event is over."""
        if on_done := datagram.on_done:
            Timer(self.env, 0, START, lambda _: on_done(acknowledged))

    def switch_off(self, node: int) -> None:
        """Lose all that a node is sending or receiving, as it has just gone off."""
        self.macs[node].switch_off()
        self.reassembly.reset_at[node] = self.env.now

    def statistics(self) -> MacStatistics:
        """Return the counts up to now."""
        on_air, queued = np.zeros((2, self.links.nnz), np.int64)  # frames and messages, by link
        for mac in self.macs:
            for datagram in mac.queue:
                queued[datagram.first_link : datagram.last_link] += not datagram.finished
            if mac.is_sending_data:
                on_air[mac.queue[0].first_link : mac.queue[0].last_link] = 1
        nodes = stack_by_node([asdict(mac.counters) for mac in self.macs])
        offered = np.repeat(nodes["broadcasts"], np.diff(self.links.indptr))
        offered += np.array(self._unicasts, np.int64)
        return MacStatistics(
            nodes,
            np.array([sum(datagram.unsent for datagram in mac.queue) for mac in self.macs]),
            LinkCounters.of(self.reassembly.frames, on_air),
            LinkCounters.of(self.reassembly.messages, queued, offered),
        )


class FrameQueue(ABC):
    """One node's datagrams, first in and first out. A subclass finds each frame its turn."""

    def __init__(self, queues: Queues, node: int) -> None:
        self.node, self.counters = node, MacCounters()
        self.row = slice(*queues.links.indptr[node : node + 2].tolist())
        """The indices of its outgoing links."""
        self.queue: deque[Datagram] = deque()
        self.queued = 0
        """Frames in the queue, counting the one being served."""
        self._medium, self._env = queues, queues.env
        self._receivers = queues.links.indices.data
        """By link. A memory view gives Python's own integers, which are quicker to compare."""

    def links_to(self, node: int) -> tuple[int, int]:
        """Return the range of links to `node`, which has one link or none."""
        receivers, row = self._receivers, self.row
        link = bisect_left(receivers, node, row.start, row.stop)
        return link, link + (link < row.stop and receivers[link] == node)

    @property
    def is_sending_data(self) -> bool:
        """Whether the frame at the head of its queue is on the air."""
        return False

    def accept(self, datagram: Datagram) -> None:
        """Put a datagram at the back of the queue."""
        self.queue.append(datagram)
        self.queued += len(datagram.payloads)
        if len(self.queue) == 1:
            self._contend()
        elif 2 * self.queued > self._medium.capacity:
            self._hurry()

    def switch_off(self) -> None:
        """Drop the whole queue."""
        if self.queue and self.queue[0].transmissions and self.queue[0].to is not None:
            self.counters.unacknowledged["node_down"] += 1
        while self.queue:
            self.counters.frames_unsent["node_down"] += self._drop(DropReason.NODE_DOWN)

    def frame_bytes(self) -> bytes:
        """Return the frame at the head of the queue, once its transmission is counted."""
        datagram = self.queue[0]
        payload = fragment_bytes(datagram.size, datagram.fragment, datagram.tag)
        return frames.data_frame(self.node, datagram.to, self.counters.frames_sent, payload)

    @abstractmethod
    def _contend(self) -> None:
        """Seek a turn for the frame at the head of the queue, if there is one."""

    def _hurry(self) -> None:  # noqa: B027
        """Note that the queue is more than half full."""

    def _count_transmission(self) -> None:
        datagram = self.queue[0]
        if datagram.transmissions:
            self.counters.retransmissions += 1
        else:
            self.counters.frames_sent += 1
        datagram.transmissions += 1

    def _count_reception(self, now: int) -> tuple[bool, bool]:
        """Count the frame that has just ended. Say if it was heard, and if it ends its message."""
        datagram = self.queue[0]
        if datagram.transmissions == 1:
            self.counters.delay_ticks += now - datagram.offered_at
            self.counters.delay_count += 1
        heard = self._medium.reassembly.receive(datagram, now) > 0
        is_last = datagram.fragment == len(datagram.payloads) - 1 and not datagram.finished
        return heard, is_last and (heard or datagram.to is None)

    def _deliver(self, datagram: Datagram) -> None:
        if (received := self._medium.reassembly.finish(datagram)) is not None:
            self._medium.deliver(datagram.message, self.node, datagram.first_link, received)

    def _next_frame(self) -> None:
        datagram = self.queue[0]
        self.queued -= 1
        datagram.fragment, datagram.transmissions = datagram.fragment + 1, 0
        if datagram.fragment == len(datagram.payloads):
            self.queue.popleft()
            if datagram.on_done:
                self._medium.report(datagram, True)
        if self.queue:
            self._contend()

    def _run_out_of_retries(self) -> None:
        self.counters.unacknowledged["out_of_retries"] += 1
        self.counters.frames_unsent["abandoned"] += self._drop(None)

    def _drop(self, cause: DropReason | None) -> int:
        """Give up the datagram at the head, and return how many of its frames were never sent."""
        datagram = self.queue.popleft()
        self.queued -= len(datagram.payloads) - datagram.fragment
        if not datagram.finished:
            self._medium.reassembly.finish(datagram, int(cause or 0))
        self._medium.report(datagram, False)
        return datagram.unsent
