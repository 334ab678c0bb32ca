"""The part of a field that is known in advance but is not in the prior, such as a heater's."""

from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.field.model import FieldModel
from wsnsim.geometry.interpolation import interpolation_weights
from wsnsim.geometry.site import Site

_MOST_MODES = 24
_NEGLIGIBLE = 1e-4
"""As a share of the prior's variance."""


@dataclass(frozen=True, eq=False)
class Trend:
    """Principal components. Kriging errs on them, in sum of squares, as it does over time."""

    site: Site
    modes: Floats
    """Shape (cells, modes)."""

    @classmethod
    def of(cls, site: Site, maps: Floats, prior: FieldModel) -> "Trend | None":
        """Summarise `maps`, shape (times, cells). Return None if kriging follows them unaided."""
        departures = maps - prior.trend(site.centres)
        if not prior.known_mean:
            departures -= departures.mean(axis=1, keepdims=True)
        energies, mixes = np.linalg.eigh(departures @ departures.T / departures.size)
        kept = np.flatnonzero(energies > _NEGLIGIBLE * prior.sd**2)[-_MOST_MODES:]
        return cls(site, departures.T @ mixes[:, kept] / np.sqrt(len(maps))) if len(kept) else None

    def __call__(self, points: Floats) -> Floats:
        """Return the modes at `points`, shape (points, modes)."""
        cells, shares = interpolation_weights(self.site, points)
        return np.einsum("pc,pcm->pm", shares, self.modes[cells])
