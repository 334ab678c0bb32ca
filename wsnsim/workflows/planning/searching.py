"""Repeats the search until a layout is connected in nearly every build and meets its target."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

from scipy import special

from wsnsim._core.errors import Cancelled, InputError
from wsnsim._core.format import round_up
from wsnsim._core.monitor import Monitor
from wsnsim.placement.layout import Layout
from wsnsim.placement.links import LinkModel
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.search.min_cost import OutOfReach, cheapest_layout
from wsnsim.placement.search.planner import QUICK_EFFORT, Planner
from wsnsim.workflows.planning.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.export import PlannedScenario, deploy_layout
from wsnsim.workflows.planning.problem import DesignProblem
from wsnsim.workflows.planning.reliability import LEAST_FADE, share_connected
from wsnsim.workflows.planning.trials import Trials

_LEAST_CONNECTED = 0.985
"""Of a sample of builds. That leaves room above the 95% that is promised, for the sample's luck."""
_FADES = (LEAST_FADE, 2.25, 2.5, 2.75, 3.0, 3.25, 3.5, 4.0)
"""Fade margins to try, in deviations of the shadowing."""
_FOR_WALLS = (3.0, 6.0, 10.0)
"""dB to try on top of those, for a path that meets another wall when it is built."""
_RETRIES = 3


@dataclass(frozen=True)
class Found:
    """A valid layout and its objective. Its problem has the fade margin that it needs."""

    planned: PlannedScenario
    objective: Objective
    measured: bool = False
    """Whether `objective` has what late and lost readings add in trial runs of this layout."""

    def measure(self, monitor: Monitor) -> "Found":
        """Find what late and lost readings add, if there are any."""
        objective = self.objective
        if isinstance(objective, ExpectedRmse) and not self.measured:
            trials = Trials(self.planned).to_learn_from(monitor)
            objective = objective.measure_network(self.planned.layout, trials)
        return replace(self, objective=objective, measured=True)


def search(problem: DesignProblem, objective: Objective, monitor: Monitor) -> Found:
    """Return the best layout, at the least fade margin at which its builds are connected.

    If cancelled, return the best such layout so far that meets the goal.
    """
    history, target = list[Found](), problem.goal.target_error
    try:
        for found in _rounds(problem, objective, monitor):
            history.append(found)
            monitor.checkpoint(0)
    except Cancelled:
        ranks = {}
        for index, layout in enumerate(found.planned.layout for found in history):
            # The latest objective knows the most about late and lost readings.
            if (error := history[-1].objective.error(layout)) <= (target or math.inf):
                ranks[index] = problem.constraints.cost(layout) if target else 0, error, -index
        if not ranks:
            raise
        return history[min(ranks, key=ranks.__getitem__)]
    return history[-1]


def _rounds(problem: DesignProblem, objective: Objective, monitor: Monitor) -> Iterator[Found]:
    """Yield layouts whose builds are connected. The last is the answer.

    Quick searches find the fade margin, and what the network adds to the error, for the full one.
    """
    margins, target = _with_fade_margins(problem.constraints.links), problem.goal.target_error
    safe = _safe_links(margins, len(problem.constraints.fixed) + (problem.goal.sensors or 100))
    must_measure = bool(target and isinstance(objective, ExpectedRmse))
    quick, retries = safe.shadowing > 0 or must_measure, 0
    while margins:
        problem = replace(problem, constraints=replace(problem.constraints, links=margins[0]))
        step = monitor.next_part(*((0.15, 0.85) if quick else (0.9, 0.1)), "searching")
        safer = max(safe, margins[0], key=lambda links: links.fade_margin)
        layout = _search_once(problem, objective, safer, quick, step)
        found = Found(deploy_layout(problem, layout), objective)
        if safe.radio.propagation and not _is_reliable(found.planned):
            margins = margins[1:]
            continue
        yield found
        if target and isinstance(objective, ExpectedRmse):
            yield (found := found.measure(monitor.next_part(0.2, 0.8)))
            objective = cast(ExpectedRmse, found.objective)
            if not quick and (error := objective.error(layout)) > target:
                retries += 1
                _require_reachable(objective, target, error, retries)
                stricter = objective.network_error + retries * target**2 / 100
                objective = replace(objective, network_error=stricter)
                continue
        if not quick:
            return
        quick = False
    raise InputError(
        "no layout was found that is connected in 95% of builds, whatever its margin; lower "
        "design.tolerance, or move design.base away from the walls"
    )


def _search_once(
    problem: DesignProblem,
    objective: Objective,
    safe_links: LinkModel,
    quick: bool,
    monitor: Monitor,
) -> Layout:
    sections, target = problem.scenario.sections, problem.goal.target_error
    effort = sections.design.effort * (QUICK_EFFORT if quick else 1)
    planner = Planner(objective, problem.constraints, sections.seed, safe_links)
    if target is None:
        return planner.best_layout(problem.goal.sensors or 0, effort, monitor).layout
    if isinstance(objective, ExpectedRmse) and objective.targets:
        _require_reachable(objective, target, 0.0, 0)
    try:
        return cheapest_layout(planner, target, effort, monitor).layout
    except OutOfReach as refusal:
        if quick:
            return refusal.nearest
        raise


def _require_reachable(objective: ExpectedRmse, target: float, error: float, retries: int) -> None:
    if objective.network_error >= target**2 or retries > _RETRIES:
        least = round_up(max(error, math.sqrt(max(objective.network_error, 0))))
        raise InputError(
            f"`target_error` = {target:g} is out of reach, as late and lost readings leave an "
            f"error of {least:g} in trial runs; shorten timing.processing, lengthen the "
            "duration, or ask for more"
        )


def _with_fade_margins(links: LinkModel) -> list[LinkModel]:
    """Return the link models to try, with ever more margin."""
    fades = sorted({deviations * links.shadowing for deviations in _FADES})
    margins = *fades, *(fades[-1] + more for more in _FOR_WALLS if links.radio.walls)
    return [replace(links, fade_margin=margin) for margin in margins]


def _safe_links(margins: list[LinkModel], nodes: int) -> LinkModel:
    """Return the links under which even a chain of so many nodes would be reliable."""
    deviations = min(-special.ndtri(0.01 / max(nodes, 1)), _FADES[-1])
    return next(links for links in margins if links.fade_margin >= deviations * links.shadowing)


def _is_reliable(planned: PlannedScenario) -> bool:
    """Say whether the plan's own run is connected, and nearly every build."""
    least = _LEAST_CONNECTED
    return planned.is_connected and share_connected(planned, 0, least) >= least
