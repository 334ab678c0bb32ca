"""The weak points of a given layout: its blind spots, and where its network could split."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim.geometry.site import Site
from wsnsim.placement.graph import components_and_articulations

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
class Connectivity:
    """The shape of a network. Nodes are named by their index in the layout."""

    components: Ints
    """The number of the connected component that each node is in, from 0."""
    cut_nodes: Ints
    """The articulation points, but for the base: nodes whose loss splits their component."""
    links: Ints
    """Each linked pair once, shape (pairs, 2)."""

    @classmethod
    def of(cls, network: Bools, base: int | None) -> "Connectivity":
        components, articulations = components_and_articulations(network, base)
        return cls(components, np.flatnonzero(articulations), np.argwhere(np.triu(network, 1)))


def blind_spots(site: Site, deviation: Floats, before: Floats) -> tuple[BlindSpot, ...]:
    """Return, from the largest, where the `deviation` at the cells is little less than `before`."""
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
