"""The loop that plans to requirements: choose a plan, prove it, and mend what failed."""

from contextlib import suppress
from typing import Any

from wsnsim._core.errors import Cancelled
from wsnsim._core.format import counted, in_unit, percent, round_down, round_up
from wsnsim._core.monitor import Monitor
from wsnsim._core.time_text import time_span
from wsnsim.workflows.planning.assessment import Solution
from wsnsim.workflows.planning.errors.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.network.settings import radio_choices
from wsnsim.workflows.planning.problem import DesignProblem
from wsnsim.workflows.planning.proof.verdict import Verdict
from wsnsim.workflows.planning.requirements.aims import first_aims, shortfalls, tighten
from wsnsim.workflows.planning.requirements.choice import Chooser, Option

_ATTEMPTS = 4


def meet_requirements(
    problem: DesignProblem, error: ExpectedRmse, monitor: Monitor
) -> tuple[Solution, dict[str, Any]]:
    """Return the cheapest plan found that passes its proof, or else the closest, and its account.

    No plan is proven twice, as it might then pass by luck. If cancelled, return the best so far.
    """
    aims = first_aims(problem.scenario.sections.design.requirements)
    chooser = Chooser(problem, error, monitor.next_part(0.1, 0.9, "searching"))
    tried: list[tuple[Option, Solution]] = []
    try:
        for attempt in range(_ATTEMPTS):
            option = chooser.choose(aims, monitor.next_part(0.55, 0.45, "searching"))
            if any(option.identity == earlier.identity for earlier, _ in tried):
                break
            step = monitor.next_part(0.8, 0.2, "verifying")
            tried.append((option, found := option.solution.prove(attempt, step)))
            monitor.checkpoint(0)
            assert found.proof
            if "error" not in aims:
                chooser.learn(option.network.period, found)
            if aims == (aims := tighten(aims, option.figures, found.proof.verdicts)):
                break
    except Cancelled:
        if not chooser.best:
            if not (rough := chooser.unfitted()):
                raise
            settings = {f"radio.{key}": value for key, value in radio_choices(problem)[0].items()}
            return rough, {"binding": None, "options": [], "attempts": 0, "settings": settings}
        tried = tried or [(chooser.best, chooser.best.solution)]
    option, found = min(tried, key=lambda each: (*_distance(each[1]), each[0].cost))
    with suppress(Cancelled):
        chooser.weigh_periods(option, aims)
    binding = None if monitor.cancelled else _binding(found, option, chooser)
    account = {"binding": binding, "options": chooser.table(option), "attempts": len(tried)}
    return found, account | {"settings": option.network.settings}


def _failed(found: Solution) -> list[Verdict]:
    return [each for each in found.proof.verdicts if not each.passed] if found.proof else []


def _shortfall(verdict: Verdict) -> float:
    """Return the logarithm of the factor by which a requirement was missed, or 1 if unknown."""
    name, cautious = verdict.name, verdict.cautious
    return (
        1.0
        if cautious is None
        else sum(shortfalls({name: cautious}, {name: verdict.required}).values())
    )


def _distance(found: Solution) -> tuple[int, float]:
    failed = _failed(found)
    return len({each.name for each in failed}), sum(map(_shortfall, failed))


def _binding(found: Solution, option: Option, chooser: Chooser) -> dict[str, Any] | None:
    """Name the requirement that is furthest from being met, and what could be had of it."""
    if not (verdict := max(_failed(found), key=_shortfall, default=None)):
        return None
    name, unit = verdict.name, found.planned.problem.environment.unit
    required = f"design.{name} = {_in_words(name, verdict.required, unit)}"
    if verdict.cautious is None or (figure := verdict.figure) is None:
        text = f"{required} could not be judged by the trial runs; lengthen the duration"
        return {"name": name, "best": None, "text": text}
    best = (round_up if name == "error" else round_down)(verdict.cautious)
    after = " after a failure" if verdict.failed_node is not None else ""
    text = f"{required} binds: this plan is proven to {_in_words(name, best, unit)}{after}"
    # The densest layout may have been weighed at a longer period, and then says nothing more.
    if name == "error" and (densest := chooser.search.densest) and densest[1] < figure:
        least = in_unit(round_up(densest[1]), unit)
        text += f", and even {counted(densest[0], 'sensor')} would give {least}"
    remedies = ", or ".join(["ask for that", *_remedies(verdict, option)])
    return {"name": name, "best": best, "text": f"{text}; {remedies}"}


def _in_words(name: str, figure: float, unit: str) -> str:
    if name == "error":
        return in_unit(figure, unit)
    return time_span(figure) if name == "lifetime" else percent(figure)


def _remedies(verdict: Verdict, option: Option) -> list[str]:
    """Return the changes to the scenario that would help a failed requirement."""
    name, problem = verdict.name, option.network.problem
    keys, constraints = problem.scenario.sections.design, problem.constraints
    assert verdict.figure is not None
    helps = {
        "raise design.effort, for more trial runs": not shortfalls(
            {name: verdict.figure}, {name: verdict.required}
        ),
    }
    if name in ("error", "detection"):
        helps |= {
            f"allow more places in {constraints.places_key}": constraints.candidates is not None,
            "allow more design.heights": 0
            < len(constraints.heights)
            < len(constraints.site.layers),
            "lower design.spacing": constraints.spacing > 0,
            "lengthen alarm.within": name == "detection",
        }
    elif option.network.remedy:
        helps[option.network.remedy] = True
    helps["set design.robust = false"] = keys.robust and verdict.failed_node is not None
    return [remedy for remedy, does in helps.items() if does]
