"""Builds the nodes' processors, clocks and batteries."""

import numpy as np

from wsnsim._core.arrays import Bools, NodeId
from wsnsim._core.settings import by_node
from wsnsim._core.streams import Purpose, stream
from wsnsim.energy.devices import PowerSource
from wsnsim.engine.timing import NodeTiming
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.schema.config import ScenarioConfig


def build_timing(sections: ScenarioConfig, ids: tuple[NodeId, ...]) -> NodeTiming:
    """Return the nodes' processing times."""
    timing = sections.timing
    speeds = by_node(timing.speed, "timing.speed", ids, stream(sections.seed, Purpose.SPEEDS))
    random = stream(sections.seed, Purpose.CLOCK_DRIFTS)
    drifts = by_node(sections.faults.clock_drift, "faults.clock_drift", ids, random) / 1e6
    return NodeTiming(timing.processing, speeds, timing.stagger, drifts)


def on_the_mains(sections: ScenarioConfig, problem: Problem, kind: str) -> Bools:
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
