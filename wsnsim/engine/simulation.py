"""One run: set the nodes up, let them go, and say why it ended."""

import gc
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from wsnsim._core.clock import to_seconds
from wsnsim._core.monitor import Monitor
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim._jit.compiled import Stopwatch
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.metrics import is_finite
from wsnsim.engine.network import Network
from wsnsim.engine.node import add_node_note
from wsnsim.engine.protocol import Protocol
from wsnsim.engine.recorder import Recorder
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.results.runs.recording import Recording, StopReason
from wsnsim.results.runs.trace import Trace

_PROGRESS_STEPS = 500


def simulate(
    config: SimulationConfig,
    trace: Trace | None = None,
    monitor: Monitor | None = None,
    capture: BinaryIO | None = None,
) -> Recording:
    """Run to the end of the schedule, or until divergence, cancelling or an exception.

    Whatever was recorded is returned. An exception is raised only if nothing was.
    """
    scheduler, stopwatch = Scheduler(), Stopwatch()
    with monitor.on_cancel(scheduler.stop) if monitor else nullcontext():
        truth = _moving_truth(config, scheduler)
        with _collector_paused():
            network = Network(config, scheduler, truth, trace, capture)
        recorder = Recorder(scheduler, config.schedule, network, config.evaluation, truth)
        recorder.start(config.scale)
        if monitor:
            _show_progress(scheduler, int(config.schedule.records[-1]), monitor)
        with stopwatch.running():
            reason, failure = _run(scheduler, recorder)
        if monitor and reason == "interrupted":
            monitor.cancel()
        if recorder.latest is None:
            raise failure or _never_finite(network.protocols)
        records, frames = recorder.series()
        return Recording(
            records=records,
            frames=frames,
            updates=np.array([processor.updates for processor in network.processors]),
            weights=np.array([protocol.weight for protocol in network.protocols], np.float64),
            rmse_by_node=recorder.latest.rmse_by_node,
            traffic=replace(network.link_layer.traffic(), readings=network.reading_counts()),
            joules=network.meter.joules(),
            steady_joules=network.meter.steady_joules(),
            events=network.connectivity.events,
            split=network.connectivity.split,
            stop_reason=reason,
            stop_time=to_seconds(scheduler.now),
            failure=failure if reason == "failed" else None,
            cpu_seconds=stopwatch.seconds,
        )


def count_readings(config: SimulationConfig, times: Iterable[int]) -> Iterator[Counter[str]]:
    """Run the network alone, with no field and no records, and yield its counts at these ticks."""
    scheduler = Scheduler()
    network = Network(
        config, scheduler, FieldInterpolator.still(np.zeros_like(config.truth)), None, None
    )
    for time in times:
        scheduler.stopping = False
        scheduler.after(time - scheduler.now, Phase.RECORD, scheduler.stop)
        scheduler.run()
        yield network.reading_counts()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which is slow while set-up makes many lasting objects."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _moving_truth(config: SimulationConfig, scheduler: Scheduler) -> FieldInterpolator:
    """Return the truth at any time, which an event at each keyframe keeps up to date."""
    truth = FieldInterpolator.still(config.truth)
    keyframes = itertools.islice(config.keyframes() if config.keyframes else (), 1, None)

    def advance() -> None:
        keyframe = next(keyframes, None)
        truth.advance(keyframe)
        if keyframe is not None:
            scheduler.after(keyframe[0] - scheduler.now, Phase.FIELD, advance)

    advance()
    return truth


def _run(scheduler: Scheduler, recorder: Recorder) -> tuple[StopReason, BaseException | None]:
    try:
        scheduler.run()
        if not (recorder.completed or recorder.diverged):
            recorder.take(last=True)
    except KeyboardInterrupt as interrupt:
        return "interrupted", interrupt
    except (Exception, SystemExit) as error:
        return "failed", error
    if recorder.diverged:
        return "diverged", None
    return "completed" if recorder.completed else "interrupted", None


def _never_finite(protocols: list[Protocol]) -> ValueError:
    error = ValueError("estimate() must be finite from time 0; start from node.facts.guess")
    faulty = (protocol for protocol in protocols if not is_finite(protocol.estimate()))
    add_node_note(error, next(faulty, protocols[0]).node)
    return error


def _show_progress(scheduler: Scheduler, end: int, monitor: Monitor) -> None:
    def show() -> None:
        monitor.report(scheduler.now / end)
        scheduler.after(math.ceil(end / _PROGRESS_STEPS), Phase.RECORD, show)

    if end:
        show()
