"""The link model of each radio whose links depend on where the nodes are."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse, special

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.format import round_down, round_up
from wsnsim.placement.links.lookup import Lookup, spots
from wsnsim.placement.links.model import AlwaysLinked, LinkModel, tolerance_of
from wsnsim.placement.links.tolerance import EXACT, Tolerance
from wsnsim.radio.ieee802154.frames import MAX_PAYLOAD
from wsnsim.radio.ieee802154.oqpsk import packet_reception_ratio
from wsnsim.radio.propagation.crossings import Crossings
from wsnsim.radio.propagation.link_budget import Propagation

_ROUNDING = 1e-6
"""dB. A run compares chances and not levels, and rounds otherwise."""
_STRONGEST = 100
_QUANTILES = special.ndtri((np.arange(200) + 0.5) / 200)


def _lengths(first: Floats, second: Floats) -> Floats:
    return np.hypot(*(first - second).T)


@dataclass(frozen=True)
class Disk:
    """A link is within the range of both its ends, wherever they may be mounted."""

    ranges: Lookup
    """Metres, by spot."""
    tolerance: Tolerance = EXACT

    @classmethod
    def of(cls, radio_range: float, tolerance: Tolerance = EXACT) -> "Disk":
        return cls(Lookup.constant(radio_range), tolerance)

    @cached_property
    def max_range(self) -> float:
        return self.ranges.greatest

    @property
    def setting(self) -> str:
        if len(self.ranges.values):
            return "radio.range as given by node"
        return f"radio.range = {self.max_range:g} m"

    def linked(self, first: Floats, second: Floats) -> Bools:
        longest = _lengths(first, second) + self.tolerance.stretch(first, second, self.max_range)
        return longest <= self.ranges.lesser(first, second) * (1 + 1e-9)

    def margin(self, first: Floats, second: Floats) -> Floats:
        """Take the signal to fade as in free space, and the range to be where it runs out."""
        ranges, lengths = self.ranges.lesser(first, second), _lengths(first, second)
        return 20 * np.log10(np.maximum(ranges, 1e-3) / np.maximum(lengths, 1e-3))

    def delivery(self, first: Floats, second: Floats) -> Floats:
        return np.ones(len(first))

    def built(self, planned: Floats, mounted: Floats, seed: int) -> Callable[[Ints], Bools]:
        ranges = self.ranges(spots(planned)) * (1 + 1e-9)
        return lambda pairs: _lengths(*mounted[pairs.T]) <= ranges[pairs].min(axis=1)

    def remedy(self, works: Callable[[LinkModel], bool], span: float) -> str | None:
        def at(radio_range: float) -> Disk:
            return Disk.of(radio_range, self.tolerance)

        short = self.ranges.least or span / 1_000
        enough = round_up(span + 2 * self.tolerance.metres)
        if not works(at(enough)):
            return None
        while short < (middle := round_up(math.sqrt(short * enough))) < enough:
            short, enough = (short, middle) if works(at(middle)) else (middle, enough)
        last = round_up(short * (1 + 1e-6))
        return at(last if last < enough and works(at(last)) else enough).setting


@dataclass(frozen=True)
class PathLoss:
    """A link is loud enough both ways with `fade_margin` to spare, wherever its ends may be."""

    open_space: Propagation
    walls: Crossings | None
    powers: Lookup
    """dBm, by spot."""
    sensitivity: float
    noise_floor: float
    tolerance: Tolerance = EXACT
    fade_margin: float = 0.0
    """dB, for the shadowing, which is not known until the nodes are up."""

    @cached_property
    def max_range(self) -> float:
        budget = self.powers.greatest - self.sensitivity - self.fade_margin - 2 * _ROUNDING
        spare = budget - self.open_space.path_loss_1m
        decades = spare / (10 * self.open_space.path_loss_exponent)
        return 0.0 if spare < 0 else 10 ** min(decades, 12)

    @property
    def setting(self) -> str:
        if len(self.powers.values):
            return "radio.tx_power as given by node"
        return f"radio.tx_power = {self.powers.default:g} dBm"

    def linked(self, first: Floats, second: Floats) -> Bools:
        lengths = _lengths(first, second)
        stretch = self.tolerance.stretch(first, second, self.max_range)
        spare = self._budget(first, second) - self.fade_margin
        spare = spare - self.open_space.median_loss(lengths + stretch)
        linked = spare >= 0
        if not self.walls:
            return linked
        # A path that only just clears a wall as planned may cross it as built.
        offset = tolerance_of(self)
        across = (first - second)[:, ::-1] * [1, -1] / np.maximum(lengths, 1e-9)[:, None]
        for side in (0, offset, -offset) if offset else (0,):
            left = np.flatnonzero(linked & (stretch > 0) if side else linked)
            ends = (
                end + side * across[left] * self.tolerance.moves(end)[:, None]
                for end in (first[left], second[left])
            )
            linked[left] = self.walls.loss(*ends) <= spare[left]
        return linked

    def margin(self, first: Floats, second: Floats) -> Floats:
        loss = self.open_space.median_loss(_lengths(first, second))
        return self._budget(first, second) - loss - self._wall_loss(first, second)

    def delivery(self, first: Floats, second: Floats) -> Floats:
        """Take the mean over the shadowing, for a full frame."""
        snr = self.margin(first, second) + self.sensitivity - self.noise_floor
        levels, level = np.unique(snr.round(2), return_inverse=True)
        shadowed = levels[:, None] + self.open_space.shadowing * _QUANTILES
        return packet_reception_ratio(shadowed, MAX_PAYLOAD).mean(axis=1)[level]

    def built(self, planned: Floats, mounted: Floats, seed: int) -> Callable[[Ints], Bools]:
        open_loss = replace(self.open_space, seed=seed).open_loss(mounted)
        return lambda pairs: (
            open_loss(pairs) + self._wall_loss(*mounted[pairs.T]) <= self._budget(*planned[pairs.T])
        )

    def remedy(self, works: Callable[[LinkModel], bool], span: float) -> str | None:
        def at(power: int) -> PathLoss:
            return replace(self, powers=Lookup.constant(float(power)))

        powers = range(math.floor(self.powers.least) + 1, _STRONGEST + 1)
        found = bisect.bisect_left(powers, True, key=lambda power: works(at(power)))
        return at(powers[found]).setting if found < len(powers) else None

    def _budget(self, first: Floats, second: Floats) -> Floats | float:
        return self.powers.lesser(first, second) - self.sensitivity - _ROUNDING

    def _wall_loss(self, first: Floats, second: Floats) -> Floats:
        return self.walls.loss(first, second) if self.walls else np.zeros(len(first))


@dataclass(frozen=True, kw_only=True)
class Measured(AlwaysLinked):
    """A link has the `least` chance of delivery both ways."""

    numbers: Lookup
    """Of the spots."""
    chances: Lookup
    """By a pair of those numbers, as a complex one."""
    least: float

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
        return cls(
            numbers=Lookup(keys, np.arange(len(keys), dtype=np.float64), -1.0),
            chances=Lookup(pairs[whole], both.data[others][whole], 0.0),
            least=least,
        )

    @property
    def setting(self) -> str:
        return f"radio.least_delivery = {self.least:g}"

    def linked(self, first: Floats, second: Floats) -> Bools:
        return self.delivery(first, second) >= self.least

    def delivery(self, first: Floats, second: Floats) -> Floats:
        return self.chances(self.numbers(spots(first)) + 1j * self.numbers(spots(second)))

    def remedy(self, works: Callable[[LinkModel], bool], span: float) -> str | None:
        lower = {round_down(chance, 2) for chance in np.unique(self.chances.values) if chance > 0}
        radios = [replace(self, least=c) for c in sorted(lower, reverse=True) if c < self.least]
        found = bisect.bisect_left(radios, True, key=works)
        return radios[found].setting if found < len(radios) else None
