"""Builds the nodes' power supplies and their faults."""

import numpy as np
import shapely

from wsnsim._core.arrays import Bools, Ints
from wsnsim._core.clock import to_ticks
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.settings import by_node, known_ids
from wsnsim._core.streams import Purpose, stream
from wsnsim.energy.devices import PowerSource
from wsnsim.engine.faults import Fault, FaultInterval, Faults, RandomFaultProcess
from wsnsim.geometry.site import require_valid
from wsnsim.io.geo.outline import read_area
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.faults import Episode


def mains_powered(sections: ScenarioConfig, problem: Problem, kind: str) -> Bools:
    """Say which nodes have no battery and no random failures.

    That is the base station, if it collects readings or if the user has named it.
    """
    base = problem.nodes.row(problem.base)
    named = sections.nodes.base is not None or problem.nodes.has_role("base")[base]
    return (np.arange(len(problem.nodes)) == base) & (kind == "sink" or named)


def build_power(sections: ScenarioConfig, problem: Problem, mains: Bools) -> PowerSource:
    """Return each node's draw and battery."""
    energy, ids, batteries = sections.energy, problem.nodes.ids, np.full(len(mains), np.inf)
    if energy.battery is not None:
        random = stream(sections.seed, Purpose.BATTERIES)
        batteries[~mains] = by_node(energy.battery, "energy.battery", ids, random)[~mains]
    watts = energy.watts(np.broadcast_to(problem.radio.tx_power, len(ids)))
    return PowerSource(watts, batteries, mains, energy.duty_cycle)


def build_faults(sections: ScenarioConfig, problem: Problem, mains: Bools) -> Faults:
    """Return the faults, with nodes by index and times in ticks."""
    keys = sections.faults

    def interval(key: str, episode: Episode, strength: float, until: float | None) -> Fault:
        nodes, end = _nodes(episode, key, problem), None if until is None else to_ticks(until)
        return FaultInterval(nodes, to_ticks(episode.at), end, strength)

    outages, bursts = [], []
    for k, failure in enumerate(keys.failures):
        until = failure.at if failure.reboot and failure.until is None else failure.until
        outages.append(interval(f"faults.failures[{k}]", failure, failure.reboot, until))
    for k, burst in enumerate(keys.bursts):
        bursts.append(interval(f"faults.bursts[{k}]", burst, burst.loss, burst.until))
    cuts = [interval(f"faults.cuts[{k}]", cut, 0, cut.until) for k, cut in enumerate(keys.cuts)]
    if keys.mean_uptime:
        nodes = np.flatnonzero(~mains)
        outages.append(RandomFaultProcess(nodes, keys.mean_uptime, keys.downtime, keys.reboot))
    if keys.burst_gap:
        nodes = np.arange(len(mains))
        bursts.append(RandomFaultProcess(nodes, keys.burst_gap, keys.burst_length, keys.burst_loss))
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
