"""How far the nodes are from the truth and from each other: equations (11) to (13)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Bools, Floats, NodeId
from wsnsim._jit.compiled import kernel
from wsnsim.engine.node import add_node_note
from wsnsim.engine.protocol import Protocol
from wsnsim.estimation.kriging import KrigedMap, Mapper


@dataclass(frozen=True)
class EvaluationPoints:
    """Where estimates are recorded: at their own `values`, and then at some *spots* of a site."""

    values: int
    scored: slice
    """Those that the truth is of: the estimate's own, or in a replay the first spots."""
    to_spots: sparse.csr_array | None = None
    """Interpolates a map."""
    mapper: Mapper | None = None
    """With thermometers, draws a kriged map at the cells and at the very spots."""

    @property
    def size(self) -> int:
        return self.values + (0 if self.to_spots is None else self.to_spots.shape[0])

    def extended(self, estimate: Floats) -> Floats:
        """Return an estimate's own values, and then those at the spots."""
        return estimate if self.to_spots is None else np.append(estimate, self.to_spots @ estimate)


@dataclass(frozen=True)
class ErrorMetrics:
    """The state of the network at one time."""

    ensemble: Floats
    """ŵ = Σ q_i w_i / Σ q_i."""
    finite: bool
    """False if the estimates have overflowed."""
    ensemble_error: float
    """φ = ‖ŵ − w*‖."""
    regularity: float
    """V = Σ q_i ‖w_i − ŵ‖² / (2 Σ q_i)."""
    node_rmse: float
    """Over all nodes and cells, unweighted. The errors are NaN with no truth or no estimate."""
    rmse_by_node: Floats
    kept: dict[NodeId, Floats]
    """The estimates of the nodes that were asked for, if they have one."""


def measure(
    protocols: Sequence[Protocol],
    on: Bools,
    evaluation: EvaluationPoints,
    truth: Floats,
    keep: frozenset[NodeId],
) -> ErrorMetrics:
    """Ask each node that is `on` for its estimate, holding few at a time. NaN is not scored."""
    ensemble, squares = np.zeros(evaluation.size), np.full(len(protocols), np.nan)
    total = scatter = 0.0
    kept, scored, kriged = {}, evaluation.scored, []
    target = np.full(evaluation.size, np.nan)
    target[scored] = truth
    for index, estimate, weight in _estimates(protocols, on, evaluation):
        if isinstance(estimate, KrigedMap):
            kriged.append((index, estimate.coefficients, weight))
            continue
        total += weight
        squares[index], spread = _include(estimate, weight / total, ensemble, target)
        scatter += weight * spread
        if protocols[index].node.id in keep:
            kept[protocols[index].node.id] = estimate.copy()
    if kriged:
        # All nodes at some cells, and then at the next, as the cells' covariances are dear.
        assert evaluation.mapper is not None
        indices, coefficients, weights = map(np.array, zip(*kriged, strict=True))
        totals = total + np.cumsum(weights, dtype=float)
        total, squares[indices] = totals[-1], 0
        ids = [protocols[index].node.id for index in indices]
        rows = {row: np.empty(evaluation.size) for row, name in enumerate(ids) if name in keep}
        for some, maps in evaluation.mapper.pieces(coefficients):
            sums = _include_each(maps, weights / totals, ensemble[some], target[some])
            squares[indices] += sums[0]
            scatter += weights @ sums[1]
            for row, values in rows.items():
                values[some] = maps[row]
        kept |= {ids[row]: values for row, values in rows.items()}
    if not total:
        return ErrorMetrics(ensemble + np.nan, True, np.nan, np.nan, np.nan, squares, kept)
    known = ~np.isnan(truth)
    count, blank = known.sum(), 1.0 if known.any() else np.nan
    with np.errstate(over="ignore", invalid="ignore"):
        node_squares = squares[~np.isnan(squares)].mean() if np.isfinite(ensemble).all() else np.inf
        return ErrorMetrics(
            ensemble=ensemble,
            finite=math.isfinite(node_squares + scatter),
            ensemble_error=blank * math.sqrt(np.square(ensemble[scored] - truth)[known].sum()),
            regularity=blank * scatter / (2 * total),
            node_rmse=math.sqrt(node_squares / count),
            rmse_by_node=np.sqrt(squares / count),
            kept=kept,
        )


def is_finite(estimate: Any) -> bool:
    """Say whether what a protocol's `estimate` returned is sound."""
    return estimate is None or bool(np.isfinite(getattr(estimate, "coefficients", estimate)).all())


def _estimates(
    protocols: Sequence[Protocol], on: Bools, evaluation: EvaluationPoints
) -> Iterator[tuple[int, Floats | KrigedMap, float]]:
    """Yield the index, values and weight of each node that has an estimate."""
    for index in np.flatnonzero(on).tolist():
        protocol = protocols[index]
        try:
            estimate, weight = _checked(protocol, evaluation)
        except Exception as error:
            add_node_note(error, protocol.node)
            raise
        if isinstance(estimate, KrigedMap):
            yield index, estimate, weight
        elif estimate is not None:
            yield index, evaluation.extended(estimate), weight


def _checked(
    protocol: Protocol, evaluation: EvaluationPoints
) -> tuple[Floats | KrigedMap | None, float]:
    estimate, weight = protocol.estimate(), protocol.weight
    if not (estimate is None or isinstance(estimate, KrigedMap)):
        estimate, shape = np.ascontiguousarray(estimate, np.float64), (evaluation.values,)
        if estimate.shape != shape:
            raise ValueError(
                f"estimate() must return an array of shape {shape}, not {estimate.shape}"
            )
    if not 0 < weight < math.inf:
        raise ValueError(f"weight must be a positive number, not {weight}")
    return estimate, weight


@kernel
def _include(estimate: Floats, share: float, mean: Floats, truth: Floats) -> tuple[float, float]:
    """Move `mean` towards `estimate` by `share`. Return its squared error, and its scatter.

    This is West's running variance, which keeps its digits when the nodes all but agree. Both
    sums leave out the values whose `truth` is NaN.
    """
    square = spread = 0.0
    for k in range(len(mean)):
        if not math.isnan(truth[k]):
            spread += (estimate[k] - mean[k]) ** 2
            square += (estimate[k] - truth[k]) ** 2
        mean[k] += share * (estimate[k] - mean[k])
    return square, (1 - share) * spread


@kernel
def _include_each(estimates: Floats, shares: Floats, mean: Floats, truth: Floats) -> Floats:
    sums = np.empty((2, len(shares)))
    for row in range(len(shares)):
        sums[0, row], sums[1, row] = _include(estimates[row], shares[row], mean, truth)
    return sums
