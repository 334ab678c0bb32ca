"""A class A end device: it sends when it likes, opens two short receive windows, and sleeps."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count

import numpy as np
from simpy.events import EventPriority

from wsnsim._core.clock import to_ticks
from wsnsim._core.scheduler import Phase, Scheduler, Timer, cancel
from wsnsim.radio.link_layer import OnDone, Packet
from wsnsim.radio.lorawan import adr
from wsnsim.radio.lorawan.gateway import Downlink, Path
from wsnsim.radio.lorawan.regions import RECEIVE_DELAYS, DutyCycleLimit
from wsnsim.radio.lorawan.server import NetworkServer, Session, Uplink

RECEIVING, LISTENING, SENDING = range(3)
"""Indices into a device's ticks. Sending has one for each rung of its ladder, from `SENDING` on."""
_ENDING, _BEGINNING = EventPriority(Phase.ARRIVAL), EventPriority(Phase.TIMER)
"""A frame that ends goes before one that begins, so that it frees its demodulator in time."""
_DRAWS_AT_ONCE = 64

Spells = tuple[tuple[int, int, int], ...]
"""Times awake, each with its state, start and end. The ticks count from the end of the uplink."""


def as_spells(windows: list[int]) -> Spells:
    """Return the spells of empty receive windows that last for so many ticks."""
    starts = zip(RECEIVE_DELAYS, windows, strict=True)
    return tuple((LISTENING, start, start + ticks) for start, ticks in starts)


@dataclass(slots=True, eq=False)
class Datagram:
    """A message, from when it is offered until the device is through with it."""

    packet: Packet
    confirmed: bool
    on_done: OnDone | None
    transmissions: int = 0
    delivered: bool = False
    loss: str = ""
    """What became of its last transmission."""


@dataclass(slots=True)
class Counters:
    """The frames of all devices. Those offered are sent, unsent or waiting."""

    sent: int = 0
    attempts: int = 0
    received: int = 0
    delay_ticks: int = 0
    unsent: Counter[str] = field(
        default_factory=lambda: Counter(queue_full=0, duty_cycle=0, node_down=0)
    )
    lost: Counter[str] = field(default_factory=Counter)
    unacknowledged: Counter[str] = field(
        default_factory=lambda: Counter(out_of_retries=0, node_down=0)
    )


@dataclass(frozen=True, slots=True)
class Shared:
    """What all the devices of a run have in common."""

    scheduler: Scheduler
    server: NetworkServer
    channel_plan: list[int]
    """The sub-band of each channel."""
    windows: dict[int, Spells]
    """The two empty receive windows, by the spreading factor of the uplink."""
    airtime: Callable[[int, int], int]
    """The ticks of an uplink, from its payload and its spreading factor."""
    queue: int
    retries: int
    counters: Counters
    on_delivered: Callable[[int, Packet, Path], None]
    on_lost: Callable[[int, Packet, str], None]
    """One of these two is called for each message, with its sender."""
    on_wake: Callable[[int], None]
    on_settled: Callable[[int], None]


class EndDevice:
    """It starts on `rung` of its ladder, and counts as settling until it reaches `settled_rung`.

    An uplink that gets no answer costs one event. Its windows are only written down.
    """

    __slots__ = (
        *("_shared", "_scheduler", "_env", "session", "_limit", "_uniforms", "_node", "ladder"),
        *("rung", "_settled_rung", "queue", "uplink", "_sub_band", "_wants_answer", "downlink"),
        *("_timer", "_end_timer", "_on", "_unanswered", "_uplink_end", "_ticks", "_wakeups"),
        *("_awake_until", "_spells", "_prepared", "_frame", "_airtime", "_sending", "_windows"),
    )

    def __init__(
        self,
        shared: Shared,
        session: Session,
        limit: DutyCycleLimit,
        random: np.random.Generator,
        rung: int,
        settled_rung: int,
    ) -> None:
        self._shared, self._scheduler, self.session = shared, shared.scheduler, session
        self._env = shared.scheduler.env
        self._limit, self._uniforms = limit, _uniforms(random)
        self._node, self.ladder, self.rung = session.node, session.ladder, rung
        self._settled_rung = settled_rung if rung < settled_rung else None
        self.queue: deque[Datagram] = deque()
        """The first is being sent, or is next."""
        self.uplink: Uplink | None = None
        """The frame on the air."""
        self._sub_band, self._wants_answer = 0, False
        self.downlink: Downlink | None = None
        """The answer that is on its way."""
        self._timer: Timer | None = None
        """The next step for the first in the queue."""
        self._end_timer, self._prepared = Timer.idle(self._env), (-1, -1)
        self._on, self._unanswered, self._uplink_end = True, 0, 0
        self._windows: Spells = ()
        self._ticks, self._wakeups = [0] * (SENDING + len(self.ladder)), 0
        self._awake_until = 0
        """When its last spell awake is over."""
        self._spells: Spells = ()
        """Those that may not be over."""

    def send(self, datagram: Datagram) -> None:
        """Queue a message. In a full queue it takes the place of the oldest that is unsent."""
        if not self._on:
            self._give_up(datagram, "node_down")
            return
        self.queue.append(datagram)
        if len(self.queue) == 1:
            self._send_next(0)
        elif len(self.queue) - bool(self.queue[0].transmissions) > self._shared.queue:
            oldest = self.queue[int(bool(self.queue[0].transmissions))]
            self.queue.remove(oldest)
            is_barred = self._barred_until > self._awake_until
            self._give_up(oldest, "duty_cycle" if is_barred else "queue_full")

    def switch(self, on: bool) -> None:
        """Turn it on or off. It keeps its session, and loses its queue."""
        self._on, now, server = on, self._scheduler.now, self._shared.server
        if on:
            return
        cancel(self._timer)
        self._end_timer = Timer.idle(self._env)  # a cancelled one stays in the queue
        self._ticks, self._wakeups = self.activity()
        self._spells, self._awake_until = (), now
        if self.uplink is not None:
            for reception in self.uplink.receptions or ():
                reception.end = now
            server.finish(self.uplink)
            self._shared.counters.lost["node_down"] += 1
        if self.downlink:
            server.downlinks["receiver_down"] += 1
        dropped, self.queue, self.uplink, self.downlink = self.queue, deque(), None, None
        for datagram in dropped:
            self._give_up(datagram, "node_down")

    @property
    def undelivered(self) -> int:
        """How many of the messages that it holds have not reached a gateway."""
        return sum(not datagram.delivered for datagram in self.queue)

    @property
    def is_resting(self) -> bool:
        """Whether it is asleep, and will be until its next uplink."""
        return not self.downlink and self._awake_until <= self._scheduler.now

    def activity(self) -> tuple[list[int], int]:
        """Return the ticks up to now in each state, and how often it has woken."""
        ticks, wakeups, now = self._ticks.copy(), self._wakeups, self._scheduler.now
        elapsed = now - self._uplink_end
        for state, start, end in self._spells if self._awake_until > now else ():
            ticks[state] -= max(end - max(start, elapsed), 0)
            wakeups -= start > elapsed
        return ticks, wakeups

    # Sending

    @property
    def _barred_until(self) -> int:
        """When the duty cycle next allows a frame."""
        return min(self._limit.free_at[: self._shared.channel_plan[-1] + 1])

    def _send_next(self, pause: int) -> None:
        now, free_at = self._scheduler.now, self._limit.free_at
        # No frame is barred while the first sub-band is free, which spares a look at the rest.
        if self._awake_until + pause > now or (free_at[0] > now and self._barred_until > now):
            wait = max(self._awake_until + pause, self._barred_until) - now
            self._timer = Timer(self._env, wait, _BEGINNING, self._begin_uplink)
        else:
            self._begin_uplink(None)

    def _begin_uplink(self, _: object) -> None:
        shared, datagram, free_at = self._shared, self.queue[0], self._limit.free_at
        now, plan, counters = self._scheduler.now, shared.channel_plan, shared.counters
        while free_at[plan[channel := int(next(self._uniforms) * len(plan))]] > now:
            pass  # until it draws a channel whose sub-band has rested
        asks = self._unanswered >= adr.ACK_LIMIT and self._ask_or_back_off()
        self._sub_band, self._wants_answer = plan[channel], asks or datagram.confirmed
        self._unanswered += 1
        _, offered, _, size, _ = datagram.packet
        if (size, self.rung) != self._prepared:
            self._prepare(size)
        uplink, airtime, rung = self._frame, self._airtime, self.rung
        end = self._uplink_end = now + airtime
        if not datagram.transmissions:
            counters.sent += 1
            counters.delay_ticks += end - offered
        counters.attempts += 1
        datagram.transmissions += 1
        self._limit.spend(plan[channel], now, end)
        self._spells, self._awake_until = self._sending, end
        self._ticks[SENDING + rung] += airtime
        self._wakeups += 1
        uplink.channel, uplink.start, uplink.end, uplink.receptions = channel, now, end, None
        self.uplink, self._timer = uplink, self._end_timer
        shared.server.begin(uplink)
        self._end_timer.repeat(airtime, _ENDING, self._end_uplink)
        shared.on_wake(self._node)

    def _prepare(self, size: int) -> None:
        """Work out what all its uplinks of this size on this rung have in common."""
        self._prepared, (sf, power) = (size, self.rung), self.ladder[self.rung]
        self._frame = Uplink(self.session, sf, power)
        self._airtime, self._windows = self._shared.airtime(size, sf), self._shared.windows[sf]
        self._sending: Spells = ((SENDING + self.rung, -self._airtime, 0),)

    def _ask_or_back_off(self) -> bool:
        """Say whether ADR wants to hear from the server. Reach further if it long has not."""
        overdue = self._unanswered - adr.ACK_LIMIT
        if overdue and overdue % adr.ACK_DELAY == 0:
            self.rung = adr.back_off(self.ladder, self.rung)
        return self.rung > 0

    def _end_uplink(self, _: object) -> None:
        shared, datagram, uplink = self._shared, self.queue[0], self.uplink
        assert uplink is not None
        self.uplink, server, session = None, shared.server, self.session
        if path := server.finish(uplink):
            shared.counters.received += 1
            if len(self.ladder) > 1:
                server.adapt(session, self.rung, path.loss)
            if self._wants_answer or session.command is not None:
                self.downlink = server.answer(uplink, self._sub_band)
            if not datagram.delivered:
                datagram.delivered = True
                shared.on_delivered(self._node, datagram.packet, path)
        else:
            heard = uplink.receptions
            datagram.loss = str(heard[0].loss) if heard else "out_of_range"
            shared.counters.lost[datagram.loss] += 1
        if self.downlink:
            if self.downlink.window:
                self._listen_in_vain(0)
            wait = RECEIVE_DELAYS[self.downlink.window]
            self._timer = Timer(self._env, wait, _BEGINNING, self._open_window)
        else:
            (_, opens, closes), (_, reopens, ends) = self._spells = self._windows
            self._ticks[LISTENING] += closes - opens + ends - reopens
            self._awake_until += ends
            self._wakeups += 2
            self._go_unanswered()

    # Receiving

    def _listen_in_vain(self, window: int) -> None:
        # A long frame in the first window covers the second.
        if self._uplink_end + RECEIVE_DELAYS[window] >= self._awake_until:
            self._wake(*self._windows[window])

    def _open_window(self, _: object) -> None:
        downlink = self.downlink
        assert downlink
        if self._shared.server.is_audible(downlink, self._node):
            self._wake(
                RECEIVING, downlink.start - self._uplink_end, downlink.end - self._uplink_end
            )
            self._timer = Timer(self._env, downlink.end - downlink.start, _ENDING, self._receive)
        else:
            self._listen_in_vain(downlink.window)
            self._receive(None)

    def _receive(self, _: object) -> None:
        downlink, self.downlink = self.downlink, None
        assert downlink
        if not self._shared.server.settle(downlink, self._node):
            self._listen_in_vain(1)
            self._go_unanswered()
            return
        self._unanswered = 0
        if downlink.command is not None:
            self._obey(downlink.command)
        self._finish(acknowledged=True)

    def _obey(self, rung: int) -> None:
        self.rung = rung
        if self._settled_rung is not None:
            self._shared.on_settled(self._node)
            if rung >= self._settled_rung:
                self._settled_rung = None

    def _wake(self, state: int, start: int, end: int) -> None:
        self._spells += ((state, start, end),)
        self._awake_until = self._uplink_end + end
        self._ticks[state] += end - start
        self._wakeups += 1

    # Ending

    def _go_unanswered(self) -> None:
        """Send a confirmed message again, 1 to 3 s after the second window, or else move on."""
        datagram = self.queue[0]
        if not datagram.confirmed:
            self._finish()
        elif datagram.transmissions <= self._shared.retries:
            self._send_next(to_ticks(1 + 2 * next(self._uniforms)))
        else:
            wait = self._awake_until - self._scheduler.now
            self._timer = Timer(self._env, max(wait, 0), _ENDING, self._finish)

    def _finish(self, _: object = None, *, acknowledged: bool = False) -> None:
        datagram = self.queue.popleft()
        if self.queue:
            self._send_next(0)
        if datagram.confirmed and not acknowledged:
            self._shared.counters.unacknowledged["out_of_retries"] += 1
        if not datagram.delivered:
            self._shared.on_lost(self._node, datagram.packet, datagram.loss)
        if datagram.on_done:
            datagram.on_done(acknowledged)

    def _give_up(self, datagram: Datagram, reason: str) -> None:
        counters = self._shared.counters
        if not datagram.transmissions:
            counters.unsent[reason] += 1
        elif datagram.confirmed:
            counters.unacknowledged[reason] += 1
        if not datagram.delivered:
            self._shared.on_lost(self._node, datagram.packet, reason)
        if datagram.on_done:
            datagram.on_done(False)


def _uniforms(random: np.random.Generator) -> Iterator[float]:
    return chain.from_iterable(random.random(_DRAWS_AT_ONCE).data for _ in count())
