"""Runs a deployment, and puts the centralised baselines beside what it recorded."""

import gc
import math

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.monitor import Monitor
from wsnsim._core.spool import Spool
from wsnsim.engine.simulation import simulate
from wsnsim.results.result import Result
from wsnsim.results.runs.clock import RunClock
from wsnsim.results.runs.dataset import to_dataset
from wsnsim.results.runs.recording import Recording
from wsnsim.results.runs.summary import KrigingBaseline
from wsnsim.results.suspects import Episode
from wsnsim.scenario.build.deployment import Deployment
from wsnsim.scenario.loading import input_paths
from wsnsim.theory.centralised import Centralised
from wsnsim.workflows.simulation.switches import switches_of

_MANY_NODES = 50_000


def run_deployment(deployment: Deployment, monitor: Monitor | None = None) -> Result:
    """Simulate. A run that diverges or is cancelled is partial, and its `stop_reason` says so."""
    recording = simulate(deployment.config, monitor=monitor)
    if recording.failure is not None:
        raise recording.failure
    return build_result(deployment, recording)


def build_result(deployment: Deployment, recording: Recording) -> Result:
    """Return the result of a run, with the centralised baselines."""
    if len(recording.updates) >= _MANY_NODES:
        gc.collect()  # the network is full of cycles, and saving needs its memory
    data = to_dataset(
        deployment.metadata,
        recording,
        _linear_baselines(deployment, recording) if deployment.linear else {},
        _kriging_baseline(deployment, recording),
        _suspects(deployment, recording),
        _stop_detail(deployment, recording),
        switches_of(deployment, int(recording.records.ticks[-1])),
    )
    return Result(data, deployment.inputs, input_paths(deployment.scenario))


def centralised_rounds(deployment: Deployment, ticks: Ints) -> Floats:
    """Return the rounds of a centralised learner by each time, at the nodes' mean rate."""
    return np.floor(ticks / TICKS_PER_SECOND * deployment.config.timing.rates.mean() + 1e-6)


def _kriging_baseline(deployment: Deployment, recording: Recording) -> KrigingBaseline | None:
    kriging, points = deployment.config.facts.kriging, deployment.config.evaluation.points
    records, frames = recording.records.readings, recording.frames.readings
    if kriging is None or points is None or records is None or frames is None:
        return None
    # A run that ends before any reading still shows what its sensors could tell.
    present = ~np.isnan(records[-1])
    if not present.any():
        present = deployment.metadata.nodes.has_role("sensor")
    spool = Spool.of(recording.records.estimates)
    return KrigingBaseline(
        spool.map(lambda rows: kriging.condition(rows).mean(points), records),
        kriging.condition(frames).mean(points),
        kriging.condition(np.where(present, 0.0, np.nan)).std(points),
    )


def _suspects(deployment: Deployment, recording: Recording) -> list[Episode] | None:
    """Return the episodes among the thermometers' recorded readings."""
    kriging, records = deployment.config.facts.kriging, recording.records
    if kriging is None or records.readings is None:
        return None
    from wsnsim.estimation.suspects import MOST_SCREENED, find_suspects

    rows = slice(None, None, math.ceil(records.readings.size / MOST_SCREENED))
    times, unit = records.ticks[rows] / TICKS_PER_SECOND, deployment.metadata.domain.unit
    # Just after a source has switched, some readings are from before it and some from after.
    age = 2 / deployment.config.timing.rates.min()
    settled = np.ones(len(times), bool)
    for source in kriging.model.sources:
        is_on = source.is_on(times)
        for lag in np.linspace(age, 0, 40, endpoint=False):  # a door may shut and open again
            settled &= is_on == source.is_on(np.maximum(times - lag, 0))
    return find_suspects(kriging, times[settled], records.readings[rows][settled], unit, pilot=True)


def _linear_baselines(deployment: Deployment, recording: Recording) -> dict[str, Floats]:
    truth, step = deployment.config.truth, getattr(deployment.config.settings, "step", 0)
    learner = Centralised.of(deployment.require_linear().blocks(), truth)
    start = recording.records.estimates[0, : len(truth)] - truth
    lines = {}
    for prefix, series in ("", recording.records), ("frame_", recording.frames):
        rounds = centralised_rounds(deployment, series.ticks)
        lines[f"{prefix}centralised_gls_error"] = learner.gls_error(rounds)
        lines[f"{prefix}centralised_sgd_error"] = (
            learner.sgd_error(start, learner.stable_step(step), rounds)
            if step is None or (isinstance(step, float) and step > 0)
            else np.full(len(rounds), np.nan)
        )
    return lines


def _stop_detail(deployment: Deployment, recording: Recording) -> str | None:
    clock = RunClock(recording.stop_time, calendar=deployment.metadata.site.calendar)
    when = clock.moment(recording.stop_time)
    if recording.stop_reason == "interrupted":
        return f"the run was interrupted at {when}, so the result is partial"
    if failure := recording.failure:
        notes = getattr(failure, "__notes__", ())
        return "; ".join([f"{type(failure).__name__}: {failure}", *notes])
    if recording.stop_reason != "diverged":
        return None
    if deployment.step is None or deployment.safe_step is None:
        return f"the estimates diverged by {when}; check the protocol's update and its settings"
    return (
        f"the estimates diverged by {when} with protocol.step = {deployment.step:g}; "
        f"protocol.step = {deployment.safe_step:g} is safe"
    )
