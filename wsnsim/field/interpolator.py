"""The truth as time passes: values at *keyframes*, interpolated linearly between them."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, Ints

Keyframes = Callable[[], Iterator[tuple[int, Floats]]]
"""Yields rising times in ticks, from 0, each with the truth then. It is NaN where it is unknown."""

_CHUNK = 256
_MOST_AHEAD, _VALUES_AHEAD = 24, 100_000


class FieldInterpolator(NamedTuple):
    """The two keyframes around the present, in shared arrays that change in place."""

    before: Floats
    after: Floats
    span: Ints
    """The ticks of both. They are equal when the truth no longer changes."""

    @classmethod
    def constant(cls, truth: Floats) -> "FieldInterpolator":
        """Return the interpolator of a truth that stays as it is, until `advance` is called."""
        return cls(truth.copy(), truth.copy(), np.zeros(2, np.int64))

    def advance(self, keyframe: tuple[int, Floats] | None) -> None:
        """Move on to the interval that ends at `keyframe`, or with None to standing still."""
        self.before[:], self.span[0] = self.after, self.span[1]
        if keyframe is not None:
            self.span[1], self.after[:] = keyframe

    def at(self, now: int) -> Floats:
        """Return the truth at a time in the present interval."""
        start, end = self.span
        if not start < now <= end:
            return self.before
        return self.before + (now - start) / (end - start) * (self.after - self.before)


def lazy_keyframes(ticks: Ints, values_at: Callable[[slice], Floats]) -> Keyframes:
    """Return keyframes at `ticks`, whose values are asked for a few at a time."""

    def keyframes() -> Iterator[tuple[int, Floats]]:
        for first in range(0, len(ticks), _CHUNK):
            some = slice(first, first + _CHUNK)
            yield from zip(ticks[some].tolist(), values_at(some), strict=True)

    return keyframes


def read_ahead(keyframes: Iterator[tuple[int, Floats]]) -> Iterator[tuple[int, Floats]]:
    """Make keyframes a few at a time, since making one pushes the nodes out of the CPU's cache.

    The batches start small and grow, so that a run leaves few of them unused.
    """
    made = 0
    for first in keyframes:
        more = min(made // _MOST_AHEAD, _MOST_AHEAD, _VALUES_AHEAD // len(first[1]))
        made += 1 + more
        yield from [first, *islice(keyframes, more)]


def values_at(keyframes: Keyframes, ticks: Ints) -> Floats:
    """Return the truth at each of some rising `ticks`, shape (ticks, values)."""
    later = keyframes()
    interpolator, rows = FieldInterpolator.constant(next(later)[1]), []
    for now in ticks.tolist():
        while now >= interpolator.span[1] and (keyframe := next(later, None)):
            interpolator.advance(keyframe)
        has_ended = now >= interpolator.span[1]
        rows.append(np.copy(interpolator.after if has_ended else interpolator.at(now)))
    return np.array(rows)
