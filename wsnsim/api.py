"""A function for each command. The heavy floors are imported only by those that need them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim.base.errors import InputError, StoppedEarly, warn
from wsnsim.base.progress import progress_bar
from wsnsim.scenario import bundled

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import pandas
    import xarray

    from wsnsim.results.fit import Fit
    from wsnsim.results.model import Model
    from wsnsim.results.plan import Plan
    from wsnsim.results.prediction import Prediction
    from wsnsim.results.reproduction import Reproduction
    from wsnsim.results.result import Result
    from wsnsim.results.sweep import Sweep
    from wsnsim.scenario.checkup import Checkup
    from wsnsim.scenario.loading import Scenario, Source
    from wsnsim.studies.survey import Survey

    Tabular = str | Path | pandas.DataFrame
    Logs = Tabular | Sequence[Tabular]

Overrides = Mapping[str, Any] | None
Moment = float | str | datetime | None


def scenarios() -> dict[str, str]:
    """Return the name and a line of description for each bundled scenario."""
    return {name: bundled.description(path) for name, path in bundled.bundled_files().items()}


def load_scenario(scenario: Source, overrides: Overrides = None) -> Scenario:
    """Read and validate a scenario: a file, a bundled name, a mapping of keys, or a `Scenario`.

    `overrides` sets dotted keys as `--set` does, as in `{"radio.loss": 0.2}`. None removes a key.
    """
    from wsnsim.scenario.loading import load

    return load(scenario, overrides)


def new(name: str | Path, source: Source = "paper-field", *, force: bool = False) -> Path:
    """Write `source` as a commented scenario to edit, and return its path, NAME.toml."""
    from wsnsim.scenario.template import write_template

    return write_template(load_scenario(source), _path(name), force=force)


def check(scenario: Source, *, overrides: Overrides = None) -> Checkup:
    """Report a scenario's connectivity, safe step, channel load and memory, without running it."""
    from wsnsim.scenario.checkup import check_up
    from wsnsim.scenario.deployment import deploy

    deployment = deploy(load_scenario(scenario, overrides))
    deployment.warn()
    return check_up(deployment)


def run(
    scenario: Source,
    out: str | Path | None = None,
    *,
    overrides: Overrides = None,
    plots: bool = True,
    force: bool = False,
    progress: bool | None = None,
) -> Result:
    """Simulate a scenario. Given a folder `out`, write the data there, and with `plots` pictures.

    Divergence and Ctrl-C end the run early with a warning, and `summary["stop_reason"]` says so.
    A folder that holds other work is refused without `force`. Bars show on a terminal, unless
    `progress` says otherwise.
    """
    from wsnsim.results.folder import ANIMATION
    from wsnsim.scenario.deployment import deploy
    from wsnsim.scenario.running import claim_output, run_deployment

    folder = None if out is None else _path(out)
    deployment = deploy(load_scenario(scenario, overrides))
    repeat = claim_output(deployment, folder, force=force)
    deployment.warn()
    with progress_bar("simulating", progress) as show:
        result = run_deployment(deployment, folder, show, repeat=repeat)
    if folder and plots and result.summary["stop_reason"] != "interrupted":
        from wsnsim.render.views import has_estimates

        try:
            plot(result, folder)
            if has_estimates(result):
                animate(result, folder / ANIMATION, progress=progress)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"the data is saved in {folder}; `plot` and `animate` can draw it")
            raise
    if detail := result.summary["stop_detail"]:
        warn(detail, StoppedEarly)
    return result


def load_result(path: str | Path) -> Result:
    """Read a saved run or mapped log, given its folder or its result.nc."""
    from wsnsim.results import folder
    from wsnsim.results.mapped import KIND, MappedLog
    from wsnsim.results.result import Result

    data, inputs = folder.read(_path(path))
    return (MappedLog if data.attrs.get("kind") == KIND else Result)(data, inputs)


def plot(
    result: Result | Sweep | str | Path,
    out: str | Path | None = None,
    *,
    node: int | str | None = None,
    format: str = "png",
) -> list[Path]:
    """Write the overview, snapshots and network figures as png, pdf or svg. Return their paths.

    They go into the folder `out`, which for a saved run is by default its own. Of a sweep, they
    are its curves and summary.
    """
    from wsnsim.render import figures, log_pictures
    from wsnsim.render import sweep as sweep_pictures
    from wsnsim.results.journal import ABOUT
    from wsnsim.results.sweep import Sweep

    if isinstance(result, str | Path):
        saved = _path(result)
        result = load_sweep(saved) if os.path.isfile(saved / ABOUT) else load_result(saved)  # noqa: PTH113
        out = out or (saved if saved.is_dir() else saved.parent)
    if out is None:
        raise InputError("a result in memory has no folder for its pictures; pass `out`")
    if isinstance(result, Sweep):
        return sweep_pictures.save_figures(result, _path(out), format)
    pictures = log_pictures if _is_log(result) else figures
    return pictures.save_figures(result, _path(out), node, format)


def animate(
    result: Result | str | Path,
    out: str | Path,
    *,
    node: int | str | None = None,
    fps: float = 8,
    progress: bool | None = None,
) -> Path:
    """Write the convergence of the ensemble, or of a recorded `node`, to a .gif or .mp4 file."""
    from wsnsim.render import animation, log_pictures

    if isinstance(result, str | Path):
        result = load_result(result)
    pictures = log_pictures if _is_log(result) else animation
    with progress_bar("animating", progress) as show:
        pictures.save_animation(result, _path(out), node, fps, show)
    return _path(out)


def predict(
    scenario: Source,
    out: str | Path | None = None,
    *,
    overrides: Overrides = None,
    target_error: float | None = None,
    force: bool = False,
    progress: bool | None = None,
) -> Prediction:
    """Work out a scenario's expected consistency and regularity, and the bounds, without a run.

    With a `target_error` for the ensemble, also find when it is reached, and the step and penalty
    that reach it soonest. Given a folder `out`, write the tables and a figure there.
    """
    from wsnsim.scenario.deployment import deploy
    from wsnsim.studies.prediction import predict_deployment

    deployment = deploy(load_scenario(scenario, overrides))
    folder = None if out is None else _path(out)
    target = None if target_error is None else float(target_error)
    with progress_bar("predicting", progress) as show:
        return predict_deployment(deployment, folder, target, force, show)


def yardsticks(
    scenario: Source, *, overrides: Overrides = None, level: float = 0.95
) -> xarray.Dataset:
    """Return centralised GLS with intervals at `level`, centralised SGD, and SGN's fixed point."""
    from wsnsim.scenario.deployment import deploy
    from wsnsim.studies.yardsticks import yardsticks_of

    return yardsticks_of(deploy(load_scenario(scenario, overrides)), level)


def fit(
    table: Tabular,
    response: str,
    predictors: Sequence[str],
    group: str,
    out: str | Path | None = None,
    *,
    categorical: Sequence[str] = (),
    nodes: int = 15,
    step: float = 0.001,
    penalty: float = 100.0,
    batch: int = 10,
    updates: int = 3000,
    runs: int = 20,
    level: float = 0.97,
    seed: int = 1,
    force: bool = False,
    progress: bool | None = None,
) -> Fit:
    """Regress a table's `response` on its `predictors` by SGN and by feasible GLS.

    The rows of each `group` stay together on one of the `nodes`. Predictors that hold text, or are
    named as `categorical`, become indicators. The defaults are those of the paper's section 4.2.
    """
    from wsnsim.scenario.overrides import plain
    from wsnsim.scenario.validation import validated
    from wsnsim.studies.fitting import FitSettings, fit_regression, read_regression

    given = {"nodes": nodes, "step": step, "penalty": penalty, "batch": batch, "updates": updates}
    settings = validated(FitSettings, plain(given | {"runs": runs, "level": level, "seed": seed}))
    regression = read_regression(table, response, _names(predictors), group, _names(categorical))
    folder = None if out is None else _path(out)
    with progress_bar("fitting", progress) as show:
        return fit_regression(regression, settings, folder, force, show)


def calibrate(
    log: Logs,
    nodes: Tabular,
    out: str | Path | None = None,
    *,
    exclude: Sequence[int | str] = (),
    columns: Mapping[str, Any] | None = None,
    node_columns: Mapping[str, Any] | None = None,
    time_format: str | None = None,
    unit: str | None = None,
    start: Moment = None,
    end: Moment = None,
    keep_faults: bool = False,
    crs: str | None = None,
    force: bool = False,
    progress: bool | None = None,
) -> Model:
    """Learn a model of the field from a `log` of the sensors whose positions are in `nodes`.

    Given a file `out`, write the model there and its variogram beside it.
    """
    from wsnsim.results.model import model_file
    from wsnsim.studies.calibration import calibrate_survey

    options: dict[str, Any] = {"columns": columns, "node_columns": node_columns, "unit": unit}
    options |= {"time_format": time_format, "start": start, "end": end}
    options |= {"keep_faults": keep_faults, "crs": crs}
    survey = _survey(log, nodes, None, exclude, options)
    with progress_bar("calibrating", progress) as show:
        return calibrate_survey(survey, None if out is None else model_file(out), force, show)


def map_log(
    log: Logs,
    nodes: Tabular,
    out: str | Path | None = None,
    *,
    model: Model | str | Path | None = None,
    outline: str | Path | None = None,
    cell: float | None = None,
    exclude: Sequence[int | str] = (),
    columns: Mapping[str, Any] | None = None,
    node_columns: Mapping[str, Any] | None = None,
    time_format: str | None = None,
    unit: str | None = None,
    start: Moment = None,
    end: Moment = None,
    keep_faults: bool = False,
    crs: str | None = None,
    plots: bool = True,
    force: bool = False,
    progress: bool | None = None,
) -> Result:
    """Krige a `log` into maps, under a `model` from `calibrate` or else one learnt from this log.

    Given a folder `out`, write the data there, and with `plots` an overview and an animation.
    """
    from wsnsim.results.folder import MAP_ANIMATION
    from wsnsim.studies.mapping import map_survey, read_model

    folder = None if out is None else _path(out)
    given = read_model(model) if isinstance(model, str | Path) else model
    options: dict[str, Any] = {"columns": columns, "node_columns": node_columns, "unit": unit}
    options |= {"time_format": time_format, "start": start, "end": end}
    options |= {"keep_faults": keep_faults, "crs": crs}
    survey = _survey(log, nodes, outline, exclude, options | {"cell": cell})
    with progress_bar("mapping", progress) as show:
        result = map_survey(survey, given, folder, plots=plots, force=force, progress=show)
    if folder and plots:
        plot(result, folder)
        animate(result, folder / MAP_ANIMATION, progress=progress)
    return result


def design(
    scenario: Source,
    out: str | Path | None = None,
    *,
    sensors: int | None = None,
    target_error: float | None = None,
    evaluate: bool = False,
    overrides: Overrides = None,
    force: bool = False,
    progress: bool | None = None,
) -> Plan:
    """Place so many new `sensors`, or the fewest for a `target_error`, or `evaluate` a layout.

    Given a folder `out`, write the positions, the pictures and a scenario that runs there.
    """
    from wsnsim.studies.design.planning import Question, plan_for

    question = Question(sensors, target_error, evaluate)
    folder = None if out is None else _path(out)
    return plan_for(load_scenario(scenario, overrides), question, folder, force, progress)


def sweep(
    scenario: Source,
    out: str | Path | None = None,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    repeats: int | None = None,
    overrides: Overrides = None,
    target_error: float | None = None,
    error: str | None = None,
    baseline: int | str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    plots: bool = True,
    force: bool = False,
    progress: bool | None = None,
) -> Sweep:
    """Run each of the `variants` with every combination of the values in `vary`, on the same seeds.

    `scenario` may also be a study. The runs go to local `workers`, a Dask `scheduler` or any
    `executor`. Given a folder `out`, each is saved there as it ends, and the same call resumes.
    """
    from wsnsim.studies.sweep.study import study_of
    from wsnsim.studies.sweep.sweeping import Where, sweep_study, warn_of_losses

    where = Where(workers, scheduler, executor)
    options: dict[str, Any] = {"repeats": repeats, "baseline": baseline}
    options |= {"error": error, "target_error": target_error}
    study = study_of(scenario, vary or {}, variants or {}, overrides or {}, options)
    with tempfile.TemporaryDirectory() if out is None else nullcontext(out) as folder:
        done = sweep_study(study, _path(folder), where, force=force, progress=progress)
    if out is not None and plots:
        plot(done, out)
    warn_of_losses(done)
    return done


def load_sweep(path: str | Path) -> Sweep:
    """Read a sweep from its folder. Of one that is not finished, read the runs so far."""
    from wsnsim.results.sweep import read_sweep

    return read_sweep(_path(path))


def reproduce(
    out: str | Path,
    *,
    birds: Tabular | None = None,
    response: str = "FID",
    predictors: Sequence[str] = ("start_dist", "diet", "latitude", "flock", "habitat"),
    group: str = "species",
    repeats: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    force: bool = False,
    progress: bool | None = None,
) -> Reproduction:
    """Write the paper's figures into `out`, and a page of its claims beside our measurements.

    Figure 3 and Table 1 need the table of `birds`, with columns as for `fit`. It resumes as sweeps
    do.
    """
    from wsnsim.studies.paper.reproducing import Effort, claim_folder, reproduce_paper
    from wsnsim.studies.sweep.sweeping import Where

    effort = Effort(repeats, Where(workers, scheduler, executor), force, progress)
    claim_folder(_path(out), force=force)
    fitted = None if birds is None else fit(birds, response, predictors, group, progress=progress)
    return reproduce_paper(_path(out), fitted, effort)


def _survey(
    log: Logs, nodes: Tabular, outline: str | Path | None, exclude: Any, options: dict[str, Any]
) -> Survey:
    from wsnsim.scenario.overrides import plain
    from wsnsim.scenario.validation import validated
    from wsnsim.studies.survey import SurveySettings, read_survey

    settings = validated(SurveySettings, plain(options | {"exclude": _names(exclude)}))
    return read_survey(log, nodes, outline, settings)


def _is_log(result: Result) -> bool:
    from wsnsim.results.mapped import MappedLog

    return isinstance(result, MappedLog)


def _names(columns: Sequence[str]) -> list[str]:
    """Return a list of names, given one or a string of them with commas between."""
    names = columns.split(",") if isinstance(columns, str) else map(str, columns)
    return [name.strip() for name in names if name.strip()]


def _path(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's raises on an unknown user)
