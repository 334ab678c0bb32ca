"""Learns each place's own mean, and the covariance among places, from rows that have gaps.

With the level unknown, only differences between sensors matter. So the level is given the variance
that it has under the Matérn field, and what is learnt stays comparable to that field.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from wsnsim._core.arrays import Floats
from wsnsim.estimation.colocation import places_of
from wsnsim.estimation.loo import contrast_precision, fill_gaps, level_weights
from wsnsim.field.model import EmpiricalCovariance, FieldModel, Matern

_ROUNDS = 6
_FILLING_BLEND = 0.05
"""The Matérn's share while gaps are filled, which keeps a short log's covariance invertible."""
_KRIGED_MEAN_ROWS = 1e-3
"""The weight of the Matérn's say in the means. It settles only those that no reading does."""


@dataclass(frozen=True, eq=False)
class Moments:
    """The means and covariance of the readings of sensors at `points`."""

    matern: Matern
    points: Floats
    means: Floats
    covariance: Floats

    def prior(self, blend: float) -> EmpiricalCovariance:
        """Return the prior in whose covariance the Matérn has the share `blend`.

        A place's temperature is the mean of its sensors, and its nugget is how they differ.
        """
        covariance = (1 - blend) * self.covariance + blend * of_readings(self.matern, self.points)
        first, place = places_of(self.points)
        counts = np.bincount(place)
        average = (place == np.arange(len(first))[:, None]) / counts[:, None]
        means, among = average @ self.means, average @ covariance @ average.T
        squares = covariance.diagonal() - among.diagonal()[place] + (self.means - means[place]) ** 2
        nuggets = np.bincount(place, squares).clip(min=0) / np.maximum(counts - 1, 1)
        return EmpiricalCovariance(
            self.matern, self.points[first], means, (among + among.T) / 2, nuggets
        )


def learn_moments(matern: Matern, points: Floats, rows: Floats) -> Moments:
    """Return the moments of `rows`, each of which has two readings or more.

    The means are by generalised least squares and the covariance by expectation-maximisation, so a
    sensor that was off on the hot days does not come out cold.
    """
    stationary = of_readings(matern, points)
    weights = level_weights(stationary)
    level_variance = weights @ stationary @ weights
    without_level = np.eye(len(points)) - weights
    anchor = _KRIGED_MEAN_ROWS * contrast_precision(stationary)
    anchor += np.outer(weights, weights) / level_variance
    rows = rows - matern.level
    offsets, covariance = np.zeros(len(points)), stationary
    for done in range(_ROUNDS):
        precision = contrast_precision(covariance + _FILLING_BLEND * (stationary - covariance))
        filled, doubt = fill_gaps(precision, rows - offsets)
        information = len(rows) * precision - precision @ doubt @ precision
        pull = precision @ filled.sum(axis=0) - anchor @ offsets
        offsets = offsets + linalg.lu_solve(linalg.lu_factor(information + anchor), pull)
        # Until the means are known, a filled gap is off by one, and would pass for variance.
        if done:
            centred = (filled - filled.mean(axis=0)) @ without_level.T
            scatter = centred.T @ centred + without_level @ doubt @ without_level.T
            covariance = scatter / len(rows) + level_variance
    level = matern.level + float(filled.mean(axis=0) @ weights)
    return Moments(replace(matern, level=level), points, level + offsets, covariance)


def of_readings(prior: FieldModel, points: Floats) -> Floats:
    """Return the covariance of readings at `points`: the field's, and the nugget."""
    return prior.covariance(points, points) + np.diag(prior.nugget_at(points))
