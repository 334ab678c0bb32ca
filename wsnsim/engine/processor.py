"""A node's processor, which runs its protocol's code."""

from collections.abc import Callable, Iterator
from typing import Any

from simpy.events import NORMAL, Event

from wsnsim._core.scheduler import Scheduler
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.node import Node, add_node_note
from wsnsim.engine.protocol import Protocol
from wsnsim.engine.timing import Waits
from wsnsim.results.runs.trace import Trace


class Processor(Event):
    """Calls a node's `update` at the end of each processing time. This is the hot loop.

    It is itself the SimPy event, scheduled again and again, which costs half of what new ones do.
    """

    def __init__(self, scheduler: Scheduler, trace: Trace | None) -> None:
        super().__init__(scheduler.env)
        self._ok, self._value = True, None
        self._scheduler, self._trace = scheduler, trace
        self.updates = self.boots = self.outages = 0
        self.has_lost_state = False
        self._missed_timers: list[Callable[[], None]] = []

    def boot(self, config: SimulationConfig, node: Node) -> Protocol:
        """Start the protocol afresh."""
        self.boots += 1
        self.has_lost_state, self._missed_timers = False, []
        try:
            self._protocol = config.protocol(node, config.settings)
            self._protocol.start()
        except Exception as error:
            add_node_note(error, node)
            raise
        return self._protocol

    def run(self, blocks: Iterator[Waits]) -> None:
        """Begin. Processing times run on through an outage, so that it shifts no later one."""
        self._blocks, self._waits = blocks, next(blocks)
        self.callbacks = _FINISH
        self.env.schedule(self, NORMAL, self._waits.pop())

    def fire_timer(self, boots: int, action: Callable[[], None]) -> None:
        """Run the `action` of a timer, unless the node has rebooted since its count was `boots`."""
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
            add_node_note(error, self._protocol.node)
            raise

    def take_missed_timers(self) -> list[Callable[[], None]]:
        """Return the actions of the timers that ended during an outage."""
        missed, self._missed_timers = self._missed_timers, []
        return missed

    def _finish(self) -> None:
        if not self.outages:
            if self._trace:
                self._trace.write(self._scheduler.now, "update", self._protocol.node.id)
            try:
                self._protocol.update()
            except Exception as error:
                add_node_note(error, self._protocol.node)
                raise
            self.updates += 1
        if not self._waits:
            self._waits = next(self._blocks)
        self.callbacks = _FINISH
        self.env.schedule(self, NORMAL, self._waits.pop())


_FINISH: list[Callable[[Any], None]] = [Processor._finish]
