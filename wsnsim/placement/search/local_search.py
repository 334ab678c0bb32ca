"""Iterated local search for the best layout within a budget of sensors and relays.

It constructs a few layouts greedily, and improves each by exchanges and by continuous refinement.
It then perturbs and repairs the best, with simulated annealing as the rule for acceptance. Work is
counted and never timed, so a seed and an effort give one answer.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.errors import Cancelled
from wsnsim.geometry.distance import distance
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.graph import components_and_articulations, linked_pairs
from wsnsim.placement.objectives.objective import Surrogate
from wsnsim.placement.search.feasibility import every_layout, find_feasible, is_small, random_start
from wsnsim.placement.search.greedy import (
    OPTIONS,
    Budget,
    connect_components,
    drop_spare_relays,
    greedy_add,
    sample_of,
    shortlist,
)
from wsnsim.placement.search.refine import refine

_FULL_WORK = 2.8e8
"""At an effort of 1, for up to 40 sensors, in the units of `Surrogate.work`."""
_STEP_OVERHEAD = 30_000
"""The work of a step, apart from that of the surrogate."""
MANY_SENSORS = 200
"""Past so many, a stage of the search costs their cube, so it is cut to fit the work allowed."""
_RELAY_PENALTY = 1e-3
"""The share of the error that a relay must save to be kept, if nodes may go anywhere."""


@dataclass(frozen=True, order=True)
class _Scored:
    cost: float
    """The logarithm of the error, and a little for each relay. Less is better."""
    partial: PartialLayout = field(compare=False)


def _work_limit(sensors: int, effort: float) -> float:
    return _FULL_WORK * effort * max(1, sensors / 40)


def _final_refinement(sensors: int, effort: float) -> tuple[int, int]:
    """Return its rounds, and the steps in each."""
    return 4 if effort >= 0.5 else 1, 20 if sensors < 100 else 10


def _stage_limit(sensors: int, effort: float) -> float:
    """Return the most work for a stage that cannot stop half-way."""
    return _work_limit(sensors, effort) if sensors > MANY_SENSORS else math.inf


def _greedy_work(region: FeasibleRegion, surrogate: Surrogate, sensors: int) -> float:
    links = (len(region.fixed) + sensors / 2) * len(region.places) / 3
    return sensors * (_STEP_OVERHEAD + links + surrogate.work(2 * OPTIONS, sensors))


def expected_work(
    region: FeasibleRegion, surrogates: tuple[Surrogate, Surrogate], sensors: int, effort: float
) -> float:
    """Estimate the work of a search. At a low effort, the steps that it never skips dominate."""
    (coarse, fine), most = surrogates, _stage_limit(sensors, effort)
    greedy = min(_greedy_work(region, coarse, sensors), 2 * most)
    if not region.continuous:
        return max(greedy, _work_limit(sensors, effort)) + fine.work(2 * sensors, sensors)
    first = max(greedy, _work_limit(sensors, effort) / 4)
    first += min(52 * coarse.work(3 * sensors, sensors), most)
    steps = math.prod(_final_refinement(sensors, effort)) + 2
    last = min(steps * fine.work(3 * sensors, sensors), most / 2)
    return max(first, 0.85 * _work_limit(sensors, effort)) + last


class LocalSearch:
    """One search, led by a coarse surrogate of the objective and finished with a fine one."""

    def __init__(
        self,
        region: FeasibleRegion,
        surrogates: tuple[Surrogate, Surrogate],
        budget: Budget,
        effort: float,
        random: np.random.Generator,
    ) -> None:
        self._region, self._budget, self._effort, self._random = region, budget, effort, random
        self._surrogate, self._fine = surrogates
        self._work_limit, self._before = _work_limit(budget.sensors, effort), region.work
        self._stage_limit = _stage_limit(budget.sensors, effort)
        self._incumbent: _Scored | None = None

    @property
    def _spent(self) -> float:
        return self._region.work - self._before

    def run(self, start: PartialLayout | None = None) -> PartialLayout | None:
        """Return the best layout that is found, if any. If cancelled, return the best so far.

        The search begins at `start`, which may have been made for another budget.
        """
        try:
            return self._run(start)
        except Cancelled:
            if self._incumbent is None:
                raise
            return self._incumbent.partial

    def _run(self, start: PartialLayout | None) -> PartialLayout | None:
        region, budget = self._region, self._budget
        if is_small(region, budget):
            self._surrogate = self._fine
            best = min(map(self._score, every_layout(region, budget)), default=None)
            return best.partial if best else None
        first = self._grid_if_large(start) or (start and self._repair(start))
        first = first or self._construct(greedy=True) or find_feasible(region, budget)
        if first is None or first.sensors < budget.sensors:
            return None
        if not budget.sensors:
            return first
        found = self._descend(first)
        for _ in range(math.ceil(12 * self._effort)):
            if self._spent < 0.25 * self._work_limit and (other := self._construct(False)):
                found = min(found, self._descend(other))
        found = self._anneal(found, 0.85 if region.continuous else 0.6)
        # The costs under the two surrogates cannot be compared.
        self._surrogate, self._incumbent = self._fine, _Scored(math.inf, found.partial)
        found = self._score(found.partial)
        if region.continuous:
            return self._refine(found, *_final_refinement(budget.sensors, self._effort)).partial
        return self._anneal(self._descend(found.partial), 1.0).partial

    def _grid_if_large(self, start: PartialLayout | None) -> PartialLayout | None:
        """Return a grid, if adding the sensors one by one would take too long and it is valid."""
        region, sensors = self._region, self._budget.sensors
        share = abs(1 - start.sensors / sensors) if start and sensors else 1
        if share * _greedy_work(region, self._surrogate, sensors) <= 2 * self._stage_limit:
            return None
        return grid if region.accepts(grid := region.square_grid(sensors)) else None

    def _anneal(self, best: _Scored, share: float) -> _Scored:
        """Perturb and repair until a `share` of the work is done, or the best stops improving."""
        current, idle = best, 0
        patience = self._effort * (40 + 8 * self._budget.sensors)
        while self._spent < share * self._work_limit and idle < patience:
            idle += 1
            if not (found := self._perturb(current.partial)):
                continue
            left = 1 - self._spent / (share * self._work_limit)
            temperature = 0.05 / self._budget.sensors * left
            if found.cost < current.cost + temperature * self._random.exponential():
                current = found
            if found.cost < best.cost:
                best, idle = found, 0 if found.cost < best.cost - 1e-4 else idle
        return best

    def _perturb(self, partial: PartialLayout) -> _Scored | None:
        region, choice = self._region, self._random.random()
        self._spend(0)
        if region.continuous and choice < 0.6:
            changed = self._change_relay(partial) if choice < 0.25 and self._budget.relays else None
            moved = refine(region, changed or self._relocate(partial), self._gradient, 2, 12)
            return moved and self._score(drop_spare_relays(region, moved))
        other = self._construct(False) if choice > 0.95 else self._repair(self._drop_some(partial))
        return other and self._descend(other, partial)

    def _construct(self, greedy: bool) -> PartialLayout | None:
        """Grow a network from the fixed nodes. With none, and unless `greedy`, start at random."""
        if not len(self._region.places):
            return None
        if greedy or len(self._region.fixed):
            return self._repair(self._region.no_nodes)
        return self._repair(random_start(self._region, self._random))

    def _repair(self, partial: PartialLayout) -> PartialLayout | None:
        """Connect a layout, and add or remove sensors until it meets the budget."""
        region, budget = self._region, self._budget
        partial = partial.with_role(np.flatnonzero(~partial.senses)[budget.relays :], True)
        looser = Budget(budget.sensors + max(3, partial.sensors - budget.sensors), budget.relays)
        joined = connect_components(region, partial, looser, self._random)
        while joined and joined.sensors > budget.sensors:
            joined = self._remove_sensor(joined)
        if joined is None:
            return None
        joined = drop_spare_relays(region, joined)
        self._spend(joined.sensors)
        posterior, step_work = self._surrogate.posterior(joined.sensing), self._work(2 * OPTIONS)
        joined = greedy_add(region, joined, budget, posterior, self._random, step_work)
        region.charge(step_work * (budget.sensors - joined.sensors))
        return drop_spare_relays(region, joined) if joined.sensors == budget.sensors else None

    def _remove_sensor(self, partial: PartialLayout) -> PartialLayout | None:
        """Take away the least useful sensor that the network can spare, or make it a relay."""
        for node in self._least_useful_first(partial):
            if self._region.is_connected(self._region.network(fewer := partial.without(node))):
                return fewer
            if partial.relays < self._budget.relays:
                return partial.with_role(node, False)
        return None

    def _least_useful_first(self, partial: PartialLayout) -> Ints:
        """Return the sensors, from the one that would be missed least."""
        self._spend(2 * partial.sensors)
        errors = self._surrogate.posterior(partial.sensing).score_removals()
        return np.flatnonzero(partial.senses)[np.argsort(errors, kind="stable")]

    def _drop_some(self, partial: PartialLayout) -> PartialLayout:
        """Take away a few nodes, which are neighbours more often than not."""
        random, nodes = self._random, len(partial.points)
        order = random.permutation(nodes)
        if random.random() < 0.6:
            order = np.argsort(distance(partial.points, partial.points[order[0]]), kind="stable")
        return partial.without(order[: random.integers(1, 3 + min(nodes // 3, 4))])

    def _relocate(self, partial: PartialLayout) -> PartialLayout:
        """Move a sensor of little use to a good point, whatever that does to the network."""
        region, random = self._region, self._random
        rank = int(partial.sensors * random.random() ** 2)
        rest = partial.without(self._least_useful_first(partial)[rank])
        anywhere = region.places[sample_of(np.arange(len(region.places)), 4, random)]
        options = region.points_near(rest, 24, random)
        if not len(options) or random.random() < 0.2:
            options = anywhere
        self._spend(partial.sensors + len(options))
        errors = self._surrogate.posterior(rest.sensing).score_additions(options)
        return rest.plus(options[errors.argmin()], True)

    def _change_relay(self, partial: PartialLayout) -> PartialLayout:
        """Take a relay away, put one halfway along a link, or both."""
        random = self._random
        if partial.relays and (partial.relays == self._budget.relays or random.random() < 0.5):
            partial = partial.without(random.choice(np.flatnonzero(~partial.senses)))
            if random.random() < 0.6:
                return partial
        pairs = linked_pairs(self._region.network(partial))
        if not len(pairs):
            return partial
        middle = self._region.nodes(partial)[random.choice(pairs)].mean(axis=0)
        if heights := self._region.constraints.heights:
            middle[2] = min(heights, key=lambda height: abs(height - middle[2]))
        return partial.plus(middle, False)

    def _descend(self, partial: PartialLayout, before: PartialLayout | None = None) -> _Scored:
        """Descend to a local minimum. After a small change from one `before`, only refine."""
        if self._region.continuous and before is not None:
            return self._refine(self._score(partial), 2, 12)
        found = self._score(partial)
        while True:
            last = found
            for _ in range(partial.sensors):
                if self._spent < (0.25 if self._region.continuous else 1.0) * self._work_limit:
                    found = self._exchange(found)
            if self._region.continuous:
                return self._refine(self._refine(found, 2, 12), 2, 12)
            if found.cost > last.cost - 1e-9:
                return _Scored(found.cost, drop_spare_relays(self._region, found.partial))

    def _exchange(self, found: _Scored) -> _Scored:
        """Move the first sensor to the best place that keeps all connected, and list it last."""
        region, partial, random = self._region, found.partial, self._random
        node = int(partial.senses.argmax())
        rest, here = partial.without(node), (partial.points[node], True, partial.places[node])
        components = components_and_articulations(region.network(rest))[0]
        available = region.available(rest)
        linked = region.links_to_places(region.ends(rest))
        for component in np.unique(components):
            available &= linked[components == component].any(axis=0)
        posterior = self._surrogate.posterior(rest.sensing)
        places = shortlist(region, np.flatnonzero(available), 2 * OPTIONS, posterior, random)
        self._spend(partial.sensors + len(places))
        if len(places):
            errors = posterior.score_additions(region.places[places])
            for option in np.argsort(errors, kind="stable")[:12]:
                cost = self._cost(errors[option], partial)
                if cost > found.cost - 1e-9:
                    break
                moved = rest.plus(region.places[places[option]], True, places[option])
                if region.is_connected(region.network(moved)):
                    return self._record(_Scored(cost, moved))
        return _Scored(found.cost, rest.plus(*here))

    def _refine(self, found: _Scored, rounds: int, steps: int) -> _Scored:
        affordable = self._stage_limit / 2 / self._work(3 * self._budget.sensors)
        if affordable < rounds * steps:
            rounds, steps = 1, int(affordable)
        moved = steps > 1 and refine(self._region, found.partial, self._gradient, rounds, steps)
        if not moved:
            return found
        return min(found, self._score(drop_spare_relays(self._region, moved)))

    def _gradient(self, sensors: Floats) -> tuple[float, Floats]:
        self._spend(3 * len(sensors))
        return self._surrogate.gradient(sensors)

    def _score(self, partial: PartialLayout) -> _Scored:
        self._spend(partial.sensors)
        error = self._surrogate.posterior(partial.sensing).error
        return self._record(_Scored(self._cost(error, partial), partial))

    def _record(self, found: _Scored) -> _Scored:
        self._incumbent = min(self._incumbent or found, found)
        self._region.offer(self._incumbent.partial)
        return found

    def _cost(self, error: float, partial: PartialLayout) -> float:
        penalty = _RELAY_PENALTY * min(1, 10 / max(partial.sensors, 1))
        price = penalty if self._region.continuous else 1e-7
        return math.log(error) + price * partial.relays

    def _work(self, points: int) -> float:
        """Return the work of asking the surrogate about so many `points`."""
        return _STEP_OVERHEAD + self._surrogate.work(points, self._budget.sensors)

    def _spend(self, points: int) -> None:
        self._region.charge(self._work(points))
