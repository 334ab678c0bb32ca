"""The error of a kriged map, for sensors that each read one point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import suggestion
from wsnsim.estimation.kriging import Kriging, Mapper
from wsnsim.field.model import EmpiricalCovariance, FieldModel
from wsnsim.placement.layout import Layout
from wsnsim.placement.objectives.objective import Surrogate, Targets, surrogate_sizes
from wsnsim.placement.objectives.trend import Trend

OBJECTIVES = ("mean", "worst")

_VAGUE = 1e5
"""A guide takes an unknown level as one whose variance is this many times the field's."""
_LEAST_NOISE = 1e-6
"""As a share of the field's variance. It keeps a guide's system regular beside `_VAGUE`."""
_NUDGE = 1e-5
"""The step of a difference quotient, in correlation lengths."""


@dataclass(frozen=True, eq=False)
class KrigingVariance:
    """The error at `targets`: its weighted root mean square, or its largest."""

    prior: FieldModel
    targets: Targets
    noise: float
    """The variance of a new sensor's own noise."""
    objective: str = "mean"
    trend: Trend | None = None
    offsets: float = 0.0
    """The variance of the sensors' bias and drift, which is taken as more noise."""

    def __post_init__(self) -> None:
        if self.objective not in OBJECTIVES:
            remedy = suggestion(self.objective, OBJECTIVES)
            raise InputError(f'design.objective = "{self.objective}" is not known; {remedy}')
        if not self.prior.variance(self.targets.points[:1000]).any():
            raise InputError("the prior has no variance, so no layout beats another; give it an sd")

    def deviation(self, layout: Layout, points: Floats) -> Floats:
        """Return the posterior deviation of the field at `points`."""
        if not layout.senses.any():
            return np.sqrt(self.prior.variance(points))
        kriging = self._kriging(layout)
        return kriging.deviation(np.ones(len(kriging.points), bool), points)

    def error(self, layout: Layout) -> float:
        return self.targets.error(self.mean_squares(layout), self.objective)

    def mean_squares(self, layout: Layout) -> Floats:
        """Return the posterior variance at the targets, with what is missed of the trend."""
        points = self.targets.points
        variance = self.deviation(layout, points) ** 2
        if self.trend:
            missed = self.trend(points).T
            if layout.senses.any():
                kriging = self._kriging(layout)
                fit = kriging.fit(self.prior.mean(kriging.points) + self.trend(kriging.points).T)
                missed -= Mapper(kriging, points)(fit) - self.prior.mean(points)
            variance += (missed**2).sum(axis=0)
        return variance

    def _kriging(self, layout: Layout) -> Kriging:
        noise = layout.noise[layout.senses] + self.offsets
        return Kriging(self.prior, layout.points[layout.senses], noise)

    def surrogates(self, fixed: Layout, sensors: int) -> tuple[Surrogate, Surrogate]:
        few, many = surrogate_sizes(sensors + int(fixed.senses.sum()))
        old = fixed.points[fixed.senses], fixed.noise[fixed.senses]
        if self.objective == "mean":
            rough, close = self.targets.merged(few), self.targets.merged(many)
            return _Surrogate(self, *old, rough), _Surrogate(self, *old, close)
        # The largest variance is blind to all sensors but a few, so a high power leads the way.
        rough, close = self.targets.spread(2 * few), self.targets.spread(many)
        return _Surrogate(self, *old, rough, 8), _Surrogate(self, *old, close, 64, sharp=True)


@dataclass(frozen=True, eq=False)
class _Surrogate:
    """The root of a power mean of the squared error."""

    score: KrigingVariance
    old_points: Floats
    old_noise: Floats
    targets: Targets
    power: int = 1
    sharp: bool = False
    """Whether the power mean serves for the slope alone, and the error is the largest."""

    @cached_property
    def _typical(self) -> float:
        return float(self.score.prior.variance(self.targets.points).mean())

    @cached_property
    def level(self) -> float:
        """The variance of the overall level."""
        return 0.0 if self.score.prior.matern.known_level else _VAGUE * self._typical

    @cached_property
    def variance(self) -> Floats:
        return self.score.prior.variance(self.targets.points) + self.level

    @cached_property
    def modes(self) -> Floats:
        """The trend at the targets, shape (modes, targets)."""
        return self.trend(self.targets.points).T

    def trend(self, points: Floats) -> Floats:
        return self.score.trend(points) if self.score.trend else np.empty((len(points), 0))

    def noise(self, points: Floats, own: Floats | float) -> Floats:
        noise = own + self.score.offsets + self.score.prior.nugget_at(points)
        return np.maximum(noise, _LEAST_NOISE * self._typical)

    def error(self, variance: Floats, smooth: bool = False) -> Floats:
        """Return the error for variances at the targets, which lie along the last axis."""
        if self.power == 1:
            return np.sqrt(np.maximum(variance @ self.targets.weights, 1e-12 * self._typical))
        variance = variance * self.targets.emphasis
        largest = np.maximum(variance.max(axis=-1), 1e-12 * self._typical)
        if self.sharp and not smooth:
            return np.sqrt(largest)
        powers = np.maximum(variance / largest[..., None], 1e-3)
        for _ in range(self.power.bit_length() - 1):
            powers *= powers
        return np.sqrt(largest * powers.mean(axis=-1) ** (1 / self.power))

    def posterior(self, sensors: Floats) -> "_Posterior":
        return _Posterior(self, sensors)

    def gradient(self, sensors: Floats) -> tuple[float, Floats]:
        posterior, prior = _Posterior(self, sensors), self.score.prior
        error = float(self.error(posterior.variance, smooth=True))
        pull = self.targets.weights / (2 * error)
        if self.power > 1:
            emphasis = self.targets.emphasis
            shares = np.maximum(emphasis * posterior.variance / error**2, 1e-3)
            pull = emphasis * shares ** (self.power - 1) / (2 * error * len(shares))
        # With kriging weights a, a target's variance changes by aᵀ dK a − 2 aᵀ dk.
        gains, old = posterior.inverse_root.T @ posterior.white, len(self.old_points)
        pulled = gains[old:] * pull
        by_covariance = 2 * np.hstack([-pulled, pulled @ gains.T])
        nudge = _NUDGE * prior.matern.correlation_length
        nudged = (sensors + nudge * np.eye(2)[:, None]).reshape(-1, 2)
        change = prior.covariance(nudged, posterior.columns).reshape(2, len(sensors), -1)
        change -= posterior.first_covariance[old:]
        if not self.score.trend:
            return error, np.einsum("aij,ij->ia", change, by_covariance) / nudge
        # With α = K⁻¹ h at the sensors, what is missed of a mode h changes by
        # aᵀ dK α − dkᵀ α − aᵀ dh.
        alphas, tugs = posterior.inverse_root.T @ posterior.white_trend, 2 * posterior.missed * pull
        by_trend = gains @ tugs.T
        among = by_trend[old:] @ alphas.T + alphas[old:] @ by_trend.T
        by_covariance += np.hstack([-alphas[old:] @ tugs, among])
        rise = self.trend(nudged).reshape(2, len(sensors), -1) - posterior.first_trend[old:]
        gradient = np.einsum("aij,ij->ia", change, by_covariance)
        return error, (gradient - np.einsum("aij,ij->ia", rise, by_trend[old:])) / nudge

    def work(self, points: int, sensors: int) -> float:
        prior, sensors = self.score.prior, sensors + len(self.old_points)
        columns = len(self.targets.points) + sensors
        work = (points + len(self.old_points)) * columns * (1 + sensors / 200)
        if self.score.trend:
            work += 10_000 + points * columns * (0.2 + len(self.modes) / 100)
        if isinstance(prior, EmpiricalCovariance):
            places = len(prior.places)
            work += 40_000 + (points + 2 * columns) * (60 + places * (1 + places / 200))
        return work


class _Posterior:
    """The squared error at a guide's targets. One sensor more or fewer is a change of rank one."""

    def __init__(self, surrogate: _Surrogate, sensors: Floats) -> None:
        self._surrogate, self._targets = surrogate, len(surrogate.targets.points)
        points = np.vstack([surrogate.old_points, sensors])
        self.columns = np.vstack([surrogate.targets.points, points])
        """The targets, and then all sensors."""
        self.first_covariance = surrogate.score.prior.covariance(points, self.columns)
        """Between the sensors that were there at first, and the columns."""
        own = np.append(surrogate.old_noise, np.full(len(sensors), surrogate.score.noise))
        among = self.first_covariance[:, self._targets :] + surrogate.level
        among += np.diag(surrogate.noise(points, own))
        self.inverse_root = among
        """L⁻¹, where L Lᵀ is the covariance of the readings."""
        if len(points):
            self.inverse_root = lapack.dtrtri(np.linalg.cholesky(among), lower=True)[0]
        self.white = self.inverse_root @ (
            self.first_covariance[:, : self._targets] + surrogate.level
        )
        self.first_trend = surrogate.trend(points)
        self.white_trend = self.inverse_root @ self.first_trend
        self.missed = surrogate.modes - self.white_trend.T @ self.white
        """What kriging misses of the trend, shape (modes, targets)."""
        self.variance = surrogate.variance - np.einsum("ij,ij->j", self.white, self.white)
        self.variance += (self.missed**2).sum(axis=0)

    @property
    def error(self) -> float:
        return float(self._surrogate.error(self.variance))

    def score_additions(self, options: Floats) -> Floats:
        rows, news = self._rows(options)[:2]
        return self._surrogate.error(self._changed(rows, news, -1))

    def score_removals(self) -> Floats:
        inverse = self.inverse_root[:, len(self._surrogate.old_points) :]
        units = (inverse / np.linalg.norm(inverse, axis=0)).T
        return self._surrogate.error(self._changed(units @ self.white, units @ self.white_trend, 1))

    def add(self, point: Floats) -> None:
        row, news, shared, surprise = self._rows(point[None])
        last = np.append(-shared @ self.inverse_root, 1.0) / surprise
        self.inverse_root = np.vstack([np.pad(self.inverse_root, (0, 1))[:-1], last])
        self.white = np.vstack([self.white, row])
        self.columns = np.vstack([self.columns, point])
        self.variance = self._changed(row, news, -1)[0]
        self.white_trend = np.vstack([self.white_trend, news])
        self.missed = self.missed - news.T @ row

    def _changed(self, rows: Floats, news: Floats, sign: int) -> Floats:
        """Return the squared errors with each of some sensors added (−1) or taken away (1)."""
        if not news.size:
            return self.variance + sign * rows * rows
        growth = sign + (news**2).sum(axis=1, keepdims=True)
        return self.variance + rows * (growth * rows + 2 * sign * news @ self.missed)

    def _rows(self, options: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return what each option would add to `white`, `white_trend`, L, and L's diagonal."""
        surrogate, prior = self._surrogate, self._surrogate.score.prior
        covariance = prior.covariance(options, self.columns)
        covariance += surrogate.level
        shared = covariance[:, self._targets :] @ self.inverse_root.T
        unexplained = prior.variance(options) + surrogate.level - (shared * shared).sum(axis=1)
        surprise = np.sqrt(
            np.maximum(unexplained, 0) + surrogate.noise(options, surrogate.score.noise)
        )
        rows = covariance[:, : self._targets] - shared @ self.white
        rows /= surprise[:, None]
        news = (surrogate.trend(options) - shared @ self.white_trend) / surprise[:, None]
        return rows, news, shared, surprise
