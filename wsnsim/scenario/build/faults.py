"""Builds what the nodes have to put up with: their faults and their batteries."""

import numpy as np
import shapely

from wsnsim._core.arrays import Bools, Ints
from wsnsim._core.clock import to_ticks
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.per_node import by_node, known_ids
from wsnsim._core.streams import Purpose, stream
from wsnsim.energy.devices import PowerSource
from wsnsim.engine.faults import FaultInterval, Faults, RandomFaultProcess
from wsnsim.geometry.site import require_valid
from wsnsim.io.geo.outline import read_area
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.faults import Episode


def on_the_mains(sections: ScenarioConfig, problem: Problem, kind: str) -> Bools:
    """Say which node is a base station in earnest. It has no battery, and no random failures."""
    base = problem.nodes.row(problem.base)
    in_earnest = (
        kind == "sink" or sections.nodes.base is not None or problem.nodes.has_role("base")[base]
    )
    return (np.arange(len(problem.nodes)) == base) & bool(in_earnest)


def build_power(sections: ScenarioConfig, problem: Problem, mains: Bools) -> PowerSource:
    """Return each node's draw and battery."""
    energy, batteries = sections.energy, np.full(len(mains), np.inf)
    if energy.battery is not None:
        random = stream(sections.seed, Purpose.BATTERIES)
        batteries[~mains] = by_node(energy.battery, "energy.battery", problem.nodes.ids, random)[
            ~mains
        ]
    return PowerSource(energy.watts(problem.tx_power), batteries, mains, energy.duty_cycle)


def faults_of(sections: ScenarioConfig, problem: Problem, mains: Bools) -> Faults:
    """Return the faults, with nodes by index and times in ticks."""
    keys = sections.faults

    def fault(
        key: str, index: int, episode: Episode, strength: float, until: float | None
    ) -> FaultInterval:
        nodes = _nodes(episode, f"faults.{key}[{index}]", problem)
        return FaultInterval(
            nodes, to_ticks(episode.at), None if until is None else to_ticks(until), strength
        )

    outages: list[FaultInterval | RandomFaultProcess] = [
        fault(
            "failures",
            k,
            each,
            each.reboot,
            each.at if each.reboot and each.until is None else each.until,
        )
        for k, each in enumerate(keys.failures)
    ]
    bursts: list[FaultInterval | RandomFaultProcess] = [
        fault("bursts", k, each, each.loss, each.until) for k, each in enumerate(keys.bursts)
    ]
    if keys.mean_uptime:
        spec = RandomFaultProcess(
            np.flatnonzero(~mains), keys.mean_uptime, keys.downtime, keys.reboot
        )
        outages.append(spec)
    if keys.burst_gap:
        spec = RandomFaultProcess(
            np.arange(len(mains)), keys.burst_gap, keys.burst_length, keys.burst_loss
        )
        bursts.append(spec)
    cuts = (fault("cuts", k, each, 0, each.until) for k, each in enumerate(keys.cuts))
    return Faults(tuple(outages), tuple(cuts), tuple(bursts))


def _nodes(episode: Episode, key: str, problem: Problem) -> Ints:
    if episode.nodes is not None:
        names = set(known_ids(episode.nodes, f"{key}.nodes", problem.nodes.ids))
        return np.flatnonzero([name in names for name in problem.nodes.ids])
    if episode.area is None:
        return np.arange(len(problem.nodes))
    with error_context(f"{key}.area"):
        if problem.nodes.points is None:
            raise InputError("there is no map; list the nodes instead")
        require_valid(area := read_area(episode.area, problem.projection))
        inside = np.flatnonzero(shapely.intersects_xy(area, *problem.nodes.positions.T))
        if not len(inside):
            raise InputError("no node is in it; check its corners, which are in the site's metres")
    return inside
