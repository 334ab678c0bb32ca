"""Link models for radios other than the plain disk. A node is known by the point it stands on."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from wsnsim.base.arrays import Bools, Floats
from wsnsim.base.wording import round_down
from wsnsim.placement.crossings import Crossings
from wsnsim.placement.links import Disk, LinkModel
from wsnsim.radio.propagation import Propagation

_MARGIN = 1e-6
"""dB. A run compares chances and not levels, and rounds otherwise."""
_STRONGEST = 100


class Lookup:
    """A value for each of some keys, and a default. A key that comes twice has its least value."""

    def __init__(self, keys: np.ndarray, values: Floats, default: float) -> None:
        order = np.lexsort((values, keys))
        self._keys, self.values, self.default = keys[order], values[order], default

    def __call__(self, keys: np.ndarray) -> Floats:
        if not len(self._keys):
            return np.full(len(keys), self.default)
        at = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self.values[at], self.default)

    @property
    def greatest(self) -> float:
        return float(self.values.max(initial=self.default))


def spots(points: Floats) -> np.ndarray:
    """Return a key for each point."""
    return points[:, 0] + 1j * points[:, 1]


@dataclass(frozen=True)
class Ranges:
    """Disks of different sizes. A link needs the range of both its ends."""

    ranges: Lookup
    """By spot."""
    setting: str = "radio.range as given by node"

    @property
    def reach(self) -> float:
        return self.ranges.greatest

    def linked(self, first: Floats, second: Floats) -> Bools:
        shorter = np.minimum(self.ranges(spots(first)), self.ranges(spots(second)))
        return np.hypot(*(first - second).T) <= shorter * (1 + 1e-9)

    def remedy(self, works: Callable[[LinkModel], bool], span: float) -> str | None:
        return Disk(float(self.ranges.values.min(initial=self.ranges.default))).remedy(works, span)


@dataclass(frozen=True)
class PathLoss:
    """A link is loud enough both ways, and both with its shadowing and without."""

    open_space: Propagation
    walls: Crossings | None
    powers: Lookup
    """dBm, by spot."""
    least_level: float

    @property
    def reach(self) -> float:
        spare = self.powers.greatest - self.least_level - 2 * _MARGIN - self.open_space.path_loss_1m
        decades = spare / (10 * self.open_space.path_loss_exponent)
        return 0.0 if spare < 0 else 10 ** min(decades, 12)

    @property
    def setting(self) -> str:
        if len(self.powers.values):
            return "radio.tx_power as given by node"
        return f"radio.tx_power = {self.powers.default:g} dBm"

    def linked(self, first: Floats, second: Floats) -> Bools:
        spare = np.minimum(self.powers(spots(first)), self.powers(spots(second)))
        loss = self.open_space.loss(first, second, shadowed=False)
        if self.open_space.shadowing:
            loss = np.maximum(loss, self.open_space.loss(first, second))
        spare -= self.least_level + _MARGIN + loss
        if self.walls:
            near = spare >= 0
            spare[near] -= self.walls.loss(first[near], second[near])
        return spare >= 0

    def remedy(self, works: Callable[[LinkModel], bool], span: float) -> str | None:
        def at(power: int) -> "PathLoss":
            return replace(self, powers=Lookup(np.empty(0), np.empty(0), float(power)))

        weakest = math.floor(self.powers.values.min(initial=self.powers.default))
        powers = range(weakest + 1, _STRONGEST + 1)
        found = bisect.bisect_left(powers, True, key=lambda power: works(at(power)))
        return at(powers[found]).setting if found < len(powers) else None


@dataclass(frozen=True)
class Measured:
    """A link has the `least` chance of delivery both ways."""

    numbers: Lookup
    """Of the spots."""
    chances: Lookup
    """By a pair of those numbers, as a complex one."""
    least: float
    reach: float = math.inf

    @classmethod
    def of(cls, points: Floats, chances: sparse.csr_array, least: float) -> "Measured":
        """Take `chances` at [sender, receiver]. Nodes on one spot have the links that all have."""
        keys, spot, crowd = np.unique(spots(points), return_inverse=True, return_counts=True)
        both = sparse.coo_array(chances.minimum(chances.T))
        others = both.row != both.col
        first, second = spot[both.row[others]], spot[both.col[others]]
        pairs = first + 1j * second
        _, pair, count = np.unique(pairs, return_inverse=True, return_counts=True)
        whole = count[pair] == crowd[first] * (crowd[second] - (first == second))
        numbers = Lookup(keys, np.arange(len(keys), dtype=np.float64), -1.0)
        return cls(numbers, Lookup(pairs[whole], both.data[others][whole], 0.0), least)

    @property
    def setting(self) -> str:
        return f"radio.least_delivery = {self.least:g}"

    def linked(self, first: Floats, second: Floats) -> Bools:
        pairs = self.numbers(spots(first)) + 1j * self.numbers(spots(second))
        return self.chances(pairs) >= self.least

    def remedy(self, works: Callable[[LinkModel], bool], span: float) -> str | None:
        lower = {round_down(chance, 2) for chance in np.unique(self.chances.values) if chance > 0}
        radios = [replace(self, least=c) for c in sorted(lower, reverse=True) if c < self.least]
        found = bisect.bisect_left(radios, True, key=works)
        return radios[found].setting if found < len(radios) else None
