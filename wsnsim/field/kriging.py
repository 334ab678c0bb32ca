"""Ordinary and simple kriging: the posterior of a field, given readings at some points.

Ordinary kriging estimates the field's mean from each set of readings, and simple kriging knows it.
The cost is the cube of the sensors for each set of them that has readings, and then sensors ×
points. Points are taken in chunks, so memory does not grow with the grid.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim.field.gaps import leave_one_out

if TYPE_CHECKING:
    from wsnsim.field.model import FieldModel

_CHUNK_VALUES = 2_000_000
_CACHED_VALUES = 20_000_000


class KrigingSystem:
    """The kriging equations for readings with the covariance K, solved by its Cholesky factor.

    It calls LAPACK directly, since on small systems SciPy's wrappers take longer than the work.
    """

    def __init__(self, root: Floats, *, known_mean: bool) -> None:
        self.root = root
        """L, with L Lᵀ = K."""
        self.known_mean = known_mean

    @classmethod
    def factorise(cls, covariance: Floats, *, known_mean: bool) -> Self:
        """Return the system for K = `covariance`."""
        root, failed = lapack.dpotrf(covariance, lower=True)
        if failed:
            raise np.linalg.LinAlgError("the covariance of the readings is not positive definite")
        return cls(root, known_mean=known_mean)

    def whiten(self, columns: Floats, *, transpose: bool = False) -> Floats:
        """Return L⁻¹ `columns`, or if `transpose` L⁻ᵀ `columns`."""
        return lapack.dtrtrs(self.root, columns, 1, transpose)[0] if columns.size else columns

    @cached_property
    def inverse_root(self) -> Floats:
        """L⁻¹, kept for whitening many times."""
        return lapack.dtrtri(self.root, lower=True)[0] if len(self.root) else self.root

    @cached_property
    def ones(self) -> Floats:
        """L⁻¹ 1."""
        return self.whiten(np.ones(len(self.root)))

    @cached_property
    def mean_precision(self) -> float:
        """One over the variance of the estimated mean: 1ᵀ K⁻¹ 1, or infinity if it is known."""
        return math.inf if self.known_mean or not len(self.root) else float(self.ones @ self.ones)

    @property
    def mean_weights(self) -> Floats:
        """The weights that estimate the mean by generalised least squares. They sum to 1."""
        return self.whiten(self.ones, transpose=True) / self.mean_precision

    @cached_property
    def precision(self) -> Floats:
        """K⁻¹, or for an unknown mean its limit as the mean's variance grows, where P 1 = 0."""
        sums = self.whiten(self.ones, transpose=True)
        return self.inverse_root.T @ self.inverse_root - np.outer(sums, sums) / self.mean_precision

    def residuals(self, columns: Floats) -> tuple[Floats, Floats]:
        """Return `columns` of readings less their estimated means, whitened, and those means."""
        whitened = self.whiten(columns)
        means = self.ones @ whitened / self.mean_precision
        return whitened - self.ones[:, None] * means, means

    def likelihood_terms(self, columns: Floats, draws: int) -> tuple[float, float, int]:
        """Return the sum of squares, log determinant and degrees of freedom of some `draws`.

        `columns` are the draws, or any root of their scatter matrix. With an unknown mean the
        likelihood is the restricted one, of the differences between readings.
        """
        residuals, size = self.residuals(columns)[0], len(self.root)
        determinant = 2 * np.log(self.root.diagonal()).sum()
        if self.mean_precision < math.inf:
            determinant, size = determinant + math.log(self.mean_precision / size), size - 1
        return float(np.square(residuals).sum()), draws * determinant, draws * size

    def explained_variance(self, covariance: Floats) -> Floats:
        """Return what the readings take off the variance at points with this `covariance`."""
        whitened = self.whiten(covariance.T)
        of_the_mean = (1 - self.ones @ whitened) ** 2 / self.mean_precision
        return np.einsum("ij,ij->j", whitened, whitened) - of_the_mean

    def weights(self, covariance: Floats) -> Floats:
        """Return the kriging weights of points with this `covariance`, shape (sensors, points)."""
        whitened = self.whiten(covariance.T)
        of_the_mean = np.outer(self.ones, (1 - self.ones @ whitened) / self.mean_precision)
        return self.whiten(whitened + of_the_mean, transpose=True)

    def innovation(
        self, covariance: Floats, variance: Floats, noise: Floats | float = 0.0
    ) -> tuple[Floats, Floats]:
        """Return, for each of some further sensors, the row and the diagonal that it adds to L.

        `covariance` has shape (further sensors, sensors). The diagonal entry is the standard
        deviation of what its reading would add to the others.
        """
        rows = covariance @ self.inverse_root.T
        return rows, np.sqrt(np.maximum(variance - (rows * rows).sum(axis=1), 0) + noise)

    def with_row(self, row: Floats, std: float) -> Self:
        """Return the system with one more sensor, given its `innovation`. The cost is sensors²."""
        root, inverse = (np.empty((len(row) + 1, len(row) + 1)) for _ in range(2))
        root[:, -1] = inverse[:, -1] = 0
        root[:-1, :-1], root[-1] = self.root, np.append(row, std)
        inverse[:-1, :-1] = self.inverse_root
        inverse[-1] = np.append(-row @ self.inverse_root, 1.0) / std
        system = type(self)(root, known_mean=self.known_mean)
        system.inverse_root = inverse
        return system


class _Chunk(NamedTuple):
    """A slice of some points, and what the model says of them."""

    part: slice
    trend: Floats
    variance: Floats
    covariance: Floats
    """With the sensors."""
    source_shapes: Floats


@dataclass(eq=False)
class _Solution:
    """What the places of the sensors that are `present` say of a chunk, whatever they read."""

    chunk: _Chunk
    present: Bools
    system: KrigingSystem

    @cached_property
    def variance(self) -> Floats:
        """The kriging variance."""
        explained = self.system.explained_variance(self.chunk.covariance[:, self.present])
        return np.maximum(self.chunk.variance - explained, 0)

    @cached_property
    def weights(self) -> Floats:
        """W, with a row for each sensor and then for each source."""
        weights = np.zeros(self.chunk.covariance.T.shape)
        weights[self.present] = self.system.weights(self.chunk.covariance[:, self.present])
        return np.vstack([weights, self.chunk.source_shapes])


class Kriging:
    """Sensors at `points` in a field, and the work that all posteriors from them share.

    `noise` is the variance of each sensor's own noise. The model's nugget is added to it.
    """

    def __init__(self, model: "FieldModel", points: Floats, noise: Floats | float = 0.0) -> None:
        self.model, self.points, self.noise = model, points, np.broadcast_to(noise, len(points))
        self.trend = model.trend(points)
        self.covariance = model.reading_covariance(points, noise)
        self._systems: dict[bytes, KrigingSystem] = {}
        self._cached_points = np.empty(0)
        self._cached_chunks: list[_Chunk] = []
        self._solution: _Solution | None = None

    @cached_property
    def noiseless(self) -> "Kriging":
        """The same sensors without their own noise, for values from which it has been filtered."""
        return Kriging(self.model, self.points) if self.noise.any() else self

    @cached_property
    def parametric(self) -> "Kriging":
        """The same sensors, under a model that has learnt nothing of their places."""
        return Kriging(self.model.parametric, self.points, self.noise)

    def condition(self, values: ArrayLike) -> "Posterior":
        """Return the posterior for a value from each sensor, or NaN, or for rows of such."""
        return Posterior(self, np.array(values, np.float64))

    def system(self, present: Bools) -> KrigingSystem:
        """Return the system of the sensors that are `present`. The latest ones are cached."""
        if (key := present.tobytes()) not in self._systems:
            if len(self._systems) >= min(256, max(1, _CACHED_VALUES // (self.covariance.size + 1))):
                del self._systems[next(iter(self._systems))]
            self._systems[key] = KrigingSystem.factorise(
                self.covariance[np.ix_(present, present)], known_mean=self.model.known_mean
            )
        return self._systems[key]

    @cached_property
    def precision(self) -> Floats:
        """That of the readings of all the sensors."""
        return self.system(np.ones(len(self.points), bool)).precision

    def with_sensor(self, point: Floats, noise: float) -> "Kriging":
        """Return these sensors and one more, with each cached system updated by rank one."""
        more = Kriging(self.model, np.vstack([self.points, point]), np.append(self.noise, noise))
        covariance, variance = more.covariance[-1:, :-1], more.covariance[-1:, -1]
        for key, system in self._systems.items():
            rows, std = system.innovation(covariance[:, np.frombuffer(key, bool)], variance)
            more._systems[key + b"\1"] = system.with_row(rows[0], std[0])
        return more

    def chunks(self, points: Floats, *, cache: bool) -> Iterator[_Chunk]:
        """Yield a slice of `points` at a time."""
        if np.array_equal(points, self._cached_points):
            return iter(self._cached_chunks)
        size = max(1, _CHUNK_VALUES // max(len(self.points), 100))
        chunks = (self._chunk(points, slice(k, k + size)) for k in range(0, len(points), size))
        if cache and len(points) * len(self.points) <= _CACHED_VALUES:
            self._cached_chunks, self._cached_points = list(chunks), points.copy()
            return iter(self._cached_chunks)
        return chunks

    def solution(self, chunk: _Chunk, present: Bools) -> _Solution:
        """Return the solution for a chunk. That of the first cached one is kept for reuse."""
        last = self._solution
        if last and last.chunk is chunk and np.array_equal(last.present, present):
            return last
        solution = _Solution(chunk, present, self.system(present))
        if self._cached_chunks and chunk is self._cached_chunks[0]:
            self._solution = solution
        return solution

    def _chunk(self, points: Floats, part: slice) -> _Chunk:
        model, some = self.model, points[part]
        variances = model.variance(some), model.covariance(some, self.points)
        return _Chunk(part, model.trend(some), *variances, model.source_shapes(some))


class FilterError(NamedTuple):
    """The covariance P of the errors in a row's values and strengths, where it is not 0."""

    indices: Ints
    covariance: Floats


@dataclass(frozen=True, eq=False)
class Posterior:
    """A field given some readings. Nothing is solved or mapped until it is asked for.

    `values` has shape (sensors,), with NaN for no reading. With shape (rows, sensors) each row is a
    draw of the field of its own, and the results have a row for each.

    From a filter, the values are estimates of what the sensors would read with no noise and no
    source. With the kriging weights W, their errors add W P Wᵀ to the variance.
    """

    kriging: Kriging
    values: Floats
    strengths: Floats | None = None
    """Of the model's sources, with 0 for one that is off. There is a row for each of `values`."""
    errors: Sequence[FilterError | None] | None = None
    """One for each row."""

    @classmethod
    def stack(cls, posteriors: Sequence[Self]) -> Self:
        """Join the rows of posteriors from the same sensors, which are then mapped together."""
        kriging, values = posteriors[0].kriging, np.vstack([each.values for each in posteriors])
        strengths = np.zeros((len(values), len(kriging.model.sources)))
        errors: list[FilterError | None] = []
        for each in posteriors:
            rows = len(np.atleast_2d(each.values))
            if each.strengths is not None:
                strengths[len(errors) : len(errors) + rows] = each.strengths
            errors += each.errors or [None] * rows
        return cls(kriging, values, strengths, errors)

    @cached_property
    def dual_weights(self) -> Floats:
        """The weight of each sensor's covariance function in the map, and last the mean's shift."""
        residuals = np.atleast_2d(self.values) - self.kriging.trend
        weights = np.zeros((len(residuals), residuals.shape[1] + 1))
        for present, rows in self._patterns:
            system, where = self.kriging.system(present), np.ix_(np.array(rows), present)
            whitened, weights[rows, -1] = system.residuals(residuals[where].T)
            weights[where] = system.whiten(whitened, transpose=True).T
        return self._like_values(weights)

    def mean(self, points: Floats, rows: slice = slice(None)) -> Floats:
        """Return the kriging estimate at `points`, for all the `rows` or some."""
        means = np.empty((*self.values[rows].shape[:-1], len(points)))
        for part, chunk in self.mean_in_chunks(points, rows):
            means[..., part] = chunk
        return means

    def mean_in_chunks(
        self, points: Floats, rows: slice = slice(None)
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield a slice of `points` at a time, and the kriging estimate there."""
        weights = self.dual_weights[rows]
        for part, trend, _, covariance, shapes in self.kriging.chunks(points, cache=True):
            means = weights[..., :-1] @ covariance.T
            means += trend
            means += weights[..., -1:]
            if self.strengths is not None and len(shapes):
                means += self.strengths[rows] @ shapes
            yield part, means

    def std(self, points: Floats) -> Floats:
        """Return the standard deviation of the field at `points`, without the nugget.

        With no reading it is the prior's, as if the mean were known.
        """
        variances = np.empty((len(np.atleast_2d(self.values)), len(points)))
        for chunk in self.kriging.chunks(points, cache=False):
            for present, rows in self._patterns:
                variances[rows, chunk.part] = self.kriging.solution(chunk, present).variance
        for part, weights, errors in self._error_weights(points):
            for row, error in errors:
                some = weights[error.indices]
                added = np.einsum("ij,ij->j", error.covariance @ some, some)
                variances[row, part] += np.maximum(added, 0)
        return self._like_values(np.sqrt(variances, out=variances))

    def mean_variance(self, points: Floats) -> Floats:
        """Return the mean of `std`² over `points`, for each row.

        It is a quadratic form in the points' covariances with the sensors, so the points are gone
        through once, however many patterns of gaps there are.
        """
        size = len(self.kriging.points)
        prior, sums, products = 0.0, np.zeros(size), np.zeros((size, size))
        for _, _, prior_variance, covariance, _ in self.kriging.chunks(points, cache=False):
            prior += prior_variance.sum() / len(points)
            sums += covariance.sum(axis=0) / len(points)
            products += covariance.T @ covariance / len(points)
        variances = np.empty(len(self.values))
        for present, rows in self._patterns:
            system = self.kriging.system(present)
            whitened = system.whiten(system.whiten(products[np.ix_(present, present)]).T)
            of_the_mean = 1 + system.ones @ (
                whitened @ system.ones - 2 * system.whiten(sums[present])
            )
            variances[rows] = prior - np.trace(whitened) + of_the_mean / system.mean_precision
        for _, weights, errors in self._error_weights(points):
            products = weights @ weights.T / len(points)
            for row, (indices, covariance) in errors:
                variances[row] += np.vdot(products[np.ix_(indices, indices)], covariance)
        return np.maximum(variances, 0)

    def add(self, point: Floats, value: ArrayLike, noise: float = 0.0) -> "Posterior":
        """Return the posterior with the reading of one more sensor, at the cost of sensors²."""
        values = np.concatenate([self.values, np.asarray(value)[..., None]], axis=-1)
        return Posterior(self.kriging.with_sensor(point, noise), values)

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """Return each reading less its kriging from the rest of its row, and that error's variance.

        Every row needs two readings or more.
        """
        residuals = np.atleast_2d(self.values) - self.kriging.trend
        errors, variances = leave_one_out(self.kriging.precision, residuals)
        return self._like_values(errors), self._like_values(variances)

    def log_likelihood(self) -> float:
        """Return the log density of the readings, or with an unknown mean of their contrasts."""
        residuals, deviance = np.atleast_2d(self.values) - self.kriging.trend, 0.0
        for present, rows in self._patterns:
            squares, determinant, freedom = self.kriging.system(present).likelihood_terms(
                residuals[rows][:, present].T, len(rows)
            )
            deviance += squares + determinant + freedom * math.log(2 * math.pi)
        return -deviance / 2

    @cached_property
    def _patterns(self) -> list[tuple[Bools, list[int]]]:
        return group_by_pattern(~np.isnan(np.atleast_2d(self.values)))

    def _error_weights(
        self, points: Floats
    ) -> Iterator[tuple[slice, Floats, list[tuple[int, FilterError]]]]:
        """Yield a slice of `points`, W there, and the rows that have this W with their errors."""
        if not self.errors or not any(self.errors):
            return
        for chunk in self.kriging.chunks(points, cache=False):
            for present, rows in self._patterns:
                if errors := [(row, error) for row in rows if (error := self.errors[row])]:
                    yield chunk.part, self.kriging.solution(chunk, present).weights, errors

    def _like_values(self, rows: Floats) -> Floats:
        return rows if self.values.ndim > 1 else rows[0]


def group_by_pattern(present: Bools) -> list[tuple[Bools, list[int]]]:
    """Return each distinct row of `present`, and the indices of the rows like it."""
    groups: dict[bytes, list[int]] = {}
    for index, row in enumerate(present):
        groups.setdefault(row.tobytes(), []).append(index)
    return [(present[rows[0]], rows) for rows in groups.values()]
