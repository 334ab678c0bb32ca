"""What goes into the engine."""

from dataclasses import dataclass
from typing import Any

from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim.energy.devices import PowerSource
from wsnsim.engine.constants import NetworkConstants
from wsnsim.engine.faults import Faults
from wsnsim.engine.metrics import EvaluationPoints
from wsnsim.engine.protocol import Protocol
from wsnsim.engine.timing import NodeTiming
from wsnsim.field.interpolator import Keyframes
from wsnsim.field.sensing.base import Sensing
from wsnsim.radio.base import Radio
from wsnsim.radio.topology import Topology


@dataclass(frozen=True)
class RecordSchedule:
    """When to record, in ticks. Both lists rise from 0 to the end of the run."""

    records: Ints
    frames: Ints
    nodes: tuple[NodeId, ...]
    """The nodes whose own maps are kept at each frame."""


@dataclass(frozen=True)
class SimulationConfig:
    """Everything that fixes a run. Running it changes none of it."""

    seed: int
    facts: NetworkConstants
    truth: Floats
    """At time 0."""
    keyframes: Keyframes | None
    """Of a truth that moves."""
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
