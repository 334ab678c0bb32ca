"""A node's processor, which runs its protocol's updates and timers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from simpy.events import NORMAL, Event

from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim.energy.meter import EnergyMeter
from wsnsim.engine.config import ProcessingTimes, SimulationConfig
from wsnsim.engine.interface import Node, Protocol, add_node_note
from wsnsim.radio.link_layer import OnDone
from wsnsim.results.runs.recording import Trace

_FAILURE_DELAY = 1_000_000
"""Ticks until a node learns of a failure, so that time passes if it sends again and again."""


def call_protocol(action: Callable[[Any], None], argument: Any, node: Node) -> None:
    """Call a protocol's code, and note on any exception where and when it was raised."""
    try:
        action(argument)
    except Exception as error:
        add_node_note(error, node)
        raise


class Processor(Event):
    """Calls a node's `update` at the end of each processing time. This is the hot loop.

    It is itself the SimPy event, scheduled again and again, which costs half of what new ones do.
    """

    # Those that an update reads come first, side by side in memory.
    __slots__ = (
        *("env", "callbacks", "_ok", "outages", "_trace", "_protocol", "updates", "_watched"),
        *("_ticks", "_place", "_times", "_value", "_scheduler", "_meter", "_boots"),
        *("has_lost_state", "_missed_timers"),
    )

    def __init__(self, scheduler: Scheduler, trace: Trace | None, meter: EnergyMeter) -> None:
        super().__init__(scheduler.env)
        self._ok, self._value = True, None
        self._scheduler, self._trace = scheduler, trace
        self._meter, self._watched = meter, meter.watched
        self.updates = self._boots = self.outages = 0
        self.has_lost_state = False
        self._missed_timers: list[Callable[[], None]] = []

    def reset(self) -> None:
        """Cancel all timers."""
        self._boots += 1
        self.has_lost_state, self._missed_timers = False, []

    def boot(self, config: SimulationConfig, node: Node) -> Protocol:
        """Start the protocol afresh."""
        try:
            self._protocol = config.protocol(node, config.settings)
            self._protocol.start()
        except Exception as error:
            add_node_note(error, node)
            raise
        return self._protocol

    def run(self, times: ProcessingTimes, node: int) -> None:
        """Begin. Processing times run on through an outage, so that it shifts no later update."""
        self._times, self._ticks, self._place = times, times.ticks, times.first_place(node)
        self.callbacks = _CALLBACKS
        self.env.schedule(self, NORMAL, self._ticks[self._place])

    def set_timer(self, delay: int, action: Callable[[], None]) -> None:
        """Call `action` in `delay` ticks, unless the node reboots first."""
        self._scheduler.after(delay, Phase.TIMER, partial(self._fire_timer, self._boots, action))

    def guard(self, on_done: OnDone) -> OnDone:
        """Return an `on_done` that, like a timer, waits out an outage and ends with a reboot."""
        return partial(self._report, self._boots, on_done)

    def _report(self, boots: int, on_done: OnDone, acknowledged: bool) -> None:
        if boots != self._boots:
            return
        if acknowledged and not self.outages:
            call_protocol(on_done, True, self._protocol.node)
        else:
            self.set_timer(_FAILURE_DELAY, partial(on_done, acknowledged))

    def resume(self) -> None:
        """Fire the timers that ended during an outage."""
        while self._missed_timers:
            self.set_timer(0, self._missed_timers.pop(0))

    def _fire_timer(self, boots: int, action: Callable[[], None]) -> None:
        if boots != self._boots:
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
        self._meter.wake(self._protocol.node.index)

    def _update(self) -> None:
        if not self.outages:
            if self._trace:
                self._trace.write(self._scheduler.now, "update", self._protocol.node.id)
            try:
                self._protocol.update()
            except Exception as error:
                add_node_note(error, self._protocol.node)
                raise
            self.updates += 1
            if self._watched:
                self._meter.wake(self._protocol.node.index)
        self._place += 1
        if not (wait := self._ticks[self._place]):
            self._place = self._times.renew(self._place)
            wait = self._ticks[self._place]
        self.callbacks = _CALLBACKS
        self.env.schedule(self, NORMAL, wait)


_CALLBACKS: list[Callable[[Any], None]] = [Processor._update]
