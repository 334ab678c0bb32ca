"""Error against the number of sensors, for planned layouts and for simple ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wsnsim._core.monitor import Monitor
from wsnsim._core.streams import Purpose, stream
from wsnsim.placement.baselines import best_grid, random_layout
from wsnsim.placement.feasible_region import PartialLayout
from wsnsim.placement.graph import is_connected
from wsnsim.placement.layout import Layout
from wsnsim.placement.search.planner import QUICK_EFFORT, Planner

_SHARES = (0.15, 0.3, 0.5, 0.75, 1.0, 1.25, 1.5)
_DRAWS = 5
_FEW = 50
"""Up to so many sensors, the close surrogate chooses among the grids."""


@dataclass(frozen=True)
class CurvePoint:
    """The errors with so many new sensors.

    Grid and random layouts ignore links and spacing.
    """

    sensors: int
    planned: float | None
    """None where no layout was found. Each but the plan's own comes from a quick search."""
    relays: int | None
    grid: float
    """The best that was found, among grids with other rows and borders."""
    grid_connected: bool
    random: float
    """The median of a few draws."""
    random_connected: float
    """The share of those that are connected."""

    def scaled(self, factor: float) -> "CurvePoint":
        planned = self.planned and factor * self.planned
        return replace(self, planned=planned, grid=factor * self.grid, random=factor * self.random)


def curve_work(planner: Planner, sensors: int, effort: float) -> dict[int, float]:
    """Return the numbers of sensors on the curve of a plan, each with its expected work."""
    counts = {sensors, *(round(share * max(sensors, 4)) for share in _SHARES)}
    counts = counts | {sensors + 1} if sensors <= 8 else counts - {sensors + 1}
    return {
        count: planner.expected_work(count, effort * QUICK_EFFORT / 2)
        for count in sorted(counts)
        if 0 < count <= planner.max_sensors
    }


def error_curve(
    planner: Planner, layout: Layout, seed: int, effort: float, monitor: Monitor
) -> list[CurvePoint]:
    """Return errors for a few numbers of new sensors, up to half as many again as `layout` has."""
    region, objective = planner.region, planner.objective
    random, curve, last = stream(seed, Purpose.PLACEMENT, 1), list[CurvePoint](), None
    work = curve_work(planner, layout.new_sensors, effort)
    for count in list(work):
        step = monitor.next_part(work.pop(count), sum(work.values()))
        if count == layout.new_sensors:
            planned: tuple[Any, Any] = objective.error(layout), layout.new_relays
        else:
            found = planner.search(planner.budget(count), effort * QUICK_EFFORT / 2, step, last)
            planned = (found.error, found.partial.relays) if found else (None, None)
            last = found or last
        region.track(step)
        surrogate = planner.surrogates(count)[count <= _FEW]
        grid = _score(planner, best_grid(region, count, surrogate))
        draws = [_score(planner, random_layout(region, count, random)) for _ in range(_DRAWS)]
        errors, connected = zip(*draws, strict=True)
        median, share = float(np.median(errors)), float(np.mean(connected))
        curve.append(CurvePoint(count, *planned, *grid, median, share))
        step.checkpoint(1.0)
    return curve


def _score(planner: Planner, partial: PartialLayout) -> tuple[float, bool]:
    """Return a layout's error, and whether it is connected."""
    return planner.score(partial).error, is_connected(planner.region.network(partial), False, None)
