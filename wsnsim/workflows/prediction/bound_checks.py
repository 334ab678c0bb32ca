"""Sets the paper's bounds beside the exact moments, and says where they are exceeded."""

from dataclasses import asdict
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.results.prediction import BOUNDS
from wsnsim.results.storage.summary import finite
from wsnsim.theory.bounds import BoundConstants, exponential_bound
from wsnsim.theory.centralised import Centralised
from wsnsim.theory.moments import SgnSystem

Columns = dict[str, Floats]
"""Quantities at some times from 0, and last in the long run."""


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
    u, v, t = exact["consistency"], exact["regularity"], step * times
    u_limit, v_limit = exact["consistency_continuous"], exact["regularity_continuous"]
    g = exact["centralised_sgd"]
    lasting = bool(system.clocks.period > 1 and next(system.blocks()).common.any())
    cases: dict[str, Any] = {
        "theorem_1": (v, v_limit, lambda: constants.theorem_1(t, v[0], constants.a2_weighted)),
        "theorem_1_a2": (v, v_limit, lambda: constants.theorem_1(t, v[0], constants.a2)),
        "theorem_2": (u, u_limit, lambda: constants.theorem_2(t, u[0], constants.a2_weighted)),
        "theorem_2_a2": (u, u_limit, lambda: constants.theorem_2(t, u[0], constants.a2)),
        "total_bound": (u + v, u_limit + v_limit, lambda: constants.total_bound(t, u[0] + v[0])),
        # For the limit of centralised SGD, (22) is a theorem.
        "bound_22": (
            g,
            np.zeros(len(times)),
            lambda: exponential_bound(central_step * times, g[0], kappa_1, c3, gamma),
        ),
    }
    # Between rounds the recursion stands still while a bound falls, which says nothing of either.
    rounds = gamma * times[:-1]
    whole = np.append(np.abs(rounds - np.rint(rounds)) < 1e-6, True)
    columns, verdicts = {}, {}
    for name in BOUNDS:
        quantity, limit, formula = cases[name]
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
    del figures["penalty"]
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
    faults = {
        "a node's H is singular (κ = 0)": constants.kappa == 0,
        "the network is not connected, or is one node (a₂ = 0)": min(
            constants.a2, constants.a2_weighted
        )
        == 0,
        "there is no penalty (λ = 0)": constants.penalty == 0,
    }
    singular, split, free = faults.values()
    needs = {"theorem_1": singular and (split or free), "theorem_2": singular or split or free}
    if not needs.get(name.removesuffix("_a2"), singular):
        return None
    found = [fault for fault, present in faults.items() if present]
    return found[0] if name == "total_bound" else " and ".join(found)
