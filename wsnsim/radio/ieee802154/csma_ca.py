"""When a node may send: unslotted CSMA/CA, within the wake windows if there are any.

Backoffs span a few milliseconds, which cannot part all the nodes that wake with frames to send.
So each of those first holds back until a random moment in the window.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import simpy
from numpy.typing import NDArray
from simpy.events import NORMAL, URGENT, EventPriority

from wsnsim._core.streams import Purpose, stream_key
from wsnsim._core.timer import Action, Timer, call_off
from wsnsim._jit.compiled import kernel, specialised
from wsnsim._jit.normals import next_bits, seeded
from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.phy import SharedChannel

# Within an instant, checks of the channel end, then frames end, and then frames start. That is the
# order in which a node would see them if signals took any time at all to reach it.
CHECK, END, START = EventPriority(URGENT - 1), URGENT, NORMAL

_LEEWAY = 2
"""A node starts with at least this many times the time that its queue takes on a quiet channel."""
_HOLD_BITS = 30


def exchange_time(payload: int, acknowledged: bool) -> int:
    """Return the ticks from a clear check to the end of a frame and any wait for its answer."""
    answer = frames.ACK_WAIT_DURATION if acknowledged else 0
    return frames.TURNAROUND_TIME + frames.air_time(payload) + answer


def service_time(payload: int, acknowledged: bool) -> int:
    """Return the mean ticks from one frame's turn to the next one's, on a quiet channel."""
    backoff = (2**frames.MIN_BE - 1) * frames.UNIT_BACKOFF_PERIOD // 2
    rest = frames.interframe_space(payload)
    return backoff + frames.CCA_TIME + exchange_time(payload, acknowledged) + rest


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


class CsmaCa:
    """One node's contest for the channel, which ends in a call to `won` or to `lost`.

    `backlog` returns the ticks that the node's queue would take on a quiet channel.
    """

    def __init__(
        self,
        env: simpy.Environment,
        air: SharedChannel,
        windows: DutyCycle | None,
        draw: Callable[[int, int, int], int],
        node: int,
        won: Action,
        lost: Callable[[], None],
        backlog: Callable[[], int],
    ) -> None:
        self._env, self._claim, self._windows, self._draw = env, air.claim, windows, draw
        self._node, self._won, self._lost, self._backlog = node, won, lost, backlog
        self._draws = self._backoffs = self._needed = 0
        self._alarm: Timer | None = None
        self._held_since: int | None = None

    def contend(self, delay: int, needed: int) -> None:
        """Start in `delay` ticks to seek the channel for an exchange of `needed` ticks."""
        self._backoffs, self._needed = 0, needed
        if self._windows and not self._env.now % self._windows.period:
            self._alarm = Timer(self._env, 0, START, partial(self._hold, self._windows, delay))
        else:
            self._back_off(delay)

    def hurry(self) -> None:
        """Hold back no longer, unless the window is only now opening."""
        if self._held_since is not None and self._held_since < self._env.now:
            self.stop()
            self._release(None)

    def stop(self) -> None:
        """Withdraw from the contest."""
        call_off(self._alarm)
        self._held_since = None

    def _back_off(self, delay: int) -> None:
        self._draws += 1
        exponent = min(frames.MIN_BE + self._backoffs, frames.MAX_BE)
        periods = self._draw(self._node, self._draws, exponent)
        checked = delay + periods * frames.UNIT_BACKOFF_PERIOD + frames.CCA_TIME
        if self._windows and (wait := self._windows.wait(self._env.now, checked + self._needed)):  # type: ignore[arg-type]
            hold = partial(self._hold, self._windows, max(delay - wait, 0))
            self._alarm = Timer(self._env, wait, START, hold)
        else:
            self._alarm = Timer(self._env, checked, CHECK, self._check)

    def _hold(self, windows: DutyCycle, least: int, _: object) -> None:
        """Choose when to start in the window that is opening."""
        # A spread as long as the sleep already thins the backlog out to the usual traffic.
        spread = min(windows.awake - _LEEWAY * self._backlog(), windows.period - windows.awake)
        self._draws += 1
        delay = spread * self._draw(self._node, self._draws, _HOLD_BITS) >> _HOLD_BITS
        self._held_since = int(self._env.now)
        self._alarm = Timer(self._env, max(delay, least), START, self._release)

    def _release(self, _: object) -> None:
        self._held_since, self._backoffs = None, 0
        self._back_off(0)

    def _check(self, _: object) -> None:
        if self._claim(self._node, self._env.now):
            self._alarm = Timer(self._env, frames.TURNAROUND_TIME, START, self._won)
        elif self._backoffs < frames.MAX_CSMA_BACKOFFS:
            self._backoffs += 1
            self._back_off(0)
        else:
            self._lost()
