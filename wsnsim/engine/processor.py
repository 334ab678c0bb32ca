"""A node's processor, which runs its protocol's code."""

from collections.abc import Callable, Iterator

from typing import Any

from simpy.events import NORMAL, Event

from wsnsim.engine.node import Node, blame
from wsnsim.engine.protocol import Protocol
from wsnsim.engine.scheduler import Scheduler
from wsnsim.engine.setup import Setup
from wsnsim.results.trace import Trace


class Processor:
    """Calls a node's `update` at the end of each processing time. This is the hot loop."""

    __slots__ = (
        *("_scheduler", "_trace", "_schedule", "_protocol", "_waits", "_callbacks"),
        *("updates", "boots", "outages", "has_lost_state", "_missed_timers"),
    )

    def __init__(self, scheduler: Scheduler, trace: Trace | None) -> None:
        self._scheduler, self._trace, self._schedule = scheduler, trace, scheduler.env.schedule
        self.updates = self.boots = self.outages = 0
        self.has_lost_state = False
        self._missed_timers: list[Callable[[], None]] = []

    def boot(self, setup: Setup, node: Node) -> Protocol:
        """Start the protocol afresh."""
        self.boots += 1
        self.has_lost_state, self._missed_timers = False, []
        try:
            self._protocol = setup.protocol(node, setup.settings)
            self._protocol.start()
        except Exception as error:
            blame(error, node)
            raise
        return self._protocol

    def run(self, waits: Iterator[int]) -> None:
        """Begin. Processing times run on through an outage, so that it shifts no later one."""
        self._waits = waits
        self._callbacks: list[Callable[[Any], None]] = [self._finish]
        self._scheduler.env.timeout(next(waits)).callbacks = self._callbacks

    def ring(self, boots: int, action: Callable[[], None]) -> None:
        """End a timer that was set after so many boots."""
        if boots != self.boots:
            return
        if self.outages:
            self._missed_timers.append(action)
            return
        if self._trace:
            self._trace.write(self._scheduler.now, "timer", self._protocol.node.id)
        try:
            action()
        except Exception as error:
            blame(error, self._protocol.node)
            raise

    def take_missed_timers(self) -> list[Callable[[], None]]:
        """Return the actions of the timers that ended during an outage."""
        missed, self._missed_timers = self._missed_timers, []
        return missed

    def _finish(self, timeout: Event) -> None:
        if not self.outages:
            if self._trace:
                self._trace.write(self._scheduler.now, "update", self._protocol.node.id)
            try:
                self._protocol.update()
            except Exception as error:
                blame(error, self._protocol.node)
                raise
            self.updates += 1
        # Scheduling the same event again costs half of what a new one does.
        timeout.callbacks = self._callbacks
        self._schedule(timeout, NORMAL, next(self._waits))
