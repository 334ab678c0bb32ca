"""Matches the alarms that reach a base with the excursions of the truth. No node sees this."""

from bisect import bisect_right
from collections import OrderedDict, deque
from typing import Any, NamedTuple

import numpy as np

from wsnsim._core.alarm import Alarm
from wsnsim._core.arrays import Floats
from wsnsim._core.clock import to_seconds, to_ticks
from wsnsim._core.scheduler import Scheduler
from wsnsim._jit.compiled import kernel
from wsnsim.field.excursions import ExcursionTracker, Mesh, Step
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.field.sensing.sensor import Sensor
from wsnsim.geometry.interpolation import InterpolationWeights
from wsnsim.results.runs.events import MOST_STORED
from wsnsim.results.runs.excursions import AlarmRecord

_MEMORY = 4
"""An alarm is matched up to so many times `within`, or so many periods, after its reading."""
_ROUNDING = 1.0
"""The degrees by which a value in a message may be off a reading, and still stand for it."""


class Watched(NamedTuple):
    """The limits of a run, and where its truth and its nodes are."""

    alarm: Alarm
    margin: float
    mesh: Mesh
    around: InterpolationWeights
    """The points of the mesh that each node stands among."""
    own: InterpolationWeights
    """The values of the truth that each node reads."""
    drifts: Floats
    """The share by which each node's clock is fast."""


class AlarmWatch:
    """Follows the truth of a run up to the tick `end`. `period` is the longest between updates."""

    def __init__(self, watched: Watched, scheduler: Scheduler, end: int, period: float) -> None:
        self._watched, self._alarm, self._scheduler = watched, watched.alarm, scheduler
        self._tracker = ExcursionTracker(watched.alarm, watched.margin, watched.mesh, end)
        self._end, self._horizon = end, to_ticks(_MEMORY * max(watched.alarm.within, period))
        self._steps: deque[tuple[Step, Step]] = deque()
        """The last few, around each node and at it."""
        self._sent: OrderedDict[tuple[int, float], tuple[int, float]] = OrderedDict()
        """The tick and the value of the alarm in a message, by its sender and its time."""
        self._arrived: OrderedDict[tuple[int, int], tuple[int, float]] = OrderedDict()
        """The same by the node and the millisecond of the reading, so that none counts twice."""
        self._alarms, self._false = np.zeros((2, len(watched.own.cells)), np.int64)
        self._first_false: list[tuple[int, int]] = []

    def advance(self, truth: FieldInterpolator) -> None:
        """Take in the truth up to its next keyframe."""
        steps, watched = self._steps, self._watched
        if steps and steps[-1][0].end == self._end:
            return
        step = self._tracker.advance(truth)
        steps.append((step.take(watched.around.cells), step.take(watched.own.cells)))
        while steps[0][0].end < step.start - self._horizon:
            steps.popleft()

    def send(self, node: int, sensor: Sensor, values: Floats) -> None:
        """Note a message for a base, if it holds a newest reading that is outside the limits."""
        taken, reading = _newest(sensor)
        is_outside = self._alarm.is_outside
        if is_outside(reading) and is_outside(values[abs(values - reading) <= _ROUNDING]).any():
            self._remember(self._sent, (node, to_seconds(self._scheduler.now)), taken, reading)

    def collect(self, node: int, sent: float) -> None:
        """Raise the alarm that was noted for a message, if any, as it reaches a base."""
        if alarm := self._sent.pop((node, sent), None):
            self._match(node, *alarm)

    def raise_dated(self, node: int, taken: float, reading: float) -> None:
        """Raise the alarm of a reading that is dated by its node's clock."""
        self._match(node, to_ticks(taken / (1 + self._watched.drifts[node])), reading)

    def _match(self, node: int, taken: int, reading: float) -> None:
        """Take a reading outside the limits to be known at a base from now."""
        now, side = self._scheduler.now, int(reading < self._alarm.limits[0])
        taken = min(max(taken, 0), now)
        if taken < now - self._horizon or (key := (node, round(taken, -6))) in self._arrived:
            return
        self._remember(self._arrived, key, taken, reading)
        around, own = self._steps[bisect_right(self._steps, taken, key=lambda s: s[0].start) - 1]
        is_near = (around.excess(taken)[side, node] > 0) & (self._watched.around.weights[node] > 0)
        patches = around.patches[side, node][is_near].tolist()
        found = {
            e for patch in patches for e in around.excursions.get(patch, ()) if e.start <= taken
        }
        for each in found:
            each.add_alarm(node, now)
        is_true = own.excess(taken)[side, node] @ self._watched.own.weights[node] > 0
        self._alarms[node] += 1
        if not (is_true or found):
            self._false[node] += 1
            if len(self._first_false) < MOST_STORED:
                self._first_false.append((now, node))

    def record(self) -> AlarmRecord:
        """Return what has happened up to now."""
        now, tracker = self._scheduler.now, self._tracker
        begun = sorted((e for e in tracker.excursions if e.start <= now), key=lambda e: e.start)
        counts = tracker.slight, self._alarms, self._false
        return AlarmRecord(self._alarm, begun, *counts, now, self._first_false)

    def _remember(
        self, notes: OrderedDict[Any, Any], key: object, taken: int, value: float
    ) -> None:
        """Note a reading, and forget those that are too old to be matched."""
        notes[key] = taken, value
        while notes and next(iter(notes.values()))[0] < self._scheduler.now - self._horizon:
            notes.popitem(last=False)


@kernel
def _newest(sensor: Any) -> tuple[int, float]:
    """Return the tick and the value of a thermometer's last reading."""
    return sensor.last_read, sensor.newest
