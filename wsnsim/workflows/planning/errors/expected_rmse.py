"""The error that runs of a layout give, as the root mean square over time and many fields.

It is worked out for *fresh readings*, which reach the map at once: from the GMRF, the heat
sources, the daily cycle, and the sensors' noise, bias and drift. Where the nodes have a Kalman
filter, the noise and the sources reach the map only through it, and `filter_errors` has their part.

What late and lost readings add is measured in trial runs, each against the fresh readings of its
own field: its `control`. The field's randomness cancels in that difference, so a few runs do.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.settings import LARGEST
from wsnsim._core.time_text import DAY
from wsnsim.engine.config import SimulationConfig
from wsnsim.field.gmrf import LatticeCovariance
from wsnsim.field.interpolator import values_at
from wsnsim.field.kriging import Kriging, Posterior
from wsnsim.field.sensing.thermometers import Thermometers
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.distance import SAME_PLACE
from wsnsim.geometry.interpolation import InterpolationWeights, interpolation_weights
from wsnsim.placement.constraints import Layout
from wsnsim.placement.objectives.kriging_variance import KrigingVariance, Trend
from wsnsim.placement.objectives.objective import Surrogate, Targets
from wsnsim.results.runs.summary import warm_up
from wsnsim.workflows.planning.errors.filter_errors import Filtered, FilterErrors
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.problem import DesignProblem, rounding_variance

_MOST_TIMES, _MOST_VALUES = 1_000, 10_000_000
_FILTERED_TIMES = 16
_LOSS_POINTS, _LOSS_TIMES = 2_000, 200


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
    interpolation: InterpolationWeights
    """Of the truth, or if that is made up, of one layer."""
    bias: Floats
    drift: Floats
    """The known part of both. In a replay, a sensor without a log has a bias of NaN."""
    filtered: Filtered | None


@dataclass(frozen=True, eq=False)
class ExpectedRmse:
    """Judges a layout by its runs, and lets `kriging_variance` lead the search."""

    problem: DesignProblem
    kriging_variance: KrigingVariance
    filter_errors: FilterErrors
    ticks: Ints
    truths: Floats
    """At the `ticks`, shape (ticks, values): the part of the truth that is known in advance."""
    gmrf: LatticeCovariance | None
    """Of the truth's random part."""
    scored: Ints
    """Those of the truth's values at which errors are taken."""
    targets: tuple[Targets, Ints] | None
    """The problem's targets and their indices in `scored`, if a run scores them all."""
    network_error: float = 0.0
    """What late and lost readings add to the mean square."""

    @classmethod
    def of(cls, problem: DesignProblem, ticks: Ints) -> "ExpectedRmse":
        """Prepare for any layout of a problem, whose runs are scored at `ticks`."""
        assert problem.prior is not None
        site, field = problem.environment.site, problem.scenario.sections.field
        points, gmrf, trend = _scored_points(problem), None, None
        ticks = ticks[
            spread_sample(len(ticks), min(_MOST_TIMES, max(5, _MOST_VALUES // len(points))))
        ]
        truths = _truths(problem, ticks)
        if isinstance(field, GmrfField):
            gmrf = LatticeCovariance(site, field.sd, field.correlation_length)
            trend = None if problem.prior.sources else Trend.of(site, truths, problem.prior)
        filter_errors = FilterErrors.of(problem)
        prior = filter_errors.for_the_search(ticks)
        keys, offsets = problem.scenario.sections.design, _unknown_offsets(problem, ticks)
        kriging_variance = KrigingVariance(
            prior, problem.targets, problem.noise, keys.objective, trend, offsets
        )
        distances, nearest = KDTree(points).query(problem.targets.points)
        read, targets = np.isfinite(truths[:, nearest]).sum(axis=0) > 0, None
        if distances.max() <= SAME_PLACE and read.any():
            targets = problem.targets.take(read), nearest[read]
        scored = np.arange(len(points))
        return cls(problem, kriging_variance, filter_errors, ticks, truths, gmrf, scored, targets)

    @classmethod
    def of_plan(cls, planned: PlannedScenario) -> "ExpectedRmse":
        """Prepare for any layout whose runs are scored when those of this plan are."""
        ticks = planned.deployment.config.schedule.scores
        return cls.of(planned.problem, ticks[ticks >= warm_up(ticks[-1])])

    @property
    def noise(self) -> float:
        return self.kriging_variance.noise

    def surrogates(self, fixed: Layout, sensors: int) -> tuple[Surrogate, Surrogate]:
        return self.kriging_variance.surrogates(fixed, sensors)

    def error(self, layout: Layout) -> float:
        if self.targets is None or not layout.senses.any():
            return self.kriging_variance.error(layout)
        return self.score(layout, self.fresh_errors(layout).plus(self.network_error))

    def score(self, layout: Layout, errors: ErrorMap) -> float:
        """Return the objective's value for a layout with these errors."""
        targets, squares = self.at_targets(layout, errors)
        return targets.error(squares, self.kriging_variance.objective)

    def at_targets(self, layout: Layout, errors: ErrorMap) -> tuple[Targets, Floats]:
        """Return the targets and their mean squares, which are the prior's if runs lack them."""
        if self.targets is None:
            return self.kriging_variance.targets, self.kriging_variance.mean_squares(layout)
        targets, indices = self.targets
        if self.kriging_variance.objective == "mean":
            weights = targets.weights * errors.shares[indices]
            targets = replace(targets, weights=weights / weights.sum())
        return targets, errors.squares[indices]

    def fresh_errors(self, layout: Layout) -> ErrorMap:
        sensors = self._sensors(layout)
        return self._errors(sensors, self._read(sensors), self.kriging_variance.offsets)

    def at_cells(self, layout: Layout, errors: ErrorMap) -> Floats:
        """Return the error at each cell. A replay has none there, and gives kriging's own."""
        if self.problem.inputs.replay:
            return self.kriging_variance.deviation(layout, self.problem.environment.site.centres)
        return np.sqrt(errors.squares)

    def control(self, layout: Layout) -> Callable[[SimulationConfig, Ints], float]:
        """Return the mean square error that a run's field, biases and drifts alone give at ticks.

        Its mean over seeds is that of `fresh_errors`, whatever else happens in the runs.
        """
        planned, problem = self._sensors(layout), self.problem
        cells, own = _scored_points(problem), planned.kriging.points

        def mean_square(config: SimulationConfig, ticks: Ints) -> float:
            drawn = config.sensing
            assert isinstance(drawn, Thermometers)
            bias = np.where(np.isnan(planned.bias), np.nan, drawn.bias[layout.senses])
            sensors = planned._replace(bias=bias, drift=drawn.drift[layout.senses])
            points = np.vstack([cells, own]) if problem.environment.keyframes_at else None
            truths, at_own = np.hsplit(_truths(problem, ticks, config.seed, points), [len(cells)])
            run = replace(self, ticks=ticks, truths=truths, gmrf=None)
            return run._errors(sensors, run._read(sensors, at_own), 0).mean_square

        return mean_square

    def estimate_losses(self, layout: Layout, lost: Bools) -> Floats:
        """Estimate the score without the sensors in each row of `lost`, with no new kriging system.

        With the readings' precision Q and the weights w, losing the sensors S takes
        w_Sᵀ Q_SS⁻¹ (Q y)_S off an estimate (Dubrule, 1983).
        """
        quick = self.subsample(_LOSS_POINTS, _LOSS_TIMES)
        targets = quick.targets[0] if quick.targets else quick.kriging_variance.targets
        points, kriging = targets.points, self.kriging_variance.kriging_for(layout)
        system = kriging.system(np.ones(len(kriging.points), bool))
        weights = system.weights(kriging.model.covariance(points, kriging.points))
        # `moments` has the mean products of Q y, and `cross` those of Q y and the map's error.
        is_random = bool(self.gmrf or not quick.targets)
        squares = is_random * self.kriging_variance.deviation(layout, points) ** 2
        moments, cross = is_random * system.precision, np.zeros(weights.shape)
        if quick.targets and not self.filter_errors.prior.sources:
            known = kriging.condition(quick._read(quick._sensors(layout)))
            errors = np.nan_to_num(known.mean(points) - quick.truths[:, quick.scored])
            duals = known.dual_weights[:, :-1]
            squares += np.mean(errors**2, axis=0)
            moments += duals.T @ duals / len(duals)
            cross = duals.T @ errors / len(duals)

        def score(rows: Ints) -> float:
            if len(rows) == len(weights):
                return math.inf
            block = np.ix_(rows, rows)
            shares = np.linalg.solve(system.precision[block], weights[rows])
            added = (shares * (moments[block] @ shares - 2 * cross[rows])).sum(axis=0)
            return targets.error(np.maximum(squares + added, 0), self.kriging_variance.objective)

        return np.array([score(np.flatnonzero(row)) for row in lost])

    def subsample(self, points: int, times: int) -> "ExpectedRmse":
        """Return a quicker objective, from a sample of the targets and of the times."""
        some = spread_sample(len(self.ticks), times)
        quick = replace(self, ticks=self.ticks[some], truths=self.truths[some])
        targets = self.targets[0] if self.targets else self.kriging_variance.targets
        targets = targets.take(kept := spread_sample(len(targets.points), points))
        if self.targets is None:
            return replace(quick, kriging_variance=replace(self.kriging_variance, targets=targets))
        return replace(quick, scored=self.targets[1][kept], targets=(targets, np.arange(len(kept))))

    def _sensors(self, layout: Layout) -> _Sensors:
        problem, points = self.problem, layout.points[layout.senses]
        inventory, sensors = problem.inventory, layout.take(layout.senses)
        keys = "sensing.noise", "sensing.bias", "sensing.drift"
        noise, bias, drift = (inventory.means(key, sensors) for key in keys)
        variance = noise**2 + inventory.variance("sensing.noise")
        variance += rounding_variance(problem.scenario)
        site = problem.environment.site
        interpolation = interpolation_weights(
            site.flat if problem.environment.keyframes_at else site, points
        )
        if replay := problem.inputs.replay:
            distances, places = KDTree(replay.nodes.positions).query(points)
            interpolation = InterpolationWeights(places[:, None], np.ones((len(points), 1)))
            bias = np.where(distances > SAME_PLACE, np.nan, bias)
        kriging = Kriging(self.filter_errors.prior, points, variance)
        times = self.ticks[spread_sample(len(self.ticks), _FILTERED_TIMES)] / TICKS_PER_SECOND
        filtered = self.filter_errors.run(kriging, len(layout.points), times)
        kriging = filtered.kriging if filtered else kriging
        return _Sensors(kriging, interpolation, bias, drift, filtered)

    def _read(self, sensors: _Sensors, truths: Floats | None = None) -> Floats:
        """Return the readings without their noise, shape (ticks, sensors).

        Where the cells do not give the truth at the sensors, `truths` may have it.
        """
        if not self.problem.environment.keyframes_at:
            cells, weights = sensors.interpolation
            truths = (self.truths[:, cells] * weights).sum(axis=2)
        elif truths is None:
            truths = _truths(self.problem, self.ticks, points=sensors.kriging.points)
        return truths + sensors.bias + sensors.drift * _days(self.ticks)[:, None]

    def _beyond_the_plan(self, first: Floats, second: Floats) -> Floats | float:
        """Return what heights and walls multiply the truth's covariance by."""
        environment, field = self.problem.environment, self.problem.scenario.sections.field
        if not (environment.keyframes_at and isinstance(field, GmrfField)):
            return 1.0
        length = field.vertical_length or field.correlation_length
        model = replace(field.model, sd=1.0, vertical_length=length, rooms=environment.rooms)
        return replace(model, correlation_length=LARGEST).covariance(first, second)

    def _errors(self, sensors: _Sensors, readings: Floats, offsets: float) -> ErrorMap:
        """Map the truths, and add the errors from the noise, unknown `offsets` and the GMRF."""
        kriging, interpolation, count = sensors.kriging, sensors.interpolation, len(sensors.bias)
        points, known = _scored_points(self.problem)[self.scored], ~np.isnan(self.truths)
        counts = known[:, self.scored] / np.maximum(known[:, self.scored].sum(axis=1), 1)[:, None]
        # A reading of 1 above the mean at one sensor gives that sensor's kriging weights.
        units = np.where(np.isnan(sensors.bias), np.nan, np.eye(count)) + kriging.trend
        strengths, moments = self.filter_errors.heat(self.ticks / TICKS_PER_SECOND), None
        if sensors.filtered:
            readings -= strengths @ kriging.model.source_shapes(kriging.points)
            moments = sensors.filtered.moments
        estimates = Posterior(kriging, readings, None if moments is None else strengths)
        posterior = Posterior.stack([kriging.condition(units), estimates])
        covariance = np.diag(kriging.noise + offsets)
        if self.gmrf:
            corners = self.gmrf.between(interpolation, interpolation.cells.ravel())
            in_plan = (corners.reshape(count, count, 4) * interpolation.weights).sum(axis=2)
            covariance += in_plan * self._beyond_the_plan(kriging.points, kriging.points)
        squares, shares = np.empty(len(points)), counts.sum(axis=0)
        for part, maps in posterior.mean_in_chunks(points):
            cells, weights = self.scored[part], maps[:count] - kriging.model.trend(points[part])
            biases = np.nan_to_num(maps[count:] - self.truths[:, cells]) ** 2 * counts[:, part]
            squares[part] = biases.sum(axis=0) / np.maximum(shares[part], 1e-300)
            # With the weights a, the error's variance is aᵀ K a − 2 aᵀ k + sd².
            terms = covariance @ weights
            if self.gmrf:
                in_plan = self.gmrf.between(interpolation, cells)
                terms -= 2 * in_plan * self._beyond_the_plan(kriging.points, points[part])
                squares[part] += self.gmrf.variance
            squares[part] += (terms * weights).sum(axis=0)
            if moments is not None:
                weights = np.vstack([weights, kriging.model.source_shapes(points[part])])
                squares[part] += (moments @ weights * weights).sum(axis=0)
        return ErrorMap(np.maximum(squares, 0), shares / shares.sum())


def _truths(
    problem: DesignProblem, ticks: Ints, seed: int | None = None, points: Floats | None = None
) -> Floats:
    """Return the truth at `ticks`.

    A made-up one is not clipped, has no random part without a `seed`, and can be had at `points`.
    Its sources switch as under the scenario's own seed, which is what the prior knows of them.
    """
    field, environment = problem.scenario.sections.field, problem.environment
    if not isinstance(field, GmrfField):
        return values_at(environment.keyframes, ticks)

    def values(seed: int, **changes: object) -> Floats:
        changed = field.model_copy(update={"limits": None, **changes})
        where = environment.site, seed, environment.rooms, points
        return values_at(
            lambda: changed.keyframes(*where, covariates=environment.covariates), ticks
        )

    own_seed, calm = problem.scenario.sections.seed, {"sd": 0.0, "correlation_time": None}
    if seed is None:
        return values(own_seed, **calm)
    level = dict.fromkeys(["gradient", "daily_amplitude", "yearly_amplitude"], 0.0)
    heat = values(own_seed, **calm, **level, covariates=None) - field.mean
    return values(seed, sources=()) + heat


def _scored_points(problem: DesignProblem) -> Floats:
    replay = problem.inputs.replay
    return replay.nodes.positions if replay else problem.environment.site.centres


def spread_sample(count: int, most: int, random: np.random.Generator | None = None) -> Ints:
    """Return one index from each of `most` equal parts. Even steps could alias a daily cycle."""
    if count <= most:
        return np.arange(count)
    bounds = np.linspace(0, count, most + 1).astype(np.int64)
    return (random or np.random.default_rng(0)).integers(bounds[:-1], bounds[1:])


def _days(ticks: Ints) -> Floats:
    return ticks / TICKS_PER_SECOND / DAY


def _unknown_offsets(problem: DesignProblem, ticks: Ints) -> float:
    """Return the variance of a bias and a drift that are drawn for each sensor."""
    bias, drift = map(problem.inventory.variance, ("sensing.bias", "sensing.drift"))
    return bias + drift * float(np.mean(_days(ticks) ** 2))
