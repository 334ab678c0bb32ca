"""What share of a run's readings will reach the base, from a short trial of its traffic alone.

Routes, hidden senders, retries and queues all bear on that, so the engine itself is the model.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csgraph

from wsnsim._core.clock import to_seconds, to_ticks
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.faults import Faults, RandomFaultProcess
from wsnsim.engine.simulation import count_readings
from wsnsim.scenario.build.deployment import Deployment

_SETTLING_ROUNDS = 20
"""In which nodes learn their links. A round is an update interval, or a wake period if longer."""
_MOST_ROUNDS = 150
_FRAME_WORK = 10
"""Work is counted in frames heard, and sending one takes as long as this many."""
_USUAL_WORK, _MOST_WORK = 4e5, 3e6


@dataclass(frozen=True)
class Forecast:
    """Shares of the readings that nodes report in the whole run."""

    delivered: float
    superseded: float


def forecast_delivery(deployment: Deployment) -> Forecast | None:
    """Try the start of a run, and take the rest to go as the second half of the trial did.

    Returns None if no reading is reported, or if a trial that is long enough would be slow.
    """
    config, duration = deployment.config, int(deployment.config.schedule.records[-1])
    if not (end := _trial_length(deployment, duration)):
        return None
    halfway, counts = count_readings(_with_steady_faults(config), (end // 2, end))
    rest = (duration - end) / (end - end // 2)
    reported, delivered, superseded = (
        counts[name] + rest * (counts[name] - halfway[name])
        for name in ("reported", "delivered", "superseded")
    )
    return Forecast(min(delivered / reported, 1.0), superseded / reported) if reported else None


def _trial_length(deployment: Deployment, duration: int) -> int:
    """Return the ticks of a trial whose first half lets the network settle, or 0 for none."""
    config, network, traffic = deployment.config, deployment.network, deployment.traffic
    if traffic is None:
        return 0
    duty_cycle = config.power.duty_cycle
    interval = max(config.facts.period, to_seconds(duty_cycle.period) if duty_cycle else 0)
    hops = csgraph.shortest_path(
        config.topology.links.matrix, unweighted=True, indices=network.base
    )
    # A route spreads by a hop a round, and a reading comes back as slowly.
    shortest = 2 * (_SETTLING_ROUNDS + 2 * hops[np.isfinite(hops)].max()) * interval
    work = float(traffic.frames @ (config.topology.audible.degrees + _FRAME_WORK))
    seconds = min(
        max(shortest, min(_USUAL_WORK / work, _MOST_ROUNDS * interval)), to_seconds(duration)
    )
    return min(to_ticks(seconds), duration) if seconds * work <= _MOST_WORK else 0


def _with_steady_faults(config: SimulationConfig) -> SimulationConfig:
    """Keep only the faults that come and go at random, as a trial is a fair sample of no other."""
    outages, bursts = (
        tuple(fault for fault in faults if isinstance(fault, RandomFaultProcess) and fault.length)
        for faults in (config.faults.outages, config.faults.bursts)
    )
    power = replace(config.power, batteries=np.full_like(config.power.batteries, np.inf))
    return replace(config, power=power, faults=Faults(outages=outages, bursts=bursts))
