"""The first scenario of a project: a bundled one, a rectangle, or one around the user's files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from wsnsim._core.errors import InputError
from wsnsim._core.format import round_number
from wsnsim.estimation.quality_control import screen
from wsnsim.geometry.layouts import balanced_count
from wsnsim.io.geo.gis import SIDE_SUFFIXES, read_with_sides
from wsnsim.io.geo.outline import read_outline, read_walls
from wsnsim.io.geo.positions import read_positions
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.logs.reading import read_log
from wsnsim.io.rasters.raster import RasterOptions
from wsnsim.io.rasters.reading import read_raster
from wsnsim.scenario.build.environment import build_environment
from wsnsim.scenario.build.inputs import Diagnostics, read_inputs
from wsnsim.scenario.bundled import bundled_files
from wsnsim.scenario.drafts import edit_draft, load_draft, read_draft

ROLES: dict[str, tuple[str, ...]] = {
    "floor plan": ("site.outline", "site.walls"),
    "outline": ("site.outline",),
    "walls": ("site.walls",),
    "positions": ("nodes.file",),
    "temperatures": ("field.file",),
}
"""What a file can be to a scenario, and the keys that then name it."""
LOG = "log"
"""The role of a logger's file, which is for a study and not for a scenario."""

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
_STARTING_COUNTS = range(9, 17)
_RASTER_SUFFIXES = {".tif", ".tiff", ".asc", ".nc", ".nc4", ".grd"}
_SHAPE_SUFFIXES = {".dxf", ".shp", ".gpkg", ".kml", ".kmz", ".gpx", ".geojson", ".wkt"}
_DRAWN_KEYS = ("mean", "sd", "correlation_length", "correlation_time")


def bundled_project(name: str) -> tuple[bytes, dict[str, bytes]]:
    """Return a bundled scenario as it is written, and the files in its folder of that name."""
    path = bundled_files()[name]
    inputs = sorted(path.with_suffix("").glob("*"))
    return path.read_bytes(), {file.name: file.read_bytes() for file in inputs}


def place_beside(path: Path, content: bytes, names: Sequence[str]) -> dict[str, str]:
    """Return where a scenario looks for files of these `names`, which have lost their folders."""

    def texts(value: Any) -> Iterator[str]:
        if isinstance(value, dict | list):
            for each in value.values() if isinstance(value, dict) else value:
                yield from texts(each)
        elif isinstance(value, str):
            yield value.partition("#")[0]

    try:
        named = [PurePosixPath(each) for each in texts(read_draft(path, content))]
    except InputError:  # which is shown once it is the project's scenario
        named = []
    named = [each for each in named if not each.is_absolute() and ".." not in each.parts]
    places = {}
    for name in names:
        whole = Path(name).stem + ".*" if Path(name).suffix.lower() in SIDE_SUFFIXES else None
        own = (it for it in named if fnmatch(name, it.name) or (whole and fnmatch(it.name, whole)))
        places[name] = next((str(it.with_name(name)) for it in own), name)
    return places


def guess_role(path: Path) -> str | None:
    """Return `LOG` or the likeliest of the `ROLES`, or None for a side file such as a .prj."""
    if (suffix := path.suffix.lower()) in SIDE_SUFFIXES:
        return None
    if suffix in _RASTER_SUFFIXES:
        return "temperatures"
    file = read_with_sides(path)

    def reads(reader: Callable[..., Any], *arguments: Any) -> Any:
        with suppress(InputError):
            return reader(file, *arguments)

    is_shapes = suffix in _SHAPE_SUFFIXES
    if not is_shapes and reads(lambda it: read_log([it], LogOptions(), screen=screen)):
        return LOG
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
    if reads(read_raster, RasterOptions()):
        return "temperatures"
    return "outline" if is_shapes else LOG  # whose reader will say what is wrong with it


def new_scenario(path: Path, keys: Mapping[str, Any]) -> bytes:
    """Return a scenario of thermometers with these dotted `keys`, to be kept at `path`."""
    if "field.file" in keys:
        keys = {"field.kind": "raster", **{f"field.{key}": None for key in _DRAWN_KEYS}, **keys}
    return edit_draft(path, _TEMPLATE, keys)[0]


def fit_to_site(path: Path, content: bytes) -> bytes:
    """Return a `new_scenario` whose field, radio and number of nodes suit its site.

    Its files are read as for a run, so whatever is wrong with them is raised here.
    """
    scenario, diagnostics = load_draft(path, {path: content}), Diagnostics()
    inputs = read_inputs(scenario, diagnostics)
    site = build_environment(scenario.sections, inputs, diagnostics).site
    west, south, east, north = site.bounds
    across = float(np.hypot(east - west, north - south))
    changes: dict[str, Any] = {"radio.kind": "lorawan"} if across > _LORAWAN_FROM else {}
    if scenario.sections.field.kind == "gmrf":
        changes["field.correlation_length"] = float(round_number(across / 3))
    if not inputs.nodes:
        changes["nodes.count"] = balanced_count(site, _STARTING_COUNTS)
    return edit_draft(path, content, changes)[0]
