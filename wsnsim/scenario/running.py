"""Runs a deployment, and keeps whatever comes of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wsnsim.base.errors import InputError
from wsnsim.base.interrupts import on_interrupt
from wsnsim.base.progress import Progress
from wsnsim.engine.simulation import simulate
from wsnsim.results import folder
from wsnsim.results.dataset import to_dataset
from wsnsim.results.files import writing
from wsnsim.results.recording import Recording
from wsnsim.results.result import Result
from wsnsim.results.trace import Trace
from wsnsim.scenario.deployment import Deployment


def claim_output(
    deployment: Deployment, out: Path | None, source: Path | None, *, force: bool
) -> None:
    """Refuse, before any work, an output that could not or should not be written."""
    if out is not None:
        stored = out / folder.SCENARIO
        if source and source.resolve() == stored.resolve() and not (out / folder.DATA).exists():
            raise InputError(
                f"a run in {out} would overwrite the scenario itself; use another folder"
            )
        repeat = folder.holds_run_of(out, deployment.scene.scenario, deployment.inputs)
        folder.claim(out, force=force or repeat)
    elif deployment.trace:
        raise InputError("record.trace = true needs a folder to write trace.csv in; pass `out`")


def run_deployment(deployment: Deployment, out: Path | None, progress: Progress) -> Result:
    """Simulate, and write the data into a claimed folder, if given.

    A protocol's exception is raised as it is, once what was recorded before it has been saved.
    """
    with _tracing(out / folder.TRACE if out and deployment.trace else None) as trace:
        recording = simulate(deployment.setup, trace, progress)
        with on_interrupt(lambda: None):  # the run is over, so all that Ctrl-C could do is lose it
            data = to_dataset(deployment.scene, recording, _stop_detail(deployment, recording))
            result = Result(data, deployment.inputs)
            if out is not None:
                result.save(out, force=True)
    if recording.failure is not None:
        raise recording.failure
    return result


@contextmanager
def _tracing(path: Path | None) -> Iterator[Trace | None]:
    if path is None:
        yield None
        return
    with writing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield Trace(file)


def _stop_detail(deployment: Deployment, recording: Recording) -> str | None:
    when = f"{recording.stop_time:g} s"
    if recording.stop_reason == "interrupted":
        return f"the run was interrupted at {when}, so the result is partial"
    if failure := recording.failure:
        return "; ".join(
            [f"{type(failure).__name__}: {failure}", *getattr(failure, "__notes__", ())]
        )
    if recording.stop_reason != "diverged":
        return None
    step = getattr(deployment.setup.settings, "step", None)
    if step is None or deployment.safe_step is None:
        return f"the estimates diverged by {when}; check the protocol's update and its settings"
    return (
        f"the estimates diverged by {when} with protocol.step = {step:g}; "
        f"protocol.step = {deployment.safe_step:g} is safe"
    )
