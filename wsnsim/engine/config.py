"""What goes into the engine."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim._core.clock import LONGEST, TICKS_PER_SECOND, delays_in_ticks, to_seconds
from wsnsim._core.delays import Delay
from wsnsim._core.streams import Purpose, stream
from wsnsim.energy.power import PowerSource
from wsnsim.engine.alarms import Watched
from wsnsim.engine.facts import NetworkConstants
from wsnsim.engine.faults import Faults
from wsnsim.engine.interface import Protocol
from wsnsim.engine.metrics import EvaluationPoints
from wsnsim.field.interpolator import Keyframes
from wsnsim.field.sensing.base import Sensing
from wsnsim.radio.base import Radio
from wsnsim.radio.topology import Topology

_DRAWS = 2_000_000
"""Processing times that all nodes together hold ready, unless each would have very few or many."""
_LEAST_DRAWS, _MOST_DRAWS = 16, 1_024


@dataclass(frozen=True)
class NodeTiming:
    """Processing times: draws of `processing`, divided by the node's speed."""

    processing: Delay
    speeds: Floats
    stagger: bool
    """Whether a node first idles for a uniform share of its mean processing time."""
    drifts: Floats
    """The share by which each node's clock is fast."""

    @property
    def rates(self) -> Floats:
        """Each node's mean updates a second."""
        return self.speeds * (1 + self.drifts) / self.processing.mean


class ProcessingTimes:
    """The next few processing times of every node, in a run that ends at the tick `end`.

    A generator for each node would take a kilobyte, so only the states of their streams are kept.
    """

    def __init__(self, timing: NodeTiming, seed: int, end: int) -> None:
        self._processing, self._speeds = timing.processing, timing.speeds * (1 + timing.drifts)
        count = len(self._speeds)
        needed = 1.1 * timing.rates.mean() * to_seconds(end) + _LEAST_DRAWS
        self._block = block = max(int(min(_DRAWS / count, needed, _MOST_DRAWS)), _LEAST_DRAWS)
        self._states = np.empty((count, 4), np.uint64)
        self._random = stream(seed, Purpose.PROCESSING)
        shares, seconds = np.empty(count), np.empty((count, block))
        for node in range(count):
            random = stream(seed, Purpose.PROCESSING, node)
            shares[node], seconds[node] = random.random(), self._draw(node, random)
        self._table = np.zeros((count, block + 1), np.int64)
        self._table[:, :-1] = delays_in_ticks(seconds / self._speeds[:, None])
        if timing.stagger:
            idle = np.minimum(shares * timing.processing.mean / self._speeds, LONGEST)
            self._table[:, 0] += np.rint(idle * TICKS_PER_SECOND).astype(np.int64)
        self.ticks = self._table.reshape(-1).data
        """Each node's times in order, and then a 0. Its very first counts from time 0."""

    def first_place(self, node: int) -> int:
        """Return where a node's times begin in `ticks`."""
        return node * (self._block + 1)

    def renew(self, place: int) -> int:
        """Draw the times that follow those which end at `place`, and return where they begin."""
        node, bits = place // (self._block + 1), self._random.bit_generator
        bits.state = {**bits.state, "state": {"state": self._states[node]}}
        seconds = self._draw(node, self._random) / self._speeds[node]
        self._table[node, :-1] = delays_in_ticks(seconds)
        return self.first_place(node)

    def _draw(self, node: int, random: np.random.Generator) -> Floats:
        seconds = self._processing.draw(random, self._block)
        self._states[node] = random.bit_generator.state["state"]["state"]
        return seconds


@dataclass(frozen=True)
class RecordSchedule:
    """When to record, in ticks. All lists rise from 0 to the end of the run."""

    records: Ints
    frames: Ints
    scores: Ints
    """When the error is taken for its mean over the run: at the records, unless those are few."""
    nodes: tuple[NodeId, ...]
    """The nodes whose own maps are kept at each frame."""

    @property
    def end(self) -> int:
        """The last tick of the run."""
        return int(self.records[-1])

    @property
    def ticks(self) -> Ints:
        """Each tick at which the network is measured, once and in order."""
        return np.unique(np.concatenate([self.records, self.frames, self.scores]))


@dataclass(frozen=True)
class SimulationConfig:
    """Everything that fixes a run. Running it changes none of it."""

    seed: int
    facts: NetworkConstants
    truth: Floats
    """The true field or coefficients at time 0."""
    keyframes: Keyframes | None
    """The later values of a truth that moves."""
    evaluation: EvaluationPoints
    sensing: Sensing
    timing: NodeTiming
    radio: Radio
    topology: Topology
    power: PowerSource
    faults: Faults
    protocol: type[Protocol]
    settings: Any
    schedule: RecordSchedule
    scale: float
    """The largest error that the field or the noise could explain, to tell divergence by."""
    watched: Watched | None = None
    """If the run has limits."""

    @property
    def expected_updates(self) -> float:
        """The updates of all nodes in the whole run, if none goes off."""
        return float(self.timing.rates.sum() * to_seconds(self.schedule.end))
