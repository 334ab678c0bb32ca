"""SimPy's event queue on a clock of whole nanoseconds, with a rule for ties.

Within one instant, the field moves and faults strike, then messages arrive, then processing times
and timers end, and records come last. Events of a phase run in the order of their scheduling.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import partial
from heapq import heappush
from typing import Any, Self

import numpy as np
import simpy
from simpy.events import NORMAL, URGENT, EventPriority

Action = Callable[[Any], None]


class _Environment(simpy.Environment):
    """SimPy's own, but reading the time is a plain look-up."""

    __slots__ = ("_now",)


_Environment.now = _Environment._now  # type: ignore[assignment, method-assign, misc]


class Timer(simpy.Event):
    """A timeout with a priority within its instant, which can be cancelled."""

    def __init__(
        self, env: simpy.Environment, delay: int, priority: EventPriority, action: Action
    ) -> None:
        self.env, self.callbacks, self._ok, self._value = env, [action], True, None
        env.schedule(self, priority, delay)

    @classmethod
    def idle(cls, env: simpy.Environment) -> Self:
        """Return a timer that is as if it had fired."""
        timer = cls.__new__(cls)
        timer.env, timer.callbacks, timer._ok, timer._value = env, [], True, None
        return timer

    def repeat(self, delay: int, priority: EventPriority, action: Action) -> None:
        """Schedule a timer that has fired once more, which costs less than a new one."""
        self.callbacks = [action]
        self.env.schedule(self, priority, delay)


def cancel(timer: Timer | None) -> None:
    """Keep a timer from firing, if it has not yet."""
    if timer and timer.callbacks:
        timer.callbacks.clear()


class Phase(IntEnum):
    """An event's priority within its instant."""

    FIELD = URGENT - 2  # the radio checks the channel in between
    ARRIVAL = URGENT
    TIMER = NORMAL
    RECORD = NORMAL + 1


class Scheduler:
    """The one event queue of a run."""

    def __init__(self) -> None:
        self.env: simpy.Environment = _Environment()
        self.clock = np.zeros(1, np.int64)
        """The time in ticks, where kernels can read it."""
        self.now = 0
        """The same, for Python."""
        self.stopping = False
        self.tickets: Iterator[int] = self.env._eid
        """SimPy's numbers for its events, which give their order of scheduling."""
        self.enter = partial(heappush, self.env._queue)
        """Schedules a (tick, priority, ticket, event), as if at the time it got its ticket."""

    def after(self, delay: int, phase: Phase, action: Callable[[], None]) -> None:
        """Call `action` in `delay` ticks."""
        Timer(self.env, delay, phase, lambda _: action())  # type: ignore[arg-type]

    def stop(self) -> None:
        """Make `run` return when the present instant is over."""
        self.stopping = True

    def run_until(self, time: int) -> None:
        """Process the events up to the tick `time`, and those at it."""
        self.stopping = False
        self.after(time - self.now, Phase.RECORD, self.stop)
        self.run()

    def run(self) -> None:
        """Process events until `stop` is called. Some event must always be waiting until then."""
        queue, step, clock = self.env._queue, self.env.step, self.clock.data
        while True:  # Python 3.11 would not optimise a loop that has its condition here
            if self.stopping:
                break
            clock[0] = self.now = queue[0][0]  # type: ignore[assignment]
            step()
        while self.env.peek() == self.now:
            step()
