"""Error against the number of sensors, for planned layouts and for simple ones."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from wsnsim._core.progress import Progress, no_progress
from wsnsim._core.streams import Purpose, stream
from wsnsim.geometry.layouts import LAYOUTS
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.graph import is_connected
from wsnsim.placement.grids import best_grid
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.search.planner import QUICK_EFFORT, Planner, SearchResult

_SHARES = (0.15, 0.3, 0.5, 0.75, 1.0, 1.25, 1.5)
_DRAWS = 5
_FEW = 50
"""Up to so many sensors, the close guide chooses among the grids."""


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


def error_curve(
    objective: Objective,
    constraints: Constraints,
    plan: SearchResult,
    *,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = no_progress,
) -> list[CurvePoint]:
    """Return errors for a few numbers of new sensors, up to half as many again as `plan` has."""
    planner, own = Planner(objective, constraints, seed), plan.layout.new_sensors
    counts = {own, own + 1, *(round(share * max(own, 4)) for share in _SHARES)}
    counts -= {own + 1} if own > 8 else set()
    chosen = sorted(count for count in counts if 0 < count <= planner.most)
    random, curve, last = stream(seed, Purpose.PLACEMENT, 1), list[CurvePoint](), None
    with threadpool_limits(1):
        for count in chosen:
            planned: tuple[float | None, int | None] = plan.error, plan.layout.new_relays
            if count != own:
                solution = planner.search(planner.budget(count), effort * QUICK_EFFORT / 2, last)
                planned = (solution.error, solution.partial.relays) if solution else (None, None)
                last = solution or last
            region, surrogate = (
                planner.region,
                objective.surrogates(constraints.fixed, count)[count <= _FEW],
            )
            grid = _scored(planner, best_grid(region, count, surrogate))
            draws = [_scored(planner, _draw_random(region, count, random)) for _ in range(_DRAWS)]
            errors, connected = zip(*draws, strict=True)
            middle, share = float(np.median(errors)), float(np.mean(connected))
            curve.append(CurvePoint(count, *planned, *grid, middle, share))
            progress(sum(point.sensors for point in curve) / sum(chosen))
    return curve


def _draw_random(region: FeasibleRegion, count: int, random: np.random.Generator) -> PartialLayout:
    """Return uniform points where nodes may be. If that is a sliver of the site, draw places."""
    if region.free:
        points = LAYOUTS["random"](region.constraints.site, 20 * count, random)
        if len(allowed := points[region.allows(points)]) >= count:
            return PartialLayout.of_sensors(allowed[:count])
    places = random.choice(len(region.places), count, replace=count > len(region.places))
    return PartialLayout.of_sensors(region.places[places], places)


def _scored(planner: Planner, partial: PartialLayout) -> tuple[float, bool]:
    return planner.error(partial), is_connected(planner.region.network(partial), False, None)
