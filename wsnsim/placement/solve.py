"""The two questions: the best layout of so many sensors, and the cheapest for an error."""

import math

from threadpoolctl import threadpool_limits

from wsnsim._core.errors import InputError
from wsnsim._core.progress import Progress, no_progress
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.infeasibility import check_count, check_region
from wsnsim.placement.links.model import LinkModel
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.search.min_cost import MinCostSearch
from wsnsim.placement.search.planner import Planner, SearchResult


def best_layout(
    objective: Objective,
    constraints: Constraints,
    sensors: int,
    *,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = no_progress,
    advice: LinkModel | None = None,
) -> SearchResult:
    """Place so many new `sensors` for the least error, with no relay that could be spared."""
    planner = Planner(objective, constraints, seed, advice)
    check_region(planner.region, effort)
    check_count(planner.region, sensors)
    budget = planner.budget(sensors)
    with threadpool_limits(1):
        solution = planner.search(budget, effort, progress=progress)
        if solution is None:
            raise planner.explain_infeasible(budget, f"--sensors {sensors}")
    progress(1.0)
    return planner.plan(solution)


def cheapest_layout(
    objective: Objective,
    constraints: Constraints,
    target_error: float,
    *,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = no_progress,
    advice: LinkModel | None = None,
) -> SearchResult:
    """Reach `target_error` at the least cost: new sensors + `relay_cost` × new relays."""
    if not 0 < target_error < math.inf:
        raise InputError(f"--target-error {target_error:g} must be a number above 0")
    planner = Planner(objective, constraints, seed, advice)
    check_region(planner.region, effort)
    with threadpool_limits(1):
        solution = MinCostSearch(planner, target_error, effort, progress).cheapest()
    progress(1.0)
    return planner.plan(solution)
