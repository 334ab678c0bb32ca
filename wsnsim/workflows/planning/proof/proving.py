"""Judges a plan by its requirements, in as many trial runs as it takes to tell.

The runs stop once every verdict is clear, or their work is spent. Each look at the verdicts is a
chance to be fooled, so there are only a few.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim._core.alarm import Excursion
from wsnsim._core.arrays import Floats
from wsnsim._core.errors import Cancelled
from wsnsim._core.format import round_up
from wsnsim._core.monitor import Monitor
from wsnsim._core.time_text import rough_time
from wsnsim.placement.objectives.objective import Objective
from wsnsim.workflows.planning.errors.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.proof.intervals import Interval
from wsnsim.workflows.planning.proof.one_failure import Losses, OneFailure, row_of_largest
from wsnsim.workflows.planning.proof.series import Series
from wsnsim.workflows.planning.proof.trials import TrialFailed, Trials
from wsnsim.workflows.planning.proof.verdict import Verdict

LOOKS = (3, 5, 8, 12, 18, 27, 40, 80, 160, 320)
"""The numbers of runs after which the verdicts are looked at."""
_SURVEY_WORK, _PROOF_WORK = 3e6, 30e6
"""Of a series at an effort of 1, without requirements and with them."""
_NEEDED, _NEEDED_FOR_DETECTION = (5, 4), (27, 10)
"""The runs that a verdict cannot do without, and how many times that work they may take.

Fewer often leave a sound detection unproven, and mending that costs many needless sensors.
"""
_MOST_SURVEY_RUNS, _MOST_PROOF_RUNS = 20, 40
_LONGEST_RUN, _PER_EFFORT = 10e6, 100e6
"""No run is made whose work is over the first, and the second for each unit of effort."""
_NEARLY_AS_BUSY = 0.8
_LEAST_SEEN = 10
"""So many nodes, those whose loss misses the most, are given an interval of the detection."""
_MOST_PLACES = 20
_SEEDS_APART = 2_000


@dataclass(frozen=True)
class Proof:
    """What trial runs say of a plan. Arrays are by the rows of its layout."""

    verdicts: tuple[Verdict, ...]
    intact: Series
    after_failures: tuple[Series, ...]
    one_failure: OneFailure | None
    """None without thermometers, or if the work was cancelled."""
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)

    @property
    def network_error(self) -> float:
        """What late and lost readings add to the mean square error."""
        return self.intact.network_error

    @property
    def lifetimes(self) -> Floats:
        """Each battery's shortest life in any run, in seconds."""
        return np.fmin.reduce(self._by_run("lifetimes"), initial=np.nan)

    @property
    def deliveries(self) -> Floats:
        """The share of each node's readings that reached a base, or NaN."""
        delivered, reported = (self._by_run(key).sum(axis=0) for key in ("delivered", "reported"))
        return delivered / np.where(reported > 0, reported, np.nan)

    @property
    def missed(self) -> tuple[Excursion, ...]:
        """The excursions that no base knew of in time."""
        series = self.intact, *self.after_failures
        return tuple(each for some in series for each in some.excursions if not each.in_time)

    def stored(self) -> dict[str, Any]:
        """Return its part of `verified` in design.json."""
        ids = self.intact.layout.ids
        weakest = {"first_to_die": self.lifetimes, "least_delivered": self.deliveries}
        rows = {key: row_of_largest(-values) for key, values in weakest.items()}
        missed = Counter(tuple(each.point.tolist()) for each in self.missed)
        return self.intact.stored() | {
            "requirements": [verdict.stored(ids) for verdict in self.verdicts],
            **{key: None if row is None else ids[row] for key, row in rows.items()},
            "missed_at": [[*point] for point, _ in missed.most_common(_MOST_PLACES)],
        }

    def _by_run(self, key: str) -> Floats:
        runs = (run for series in (self.intact, *self.after_failures) for run in series.runs)
        return np.reshape([getattr(run, key) for run in runs], (-1, len(self.intact.layout)))


def trial_seeds(planned: PlannedScenario, attempt: int) -> range:
    """Return the seeds of one attempt at a proof, from 0. No two attempts share any."""
    first = planned.problem.scenario.sections.seed + 1 + attempt * _SEEDS_APART
    return range(first, first + _SEEDS_APART // 2)


def most_runs(trials: Trials) -> int:
    """Return how many runs a series may have."""
    keys = trials.planned.deployment.scenario.sections.design
    effort = keys.effort
    if trials.work > _LONGEST_RUN + _PER_EFFORT * effort:
        return 0
    if keys.requirements:
        scale = max(effort, 1)  # a low effort is not to make a sound plan fail
        affordable = _PROOF_WORK / trials.work
        runs, overrun = _NEEDED_FOR_DETECTION if keys.detection else _NEEDED
        needed = min(runs, overrun * affordable)
        most = max(min(affordable, _MOST_PROOF_RUNS), needed, LOOKS[0])
        return min(int(most * scale), _SEEDS_APART // 2)
    fewest = 3 if 3 * trials.work < 2 * _SURVEY_WORK else 2
    return min(max(int(_SURVEY_WORK * max(effort, 1) / trials.work), fewest), _MOST_SURVEY_RUNS)


def usual_runs(trials: Trials) -> int:
    """Return how many runs to expect. Without requirements, more are made only for precision."""
    keys, most = trials.planned.deployment.scenario.sections.design, most_runs(trials)
    usual = max(int(_SURVEY_WORK * keys.effort / trials.work), LOOKS[0])
    return most if keys.requirements else min(usual, most)


def measure_network(planned: PlannedScenario, objective: ExpectedRmse, monitor: Monitor) -> float:
    """Return what late and lost readings add to the mean square, on seeds that no proof uses."""
    series, first = Series(Trials(planned), objective), trial_seeds(planned, 0).stop
    most = min(most_runs(series.trials), _MOST_SURVEY_RUNS)
    with suppress(TrialFailed):
        for done in range(most):
            series.add_run(first + done, monitor.part(done / most, (done + 1) / most, quiet=True))
            if done and series.knows_error:
                break
    return series.network_error


def prove(planned: PlannedScenario, objective: Objective, seeds: range, monitor: Monitor) -> Proof:
    """Run a plan on some of the `seeds`, and judge it. If cancelled, judge the runs so far."""
    return _Prover(planned, objective, seeds).prove(monitor)


class _Prover:
    """Makes the series of runs with all nodes, and if the plan is to be robust, the others."""

    def __init__(self, planned: PlannedScenario, objective: Objective, seeds: range) -> None:
        self._objective = objective
        self._required = planned.deployment.scenario.sections.design.requirements
        """By name, which is also that of the method of `Series` that gives the figure."""
        self._trials, self._losses = Trials(planned), Losses(planned)
        self._seeds = seeds[: most_runs(self._trials)]
        self._intact, self._failures = Series(self._trials, objective), dict[int, Series]()
        self._one_failure: OneFailure | None = None
        self._obstacle = None if self._seeds else _too_long(self._trials)
        """Why nothing can be judged. The runs that came to their end would flatter a plan."""
        candidates = self._losses.nodes.tolist() if planned.problem.constraints.robust else []
        self._worst = dict.fromkeys(self._required, candidates[0]) if candidates else {}
        """For each requirement that must outlast a failure, the node whose loss is the worst."""

    def prove(self, monitor: Monitor) -> Proof:
        with suppress(Cancelled):
            self._extend(self._intact, monitor.next_part(1, 0.7 * bool(self._worst)))
            self._find_one_failure()
            nodes = self._choose_failures() if self._worst and not self._obstacle else []
            for done, node in enumerate(nodes, 1):
                series = Series(self._trials, self._objective, node, self._losses.lost[node])
                self._failures[node] = series
                self._extend(series, monitor.next_part(1, len(nodes) - done))
        verdicts = [self._judge(name, self._intact) for name in self._required]
        verdicts += map(self._judge_failures, self._worst)
        late = [f"in a trial run, {text}" for run in self._intact.runs for text in run.warnings]
        warnings = [self._obstacle] if self._obstacle else late[:1]
        failures = self._failures.values()
        return Proof(tuple(verdicts), self._intact, tuple(failures), self._one_failure, warnings)

    def _extend(self, series: Series, monitor: Monitor) -> None:
        count = len(self._seeds)
        for done, seed in enumerate(self._seeds, 1):
            monitor.checkpoint((done - 1) / count)
            try:
                series.add_run(seed, monitor.part((done - 1) / count, done / count, quiet=True))
            except TrialFailed as failure:
                self._obstacle = str(failure)
            if self._obstacle or self._is_enough(series):
                return

    def _is_enough(self, series: Series) -> bool:
        """Say whether a series has settled all that it is for."""
        if not self._required:
            return len(series.runs) >= usual_runs(self._trials) and series.knows_error
        if len(series.runs) not in LOOKS:
            return False
        if series.failed is not None:
            names = [name for name, node in self._worst.items() if node == series.failed]
            return all(
                self._judge(name, series).is_clear
                or (name == "detection" and self._foretold(series))
                for name in names
            )
        verdicts = [self._judge(name, series) for name in self._required]
        if "detection" in self._worst:
            verdicts.append(self._least_detection())
        is_precise = series.knows_lifetime if "lifetime" in self._required else True
        is_precise &= series.knows_error
        has_failed = any(verdict.is_refuted for verdict in verdicts)
        return all(verdict.is_clear for verdict in verdicts) and (is_precise or has_failed)

    def _find_one_failure(self) -> None:
        if isinstance(self._objective, ExpectedRmse):
            errors = self._losses.errors(self._objective, self._intact.network_error)
            self._one_failure = OneFailure(errors, self._losses.detections(self._intact.excursions))

    def _choose_failures(self) -> list[int]:
        """Find the worst node for each requirement, and return those nodes."""
        worst, losses, chosen = self._worst, self._losses, dict[str, int | None]()
        if self._one_failure and "error" in worst:
            chosen["error"] = self._one_failure.error_node
        if "detection" in worst:
            chosen["detection"] = self._least_detection().failed_node
        # The busiest node leaves the most load to others, and any that is nearly as busy will do.
        sent = np.sum([run.sent for run in self._intact.runs], axis=0)
        busiest = int(losses.nodes[sent[losses.nodes].argmax()])
        failing = (node for node in chosen.values() if node is not None)
        busy = next((k for k in failing if sent[k] >= _NEARLY_AS_BUSY * sent[busiest]), busiest)
        if (silenced := losses.lost[losses.nodes].sum(axis=1)).max() > 1:
            chosen["delivery"] = int(losses.nodes[silenced.argmax()])
        for name in worst:
            worst[name] = busy if (node := chosen.get(name)) is None else node
        return list(dict.fromkeys(worst.values()))

    def _least_detection(self) -> Verdict:
        """Return the worst verdict on the intact runs, with any one node's alarms left out."""
        losses, intact = self._losses, self._intact
        shares = losses.detections(intact.excursions)
        suspects = sorted(losses.nodes.tolist(), key=shares.__getitem__)[:_LEAST_SEEN]
        seen = {node: intact.count_detected(losses.lost[node]) for node in suspects}
        return _worst_of(self._verdict("detection", intact.detection_if(seen[k]), k) for k in seen)

    def _foretold(self, series: Series) -> list[int]:
        """Return what each intact run would have detected with a failure, if real ones bear it out.

        Both series have the same excursions, run by run. If the runs with the failure detect
        no fewer than the others foretell, then those stand in for the rest. Otherwise none do.
        """
        foretold = self._intact.count_detected(self._losses.lost[series.failed])
        real = series.count_detected()
        holds = LOOKS[0] <= len(real) <= len(foretold) and sum(real) >= sum(foretold[: len(real)])
        return real + foretold[len(real) :] if holds else []

    def _judge(self, name: str, series: Series) -> Verdict:
        if name == "detection" and series.failed is not None and (seen := self._foretold(series)):
            return self._verdict(name, self._intact.detection_if(seen), series.failed)
        return self._verdict(name, getattr(series, name)(), series.failed)

    def _judge_failures(self, name: str) -> Verdict:
        """Return the verdict of the runs without the worst node, unless others refute it."""
        if (node := self._worst[name]) not in self._failures:
            return self._verdict(name, None, node)
        verdicts = (self._judge(name, series) for series in self._failures.values())
        return _worst_of(each for each in verdicts if each.failed_node == node or each.is_refuted)

    def _verdict(self, name: str, interval: Interval | None, failed: int | None) -> Verdict:
        figures = interval._asdict() if interval and not self._obstacle else {}
        return Verdict(name, self._required[name], failed_node=failed, **figures)


def _worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=lambda verdict: verdict.room)


def _too_long(trials: Trials) -> str:
    time = rough_time(trials.seconds)
    effort = round_up((trials.work - _LONGEST_RUN) / _PER_EFFORT, 1)
    return f"no trial run was made, as each takes {time}; set design.effort = {effort:g}"
