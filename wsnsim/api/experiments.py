"""Work that takes many runs: sweeps, fits of a table, and the paper's experiments."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim._core.errors import Cancelled
from wsnsim._core.format import user_path
from wsnsim.api.arguments import (
    Overrides,
    Progress,
    Tabular,
    ctrl_c_cancels,
    folder_of,
    monitor_for,
    names_in,
    paths_in,
)
from wsnsim.api.drawing import SWEEP_PICTURES, plot

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from wsnsim.results.fit import Fit
    from wsnsim.results.reproduction import Reproduction
    from wsnsim.results.sweeps.sweep import Sweep
    from wsnsim.scenario.loading import Source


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

    Parameters
    ----------
    scenario, overrides
        As for `load_scenario`. The scenario may also be a study, whose keys the arguments add to.
    out : str or Path, optional
        A folder in which each run is saved as it ends. The same call resumes there.
    vary : mapping, optional
        A list of values for each dotted key.
    variants : mapping, optional
        Overrides by name.
    repeats : int, optional
        Seeds for each case, counting up from the scenario's.
    target_error : float, optional
        Also give the time, bytes and joules that it takes to reach this error.
    error : str, optional
        Which error to compare, such as "node_rmse".
    baseline : int or str, optional
        The number or name of the case to compare with. By default it is the first.
    workers : int, optional
        Local processes, by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    executor : concurrent.futures.Executor, optional
        An executor of your own to run on.
    plots, force, progress
        As for `run`. With `force`, the sweep starts afresh.

    Returns
    -------
    Sweep
        If a `Monitor` cancels it, it has the runs that had ended, and there is a warning.

    Raises
    ------
    KeyboardInterrupt
        At Ctrl-C, with a note on how to resume.

    Examples
    --------
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> with ThreadPoolExecutor(1) as executor:
    ...     done = wsnsim.sweep(
    ...         "synthetic", vary={"radio.loss": [0, 0.5]}, repeats=2,
    ...         overrides={"duration": 5}, executor=executor,
    ...     )
    >>> done.summary.completed.tolist()
    [2, 2]
    """
    from wsnsim.results.storage.output import protect
    from wsnsim.results.sweeps.sweep import in_memory
    from wsnsim.workflows.sweeps.study import read_study
    from wsnsim.workflows.sweeps.sweeping import how_to_resume, run_study, warn_of_losses
    from wsnsim.workflows.sweeps.workers import Backend

    backend, folder = Backend(workers, scheduler, executor), folder_of(out)
    options: dict[str, Any] = {"repeats": repeats, "baseline": baseline}
    options |= {"error": error, "target_error": target_error}
    study = read_study(scenario, vary or {}, variants or {}, overrides or {}, options)
    if folder and plots:
        protect(folder, SWEEP_PICTURES)
    with monitor_for(progress) as monitor:
        store = nullcontext(folder) if folder else tempfile.TemporaryDirectory()
        with store as path, ctrl_c_cancels(monitor) as pressed:
            done = run_study(study, Path(path), backend, monitor.part(0, 0.98), force=force)
            done = replace(done if folder else in_memory(done), sources=study.sources)
        state = how_to_resume(len(done.runs))
        if pressed:  # so that Ctrl-C also ends a loop of sweeps
            interrupt = KeyboardInterrupt()
            interrupt.add_note(state if folder else "nothing is saved without `out`")
            raise interrupt
        if monitor.cancelled:
            monitor.warn(f"interrupted; {state if folder else 'the sweep is partial'}")
        elif folder and plots:
            plot(done, folder)
        warn_of_losses(done, monitor)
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
    """Redraw the paper's figures, and write a page of its claims beside our measurements.

    Parameters
    ----------
    out : str or Path
        The folder to write in. The same call resumes there, as a sweep does.
    birds : str, Path or DataFrame, optional
        The bird table. Without it, Figure 3 and Table 1 are skipped.
    response, predictors, group
        Its columns, as for `fit`.
    repeats : int, optional
        Seeds for every study, in place of its own.
    workers, scheduler, executor, force, progress
        As for `sweep`.

    Returns
    -------
    Reproduction
        With the tables `claims` and `points`.

    Examples
    --------
    The whole of it takes minutes, so this call is cancelled at its first report of progress.

    >>> monitor = wsnsim.Monitor(lambda fraction: monitor.cancel())
    >>> try:
    ...     print(wsnsim.reproduce("paper", repeats=2, progress=monitor).claims)
    ... except wsnsim.Cancelled as error:
    ...     print(*error.__notes__)
    the same command goes on from where it stopped
    """
    from wsnsim.results.reproduction import BIRD_FILES, FILES, holds_reproduction
    from wsnsim.results.storage.atomic import list_as_own
    from wsnsim.results.storage.output import prepare_output, protect
    from wsnsim.workflows.paper import PARTS, reproduce_paper
    from wsnsim.workflows.sweeps.folder import DATA_FILES
    from wsnsim.workflows.sweeps.workers import Backend

    backend, folder = Backend(workers, scheduler, executor), user_path(out)
    for part in PARTS:
        protect(folder / part, DATA_FILES)
    files = FILES + BIRD_FILES * (birds is not None)
    prepare_output(folder, files, paths_in(birds), force=force or holds_reproduction(folder))
    list_as_own(folder, {part: folder / part for part in PARTS})
    with monitor_for(progress) as monitor:
        fitted = None
        if birds is not None:
            fitted = fit(birds, response, predictors, group, progress=monitor.part(0, 0.03))
        with ctrl_c_cancels(monitor):
            try:
                running = monitor.part(monitor.fraction, 0.98)
                done = reproduce_paper(folder, fitted, repeats, backend, running, force=force)
            except Cancelled as error:
                error.add_note("the same command goes on from where it stopped")
                raise
        done.save(folder, force=force)
        plot(done, folder)
    return done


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
    """Regress a column of a table on others, by SGN and by feasible GLS.

    The defaults are those of the paper's section 4.2.

    Parameters
    ----------
    table : str, Path or DataFrame
        With a header row.
    response : str
        The column to explain.
    predictors : sequence of str
        Columns. One that holds text becomes indicators.
    group : str
        A column. The rows of a group stay together on one node.
    out : str or Path, optional
        A folder for the tables and a figure.
    categorical : sequence of str
        Predictors whose numbers are labels.
    nodes : int
        How many nodes the groups are packed into.
    step, penalty : float
        SGN's step Γ and penalty λ.
    batch : int
        Rows in a mini-batch.
    updates : int
        For each node in a run.
    runs : int
        Runs of SGN to average.
    level : float
        Of GLS's confidence intervals.
    seed : int
        Fixes the mini-batches.
    force, progress
        As for `run`.

    Returns
    -------
    Fit
        With the tables `coefficients`, `convergence`, `residuals` and `groups`, and `summary`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> x = np.arange(60.0)
    >>> table = pd.DataFrame({"y": 2 * x + 20 * np.sin(x), "x": x, "site": x % 3})
    >>> fitted = wsnsim.fit(table, "y", ["x"], "site", nodes=3, runs=1)
    >>> print(fitted.coefficients.gls["x"].round(1))
    2.0
    """
    from wsnsim._core.settings import parse_settings
    from wsnsim.results.fit import FILES, SUMMARY
    from wsnsim.results.storage.output import prepare_output
    from wsnsim.results.storage.summary import repeats
    from wsnsim.scenario.overrides import plain
    from wsnsim.workflows import regression

    given = {"nodes": nodes, "step": step, "penalty": penalty, "batch": batch, "updates": updates}
    given |= {"runs": runs, "level": level, "seed": seed}
    settings = parse_settings(regression.FitSettings, plain(given))
    folder, sources = folder_of(out), tuple(path.absolute() for path in paths_in(table))
    with monitor_for(progress) as monitor:
        problem = regression.read_regression(
            table, response, names_in(predictors), group, names_in(categorical), monitor
        )
        if folder:
            is_same = repeats(folder / SUMMARY, regression.fit_provenance(problem, settings))
            prepare_output(folder, FILES, sources, force=force or is_same)
        with ctrl_c_cancels(monitor):
            fitted = regression.fit_regression(problem, settings, monitor.part(0, 0.95, "fitting"))
        fitted = replace(fitted, sources=sources)
        if folder:
            fitted.save(folder, force=force)
            plot(fitted, folder)
    return fitted
