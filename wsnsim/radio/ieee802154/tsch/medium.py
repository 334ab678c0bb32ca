"""Joins the kernels' slots to the nodes' queues and to SimPy's clock.

A slot is played at its end, in one step. Nothing can change before SimPy's next event, so the
slots up to that are played at once. Only a slot with data needs an event of its own.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from simpy.events import EventPriority

from wsnsim._core.arrays import Ints
from wsnsim._core.scheduler import Phase, Timer, cancel
from wsnsim._jit.compiled import specialise
from wsnsim.radio.ieee802154.frames import air_time
from wsnsim.radio.ieee802154.queueing import Deliver, FrameQueue, Queues
from wsnsim.radio.ieee802154.tsch import activity, slots, timesync
from wsnsim.radio.ieee802154.tsch.network import Network
from wsnsim.radio.ieee802154.tsch.schedule import TIMESLOT_LENGTH
from wsnsim.radio.ieee802154.tsch.state import DATA, NEVER, NONE

_SLOT_END = EventPriority(Phase.ARRIVAL)
_DATA = int(DATA)


class SlottedMedium(Queues):
    """The MACs of all nodes of a `network`.

    `watch(asn, senders)` is called after every slot that is played. Each then needs an event.
    """

    macs: list["SlottedMac"]

    def __init__(
        self,
        env: Any,
        network: Network,
        queue: int,
        deliver: Deliver,
        watch: Callable[[int, list[int]], None] | None,
    ) -> None:
        super().__init__(env, network.links, network.outcomes, network.on, queue, deliver)
        self.network, self._watch, mesh = network, watch, network.mesh
        self.macs = [SlottedMac(self, node) for node in range(len(network.nodes))]
        # Memory views give Python's own integers, which are much quicker than NumPy's.
        self._kinds, self._senders = network.nodes["kind"].data, network.senders.data
        self._acknowledged = network.nodes["acknowledged"].data
        play = specialise(slots.play, mesh, False, 0)
        self._play, self._play_until = partial(play, mesh, False), partial(play, mesh, True)
        self._load = partial(specialise(timesync.load_frame, mesh, 0, 0, 0, 0, 0), mesh, _DATA)
        self._timer: Timer | None = None
        self._due = NEVER
        """The slot at whose end the timer fires."""
        self._wake_by(self._play_until(0))

    def load(self, node: int, to: int | None, payload: int) -> None:
        """Make a data frame wait for its cell."""
        addressee = NONE if to is None else to
        self._wake_by(self._load(node, addressee, air_time(payload), self._next_slot))

    def switch(self, node: int, on: bool) -> None:
        """Note that a node has gone off, which loses it this slot, or has come on for the next."""
        timesync.switch(self.network.mesh, node, on, self._next_slot if on else self._ended_slots)

    def count_idle_slots(self, nodes: Ints) -> None:
        """Bring these nodes' times up to the last slot that has ended."""
        activity.count_all_idle_slots(self.network.mesh, nodes, self._ended_slots)

    @property
    def _next_slot(self) -> int:
        return -(-self.env.now // TIMESLOT_LENGTH)

    @property
    def _ended_slots(self) -> int:
        """How many ended before now. One that ends in this instant may be yet to play."""
        return max(self._next_slot - 1, 0)

    def _wake_by(self, asn: int) -> None:
        if asn < self._due:
            cancel(self._timer)
            delay = (asn + 1) * TIMESLOT_LENGTH - self.env.now
            self._due, self._timer = asn, Timer(self.env, delay, _SLOT_END, self._end_slot)

    def _end_slot(self, _: object) -> None:
        asn, network = self._due, self.network
        senders = self._senders[: self._play(asn)].tolist()
        if self._watch:
            self._watch(asn, senders)
        for node in senders:
            if self._kinds[node] == _DATA:
                self.macs[node].end_slot(bool(self._acknowledged[node]), network.is_waiting[node])
        horizon = 0 if self._watch else (min(self.env.peek(), NEVER) - 1) // TIMESLOT_LENGTH
        self._due = NEVER
        self._wake_by(self._play_until(horizon))


class SlottedMac(FrameQueue):
    """Hands a node's frames to the kernels one by one, and counts what becomes of them."""

    _medium: SlottedMedium

    def end_slot(self, acknowledged: bool, will_retry: np.integer) -> None:
        """Count a transmission of the frame at the head of the queue."""
        datagram = self.queue[0]
        self._count_transmission()
        heard, complete = self._count_reception(self._env.now)
        if heard and datagram.to is not None:
            self._medium.macs[datagram.to].counters.acknowledgements += 1
        if complete:
            self._deliver(datagram)
        if acknowledged or datagram.to is None:
            self._next_frame()
        elif not will_retry:
            self._run_out_of_retries()
            self._contend()

    def _contend(self) -> None:
        if self.queue:
            datagram = self.queue[0]
            self._medium.load(self.node, datagram.to, datagram.payloads[datagram.fragment])
