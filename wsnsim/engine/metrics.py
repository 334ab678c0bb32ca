"""How far the nodes are from the truth and from each other: equations (11) to (13)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._jit.compiled import compile_with
from wsnsim.engine.interface import Protocol, add_node_note
from wsnsim.field.intervals import deviation
from wsnsim.field.kriging import Posterior

_BATCH_VALUES = 50_000
"""Values in a batch of estimates that are scored together: few enough for the CPU's cache."""
_FLOAT = np.dtype(np.float64)


@dataclass(frozen=True)
class EvaluationPoints:
    """Where estimates are recorded: at their own `values`, then at logged sensors and probes."""

    values: int
    scored: slice
    """The points with a known truth: the estimate's own, or in a replay the logged sensors."""
    interpolation: sparse.csr_array | None = None
    """From a map to the logged sensors and the probes."""
    points: Floats | None = None
    """With thermometers, the position of each."""

    @property
    def size(self) -> int:
        return self.values + (0 if self.interpolation is None else self.interpolation.shape[0])

    def scored_truth(self, truth: Floats) -> Floats:
        """Leave out the values at the end of a truth that only its sensors read."""
        return truth[: self.scored.stop - self.scored.start]

    def evaluate(self, estimates: Sequence[Any]) -> Iterable[tuple[slice, Floats]]:
        """Give slices of the points, each with the values there, shape (estimates, points)."""
        if isinstance(estimates[0], Posterior) and self.points is not None:
            return Posterior.stack(estimates).mean_in_chunks(self.points)
        rows = np.concatenate(estimates).reshape(len(estimates), -1)
        if self.interpolation is not None:
            rows = np.hstack([rows, (self.interpolation @ rows.T).T])
        return [(slice(None), np.ascontiguousarray(rows))]

    def deviations(self, posterior: Posterior | None, *, of_cells: bool) -> Floats:
        """Return the deviation of an estimate at all the points, or at those after the cells."""
        assert self.points is not None
        points = self.points if of_cells else self.points[self.values :]
        if posterior is None or not len(points):
            return np.full(len(points), np.nan, np.float32)
        return deviation(posterior, points).astype(np.float32)


@dataclass(frozen=True)
class ErrorMetrics:
    """The state of the network at one time."""

    ensemble: Floats
    """ŵ = Σ q_i w_i / Σ q_i."""
    finite: bool
    """False if the estimates have overflowed."""
    ensemble_error: float
    """φ = ‖ŵ − w*‖."""
    mean_square: float
    """φ² over the number of values whose truth is known."""
    regularity: float
    """V = Σ q_i ‖w_i − ŵ‖² / (2 Σ q_i)."""
    node_rmse: float
    """Over all nodes and cells, unweighted. The errors are NaN with no truth or no estimate."""
    rmse_by_node: Floats
    kept: dict[NodeId, Floats]
    """The estimates of the nodes that were asked for, if they have one."""
    posterior: Posterior | None = None
    """That of the base, or else of the first node that has one. Intervals are taken from it."""


def measure(
    protocols: Sequence[Protocol],
    on: Bools,
    evaluation: EvaluationPoints,
    truth: Floats,
    keep: Sequence[NodeId],
) -> ErrorMetrics:
    """Ask each node that is `on` for its estimate, a batch at a time. Skip a truth of NaN."""
    ensemble, sums, total = np.zeros(evaluation.size), np.zeros((len(protocols), 2)), 0.0
    squares, scatters = sums.T
    absent = np.ones(len(protocols), bool)
    kept: dict[NodeId, Floats] = {}
    posterior = None
    scored, target = evaluation.scored, np.full(evaluation.size, np.nan)
    target[scored] = truth
    facts = protocols[0].node.facts
    base, wanted = facts.nodes.row(facts.base), np.zeros(len(protocols), bool)
    wanted[facts.nodes.rows(keep)] = True
    for nodes, weights, estimates in _batches(protocols, on, evaluation):
        indices = np.array(nodes)
        absent[indices] = False
        if isinstance(estimates[0], Posterior):
            posterior = estimates[nodes.index(base)] if base in nodes else posterior or estimates[0]
        rows = {row: np.empty(evaluation.size) for row in wanted[indices].nonzero()[0].tolist()}
        for part, maps in evaluation.evaluate(estimates):
            accumulate(maps, indices, weights, total, ensemble[part], target[part], sums)
            for row, values in rows.items():
                values[part] = maps[row]
        total += sum(weights.tolist())
        kept |= {facts.ids[nodes[row]]: values for row, values in rows.items()}
    squares[absent] = np.nan
    if not total:
        return ErrorMetrics(ensemble + np.nan, True, np.nan, np.nan, np.nan, np.nan, squares, kept)
    known = ~np.isnan(truth)
    count, nan_without_truth = known.sum(), 1.0 if known.any() else np.nan
    with np.errstate(over="ignore", invalid="ignore"):
        node_squares = squares[~absent].mean() if np.isfinite(ensemble).all() else np.inf
        scatter = scatters.sum()
        ensemble_squares = np.square(ensemble[scored] - truth)[known].sum()
        return ErrorMetrics(
            ensemble=ensemble,
            finite=math.isfinite(node_squares + scatter),
            ensemble_error=nan_without_truth * math.sqrt(ensemble_squares),
            mean_square=ensemble_squares / count,
            regularity=nan_without_truth * scatter / (2 * total),
            node_rmse=math.sqrt(node_squares / count),
            rmse_by_node=np.sqrt(squares / count),
            kept=kept,
            posterior=posterior,
        )


class _Batch(NamedTuple):
    """Estimates that are evaluated together: arrays, or posteriors of one `kriging`."""

    nodes: list[int]
    weights: Floats
    estimates: list[Any]


def _batches(
    protocols: Sequence[Protocol], on: Bools, evaluation: EvaluationPoints
) -> Iterator[_Batch]:
    """Yield the estimates of the nodes that have one, in their order."""
    shape, most = (evaluation.values,), 1 + _BATCH_VALUES // evaluation.values
    nodes: list[int] = []
    weights: list[float] = []
    estimates: list[Any] = []
    shared = None
    for index in np.flatnonzero(on).tolist():
        protocol, kriging = protocols[index], None
        try:
            estimate: Any = protocol.estimate()
            weight = protocol.weight
            if not 0 < weight < math.inf:
                raise ValueError(f"weight must be a positive number, not {weight}")
            if estimate is None:
                continue
            if type(estimate) is not np.ndarray or estimate.dtype is not _FLOAT:
                kriging = getattr(estimate, "kriging", None)
                estimate = estimate if kriging else np.ascontiguousarray(estimate, _FLOAT)
            if not kriging and estimate.shape != shape:
                raise ValueError(
                    f"estimate() must return an array of shape {shape}, not {estimate.shape}"
                )
        except Exception as error:
            add_node_note(error, protocol.node)
            raise
        if nodes and (kriging is not shared or (not kriging and len(nodes) == most)):
            yield _Batch(nodes, np.array(weights, _FLOAT), estimates)
            nodes, weights, estimates = [], [], []
        shared = kriging
        nodes.append(index)
        weights.append(weight)
        estimates.append(estimate)
    if nodes:
        yield _Batch(nodes, np.array(weights, _FLOAT), estimates)


@partial(compile_with, fastmath={"reassoc"})  # so that the sums are vectorised
def accumulate(
    maps: Floats,
    nodes: Ints,
    weights: Floats,
    total: float,
    mean: Floats,
    truth: Floats,
    sums: Floats,
) -> None:
    """Take the `maps` of `nodes` into a `mean` that has the `total` weight so far.

    Each node's squared error and its share of the scatter are added to its row of `sums`.
    This is West's running variance, which keeps its digits when the nodes all but agree. Both
    sums leave out the values whose `truth` is NaN.
    """
    for row, node in enumerate(nodes):
        total += weights[row]
        estimate, share, square, spread = maps[row], weights[row] / total, 0.0, 0.0
        for k in range(len(mean)):
            step, error = estimate[k] - mean[k], estimate[k] - truth[k]
            is_known = not math.isnan(truth[k])
            spread += step * step if is_known else 0.0
            square += error * error if is_known else 0.0
            mean[k] += share * step
        sums[node, 0] += square
        sums[node, 1] += weights[row] * (1 - share) * spread
