"""Builds the nodes' processing times and clocks."""

from wsnsim._core.arrays import NodeId
from wsnsim._core.per_node import by_node
from wsnsim._core.streams import Purpose, stream
from wsnsim.engine.timing import NodeTiming
from wsnsim.scenario.schema.config import ScenarioConfig


def build_timing(sections: ScenarioConfig, ids: tuple[NodeId, ...]) -> NodeTiming:
    """Return the nodes' processing times."""
    timing = sections.timing
    speeds = by_node(timing.speed, "timing.speed", ids, stream(sections.seed, Purpose.SPEEDS))
    random = stream(sections.seed, Purpose.CLOCK_DRIFTS)
    drifts = by_node(sections.faults.clock_drift, "faults.clock_drift", ids, random) / 1e6
    return NodeTiming(timing.processing, speeds, timing.stagger, drifts)
