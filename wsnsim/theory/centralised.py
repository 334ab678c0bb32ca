"""A learner that gets every node's data in each round: GLS, equation (3), and SGD, equation (21).

GLS is generalised least squares, with the noise covariance Ω = Σ + Λ Λᵀ.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from wsnsim._core.arrays import Floats
from wsnsim._core.settings import LARGEST, SMALLEST
from wsnsim.field.sensing.base import ObservationModel, sums_by


@dataclass(frozen=True)
class Gls:
    """An estimate for each block, shape (blocks, terms), and its covariance."""

    estimate: Floats
    covariance: Floats
    """Shape (blocks, terms, terms). Not finite where the data leave a term undetermined."""
    freedom: float
    """The degrees of freedom of the noise's scale: infinite if that is known."""

    def half_widths(self, level: float) -> Floats:
        """Return half of each confidence interval at `level`."""
        quantile = special.stdtrit(min(self.freedom, 1e15), (1 + level) / 2)
        return quantile * np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2))


def _whiten(model: ObservationModel, columns: Floats) -> Floats:
    """Return W for `columns` A, shape (rows, blocks, k), such that WᵀW = Aᵀ Ω⁻¹ A in each block.

    This is the Woodbury identity, whose inner matrix is diagonal since each row gets one value of
    ξ. Written as a sum of squares, it loses no digits when the common noise dwarfs the rest.
    """
    loading, variance = model.loading[:, :, None], model.variance[:, None, None]
    inner = 1 + sums_by(model.noise_index, loading**2 / variance)
    explained = sums_by(model.noise_index, loading * columns / variance) / inner
    residuals = (columns - loading * explained[model.noise_index]) / np.sqrt(variance)
    return np.concatenate([residuals, explained])


def _whitened_design(model: ObservationModel) -> Floats:
    """Return the W for X, shape (blocks, rows and values of ξ, terms)."""
    return _whiten(model, model.design[:, None, :]).transpose(1, 0, 2)


def gls(model: ObservationModel, responses: Floats, *, known_scale: bool = True) -> Gls:
    """Fit `responses`, shape (rows, blocks). Unless `known_scale`, Ω is known up to a factor."""
    design = _whitened_design(model)
    whitened = _whiten(model, responses[:, :, None]).transpose(1, 0, 2)
    # Columns of equal length keep the rank from depending on the units of the terms.
    lengths = np.linalg.norm(design, axis=1, keepdims=True)
    lengths[lengths == 0] = 1
    inverse = np.linalg.pinv(design / lengths, rcond=1e-12) / lengths.mT
    estimate = inverse @ whitened
    covariance = inverse @ inverse.mT
    resolved = np.diagonal(inverse @ design, axis1=1, axis2=2) > 1 - 1e-6
    covariance[~resolved] = np.nan
    freedom = np.inf if known_scale else max(len(model.design) - model.design.shape[1], 0)
    if not known_scale:
        squares = np.square(whitened - design @ estimate).sum(axis=(1, 2), keepdims=True)
        covariance *= squares / freedom if freedom else np.nan
    return Gls(estimate[:, :, 0], covariance, freedom)


def feasible_noise(model: ObservationModel) -> Floats:
    """Return each node's σ for a fixed data set: the RMS of its ordinary least-squares residuals.

    A node with too few rows to tell gets that of all rows, if that is larger.
    """
    assert model.responses is not None
    fit = np.linalg.lstsq(model.design, model.responses)[0]
    squares = (model.responses - model.design @ fit) ** 2
    counts = np.bincount(model.node)
    few = counts < max(10, 2 * model.design.shape[1])
    floor = squares.mean() * np.where(few, 1, 1e-12)
    variance = np.maximum(sums_by(model.node, squares) / counts, floor)
    return np.maximum(np.sqrt(variance), SMALLEST)


@dataclass(frozen=True)
class Centralised:
    """The problem in the eigenvectors of Xᵀ Ω⁻¹ X, where the coordinates are independent."""

    curvatures: Floats
    """The eigenvalues, shape (blocks, terms). Those of a singular block are exactly 0."""
    vectors: Floats
    offset: Floats | None
    """For a fixed data set, the error of GLS in each coordinate. None for fresh readings."""

    @classmethod
    def of(cls, models: Iterable[ObservationModel], truth: Floats) -> "Centralised":
        """Diagonalise a model, given a few blocks at a time."""
        parts, fit = [], None
        for model in models:
            whitened = _whitened_design(model)
            values, vectors = np.linalg.eigh(whitened.mT @ whitened)
            parts.append((np.where(values > 1e-14 * values[:, -1:], values, 0.0), vectors))
            if model.responses is not None:
                fit = gls(model, model.responses[:, None]).estimate
        curvatures, vectors = (np.concatenate(part) for part in zip(*parts, strict=True))
        offset = None if fit is None else _to_eigenbasis(vectors, fit - truth)
        return cls(curvatures, vectors, offset)

    def stable_step(self, step: float | None) -> float:
        """Return `step`, or if that is None or would overshoot, the longest that does not."""
        step = step or LARGEST
        return step / max(1.0, step * float(self.curvatures.max()))

    def gls_error(self, rounds: Floats) -> Floats:
        """Return the RMS error of GLS on all readings of so many rounds. NaN if there is none."""
        if not self.curvatures.all():
            return np.full(len(rounds), np.nan)
        if self.offset is not None:
            return np.full(len(rounds), np.linalg.norm(self.offset))
        return np.sqrt((1 / self.curvatures).sum() / np.where(rounds > 0, rounds, np.nan))

    def sgd_error(self, start_error: Floats, step: float, rounds: Floats) -> Floats:
        """Return the RMS error of SGD after so many rounds, from an estimate `start_error` off."""
        start = _to_eigenbasis(self.vectors, start_error)
        moves = (self._moments_after(start, step, count) for count in rounds)
        return np.sqrt([(mean**2 + variance).sum() for mean, variance in moves])

    def sgd_path(
        self, start_error: Floats, step: float, rounds: Floats, random: np.random.Generator
    ) -> Floats:
        """Return the errors of one run of SGD at rising `rounds`, each drawn exactly."""
        error, path = _to_eigenbasis(self.vectors, start_error), []
        for count in np.diff(rounds, prepend=0):
            mean, variance = self._moments_after(error, step, count)
            error = mean + np.sqrt(variance) * random.standard_normal(mean.shape)
            path.append(np.einsum("bij,bj->bi", self.vectors, error).ravel())
        return np.array(path)

    def _moments_after(self, error: Floats, step: float, rounds: float) -> tuple[Floats, Floats]:
        """Return the mean and variance of `error` some rounds on. The gradient's variance is H."""
        decay_rate = np.minimum(step * self.curvatures, 1.0)
        decay = (1 - decay_rate) ** rounds
        if self.offset is not None:
            return self.offset + decay * (error - self.offset), np.zeros_like(error)
        return decay * error, step * (1 - decay**2) / (2 - decay_rate)


def _to_eigenbasis(vectors: Floats, error: Floats) -> Floats:
    return np.einsum("bij,bi->bj", vectors, error.reshape(len(vectors), -1))
