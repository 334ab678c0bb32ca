"""Kriging: the posterior mean and deviation of a field, worked in the space of the sensors.

The cost is the cube of the sensors for each set of them that has readings, and then sensors ×
points. Points are taken some at a time, so memory does not grow with the grid.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import linalg

from wsnsim._core.arrays import Bools, Floats
from wsnsim.field.model import FieldModel

_VALUES_AT_ONCE = 2_000_000
_VALUES_KEPT = 20_000_000
_LEAST_NOISE = 1e-10
"""As a share of the field's variance. Exact sensors at one spot would make the system singular."""


class _System(NamedTuple):
    """The covariance K of some sensors' readings, factorised."""

    root: Floats
    """L, with L Lᵀ = K."""
    ones: Floats
    """L⁻¹ 1, from which the level is estimated."""


class Kriging:
    """Sensors at `points` whose own noise has the variances `noise`, under a prior.

    Readings have a value for each sensor, along their last axis, and NaN where there is none.
    """

    def __init__(self, prior: FieldModel, points: Floats, noise: Floats | float = 0.0) -> None:
        self.prior, self.points = prior, points
        self._mean = prior.mean(points)
        self._covariance = prior.covariance(points, points)
        least = _LEAST_NOISE * (self._covariance.diagonal().max(initial=0) or 1.0)
        self.noise = np.maximum(noise + prior.nugget_at(points), least)
        """The variance that is assumed for each reading: the sensor's, and the nugget."""
        self._covariance[np.diag_indices(len(points))] += self.noise
        room = min(256, max(1, _VALUES_KEPT // max(len(points), 1) ** 2))
        self._system = lru_cache(room)(self._factorised)

    def fit(self, readings: Floats) -> Floats:
        """Return coefficients for `readings`: a weight for each sensor, and last the level."""
        rows = readings.reshape(-1, len(self.points))
        coefficients = np.zeros((len(rows), len(self.points) + 1))
        for present, members in by_pattern(~np.isnan(rows)):
            if not present.any():
                continue
            root, ones = self._system(present.tobytes())
            white = _solve(root, (rows[members][:, present] - self._mean[present]).T)
            if not self.prior.matern.known_level:
                coefficients[members, -1] = level = ones @ white / (ones @ ones)
                white -= np.outer(ones, level)
            where = np.ix_(np.array(members), np.flatnonzero(present))
            coefficients[where] = _solve(root, white, "T").T
        return coefficients.reshape(*readings.shape[:-1], -1)

    def deviation(self, present: Bools, points: Floats) -> Floats:
        """Return the posterior deviation of the field at `points`, given the sensors `present`.

        With none, it is the prior's, as if the level were known. For `present` of shape
        (rows, sensors) the shape is (rows, points).
        """
        rows = present.reshape(-1, len(self.points))
        patterns, variances, done = list(by_pattern(rows)), np.empty((len(rows), len(points))), 0
        for some in _pieces(points, len(self.points)):
            before, covariance = self.prior.variance(some), self.prior.covariance(some, self.points)
            for pattern, members in patterns:
                after = before - self._explained(pattern, covariance) if pattern.any() else before
                variances[members, done : done + len(some)] = np.maximum(after, 0)
            done += len(some)
        return np.sqrt(variances, out=variances).reshape(*present.shape[:-1], len(points))

    def mean_variance(self, present: Bools, points: Floats) -> Floats:
        """Return for each row of `present`, none empty, the mean of `deviation`² over `points`.

        It is a quadratic form in the points' covariances with the sensors, so the points are gone
        through once, however many patterns there are.
        """
        before, first, second = 0.0, np.zeros(len(self.points)), np.zeros_like(self._covariance)
        for some in _pieces(points, len(self.points)):
            covariance = self.prior.covariance(some, self.points)
            before += self.prior.variance(some).sum() / len(points)
            first += covariance.sum(axis=0) / len(points)
            second += covariance.T @ covariance / len(points)
        variances = np.empty(len(present))
        for pattern, members in by_pattern(present):
            root, ones = self._system(pattern.tobytes())
            white = _solve(root, _solve(root, second[np.ix_(pattern, pattern)]).T)
            variances[members] = before - np.trace(white)
            if not self.prior.matern.known_level:
                doubt = 1 - 2 * ones @ _solve(root, first[pattern]) + ones @ white @ ones
                variances[members] += doubt / (ones @ ones)
        return np.maximum(variances, 0)

    def _explained(self, present: Bools, covariance: Floats) -> Floats:
        """Return what the sensors `present` take off the variance, less the level's doubt."""
        root, ones = self._system(present.tobytes())
        white = _solve(root, covariance[:, present].T)
        explained = np.einsum("ij,ij->j", white, white)
        if not self.prior.matern.known_level:
            explained -= (1 - ones @ white) ** 2 / (ones @ ones)
        return explained

    def _factorised(self, pattern: bytes) -> _System:
        present = np.frombuffer(pattern, bool)
        root = linalg.cholesky(
            self._covariance[np.ix_(present, present)], lower=True, check_finite=False
        )
        return _System(root, _solve(root, np.ones(len(root))))


class Mapper:
    """Turns a kriging's coefficients into values at fixed `points`."""

    def __init__(self, kriging: Kriging, points: Floats) -> None:
        self._kriging, self.points = kriging, points
        small = len(points) * len(kriging.points) <= _VALUES_KEPT
        self._kept = list(self._bases()) if small else None

    def __call__(self, coefficients: Floats) -> Floats:
        """Return the posterior mean, shape (..., points), for coefficients (..., sensors + 1)."""
        values = np.empty((*coefficients.shape[:-1], len(self.points)))
        for some, piece in self.pieces(coefficients):
            values[..., some] = piece
        return values

    def pieces(self, coefficients: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield some of the points at a time, and the posterior mean there."""
        done = 0
        for mean, covariance in self._kept or self._bases():
            piece = coefficients[..., :-1] @ covariance.T
            piece += mean
            piece += coefficients[..., -1:]
            yield slice(done, done + len(mean)), piece
            done += len(mean)

    def _bases(self) -> Iterator[tuple[Floats, Floats]]:
        prior, sensors = self._kriging.prior, self._kriging.points
        for some in _pieces(self.points, len(sensors)):
            yield prior.mean(some), prior.covariance(some, sensors)


@dataclass(frozen=True, eq=False)
class KrigedMap:
    """A map that is not yet drawn, so that it can be had at any points and many can share work."""

    coefficients: Floats


def by_pattern(present: Bools) -> Iterator[tuple[Bools, list[int]]]:
    """Yield each distinct row of `present`, and the indices of the rows like it."""
    members: dict[bytes, list[int]] = {}
    for index, row in enumerate(present):
        members.setdefault(row.tobytes(), []).append(index)
    for indices in members.values():
        yield present[indices[0]], indices


def _pieces(points: Floats, sensors: int) -> list[Floats]:
    size = max(1, _VALUES_AT_ONCE // max(sensors, 100))
    return [points[first : first + size] for first in range(0, max(len(points), 1), size)]


def _solve(root: Floats, right: Floats, transposed: str = "N") -> Floats:
    return linalg.solve_triangular(root, right, transposed, lower=True, check_finite=False)
