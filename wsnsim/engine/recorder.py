"""Takes records and frames at their times, and notices divergence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsnsim.base.arrays import Floats, Ints, NodeId
from wsnsim.engine.measures import Measures, measure
from wsnsim.engine.protocol import Protocol
from wsnsim.engine.scheduler import Phase, Scheduler
from wsnsim.results.recording import Series

_RUNAWAY = 1_000
"""A run has diverged when the nodes' RMSE is this many times the largest scale of the problem."""


@dataclass(frozen=True)
class Timetable:
    """When to record, in ticks. Both lists rise from 0 to the end of the run."""

    records: Ints
    frames: Ints
    nodes: tuple[NodeId, ...]
    """The nodes whose own maps are kept at each frame."""


class _Log:
    """A series that fills up as the run goes."""

    def __init__(self, times: Ints, cells: int, nodes: tuple[NodeId, ...]) -> None:
        self._due, self._nodes, self._length = times, nodes, 0
        self._times = np.empty(len(times), np.int64)
        self._errors = np.empty((3, len(times)))
        self._estimates = np.empty((len(times), cells))
        self._node_estimates = np.empty((len(times), len(nodes), cells))

    def add(self, now: int, measures: Measures, *, last: bool) -> None:
        row = self._length
        if (row and self._times[row - 1] == now) or not (last or self._due[row] == now):
            return
        self._times[row] = now
        self._errors[:, row] = measures.ensemble_error, measures.node_rmse, measures.regularity
        self._estimates[row] = measures.ensemble
        for column, node in enumerate(self._nodes):
            self._node_estimates[row, column] = measures.kept[node]
        self._length += 1

    def series(self) -> Series:
        rows = slice(self._length)
        ensemble_error, node_rmse, regularity = self._errors[:, rows]
        return Series(
            ticks=self._times[rows],
            ensemble_error=ensemble_error,
            node_rmse=node_rmse,
            regularity=regularity,
            estimates=self._estimates[rows],
            nodes=self._nodes,
            node_estimates=self._node_estimates[rows],
        )


class Recorder:
    """Follows a timetable, and stops the run at its end or when the estimates run away."""

    def __init__(
        self,
        scheduler: Scheduler,
        timetable: Timetable,
        protocols: Sequence[Protocol],
        truth: Floats,
    ) -> None:
        self._scheduler, self._protocols, self._truth = scheduler, protocols, truth
        self._kept = frozenset(timetable.nodes)
        self._times = iter(np.union1d(timetable.records, timetable.frames).data)
        self._records = _Log(timetable.records, len(truth), ())
        self._frames = _Log(timetable.frames, len(truth), timetable.nodes)
        self._scale = 0.0
        self.latest: Measures | None = None
        """The last measures that were finite."""
        self.completed = self.diverged = False

    def start(self, scale: float) -> None:
        """Begin. Divergence is judged against `scale`, or the first error if that is larger."""
        self._scale = scale
        self._scheduler.after(next(self._times), Phase.RECORD, self._take_and_go_on)

    def take(self, *, last: bool) -> None:
        """Measure the network now. The `last` measure is kept whether it is due or not."""
        measures = measure(self._protocols, self._truth, self._kept)
        finite = math.isfinite(measures.node_rmse + measures.regularity)
        if self.latest is None and finite:
            self._scale = max(self._scale, measures.node_rmse)
        self.diverged = not finite or measures.node_rmse > _RUNAWAY * self._scale
        if finite:
            self.latest = measures
            for log in self._records, self._frames:
                log.add(self._scheduler.now, measures, last=last or self.diverged)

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
