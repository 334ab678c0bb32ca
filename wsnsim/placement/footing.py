"""Finding any layout at all that meets the constraints, whatever its error."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from wsnsim.base.arrays import Floats
from wsnsim.base.streams import Purpose, stream
from wsnsim.placement.ground import Draft, Ground
from wsnsim.placement.growth import Quota, grown, joined, pruned
from wsnsim.placement.links import link_matrix
from wsnsim.placement.relaxing import settled
from wsnsim.placement.stones import packings

_PATIENCE = 1.5e7
"""The work after which no further start is tried."""
_SUBSETS = 5_000
"""Up to so many choices of candidates, all are tried."""


def footing(ground: Ground, quota: Quota) -> Draft | None:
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


def skeleton(ground: Ground, enough: int) -> Draft | None:
    """Return the fewest relays found that make the fixed nodes hold, or else `enough` or fewer."""
    random, best, before = stream(0, Purpose.PLACEMENT), None, ground.work
    for _ in range(12 if ground.free else 40):
        draft = joined(ground, Draft(), Quota(0, ground.room), random)
        if draft is not None:
            draft = _squeezed(ground, pruned(ground, draft), enough, random)
            best = draft if best is None or draft.relays < best.relays else best
        if ground.work > before + _PATIENCE or (best is not None and best.relays <= enough):
            break
    return best


def is_small(ground: Ground, quota: Quota) -> bool:
    """Say whether `every_layout` is quick."""
    if ground.free or len(ground.fixed) + quota.sensors > 60 or len(ground.places) > 1_000:
        return False
    places = len(ground.places)
    relays = range(min(quota.relays, places - quota.sensors) + 1)
    ways = (math.comb(max(places - quota.sensors, 0), count) for count in relays[:20])
    return math.comb(places, quota.sensors) * sum(ways) <= _SUBSETS


def every_layout(ground: Ground, quota: Quota) -> Iterator[Draft]:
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
                    yield Draft(ground.places[chosen], senses, chosen)


def _attempts(ground: Ground, quota: Quota) -> Iterator[Draft]:
    if is_small(ground, quota):
        yield from every_layout(ground, quota)
    frame, random = skeleton(ground, sum(quota)), stream(0, Purpose.PLACEMENT)
    if frame is None or frame.relays > sum(quota) or not len(ground.places):
        return
    frame = frame.with_role(np.arange(min(frame.relays, quota.sensors)), True)
    yield (swept := grown(ground, frame, quota, _Sweep(ground, random), random))
    if ground.free:
        yield from _packed(ground, quota, random)
        yield _crammed(ground, swept, quota, random)
    before = ground.work
    for _ in range(6 if ground.free else 60):
        if ground.work > before + _PATIENCE:
            break
        start: Draft | None = seeded(ground, random)
        if len(ground.fixed):
            start = joined(ground, Draft(), quota, random) or frame
        if start is not None and start.sensors <= quota.sensors:
            yield grown(ground, start, quota, _Sweep(ground, random), random)


def seeded(ground: Ground, random: np.random.Generator) -> Draft:
    """Return one sensor, on any place."""
    place = int(random.integers(len(ground.places)))
    return Draft().plus(ground.places[place], True, place)


def _squeezed(ground: Ground, draft: Draft, enough: int, random: np.random.Generator) -> Draft:
    """Take relays away while the others can close up, as stepping stones waste some reach."""
    failures = 0
    while ground.free and draft.relays > max(enough, 1) and failures < 3:
        fewer = settled(ground, draft.without(int(random.integers(draft.relays))))
        draft, failures = (draft, failures + 1) if fewer is None else (fewer, 0)
    return draft


def _packed(ground: Ground, quota: Quota, random: np.random.Generator) -> Iterator[Draft]:
    """Yield layouts on the tightest lattices that the spacing allows."""
    constraints = ground.constraints
    for points in packings(constraints.site.outline, constraints.spacing, ground.grain):
        lattice = Ground(replace(constraints, candidates=points.round(ground.decimals)))
        if start := joined(lattice, Draft(), quota, random):
            draft = grown(lattice, start, quota, _Sweep(ground, random), random)
            yield draft._replace(places=np.full(len(draft.places), -1))


def _crammed(ground: Ground, draft: Draft, quota: Quota, random: np.random.Generator) -> Draft:
    """Put sensors in the widest holes, and push the others aside."""
    failures = 0
    while 0 < draft.sensors < min(quota.sensors, 100) and failures < 4:
        gaps = cdist(ground.nodes(draft), ground.places).min(axis=0)
        gaps = np.where(gaps <= ground.reach, gaps, 0) * random.uniform(0.7, 1, len(gaps))
        more = settled(ground, draft.plus(ground.places[gaps.argmax()], True))
        draft, failures = (draft, failures + 1) if more is None else (more, 0)
    return draft


class _Sweep:
    """An outlook that fills the site from one side, and so wastes little room."""

    error = 2.0

    def __init__(self, ground: Ground, random: np.random.Generator) -> None:
        self._origin, direction = ground.places[0], random.normal(size=2)
        self._direction = direction / np.hypot(*direction) / (4 * ground.span)

    def with_each(self, options: Floats) -> Floats:
        return 1 + (options - self._origin) @ self._direction

    def without_each(self) -> Floats:
        return np.empty(0)

    def add(self, point: Floats) -> None:
        """The order of the sweep does not depend on what is there."""
