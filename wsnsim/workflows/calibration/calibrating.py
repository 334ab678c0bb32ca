"""Learns a model of the field from a survey, and stores it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import distance
from threadpoolctl import threadpool_limits

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError, tell, warn
from wsnsim._core.format import counted, listed
from wsnsim._core.progress import Progress
from wsnsim.estimation.colocation import one_per_place, places_of
from wsnsim.estimation.empirical import learn_moments
from wsnsim.estimation.loo import affordable
from wsnsim.estimation.reml import fit_matern, flat_map_warning
from wsnsim.field.model import EmpiricalCovariance, Matern
from wsnsim.results.model import (
    Model,
    Places,
    Score,
    Stationary,
    Validation,
    VariogramCloud,
    claim_model_file,
    with_origin,
)
from wsnsim.results.storage.summary import heading
from wsnsim.workflows.calibration.cross_validation import choose_blend, score_new_places
from wsnsim.workflows.observations import Observations

LEAST_PLACES = 3
LEAST_ROWS_TO_LEARN = 30
MOST_SENSORS_TO_LEARN = 500
_MOST_ROWS = 2_000
_LEARNING_WORK = 3e8
_MOST_VARIOGRAM_SENSORS = 500
_LEAST_DIFFERENCE = 1e-6
"""In degrees. Less is rounding."""


@dataclass(frozen=True)
class Calibration:
    """A model, and the warnings on it."""

    model: Model
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Pilot:
    """The rows of a survey that can be learnt from, and the sensors that are in them."""

    survey: Observations
    ids: list[NodeId]
    points: Floats
    rows: Floats

    @classmethod
    def of(cls, survey: Observations) -> "Pilot":
        """Take rows from all over the log. Refuse a survey from which nothing can be learnt."""
        log = survey.log
        heard = np.unique(log.sensor)
        _require_places([log.ids[k] for k in heard], survey.nodes.positions[heard], "readings")
        rows = log.rows_as_read(_MOST_ROWS)
        rows = rows[
            np.count_nonzero(~np.isnan(one_per_place(survey.nodes.positions, rows)[1]), axis=1) > 1
        ]
        read = np.flatnonzero(~np.isnan(rows).all(axis=0))
        ids = [log.ids[k] for k in read]
        _require_places(ids, survey.nodes.positions[read], "readings at the same time as another's")
        if np.max(np.nanmax(rows, axis=1) - np.nanmin(rows, axis=1)) < _LEAST_DIFFERENCE:
            raise InputError(
                "all sensors read the same at every time, so there is no field to learn; check "
                "that the values are the temperatures (--columns)"
            )
        if lonely := [log.ids[k] for k in np.setdiff1d(heard, read)]:
            warn(f"left out of the model, as no row has them with another place: {listed(lonely)}")
        return cls(survey, ids, survey.nodes.positions[read], rows[:, read])


def calibrate_survey(
    survey: Observations, out: Path | None, force: bool, progress: Progress
) -> Model:
    """Return the model, and if there is a file `out`, write it there."""
    pilot = Pilot.of(survey)
    if out:
        claim_model_file(out, _fingerprint(survey), (), force=force)
    calibration = calibrate_pilot(pilot, progress)
    if out:
        calibration.model.save(out, force=force)
    return calibration.model


def calibrate_pilot(pilot: Pilot, progress: Progress) -> Calibration:
    """Fit the Matérn field, learn the places if that does better, and score both."""
    points, rows, survey = pilot.points, pilot.rows, pilot.survey
    places = one_per_place(points, rows)
    # On matrices this small, more threads only get in each other's way.
    with threadpool_limits(1):
        matern = fit_matern(points, rows)
        new_place = score_new_places(*places, lambda done: progress(0.3 * done))
        learnt, blend, piloted = _learn(matern, pilot, lambda done: progress(0.3 + 0.7 * done))
    if flat := flat_map_warning(matern, points):
        warn(flat)
    model = Model(
        fingerprint=_fingerprint(survey),
        unit=survey.log.unit,  # type: ignore[arg-type]
        crs=survey.projection.crs,
        matern=Stationary(
            level=learnt.matern.level if learnt else matern.level,
            sd=max(matern.sd, _LEAST_DIFFERENCE),
            correlation_length=matern.correlation_length,
            nugget=matern.nugget,
        ),
        validation=Validation(
            sensors=len(points),
            rows=len(rows),
            new_place=new_place,
            piloted_place=piloted,
            blend=blend,
        ),
        places=_stored(learnt, pilot) if learnt else None,
    )
    sources = [file.path.absolute() for file in survey.files]
    model = with_origin(model, _variogram(matern, *places), sources)
    return Calibration(model, (flat,) if flat else ())


def _learn(
    matern: Matern, pilot: Pilot, progress: Progress
) -> tuple[EmpiricalCovariance | None, float | None, Score | None]:
    """Return the learnt places, their blend and their score, or say why there are none."""
    if len(pilot.points) > MOST_SENSORS_TO_LEARN:
        reason = f"that is done for up to {MOST_SENSORS_TO_LEARN} sensors"
    elif len(pilot.rows) < LEAST_ROWS_TO_LEARN:
        reason = f"that takes {LEAST_ROWS_TO_LEARN} rows, and the log has {len(pilot.rows)}"
    else:
        rows = affordable(pilot.rows, _LEARNING_WORK, _MOST_ROWS)
        blend, score = choose_blend(*one_per_place(pilot.points, rows), progress)
        if blend is not None:
            return learn_moments(matern, pilot.points, rows).prior(blend), blend, score
        reason = "the Matérn field alone predicts as well"
    tell(f"each place's own mean and covariance are not learnt: {reason}")
    return None, None, None


def _stored(learnt: EmpiricalCovariance, pilot: Pilot) -> Places:
    ids: list[list[NodeId]] = [[] for _ in learnt.places]
    for name, place in zip(pilot.ids, places_of(pilot.points)[1], strict=True):
        ids[place].append(name)
    return Places(
        ids=ids,
        points=learnt.places.tolist(),
        means=learnt.means.tolist(),
        nuggets=learnt.nugget_at(learnt.places).tolist(),
        covariance=learnt.among.tolist(),
    )


def _variogram(matern: Matern, points: Floats, rows: Floats) -> VariogramCloud:
    step = -(-len(points) // _MOST_VARIOGRAM_SENSORS)
    points, rows = points[::step], rows[:, ::step] - matern.level
    present, values = (~np.isnan(rows)).astype(float), np.nan_to_num(rows)
    halves = ((values**2).T @ present - values.T @ values) / 2
    pairs = np.triu_indices(len(points), 1)
    shared, apart = (present.T @ present)[pairs], distance.pdist(points)
    return VariogramCloud(
        distances=apart[shared > 0],
        semivariances=(halves + halves.T)[pairs][shared > 0] / shared[shared > 0],
    )


def _require_places(ids: list[NodeId], points: Floats, what: str) -> None:
    if len(ids) < LEAST_PLACES:
        found = f"only {counted(len(ids), 'sensor')} ({listed(ids)})" if ids else "no sensor"
        raise InputError(
            f"the log has {found} with {what}, and a field is learnt from {LEAST_PLACES} or more; "
            "check the ids, the times and what is excluded"
        )
    if (places := len(places_of(points)[0])) < LEAST_PLACES:
        raise InputError(
            f"the {len(ids):,} sensors are at just {counted(places, 'spot')}, and a field is "
            f"learnt from {LEAST_PLACES} or more; check the columns of the positions "
            "(--node-columns)"
        )


def _fingerprint(survey: Observations) -> str:
    return heading(*survey.inputs)["fingerprint"]
