"""Learns each place's own mean, and the covariance among places, from rows that have gaps.

Each row has an unknown overall mean, so only differences between sensors are learnt. The overall
mean is given the variance that it has in the Matérn field, which keeps the two comparable.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from wsnsim._core.arrays import Floats
from wsnsim.estimation.colocation import group_by_place
from wsnsim.field.gaps import fill_gaps
from wsnsim.field.kriging import KrigingSystem
from wsnsim.field.model import EmpiricalFieldModel, FieldModel

LEAST_ROWS, MOST_ROWS, MOST_SENSORS = 30, 2_000, 500
"""What places are learnt from. A longer log is thinned."""

_ITERATIONS = 6
_FILLING_SHRINKAGE = 0.05
"""The Matérn's share while gaps are filled, which keeps a short log's covariance invertible."""
_PRIOR_ROWS = 1e-3
"""The weight, in rows, of the Matérn prior on the means. It settles those that no reading does."""
_JITTER = 1e-10


@dataclass(frozen=True, eq=False)
class Moments:
    """The means and covariance of the readings of sensors at `points`."""

    matern: FieldModel
    points: Floats
    means: Floats
    covariance: Floats

    def shrink(self, shrinkage: float) -> EmpiricalFieldModel:
        """Return the model in whose covariance the Matérn has the share `shrinkage`.

        A place's temperature is the mean of its sensors, and its nugget is how they differ.
        """
        target = self.matern.reading_covariance(self.points)
        covariance = (1 - shrinkage) * self.covariance + shrinkage * target
        first, place = group_by_place(self.points)
        counts = np.bincount(place)
        average = (place == np.arange(len(first))[:, None]) / counts[:, None]
        means, pooled = average @ self.means, average @ covariance @ average.T
        squares = np.diag(covariance) - np.diag(pooled)[place] + (self.means - means[place]) ** 2
        return EmpiricalFieldModel.extending(
            self.matern,
            places=self.points[first],
            place_means=means,
            place_covariance=(pooled + pooled.T) / 2,
            place_nuggets=np.bincount(place, squares).clip(min=0) / np.maximum(counts - 1, 1),
        )


def learn_moments(matern: FieldModel, points: Floats, rows: Floats) -> Moments:
    """Return the moments of `rows`, each of which has two readings or more.

    The means are by generalised least squares and the covariance by expectation-maximisation, so a
    sensor that was off on the hot days does not come out cold.
    """
    stationary = matern.reading_covariance(points)
    system = _ordinary_system(stationary)
    weights, rows = system.mean_weights, rows - matern.mean
    centring = np.eye(len(points)) - weights
    prior = _PRIOR_ROWS * system.precision + np.outer(weights, weights) * system.mean_precision
    offsets, covariance = np.zeros(len(points)), stationary
    for iteration in range(_ITERATIONS):
        shrunk = covariance + _FILLING_SHRINKAGE * (stationary - covariance)
        precision = _ordinary_system(shrunk).precision
        filled, error_covariance = fill_gaps(precision, rows - offsets)
        information = len(rows) * precision - precision @ error_covariance @ precision
        gradient = precision @ filled.sum(axis=0) - prior @ offsets
        offsets = offsets + linalg.lu_solve(linalg.lu_factor(information + prior), gradient)
        # Until the means are known, a filled gap is biased, and its bias would pass for variance.
        if iteration:
            centred = (filled - filled.mean(axis=0)) @ centring.T
            scatter = centred.T @ centred + centring @ error_covariance @ centring.T
            covariance = scatter / len(rows) + 1 / system.mean_precision
    mean = matern.mean + float(filled.mean(axis=0) @ weights)
    return Moments(replace(matern, mean=mean), points, mean + offsets, covariance)


def _ordinary_system(covariance: Floats) -> KrigingSystem:
    jitter = _JITTER * covariance.diagonal().max() * np.eye(len(covariance))
    return KrigingSystem.factorise(covariance + jitter, known_mean=False)
