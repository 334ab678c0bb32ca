"""Things that happen at a set time in a run, as changes to a scenario's ordinary keys."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import in_unit, listed, round_down, significant
from wsnsim._core.time_text import parse_time, period, typed_time
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.distance import distance
from wsnsim.results.runs.clock import RunClock
from wsnsim.scenario.loading import Scenario
from wsnsim.workflows.sketching.sketch import Sketch

FAILURES, SOURCES = "faults.failures", "field.sources"
_DOOR_CONTRAST = 10.0
"""Degrees by which the air from a door is colder than the background, unless that is stated."""
_DOOR_REACH = 8.0


class Scheduled(NamedTuple):
    """The member `row` of the list `key`, in words."""

    key: str
    row: int
    text: str


def scheduled(scenario: Scenario, clock: RunClock | None = None) -> Iterator[Scheduled]:
    """Yield a scenario's failures, and those of its sources that switch on or off."""
    clock = clock or RunClock(scenario.sections.duration)

    def span(start: float | None, end: float | None) -> str:
        since = f"from {clock.label(start or 0)}"
        return since if end is None else f"{since} to {clock.label(end)}"

    for row, failure in enumerate(scenario.sections.faults.failures):
        nodes = failure.nodes or ()
        who = f"Node {nodes[0]} is" if len(nodes) == 1 else f"Nodes {listed(nodes, 4)} are"
        what = f"down {span(failure.at, failure.until)}"
        if failure.reboot and failure.until is None:
            what = f"rebooted at {clock.label(failure.at)}"
        yield Scheduled(FAILURES, row, f"{who if nodes else 'The nodes in an area are'} {what}")
    field = scenario.sections.field
    for row, source in enumerate(field.sources if isinstance(field, GmrfField) else ()):
        if source.moves:
            air = in_unit(source.peak, field.unit or "1")
            place = ", ".join(f"{k:g}" for k in (source.x, source.y, source.z) if k is not None)
            text = f"Air at {air} enters at ({place})"
            text += " now and then" * bool(source.gap)
            text += f" {span(source.on, source.off)}" if source.on or source.off else ""
            text += f", every {period(source.period).removeprefix('1 ')}" if source.period else ""
            yield Scheduled(SOURCES, row, text)


def halfway(scenario: Scenario) -> str:
    """Return a round time near the middle of the run, as it might be typed."""
    clock = RunClock(scenario.sections.duration)
    size = clock.unit[1]
    return clock.label(size * round_down(clock.end / 2 / size, 1)).replace(",", "")


def door_air(scenario: Scenario) -> float | None:
    """Return a likely temperature for the air from a door, or None if the field takes no door."""
    field = scenario.sections.field
    return field.mean - _DOOR_CONTRAST if isinstance(field, GmrfField) else None


def door_reach(cell: float) -> float:
    """Return a likely reach in metres for the air from a door, which such cells can show."""
    return max(_DOOR_REACH, 3 * cell)


def node_failure(scenario: Scenario, node: NodeId, start: str, end: str) -> dict[str, Any]:
    """Return a member for `FAILURES`. Times are as typed, and with no `end` the node stays down."""
    return {"nodes": [node], **_times(scenario, at=start, until=end)}


def open_door(
    scenario: Scenario, point: Sequence[float], air: float, reach: float, start: str, end: str
) -> dict[str, Any]:
    """Return a member for `SOURCES`: `air` at a point, fading to nothing `reach` metres away."""
    field = scenario.sections.field
    assert isinstance(field, GmrfField)
    if not reach > 0:
        raise InputError(f"a reach of {reach:g} m would change nothing; give more than 0")
    if air == field.mean:
        raise InputError(f"the site's air is at {air:g} already; give a warmer or a colder one")
    cells = Sketch.of(scenario).environment.site.centres
    if distance(cells[:, :2], np.array(point[:2])).min() >= reach:
        raise InputError(
            f"air from ({point[0]:g}, {point[1]:g}) reaches no cell within {reach:g} m; "
            "give a longer reach, or another place"
        )
    cone = {"peak": air, "slope": significant(abs(air - field.mean) / reach, 4)}
    return dict(zip("xyz", point, strict=False)) | cone | _times(scenario, on=start, off=end)


def _times(scenario: Scenario, **typed: str) -> dict[str, str | float]:
    """Return a start and any end, by their keys, as a scenario states them."""
    (first, start), (last, end) = ((key, text.strip()) for key, text in typed.items())
    if not start:
        raise InputError('the time is missing; give one such as "02:30" or "90 s"')
    if _seconds(start) >= (duration := scenario.sections.duration):
        raise InputError(
            f"the run lasts {period(duration)}, so it is over by {start}; give an earlier time"
        )
    if end and _seconds(end) <= _seconds(start):
        raise InputError(f"the end, {end}, is not after the start, {start}; give a later one")
    return {key: typed_time(text) for key, text in ((first, start), (last, end)) if text}


def _seconds(text: str) -> float:
    try:
        return (
            time if isinstance(time := typed_time(text), float) else parse_time(time, of_day=True)
        )
    except ValueError:
        raise InputError(
            f'"{text}" is not a time; give one such as "02:30", "1 day 06:00" or "90 s"'
        ) from None
