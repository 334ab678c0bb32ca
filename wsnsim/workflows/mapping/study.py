"""The mapping study of a log: its hot and cold spots, its unfit zones, and what was left out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from wsnsim._core.alarm import Alarm
from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.format import listed
from wsnsim._core.time_text import HOUR
from wsnsim.field.kriging import Kriging
from wsnsim.geometry.site import Site
from wsnsim.results.mapping.clock import LogClock
from wsnsim.results.mapping.study import SPOTS, UNFIT, Study
from wsnsim.results.model import Model
from wsnsim.results.suspects import Episode
from wsnsim.workflows.mapping.exposure import measure_exposure
from wsnsim.workflows.mapping.permanent import choose_permanent
from wsnsim.workflows.observations import Observations

_ON_A_LAYER = 0.5
"""Metres. A sensor this near to a layer speaks for its cell there."""


def make_study(
    observations: Observations,
    site: Site,
    kriging: Kriging,
    model: Model,
    maps: Mapping[str, Floats],
    episodes: Sequence[Episode],
    alarm: Alarm,
) -> Study:
    """Return the study, given the `maps` of the whole log and the suspect `episodes`."""
    log = observations.log
    figures, gaps, excursions, series = measure_exposure(log, alarm)
    spots = {name: int((sign * figures[key]).idxmax()) for name, (key, sign) in SPOTS.items()}
    # A sensor that missed most of the log has shown too little of its place.
    is_sound = (figures.hours_missing * HOUR <= np.ptp(log.times) / 2) & figures["mean"].notna()
    is_sound[[each.sensor for each in episodes]] = False
    shrinkage = (model.validation and model.validation.blend) or 1.0
    first = list(dict.fromkeys(spots.values()))
    permanent, is_split = choose_permanent(kriging, log, first, is_sound.to_numpy(), shrinkage)
    permanent["reason"] = [
        ", ".join(name for name in spots if spots[name] == sensor) or "adds most to the map"
        for sensor in permanent.id.cat.codes
    ]
    tables = {"gaps": gaps, "permanent": permanent, "left-out": _left_out(observations, alarm)}
    if alarm.has_limits:
        excursions["suspect"] = _is_suspect(excursions, episodes)
        tables["excursions"] = excursions.sort_values("start", kind="stable")
        cells = _cells_of(site, observations.nodes.positions)
        was_outside = (figures.hours_above.notna() & (cells >= 0)) & (
            alarm.is_outside(figures["min"]) | alarm.is_outside(figures["max"])
        )
        maps["chance"][cells[was_outside]] = 1
        tables["zones"] = _find_zones(site, maps, figures.assign(id=log.ids, cell=cells), alarm)
    else:
        figures = figures.drop(columns=["hours_above", "hours_below"])
    summary = {
        "alarm": {"low": alarm.low, "high": alarm.high} if alarm.has_limits else None,
        "clock": LogClock.to_summary(log.calendar),
        "start_s": float(log.times[0]),
        "end_s": float(log.times[-1]),
        "interval_s": log.interval,
        "readings": len(log.values),
        "spots": {name: log.ids[sensor] for name, sensor in spots.items()},
        "permanent_scored_on": "second half" if is_split else "whole log",
    }
    return Study(summary, figures, maps, tables | {"series": series})


def _is_suspect(excursions: pd.DataFrame, episodes: Sequence[Episode]) -> Bools:
    """Say which excursions overlap a suspect episode of their own sensor."""
    flags, rows_of = np.zeros(len(excursions), bool), excursions.groupby(excursions.id.cat.codes)
    start, end = excursions.start.to_numpy(), excursions.end.to_numpy()
    for each in episodes:
        rows = rows_of.indices.get(each.sensor, [])
        flags[rows] |= (start[rows] <= each.end) & (end[rows] >= each.start)
    return flags


def _left_out(observations: Observations, alarm: Alarm) -> pd.DataFrame:
    table = observations.audit.left_out.rename(columns={"sensor": "id", "seconds": "time"})
    if alarm.has_limits:
        return table.assign(outside=alarm.is_outside(table.value.round(9)))
    return table


def _cells_of(site: Site, points: Floats) -> Ints:
    """Return the index in a map of the cell that each point is in, or −1."""
    cells = site.cells_at(points)
    if not site.layers:
        return cells
    apart = np.abs(points[:, 2:] - site.layers)
    is_in = (cells >= 0) & (apart.min(axis=1) <= _ON_A_LAYER)
    return np.where(is_in, cells + apart.argmin(axis=1) * len(site.flat.centres), -1)


def _find_zones(
    site: Site, maps: Mapping[str, Floats], sensors: pd.DataFrame, alarm: Alarm
) -> pd.DataFrame:
    """Return the patches of each layer that were likely outside at some time, the largest first."""
    unfit = np.zeros((site.layer_count, *site.shape), bool)
    unfit[:, site.inside] = (maps["chance"] >= UNFIT).reshape(site.layer_count, -1)
    in_one_layer = np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0)))
    labels = ndimage.label(unfit, in_one_layer)[0][:, site.inside].ravel()
    cells = pd.DataFrame(dict(zip("xyz", site.centres.T, strict=False)) | dict(maps))
    patches, half = cells[labels > 0].groupby(labels[labels > 0]), site.cell / 2
    sensors = sensors[sensors.cell >= 0]
    within = sensors.assign(hours=sensors.hours_above + sensors.hours_below).groupby(
        labels[sensors.cell]
    )
    zones: dict[str, Any] = {
        "area": patches.size() * site.cell**2,
        "west": patches.x.min() - half,
        "east": patches.x.max() + half,
        "south": patches.y.min() - half,
        "north": patches.y.max() + half,
        "least": patches.least.min().combine(within["min"].min(), np.fmin),
        "greatest": patches.greatest.max().combine(within["max"].max(), np.fmax),
        "hours": patches.hours.max().combine(within.hours.max(), np.fmax),
        "sensors": pd.Series({label: listed(list(ids), 20) for label, ids in within.id}, dtype=str),
        **({"z": patches.z.first()} if site.layers else {}),
    }
    table = pd.DataFrame(zones, zones["area"].index).fillna({"sensors": ""})
    low, high = alarm.limits
    is_warm = table.greatest - high > low - table.least
    is_both = (table.greatest > high) & (table.least < low)
    table["cause"] = np.where(is_both, "both", np.where(is_warm, "too warm", "too cold"))
    table = table.sort_values(["area", "hours"], ascending=False, kind="stable")
    return table.assign(zone=np.arange(len(table)) + 1)
