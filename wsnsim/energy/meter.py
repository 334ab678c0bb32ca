"""Counts each node's joules, and finds the very instant at which a battery runs out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import LONGEST, to_ticks
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim.energy.devices import PowerSource, joules


class EnergyMeter:
    """Energy follows from the time on, awake and sending, so it needs no event for each frame."""

    def __init__(
        self,
        power: PowerSource,
        scheduler: Scheduler,
        on: Bools,
        sending_ticks: Callable[[Ints], Ints],
        run_out: Callable[[int], None],
    ) -> None:
        self._power, self._scheduler, self._on = power, scheduler, on
        self._sending_ticks, self._run_out = sending_ticks, run_out
        self._ticks = np.zeros((2, len(on)), np.int64)
        """The ticks on and awake, less for a node that is on those since time 0."""
        self._idle: set[int] = set()
        """Nodes that were off when last looked at."""
        for node in np.flatnonzero(np.isfinite(power.batteries)).tolist():
            scheduler.after(0, Phase.FIELD, partial(self._watch, node))

    def switch(self, node: int, on: bool) -> None:
        """Note that a node has gone on or off."""
        self._ticks[:, node] += -self._so_far() if on else self._so_far()
        if on and node in self._idle:
            self._idle.remove(node)
            self._scheduler.after(0, Phase.FIELD, partial(self._watch, node))

    def joules(self, nodes: Ints | None = None) -> Floats:
        """Return what `nodes`, or all, have used in each state, shape (states, nodes)."""
        nodes = np.arange(len(self._on)) if nodes is None else nodes
        on, awake = self._ticks[:, nodes] + np.outer(self._so_far(), self._on[nodes])
        used = joules(self._power.watts[:, nodes], on, awake, self._sending_ticks(nodes))
        # The disk radio pays for a message at once, which may be more than is left.
        total = np.maximum(used.sum(axis=0), 1e-300)
        return used * np.minimum(total, self._power.batteries[nodes]) / total

    def steady_joules(self) -> Floats:
        """Return each node's joules, had the run held just its due share of wake windows.

        It begins with a window, so one that ends in mid-period has had more than that.
        """
        (now, awake), duty_cycle, scale = self._so_far(), self._power.duty_cycle, np.ones(3)
        if duty_cycle and now:
            due = now * (duty_cycle.awake / duty_cycle.period)
            scale = np.array([due / awake, due / awake, (now - due) / max(now - awake, 1)])
        return scale @ self.joules()

    def _so_far(self) -> Ints:
        now, duty_cycle = self._scheduler.now, self._power.duty_cycle
        return np.array([now, duty_cycle.awake_by(now) if duty_cycle else now])

    def _watch(self, node: int) -> None:
        """Look at a battery again at the soonest that it could be empty."""
        left = self._power.batteries[node] - self.joules(np.array([node])).sum()
        watts, duty_cycle = self._power.watts[:, node], self._power.duty_cycle

        def lasts(draw: float) -> int:
            return to_ticks(min(left / draw if draw else LONGEST, 2 * LONGEST))

        delay = lasts(watts.max())
        if delay < 1:
            self._run_out(node)
        elif self._on[node]:
            if duty_cycle:
                delay = max(delay, min(duty_cycle.wait(self._scheduler.now), lasts(watts[-1])))
            self._scheduler.after(delay, Phase.FIELD, partial(self._watch, node))
        else:
            self._idle.add(node)
