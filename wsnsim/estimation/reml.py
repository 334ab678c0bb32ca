"""Fits a field model to readings by restricted likelihood (Patterson and Thompson, 1971).

Each row of readings is a draw of the field with a mean of its own, so only the differences within
a row count. The variance has a closed form. The other parameters are searched for along the
likelihood's gradient, as logarithms and with their variances as ratios to the Matérn's.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from scipy.spatial import KDTree, distance

from wsnsim._core.arrays import Floats, Ints, golden_order
from wsnsim._core.errors import InputError
from wsnsim._core.format import significant
from wsnsim.estimation.colocation import group_by_place, one_per_place
from wsnsim.field.covariates import Covariate, standardise
from wsnsim.field.kriging import KrigingSystem, group_by_pattern
from wsnsim.field.model import FieldModel
from wsnsim.geometry.distance import SAME_PLACE
from wsnsim.geometry.rooms import Rooms

_MOST_SENSORS = 300
_MOST_ROWS = 5_000
_MOST_WORK = 1_000_000
"""The sum of sensors², or of 100² if that is more, over the patterns of gaps that are used."""
_NUGGET_RATIOS = (1e-6, 1e3)
_LONGEST = 3
"""In widths of the network. Longer lengths fit alike, each with a larger deviation."""
_LEAST_STRUCTURE = 0.1
_RATIOS = (1e-5, 1e5)
_LEAST_SHARE = 0.02
"""Covariates or a profile with about this share of the variance, or less, are drawn to none."""
_LEAST_DRAWS = 3
"""With fewer, the prior would hold up the variance of a covariate that is plainly of no use."""
_ABOUT_LEVEL = 1.0
"""Metres. Among sensors that differ less in height, a chance slope is steep, and misleads above."""
_STEP = 1e-5
"""Of a difference quotient of the covariance."""
_AT_BOUND = 1.05
"""The likelihood is flat at the bounds, so the search may stop within this factor of one."""
_LENGTHS = {
    "correlation_length": (
        "correlation length",
        "spread them wider, or give a covariate for the trend",
        "put some closer together",
    ),
    "vertical_length": (
        "vertical correlation length",
        "put some higher or lower",
        "add sensors at heights in between",
    ),
}
"""Each one's name, and the remedies if it is too long or too short to be learnt."""
_ODDS = ("mast_share", "across_walls")
_DEVIATIONS = ("gradient_sd", "profile_sd")


class _Group(NamedTuple):
    """Rows that have the same gaps."""

    entries: Ints
    """Those of its sensors in the flattened covariance, shape (sensors, sensors)."""
    rows: int
    scatter_root: Floats


def fit_matern(
    points: Floats,
    rows: Floats,
    effort: float = 1.0,
    covariates: Sequence[Covariate] = (),
    rooms: Rooms | None = None,
) -> FieldModel:
    """Return the likeliest field for `rows`, shape (times, sensors), with NaN for gaps.

    The `covariates` must be known at the sensors, and get their centres and variances here.
    A long, wide or ragged log is sampled, so the work is bounded, and an `effort` from 0.1 to 1
    scales that bound. If no row has two places that differ there is nothing to fit, and the
    deviation is 1 and the length the network's width.
    """
    read = ~np.isnan(rows).all(axis=0)
    if not read.any():
        raise InputError("there are no readings to fit a field to; check the ids and the times")
    mean = float(np.nanmean(rows))
    points, rows = one_per_place(points[read], rows[:, read])
    covariates = [standardise(covariate, points) for covariate in covariates]
    chosen = _sample_sensors(points)
    groups = _group_rows(rows[:, chosen], effort * _MOST_WORK)
    width = _spacing_and_width(points[chosen])[1]
    model = FieldModel(mean, 1.0, width, covariates=tuple(covariates), rooms=rooms)
    if any(group.scatter_root.any() for group in groups):
        model = _Likelihood(model, points[chosen], groups).maximise()
    return model.anchored_at(points)


class _Likelihood:
    """Of the logarithms of the parameters in `ranges`, and then of the covariates' variances."""

    def __init__(self, model: FieldModel, points: Floats, groups: list[_Group]) -> None:
        self.model, self.points, self.groups = model, points, groups
        self.ranges = _search_ranges(points, model.rooms)
        self.design = model.design(points) * np.sqrt([each.variance for each in model.covariates])
        self.rows = sum(group.rows for group in groups)
        ranges = [*self.ranges.values(), *[(_RATIOS[0], 0.1, _RATIOS[1])] * len(model.covariates)]
        self.lowest, self.typical, self.highest = np.log(ranges).T

    def maximise(self) -> FieldModel:
        """Return the model at the best parameters."""
        lengths = np.linspace(self.lowest[0], self.highest[0], 7)[1:-1]
        # From a tiny nugget the search could not climb back, as its logarithm has no slope there.
        pairs = itertools.product(lengths, np.log([0.03, 0.3, 3]))
        starts = [np.append(pair, self.typical[2:]) for pair in pairs]
        deviances = [self._deviance(self._covariance(start))[0] for start in starts]

        start = starts[np.argmin(deviances)]
        draws = max(self._count_draws(start), _LEAST_DRAWS)

        def cost(logs: Floats) -> tuple[float, Floats]:
            deviance, slopes = self._with_gradient(logs)
            pull = optimize.approx_fprime(logs, self._prior)
            for_each_row = (deviance - min(deviances)) / self.rows + self._prior(logs) / draws
            return for_each_row, slopes / self.rows + pull / draws

        bounds = optimize.Bounds(self.lowest, self.highest)
        options = {"ftol": 1e-5, "gtol": 1e-2, "maxfun": 100, "maxcor": 20}
        logs = optimize.minimize(cost, start, jac=True, bounds=bounds, options=options).x
        variance = self._deviance(self._covariance(logs))[1]
        shares = (variance * np.exp(logs[len(self.ranges) :])).tolist()
        covariates = tuple(
            replace(each, variance=each.variance * share)
            for each, share in zip(self.model.covariates, shares, strict=True)
        )
        return replace(self._without_covariates(logs, variance), covariates=covariates)

    def _without_covariates(self, logs: Floats, variance: float = 1.0) -> FieldModel:
        values = dict(zip(self.ranges, np.exp(logs).tolist(), strict=False))
        values |= {key: values[key] / (1 + values[key]) for key in _ODDS if key in values}
        values |= {key: math.sqrt(variance * values[key]) for key in _DEVIATIONS if key in values}
        values |= {"sd": math.sqrt(variance), "nugget": variance * values["nugget"]}
        return replace(self.model, covariates=(), **values)  # type: ignore[arg-type]

    def _covariance(self, logs: Floats) -> Floats:
        matrix = self._without_covariates(logs).reading_covariance(self.points)
        return matrix + self.design * np.exp(logs[len(self.ranges) :]) @ self.design.T

    def _deviance(self, covariance: Floats) -> tuple[float, float, list[KrigingSystem]]:
        """Return −2 log likelihood less a constant, the variance that is best, and the systems."""
        systems = [
            KrigingSystem.factorise(covariance.take(group.entries), known_mean=False)
            for group in self.groups
        ]
        terms = [
            system.likelihood_terms(group.scatter_root, group.rows)
            for system, group in zip(systems, self.groups, strict=True)
        ]
        squares, determinant, freedom = map(sum, zip(*terms, strict=True))
        return freedom * math.log(squares / freedom) + determinant, squares / freedom, systems

    def _with_gradient(self, logs: Floats) -> tuple[float, Floats]:
        """The deviance changes by the trace of (P − P y yᵀ P / variance) dK, for each row y."""
        covariance, count = self._covariance(logs), len(self.ranges)
        deviance, variance, systems = self._deviance(covariance)
        by_covariance = np.zeros(covariance.shape)
        for system, (entries, rows, scatter_root) in zip(systems, self.groups, strict=True):
            duals = system.precision @ scatter_root
            by_covariance.ravel()[entries] += rows * system.precision - duals / variance @ duals.T
        slopes = [
            np.vdot(by_covariance, self._covariance(logs + step) - covariance) / _STEP
            for step in _STEP * np.eye(count, len(logs))
        ]
        by_share = np.einsum("ij,ij->j", by_covariance @ self.design, self.design)
        return deviance, np.append(slopes, by_share * np.exp(logs[count:]))

    def _count_draws(self, logs: Floats) -> float:
        """Return how many independent rows the log is worth: about 1 if all rows look the same.

        It is the participation ratio of the whitened rows' principal components, once the
        covariates have explained all that they can.
        """
        count = len(self.ranges)
        covariance = self._covariance(np.append(logs[:count], self.highest[count:]))
        scatter = np.zeros(covariance.shape)
        for system, group in zip(self._deviance(covariance)[2], self.groups, strict=True):
            duals = system.precision @ group.scatter_root
            scatter.ravel()[group.entries] += duals @ duals.T
        product = scatter @ covariance
        return float(np.trace(product) ** 2 / np.vdot(product, product.T))

    def _prior(self, logs: Floats) -> float:
        """Return −2 log of the prior on the parameters, which settles what the sensors leave open.

        The covariates' variances are drawn towards each other, so that none is favoured by chance,
        and all of them towards 0. So is the profile's, if the sensors are about level. The tails
        are heavy, so clear evidence wins.
        """
        count, away = len(self.ranges), logs - self.typical
        # The length and the nugget need next to no prior.
        weights = np.repeat([1e-5, 0.2, 2], [2, count - 2, len(logs) - count])
        away[count:] -= away[count:].sum() / max(len(logs) - count, 1)
        ratios = dict(zip(self.ranges, np.exp(logs), strict=False))
        profile, heights = 0.0, self.points[:, -1]
        if "profile_sd" in ratios and np.ptp(heights) < _ABOUT_LEVEL:
            profile = ratios["gradient_sd"] * heights.var() + ratios["profile_sd"]
        shares = np.array([np.exp(logs[count:]).sum(), profile]) / (1 + ratios["nugget"])
        return float(weights @ np.log1p(away**2 / 4) + 8 * np.sum(shares / (shares + _LEAST_SHARE)))


def _search_ranges(points: Floats, rooms: Rooms | None) -> dict[str, tuple[float, float, float]]:
    """Return the lowest, a typical and the highest value of what sensors at `points` can show."""
    (spacing, width), (low, high) = _spacing_and_width(points), _RATIOS
    ranges = {
        "correlation_length": (spacing / 2, width / 2, _LONGEST * width),
        "nugget": (_NUGGET_RATIOS[0], 0.1, _NUGGET_RATIOS[1]),
    }
    if points.shape[1] > 2 and (height := float(np.ptp(points[:, 2]))) > SAME_PLACE:
        ranges["vertical_length"] = height / 20, height, _LONGEST * max(width, 10 * height)
        ranges["gradient_sd"] = low / height**2, 1 / height**2, high / height**2
        ranges["profile_sd"] = low, 0.3, high
        # A longer curve would take over the slope, and not carry it on past the sensors.
        ranges["profile_length"] = height / 5, height / 1.5, height
        if len(group_by_place(points[:, :2])[0]) < len(points):
            ranges["mast_share"] = low, 0.2, 1e3
    if rooms and np.ptp(rooms.at(points)):
        ranges["across_walls"] = 1e-3, 2, 1e3
    return ranges


def bound_notes(matern: FieldModel, points: Floats) -> list[str]:
    """Return a note on each length that was fitted at `points`, and ended at a search's bound."""
    points = points[group_by_place(points)[0]]
    if len(points) < 3:
        return []
    notes = []
    for key, (low, _, high) in _search_ranges(points[_sample_sensors(points)], None).items():
        if key not in _LENGTHS or not (length := getattr(matern, key)):
            continue
        name, spread, closer = _LENGTHS[key]
        subject = f"the {name} of {significant(length, 4):,g} m is"
        if length > high / _AT_BOUND:
            notes.append(
                f"{subject} the longest that these sensors can show, so the true one may be "
                f"longer; that hardly changes the map among them, but to learn it, {spread}"
            )
        elif length < low * _AT_BOUND:
            notes.append(
                f"{subject} the shortest that these sensors can show, so the true one may be "
                f"shorter, and the map between them less sure than it says; {closer}"
            )
    return notes


def flat_map_warning(matern: FieldModel, points: Floats) -> str | None:
    """Return a warning if, by `matern`, the sensors are hardly more like their neighbours."""
    points = points[group_by_place(points)[0]]
    points = points[_sample_sensors(points)]
    if len(points) < 4:
        return None
    covariance = matern.reading_covariance(points)
    semivariance = np.add.outer(covariance.diagonal(), covariance.diagonal()) / 2 - covariance
    np.fill_diagonal(semivariance, np.nan)
    if np.nanmin(semivariance, axis=1).mean() < (1 - _LEAST_STRUCTURE) * np.nanmean(semivariance):
        return None
    return (
        "the readings show no spatial correlation: neighbours, about "
        f"{_spacing_and_width(points)[0]:.3g} m apart, differ as much as any two sensors, so the "
        "map will be flat between them; check that each id has its right position, or put the "
        "sensors closer together"
    )


def _group_rows(rows: Floats, most_work: float) -> list[_Group]:
    """Group as many of the rows as the work allows, taken from all over the log."""
    rows = rows[np.count_nonzero(~np.isnan(rows), axis=1) > 1]
    rows = rows[golden_order(len(rows))[:_MOST_ROWS]]
    patterns = group_by_pattern(~np.isnan(rows))
    work = np.cumsum([max(present.sum(), 100) ** 2 for present, _ in patterns])
    within_budget = np.count_nonzero(work <= most_work)
    if within_budget < len(patterns):
        rows = rows[: patterns[within_budget][1][0]]
    groups = []
    for present, members in group_by_pattern(~np.isnan(rows)):
        values = rows[members][:, present]
        root = linalg.qr(values - values[:, :1], mode="r")[0][: present.sum()].T
        sensors = np.flatnonzero(present)
        groups.append(_Group(len(present) * sensors[:, None] + sensors, len(members), root))
    return groups


def _sample_sensors(points: Floats) -> Ints:
    """Choose sensors from all over, each with its nearest, as close pairs show the nugget."""
    if len(points) <= _MOST_SENSORS:
        return np.arange(len(points))
    spread = np.random.default_rng(0).choice(len(points), _MOST_SENSORS // 2, replace=False)
    return np.union1d(spread, KDTree(points).query(points[spread], 2)[1])


def _spacing_and_width(points: Floats) -> tuple[float, float]:
    """Return the usual distance in plan to the next mast, and the greatest. One has 1 m of each."""
    points = points[group_by_place(points[:, :2])[0], :2]
    if len(points) < 2:
        return 1.0, 1.0
    spacing = np.median(KDTree(points).query(points, 2)[0][:, 1])
    return float(spacing), float(distance.pdist(points).max())
