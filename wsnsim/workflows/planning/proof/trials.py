"""Tries a plan out: in runs on other seeds, and in simulated builds of its network."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wsnsim._core.alarm import Excursion
from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import to_seconds, to_ticks
from wsnsim._core.errors import WsnsimError
from wsnsim._core.monitor import Monitor
from wsnsim._core.streams import Purpose, stream
from wsnsim._core.time_text import DAY
from wsnsim.engine.config import RecordSchedule
from wsnsim.engine.faults import FaultInterval
from wsnsim.engine.network import Network
from wsnsim.engine.simulation import simulate
from wsnsim.field.covariates import PlaceValues
from wsnsim.field.model import EmpiricalFieldModel
from wsnsim.field.truth import GmrfField
from wsnsim.results.runs.summary import warm_up
from wsnsim.scenario.build.deployment import Deployment, deploy
from wsnsim.scenario.build.inputs import Inputs
from wsnsim.workflows.planning.errors.expected_rmse import spread_sample
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.simulation.forecast import follows_the_field, round_time, settling_time
from wsnsim.workflows.simulation.running import build_result
from wsnsim.workflows.simulation.work import run_work

_RUN_WORK = 1.5e6
"""Of a run that is cut short."""
_WORTH_CUTTING = 3
"""A run is cut short only if it would be this many times as long."""
_FEWEST_SCORES, _MOST_SCORES = 16, 64
_METERED_ROUNDS = 50
"""After the start-up. One update more or less then moves a battery's life by 2% at the most."""
_LEAST_DEADLINES = 10
"""A trial with limits lasts for so many times `alarm.within`, or few excursions would be judged."""
_MOUNTING_STREAM = 1_000_000


class TrialFailed(WsnsimError):
    """A trial run did not come to its end."""


class Trial(NamedTuple):
    """What a run gave. Arrays are by node."""

    summary: dict[str, Any]
    warnings: list[str]
    """Those that could not be told before the run."""
    mean_square: float
    """Of the map after the warm-up, or under whole-field sensing the last ensemble error's square.
    It is NaN if no node estimates anything."""
    lifetimes: Floats
    sent: Ints
    reported: Floats
    delivered: Floats
    """Each node's readings. `delivered` is NaN if the protocol does not say whose arrive."""
    delivery: float | None
    """The share of readings that reach a base, or where none are sent that of messages."""
    counted: int
    """The readings or messages that this share was taken from."""
    excursions: list[Excursion]
    """Those that a base had to know of."""

    @property
    def lifetime(self) -> float:
        """The seconds until the first battery is empty, which may be infinite."""
        return float(np.fmin.reduce(self.lifetimes, initial=np.inf))


class Trials:
    """Runs of a plan, each for as much of its duration as is quick, and as long as it must be.

    Times are in ticks.
    """

    def __init__(self, planned: PlannedScenario) -> None:
        self.planned, deployment = planned, planned.deployment
        sections, scores = deployment.scenario.sections, deployment.config.schedule.scores
        per_second, per_score, at_start = run_work(deployment)
        settling = settling_time(deployment)
        metered = settling + _METERED_ROUNDS * round_time(deployment.config)
        seconds = max(_RUN_WORK / per_second, 2 * settling)
        if to_seconds(scores[-1]) * per_second <= _WORTH_CUTTING * _RUN_WORK:
            seconds = math.inf
        elif sections.alarm.has_limits or follows_the_field(deployment.config):
            # Excursions and changes keep hours, so part of a day would mislead.
            seconds = max(
                seconds, _LEAST_DEADLINES * sections.alarm.within * sections.alarm.has_limits
            )
            if cycle := _cycle(sections.field):
                seconds = cycle * max(seconds // cycle, math.ceil(2 * settling / cycle))
        self._whole = whole = int(scores[-1])
        self._scored_end = whole if seconds >= to_seconds(whole) else to_ticks(seconds)
        self.end = max(self._scored_end, to_ticks(metered) if sections.design.lifetime else 0)
        self._settled = to_ticks(settling)
        if self.end < min(2 * self._settled, to_ticks(metered)):
            self._settled = 0
        self.scores = scores[(warm_up(whole) <= scores) & (scores <= self._scored_end)]
        """The times at which the error counts. A trial takes a sample of them."""
        if self.is_cut_short and len(self.scores) < _FEWEST_SCORES:
            first = min(warm_up(whole), self._scored_end // 2)
            self.scores = np.unique(np.linspace(first, self._scored_end, _FEWEST_SCORES, dtype=int))
        work = at_start + to_seconds(self.end) * per_second
        affordable = max(int(max(work, _RUN_WORK / 4) / 3 / per_score), _FEWEST_SCORES)
        self._scores_taken = min(affordable, _MOST_SCORES, len(self.scores))
        self.work = work + self._scores_taken * per_score
        """Of one run."""

    @property
    def seconds(self) -> float:
        """About how long one run takes."""
        return self.work / 1e6

    @property
    def is_cut_short(self) -> bool:
        return self._scored_end < self._whole

    def prepare(self, seed: int, failed: int | None = None) -> tuple[Deployment, Ints]:
        """Return a run of a new build, without the node `failed`, and the times that it scores."""
        scenario, random = self.planned.deployment.scenario, stream(seed, Purpose.PLACEMENT, 1)
        deployment = deploy(scenario.with_keys({"seed": seed}), self._build(seed))
        ticks = self.scores[spread_sample(len(self.scores), self._scores_taken, random)]
        ends, faults = np.unique([0, self.end]), deployment.config.faults
        if failed is not None:
            failure = FaultInterval(np.array([failed]), 0, None, 0.0)
            faults = replace(faults, outages=(*faults.outages, failure))
        schedule = RecordSchedule(ends, ends, np.union1d(ticks, ends), ())
        config = replace(deployment.config, schedule=schedule, faults=faults)
        return replace(deployment, config=config), ticks

    def run(self, deployment: Deployment, ticks: Ints, monitor: Monitor) -> Trial:
        """Run what `prepare` gave. Raise `Cancelled` or `TrialFailed` unless it is completed."""
        counts: list[Floats] = []

        def settle(network: Network) -> None:
            counts.append(_count_readings(network))
            for node in range(len(network.on)) if self._settled else ():
                network.meter.settle(node)

        visits = (self._settled, settle), (self.end, lambda at: counts.append(_count_readings(at)))
        try:
            recording = simulate(deployment.config, monitor=monitor, visits=visits)
            if recording.failure:
                raise recording.failure
            summary = build_result(deployment, recording).summary
        except Exception as error:  # a user's protocol may raise anything
            raise TrialFailed(
                f"a trial run failed ({error}), so the plan is not verified"
            ) from None
        monitor.checkpoint(1.0)
        if summary["stop_reason"] != "completed":
            raise TrialFailed(f"in a trial run, {summary['stop_detail']}")
        squares = np.array([recording.mean_squares[tick] for tick in ticks.tolist()])
        if deployment.config.facts.kriging is None:
            squares = recording.records.ensemble_error[-1:] ** 2
        known = squares[~np.isnan(squares)]
        reported, arrived, delivered = self._over_the_duration(*counts)
        delivery, counted = summary["link_delivery_ratio"], summary["messages_sent"]
        if reported.any():
            delivery, counted = min(arrived.sum() / reported.sum(), 1), summary["readings_reported"]
        return Trial(
            summary,
            summary["warnings"][len(deployment.metadata.warnings) :],
            float(known.mean()) if len(known) else math.nan,
            recording.lifetimes,
            recording.traffic.sent,
            reported,
            delivered if delivered.any() or not arrived.any() else delivered + np.nan,
            delivery,
            counted,
            recording.alarms.judged if recording.alarms else [],
        )

    def _over_the_duration(self, early: Floats, last: Floats) -> Floats:
        """Return counts for the scenario's duration, in which the start-up has its due share."""
        if self.end == self._whole or not self._settled:
            return last
        span = max(self._whole, 2 * self._settled) - self._settled
        return early + (last - early) * span / (self.end - self._settled)

    def _build(self, seed: int) -> Inputs:
        """Return the inputs with each node off by up to its tolerance, though still in the site."""
        planned, inputs, prior = self.planned, self.planned.inputs, self.planned.problem.prior
        has_columns = prior and any(isinstance(each.at, PlaceValues) for each in prior.covariates)
        if inputs.replay or has_columns or isinstance(prior, EmpiricalFieldModel):
            return inputs  # what is known of a place would be lost beside it
        assert inputs.nodes is not None
        random, nodes = stream(seed, Purpose.PLACEMENT, _MOUNTING_STREAM), planned.layout.ends
        points = planned.problem.constraints.links.mount(nodes, random).points
        inside = planned.problem.environment.site.covers(points)[:, None]
        nodes_built = replace(inputs.nodes, points=np.where(inside, points, nodes.points))
        return replace(inputs, nodes=nodes_built)


def _cycle(field: object) -> float:
    """Return the seconds, up to a week, after which a field does much the same again, or 0."""
    if not isinstance(field, GmrfField):
        return DAY
    periods = [DAY * bool(field.daily_amplitude), *(each.period or 0 for each in field.sources)]
    return max(period for period in periods if period <= 7 * DAY)


def _count_readings(network: Network) -> Floats:
    """Return by node the readings that it reported, that it received, and its own that arrived."""
    counts = [protocol.node.readings for protocol in network.protocols]
    rows = [each.reported for each in counts], [each.delivered for each in counts]
    return np.array([*rows, network.delivered_from], np.float64)


def share_connected(planned: PlannedScenario, sample: int, least: float = 0.0) -> float:
    """Return the share of some builds that are connected. Give up once it is below the `least`."""
    random = stream(planned.problem.scenario.sections.seed, Purpose.PLACEMENT, 2 + sample)
    links, run = planned.problem.constraints.links, planned.deployment.config.topology.links
    return links.share_connected(planned.layout.ends, random, run.wired, run.leaves, least)
