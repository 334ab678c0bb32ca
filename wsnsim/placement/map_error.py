"""The error of a kriged map, for sensors that each read one point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from wsnsim.base.arrays import Floats
from wsnsim.base.errors import InputError
from wsnsim.base.wording import suggestion
from wsnsim.placement.layout import Layout
from wsnsim.placement.objective import Guide, Targets, guide_sizes
from wsnsim.theory.kriging import Kriging
from wsnsim.world.prior import Learnt, Prior

OBJECTIVES = ("mean", "worst")

_VAGUE = 1e5
"""A guide takes an unknown level as one whose variance is this many times the field's."""
_LEAST_NOISE = 1e-6
"""As a share of the field's variance. It keeps a guide's system regular beside `_VAGUE`."""
_NUDGE = 1e-5
"""The step of a difference quotient, in correlation lengths."""


@dataclass(frozen=True, eq=False)
class MapError:
    """The posterior deviation at `targets`: its weighted root mean square, or its largest."""

    prior: Prior
    targets: Targets
    noise: float
    """The variance of a new sensor's own noise."""
    objective: str = "mean"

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
        kriging = Kriging(self.prior, layout.points[layout.senses], layout.noise[layout.senses])
        return kriging.deviation(np.ones(len(kriging.points), bool), points)

    def error(self, layout: Layout) -> float:
        deviation = self.deviation(layout, self.targets.points)
        if self.objective == "worst":
            return float(deviation.max())
        return float(np.sqrt(self.targets.weights @ deviation**2))

    def guides(self, fixed: Layout, sensors: int) -> tuple[Guide, Guide]:
        few, many = guide_sizes(sensors + int(fixed.senses.sum()))
        old = fixed.points[fixed.senses], fixed.noise[fixed.senses]
        if self.objective == "mean":
            rough, close = self.targets.merged(few), self.targets.merged(many)
            return _Guide(self, *old, rough), _Guide(self, *old, close)
        # The largest variance is blind to all sensors but a few, so a high power leads the way.
        rough, close = self.targets.spread(2 * few), self.targets.spread(many)
        return _Guide(self, *old, rough, 8), _Guide(self, *old, close, 64, sharp=True)


@dataclass(frozen=True, eq=False)
class _Guide:
    """The root of a power mean of the posterior variance."""

    score: MapError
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

    def noise(self, points: Floats, own: Floats | float) -> Floats:
        return np.maximum(own + self.score.prior.nugget_at(points), _LEAST_NOISE * self._typical)

    def error(self, variance: Floats, smooth: bool = False) -> Floats:
        """Return the error for variances at the targets, which lie along the last axis."""
        if self.power == 1:
            return np.sqrt(np.maximum(variance @ self.targets.weights, 1e-12 * self._typical))
        largest = np.maximum(variance.max(axis=-1), 1e-12 * self._typical)
        if self.sharp and not smooth:
            return np.sqrt(largest)
        powers = np.maximum(variance / largest[..., None], 1e-3)
        for _ in range(self.power.bit_length() - 1):
            powers *= powers
        return np.sqrt(largest * (powers @ self.targets.weights) ** (1 / self.power))

    def outlook(self, sensors: Floats) -> "_Posterior":
        return _Posterior(self, sensors)

    def slope(self, sensors: Floats) -> tuple[float, Floats]:
        posterior, prior = _Posterior(self, sensors), self.score.prior
        error = float(self.error(posterior.variance, smooth=True))
        pull = self.targets.weights / (2 * error)
        if self.power > 1:
            pull = pull * np.maximum(posterior.variance / error**2, 1e-3) ** (self.power - 1)
        # With kriging weights a, a target's variance changes by aᵀ dK a − 2 aᵀ dk.
        gains, old = posterior.inverse_root.T @ posterior.white, len(self.old_points)
        pulled = gains[old:] * pull
        by_covariance = 2 * np.hstack([-pulled, pulled @ gains.T])
        nudge = _NUDGE * prior.matern.correlation_length
        nudged = (sensors + nudge * np.eye(2)[:, None]).reshape(-1, 2)
        change = prior.covariance(nudged, posterior.columns).reshape(2, len(sensors), -1)
        change -= posterior.first_covariance[old:]
        return error, np.einsum("aij,ij->ia", change, by_covariance) / nudge

    def work(self, points: int, sensors: int) -> float:
        prior, sensors = self.score.prior, sensors + len(self.old_points)
        columns = len(self.targets.points) + sensors
        work = (points + len(self.old_points)) * columns * (1 + sensors / 200)
        if isinstance(prior, Learnt):
            places = len(prior.places)
            work += 40_000 + (points + 2 * columns) * (60 + places * (1 + places / 200))
        return work


class _Posterior:
    """The variance at a guide's targets. One sensor more or fewer is a change of rank one."""

    def __init__(self, guide: _Guide, sensors: Floats) -> None:
        self._guide, self._targets = guide, len(guide.targets.points)
        points = np.vstack([guide.old_points, sensors])
        self.columns = np.vstack([guide.targets.points, points])
        """The targets, and then all sensors."""
        self.first_covariance = guide.score.prior.covariance(points, self.columns)
        """Between the sensors that were there at first, and the columns."""
        own = np.append(guide.old_noise, np.full(len(sensors), guide.score.noise))
        among = self.first_covariance[:, self._targets :] + guide.level
        among += np.diag(guide.noise(points, own))
        self.inverse_root = among
        """L⁻¹, where L Lᵀ is the covariance of the readings."""
        if len(points):
            self.inverse_root = lapack.dtrtri(np.linalg.cholesky(among), lower=True)[0]
        self.white = self.inverse_root @ (self.first_covariance[:, : self._targets] + guide.level)
        self.variance = guide.variance - np.einsum("ij,ij->j", self.white, self.white)

    @property
    def error(self) -> float:
        return float(self._guide.error(self.variance))

    def with_each(self, options: Floats) -> Floats:
        rows = self._rows(options)[0]
        return self._guide.error(self.variance - rows * rows)

    def without_each(self) -> Floats:
        inverse = self.inverse_root[:, len(self._guide.old_points) :]
        rows = (inverse / np.linalg.norm(inverse, axis=0)).T @ self.white
        return self._guide.error(self.variance + rows * rows)

    def add(self, point: Floats) -> None:
        row, shared, surprise = self._rows(point[None])
        last = np.append(-shared @ self.inverse_root, 1.0) / surprise
        self.inverse_root = np.vstack([np.pad(self.inverse_root, (0, 1))[:-1], last])
        self.white = np.vstack([self.white, row])
        self.columns = np.vstack([self.columns, point])
        self.variance = self.variance - row[0] ** 2

    def _rows(self, options: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the row that each option would add to `white`, to L, and to L's diagonal."""
        guide, prior = self._guide, self._guide.score.prior
        covariance = prior.covariance(options, self.columns)
        covariance += guide.level
        shared = covariance[:, self._targets :] @ self.inverse_root.T
        unexplained = prior.variance(options) + guide.level - (shared * shared).sum(axis=1)
        surprise = np.sqrt(np.maximum(unexplained, 0) + guide.noise(options, guide.score.noise))
        rows = covariance[:, : self._targets] - shared @ self.white
        rows /= surprise[:, None]
        return rows, shared, surprise
