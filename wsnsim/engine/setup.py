"""What goes into the engine."""

from dataclasses import dataclass
from typing import Any

from wsnsim.base.arrays import Floats
from wsnsim.engine.measures import Gauge
from wsnsim.engine.node import Facts
from wsnsim.engine.protocol import Protocol
from wsnsim.engine.recorder import Timetable
from wsnsim.engine.timing import Pace
from wsnsim.radio.channel import Channel
from wsnsim.radio.links import Links
from wsnsim.world.course import Knots
from wsnsim.world.sensing import Sensing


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
    radio: Channel
    links: Links
    protocol: type[Protocol]
    settings: Any
    timetable: Timetable
    scale: float
    """The largest error that the field or the noise could explain, to tell divergence by."""
