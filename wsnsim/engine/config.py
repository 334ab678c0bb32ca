"""What goes into the engine."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim._core.clock import to_seconds
from wsnsim._core.delays import Delay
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
