"""When each node updates. Nothing in a run can shift that, so it is worked out ahead."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import (
    LONGEST,
    all_to_ticks,
    delays_in_ticks,
    to_seconds,
    to_ticks,
)
from wsnsim._core.streams import Purpose, stream
from wsnsim.engine.config import NodeTiming

_DRAWS = 2_000_000
"""Processing times that all nodes together hold ready, unless each would have very few or many."""
_LEAST_DRAWS, _MOST_DRAWS = 16, 512
_STRETCHES = 16
"""The times that are held ready are sorted in about so many stretches."""


class Timetable:
    """The ticks at which the nodes' processing times end, in a run that ends at the tick `end`.

    A generator for each node would take a kilobyte, so only the states of their streams are kept.
    """

    def __init__(self, timing: NodeTiming, seed: int, end: int) -> None:
        self._processing, self._speeds = timing.processing, timing.speeds * (1 + timing.drifts)
        nodes, rate = len(self._speeds), timing.rates.mean()
        needed = 1.1 * rate * to_seconds(end) + _LEAST_DRAWS
        self._block = block = max(int(min(_DRAWS / nodes, needed, _MOST_DRAWS)), _LEAST_DRAWS)
        self._stretch = max(to_ticks(min(block / _STRETCHES / rate, LONGEST)), 1)
        self._states = np.empty((nodes, 4), np.uint64)
        self._random = stream(seed, Purpose.PROCESSING)
        shares, seconds = np.empty(nodes), np.empty((nodes, block))
        for node in range(nodes):
            random = stream(seed, Purpose.PROCESSING, node)
            shares[node], seconds[node] = random.random(), self._draw(node, random)
        idle = np.minimum(shares * timing.processing.mean / self._speeds, LONGEST)
        starts = all_to_ticks(timing.stagger * idle)
        self._ticks = _accumulate(starts, seconds / self._speeds[:, None])
        """A row has a node's next few updates."""

    def stretches(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield the ticks and nodes of updates, sorted by time alone, for ever."""
        for start in count(0, self._stretch):
            yield self._sort(start, start + self._stretch)

    def _sort(self, start: int, end: int) -> tuple[Ints, Ints]:
        found = [_between(start, end, self._ticks, np.arange(len(self._ticks)))]
        while len(nodes := np.flatnonzero(self._ticks[:, -1] < end)):
            self._ticks[nodes] = renewed = self._renew(nodes)
            found.append(_between(start, end, renewed, nodes))
        ticks, nodes = map(np.concatenate, zip(*found, strict=True))
        order = ticks.argsort()
        return ticks[order], nodes[order]

    def _renew(self, nodes: Ints) -> Ints:
        """Return the rows that follow those of `nodes`."""
        seconds, bits = np.empty((len(nodes), self._block)), self._random.bit_generator
        for row, node in enumerate(nodes.tolist()):
            bits.state = {**bits.state, "state": {"state": self._states[node]}}
            seconds[row] = self._draw(node, self._random)
        return _accumulate(self._ticks[nodes, -1], seconds / self._speeds[nodes, None])

    def _draw(self, node: int, random: np.random.Generator) -> Floats:
        seconds = self._processing.draw(random, self._block)
        self._states[node] = random.bit_generator.state["state"]["state"]
        return seconds


def _accumulate(starts: Ints, seconds: Floats) -> Ints:
    """Return the ticks at which rows of processing times end."""
    ticks = delays_in_ticks(seconds)
    ticks[:, 0] += starts
    ticks.cumsum(axis=1, out=ticks)
    # A sum overflows only long after any run has ended, and must not come round into one.
    return np.maximum.accumulate(ticks, axis=1, out=ticks)


def _between(start: int, end: int, ticks: Ints, nodes: Ints) -> tuple[Ints, Ints]:
    places = np.flatnonzero((start <= ticks) & (ticks < end))
    return ticks.take(places), nodes[places // ticks.shape[1]]
