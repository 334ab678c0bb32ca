"""Brings a scenario of an earlier format up to the current one."""

import os
from pathlib import Path
from typing import Any

from wsnsim.io.geo.outline import is_geojson
from wsnsim.results.plan import SUMMARY
from wsnsim.results.runs.folder import DATA, INPUTS, SCENARIO
from wsnsim.results.storage.versions import FORMAT, migrate
from wsnsim.results.sweeps.journal import MANIFEST
from wsnsim.scenario.overrides import Table
from wsnsim.scenario.schema.config import require_known_format


def migrate_scenario(table: Table, path: Path | None = None) -> Table:
    """Return a scenario's keys in the current format. One that states no format is current.

    One that wsnsim stored at `path` with a run, a plan or a sweep goes on meaning what it did.
    """
    table = {"format": FORMAT} | table
    require_known_format(table["format"])
    return migrate("it", table, {1: _keep_guessing_degrees} if path and _is_stored(path) else {})


def _is_stored(path: Path) -> bool:
    folder = path.resolve().parent
    outputs = folder / DATA, folder / SUMMARY, folder.parent.parent / MANIFEST
    return path.name == SCENARIO and any(map(os.path.isfile, outputs))


def _keep_guessing_degrees(table: Table) -> Table:
    """Format 1 told the degrees of GeoJSON from metres by their size."""
    site = table.get("site", {})
    if isinstance(site, dict) and _may_name_geojson(table):
        return table | {"site": {"guess_degrees": True} | site}
    return table


def _may_name_geojson(value: Any, key: str = "") -> bool:
    if isinstance(value, dict):
        return any(_may_name_geojson(member, name) for name, member in value.items())
    if isinstance(value, list):
        return any(_may_name_geojson(member, key) for member in value)
    if key not in ("outline", "walls", "no_mount", "area") or not isinstance(value, str):
        return False
    return is_geojson(value) or INPUTS in Path(value).parts  # a stored copy, not a user's own file
