"""Learns a model of the field from the log of a pilot."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_limits

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import clock_time
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim._core.monitor import Monitor
from wsnsim.estimation.colocation import group_by_place, one_per_place
from wsnsim.estimation.cross_validation import (
    Fit,
    choose_shrinkage,
    score_covariates,
    score_new_places,
    thin_rows,
)
from wsnsim.estimation.empirical import LEAST_ROWS, MOST_ROWS, MOST_SENSORS, learn_moments
from wsnsim.estimation.kalman.fitting import fit_dynamics
from wsnsim.estimation.reml import bound_notes, fit_matern, flat_map_warning
from wsnsim.estimation.suspects import find_suspects_in_log
from wsnsim.field.covariates import Covariate
from wsnsim.field.kriging import Kriging
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.geometry.distance import SAME_PLACE
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.site import wkt
from wsnsim.results import model as stored
from wsnsim.results import suspects
from wsnsim.results.covariates import StoredCovariate
from wsnsim.results.storage.summary import provenance_of
from wsnsim.scenario.build.covariates import gather_covariates, require_fit_to_learn, to_covariates
from wsnsim.scenario.build.stored_model import to_field_model
from wsnsim.workflows.observations import Observations

_LEAST_PLACES = 3
_MOST_VARIOGRAM_SENSORS = 500
_MOST_RESIDUAL_ROWS = 300
_LEVEL_SHARE = 0.15
"""The share of all pairs, those with the least difference in height, that count as level."""
_LEAST_DIFFERENCE = 1e-6
"""In degrees. Less is rounding."""


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows of a log that can be learnt from, shape (rows, sensors)."""

    observations: Observations
    sensors: Nodes
    """One for each column."""
    rows: Floats
    stored_covariates: list[StoredCovariate]
    covariates: tuple[Covariate, ...]
    """The same, as functions of place."""

    @property
    def fit(self) -> Fit:
        """Fits a field with the covariates and the rooms to some of the sensors and rows."""
        return partial(fit_matern, covariates=self.covariates, rooms=self.observations.rooms)

    @property
    def fingerprint(self) -> str:
        """Of the files and options."""
        return provenance_of(*self.observations.inputs)["fingerprint"]


def select_training_data(observations: Observations, monitor: Monitor) -> TrainingData:
    """Take rows from all over the log. Refuse a log from which nothing can be learnt."""
    log, nodes, logged = observations.log, observations.nodes, np.unique(observations.log.sensor)
    _require_places(nodes.take(logged), "readings")
    rows = log.rows_as_read(MOST_ROWS)
    rows = rows[(~np.isnan(one_per_place(nodes.positions, rows)[1])).sum(axis=1) > 1]
    read = np.flatnonzero(~np.isnan(rows).all(axis=0))
    _require_places(nodes.take(read), "readings at the same time as another's")
    if np.max(np.nanmax(rows, axis=1) - np.nanmin(rows, axis=1)) < _LEAST_DIFFERENCE:
        raise InputError(
            "all sensors read the same at every time, so there is no field to learn; check "
            "that the values are the temperatures (`columns`)"
        )
    if alone := nodes.take(np.setdiff1d(logged, read)).ids:
        names = listed(alone)
        monitor.warn(f"left out of the model, as no row has them with another place: {names}")
    site, projection = nodes.positions[:, :2], observations.projection
    if observations.probes:
        site = np.vstack([site, observations.probes.positions[:, :2]])
    if observations.outline:
        site = np.vstack([site, np.reshape(observations.outline.bounds, (2, 2))])
    sources = gather_covariates(observations.covariates, None, projection, site)
    require_fit_to_learn(covariates := to_covariates(sources, projection), nodes.take(read))
    return TrainingData(observations, nodes.take(read), rows[:, read], sources, covariates)


def learn_model(training: TrainingData, monitor: Monitor) -> tuple[stored.Model, list[str]]:
    """Fit the Matérn field, learn the places if that does better, and score both.

    Return the model, and the warnings that were issued on it.
    """
    observations, rows, points = training.observations, training.rows, training.sensors.positions
    by_place = one_per_place(points, rows)
    # On matrices this small, more threads only get in each other's way.
    with threadpool_limits(1):
        matern = training.fit(points, rows, 1.0)
        new_place = score_new_places(*by_place, monitor.part(0, 0.3), training.fit)
        without, split = [], 0.6 if matern.covariates else 0.3
        if matern.covariates and new_place:
            factors = score_covariates(*by_place, matern, monitor.part(0.3, split))
            without = [factor * new_place.rmse for factor in factors]
        empirical, shrinkage, piloted = _learn_places(matern, training, monitor.part(split, 1))
        logged = observations.log.select(training.sensors.ids)
        dynamics = fit_dynamics(empirical or matern, points, logged)
    if flat := flat_map_warning(matern, points):
        monitor.warn(flat)
    else:
        monitor.issue(notes=bound_notes(matern, points))
    model = stored.Model(
        fingerprint=training.fingerprint,
        unit=observations.log.unit,  # type: ignore[arg-type]
        crs=observations.projection.crs,
        matern=replace((empirical or matern).matern, sd=max(matern.sd, _LEAST_DIFFERENCE)),
        covariates=[
            source.model_copy(update={"centre": fitted.centre, "variance": fitted.variance})
            for source, fitted in zip(training.stored_covariates, matern.covariates, strict=True)
        ],
        anchors=None if matern.anchors is None else matern.anchors.tolist(),
        rooms=list(map(wkt, matern.rooms.shapes)) if matern.rooms else [],
        validation=stored.Validation(
            sensors=len(points),
            rows=len(rows),
            new_place=new_place,
            piloted_place=piloted,
            blend=shrinkage,
            without=dict(zip((each.name for each in matern.covariates), without, strict=False)),
            without_any=without[-1] if without else None,
        ),
        places=_store_places(empirical, training.sensors) if empirical else None,
        dynamics=list(dynamics),
    )
    sources = [file.path.absolute() for file in observations.files]
    cloud = variogram_cloud(*by_place, matern)
    return stored.with_origin(model, cloud, sources), [flat] if flat else []


def note_suspects(observations: Observations, model: stored.Model, monitor: Monitor) -> None:
    """Name the pilot's suspect sensors, whose faults the model has learnt as normal."""
    log = observations.log
    kriging = Kriging(to_field_model(model, log.unit), observations.nodes.positions)
    episodes = find_suspects_in_log(kriging, log, pilot=False)
    found = suspects.summarise(episodes, log.ids, partial(clock_time, calendar=log.calendar))
    monitor.issue(notes=suspects.report(found, log.unit))


def variogram_cloud(points: Floats, rows: Floats, model: FieldModel) -> stored.VariogramCloud:
    """Return the distance and the semivariance of each pair of sensors that share a row.

    So that it shows the horizontal Matérn alone, the terms of the covariates and the profile are
    taken off the readings, and a pair is in one room and about on one level.
    """
    step = -(-len(points) // _MOST_VARIOGRAM_SENSORS)
    points, rows = points[::step], rows[:, ::step] - model.mean
    if model.covariates or model.vertical_length:
        rows = thin_rows(rows, most=_MOST_RESIDUAL_ROWS)
        duals = model.condition(points, rows + model.mean).dual_weights[:, :-1]
        rows = rows - duals @ replace(model, sd=0.0).covariance(points, points)
    present, values = (~np.isnan(rows)).astype(float), np.nan_to_num(rows)
    halves = ((values**2).T @ present - values.T @ values) / 2
    pairs = np.triu_indices(len(points), 1)
    shared, sums = (present.T @ present)[pairs], (halves + halves.T)[pairs]
    kept = shared > 0
    if model.rooms and (kept & (together := pdist(model.rooms.at(points)[:, None]) == 0)).any():
        kept &= together
    if model.vertical_length and kept.any():
        rises = pdist(points[:, 2:])
        kept &= rises <= np.quantile(rises[kept], _LEVEL_SHARE) + SAME_PLACE
    return stored.VariogramCloud(pdist(points[:, :2])[kept], sums[kept] / shared[kept])


def _learn_places(
    matern: FieldModel, training: TrainingData, monitor: Monitor
) -> tuple[EmpiricalFieldModel | None, float | None, stored.Score | None]:
    """Return the empirical model, its shrinkage and its score, or say why there is none."""
    points, rows = training.sensors.positions, training.rows
    if len(points) > MOST_SENSORS:
        reason = f"that is done for up to {MOST_SENSORS} sensors"
    elif len(rows) < LEAST_ROWS:
        reason = f"that takes {LEAST_ROWS} rows, and the log has {len(rows)}"
    else:
        rows = thin_rows(rows)
        shrinkage, score = choose_shrinkage(*one_per_place(points, rows), monitor, training.fit)
        if shrinkage is not None:
            return learn_moments(matern, points, rows).shrink(shrinkage), shrinkage, score
        reason = "the Matérn field alone predicts as well"
    monitor.note(f"each place's own mean and covariance are not learnt: {reason}")
    return None, None, None


def _store_places(model: EmpiricalFieldModel, sensors: Nodes) -> stored.Places:
    place = group_by_place(sensors.positions)[1]
    return stored.Places(
        ids=[list(sensors.take(place == each).ids) for each in range(len(model.places))],
        points=model.places.tolist(),
        means=model.place_means.tolist(),
        nuggets=model.place_nuggets.tolist(),
        covariance=model.place_covariance.tolist(),
    )


def _require_places(sensors: Nodes, what: str) -> None:
    if len(ids := sensors.ids) < _LEAST_PLACES:
        found = f"only {counted(len(ids), 'sensor')} ({listed(ids)})" if ids else "no sensor"
        raise InputError(
            f"the log has {found} with {what}, and a field is learnt from {_LEAST_PLACES} or more; "
            "check the ids, the times and what is excluded"
        )
    if (places := len(group_by_place(sensors.positions)[0])) < _LEAST_PLACES:
        raise InputError(
            f"the {len(ids):,} sensors are at just {counted(places, 'spot')}, and a field is "
            f"learnt from {_LEAST_PLACES} or more; check the columns of the positions "
            "(`node_columns`)"
        )
