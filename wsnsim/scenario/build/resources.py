"""Estimates the links, events and memory of a run, and refuses one that is too large."""

from typing import Any

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.clock import to_seconds
from wsnsim._core.format import counted
from wsnsim._core.limits import require_memory
from wsnsim.engine.config import NodeTiming, RecordSchedule
from wsnsim.engine.interface import Protocol
from wsnsim.geometry.layouts import scattered
from wsnsim.geometry.site import Site
from wsnsim.radio.base import Radio
from wsnsim.radio.propagation.neighbours import FEW_NODES, LINK_BYTES, SAMPLE
from wsnsim.results.runs.metadata import Domain, Grid
from wsnsim.scenario.build.hardware import build_timing
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.schema.config import ScenarioConfig

_NODE = 7e3
"""A node's objects and random streams."""
_KRIGING = 200e6
"""The maps that are being drawn."""
_MAPS_A_NODE = 4
"""Its estimate, precision and exposure, and its newest message."""
_MAPS_FOR_NOISE = 16
"""What a node keeps to estimate its noise."""


def require_few_links(radio: Radio, site: Site, count: int, points: Floats | None) -> None:
    """Refuse too many links, judging by the nodes' `points` or else by a sample of the site."""
    if count > FEW_NODES:
        if points is None:
            points = scattered(site, min(SAMPLE, count), np.random.default_rng(0))
        radio.require_few_links(count, points)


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


def require_room(nodes: int, domain: Domain, protocol: type[Protocol]) -> None:
    """Refuse nodes whose state alone is too large, before any is placed."""
    require_memory(
        _node_state(nodes, domain, _message_values(nodes, domain, protocol) * _MAPS_A_NODE)
    )


def estimate_memory(
    problem: Problem,
    protocol: type[Protocol],
    settings: Any,
    timing: NodeTiming,
    schedule: RecordSchedule,
) -> float:
    """Return the bytes that a run would need. A user's protocol may need more or less."""
    nodes, domain = len(problem.nodes), problem.domain
    size = _message_values(nodes, domain, protocol)
    estimates_noise = getattr(settings, "covariance", None) == "estimated"
    links, lossy = problem.topology.audible, problem.topology.prr is not None
    latency, loss = problem.radio.latency.mean, problem.radio.loss
    in_flight = timing.rates * min(latency, to_seconds(schedule.records[-1]))
    # After losses, a sender's receivers hold different messages of it.
    held = (in_flight + links.degrees * max(loss, lossy) / 2).sum()
    messages = 8 * size * held + links.matrix.nnz * (LINK_BYTES + 32 * in_flight.max())
    grid = domain.inside.size if isinstance(domain, Grid) else 0
    # With thermometers there are also the kriged map, and the errors of both.
    maps = 1 + (problem.keyframes is not None) + 4 * (problem.kriging is not None)
    record = 8 * (problem.evaluation.size + (grid if grid > domain.size else 0))
    frames = len(schedule.frames) * (maps + len(schedule.nodes))
    expires = getattr(settings, "expiry", None) is not None
    return require_memory(
        _node_state(
            nodes, domain, size * (_MAPS_A_NODE + estimates_noise * _MAPS_FOR_NOISE + expires)
        )
        | {
            "messages; shorten radio.latency, or have fewer links": messages,
            "records; raise record.every": record * maps * len(schedule.records),
            "frames; lower record.frames, or list fewer record.nodes": record * frames,
            "kriging; lower nodes.count": _KRIGING + 24 * nodes**2 if problem.kriging else 0,
        }
    )


def _message_values(nodes: int, domain: Domain, protocol: type[Protocol]) -> int:
    """Return the values in a node's message: a map, or a reading from every node."""
    return 3 * nodes if protocol.needs_thermometers else domain.size


def _node_state(nodes: int, domain: Domain, values: int) -> dict[str, float]:
    what = f"{counted(nodes, 'node')} with {counted(domain.size, domain.noun)} each"
    remedy = "raise site.cell or lower" if isinstance(domain, Grid) else "lower"
    return {f"{what}; {remedy} nodes.count": nodes * (_NODE + 8 * values)}
