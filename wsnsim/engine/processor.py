"""A node's processor, which runs its protocol's updates and timers."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from simpy.events import NORMAL

from wsnsim._core.scheduler import Action, Phase, Scheduler, Timer
from wsnsim.energy.meter import EnergyMeter
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.interface import Node, Protocol, add_node_note
from wsnsim.engine.timetable import Timetable
from wsnsim.radio.link_layer import OnDone
from wsnsim.results.runs.recording import Trace

_FAILURE_DELAY = 1_000_000
"""Ticks until a node learns of a failure, so that time passes if it sends again and again."""
_TICKET = attrgetter("ticket")


def call_protocol(action: Callable[[Any], None], argument: Any, node: Node) -> None:
    """Call a protocol's code, and note on any exception where and when it was raised."""
    try:
        action(argument)
    except Exception as error:
        add_node_note(error, node)
        raise


class Processor:
    """Runs a node's protocol. Its `ticket` is from when its present processing time began."""

    # Those that an update reads come first, side by side in memory.
    __slots__ = (
        *("ticket", "outages", "_protocol", "updates"),
        *("_scheduler", "_trace", "_meter", "_boots", "has_lost_state", "_missed_timers"),
    )

    def __init__(self, scheduler: Scheduler, trace: Trace | None, meter: EnergyMeter) -> None:
        self._scheduler, self._trace, self._meter = scheduler, trace, meter
        self.ticket = self.updates = self._boots = self.outages = 0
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


class UpdateLoop:
    """Calls a node's `update` at the end of each processing time. This is the hot loop.

    One SimPy event is scheduled again for each update. So SimPy's queue holds only the next update
    of the network, and stays short however many nodes there are. Processing times run on through
    an outage, so that it shifts no later update.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        timetable: Timetable,
        processors: list[Processor],
        trace: Trace | None,
        meter: EnergyMeter,
    ) -> None:
        self._scheduler, self._trace, self._meter = scheduler, trace, meter
        self._turns = chain.from_iterable(_in_turn(timetable, processors))
        timer = Timer.idle(scheduler.env)
        self._callbacks: list[Action] = [self._update]
        timer.callbacks = self._callbacks
        tick, self._next = next(self._turns)
        scheduler.enter((tick, NORMAL, self._next.ticket, timer))

    def _update(self, timer: Any) -> None:
        processor, scheduler = self._next, self._scheduler
        if not processor.outages:
            if self._trace:
                self._trace.write(scheduler.now, "update", processor._protocol.node.id)
            try:
                processor._protocol.update()
            except Exception as error:
                add_node_note(error, processor._protocol.node)
                raise
            processor.updates += 1
            if self._meter.watched:
                self._meter.wake(processor._protocol.node.index)
        processor.ticket = next(scheduler.tickets)
        tick, self._next = next(self._turns)
        timer.callbacks = self._callbacks
        scheduler.enter((tick, NORMAL, self._next.ticket, timer))


def _in_turn(
    timetable: Timetable, processors: list[Processor]
) -> Iterator[Iterable[tuple[int, Processor]]]:
    """Yield runs of updates. Those of one instant are put in order once all before are done."""
    processor_of = processors.__getitem__
    for ticks, nodes in timetable.stretches():
        times, indices, done = ticks.data, nodes.data, 0
        is_tied = np.concatenate([[False], ticks[1:] == ticks[:-1], [False]])
        for first, last in np.flatnonzero(is_tied[1:] != is_tied[:-1]).reshape(-1, 2).tolist():
            yield zip(times[done:first], map(processor_of, indices[done:first]), strict=True)
            done = last + 1
            tied = sorted(map(processor_of, indices[first:done]), key=_TICKET)
            yield zip(times[first:done], tied, strict=True)
        yield zip(times[done:], map(processor_of, indices[done:]), strict=True)
