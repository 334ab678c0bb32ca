"""What the nodes are to estimate, and how they observe it."""

from dataclasses import dataclass, field
from typing import Any

from wsnsim.base.arrays import Floats, NodeId
from wsnsim.engine.measures import Gauge
from wsnsim.formats.frame import Frame
from wsnsim.radio.wiring import Wiring
from wsnsim.results.space import Space
from wsnsim.results.terrain import Terrain
from wsnsim.theory.kriging import Kriging
from wsnsim.world.course import Knots
from wsnsim.world.gmrf import Lattice
from wsnsim.world.sensing import Linear, Sensing

DEFAULT_COUNT = 100


@dataclass(frozen=True, kw_only=True)
class Stage:
    """The part of a deployment that differs between a field and a model without a map."""

    ids: tuple[NodeId, ...]
    base: NodeId
    positions: Floats | None = None
    cells: Floats | None = None
    frame: Frame = field(default_factory=Frame)
    wiring: Wiring
    tx_power: Floats
    space: Space
    terrain: Terrain = field(default_factory=Terrain)
    truth: Floats
    """At time 0."""
    knots: Knots | None = None
    """Of a truth that moves."""
    interval: float = 0.0
    """In a replay, the usual seconds between a sensor's readings."""
    gauge: Gauge
    guess: Floats
    sensing: Sensing
    """As the nodes are told it."""
    linear: Linear | None
    """As the exact moments take it, if they can. A data set's noise may have been estimated."""
    kriging: Kriging | None = None
    lattice: Lattice | None = None
    used: dict[str, Any]
    """The keys and sections in which defaults were worked out."""
    protocol_defaults: dict[str, Any] = field(default_factory=dict)
    """For keys of a built-in protocol whose usual defaults do not suit this kind of sensing."""
    inferred: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
