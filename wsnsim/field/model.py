"""The Gaussian model of a field: a trend, a covariance and a nugget.

Points have shape (points, 2), in metres. Kriging, fitting and placement know a field only by the
methods here.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from wsnsim._core.arrays import Bools, Floats
from wsnsim.field.gmrf import GmrfPrecision, draw_gmrf
from wsnsim.field.kriging import Kriging, KrigingSystem, Posterior
from wsnsim.field.matern import correlation
from wsnsim.geometry.distance import SAME_PLACE
from wsnsim.geometry.site import Site

_LEAST_NOISE = 1e-10
"""As a share of the field's variance. Exact sensors at one place would make kriging singular."""


@dataclass(frozen=True, eq=False)
class FieldModel:
    """A stationary Matérn field with ν = 1."""

    mean: float
    sd: float
    correlation_length: float
    """In metres. The correlation is 0.14 at this distance."""
    nugget: float = 0.0
    """The variance of a reading that is neither the field's nor the sensor's own noise."""
    known_mean: bool = False
    """True for simple kriging. In ordinary kriging, `mean` serves only while nothing is read."""

    @property
    def parameters(self) -> dict[str, Any]:
        """The mean, deviation, length and nugget, under their names in files."""
        shape = {key: getattr(self, key) for key in ("sd", "correlation_length", "nugget")}
        return {"level": self.mean, **shape}

    @cached_property
    def stationary(self) -> "FieldModel":
        """The part of the model that is the same everywhere."""
        return FieldModel(self.mean, self.sd, self.correlation_length, self.nugget, self.known_mean)

    def trend(self, points: Floats) -> Floats:
        """Return the expected field. Ordinary kriging adds an unknown constant to it."""
        return np.full(len(points), self.mean, np.float64)

    def covariance(self, first: Floats, second: Floats) -> Floats:
        """Return the field's covariance, shape (first, second)."""
        matrix = correlation(first, second, self.correlation_length)
        matrix *= self.sd**2
        return matrix

    def variance(self, points: Floats) -> Floats:
        """Return the diagonal of the covariance."""
        return np.full(len(points), self.sd**2, np.float64)

    def nugget_at(self, points: Floats) -> Floats:
        """Return the nugget of a sensor at each point."""
        return np.full(len(points), self.nugget, np.float64)

    def reading_covariance(self, points: Floats, noise: Floats | float = 0.0) -> Floats:
        """Return the covariance of readings: the field's, the nugget, and the sensors' `noise`."""
        matrix = self.covariance(points, points)
        least = _LEAST_NOISE * (matrix.diagonal().max(initial=0) or 1.0)
        matrix.flat[:: len(points) + 1] += np.maximum(noise + self.nugget_at(points), least)
        return matrix

    def condition(
        self, points: Floats, values: ArrayLike, noise: Floats | float = 0.0
    ) -> Posterior:
        """Return the posterior, given `values` read at `points` with `noise` of this variance."""
        return Kriging(self, points, noise).condition(values)

    def sample(self, site: Site, random: np.random.Generator) -> Floats:
        """Draw the stationary field at a site's cells, in its lattice form: a GMRF."""
        draw = draw_gmrf(site.shape, site.cell, self.correlation_length, random)
        return self.mean + self.sd * draw[site.inside]

    def precision(self, site: Site) -> GmrfPrecision:
        """Return the stationary field as a GMRF on a site's own cells."""
        mean = float(self.mean) if self.known_mean else np.nan
        return GmrfPrecision.on_site(site, mean, self.sd, self.correlation_length)


@dataclass(frozen=True, eq=False, kw_only=True)
class EmpiricalFieldModel(FieldModel):
    """Means and a covariance learnt at some places, and extended from there by the Matérn field.

    Elsewhere the field is the simple kriging of the places, plus that kriging's residual.
    """

    places: Floats
    """No two are within SAME_PLACE."""
    place_means: Floats
    place_covariance: Floats
    place_nuggets: Floats
    """How sensors at one place differ. The rest of the nugget is in `place_covariance`."""

    def trend(self, points: Floats) -> Floats:
        return self.mean + self._weights(points)[0] @ (self.place_means - self.mean)

    def covariance(self, first: Floats, second: Floats) -> Floats:
        if len(first) < len(second):
            return self.covariance(second, first).T
        (weights, away), (other_weights, other_away) = self._weights(first), self._weights(second)
        residual = self.stationary.covariance(first, second)
        residual -= weights @ self.stationary.covariance(self.places, second)
        residual *= np.outer(away, other_away)
        return residual + weights @ (self.place_covariance @ other_weights.T)

    def variance(self, points: Floats) -> Floats:
        weights, away = self._weights(points)
        explained = (weights * self.stationary.covariance(points, self.places)).sum(axis=1)
        empirical = ((weights @ self.place_covariance) * weights).sum(axis=1)
        return away * (self.stationary.variance(points) - explained) + empirical

    def nugget_at(self, points: Floats) -> Floats:
        distance, nearest = self._tree.query(points)
        return np.where(distance > SAME_PLACE, self.nugget, self.place_nuggets[nearest])

    def is_place(self, points: Floats) -> Bools:
        """Say which points are among the places."""
        return self._tree.query(points)[0] <= SAME_PLACE

    def _weights(self, points: Floats) -> tuple[Floats, Bools]:
        """Return each point's kriging weights on the places, and whether it is none of them."""
        weights = self.stationary.covariance(points, self.places) @ self._precision
        distance, nearest = self._tree.query(points)
        at = np.flatnonzero(distance <= SAME_PLACE)
        weights[at] = 0
        weights[at, nearest[at]] = 1
        return weights, distance > SAME_PLACE

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.places)

    @cached_property
    def _precision(self) -> Floats:
        ridge = max(1e-6 * self.sd**2 - self.nugget, 0)
        covariance = self.stationary.reading_covariance(self.places, ridge)
        return KrigingSystem.factorise(covariance, known_mean=True).precision
