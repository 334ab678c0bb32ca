"""The work of a run, counted from its settings.

It decides how long a trial may be. It is counted and not timed, so that a seed gives one answer.
"""

import math

from wsnsim.engine.config import SimulationConfig
from wsnsim.field.truth import GmrfField
from wsnsim.scenario.build.deployment import Deployment

_FRAME_WORK = 10
"""Sending a frame takes as long as hearing this many."""
_VALUES_FOR_A_FRAME = 500
"""An update of a map with this many values takes as long as hearing a frame."""


def receptions(deployment: Deployment) -> float:
    """Return the work of a second of the network alone, in frames heard.

    It is more cautious than `run_work` where every node hears many others.
    """
    config, traffic, rates = deployment.config, deployment.traffic, deployment.config.timing.rates
    frames = traffic.frames if traffic else rates
    values = 0 if config.protocol.needs_thermometers else deployment.network.size
    work = float(frames @ (config.topology.audible.degrees + _FRAME_WORK))
    return work + rates.sum() * (1 + values / _VALUES_FOR_A_FRAME)


def run_work(deployment: Deployment) -> tuple[float, float, float]:
    """Estimate the work of a simulated second, of taking the error once, and of the set-up.

    A unit is about a microsecond.
    """
    config, nodes = deployment.config, len(deployment.metadata.nodes)
    per_second = _network_work(deployment) + _field_work(deployment)
    maps = 1 if config.protocol.uses_routing() else nodes
    values = config.evaluation.size * nodes
    per_score = 300 + maps * (100 + nodes**2 / 500) + values * (maps + 5) / 10_000
    if _has_filter(config):
        per_score += maps * (600 + nodes**3 / 300)
        per_second += config.timing.rates.sum() * maps * (0.5 + nodes**2 / 3_000)
    files = sum(len(content) for content in deployment.inputs.values())
    return per_second, per_score, 60_000 + files / 30 + values / 5


def _has_filter(config: SimulationConfig) -> bool:
    return bool(config.facts.kriging and config.facts.kriging.model.dynamics)


def _network_work(deployment: Deployment) -> float:
    """Estimate the work of a second's updates and frames."""
    config, traffic = deployment.config, deployment.traffic
    updates = float(config.timing.rates.sum())
    degree = float(config.topology.audible.degrees.mean())
    frames = float(traffic.frames.sum()) if traffic else updates
    sent = traffic.bytes if traffic else 100 * updates
    work = 30 * updates + sent * degree / 1_000
    work += 40 * frames if config.protocol.uses_routing() else updates * degree
    if config.topology.powers is not None:
        work += frames * (60 + degree / 2)
    return work + config.radio.idle_frame_rate * len(config.timing.rates) * (1 + degree / 25)


def _field_work(deployment: Deployment) -> float:
    """Estimate the work of drawing a second of the truth, for the run and for its control."""
    sections, cells = deployment.scenario.sections, deployment.config.evaluation.values
    if not isinstance(field := sections.field, GmrfField):
        return 0.0
    layers, cell = max(len(sections.site.layers or ()), 1), sections.site.cell or 1
    side = math.sqrt(cells / layers) + 3 * field.correlation_length / cell
    draws = bool(field.correlation_time) * (25 if sections.site.layers else 1)
    each = 100 + draws * (20 + side**2 / 50) + sections.alarm.has_limits * (300 + cells / 5)
    return field.keyframes_in(1.0) * each
