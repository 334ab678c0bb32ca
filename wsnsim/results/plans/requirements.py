"""A plan's requirements beside what its trial runs gave, and its worst single failure, as text."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from wsnsim._core.format import in_unit, percent, round_down, round_up, significant
from wsnsim._core.time_text import time_span

_NAMES = {
    "error": "map error",
    "lifetime": "battery life",
    "delivery": "delivery",
    "detection": "detection",
}
"""By their keys in [design]."""


class RequirementRow(NamedTuple):
    """One requirement, in words."""

    name: str
    required: str
    figure: str
    interval: str
    passed: bool
    after_failure: bool
    is_in_doubt: bool
    """Whether it failed only for want of evidence: its figure would do, or there is none."""

    @property
    def cells(self) -> tuple[str, ...]:
        """Its label, its three figures, and its outcome."""
        label = self.name.capitalize() + ", one node failed" * self.after_failure
        outcome = "met" if self.passed else "NOT PROVEN" if self.is_in_doubt else "NOT MET"
        return label, self.required, self.figure, self.interval, outcome


def requirement_rows(summary: Mapping[str, Any]) -> list[RequirementRow]:
    """Return the requirements that were judged, if there are any."""
    rows = (summary["verified"] or {}).get("requirements") or ()
    return [_describe(row, summary["unit"]) for row in rows]


def _describe(row: Mapping[str, Any], unit: str) -> RequirementRow:
    """Round an interval outward, so that one that misses its requirement is seen to."""
    key = row["name"]
    show: Callable[[float], str] = {
        "error": lambda value: in_unit(value, unit),
        "lifetime": time_span,
    }.get(key, percent)
    figure, interval = "not measured", ""
    if row["figure"] is not None:
        figure = show(significant(row["figure"]) if key == "error" else row["figure"])
    elif key == "lifetime" and row["passed"]:
        figure = "all on the mains"
    if row["low"] is not None and row["high"] is not None:
        ends = row["low"], row["high"]
        low, high = (round_down(ends[0]), round_up(ends[1])) if key == "error" else ends
        interval = f"{show(low)} to {show(high)}"
        first_unit = show(low).partition(" ")[2]
        if show(low) == show(high):
            interval = show(low)
        elif first_unit and interval.endswith(f" {first_unit}"):
            interval = interval.replace(f" {first_unit}", "", 1)
    required = f"at {'most' if key == 'error' else 'least'} {show(row['required'])}"
    sign = -1 if key == "error" else 1
    would_do = row["figure"] is None or sign * row["figure"] >= sign * row["required"]
    flags = row["passed"], bool(row.get("after_failure")), would_do and not row["passed"]
    return RequirementRow(_NAMES[key], required, figure, interval, *flags)


def name_of(node: object, summary: Mapping[str, Any]) -> str:
    """Return a node's name, or else its id."""
    return summary.get("names", {}).get(str(node), str(node))


def describe_one_failure(summary: Mapping[str, Any]) -> Iterator[str]:
    """Yield a sentence on the worst that the loss of any one node does, if that was found."""
    worst, effects = summary.get("one_failure") or {}, []
    if worst.get("error") is not None and worst["error_node"] is not None:
        error = in_unit(significant(worst["error"]), summary["unit"])
        node = name_of(worst["error_node"], summary)
        effects.append(f"the error is at worst {error} (without node {node})")
    if worst.get("detection") is not None and worst["detection_node"] is not None:
        share, node = percent(worst["detection"]), name_of(worst["detection_node"], summary)
        effects.append(f"detection is at worst {share} (without node {node})")
    if effects:
        yield f"If one node fails, {', and '.join(effects)}."
