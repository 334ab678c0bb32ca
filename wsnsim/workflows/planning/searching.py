"""Searches again and again, until a layout stands in nearly every build and keeps its promise."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from wsnsim._core.errors import InputError
from wsnsim._core.format import round_up
from wsnsim._core.progress import Progress
from wsnsim.placement.graph import is_connected
from wsnsim.placement.layout import Layout
from wsnsim.placement.links.model import LinkModel
from wsnsim.placement.links.radios import PathLoss
from wsnsim.placement.objectives.objective import Objective
from wsnsim.placement.search.min_cost import OutOfReach
from wsnsim.placement.search.planner import QUICK_EFFORT
from wsnsim.placement.solve import best_layout, cheapest_layout
from wsnsim.workflows.planning.export import PlannedScenario, export_scenario
from wsnsim.workflows.planning.goal import DesignGoal
from wsnsim.workflows.planning.problem import DesignProblem
from wsnsim.workflows.planning.reliability import LEAST_FADE, share_connected
from wsnsim.workflows.planning.run_error import ExpectedRmse
from wsnsim.workflows.planning.trials import Trials

_STANDING = 0.985
"""Of a sample of builds. That leaves room above the 95% that is promised, for the sample's luck."""
_FADES = (LEAST_FADE, 2.25, 2.5, 2.75, 3.0, 3.25, 3.5, 4.0)
"""Fade margins to try, in deviations of the shadowing."""
_FOR_WALLS = (3.0, 6.0, 10.0)
"""dB to try on top of those, for a path that meets another wall when it is built."""
_RETRIES = 3


@dataclass(frozen=True)
class Found:
    """A layout, with the brief under whose margins it was found."""

    problem: DesignProblem
    layout: Layout
    planned: PlannedScenario
    objective: Objective
    """With the network's part as it was measured on this layout."""


def search(problem: DesignProblem, objective: Objective, goal: DesignGoal, show: Progress) -> Found:
    """Return the best layout that stands, with the least fade margin at which one does.

    Quick searches find that margin, and what the network adds to the error, for the full one.
    """
    ladder, target = _ladder(problem.constraints.links), goal.target_error
    sure = _sure(ladder, len(problem.constraints.fixed.points) + (goal.sensors or 100))
    shadowed = isinstance(sure, PathLoss) and sure.open_space.shadowing > 0
    quick, done, retries = shadowed or bool(target and isinstance(objective, ExpectedRmse)), 0.0, 0
    while ladder:
        problem = replace(problem, constraints=replace(problem.constraints, links=ladder[0]))
        share = (1 - done) * (0.05 if quick else 0.9)
        advice = max(sure, ladder[0], key=lambda links: getattr(links, "fade_margin", 0))
        layout = _layout(problem, objective, goal, advice, quick, _part(show, done, share))
        planned, done = export_scenario(problem, layout), done + share
        if isinstance(sure, PathLoss) and not _stands(problem, layout, planned):
            ladder = ladder[1:]
            continue
        if isinstance(objective, ExpectedRmse) and (target or not quick):
            objective = objective.measured(layout, Trials(planned.deployment))
            if target and not quick and (error := objective.error(layout)) > target:
                retries += 1
                _require_hope(objective, target, error, retries)
                objective = replace(
                    objective, network=objective.network + retries * target**2 / 100
                )
                continue
        if not quick:
            return Found(problem, layout, planned, objective)
        quick = False
    raise InputError(
        "no layout was found that is connected in 95% of builds, whatever its margin; lower "
        "design.tolerance, or move design.base away from the walls"
    )


def _part(show: Progress, done: float, share: float) -> Progress:
    return lambda fraction: show(done + share * fraction)


def _layout(
    problem: DesignProblem,
    objective: Objective,
    goal: DesignGoal,
    advice: LinkModel,
    quick: bool,
    show: Progress,
) -> Layout:
    sections, constraints = problem.scenario.sections, problem.constraints
    effort = sections.design.effort * (QUICK_EFFORT if quick else 1)
    how: dict[str, Any] = {
        "seed": sections.seed,
        "effort": effort,
        "progress": show,
        "advice": advice,
    }
    if goal.target_error is None:
        return best_layout(objective, constraints, goal.sensors or 0, **how).layout
    if isinstance(objective, ExpectedRmse) and objective.targets:
        _require_hope(objective, goal.target_error, 0.0, 0)
    try:
        return cheapest_layout(objective, constraints, goal.target_error, **how).layout
    except OutOfReach as refusal:
        if quick:
            return refusal.nearest
        raise


def _require_hope(objective: ExpectedRmse, target: float, error: float, retries: int) -> None:
    if objective.network >= target**2 or retries > _RETRIES:
        least = round_up(max(error, np.sqrt(max(objective.network, 0))))
        raise InputError(
            f"--target-error {target:g} is out of reach, as late and lost readings leave an error "
            f"of {least:g} in trial runs; shorten timing.processing, lengthen the "
            "duration, or ask for more"
        )


def _ladder(links: LinkModel) -> list[LinkModel]:
    """Return the link models to try, with ever more margin."""
    if not isinstance(links, PathLoss):
        return [links]
    fades = sorted({deviations * links.open_space.shadowing for deviations in _FADES})
    margins = *fades, *(fades[-1] + more for more in _FOR_WALLS if links.walls)
    return [replace(links, fade_margin=margin) for margin in margins]


def _sure(ladder: list[LinkModel], nodes: int) -> LinkModel:
    """Return the links under which even a chain of so many nodes would stand."""
    deviations = min(-special.ndtri(0.01 / max(nodes, 1)), _FADES[-1])
    return next(
        links
        for links in ladder
        if not isinstance(links, PathLoss)
        or links.fade_margin >= deviations * links.open_space.shadowing
    )


def _stands(problem: DesignProblem, layout: Layout, planned: PlannedScenario) -> bool:
    """Say whether the plan's own run holds together, and nearly every build."""
    constraints, seed = problem.constraints, problem.scenario.sections.seed
    return (
        is_connected(planned.network, constraints.robust, layout.base)
        and share_connected(constraints.links, layout, seed, 0, _STANDING) >= _STANDING
    )
