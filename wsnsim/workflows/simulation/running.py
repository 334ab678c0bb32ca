"""Runs a deployment, and keeps whatever comes of it."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim.engine.simulation import simulate
from wsnsim.protocols import BUILT_IN
from wsnsim.radio.ieee802154.pcap import Pcap
from wsnsim.results.result import Result
from wsnsim.results.runs import folder
from wsnsim.results.runs.dataset import to_dataset
from wsnsim.results.runs.network_variables import network_warnings
from wsnsim.results.runs.recording import Recording
from wsnsim.results.runs.trace import Trace
from wsnsim.results.runs.truth_variables import Kriged
from wsnsim.results.storage.atomic import writing
from wsnsim.results.storage.output import claim, protect
from wsnsim.scenario.build.deployment import Deployment
from wsnsim.scenario.loading import input_paths
from wsnsim.theory.centralised import Centralised


def claim_output(
    deployment: Deployment, out: Path | None, pictures: Collection[str], *, force: bool
) -> bool:
    """Refuse, before any work, an output that could not or should not be written.

    Return whether `out` already holds this very run, complete.
    """
    scenario = deployment.scenario
    if out is None:
        for key, name in _streams(deployment).items():
            raise InputError(f"record.{key} = true needs a folder to write {name} in; pass `out`")
        return False
    data = folder.data_files(deployment.metadata.scenario, deployment.inputs)
    others = dict.fromkeys([*_streams(deployment).values(), *pictures])
    protect(out, data | others, input_paths(scenario))
    # A user's protocol may have changed in ways that the scenario does not show.
    stored = scenario.kind in BUILT_IN and folder.run_of(
        out, deployment.metadata.scenario, deployment.inputs
    )
    claim(out, force=force or bool(stored))
    streamed = all((out / name).exists() for name in _streams(deployment).values())
    return stored == "completed" and streamed


def run_deployment(
    deployment: Deployment,
    out: Path | None,
    monitor: Monitor,
    *,
    repeat: bool = False,
    force: bool = False,
) -> Result:
    """Simulate, and write the data into a claimed folder, if given.

    A `repeat` that ends early leaves the complete run there alone. A protocol's exception is raised
    as it is, once what was recorded before it has been saved.
    """
    with ExitStack() as files:
        names = {} if repeat else _streams(deployment)
        drafts = {key: files.enter_context(writing(out / names[key])) for key in names if out}
        trace = capture = None
        if draft := drafts.get("trace"):
            trace = Trace(files.enter_context(draft.open("w", encoding="utf-8", newline="")))
        if draft := drafts.get("pcap"):
            capture = Pcap(files.enter_context(draft.open("wb"))).write
        recording = simulate(deployment.config, trace, monitor, capture)
        if isinstance(recording.failure, OSError) and drafts and _holds_a_run(out):
            raise recording.failure  # a stream found no room, which must not cost the earlier run
        data = to_dataset(
            deployment.metadata,
            recording,
            _centralised(deployment, recording) if deployment.linear else {},
            _kriged(deployment, recording),
            _stop_detail(deployment, recording),
        )
        result = Result(data, deployment.inputs, input_paths(deployment.scenario))
        if out is not None and (recording.stop_reason == "completed" or not repeat):
            streams = _streams(deployment).values()
            folder.write(out, data, result.nodes, deployment.inputs, afresh=force, keep=streams)
    if recording.failure is not None:
        raise recording.failure
    for message in network_warnings(recording):
        monitor.warn(message)
    return result


def _holds_a_run(out: Path | None) -> bool:
    return out is not None and (out / folder.DATA).exists()


def centralised_rounds(deployment: Deployment, ticks: Ints) -> Floats:
    """Return the rounds of a centralised learner by each time, at the nodes' mean rate."""
    return np.floor(ticks / TICKS_PER_SECOND * deployment.config.timing.rates.mean() + 1e-6)


def _kriged(deployment: Deployment, recording: Recording) -> Kriged | None:
    kriging, mapper = deployment.config.facts.kriging, deployment.config.evaluation.mapper
    records, frames = recording.records.readings, recording.frames.readings
    if kriging is None or mapper is None or records is None or frames is None:
        return None
    # A run that ends before any reading still shows what its sensors could tell.
    present = ~np.isnan(records[-1])
    if not present.any():
        present = deployment.metadata.nodes.has_role("sensor")
    return Kriged(
        mapper(kriging.fit(records)),
        mapper(kriging.fit(frames)),
        kriging.deviation(present, mapper.points),
    )


def _centralised(deployment: Deployment, recording: Recording) -> dict[str, Floats]:
    truth, step = deployment.config.truth, getattr(deployment.config.settings, "step", 0)
    learner = Centralised.of(deployment.require_linear().rows(), truth)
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


def _streams(deployment: Deployment) -> dict[str, str]:
    """Return the files that are written as the run goes, by the key that asks for each."""
    record = deployment.scenario.sections.record
    files = {"trace": folder.TRACE, "pcap": folder.CAPTURE}
    return {key: name for key, name in files.items() if getattr(record, key)}


def _stop_detail(deployment: Deployment, recording: Recording) -> str | None:
    when = f"{recording.stop_time:g} s"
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
