"""A deployment as the theory sees it, and what is lost on the way."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.clock import LONGEST, to_ticks
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, round_down
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.field.sensing.base import Sensing
from wsnsim.field.sensing.sensor import Sensor
from wsnsim.protocols.gradient.sgd import starting_estimate
from wsnsim.scenario.build.deployment import Deployment
from wsnsim.theory.asynchrony import Clocks
from wsnsim.theory.moments import SgnSystem
from wsnsim.theory.sgn_dynamics import Coupling, gradients_by_block


def build_coupling(deployment: Deployment) -> Coupling:
    """Return how SGN ties the deployment's nodes. A protocol without a penalty does not."""
    penalty = getattr(deployment.config.settings, "penalty", 0.0)
    return Coupling(deployment.network.weights, deployment.network.hears, penalty)


def with_known_covariance(settings: Any) -> Any:
    """Return a protocol's settings as the theory takes them: with the covariance known."""
    return settings.model_copy(update={"covariance": "known"})


def sensors_at_start(deployment: Deployment, sensing: Sensing) -> Iterator[Sensor]:
    """Yield sensors that read as those of a run do at time 0."""
    config = deployment.config
    return sensing.sensors(
        FieldInterpolator.still(config.truth), np.zeros(1, np.int64), config.seed
    )


def starting_estimates(deployment: Deployment) -> Floats:
    """Return the estimate that each node starts from in a run, shape (nodes, values)."""
    config = deployment.config
    start = getattr(config.settings, "start", "random")
    if start != "first-reading":
        one = starting_estimate(None, config.facts.guess, start)
        return np.broadcast_to(one, (len(config.facts.ids), len(one)))
    sensors = sensors_at_start(deployment, config.sensing)
    return np.array([starting_estimate(sensor, config.facts.guess, start) for sensor in sensors])


def build_system(deployment: Deployment, passes: int) -> SgnSystem:
    """Return the deployment's linear system, or refuse one whose moments cannot be had.

    `passes` is how often its largest block is to be diagonalised.
    """
    config, network, kind = deployment.config, deployment.network, deployment.scenario.kind
    model = deployment.require_linear().blocks
    if kind not in {"sgn", "local"}:
        raise InputError(
            f'protocol.kind = "{kind}" has no exact moments; use sgn or local, or run it'
        )
    if (network.hears != network.hears.T).nnz:
        raise InputError("exact moments need two-way links; make them so, or run it")
    if config.settings.covariance == "estimated":
        limit = config.protocol.step_limit(with_known_covariance(config.settings), network) or 0
        if not (deployment.step or np.inf) < limit:
            raise InputError(
                "nodes that estimate their covariance would shorten their steps, which exact "
                f"moments cannot follow; run it, or give a protocol.step under "
                f"{round_down(limit):g}"
            )
    nodes, terms = len(network.weights), next(model()).design.shape[1]
    blocks, modes, records = network.size // terms, nodes * terms, len(config.schedule.records)
    cause = (
        f"{counted(nodes, 'node')} with {counted(network.size, deployment.metadata.domain.noun)}"
    )
    remedy = "use fewer nodes, cells, terms or records, or run it"
    limits.require_at_most(limits.MODES, modes, cause, "coupled unknowns", remedy)
    limits.require_at_most(
        limits.MODE_RECORDS, modes * records, cause, "unknowns × records", remedy
    )
    work = max(blocks, passes) * max(modes, 100) ** 2 * (modes + records + 1000)
    limits.require_at_most(
        limits.MOMENT_WORK, work, cause, "steps of work for exact moments", remedy
    )

    errors = (
        (starting_estimates(deployment) - config.truth)
        .reshape(nodes, blocks, terms)
        .transpose(1, 0, 2)
    )
    timing = config.timing
    clocks = Clocks.of(
        timing.processing,
        timing.speeds * (1 + timing.drifts),
        timing.stagger,
        deployment.require_linear().common_period,
    )
    coupling, fixed_point = build_coupling(deployment), None
    if next(model()).responses is not None:
        gradients = next(gradients_by_block(model(), config.truth))
        fixed_point = np.nan_to_num(coupling.fixed_point(gradients.curvature, gradients.forcing))
    return SgnSystem(
        lambda: gradients_by_block(model(), config.truth, fixed_point), errors, coupling, clocks
    )


def caveats(deployment: Deployment, system: SgnSystem) -> tuple[list[str], list[str]]:
    """Return what the moments approximate in this deployment, and what they leave out."""
    config, clocks, rows = (
        deployment.config,
        system.clocks,
        next(deployment.require_linear().blocks()),
    )
    radio, coupled = config.radio, system.coupling.penalty > 0 and deployment.network.hears.nnz > 0
    held = clocks.period > 1 and rows.responses is None and rows.loading.any()
    latency, loss = radio.latency, radio.loss
    longest = getattr(latency, "value", getattr(latency, "high", np.inf))
    settings, faults = config.settings, config.faults
    in_time = to_ticks(min(longest, LONGEST)) <= (clocks.round_ticks if clocks.lock_step else 0)
    approximates = {
        "clocks that are not in step": not clocks.lock_step,
        "a common_period that is not a whole number of updates": held
        and clocks.lock_step
        and clocks.period % 1,
        "the common noise of the first period, which the start has seen": held
        and config.settings.start == "first-reading",
        "the noise of mini-batches, as it is where the nodes settle": (
            rows.sampling_rate < 1
        ).any(),
    }
    leaves_out = {
        f"the latency of {latency.mean:g} s": coupled and not in_time,
        f"the loss of {loss:.3g}": coupled and loss > 0,
        f"what the {radio.settings.kind} radio delays or loses": coupled
        and config.topology.prr is not None,
        "the wait for a wake window": coupled and config.power.duty_cycle,
        "that messages are thinned, rounded or forgotten": coupled
        and (settings.send_every > 1 or settings.precision != "float64" or settings.timeout),
        "faults, and batteries that run out": faults.outages
        or faults.impair_links
        or np.isfinite(config.power.batteries).any(),
        "that nodes estimate their covariance": config.settings.covariance == "estimated",
    }
    return [*filter(approximates.get, approximates)], [*filter(leaves_out.get, leaves_out)]
