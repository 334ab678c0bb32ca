"""When a node may send: unslotted CSMA/CA, within the wake windows if there are any.

Backoffs span a few milliseconds, which cannot separate all the nodes that wake with frames to send.
So each of those first defers until a random moment in the window. CCA is clear channel assessment.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import simpy
from numpy.typing import NDArray
from simpy.events import NORMAL, URGENT, EventPriority

from wsnsim._core.scheduler import Action, Timer, cancel
from wsnsim._core.streams import Purpose, stream_key
from wsnsim._jit.compiled import kernel, specialise
from wsnsim._jit.normals import next_bits, seed_state
from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.phy import SharedChannel

# Within an instant, CCAs end, then frames end, and then frames start. That is the order in which a
# node would see them if signals took any time at all to reach it.
CCA, END, START = EventPriority(URGENT - 1), URGENT, NORMAL

_BACKLOG_MARGIN = 2
"""A node defers no later than leaves it this many times its backlog before the window closes."""
_DEFER_BITS = 30
_EXPONENTS = [min(frames.MIN_BE + k, frames.MAX_BE) for k in range(frames.MAX_CSMA_BACKOFFS + 1)]


@cache
def exchange_time(payload: int, acknowledged: bool) -> int:
    """Return the ticks from a clear CCA to the end of a frame and any wait for its ACK."""
    ack = frames.ACK_WAIT_DURATION if acknowledged else 0
    return frames.TURNAROUND_TIME + frames.air_time(payload) + ack


def service_time(payload: int, acknowledged: bool) -> int:
    """Return the mean ticks from one frame's turn to the next one's, on a quiet channel."""
    backoff = (2**frames.MIN_BE - 1) * frames.UNIT_BACKOFF_PERIOD // 2
    rest = frames.interframe_space(payload)
    return backoff + frames.CCA_TIME + exchange_time(payload, acknowledged) + rest


def min_wake_window() -> int:
    """Return the ticks of a window that, if quiet, is sure to carry any frame and its ACK."""
    backoff = (2**frames.MIN_BE - 1) * frames.UNIT_BACKOFF_PERIOD
    return backoff + frames.CCA_TIME + exchange_time(frames.MAX_PAYLOAD, True)


def backoff_draws(seed: int) -> Callable[[int, int, int], int]:
    """Return a function of a node, its draw count and an exponent, giving backoff periods."""
    key = stream_key(seed, Purpose.BACKOFF)
    return partial(specialise(_backoff, key, 0, 0, 0), key)


@kernel
def _backoff(key: NDArray[np.uint64], node: int, draw: int, exponent: int) -> int:
    bits = next_bits(seed_state(key, node, draw, exponent))[0]
    return np.int64(bits >> np.uint64(64 - exponent))  # type: ignore[return-value]


class CsmaCa:
    """One node's channel access. Each attempt ends in `on_clear` or in `on_access_failure`.

    `backlog` returns the ticks that the node's queue would take on a quiet channel.
    """

    def __init__(
        self,
        env: simpy.Environment,
        channel: SharedChannel,
        duty_cycle: DutyCycle | None,
        draw: Callable[[int, int, int], int],
        node: int,
        on_clear: Action,
        on_access_failure: Callable[[], None],
        backlog: Callable[[], int],
    ) -> None:
        self._env, self._cca, self._duty_cycle, self._draw = env, channel.cca, duty_cycle, draw
        self._on_clear, self._on_access_failure = on_clear, on_access_failure
        self._node, self._backlog = node, backlog
        self._draws = self._backoffs = self._needed = 0
        self._timer: Timer | None = None
        self._deferred_since: int | None = None

    def contend(self, delay: int, needed: int) -> None:
        """Start in `delay` ticks to seek the channel for an exchange of `needed` ticks."""
        self._backoffs, self._needed = 0, needed
        if self._duty_cycle and not self._env.now % self._duty_cycle.period:
            self._timer = Timer(self._env, 0, START, partial(self._defer, self._duty_cycle, delay))
        else:
            self._back_off(delay)

    def expedite(self) -> None:
        """Stop deferring, unless the window is only now opening."""
        if self._deferred_since is not None and self._deferred_since < self._env.now:
            self.stop()
            self._resume(None)

    def stop(self) -> None:
        """Abandon the attempt, or whatever `on_clear` has repeated its timer for."""
        cancel(self._timer)
        self._deferred_since = None

    def _back_off(self, delay: int) -> None:
        self._draws += 1
        periods = self._draw(self._node, self._draws, _EXPONENTS[self._backoffs])
        cca_end = delay + periods * frames.UNIT_BACKOFF_PERIOD + frames.CCA_TIME
        cycle = self._duty_cycle
        if cycle and (wait := cycle.wait(int(self._env.now), cca_end + self._needed)):
            defer = partial(self._defer, cycle, max(delay - wait, 0))
            self._timer = Timer(self._env, wait, START, defer)
        else:
            self._timer = Timer(self._env, cca_end, CCA, self._assess_channel)

    def _defer(self, cycle: DutyCycle, min_delay: int, _: object) -> None:
        """Choose when to start in the window that is opening."""
        # Spreading the starts over as long as the sleep is enough to restore the mean load.
        spread = min(cycle.awake - _BACKLOG_MARGIN * self._backlog(), cycle.period - cycle.awake)
        self._draws += 1
        delay = spread * self._draw(self._node, self._draws, _DEFER_BITS) >> _DEFER_BITS
        self._deferred_since = int(self._env.now)
        self._timer = Timer(self._env, max(delay, min_delay), START, self._resume)

    def _resume(self, _: object) -> None:
        self._deferred_since, self._backoffs = None, 0
        self._back_off(0)

    def _assess_channel(self, timer: Timer) -> None:
        if self._cca(self._node, self._env.now):
            timer.repeat(frames.TURNAROUND_TIME, START, self._on_clear)
        elif self._backoffs < frames.MAX_CSMA_BACKOFFS:
            self._backoffs += 1
            self._back_off(0)
        else:
            self._on_access_failure()
