"""Reads a user's log, positions and outline into the observations of one site."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import shapely
from pydantic import Field

from wsnsim._core import limits
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import shortened, user_path
from wsnsim._core.monitor import Monitor
from wsnsim._core.settings import Positive
from wsnsim.estimation.quality_control import screen
from wsnsim.geometry.heights import Heights, usual_height
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import Projection, known_crs
from wsnsim.geometry.rooms import DOORWAY, Rooms
from wsnsim.geometry.site import Outline
from wsnsim.io.covariates import CovariateSources, raster_paths, read_covariates
from wsnsim.io.geo.features import Feature, is_wkt
from wsnsim.io.geo.gis import read_with_sides
from wsnsim.io.geo.point_table import PositionColumns
from wsnsim.io.logs.audit import Audit
from wsnsim.io.logs.log import Log
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.logs.reading import log_paths, read_log
from wsnsim.io.text import InputFile
from wsnsim.results.model import Model
from wsnsim.scenario.build.site import LoadedSite, SiteFile, load_site
from wsnsim.scenario.build.stored_model import learnt_heights
from wsnsim.scenario.spaces import barriers_among

Tabular: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_LARGEST_READING = 100_000
_UNIT_SLIP = 80
"""A ratio of sizes that suggests centimetres or millimetres taken for metres."""


class ObservationOptions(LogOptions):
    """The options that `calibrate` and `map_log` have for their files."""

    node_columns: PositionColumns | None = None
    at_columns: PositionColumns | None = None
    exclude: list[str] = Field(default_factory=list)
    covariates: list[str] = Field(default_factory=list)
    crs: str | None = None
    cell: Positive | None = None
    heights: Heights | None = None
    estimator: Literal["kalman", "snapshot"] = "kalman"


@dataclass(frozen=True, eq=False)
class Observations:
    """The sensors that are both in the log and among the positions."""

    log: Log
    nodes: Nodes
    """In the order of the log's ids."""
    projection: Projection
    outline: Outline | None
    faults: pd.DataFrame
    """A row for each sensor, with the counts of its readings and of each kind of fault."""
    audit: Audit
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]
    files: list[InputFile]
    options: ObservationOptions
    covariates: CovariateSources
    rooms: Rooms | None
    probes: Nodes | None
    """Further points at which to estimate."""
    features: tuple[Feature, ...]
    """All that the files of the outline and the walls show."""

    @property
    def inputs(self) -> tuple[object, ...]:
        """All that they were made from, for a fingerprint."""
        outline = None if self.outline is None else self.outline.wkb
        rooms = [shape.wkb for shape in self.rooms.shapes] if self.rooms else []
        points = [nodes.positions.tobytes() for nodes in (self.nodes, self.probes) if nodes]
        return self.options, outline, *rooms, *points, *(file.content for file in self.files)


def read_observations(
    logs: Tabular | Sequence[Tabular],
    nodes: Tabular,
    outline: str | Path | None,
    options: ObservationOptions,
    monitor: Monitor,
    *,
    walls: str | Path | None = None,
    at: Tabular | None = None,
    model: Model | None = None,
) -> Observations:
    """Read the files, noting what was inferred and warning of what was left out.

    If the `model` that is to map them has heights, so have the sensors.
    """
    files = [as_file(nodes, "nodes")]
    shapes = as_shapes(outline, "outline"), as_shapes(walls, "walls")
    files += [each.content for each in shapes if each and isinstance(each.content, InputFile)]
    source = SiteFile(str(files[0].path), files[0], options.node_columns)
    sources = [source]
    if at is not None:
        files.append(as_file(at, "at"))
        sources.append(SiteFile("`at`", files[-1], options.at_columns))
    heights = np.append(learnt_heights(model), options.heights or ())
    site = load_site(
        sources,
        *shapes,
        crs=options.crs and known_crs(options.crs),
        has_heights=bool(len(heights)),
        default_height=usual_height(heights),
    )
    monitor.issue(notes=site.inferred)
    if site.outline:
        _require_same_frame(site.outline, site.nodes[source.name], site.projection)

    rasters = [as_file(path, "covariates") for path in raster_paths(options.covariates)]
    covariates = read_covariates(options.covariates, rasters, list(site.nodes.values()))
    monitor.issue(notes=covariates.inferred)

    positions, log_files = site.nodes[source.name], read_log_files(logs, files[0])
    reading = read_log(log_files, options, positions.ids, options.exclude, screen=screen)
    warnings = (*site.warnings, *covariates.warnings, *reading.warnings)
    monitor.issue(notes=reading.inferred, warnings=warnings)
    log = reading.log
    limits.require_at_most(limits.THERMOMETERS, len(log.ids), "the log", "sensors", "use fewer")
    used = positions.take([name in reading.faults.index for name in positions.ids])
    if len(huge := np.flatnonzero(np.abs(log.values) > _LARGEST_READING)):
        raise InputError(
            f"sensor {shortened(str(log.ids[log.sensor[huge[0]]]))} reads {log.values[huge[0]]:g}, "
            f"and the limit is ±{_LARGEST_READING:,}; leave out the faults, or exclude the sensor"
        )
    files = [part for file in (*files, *rasters, *log_files) for part in file.on_disk]
    located = log, used, site.projection, site.outline
    around = covariates, _rooms(site, used), site.nodes.get("`at`")
    said = reading.audit, (*site.inferred, *covariates.inferred, *reading.inferred), warnings
    return Observations(*located, reading.faults, *said, files, options, *around, site.features)


def _require_same_frame(outline: Outline, nodes: Nodes, projection: Projection) -> None:
    """Refuse an outline that is far from all the positions, or whose size is in another unit."""
    hull = shapely.multipoints(nodes.positions[:, :2]).convex_hull
    site, spread = 2 * shapely.minimum_bounding_radius([outline, hull])
    small, large = sorted([site, spread])
    is_scaled = not projection.crs and large > 2_000 and 0 < _UNIT_SLIP * small < large
    if is_scaled or hull.distance(outline) > large:
        raise InputError(
            f"the outline is {site:,.0f} m across, and the positions are {spread:,.0f} m across "
            f"and {hull.distance(outline):,.0f} m from it; check that they have one origin and "
            "the same order of axes, and name any unit in the headings, as in x (mm)"
        )


def _rooms(site: LoadedSite, sensors: Nodes) -> Rooms | None:
    """Return the rooms of the site's walls. Without an outline, they end where the walls do."""
    if not site.walls:
        return None
    walls = barriers_among(site.walls)
    corners = np.vstack([shapely.get_coordinates(walls), sensors.positions[:, :2]])
    outline = site.outline or shapely.box(*corners.min(axis=0), *corners.max(axis=0))
    rooms = Rooms.enclosed_by(walls, outline)
    if not np.ptp(rooms.at(sensors.positions)):
        raise InputError(
            "`walls` leaves all the sensors in one room, so nothing shows what a wall does; check "
            f"that the walls are on the site, and have no gaps wider than {DOORWAY:g} m"
        )
    return rooms


def as_shapes(given: str | Path | None, argument: str) -> SiteFile | None:
    """Read a file of shapes, or take WKT in its place."""
    if isinstance(given, str) and is_wkt(given):
        return SiteFile(argument, given)
    return None if given is None else SiteFile(os.fspath(given), as_file(given, argument))


def read_log_files(logs: Tabular | Sequence[Tabular], nodes: InputFile | None) -> list[InputFile]:
    """Read the files of a log. That of the `nodes` may lie among them, or be the one log itself."""
    is_one = isinstance(logs, str | pd.DataFrame | pd.Series) or not isinstance(logs, Iterable)
    given: list[Any] = [logs] if is_one else [*logs]  # type: ignore[misc]
    paths = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    tables = [each for each in given if not isinstance(each, str | os.PathLike)]
    files = [as_file(each, "log") for each in (*log_paths(paths), *tables)]
    return [file for file in files if not nodes or file.content != nodes.content] or files


def as_file(given: Tabular, argument: str) -> InputFile:
    """Read a file, or take a DataFrame as the file that it would be saved as."""
    if isinstance(given, str | os.PathLike):
        with error_context(os.fspath(given)):
            return read_with_sides(user_path(os.fspath(given)))
    if not isinstance(given, pd.DataFrame):
        kind = type(given).__name__
        raise InputError(f"{argument} cannot be of type {kind}; give a path or a DataFrame")
    if given.columns.nlevels > 1:
        raise InputError(f"{argument} has several levels of headings; keep one, as droplevel does")
    counts_rows = given.index.name is None and given.index.equals(pd.RangeIndex(len(given)))
    return InputFile(Path(f"<{argument}>"), given.to_csv(index=not counts_rows).encode())
