"""Centralised generalised least squares, equation (3), with Ω = Σ + Λ Λᵀ."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from wsnsim._core.arrays import Floats
from wsnsim._core.settings import SMALLEST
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


def whiten(model: ObservationModel, columns: Floats) -> Floats:
    """Return W for `columns` A, shape (rows, blocks, k), such that WᵀW = Aᵀ Ω⁻¹ A in each block.

    This is the Woodbury identity, whose inner matrix is diagonal since each row gets one value of
    ξ. Written as a sum of squares, it loses no digits when the common noise dwarfs the rest.
    """
    loading, variance = model.loading[:, :, None], model.variance[:, None, None]
    inner = 1 + sums_by(model.noise_index, loading**2 / variance)
    explained = sums_by(model.noise_index, loading * columns / variance) / inner
    return np.concatenate(
        [(columns - loading * explained[model.noise_index]) / np.sqrt(variance), explained]
    )


def whitened_design(model: ObservationModel) -> Floats:
    """Return the W for X, shape (blocks, rows and values of ξ, terms)."""
    return whiten(model, model.design[:, None, :]).transpose(1, 0, 2)


def information(model: ObservationModel) -> tuple[Floats, Floats]:
    """Return each block's eigenvalues of Xᵀ Ω⁻¹ X, exactly 0 if singular, and its vectors."""
    whitened = whitened_design(model)
    values, vectors = np.linalg.eigh(whitened.mT @ whitened)
    return np.where(values > 1e-14 * values[:, -1:], values, 0.0), vectors


def gls(model: ObservationModel, responses: Floats, *, known_scale: bool = True) -> Gls:
    """Fit `responses`, shape (rows, blocks). Unless `known_scale`, Ω is known up to a factor."""
    design = whitened_design(model)
    whitened = whiten(model, responses[:, :, None]).transpose(1, 0, 2)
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
    variance = np.maximum(
        sums_by(model.node, squares) / counts, squares.mean() * np.where(few, 1, 1e-12)
    )
    return np.maximum(np.sqrt(variance), SMALLEST)
