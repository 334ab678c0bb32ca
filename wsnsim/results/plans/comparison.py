"""Two plans side by side: their figures with the differences, and their maps on one scale."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from wsnsim._core.format import in_unit, percent, significant
from wsnsim._core.time_text import time_span
from wsnsim.results.layers import MapLayers, MapRequest
from wsnsim.results.plan import Plan
from wsnsim.results.plans.requirements import requirement_rows
from wsnsim.results.plans.words import Summary

Wording = Callable[[float], str]


class ComparisonRow(NamedTuple):
    """One figure of two plans in words, and how far the second is from the first."""

    name: str
    first: str
    second: str
    difference: str


def compare_figures(first: Summary, second: Summary) -> list[ComparisonRow]:
    """Return a row for each figure that either plan has."""
    ours, theirs = dict(_figures(first)), dict(_figures(second))
    rows = []
    for name in ours | theirs:
        pair = [each.get(name, (None, str)) for each in (ours, theirs)]
        (before, word), (after, other_word) = pair
        if before is None and after is None:
            continue
        difference = ""
        if before is not None and after is not None and word(0) == other_word(0):
            gap = round(abs(after - before), 9)
            size = f"{significant(100 * gap):g} points" if word is percent else word(gap)
            sign = "+" if after > before else "−"
            difference = "same" if word(before) == word(after) else sign + size
        left, right = ("not measured" if value is None else show(value) for value, show in pair)
        rows.append(ComparisonRow(name, left, right, difference))
    outcomes = [_outcome(each) for each in (first, second)]
    is_judged = any(map(requirement_rows, (first, second)))
    return [ComparisonRow("Requirements", outcomes[0], outcomes[1], "")] * is_judged + rows


def compare_maps(first: Plan, second: Plan) -> list[MapLayers]:
    """Return the maps of two plans, on one scale if their errors have one unit."""
    maps = [plan.map_layers(MapRequest(network=True)) for plan in (first, second)]
    scales = [each.scale for each in maps]
    if scales[0].unit != scales[1].unit:
        return maps
    low, high = min(each.low for each in scales), max(each.high for each in scales)
    return [replace(each, scale=each.scale._replace(low=low, high=high)) for each in maps]


def _outcome(summary: Summary) -> str:
    rows = requirement_rows(summary)
    if not rows:
        return "none stated"
    doubts = sum(row.is_in_doubt for row in rows)
    met = f"{sum(row.passed for row in rows)} of {len(rows)} met"
    return met + f", {doubts} not proven" * bool(doubts)


def _figures(summary: Summary) -> Iterator[tuple[str, tuple[float | None, Wording]]]:
    def error(value: float) -> str:
        return in_unit(significant(value), summary["unit"])

    count: Wording = "{:,.10g}".format
    verified, failure = summary["verified"] or {}, summary.get("one_failure") or {}
    yield "Sensors", (summary["sensors"], count)
    yield "Relays", (summary["relays"], count)
    yield "Cost of the new nodes", (summary["cost"], count)
    yield "Expected error", (summary["expected_error"], error)
    yield "Error if no reading is late or lost", (summary.get("fresh_error"), error)
    yield "Error at the worst place", (summary["worst_error"], error)
    yield "Error after the worst failure", (failure.get("error"), error)
    yield "Blind spots", (len(summary["blind_spots"]), count)
    yield "Least battery life", (verified.get("lifetime"), time_span)
    yield "Delivery", (verified.get("delivery"), percent)
    yield "Detection", (verified.get("detection"), percent)
    yield "Reliable links", (summary["reliable_links"], count)
    yield "Nodes whose loss could split it", (len(summary["cut_nodes"]), count)
