"""A run's excursions and alarms, as they are stored and reported."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wsnsim._core.alarm import Alarm, Excursion
from wsnsim._core.arrays import Bools, Ints, NodeId
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.format import counted, percent
from wsnsim._core.time_text import spell_delay
from wsnsim.results.storage.variables import Entries

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

EXCURSIONS = "excursions.csv"
JUDGED = ("detected", "late", "missed")
"""The outcomes that count for the share detected. The others are "brief" and "cut off"."""
_KEYS = (
    "excursions",
    "excursions_detected",
    "detection",
    "detection_delay",
    "excursions_left_out",
    "alarms",
    "false_alarms",
)


class AlarmRecord(NamedTuple):
    """What a run with limits saw, up to the tick `end`."""

    alarm: Alarm
    excursions: list[Excursion]
    """By their start."""
    slight: int
    """The patches that never passed the margin."""
    alarms: Ints
    false_alarms: Ints
    """These two are by the node that took the reading."""
    end: int
    first_false: Sequence[tuple[int, int]] = ()
    """The tick at which each of the first false alarms reached a base, and its node."""

    @property
    def judged(self) -> list[Excursion]:
        """The excursions that a base had to know of in time."""
        return [each for each in self.excursions if each.is_judged(self.end)]


def summarise(record: AlarmRecord | None) -> dict[str, Any]:
    """Return the figures of summary.json, which without limits are None."""
    if record is None:
        return dict.fromkeys(_KEYS)
    outcomes = [each.outcome(record.end) for each in record.excursions]
    judged, detected = record.judged, outcomes.count("detected")
    delays = [each.known - each.start for each in judged if each.known is not None]
    left_out = {"brief": outcomes.count("brief"), "cut_off": outcomes.count("cut off")}
    figures = (
        len(judged),
        detected,
        detected / len(judged) if judged else None,
        float(np.median(delays)) / TICKS_PER_SECOND if delays else None,
        left_out | {"slight": record.slight},
        int(record.alarms.sum()),
        int(record.false_alarms.sum()),
    )
    return dict(zip(_KEYS, figures, strict=True))


def to_entries(record: AlarmRecord, ids: Sequence[NodeId], unit: str) -> Entries:
    """Return the variables of a result that hold the `record`."""
    (low, high), excursions = record.alarm.limits, record.excursions
    entries: Entries = {
        "alarm_limits": ("limit", np.array([low, high]), unit, "the least and most permitted"),
        "alarm_within": ("", record.alarm.within, "s", "in which a base must know"),
        "node_alarms": ("node", record.alarms, "1", "readings outside that reached a base"),
        "node_false_alarms": ("node", record.false_alarms, "1", "those of them that were false"),
    }
    if record.first_false:
        ticks, nodes = np.array(record.first_false).T
        entries["false_alarm_time"] = ("false_alarm", ticks / TICKS_PER_SECOND, "s", "at a base")
        entries["false_alarm_node"] = ("false_alarm", nodes, None, "index of the node")
    if not excursions:
        return entries
    in_time = np.zeros((len(excursions), len(ids)), bool)
    for row, each in enumerate(excursions):
        in_time[row, [*each.in_time]] = True

    def column(name: str) -> np.ndarray:
        values = [getattr(each, name) for each in excursions]
        return np.array([np.nan if value is None else value for value in values])

    start, excess = column("start"), column("excess")
    length = np.minimum(column("end"), record.end) - start
    outcomes = np.array([each.outcome(record.end) for each in excursions])
    columns = {
        "outcome": (outcomes, None, "detected, late, missed, brief or cut off"),
        **{k: (at, "m", "where it began") for k, at in zip("xyz", column("point").T, strict=False)},
        "start": (start / TICKS_PER_SECOND, "s", "when it passed the margin"),
        "length": (length / TICKS_PER_SECOND, "s", "how long it lasted"),
        "peak": (np.where(column("side"), low - excess, high + excess), unit, "furthest outside"),
        "share": (column("share"), "1", "of the site that it covered at the most"),
        "delay": ((column("known") - start) / TICKS_PER_SECOND, "s", "until a base knew"),
        "node": (np.nan_to_num(column("node"), nan=-1).astype(int), None, "index of the first"),
    }
    entries |= {f"excursion_{name}": ("excursion", *entry) for name, entry in columns.items()}
    entries["excursion_in_time"] = ("excursion node", in_time, None, "its alarm came in time")
    return entries


def in_time_by_node(data: xr.Dataset) -> Bools:
    """Say whose alarms reached a base in time, shape (judged excursions, nodes)."""
    if "excursion" not in data.dims:
        return np.zeros((0, data.sizes["node"]), bool)
    return data.excursion_in_time.values[np.isin(data.excursion_outcome.values, JUDGED)]


def to_table(data: xr.Dataset, unit: str) -> pd.DataFrame:
    """Return a row for each stored excursion, numbered from 1."""
    import pandas as pd

    def column(key: str) -> np.ndarray:
        return data[f"excursion_{key}"].values if "excursion" in data.dims else np.empty(0)

    ids, starts = [*data.node.values.tolist(), None], column("start")
    columns = {
        "outcome": column("outcome"),
        "limit": np.where(column("peak") < data.alarm_limits.values[0], "low", "high"),
        **{f"{axis}_m": column(axis) for axis in "xyz" if f"node_{axis}" in data},
        "start_s": starts.round(3),
        "length_s": column("length").round(3),
        f"peak_{unit}": column("peak").round(3),
        "share_of_site": column("share"),
        "delay_s": column("delay").round(3),
        "node": np.array([ids[row] for row in column("node")], object),
        "nodes_in_time": column("in_time").reshape(-1, len(ids) - 1).sum(axis=1),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(starts) + 1, name="excursion"))


def report(summary: Mapping[str, Any]) -> list[str]:
    """Return the lines on a run's excursions: the verdict, and what it leaves out."""
    if (judged := summary.get("excursions")) is None:
        return []
    verdict = "No excursion to judge"
    if judged:
        verdict = (
            f"{summary['excursions_detected']:,} of {counted(judged, 'excursion')} detected "
            f"in time ({percent(summary['detection'])})"
        )
    if (delay := summary["detection_delay"]) is not None:
        verdict += f", with a median delay of {spell_delay(delay)}"
    false = f"{summary['false_alarms']:,} of {counted(summary['alarms'], 'alarm')} false"
    words = {"brief": "too brief", "cut_off": "cut off by the end", "slight": "within the margin"}
    left_out = [f"{n:,} {words[why]}" for why, n in summary["excursions_left_out"].items() if n]
    return [f"{verdict}; {false}", *[f"  not judged: {', '.join(left_out)}"] * bool(left_out)]
