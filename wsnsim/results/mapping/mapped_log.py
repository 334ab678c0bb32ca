"""A mapped log: the variables of its result.nc, and the figures of its summary."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from wsnsim._core.alarm import Alarm
from wsnsim._core.arrays import Floats
from wsnsim._core.clock import Calendar, clock_time
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted
from wsnsim._core.units import convert
from wsnsim.geometry.nodes import Nodes
from wsnsim.results import layers, suspects
from wsnsim.results.grid import Grid
from wsnsim.results.layers import MapLayers, MapRequest, Scale
from wsnsim.results.mapping import study
from wsnsim.results.mapping.clock import LogClock
from wsnsim.results.mapping.findings import Findings
from wsnsim.results.model import Model
from wsnsim.results.result import Result
from wsnsim.results.runs.clock import in_seconds
from wsnsim.results.runs.estimates import nearest_time
from wsnsim.results.runs.intervals import DEVIATION, bounds_at
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.geotiff import can_write_geotiff, to_geotiff
from wsnsim.results.storage.netcdf import follow_cf
from wsnsim.results.storage.variables import Entries, positions_of, to_xarray
from wsnsim.results.storage.versions import FORMAT

KIND = "map"
_COUNTS = {
    "readings": "readings in the log",
    "impossible": "impossible values",
    "spikes": "spikes",
    "stuck": "stuck readings",
}
_STATISTICS = ("mean", "min", "max")
_OF_SENSORS = {"least": "min", "mean": "mean", "greatest": "max"}
_TIME_IN_GAPS_AND_OUTSIDE = ("gaps", "hours_missing", "hours_above", "hours_below")


class ProbeEstimates(NamedTuple):
    """The field at further points. Both arrays have shape (times, points)."""

    points: Nodes
    estimates: Floats
    deviations: Floats


class Maps(NamedTuple):
    """Each array has a first axis of time."""

    times: Floats
    readings: Floats
    estimates: np.ndarray
    deviations: np.ndarray
    rms_deviation: float
    probes: ProbeEstimates | None


class MappedLog(Result):
    """What `map_log` returns. It prints as the command's report."""

    def __init__(
        self, data: xr.Dataset, inputs: Mapping[str, bytes], calibrated_model: Model | None = None
    ) -> None:
        if "node_mean" not in data:  # format 1 has them only for the times that it mapped
            readings = data.reading.to_pandas()
            data = data.assign({f"node_{k}": ("node", readings.agg(k).values) for k in _STATISTICS})
        super().__init__(data, inputs)
        self.clock = LogClock.of(data, self.summary.get("study"))
        self.calibrated_model = calibrated_model
        """The model, if it has just been learnt from this log."""

    def __repr__(self) -> str:
        summary, data = self.summary, self.data
        first, last = summary["first_date"], summary["last_date"]
        span = f" from {first} to {last}" if first != last else f" at {first}" if first else ""
        levels = f" in {counted(data.z.size, 'layer')}" if "z" in data.dims else ""
        headline = (
            f"{counted(summary['times'], 'map')}{span}, of {counted(summary['nodes'], 'sensor')}, "
            f"on {data.x.size:,} × {data.y.size:,} cells of {summary['cell']:g} m{levels}\n"
            f"Estimates run from {summary['coldest']:.4g} to {summary['hottest']:.4g} "
            f"{summary['unit']}, with an RMS deviation of {summary['rms_deviation']:.3g}"
        )
        doubts = suspects.report(summary.get("suspects"), summary["unit"])
        return "\n".join([*self.findings, *doubts, headline])

    @property
    def findings(self) -> list[str]:
        """What the study found, in plain words. A map of format 1 has no study."""
        return list(Findings(self)) if "study" in self.summary else []

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The contents of the study's CSV files, by their names without the ending."""
        if not (summary := self.summary.get("study")):
            return {}
        unit, names = self.summary["unit"], study.table_names(summary["alarm"] is not None)
        stored = {name: study.stored_table(self.data, name) for name in names}
        return {k: study.with_units(stored[k], study.TABLES[k], unit, self.clock) for k in names}

    @property
    def excursions(self) -> pd.DataFrame:
        """The contents of excursions.csv."""
        if "chance" not in self.overall:
            raise InputError("only a log that was mapped with limits has excursions; give `alarm`")
        return self.tables["excursions"]

    def further_files(self) -> dict[str, bytes]:
        files = {f"{name}.csv": to_csv(table, index=False) for name, table in self.tables.items()}
        if files and self.summary["crs"] and can_write_geotiff():
            files |= {f"{k}.tif": to_geotiff(self.data, f"overall_{k}") for k in study.GEOTIFFS}
        return super().further_files() | files

    @property
    def nodes(self) -> pd.DataFrame:
        """The contents of nodes.csv, indexed by id."""
        data, unit = self.data, self.summary["unit"]
        columns: dict[str, Any] = {name: data[f"node_{name}"] for name in _COUNTS}
        columns |= {f"{name}_{unit}": data[f"node_{name}"] for name in _STATISTICS}
        if (mkt := data.get("node_mkt")) is not None:
            columns |= {f"mkt_{each}": convert(mkt.values, unit, each) for each in (unit, "degC")}
        columns |= {k: data[f"node_{k}"] for k in _TIME_IN_GAPS_AND_OUTSIDE if f"node_{k}" in data}
        table = self._node_table(columns)
        if (found := self.summary.get("suspects")) is not None:
            kinds = {each["id"]: each["kind"] for each in found}
            table["suspect"] = [kinds.get(name, np.nan) for name in table.index]
        return table

    def map_layers(self, request: MapRequest) -> MapLayers:
        """Return a map as plain data. It always has the sensors, and there are no links."""
        what = request.choose("a mapped log", ("estimate", "uncertainty", *self.overall), "node")
        if what in self.overall:
            request.choose(f"the whole log's {what}", [what], "time")
            return self.overall_map(what)
        index = nearest_time(self.data.time.values, request.time)
        chosen = self.estimate_map(index) if what == "estimate" else self.uncertainty_map([index])
        return replace(chosen, title=f"{what.capitalize()} at {self.time_label(index)}")

    @property
    def overall(self) -> list[str]:
        """The names of its maps of the whole log."""
        return [name for name in study.MAPS if f"overall_{name}" in self.data]

    def overall_map(self, name: str) -> MapLayers:
        """Return a map of the whole log, under each sensor's own figure."""
        data, label = self.data, study.MAPS[name][1]
        raster = data[f"overall_{name}"].values
        if name in _OF_SENSORS:
            own = data[f"node_{_OF_SENSORS[name]}"].values
            scale = layers.temperature_scale(self.summary["unit"], raster, own)
        elif name == "hours":
            own = (data.node_hours_above + data.node_hours_below).values
            scale = Scale("time outside", "h", 0, float(np.nanmax([*own, np.nanmax(raster)])) or 1)
        else:
            alarm = Alarm(**self.summary["study"]["alarm"])
            was_outside = alarm.is_outside(data.node_min.values)
            was_outside |= alarm.is_outside(data.node_max.values)
            raster, own = 100 * raster, np.where(data.node_min.isnull(), np.nan, 100 * was_outside)
            scale = Scale("chance", "%", 0, 100, "diverging")
        sensors = layers.stored_nodes(data, "node", "place").with_values(value=own)
        title = label.capitalize()
        return layers.site_layers(data, scale, title=title, raster=raster, places=sensors)

    def estimate_map(self, index: int) -> MapLayers:
        """Return one estimate on a scale of its own, under the readings that it came from."""
        estimate, readings = self.data.estimate.values[index], self.data.reading.values[index]
        scale = layers.temperature_scale(self.summary["unit"], estimate, readings)
        sensors = layers.stored_nodes(self.data, "node", "place").with_values(value=readings)
        return layers.site_layers(self.data, scale, raster=estimate, places=sensors)

    def uncertainty_map(self, times: Sequence[int] | slice = slice(None)) -> MapLayers:
        """Return the RMS standard deviation over some `times`, and the sensors that read then."""
        deviations, readings = self.data.deviation.values[times], self.data.reading.values[times]
        rms = np.sqrt(np.einsum("t...,t...->...", deviations, deviations) / len(deviations))
        sensors = layers.stored_nodes(self.data, "node", "sensor").positions
        markers = {"sensor position": sensors[~np.isnan(readings).all(axis=0)]}
        scale = layers.deviation_scale(self.summary["unit"], rms)
        return layers.site_layers(self.data, scale, raster=rms, markers=markers)

    @property
    def zone_label(self) -> str:
        """The log's zone in brackets, to follow a time. It is empty if the log states none."""
        zone, calendar = self.summary["time_zone"], self.clock.calendar
        return f" ({zone}{' at the start' * bool(calendar and calendar.changes)})" if zone else ""

    def time_label(self, index: int) -> str:
        """Return the time of a map in words: its date, if the log has dates."""
        times = self.data.time.values
        is_brief = times[-1] < 180 and not self.clock.calendar
        return in_seconds(times[index]) if is_brief else self.clock.text(times[index])

    def graph(self) -> Any:
        """Refuse, as a log says nothing of links."""
        raise InputError("a mapped log has no links; run a scenario that replays it")


def to_dataset(
    provenance: Mapping[str, Any],
    grid: Grid,
    sensors: Nodes,
    maps: Maps,
    episodes: Sequence[suspects.Episode],
    found: study.Study,
    calendar: Calendar | None,
    model: Model,
    warnings: Sequence[str],
) -> xr.Dataset:
    """Return everything about a mapped log as one dataset, with the summary as an attribute.

    The `sensors` have a column for each count of their readings.
    """
    coordinates: Entries = {
        "time": ("time", maps.times, "s", "time from the log's first row"),
        **grid.coordinates,
        "node": ("node", np.array(sensors.ids), None, "node id"),
    }
    moment = partial(clock_time, calendar=calendar)
    dates, start = None, calendar.start if calendar else None
    if calendar:
        # Dates with a zone are all given in the one that the summary names.
        dates = (Calendar(calendar.start) if calendar.start.tzinfo else calendar).dates(maps.times)
        coordinates["date"] = ("time", dates, None, "date and time, on the log's own clock")
    variables: Entries = {
        "estimate": (f"time {grid.dimensions}", maps.estimates, grid.unit, "kriged temperature"),
        "deviation": (
            f"time {grid.dimensions}",
            maps.deviations,
            grid.unit,
            DEVIATION,
        ),
        "reading": ("time node", maps.readings, grid.unit, "reading that was kriged"),
        **positions_of("node", sensors),
        **suspects.to_entries(episodes, sensors.ids, maps.times, grid.unit),
    }
    if maps.probes:
        points, estimates, deviations = maps.probes
        coordinates["probe"] = ("probe", np.array(points.ids), None, "probe id")
        variables["probe_estimate"] = ("time probe", estimates, grid.unit, "kriged temperature")
        variables |= positions_of("probe", points)
        variables |= bounds_at("probe", estimates, deviations, grid.unit)
    for key, meaning in _COUNTS.items():
        variables[f"node_{key}"] = ("node", sensors.values[key], "1", meaning)
    summary = {
        **provenance,
        "kind": KIND,
        "nodes": len(sensors),
        "times": len(maps.times),
        "first_date": None if dates is None else str(dates[0].astype("datetime64[s]")),
        "last_date": None if dates is None else str(dates[-1].astype("datetime64[s]")),
        "time_zone": start.tzname() if start else None,
        "cells": grid.size,
        "cell": grid.cell,
        "crs": grid.crs,
        "unit": grid.unit,
        "coldest": float(np.nanmin(maps.estimates)),
        "hottest": float(np.nanmax(maps.estimates)),
        "rms_deviation": maps.rms_deviation,
        "faults": {key: int(sensors.values[key].sum()) for key in _COUNTS if key != "readings"},
        "suspects": suspects.summarise(episodes, sensors.ids, moment),
        "model": model.model_dump(include={"unit", "matern", "validation"}),
        "warnings": list(warnings),
        "study": found.summary,
    }
    text = json.dumps(summary, indent=2, allow_nan=False)
    attributes = {"format": FORMAT, "version": provenance["version"], "kind": KIND, "summary": text}
    stored = to_xarray(variables) | found.variables(grid)
    data = xr.Dataset(stored, to_xarray(coordinates), attributes | grid.attributes)
    return follow_cf(data, calendar)
