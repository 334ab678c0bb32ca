"""SGN as a linear system: each node's gradient, and the coupling between the nodes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from wsnsim._core.arrays import Floats
from wsnsim.field.sensing.base import ObservationModel


@dataclass(frozen=True)
class Gradients:
    """At an error e_i, node i's gradient is H_i e_i − forcing_i − common_i ξ − noise of its own."""

    curvature: Floats
    """H_i, shape (nodes, terms, terms)."""
    own: Floats
    """The covariance of the noise that no other node has, a batch's included. Shaped as H."""
    common: Floats
    """Shape (nodes, terms, values of ξ)."""
    forcing: Floats
    """Shape (nodes, terms). Zero, unless the data set is fixed."""


def gradients_by_block(
    models: Iterable[ObservationModel], truth: Floats, fixed_point: Floats | None = None
) -> Iterator[Gradients]:
    """Yield the gradients of each block of a model in turn.

    The noise of a fixed data set's batches is taken at the errors `fixed_point`, or at zero.
    """
    for model in models:
        for loading in model.loading.T:
            yield _gradients(model, loading, truth, fixed_point)


def _gradients(
    model: ObservationModel, loading: Floats, truth: Floats, fixed_point: Floats | None
) -> Gradients:
    design, node, sampling_rate = model.design, model.node, model.sampling_rate
    nodes, terms = node[-1] + 1, design.shape[1]
    gain = design / (model.variance + loading**2)[:, None]

    def by_node(weights: Floats, values: Floats) -> Floats:
        return sparse.csr_array((weights, (node, np.arange(len(node))))) @ values

    def outer(weights: Floats, left: Floats, right: Floats) -> Floats:
        return np.stack([by_node(weights * left[:, term], right) for term in range(terms)], axis=1)

    def sampling(values: Floats) -> Floats:
        """Return the covariance of Σ gain × value over a batch drawn without replacement."""
        counts = np.bincount(node)[node]
        summands = gain * values[:, None]
        summands -= by_node(1 / counts, summands)[node]
        return outer(
            sampling_rate * (1 - sampling_rate) * counts / np.maximum(counts - 1, 1),
            summands,
            summands,
        )

    curvature = outer(sampling_rate, gain, design)
    if model.responses is not None:
        errors = model.responses - design @ truth
        residuals = (
            errors if fixed_point is None else errors - (design * fixed_point[node]).sum(axis=1)
        )
        return Gradients(
            curvature,
            sampling(residuals),
            np.zeros((nodes, terms, 0)),
            by_node(sampling_rate * errors, gain),
        )
    common = np.zeros((nodes, terms, model.noise_index.max() + 1))
    common[node, :, model.noise_index] = (sampling_rate * loading)[:, None] * gain
    own = outer(sampling_rate * (model.variance + (1 - sampling_rate) * loading**2), gain, gain)
    return Gradients(curvature, own, common, np.zeros((nodes, terms)))


@dataclass(frozen=True)
class Coupling:
    """The weights q, the adjacency matrix (1 where node i hears j), and the penalty λ."""

    weights: Floats
    adjacency: sparse.csr_array
    penalty: float

    @cached_property
    def laplacian(self) -> sparse.csr_array:
        """W, with (W w)_i = Σ_j q_j (w_i − w_j) over the neighbours j of i."""
        weighted = self.adjacency @ sparse.diags_array(self.weights)
        return (sparse.diags_array(self.adjacency @ self.weights) - weighted).tocsr()

    def matrix(self, curvature: Floats) -> sparse.csr_array:
        """Return blockdiag(H_i) + λ (W ⊗ I), from which all the dynamics follow."""
        terms = curvature.shape[1]
        coupling = (
            sparse.kron(self.laplacian, sparse.eye_array(terms)) if terms > 1 else self.laplacian
        )
        return (self.penalty * coupling + block_diagonal(curvature)).tocsr()

    def fixed_point(self, curvature: Floats, forcing: Floats) -> Floats:
        """Return the w_i at which H_i w_i − forcing_i + λ (W w)_i = 0, or NaN if not unique."""
        matrix = self.matrix(curvature).tocsc()
        try:
            factors = linalg.splu(matrix)
        except RuntimeError:
            return np.full(forcing.shape, np.nan)
        pivots = np.abs(factors.U.diagonal())
        unique = pivots.min() > 1e-14 * pivots.max()
        return factors.solve(forcing.ravel()).reshape(forcing.shape) * (1.0 if unique else np.nan)


def block_diagonal(blocks: Floats) -> sparse.bsr_array:
    """Return the matrix with `blocks`, shape (nodes, terms, terms), on its diagonal."""
    return sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))
