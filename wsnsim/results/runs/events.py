"""What happened in a run to its nodes, sources and links, and the alarms that it raised."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wsnsim._core.clock import TICKS_PER_SECOND, to_seconds, to_ticks
from wsnsim.results.storage.variables import Entries

if TYPE_CHECKING:
    import xarray as xr

LOSSES = {"off": "link_missed", "collision": "link_collided", "weak signal": "link_weak"}
"""The variable with each link's losses to a cause. A run that had none lacks it."""
MOST_STORED = 10_000
"""A run keeps its first so many switches, and as many false alarms."""


class Switch(NamedTuple):
    """A source of the field, or a scheduled fault of the links, that comes on or goes off."""

    tick: int
    kind: str
    """One of "warm source", "cold source", "cut" and "burst"."""
    number: int
    """Its index in the scenario's list of such."""
    on: bool
    x: float = np.nan
    y: float = np.nan

    @property
    def event(self) -> Event:
        """The same, as one of a run's events."""
        kind = f"{self.kind} {'on' if self.on else 'off'}"
        point = () if np.isnan(self.x) else (self.x, self.y)
        return Event(to_seconds(self.tick), kind, None, self.number, point)


class Event(NamedTuple):
    """One thing that happened."""

    time: float
    """In seconds."""
    kind: str
    """A node's "fail", "rejoin", "reboot" or "battery"; a `Switch`'s kind with " on" or " off";
    "excursion", "alarm" or "false alarm"."""
    node: int | None = None
    """The index of the node that it happened to, or whose reading raised the alarm."""
    number: int | None = None
    """A switch's, or that of the excursion, from 1."""
    point: tuple[float, ...] = ()


class Outage(NamedTuple):
    """A time for which a node was off."""

    node: int
    """Its index."""
    start: float
    end: float
    """In seconds. One that never ends does so with the run."""
    cause: str
    """Either "fail" or "battery"."""
    outcome: str | None
    """Either "rejoin" or "reboot", or None if the node never came back."""


def to_entries(switches: Sequence[Switch]) -> Entries:
    """Return the variables of a result that hold the `switches`."""
    if not switches:
        return {}
    ticks, kinds, numbers, on, x, y = map(np.array, zip(*switches, strict=True))
    return {
        "switch_time": ("switch", ticks / TICKS_PER_SECOND, "s", "when it switched"),
        "switch_kind": ("switch", kinds, None, "warm source, cold source, cut or burst"),
        "switch_number": ("switch", numbers, None, "index in the scenario's list of such"),
        "switch_on": ("switch", on, None, "whether it came on"),
        "switch_x": ("switch", x, "m", "a source's position, eastward"),
        "switch_y": ("switch", y, "m", "a source's position, northward"),
    }


def events(data: xr.Dataset) -> list[Event]:
    """Return all that a run stored of what happened, in order of time."""
    found = [*_node_events(data)]
    for time, *rest in _rows(data, "switch", "time kind number on x y"):
        found.append(Switch(to_ticks(time), *rest).event)
    axes = "x y z" if "excursion_z" in data else "x y"
    excursions = _rows(data, "excursion", f"start delay node {axes}")
    for number, (start, delay, node, *place) in enumerate(excursions, 1):
        found.append(Event(start, "excursion", None, number, tuple(place)))
        if node >= 0:
            found.append(Event(start + delay, "alarm", node, number))
    found += [Event(at, "false alarm", k) for at, k in _rows(data, "false_alarm", "time node")]
    return sorted(found, key=lambda event: event.time)


def outages(data: xr.Dataset, end: float) -> list[Outage]:
    """Return each time that a node was off in a run that stopped at `end`, by its start."""
    found: list[Outage] = []
    open_at: dict[int, int] = {}
    for time, kind, node, *_ in _node_events(data):
        assert node is not None
        if kind in ("fail", "battery") and node not in open_at:
            open_at[node] = len(found)
            found.append(Outage(node, time, end, kind, None))
        elif kind in ("rejoin", "reboot") and (row := open_at.pop(node, None)) is not None:
            found[row] = found[row]._replace(end=time, outcome=kind)
    return found


def _node_events(data: xr.Dataset) -> Iterator[Event]:
    if "event" in data.dims:
        index = {name: row for row, name in enumerate(data.node.values.tolist())}
        for time, kind, name in _rows(data, "event", "time kind node"):
            yield Event(time, kind, index[name])


def _rows(data: xr.Dataset, table: str, columns: str) -> Iterator[tuple]:
    if table in data.dims:
        yield from zip(
            *(data[f"{table}_{k}"].values.tolist() for k in columns.split()), strict=True
        )
