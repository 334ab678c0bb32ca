"""The paper's bounds on its continuous-time limit (10), set beside the exact moments.

Time t is the paper's: the step times seconds.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import scipy.linalg
from scipy.sparse import csgraph

from wsnsim._core.arrays import Floats
from wsnsim.results.storage.summary import finite
from wsnsim.theory.centralised import Centralised
from wsnsim.theory.moments import Coupling, Gradients, SgnSystem

Columns = dict[str, Floats]
"""Quantities at some times from 0, and last in the long run."""


@dataclass(frozen=True)
class BoundConstants:
    """The constants in the bounds, by the paper's symbols."""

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
        a2, a2_weighted = _connectivity(coupling)
        return cls(gamma, float(kappa), float(mu), float(c1), float(c2), a2, a2_weighted)


def _connectivity(coupling: Coupling) -> tuple[float, float]:
    if len(coupling.weights) == 1 or csgraph.connected_components(coupling.adjacency)[0] > 1:
        return 0.0, 0.0
    laplacian = coupling.weights[:, None] * coupling.laplacian.toarray()
    plain, weighted = (
        scipy.linalg.eigh(laplacian, mass, eigvals_only=True, subset_by_index=(1, 1))[0]
        for mass in (None, np.diag(coupling.weights))
    )
    return max(float(plain), 0.0), max(float(weighted), 0.0)


def check_bounds(
    system: SgnSystem,
    learner: Centralised,
    step: float,
    gamma: float,
    times: Floats,
    exact: Columns,
) -> tuple[Columns, dict[str, Any], dict[str, Any]]:
    """Return each bound at `times`, the verdict on each, and their constants."""
    constants = BoundConstants.of(system.blocks(), system.coupling, step, gamma)
    central_step, kappa_1 = learner.stable_step(step), float(learner.curvatures.min())
    c3 = central_step / gamma / 2 * float(learner.curvatures.sum())
    u, v, g = exact["consistency"], exact["regularity"], exact["centralised_sgd"]
    u_limit, v_limit = exact["consistency_continuous"], exact["regularity_continuous"]
    lasting = bool(system.clocks.period > 1 and next(system.blocks()).common.any())
    kappa, c1, c2, penalty = constants.kappa, constants.c1, constants.c2, system.coupling.penalty

    def decay(start: float, rate: float, noise: float, step: float = step) -> Floats:
        """Return e^(−2 rate γ t) start + γ noise (1 − e^(−2 rate γ t)) / (2 rate)."""
        exponent = -2 * rate * gamma * (step * times)
        return np.exp(exponent) * start - np.expm1(exponent) * gamma * noise / (2 * rate)

    def theorem_1(a2: float) -> Floats:
        """Return the paper's bound on E[V]. It is false in general."""
        return decay(v[0], kappa + penalty * a2, c1)

    def theorem_2(a2: float) -> Floats:
        return decay(u[0], kappa, (constants.mu - kappa) / (penalty * a2) * c1 + c2)

    # For each bound: what it bounds, the same in the continuous limit, and its formula.
    cases: dict[str, Any] = {
        "theorem_1": (v, v_limit, lambda: theorem_1(constants.a2_weighted)),
        "theorem_1_a2": (v, v_limit, lambda: theorem_1(constants.a2)),
        "theorem_2": (u, u_limit, lambda: theorem_2(constants.a2_weighted)),
        "theorem_2_a2": (u, u_limit, lambda: theorem_2(constants.a2)),
        # These two always hold in the limit. The first follows from (51).
        "total_bound": (u + v, u_limit + v_limit, lambda: decay(u[0] + v[0], kappa, c1 + c2)),
        "bound_22": (g, np.zeros(len(times)), lambda: decay(g[0], kappa_1, c3, central_step)),
    }
    # Between rounds the recursion stands still while a bound falls, which says nothing of either.
    rounds = gamma * times[:-1]
    whole = np.append(np.abs(rounds - np.rint(rounds)) < 1e-6, True)
    columns, verdicts = {}, {}
    for name, (quantity, limit, formula) in cases.items():
        reason = _why_undefined(name, constants, system, learner)
        columns[name] = np.full(len(times), np.nan) if reason else formula()
        ceiling = columns[name] * (1 + 1e-9) + 1e-12 * (u_limit + v_limit)
        over = ~(quantity <= ceiling) & (not reason)
        if system.clocks.lock_step or name == "bound_22":
            over &= whole
        when = times[:-1][over[:-1]].tolist() or [None]
        verdicts[name] = {
            "undefined": reason,
            "long_run": finite(columns[name][-1]),
            "exceeded_from": when[0],
            "exceeded_until": when[-1],
            "exceeded_in_long_run": bool(over[-1]),
            "common_noise_lasts": name != "bound_22" and lasting,
            "exceeded_by_continuous_limit": bool((limit > ceiling).any()),
        }
    figures = asdict(constants) | {"kappa_1": kappa_1, "c3": c3, "centralised_step": central_step}
    return columns, verdicts, figures


def _why_undefined(
    name: str, constants: BoundConstants, system: SgnSystem, learner: Centralised
) -> str | None:
    if learner.offset is not None:
        return "it takes the noise to be fresh, and this data set is fixed"
    if name == "bound_22":
        return None if learner.curvatures.all() else "XᵀΩ⁻¹X is singular (κ₁ = 0)"
    if (system.clocks.shares < 1).any():
        return "it takes all nodes to have one speed"
    singular, uncoupled = constants.kappa == 0, system.coupling.penalty == 0
    split = min(constants.a2, constants.a2_weighted) == 0
    reasons = {
        "a node's H is singular (κ = 0)": singular,
        "the network is not connected, or is one node (a₂ = 0)": split,
        "there is no penalty (λ = 0)": uncoupled,
    }
    found = [reason for reason, applies in reasons.items() if applies]
    if name == "total_bound":
        return found[0] if singular else None
    # Theorem 1 needs κ + λ a₂ > 0, and Theorem 2 needs all three to be positive.
    undefined = singular and (split or uncoupled) if name.startswith("theorem_1") else found
    return " and ".join(found) if undefined else None
