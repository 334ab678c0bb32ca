"""One node's MAC: its queue, its frames one after another, acknowledgements and retries."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from wsnsim._core.arrays import Bools, Ints
from wsnsim._core.timer import Timer, call_off
from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.csma_ca import END, START, CsmaCa, exchange_time, service_time
from wsnsim.radio.ieee802154.fragmentation import fragment_bytes
from wsnsim.radio.ieee802154.phy import SharedChannel
from wsnsim.radio.ieee802154.reassembly import Parcel, Reassembly
from wsnsim.radio.ieee802154.statistics import UNACKNOWLEDGED, UNSENT, DropReason

Deliver = Callable[[Any, int, Bools], None]
Capture = Callable[[int, bytes], None]
"""Takes the time and the bytes of each frame that goes on the air."""


@dataclass(slots=True)
class MacContext:
    """What all the stations of a medium have in common."""

    env: Any
    air: SharedChannel
    reassembly: Reassembly
    windows: DutyCycle | None
    draw: Callable[[int, int, int], int]
    retries: int
    deliver: Deliver
    capture: Capture | None
    acknowledgement_fates: Ints
    stations: list["Mac"] = field(default_factory=list)


@dataclass(slots=True)
class MacCounters:
    """One node's share of the `Counts`."""

    offered: int = 0
    sent: int = 0
    retransmissions: int = 0
    acknowledgements: int = 0
    delay_ticks: int = 0
    delay_count: int = 0
    unsent: dict[str, int] = field(default_factory=lambda: dict.fromkeys(UNSENT, 0))
    unacknowledged: dict[str, int] = field(default_factory=lambda: dict.fromkeys(UNACKNOWLEDGED, 0))


class Mac:
    """Serves a queue of parcels, first in and first out."""

    def __init__(self, shared: MacContext, node: int) -> None:
        self.node, self.tally = node, MacCounters()
        self.row = slice(*shared.air.reach.indptr[node : node + 2].tolist())
        """Its links."""
        self.queue: deque[Parcel] = deque()
        self.queued = 0
        """Frames in the queue, counting the one being served."""
        self._shared, self._env = shared, shared.env
        self._access = CsmaCa(
            shared.env,
            shared.air,
            shared.windows,
            shared.draw,
            node,
            self._send,
            self._shut_out,
            self._backlog,
        )
        self._rested = self._sending_ticks = 0
        self._sending_since: int | None = None
        self._answering: Mac | None = None
        self._frame_alarm: Timer | None = None
        self._answer_alarm: Timer | None = None
        self._patience: Timer | None = None

    @property
    def sending_ticks(self) -> int:
        """How long it has transmitted, up to now."""
        since = self._sending_since
        return self._sending_ticks + (0 if since is None else self._env.now - since)

    def links_to(self, node: int) -> tuple[int, int]:
        """Return the range of links to `node`, which has one link or none."""
        receivers, row = self._shared.air.reach.indices, self.row
        link = bisect_left(receivers, node, row.start, row.stop)
        return link, link + int(link < row.stop and receivers[link] == node)

    def on_air(self) -> tuple[slice, slice]:
        """Return the links on which a data frame is arriving, and those for an acknowledgement."""
        nothing = slice(0, 0)
        if self._sending_since is None:
            return nothing, nothing
        if self._answering:
            return nothing, slice(*self.links_to(self._answering.node))
        return slice(self.queue[0].first_link, self.queue[0].last_link), nothing

    def accept(self, parcel: Parcel, capacity: int) -> None:
        """Put a parcel at the back of the queue, which can hold `capacity` frames."""
        self.queue.append(parcel)
        self.queued += len(parcel.payloads)
        if len(self.queue) == 1:
            self._contend()
        elif 2 * self.queued > capacity:
            self._access.hurry()

    def switch_off(self) -> None:
        """Cut short any frame on the air, and drop the whole queue."""
        self._access.stop()
        for alarm in (self._frame_alarm, self._answer_alarm, self._patience):
            call_off(alarm)
        if self._sending_since is not None:
            self._leave_air(whole=False)
            if self._answering:
                self._count_answer(self._answering)
            else:
                self._shared.reassembly.take(self.queue[0], self._env.now)
        self._answering = None
        if self.queue and self.queue[0].transmissions and self.queue[0].to is not None:
            self.tally.unacknowledged["node_down"] += 1
        while self.queue:
            self.tally.unsent["node_down"] += self._drop(DropReason.NODE_DOWN)

    def _backlog(self) -> int:
        return sum(
            service_time(payload, parcel.to is not None)
            for parcel in self.queue
            for payload in parcel.payloads[parcel.fragment :]
        )

    def _contend(self) -> None:
        if self.queue:
            parcel = self.queue[0]
            needed = exchange_time(parcel.payloads[parcel.fragment], parcel.to is not None)
            self._access.contend(max(self._rested - self._env.now, 0), needed)

    def _send(self, _: object) -> None:
        parcel, capture = self.queue[0], self._shared.capture
        if parcel.transmissions:
            self.tally.retransmissions += 1
        else:
            self.tally.sent += 1
        parcel.transmissions += 1
        duration = frames.air_time(parcel.payloads[parcel.fragment])
        self._frame_alarm = self._take_air(duration, self._sent)
        if capture:
            payload = fragment_bytes(parcel.size, parcel.fragment, parcel.tag)
            frame = frames.data_frame(self.node, parcel.to, self.tally.sent, payload)
            capture(self._env.now, frame)

    def _sent(self, _: object) -> None:
        parcel, shared, now = self.queue[0], self._shared, self._env.now
        self._leave_air(whole=True)
        if parcel.transmissions == 1:
            self.tally.delay_ticks += now - parcel.offered
            self.tally.delay_count += 1
        heard = shared.reassembly.take(parcel, now)
        complete = parcel.fragment == len(parcel.payloads) - 1 and not parcel.settled
        if parcel.to is None:
            self._next_frame()
        else:
            self._patience = Timer(self._env, frames.ACK_WAIT_DURATION, START, self._unanswered)
            if heard:
                shared.stations[parcel.to]._answer(self, self._patience)
            else:
                complete = False
        # Last of all, as whoever is told may send or switch at once.
        if complete and (received := shared.reassembly.settle(parcel, self.row)) is not None:
            shared.deliver(parcel.message, self.node, received)

    def _next_frame(self) -> None:
        parcel = self.queue[0]
        self._rested = self._env.now + frames.interframe_space(parcel.payloads[parcel.fragment])
        self.queued -= 1
        parcel.fragment, parcel.transmissions = parcel.fragment + 1, 0
        if parcel.fragment == len(parcel.payloads):
            self.queue.popleft()
        self._contend()

    def _unanswered(self, _: object) -> None:
        if self.queue[0].transmissions > self._shared.retries:
            self.tally.unacknowledged["out_of_retries"] += 1
            self.tally.unsent["abandoned"] += self._drop(None)
        self._contend()

    def _shut_out(self) -> None:
        retrying = self.queue[0].transmissions > 0
        (self.tally.unacknowledged if retrying else self.tally.unsent)["access_failure"] += 1
        self.tally.unsent["abandoned"] += self._drop(DropReason.ACCESS_FAILURE) - (not retrying)
        self._contend()

    def _drop(self, cause: DropReason | None) -> int:
        """Give up the parcel at the head, and return how many of its frames were never sent."""
        parcel = self.queue.popleft()
        self.queued -= len(parcel.payloads) - parcel.fragment
        if not parcel.settled:
            self._shared.reassembly.settle(parcel, self.row, int(cause or 0))
        return parcel.unsent

    def _answer(self, asker: "Mac", patience: Timer) -> None:
        """Acknowledge the frame that has just come from `asker`, with no check of the channel."""
        self._shared.air.turn_to_send(self.node)
        send = partial(self._send_answer, asker, asker.tally.sent, patience)
        self._answer_alarm = Timer(self._env, frames.TURNAROUND_TIME, START, send)

    def _send_answer(self, asker: "Mac", sequence: int, patience: Timer, _: object) -> None:
        self.tally.acknowledgements += 1
        self._answering = asker
        self._answer_alarm = self._take_air(
            frames.ACK_AIR_TIME, partial(self._answered, asker, patience)
        )
        if self._shared.capture:
            self._shared.capture(self._env.now, frames.acknowledgement_frame(sequence))

    def _answered(self, asker: "Mac", patience: Timer, _: object) -> None:
        self._leave_air(whole=True)
        self._answering = None
        # An asker that has been off in the meantime is no longer waiting.
        if self._count_answer(asker) and patience.callbacks:
            call_off(patience)
            asker._next_frame()

    def _count_answer(self, asker: "Mac") -> bool:
        """Count the fate of the acknowledgement that has just ended, and say if it arrived."""
        link, beyond = self.links_to(asker.node)
        if link == beyond:
            return False
        fate = self._shared.air.fates[link]
        self._shared.acknowledgement_fates[fate, link] += 1
        return fate == DropReason.RECEIVED.value

    def _take_air(self, duration: int, then: Callable[[Any], None]) -> Timer:
        now = self._sending_since = self._env.now
        self._shared.air.begin(self.node, now, now + duration)
        return Timer(self._env, duration, END, then)

    def _leave_air(self, *, whole: bool) -> None:
        self._sending_ticks, self._sending_since = self.sending_ticks, None
        self._shared.air.end(self.node, self._env.now, whole)
