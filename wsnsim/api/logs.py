"""Models and maps from a log of readings."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed
from wsnsim.api.arguments import (
    Logs,
    Moment,
    Progress,
    ProgressBar,
    Tabular,
    command_words,
    folder_of,
    monitor_for,
    names_in,
    paths_in,
)
from wsnsim.api.drawing import animate, plot, plot_variogram
from wsnsim.api.opening import load_model

if TYPE_CHECKING:
    from wsnsim._core.alarm import Alarm
    from wsnsim._core.monitor import Monitor
    from wsnsim.results.model import Model
    from wsnsim.results.result import Result
    from wsnsim.workflows.mapping.audit import Call
    from wsnsim.workflows.observations import ObservationOptions

_NOT_OF_THE_STUDY = ("out", "plots", "force", "progress")


def calibrate(
    log: Logs,
    nodes: Tabular,
    out: str | Path | None = None,
    *,
    covariates: Sequence[str | Path] = (),
    walls: str | Path | None = None,
    exclude: Sequence[int | str] = (),
    columns: Mapping[str, Any] | None = None,
    node_columns: Mapping[str, Any] | None = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    unit: str | None = None,
    start: Moment = None,
    end: Moment = None,
    keep_faults: bool = False,
    crs: str | None = None,
    force: bool = False,
    progress: Progress = None,
) -> Model:
    """Learn a model of the field from a log of readings.

    Parameters
    ----------
    log : str, Path, DataFrame, or a sequence of them
        A path may also be a folder, a zip archive or a pattern.
    nodes : str, Path or DataFrame
        The position of each sensor.
    out : str or Path, optional
        The file for the model, or a folder for it. Its variogram is drawn beside it.
    covariates : sequence of str or Path
        What the temperature may follow, such as the elevation. Each is a column of the positions
        or a raster file. A folder, written with a last slash, or a pattern means several rasters.
    walls : str or Path, optional
        WKT, or a GIS or DXF file. The model learns how the correlation weakens across them.
    exclude : sequence of int or str
        Ids of sensors to leave out.
    columns, node_columns : mapping, optional
        The columns of the log and of the positions by role, as in `{"time": "Date", "id": 1}`.
        The id "file" is the file's name. Like the next three, they are inferred if not given.
    time_format : str, optional
        A pattern such as "%d/%m/%Y %H:%M", or a name such as "day-first" or "epoch".
    time_zone : str, optional
        Of times that name none, such as "Europe/Berlin" or "+02:00". Dates are then shown in it.
    unit : {"degC", "degF", "K"}, optional
        Of the log's values.
    start, end : str, datetime or float, optional
        Read from `start`, and up to but not at `end`. A number is seconds after the first row.
    keep_faults : bool
        Keep impossible values, spikes and stuck readings.
    crs : str, optional
        The map system of the positions, such as "EPSG:32632", or "metres" for none.
    force, progress
        As for `run`.

    Returns
    -------
    Model

    Examples
    --------
    >>> import pandas as pd
    >>> nodes = pd.DataFrame({"id": [*"abcd"], "x": [0, 10, 20, 30], "y": [0, 5, 0, 5]})
    >>> log = pd.DataFrame(
    ...     {"time": [0, 60], "a": [20, 21], "b": [21, 22], "c": [23, 23.5], "d": [24, 25.5]}
    ... )
    >>> wsnsim.calibrate(log, nodes).unit
    'degC'
    """
    from wsnsim.results.model import model_file, prepare_model_file
    from wsnsim.workflows.calibration import learn_model, note_suspects, select_training_data
    from wsnsim.workflows.observations import read_observations

    options = _options(
        exclude=exclude,
        covariates=covariates,
        columns=columns,
        node_columns=node_columns,
        time_format=time_format,
        time_zone=time_zone,
        unit=unit,
        start=start,
        end=end,
        keep_faults=keep_faults,
        crs=crs,
    )
    with monitor_for(progress) as monitor:
        observations = read_observations(log, nodes, None, options, monitor, walls=walls)
        training = select_training_data(observations, monitor)
        if file := None if out is None else model_file(out):
            inputs = [each.path for each in observations.files]
            prepare_model_file(file, training.fingerprint, inputs, force=force)
        model = learn_model(training, monitor.part(0, 0.95, "calibrating"))[0]
        note_suspects(observations, model, monitor)
        if file:
            model.save(file, force=force)
            plot_variogram(model, file)
    return model


def map_log(
    log: Logs,
    nodes: Tabular,
    out: str | Path | None = None,
    *,
    alarm: Sequence[float | None] | None = None,
    model: Model | str | Path | None = None,
    outline: str | Path | None = None,
    cell: float | None = None,
    heights: Sequence[float] | None = None,
    at: Tabular | None = None,
    at_columns: Mapping[str, Any] | None = None,
    estimator: str = "kalman",
    covariates: Sequence[str | Path] = (),
    walls: str | Path | None = None,
    exclude: Sequence[int | str] = (),
    columns: Mapping[str, Any] | None = None,
    node_columns: Mapping[str, Any] | None = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    unit: str | None = None,
    start: Moment = None,
    end: Moment = None,
    keep_faults: bool = False,
    crs: str | None = None,
    plots: bool = True,
    force: bool = False,
    progress: Progress = None,
) -> Result:
    """Krige a log of readings into maps, and make a mapping study of it.

    Parameters
    ----------
    log, nodes
        As for `calibrate`.
    out : str or Path, optional
        A folder for the data.
    alarm : (low, high), optional
        The permitted temperatures, in the log's unit. Either may be None. The study then has the
        excursions, the hours outside, and the zones that are unfit for storage.
    model : Model, str or Path, optional
        From `calibrate`. By default one is learnt from this log.
    outline : str or Path, optional
        The site: WKT, or a GIS or DXF file. By default it is drawn around the sensors.
    cell : float, optional
        The side of a grid cell, in metres.
    at : str, Path or DataFrame, optional
        Further positions at which to estimate, with their own `z` and covariate columns. They give
        `probe_estimate`, `probe_deviation`, and the 95% bounds `probe_lower` and `probe_upper`.
    at_columns : mapping, optional
        Their columns by role, as `node_columns` are for `nodes`.
    heights : sequence of float, optional
        The metres above the floor or ground at which to map. Where the sensors differ in `z`, it
        is by default their own levels, or three that span them if they have over six.
    estimator : {"kalman", "snapshot"}
        The Kalman smoother fills a sensor's gaps from all readings before and after. Snapshot
        kriging maps each time on its own.
    covariates, walls
        As for `calibrate`. A `model` has its own, and a raster named here replaces its copy.
    exclude, columns, node_columns, time_format, time_zone, unit, start, end, keep_faults, crs
        As for `calibrate`.
    plots : bool
        Also write the report, an overview and an animation into `out`.
    force, progress
        As for `run`.

    Returns
    -------
    Result
        With the maps in `data`, each sensor's figures in `nodes`, the study's `findings` in words,
        and its other `tables` by name. It has no graph.

    Examples
    --------
    >>> import pandas as pd
    >>> nodes = pd.DataFrame({"id": [*"abcd"], "x": [0, 10, 20, 30], "y": [0, 5, 0, 5]})
    >>> log = pd.DataFrame(
    ...     {"time": [0, 60], "a": [20, 21], "b": [21, 22], "c": [23, 23.5], "d": [24, 25.5]}
    ... )
    >>> wsnsim.map_log(log, nodes, cell=1).data.estimate.dims
    ('time', 'y', 'x')
    >>> study = wsnsim.map_log(log, nodes, cell=1, alarm=(15, 25))
    >>> study.tables["excursions"][["id", "side", "peak_degC"]].values.tolist()
    [['d', 'above', 25.5]]
    """
    arguments = dict(locals())
    from wsnsim.results.mapping.study import study_files
    from wsnsim.results.model import MODEL, model_file
    from wsnsim.results.result import data_files, write_result
    from wsnsim.results.runs.folder import LAYERS_PICTURE, MAP_ANIMATION, REPORT
    from wsnsim.results.storage.geotiff import NO_GEOTIFF, can_write_geotiff
    from wsnsim.results.storage.output import prepare_output
    from wsnsim.results.storage.ownership import VARIOGRAM
    from wsnsim.results.storage.summary import repeats
    from wsnsim.results.suspects import SUSPECTS
    from wsnsim.workflows.mapping.mapping import map_observations, prepare_mapping
    from wsnsim.workflows.observations import read_observations

    folder, limits = folder_of(out), _alarm(alarm)
    given = load_model(model) if isinstance(model, str | Path) else model
    options = _options(
        exclude=exclude,
        covariates=covariates,
        columns=columns,
        node_columns=node_columns,
        time_format=time_format,
        time_zone=time_zone,
        unit=unit,
        start=start,
        end=end,
        keep_faults=keep_faults,
        crs=crs,
        cell=cell,
        heights=heights,
        at_columns=at_columns,
        estimator=estimator,
    )
    with monitor_for(progress) as monitor:
        observations = read_observations(
            log, nodes, outline, options, monitor, walls=walls, at=at, model=given
        )
        inputs = [file.path.absolute() for file in observations.files]
        inputs += [model_file(model).absolute()] if isinstance(model, str | Path) else []
        problem = prepare_mapping(observations, given, limits, _call(arguments, monitor), monitor)
        if folder:
            is_geographic = bool(observations.projection.crs)
            if is_geographic and not can_write_geotiff():
                monitor.note(NO_GEOTIFF)
            tables = study_files(limits.has_limits, is_geographic and can_write_geotiff())
            pictures = [
                REPORT,
                "overview.png",
                MAP_ANIMATION,
                *[VARIOGRAM] * (given is None),
            ] * plots
            pictures += [LAYERS_PICTURE] * bool(plots and problem.site.layers)
            files = data_files(None, {}) | {MODEL: None if given is None else given.to_json()}
            files |= dict.fromkeys([SUSPECTS, *tables, *pictures])
            is_same = repeats(folder / "summary.json", problem.provenance)
            prepare_output(folder, files, inputs, force=force or is_same)
        split = 0.3 if folder and plots else 1
        result = map_observations(problem, monitor.part(0, split, "mapping"))
        result.sources = tuple(inputs)
        if folder:
            write_result(result, folder, afresh=force)
        if folder and plots:
            if result.calibrated_model:
                plot_variogram(result.calibrated_model, folder / MODEL)
            plot(result, folder)
            animate(result, folder / MAP_ANIMATION, progress=monitor.part(split, 1))
    return result


def map_command(arguments: Mapping[str, Any], out: str) -> list[str]:
    """Return the words of the `wsnsim map` that passes these plain arguments to `map_log`."""
    options = {name: value for name, value in arguments.items() if name != "log"}
    return command_words("map", *arguments.get("log", ()), **options | {"out": out})


def _alarm(given: Any) -> Alarm:
    """Return the limits of a pair, validated. An infinite one is none."""
    from wsnsim._core.alarm import Alarm
    from wsnsim._core.settings import parse_settings
    from wsnsim.scenario.overrides import plain

    match plain(given):
        case None:
            return Alarm()
        case [low, high] if (low, high) != (None, None):
            stated = {
                "low": None if low == -math.inf else low,
                "high": None if high == math.inf else high,
            }
            return parse_settings(Alarm, plain(stated), "alarm")
    raise InputError(
        f"`alarm` = {as_typed(given)} is no pair of limits; give (low, high), with None for an "
        "open side"
    )


def _call(arguments: Mapping[str, Any], monitor: Monitor) -> Call:
    """Return the record of a call of `map_log`, given all its `arguments`."""
    from wsnsim.results.model import MODEL, Model, model_file
    from wsnsim.scenario.overrides import plain
    from wsnsim.workflows.mapping.audit import REPEAT, Call
    from wsnsim.workflows.observations import as_file

    def recorded(value: Any) -> Any:
        if isinstance(value, list | dict):
            is_list = isinstance(value, list)
            return [*map(recorded, value)] if is_list else {k: recorded(value[k]) for k in value}
        if isinstance(value, Model):
            return MODEL
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, float) and math.isinf(value):
            return None
        return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__}>"

    defaults = plain(map_log.__kwdefaults__)
    given = recorded(plain({k: v for k, v in arguments.items() if k not in _NOT_OF_THE_STUDY}))
    given = {name: value for name, value in given.items() if value not in (defaults.get(name), "")}
    paths = names_in(given.get("covariates", ()))
    for value in (
        given.get(name, []) for name in ("log", "nodes", "model", "outline", "walls", "at")
    ):
        paths += value if isinstance(value, list) else [value]
    models = [as_file(model_file(path), "model") for path in paths_in(arguments["model"])]
    is_command = isinstance(monitor, ProgressBar) and monitor.is_command
    return Call(given, paths, map_command(given, REPEAT) if is_command else (), *models)


def _options(exclude: Sequence[int | str], covariates: Any, **options: Any) -> ObservationOptions:
    """Return the options for the files, validated and frozen."""
    from wsnsim._core.settings import parse_settings
    from wsnsim.scenario.overrides import plain
    from wsnsim.workflows.observations import ObservationOptions

    given: Any = [covariates] if isinstance(covariates, Path) else covariates or ()
    if not isinstance(given, str):
        given = [str(each.absolute() if isinstance(each, Path) else each) for each in given]
    names = {"exclude": names_in(exclude), "covariates": names_in(given)}
    return parse_settings(ObservationOptions, plain(names | options))
