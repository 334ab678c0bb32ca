"""Named kinds of place, each with its figures of propagation. The manual gives their sources."""

import math
from typing import NamedTuple


class Environment(NamedTuple):
    """The values that a place gives to the keys of [radio] with these names."""

    path_loss_1m: float
    path_loss_exponent: float
    shadowing: float
    shadowing_distance: float
    fading: float = 3.0
    floor_loss: float = 15.0

    def at(self, frequency: float) -> "Environment":
        """Return figures that are for 1 GHz at `frequency` MHz. An antenna's aperture shrinks."""
        loss = self.path_loss_1m + 20 * math.log10(frequency / 1000)
        return self._replace(path_loss_1m=round(loss, 2))


_FREE_SPACE = 32.448
"""The dB lost in the first metre at 1 GHz."""

ENVIRONMENTS = {
    "obstructed": Environment(_FREE_SPACE, 4.0, 6.0, 6.0),
    "office": Environment(32.4, 3.19, 8.29, 6.0),  # 3GPP TR 38.901, InH without line of sight
    "hall": Environment(32.4, 1.73, 3.0, 10.0),  # the same, with line of sight
    "factory": Environment(33.0, 2.55, 5.7, 10.0),  # the same, InF-SL
    "home": Environment(32.0, 2.8, 8.0, 6.0, floor_loss=4.0),  # ITU-R P.1238, residential
    "open-air": Environment(32.4, 2.1, 4.0, 10.0),  # 3GPP TR 38.901, UMi with line of sight
    "street": Environment(32.4, 3.19, 8.2, 13.0),  # the same, without
    "city": Environment(60.58, 2.32, 7.8, 50.0),  # Oulu: 128.95 dB at 1 km and 868 MHz
}
"""At 1 GHz."""

PLAIN = Environment(_FREE_SPACE, 3.0, 0.0, 6.0, fading=0.0)
"""What fills the gaps where a user draws the walls or states some figures."""
