"""The search for the cheapest layout that reaches an error."""

import math

import numpy as np

from wsnsim._core import limits
from wsnsim._core.errors import Cancelled, InputError
from wsnsim._core.format import counted, round_up
from wsnsim._core.monitor import Monitor
from wsnsim.placement.baselines import plain_grid
from wsnsim.placement.constraints import require_valid
from wsnsim.placement.infeasibility import UnreachableRegion
from wsnsim.placement.layout import Layout
from wsnsim.placement.search.feasibility import find_feasible, relay_backbone
from wsnsim.placement.search.greedy import Budget
from wsnsim.placement.search.planner import QUICK_EFFORT, Planner, SearchResult

_MANY = 30
"""Past so many sensors, the errors so far show whether the target is anywhere near."""


class OutOfReach(InputError):
    """No layout was found to reach an error."""

    nearest: Layout


def cheapest_layout(
    planner: Planner, target: float, effort: float = 1.0, monitor: Monitor | None = None
) -> SearchResult:
    """Reach the `target` error at the least cost: new sensors + `relay_cost` × new relays.

    If cancelled, return the cheapest layout so far that reaches it.
    """
    search = _MinCostSearch(planner, target, effort, monitor or Monitor())
    try:
        search.run()
    except Cancelled:
        if not search.best:
            raise
    assert search.best
    require_valid(search.best.layout, planner.constraints)
    return search.best


class _MinCostSearch:
    """Finds the fewest sensors by quick searches, then tries harder for anything cheaper."""

    def __init__(self, planner: Planner, target: float, effort: float, monitor: Monitor) -> None:
        self._planner, self._target, self._effort, self._monitor = planner, target, effort, monitor
        self._request = f"`target_error` = {target:g}"
        self._least = 0 if planner.constraints.fixed.senses.any() else 1
        self._relay_cost, self._checked = planner.constraints.relay_cost, False
        self._cost, self._likely_sensors = planner.constraints.cost, _MANY
        self.best: SearchResult | None = None
        """The cheapest layout that reaches the target."""
        self._nearest: SearchResult | None = None
        """The layout of least error."""
        planner.region.track(monitor)

    def run(self) -> None:
        planner = self._planner
        self._bisect(math.inf)
        if planner.constraints.relays:
            used = self.best.partial.relays if self.best else 1
            for relays in sorted({used // 2, used // 5, 0} - {used}, reverse=True):
                self._bisect(relays)
        if not self._nearest:
            budget = planner.budget(min(1, planner.max_sensors))
            raise planner.explain_infeasible(budget, self._request)
        if not self.best:
            self._try(planner.budget(self._nearest.partial.sensors), 0.5, self._nearest)
        if not self.best:
            layout, error, partial = self._nearest
            refused = OutOfReach(self._out_of_reach(error, counted(partial.sensors, "sensor")))
            refused.nearest = layout
            raise refused
        for _ in range(20):
            if not self._try_cheaper(self.best):
                break
        self._try(Budget(self.best.partial.sensors, self.best.partial.relays), 0.25, self.best)

    def _check_target(self) -> None:
        """Refuse a target that as many sensors as a plan may have would miss."""
        planner, region, self._checked = self._planner, self._planner.region, True
        if not region.free and len(region.places) <= planner.max_sensors:
            return
        grid, unreachable = plain_grid(region, planner.max_sensors), self._unreachable()
        if unreachable:
            grid = grid.without(np.flatnonzero(unreachable.has(grid.points)))
        error = planner.score(grid).error
        if error <= self._target or region.spacing:
            return
        if unreachable:
            means = f"a grid of {counted(grid.sensors, 'sensor')}"
            raise InputError(self._out_of_reach(error, means))
        raise InputError(
            f"{self._request} is out of reach: the limit for a plan is "
            f"{limits.PLANNED_NODES:,} nodes, and a grid of so many has an error of "
            f"{round_up(error):g}; ask for that or more"
        )

    def _unreachable(self) -> UnreachableRegion:
        assert self._nearest
        return UnreachableRegion(self._planner.region, self._nearest.layout)

    def _out_of_reach(self, error: float, means: str) -> str:
        constraints = self._planner.constraints
        blocks = [
            *(["design.candidates"] if constraints.candidates is not None else []),
            *(["design.no_mount"] if constraints.no_mount else []),
            *([f"design.spacing = {constraints.spacing:g} m"] if constraints.spacing else []),
            constraints.links.radio.setting,
        ]
        unreachable = self._unreachable()
        gap = f". Also, {unreachable.cause}; {unreachable.remedy}" if unreachable else ""
        return (
            f"{self._request} is out of reach with {' and '.join(blocks)}: the least error "
            f"found is {round_up(error):g}, from {means}; ask for that or more{gap}"
        )

    def _bisect(self, relays: float) -> None:
        """Close in on the fewest sensors that meet the target with at most so many relays."""
        planner = self._planner
        backbone = relay_backbone(planner.region, 0)
        if backbone is None:
            return
        fewest = max(self._least, backbone.relays - planner.budget(0, relays).relays)
        low, high, last = fewest - 1, planner.max_sensors + 1, None
        if self.best:
            high = min(high, math.ceil(self._cost(self.best.layout)))
        sensors, errors = (self.best.partial.sensors if self.best else fewest), {}
        while high - low > 1:
            sensors = min(max(sensors, low + 1), high - 1)
            budget = planner.budget(sensors, relays)
            found = self._try(budget, QUICK_EFFORT, last)
            if found is None:
                room = find_feasible(planner.region, budget)
                # Too many to fit, or too few to be connected.
                if room is not None and room.sensors > low:
                    high = min(sensors, room.sensors + 1)
                else:
                    low, sensors = sensors, 2 * sensors
                continue
            last, errors[sensors] = found, found.error
            low, high = (low, sensors) if found.error <= self._target else (sensors, high)
            guess = self._guess(errors)
            self._likely_sensors = min(guess, high, planner.max_sensors)
            if guess > planner.max_sensors and sensors > _MANY and not self._checked:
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

    def _try_cheaper(self, best: SearchResult) -> bool:
        """Try the nearest budgets that cost less, and say whether one met the target."""
        planner, cost, sensors = self._planner, self._cost(best.layout), best.partial.sensors
        counts = range(sensors - 1, sensors + 2) if planner.constraints.relays else [sensors - 1]
        for count in counts:
            left = cost - count - 1e-9
            if left > 0 and self._least <= count <= planner.max_sensors:
                relays = left // self._relay_cost if self._relay_cost else math.inf
                self._try(planner.budget(count, relays), 0.6 / len(counts), best)
                if self.best and self._cost(self.best.layout) < cost:
                    return True
        return False

    def _try(self, budget: Budget, share: float, start: SearchResult | None) -> SearchResult | None:
        """Search with a `share` of the effort, and keep the result if it is the best so far."""
        planner, effort = self._planner, self._effort * share
        to_come = 1.5 if share == QUICK_EFFORT else 0.4  # a guess, as their number is not known
        work = planner.expected_work(budget.sensors, effort)
        rest = planner.expected_work(self._likely_sensors, self._effort * to_come)
        found = planner.search(budget, effort, self._monitor.next_part(work, rest), start)
        if found:
            self._nearest = min(self._nearest or found, found, key=lambda each: each.error)
        if found and found.error <= self._target:
            self.best = min(self.best or found, found, key=self._rank)
        self._monitor.checkpoint(0)
        return found

    def _rank(self, found: SearchResult) -> tuple[float, float]:
        return round(self._cost(found.layout), 9), found.error
