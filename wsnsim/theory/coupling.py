"""How SGN ties the nodes together, and where it comes to rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from wsnsim._core.arrays import Floats


@dataclass(frozen=True)
class Coupling:
    """The weights q, who hears whom, and the penalty λ."""

    weights: Floats
    hears: sparse.csr_array
    penalty: float

    @cached_property
    def laplacian(self) -> sparse.csr_array:
        """W, with (W w)_i = Σ_j q_j (w_i − w_j) over the neighbours j of i."""
        pulls = self.hears @ sparse.diags_array(self.weights)
        return (sparse.diags_array(self.hears @ self.weights) - pulls).tocsr()

    def matrix(self, curvature: Floats) -> sparse.csr_array:
        """Return blockdiag(H_i) + λ (W ⊗ I), from which all the dynamics follow."""
        terms = curvature.shape[1]
        coupling = (
            sparse.kron(self.laplacian, sparse.eye_array(terms)) if terms > 1 else self.laplacian
        )
        return (self.penalty * coupling + block_diagonal(curvature)).tocsr()

    def fixed_point(self, curvature: Floats, drive: Floats) -> Floats:
        """Return the w_i at which H_i w_i − drive_i + λ (W w)_i = 0, or NaN if not unique."""
        matrix = self.matrix(curvature).tocsc()
        try:
            factors = linalg.splu(matrix)
        except RuntimeError:
            return np.full(drive.shape, np.nan)
        pivots = np.abs(factors.U.diagonal())
        unique = pivots.min() > 1e-14 * pivots.max()
        return factors.solve(drive.ravel()).reshape(drive.shape) * (1.0 if unique else np.nan)


def block_diagonal(blocks: Floats) -> sparse.bsr_array:
    """Return the matrix with `blocks`, shape (nodes, terms, terms), on its diagonal."""
    return sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))
