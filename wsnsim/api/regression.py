"""A regression on a table, by SGN and by GLS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from wsnsim.api.arguments import (
    Progress,
    Tabular,
    ctrl_c_cancels,
    folder_of,
    monitor_for,
    names_in,
    paths_in,
)
from wsnsim.api.drawing import plot

if TYPE_CHECKING:
    from wsnsim.results.fit import Fit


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
    from wsnsim._core.settings import validated
    from wsnsim.results.fit import FILES, SUMMARY
    from wsnsim.results.storage.output import prepare_output
    from wsnsim.results.storage.summary import repeats
    from wsnsim.scenario.overrides import plain
    from wsnsim.workflows.regression import (
        FitSettings,
        fit_provenance,
        fit_regression,
        read_regression,
    )

    given = {"nodes": nodes, "step": step, "penalty": penalty, "batch": batch, "updates": updates}
    given |= {"runs": runs, "level": level, "seed": seed}
    settings = validated(FitSettings, plain(given))
    folder, sources = folder_of(out), tuple(path.absolute() for path in paths_in(table))
    with monitor_for(progress) as monitor:
        regression = read_regression(
            table, response, names_in(predictors), group, names_in(categorical), monitor
        )
        if folder:
            is_same = repeats(folder / SUMMARY, fit_provenance(regression, settings))
            prepare_output(folder, FILES, sources, force=force or is_same)
        with ctrl_c_cancels(monitor):
            fitted = fit_regression(regression, settings, monitor.part(0, 0.95, "fitting"))
        fitted = replace(fitted, sources=sources)
        if folder:
            fitted.save(folder, force=force)
            plot(fitted, folder)
    return fitted
