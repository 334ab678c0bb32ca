"""Predicts a deployment's errors without running it."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.limits import require_memory
from wsnsim._core.monitor import Monitor
from wsnsim._core.settings import LARGEST, SMALLEST
from wsnsim.results.prediction import Prediction
from wsnsim.results.storage.summary import finite, provenance_of
from wsnsim.scenario.build.deployment import Deployment
from wsnsim.scenario.loading import input_paths
from wsnsim.theory import tuning
from wsnsim.theory.bounds import Columns, check_bounds
from wsnsim.theory.centralised import Centralised
from wsnsim.theory.moments import SgnSystem
from wsnsim.theory.tuning import horizon, rounds_to_reach
from wsnsim.workflows.prediction.linearise import build_system, caveats, with_known_covariance
from wsnsim.workflows.simulation.running import centralised_rounds

_HORIZON = horizon(1.1)


class PredictionProblem(NamedTuple):
    """A deployment whose moments can be had, and the ensemble error to tune it for, if any."""

    deployment: Deployment
    system: SgnSystem
    target: float | None
    provenance: dict[str, Any]
    """The start of the summary, with the fingerprint of the inputs."""


def prepare_prediction(deployment: Deployment, target: float | None) -> PredictionProblem:
    """Refuse, before any work, what cannot be predicted."""
    if target is not None and not SMALLEST <= target <= LARGEST:
        raise InputError(
            f"the target error is {target:g}; give an ensemble error of {SMALLEST:g} or more"
        )
    with error_context(deployment.scenario.origin):
        system = build_system(deployment, passes=tuning.SEARCHES if target else 1)
        modes = system.errors[0].size
        cause = f"{modes:,} coupled unknowns; lower nodes.count, or have fewer terms"
        require_memory({cause: 90 * modes**2}, "the prediction")  # about 11 such matrices
    provenance = provenance_of(deployment.metadata.scenario, *deployment.inputs.values(), target)
    return PredictionProblem(deployment, system, target, provenance)


def predict_errors(problem: PredictionProblem, monitor: Monitor) -> Prediction:
    """Work out the moments and bounds, and for a target error the best step and penalty."""
    deployment, system, target, provenance = problem
    config, step, share = deployment.config, deployment.config.settings.step, 0.3 if target else 1.0
    ticks = np.union1d(config.schedule.records, config.schedule.frames)
    times = np.append(ticks / TICKS_PER_SECOND, np.inf)
    # On small matrices, more threads double the CPU time and save none.
    with threadpool_limits(1 if system.errors[0].size < 1_000 else None):
        columns, errors = _moments(system, step, ticks, bool(target), monitor.part(0, share))
        advice = target and _tune(deployment, system, target, errors, monitor.part(share, 1))
    learner = Centralised.of(deployment.require_linear().blocks(), config.truth)
    columns |= _centralised_errors(deployment, system, learner, ticks)
    gamma = float(config.timing.rates.mean())
    bounds, verdicts, constants = check_bounds(system, learner, step, gamma, times, columns)
    curves = pd.DataFrame({"time": times, **columns, **bounds})[:-1]
    curves = curves.replace([np.inf, -np.inf], np.nan)
    approximates, leaves_out = caveats(deployment, system)
    summary = provenance | {
        "protocol": deployment.scenario.kind,
        "step": step,
        "penalty": system.coupling.penalty,
        "unit": deployment.metadata.domain.unit,
        "exact": not (approximates or leaves_out),
        "approximates": approximates,
        "leaves_out": leaves_out,
        "end": {name: finite(values[-2]) for name, values in columns.items()},
        "long_run": {name: finite(values[-1]) for name, values in columns.items()},
        "constants": constants,
        "bounds": verdicts,
        "target": advice,
        "warnings": list(deployment.metadata.warnings),
        "scenario": deployment.metadata.scenario,
    }
    table = curves[np.isin(ticks, config.schedule.records)].reset_index(drop=True)
    return Prediction(table, summary, curves, sources=tuple(input_paths(deployment.scenario)))


def _moments(
    system: SgnSystem, step: float, ticks: Ints, on_horizon: bool, monitor: Monitor
) -> tuple[Columns, Floats]:
    """Return the moments at `ticks` and in the long run, and if asked the error at `_HORIZON`."""
    rounds = np.append(system.clocks.rounds(ticks), np.inf)
    elapsed = np.append(ticks / system.clocks.round_ticks, np.inf)
    discrete, continuous = np.zeros((2, 2, len(rounds)))
    horizon_errors = np.zeros(len(_HORIZON))
    with np.errstate(over="ignore", invalid="ignore"):
        for index, modes in enumerate(system.modes()):
            discrete += modes.discrete(step, rounds)
            continuous += modes.continuous(step, elapsed)
            if on_horizon:
                horizon_errors += modes.discrete(step, _HORIZON, forms=1)[0]
            if step * modes.rates[-1] >= 2:
                discrete[:, -1] = horizon_errors[-1] = np.nan
            monitor.checkpoint((index + 1) / len(system.errors))
        discrete[discrete > 1e300] = np.nan  # of an unstable step
        (u, v), (u_limit, v_limit) = _separate(discrete), _separate(continuous)
        columns = {"consistency": u, "regularity": v, "ensemble_error": np.sqrt(2 * u)}
        columns |= {"consistency_continuous": u_limit, "regularity_continuous": v_limit}
        return columns, np.sqrt(2 * np.maximum(horizon_errors, 0))


def _separate(moments: Floats) -> tuple[Floats, Floats]:
    """Turn U and U + V into U and V, taking a V that is lost in the rounding of the sum as 0."""
    consistency, total = np.maximum(moments, 0)
    regularity = total - consistency
    return consistency, np.where(regularity < 1e-13 * total, 0.0, regularity)


def _centralised_errors(
    deployment: Deployment, system: SgnSystem, learner: Centralised, ticks: Ints
) -> Columns:
    """Return half the mean squared error of centralised SGD and of GLS, to compare with U."""
    weights = system.coupling.weights
    start = np.tensordot(weights / weights.sum(), system.errors, (0, 1))
    rounds = np.append(centralised_rounds(deployment, ticks), np.inf)
    step = learner.stable_step(deployment.config.settings.step)
    return {
        "centralised_sgd": learner.sgd_error(start, step, rounds) ** 2 / 2,
        "centralised_gls": learner.gls_error(rounds) ** 2 / 2,
    }


def _tune(
    deployment: Deployment, system: SgnSystem, target: float, errors: Floats, monitor: Monitor
) -> dict[str, Any]:
    """Return when the scenario reaches `target`, and the settings that would do so soonest.

    `errors` are its ensemble errors after the rounds of `_HORIZON`.
    """
    protocol, network = deployment.config.protocol, deployment.network
    settings = with_known_covariance(deployment.config.settings)

    def step_limit(penalty: float) -> float:
        changed = settings.model_copy(update={"penalty": penalty})
        return protocol.step_limit(changed, network) or math.inf

    def seconds(rounds: float | None) -> float | None:
        return None if rounds is None else system.clocks.seconds(rounds)

    degree = (network.hears @ network.weights).mean() if deployment.scenario.kind == "sgn" else 0
    typical = network.curvatures.mean() / degree if degree else 0
    best = tuning.tune(system, target, step_limit, typical, monitor)
    rounds = rounds_to_reach(target, _HORIZON, errors)
    if rounds is not None and (best.rounds is None or rounds < best.rounds):
        given = deployment.config.settings.step, system.coupling.penalty
        if given[0] < step_limit(given[1]):
            best = tuning.Tuning(*given, rounds, float(errors[-1]))
    return {
        "error": target,
        "time": seconds(rounds),
        "recommended": {
            "step": best.step,
            "penalty": best.penalty,
            "time": seconds(best.rounds),
            "long_run_error": best.long_run,
        },
    }
