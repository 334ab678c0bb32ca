"""What theory says of a scenario, without a run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from wsnsim.api.arguments import Overrides, Progress, folder_of, monitor_for
from wsnsim.api.drawing import plot
from wsnsim.api.opening import load_scenario
from wsnsim.results.prediction import FILES, SUMMARY, Prediction
from wsnsim.results.storage.output import prepare_output
from wsnsim.results.storage.summary import repeats
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.loading import Source, input_paths
from wsnsim.workflows.prediction.baselines import compute_baselines
from wsnsim.workflows.prediction.predicting import predict_errors, prepare_prediction

if TYPE_CHECKING:
    import xarray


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
    >>> sticks = wsnsim.yardsticks("synthetic", overrides={"duration": 10})
    >>> bool((sticks.gls_low < sticks.gls_high).all())
    True
    """
    deployment = deploy(load_scenario(scenario, overrides))
    baselines = compute_baselines(deployment, level)
    deployment.report(monitor_for(False))
    return baselines
