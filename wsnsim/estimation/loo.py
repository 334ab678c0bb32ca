"""Kriging among the sensors themselves, for many rows with gaps, each with an unknown level.

All of it follows from one matrix P, the precision of the differences between sensors (Dubrule,
1983). A row costs only a system the size of its gaps. Every row needs two readings or more.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from wsnsim._core.arrays import Floats, Ints

_VALUES_AT_ONCE = 2_000_000
_JITTER = 1e-10


def level_weights(covariance: Floats) -> Floats:
    """Return the weights, which sum to 1, that best estimate the level from a whole row."""
    weights = _inverse(covariance).sum(axis=0)
    return weights / weights.sum()


def contrast_precision(covariance: Floats) -> Floats:
    """Return P, the limit of the inverse covariance as the level's variance grows. P 1 = 0."""
    inverse = _inverse(covariance)
    sums = inverse.sum(axis=0)
    return inverse - np.outer(sums, sums) / sums.sum()


def fill_gaps(precision: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Return `rows` with each NaN kriged, and the sum over rows of the covariance of the errors."""
    size, filled = len(precision), np.nan_to_num(rows)
    pull, doubt = filled @ precision, np.zeros(size**2)
    for members, gaps, covariance in _gaps(precision, rows):
        filled[members, gaps] = -np.einsum("rij,rj->ri", covariance, pull[members, gaps])
        cells = size * gaps[:, :, None] + gaps[:, None, :]
        doubt += np.bincount(cells.ravel(), covariance.ravel(), size**2)
    return filled, doubt.reshape(size, size)


def leave_one_out(precision: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Return each reading less its kriging from the rest of its row, and that error's variance."""
    pull = np.nan_to_num(rows) @ precision
    diagonal = np.tile(precision.diagonal(), (len(rows), 1))
    for members, gaps, covariance in _gaps(precision, rows):
        links = precision[gaps]
        gains = covariance @ links
        pull[members[:, 0]] -= np.einsum("ri,rij->rj", pull[members, gaps], gains)
        diagonal[members[:, 0]] -= np.einsum("rij,rij->rj", links, gains)
    variances = 1 / np.where(np.isnan(rows), np.nan, diagonal)
    return pull * variances, variances


def affordable(rows: Floats, work: float, most: int) -> Floats:
    """Return the rows that have two readings, thinned evenly to `most` and to about `work`."""
    size, gaps = rows.shape[1], np.isnan(rows).sum(axis=1)
    rows, gaps = rows[gaps <= size - 2], gaps[gaps <= size - 2]
    share = min(1.0, work / max(size * np.sum(size + gaps**2.0), 1))
    count = min(len(rows), most, max(int(share * len(rows)), 50))
    return rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]


def _gaps(precision: Floats, rows: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Yield rows with equally many gaps: a column of them, their gaps, and those gaps' doubt."""
    missing = np.isnan(rows)
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        step = max(1, _VALUES_AT_ONCE // (count * len(precision)))
        for members in np.split(alike, range(step, len(alike), step)):
            gaps = np.nonzero(missing[members])[1].reshape(-1, count)
            block = precision[gaps[:, :, None], gaps[:, None, :]]
            yield members[:, None], gaps, np.asarray(np.linalg.inv(block), np.float64)


def _inverse(covariance: Floats) -> Floats:
    identity = np.eye(len(covariance))
    factor = linalg.cho_factor(covariance + _JITTER * covariance.diagonal().max() * identity)
    return linalg.cho_solve(factor, identity)
