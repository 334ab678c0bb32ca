"""The paper's bounds on its continuous-time limit (10), and one that always holds for it.

Time t is the paper's: the step times seconds.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.sparse import csgraph

from wsnsim._core.arrays import Floats
from wsnsim.theory.sgn_dynamics import Coupling, Gradients


@dataclass(frozen=True)
class BoundConstants:
    """What the bounds are made of."""

    gamma: float
    """γ, updates a second."""
    kappa: float
    mu: float
    """The least and the greatest eigenvalue of any H_i."""
    c1: float
    c2: float
    """Half the noise's variance rate in the weighted deviations from ŵ, and in ŵ."""
    a2: float
    """The second eigenvalue of the Laplacian L with edge weights q_i q_j, which the paper uses."""
    a2_weighted: float
    """The second eigenvalue of L x = a diag(q) x, which its proof needs."""
    penalty: float

    @classmethod
    def of(
        cls, blocks: Iterable[Gradients], coupling: Coupling, step: float, gamma: float
    ) -> "BoundConstants":
        """Work the constants out. Eigenvalues that are zero but for rounding are exactly zero."""
        shares = coupling.weights / coupling.weights.sum()
        kappa, mu, in_all, in_ensemble = np.inf, 0.0, 0.0, 0.0
        for block in blocks:
            values = np.linalg.eigvalsh(block.curvature)
            least = np.where(values[:, 0] > 1e-14 * values[:, -1], values[:, 0], 0)
            kappa, mu = min(kappa, least.min()), max(mu, values.max())
            own = np.trace(block.own, axis1=1, axis2=2)
            in_all += shares @ (own + np.square(block.common).sum(axis=(1, 2)))
            in_ensemble += shares**2 @ own + np.square(np.tensordot(shares, block.common, 1)).sum()
        half = step / gamma / 2
        c1, c2 = half * max(in_all - in_ensemble, 0), half * in_ensemble
        return cls(
            gamma,
            float(kappa),
            float(mu),
            float(c1),
            float(c2),
            *_connectivity(coupling),
            coupling.penalty,
        )

    def theorem_1(self, t: Floats, regularity: float, a2: float) -> Floats:
        """Return the paper's bound on E[V], from the first `regularity`. It is false in general."""
        return exponential_bound(t, regularity, self.kappa + self.penalty * a2, self.c1, self.gamma)

    def theorem_2(self, t: Floats, consistency: float, a2: float) -> Floats:
        """Return the paper's bound on E[U], from the first `consistency`."""
        noise = (self.mu - self.kappa) / (self.penalty * a2) * self.c1 + self.c2
        return exponential_bound(t, consistency, self.kappa, noise, self.gamma)

    def total_bound(self, t: Floats, total: float) -> Floats:
        """Return the bound on E[U + V] that follows from (51), from its first value."""
        return exponential_bound(t, total, self.kappa, self.c1 + self.c2, self.gamma)


def exponential_bound(t: Floats, start: float, rate: float, noise: float, gamma: float) -> Floats:
    """Return e^(−2 rate γ t) start + γ noise (1 − e^(−2 rate γ t)) / (2 rate)."""
    exponent = -2 * rate * gamma * t
    return np.exp(exponent) * start - np.expm1(exponent) * gamma * noise / (2 * rate)


def _connectivity(coupling: Coupling) -> tuple[float, float]:
    if len(coupling.weights) == 1 or csgraph.connected_components(coupling.adjacency)[0] > 1:
        return 0.0, 0.0
    laplacian = coupling.weights[:, None] * coupling.laplacian.toarray()
    plain, weighted = (
        scipy.linalg.eigh(laplacian, mass, eigvals_only=True, subset_by_index=(1, 1))[0]
        for mass in (None, np.diag(coupling.weights))
    )
    return max(float(plain), 0.0), max(float(weighted), 0.0)
