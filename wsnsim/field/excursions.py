"""Follows the patches of a truth that are outside the limits, from keyframe to keyframe.

Between two keyframes each value is a straight line, so the times at which it crosses a limit are
exact. Two neighbours are in one patch if they are past the same limit at the same moment.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from wsnsim._core.alarm import Alarm, Excursion
from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import to_ticks
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.geometry.site import Site

_NEAREST_PLACES = 4
_FAR_INSIDE = -1e30
"""The excess of an unknown value, or over a limit that is not stated."""


class Mesh(NamedTuple):
    """The points at which a truth is known, and which of them are next to each other."""

    points: Floats
    neighbours: Ints
    """A row for each point, in which the point itself stands for no neighbour."""

    @classmethod
    def of_cells(cls, site: Site) -> Self:
        """Return a site's cells, each next to those that share a face with it."""
        cells, layer = np.arange(len(site.centres))[:, None], len(site.flat.centres)
        stacked = np.hstack([cells - layer, cells + layer])
        stacked = np.where((stacked >= 0) & (stacked < len(cells)), stacked, cells)
        return cls(site.centres, np.hstack([site.neighbours, stacked]))

    @classmethod
    def of_places(cls, points: Floats) -> Self:
        """Return scattered places, each next to the few that are nearest."""
        ranks = np.arange(min(_NEAREST_PLACES + 1, len(points))) + 1
        return cls(points, KDTree(points).query(points, ranks)[1])


class Step(NamedTuple):
    """The truth from one keyframe to the next. Arrays have a row for each limit, high and low."""

    start: int
    end: int
    before: Floats
    after: Floats
    """The degrees by which each of the truth's values is past the limit."""
    patches: Ints
    """The patch that each is in at some time in the step, or −1."""
    excursions: dict[int, tuple[Excursion, ...]]
    """Those in each patch that has any, the oldest first."""

    def excess(self, now: int) -> Floats:
        """Return the degrees by which each value is past each limit at a time in the step."""
        share = (now - self.start) / max(self.end - self.start, 1)
        return (1 - share) * self.before + share * self.after

    def take(self, values: Ints) -> "Step":
        """Return the step for some of the truth's values."""
        before, after = self.before[:, values], self.after[:, values]
        return self._replace(before=before, after=after, patches=self.patches[:, values])


class ExcursionTracker:
    """Finds the excursions of a truth up to the tick `end`, given its keyframes in turn."""

    def __init__(self, alarm: Alarm, margin: float, mesh: Mesh, end: int) -> None:
        self._alarm, self._margin, self._mesh, self._end = alarm, margin, mesh, end
        self._within = to_ticks(alarm.within)
        self._last: Step | None = None
        self.excursions: list[Excursion] = []
        self.slight = 0
        """The patches that came and went without passing the margin."""

    def follow(self, keyframes: Iterator[tuple[int, Floats]]) -> Iterator[Step]:
        """Yield each step of a whole truth."""
        truth = FieldInterpolator.constant(next(keyframes)[1])
        while not (self._last and self._last.end == self._end):
            truth.advance(next(keyframes, None))
            yield self.advance(truth)

    def advance(self, truth: FieldInterpolator) -> Step:
        """Take in the truth's present interval. One that stands still lasts to the end."""
        start, end = truth.span.tolist()
        after = truth.at(self._end) if end > self._end else truth.after
        end = self._end if start == end else min(end, self._end)
        before = self._last.after if self._last else self._alarm.excess(truth.before)
        ends = (np.fmax(each, _FAR_INSIDE) for each in (before, self._alarm.excess(after)))
        step = Step(start, end, next(ends), next(ends), np.full(before.shape, -1), {})
        sides, cells = np.nonzero(
            np.maximum(step.before, step.after)[:, : len(self._mesh.points)] > 0
        )
        if len(cells):
            self._follow_patches(step, sides, cells)
        self._last = step
        return step

    def _follow_patches(self, step: Step, sides: Ints, cells: Ints) -> None:
        """Fill in the step's patches, of the `cells` that are outside at some time in it."""
        before, after = step.before[sides, cells], step.after[sides, cells]
        enters, leaves = _crossings(before, after, 0.0)
        count, labels = self._label(step, sides, cells, enters, leaves)
        step.patches[sides, cells] = labels
        if self._last:
            earlier = np.where(before > 0, self._last.patches[sides, cells], -1)
            self._inherit(step, self._last, labels, earlier)

        peaks = np.maximum(before, after)
        passes = np.where(peaks > self._margin, _crossings(before, after, self._margin)[0], np.inf)
        order = np.lexsort((-peaks, labels))
        bounds = np.searchsorted(labels[order], np.arange(count))
        worst, first_past = order[bounds], np.minimum.reduceat(passes[order], bounds)
        for patch in np.flatnonzero(np.isfinite(first_past)).tolist():
            if patch not in step.excursions:
                start = _tick(step, first_past[patch])
                point = self._mesh.points[cells[worst[patch]]]
                new = Excursion(int(sides[worst[patch]]), point, start, start + self._within)
                step.excursions[patch] = (new,)
                self.excursions.append(new)

        last_out = np.maximum.reduceat(leaves[order], bounds)
        sizes = np.column_stack([np.bincount(labels, each > 0, count) for each in (before, after)])
        totals: dict[Excursion, Floats] = {}
        for patch, excursions in step.excursions.items():
            for each in excursions:
                totals[each] = totals.get(each, 0) + sizes[patch] / len(self._mesh.points)
                each.end = max(each.end, _tick(step, last_out[patch]))
                each.excess = max(each.excess, float(peaks[worst[patch]]))
                each.share = max(each.share, float(totals[each].max()))
        is_over = (sizes[:, 1] == 0) | (step.end == self._end)
        self.slight += int(is_over.sum() - is_over[[*step.excursions]].sum())

    def _label(
        self, step: Step, sides: Ints, cells: Ints, enters: Floats, leaves: Floats
    ) -> tuple[int, Ints]:
        """Return the number of patches, and that of each cell."""
        rows = np.full(step.patches.shape, -1)
        rows[sides, cells] = np.arange(len(cells))
        beside = rows[sides[:, None], self._mesh.neighbours[cells]]
        together = (enters[:, None] < leaves[beside]) & (enters[beside] < leaves[:, None])
        is_linked = (beside >= 0) & together
        ends, starts = beside[is_linked], np.append(0, np.cumsum(is_linked.sum(axis=1)))
        graph = sparse.csr_matrix((np.ones(len(ends)), ends, starts), shape=(len(cells),) * 2)
        return csgraph.connected_components(graph, directed=False)

    @staticmethod
    def _inherit(step: Step, last: Step, labels: Ints, earlier: Ints) -> None:
        """Give each patch the excursions of those that it continues.

        One that has joined an older ends once its time is up, so that no patch gathers many.
        """
        kept, found = np.isin(earlier, [*last.excursions]), dict[int, list[Excursion]]()
        for patch, old in sorted(
            {*zip(labels[kept].tolist(), earlier[kept].tolist(), strict=True)}
        ):
            found.setdefault(patch, []).extend(last.excursions[old])
        for patch, excursions in found.items():
            oldest, *others = sorted(dict.fromkeys(excursions), key=lambda each: each.start)
            step.excursions[patch] = oldest, *(each for each in others if each.due > step.start)


def _crossings(before: Floats, after: Floats, level: float) -> tuple[Floats, Floats]:
    """Return the shares of a step from which and until which lines are above a level."""
    crossing = (level - before) / np.where(after == before, 1, after - before)
    return np.where(before > level, 0.0, crossing), np.where(after > level, 1.0, crossing)


def _tick(step: Step, share: float) -> int:
    return min(step.start + math.ceil(share * (step.end - step.start)), step.end)
