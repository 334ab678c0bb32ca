"""What goes into the engine."""

from dataclasses import dataclass
from typing import Any

from wsnsim.base.arrays import Floats, Ints, NodeId
from wsnsim.engine.facts import Facts
from wsnsim.engine.faults import Faults
from wsnsim.engine.measures import Gauge
from wsnsim.engine.protocol import Protocol
from wsnsim.engine.timing import Pace
from wsnsim.radio.channel import Channel
from wsnsim.radio.energy import Supply
from wsnsim.radio.ieee802154 import Ieee802154
from wsnsim.radio.wiring import Wiring
from wsnsim.world.course import Knots
from wsnsim.world.sensing import Sensing


@dataclass(frozen=True)
class Timetable:
    """When to record, in ticks. Both lists rise from 0 to the end of the run."""

    records: Ints
    frames: Ints
    nodes: tuple[NodeId, ...]
    """The nodes whose own maps are kept at each frame."""


@dataclass(frozen=True)
class Setup:
    """Everything that fixes a run. Running it changes none of it."""

    seed: int
    facts: Facts
    truth: Floats
    """At time 0."""
    knots: Knots | None
    """Of a truth that moves."""
    gauge: Gauge
    sensing: Sensing
    pace: Pace
    radio: Channel | Ieee802154
    wiring: Wiring
    supply: Supply
    faults: Faults
    protocol: type[Protocol]
    settings: Any
    timetable: Timetable
    scale: float
    """The largest error that the field or the noise could explain, to tell divergence by."""
