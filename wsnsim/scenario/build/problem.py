"""What the nodes are to estimate, and how they observe it."""

from dataclasses import dataclass, field
from typing import Any

from wsnsim._core.arrays import Floats, NodeId
from wsnsim.engine.metrics import EvaluationPoints
from wsnsim.field.interpolator import Keyframes
from wsnsim.field.kriging import Kriging
from wsnsim.field.sensing.base import Linear, Sensing
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import Projection
from wsnsim.radio.base import Radio
from wsnsim.radio.topology import Topology
from wsnsim.results.runs.metadata import Domain, SiteMetadata
from wsnsim.scenario.build.diagnostics import Diagnostics


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The part of a deployment that differs between a field and a model without a map."""

    nodes: Nodes
    base: NodeId
    cells: Floats | None = None
    projection: Projection = field(default_factory=Projection)
    topology: Topology
    radio: Radio
    domain: Domain
    site: SiteMetadata = field(default_factory=SiteMetadata)
    truth: Floats
    """At time 0."""
    keyframes: Keyframes | None = None
    """Of a truth that moves."""
    interval: float = 0.0
    """In a replay, the usual seconds between a sensor's readings."""
    evaluation: EvaluationPoints
    guess: Floats
    sensing: Sensing
    """As the nodes are told it."""
    linear: Linear | None
    """As the exact moments take it, if they can. A data set's noise may have been estimated."""
    kriging: Kriging | None = None
    used: dict[str, Any]
    """The keys and sections in which defaults were worked out."""
    protocol_defaults: dict[str, Any] = field(default_factory=dict)
    """For keys of a built-in protocol whose usual defaults do not suit this kind of sensing."""
    diagnostics: Diagnostics
