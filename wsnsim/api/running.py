"""One scenario: checked, run, or predicted by theory."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from wsnsim._core.errors import Cancelled, EarlyStop, InputError, WsnsimError
from wsnsim._core.limits import shared_memory
from wsnsim._core.monitor import Monitor
from wsnsim._core.second_core import SecondCore
from wsnsim._core.spool import Spool
from wsnsim.api.arguments import Overrides, Progress, ctrl_c_cancels, folder_of, monitor_for
from wsnsim.api.drawing import (
    RunPictures,
    plot,
    prepare_to_draw,
)
from wsnsim.api.opening import load_for, load_scenario
from wsnsim.engine.precompiling import compile_engine, will_compile_engine
from wsnsim.engine.simulation import simulate
from wsnsim.estimation import compile_filter, will_compile_filter
from wsnsim.protocols import BUILT_IN
from wsnsim.protocols.collection.readings import Collector
from wsnsim.results.result import Result, data_files, stop_reason_in, write_result
from wsnsim.results.runs.excursions import EXCURSIONS
from wsnsim.results.runs.folder import ANIMATION, CAPTURE, DATA, TRACE, run_pictures
from wsnsim.results.storage.atomic import writing
from wsnsim.results.storage.output import prepare_output
from wsnsim.results.storage.summary import repeats
from wsnsim.results.suspects import SUSPECTS
from wsnsim.scenario.build.deployment import Deployment, deploy
from wsnsim.scenario.loading import Source, input_paths
from wsnsim.workflows.simulation.check import CheckReport, check_scenario
from wsnsim.workflows.simulation.running import build_result
from wsnsim.workflows.simulation.running_time import slow_field_warning
from wsnsim.workflows.simulation.watching import RunWatcher

if TYPE_CHECKING:
    import xarray

    from wsnsim.results.prediction import Prediction


def check(
    scenario: Source, *, overrides: Overrides = None, progress: Progress = None
) -> CheckReport:
    """Say whether a scenario is ready to run, and how much time and memory it will take.

    It also reports the connectivity, safe step, channel load, delivery and battery life. To time
    the run it simulates the start of it, which calls the protocol's code.

    Parameters
    ----------
    scenario, overrides
        As for `load_scenario`.
    progress
        As for `run`. A `Monitor` gets the notes and warnings.

    Returns
    -------
    CheckReport
        It prints as the command's report. Its attributes are `nodes`, `cells` or `terms`, `links`,
        `one_way_links`, `components`, `joining_range`, `step`, `step_limit`, `safe_step`,
        `updates`, `bytes_per_second`, `peak_bytes_per_second`, `channel`, `channel_share`,
        `collects_readings`, `delivery`, `lifetime`, `memory_bytes`, `seconds`, `seconds_by_part`,
        `advice` and `warnings`. The peak is what the busiest node sends and hears, and the share
        is of the channel where it is fullest. `delivery` is the share of reported readings that
        will reach a base, or else of messages that will arrive. `lifetime` is in seconds, and
        `seconds` is the running time. For your own protocol, the memory is SGN's.

    Examples
    --------
    >>> report = wsnsim.check("paper-field")
    >>> report.nodes, report.components
    (200, 1)
    """
    with monitor_for(progress) as monitor, threadpool_limits(1):  # as in the run that it times
        return check_scenario(load_scenario(scenario, overrides), monitor)


def require_buildable(scenario: Source, *, progress: Progress = None) -> None:
    """Raise any `InputError` that a run would. Unlike `check`, this makes no trial run."""
    with monitor_for(progress) as monitor:
        deploy(load_scenario(scenario)).report(monitor)


def run(
    scenario: Source,
    out: str | Path | None = None,
    *,
    overrides: Overrides = None,
    plots: bool = True,
    force: bool = False,
    progress: Progress = None,
) -> Result:
    """Simulate a scenario.

    Parameters
    ----------
    scenario, overrides
        As for `load_scenario`.
    out : str or Path, optional
        A folder for the data. Without it, nothing is written.
    plots : bool
        Also write the figures, the report and the animation into `out`.
    force : bool
        Replace other work that wsnsim wrote in `out`. No file of yours is ever replaced.
    progress : bool, callable or Monitor, optional
        True or False turns the bar on or off, which by default shows on a terminal. A function is
        called with the fraction done. A `Monitor` can also cancel, and takes notes and warnings.

    Returns
    -------
    Result
        After divergence, Ctrl-C or cancelling it is partial. There is then a warning, and
        `summary["stop_reason"]` is not "completed".

    Examples
    --------
    >>> result = wsnsim.run("paper-field", overrides={"duration": 5, "site.cell": 2})
    >>> result.summary["stop_reason"], result.data.truth.shape
    ('completed', (10, 10))
    """
    with monitor_for(progress) as monitor:
        folder = folder_of(out)
        deployment = deploy(load_for(folder, DATA, scenario, overrides))
        monitor.checkpoint(0)
        has_heights = "z" in deployment.metadata.domain.dimensions
        names = run_pictures(has_heights=has_heights, has_limits=bool(deployment.config.watched))
        names = names if folder and plots else []
        # More threads of BLAS would spin on the second core, and could round differently.
        with _second_core(deployment, draws=bool(names)) as second, threadpool_limits(1):
            pictures = RunPictures(names, second)
            is_repeat = _prepare(deployment, folder, names and [*names, ANIMATION], force)
            deployment.report(monitor)
            if slow := slow_field_warning(deployment):
                monitor.warn(slow)
            split = 0.7 if names else 1
            with ctrl_c_cancels(monitor):
                simulating = monitor.part(0, split, "simulating")
                result = _simulate_and_save(
                    deployment, folder, simulating, is_repeat, force, pictures.begin
                )
            for message in result.summary["warnings"][len(deployment.metadata.warnings) :]:
                monitor.warn(message)
            if folder and plots and result.summary["stop_reason"] != "interrupted":
                _draw(pictures, folder, monitor.part(split, 1, "drawing"))
        if detail := result.summary["stop_detail"]:
            monitor.warn(EarlyStop(detail))
    return result


def _second_core(deployment: Deployment, *, draws: bool) -> SecondCore:
    """Return a process that gets ready for the later work, if there is any and memory allows."""
    config, preparations = deployment.config, list[Callable[[], None]]()
    if will_compile_engine():  # meanwhile, this one compiles the radio and the protocol
        preparations.append(compile_engine)
    kriging = issubclass(config.protocol, Collector) and config.facts.kriging
    if kriging and will_compile_filter(kriging):
        preparations.append(compile_filter)
    if draws:
        preparations.append(prepare_to_draw)
    has_room = preparations and 2 * deployment.memory < shared_memory().size
    return SecondCore(*preparations) if has_room else SecondCore()


def _streams(deployment: Deployment) -> dict[str, str]:
    """Return the files that are written as the run goes, by the key of [record] for each."""
    record = deployment.scenario.sections.record
    return {
        key: name for key, name in [("trace", TRACE), ("pcap", CAPTURE)] if getattr(record, key)
    }


def _prepare(
    deployment: Deployment, out: Path | None, pictures: Collection[str], force: bool
) -> bool:
    """Refuse an output that may not be written. Return whether it holds this very run, complete."""
    streams, stated = _streams(deployment), (deployment.metadata.scenario, deployment.inputs)
    if out is None:
        for key, name in streams.items():
            message = f"record.{key} = true needs a folder to write {name} in; pass `out`"
            raise InputError(message, f"record.{key}")
        return False
    files = data_files(*stated) | dict.fromkeys([*streams.values(), *pictures])
    if deployment.config.facts.kriging:
        files[SUSPECTS] = None
    if deployment.config.watched:
        files[EXCURSIONS] = None
    # A user's protocol may have changed in ways that the scenario does not show.
    stored = deployment.scenario.kind in BUILT_IN and stop_reason_in(out, *stated)
    prepare_output(out, files, input_paths(deployment.scenario), force=force or bool(stored))
    return stored == "completed" and all((out / name).exists() for name in streams.values())


def _simulate_and_save(
    deployment: Deployment,
    out: Path | None,
    monitor: Monitor,
    is_repeat: bool,
    force: bool,
    before_saving: Callable[[Result], None],
) -> Result:
    """Save whatever was recorded, and only then raise a protocol's exception.

    A repeat that ends early leaves the complete run in `out` alone.
    """
    streams = _streams(deployment)
    with ExitStack() as stack:
        files: dict[str, Any] = {}
        for key, name in streams.items():
            if out and not is_repeat:
                path = stack.enter_context(writing(out / name))
                file = path.open("wb") if key == "pcap" else path.open("w", -1, "utf-8", newline="")
                files[key] = stack.enter_context(file)
        watcher = RunWatcher(deployment, monitor) if monitor.is_watched else None
        recording = simulate(
            deployment.config, monitor=monitor, spool=Spool(out), watcher=watcher, **files
        )
        failure = recording.failure
        if isinstance(failure, OSError) and files and out and (out / DATA).exists():
            raise failure  # a stream filled the disk, which must not cost the earlier run
        with ctrl_c_cancels(monitor):  # anew, since a second Ctrl-C could now only lose the run
            result = build_result(deployment, recording)
            del recording  # to make room for encoding the data
            before_saving(result)
            if out and (result.summary["stop_reason"] == "completed" or not is_repeat):
                write_result(result, out, afresh=force, keep=streams.values())
    if failure is not None:
        raise failure
    return result


def _draw(pictures: RunPictures, out: Path, monitor: Monitor) -> None:
    remedy = f"the data is saved in {out}; `plot` and `animate` can draw it"
    try:
        monitor.checkpoint(0)
        pictures.write(out, monitor)
    except Cancelled:
        monitor.warn(f"the drawing was cancelled, but {remedy}")
    except (KeyboardInterrupt, WsnsimError) as error:
        error.add_note(remedy)
        raise


def predict(
    scenario: Source,
    out: str | Path | None = None,
    *,
    overrides: Overrides = None,
    target_error: float | None = None,
    force: bool = False,
    progress: Progress = None,
) -> Prediction:
    """Work out a scenario's expected consistency and regularity, and the bounds, without a run.

    Parameters
    ----------
    scenario, overrides
        As for `load_scenario`.
    out : str or Path, optional
        A folder for the tables and a figure.
    target_error : float, optional
        An error of the ensemble. Find when it is reached, and the step and penalty that reach it
        soonest.
    force, progress
        As for `run`.

    Returns
    -------
    Prediction
        With the curves in `table`, and `summary`.

    Examples
    --------
    >>> table = wsnsim.predict("synthetic", overrides={"nodes.count": 4}).table
    >>> bool(table.consistency.iloc[-1] < table.consistency.iloc[0])
    True
    """
    from wsnsim.results.prediction import FILES, SUMMARY
    from wsnsim.workflows.prediction.predicting import predict_errors, prepare_prediction

    deployment, folder = deploy(load_scenario(scenario, overrides)), folder_of(out)
    problem = prepare_prediction(deployment, None if target_error is None else float(target_error))
    if folder:
        is_same = repeats(folder / SUMMARY, problem.provenance)
        prepare_output(folder, FILES, input_paths(deployment.scenario), force=force or is_same)
    with monitor_for(progress) as monitor:
        deployment.report(monitor)
        prediction = predict_errors(problem, monitor.part(0, 0.95, "predicting"))
        if folder:
            prediction.save(folder, force=force)
            plot(prediction, folder)
    return prediction


def yardsticks(
    scenario: Source, *, overrides: Overrides = None, level: float = 0.95
) -> xarray.Dataset:
    """Return centralised GLS with its intervals, centralised SGD, and SGN's fixed point.

    Parameters
    ----------
    scenario, overrides
        As for `load_scenario`.
    level : float
        Of GLS's confidence intervals.

    Returns
    -------
    xarray.Dataset
        The estimates that a run of this scenario can be compared with.

    Examples
    --------
    >>> baselines = wsnsim.yardsticks("synthetic", overrides={"duration": 10})
    >>> bool((baselines.gls_low < baselines.gls_high).all())
    True
    """
    from wsnsim.workflows.prediction.baselines import compute_baselines

    deployment = deploy(load_scenario(scenario, overrides))
    baselines = compute_baselines(deployment, level)
    deployment.report(monitor_for(False))
    return baselines
