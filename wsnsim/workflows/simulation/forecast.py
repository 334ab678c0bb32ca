"""Foretells a run's delivery and battery life, from a short trial of its network alone.

Routes, hidden senders, retries and queues all bear on both. So the start of the run is simulated
on the real link layer, and the rest is taken to go as the second half of that trial did.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import to_seconds, to_ticks
from wsnsim._core.time_text import DAY
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.faults import Faults, RandomFaultProcess
from wsnsim.engine.network import Network
from wsnsim.engine.simulation import run_network
from wsnsim.field.truth import GmrfField
from wsnsim.protocols.collection.readings import Collector
from wsnsim.scenario.build.deployment import Deployment
from wsnsim.workflows.simulation.work import receptions

_SETTLING_ROUNDS = 20
"""Rounds for nodes to learn their links. A round is an update interval or a longer wake period."""
_MOST_ROUNDS = 150
_USUAL_WORK, _MOST_WORK = 4e5, 3e6
"""In `receptions`."""
_MOST_KEYFRAMES = 10_000


class Forecast(NamedTuple):
    """None stands for a figure that is not known."""

    delivery: float | None = None
    """The share of the readings reported that reach a base, or else of the messages that arrive."""
    lifetime: float | None = None
    """The seconds until the first battery is empty."""


class NetworkTrial(NamedTuple):
    """What was delivered and offered by a trial's start and by its end, and each node's life."""

    at_start: np.ndarray
    at_end: np.ndarray
    lifetimes: Floats
    """In seconds, and NaN on the mains."""


def needs_forecast(config: SimulationConfig) -> bool:
    """Say whether a trial could tell anything: of readings, or of batteries that matter."""
    power = config.power
    has_batteries = power.runs_out or power.duty_cycle is not None or config.radio.sleeps
    return has_batteries or issubclass(config.protocol, Collector)


def forecast(deployment: Deployment) -> Forecast:
    """Return what a run will give, unless a trial that is long enough would be slow."""
    config, duration = deployment.config, deployment.config.schedule.end
    if not (end := _trial_length(deployment, duration)):
        return Forecast()
    trial = run_trial(config, end // 2, end)
    ahead = (trial.at_end - trial.at_start) * (duration - end) / (end - end // 2)
    delivered, offered = trial.at_end + ahead
    lifetime = float(np.nanmin(trial.lifetimes, initial=np.inf))
    return Forecast(
        min(float(delivered / offered), 1.0) if offered else None,
        lifetime if np.isfinite(lifetime) else None,
    )


def run_trial(config: SimulationConfig, start: int, end: int) -> NetworkTrial:
    """Run the network alone until the tick `end`. If the run goes on, it settled at `start`."""
    trial, collects = _with_steady_faults(config), issubclass(config.protocol, Collector)
    stages = run_network(without_needless_truth(trial), (start, end))
    at_start = _delivered_and_offered(network := next(stages), collects)
    for node in range(len(network.on)) if end < config.schedule.end else ():
        network.meter.settle(node)
    at_end = _delivered_and_offered(next(stages), collects)
    return NetworkTrial(at_start, at_end, network.meter.lifetimes())


def follows_the_field(config: SimulationConfig) -> bool:
    """Say whether what a built-in protocol sends depends on what it reads."""
    return getattr(config.settings, "report_on_change", None) is not None


def without_needless_truth(config: SimulationConfig) -> SimulationConfig:
    """Return the run in a field that stands still, if its nodes would send the same there."""
    if _needs_truth(config):
        return config
    return replace(config, truth=np.zeros_like(config.truth), keyframes=None)


def _needs_truth(config: SimulationConfig) -> bool:
    return follows_the_field(config) or not issubclass(config.protocol, Collector)


def _delivered_and_offered(network: Network, collects: bool) -> np.ndarray:
    if collects:
        readings = network.reading_counts()
        return np.array([readings["delivered"], readings["reported"]])
    traffic = network.link_layer.traffic()
    return traffic.delivered.sum() + np.array([0, sum(traffic.lost.values())])


def round_time(config: SimulationConfig) -> float:
    """Return the seconds of an update interval, or of a longer wake period."""
    duty_cycle = config.power.duty_cycle
    return max(config.facts.period, to_seconds(duty_cycle.period) if duty_cycle else 0)


def settling_time(deployment: Deployment) -> float:
    """Return the seconds in which nodes join the network and learn their routes."""
    config, interval = deployment.config, round_time(deployment.config)
    links, bases = config.topology.links.matrix, deployment.network.bases
    hops = csgraph.dijkstra(links, indices=bases, min_only=True)
    # A route spreads by a hop a round, and a reading comes back as slowly.
    routing = (_SETTLING_ROUNDS + 2 * hops[np.isfinite(hops)].max()) * interval
    return float(max(routing, config.radio.settling_time(interval)))


def _trial_length(deployment: Deployment, duration: int) -> int:
    """Return the ticks of a trial whose first half lets the network settle, or 0 for none."""
    config, work = deployment.config, receptions(deployment)
    interval, shortest = round_time(config), 2 * settling_time(deployment)
    affordable = min(_USUAL_WORK / work, _MOST_ROUNDS * interval)
    if follows_the_field(config) and config.keyframes:  # which needs a whole day
        affordable = max(affordable, min(2 * DAY, _MOST_WORK / work))
    seconds = min(max(shortest, affordable), to_seconds(duration))
    field = deployment.scenario.sections.field
    if _needs_truth(config) and isinstance(field, GmrfField):
        most = _MOST_KEYFRAMES / max(field.keyframes_in(1.0), 1e-300)
        if min(shortest, seconds) > most:
            return 0
        seconds = min(seconds, most)
    return min(to_ticks(seconds), duration) if seconds * work <= _MOST_WORK * (1 + 1e-9) else 0


def _with_steady_faults(config: SimulationConfig) -> SimulationConfig:
    """Keep only the faults that come and go at random, since a short trial samples no others."""
    outages, bursts = (
        tuple(each for each in faults if isinstance(each, RandomFaultProcess) and each.mean_length)
        for faults in (config.faults.outages, config.faults.bursts)
    )
    power = replace(config.power, runs_out=False)
    return replace(config, power=power, faults=Faults(outages=outages, bursts=bursts))
