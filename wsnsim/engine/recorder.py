"""Takes records and frames at their times, and notices divergence."""

from typing import Any

import numpy as np

from wsnsim._core.arrays import Ints, NodeId
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim.engine.config import RecordSchedule
from wsnsim.engine.metrics import ErrorMetrics, EvaluationPoints, measure
from wsnsim.engine.network import Network
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.field.sensing.sensor import newest_reading
from wsnsim.results.runs.recording import Series

_DIVERGENCE_FACTOR = 1_000
"""A run has diverged when the nodes' RMSE is this many times the largest scale of the problem."""


class _SeriesBuilder:
    """A series that fills up as the run goes."""

    def __init__(self, times: Ints, nodes: tuple[NodeId, ...]) -> None:
        self._due, self._nodes, self._length = times, nodes, 0
        self._columns: dict[str, np.ndarray] = {}

    def add(self, now: int, metrics: ErrorMetrics, state: dict[str, Any], *, last: bool) -> None:
        row = self._length
        if (row and self._columns["ticks"][row - 1] == now) or not (last or self._due[row] == now):
            return
        maps = np.full((len(self._nodes), len(metrics.ensemble)), np.nan)
        for column, node in enumerate(self._nodes):
            maps[column] = metrics.kept.get(node, np.nan)
        entries: dict[str, Any] = state | {
            "ticks": np.int64(now),
            "ensemble_error": metrics.ensemble_error,
            "node_rmse": metrics.node_rmse,
            "regularity": metrics.regularity,
            "estimates": metrics.ensemble,
            "node_estimates": maps,
        }
        for name, value in entries.items():
            if not row:
                shape = (len(self._due), *np.shape(value))
                self._columns[name] = np.empty(shape, np.result_type(value))
            self._columns[name][row] = value
        self._length += 1

    def series(self) -> Series:
        filled: Any = {name: column[: self._length] for name, column in self._columns.items()}
        return Series(nodes=self._nodes, **filled)


class Recorder:
    """Follows a schedule, and stops the run at its end or when the estimates diverge."""

    def __init__(
        self,
        scheduler: Scheduler,
        schedule: RecordSchedule,
        network: Network,
        evaluation: EvaluationPoints,
        truth: FieldInterpolator,
    ) -> None:
        self._scheduler, self._network = scheduler, network
        self._evaluation, self._truth, self._moves = evaluation, truth, bool(truth.span.any())
        self._kept = frozenset(schedule.nodes)
        self._times = iter(np.union1d(schedule.records, schedule.frames).data)
        self._records = _SeriesBuilder(schedule.records, ())
        self._frames = _SeriesBuilder(schedule.frames, schedule.nodes)
        self._scale = 0.0
        self.latest: ErrorMetrics | None = None
        """The last metrics that were finite."""
        self.completed = self.diverged = False

    def start(self, scale: float) -> None:
        """Begin. Divergence is judged against `scale`, or the first error if that is larger."""
        self._scale = scale
        self._scheduler.after(next(self._times), Phase.RECORD, self._take_and_reschedule)

    def take(self, *, last: bool) -> None:
        """Measure the network now. The `last` record is kept whether it is due or not."""
        now = self._scheduler.now
        truth = self._truth.at(now)
        protocols, on = self._network.protocols, self._network.on
        metrics = measure(protocols, on, self._evaluation, truth, self._kept)
        if self.latest is None and metrics.finite:
            self._scale = max(self._scale, metrics.node_rmse)
        self.diverged = not metrics.finite or metrics.node_rmse > _DIVERGENCE_FACTOR * self._scale
        if not metrics.finite:
            return
        self.latest = metrics
        totals, by_node = self._network.totals()
        state: dict[str, Any] = totals | ({"truths": truth} if self._moves else {})
        if self._evaluation.points is not None:
            readings = [newest_reading(protocol.node.sensor) for protocol in protocols]
            state["readings"] = np.where(on, readings, np.nan)
        self._records.add(now, metrics, state, last=last or self.diverged)
        self._frames.add(now, metrics, state | by_node, last=last or self.diverged)

    def series(self) -> tuple[Series, Series]:
        """Return the records and the frames so far."""
        return self._records.series(), self._frames.series()

    def _take_and_reschedule(self) -> None:
        self.take(last=False)
        following = next(self._times, None)
        self.completed = following is None
        if following is None or self.diverged:
            self._scheduler.stop()
        else:
            delay = following - self._scheduler.now
            self._scheduler.after(delay, Phase.RECORD, self._take_and_reschedule)
