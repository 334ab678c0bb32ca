"""What the nodes are to estimate, and how they observe it."""

from dataclasses import dataclass, field
from typing import Any

from wsnsim.base.arrays import Floats, NodeId
from wsnsim.base.settings import Settings
from wsnsim.results.space import Space
from wsnsim.world.sensing import Sensing

DEFAULT_COUNT = 100


@dataclass(frozen=True)
class Stage:
    """The part of a deployment that differs between a field and a model without a map."""

    ids: tuple[NodeId, ...]
    positions: Floats | None
    cells: Floats | None
    space: Space
    truth: Floats
    guess: Floats
    sensing: Sensing
    """As the nodes are told it."""
    surveyed: Sensing
    """As the theory takes it. They differ where a data set's noise has to be estimated."""
    used: dict[str, Settings]
    """The sections in which defaults were worked out."""
    protocol_defaults: dict[str, Any] = field(default_factory=dict)
    """For keys of a built-in protocol whose usual defaults do not suit this kind of sensing."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
