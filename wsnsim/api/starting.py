"""The first scenario of a project: a bundled one, a rectangle, or one around the user's files."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from wsnsim._core.errors import InputError
from wsnsim._core.format import round_number
from wsnsim.api.editing import edit_draft, load_draft
from wsnsim.io.geo.gis import read_with_sides
from wsnsim.io.geo.outline import read_outline, read_walls
from wsnsim.io.geo.positions import read_positions
from wsnsim.io.rasters.raster import RasterOptions
from wsnsim.io.rasters.reading import read_raster
from wsnsim.scenario.build.environment import build_environment
from wsnsim.scenario.build.inputs import Diagnostics, read_inputs
from wsnsim.scenario.bundled import bundled_files

ROLES: dict[str, tuple[str, ...]] = {
    "floor plan": ("site.outline", "site.walls"),
    "outline": ("site.outline",),
    "walls": ("site.walls",),
    "positions": ("nodes.file",),
    "temperatures": ("field.file",),
}
"""What a file can be to a scenario, and the keys that then name it."""

_TEMPLATE = b"""\
# Thermometers that report to a base station, which maps the site's temperature.

format = 2
seed = 1
duration = "6 h"

[site]

[field]                           # a guess at the true temperature
mean = 20.0
sd = 1.0                          # of its warm and cool patches
correlation_length = 10.0         # m, their size
correlation_time = "4 h"          # how long they last

[nodes]
count = 9
layout = "grid"

[sensing]
kind = "point"
noise = 0.1

[timing]
processing = { kind = "uniform", low = 290.0, high = 310.0 }   # a report about every five minutes

[radio]
kind = "802.15.4"
mac = "tsch"

[protocol]
kind = "sink"
"""
_LORAWAN_FROM = 500.0
"""Metres across a site, from which a mesh of a few nodes could not span it."""
_RASTER_SUFFIXES = {".tif", ".tiff", ".asc", ".nc", ".nc4", ".grd"}
_DRAWN_KEYS = ("mean", "sd", "correlation_length", "correlation_time")


def bundled_project(name: str) -> tuple[bytes, dict[str, bytes]]:
    """Return a bundled scenario as it is written, and the files in its folder of that name."""
    path = bundled_files()[name]
    inputs = sorted(path.with_suffix("").glob("*"))
    return path.read_bytes(), {file.name: file.read_bytes() for file in inputs}


def guess_role(path: Path) -> str | None:
    """Return the likeliest of the `ROLES` for a file, or None for a side file such as a .prj."""
    if path.suffix.lower() in (".shx", ".dbf", ".prj", ".cpg"):
        return None
    if path.suffix.lower() in _RASTER_SUFFIXES:
        return "temperatures"
    file = read_with_sides(path)

    def reads(reader: Callable[..., Any], *arguments: Any) -> Any:
        with suppress(InputError):
            return reader(file, *arguments)

    outline, positions = reads(read_outline, "guess"), reads(read_positions)
    # A table of points can be read as corners too, but corners have no ids.
    if positions and not (outline and (outline.is_drawing or not positions.has_ids)):
        return "positions"
    walls = reads(read_walls, "guess")
    if outline:
        has_walls = walls and any(it.type == "wall" for it in walls.features)
        return "floor plan" if has_walls else "outline"
    if walls:
        return "walls"
    return "temperatures" if reads(read_raster, RasterOptions()) else "outline"


def new_scenario(path: Path, keys: Mapping[str, Any]) -> bytes:
    """Return a scenario of thermometers with these dotted `keys`, to be kept at `path`."""
    if "field.file" in keys:
        keys = {"field.kind": "raster", **{f"field.{key}": None for key in _DRAWN_KEYS}, **keys}
    return edit_draft(path, _TEMPLATE, keys)[0]


def fit_to_site(path: Path, content: bytes) -> bytes:
    """Return a `new_scenario` whose field and radio suit the size of its site.

    Its files are read as for a run, so whatever is wrong with them is raised here.
    """
    scenario, diagnostics = load_draft(path, {path: content}), Diagnostics()
    inputs = read_inputs(scenario, diagnostics)
    west, south, east, north = build_environment(scenario.sections, inputs, diagnostics).site.bounds
    across = float(np.hypot(east - west, north - south))
    changes: dict[str, Any] = {"radio.kind": "lorawan"} if across > _LORAWAN_FROM else {}
    if scenario.sections.field.kind == "gmrf":
        changes["field.correlation_length"] = float(round_number(across / 3))
    return edit_draft(path, content, changes)[0]
