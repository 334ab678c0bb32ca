"""Work of many runs or searches: plans, fits, sweeps and the paper's experiments."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim._core.paths import user_path
from wsnsim.api.arguments import Overrides, Tabular, folder_of, names_in, paths_in
from wsnsim.api.drawing import plot, sweep_pictures_in
from wsnsim.api.opening import load_for
from wsnsim.api.progress import Progress, monitor_for

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from wsnsim.results.fit import Fit
    from wsnsim.results.plan import Plan
    from wsnsim.results.reproduction import Reproduction
    from wsnsim.results.sweeps.sweep import Sweep
    from wsnsim.scenario.loading import Source


def design(
    scenario: Source,
    out: str | Path | None = None,
    *,
    sensors: int | None = None,
    target_error: float | None = None,
    evaluate: bool = False,
    overrides: Overrides = None,
    force: bool = False,
    progress: Progress = None,
) -> Plan:
    """Place so many new `sensors`, or the fewest for a `target_error`, or `evaluate` a layout.

    Given a folder `out`, write the positions, the pictures and a scenario that runs there.
    """
    from wsnsim.results.plan import FILES, SUMMARY
    from wsnsim.results.storage.output import protect
    from wsnsim.scenario.build.deployment import copies_of
    from wsnsim.scenario.loading import input_paths
    from wsnsim.workflows.planning.goal import DesignGoal
    from wsnsim.workflows.planning.planning import plan_for

    question = DesignGoal(sensors, target_error, evaluate)
    folder = folder_of(out)
    loaded = load_for(folder, SUMMARY, scenario, overrides)
    if folder:
        # Apart from the copies, since a plan does not keep a copy of every input, as a run does.
        protect(folder, FILES, input_paths(loaded))
        protect(folder, copies_of(loaded)[0])
    with monitor_for(progress) as monitor:
        plan = plan_for(loaded, question, folder, force, monitor.part(0, 1, "designing"))
    if folder:
        plot(plan, folder)
    return plan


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
    progress: Progress = None,
) -> Fit:
    """Regress a table's `response` on its `predictors` by SGN and by feasible GLS.

    The rows of each `group` stay together on one of the `nodes`. Predictors that hold text, or are
    named as `categorical`, become indicators. The defaults are those of the paper's section 4.2.
    """
    from wsnsim.results.storage.output import protect
    from wsnsim.scenario.overrides import plain
    from wsnsim.scenario.schema.validation import validated
    from wsnsim.workflows.regression.fitting import FitSettings, fit_regression, read_regression

    given = {"nodes": nodes, "step": step, "penalty": penalty, "batch": batch, "updates": updates}
    settings = validated(FitSettings, plain(given | {"runs": runs, "level": level, "seed": seed}))
    regression = read_regression(
        table, response, names_in(predictors), group, names_in(categorical)
    )
    folder = folder_of(out)
    if folder:
        tables = [f"{name}.csv" for name in ("coefficients", "convergence", "residuals", "groups")]
        protect(folder, ["summary.json", "fit.png", *tables], paths_in(table))
    with monitor_for(progress) as monitor:
        fitted = fit_regression(regression, settings, folder, force, monitor.part(0, 1, "fitting"))
    if folder:
        plot(fitted, folder)
    return fitted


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
    progress: Progress = None,
) -> Sweep:
    """Run each of the `variants` with every combination of the values in `vary`, on the same seeds.

    `scenario` may also be a study. The runs go to local `workers`, a Dask `scheduler` or any
    `executor`. Given a folder `out`, each is saved there as it ends, and the same call resumes.
    """
    from wsnsim.results.storage.output import protect
    from wsnsim.results.sweeps.sweep import in_memory
    from wsnsim.workflows.sweeps.study import study_of
    from wsnsim.workflows.sweeps.sweeping import Where, sweep_study, warn_of_losses

    where = Where(workers, scheduler, executor)
    options: dict[str, Any] = {"repeats": repeats, "baseline": baseline}
    options |= {"error": error, "target_error": target_error}
    study = study_of(scenario, vary or {}, variants or {}, overrides or {}, options)
    if out is not None and plots:
        protect(user_path(out), sweep_pictures_in("png"))
    with tempfile.TemporaryDirectory() if out is None else nullcontext(out) as folder:
        done = sweep_study(study, user_path(folder), where, force=force, progress=_bar(progress))
        done = in_memory(done) if out is None else done
    if out is not None and plots:
        plot(done, out)
    warn_of_losses(done)
    return done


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
    progress: Progress = None,
) -> Reproduction:
    """Write the paper's figures into `out`, and a page of its claims beside our measurements.

    Figure 3 and Table 1 need the table of `birds`, with columns as for `fit`. It resumes as sweeps
    do.
    """
    from wsnsim.workflows.paper.reproducing import RunOptions, claim_folder, reproduce_paper
    from wsnsim.workflows.sweeps.sweeping import Where

    effort = RunOptions(repeats, Where(workers, scheduler, executor), force, _bar(progress))
    claim_folder(user_path(out), paths_in(birds), birds=birds is not None, force=force)
    fitted = (
        None if birds is None else fit(birds, response, predictors, group, progress=_bar(progress))
    )
    reproduction = reproduce_paper(user_path(out), fitted, effort)
    plot(reproduction, out)
    return reproduction


def _bar(progress: Progress) -> bool | None:
    return progress if isinstance(progress, bool) else None
