"""Times a short stretch of a run on this machine, and scales each part up to the whole run.

The times are those of this thread on the CPU, less any compiling. So they hardly depend on what
else the machine is doing.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import to_ticks
from wsnsim._core.scheduler import Scheduler
from wsnsim._core.spool import Spool
from wsnsim._jit.compile_time import Stopwatch
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.network import Network
from wsnsim.engine.simulation import Recorder, gc_paused, moving_truth, new_alarm_watch
from wsnsim.results.runs.recording import Trace

_ENOUGH, _MOST = 0.03, 0.25
"""The CPU seconds of a stage that can be timed, and of one that need not hold a whole round."""
_ENOUGH_ROUNDS = 32
_FIRST_SHARE = 1_024
"""The first stage is a round divided by this power of two, so that later ones are whole rounds."""
_RETAKES = 3

Clock = Callable[[], float]


class Profile(NamedTuple):
    """The seconds that each part of a whole run will take."""

    setup: float
    keyframes: float
    updates: float
    """With the messages and frames that they cause."""
    filter: float
    """What estimators leave to do until they are asked for a map."""
    records: float
    frames: float
    """What the maps' deviations add to the records."""


@contextmanager
def cpu_clock() -> Iterator[Clock]:
    """Give a function that returns the CPU seconds since the start of the block."""
    stopwatch = Stopwatch(time.thread_time)
    with gc_paused(), stopwatch.running():
        yield stopwatch.read


def time_keyframes(config: SimulationConfig) -> float:
    """Return the seconds that a run will take to move its truth, and to follow any excursions."""
    scheduler, end = Scheduler(), config.schedule.end
    watch = new_alarm_watch(config, scheduler)
    with cpu_clock() as clock:
        truth = moving_truth(config, scheduler, watch)
        began = clock()
        while (spent := clock() - began) < _ENOUGH and scheduler.now < truth.span[1] <= end:
            scheduler.run_until(int(truth.span[1]))
    return spent * end / scheduler.now if scheduler.now < truth.span[1] <= end else spent


def profile_run(
    config: SimulationConfig, round_time: float, *, trace: bool = False, pcap: bool = False
) -> Profile:
    """Time the start of a run. In `round_time` seconds, each node goes through its usual work.

    The keyframes are left out, for `time_keyframes`.
    """
    schedule = config.schedule
    end, times = schedule.end, len(schedule.ticks)
    with ExitStack() as stack:
        nowhere = Path(os.devnull)
        tracing = Trace(stack.enter_context(nowhere.open("w", -1, "utf-8"))) if trace else None
        capture = stack.enter_context(nowhere.open("wb")) if pcap else None
        trial = _Trial(config, stack.enter_context(cpu_clock()), tracing, capture)
        setup = trial.clock()
        first = trial.take(last=True)
        if not (stage := trial.warm_up(to_ticks(round_time), end // 4)):
            return Profile(setup, 0.0, 0.0, 0.0, first, 0.0)
        spent = trial.clock() - setup - trial.field_seconds
        updates = spent + (end - trial.scheduler.now) * trial.advance(stage) / stage

        # A record costs some for itself, and some for the readings since the one before.
        trial.take()
        trial.advance(gap := max(min(stage, end // times), 1))
        with_news = trial.take()
        record = min(trial.take() for _ in range(_RETAKES if with_news < _ENOUGH else 1))
        trial.take(last=True)  # the first frame works out kriging weights that later ones reuse
        trial.advance(1)
        frame = trial.take(last=True)
    news = max(with_news - record, 0) * end / gap
    if not config.protocol.needs_thermometers or end <= times * to_ticks(round_time):
        news, each = 0.0, with_news  # there is no filter, or each record brings it little
    else:
        each = record
    return Profile(
        setup,
        0.0,
        updates,
        news,
        each * times,
        max(frame - record, 0) * len(schedule.frames),
    )


class _FourRows(Spool):
    """Has room for the records of a trial, which are at four instants."""

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
        return np.empty((4, *shape[1:]), dtype)


class _Trial:
    """A run that is moved on, and recorded, by hand."""

    def __init__(
        self, config: SimulationConfig, clock: Clock, trace: Trace | None, capture: BinaryIO | None
    ) -> None:
        self.clock, self.scheduler, self.field_seconds = clock, Scheduler(), 0.0
        timed = config.keyframes and partial(self._timed, config.keyframes())
        truth = moving_truth(replace(config, keyframes=timed), self.scheduler)
        network = Network(config, self.scheduler, truth, trace, capture)
        self._recorder = Recorder(config, self.scheduler, network, truth, _FourRows(), None)
        self.field_seconds = 0.0

    def warm_up(self, round_ticks: int, most: int) -> int:
        """Double the time run until a stage is long enough to time. Return its ticks, or 0."""
        stage = min(max(round_ticks // _FIRST_SHARE, 1), most)
        self.advance(stage)
        while 0 < 2 * stage <= most and stage < _ENOUGH_ROUNDS * round_ticks:
            began = self.clock()
            self.advance(stage)
            if self.clock() - began > (_ENOUGH if 2 * stage > round_ticks else _MOST):
                break
            stage *= 2
        return stage

    def advance(self, ticks: int) -> float:
        """Run on, and return the seconds that the nodes and their radios took."""
        began = self.clock() - self.field_seconds
        self.scheduler.run_until(self.scheduler.now + ticks)
        return self.clock() - self.field_seconds - began

    def take(self, *, last: bool = False) -> float:
        """Return the seconds that a record takes, or for the `last` a record with a frame."""
        began = self.clock()
        self._recorder.take(last=last)
        return self.clock() - began

    def _timed(self, keyframes: Iterator[tuple[int, Floats]]) -> Iterator[tuple[int, Floats]]:
        began = self.clock()
        for keyframe in keyframes:
            self.field_seconds += self.clock() - began
            yield keyframe
            began = self.clock()
