"""The link layer of sleepy children: CSMA/CA, in which a child's receiver is nearly always off."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from simpy.events import NORMAL

from wsnsim._core.arrays import Bools, Ints
from wsnsim._core.clock import LONGEST, TICKS_PER_SECOND, to_ticks
from wsnsim._core.scheduler import Phase, Timer, cancel
from wsnsim._core.streams import Purpose, stream
from wsnsim.energy.activity import Activity, Uptime
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.fragmentation import fragments
from wsnsim.radio.ieee802154.radio import CsmaLinkLayer, CsmaSettings
from wsnsim.radio.ieee802154.sleepy.polls import BEFORE_FRAME, UNTIL_ACKNOWLEDGED, Poll, expect_poll
from wsnsim.radio.ieee802154.statistics import DropReason
from wsnsim.radio.link_layer import OnDone, Packet, RunContext
from wsnsim.radio.propagation.fading import Fading
from wsnsim.results.runs.recording import Traffic

START_UP = 130 * TICKS_PER_SECOND
"""Until then, a child's search for a better parent is part of its joining."""
_NO_SIGNAL = -100.0
"""The SNR in dB of a pair that has no link."""


class _Held(NamedTuple):
    """A message that a parent keeps until its child polls."""

    packet: Packet
    on_done: OnDone | None


@dataclass(slots=True)
class _Child:
    parent: int | None = None
    poll: Poll | None = None
    """None unless it is on and has a parent."""
    held: list[_Held] = field(default_factory=list)
    next_poll: Timer | None = None
    """Set only while messages are held."""
    giving_up: Timer | None = None
    sending: int = 0
    """Its messages that the MAC is not through with."""
    windows: int = 0
    """Its reasons to keep listening."""
    wakeups: int = 0
    acknowledged: int = 0
    """These two count what is not a poll."""
    has_joined: bool = False


class SleepyLinkLayer(CsmaLinkLayer):
    """`routers` always listen. The others poll their parents every `period` ticks."""

    def __init__(
        self,
        context: RunContext,
        settings: CsmaSettings,
        fading: Fading,
        routers: Bools,
        period: int,
    ) -> None:
        super().__init__(context, settings, fading, routers.copy())
        self._settings, self._routers, self._period = settings, routers, period
        self._children = {node: _Child() for node in np.flatnonzero(~routers).tolist()}
        self._families: defaultdict[int, set[int]] = defaultdict(set)
        """By router, its children."""
        self._random = stream(context.seed, Purpose.POLLS)
        self._phases = self._random.integers(period, size=len(routers)).tolist()
        self._expect_poll = lru_cache(4 * len(routers))(partial(expect_poll, fading=fading))
        self._polled, self._poll_rates = np.zeros((2, 4, len(routers)))
        """The `Activity` of polls until `_polled_at`, and since then in each tick."""
        self._polled_at = np.zeros(len(routers), np.int64)
        self._listened = Uptime(len(routers), lambda: context.scheduler.now)
        for node in self._children:
            self._listened.set(node, False)
        self._to_child = ~routers[self._links["receiver"]]
        self._slept_through, self._dropped = np.zeros((2, len(self._links)), np.int64)
        """By link: the broadcasts that were not for a child, and the held messages given up."""
        self._lost: Counter[str] = Counter()

    # The tree

    def set_parent(self, node: int, parent: int | None) -> None:
        if child := self._children.get(node):
            self._drop_held(node)
            if child.parent is not None:
                self._families[child.parent].remove(node)
            if parent is not None:
                self._families[parent].add(node)
            child.parent = parent
            self._review(node)

    def listen(self, node: int, ticks: int) -> None:
        self._open_window(node)
        self._scheduler.after(ticks, Phase.TIMER, partial(self._end_search, node))

    def switch(self, node: int, on: bool) -> None:
        super().switch(node, on)
        self._update_receiver(node)
        for child in () if on else sorted(self._families[node]):
            self._drop_held(child)
        self.review_links([node])

    def set_asleep(self, node: int, asleep: bool) -> None:
        """A child sleeps already, and a router must not."""

    def review_links(self, nodes: Iterable[int]) -> None:
        affected = {child for node in nodes for child in (node, *self._families[node])}
        for node in sorted(affected & self._children.keys()):
            self._review(node)

    def _end_search(self, node: int) -> None:
        self._close_window(node)
        child = self._children[node]
        if child.parent is not None and (not child.has_joined or self._scheduler.now < START_UP):
            child.has_joined = True
            self.on_settled(node)

    # Polls

    def _review(self, node: int) -> None:
        """Work out anew what a child's polls cost, and when it will give its parent up."""
        child, now = self._children[node], self._scheduler.now
        if (poll := self._poll_of(node, child.parent)) == child.poll:
            return
        self._polled[:, node] += self._poll_rates[:, node] * (now - self._polled_at[node])
        self._poll_rates[:, node] = np.array(poll.activity[:4]) / self._period if poll else 0.0
        self._polled_at[node], child.poll = now, poll
        self.on_wake(node)
        cancel(child.giving_up)
        if count := poll and poll.polls_until_lost(self._random):
            delay = min(self._until_poll(node) + (count - 1) * self._period, to_ticks(LONGEST))
            child.giving_up = Timer(self._medium.env, delay, NORMAL, partial(self._give_up, node))

    def _poll_of(self, node: int, parent: int | None) -> Poll | None:
        on, partition, burst = self._link_state
        if parent is None or not on[node]:
            return None
        reachable = on[parent] and partition[node] == partition[parent]
        survival = float(reachable * (1 - burst[node]) * (1 - burst[parent]))
        snrs = self._snr(node, parent), self._snr(parent, node)
        return self._expect_poll(snrs, survival=survival, retries=self._settings.retries)

    def _snr(self, sender: int, receiver: int) -> float:
        link, end = self._medium.macs[sender].links_to(receiver)
        if link == end:
            return _NO_SIGNAL
        return 10 * np.log10(self._medium.links.data[link]) - self._settings.noise_floor

    def _until_poll(self, node: int) -> int:
        return (self._phases[node] - self._scheduler.now - 1) % self._period + 1

    def _give_up(self, node: int, _: object) -> None:
        self.on_parent_lost(node)

    # Messages

    def _offer(self, sender: int, to: int | None, packet: Packet, on_done: OnDone | None) -> None:
        if (child := self._children.get(to)) and child.parent == sender:  # type: ignore[arg-type]
            self._hold(to, child, _Held(packet, on_done))  # type: ignore[arg-type]
            return
        if to is None:
            on_done = partial(self._count_sleepers, sender)
        if child := self._children.get(sender):
            child.wakeups += not child.sending
            child.sending += 1
            self._receiver_on[sender] = True
            self.on_wake(sender)
            count = 0 if to is None else len(fragments(packet[3]))
            on_done = partial(self._finish_sending, sender, count, on_done)
        super()._offer(sender, to, packet, on_done)

    def _finish_sending(self, node: int, count: int, on_done: OnDone | None, sent: bool) -> None:
        child = self._children[node]
        child.acknowledged += sent * count
        if on_done:
            on_done(sent)
        child.sending -= 1
        self._receiver_on[node] = self._link_state.on[node] and child.sending + child.windows > 0

    def _count_sleepers(self, sender: int, sent: bool) -> None:
        row = self._medium.macs[sender].row
        missed = self._medium.reassembly.last_outcomes[row] == DropReason.RECEIVER_DOWN
        self._slept_through[row] += missed & self._to_child[row] & sent

    def _hold(self, node: int, child: _Child, message: _Held) -> None:
        fragments(message.packet[3])  # to refuse now what is too large
        if len(child.held) == self._settings.queue:
            self._drop(node, message, "queue_full")
            return
        child.held.append(message)
        if len(child.held) == 1:
            self._await_poll(node)

    def _await_poll(self, node: int) -> None:
        timer = Timer(self._medium.env, self._until_poll(node), NORMAL, partial(self._poll, node))
        self._children[node].next_poll = timer

    def _poll(self, node: int, _: object) -> None:
        """Send a child all that is held for it, if its poll gets through."""
        child = self._children[node]
        if child.poll is None or child.parent is None:
            self._drop_held(node)
        elif self._random.random() < child.poll.failure:
            self._await_poll(node)
        else:
            held, child.held = child.held, []
            for packet, on_done in held:
                self._open_window(node)
                super()._offer(child.parent, node, packet, partial(self._fetched, node, on_done))

    def _fetched(self, node: int, on_done: OnDone | None, acknowledged: bool) -> None:
        self._close_window(node)
        if on_done:
            on_done(acknowledged)

    def _drop_held(self, node: int) -> None:
        child = self._children[node]
        held, child.held = child.held, []
        cancel(child.next_poll)
        for message in held:
            self._drop(node, message, "not_polled")

    def _drop(self, node: int, message: _Held, reason: str) -> None:
        link, end = self._medium.macs[self._children[node].parent or 0].links_to(node)
        self._dropped[link:end] += 1
        self._lost[reason] += 1
        if message.on_done:
            message.on_done(False)

    def traffic(self) -> Traffic:
        traffic, slept = super().traffic(), self._slept_through
        reasons = Counter(traffic.lost)
        reasons.update(self._lost)
        reasons["receiver_down"] -= int(slept.sum())
        return replace(
            traffic,
            settled=traffic.settled + self._by_link(self._dropped - slept),
            causes=traffic.causes | {"off": traffic.causes["off"] - self._by_link(slept)},
            lost=dict(reasons),
            in_flight=traffic.in_flight + sum(len(child.held) for child in self._children.values()),
        )

    # Time awake

    def _open_window(self, node: int) -> None:
        self._children[node].windows += 1
        self._update_receiver(node)
        self.on_wake(node)

    def _close_window(self, node: int) -> None:
        self._children[node].windows -= 1
        self._update_receiver(node)

    def _update_receiver(self, node: int) -> None:
        on, child = self._link_state.on[node], self._children.get(node)
        self._receiver_on[node] = on and (not child or child.sending + child.windows > 0)
        self._listened.set(node, on and (not child or child.windows > 0))

    def activity(self, nodes: Ints) -> Activity:
        listener, since = super().activity(nodes), self._scheduler.now - self._polled_at[nodes]
        polls = self._polled[:, nodes] + self._poll_rates[:, nodes] * since
        hearing, wakeups = np.array([self._own_activity(node) for node in nodes.tolist()]).T
        hearing = np.maximum(hearing + self._listened.ticks(nodes), 0)
        receiving = np.minimum(listener.receiving, hearing)
        own = np.array([listener.sending, receiving, hearing - receiving, wakeups])
        as_router = np.array(np.broadcast_arrays(*listener[:4]))
        return Activity(*np.where(self._routers[nodes], as_router, own + polls))

    def _own_activity(self, node: int) -> tuple[int, int]:
        """Return a child's ticks with the receiver on around its frames, and its wake-ups."""
        if not (child := self._children.get(node)):
            return 0, 0
        counts = self._medium.macs[node].counters
        unanswered = counts.retransmissions + counts.unacknowledged["out_of_retries"]
        ticks = (counts.frames_sent + counts.retransmissions) * BEFORE_FRAME
        ticks += child.acknowledged * UNTIL_ACKNOWLEDGED + unanswered * frames.ACK_WAIT_DURATION
        return ticks - counts.acknowledgements * frames.ACK_AIR_TIME, child.wakeups

    def idle_activity(self, node: int) -> Activity | None:
        if self._receiver_on[node]:
            return None
        return Activity(*self._poll_rates[:, node] * TICKS_PER_SECOND)
