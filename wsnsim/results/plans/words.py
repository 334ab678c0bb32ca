"""A plan in words: its verdict, and then its figures."""

from collections.abc import Iterator, Mapping
from typing import Any

from wsnsim._core.format import aligned, as_typed, counted, in_unit, listed, percent
from wsnsim._core.time_text import spell_time, time_span
from wsnsim.results.plans.requirements import (
    RequirementRow,
    describe_one_failure,
    name_of,
    requirement_rows,
)

CUT_SHORT = "The design was cut short: this is the best layout so far, and not all was measured."
_NOTABLE_RATIO = 1.05

Summary = Mapping[str, Any]


def verdict(summary: Summary) -> Iterator[str]:
    """Yield what must be read first: whether the requirements are met, or else what was placed."""
    if is_cut_short(summary):
        yield CUT_SHORT
    if not (rows := requirement_rows(summary)):
        yield _count_line(summary)
        return
    subject = "The layout" if summary["question"]["evaluate"] else "The plan"
    if not (failed := [row for row in rows if not row.passed]):
        count = len({row.name for row in rows})
        few = {1: "its requirement", 2: "both requirements"}
        robust = ", even if any one node but a base fails" * any(row.after_failure for row in rows)
        yield f"{subject} meets {few.get(count, f'all {count} requirements')}{robust}."
        return
    short = [row for row in failed if not row.is_in_doubt]
    doubts = [row for row in failed if row.name not in {each.name for each in short}]
    sentences = [f"{subject} {'does not' if short else 'is not proven to'} meet its requirements."]
    doubt = "The trial runs leave doubt about"
    if not summary["verified"]["seeds"]:
        doubt = "No trial run has measured"
    for opening, some in ("It falls short in", short), (doubt, doubts):
        if some:
            sentences.append(f"{opening} {_name_all(some)}.")
    yield " ".join(sentences)
    if binding := summary.get("binding"):
        text = binding["text"]
        yield text + "." * (not text.endswith("."))


def _name_all(rows: list[RequirementRow]) -> str:
    """Name each requirement once, and say so if it is only missed after a failure."""
    usual = [row.name for row in rows if not row.after_failure]
    later = [f"{row.name} after a failure" for row in rows if row.name not in usual]
    *first, last = dict.fromkeys([*usual, *later])
    return f"{', '.join(first)} and {last}" if first else last


def _name_nodes(nodes: list[Any], summary: Summary) -> str:
    """List nodes by name. A name with a comma is quoted, so as not to look like two."""
    names = (name_of(node, summary) for node in nodes)
    return listed([f'"{name}"' if "," in name else name for name in names])


def details(summary: Summary) -> Iterator[str]:
    """Yield all that follows the `verdict`."""
    if rows := requirement_rows(summary):
        table = [("", "Required", "Trial runs", "Interval", ""), *(row.cells for row in rows)]
        yield from (f"  {line}" for line in aligned(table))
    yield from figures(summary)
    if not rows:
        yield from trial_lines(summary)


def figures(summary: Summary) -> Iterator[str]:
    """Yield sentences on the nodes, their cost, the error, the network and one failure."""
    if requirement_rows(summary):
        yield _count_line(summary)
    if summary.get("has_prices") and summary["parts"]:
        parts = [counted(part["count"], part["part"]) for part in summary["parts"]]
        yield f"The parts cost {summary['cost']:,.10g}: {listed(parts)}."
    if settings := summary.get("settings"):
        yield f"The plan chose {listed([_setting(*each) for each in settings.items()])}."
    yield from _error_lines(summary)
    yield from _network_lines(summary)
    yield from describe_one_failure(summary)


def _setting(key: str, value: Any) -> str:
    if key == "timing.processing" and isinstance(value, int | float):
        value = spell_time(value)
    return f"{key} = {f'{value:g}' if isinstance(value, float) else as_typed(value)}"


def is_cut_short(summary: Summary) -> bool:
    """Say whether the design was cancelled."""
    return summary.get("stop_reason") == "interrupted"


def error_key(summary: Summary) -> str:
    """Return the key of the error to show. Late readings may not have been measured."""
    return "fresh_error" if summary["expected_error"] is None else "expected_error"


def sensors_and_relays(summary: Summary) -> str:
    """Return the size of a plan in words."""
    relays = f" and {counted(summary['relays'], 'relay')}" if summary["relays"] else ""
    return counted(summary["sensors"], "sensor") + relays


def score_name(summary: Summary) -> str:
    """Return what a plan's score is, such as "weighted worst error"."""
    return f"{'weighted ' if summary['constraints']['zones'] else ''}{summary['objective']} error"


def _count_line(summary: Summary) -> str:
    bases = _name_nodes(summary["bases"], summary)
    base = "" if summary["base"] is None else f" The base station is node {bases}."
    if len(summary["bases"]) > 1:
        base = f" The base stations are {bases}."
    if summary["question"]["evaluate"]:
        return f"Scored {sensors_and_relays(summary)} as they stand.{base}"
    kept, places = summary["existing_nodes"], summary["constraints"]["candidates"]
    text = f"Placed {counted(summary['new_sensors'], 'new sensor' if kept else 'sensor')}"
    if summary["new_relays"]:
        text += f" and {counted(summary['new_relays'], 'relay')}"
        text += "" if summary.get("has_prices") else f" (a cost of {summary['cost']:g})"
    text += "" if places is None else f", chosen from {counted(places, 'candidate')}"
    text += f", and kept {counted(kept, 'existing node')} besides" if kept else ""
    return f"{text}.{base}"


def _error_lines(summary: Summary) -> Iterator[str]:
    error, score, mean, worst = (
        in_unit(summary[key], summary["unit"])
        for key in (error_key(summary), "score", "mean_error", "worst_error")
    )
    points = counted(summary["scored_points"], summary["score_at"].removesuffix("s"))
    if summary["sensing"] == "whole-field":
        yield f"Expected ensemble error in the long run: {error}, which is {mean} a cell."
        yield "Under whole-field sensing the layout matters little, and protocol.step far more."
    elif summary["format"] == 1:
        yield f"Kriging's deviation: {error}, and {worst} at the worst of {points}."
        yield "Runs may give more. To see how much, use `design` with `evaluate` on this folder."
    elif summary["expected_error"] is None:
        yield f"If no reading is late or lost: {error}, and {worst} at the worst of {points}."
    else:
        yield f"Expected error: {error} over a run, and {worst} at the worst of {points}."
        if summary["expected_error"] > _NOTABLE_RATIO * summary["fresh_error"]:
            fresh = in_unit(summary["fresh_error"], summary["unit"])
            yield f"If no reading were late or lost, it would be {fresh}."
    if score != error:
        yield f"Score: {score}, the {score_name(summary)} of {points}."
    if (target := summary["question"]["target_error"]) and not is_cut_short(summary):
        yield f"No cheaper layout was found that reaches {in_unit(target, summary['unit'])}."
    if (spots := summary["blind_spots"]) and summary["score_at"] == "cells":
        area, largest = sum(spot["area"] for spot in spots), spots[0]
        place = ", ".join(f"{largest[axis]:.2f}" for axis in "xyz" if axis in largest)
        which = "the largest" if spots[1:] else "it"
        in_all = "summed over the heights" if "z" in largest else "in all"
        yield (
            f"{counted(len(spots), 'blind spot')} of {area:,.6g} m² {in_all}; {which} is "
            f"around ({place})."
        )


def reliable_pairs(count: int) -> str:
    """Word the links that can be relied on. A run's shadowing may take a few of them away."""
    return f"The margin is enough to rely on for {counted(count, 'pair')} of nodes."


def _network_lines(summary: Summary) -> Iterator[str]:
    groups, cut_nodes, verified = summary["components"], summary["cut_nodes"], summary["verified"]
    state = "is connected" if groups == 1 else f"is in {groups:,} separate groups"
    network = f"The network {state}, with {counted(summary['links'], 'two-way link')}"
    if not verified:
        yield f"{network}. Version {summary['version']} did not check their margins."
        return
    yield f"{network} in a run. {reliable_pairs(summary['reliable_links'])}"
    if summary["reliable_components"] > groups:
        yield f"Those alone leave {summary['reliable_components']:,} separate groups."
    if verified["builds"]:
        tolerance = verified["tolerance"]
        off = f", at a tolerance of {tolerance:g} m" if tolerance else ""
        builds = counted(verified["builds"], "build")
        yield f"It is connected in {percent(verified['connected'])} of {builds}{off}."
    if cut_nodes:
        some = counted(len(cut_nodes), "node")
        yield f"The loss of any one of {some} could split it: {_name_nodes(cut_nodes, summary)}."
    elif groups == summary["reliable_components"] == 1 and summary["nodes"] > 2:
        but = "" if summary["base"] is None else " but the base"
        yield f"It stays connected if any one node{but} fails."
    if (stand_in := summary.get("stand_in_base")) is not None:
        remedy = "name yours as nodes.base"
        if not summary["question"]["evaluate"]:
            remedy = "to plan one, set design.bases = 1"
        yield (
            f"No node is a base station, so runs take node {_name_nodes([stand_in], summary)} as "
            f"one, on the mains; {remedy}."
        )


def trial_lines(summary: Summary) -> Iterator[str]:
    """Yield a heading, and a line for each figure of the trial runs."""
    verified, unit = summary["verified"], summary["unit"]
    if not verified or not verified["seeds"]:
        return
    runs = counted(len(verified["seeds"]), "trial run")
    yield f"{runs} of {time_span(verified['duration'])}, on other seeds, gave:"
    if verified["error"] is not None:
        aside = " at their end" if summary["sensing"] == "whole-field" else ""
        if verified["expected_error"] != summary["expected_error"]:
            aside = f", where {in_unit(verified['expected_error'], unit)} is expected of that time"
        yield f"  an error of {in_unit(verified['error'], unit)}{aside}"
    if verified["delivery"] is not None:
        links, aside = verified["link_delivery"], ""
        if links is not None and links != verified["delivery"]:
            aside = (
                f" of all readings to the base ({percent(links)} of single hops arrived, "
                "broadcasts included)"
            )
        yield f"  a delivery of {percent(verified['delivery'])}{aside}"
    if verified["lifetime"] is not None:
        yield f"  a least battery life of {time_span(verified['lifetime'])}"
