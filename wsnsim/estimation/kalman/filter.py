"""The Kalman filter as an `Estimator`, for readings that come late, twice or out of order.

A reading is only filed when it comes, in a window that is sorted by time. The work is done when a
posterior is asked for, or when the window is full and its older half is settled for good.
"""

import copy
import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._jit.borrowing import borrowing
from wsnsim._jit.compiled import kernel, specialise
from wsnsim.estimation.estimator import Estimator, require_readings
from wsnsim.estimation.kalman.smoother import smooth
from wsnsim.estimation.kalman.state_space import (
    NODE,
    NOISE,
    TIME,
    Belief,
    StateSpace,
)
from wsnsim.field.kriging import FilterError, Posterior

if TYPE_CHECKING:
    from wsnsim.io.logs.log import Log

_WINDOW_ROUNDS, _LEAST_WINDOW = 128, 4_096
"""The window holds so many readings for each sensor, and at least so many in all."""
_FILED, _EARLIEST, _LATENESS = range(3)
"""The readings in the window, the earliest time since the last look, and the longest lateness."""


class KalmanFilter(Estimator):
    """Weighs each reading by its age, and fills in silent sensors from their past and the rest."""

    __slots__ = "_counters", "_newest", "_window"  # copying slows the attributes of a `__dict__`
    ages_readings = True

    def __init__(self, space: StateSpace) -> None:
        super().__init__(space.kriging)
        count, self._space = len(space.kriging.points), space
        self._window = np.empty((max(_WINDOW_ROUNDS * count, _LEAST_WINDOW), 3))
        """A row has a reading's time, node and value."""
        self._counters = np.array([0, math.inf, 0])
        self._newest = np.full((2, count), -math.inf)
        """The time of each node's newest reading, and of its newest that is settled."""
        self._settled: Belief | None = None
        self._checkpoints: list[Belief] = []
        """Each has the readings before its time, and spares the work of filtering them again."""

    def update(self, time: Any, node: Any, value: Any) -> None:
        if type(node) is int and isinstance(time, float) and isinstance(value, float):
            if _scalar_filer()(self._window, self._counters, self._newest, time, node, value):
                self._settle()
            return
        # Gossip calls this at every update, and converting would take longer than the work.
        if not type(time) is type(node) is type(value) is np.ndarray:
            time, node, value = np.atleast_1d(time, node, value)
        if len(time) == len(node) == len(value) > _LEAST_WINDOW // 2:
            order = np.argsort(time, kind="stable")
            time, node, value = time[order], node[order], value[order]
        arguments, done = (self._window, self._counters, self._newest, time, node, value), 0
        while done := _file_until_full(*arguments, done):
            self._settle()

    def posterior(self, time: float) -> Posterior:
        """Return the field at `time`, or at that of the newest reading if that is later."""
        heard = self._newest[0] > -math.inf
        time = max(float(time), self._newest[0].max())
        belief = self._filter(self._catch_up(), time, last=True)
        space, outputs = self._space, self._space.outputs(time)
        covariance = space.error_covariances(outputs, belief)[1]
        error = FilterError(np.arange(len(covariance)), covariance)
        return space.to_posterior(space.read(outputs, belief.mean), error, heard)

    def smooth(self, log: "Log", times: Floats) -> Iterator[Posterior]:
        return smooth(self._space, log, times)

    def copy(self) -> Self:
        self._catch_up()  # or the work would be lost with each copy
        twin, filed = copy.copy(self), self._filed
        twin._window, twin._counters = np.empty_like(self._window), self._counters.copy()
        twin._window[: len(filed)], twin._newest = filed, self._newest.copy()
        return twin

    @property
    def _filed(self) -> Floats:
        return self._window[: int(self._counters[_FILED])]

    def _catch_up(self) -> Belief | None:
        """Return a checkpoint that is as new as can be, yet unlikely to be undone by late news."""
        belief = self._checkpoint_before(math.inf)
        if len(filed := self._filed):
            safe = filed[-1, TIME] - max(self._counters[_LATENESS], self._space.slot)
            if (time := self._slot_start(safe)) > (belief.time if belief else filed[0, TIME]):
                belief = self._filter(belief, time)
                # The first one stays, since the window will next be settled from about there.
                self._checkpoints = [*self._checkpoints[:1], belief]
        return belief

    def _checkpoint_before(self, time: float) -> Belief | None:
        earliest, self._counters[_EARLIEST] = self._counters[_EARLIEST], math.inf
        self._checkpoints = [each for each in self._checkpoints if each.time <= earliest]
        return next((each for each in self._checkpoints[::-1] if each.time <= time), self._settled)

    def _settle(self) -> None:
        """Filter the older half of the window, up to the start of a slot if one is near."""
        times = self._window[:, TIME]
        quarter, middle = times[len(times) // 4], times[len(times) // 2]
        time = self._slot_start(middle)
        if time <= quarter:
            time, self._checkpoints = middle, []
        time = max(time, self._settled.time if self._settled else time)
        self._settled = self._filter(self._checkpoint_before(time), time)
        self._checkpoints = [each for each in self._checkpoints if each.time > time][-1:]
        done = np.searchsorted(times, time)
        self._newest[1, self._window[:done, NODE].astype(np.int64)] = times[:done]
        self._window[: len(times) - done] = self._window[done:]
        self._counters[_FILED] -= done
        self._counters[_LATENESS] /= 2

    def _slot_start(self, time: float) -> float:
        slot = self._space.slot
        return math.floor(time / slot) * slot if slot < math.inf else -math.inf

    def _filter(self, belief: Belief | None, time: float, *, last: bool = False) -> Belief:
        """Return `belief` with the readings from its time until `time`, or if `last` with all."""
        space, times = self._space, self._filed[:, TIME]
        first = 0 if belief is None or belief is self._settled else times.searchsorted(belief.time)
        filed = self._filed[first : None if last else times.searchsorted(time)]
        table = space.tabulate(filed[:, TIME], filed[:, NODE].astype(np.int64), filed[:, 2])
        belief = belief or space.prior(filed[0, TIME] if len(filed) else time)
        if len(table) and table[0, TIME] < belief.time:
            late = table[: table[:, TIME].searchsorted(belief.time)]
            late[:, NOISE] += 2 * space.semivariance(belief.time - late[:, TIME])
            late[:, TIME] = belief.time
        recent = self._slot_start(filed[-1, TIME] - space.slot) if last and len(filed) else math.inf
        alone = np.where(self._newest[0] >= recent, self._newest[0], math.nan)
        pooled = _pool(table, alone, space.slot, space.slot_semivariance)
        return space.advance(belief, pooled[np.argsort(pooled[:, TIME], kind="stable")], time)


@cache
def _scalar_filer() -> Callable[..., bool]:
    return specialise(_file, np.empty((1, 3)), np.empty(3), np.empty((2, 1)), 0.0, 0, 0.0)


@borrowing
def _file(
    window: Floats, counters: Floats, newest: Floats, time: float, node: int, value: float
) -> bool:
    """Put a reading in its place unless it is known, and say whether that fills the window."""
    if node < 0 or node >= newest.shape[1]:
        raise IndexError("update() takes a node's index, which is its place in facts.ids")
    if math.isnan(value) or time == newest[0, node] or time <= newest[1, node]:
        return False
    if not math.isfinite(time + value):
        raise ValueError("update() takes finite times and values, or NaN for no reading")
    place = filed = int(counters[_FILED])
    while place and (window[place - 1, TIME], window[place - 1, NODE]) > (time, float(node)):
        place -= 1
    if place and window[place - 1, TIME] == time and window[place - 1, NODE] == node:
        return False
    for row in range(filed, place, -1):
        for column in range(3):
            window[row, column] = window[row - 1, column]
    window[place, TIME], window[place, NODE], window[place, 2] = time, node, value
    newest[0, node] = max(newest[0, node], time)
    counters[_FILED], counters[_EARLIEST] = filed + 1, min(counters[_EARLIEST], time)
    counters[_LATENESS] = max(counters[_LATENESS], window[filed, TIME] - time)
    return filed + 1 == len(window)


@kernel
def _file_until_full(
    window: Floats,
    counters: Floats,
    newest: Floats,
    times: Floats,
    nodes: Ints,
    values: Floats,
    first: int,
) -> int:
    """File readings from the `first` on. Return the next one if the window fills, or else 0."""
    require_readings(times, nodes, values)
    for k in range(first, len(nodes)):
        time = float(times[min(k, len(times) - 1)])
        if _file(window, counters, newest, time, nodes[k], float(values[k])):
            return k + 1
    return 0


def _pool(table: Floats, alone: Floats, slot: float, semivariance: float) -> Floats:
    """Average each node's readings in each slot, but for the one at its time in `alone`.

    The mean stands for a reading at the mean time. For a random walk with this `semivariance` over
    a slot, the two differ with a variance of a sixth of that.
    """
    pooled, counts = np.zeros(table.shape), np.zeros(len(table))
    rows, slots = np.zeros(len(alone), np.int64), alone * math.nan
    return pooled[: _pool_into(pooled, counts, rows, slots, table, alone, slot, semivariance)]


@borrowing
def _pool_into(
    pooled: Floats,
    counts: Floats,
    rows: Ints,
    slots: Floats,
    table: Floats,
    alone: Floats,
    slot: float,
    semivariance: float,
) -> int:
    size = 0
    for k in range(len(table)):
        node, time = int(table[k, NODE]), table[k, TIME]
        index = np.floor(time / slot)
        if slots[node] != index or time == alone[node]:
            rows[node], slots[node] = size, index
            size += 1
        row = rows[node]
        counts[row] += 1
        for column in range(table.shape[1]):
            pooled[row, column] += (table[k, column] - pooled[row, column]) / counts[row]
    for row in range(size):
        pooled[row, NOISE] = pooled[row, NOISE] / counts[row] + (counts[row] > 1) * semivariance / 6
    return size
