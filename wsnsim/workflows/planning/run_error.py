"""The error that runs of a layout give, as the root mean square over time and many fields.

It is worked out exactly for *fresh readings*, which reach the map at once: from the random field as
the lattice draws it, the heat sources, the daily cycle, and the sensors' noise, bias and drift.
What late and lost readings add is measured in trial runs, each against the fresh readings of its
own field. The luck of the field cancels in that difference, so a few runs are enough.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import DAY, TICKS_PER_SECOND
from wsnsim.estimation import new_estimator
from wsnsim.field.gmrf import lattice_correlation
from wsnsim.field.interpolator import values_at
from wsnsim.field.kriging import Kriging, Posterior
from wsnsim.field.sensing.thermometers import Thermometers
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.distance import SAME_PLACE
from wsnsim.geometry.interpolation import InterpolationWeights, interpolation_weights
from wsnsim.placement.layout import Layout
from wsnsim.placement.objectives.kriging_variance import KrigingVariance
from wsnsim.placement.objectives.objective import Surrogate, Targets
from wsnsim.placement.objectives.trend import Trend
from wsnsim.workflows.planning.problem import DesignProblem, rounding_of
from wsnsim.workflows.planning.trials import Trial

_MOST_TIMES, _MOST_VALUES = 1_000, 10_000_000
_PRECISION = 0.02
"""The standard error of the network's part at which trials stop, as a share of the mean square."""


class ErrorMap(NamedTuple):
    """The mean square error at each point that a run scores."""

    squares: Floats
    shares: Floats
    """What each point counts for. They differ where a log has gaps, and sum to 1."""

    @property
    def mean_square(self) -> float:
        return float(self.shares @ self.squares)

    def plus(self, more: float) -> "ErrorMap":
        """Add to the mean square evenly, or take from it in proportion."""
        if more >= 0:
            return self._replace(squares=self.squares + more)
        return self._replace(squares=self.squares * max(1 + more / (self.mean_square or 1), 0))


class _Sensors(NamedTuple):
    """The sensors of a layout."""

    kriging: Kriging
    stencil: InterpolationWeights
    """On the truth."""
    noise: Floats
    """Their variances."""
    bias: Floats
    drift: Floats
    """What is known of both in advance. One without a log reads NaN, and has that as its bias."""


@dataclass(frozen=True, eq=False)
class ExpectedRmse:
    """An objective that judges a layout by its runs, and lets `under_prior` lead the search."""

    problem: DesignProblem
    under_prior: KrigingVariance
    ticks: Ints
    truths: Floats
    """At those of a run's records, shape (ticks, values): all that is known of it in advance."""
    correlation: Floats | None
    """Of the random part, by the rows and columns between two cells."""
    scored: Ints
    """Those of the truth's values at which errors are taken."""
    targets: tuple[Targets, Ints] | None
    """The objective's, and their indices in `scored`, if a run scores them all."""
    network: float = 0.0
    """What late and lost readings add to the mean square."""

    @classmethod
    def of(cls, problem: DesignProblem, ticks: Ints) -> "ExpectedRmse":
        """Prepare for any layout of a brief, whose runs are scored at `ticks`."""
        assert problem.prior is not None
        site, field, trend = problem.environment.site, problem.scenario.sections.field, None
        correlation, points = None, _scored_points(problem)
        ticks = ticks[_sample(len(ticks), min(_MOST_TIMES, max(5, _MOST_VALUES // len(points))))]
        if isinstance(field, GmrfField):
            known = field.model_copy(update={"sd": 0.0, "correlation_time": None, "limits": None})
            truths = values_at(lambda: known.keyframes(site, 0), ticks)
            correlation = lattice_correlation(site.shape, site.cell, field.correlation_length)
            trend = Trend.of(site, truths, problem.prior)
        else:
            truths = values_at(problem.environment.keyframes, ticks)
        keys, offsets = problem.scenario.sections.design, _unknown_offsets(problem, ticks)
        under_prior = KrigingVariance(
            problem.prior, problem.targets, problem.noise, keys.objective, trend, offsets
        )
        gaps, nearest = KDTree(points).query(problem.targets.points)
        read, targets = np.isfinite(truths[:, nearest]).sum(axis=0) > 0, None
        if gaps.max() <= SAME_PLACE and read.any():
            targets = problem.targets.some(read), nearest[read]
        return cls(
            problem, under_prior, ticks, truths, correlation, np.arange(len(points)), targets
        )

    @property
    def noise(self) -> float:
        return self.under_prior.noise

    def surrogates(self, fixed: Layout, sensors: int) -> tuple[Surrogate, Surrogate]:
        return self.under_prior.surrogates(fixed, sensors)

    def error(self, layout: Layout) -> float:
        if self.targets is None or not layout.senses.any():
            return self.under_prior.error(layout)
        targets, squares = self.at_targets(layout, self.fresh_errors(layout).plus(self.network))
        return targets.error(squares, self.under_prior.objective)

    def at_targets(self, layout: Layout, errors: ErrorMap) -> tuple[Targets, Floats]:
        """Return the targets and their mean squares, which are the prior's if runs lack them."""
        if self.targets is None:
            return self.under_prior.targets, self.under_prior.mean_squares(layout)
        targets, among = self.targets
        if self.under_prior.objective == "mean":
            weights = targets.weights * errors.shares[among]
            targets = replace(targets, weights=weights / weights.sum())
        return targets, errors.squares[among]

    def fresh_errors(self, layout: Layout) -> ErrorMap:
        sensors, offsets = self._sensors(layout), self.under_prior.offsets
        return self._errors(sensors, self.ticks, self.truths, offsets, self.correlation)

    def measured(self, layout: Layout, trials: Iterable[Trial]) -> "ExpectedRmse":
        """Return the objective with the network's part as trial runs of `layout` give it."""
        sensors, found = self._sensors(layout), list[float]()
        fresh = self.fresh_errors(layout).mean_square
        for trial in trials:
            errors = trial.data.ensemble_rmse.values[trial.scored]
            found.append(np.nanmean(errors**2) - self._if_fresh(layout, sensors, trial))
            # Two runs say little of the spread, but they can show that there is nothing to find.
            few = len(found) < 3
            doubt = np.abs(found).max() if few else np.std(found) / math.sqrt(len(found) - 1)
            if len(found) > 1 and doubt <= _PRECISION * (fresh + np.mean(found)):
                break
        return replace(self, network=float(np.mean(found)) if found else 0.0)

    def thinned(self, points: int, times: int) -> "ExpectedRmse":
        """Return a quicker objective, from a sample of the targets and of the times."""
        some = _sample(len(self.ticks), times)
        quick = replace(self, ticks=self.ticks[some], truths=self.truths[some])
        targets = self.targets[0] if self.targets else self.under_prior.targets
        targets = targets.some(kept := _sample(len(targets.points), points))
        if self.targets is None:
            return replace(quick, under_prior=replace(self.under_prior, targets=targets))
        return replace(quick, scored=self.targets[1][kept], targets=(targets, np.arange(len(kept))))

    def _if_fresh(self, layout: Layout, sensors: _Sensors, trial: Trial) -> float:
        """Return the mean square error that a trial's field, biases and drifts alone give."""
        config, field = trial.deployment.config, self.problem.scenario.sections.field
        ticks, drawn = config.schedule.records[trial.scored], config.sensing
        assert isinstance(drawn, Thermometers)
        if isinstance(field, GmrfField):
            unclipped = field.model_copy(update={"limits": None})
            truths = values_at(
                lambda: unclipped.keyframes(self.problem.environment.site, config.seed), ticks
            )
        else:
            truths = values_at(self.problem.environment.keyframes, ticks)
        bias = drawn.bias[layout.senses] + 0 * sensors.bias
        sensors = sensors._replace(bias=bias, drift=drawn.drift[layout.senses])
        return self._errors(sensors, ticks, truths, 0.0, None).mean_square

    def _sensors(self, layout: Layout) -> _Sensors:
        problem, points = self.problem, layout.points[layout.senses]
        inventory, sensors = problem.inventory, layout.take(layout.senses)
        noise, bias, drift = (
            inventory.means(f"sensing.{key}", sensors) for key in ("noise", "bias", "drift")
        )
        variance = noise**2 + inventory.variance("sensing.noise") + rounding_of(problem.scenario)
        stencil = interpolation_weights(problem.environment.site, points)
        silent = np.zeros(len(points))
        if replay := problem.inputs.replay:
            gaps, places = KDTree(replay.nodes.positions).query(points)
            stencil = InterpolationWeights(places[:, None], np.ones((len(points), 1)))
            silent[gaps > SAME_PLACE] = np.nan
        kriging = Kriging(self.under_prior.prior, points, variance)
        return _Sensors(kriging, stencil, variance, bias + silent, drift)

    def _errors(
        self,
        sensors: _Sensors,
        ticks: Ints,
        truths: Floats,
        offsets: float,
        correlation: Floats | None,
    ) -> ErrorMap:
        """Map `truths`, and add what the noise, unknown `offsets` and a random field do."""
        kriging, count = sensors.kriging, len(sensors.noise)
        points, prior = _scored_points(self.problem)[self.scored], kriging.model
        readings = _read(sensors.stencil, truths) + _offsets(sensors, ticks)
        known = ~np.isnan(truths[:, self.scored])
        counts = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
        # A reading of 1 above the mean at one sensor gives that sensor's kriging weights.
        units = np.where(np.isnan(sensors.bias), np.nan, np.eye(count)) + kriging.trend
        estimates = new_estimator(kriging).replay(ticks / TICKS_PER_SECOND, readings)
        pieces = Posterior.stack([kriging.condition(units), estimates]).mean_in_chunks(points)
        covariance = np.diag(sensors.noise + offsets)
        if correlation is not None:
            corners = self._covariance(correlation, sensors.stencil, sensors.stencil.cells.ravel())
            covariance += (corners.reshape(count, count, 4) * sensors.stencil.weights).sum(axis=2)
        squares, shares = np.empty(len(points)), counts.sum(axis=0)
        for some, maps in pieces:
            cells, weights = self.scored[some], maps[:count] - prior.trend(points[some])
            missed = np.nan_to_num(maps[count:] - truths[:, cells]) ** 2 * counts[:, some]
            squares[some] = missed.sum(axis=0) / np.maximum(shares[some], 1e-300)
            spread = covariance @ weights
            if correlation is not None:
                spread -= 2 * self._covariance(correlation, sensors.stencil, cells)
                squares[some] += self._variance
            squares[some] += (spread * weights).sum(axis=0)
        return ErrorMap(np.maximum(squares, 0), shares / shares.sum())

    @cached_property
    def _indices(self) -> Ints:
        """The row and the column of each cell."""
        return np.array(np.nonzero(self.problem.environment.site.inside))

    @property
    def _variance(self) -> float:
        return getattr(self.problem.scenario.sections.field, "sd", 0.0) ** 2

    def _covariance(
        self, correlation: Floats, stencil: InterpolationWeights, cells: Ints
    ) -> Floats:
        """Return the random field's covariance between sensors and cells, (sensors, cells)."""
        rows, columns = self._indices
        found = np.zeros((len(stencil.cells), len(cells)))
        for corner, share in zip(stencil.cells.T, stencil.weights.T, strict=True):
            up, across = (np.abs(axis[corner, None] - axis[cells]) for axis in (rows, columns))
            found += share[:, None] * correlation[up, across]
        return self._variance * found


def _scored_points(problem: DesignProblem) -> Floats:
    return (
        problem.inputs.replay.nodes.positions
        if problem.inputs.replay
        else problem.environment.site.centres
    )


def _sample(count: int, most: int) -> Ints:
    """Return one index from each of `most` equal parts. Even steps could keep time with a day."""
    if count <= most:
        return np.arange(count)
    bounds = np.linspace(0, count, most + 1).astype(np.int64)
    return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])


def _days(ticks: Ints) -> Floats:
    return ticks / TICKS_PER_SECOND / DAY


def _read(stencil: InterpolationWeights, truths: Floats) -> Floats:
    return (truths[:, stencil.cells] * stencil.weights).sum(axis=2)


def _offsets(sensors: _Sensors, ticks: Ints) -> Floats:
    return sensors.bias + sensors.drift * _days(ticks)[:, None]


def _unknown_offsets(problem: DesignProblem, ticks: Ints) -> float:
    """Return the variance of a bias and a drift that are drawn for each sensor."""
    bias, drift = map(problem.inventory.variance, ("sensing.bias", "sensing.drift"))
    return bias + drift * float(np.mean(_days(ticks) ** 2))
