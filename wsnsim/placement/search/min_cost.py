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
from wsnsim.placement.search.planner import QUICK_EFFORT, Planner, Solution

_MANY = 30
"""Past so many sensors, the errors so far show whether the target is anywhere near."""


class OutOfReach(InputError):
    """No layout was found to reach an error."""

    nearest: Layout


class MinCostSearch:
    """Finds the fewest sensors by quick trials, then tries harder for anything cheaper."""

    def __init__(self, planner: Planner, target: float, effort: float, progress: Progress) -> None:
        self._planner, self._target, self._effort = planner, target, effort
        self._progress, self._solutions = progress, list[Solution]()
        self._request = f"--target-error {target:g}"
        self._least = 0 if planner.constraints.fixed.senses.any() else 1
        self._relay_cost = planner.constraints.relay_cost
        self._done, self._checked = 0.0, False

    def cheapest(self) -> Solution:
        planner = self._planner
        if planner.constraints.relays:
            self._count(math.inf)
            used = self._best().partial.relays if self._met() else 1
            for relays in sorted({used // 2, used // 5, 0} - {used}, reverse=True):
                self._count(relays)
        else:
            self._count(0)
        if not self._solutions:
            raise planner.explain_infeasible(planner.budget(min(1, planner.most)), self._request)
        if not self._met():
            nearest = min(self._solutions, key=lambda solution: solution.error)
            self._try(planner.budget(nearest.partial.sensors), self._effort / 2, nearest)
        if not self._met():
            nearest = min(self._solutions, key=lambda solution: solution.error)
            means = counted(nearest.partial.sensors, "sensor")
            refused = OutOfReach(self._beyond(nearest.error, means))
            refused.nearest = planner.plan(nearest).layout
            raise refused
        for _ in range(20):
            if not self._try_cheaper(self._best()):
                break
        best = self._best()
        self._try(Budget(best.partial.sensors, best.partial.relays), self._effort / 4, best)
        return self._best()

    def _check_target(self) -> None:
        """Refuse a target that as many sensors as a plan may have would miss."""
        planner, region, self._checked = self._planner, self._planner.region, True
        if not region.free and len(region.places) <= planner.most:
            return
        grid, unreachable = plain_grid(region, planner.most), self._unreachable()
        if unreachable:
            grid = grid.without(np.flatnonzero(unreachable.has(grid.points)))
        error = planner.error(grid)
        if error > self._target and unreachable and not region.spacing:
            raise InputError(self._beyond(error, f"a grid of {counted(grid.sensors, 'sensor')}"))
        if error > self._target and not region.spacing:
            raise InputError(
                f"{self._request} is out of reach: the limit for a plan is "
                f"{limits.PLANNED_NODES:,} nodes, and a grid of so many has an error of "
                f"{round_up(error):g}; ask for that or more"
            )

    def _unreachable(self) -> UnreachableRegion:
        region, nearest = (
            self._planner.region,
            min(self._solutions, key=lambda solution: solution.error),
        )
        return UnreachableRegion(region, region.nodes(nearest.partial))

    def _beyond(self, error: float, means: str) -> str:
        constraints = self._planner.constraints
        blocks = [
            *(["design.candidates"] if constraints.candidates is not None else []),
            *(["design.no_mount"] if constraints.no_mount else []),
            *([f"design.spacing = {constraints.spacing:g} m"] if constraints.spacing else []),
            constraints.links.setting,
        ]
        unreachable = self._unreachable()
        gap = f". Also, {unreachable.cause}; {unreachable.remedy}" if unreachable else ""
        return (
            f"{self._request} is out of reach with {' and '.join(blocks)}: the least error "
            f"found is {round_up(error):g}, from {means}; ask for that or more{gap}"
        )

    def _count(self, relays: float) -> None:
        """Close in on the fewest sensors that meet the target with at most so many relays."""
        planner = self._planner
        skeleton = relay_backbone(planner.region, 0)
        if skeleton is None:
            return
        fewest = max(self._least, skeleton.relays - planner.budget(0, relays).relays)
        low, high, last = fewest - 1, planner.most + 1, None
        if self._met():
            high = min(high, math.ceil(self._cost(self._best())))
        sensors, errors = (self._best().partial.sensors if self._met() else fewest), {}
        while high - low > 1:
            sensors = min(max(sensors, low + 1), high - 1)
            budget = planner.budget(sensors, relays)
            solution = self._try(budget, self._effort * QUICK_EFFORT, last)
            if solution is None:
                room = find_feasible(planner.region, budget)
                # Too many to fit, or too few to hold together.
                if room is not None and room.sensors > low:
                    high = min(sensors, room.sensors + 1)
                else:
                    low, sensors = sensors, 2 * sensors
                continue
            last, errors[sensors] = solution, solution.error
            low, high = (low, sensors) if solution.error <= self._target else (sensors, high)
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

    def _try_cheaper(self, best: Solution) -> bool:
        """Try the nearest quotas that cost less, and say whether one met the target."""
        planner, cost, sensors = self._planner, self._cost(best), best.partial.sensors
        counts = (
            (sensors - 1, sensors, sensors + 1) if planner.constraints.relays else [sensors - 1]
        )
        for count in counts:
            left = cost - count - 1e-9
            if left > 0 and self._least <= count <= planner.most:
                relays = left // self._relay_cost if self._relay_cost else math.inf
                self._try(planner.budget(count, relays), self._effort * 0.6 / len(counts), best)
                if self._cost(self._best()) < cost:
                    return True
        return False

    def _try(self, budget: Budget, effort: float, start: Solution | None) -> Solution | None:
        # The number of trials is not known, so each takes a share of what is left of the bar.
        done, share = self._done, (1 - self._done) * min(effort / self._effort, 0.5)
        self._done += share
        solution = self._planner.search(
            budget, effort, start, lambda fraction: self._progress(done + share * fraction)
        )
        if solution is not None:
            self._solutions.append(solution)
        return solution

    def _cost(self, solution: Solution) -> float:
        return solution.partial.sensors + self._relay_cost * solution.partial.relays

    def _met(self) -> list[Solution]:
        return [solution for solution in self._solutions if solution.error <= self._target]

    def _best(self) -> Solution:
        return min(
            self._met(), key=lambda solution: (round(self._cost(solution), 9), solution.error)
        )
