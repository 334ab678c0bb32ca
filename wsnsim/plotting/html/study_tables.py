"""The tables of a study's page, in words and cut to a bounded size."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from wsnsim._core.format import shortened
from wsnsim._core.time_text import HOUR, exact_span
from wsnsim.plotting import style
from wsnsim.plotting.html.page import NAME_WIDTH
from wsnsim.plotting.html.tables import (
    UNDEFINED,
    Cell,
    Cells,
    HtmlTable,
    from_columns,
    number_cells,
)
from wsnsim.results.mapping.mapped_log import MappedLog
from wsnsim.results.mapping.study import SPOTS, stored_table

MOST_SENSORS = 500
_MOST_ROWS = 150


class StudyTables:
    """Each public method gives a table, or None if it would be empty."""

    def __init__(self, result: MappedLog) -> None:
        self._result, self._data, self._nodes = result, result.data, result.nodes
        self._study = result.summary.get("study", {})
        self._unit = style.unit_symbol(result.summary["unit"])
        self._has_length = result.data.time.size > 1

    def spots(self) -> HtmlTable | None:
        """The hot and cold spots."""
        spots = list(self._study["spots"].items())[: None if self._has_length else 2]
        names, ids = zip(*spots, strict=True)
        own = [(self._data.sel(node=node), SPOTS[name][0]) for name, node in spots]
        columns = {
            "": [name.capitalize() for name in names],
            **self._sensors(ids),
            f"Temperature ({self._unit})": number_cells(node[f"node_{key}"] for node, key in own),
        }
        when = self._times(node.get(f"node_{key}_time", np.nan) for node, key in own)
        return from_columns(columns | self._in_time({"When": when}))

    def sensors(self) -> HtmlTable | None:
        """Each sensor's figures."""
        nodes, unit = self._nodes.head(MOST_SENSORS), self._result.summary["unit"]
        degrees = {"min": "Least", "max": "Greatest", "mean": "Mean", "mkt": "MKT"}
        limits = self._study.get("alarm") or {}
        sides = {"high": "above", "low": "below"}
        hours = {side: side.title() for key, side in sides.items() if limits.get(key) is not None}
        hours["missing"] = "In gaps"
        figures = {
            f"{label} ({self._unit})": number_cells(nodes[f"{key}_{unit}"])
            for key, label in degrees.items()
            if f"{key}_{unit}" in nodes
        }
        figures |= {
            f"{label} (h)": number_cells(nodes[f"hours_{key}"])
            for key, label in hours.items()
            if f"hours_{key}" in nodes
        }
        if not self._has_length:
            figures = {f"Reading ({self._unit})": number_cells(nodes[f"mean_{unit}"])}
        if "suspect" in nodes:
            figures["Suspect"] = ["no" if pd.isna(kind) else kind for kind in nodes.suspect]
        return from_columns(self._sensors(nodes.index) | figures, len(self._nodes), "sensors")

    def excursions(self, *, only_suspect: bool = False) -> HtmlTable | None:
        """The longest excursions, in the order of their starts."""
        whole = stored_table(self._data, "excursions")
        whole = whole[whole.suspect.astype(bool)] if only_suspect else whole
        rows = whole.nlargest(_MOST_ROWS // (1 + 2 * only_suspect), "hours").sort_index()
        columns = self._sensors(rows.id) | {"Side": rows.side.tolist()}
        columns |= self._in_time({"Start": self._times(rows.start), "Length": _lengths(rows.hours)})
        columns[f"Peak ({self._unit})"] = number_cells(rows.peak)
        columns |= self._in_time({"Peak at": self._times(rows.peak_time)})
        return from_columns(columns, len(whole), "excursions, the longest")

    def left_out(self, *, only_outside: bool = False) -> HtmlTable | None:
        """The readings that were left out, one by one if they are few, and else summed up."""
        rows = stored_table(self._data, "left-out")
        rows = rows[rows.outside.astype(bool)] if only_outside else rows
        if len(rows) <= _MOST_ROWS // 3:
            columns = {"Sensor": _names(rows.id), "Reason": rows.reason.tolist()}
            value = {f"Reading ({self._unit})": number_cells(rows.value)}
            return from_columns(columns | {"Time": self._times(rows.time)} | value)
        groups = rows.groupby(["id", "reason"], observed=True)
        whole = groups.agg(
            count=("time", "size"),
            start=("time", "min"),
            end=("time", "max"),
            least=("value", "min"),
            greatest=("value", "max"),
        ).reset_index()
        rows = whole.nlargest(_MOST_ROWS, "count").sort_index()
        columns = {
            "Sensor": _names(rows.id),
            "Reason": rows.reason.tolist(),
            "Readings": number_cells(rows["count"], 0),
            "First": self._times(rows.start),
            "Last": self._times(rows.end),
            f"Least ({self._unit})": number_cells(rows.least),
            f"Greatest ({self._unit})": number_cells(rows.greatest),
        }
        return from_columns(columns, len(whole), "groups of readings, the largest")

    def zones(self) -> HtmlTable | None:
        """The largest zones that are unfit for storage."""
        whole = stored_table(self._data, "zones")
        rows = whole.head(_MOST_ROWS // 3)

        def between(lows: pd.Series, highs: pd.Series) -> Cells:
            pairs = zip(lows.round(3), highs.round(3), strict=True)
            return [Cell(f"{low:.10g} to {high:.10g}", low) for low, high in pairs]

        columns = {
            "Zone": number_cells(rows.zone, 0),
            "Cause": [*rows.cause],
            **({"Height (m)": number_cells(rows.z, 1)} if "z" in rows else {}),
            "x (m)": between(rows.west, rows.east),
            "y (m)": between(rows.south, rows.north),
            "Area (m²)": number_cells(rows.area, 0 if self._data.attrs["cell"] >= 1 else 2),
            f"Least ({self._unit})": number_cells(rows.least),
            f"Greatest ({self._unit})": number_cells(rows.greatest),
            **self._in_time({"Outside for up to": _lengths(rows.hours)}),
            "Sensors in it": [shortened(each, 100) or UNDEFINED for each in rows.sensors],
        }
        return from_columns(columns, len(whole), "zones, the largest")

    def permanent(self) -> HtmlTable | None:
        """The places for permanent sensors."""
        rows = stored_table(self._data, "permanent")
        errors = {
            f"RMS error ({self._unit})": number_cells(rows.rmse),
            f"Largest error ({self._unit})": number_cells(rows.largest_error),
        }
        count = {"Kept": number_cells(rows.index + 1, 0)}
        return from_columns(count | self._sensors(rows.id) | {"Why": [*rows.reason]} | errors)

    def gaps(self) -> HtmlTable | None:
        """The longest gaps."""
        whole = stored_table(self._data, "gaps")
        rows = whole.nlargest(_MOST_ROWS // 3, "hours").sort_index()
        times = {"From": self._times(rows.start), "To": self._times(rows.end)}
        columns = {"Sensor": _names(rows.id), **times, "Missing": _lengths(rows.hours)}
        return from_columns(columns, len(whole), "gaps, the longest")

    def suspects(self) -> HtmlTable | None:
        """The longest episodes in which a sensor disagreed with its neighbours."""
        whole, unit = self._result.suspects.reset_index(), self._result.summary["unit"]
        rows = whole.loc[(whole.end_s - whole.start_s).nlargest(_MOST_ROWS // 3).index].sort_index()
        columns = {
            "Sensor": _names(rows.id),
            "Looks like": rows.kind.tolist(),
            "From": self._times(rows.start_s),
            "To": self._times(rows.end_s),
            f"Off by ({self._unit})": number_cells(rows[f"size_{unit}"]),
        }
        return from_columns(columns, len(whole), "episodes, the longest")

    def matches(self) -> HtmlTable | None:
        """Which sensor of the log got which position, unless their ids are the same."""
        whole = [row for row in self._study["audit"]["matches"] if row["logged"] != row["position"]]
        headings = {"logged": "In the log", "position": "Among the positions", "by": "Matched by"}
        columns = {
            heading: [shortened(row[key], 100) or UNDEFINED for row in whole[:MOST_SENSORS]]
            for key, heading in headings.items()
        }
        return from_columns(columns, len(whole), "ids")

    def _sensors(self, ids: Iterable[Any]) -> dict[str, Cells]:
        """Return the columns that say which sensors these are, and where."""
        nodes = self._nodes.loc[list(ids)]
        keys, heading, digits = ["x_m", "y_m"], "x, y", 2
        if "lat" in nodes:
            keys, heading, digits = ["lat", "lon"], "Latitude, longitude", 6
        points = nodes[keys].to_numpy().round(digits)
        places = [Cell(f"{x:.10g}, {y:.10g}", x) for x, y in points]
        columns: dict[str, Any] = {
            "Sensor": _names(nodes.index),
            heading + " (m)" * (digits == 2): places,
        }
        return columns | ({"Height (m)": number_cells(nodes.z_m, 1)} if "z_m" in nodes else {})

    def _times(self, seconds: Iterable[Any]) -> Cells:
        text = self._result.clock.text
        return [UNDEFINED if math.isnan(t) else Cell(text(t), t) for t in map(float, seconds)]

    def _in_time(self, columns: dict[str, Cells]) -> dict[str, Cells]:
        """Return columns that a single moment does without."""
        return columns if self._has_length else {}


def _names(ids: Iterable[Any]) -> Cells:
    return [shortened(str(name), NAME_WIDTH) for name in ids]


def _lengths(hours: Iterable[float]) -> Cells:
    return [Cell(exact_span(HOUR * each), each) for each in hours]
