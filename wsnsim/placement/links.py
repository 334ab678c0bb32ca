"""Which points a radio would link. The search knows radios through `LinkModel` alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from wsnsim.base.arrays import Bools, Floats
from wsnsim.base.wording import round_up

_PAIRS_AT_ONCE = 1_000_000


class LinkModel(Protocol):
    """A rule for two-way links between any points."""

    @property
    def reach(self) -> float:
        """Metres beyond which no pair is linked. It may be infinite."""

    @property
    def setting(self) -> str:
        """What a refusal blames, such as "radio.range = 5 m"."""

    def linked(self, first: Floats, second: Floats) -> Bools:
        """Say whether each point of `first` and the same row of `second` hear each other."""

    def remedy(self, works: Callable[["LinkModel"], bool], span: float) -> str | None:
        """Name the nearest radio that `works`, if any, for points up to `span` metres apart."""


@dataclass(frozen=True)
class Disk:
    """Links every two points within `reach`, to within rounding."""

    reach: float

    @property
    def setting(self) -> str:
        return f"radio.range = {self.reach:g} m"

    def linked(self, first: Floats, second: Floats) -> Bools:
        return np.hypot(*(first - second).T) <= self.reach * (1 + 1e-9)

    def remedy(self, works: Callable[[LinkModel], bool], span: float) -> str | None:
        short, enough = self.reach or span / 1_000, round_up(span)
        if not works(Disk(enough)):
            return None
        while short < (middle := round_up(math.sqrt(short * enough))) < enough:
            short, enough = (short, middle) if works(Disk(middle)) else (middle, enough)
        last = round_up(short * (1 + 1e-6))
        return Disk(last if last < enough and works(Disk(last)) else enough).setting


@dataclass(frozen=True)
class AlwaysLinked:
    """For a radio whose links do not depend on where the nodes are."""

    reach: float = math.inf
    setting: str = "the radio"

    def linked(self, first: Floats, second: Floats) -> Bools:
        return np.ones(len(first), bool)

    def remedy(self, works: Callable[[LinkModel], bool], span: float) -> str | None:
        return None


def link_matrix(links: LinkModel, first: Floats, second: Floats, apart: float = 0.0) -> Bools:
    """Say which pairs are linked and at least `apart` metres apart, shape (first, second)."""
    matrix = np.zeros((len(first), len(second)), bool)
    step = max(1, _PAIRS_AT_ONCE // max(len(second), 1))
    for start in range(0, len(first), step):
        distance = cdist(first[start : start + step], second)
        near = np.flatnonzero((distance <= links.reach * (1 + 1e-6)) & (distance >= apart))
        rows, columns = np.divmod(near, max(len(second), 1))
        rows += start
        matrix[rows, columns] = links.linked(first.take(rows, 0), second.take(columns, 0))
    return matrix
