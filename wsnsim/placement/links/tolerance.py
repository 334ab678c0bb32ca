"""How far from its planned point an installer may mount a node."""

from dataclasses import dataclass, field

import numpy as np
import shapely

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.format import round_down
from wsnsim.placement.links.lookup import Lookup, spots

_INDOORS, _OUTDOORS = 0.25, 5.0
"""m. What can be met with a tape measure, and with a telephone's satellite position."""
_SHARE_OF_SITE, _SHARE_OF_RANGE = 1e-3, 0.1


@dataclass(frozen=True)
class Tolerance:
    """A distance that applies to all nodes but those on exact points."""

    metres: float = 0.0
    is_default: bool = False
    """A default shrinks for a radio of tiny range, which would otherwise have little left."""
    _exact: Lookup = field(default_factory=lambda: Lookup.constant(0.0))

    @classmethod
    def of(cls, stated: float | None, site: shapely.Geometry, exact: Floats) -> "Tolerance":
        """Return the `stated` tolerance, or else a default that suits the size of the site."""
        marks = Lookup(spots(exact), np.ones(len(exact)), 0.0)
        if stated is not None:
            return cls(stated, False, marks)
        side = float(np.ptp(np.reshape(site.bounds, (2, 2)), axis=0).max())
        return cls(min(max(round_down(_SHARE_OF_SITE * side, 1), _INDOORS), _OUTDOORS), True, marks)

    def at(self, radio_range: float) -> float:
        """Return the metres for a radio of that range."""
        if not self.is_default or _SHARE_OF_RANGE * radio_range >= self.metres:
            return self.metres
        return round_down(_SHARE_OF_RANGE * radio_range, 2) if radio_range > 0 else 0.0

    def moves(self, points: Floats) -> Bools:
        """Say which of `points` are not exact."""
        return self._exact(spots(points)) == 0

    def stretch(self, first: Floats, second: Floats, radio_range: float) -> Floats | float:
        """Return the metres to allow for by which each link may be longer when it is built.

        A link with just one exact end gets as much as one with none, so that it still holds when
        all the nodes are put up again.
        """
        return 2 * self.at(radio_range) * (1 - self._exact.lesser(first, second))


EXACT = Tolerance()
