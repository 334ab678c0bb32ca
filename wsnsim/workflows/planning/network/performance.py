"""Predicts a network's battery life and delivery at any period, from short trials of its radio.

A trial runs the real routing and MAC, so each router pays for what it carries. Between the periods
of two trials, each node's drain and the share that is lost are taken to be linear in the traffic.
"""

import math
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import to_ticks
from wsnsim._core.monitor import Monitor
from wsnsim._core.streams import Purpose, stream
from wsnsim._core.time_text import DAY
from wsnsim.engine.config import SimulationConfig
from wsnsim.placement.constraints import Layout
from wsnsim.scenario.build.deployment import Deployment
from wsnsim.scenario.build.nodes import build_topology
from wsnsim.scenario.build.protocol import offered_load
from wsnsim.workflows.planning.export import deploy_layout
from wsnsim.workflows.planning.network.settings import steady
from wsnsim.workflows.planning.problem import DesignProblem
from wsnsim.workflows.simulation.forecast import follows_the_field, round_time, run_trial

_STEP = 8.0
"""Trials are at the problem's own period times the powers of this."""
_BUILDS = 20
"""Where shadowing differs, the middle one and the second worst of so many builds are tried."""
_SETTLING_ROUNDS, _ROUNDS = 6, 20
_MOST_READINGS = 20_000
"""In a trial of a protocol that reports only changes, which would best last a day."""
_NETWORK_STREAM = 64


class Performance(NamedTuple):
    """What to expect of a network at one period."""

    lifetimes: Floats
    """The seconds that each node's battery lasts in its worst build. Infinite on the mains."""
    delivery: float
    is_overloaded: bool
    """Whether the traffic is more than the channel, the schedule or the duty cycle allows."""

    @property
    def lifetime(self) -> float:
        return float(self.lifetimes.min())


class NetworkModel:
    """The performance of a layout under a problem's radio settings."""

    def __init__(self, problem: DesignProblem, layout: Layout, monitor: Monitor) -> None:
        self.problem, self.layout, self._monitor = problem, layout, monitor
        self._reference = problem.scenario.sections.timing.processing.mean
        self._trials = cache(self._run_trials)
        self.at = cache(self._predict)
        """Gives the `Performance` at a mean period in seconds."""

    def _predict(self, period: float) -> Performance:
        step = round(math.log(period / self._reference, _STEP), 9)
        busy, quiet = math.floor(step), math.ceil(step)
        if self._is_overloaded(self._reference * _STEP**busy):  # where nothing is linear
            (drains, delivery), share = self._trials(period), 0.0
        else:
            drains, delivery = self._trials(self._reference * _STEP**busy)
            share = (1 - _STEP ** (busy - step)) / (1 - 1 / _STEP)
        if share:
            least_drains, most_delivery = self._trials(self._reference * _STEP**quiet)
            drains = drains + share * (least_drains - drains)
            delivery += share * (most_delivery - delivery)
        with np.errstate(divide="ignore"):
            lifetimes = np.minimum(1 / drains, self._deployment.config.power.shelf_life)
        on_mains = np.isnan(self._deployment.config.power.batteries)
        lifetimes[on_mains] = math.inf
        return Performance(lifetimes, delivery, self._is_overloaded(period))

    @cached_property
    def _deployment(self) -> Deployment:
        scenario = self.problem.scenario.with_keys({"prior.estimator": "snapshot"})
        return deploy_layout(replace(self.problem, scenario=scenario), self.layout).deployment

    @cached_property
    def _builds(self) -> list[SimulationConfig]:
        """The network on seeds that no run of the plan has."""
        deployment, builds = self._deployment, []
        config, radio = deployment.config, deployment.config.radio
        random = stream(config.seed, Purpose.PLACEMENT, _NETWORK_STREAM)
        varies = self.problem.constraints.links.shadowing > 0
        for seed in random.integers(2**63, size=_BUILDS if varies else 1).tolist():
            if radio.propagation:
                radio = replace(radio, propagation=replace(radio.propagation, seed=seed))
            topology = build_topology(deployment.scenario, deployment.metadata.nodes, radio)
            builds.append(replace(config, seed=seed, radio=radio, topology=topology))
        if not varies:
            return builds
        builds.sort(key=lambda each: (-each.topology.links.components, _weakest_signal(each)))
        return [builds[_BUILDS // 2], builds[1]]

    def _is_overloaded(self, period: float) -> bool:
        """Say whether the radio warns of something that a far longer period would cure."""
        config, network = self._deployment.config, self._deployment.network
        loads = (offered_load(_at_period(config, each), network) for each in (period, 1e4 * period))
        busy, idle = (len(load.warnings) if load else 0 for load in loads)
        return busy > idle

    def _run_trials(self, period: float) -> tuple[Floats, float]:
        """Return the share of each battery that a second takes, and the delivery, at the worst."""
        drains, deliveries = [], []
        for build in self._builds:
            self._monitor.checkpoint(0)
            config = _at_period(build, period)
            interval = round_time(config)
            start = max(_SETTLING_ROUNDS * interval, config.radio.settling_time(interval))
            seconds = _ROUNDS * interval
            if follows_the_field(config):
                seconds = max(seconds, min(DAY, _MOST_READINGS / config.timing.rates.sum()))
            end = to_ticks(start + seconds)
            schedule = replace(config.schedule, records=np.array([0, 2 * end]))
            power = replace(config.power, shelf_life=math.inf)
            trial = run_trial(replace(config, schedule=schedule, power=power), to_ticks(start), end)
            delivered, offered = trial.at_end - trial.at_start
            drains.append(np.nan_to_num(1 / trial.lifetimes))
            deliveries.append(min(delivered / offered, 1.0) if offered else 1.0)
        return np.max(drains, axis=0), float(min(deliveries))


def _weakest_signal(config: SimulationConfig) -> float:
    """Return the mW at which the node that is worst off reaches its best router."""
    powers: Any = config.topology.powers
    routers, bases = np.broadcast_arrays(config.radio.routers, config.radio.bases)
    return float(powers.toarray()[~bases][:, routers].max(axis=1).min(initial=np.inf))


def _at_period(config: SimulationConfig, period: float) -> SimulationConfig:
    """Return a run whose nodes report steadily, so that a short one has the mean traffic."""
    timing = replace(config.timing, processing=steady(period))
    facts = replace(config.facts, period=float(1 / timing.rates.min()))
    return replace(config, timing=timing, facts=facts)
