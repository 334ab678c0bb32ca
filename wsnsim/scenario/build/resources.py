"""Estimates the events and the memory of a run, and refuses one that is too large."""

from wsnsim._core import limits
from wsnsim._core.arrays import NodeId
from wsnsim._core.clock import to_seconds
from wsnsim._core.delays import Constant
from wsnsim._core.format import counted
from wsnsim._core.limits import require_at_most, require_memory
from wsnsim._core.spool import LARGE
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.interface import Protocol
from wsnsim.radio.propagation.neighbours import LINK_BYTES
from wsnsim.results.grid import Grid
from wsnsim.results.runs.metadata import Domain
from wsnsim.scenario.build.nodes import build_timing
from wsnsim.scenario.schema.config import ScenarioConfig

_NODE_BYTES = 4e3
"""A node's objects, and what its messages need besides their values."""
_STREAM_BYTES = 3e3
"""A node's further objects and random streams, where it routes or its links are left to chance."""
_KRIGING_BYTES = 200e6
"""The maps that are being drawn."""
_MAPS_PER_NODE = 4
"""Its estimate, its loading of the common noise, and its last two messages."""
_MAPS_FOR_NOISE = 17
"""What a node keeps to estimate its noise."""


def require_few_events(sections: ScenarioConfig, ids: tuple[NodeId, ...]) -> None:
    """Refuse too many updates, records or random faults."""
    duration, rates, faults = sections.duration, build_timing(sections, ids).rates, sections.faults
    cause = f"duration = {duration:g} s with updates every {1 / rates.mean():g} s"
    remedy = "shorten the run, or slow the nodes"
    require_at_most(limits.UPDATES, rates.sum() * duration, cause, "updates", remedy)
    if every := sections.record.every:
        cause = f"record.every = {every:g} s over duration = {duration:g} s"
        require_at_most(limits.RECORDS, duration / every, cause, "records", "record less often")
    for key, gap, length in (
        ("mean_uptime", faults.mean_uptime, faults.downtime),
        ("burst_gap", faults.burst_gap, faults.burst_length),
    ):
        if gap and length:
            count = len(ids) * duration / (gap + length)
            require_at_most(limits.FAULTS, count, f"faults.{key}", "episodes", "raise it")


def require_node_memory(nodes: int, domain: Domain, protocol: type[Protocol]) -> None:
    """Refuse nodes whose state alone is too large, before any is placed."""
    values = _message_values(nodes, domain, protocol) * _MAPS_PER_NODE
    require_memory(_node_state(nodes, domain, 8 * values))


def estimate_memory(config: SimulationConfig, domain: Domain) -> float:
    """Return the bytes that a run would need. A user's protocol may need more or less."""
    nodes, radio, schedule = len(config.facts.nodes), config.radio, config.schedule
    size, kriges = _message_values(nodes, domain, config.protocol), config.facts.kriging is not None
    links, lossy = config.topology.audible, config.topology.prr is not None
    in_flight = config.timing.rates * min(radio.latency.mean, to_seconds(schedule.records[-1]))
    # After losses, a sender's receivers hold different messages of it.
    held = (in_flight + links.degrees * max(radio.loss, lossy) / 2).sum()
    messages = 8 * size * held + links.matrix.nnz * (LINK_BYTES + 32 * in_flight.max())
    is_certain = isinstance(radio.latency, Constant) and not (lossy or radio.loss)
    has_streams = config.protocol.uses_routing() or not is_certain
    grid = domain.inside.size if isinstance(domain, Grid) else 0
    # With thermometers there are also the kriged map, and the errors of both.
    maps = 1 + (config.keyframes is not None) + 4 * kriges
    record = 8 * (config.evaluation.size + (grid if grid > domain.size else 0))
    frames = len(schedule.frames) * (maps + len(schedule.nodes))
    estimates_noise = getattr(config.settings, "covariance", None) == "estimated"
    expires = getattr(config.settings, "expiry", None) is not None
    state = size * (_MAPS_PER_NODE + estimates_noise * _MAPS_FOR_NOISE + expires)
    needs = _node_state(nodes, domain, 8 * state + has_streams * _STREAM_BYTES) | {
        "messages; shorten radio.latency, or have fewer links": messages,
        # Larger ones lie on disk.
        "records; raise record.every": maps * min(record * len(schedule.records), LARGE),
        "frames; lower record.frames, or list fewer record.nodes": record * frames,
        "kriging; lower nodes.count": kriges * (_KRIGING_BYTES + 24 * nodes**2),
    }
    return require_memory(needs)


def _message_values(nodes: int, domain: Domain, protocol: type[Protocol]) -> int:
    """Return the values in a node's message: a map, or a reading from every node."""
    return 3 * nodes if protocol.needs_thermometers else domain.size


def _node_state(nodes: int, domain: Domain, own_bytes: float) -> dict[str, float]:
    what = f"{counted(nodes, 'node')} with {counted(domain.size, domain.noun)} each"
    remedy = "raise site.cell or lower" if isinstance(domain, Grid) else "lower"
    return {f"{what}; {remedy} nodes.count": nodes * (_NODE_BYTES + own_bytes)}
