"""Finding any layout at all that meets the constraints, whatever its error."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from wsnsim._core.arrays import Floats
from wsnsim._core.streams import Purpose, stream
from wsnsim.geometry.distance import distance
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.links.model import link_matrix
from wsnsim.placement.search.candidates import packings
from wsnsim.placement.search.greedy import Budget, connect_components, drop_spare_relays, greedy_add
from wsnsim.placement.search.refine import project_onto_constraints

_PATIENCE = 1.5e7
"""The work after which no further start is tried."""
_SUBSETS = 5_000
"""Up to so many choices of candidates, all are tried."""


def find_feasible(ground: FeasibleRegion, quota: Budget) -> PartialLayout | None:
    """Return a network that holds, with as many of the quota's sensors as were found room for.

    No seed comes into it, so what a refusal offers instead is sure to be found when asked for.
    """
    best = None
    for draft in _attempts(ground, quota):
        if best is None or draft.sensors > best.sensors:
            best = draft
        if best.sensors == quota.sensors:
            break
    return best


def relay_backbone(ground: FeasibleRegion, enough: int) -> PartialLayout | None:
    """Return the fewest relays found that make the fixed nodes hold, or else `enough` or fewer."""
    random, best, before = stream(0, Purpose.PLACEMENT), None, ground.work
    for _ in range(12 if ground.free else 40):
        draft = connect_components(ground, PartialLayout(), Budget(0, ground.room), random)
        if draft is not None:
            draft = _prune_relays(ground, drop_spare_relays(ground, draft), enough, random)
            best = draft if best is None or draft.relays < best.relays else best
        if ground.work > before + _PATIENCE or (best is not None and best.relays <= enough):
            break
    return best


def is_small(ground: FeasibleRegion, quota: Budget) -> bool:
    """Say whether `every_layout` is quick."""
    if ground.free or len(ground.fixed) + quota.sensors > 60 or len(ground.places) > 1_000:
        return False
    places = len(ground.places)
    relays = range(min(quota.relays, places - quota.sensors) + 1)
    ways = (math.comb(max(places - quota.sensors, 0), count) for count in relays[:20])
    return math.comb(places, quota.sensors) * sum(ways) <= _SUBSETS


def every_layout(ground: FeasibleRegion, quota: Budget) -> Iterator[PartialLayout]:
    """Yield all choices of candidates that meet the quota and the constraints."""
    fixed, places = len(ground.fixed), len(ground.places)
    nodes = np.vstack([ground.fixed, ground.places])
    network, crowded = link_matrix(ground.links, nodes, nodes), cdist(nodes, nodes) < ground.spacing
    crowded[:fixed, :fixed] = False
    np.fill_diagonal(crowded, False)
    for count in range(quota.sensors, min(sum(quota), places) + 1):
        for subset in itertools.combinations(range(places), count):
            chosen = np.array(subset, np.int64)
            members = np.append(np.arange(fixed), fixed + chosen)
            among = np.ix_(members, members)
            if not crowded[among].any() and ground.holds(network[among]):
                for sensors in itertools.combinations(range(count), quota.sensors):
                    senses = np.bincount(np.array(sensors, np.int64), minlength=count) > 0
                    yield PartialLayout(ground.places[chosen], senses, chosen)


def _attempts(ground: FeasibleRegion, quota: Budget) -> Iterator[PartialLayout]:
    if is_small(ground, quota):
        yield from every_layout(ground, quota)
    frame, random = relay_backbone(ground, sum(quota)), stream(0, Purpose.PLACEMENT)
    if frame is None or frame.relays > sum(quota) or not len(ground.places):
        return
    frame = frame.with_role(np.arange(min(frame.relays, quota.sensors)), True)
    yield (swept := greedy_add(ground, frame, quota, _Sweep(ground, random), random))
    if ground.free:
        yield from _packed(ground, quota, random)
        yield _insert_in_gaps(ground, swept, quota, random)
    before = ground.work
    for _ in range(6 if ground.free else 60):
        if ground.work > before + _PATIENCE:
            break
        start: PartialLayout | None = seeded(ground, random)
        if len(ground.fixed):
            start = connect_components(ground, PartialLayout(), quota, random) or frame
        if start is not None and start.sensors <= quota.sensors:
            yield greedy_add(ground, start, quota, _Sweep(ground, random), random)


def seeded(ground: FeasibleRegion, random: np.random.Generator) -> PartialLayout:
    """Return one sensor, on any place."""
    place = int(random.integers(len(ground.places)))
    return PartialLayout().plus(ground.places[place], True, place)


def _prune_relays(
    ground: FeasibleRegion, draft: PartialLayout, enough: int, random: np.random.Generator
) -> PartialLayout:
    """Take relays away while the others can close up, as stepping stones waste some reach."""
    failures = 0
    while ground.free and draft.relays > max(enough, 1) and failures < 3:
        fewer = project_onto_constraints(ground, draft.without(int(random.integers(draft.relays))))
        draft, failures = (draft, failures + 1) if fewer is None else (fewer, 0)
    return draft


def _packed(
    ground: FeasibleRegion, quota: Budget, random: np.random.Generator
) -> Iterator[PartialLayout]:
    """Yield layouts on the tightest lattices that the spacing allows."""
    constraints = ground.constraints
    for points in packings(constraints.site.outline, constraints.spacing, ground.grain):
        lattice = FeasibleRegion(replace(constraints, candidates=points.round(ground.decimals)))
        if start := connect_components(lattice, PartialLayout(), quota, random):
            draft = greedy_add(lattice, start, quota, _Sweep(ground, random), random)
            yield draft._replace(places=np.full(len(draft.places), -1))


def _insert_in_gaps(
    ground: FeasibleRegion, draft: PartialLayout, quota: Budget, random: np.random.Generator
) -> PartialLayout:
    """Put sensors in the widest holes, and push the others aside."""
    failures = 0
    while 0 < draft.sensors < min(quota.sensors, 100) and failures < 4:
        gaps = cdist(ground.nodes(draft), ground.places).min(axis=0)
        gaps = np.where(gaps <= ground.reach, gaps, 0) * random.uniform(0.7, 1, len(gaps))
        more = project_onto_constraints(ground, draft.plus(ground.places[gaps.argmax()], True))
        draft, failures = (draft, failures + 1) if more is None else (more, 0)
    return draft


class _Sweep:
    """An outlook that fills the site from one side, and so wastes little room."""

    error = 2.0

    def __init__(self, ground: FeasibleRegion, random: np.random.Generator) -> None:
        self._origin, direction = ground.places[0], random.normal(size=2)
        self._direction = direction / distance(direction) / (4 * ground.span)

    def with_each(self, options: Floats) -> Floats:
        return 1 + (options - self._origin) @ self._direction

    def without_each(self) -> Floats:
        return np.empty(0)

    def add(self, point: Floats) -> None:
        """The order of the sweep does not depend on what is there."""
