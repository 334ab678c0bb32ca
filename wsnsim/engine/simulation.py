"""One run: set the nodes up, record them as they go, and say why it ended."""

import gc
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO, TextIO

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.clock import to_seconds
from wsnsim._core.monitor import Monitor
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim._core.spool import BLOCK, Spool, release
from wsnsim._jit.compile_time import Stopwatch
from wsnsim._jit.compiled import specialise
from wsnsim.energy.power import STATES
from wsnsim.engine.alarms import AlarmWatch
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.interface import Protocol, add_node_note
from wsnsim.engine.metrics import ErrorMetrics, measure
from wsnsim.engine.network import Network
from wsnsim.field.interpolator import FieldInterpolator, read_ahead
from wsnsim.field.sensing.sensor import newest_reading
from wsnsim.results.runs.recording import Recording, Series, StopReason, Trace

_DIVERGENCE_FACTOR = 1_000
"""A run has diverged when the nodes' RMSE is this many times the largest scale of the problem."""
_MOST_DEVIATION_WORK = 2e10
"""Frames × cells × nodes². Past this, the deviation is kept only at places and probes."""

RecordWatcher = Callable[[int, ErrorMetrics, Floats, Bools], None]
"""Is told at each record of the tick, the errors, the truth, and which nodes are on."""


class _SeriesBuilder:
    """A series that fills up as the run goes."""

    def __init__(self, times: Ints, nodes: tuple[NodeId, ...], spool: Spool) -> None:
        self._due, self._nodes, self._spool, self._length = times, nodes, spool, 0
        self._columns: dict[str, np.ndarray] = {}

    def is_due(self, now: int, *, last: bool) -> bool:
        row = self._length
        return not (row and self._columns["ticks"][row - 1] == now) and (
            last or self._due[row] == now
        )

    def add(self, now: int, metrics: ErrorMetrics, state: dict[str, Any]) -> None:
        row = self._length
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
                self._columns[name] = self._spool.empty(shape, np.result_type(value))
            self._columns[name][row] = value
        self._length += 1
        if not row:
            self._rows_at_once = 1 + BLOCK // sum(each[0].nbytes for each in self._columns.values())
        if not self._length % self._rows_at_once:
            release(*self._columns.values())

    def series(self) -> Series:
        filled: Any = {name: column[: self._length] for name, column in self._columns.items()}
        return Series(nodes=self._nodes, **filled)


class Recorder:
    """Follows a schedule, and stops the run at its end or when the estimates diverge."""

    def __init__(
        self,
        config: SimulationConfig,
        scheduler: Scheduler,
        network: Network,
        truth: FieldInterpolator,
        spool: Spool,
        watcher: RecordWatcher | None,
    ) -> None:
        schedule, self._scheduler, self._network = config.schedule, scheduler, network
        self._evaluation, self._truth, self._moves = config.evaluation, truth, truth.span.any()
        self._kept, self._watcher = schedule.nodes, watcher
        self._times = iter(schedule.ticks.data)
        self._scores = schedule.scores
        self.mean_squares: dict[int, float] = {}
        """The ensemble's mean square error, by tick."""
        self.records = _SeriesBuilder(schedule.records, (), spool)
        self.frames = _SeriesBuilder(schedule.frames, schedule.nodes, spool)
        work = len(schedule.frames) * config.evaluation.size * len(config.facts.ids) ** 2
        self._maps_deviation = work <= _MOST_DEVIATION_WORK
        self._scale = config.scale
        """Divergence is judged against this, or against the first error if that is larger."""
        self.latest: ErrorMetrics | None = None
        """The last metrics that were finite."""
        self.completed = self.diverged = False

    def start(self) -> None:
        """Follow the schedule from time 0."""
        self._scheduler.after(next(self._times), Phase.RECORD, self._take_and_reschedule)

    def take(self, *, last: bool) -> None:
        """Measure the network now. The `last` record is kept whether it is due or not."""
        now = self._scheduler.now
        truth = self._evaluation.scored_truth(self._truth.at(now))
        protocols, on = self._network.protocols, self._network.on
        metrics = measure(protocols, self._network.estimating, self._evaluation, truth, self._kept)
        if self.latest is None and metrics.finite:
            self._scale = max(self._scale, metrics.node_rmse)
        self.diverged = not metrics.finite or metrics.node_rmse > _DIVERGENCE_FACTOR * self._scale
        if not metrics.finite:
            return
        if last or self.diverged or self._scores[self._scores.searchsorted(now)] == now:
            self.mean_squares[now] = metrics.mean_square
        totals, by_node = self._network.totals()
        state: dict[str, Any] = totals | ({"truths": truth} if self._moves else {})
        if self._evaluation.points is not None:
            newest = specialise(newest_reading, protocols[0].node.sensor)
            readings = [newest(protocol.node.sensor) for protocol in protocols]
            state["readings"] = np.where(on, readings, np.nan)
        for series, own, of_cells in (
            (self.records, {}, False),
            (self.frames, by_node, self._maps_deviation),
        ):
            if not series.is_due(now, last=last or self.diverged):
                continue
            if self._evaluation.points is not None:
                state["deviations"] = self._evaluation.deviations(
                    metrics.posterior, of_cells=of_cells
                )
            series.add(now, metrics, state | own)
        self.latest = metrics
        if self._watcher:
            self._watcher(now, metrics, truth, on)

    def _take_and_reschedule(self) -> None:
        self.take(last=False)
        following = next(self._times, None)
        self.completed = following is None
        if following is None or self.diverged:
            self._scheduler.stop()
        else:
            delay = following - self._scheduler.now
            self._scheduler.after(delay, Phase.RECORD, self._take_and_reschedule)


_PROGRESS_STEPS = 500


def simulate(
    config: SimulationConfig,
    trace: TextIO | None = None,
    monitor: Monitor | None = None,
    pcap: BinaryIO | None = None,
    spool: Spool = Spool(),  # noqa: B008
    visits: Iterable[tuple[int, Callable[[Network], None]]] = (),
    watcher: RecordWatcher | None = None,
) -> Recording:
    """Run to the end of the schedule, or until divergence, cancelling or an exception.

    `trace` and `pcap` are open files to stream into, and `spool` holds the records. Each of the
    `visits` is called with the network at its tick. Whatever was recorded is returned, with any
    exception as its `failure`. That is raised only if nothing was recorded.
    """
    scheduler, stopwatch = Scheduler(), Stopwatch()
    with monitor.on_cancel(scheduler.stop) if monitor else nullcontext():
        watch = new_alarm_watch(config, scheduler)
        truth, tracing = moving_truth(config, scheduler, watch), Trace(trace) if trace else None
        with gc_paused():
            network = Network(config, scheduler, truth, tracing, pcap, watch)
        for tick, visit in visits:
            scheduler.after(tick, Phase.RECORD, partial(visit, network))
        recorder = Recorder(config, scheduler, network, truth, spool, watcher)
        recorder.start()
        if monitor:
            _show_progress(scheduler, config.schedule.end, monitor)
        with stopwatch.running():
            reason, failure = _run(scheduler, recorder)
        if monitor and reason == "interrupted":
            monitor.cancel()
        if recorder.latest is None:
            raise failure or _never_finite(network.protocols)
        return Recording(
            records=recorder.records.series(),
            frames=recorder.frames.series(),
            mean_squares=recorder.mean_squares,
            updates=np.array([processor.updates for processor in network.processors]),
            weights=np.array([protocol.weight for protocol in network.protocols], np.float64),
            rmse_by_node=recorder.latest.rmse_by_node,
            traffic=replace(network.link_layer.traffic(), readings=network.reading_counts()),
            joules=dict(zip(STATES, network.meter.joules(), strict=True)),
            lifetimes=network.meter.lifetimes(),
            events=network.connectivity.events,
            split=network.connectivity.split,
            stop_reason=reason,
            stop_time=to_seconds(scheduler.now),
            failure=failure if reason == "failed" else None,
            cpu_seconds=stopwatch.seconds,
            alarms=watch.record() if watch else None,
        )


def run_network(config: SimulationConfig, times: Iterable[int]) -> Iterator[Network]:
    """Run the network with no records, and yield it at each of these ticks."""
    scheduler = Scheduler()
    truth = moving_truth(config, scheduler)
    network = Network(config, scheduler, truth, None, None)
    for time in times:
        scheduler.run_until(time)
        yield network


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector, which is slow while set-up makes many lasting objects."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def new_alarm_watch(config: SimulationConfig, scheduler: Scheduler) -> AlarmWatch | None:
    """Return what matches a run's alarms with its excursions, if it has limits."""
    if not config.watched:
        return None
    return AlarmWatch(config.watched, scheduler, config.schedule.end, config.facts.period)


def moving_truth(
    config: SimulationConfig, scheduler: Scheduler, watch: AlarmWatch | None = None
) -> FieldInterpolator:
    """Return the truth at any time, which an event at each keyframe keeps up to date."""
    truth = FieldInterpolator.constant(config.truth)
    keyframes = read_ahead(
        itertools.islice(config.keyframes() if config.keyframes else (), 1, None)
    )

    def advance() -> None:
        keyframe = next(keyframes, None)
        truth.advance(keyframe)
        if watch:
            watch.advance(truth)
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
    faulty = (protocol for protocol in protocols if not _is_finite(protocol.estimate()))
    add_node_note(error, next(faulty, protocols[0]).node)
    return error


def _is_finite(estimate: Any) -> bool:
    return estimate is None or bool(np.isfinite(getattr(estimate, "dual_weights", estimate)).all())


def _show_progress(scheduler: Scheduler, end: int, monitor: Monitor) -> None:
    def show() -> None:
        monitor.report(scheduler.now / end)
        scheduler.after(math.ceil(end / _PROGRESS_STEPS), Phase.RECORD, show)

    if end:
        show()
