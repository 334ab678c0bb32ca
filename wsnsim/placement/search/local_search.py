"""The search for the best layout with a given quota.

It grows a few networks greedily, improves each by exchanges and by moving all nodes together, and
then again and again disturbs the best and mends it. Work is counted and never timed, so a seed and
an effort give one answer.
"""

import math
from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.progress import Progress, no_progress
from wsnsim.geometry.distance import distance
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.graph import groups_and_cuts
from wsnsim.placement.objectives.objective import Surrogate
from wsnsim.placement.search.feasibility import every_layout, find_feasible, is_small, seeded
from wsnsim.placement.search.greedy import (
    OPTIONS,
    Budget,
    connect_components,
    drop_spare_relays,
    greedy_add,
    some_of,
)
from wsnsim.placement.search.refine import refine

_WORK = 2.8e8
"""At an effort of 1, for up to 40 sensors, in the units of `Surrogate.work`."""
_CALL = 30_000
"""The work of a step besides its arithmetic."""
_RELAY_WORTH = 1e-3
"""The share of the error that a relay must save, where sensors could be moved a little instead."""


class _Found(NamedTuple):
    merit: float
    """The logarithm of the error, and a little for each relay. Less is better."""
    draft: PartialLayout


class LocalSearch:
    """One search. `run` returns None if no layout was found to meet the quota."""

    def __init__(
        self,
        ground: FeasibleRegion,
        guides: tuple[Surrogate, Surrogate],
        quota: Budget,
        effort: float,
        random: np.random.Generator,
        progress: Progress = no_progress,
    ) -> None:
        self._ground, self._quota, self._random = ground, quota, random
        self._guide, self._close = guides
        self._effort, self._progress = effort, progress
        self._budget, self._before = _WORK * effort * max(1, quota.sensors / 40), ground.work

    @property
    def _spent(self) -> float:
        return self._ground.work - self._before

    def run(self, start: PartialLayout | None = None) -> PartialLayout | None:
        """Search, from `start` among others, which may have been made for another quota."""
        ground, quota = self._ground, self._quota
        if is_small(ground, quota):
            self._guide = self._close
            best = min(map(self._judged, every_layout(ground, quota)), key=_merit, default=None)
            return best and best.draft
        first = (start and self._mended(start)) or self._fresh(True) or find_feasible(ground, quota)
        if first is None or first.sensors < quota.sensors:
            return None
        if not quota.sensors:
            return first
        found = self._improved(first)
        for _ in range(math.ceil(12 * self._effort)):
            if self._spent < 0.25 * self._budget and (other := self._fresh(False)):
                found = min(found, self._improved(other), key=_merit)
        found = self._wandered(found, 0.85 if ground.free else 0.6)
        self._guide = self._close
        found = self._judged(found.draft)
        if ground.free:
            rounds = 4 if self._effort >= 0.5 else 1
            return self._relaxed(found, rounds, 20 if quota.sensors < 100 else 10).draft
        return self._wandered(self._improved(found.draft), 1.0).draft

    def _wandered(self, best: _Found, share: float) -> _Found:
        """Disturb and mend until a `share` of the work is done, or nothing more comes of it."""
        current, idle = best, 0
        patience = self._effort * (40 + 8 * self._quota.sensors)
        while self._spent < share * self._budget and idle < patience:
            idle += 1
            if not (found := self._disturbed(current.draft)):
                continue
            # Early on, a slightly worse layout is taken too, as a way out of a hollow.
            heat = 0.05 / self._quota.sensors * (1 - self._spent / (share * self._budget))
            if found.merit < current.merit + heat * self._random.exponential():
                current = found
            if found.merit < best.merit:
                best, idle = found, 0 if found.merit < best.merit - 1e-4 else idle
        return best

    def _disturbed(self, draft: PartialLayout) -> _Found | None:
        ground, choice = self._ground, self._random.random()
        self._spend(0)
        if ground.free and choice < 0.6:
            leap = self._relay_changed(draft) if choice < 0.25 and self._quota.relays else None
            moved = refine(ground, leap or self._leapt(draft), self._slope, 2, 12)
            return moved and self._judged(drop_spare_relays(ground, moved))
        other = self._fresh(False) if choice > 0.95 else self._mended(self._thinned(draft))
        return other and self._improved(other, draft)

    def _fresh(self, greedy: bool) -> PartialLayout | None:
        """Grow a network from the fixed nodes alone, or with none, from one sensor."""
        if not len(self._ground.places):
            return None
        bare = greedy or len(self._ground.fixed)
        return self._mended(PartialLayout() if bare else seeded(self._ground, self._random))

    def _mended(self, draft: PartialLayout) -> PartialLayout | None:
        """Return a draft made to hold and to meet the quota."""
        ground, quota = self._ground, self._quota
        draft = draft.with_role(np.flatnonzero(~draft.senses)[quota.relays :], True)
        roomy = Budget(quota.sensors + max(3, draft.sensors - quota.sensors), quota.relays)
        whole = connect_components(ground, draft, roomy, self._random)
        while whole and whole.sensors > quota.sensors:
            whole = self._one_fewer(whole)
        if whole is None:
            return None
        whole = drop_spare_relays(ground, whole)
        self._spend(whole.sensors)
        self._spend(2 * OPTIONS, quota.sensors - whole.sensors)
        whole = greedy_add(ground, whole, quota, self._guide.outlook(whole.sensing), self._random)
        return drop_spare_relays(ground, whole) if whole.sensors == quota.sensors else None

    def _one_fewer(self, draft: PartialLayout) -> PartialLayout | None:
        """Take away the least useful sensor that the network can spare, or make it a relay."""
        for node in self._by_use(draft):
            if self._ground.holds(self._ground.network(fewer := draft.without(node))):
                return fewer
            if draft.relays < self._quota.relays:
                return draft.with_role(node, False)
        return None

    def _by_use(self, draft: PartialLayout) -> Ints:
        """Return the sensors, from the one that would be missed least."""
        self._spend(2 * draft.sensors)
        errors = self._guide.outlook(draft.sensing).without_each()
        return np.flatnonzero(draft.senses)[np.argsort(errors, kind="stable")]

    def _thinned(self, draft: PartialLayout) -> PartialLayout:
        """Take away a few nodes, which are neighbours more often than not."""
        random, nodes = self._random, len(draft.points)
        order = random.permutation(nodes)
        if random.random() < 0.6:
            order = np.argsort(distance(draft.points, draft.points[order[0]]), kind="stable")
        return draft.without(order[: random.integers(1, 3 + min(nodes // 3, 4))])

    def _leapt(self, draft: PartialLayout) -> PartialLayout:
        """Move a sensor of little use to a good spot, whatever that does to the network."""
        ground, random = self._ground, self._random
        rest = draft.without(self._by_use(draft)[int(draft.sensors * random.random() ** 2)])
        anywhere = ground.places[some_of(np.arange(len(ground.places)), 4, random)]
        options = ground.around(rest, 24, random)
        if not len(options) or random.random() < 0.2:
            options = anywhere
        self._spend(draft.sensors + len(options))
        errors = self._guide.outlook(rest.sensing).with_each(options)
        return rest.plus(options[errors.argmin()], True)

    def _relay_changed(self, draft: PartialLayout) -> PartialLayout:
        """Take a relay away, put one halfway along a link, or both."""
        random = self._random
        if draft.relays and (draft.relays == self._quota.relays or random.random() < 0.5):
            draft = draft.without(random.choice(np.flatnonzero(~draft.senses)))
            if random.random() < 0.6:
                return draft
        pairs = np.argwhere(np.triu(self._ground.network(draft), 1))
        if not len(pairs):
            return draft
        return draft.plus(self._ground.nodes(draft)[random.choice(pairs)].mean(axis=0), False)

    def _improved(self, draft: PartialLayout, before: PartialLayout | None = None) -> _Found:
        """Go downhill from a draft, which differs little from one `before`, if that is given."""
        if self._ground.free and before is not None:
            return self._relaxed(self._judged(draft), 2, 12)
        found = self._judged(draft)
        while True:
            last = found
            for _ in range(draft.sensors):
                if self._spent < (0.25 if self._ground.free else 1.0) * self._budget:
                    found = self._exchanged(found)
            if self._ground.free:
                return self._relaxed(self._relaxed(found, 2, 12), 2, 12)
            if found.merit > last.merit - 1e-9:
                return found._replace(draft=drop_spare_relays(self._ground, found.draft))

    def _exchanged(self, found: _Found) -> _Found:
        """Move the first sensor to the best place at which the network holds, and list it last."""
        ground, draft, random = self._ground, found.draft, self._random
        node = int(draft.senses.argmax())
        rest, here = draft.without(node), (draft.points[node], True, draft.places[node])
        groups, vacant = groups_and_cuts(ground.network(rest))[0], ground.vacant(rest)
        heard = ground.between(ground.nodes(rest), ground.places)
        for group in np.unique(groups):
            vacant &= heard[groups == group].any(axis=0)
        places = some_of(np.flatnonzero(vacant), 2 * OPTIONS, random)
        self._spend(draft.sensors + len(places))
        if len(places):
            errors = self._guide.outlook(rest.sensing).with_each(ground.places[places])
            for option in np.argsort(errors, kind="stable")[:12]:
                merit = self._merit(errors[option], draft)
                if merit > found.merit - 1e-9:
                    break
                moved = rest.plus(ground.places[places[option]], True, places[option])
                if ground.holds(ground.network(moved)):
                    return _Found(merit, moved)
        return _Found(found.merit, rest.plus(*here))

    def _relaxed(self, found: _Found, rounds: int, steps: int) -> _Found:
        moved = refine(self._ground, found.draft, self._slope, rounds, steps)
        if moved is None:
            return found
        return min(found, self._judged(drop_spare_relays(self._ground, moved)), key=_merit)

    def _slope(self, sensors: Floats) -> tuple[float, Floats]:
        self._spend(3 * len(sensors))
        return self._guide.slope(sensors)

    def _judged(self, draft: PartialLayout) -> _Found:
        self._spend(draft.sensors)
        return _Found(self._merit(self._guide.outlook(draft.sensing).error, draft), draft)

    def _merit(self, error: float, draft: PartialLayout) -> float:
        price = _RELAY_WORTH * min(1, 10 / max(draft.sensors, 1)) if self._ground.free else 1e-7
        return math.log(error) + price * draft.relays

    def _spend(self, points: int, times: int = 1) -> None:
        """Count the work of asking the guide about so many `points`."""
        self._ground.work += times * (_CALL + self._guide.work(points, self._quota.sensors))
        self._progress(min(self._spent / self._budget, 1.0))


def _merit(found: _Found) -> float:
    return found.merit
