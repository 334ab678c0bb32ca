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

_RUNAWAY = 1_000
"""A run has diverged when the nodes' RMSE is this many times the largest scale of the problem."""


class _Log:
    """A series that fills up as the run goes."""

    def __init__(self, times: Ints, nodes: tuple[NodeId, ...]) -> None:
        self._due, self._nodes, self._length = times, nodes, 0
        self._columns: dict[str, np.ndarray] = {}

    def add(self, now: int, measures: ErrorMetrics, world: dict[str, Any], *, last: bool) -> None:
        row = self._length
        if (row and self._columns["ticks"][row - 1] == now) or not (last or self._due[row] == now):
            return
        maps = np.full((len(self._nodes), len(measures.ensemble)), np.nan)
        for column, node in enumerate(self._nodes):
            maps[column] = measures.kept.get(node, np.nan)
        entries: dict[str, Any] = world | {
            "ticks": np.int64(now),
            "ensemble_error": measures.ensemble_error,
            "node_rmse": measures.node_rmse,
            "regularity": measures.regularity,
            "estimates": measures.ensemble,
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
    """Follows a timetable, and stops the run at its end or when the estimates run away."""

    def __init__(
        self,
        scheduler: Scheduler,
        schedule: RecordSchedule,
        network: Network,
        evaluation: EvaluationPoints,
        course: FieldInterpolator,
    ) -> None:
        self._scheduler, self._network = scheduler, network
        self._evaluation, self._course, self._moves = evaluation, course, bool(course.span.any())
        self._kept = frozenset(schedule.nodes)
        self._times = iter(np.union1d(schedule.records, schedule.frames).data)
        self._records = _Log(schedule.records, ())
        self._frames = _Log(schedule.frames, schedule.nodes)
        self._scale = 0.0
        self.latest: ErrorMetrics | None = None
        """The last measures that were finite."""
        self.completed = self.diverged = False

    def start(self, scale: float) -> None:
        """Begin. Divergence is judged against `scale`, or the first error if that is larger."""
        self._scale = scale
        self._scheduler.after(next(self._times), Phase.RECORD, self._take_and_go_on)

    def take(self, *, last: bool) -> None:
        """Measure the network now. The `last` measure is kept whether it is due or not."""
        now = self._scheduler.now
        truth = self._course.at(now)
        protocols, on = self._network.protocols, self._network.on
        measures = measure(protocols, on, self._evaluation, truth, self._kept)
        if self.latest is None and measures.finite:
            self._scale = max(self._scale, measures.node_rmse)
        self.diverged = not measures.finite or measures.node_rmse > _RUNAWAY * self._scale
        if not measures.finite:
            return
        self.latest = measures
        totals, by_node = self._network.totals()
        world: dict[str, Any] = totals | ({"truths": truth} if self._moves else {})
        if self._evaluation.points is not None:
            readings = [newest_reading(protocol.node.sensor) for protocol in protocols]
            world["readings"] = np.where(on, readings, np.nan)
        self._records.add(now, measures, world, last=last or self.diverged)
        self._frames.add(now, measures, world | by_node, last=last or self.diverged)

    def series(self) -> tuple[Series, Series]:
        """Return the records and the frames so far."""
        return self._records.series(), self._frames.series()

    def _take_and_go_on(self) -> None:
        self.take(last=False)
        following = next(self._times, None)
        self.completed = following is None
        if following is None or self.diverged:
            self._scheduler.stop()
        else:
            delay = following - self._scheduler.now
            self._scheduler.after(delay, Phase.RECORD, self._take_and_go_on)
