"""A node's own estimate of its noise, from its last readings: the paper's section 4.2."""

from typing import Any, NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.settings import SMALLEST
from wsnsim.engine.interface import Sensor, kernel

_WINDOW = 15
_EWMA_FACTOR = 0.9


class NoiseEstimator(NamedTuple):
    """The last readings, shape (readings, values), and the diagonal of Ω that they have shown."""

    readings: Floats
    rows: Ints
    oldest: Ints
    variance: Floats
    floor: float
    fresh: bool
    """Fresh readings show each value's noise as the spread about its mean residual. In a fixed
    data set a row's residual is its noise, and one variance is pooled from all of them."""


def start_noise_estimator(sensor: Sensor, estimate: Floats) -> NoiseEstimator:
    """Return an estimator whose window is full of readings taken now."""
    readings, rows = zip(*((sensor.read(), sensor.rows()) for _ in range(_WINDOW)), strict=True)
    floor = SMALLEST**2
    if sensor.fixed:
        # A node whose rows can be fitted exactly would come to outweigh all others.
        exact = _fits_exactly(sensor, np.concatenate(rows), np.concatenate(readings))
        floor = max(floor, sensor.variance.mean() * (1 if exact else 1e-12))
    kept = np.array(rows) if sensor.design is not None else np.empty((0, 0), np.int64)
    window, variance = (np.array(readings), kept, np.zeros(1, np.int64)), np.zeros(len(readings[0]))
    noise = NoiseEstimator(*window, variance, float(floor), not sensor.fixed)
    _update_variances(noise, estimate, sensor.design, 0.0)
    return noise


def _fits_exactly(sensor: Any, rows: Ints, readings: Floats) -> bool:
    """Say whether a data set is too small to show its noise, or these rows of it have none."""
    count, terms = sensor.design.shape
    if count < max(10, 2 * terms):
        return True
    design = sensor.design[rows]
    residuals = readings - design @ np.linalg.lstsq(design, readings)[0]
    return len(set(rows)) > terms and np.square(residuals).mean() < 1e-12 * sensor.variance.mean()


@kernel
def predict_row(design: Floats, row: int, estimate: Floats) -> float:
    """Return one row of X w."""
    total = 0.0
    for term in range(len(estimate)):
        total += design[row, term] * estimate[term]
    return total


@kernel
def update_noise(
    noise: NoiseEstimator,
    reading: Floats,
    estimate: Floats,
    precision: Floats,
    design: Any,
    sensor: Sensor,
) -> float:
    """Take in the sensor's last `reading`, renew `precision`, and return the new q_i."""
    oldest, rows = noise.oldest[0], sensor.rows()
    noise.oldest[0] = (oldest + 1) % _WINDOW
    for k in range(len(reading)):
        noise.readings[oldest, k] = reading[k]
        if design is not None:
            noise.rows[oldest, k] = rows[k]
    _update_variances(noise, estimate, design, _EWMA_FACTOR)
    trace = 0.0
    for k in range(len(reading)):
        precision[k] = 1 / noise.variance[k]
        trace += noise.variance[k]
    return 1 / trace


@kernel
def _update_variances(noise: NoiseEstimator, estimate: Floats, design: Any, memory: float) -> None:
    """Update the EWMA of Ω's diagonal with the window's variances. `memory` weights the old one."""
    readings, rows, residuals = noise.readings, noise.rows, np.empty(_WINDOW)
    variances, pooled = np.empty(readings.shape[1]), 0.0
    for k in range(len(variances)):
        mean = 0.0
        for j in range(_WINDOW):
            fit = estimate[k] if design is None else predict_row(design, rows[j, k], estimate)
            residuals[j] = readings[j, k] - fit
            mean += residuals[j] / _WINDOW
        squares = 0.0
        for residual in residuals:
            squares += (residual - mean if noise.fresh else residual) ** 2
        variances[k] = squares / (_WINDOW - noise.fresh)
        pooled += variances[k] / len(variances)
    for k in range(len(variances)):
        variance = max(variances[k] if noise.fresh else pooled, noise.floor)
        noise.variance[k] = memory * noise.variance[k] + (1 - memory) * variance


@kernel
def curvature_bound(precision: Floats, design: Any, sensor: Sensor) -> float:
    """Return a bound on the largest eigenvalue of Xᵀ Ω⁻¹ X for the sensor's last reading."""
    bound = 0.0
    for k, row in enumerate(sensor.rows()):
        if design is None:
            bound = max(bound, precision[k])
        else:
            bound += precision[k] * predict_row(design, row, design[row])
    return bound
