"""What is believed of a field before it is read. Points have shape (points, 2), in metres."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from wsnsim._core.arrays import Bools, Floats
from wsnsim.field.matern import correlation

SAME_PLACE = 0.01
"""Metres within which a point is a place that a model has learnt."""


class FieldModel(Protocol):
    """The one view of a field that estimation and placement have."""

    @property
    def matern(self) -> "Matern":
        """The part that is the same everywhere."""

    def mean(self, points: Floats) -> Floats:
        """Return the field's mean, to which an unknown overall level may be added."""

    def covariance(self, first: Floats, second: Floats) -> Floats:
        """Return the field's covariance, shape (first, second)."""

    def variance(self, points: Floats) -> Floats:
        """Return the diagonal of the covariance."""

    def nugget_at(self, points: Floats) -> Floats:
        """Return the variance that a reading has apart from the field and the sensor's noise."""


@dataclass(frozen=True)
class Matern:
    """A Matérn field with ν = 1, of which the GMRF is the lattice form."""

    level: float
    sd: float
    correlation_length: float
    nugget: float = 0.0
    """A variance."""
    known_level: bool = False
    """Whether `level` is the mean for certain, and not just what to say when nothing is read."""

    @property
    def matern(self) -> "Matern":
        return self

    def mean(self, points: Floats) -> Floats:
        return np.full(len(points), self.level, np.float64)

    def covariance(self, first: Floats, second: Floats) -> Floats:
        matrix = correlation(first, second, self.correlation_length)
        matrix *= self.sd**2
        return matrix

    def variance(self, points: Floats) -> Floats:
        return np.full(len(points), self.sd**2, np.float64)

    def nugget_at(self, points: Floats) -> Floats:
        return np.full(len(points), self.nugget, np.float64)


@dataclass(frozen=True, eq=False)
class EmpiricalCovariance:
    """Means and a covariance learnt at some places, and extended from there by a Matérn field.

    Elsewhere the field is the Matérn's kriging of the places, plus what that kriging leaves over.
    """

    matern: Matern
    places: Floats
    """No two are within SAME_PLACE."""
    means: Floats
    among: Floats
    """The field's covariance among the places."""
    place_nugget: Floats | float
    """The nugget at each place. The rest of it has been learnt, and is in `among`."""

    def mean(self, points: Floats) -> Floats:
        return self.matern.level + self._gains(points)[0] @ (self.means - self.matern.level)

    def covariance(self, first: Floats, second: Floats) -> Floats:
        if len(first) < len(second):
            return self.covariance(second, first).T
        (gains, away), (other_gains, other_away) = self._gains(first), self._gains(second)
        left_over = self.matern.covariance(first, second)
        left_over -= gains @ self.matern.covariance(self.places, second)
        return left_over * np.outer(away, other_away) + gains @ (self.among @ other_gains.T)

    def variance(self, points: Floats) -> Floats:
        gains, away = self._gains(points)
        explained = (gains * self.matern.covariance(points, self.places)).sum(axis=1)
        return away * (self.matern.sd**2 - explained) + ((gains @ self.among) * gains).sum(axis=1)

    def nugget_at(self, points: Floats) -> Floats:
        distance, nearest = self._tree.query(points)
        own = np.broadcast_to(self.place_nugget, len(self.places))[nearest]
        return np.where(distance > SAME_PLACE, self.matern.nugget, own)

    def knows(self, points: Floats) -> Bools:
        """Say which points are places."""
        return self._tree.query(points)[0] <= SAME_PLACE

    def _gains(self, points: Floats) -> tuple[Floats, Bools]:
        """Return each point's weights on the places, and whether it is away from all of them."""
        gains = self.matern.covariance(points, self.places) @ self._inverse
        distance, nearest = self._tree.query(points)
        at = np.flatnonzero(distance <= SAME_PLACE)
        gains[at] = 0
        gains[at, nearest[at]] = 1
        return gains, distance > SAME_PLACE

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.places)

    @cached_property
    def _inverse(self) -> Floats:
        matern = self.matern
        ridge = max(matern.nugget, 1e-6 * matern.sd**2, 1e-300) * np.eye(len(self.places))
        return linalg.inv(matern.covariance(self.places, self.places) + ridge)
