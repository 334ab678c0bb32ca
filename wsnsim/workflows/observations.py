"""Reads a user's log, positions and outline into the observations of one site."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field

from wsnsim._core import limits
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import listed, shortened, user_path
from wsnsim._core.monitor import Monitor
from wsnsim._core.settings import Positive
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import Projection, known_crs
from wsnsim.geometry.site import Outline
from wsnsim.io.geo.outline import is_wkt
from wsnsim.io.geo.positions import PositionColumns
from wsnsim.io.logs.id_matching import match_ids, pair_ids
from wsnsim.io.logs.log import Log
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.logs.reading import log_paths, read_log
from wsnsim.io.site import SiteFile, load_site
from wsnsim.io.text import InputFile

Tabular: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_LARGEST_READING = 100_000


class ObservationOptions(LogOptions):
    """The options that `calibrate` and `map_log` have for their files."""

    node_columns: PositionColumns | None = None
    exclude: list[str] = Field(default_factory=list)
    crs: str | None = None
    cell: Positive | None = None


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
    warnings: tuple[str, ...]
    files: list[InputFile]
    options: ObservationOptions

    @property
    def inputs(self) -> tuple[object, ...]:
        """All that they were made from, for a fingerprint."""
        outline = None if self.outline is None else self.outline.wkb
        return self.options, outline, *(file.content for file in self.files)


def read_observations(
    logs: Tabular | Sequence[Tabular],
    nodes: Tabular,
    outline: str | Path | None,
    options: ObservationOptions,
    monitor: Monitor,
) -> Observations:
    """Read the files, noting what was inferred and warning of what was left out."""
    files, border = [_as_file(nodes, "nodes")], None
    if isinstance(outline, str) and is_wkt(outline):
        border = SiteFile("outline", outline)
    elif outline is not None:
        files.append(_as_file(outline, "outline"))
        border = SiteFile(str(files[1].path), files[1])
    source = SiteFile(str(files[0].path), files[0], options.node_columns)
    site = load_site([source], border, crs=options.crs and known_crs(options.crs))
    monitor.issue(notes=site.inferred)

    reading = read_log(log_files := _log_files(logs), options)
    monitor.issue(notes=reading.inferred)
    positions = site.nodes[source.name]
    log, unmatched = match_ids(reading.log, positions.ids)
    warnings = (*site.warnings, *reading.warnings, *unmatched)
    monitor.issue(warnings=warnings)
    excluded = set(options.exclude)
    if unknown := sorted(excluded - set(map(str, positions.ids + reading.log.ids))):
        fault = f"`exclude` names {listed(unknown, 5)}, but no sensor has such an id"
        raise InputError(f"{fault}; the ids are {listed(positions.ids)}")
    pairs = pair_ids(reading.log, positions.ids).items()
    logged_as = {node: name for name, node in pairs if excluded.isdisjoint(map(str, (name, node)))}
    used = positions.take([node in logged_as for node in positions.ids])
    if not used:
        raise InputError("`exclude` leaves no sensor; name fewer")
    limits.require_at_most(limits.THERMOMETERS, len(used), "the log", "sensors", "use fewer")
    log = log.select(used.ids)
    if len(huge := np.flatnonzero(np.abs(log.values) > _LARGEST_READING)):
        raise InputError(
            f"sensor {shortened(str(log.ids[log.sensor[huge[0]]]))} reads {log.values[huge[0]]:g}, "
            f"and the limit is ±{_LARGEST_READING:,}; leave out the faults, or exclude the sensor"
        )
    faults = reading.faults.loc[[logged_as[node] for node in used.ids]].set_axis(list(used.ids))
    files += log_files
    return Observations(log, used, site.projection, site.outline, faults, warnings, files, options)


def _log_files(logs: Tabular | Sequence[Tabular]) -> list[InputFile]:
    is_one = isinstance(logs, str | pd.DataFrame | pd.Series) or not isinstance(logs, Iterable)
    given: list[Any] = [logs] if is_one else [*logs]  # type: ignore[misc]
    paths = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    tables = [each for each in given if not isinstance(each, str | os.PathLike)]
    return [_as_file(each, "log") for each in (*log_paths(paths), *tables)]


def _as_file(given: Tabular, argument: str) -> InputFile:
    """Read a file, or take a DataFrame as the file that it would be saved as."""
    if isinstance(given, str | os.PathLike):
        with error_context(os.fspath(given)):
            return InputFile.read(user_path(os.fspath(given)))
    if not isinstance(given, pd.DataFrame):
        kind = type(given).__name__
        raise InputError(f"{argument} cannot be of type {kind}; give a path or a DataFrame")
    if given.columns.nlevels > 1:
        raise InputError(f"{argument} has several levels of headings; keep one, as droplevel does")
    counts_rows = given.index.name is None and given.index.equals(pd.RangeIndex(len(given)))
    return InputFile(Path(f"<{argument}>"), given.to_csv(index=not counts_rows).encode())
