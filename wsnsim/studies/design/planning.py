"""Answers a question about a scenario with a plan."""

import math
import numbers
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from wsnsim.base import limits
from wsnsim.base.arrays import Bools
from wsnsim.base.errors import InputError, blaming, tell, warn
from wsnsim.base.machine import require_memory
from wsnsim.base.progress import Progress, progress_bar
from wsnsim.base.settings import LARGEST, SMALLEST
from wsnsim.base.wording import counted, round_down
from wsnsim.placement import planner
from wsnsim.placement.checking import require_none, violations
from wsnsim.placement.curve import CurvePoint, error_curve
from wsnsim.placement.ensemble_error import EnsembleError
from wsnsim.placement.evaluation import Evaluation, evaluate
from wsnsim.placement.graph import holds
from wsnsim.placement.ground import Ground
from wsnsim.placement.layout import Layout
from wsnsim.placement.map_error import MapError
from wsnsim.placement.objective import Objective
from wsnsim.placement.planning import best_layout, cheapest_layout
from wsnsim.placement.stranding import Stranded
from wsnsim.results import report
from wsnsim.results.folder import REPORT
from wsnsim.results.plan import SUMMARY, Plan, save_plan
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.sections import FILE_KEYS
from wsnsim.studies.design.brief import Brief, brief_of, rounding_of
from wsnsim.studies.design.handover import Handover, hand_over
from wsnsim.studies.design.summary import map_of, summary_of
from wsnsim.studies.design.whole_field import PredictedError, closed_form, long_run

_SEARCH = 0.85
"""The share of the bar that is not the curve's."""
_CELLS_A_SENSOR = 8
"""With fewer, runs were measured to have errors up to a fifth above the plan's."""


@dataclass(frozen=True)
class Question:
    """Just one of the three is asked."""

    sensors: int | None
    target_error: float | None
    evaluate: bool

    def __post_init__(self) -> None:
        sensors, target = self.sensors, self.target_error
        if (sensors is not None) + (target is not None) + bool(self.evaluate) != 1:
            raise InputError("give just one of --sensors K, --target-error E and --evaluate")
        if isinstance(sensors, bool) or not isinstance(sensors, numbers.Integral | None):
            raise InputError(f"--sensors {sensors!r} is not a whole number; give one, such as 20")
        is_number = isinstance(target, numbers.Real)
        if target is not None and not (is_number and SMALLEST <= target <= LARGEST):
            raise InputError(f"--target-error {target} is not an error; give a number above 0")

    @property
    def stored(self) -> dict[str, object]:
        return {
            "sensors": None if self.sensors is None else int(self.sensors),
            "target_error": None if self.target_error is None else float(self.target_error),
            "evaluate": bool(self.evaluate),
        }


def plan_for(
    scenario: Scenario, question: Question, out: Path | None, force: bool, bar: bool | None
) -> Plan:
    """Find or score a layout, check it by the run's own links, and if asked save it."""
    brief = brief_of(scenario, evaluating=question.evaluate)
    _require_room(brief, question)
    layout = brief.constraints.fixed if question.evaluate else _stand_in(brief)
    handover = _rehearsed(brief, layout)
    with blaming(scenario.origin):
        objective = _objective(brief, handover)
    given = brief.scenario.sections, brief.scenario.protocol_settings, question.stored
    contents = [file.content for files in scenario.files.values() for file in files]
    start = report.heading(*given, *contents)
    if out:
        report.claim_for(out / SUMMARY, start, force=force)
    for message in brief.remarks.inferred:
        tell(message)
    for message in brief.remarks.warnings:
        warn(message)

    curve: list[CurvePoint] = []
    with progress_bar("designing", bar) as show, threadpool_limits(1):
        if not question.evaluate:
            judge = (
                objective if isinstance(objective, MapError) else PredictedError(brief, objective)
            )
            found = _searched(brief, judge if question.target_error else objective, question, show)
            layout, handover = found.layout, hand_over(brief, found.layout)
            _require_sound(brief, layout, handover)
            objective = _objective(brief, handover)
            curve = _curve(brief, objective, layout, show)
            if stranded := Stranded(Ground(brief.constraints), layout.points):
                handover.warnings.append(f"{stranded.cause}; {stranded.remedy}")
        evaluation, method = _evaluated(brief, objective, layout, handover)
    warnings = _late_warnings(brief, handover)
    for message in warnings:
        warn(message)
    summary = start | {"question": question.stored, "method": method}
    summary |= summary_of(brief, layout, handover.nodes, evaluation, curve)
    summary["warnings"] = [*brief.remarks.warnings, *warnings]
    plan = Plan(summary, handover.nodes, map_of(brief, handover.deployment, evaluation))
    if out:
        save_plan(plan, out, handover.files)
        _draw(plan, out)
    return plan


def _draw(plan: Plan, out: Path) -> None:
    from wsnsim.render.plan import save_plan_figures
    from wsnsim.render.report import page
    from wsnsim.render.report.plan import plan_page

    save_plan_figures(plan, out)
    page.save(plan_page(plan), out / REPORT)


def _require_room(brief: Brief, question: Question) -> None:
    """Refuse before the search a plan that could not be scored, or whose run would not fit."""
    cells = len(brief.ground.site.centres)
    nodes = len(brief.constraints.fixed.points) + min(question.sensors or 0, limits.PLANNED_NODES)
    needs = cells * (350 + (0 if brief.prior else 32 * nodes))
    with blaming(brief.scenario.origin):
        require_memory({f"{cells:,} cells; raise site.cell": needs}, "the plan")


def _stand_in(brief: Brief) -> Layout:
    """Return the fixed nodes and one more, with which to find any fault before the search."""
    constraints, site = brief.constraints, brief.ground.site
    places = constraints.candidates
    usable: Any = [] if places is None else np.flatnonzero(site.covers(places))[:1]
    fixed, point = constraints.fixed, site.centres[0]
    place = int(usable[0]) if len(usable) else -1
    return Layout(
        np.vstack([fixed.points, point if places is None or place < 0 else places[place]]),
        np.append(fixed.senses, True),
        np.append(fixed.noise, brief.noise),
        np.append(fixed.new, True),
        np.append(fixed.candidates, place),
        fixed.base,
    )


def _rehearsed(brief: Brief, layout: Layout) -> Handover:
    with blaming(brief.scenario.origin):
        nodes, remedy = len(layout.points), "take the site in parts"
        limits.require_at_most(limits.THERMOMETERS, nodes, "[nodes]", "nodes to score", remedy)
    return hand_over(brief, layout)


def _objective(brief: Brief, handover: Handover) -> MapError | EnsembleError:
    if brief.prior is None:
        return closed_form(brief, handover.deployment)
    return MapError(
        brief.prior, brief.targets, brief.noise, brief.scenario.sections.design.objective
    )


def _searched(
    brief: Brief, objective: Objective, question: Question, show: Progress
) -> planner.Plan:
    sections = brief.scenario.sections
    search: Any = best_layout if question.target_error is None else cheapest_layout
    return search(
        objective,
        brief.constraints,
        question.target_error or question.sensors,
        seed=sections.seed,
        effort=sections.design.effort,
        progress=lambda done: show(_SEARCH * done),
    )


def _network(handover: Handover) -> Bools:
    """Say which pairs hear each other in a run."""
    heard = handover.deployment.setup.wiring.links.matrix.toarray() > 0
    return heard & heard.T


def _require_sound(brief: Brief, layout: Layout, handover: Handover) -> None:
    """Check the nodes as a run reads them, under the links that it finds."""
    points, constraints = handover.deployment.scene.positions, brief.constraints
    assert points is not None
    faults = violations(replace(layout, points=points), constraints)
    is_bound = brief.scenario.sections.radio.kind != "graph"
    if is_bound and not holds(_network(handover), constraints.robust, layout.base):
        faults.append("it does not hold together under the run's own links")
    require_none(faults)


def _curve(brief: Brief, objective: Objective, layout: Layout, show: Progress) -> list[CurvePoint]:
    sections = brief.scenario.sections
    curve = error_curve(
        objective,
        brief.constraints,
        planner.Plan(layout, objective.error(layout)),
        seed=sections.seed,
        effort=sections.design.effort,
        progress=lambda done: show(_SEARCH + (1 - _SEARCH) * done),
    )
    if brief.prior:
        return curve
    scale = math.sqrt(len(brief.ground.site.centres))
    return [
        replace(
            p, planned=p.planned and scale * p.planned, grid=scale * p.grid, random=scale * p.random
        )
        for p in curve
    ]


def _evaluated(
    brief: Brief, objective: Objective, layout: Layout, handover: Handover
) -> tuple[Evaluation, str]:
    """Score the layout with the noise and links that a run has. Name the method too."""
    deployment = handover.deployment
    layout = replace(layout, noise=deployment.scene.noise**2 + rounding_of(brief.scenario))
    found = evaluate(objective, brief.ground.site, _network(handover), layout)
    if brief.prior:
        return found, "kriging"
    errors = long_run(brief, deployment, layout)
    if errors.doubt:
        handover.warnings.append(
            f"the error is only the closed form's for strong coupling, as {errors.doubt}"
        )
    mean, worst = math.sqrt(np.mean(errors.deviation**2)), float(errors.deviation.max())
    found = replace(found, error=errors.error, deviation=errors.deviation)
    return replace(
        found, mean_error=mean, worst_error=worst
    ), "closed form" if errors.doubt else "predict"


def _late_warnings(brief: Brief, handover: Handover) -> list[str]:
    """Return what only the finished plan shows. What its files give rise to has been said."""
    of_the_run = [
        message
        for message in handover.deployment.scene.warnings
        if message not in brief.remarks.warnings and message.partition(":")[0] not in FILE_KEYS
    ]
    return [*handover.warnings, *_coarseness(brief, handover), *of_the_run]


def _coarseness(brief: Brief, handover: Handover) -> list[str]:
    """Warn where sensors would sit on the few points that are scored, and flatter the plan."""
    site, sensors = brief.ground.site, int((handover.nodes.role == "sensor").sum())
    share = len(site.centres) / (_CELLS_A_SENSOR * sensors)
    if share >= 1 or not brief.prior or brief.scenario.sections.design.score_at != "cells":
        return []
    return [
        f"with {len(site.centres):,} cells for {counted(sensors, 'sensor')}, the expected error "
        f"may be a tenth or more too low; set site.cell = "
        f"{round_down(site.cell * math.sqrt(share), 1):g} or less"
    ]
