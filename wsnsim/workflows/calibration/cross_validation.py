"""Chooses a model's blend, and scores the model on readings that it was not learnt from.

Each reading is kriged from the rest of its row. Rows near in time are alike, so they are held out
in blocks. No two sensors may share a place.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.progress import Progress
from wsnsim.estimation.empirical import learn_moments, of_readings
from wsnsim.estimation.loo import affordable, contrast_precision, leave_one_out
from wsnsim.estimation.reml import fit_matern
from wsnsim.field.model import FieldModel, Matern
from wsnsim.geometry.distance import distance
from wsnsim.results.model import Score

FOLDS = 5
BLENDS = (0.003, 0.01, 0.03, 0.06, 0.1, 0.2, 0.4, 0.7, 1.0)
_NINETY_PERCENT = 1.6448536269514722
"""In deviations, to either side."""
_MOST_SENSORS = 500
_SCORING_WORK = 1e10

Blend = float | None
"""The Matérn's share in the covariance, or None for the Matérn alone, without learnt means."""


class Errors(NamedTuple):
    """Sums over some predicted readings."""

    readings: int
    squares: float
    covered: int
    deviance: float
    """−2 log of the predicted density, less a constant. It judges the intervals as well."""


Trial = dict[Blend, Errors]


def score_new_places(points: Floats, rows: Floats, progress: Progress) -> Score | None:
    """Score a Matérn field at each place, when it is fitted without that place.

    Of a very large network, the middle is scored.
    """
    central = np.argsort(distance(points, np.median(points, axis=0)))[:_MOST_SENSORS]
    points, rows = points[np.sort(central)], rows[:, np.sort(central)]
    scored, parts = affordable(rows, _SCORING_WORK, len(rows)), []
    for fold in range(min(FOLDS, len(points))):
        held = np.arange(len(points)) % FOLDS == fold
        matern = fit_matern(points[~held], rows[:, ~held], effort=0.5)
        errors, variances = _predictor(matern, points)(scored)
        parts.append(_summed(errors[:, held], variances[:, held]))
        progress((fold + 1) / FOLDS)
    return _score(parts)


def choose_blend(points: Floats, rows: Floats, progress: Progress) -> tuple[Blend, Score | None]:
    """Return the blend that predicts best, and the score of choosing and learning in this way.

    For that score, a block has no say in the blend with which it is predicted either.
    """
    blocks = np.array_split(rows, FOLDS)
    # By the block that is scored, and a second, or the same, that was also kept from learning.
    trials: dict[tuple[int, int], Trial] = {}
    pairs = list(itertools.combinations_with_replacement(range(FOLDS), 2))
    for done, (one, other) in enumerate(pairs, 1):
        rest = np.concatenate([blocks[fold] for fold in range(FOLDS) if fold not in (one, other)])
        held = {(one, other): blocks[one], (other, one): blocks[other]}
        matern = fit_matern(points, rest, effort=0.5 if one == other else 0.1)
        trials |= zip(held, _try_blends(matern, points, rest, [*held.values()]), strict=True)
        progress(done / len(pairs))
    honest = [
        trials[fold, fold][_best([trials[other, fold] for other in range(FOLDS) if other != fold])]
        for fold in range(FOLDS)
    ]
    return _best([trials[fold, fold] for fold in range(FOLDS)]), _score(honest)


def _try_blends(
    matern: Matern, points: Floats, learning: Floats, blocks: list[Floats]
) -> list[Trial]:
    """Learn from some rows, and return the errors of every blend in each of `blocks`."""
    moments = learn_moments(matern, points, learning)
    trials: list[Trial] = [{} for _ in blocks]
    for blend in (None, *BLENDS):
        predict = _predictor(matern if blend is None else moments.prior(blend), points)
        for trial, block in zip(trials, blocks, strict=True):
            trial[blend] = _summed(*predict(block))
    return trials


def _best(trials: list[Trial]) -> Blend:
    return min(trials[0], key=lambda blend: sum(trial[blend].deviance for trial in trials))


def _predictor(prior: FieldModel, points: Floats) -> Callable[[Floats], tuple[Floats, Floats]]:
    """Return a function from rows to each reading's error and its predicted variance."""
    precision, mean = contrast_precision(of_readings(prior, points)), prior.mean(points)
    return lambda rows: leave_one_out(precision, rows - mean)


def _summed(errors: Floats, variances: Floats) -> Errors:
    read = ~np.isnan(errors)
    squares, variances = errors[read] ** 2, variances[read]
    return Errors(
        len(squares),
        squares.sum(),
        int(np.count_nonzero(squares <= _NINETY_PERCENT**2 * variances)),
        np.sum(squares / variances + np.log(variances)),
    )


def _score(parts: list[Errors]) -> Score | None:
    readings = sum(part.readings for part in parts)
    if not readings:
        return None
    return Score(
        rmse=math.sqrt(sum(part.squares for part in parts) / readings),
        coverage=float(sum(part.covered for part in parts) / readings),
        readings=readings,
    )
