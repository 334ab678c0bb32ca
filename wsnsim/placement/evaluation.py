"""How good a given layout is: its errors, its blind spots and its weak points."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from wsnsim.base.arrays import Bools, Floats, Ints
from wsnsim.base.errors import InputError
from wsnsim.placement.graph import groups_and_cuts
from wsnsim.placement.layout import Layout
from wsnsim.placement.map_error import MapError
from wsnsim.placement.objective import Objective
from wsnsim.world.site import Site

BLIND = 0.9
"""A cell is blind if its deviation is at least this share of the prior's."""


@dataclass(frozen=True)
class BlindSpot:
    """Blind cells that touch."""

    x: float
    y: float
    """The centre of the cell that is deepest within it."""
    area: float
    """In square metres."""
    deviation: float
    """The largest in it."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` finds. Nodes are named by their index in the layout."""

    error: float
    """The objective's."""
    groups: Ints
    """The number of the connected group that each node is in, from 0."""
    cut_nodes: Ints
    """The nodes, other than the base, whose loss splits their group."""
    links: Ints
    """Each linked pair once, shape (pairs, 2)."""
    mean_error: float | None = None
    """The weighted root mean square deviation at the targets. From here on, for `MapError` only."""
    worst_error: float | None = None
    deviation: Floats | None = None
    """A map of the site."""
    blind_spots: tuple[BlindSpot, ...] = ()
    """From the largest."""


def evaluate(objective: Objective, site: Site, network: Bools, layout: Layout) -> Evaluation:
    """Score a layout with the two-way links of `network`, whatever constraints it breaks."""
    if not layout.senses.any():
        raise InputError("the layout has no node that senses, so there is nothing to score")
    groups, cuts = groups_and_cuts(network, layout.base)
    structure = groups, np.flatnonzero(cuts), np.argwhere(np.triu(network, 1))
    if not isinstance(objective, MapError):
        return Evaluation(objective.error(layout), *structure)
    deviation = at_targets = objective.deviation(layout, site.centres)
    if not np.array_equal(objective.targets.points, site.centres):
        at_targets = objective.deviation(layout, objective.targets.points)
    mean, worst = float(np.sqrt(objective.targets.weights @ at_targets**2)), float(at_targets.max())
    spots = _blind_spots(site, deviation, np.sqrt(objective.prior.variance(site.centres)))
    error = worst if objective.objective == "worst" else mean
    return Evaluation(error, *structure, mean, worst, deviation, spots)


def _blind_spots(site: Site, deviation: Floats, before: Floats) -> tuple[BlindSpot, ...]:
    blind = np.zeros(site.shape, bool)
    blind[site.inside] = deviation >= BLIND * before
    grid, count = ndimage.label(blind, np.ones((3, 3)))
    if not count:
        return ()
    depth = ndimage.distance_transform_edt(np.pad(blind, 1))[1:-1, 1:-1][site.inside]
    labels, numbers = grid[site.inside], np.arange(1, count + 1)
    deepest = np.ravel(ndimage.maximum_position(depth, labels, numbers))
    areas = np.bincount(labels)[1:] * site.cell**2
    rows = np.column_stack(
        [site.centres[deepest], areas, ndimage.maximum(deviation, labels, numbers)]
    )
    return tuple(BlindSpot(*row) for row in rows[np.argsort(-areas, kind="stable")].tolist())
