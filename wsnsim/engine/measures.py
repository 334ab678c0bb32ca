"""How far the nodes are from the truth and from each other: equations (11) to (13)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsnsim.base.arrays import Floats, NodeId
from wsnsim.base.compiled import kernel
from wsnsim.engine.node import blame
from wsnsim.engine.protocol import Protocol


@dataclass(frozen=True)
class Measures:
    """The state of the network at one time."""

    ensemble: Floats
    """ŵ = Σ q_i w_i / Σ q_i."""
    ensemble_error: float
    """φ = ‖ŵ − w*‖."""
    regularity: float
    """V = Σ q_i ‖w_i − ŵ‖² / (2 Σ q_i)."""
    node_rmse: float
    """Over all nodes and cells, unweighted."""
    rmse_by_node: Floats
    kept: dict[NodeId, Floats]
    """The estimates of the nodes that were asked for."""


def measure(protocols: Sequence[Protocol], truth: Floats, keep: frozenset[NodeId]) -> Measures:
    """Ask each node for its estimate once, holding one at a time."""
    ensemble, squares = np.zeros(len(truth)), np.empty(len(protocols))
    total = scatter = 0.0
    kept = {}
    for index, protocol in enumerate(protocols):
        try:
            estimate, weight = _checked(protocol, truth.shape)
        except Exception as error:
            blame(error, protocol.node)
            raise
        total += weight
        squares[index], spread = _include(estimate, weight / total, ensemble, truth)
        scatter += weight * spread
        if protocol.node.id in keep:
            kept[protocol.node.id] = estimate.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        return Measures(
            ensemble=ensemble,
            ensemble_error=math.sqrt(np.square(ensemble - truth).sum()),
            regularity=scatter / (2 * total),
            node_rmse=math.sqrt(squares.mean() / len(truth)),
            rmse_by_node=np.sqrt(squares / len(truth)),
            kept=kept,
        )


def _checked(protocol: Protocol, shape: tuple[int, ...]) -> tuple[Floats, float]:
    estimate, weight = np.ascontiguousarray(protocol.estimate(), np.float64), protocol.weight
    if estimate.shape != shape:
        raise ValueError(f"estimate() must return an array of shape {shape}, not {estimate.shape}")
    if not 0 < weight < math.inf:
        raise ValueError(f"weight must be a positive number, not {weight}")
    return estimate, weight


@kernel
def _include(estimate: Floats, share: float, mean: Floats, truth: Floats) -> tuple[float, float]:
    """Move `mean` towards `estimate` by `share`. Return its squared error, and its scatter.

    This is West's running variance, which keeps its digits when the nodes all but agree.
    """
    square = spread = 0.0
    for cell in range(len(truth)):
        gap = estimate[cell] - mean[cell]
        mean[cell] += share * gap
        spread += gap * gap
        square += (estimate[cell] - truth[cell]) ** 2
    return square, (1 - share) * spread
