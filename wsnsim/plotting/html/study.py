"""The page of a mapped log: its findings, and the maps and series that it draws."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from wsnsim._core.arrays import Bools, Ints
from wsnsim._core.format import counted, listed, shortened
from wsnsim._core.time_text import exact_span
from wsnsim.geometry.nodes import Nodes
from wsnsim.plotting import style
from wsnsim.plotting.html import page
from wsnsim.plotting.html.maps import CellSample, colour_scale, serialise
from wsnsim.plotting.html.page import Data, pack, pack_scaled, subsample, thinning
from wsnsim.plotting.html.study_tables import MOST_SENSORS, StudyTables
from wsnsim.results import layers
from wsnsim.results.layers import MapLayers, MapZone
from wsnsim.results.mapping.findings import Findings
from wsnsim.results.mapping.mapped_log import MappedLog
from wsnsim.results.mapping.study import UNFIT, stored_table
from wsnsim.results.slices import Slice, flatten, heights_in

_SCRIPTS = (*page.MAP_SCRIPTS, "player", "sorting", "study")
_MOST_FRAMES, _MOST_VALUES = 120, 800_000
"""Of the map in time. An estimate and its deviation take 4 bytes together."""
_MOST_CELLS = 60_000
"""Of each map of the whole log, in all its layers."""
_MOST_LAYERS = 6
_MOST_GRAPHS = 120
_MOST_FILES = 500
_MOST_LARGE_DOTS = 50
_PERIODS = 400
"""Along the chart of the warmest and the coldest reading."""


def study_page(result: MappedLog) -> str:
    """Return the page. That of a map of format 1 has no study, only the maps and the sensors."""
    summary, study, clock = result.summary, result.summary.get("study"), result.clock
    permanent = stored_table(result.data, "permanent").id
    first = result.nodes.index.get_indexer(permanent)
    rows = subsample(result.data.node.size, MOST_SENSORS, first)
    explorer, thinned = _explorer(result, rows)
    overall = _overall(result, rows) if study else []
    content = explorer | {
        "unit": style.unit_symbol(summary["unit"]),
        "limits": [each for each in study["alarm"].values() if each is not None]
        if study and study["alarm"]
        else [],
        "clock": page.clock_data(clock.calendar, has_days=True, has_seconds=clock.has_seconds),
        **_series(result, rows),
        "graphs": subsample(len(rows), _MOST_GRAPHS, rows.searchsorted(first)).tolist(),
        "overall": overall,
    }
    thinned += thinning(len(rows), result.data.node.size, "sensors")
    thinned += thinning(len(content["graphs"]), len(rows), "sensors' own graphs")
    thinned += thinning(len(overall), result.data.sizes.get("z", 1) * bool(study), "layers")
    return page.render(
        "study.html",
        "Temperature mapping study" if study else "Mapped log",
        scripts=_SCRIPTS,
        data=content,
        summary=summary,
        study=study,
        lead=_subtitle(result),
        findings=result.findings,
        suspects=listed([each["id"] for each in summary.get("suspects") or ()], 10),
        has_length=result.data.time.size > 1,
        tables=StudyTables(result),
        files=study and _files(study["audit"]),
        command=study and page.excerpt(study["audit"]["command"]),
        inferred=study and page.notices(study["audit"]["inferred"]),
        warnings=page.notices(summary["warnings"]),
        thinned=thinned,
    )


def _subtitle(result: MappedLog) -> str:
    summary, study, times = result.summary, result.summary.get("study"), result.data.time.values
    start, end = (study["start_s"], study["end_s"]) if study else times[[0, -1]]
    parts, text = [counted(summary["nodes"], "sensor")], result.clock.text
    zone = result.zone_label
    if end > start:
        parts += [f"{text(start)} to {text(end)}{zone}", exact_span(end - start)]
    elif result.clock.calendar:
        parts.append(text(start) + zone)
    parts += page.clock_changes(result.clock.calendar, start, end)
    if study and study["interval_s"]:
        parts.append(f"a reading every {exact_span(study['interval_s'])}")
    if study and study["alarm"]:
        parts.append(f"limits: {Findings(result).limits}")
    return " · ".join(parts)


def _explorer(result: MappedLog, rows: Ints) -> tuple[Data, list[str]]:
    """Return the map in time, whose frames take in the extremes and the longest excursions."""
    data, unit = result.data, result.summary["unit"]
    flat = data.estimate.values.reshape(data.time.size, -1)
    extremes = [np.fmax.reduce(flat, axis=1).argmax(), np.fmin.reduce(flat, axis=1).argmin()]
    excursions = stored_table(data, "excursions").nlargest(_MOST_FRAMES // 4, "hours")
    peaks = [np.abs(data.time.values - time).argmin() for time in excursions.peak_time]
    frames = subsample(data.time.size, _MOST_FRAMES, extremes + peaks)
    # It opens on the hottest moment, unless the longest excursion is a cold one.
    is_cold = excursions.side[:1].tolist() == ["below"]
    cell = (np.nanargmin if is_cold else np.nanargmax)(flat[extremes[is_cold]])
    base = result.estimate_map(0)
    assert base.grid and base.places
    cells = CellSample.of(base.grid, min(_MOST_CELLS, _MOST_VALUES // len(frames)))
    estimates, deviations = (
        np.array([cells.pick(maps[frame]) for frame in frames])
        for maps in (data.estimate.values, data.deviation.values)
    )
    places, readings = _as_dots(base.places.take(rows)), data.reading.values[np.ix_(frames, rows)]
    sensors = places.with_values(symbol=np.full(len(rows), "sensor position"))
    scale = layers.temperature_scale(unit, flat[extremes], readings)
    drawn = serialise(replace(base, scale=scale, raster=None, places=places, nodes=sensors), cells)
    # A few moments with hardly a reading would leave all the others dark.
    largest = np.fmax.reduce(deviations.reshape(len(frames), -1), axis=1, initial=0)
    telling = largest[frames.searchsorted(extremes + peaks)]
    clocks = result.clock, result.clock._replace(has_seconds=True)
    content = {
        "map": drawn.data,
        "times": page.distinct_labels(*([*map(c.text, data.time.values[frames])] for c in clocks)),
        "seconds": pack(data.time.values[frames]),
        "opening": {
            "frame": int(frames.searchsorted(extremes[is_cold])),
            "layer": int(cell // (data.y.size * data.x.size)),
        },
        "estimates": pack_scaled(estimates, "u2"),
        "deviations": pack_scaled(deviations, "u1"),
        "deviationRamp": colour_scale(
            layers.deviation_scale(unit, np.append(telling, np.quantile(largest, 0.95)))
        ),
        "readings": pack(readings, "f4"),
    }
    thinned = thinning(len(frames), data.time.size, "stored maps in time")
    return content, thinned + [f"of those, {words}" for words in cells.thinned]


def _series(result: MappedLog, rows: Ints) -> Data:
    """Return each sensor's line, and those of the warmest and the coldest reading of all."""
    data = result.data
    if "study" in result.summary:
        table = stored_table(data, "series")
        sensor, times, values = table.id.cat.codes.values, table.time.values, table.value.values
    else:
        kept = subsample(data.time.size, 200_000 // data.node.size)
        sensor, times = np.meshgrid(range(data.node.size), data.time.values[kept], indexing="ij")
        sensor, times, values = sensor.ravel(), times.ravel(), data.reading.values[kept].T.ravel()
    starts, ends = (sensor.searchsorted(rows, side) for side in ("left", "right"))
    lines = [
        {"time": pack(times[own], "f4"), "value": pack(values[own], "f4")}
        for own in map(slice, starts, ends)
    ]
    # Each period must be long enough to hold a point of every sensor's line.
    periods = min(_PERIODS, max(int(np.median(ends - starts)) // 2, 1))
    period = times if len(np.unique(times)) <= _PERIODS else pd.cut(times, periods, labels=False)
    groups = (
        pd.DataFrame({"time": times, "value": values}).dropna().groupby(period[~np.isnan(values)])
    )
    extremes = {
        name: {"time": pack(times[at]), "value": pack(values[at], "f4")}
        for name, at in (("warmest", groups.value.idxmax()), ("coldest", groups.value.idxmin()))
    }
    return {"series": lines, **extremes}


def _overall(result: MappedLog, rows: Ints) -> list[Data]:
    """Return the maps of the whole log, as a flat map for each layer from the top down."""
    maps = {name: result.overall_map(name) for name in result.overall}
    base, study = maps["mean"], result.summary["study"]
    assert base.grid and base.places
    heights, cells = heights_in(base), CellSample.of(base.grid, _MOST_CELLS)
    planes = [Slice("z", heights[k]) for k in subsample(len(heights), _MOST_LAYERS)[::-1]]
    kept = np.isin(base.places.ids, stored_table(result.data, "permanent").id)
    sensors = base.places.with_values(
        symbol=np.full(len(kept), "sensor position"),
        kept=kept,
        **{name: each.places.values["value"] for name, each in maps.items() if each.places},
    ).take(rows)
    spots = {"least": "cold spot", "mean": "warmest on average", "greatest": "hot spot"}

    def layer(plane: Slice | None) -> Data:
        rasters: Data = {name: flatten(each, plane).raster for name, each in maps.items()}
        flat = flatten(replace(base, places=sensors), plane)
        here = flat.places or Nodes(())
        places = _as_dots(here)
        zones = (
            [MapZone(_area(flat, rasters["chance"] >= 100 * UNFIT), 1)] if "chance" in maps else []
        )
        drawn = replace(flat, raster=None, nodes=here or None, places=places or None, zones=zones)
        return {
            "z": plane and plane.at,
            "map": serialise(drawn, cells).data,
            "kept": here.values["kept"].tolist() if here else [],
            "maps": {
                name: {
                    "title": each.title,
                    "ramp": colour_scale(each.scale),
                    "raster": pack_scaled(cells.pick(rasters[name]), "u2"),
                    "values": pack(here.values[name], "f4") if here else None,
                    "spot": _row_in(here, study["spots"].get(spots.get(name))),
                }
                for name, each in maps.items()
            },
        }

    return [layer(plane) for plane in planes] or [layer(None)]


def _as_dots(sensors: Nodes) -> Nodes:
    """Return the sensors with a symbol that shows their colour, and is small if they are many."""
    symbol = "place" if len(sensors) <= _MOST_LARGE_DOTS else "sensor"
    return sensors.with_values(symbol=np.full(len(sensors), symbol))


def _row_in(nodes: Nodes, name: Any) -> int | None:
    return nodes.row(name) if name in nodes else None


def _area(layers: MapLayers, cells: Bools) -> shapely.Geometry:
    """Return the area of some `cells` of a flat map."""
    assert layers.grid
    x, y, cell, *_ = layers.grid
    row, column = np.nonzero(np.diff(cells, prepend=False, append=False))
    west, south = x[0] - cell / 2 + cell * column, y[0] - cell / 2 + cell * np.array([row, row + 1])
    return shapely.union_all(shapely.box(west[::2], south[0, ::2], west[1::2], south[1, ::2]))


def _files(audit: Data) -> dict[str, Any]:
    """Return the input files, with the logs grouped by how they were read."""
    groups: dict[str, list[Data]] = {}
    for each in audit["logs"][:_MOST_FILES]:
        # Serial numbers are all that tells most loggers' headings apart.
        how = re.sub(r"\d{6,}", "…", each["columns"]), each["unit"], each["zone"]
        way = each["skipped"] and f"Skipped: {each['skipped']}"
        way = way or "Read as " + "; ".join(filter(None, how))
        groups.setdefault(shortened(way, 400), []).append(each)
    return {
        "logs": groups,
        "more": max(len(audit["logs"]) - _MOST_FILES, 0),
        "others": audit["other_files"],
    }
