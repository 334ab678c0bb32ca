"""Fits the dynamics of a field to its variogram in space and time.

For each lag, it is measured how much the difference between two sensors changes. That is free of
the overall level, and takes no more than that both have read at both times. Components are then
chosen one by one, with variances from non-negative least squares on the relative error. What is
left of the change at a single sensor is the level's.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import optimize

from wsnsim._core.arrays import Floats, Ints, golden_order
from wsnsim._core.dynamics import Component
from wsnsim._core.settings import LARGEST
from wsnsim._core.time_text import DAY
from wsnsim.field.model import FieldModel

if TYPE_CHECKING:
    from wsnsim.io.logs.log import Log

_LEAST_TIMES = 8
_MOST_TIMES = 500
"""From which each lag is measured."""
_MOST_SENSORS = 150
_BINS = np.array([0.02, 0.08, 0.25, 0.55])
"""Quantiles that sort the pairs of sensors by how much they differ. The closest matter most."""
_ENOUGH = 200
"""Changes for a semivariance to count in full."""
_MOST_ORDER = 3
"""States at each sensor."""
_LEAST_GAIN = 0.9
"""A further component must bring the misfit down to this share."""
_NO_MEMORY = 0.85
"""The share of its variance by which a field changes in one step, if it is drawn afresh."""


class _Variogram(NamedTuple):
    """Some semivariances, and what each of a component's parts adds to them when it has faded."""

    lags: Floats
    values: Floats
    parts: Floats
    weights: Floats


def fit_dynamics(model: FieldModel, points: Floats, log: "Log") -> tuple[Component, ...]:
    """Return how the field of `model` changes in a `log`, whose sensors are at `points`.

    There are no components if the log is too short, or if no row says anything of the next.
    """
    read = np.flatnonzero(np.bincount(log.sensor, minlength=len(log.ids)) > 1)
    read = read[:: -(-len(read) // _MOST_SENSORS) or 1]
    times, rows_at = _rows(log, read)
    if len(times) < _LEAST_TIMES or len(read) < 2:
        return ()
    step, span = float(np.median(np.diff(times))), times[-1] - times[0]
    lags, sums, counts = _sum_changes(times, rows_at, _choose_lags(step, span))
    covariance = model.reading_covariance(points[read])
    pairs = _bin_pairs(lags, sums, counts, covariance, model.sd**2)
    if pairs is None or np.mean(pairs.values[pairs.lags == pairs.lags[0]]) > _NO_MEMORY:
        return ()
    candidates = _list_candidates(step, span)
    chosen, shares = _choose(candidates, pairs)
    found = [
        each.model_copy(update={"field": field, "local": local})
        for each, (field, local) in zip(chosen, shares.tolist(), strict=True)
    ]
    readings = np.einsum("lii->l", counts)
    total = np.einsum("lii->l", sums) / readings
    variance = np.einsum("lii,i->l", counts, covariance.diagonal()) / readings
    rest = total - sum(
        (1 - each.correlation(lags)) * (each.field * variance + each.local * model.sd**2)
        for each in found
    )
    weights = _weigh(lags, total, readings)
    level = _Variogram(lags, rest, np.full((len(lags), 1), model.sd**2), weights)
    chosen, shares = _choose(candidates, level)
    levels = zip(chosen, shares[:, 0].tolist(), strict=True)
    return (*found, *(each.model_copy(update={"level": share}) for each, share in levels))


def _rows(log: "Log", sensors: Ints) -> tuple[Floats, Callable[[Ints], Floats]]:
    """Return the times of rows, and a function from their indices to the values of `sensors`.

    The values are interpolated only where the sensors do not read together.
    """
    if len(log.values) < 2 * len(log.times) and len(log.values):
        return log.row_times, lambda rows: log.at(log.row_times[rows])[:, sensors]

    def rows_at(rows: Ints) -> Floats:
        table, times = np.empty((len(rows), len(sensors))), log.times[rows]
        for column, sensor in enumerate(sensors):
            seconds, values = log.seconds[log.spans[sensor]], log.values[log.spans[sensor]]
            nearest = seconds.searchsorted(times).clip(max=len(seconds) - 1)
            table[:, column] = np.where(seconds[nearest] == times, values[nearest], np.nan)
        return table

    return log.times, rows_at


def _choose_lags(step: float, span: float) -> Floats:
    """Return whole numbers of steps up to half the span, and some that show a daily cycle."""
    lags = np.append(step * 1.5 ** np.arange(30), DAY * np.array([0.5, 0.75, 1, 1.5, 2]))
    return step * np.unique(np.round(lags[(step <= lags) & (lags <= max(span / 2, step))] / step))


def _sum_changes(
    times: Floats, rows_at: Callable[[Ints], Floats], lags: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the lags that were found, and for each the sums and counts of half squared changes.

    Those have shape (lags, sensors, sensors). They are of the difference between two sensors, and
    on the diagonal of a sensor itself.
    """
    starts = np.sort(golden_order(len(times))[:_MOST_TIMES])
    first, found, sums, counts = rows_at(starts), [], [], []
    for lag in lags:
        ends = np.searchsorted((times[1:] + times[:-1]) / 2, times[starts] + lag)
        near = np.abs(times[ends] - times[starts] - lag) <= 0.2 * lag
        changes = rows_at(ends[near]) - first[near]
        present, changes = (~np.isnan(changes)).astype(float), np.nan_to_num(changes)
        if present.any():
            squares, products = (changes**2).T @ present, changes.T @ changes
            found.append(np.mean(times[ends[near]] - times[starts[near]]))
            sums.append((squares + squares.T + np.diag(products.diagonal())) / 2 - products)
            counts.append(present.T @ present)
    return np.array(found), np.array(sums), np.array(counts)


def _bin_pairs(
    lags: Floats, sums: Floats, counts: Floats, covariance: Floats, variance: float
) -> _Variogram | None:
    """Return the pairs' semivariances in bins, as shares of those that the `covariance` gives."""
    one, other = np.triu_indices(len(covariance), 1)
    if not len(lags) or not counts[:, one, other].any():
        return None
    sills = covariance[one, one] + covariance[other, other] - 2 * covariance[one, other]
    bins = np.searchsorted(np.quantile(sills, _BINS), sills)
    members = bins[:, None] == np.arange(len(_BINS) + 1)
    sums, counts = sums[:, one, other], counts[:, one, other]
    totals = counts @ members
    kept = totals > 0
    changes = (sums / sills) @ members
    values = changes[kept] / totals[kept]
    # A bin of few pairs may be near 0 by chance, and its relative error would then swamp the rest.
    pooled = (changes.sum(axis=1) / np.maximum(totals.sum(axis=1), 1))[np.nonzero(kept)[0]]
    typical = np.maximum(values, pooled * (0.1 + 0.9 * (totals[kept] < _ENOUGH)))
    local = ((counts * 2 * variance / sills) @ members)[kept] / totals[kept]
    lags = np.broadcast_to(lags[:, None], kept.shape)[kept]
    weights = _weigh(lags, typical, totals[kept])
    # What the log cannot show, such as a place's own mean, has faded at a lag without end.
    return _Variogram(
        np.append(lags, 1e6 * lags[-1]),
        np.append(values, 1.0),
        np.column_stack([np.ones(len(lags) + 1), np.append(local, local.mean())]),
        np.append(weights, 1.0),
    )


def _weigh(lags: Floats, typical: Floats, counts: Floats) -> Floats:
    """Return weights for relative errors. Short lags matter most, and few changes say little."""
    least = 1e-5 * typical.max() or 1e-9
    return np.sqrt(lags[0] / lags * np.minimum(counts / _ENOUGH, 1)) / np.maximum(typical, least)


def _list_candidates(step: float, span: float) -> list[Component]:
    times = step * 2.0 ** np.arange(-2, np.log2(100 * span / step))
    rough = [Component(time=time) for time in times.tolist()]
    smooth = [Component(time=time, smooth=True) for time in times[1:].tolist() if time < span]
    daily = [Component(time=days * DAY, period=DAY) for days in (0.5, 2.0, 8.0)]
    return rough + smooth + daily * bool(step <= DAY / 4 and span >= 1.5 * DAY)


def _choose(candidates: list[Component], variogram: _Variogram) -> tuple[list[Component], Floats]:
    """Return the components that fit, and the share of each of their parts."""
    lags, values, parts, weights = variogram
    columns = {
        each: ((1 - each.correlation(lags)) * weights)[:, None] * parts for each in candidates
    }

    def fit(chosen: list[Component]) -> tuple[Floats, float]:
        design = np.hstack([columns[each] for each in chosen])
        scales = np.maximum(np.linalg.norm(design, axis=0), 1e-300)
        shares, misfit = optimize.nnls(design / scales, values * weights, maxiter=1_000)
        return (shares / scales).reshape(len(chosen), -1), misfit

    def extend(chosen: list[Component]) -> list[Component]:
        room = _MOST_ORDER - sum(each.order for each in chosen)
        options = [each for each in candidates if each.order <= room and each not in chosen]
        return min(([*chosen, each] for each in options), key=lambda some: fit(some)[1])

    chosen = extend([])
    while sum(each.order for each in chosen) < _MOST_ORDER:
        more = extend(chosen)
        for _ in range(2 * len(more)):
            more = extend(more[1:])
        if fit(more)[1] >= _LEAST_GAIN * fit(chosen)[1]:
            break
        chosen = more
    shares = np.minimum(fit(chosen)[0], LARGEST)
    kept = np.flatnonzero(shares.any(axis=1))
    return [chosen[k] for k in kept], shares[kept]
