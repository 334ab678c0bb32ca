"""A look at a study's files before it is made, when its loggers may still lack positions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim.estimation.quality_control import screen
from wsnsim.geometry.heights import at_heights, has_z, usual_height
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import known_crs
from wsnsim.geometry.site import Outline, default_site
from wsnsim.io.logs.id_matching import without_stamps
from wsnsim.io.logs.quantities import is_other
from wsnsim.io.logs.reading import LogReading, read_log
from wsnsim.results.layers import MapLayers, Scale
from wsnsim.results.storage.csv import to_csv
from wsnsim.scenario.build.site import SiteFile, load_site
from wsnsim.workflows.observations import ObservationOptions, as_file, as_shapes, read_log_files

_BLANK_SHEET = np.array([[0.0, 0.0], [30.0, 20.0]])
"""The corners of what is shown while there is no outline and no position."""


@dataclass(frozen=True)
class LoggerPositions:
    """The positions that a study has so far, on its site."""

    nodes: Nodes
    """It may be empty. The points have a z if any was given."""
    outline: Outline | None = None
    crs: str | None = None
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def point_of(self, name: str) -> list[float] | None:
        """Return the position of an id, if it has one."""
        return self._points.get(name)

    @cached_property
    def _points(self) -> dict[str, list[float]]:
        return dict(zip(map(str, self.nodes.ids), self.nodes.positions.tolist(), strict=True))

    def without(self, name: str) -> "LoggerPositions":
        """Return the placement with no position for an id."""
        return replace(self, nodes=self.nodes.take([str(each) != name for each in self.nodes.ids]))

    def with_point(self, name: str, point: Sequence[float]) -> "LoggerPositions":
        """Return the placement with an id at a point, which it may have had elsewhere.

        A point without a z keeps the height that it had, or takes the usual one. The first z that
        is given is taken for all.
        """
        nodes, old = self.nodes, self.point_of(name)
        if len(point) == 2 and has_z(nodes.positions) and len(nodes):
            point = [*point, old[2] if old else usual_height(nodes.positions[:, 2])]
        points = at_heights(nodes.positions, point[2]) if point[2:] else nodes.positions[:, :2]
        nodes = replace(nodes, points=points.copy())
        if old:
            nodes.positions[[*map(str, nodes.ids)].index(name)] = point
            return replace(self, nodes=nodes)
        unknown = {column: np.full(1, np.nan) for column in nodes.values}
        return replace(self, nodes=nodes.join(Nodes((name,), np.array([point]), values=unknown)))

    def with_id(self, old: str, new: str) -> "LoggerPositions":
        """Return the placement in which the position of `old` is that of `new`."""
        nodes = self.without(new).nodes
        pairs = list(zip(nodes.ids, nodes.all_names, strict=True))
        ids = tuple(new if str(each) == old else each for each in nodes.ids)
        names = tuple(name or (old if str(each) == old else "") for each, name in pairs)
        return replace(self, nodes=replace(nodes, ids=ids, names=names))

    def to_csv(self) -> bytes:
        """Return a positions file, in the metres of `crs`."""
        nodes = self.nodes
        columns = dict(zip("xyz", nodes.positions.T + 0.0, strict=False))
        columns |= {"name": nodes.names} if nodes.names else {}
        others = {name: values for name, values in nodes.values.items() if name not in columns}
        return to_csv(pd.DataFrame(columns | others, pd.Index(nodes.ids, name="id")))

    def map_layers(self, in_use: Sequence[str]) -> MapLayers:
        """Return a flat map, labelled by id. The positions that are `in_use` have a logger."""
        points, outline = self.nodes.positions[:, :2], self.outline
        if outline is None:
            is_on_sheet = ((points >= _BLANK_SHEET[0]) & (points <= _BLANK_SHEET[1])).all()
            corners = _BLANK_SHEET if is_on_sheet else points
            outline = shapely.box(*default_site(None, corners, None, "picture").outline.bounds)
        symbols = [
            "sensor" if str(each) in in_use else "existing sensor" for each in self.nodes.ids
        ]
        nodes = Nodes(self.nodes.ids, points, values={"symbol": np.array(symbols)})
        return MapLayers(Scale("", "", 0, 1), outline=outline, nodes=nodes if symbols else None)


class Logger(NamedTuple):
    """One sensor of a log."""

    name: str
    """As it is logged."""
    position: str
    """The id of its position, or "" if it has none."""
    by: str
    """How the two were matched."""
    readings: int
    low: float
    high: float


@dataclass(frozen=True)
class LogInspection:
    """How a log was read."""

    files: list[dict[str, str | int]]
    """The rows of `Audit.files`."""
    loggers: list[Logger]
    unit: str
    notes: Sequence[str]
    warnings: Sequence[str]
    """Those of the study, but for the loggers with no position, which `loggers` shows."""


def read_placement(
    nodes: Path | None, outline: str | Path | None, options: ObservationOptions
) -> LoggerPositions:
    """Read the positions and the outline as a study would, though either may be missing."""
    sources = [SiteFile(str(nodes), as_file(nodes, "nodes"), options.node_columns)] if nodes else []
    site = load_site(
        sources, as_shapes(outline, "outline"), crs=options.crs and known_crs(options.crs)
    )
    found = site.nodes.get(str(nodes), Nodes((), np.empty((0, 2))))
    if site.level is not None:
        found = replace(found, points=at_heights(found.positions, site.level))
    return LoggerPositions(found, site.outline, site.projection.crs, site.inferred, site.warnings)


def inspect_log(
    logs: Sequence[Path], nodes: Path | None, ids: Sequence[NodeId], options: ObservationOptions
) -> LogInspection:
    """Read a log as a study would, given the file of positions and its `ids`, if there is one."""
    files = read_log_files(logs, as_file(nodes, "nodes") if nodes else None)
    try:
        reading = read_log(files, options, ids, screen=screen)
    except InputError:  # perhaps no logger matches, and any other fault is raised again
        if not ids:
            raise
        reading = read_log(files, options, ids := (), screen=screen)
    loggers, rows = _list_loggers(reading, bool(ids)), reading.audit.files.to_dict("records")
    warnings = [each for each in reading.warnings if "with no position: " not in each]
    return LogInspection(rows, loggers, reading.log.unit, reading.inferred, warnings)


def _list_loggers(reading: LogReading, has_positions: bool) -> list[Logger]:
    """Return each thermometer once, however many downloads it has."""
    log, left_out = reading.log, reading.audit.left_out
    unplaced = left_out[left_out.reason == "no position"].dropna(subset="value")
    whose = unplaced.sensor.map({it: without_stamps(str(it), {}) for it in set(unplaced.sensor)})
    once = unplaced[~unplaced.assign(sensor=whose).duplicated(["sensor", "seconds"])]
    values = {str(name): own.to_numpy() for name, own in once.groupby("sensor").value}
    values |= {str(name): log.values[span] for name, span in zip(log.ids, log.spans, strict=True)}
    series: dict[tuple[str, str, str], set[str]] = {}
    for logged, position, by in reading.audit.matches.itertuples(index=False):
        matched, how = (position, by) if has_positions else ("", "")
        if logged and (matched or not is_other(logged)):
            name = logged if logged == matched else without_stamps(logged, {})
            series.setdefault((name, matched, how), set()).add(position or logged)
    loggers = []
    for who, names in series.items():
        own = np.concatenate([values.get(name, []) for name in names])
        span = (float(own.min()), float(own.max())) if len(own) else (np.nan, np.nan)
        loggers.append(Logger(*who, len(own), *span))
    return sorted(loggers, key=lambda each: re.sub(r"\d+", lambda it: it[0].zfill(20), each.name))
