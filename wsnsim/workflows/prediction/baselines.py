"""What SGN is measured against: centralised GLS, centralised SGD, and its own fixed point."""

from dataclasses import replace

import numpy as np
import xarray as xr

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.streams import Purpose, stream
from wsnsim.field.sensing.linear import LinearSensing
from wsnsim.results.storage.variables import Entries
from wsnsim.scenario.build.deployment import Deployment
from wsnsim.theory.centralised import Centralised, gls
from wsnsim.theory.moments import gradients_by_block
from wsnsim.workflows.prediction.linearise import (
    build_coupling,
    sensors_at_start,
    starting_estimates,
)
from wsnsim.workflows.simulation.running import centralised_rounds


def compute_baselines(deployment: Deployment, level: float) -> xr.Dataset:
    """Return the baselines for the fixed data set, or for one reading of all rows at time 0."""
    if not 0 < level < 1:
        raise InputError(f"`level` = {level:g} is not between 0 and 1; for 95% intervals give 0.95")
    if deployment.scenario.kind not in {"sgn", "local"}:
        raise InputError(
            'the yardsticks take a step and a penalty from protocol.kind = "sgn" or "local"'
        )
    config, metadata, sensing = deployment.config, deployment.metadata, deployment.require_linear()
    coupling, readings = build_coupling(deployment), _readings(deployment)
    known = not isinstance(sensing, LinearSensing) or sensing.model.noise is not None
    fits, fixed_points, done = [], [], 0
    for model in sensing.blocks():
        responses = readings.reshape(len(model.node), -1)[:, done : done + model.loading.shape[1]]
        done += responses.shape[1]
        fit = gls(model, responses, known_scale=known)
        fits.append(np.stack([fit.estimate.ravel(), fit.half_widths(level).ravel()]))
        for loading, column in zip(model.loading.T, responses.T, strict=True):
            block = replace(model, loading=loading[:, None], responses=column)
            gradients = next(gradients_by_block([block], np.zeros(model.design.shape[1])))
            fixed_points.append(coupling.fixed_point(gradients.curvature, gradients.forcing))
    (estimate, half), fixed_point = np.hstack(fits), np.hstack(fixed_points)

    shares, ticks = coupling.weights / coupling.weights.sum(), config.schedule.records
    learner = Centralised.of(sensing.blocks(), config.truth)
    step = learner.stable_step(config.settings.step)
    start = shares @ starting_estimates(deployment) - config.truth
    rounds, random = centralised_rounds(deployment, ticks), stream(config.seed, Purpose.YARDSTICK)
    path = config.truth + learner.sgd_path(start, step, rounds, random)
    variables: Entries = {
        "truth": metadata.estimates("", metadata.truth.copy(), "what errors are taken from"),
        "gls": metadata.estimates("", estimate, "centralised GLS"),
        "gls_low": metadata.estimates("", estimate - half, "lower end of its confidence interval"),
        "gls_high": metadata.estimates("", estimate + half, "upper end of its confidence interval"),
        "fixed_point": metadata.estimates("node", fixed_point, "where SGN rests on these data"),
        "fixed_point_ensemble": metadata.estimates("", shares @ fixed_point, "its weighted mean"),
        "sgd": metadata.estimates("time", path, "one run of centralised SGD"),
    }
    return metadata.dataset(variables, ticks, {}, {"level": level, "sgd_step": step})


def _readings(deployment: Deployment) -> Floats:
    sensing = deployment.config.sensing
    if isinstance(sensing, LinearSensing):
        sensing = replace(sensing, batch=None)
    return np.concatenate([sensor.read() for sensor in sensors_at_start(deployment, sensing)])
