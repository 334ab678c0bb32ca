"""The one kind of SimPy event that is ours."""

from collections.abc import Callable
from typing import Any

import simpy
from simpy.events import EventPriority

Action = Callable[[Any], None]


class Timer(simpy.Event):
    """A timeout with a place within its instant, which can be called off."""

    def __init__(
        self, env: simpy.Environment, delay: int, place: EventPriority, action: Action
    ) -> None:
        self.env, self.callbacks, self._ok, self._value = env, [action], True, None
        env.schedule(self, place, delay)


def call_off(alarm: Timer | None) -> None:
    """Keep an alarm from ringing, if it has not yet."""
    if alarm and alarm.callbacks:
        alarm.callbacks.clear()
