"""Fits a Matérn field to readings by restricted likelihood (Patterson and Thompson, 1971).

Each row of readings is a draw of the field with a mean of its own, so only the differences within
a row count. The variance has a closed form, which leaves the length and the nugget to search for.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from scipy.spatial import KDTree, distance

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim.estimation.colocation import group_by_place, one_per_place
from wsnsim.field.kriging import KrigingSystem, group_by_pattern
from wsnsim.field.model import FieldModel

_MOST_SENSORS = 300
_MOST_ROWS = 5_000
_MOST_WORK = 1_000_000
"""The sum of sensors², or of 100² if that is more, over the patterns of gaps that are used."""
_NUGGET_RATIOS = (1e-6, 1e3)
_LONGEST = 3
"""In widths of the network. Longer lengths fit alike, each with a larger deviation."""
_LEAST_STRUCTURE = 0.1


class _Group(NamedTuple):
    """Rows that have the same gaps."""

    sensors: Ints
    rows: int
    scatter_root: Floats


def fit_matern(points: Floats, rows: Floats, effort: float = 1.0) -> FieldModel:
    """Return the likeliest Matérn field for `rows`, shape (times, sensors), with NaN for gaps.

    A long, wide or ragged log is sampled, so the work is bounded, and an `effort` from 0.1 to 1
    scales that bound. If no row has two places that differ there is nothing to fit, and the
    deviation is 1 and the length the network's width.
    """
    read = ~np.isnan(rows).all(axis=0)
    if not read.any():
        raise InputError("there are no readings to fit a field to; check the ids and the times")
    mean = float(np.nanmean(rows))
    points, rows = one_per_place(points[read], rows[:, read])
    chosen = _sample_sensors(points)
    points, groups = points[chosen], _group_rows(rows[:, chosen], effort * _MOST_WORK)
    spacing, width = _spacing_and_width(points)
    if not any(group.scatter_root.any() for group in groups):
        return FieldModel(mean, 1.0, float(width))

    bounds = np.log([(spacing / 2, _LONGEST * width), _NUGGET_RATIOS])
    typical = np.log([width / 2, 0.1])

    def cost(logs: Floats) -> float:
        # The weak prior settles what a few sensors leave open, and moves nothing else.
        return _deviance(points, groups, *np.exp(logs))[0] + 1e-4 * np.sum((logs - typical) ** 2)

    lengths = np.linspace(bounds[0, 0], bounds[0, 1], 7)[1:-1]
    starts = itertools.product(lengths, np.log([1e-3, 0.03, 0.3, 3]))
    start = min(map(np.array, starts), key=cost)
    options = {"initial_simplex": start - 0.7 * np.eye(3, 2), "xatol": 2e-3, "fatol": np.inf}
    best = optimize.minimize(cost, start, method="Nelder-Mead", bounds=bounds, options=options)
    length, ratio = np.exp(best.x).tolist()
    variance = _deviance(points, groups, length, ratio)[1]
    return FieldModel(mean, math.sqrt(variance), length, ratio * variance)


def flat_map_warning(matern: FieldModel, points: Floats) -> str | None:
    """Return a warning if, by `matern`, the sensors are hardly more like their neighbours."""
    points = points[group_by_place(points)[0]]
    points = points[_sample_sensors(points)]
    if len(points) < 4:
        return None
    semivariance = matern.nugget + matern.sd**2 - matern.covariance(points, points)
    np.fill_diagonal(semivariance, np.nan)
    if np.nanmin(semivariance, axis=1).mean() < (1 - _LEAST_STRUCTURE) * np.nanmean(semivariance):
        return None
    return (
        "the readings show no spatial correlation: neighbours, about "
        f"{_spacing_and_width(points)[0]:.3g} m apart, differ as much as any two sensors, so the "
        "map will be flat between them; check that each id has its right position, or put the "
        "sensors closer together"
    )


def _deviance(
    points: Floats, groups: list[_Group], length: float, ratio: float
) -> tuple[float, float]:
    """Return −2 log likelihood, less a constant, at the best variance, and that variance."""
    covariance = FieldModel(0.0, 1.0, length, ratio).reading_covariance(points)
    terms = [
        KrigingSystem.factorise(
            covariance.take(sensors, 0).take(sensors, 1), known_mean=False
        ).likelihood_terms(scatter_root, rows)
        for sensors, rows, scatter_root in groups
    ]
    squares, determinant, freedom = map(sum, zip(*terms, strict=True))
    return freedom * math.log(squares / freedom) + determinant, squares / freedom


def _group_rows(rows: Floats, most_work: float) -> list[_Group]:
    """Group as many of the rows as the work allows, taken from all over the log."""
    rows = rows[np.count_nonzero(~np.isnan(rows), axis=1) > 1]
    # Steps of the golden ratio spread evenly, and cannot fall in step with a daily cycle.
    rows = rows[np.argsort(np.arange(len(rows)) * (math.sqrt(5) - 1) / 2 % 1)[:_MOST_ROWS]]
    patterns = group_by_pattern(~np.isnan(rows))
    work = np.cumsum([max(present.sum(), 100) ** 2 for present, _ in patterns])
    within_budget = np.count_nonzero(work <= most_work)
    if within_budget < len(patterns):
        rows = rows[: patterns[within_budget][1][0]]
    groups = []
    for present, members in group_by_pattern(~np.isnan(rows)):
        values = rows[members][:, present]
        root = linalg.qr(values - values[:, :1], mode="r")[0][: present.sum()].T
        groups.append(_Group(np.flatnonzero(present), len(members), root))
    return groups


def _sample_sensors(points: Floats) -> Ints:
    """Choose sensors from all over, each with its nearest, as close pairs show the nugget."""
    if len(points) <= _MOST_SENSORS:
        return np.arange(len(points))
    spread = np.random.default_rng(0).choice(len(points), _MOST_SENSORS // 2, replace=False)
    return np.union1d(spread, KDTree(points).query(points[spread], 2)[1])


def _spacing_and_width(points: Floats) -> tuple[float, float]:
    """Return the usual distance to the next place, and the greatest. One place has 1 m of each."""
    if len(points) < 2:
        return 1.0, 1.0
    return float(np.median(KDTree(points).query(points, 2)[0][:, 1])), distance.pdist(points).max()
