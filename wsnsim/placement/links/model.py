"""Which points a radio would link. The search knows radios through `LinkModel` alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim.placement.links.tolerance import EXACT, Tolerance

_PAIRS_AT_ONCE = 1_000_000


class LinkModel(Protocol):
    """A rule for two-way links. `first` and `second` hold the ends of one link in each row."""

    @property
    def tolerance(self) -> Tolerance: ...

    @property
    def max_range(self) -> float:
        """Metres beyond which no pair is `linked`. It may be infinite."""

    @property
    def setting(self) -> str:
        """What a refusal blames, such as "radio.range = 5 m"."""

    def linked(self, first: Floats, second: Floats) -> Bools:
        """Say which links have enough margin to rely on."""

    def margin(self, first: Floats, second: Floats) -> Floats:
        """Return the dB that each link has to spare as planned, or NaN if that has no meaning."""

    def delivery(self, first: Floats, second: Floats) -> Floats:
        """Return the chance that a lone message crosses each link in its worse direction."""

    def built(self, planned: Floats, mounted: Floats, seed: int) -> Callable[[Ints], Bools]:
        """Return a function that says which pairs of nodes hear each other in one build."""

    def remedy(self, works: Callable[["LinkModel"], bool], span: float) -> str | None:
        """Name the nearest radio that `works`, if any, for points up to `span` metres apart."""


@dataclass(frozen=True)
class AlwaysLinked:
    """For a radio whose links do not depend on where the nodes are."""

    tolerance: Tolerance = EXACT
    max_range: float = math.inf

    @property
    def setting(self) -> str:
        return "the radio"

    def linked(self, first: Floats, second: Floats) -> Bools:
        return np.ones(len(first), bool)

    def margin(self, first: Floats, second: Floats) -> Floats:
        return np.full(len(first), np.nan)

    def delivery(self, first: Floats, second: Floats) -> Floats:
        return np.ones(len(first))

    def built(self, planned: Floats, mounted: Floats, seed: int) -> Callable[[Ints], Bools]:
        return lambda pairs: self.linked(*planned[pairs.T])

    def remedy(self, works: Callable[[LinkModel], bool], span: float) -> str | None:
        return None


def tolerance_of(links: LinkModel) -> float:
    """Return the metres by which a node that is not on an exact point may be off."""
    return links.tolerance.at(links.max_range)


def reach_of(links: LinkModel) -> float:
    """Return the metres beyond which such a node is linked to none."""
    return max(links.max_range - 2 * tolerance_of(links), 0.0)


def link_matrix(links: LinkModel, first: Floats, second: Floats, apart: float = 0.0) -> Bools:
    """Say which pairs are linked and at least `apart` metres apart, shape (first, second)."""
    matrix = np.zeros((len(first), len(second)), bool)
    step = max(1, _PAIRS_AT_ONCE // max(len(second), 1))
    for start in range(0, len(first), step):
        distance = cdist(first[start : start + step], second)
        near = np.flatnonzero((distance <= links.max_range * (1 + 1e-6)) & (distance >= apart))
        rows, columns = np.divmod(near, max(len(second), 1))
        rows += start
        matrix[rows, columns] = links.linked(first.take(rows, 0), second.take(columns, 0))
    return matrix
