"""The MAC on one shared channel: frames one after another, acknowledgements and retries."""

from collections.abc import Callable
from functools import partial
from typing import Any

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
from wsnsim.radio.ieee802154.phy import SharedChannel
from wsnsim.radio.ieee802154.queueing import Deliver, FrameQueue, Queues
from wsnsim.radio.ieee802154.statistics import DropReason

_RECEIVED = int(DropReason.RECEIVED)


class Medium(Queues):
    """The MACs of all nodes on one `channel`. Signals take no time to travel.

    `capture(ticks, frame)` is given the bytes of each frame as it starts.
    """

    macs: list["Mac"]

    def __init__(
        self,
        env: Any,
        channel: SharedChannel,
        duty_cycle: DutyCycle | None,
        seed: int,
        queue: int,
        deliver: Deliver,
        capture: Callable[[int, bytes], None] | None = None,
        retries: int = frames.MAX_FRAME_RETRIES,
    ) -> None:
        super().__init__(env, channel.links, channel.outcomes, channel.on, queue, deliver)
        self.channel, self.duty_cycle = channel, duty_cycle
        self.retries, self.capture = retries, capture
        self.draw_backoff = backoff_draws(seed)
        self.macs = [Mac(self, node) for node in range(self.links.shape[0])]

    def switch_off(self, node: int) -> None:
        super().switch_off(node)
        self.channel.switch_off(node)


class Mac(FrameQueue):
    """Sends a node's frames by CSMA/CA."""

    _medium: Medium

    def __init__(self, medium: Medium, node: int) -> None:
        super().__init__(medium, node)
        self._csma = CsmaCa(
            medium.env,
            medium.channel,
            medium.duty_cycle,
            medium.draw_backoff,
            node,
            self._send,
            self._on_access_failure,
            self._backlog,
        )
        self._ifs_end = self._sending_ticks = 0
        self._sending_since: int | None = None
        self._acknowledging = False
        self._ack_timer: Timer | None = None
        self._ack_timeout: Timer | None = None

    @property
    def sending_ticks(self) -> int:
        """How long it has transmitted, up to now."""
        since = self._sending_since
        return self._sending_ticks + (0 if since is None else self._env.now - since)

    @property
    def is_sending_data(self) -> bool:
        return self._sending_since is not None and not self._acknowledging

    def switch_off(self) -> None:
        """Cut short any frame on the air, and drop the whole queue."""
        self._csma.stop()
        for timer in (self._ack_timer, self._ack_timeout):
            cancel(timer)
        if self._sending_since is not None:
            self._end_transmission(self._env.now, whole=False)
            if not self._acknowledging:
                self._medium.reassembly.receive(self.queue[0], self._env.now)
        self._acknowledging = False
        super().switch_off()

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
            rest = self._ifs_end - self._env.now
            self._csma.contend(rest if rest > 0 else 0, needed)

    def _hurry(self) -> None:
        self._csma.expedite()

    def _send(self, timer: Timer) -> None:
        datagram, capture = self.queue[0], self._medium.capture
        self._count_transmission()
        duration = frames.air_time(datagram.payloads[datagram.fragment])
        self._start_transmission(timer, duration, self._end_frame)
        if capture:
            capture(self._env.now, self.frame_bytes())

    def _end_frame(self, _: object) -> None:
        datagram, now = self.queue[0], self._env.now
        self._end_transmission(now, whole=True)
        heard, complete = self._count_reception(now)
        if datagram.to is None:
            self._rest_and_go_on(now)
        else:
            self._ack_timeout = Timer(self._env, frames.ACK_WAIT_DURATION, START, self._retry)
            if heard:
                self._medium.macs[datagram.to]._acknowledge(self, self._ack_timeout)
        # This comes last, since a receiver's protocol may send, or a node may fail, at once.
        if complete:
            self._deliver(datagram)

    def _rest_and_go_on(self, now: int) -> None:
        datagram = self.queue[0]
        self._ifs_end = now + frames.interframe_space(datagram.payloads[datagram.fragment])
        self._next_frame()

    def _retry(self, _: object) -> None:
        if self.queue[0].transmissions > self._medium.retries:
            self._run_out_of_retries()
        self._contend()

    def _on_access_failure(self) -> None:
        retrying = self.queue[0].transmissions > 0
        counters = self.counters
        (counters.unacknowledged if retrying else counters.frames_unsent)["access_failure"] += 1
        unsent = self._drop(DropReason.ACCESS_FAILURE)
        counters.frames_unsent["abandoned"] += unsent - (not retrying)
        self._contend()

    def _acknowledge(self, sender: "Mac", ack_timeout: Timer) -> None:
        """Acknowledge the frame that has just come from `sender`, without a CCA."""
        self._medium.channel.turn_to_send(self.node)
        send = partial(self._send_ack, sender, sender.counters.frames_sent, ack_timeout)
        self._ack_timer = Timer(self._env, frames.TURNAROUND_TIME, START, send)

    def _send_ack(self, sender: "Mac", sequence: int, ack_timeout: Timer, timer: Timer) -> None:
        self.counters.acknowledgements += 1
        self._acknowledging = True
        self._start_transmission(
            timer, frames.ACK_AIR_TIME, partial(self._end_ack, sender, ack_timeout)
        )
        if self._medium.capture:
            self._medium.capture(self._env.now, frames.acknowledgement_frame(sequence))

    def _end_ack(self, sender: "Mac", ack_timeout: Timer, _: object) -> None:
        self._end_transmission(self._env.now, whole=True)
        self._acknowledging = False
        link, end = self.links_to(sender.node)
        arrived = link < end and self._medium.channel.outcomes[link] == _RECEIVED
        # A sender that has been off in the meantime is no longer waiting.
        if arrived and ack_timeout.callbacks:
            cancel(ack_timeout)
            sender._rest_and_go_on(self._env.now)

    def _start_transmission(self, timer: Timer, duration: int, then: Action) -> None:
        """Go on the air. The `timer` that has just fired will mark the end too."""
        now = self._sending_since = self._env.now
        self._medium.channel.begin(self.node, now, now + duration)
        timer.repeat(duration, END, then)

    def _end_transmission(self, now: int, *, whole: bool) -> None:
        assert self._sending_since is not None
        self._sending_ticks += now - self._sending_since
        self._sending_since = None
        self._medium.channel.end(self.node, now, whole)
