"""The parts of a site, or the candidates, that no chain of nodes could join to a network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.format import counted
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.links.model import LinkModel, link_matrix, reach_of


@dataclass(frozen=True, eq=False)
class UnreachableRegion:
    """What is out of reach of `nodes`. Without candidates, only gaps count, and not walls."""

    ground: FeasibleRegion
    nodes: Floats

    def __bool__(self) -> bool:
        return bool(len(self._lost))

    @property
    def cause(self) -> str:
        lost = self._lost
        what = counted(len(lost), "place") + " in design.candidates"
        if self.ground.free:
            what = f"{shapely.area(lost).sum():,.6g} m² of the site"
        spot = shapely.point_on_surface(lost[shapely.area(lost).argmax()])
        return (
            f"{self.ground.links.setting} cannot join {what} to the rest, as at "
            f"({spot.x:.2f}, {spot.y:.2f})"
        )

    @property
    def remedy(self) -> str:
        ground = self.ground
        radio = ground.links.remedy(lambda links: not self._left(links).any(), ground.span)
        return f"{radio} would" if radio else "allow places in between"

    def has(self, points: Floats) -> Bools:
        """Say which of `points` are out of reach."""
        return shapely.intersects_xy(shapely.union_all(self._lost), points)

    @cached_property
    def _pieces(self) -> np.ndarray:
        ground = self.ground
        return shapely.get_parts(ground.mountable) if ground.free else shapely.points(ground.places)

    @cached_property
    def _lost(self) -> np.ndarray:
        return self._pieces[self._left(self.ground.links)]

    def _left(self, links: LinkModel) -> Bools:
        """Spread from the nodes a hop at a time, and say which pieces are never reached."""
        ground, pieces = self.ground, self._pieces
        front = shapely.points(self.nodes)
        left = ~shapely.intersects(shapely.multipoints(front), pieces)
        front = np.append(front, pieces[~left])
        while len(front) and left.any():
            if ground.free:
                near = shapely.dwithin(front[:, None], pieces[left], reach_of(links) * (1 + 1e-9))
            else:
                near = link_matrix(links, shapely.get_coordinates(front), ground.places[left])
            reached = np.flatnonzero(left)[near.any(axis=0)]
            left[reached], front = False, pieces[reached]
        # A sliver between two barred areas is no loss.
        return left & (not ground.free or shapely.area(pieces) >= ground.constraints.site.cell**2)
