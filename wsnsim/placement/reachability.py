"""The parts of a site, or the candidates, that no chain of nodes could join to a network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.format import counted
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.layout import Layout
from wsnsim.placement.links import LinkModel


@dataclass(frozen=True, eq=False)
class UnreachableRegion:
    """What is out of reach of a layout. Without candidates, only gaps count, and not walls."""

    region: FeasibleRegion
    layout: Layout

    def __bool__(self) -> bool:
        return bool(len(self._lost))

    @property
    def cause(self) -> str:
        lost = self._lost
        what = counted(len(lost), "place") + " in design.candidates"
        if self.region.free:
            what = f"{shapely.area(lost).sum():,.6g} m² of the site"
        point = shapely.point_on_surface(lost[shapely.area(lost).argmax()])
        return (
            f"{self.region.links.radio.setting} cannot join {what} to the rest, as at "
            f"({point.x:.2f}, {point.y:.2f})"
        )

    @property
    def remedy(self) -> str:
        region = self.region
        radio = region.links.remedy(lambda links: not self._left(links).any(), region.span)
        return f"{radio} would" if radio else "allow places in between"

    def has(self, points: Floats) -> Bools:
        """Say which of `points` are out of reach."""
        return shapely.intersects_xy(shapely.union_all(self._lost), points)

    @cached_property
    def _pieces(self) -> np.ndarray:
        region = self.region
        return shapely.get_parts(region.mountable) if region.free else shapely.points(region.places)

    @cached_property
    def _lost(self) -> np.ndarray:
        return self._pieces[self._left(self.region.links)]

    def _left(self, links: LinkModel) -> Bools:
        """Spread from the nodes a hop at a time, and say which pieces are never reached."""
        region, pieces = self.region, self._pieces
        nodes = self.layout.ends
        front = shapely.points(nodes.points)
        left = ~shapely.intersects(shapely.multipoints(front), pieces)
        front = np.append(front, pieces[~left])
        while len(front) and left.any():
            if region.free:
                near = shapely.dwithin(front[:, None], pieces[left], links.reach * (1 + 1e-9))
            else:
                near = links.matrix(nodes, region.place_ends[left])
            reached = np.flatnonzero(left)[near.any(axis=0)]
            left[reached], front = False, pieces[reached]
            nodes = nodes if region.free else region.place_ends[reached]
        # A sliver between two barred areas is no loss.
        return left & (not region.free or shapely.area(pieces) >= region.constraints.site.cell**2)
