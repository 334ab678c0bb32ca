"""The nodes' pace, and the limits on events, which can be checked before any node is placed."""

from wsnsim._core import limits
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


def require_few_events(sections: ScenarioConfig, ids: tuple[NodeId, ...]) -> None:
    """Refuse too many updates, records or random faults."""
    duration, rates, faults = sections.duration, build_timing(sections, ids).rates, sections.faults
    limits.require_at_most(
        limits.UPDATES,
        rates.sum() * duration,
        f"duration = {duration:g} s with updates every {1 / rates.mean():g} s",
        "updates",
        "shorten the run, or slow the nodes",
    )
    if every := sections.record.every:
        cause = f"record.every = {every:g} s over duration = {duration:g} s"
        limits.require_at_most(
            limits.RECORDS, duration / every, cause, "records", "record less often"
        )
    for key, gap, length in (
        ("mean_uptime", faults.mean_uptime, faults.downtime),
        ("burst_gap", faults.burst_gap, faults.burst_length),
    ):
        if gap and length:
            count = len(ids) * duration / (gap + length)
            limits.require_at_most(limits.FAULTS, count, f"faults.{key}", "episodes", "raise it")
