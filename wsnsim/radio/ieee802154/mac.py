"""The MAC: each node's queue, its frames one after another, acknowledgements and retries."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
import simpy
from scipy import sparse

from wsnsim._core.arrays import Bools, Ints
from wsnsim._core.scheduler import Action, Timer, cancel
from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.csma_ca import (
    END,
    START,
    CsmaCa,
    backoff_draws,
    exchange_time,
    service_time,
)
from wsnsim.radio.ieee802154.fragmentation import Datagram, Reassembly, fragment_bytes, fragments
from wsnsim.radio.ieee802154.frames import MAX_FRAME_RETRIES
from wsnsim.radio.ieee802154.phy import SharedChannel
from wsnsim.radio.ieee802154.statistics import (
    FRAME_OUTCOMES,
    DropReason,
    LinkCounters,
    MacCounters,
    MacStatistics,
    by_node,
)
from wsnsim.radio.topology import LinkState

Deliver = Callable[[Any, int, Bools], None]
Capture = Callable[[int, bytes], None]
"""Takes the time and the bytes of each frame that goes on the air."""


@dataclass(frozen=True)
class MacParameters:
    """What every node's radio has in common. Powers are in dBm."""

    noise_floor: float
    cca_threshold: float
    queue: int
    """Frames, counting the one being served."""
    interference: Literal["exact", "ns-3"] = "exact"
    retries: int = MAX_FRAME_RETRIES


class Medium:
    """The radios of all nodes, by index, on a SimPy clock of whole nanoseconds.

    `powers` holds the mW at [sender, receiver]. Signals take no time to travel.
    `deliver(message, sender, received)` is called at most once for a message, when receivers have
    all of it. `received` runs along the sender's row of `links`, and is reused after the call.
    `capture(ticks, frame)` is given each frame as it starts.
    """

    def __init__(
        self,
        env: simpy.Environment,
        parameters: MacParameters,
        powers: sparse.csr_array,
        link_state: LinkState,
        duty_cycle: DutyCycle | None,
        seed: int,
        deliver: Deliver,
        capture: Capture | None = None,
    ) -> None:
        channel = SharedChannel(
            powers,
            link_state,
            noise_floor=parameters.noise_floor,
            cca_threshold=parameters.cca_threshold,
            exact=parameters.interference == "exact",
            seed=seed,
        )
        self.links = channel.links
        """The mW at [sender, receiver] for the pairs that can ever receive: the links."""
        self._context = context = MacContext(
            env,
            channel,
            Reassembly(channel.links, channel.outcomes),
            duty_cycle,
            backoff_draws(seed),
            parameters.retries,
            deliver,
            capture,
            np.zeros((FRAME_OUTCOMES, channel.links.nnz), np.int64),
        )
        context.macs.extend(Mac(context, node) for node in range(powers.shape[0]))
        self._on, self._capacity = link_state.on, parameters.queue
        self._unicasts = np.zeros(channel.links.nnz, np.int64)

    def send(self, sender: int, to: int | None, size: int, message: object) -> None:
        """Offer a message of `size` bytes for one node, with acknowledgements, or for all."""
        mac, payloads = self._context.macs[sender], fragments(size)
        counters, now = mac.counters, self._context.env.now
        if to is None:
            first, last = mac.row.start, mac.row.stop
            counters.broadcasts += 1
        else:
            first, last = mac.links_to(to)
            self._unicasts[first:last] += 1
            counters.out_of_range += first == last
        datagram = Datagram(message, to, size, payloads, now, first, last, counters.frames_offered)
        counters.frames_offered += len(payloads)
        if self._on[sender] and mac.queued + len(payloads) <= self._capacity:
            mac.accept(datagram, self._capacity)
        else:
            cause = DropReason.QUEUE_FULL if self._on[sender] else DropReason.NODE_DOWN
            counters.frames_unsent[cause.name.lower()] += len(payloads)
            self._context.reassembly.discard(datagram, cause)

    def switch(self, node: int, on: bool) -> None:
        """Follow a change that has just been made to `link_state.on[node]`."""
        if not on:
            self._context.macs[node].switch_off()
            self._context.channel.switch_off(node)
            self._context.reassembly.reset_at[node] = self._context.env.now

    def sending_ticks(self, node: int) -> int:
        """Return how long a node has transmitted up to now, acknowledgements included."""
        return self._context.macs[node].sending_ticks

    def statistics(self) -> MacStatistics:
        """Return the counts up to now."""
        context, macs = self._context, self._context.macs
        data, acks, messages = np.zeros((3, self.links.nnz), np.int64)  # in flight, by link
        for mac in macs:
            data_links, ack_links = mac.on_air()
            data[data_links] = acks[ack_links] = 1
            for datagram in mac.queue:
                messages[datagram.first_link : datagram.last_link] += not datagram.finished
        nodes = by_node([mac.counters for mac in macs])
        frames = LinkCounters.of(context.reassembly.frames, data)
        offered = np.repeat(nodes["broadcasts"], np.diff(self.links.indptr)) + self._unicasts
        return MacStatistics(
            nodes,
            np.array([sum(datagram.unsent for datagram in mac.queue) for mac in macs]),
            np.bincount(self.links.indices, frames.received, len(macs)).astype(np.int64),
            frames,
            LinkCounters.of(context.ack_outcomes, acks),
            LinkCounters.of(context.reassembly.messages, messages, offered),
        )


@dataclass(slots=True)
class MacContext:
    """What all the MACs of a medium have in common."""

    env: Any
    channel: SharedChannel
    reassembly: Reassembly
    duty_cycle: DutyCycle | None
    draw: Callable[[int, int, int], int]
    retries: int
    deliver: Deliver
    capture: Capture | None
    ack_outcomes: Ints
    macs: list["Mac"] = field(default_factory=list)


class Mac:
    """Serves a queue of datagrams, first in and first out."""

    def __init__(self, context: MacContext, node: int) -> None:
        self.node, self.counters = node, MacCounters()
        self.row = slice(*context.channel.links.indptr[node : node + 2].tolist())
        """The indices of its outgoing links."""
        self.queue: deque[Datagram] = deque()
        self.queued = 0
        """Frames in the queue, counting the one being served."""
        self._context, self._env = context, context.env
        self._csma = CsmaCa(
            context.env,
            context.channel,
            context.duty_cycle,
            context.draw,
            node,
            self._send,
            self._on_access_failure,
            self._backlog,
        )
        self._ifs_end = self._sending_ticks = 0
        self._sending_since: int | None = None
        self._acknowledging: Mac | None = None
        self._frame_timer: Timer | None = None
        self._ack_timer: Timer | None = None
        self._ack_timeout: Timer | None = None

    @property
    def sending_ticks(self) -> int:
        """How long it has transmitted, up to now."""
        since = self._sending_since
        return self._sending_ticks + (0 if since is None else self._env.now - since)

    def links_to(self, node: int) -> tuple[int, int]:
        """Return the range of links to `node`, which has one link or none."""
        receivers, row = self._context.channel.links.indices, self.row
        link = bisect_left(receivers, node, row.start, row.stop)
        return link, link + int(link < row.stop and receivers[link] == node)

    def on_air(self) -> tuple[slice, slice]:
        """Return the links on which a data frame is arriving, and those for an acknowledgement."""
        nothing = slice(0, 0)
        if self._sending_since is None:
            return nothing, nothing
        if self._acknowledging:
            return nothing, slice(*self.links_to(self._acknowledging.node))
        return slice(self.queue[0].first_link, self.queue[0].last_link), nothing

    def accept(self, datagram: Datagram, capacity: int) -> None:
        """Put a datagram at the back of the queue, which can hold `capacity` frames."""
        self.queue.append(datagram)
        self.queued += len(datagram.payloads)
        if len(self.queue) == 1:
            self._contend()
        elif 2 * self.queued > capacity:
            self._csma.expedite()

    def switch_off(self) -> None:
        """Cut short any frame on the air, and drop the whole queue."""
        self._csma.stop()
        for timer in (self._frame_timer, self._ack_timer, self._ack_timeout):
            cancel(timer)
        if self._sending_since is not None:
            self._end_transmission(whole=False)
            if self._acknowledging:
                self._count_ack(self._acknowledging)
            else:
                self._context.reassembly.receive(self.queue[0], self._env.now)
        self._acknowledging = None
        if self.queue and self.queue[0].transmissions and self.queue[0].to is not None:
            self.counters.unacknowledged["node_down"] += 1
        while self.queue:
            self.counters.frames_unsent["node_down"] += self._drop(DropReason.NODE_DOWN)

    def _backlog(self) -> int:
        return sum(
            service_time(payload, datagram.to is not None)
            for datagram in self.queue
            for payload in datagram.payloads[datagram.fragment :]
        )

    def _contend(self) -> None:
        if self.queue:
            datagram = self.queue[0]
            needed = exchange_time(datagram.payloads[datagram.fragment], datagram.to is not None)
            self._csma.contend(max(self._ifs_end - self._env.now, 0), needed)

    def _send(self, _: object) -> None:
        datagram, capture = self.queue[0], self._context.capture
        if datagram.transmissions:
            self.counters.retransmissions += 1
        else:
            self.counters.frames_sent += 1
        datagram.transmissions += 1
        duration = frames.air_time(datagram.payloads[datagram.fragment])
        self._frame_timer = self._start_transmission(duration, self._end_frame)
        if capture:
            payload = fragment_bytes(datagram.size, datagram.fragment, datagram.tag)
            frame = frames.data_frame(self.node, datagram.to, self.counters.frames_sent, payload)
            capture(self._env.now, frame)

    def _end_frame(self, _: object) -> None:
        datagram, context, now = self.queue[0], self._context, self._env.now
        self._end_transmission(whole=True)
        if datagram.transmissions == 1:
            self.counters.delay_ticks += now - datagram.offered
            self.counters.delay_count += 1
        heard = context.reassembly.receive(datagram, now)
        complete = datagram.fragment == len(datagram.payloads) - 1 and not datagram.finished
        if datagram.to is None:
            self._next_frame()
        else:
            self._ack_timeout = Timer(self._env, frames.ACK_WAIT_DURATION, START, self._retry)
            if heard:
                context.macs[datagram.to]._acknowledge(self, self._ack_timeout)
            else:
                complete = False
        # This comes last, since a receiver's protocol may send, or a node may fail, at once.
        if complete and (received := context.reassembly.finish(datagram, self.row)) is not None:
            context.deliver(datagram.message, self.node, received)

    def _next_frame(self) -> None:
        datagram = self.queue[0]
        space = frames.interframe_space(datagram.payloads[datagram.fragment])
        self._ifs_end = self._env.now + space
        self.queued -= 1
        datagram.fragment, datagram.transmissions = datagram.fragment + 1, 0
        if datagram.fragment == len(datagram.payloads):
            self.queue.popleft()
        self._contend()

    def _retry(self, _: object) -> None:
        if self.queue[0].transmissions > self._context.retries:
            self.counters.unacknowledged["out_of_retries"] += 1
            self.counters.frames_unsent["abandoned"] += self._drop(None)
        self._contend()

    def _on_access_failure(self) -> None:
        retrying = self.queue[0].transmissions > 0
        counters = self.counters
        (counters.unacknowledged if retrying else counters.frames_unsent)["access_failure"] += 1
        unsent = self._drop(DropReason.ACCESS_FAILURE)
        counters.frames_unsent["abandoned"] += unsent - (not retrying)
        self._contend()

    def _drop(self, cause: DropReason | None) -> int:
        """Give up the datagram at the head, and return how many of its frames were never sent."""
        datagram = self.queue.popleft()
        self.queued -= len(datagram.payloads) - datagram.fragment
        if not datagram.finished:
            self._context.reassembly.finish(datagram, self.row, int(cause or 0))
        return datagram.unsent

    def _acknowledge(self, sender: "Mac", ack_timeout: Timer) -> None:
        """Acknowledge the frame that has just come from `sender`, without a CCA."""
        self._context.channel.turn_to_send(self.node)
        send = partial(self._send_ack, sender, sender.counters.frames_sent, ack_timeout)
        self._ack_timer = Timer(self._env, frames.TURNAROUND_TIME, START, send)

    def _send_ack(self, sender: "Mac", sequence: int, ack_timeout: Timer, _: object) -> None:
        self.counters.acknowledgements += 1
        self._acknowledging = sender
        self._ack_timer = self._start_transmission(
            frames.ACK_AIR_TIME, partial(self._end_ack, sender, ack_timeout)
        )
        if self._context.capture:
            self._context.capture(self._env.now, frames.acknowledgement_frame(sequence))

    def _end_ack(self, sender: "Mac", ack_timeout: Timer, _: object) -> None:
        self._end_transmission(whole=True)
        self._acknowledging = None
        # A sender that has been off in the meantime is no longer waiting.
        if self._count_ack(sender) and ack_timeout.callbacks:
            cancel(ack_timeout)
            sender._next_frame()

    def _count_ack(self, sender: "Mac") -> bool:
        """Count the outcome of the acknowledgement that has just ended, and say if it arrived."""
        link, beyond = self.links_to(sender.node)
        if link == beyond:
            return False
        outcome = self._context.channel.outcomes[link]
        self._context.ack_outcomes[outcome, link] += 1
        return outcome == DropReason.RECEIVED.value

    def _start_transmission(self, duration: int, then: Action) -> Timer:
        now = self._sending_since = self._env.now
        self._context.channel.begin(self.node, now, now + duration)
        return Timer(self._env, duration, END, then)

    def _end_transmission(self, *, whole: bool) -> None:
        self._sending_ticks, self._sending_since = self.sending_ticks, None
        self._context.channel.end(self.node, self._env.now, whole)
