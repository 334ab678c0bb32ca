"""What goes into the engine."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim._core.clock import LONGEST, delays_in_ticks, to_ticks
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

Waits = Sequence[int]
"""Some processing times in ticks, with the next one last."""
_DRAWS = 2_000_000
"""Processing times that all nodes together hold ready, unless each would have very few or many."""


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

    def waits(self, node: int, seed: int) -> Iterator[Waits]:
        """Yield the ticks from time 0 to the node's first update, then from each to the next."""
        random = stream(seed, Purpose.PROCESSING, node)
        speed = self.speeds[node] * (1 + self.drifts[node])
        idle = min(random.random() * self.processing.mean / speed, LONGEST)
        head_start = to_ticks(idle) if self.stagger else 0
        block = min(max(_DRAWS // len(self.speeds), 16), 256)
        while True:
            waits = delays_in_ticks(self.processing.draw(random, block) / speed)
            waits[0] += head_start
            head_start = 0
            yield array("q", waits[::-1].tobytes())


@dataclass(frozen=True)
class RecordSchedule:
    """When to record, in ticks. All lists rise from 0 to the end of the run."""

    records: Ints
    frames: Ints
    scores: Ints
    """When the error is taken for its mean over the run: at the records, unless those are few."""
    nodes: tuple[NodeId, ...]
    """The nodes whose own maps are kept at each frame."""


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
