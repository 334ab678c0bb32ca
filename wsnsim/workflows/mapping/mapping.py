"""Kriges the rows of a log into maps."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import shapely

from wsnsim._core.alarm import Alarm
from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim._core.limits import require_memory
from wsnsim._core.monitor import Monitor
from wsnsim.estimation import new_estimator
from wsnsim.estimation.kalman.budget import keep_nearest, limit_dynamics, without_dynamics
from wsnsim.estimation.suspects import find_suspects_in_log
from wsnsim.field.intervals import deviation
from wsnsim.field.kriging import Kriging, group_by_pattern
from wsnsim.field.model import FieldModel
from wsnsim.geometry.heights import as_layers, default_layers, has_z
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import Projection
from wsnsim.geometry.site import Site, default_site, wkt
from wsnsim.io.geo.features import Feature
from wsnsim.io.logs.log import Log
from wsnsim.results.grid import Grid
from wsnsim.results.mapping.mapped_log import MappedLog, Maps, ProbeEstimates, to_dataset
from wsnsim.results.model import MODEL, Model
from wsnsim.results.storage.summary import provenance_of
from wsnsim.scenario.build.covariates import (
    gather_covariates,
    to_covariates,
    unknown_at_sensors,
    unknown_on_site,
)
from wsnsim.scenario.build.dynamics import NO_DYNAMICS
from wsnsim.scenario.build.priors import unknown_places_warning, with_unknown_gradient
from wsnsim.scenario.build.problem import grid_of, with_degrees
from wsnsim.scenario.build.stored_model import project_model, to_field_model, with_heights
from wsnsim.scenario.spaces import name_of
from wsnsim.workflows.calibration import TrainingData, learn_model, select_training_data
from wsnsim.workflows.mapping.audit import Call, describe_inputs
from wsnsim.workflows.mapping.envelope import Envelope, scan_log
from wsnsim.workflows.mapping.exposure import Timing
from wsnsim.workflows.mapping.study import make_study
from wsnsim.workflows.observations import Observations

_MOST_VALUES = 25_000_000
"""In all the maps together."""
_BYTES_PER_VALUE = 20
_MOST_ROWS = 20_000
_MOST_WORK = 3e11
"""Patterns of gaps × sensors² × (cells + sensors), which is what the deviations cost."""
_MOST_EXTREME_ROWS = 7
_MOST_LABELS = 40
"""More would hide the map."""


class MappingProblem(NamedTuple):
    """A log that can be mapped, and what to map it on and with."""

    observations: Observations
    site: Site
    model: Model | TrainingData
    """The one that was given, or what to learn one from."""
    projected_model: Model | None
    """The one that was given, in the site's coordinates."""
    all_times: Floats
    stored_times: Floats
    alarm: Alarm
    call: Call
    provenance: dict[str, Any]
    """The start of the summary, with the fingerprint of the inputs."""


def prepare_mapping(
    observations: Observations, model: Model | None, alarm: Alarm, call: Call, monitor: Monitor
) -> MappingProblem:
    """Choose the grid and the times, and refuse before any work what cannot be mapped."""
    points, options = observations.nodes.positions, observations.options
    try:
        site = default_site(observations.outline, points, options.cell, "picture")
        if has_z(points):
            layers = as_layers(options.heights or default_layers(points[:, 2]))
            site = replace(site, layers=layers)
    except InputError as error:
        raise InputError(str(error).removeprefix("site.")) from None
    projected = model and project_model(model, observations.projection, stated=bool(options.crs))
    if projected and has_z(points):
        projected = with_heights(projected, points)
    projected = projected and _with_covariates(projected, observations, site)
    source = model or select_training_data(observations, monitor)
    all_times, times = _choose_times(observations.log, site, monitor)
    maps, probes = counted(len(times), "map"), len(observations.probes or ())
    causes = {
        f"{maps} of {site.size:,} cells; raise `cell`, or use a part (`start`, `end`)": site.size,
        f"{maps} at {probes:,} points; give `at` fewer": 2 * probes,
    }
    require_memory({k: _BYTES_PER_VALUE * len(times) * n for k, n in causes.items()}, "mapping")
    provenance = provenance_of(*observations.inputs, model and model.to_json(), alarm)
    return MappingProblem(
        observations, site, source, projected, all_times, times, alarm, call, provenance
    )


def map_observations(problem: MappingProblem, monitor: Monitor) -> MappedLog:
    """Map the log, after calibrating on it if no model was given."""
    observations, model, calibrated = problem.observations, problem.model, None
    log, warnings = observations.log, list(observations.warnings)
    if isinstance(model, TrainingData):
        model, issued = learn_model(model, monitor.part(0, 0.7))
        calibrated, warnings, monitor = model, warnings + issued, monitor.part(0.7, 1)
        monitor.note(str(model))
    prior = to_field_model(problem.projected_model or model, log.unit)
    prior = with_unknown_gradient(prior, problem.site.centres, log.unit)
    prior = prior.anchored_at(observations.nodes.positions)
    monitor.issue(warnings=(issued := _warnings(problem, prior)))
    grid = grid_of(problem.site, log.unit, observations.projection)
    kriging = _choose_kriging(problem, model, prior, monitor)
    envelope = Envelope(len(problem.site.centres), problem.alarm)
    maps = _estimate_maps(problem, kriging, grid, envelope, monitor)
    episodes = find_suspects_in_log(kriging, log, pilot=calibrated is None)
    overall = envelope.to_maps(Timing.of(problem.all_times).durations.sum())
    study = make_study(observations, problem.site, kriging, model, overall, episodes, problem.alarm)
    study.summary["audit"] = describe_inputs(observations, problem.call)
    sensors = _describe_sensors(observations)
    warnings = problem.call.without_folders(warnings + issued)
    data = to_dataset(
        problem.provenance, grid, sensors, maps, episodes, study, log.calendar, model, warnings
    )
    data.attrs |= _floor_plan(observations.features, problem.site)
    return MappedLog(data, {MODEL: model.to_json()}, calibrated_model=calibrated)


def _floor_plan(features: Sequence[Feature], site: Site) -> dict[str, str]:
    """Return the attributes that put the lines and the names of a site's files on its maps."""
    near = site.outline.buffer(site.cell)
    shown = [each for each in features if each.type != "room" and near.covers(each.geometry)]
    lines = [each.geometry for each in shown if each.geometry.length]
    labels = [
        {"text": name, "at": each.geometry.coords[0]}
        for each in shown
        if each.type == "label" and (name := name_of(each))
    ]
    walls = {"walls": shapely.GeometryCollection(lines).wkt} if lines else {}
    return walls | ({"labels": json.dumps(labels)} if 0 < len(labels) <= _MOST_LABELS else {})


def _warnings(problem: MappingProblem, prior: FieldModel) -> list[str]:
    """Return what the model or the site leaves out."""
    nodes, probes = problem.observations.nodes, problem.observations.probes
    warnings = unknown_on_site(prior, problem.site.centres)
    for covariate in prior.covariates:
        if probes and (ids := probes.take(np.isnan(covariate.at(probes.positions))).ids):
            warnings.append(
                f"`at` has {counted(len(ids), 'point')} at which the covariate {covariate.name} "
                f"is not known, so the estimate there does without it: {listed(ids, 5)}"
            )
    log = problem.observations.log
    if problem.alarm.is_outside(log.values).all():
        warnings.append(f"every reading is outside `alarm`; give it in the log's unit, {log.unit}")
    if ids := nodes.take(~problem.site.covers(nodes.positions)).ids:
        warnings.append(
            f"the outline leaves out {counted(len(ids), 'sensor')}, whose readings are used all "
            f"the same: {listed(ids)}"
        )
    return [*filter(None, [*warnings, unknown_places_warning(prior, nodes.positions)])]


def _choose_kriging(
    problem: MappingProblem, model: Model, prior: FieldModel, monitor: Monitor
) -> Kriging:
    """Return the sensors under a prior that has dynamics only if the log is to be smoothed."""
    points = problem.observations.nodes.positions
    if problem.observations.options.estimator == "snapshot":
        return Kriging(without_dynamics(prior), points)
    readings = len(_smoothed_log(problem, problem.stored_times, prior).values)
    prior, notes = limit_dynamics(prior, len(points), readings=readings)
    monitor.issue(notes=notes + [NO_DYNAMICS] * (model.dynamics is None))
    return Kriging(prior, points)


def _smoothed_log(problem: MappingProblem, times: Floats, model: FieldModel) -> Log:
    """Return the whole log, or if only some of its rows are stored, what lies near `times`."""
    log, thinned = problem.observations.log, len(problem.stored_times) < len(problem.all_times)
    return keep_nearest(log, times, model.dynamics) if thinned and model.dynamics else log


def _with_covariates(model: Model, observations: Observations, site: Site) -> Model:
    """Return a given model with what the files say of its covariates, which each sensor needs."""
    if observations.rooms and not model.rooms:
        raise InputError("the model was learnt without `walls`; calibrate again with them")
    projection = Projection(model.crs)
    points = _points(observations, site)
    covariates = gather_covariates(observations.covariates, model, projection, points)
    logged = observations.nodes.take(np.unique(observations.log.sensor))
    if fault := unknown_at_sensors(to_covariates(covariates, projection), logged):
        raise InputError(fault)
    rooms = list(map(wkt, observations.rooms.shapes)) if observations.rooms else model.rooms
    return model.model_copy(update={"covariates": covariates, "rooms": rooms})


def _choose_times(log: Log, site: Site, monitor: Monitor) -> tuple[Floats, Floats]:
    """Return the times of all rows, and as many of them as keep the size and the work modest."""
    if not len(log.values):
        raise InputError("no sensor has a reading left to map; check the ids and the times")
    all_times, sensors = log.row_times, len(log.ids)
    if not log.in_step:
        note = "the sensors do not read together, so their readings are interpolated to even times"
        monitor.note(note)
        all_times = np.union1d(all_times, log.seconds[[log.values.argmin(), log.values.argmax()]])
    most = min(_MOST_ROWS, _MOST_VALUES // max(sensors, site.size))
    count = len(all_times)
    step = 1 if count <= most else math.ceil(count / max(most - _MOST_EXTREME_ROWS, 1))
    present = ~np.isnan(log.at(all_times[::step]))
    times, present = all_times[::step][present.any(axis=1)], present[present.any(axis=1)]
    most_patterns = max(2, _MOST_WORK / sensors**2 / (len(site.centres) + sensors))
    stride = 1
    while len(group_by_pattern(present[::stride])) > most_patterns:
        stride = math.ceil(1.25 * stride)
    return times if step == 1 else all_times, times[::stride]


def _points(observations: Observations, site: Site) -> Floats:
    """Return where the field is estimated: the cells, and then the probes."""
    probes = observations.probes
    return np.vstack([site.centres, probes.positions]) if probes else site.centres


def _describe_sensors(observations: Observations) -> Nodes:
    log = observations.log
    counts = {name: column.to_numpy(np.int64) for name, column in observations.faults.items()}
    sensors = with_degrees(Nodes(log.ids, observations.nodes.positions), observations.projection)
    return sensors.with_values(**counts)


def _estimate_maps(
    problem: MappingProblem, kriging: Kriging, grid: Grid, envelope: Envelope, monitor: Monitor
) -> Maps:
    """Map the times that are to be stored, and those of the rest that hold the log's extremes.

    The `envelope` takes in all the times, whether they are stored or not.
    """
    observations, cells = problem.observations, problem.site.centres
    log, all_times, times = observations.log, problem.all_times, problem.stored_times
    if thinned := len(times) < len(all_times):
        extremes, variance = scan_log(kriging, cells, log, all_times, envelope, monitor)
        times = np.union1d(times, all_times[extremes])
        monitor.note(
            f"storing the maps of {len(times):,} of the log's {len(all_times):,} times, evenly "
            "spread and at its extremes; for more, use a part (`start`, `end`) or larger cells"
        )
    points = _points(observations, problem.site)
    (means, deviations), done = np.empty((2, len(times), len(points))), 0
    used = _smoothed_log(problem, times, kriging.model)
    for posterior in new_estimator(kriging).smooth(used, times):
        rows = slice(done, done := done + len(posterior.values))
        means[rows], deviations[rows] = posterior.mean(points), deviation(posterior, points)
        monitor.checkpoint(done / len(times))
    of_cells, of_probes = np.s_[:, : len(cells)], np.s_[:, len(cells) :]
    weights = np.zeros(len(times)) if thinned else Timing.of(times).weights
    envelope.add_frames(means[of_cells], weights, deviations[of_cells])
    if not thinned or kriging.model.dynamics:
        variance = np.einsum("ij,ij->i", deviations[of_cells], deviations[of_cells]).mean() / len(
            cells
        )
    probes = observations.probes and ProbeEstimates(
        with_degrees(observations.probes, observations.projection),
        means[of_probes].copy(),
        deviations[of_probes].copy(),
    )
    grids = (grid.unflatten(each[of_cells]).astype(np.float32) for each in (means, deviations))
    return Maps(times, log.at(times), next(grids), next(grids), math.sqrt(variance), probes or None)
