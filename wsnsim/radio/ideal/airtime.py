"""How radios without collisions share their wake windows.

Each node has the time awake to spend on all that it sends and all that is sent within its range.
Messages take their turns in perfect order, so this is the most that any MAC could carry.
"""

import numpy as np

from wsnsim._core.arrays import Ints
from wsnsim._core.clock import LONGEST, to_ticks
from wsnsim._jit.compiled import kernel
from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.ieee802154.fragmentation import air_ticks
from wsnsim.radio.ieee802154.frames import MAX_PAYLOAD, air_time
from wsnsim.radio.message_store import LOST

_FULL_FRAME = air_time(MAX_PAYLOAD)
_QUEUE = 16
"""Frames, as on 802.15.4 by default."""
_NEVER = to_ticks(2 * LONGEST)


def least_awake(size: int) -> int:
    """Return the ticks of the shortest window in which a message can go, a frame at a time."""
    return min(air_ticks(size), _FULL_FRAME)


class Airtime:
    """What each node has booked of the time awake."""

    def __init__(self, duty_cycle: DutyCycle, nodes: int) -> None:
        self._duty_cycle = duty_cycle
        self._booked = np.zeros(nodes, np.int64)
        """The ticks awake since time 0 by which each node has dealt with all that it has taken."""
        self._backlog = max(duty_cycle.awake, _QUEUE * _FULL_FRAME)
        """A node refuses a message that would wait for this much of its time awake."""
        self.sending = np.zeros(nodes, np.int64)
        """The ticks that each node has booked for its own messages."""

    def book(self, now: int, sender: int, hearers: Ints, size: int) -> Ints:
        """Return the ticks until each of `hearers` has a message, or LOST if there is no time."""
        duty_cycle, frame = self._duty_cycle, least_awake(size)
        awake = duty_cycle.awake_by(now)
        full = awake + self._backlog
        if frame > duty_cycle.awake or self._booked[sender] >= full:
            return np.full(len(hearers), LOST)
        self.sending[sender] += (air := air_ticks(size))
        timing = now, awake, full, duty_cycle.awake, duty_cycle.period
        return _book(self._booked, sender, hearers, air, frame, timing)


@kernel
def _book(booked: Ints, sender: int, hearers: Ints, air: int, frame: int, timing: tuple) -> Ints:
    now, awake, full, window, period = timing
    booked[sender] = _start(max(booked[sender], awake), frame, window) + air
    delays = np.full(len(hearers), LOST)
    for k, node in enumerate(hearers):
        if booked[node] < full:
            booked[node] = _start(max(booked[node], awake), frame, window) + air
            periods, phase = divmod(max(booked[node], booked[sender]) - 1, window)
            delays[k] = min(periods, _NEVER // period) * period + phase + 1 - now
    return delays


@kernel
def _start(free: int, frame: int, window: int) -> int:
    """Return the first tick awake, from `free` on, at which the window has room for a frame."""
    left = window - free % window
    return free if frame <= left else free + left
