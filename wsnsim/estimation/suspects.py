"""Finds sensors that disagree with their neighbours: bias, drift, sun, transients and spikes.

A reading's anomaly is how far it is from the kriging of the other sensors at that time. Anomalies
are judged one by one and as six-hour means, which show a small and lasting fault.
"""

import itertools
import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.time_text import DAY, HOUR
from wsnsim._core.units import SCALES
from wsnsim.estimation.cross_validation import thin_rows
from wsnsim.estimation.empirical import LEAST_ROWS, MOST_SENSORS, learn_moments
from wsnsim.field.covariates import Covariate
from wsnsim.field.gaps import fill_gaps, leave_one_out
from wsnsim.field.kriging import Kriging
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.results.suspects import Episode

if TYPE_CHECKING:
    from wsnsim.io.logs.log import Log

MOST_SCREENED = 6_000_000
"""The readings among which suspects are sought. More are thinned."""

_WINDOW = 6 * HOUR
_TO_FLAG, _TO_STAY_FLAGGED = 4.0, 2.0
"""In robust deviations of the anomalies at that time."""
_TO_FLAG_WITHOUT_PILOT = 5.0
"""A log's first third understates what a sound sensor may do later."""
_LEAST_LASTING_SPREAD = 0.6
"""The least robust deviation of means over time, as a share of the model's for one reading."""
_LEAST_SHRINKAGE, _PRIOR_ROWS = 0.1, 3.0
"""The Matérn's least share in what a history teaches, and its weight in independent rows."""
_LEAST_HISTORY = 12 * HOUR
_LEAST_SIZE = 1.0
"""In kelvins."""
_LEAST_SENSORS = 5
"""With fewer readings at a time, it cannot be told which of them is wrong."""
_ROUNDS = 8
_CHUNK_READINGS = 500_000
_LONGEST_SPIKE = 2
"""In rows."""
_LONGEST_SUN = 16 * HOUR
_LAG_BEHIND_SUN = 3 * HOUR


class _Anomalies(NamedTuple):
    """Each has shape (times, sensors), with NaN where a reading cannot be judged."""

    sizes: Floats
    scores: Floats
    """The sizes' magnitudes, in robust deviations."""


def find_suspects_in_log(kriging: Kriging, log: "Log", *, pilot: bool) -> list[Episode]:
    """Return the episodes in a log, which is thinned if it is large."""
    return find_suspects(kriging, *log.rows(MOST_SCREENED // len(log.ids)), log.unit, pilot=pilot)


def find_suspects(
    kriging: Kriging, times: Floats, rows: Floats, unit: str, *, pilot: bool
) -> list[Episode]:
    """Return the episodes in `rows`, shape (times, sensors), by sensor and then by time.

    What is normal comes from the model, if that has learnt these places in an earlier `pilot`.
    Otherwise it comes from the first third of the rows, since a model that was learnt from all of
    them would take their faults for normal.
    """
    present = ~np.isnan(rows)
    usable = present.sum(axis=1) >= _LEAST_SENSORS
    if not usable.any():
        return []
    sensors = np.flatnonzero(present[usable].any(axis=0))
    times, rows = times[usable], rows[np.ix_(usable, sensors)]
    model, points, noise = kriging.model, kriging.points[sensors], kriging.noise[sensors]
    least, episodes = _LEAST_SIZE * SCALES[unit].per_kelvin, []
    if pilot and isinstance(model, EmpiricalFieldModel) and model.is_place(points).all():
        normal, threshold = Kriging(model, points, noise), _TO_FLAG
    else:
        # What a stated source explains is no fault.
        sources = [Covariate("source", each.shape, each.variance) for each in model.sources]
        normal = Kriging(model.parametric.with_covariates(*sources), points, noise)
        history, threshold = rows[: len(rows) // 3], _TO_FLAG_WITHOUT_PILOT
        episodes = _find_biased(normal, times, rows, least, threshold)
        is_long = len(history) >= LEAST_ROWS and np.ptp(times[: len(history)]) >= _LEAST_HISTORY
        if is_long and len(points) <= MOST_SENSORS:
            normal = Kriging(_learn_normal(normal, thin_rows(history), sources), points, noise)
    biased = {each.sensor for each in episodes}
    changes = _find_changes(normal, times, rows, least, threshold)
    episodes += [each for each in changes if each.sensor not in biased]
    episodes.sort(key=lambda each: (each.sensor, each.start))
    return [each._replace(sensor=int(sensors[each.sensor])) for each in episodes]


def _learn_normal(kriging: Kriging, history: Floats, sources: list[Covariate]) -> FieldModel:
    """Return what the `history` shows to be normal, as far as its rows are independent."""
    errors = pd.DataFrame(leave_one_out(kriging.precision, history - kriging.trend)[0])
    variance, steps = errors.var(), (errors.diff() ** 2).mean()
    # Errors that never change, or are never known, have no independent rows.
    correlation = (1 - steps / variance / 2).fillna(1).clip(0, 1).median()
    independent = len(history) * (1 - correlation) / (1 + correlation)
    # The Matérn's variance holds the places' lasting offsets too, which are learnt here.
    share = (variance * np.diag(kriging.precision)).fillna(1).clip(1e-4, 1).median()
    moments = learn_moments(kriging.model, kriging.points, history)
    matern = moments.matern
    matern = replace(matern, sd=matern.sd * math.sqrt(share), nugget=matern.nugget * share)
    shrinkage = max(_LEAST_SHRINKAGE, _PRIOR_ROWS / (_PRIOR_ROWS + independent))
    model = replace(moments, matern=matern).shrink(shrinkage)
    # A source may be off throughout the history.
    shapes = [math.sqrt(each.variance) * each.at(model.places) for each in sources]
    heat = sum(np.outer(shape, shape) for shape in shapes)
    return replace(model, place_covariance=model.place_covariance + heat)


def _find_biased(
    kriging: Kriging, times: Floats, rows: Floats, least: float, threshold: float
) -> list[Episode]:
    """Return the sensors that are off from their first reading to their last."""
    residuals = pd.DataFrame(rows - kriging.trend)
    usual = residuals.sub(residuals.median(axis=1), axis=0).quantile([0.25, 0.5, 0.75]).to_numpy()
    sizes, scores = _find_anomalies(kriging.precision, usual, least, _LEAST_LASTING_SPREAD)
    off = (scores[1] > threshold) & ((sizes > least).all(axis=0) | (sizes < -least).all(axis=0))
    episodes = []
    for sensor in np.flatnonzero(off).tolist():
        start, end = times[~np.isnan(rows[:, sensor])][[0, -1]].tolist()
        size, peak = sizes[1, sensor], max(sizes[:, sensor], key=abs)
        episodes.append(Episode(sensor, "bias", start, end, float(size), float(peak)))
    return episodes


def _find_changes(
    kriging: Kriging, times: Floats, rows: Floats, least: float, threshold: float
) -> list[Episode]:
    """Return the episodes in which a sensor strays from what the model holds to be normal."""
    residuals = rows - kriging.trend
    single = _find_anomalies(kriging.precision, residuals, least, least_spread=1.0)
    # A reading that is off by itself would otherwise spread over the whole window.
    means = _running_mean(times, residuals - _spikes(single, least), _WINDOW)
    lasting = _find_anomalies(kriging.precision, means, least, _LEAST_LASTING_SPREAD)
    is_day, episodes = _is_day(times, rows), []
    flagged = (single.scores > threshold) | (lasting.scores > threshold)
    for sensor, sign in itertools.product(np.flatnonzero(flagged.any(axis=0)).tolist(), (1, -1)):
        read = np.flatnonzero(~np.isnan(single.sizes[:, sensor]))
        views = [(sign * a.sizes[read, sensor], a.scores[read, sensor]) for a in (single, lasting)]
        for span in _spans(views, least, threshold):
            when, sizes = read[span], single.sizes[read[span], sensor]
            if len(when) <= _LONGEST_SPIKE and np.abs(sizes).max() < 2 * least:
                continue  # among many readings, chance alone gives some of these
            kind = _classify(times[when], sizes, is_day[when], least, when[-1] < read[-1])
            figures = *times[when[[0, -1]]], sizes.mean(), sign * (sign * sizes).max()
            episodes.append(Episode(sensor, kind, *map(float, figures)))
    return episodes


def _find_anomalies(
    precision: Floats, rows: Floats, least: float, least_spread: float
) -> _Anomalies:
    """Krige each reading from the others that look sound.

    A faulty sensor makes its neighbours look wrong too, so the worst are set aside first.
    """
    sizes, scores = np.full((2, *rows.shape), np.nan, np.float32)
    judged = np.flatnonzero((~np.isnan(rows)).sum(axis=1) >= _LEAST_SENSORS)
    step = max(1, _CHUNK_READINGS // rows.shape[1])
    for part in (judged[first : first + step] for first in range(0, len(judged), step)):
        sound, active = rows[part], np.arange(len(part))
        errors, variances = leave_one_out(precision, sound)
        deviations, spreads = np.sqrt(variances), np.empty((len(part), 1))
        for rounds_left in reversed(range(_ROUNDS)):
            standardised = np.abs(errors[active]) / deviations[active]
            spreads[active] = np.maximum(_robust_deviation(standardised), least_spread)
            score = np.where(np.abs(errors[active]) > least, standardised / spreads[active], 0)
            worst = score > np.maximum(_TO_FLAG, 0.9 * score.max(axis=1, keepdims=True))
            again = worst.any(axis=1) & (rounds_left > 0)
            again &= (~np.isnan(sound[active]) & ~worst).sum(axis=1) >= _LEAST_SENSORS - 1
            if not again.any():
                break
            active = active[again]
            sound[active] = np.where(worst[again], np.nan, sound[active])
            errors[active] = leave_one_out(precision, sound[active])[0]
        sizes[part] = np.where(np.isnan(sound), rows[part] - fill_gaps(precision, sound)[0], errors)
        scores[part] = np.abs(sizes[part]) / deviations / spreads
    return _Anomalies(sizes, scores)


def _robust_deviation(magnitudes: Floats) -> Floats:
    """Return a column of the rows' medians, scaled to the standard deviation of a normal law."""
    middle = (~np.isnan(magnitudes)).sum(axis=1, keepdims=True) // 2
    return np.take_along_axis(np.sort(magnitudes), middle, axis=1) / 0.6745


def _spikes(anomalies: _Anomalies, least: float) -> Floats:
    """Return the size of each flagged anomaly that does not last, and 0 for the rest."""
    flagged = (anomalies.scores > _TO_FLAG) & (np.abs(anomalies.sizes) > least)
    lasts = ndimage.binary_opening(flagged, np.ones((_LONGEST_SPIKE + 1, 1)))
    return np.where(flagged & ~lasts, anomalies.sizes, 0)


def _running_mean(times: Floats, rows: Floats, window: float) -> Floats:
    """Return the mean of each column over a centred `window` of seconds, where it has a value."""
    table = pd.DataFrame(rows, pd.to_timedelta(times, "s"))
    means = table.rolling(pd.Timedelta(seconds=window), center=True, closed="both").mean()
    return means.where(table.notna()).to_numpy()


def _is_day(times: Floats, rows: Floats) -> Bools:
    """Tell day from night by the temperature, since a log's clock may be absent or in UTC."""
    level = pd.DataFrame(rows).mean(axis=1).ffill().bfill().to_numpy()
    warmth = level - _running_mean(times, level[:, None], DAY)[:, 0]
    return np.interp(times + _LAG_BEHIND_SUN, times, warmth) > 0


def _spans(views: list[tuple[Floats, Floats]], least: float, threshold: float) -> list[slice]:
    """Return the spans in which one sensor reads too high, given its sizes and scores.

    A span needs one flagged anomaly, and reaches as far as a lower threshold is passed. The first
    view is that of the single readings, and says where it begins and ends.
    """
    flagged, stays = (
        np.any([(sizes > size) & (scores > score) for sizes, scores in views], axis=0)
        for size, score in ((least, threshold), (0.75 * least, _TO_STAY_FLAGGED))
    )
    labels, spans = ndimage.label(stays)[0], []
    runs = ndimage.find_objects(labels) if flagged.any() else []
    for (run,) in (runs[label - 1] for label in np.unique(labels[flagged])):
        if len(off := run.start + np.flatnonzero(views[0][0][run] > least)):
            spans.append(slice(off[0], off[-1] + 1))
    return spans


def _classify(times: Floats, sizes: Floats, is_day: Bools, least: float, ended: bool) -> str:
    """Return the likeliest cause of an episode, which may have `ended` before the readings did."""
    if len(times) <= _LONGEST_SPIKE:
        return "spike"
    length, size = times[-1] - times[0], sizes.mean()
    if length < _LONGEST_SUN and size > 0 and is_day.mean() > 0.5:
        return "sun"
    if ended and length < _WINDOW:  # a faulty sensor seldom mends itself so soon
        return "transient"
    growth = np.sign(size) * np.polyfit((times - times[0]) / length, sizes, 1)[0]
    return "drift" if growth > max(least, abs(size)) / 2 else "bias"
