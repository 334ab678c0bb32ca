"""The Matérn covariance from SciPy's Bessel function, and kriging as textbooks give it."""

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist


def matern(first, second, sd, length):
    """Return the exact Matérn covariance with ν = 1, shape (first, second)."""
    x = np.maximum(np.sqrt(8) * cdist(first, second) / length, 1e-200)
    return sd**2 * x * special.k1(x)


def kriging_weights(among, towards, known_mean=False):
    """Return the weights, shape (sensors, points), and what they take off each point's variance.

    `among` is the covariance of the readings, and `towards` theirs with the points. Unless the mean
    is known, the system is bordered by a Lagrange multiplier.
    """
    count = len(among)
    if not known_mean:
        among = np.pad(among, (0, 1), constant_values=1)
        among[-1, -1] = 0
        towards = np.vstack([towards, np.ones(towards.shape[1])])
    weights = np.linalg.solve(among, towards)
    return weights[:count], (weights * towards).sum(axis=0)


def krige(among, towards, variance, readings):
    """Return ordinary kriging's means and variances, at points of this prior `variance`."""
    weights, explained = kriging_weights(among, towards)
    return readings @ weights, variance - explained


def matern_weights(sensors, points, sd, length, noise, known_mean=False):
    """Return the weights and the posterior variances in a Matérn field. `noise` is a variance."""
    among = matern(sensors, sensors, sd, length) + noise * np.eye(len(sensors))
    weights, explained = kriging_weights(among, matern(sensors, points, sd, length), known_mean)
    return weights, sd**2 - explained


def ordinary_kriging(sensors, readings, points, sd, length, noise):
    """Return the means and variances at `points` of a Matérn field."""
    weights, variances = matern_weights(sensors, points, sd, length, noise)
    return readings @ weights, variances
