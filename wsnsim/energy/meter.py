"""Counts each node's joules, and finds the instant at which a battery runs out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import LONGEST, TICKS_PER_SECOND, to_ticks
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim.energy.devices import PowerSource


class EnergyMeter:
    """Energy follows from the time on, awake and sending, so it needs no event for each frame."""

    def __init__(
        self,
        power: PowerSource,
        scheduler: Scheduler,
        on: Bools,
        sending_ticks: Callable[[Ints], Ints],
        on_empty: Callable[[int], None],
    ) -> None:
        self._power, self._scheduler, self._on = power, scheduler, on
        self._sending_ticks, self._on_empty = sending_ticks, on_empty
        self._ticks = np.zeros((2, len(on)), np.int64)
        """The ticks on and awake. For a node that is on, add `_elapsed_ticks()`."""
        self._unchecked: set[int] = set()
        """Nodes whose battery is not being checked, as they are off."""
        for node in np.flatnonzero(np.isfinite(power.batteries)).tolist():
            scheduler.after(0, Phase.FIELD, partial(self._check_battery, node))

    def switch(self, node: int, on: bool) -> None:
        """Note that a node has gone on or off."""
        self._ticks[:, node] += -self._elapsed_ticks() if on else self._elapsed_ticks()
        if on and node in self._unchecked:
            self._unchecked.remove(node)
            self._scheduler.after(0, Phase.FIELD, partial(self._check_battery, node))

    def joules(self, nodes: Ints | None = None) -> Floats:
        """Return what `nodes`, or all, have used in each state, shape (states, nodes)."""
        nodes = np.arange(len(self._on)) if nodes is None else nodes
        on, awake = self._ticks[:, nodes] + np.outer(self._elapsed_ticks(), self._on[nodes])
        # An ideal radio pays for a message at once, which may be more time or energy than it had.
        sending = np.minimum(self._sending_ticks(nodes), awake)
        ticks = np.array([sending, awake - sending, on - awake])
        used = self._power.watts[:, nodes] * ticks / TICKS_PER_SECOND
        total = np.maximum(used.sum(axis=0), 1e-300)
        return used * np.minimum(total, self._power.batteries[nodes]) / total

    def steady_joules(self) -> Floats:
        """Return each node's joules, scaled to the duty cycle's long-run share of time awake.

        A run begins with a wake window, so one that ends in mid-period was awake for more.
        """
        (now, awake), duty_cycle, scale = self._elapsed_ticks(), self._power.duty_cycle, np.ones(3)
        if duty_cycle and now:
            due = now * (duty_cycle.awake / duty_cycle.period)
            scale = np.array([due / awake, due / awake, (now - due) / max(now - awake, 1)])
        return scale @ self.joules()

    def _elapsed_ticks(self) -> Ints:
        """Return the ticks since time 0, and how many of those were in wake windows."""
        now, duty_cycle = self._scheduler.now, self._power.duty_cycle
        return np.array([now, duty_cycle.awake_by(now) if duty_cycle else now])

    def _check_battery(self, node: int) -> None:
        """Look at a battery again at the soonest that it could be empty."""
        left = self._power.batteries[node] - self.joules(np.array([node])).sum()
        watts, duty_cycle = self._power.watts[:, node], self._power.duty_cycle

        def ticks_left(draw: float) -> int:
            return to_ticks(min(left / draw if draw else LONGEST, 2 * LONGEST))

        delay = ticks_left(watts.max())
        if delay < 1:
            self._on_empty(node)
        elif self._on[node]:
            if duty_cycle:
                delay = max(delay, min(duty_cycle.wait(self._scheduler.now), ticks_left(watts[-1])))
            self._scheduler.after(delay, Phase.FIELD, partial(self._check_battery, node))
        else:
            self._unchecked.add(node)
