"""Kriging among the sensors themselves: of each reading from the others, and of the gaps.

Both follow from one matrix, the `precision` of the full set of sensors (Dubrule, 1983). A row of
readings then costs only a system the size of its gaps, and needs two readings or more.
"""

from collections.abc import Iterator

import numpy as np

from wsnsim._core.arrays import Floats, Ints

_CHUNK_VALUES = 2_000_000


def leave_one_out(precision: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Return each reading less its kriging from the rest of its row, and that error's variance."""
    dual = np.nan_to_num(rows) @ precision
    diagonal = np.tile(precision.diagonal(), (len(rows), 1))
    for members, gaps, covariance in _group_gaps(precision, rows):
        coupling = precision[gaps]
        weights = covariance @ coupling
        dual[members[:, 0]] -= np.einsum("ri,rij->rj", dual[members, gaps], weights)
        diagonal[members[:, 0]] -= np.einsum("rij,rij->rj", coupling, weights)
    variances = 1 / np.where(np.isnan(rows), np.nan, diagonal)
    return dual * variances, variances


def fill_gaps(precision: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Return `rows` with each NaN kriged, and the sum over rows of the covariance of the errors."""
    size, filled = len(precision), np.nan_to_num(rows)
    dual, error_covariance = filled @ precision, np.zeros(size**2)
    for members, gaps, covariance in _group_gaps(precision, rows):
        filled[members, gaps] = -np.einsum("rij,rj->ri", covariance, dual[members, gaps])
        entries = size * gaps[:, :, None] + gaps[:, None, :]
        error_covariance += np.bincount(entries.ravel(), covariance.ravel(), size**2)
    return filled, error_covariance.reshape(size, size)


def _group_gaps(precision: Floats, rows: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Yield a column of rows with equally many gaps, their gaps, and the gaps' error covariance."""
    missing = np.isnan(rows)
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        step = max(1, _CHUNK_VALUES // (count * len(precision)))
        for members in np.split(alike, range(step, len(alike), step)):
            gaps = np.nonzero(missing[members])[1].reshape(-1, count)
            block = precision[gaps[:, :, None], gaps[:, None, :]]
            yield members[:, None], gaps, np.asarray(np.linalg.inv(block), np.float64)
