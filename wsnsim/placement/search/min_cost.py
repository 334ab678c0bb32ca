"""The search for the cheapest layout that reaches an error."""

import math

import numpy as np

from wsnsim._core import limits
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, round_up
from wsnsim._core.progress import Progress
from wsnsim.placement.grids import plain_grid
from wsnsim.placement.layout import Layout
from wsnsim.placement.reachability import UnreachableRegion
from wsnsim.placement.search.feasibility import find_feasible, relay_backbone
from wsnsim.placement.search.greedy import Budget
from wsnsim.placement.search.planner import GLANCE, Planner, Trial

_MANY = 30
"""Past so many sensors, the errors so far show whether the target is anywhere near."""


class OutOfReach(InputError):
    """No layout was found to reach an error."""

    nearest: Layout


class MinCostSearch:
    """Finds the fewest sensors by quick trials, then tries harder for anything cheaper."""

    def __init__(self, planner: Planner, target: float, effort: float, progress: Progress) -> None:
        self._planner, self._target, self._effort = planner, target, effort
        self._progress, self._trials = progress, list[Trial]()
        self._request = f"--target-error {target:g}"
        self._least = 0 if planner.constraints.fixed.senses.any() else 1
        self._relay_cost = planner.constraints.relay_cost
        self._done, self._checked = 0.0, False

    def cheapest(self) -> Trial:
        planner = self._planner
        if planner.constraints.relays:
            self._count(math.inf)
            used = self._best().draft.relays if self._met() else 1
            for relays in sorted({used // 2, used // 5, 0} - {used}, reverse=True):
                self._count(relays)
        else:
            self._count(0)
        if not self._trials:
            raise planner.refusal(planner.quota(min(1, planner.most)), self._request)
        if not self._met():
            nearest = min(self._trials, key=lambda trial: trial.error)
            self._try(planner.quota(nearest.draft.sensors), self._effort / 2, nearest)
        if not self._met():
            nearest = min(self._trials, key=lambda trial: trial.error)
            means = counted(nearest.draft.sensors, "sensor")
            refused = OutOfReach(self._beyond(nearest.error, means))
            refused.nearest = planner.plan(nearest).layout
            raise refused
        for _ in range(20):
            if not self._undercut(self._best()):
                break
        best = self._best()
        self._try(Budget(best.draft.sensors, best.draft.relays), self._effort / 4, best)
        return self._best()

    def _check_target(self) -> None:
        """Refuse a target that as many sensors as a plan may have would miss."""
        planner, ground, self._checked = self._planner, self._planner.ground, True
        if not ground.free and len(ground.places) <= planner.most:
            return
        grid, stranded = plain_grid(ground, planner.most), self._stranded()
        if stranded:
            grid = grid.without(np.flatnonzero(stranded.has(grid.points)))
        error = planner.error(grid)
        if error > self._target and stranded and not ground.spacing:
            raise InputError(self._beyond(error, f"a grid of {counted(grid.sensors, 'sensor')}"))
        if error > self._target and not ground.spacing:
            raise InputError(
                f"{self._request} is out of reach: the limit for a plan is "
                f"{limits.PLANNED_NODES:,} nodes, and a grid of so many has an error of "
                f"{round_up(error):g}; ask for that or more"
            )

    def _stranded(self) -> UnreachableRegion:
        ground, nearest = self._planner.ground, min(self._trials, key=lambda trial: trial.error)
        return UnreachableRegion(ground, ground.nodes(nearest.draft))

    def _beyond(self, error: float, means: str) -> str:
        constraints = self._planner.constraints
        blocks = [
            *(["design.candidates"] if constraints.candidates is not None else []),
            *(["design.no_mount"] if constraints.no_mount else []),
            *([f"design.spacing = {constraints.spacing:g} m"] if constraints.spacing else []),
            constraints.links.setting,
        ]
        stranded = self._stranded()
        gap = f". Also, {stranded.cause}; {stranded.remedy}" if stranded else ""
        return (
            f"{self._request} is out of reach with {' and '.join(blocks)}: the least error "
            f"found is {round_up(error):g}, from {means}; ask for that or more{gap}"
        )

    def _count(self, relays: float) -> None:
        """Close in on the fewest sensors that meet the target with at most so many relays."""
        planner = self._planner
        frame = relay_backbone(planner.ground, 0)
        if frame is None:
            return
        fewest = max(self._least, frame.relays - planner.quota(0, relays).relays)
        low, high, last = fewest - 1, planner.most + 1, None
        if self._met():
            high = min(high, math.ceil(self._cost(self._best())))
        sensors, errors = (self._best().draft.sensors if self._met() else fewest), {}
        while high - low > 1:
            sensors = min(max(sensors, low + 1), high - 1)
            quota = planner.quota(sensors, relays)
            trial = self._try(quota, self._effort * GLANCE, last)
            if trial is None:
                room = find_feasible(planner.ground, quota)
                # Too many to fit, or too few to hold together.
                if room is not None and room.sensors > low:
                    high = min(sensors, room.sensors + 1)
                else:
                    low, sensors = sensors, 2 * sensors
                continue
            last, errors[sensors] = trial, trial.error
            low, high = (low, sensors) if trial.error <= self._target else (sensors, high)
            guess = self._guess(errors)
            if guess > planner.most and sensors > _MANY and not self._checked:
                self._check_target()
            sensors = min(max(guess, sensors // 3), 3 * sensors + 1)

    def _guess(self, errors: dict[int, float]) -> int:
        """Return the count that meets the target, if the error goes as a power of it."""
        (before, larger), (count, error) = ([(0, math.inf), *errors.items()])[-2:]
        power = 0.5
        if before and count and larger and error:
            power = max(math.log(larger / error) / math.log(count / before), 1e-3)
        growth = math.log(max(error, 1e-300) / self._target) / power
        return math.ceil(max(count, 1) * math.exp(min(growth, 20)))

    def _undercut(self, best: Trial) -> bool:
        """Try the nearest quotas that cost less, and say whether one met the target."""
        planner, cost, sensors = self._planner, self._cost(best), best.draft.sensors
        counts = (
            (sensors - 1, sensors, sensors + 1) if planner.constraints.relays else [sensors - 1]
        )
        for count in counts:
            spare = cost - count - 1e-9
            if spare > 0 and self._least <= count <= planner.most:
                relays = spare // self._relay_cost if self._relay_cost else math.inf
                self._try(planner.quota(count, relays), self._effort * 0.6 / len(counts), best)
                if self._cost(self._best()) < cost:
                    return True
        return False

    def _try(self, quota: Budget, effort: float, start: Trial | None) -> Trial | None:
        # The number of trials is not known, so each takes a share of what is left of the bar.
        done, share = self._done, (1 - self._done) * min(effort / self._effort, 0.5)
        self._done += share
        trial = self._planner.trial(
            quota, effort, start, lambda fraction: self._progress(done + share * fraction)
        )
        if trial is not None:
            self._trials.append(trial)
        return trial

    def _cost(self, trial: Trial) -> float:
        return trial.draft.sensors + self._relay_cost * trial.draft.relays

    def _met(self) -> list[Trial]:
        return [trial for trial in self._trials if trial.error <= self._target]

    def _best(self) -> Trial:
        return min(self._met(), key=lambda trial: (round(self._cost(trial), 9), trial.error))
