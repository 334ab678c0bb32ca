"""Episodes in which a sensor disagreed with its neighbours, as they are stored and reported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.format import counted, shortened

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from wsnsim.results.storage.variables import Entries

SUSPECTS = "suspects.csv"
_MOST_LINES = 5


class Episode(NamedTuple):
    """A span of time in which one sensor is suspect."""

    sensor: int
    """Its index."""
    kind: str
    """The likeliest cause: "bias", "drift", "sun", "transient" or "spike"."""
    start: float
    end: float
    """The seconds of its first and last readings."""
    size: float
    peak: float
    """The mean and the largest amount by which it read higher than its neighbours suggest."""


def to_entries(
    episodes: Sequence[Episode], ids: Sequence[NodeId], times: Floats, unit: str
) -> Entries:
    """Return the variables of a result that hold the `episodes`."""
    flags = np.zeros((len(times), len(ids)), bool)
    for each in episodes:
        first, last = np.searchsorted(times, [each.start, np.nextafter(each.end, np.inf)])
        flags[first:last, each.sensor] = True
    entries: Entries = {"suspect": ("time node", flags, None, "disagrees with its neighbours")}
    if episodes:
        sensor, kind, start, end, size, peak = map(np.array, zip(*episodes, strict=True))
        entries |= {
            "episode_node": ("episode", np.array(ids)[sensor], None, "id of a suspect sensor"),
            "episode_kind": ("episode", kind, None, "bias, drift, sun, transient or spike"),
            "episode_start": ("episode", start, "s", "its first suspect reading"),
            "episode_end": ("episode", end, "s", "its last suspect reading"),
            "episode_size": ("episode", size, unit, "mean excess over the neighbours"),
            "episode_peak": ("episode", peak, unit, "largest excess over the neighbours"),
        }
    return entries


def summarise(
    episodes: Sequence[Episode], ids: Sequence[NodeId], moment: Callable[[float], str]
) -> list[dict[str, Any]]:
    """Return each suspect with its gravest episode, the gravest first. `moment` words a time."""
    sensors: dict[int, dict[str, Any]] = {}
    for each in sorted(episodes, key=lambda e: (e.end - e.start + 1) * abs(e.size), reverse=True):
        if each.sensor not in sensors:
            sensors[each.sensor] = {
                "id": ids[each.sensor],
                "kind": each.kind,
                "size": round(each.size, 3),
                "start": moment(each.start),
                "end": moment(each.end),
                "episodes": 0,
            }
        sensors[each.sensor]["episodes"] += 1
    return list(sensors.values())


def report(suspects: Sequence[dict[str, Any]] | None, unit: str) -> list[str]:
    """Return lines on the gravest of the `summarise`d suspects."""
    if not suspects:
        return []
    count = counted(len(suspects), "sensor")
    lines = [f"Suspect, through a fault or a local event, but not left out: {count}"]
    for each in suspects[:_MOST_LINES]:
        start, end, more = each["start"], each["end"], each["episodes"] - 1
        lines.append(
            f"  {shortened(str(each['id']))}: {each['kind']} of {each['size']:+.1f} {unit} "
            + (f"at {start}" if start == end else f"from {start} to {end}")
            + (f", and {counted(more, 'lesser episode')}" if more else "")
        )
    if len(suspects) > _MOST_LINES:
        lines.append(f"  and {len(suspects) - _MOST_LINES:,} more")
    return lines


def to_table(data: xr.Dataset, unit: str) -> pd.DataFrame:
    """Return a row for each stored episode, indexed by the sensor's id."""
    import pandas as pd

    from wsnsim.results.storage.netcdf import stored_calendar

    def column(key: str) -> np.ndarray:
        return data[f"episode_{key}"].values if "episode" in data.dims else np.empty(0)

    columns = {"kind": column("kind"), "start_s": column("start"), "end_s": column("end")}
    if "date" in data:
        dates = stored_calendar(data).dates
        columns |= {key: dates(np.rint(column(key))) for key in ("start", "end")}
    columns |= {f"{key}_{unit}": column(key).round(3) for key in ("size", "peak")}
    return pd.DataFrame(columns, pd.Index(column("node").tolist(), name="id"))
