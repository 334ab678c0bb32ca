"""When a node may send: unslotted CSMA/CA, within the wake windows if there are any."""

from collections.abc import Callable
from functools import partial

import numpy as np
import simpy
from numpy.typing import NDArray
from simpy.events import NORMAL, URGENT, EventPriority

from wsnsim.base.alarm import Action, Alarm, call_off
from wsnsim.base.compiled import kernel, specialised
from wsnsim.base.normals import next_bits, seeded
from wsnsim.base.streams import Purpose, stream_key
from wsnsim.radio import frames
from wsnsim.radio.conditions import Windows
from wsnsim.radio.interference import Air

# Within an instant, checks of the channel end, then frames end, and then frames start. That is the
# order in which a node would see them if signals took any time at all to reach it.
CHECK, END, START = EventPriority(URGENT - 1), URGENT, NORMAL


def exchange_time(payload: int, acknowledged: bool) -> int:
    """Return the ticks from a clear check to the end of a frame and any wait for its answer."""
    answer = frames.ACK_WAIT_DURATION if acknowledged else 0
    return frames.TURNAROUND_TIME + frames.air_time(payload) + answer


def least_window() -> int:
    """Return the ticks of a window that, if quiet, is sure to carry any frame and its answer."""
    backoff = (2**frames.MIN_BE - 1) * frames.UNIT_BACKOFF_PERIOD
    return backoff + frames.CCA_TIME + exchange_time(frames.MAX_PAYLOAD, True)


def backoff_draws(seed: int) -> Callable[[int, int, int], int]:
    """Return a function of a node, the number of its draw and an exponent, that gives periods."""
    key = stream_key(seed, Purpose.BACKOFF)
    return partial(specialised(_backoff, key, 0, 0, 0), key)


@kernel
def _backoff(key: NDArray[np.uint64], node: int, draw: int, exponent: int) -> int:
    bits = next_bits(seeded(key, node, draw, exponent))[0]
    return np.int64(bits >> np.uint64(64 - exponent))  # type: ignore[return-value]


class Access:
    """One node's contest for the channel, which ends in a call to `won` or to `lost`."""

    def __init__(
        self,
        env: simpy.Environment,
        air: Air,
        windows: Windows | None,
        draw: Callable[[int, int, int], int],
        node: int,
        won: Action,
        lost: Callable[[], None],
    ) -> None:
        self._env, self._claim, self._windows, self._draw = env, air.claim, windows, draw
        self._node, self._won, self._lost = node, won, lost
        self._draws = self._backoffs = self._needed = 0
        self._alarm: Alarm | None = None

    def contend(self, delay: int, needed: int) -> None:
        """Start in `delay` ticks to seek the channel for an exchange of `needed` ticks."""
        self._backoffs, self._needed = 0, needed
        self._back_off(delay)

    def stop(self) -> None:
        """Withdraw from the contest."""
        call_off(self._alarm)

    def _back_off(self, delay: int) -> None:
        self._draws += 1
        exponent = min(frames.MIN_BE + self._backoffs, frames.MAX_BE)
        periods = self._draw(self._node, self._draws, exponent)
        checked = delay + periods * frames.UNIT_BACKOFF_PERIOD + frames.CCA_TIME
        if self._windows and (wait := self._windows.wait(self._env.now, checked + self._needed)):  # type: ignore[arg-type]
            resume = partial(self._resume, max(delay - wait, 0))
            self._alarm = Alarm(self._env, wait, START, resume)
        else:
            self._alarm = Alarm(self._env, checked, CHECK, self._check)

    def _resume(self, delay: int, _: object) -> None:
        self.contend(delay, self._needed)

    def _check(self, _: object) -> None:
        if self._claim(self._node, self._env.now):
            self._alarm = Alarm(self._env, frames.TURNAROUND_TIME, START, self._won)
        elif self._backoffs < frames.MAX_CSMA_BACKOFFS:
            self._backoffs += 1
            self._back_off(0)
        else:
            self._lost()
