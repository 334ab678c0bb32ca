"""Models and maps from a log of readings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim.api.arguments import Logs, Moment, Tabular, folder_of, names_in
from wsnsim.api.drawing import animate, plot, plot_variogram
from wsnsim.api.opening import load_model
from wsnsim.api.progress import Progress, monitor_for

if TYPE_CHECKING:
    from wsnsim.results.model import Model
    from wsnsim.results.result import Result
    from wsnsim.workflows.observations import ObservationOptions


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
    progress: Progress = None,
) -> Model:
    """Learn a model of the field from a `log` of the sensors whose positions are in `nodes`.

    Given a file `out`, write the model there and its variogram beside it.
    """
    from wsnsim.results.model import model_file, variogram_file
    from wsnsim.results.storage.output import protect
    from wsnsim.workflows.calibration.calibrating import calibrate_survey
    from wsnsim.workflows.observations import read_observations

    options = _options(
        exclude=exclude,
        columns=columns,
        node_columns=node_columns,
        time_format=time_format,
        unit=unit,
        start=start,
        end=end,
        keep_faults=keep_faults,
        crs=crs,
    )
    with monitor_for(progress) as monitor:
        observations = read_observations(log, nodes, None, options, monitor)
        if file := None if out is None else model_file(out):
            names, inputs = (
                [file.name, variogram_file(file).name],
                [each.path for each in observations.files],
            )
            protect(file.parent, names, inputs, clearing=False)
        model = calibrate_survey(observations, file, force, monitor.part(0, 1, "calibrating"))
    if file:
        plot_variogram(model, file)
    return model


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
    progress: Progress = None,
) -> Result:
    """Krige a `log` into maps, under a `model` from `calibrate` or else one learnt from this log.

    Given a folder `out`, write the data there, and with `plots` an overview and an animation.
    """
    from wsnsim.results.model import MODEL, model_file
    from wsnsim.results.runs.folder import MAP_ANIMATION, data_files
    from wsnsim.results.storage.output import VARIOGRAM, protect
    from wsnsim.workflows.mapping.mapping import map_survey
    from wsnsim.workflows.observations import read_observations

    folder = folder_of(out)
    given = load_model(model) if isinstance(model, str | Path) else model
    options = _options(
        exclude=exclude,
        columns=columns,
        node_columns=node_columns,
        time_format=time_format,
        unit=unit,
        start=start,
        end=end,
        keep_faults=keep_faults,
        crs=crs,
        cell=cell,
    )
    with monitor_for(progress) as monitor:
        observations = read_observations(log, nodes, outline, options, monitor)
        inputs = [file.path.absolute() for file in observations.files]
        inputs += [model_file(model).absolute()] if isinstance(model, str | Path) else []
        if folder:
            pictures = (
                ["overview.png", MAP_ANIMATION, *[VARIOGRAM] * (given is None)] if plots else []
            )
            files = data_files(None, {}) | {MODEL: None if given is None else given.to_json()}
            protect(folder, files | dict.fromkeys(pictures), inputs)
        split = 0.3 if folder and plots else 1
        mapping = monitor.part(0, split, "mapping")
        result = map_survey(observations, given, folder, force=force, progress=mapping)
        result.sources = tuple(inputs)
        if folder and plots:
            if result.learnt_model:
                plot_variogram(result.learnt_model, folder / MODEL)
            plot(result, folder)
            animate(result, folder / MAP_ANIMATION, progress=monitor.part(split, 1))
    return result


def _options(exclude: Sequence[int | str], **options: Any) -> ObservationOptions:
    """Return the options for the files, validated and frozen."""
    from wsnsim.scenario.overrides import plain
    from wsnsim.scenario.schema.validation import validated
    from wsnsim.workflows.observations import ObservationOptions

    return validated(ObservationOptions, plain({"exclude": names_in(exclude), **options}))
