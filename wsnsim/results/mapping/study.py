"""The mapping study of a log, as plain data: how its tables are stored and read back."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from wsnsim._core.arrays import Floats
from wsnsim.results.grid import Grid
from wsnsim.results.mapping.clock import LogClock
from wsnsim.results.storage.variables import to_xarray

ACTIVATION = 10_000.0
"""ΔH/R of the mean kinetic temperature, in kelvins."""
UNFIT = 0.5
"""A cell is unfit for storage if it has this chance of having been outside the limits."""
SPOTS = {
    "hot spot": ("max", 1),
    "cold spot": ("min", -1),
    "warmest on average": ("mean", 1),
    "coldest on average": ("mean", -1),
}
"""Each is the sensor with the greatest (1) or the least (−1) of one of the `FIGURES`."""

_DEGREES = "the log's unit"
_Columns = Mapping[str, tuple[str | None, str]]
"""The unit and the meaning of each."""
FIGURES: _Columns = {
    "mean": (_DEGREES, "mean reading over time"),
    "min": (_DEGREES, "least reading"),
    "max": (_DEGREES, "greatest reading"),
    "mkt": (_DEGREES, "mean kinetic temperature"),
    "min_time": ("s", "time of the least reading"),
    "max_time": ("s", "time of the greatest reading"),
    "gaps": ("1", "gaps in the readings"),
    "hours_missing": ("h", "time in gaps"),
    "hours_above": ("h", "time above the upper limit"),
    "hours_below": ("h", "time below the lower limit"),
}
MAPS: _Columns = {
    "least": (_DEGREES, "least temperature"),
    "mean": (_DEGREES, "mean temperature"),
    "greatest": (_DEGREES, "greatest temperature"),
    "chance": ("1", "chance of having been outside the limits"),
    "hours": ("h", "time outside the limits"),
}
GEOTIFFS = ("least", "mean", "greatest")
_ID = {"id": (None, "sensor")}
TABLES: Mapping[str, _Columns] = {
    "excursions": _ID
    | {
        "side": (None, "above or below the limits"),
        "start": ("s", "first reading outside"),
        "end": ("s", "last reading outside"),
        "hours": ("h", "time that its readings stand for"),
        "readings": ("1", "readings outside"),
        "peak": (_DEGREES, "reading furthest outside"),
        "peak_time": ("s", "time of the peak"),
        "suspect": (None, "the sensor then disagreed with its neighbours"),
    },
    "zones": {
        "zone": ("1", "number of a zone that is unfit for storage"),
        "cause": (None, "too warm, too cold or both"),
        "z": ("m", "its layer"),
        "area": ("m2", "its area"),
        **{side: ("m", f"its bound to the {side}") for side in ("west", "east", "south", "north")},
        "least": (_DEGREES, "least temperature in it"),
        "greatest": (_DEGREES, "greatest temperature in it"),
        "hours": ("h", "longest time outside of any place in it"),
        "sensors": (None, "sensors in it"),
    },
    "permanent": _ID
    | {
        "reason": (None, "why a permanent sensor belongs here"),
        "rmse": (_DEGREES, "RMS error at the other sensors, with those up to this one kept"),
        "largest_error": (_DEGREES, "largest such error"),
    },
    "gaps": _ID
    | {
        "start": ("s", "last reading before the gap"),
        "end": ("s", "first reading after it"),
        "hours": ("h", "time that no reading stands for"),
    },
    "left-out": _ID
    | {
        "time": ("s", "time of a reading that was left out"),
        "value": (_DEGREES, "its value"),
        "reason": (None, "why it was left out"),
        "outside": (None, "it lies past a limit"),
    },
    "series": _ID
    | {"time": ("s", "time of a reading kept for drawing"), "value": (_DEGREES, "NaN at a gap")},
}
_WITH_LIMITS = ("excursions", "zones")
_LABELS = "labels"
"""A column of text is stored as numbers, and this attribute has what they stand for, as JSON."""


class Study(NamedTuple):
    """Each table has the columns that `FIGURES` or `TABLES` describe, as far as they apply."""

    summary: dict[str, Any]
    figures: pd.DataFrame
    """With a row for each sensor."""
    maps: Mapping[str, Floats]
    tables: Mapping[str, pd.DataFrame]

    def variables(self, grid: Grid) -> dict[str, Any]:
        """Return the variables of result.nc. An empty table has none."""
        variables = _to_variables("node", self.figures, FIGURES, grid.unit)
        for name, values in self.maps.items():
            unit, meaning = MAPS[name]
            cells = grid.unflatten(values).astype(np.float32)
            entry = grid.dimensions, cells, grid.unit if unit == _DEGREES else unit, meaning
            variables |= to_xarray({f"overall_{name}": entry})
        for name, table in self.tables.items():
            if len(table):
                variables |= _to_variables(_axis(name), table, TABLES[name], grid.unit)
        return variables


def table_names(has_limits: bool) -> list[str]:
    """Return the names of the tables that a study has as CSV files."""
    return [
        name for name in TABLES if name != "series" and (has_limits or name not in _WITH_LIMITS)
    ]


def study_files(has_limits: bool, has_geotiffs: bool) -> list[str]:
    """Return the names of a study's data files."""
    tables = [f"{name}.csv" for name in table_names(has_limits)]
    return tables + [f"{name}.tif" for name in GEOTIFFS] * has_geotiffs


def stored_table(data: xr.Dataset, name: str) -> pd.DataFrame:
    """Return one of the `TABLES` as it was stored. If it is empty, it has every column."""
    if (axis := _axis(name)) not in data.dims:
        return pd.DataFrame({key: np.empty(0) for key in TABLES[name]})
    columns = {key: data[f"{axis}_{key}"] for key in TABLES[name] if f"{axis}_{key}" in data}
    return pd.DataFrame(
        {
            key: pd.Categorical.from_codes(column.values, json.loads(column.attrs[_LABELS]))
            if _LABELS in column.attrs
            else column.values
            for key, column in columns.items()
        }
    )


def with_units(table: pd.DataFrame, columns: _Columns, unit: str, clock: LogClock) -> pd.DataFrame:
    """Return a table as users get it: its headings have their units, and its times their dates."""
    shown = {}
    for key, column in table.items():
        kind = columns[key][0]
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(column.cat.categories.dtype)
        if kind == "s" and clock.calendar:
            shown[key] = clock.dates(column.to_numpy())
        suffix = {_DEGREES: f"_{unit}", "s": "_s", "m": "_m", "m2": "_m2"}.get(kind or "", "")
        shown[key + suffix] = column.round(6) if column.dtype.kind == "f" else column
    return pd.DataFrame(shown)


def _axis(name: str) -> str:
    return name.replace("-", "_")


def _to_variables(axis: str, table: pd.DataFrame, columns: _Columns, unit: str) -> dict[str, Any]:
    variables = {}
    for key in filter(table.__contains__, columns):
        (kind, meaning), column = columns[key], table[key]
        attributes = {"long_name": meaning}
        if kind:
            attributes["units"] = unit if kind == _DEGREES else kind
        elif column.dtype.kind != "b":
            labelled = column.astype("category").cat
            attributes[_LABELS], column = json.dumps(labelled.categories.tolist()), labelled.codes
        variables[f"{axis}_{key}"] = (axis, column.to_numpy(), attributes)
    return variables
