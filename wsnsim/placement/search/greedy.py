"""Building a network a node at a time: joining its pieces, and growing it greedily."""

from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim.placement.feasible_region import UNREACHED, FeasibleRegion, PartialLayout
from wsnsim.placement.graph import groups_and_cuts, isolating
from wsnsim.placement.objectives.objective import IncrementalPosterior

OPTIONS = 96
"""How many places, and how many free points, are weighed for one sensor."""
_TRIES = 5


class Budget(NamedTuple):
    """The new sensors that a layout is to have, and the new relays that it may."""

    sensors: int
    relays: int


def connect_components(
    ground: FeasibleRegion, draft: PartialLayout, quota: Budget, random: np.random.Generator
) -> PartialLayout | None:
    """Add nodes until the network holds: relays while the quota has any, and then sensors."""
    while sides := _weakness(ground, draft, random):
        path = _path(ground, draft, *sides, random)
        if not path or len(draft.points) + len(path) > sum(quota):
            return None
        for place in path:
            draft = draft.plus(ground.places[place], draft.relays >= quota.relays, place)
    return draft


def drop_spare_relays(ground: FeasibleRegion, draft: PartialLayout) -> PartialLayout:
    """Take away, the newest first, each relay that the network can do without."""
    if not draft.relays:
        return draft
    network, first = ground.network(draft), len(ground.fixed)
    for node in np.flatnonzero(~draft.senses)[::-1]:
        rest = np.delete(np.delete(network, first + node, 0), first + node, 1)
        if ground.holds(rest):
            return drop_spare_relays(ground, draft.without(node))
    return draft


def greedy_add(
    ground: FeasibleRegion,
    draft: PartialLayout,
    quota: Budget,
    outlook: IncrementalPosterior,
    random: np.random.Generator,
) -> PartialLayout:
    """Add the best sensors to a network that holds, until the quota is met or none can be added.

    `outlook` is that of the draft's sensors, and is kept up with them.
    """
    relay_price = random.uniform(0, 0.3)
    while draft.sensors < quota.sensors:
        larger = _one_more(ground, draft, quota, outlook, relay_price, random)
        if larger is None:
            break
        added = larger.senses.copy()
        added[: len(draft.senses)] &= ~draft.senses
        for point in larger.points[added]:
            outlook.add(point)
        draft = larger
    return draft


def some_of(indices: Ints, most: int, random: np.random.Generator) -> Ints:
    return indices if len(indices) <= most else random.choice(indices, most, replace=False)


def _one_more(
    ground: FeasibleRegion,
    draft: PartialLayout,
    quota: Budget,
    outlook: IncrementalPosterior,
    relay_price: float,
    random: np.random.Generator,
) -> PartialLayout | None:
    """Add the sensor that gains most for the nodes that it takes, or turn a relay into one."""
    points, places, helpers = _options(ground, draft, sum(quota) - len(draft.points), random)
    relays = some_of(np.flatnonzero(~draft.senses), OPTIONS, random)
    options = np.vstack([points, draft.points[relays]])
    if not len(options):
        return None
    helpers = np.append(helpers, np.zeros(len(relays)))
    as_relays = np.minimum(helpers, quota.relays - draft.relays)
    errors = outlook.with_each(options)
    # Gains count from the worst option where a sensor can do harm, or is the first.
    before = outlook.error if draft.sensors else 0.0
    gains = max(before, errors.max() * (1 + 1e-9)) - errors
    merits = gains / (1 + helpers - (1 - relay_price) * as_relays)
    best = np.argsort(-merits, kind="stable")
    cheapest = best[np.argsort(helpers[best], kind="stable")]
    for option in dict.fromkeys([*best[:_TRIES], *cheapest[:_TRIES]]):
        if option >= len(points):
            return draft.with_role(relays[option - len(points)], True)
        larger = draft.plus(points[option], True, places[option])
        if not helpers[option]:
            return larger
        if whole := connect_components(ground, larger, quota, random):
            return whole
    return None


def _options(
    ground: FeasibleRegion, draft: PartialLayout, room: int, random: np.random.Generator
) -> tuple[Floats, Ints, Ints]:
    """Return points for a sensor, their places, and about how many more nodes each would need."""
    nodes, vacant = ground.nodes(draft), ground.vacant(draft)
    if not len(nodes):
        places = some_of(np.flatnonzero(vacant), 2 * OPTIONS, random)
        return ground.places[places], places, np.zeros(len(places), np.int64)
    hops = ground.hops(ground.heard(nodes), vacant)
    near = some_of(np.flatnonzero(hops == 1), OPTIONS, random)
    far = some_of(np.flatnonzero((hops > 1) & (hops <= room)), OPTIONS // 2, random)
    loose = ground.around(draft, OPTIONS, random)
    points = np.vstack([ground.places[near], ground.places[far], loose])
    places = np.concatenate([near, far, np.full(len(loose), -1)])
    heard = ground.between(nodes, points)
    helpers = np.concatenate([0 * near, hops[far] - 1, np.zeros(len(loose), np.int64)])
    helpers[(helpers == 0) & ~heard.any(axis=0)] = UNREACHED
    if ground.robust and len(nodes) > 1:
        safe = heard.sum(axis=0) > 1
        if ground.base is not None:
            safe |= heard[ground.base]
        helpers = np.where(safe, 0, 2 * helpers + 1)
    fits = helpers < room
    return points[fits], places[fits], helpers[fits]


def _weakness(
    ground: FeasibleRegion, draft: PartialLayout, random: np.random.Generator
) -> tuple[Bools, Bools] | None:
    """Return two sets of nodes that need a new way between them, if there are any."""
    network = ground.network(draft)
    groups, cuts = groups_and_cuts(network, ground.base)
    others = np.ones(len(network), bool)
    if not groups.any():
        if not (ground.robust and cuts.any()):
            return None
        cut = random.choice(np.flatnonzero(cuts))
        groups, others[cut] = groups_and_cuts(isolating(network, cut))[0], False
    side = groups == random.choice(np.unique(groups[others]))
    return side, others & ~side


def _path(
    ground: FeasibleRegion,
    draft: PartialLayout,
    start: Bools,
    end: Bools,
    random: np.random.Generator,
) -> list[int]:
    """Return the fewest vacant places that lead from the nodes `start` to any of `end`."""
    nodes = ground.nodes(draft)
    choices = ground.heard(nodes[end])
    hops = ground.hops(ground.heard(nodes[start]), ground.vacant(draft), choices)
    length, path = hops[choices].min(initial=UNREACHED), list[int]()
    for count in range(length if length < UNREACHED else 0, 0, -1):
        places = np.flatnonzero(choices & (hops == count))
        places = places[ground.clear(PartialLayout(ground.places[path]), ground.places[places])]
        if not len(places):
            return []
        # A place that hears more nodes may mend other weaknesses too.
        heard = ground.between(nodes, ground.places[places]).sum(axis=0)
        path.append(int(places[np.argmax(heard + 2 * random.random(len(places)))]))
        choices = ground.steps[path[-1]]
    return path
