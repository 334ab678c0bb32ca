"""Estimates the memory that a run needs, and refuses one that this machine cannot hold."""

from typing import Any

from wsnsim._core.clock import to_seconds
from wsnsim._core.format import counted
from wsnsim._core.memory import require_memory
from wsnsim.engine.config import RecordSchedule
from wsnsim.engine.protocol import Protocol
from wsnsim.engine.timing import NodeTiming
from wsnsim.radio.ideal.base import IdealRadio
from wsnsim.radio.ieee802154.radio import Ieee802154
from wsnsim.results.runs.metadata import Domain, Grid
from wsnsim.scenario.build.problem import Problem

_NODE = 7e3
"""A node's objects and random streams."""
LINK = 400
"""Each way."""
_KRIGING = 200e6
"""The maps that are being drawn."""
_MAPS_A_NODE = 4
"""Its estimate, precision and exposure, and its newest message."""
_MAPS_A_WINDOW = 16
"""What a node keeps to estimate its noise."""


def require_room(nodes: int, domain: Domain, protocol: type[Protocol]) -> None:
    """Refuse nodes whose state alone is too large, before any is placed."""
    require_memory(_state(nodes, domain, _held(nodes, domain, protocol) * _MAPS_A_NODE))


def estimate_memory(
    problem: Problem,
    protocol: type[Protocol],
    settings: Any,
    timing: NodeTiming,
    radio: IdealRadio | Ieee802154,
    schedule: RecordSchedule,
) -> float:
    """Return the bytes that a run would need. A user's protocol may need more or less."""
    nodes, domain = len(problem.nodes), problem.domain
    size = _held(nodes, domain, protocol)
    windows = getattr(settings, "covariance", None) == "estimated"
    links, lossy = problem.topology.audible, problem.topology.prr is not None
    latency, loss = (radio.latency.mean, radio.loss) if isinstance(radio, IdealRadio) else (0, 0)
    flying = timing.rates * min(latency, to_seconds(schedule.records[-1]))
    # After losses, a sender's receivers hold different messages of it.
    held = (flying + links.degrees * max(loss, lossy) / 2).sum()
    messages = 8 * size * held + links.matrix.nnz * (LINK + 32 * flying.max())
    grid = domain.inside.size if isinstance(domain, Grid) else 0
    # With thermometers there are also the kriged map, and the errors of both.
    maps = 1 + (problem.keyframes is not None) + 4 * (problem.kriging is not None)
    record = 8 * (problem.evaluation.size + (grid if grid > domain.size else 0))
    frames = len(schedule.frames) * (maps + len(schedule.nodes))
    gaps = getattr(settings, "expiry", None) is not None
    return require_memory(
        _state(nodes, domain, size * (_MAPS_A_NODE + windows * _MAPS_A_WINDOW + gaps))
        | {
            "messages; shorten radio.latency, or have fewer links": messages,
            "records; raise record.every": record * maps * len(schedule.records),
            "frames; lower record.frames, or list fewer record.nodes": record * frames,
            "kriging; lower nodes.count": _KRIGING + 24 * nodes**2 if problem.kriging else 0,
        }
    )


def _held(nodes: int, domain: Domain, protocol: type[Protocol]) -> int:
    """Return the values in a node's message: a map, or a reading from every node."""
    return 3 * nodes if protocol.needs_thermometers else domain.size


def _state(nodes: int, domain: Domain, values: int) -> dict[str, float]:
    what = f"{counted(nodes, 'node')} with {counted(domain.size, domain.noun)} each"
    remedy = "raise site.cell or lower" if isinstance(domain, Grid) else "lower"
    return {f"{what}; {remedy} nodes.count": nodes * (_NODE + 8 * values)}
