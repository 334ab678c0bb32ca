"""Intervals that widen when the field is wilder than its model, and narrow when it is calmer.

A model's variance is an average over many hours. So each map checks itself: every sensor is kriged
from the others, and the map's deviation is scaled by how large those errors are against what the
model expects. Real errors have heavier tails than a normal law, and are taken to be Student's t.
"""

import math
from dataclasses import replace

import numpy as np

from wsnsim._core.arrays import Bools, Floats
from wsnsim.field.gaps import leave_one_out
from wsnsim.field.kriging import Posterior
from wsnsim.field.model import EmpiricalFieldModel

_MEAN_MAGNITUDE = 4 / (math.pi * math.sqrt(3))
"""Of Student's t with five degrees of freedom and a variance of 1."""
_PRIOR_SENSORS = 3
"""The model's own scale counts as much as this many sensors, which steadies a small network."""
_LARGEST_SCORE = 20.0
"""Two sensors that the model holds to be the same can differ by any number of its deviations."""


def deviation(posterior: Posterior, points: Floats) -> Floats:
    """Return the standard deviation of the estimate's difference from a thermometer at `points`."""
    deviations, model = posterior.std(points), posterior.kriging.model
    np.hypot(deviations, np.sqrt(model.nugget_at(points)), out=deviations)
    scales = deviation_factor(posterior)[:, None]
    if isinstance(model, EmpiricalFieldModel) and (learnt := model.is_place(points)).any():
        scales = np.where(learnt, _leave_one_out_scale(posterior)[:, None], scales)
    deviations *= scales if deviations.ndim > 1 else scales[0]
    return deviations


def deviation_factor(posterior: Posterior) -> Floats:
    """Return for each row how many times larger its errors are than expected, at a new place."""
    scales = _leave_one_out_scale(posterior)
    if isinstance(posterior.kriging.model, EmpiricalFieldModel):
        # Learnt places foretell each other well, above all in the rows that they were learnt from.
        as_new = replace(posterior, kriging=posterior.kriging.parametric)
        scales = np.maximum(scales, _leave_one_out_scale(as_new))
    return scales


def _leave_one_out_scale(posterior: Posterior) -> Floats:
    kriging = posterior.kriging
    residuals = np.atleast_2d(posterior.values) - kriging.trend
    scales, present = np.ones(len(residuals)), ~np.isnan(residuals)
    if not len(rows := np.flatnonzero(present.sum(axis=1) > 1)):
        return scales
    errors, variances = leave_one_out(kriging.precision, residuals[rows])
    known = present[rows].astype(np.float64)
    for index, row in enumerate(rows.tolist() if posterior.errors else ()):
        known[index, present[row]] = _known_shares(posterior, row, present[row])
    scores = np.nan_to_num(np.abs(errors) / np.sqrt(variances * np.maximum(known, 1e-9)))
    total = (known * np.minimum(scores, _LARGEST_SCORE)).sum(axis=1) / _MEAN_MAGNITUDE
    scales[rows] = (_PRIOR_SENSORS + total) / (_PRIOR_SENSORS + known.sum(axis=1))
    return scales


def _known_shares(posterior: Posterior, row: int, present: Bools) -> Floats | float:
    """Return the share of each sensor's leave-one-out variance that a filter's value still has.

    A silent sensor's value is filled in from the others, so it agrees with them whatever the
    weather. With the precision Λ and the filter's error P, the share is 1 − (Λ P Λ)ᵢᵢ / Λᵢᵢ.
    """
    if not (error := posterior.errors and posterior.errors[row]):
        return 1.0
    precision = posterior.kriging.system(present).precision
    # Past the sensors, the indices are those of the sources' strengths.
    of_sensors = np.isin(error.indices, np.flatnonzero(present))
    columns = precision[:, np.cumsum(present)[error.indices[of_sensors]] - 1]
    lost = (columns @ error.covariance[np.ix_(of_sensors, of_sensors)] * columns).sum(axis=1)
    return np.clip(1 - lost / precision.diagonal(), 0, 1)
