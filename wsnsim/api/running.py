"""One scenario: checked, run, or worked out without a run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from wsnsim._core.errors import EarlyStop
from wsnsim.api.arguments import Overrides, folder_of
from wsnsim.api.drawing import animate, plot, run_pictures_in
from wsnsim.api.opening import load_for, load_scenario
from wsnsim.api.progress import Progress, ctrl_c_cancels, monitor_for

if TYPE_CHECKING:
    import xarray

    from wsnsim.results.prediction import Prediction
    from wsnsim.results.result import Result
    from wsnsim.scenario.loading import Source
    from wsnsim.workflows.simulation.check import CheckReport


def check(scenario: Source, *, overrides: Overrides = None) -> CheckReport:
    """Report a scenario's connectivity, safe step, channel load, delivery and memory."""
    from wsnsim.scenario.build.deployment import deploy
    from wsnsim.workflows.simulation.check import check_up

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
    progress: Progress = None,
) -> Result:
    """Simulate a scenario. Given a folder `out`, write the data there, and with `plots` pictures.

    Divergence and Ctrl-C end the run early with a warning, and `summary["stop_reason"]` says so.
    A folder that holds other work is refused without `force`, which replaces what wsnsim wrote
    there and nothing else. Bars show on a terminal, unless `progress` says otherwise.
    """
    from wsnsim.results.runs.folder import ANIMATION, DATA
    from wsnsim.scenario.build.deployment import deploy
    from wsnsim.workflows.simulation.running import claim_output, run_deployment

    folder = folder_of(out)
    deployment = deploy(load_for(folder, DATA, scenario, overrides))
    pictures = [*run_pictures_in("png"), ANIMATION] if plots else []
    repeat = claim_output(deployment, folder, pictures, force=force)
    deployment.warn()
    with monitor_for(progress) as monitor:
        split = 0.7 if folder and plots else 1
        with ctrl_c_cancels(monitor):
            simulating = monitor.part(0, split, "simulating")
            result = run_deployment(deployment, folder, simulating, repeat=repeat, force=force)
        if folder and plots and result.summary["stop_reason"] != "interrupted":
            from wsnsim.plotting.views import has_estimates

            try:
                plot(result, folder)
                if has_estimates(result):
                    animate(result, folder / ANIMATION, progress=monitor.part(split, 1))
            except KeyboardInterrupt as interrupt:
                interrupt.add_note(
                    f"the data is saved in {folder}; `plot` and `animate` can draw it"
                )
                raise
        if detail := result.summary["stop_detail"]:
            monitor.warn(EarlyStop(detail))
    return result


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

    With a `target_error` for the ensemble, also find when it is reached, and the step and penalty
    that reach it soonest. Given a folder `out`, write the tables and a figure there.
    """
    from wsnsim.results.storage.output import protect
    from wsnsim.results.storage.summary import claim_for
    from wsnsim.scenario.build.deployment import deploy
    from wsnsim.scenario.loading import input_paths
    from wsnsim.workflows.prediction.predicting import predict_errors, prepare_prediction

    deployment = deploy(load_scenario(scenario, overrides))
    folder = folder_of(out)
    if folder:
        files = ["prediction.json", "prediction.csv", "prediction.png"]
        protect(folder, files, input_paths(deployment.scenario))
    problem = prepare_prediction(deployment, None if target_error is None else float(target_error))
    if folder:
        claim_for(folder / "prediction.json", problem.provenance, force=force)
    with monitor_for(progress) as monitor:
        deployment.warn()
        prediction = predict_errors(problem, monitor.part(0, 1, "predicting"))
    if folder:
        prediction.save(folder, force=force)
        plot(prediction, folder)
    return prediction


def yardsticks(
    scenario: Source, *, overrides: Overrides = None, level: float = 0.95
) -> xarray.Dataset:
    """Return centralised GLS with intervals at `level`, centralised SGD, and SGN's fixed point."""
    from wsnsim.scenario.build.deployment import deploy
    from wsnsim.workflows.prediction.baselines import compute_baselines

    deployment = deploy(load_scenario(scenario, overrides))
    baselines = compute_baselines(deployment, level)
    deployment.warn()
    return baselines
