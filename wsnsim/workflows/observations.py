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
from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import listed, shortened, user_path
from wsnsim._core.monitor import Monitor
from wsnsim._core.settings import Positive
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import Projection, known_crs
from wsnsim.geometry.site import Outline
from wsnsim.io.geo.outline import is_wkt
from wsnsim.io.geo.position_columns import PositionColumns
from wsnsim.io.logs.log import Log
from wsnsim.io.logs.options import LogOptions
from wsnsim.io.logs.reading import log_paths, read_log
from wsnsim.io.site import Source, load_site, locate_log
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
    files: tuple[InputFile, ...]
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
        border = Source("outline", outline)
    elif outline is not None:
        files.append(read_file(outline))
        border = Source(str(files[1].path), files[1])
    source = Source(str(files[0].path), files[0], options.node_columns)
    site = load_site([source], border, crs=options.crs and known_crs(options.crs))
    for line in site.inferred:
        monitor.note(line)

    reading = read_log(log_files := _log_files(logs), options)
    for line in reading.inferred:
        monitor.note(line)
    positions = site.nodes[source.name]
    located, logged_as = locate_log(reading, positions)
    for line in (warnings := (*site.warnings, *reading.warnings, *located.warnings)):
        monitor.warn(line)
    _require_known(options.exclude, positions.ids, reading.log.ids)
    excluded = set(options.exclude)
    ids = tuple(n for n in located.log.ids if excluded.isdisjoint((str(n), str(logged_as[n]))))
    if not ids:
        raise InputError("exclude leaves no sensor; name fewer")
    limits.require_at_most(limits.THERMOMETERS, len(ids), "the log", "sensors", "use fewer")
    _require_temperatures(log := located.log.of(ids))
    return Observations(
        log=log,
        nodes=positions.take(positions.rows(ids)),
        projection=site.projection,
        outline=site.outline,
        faults=located.faults.loc[list(ids)],
        warnings=warnings,
        files=(*files, *log_files),
        options=options,
    )


def read_file(path: str | Path) -> InputFile:
    """Read a file that errors then name."""
    with error_context(str(path)):
        return InputFile.read(user_path(path))


def _log_files(logs: Tabular | Sequence[Tabular]) -> list[InputFile]:
    is_one = isinstance(logs, str | pd.DataFrame | pd.Series) or not isinstance(logs, Iterable)
    given: list[Any] = [logs] if is_one else [*logs]  # type: ignore[misc]
    paths = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    tables = [each for each in given if not isinstance(each, str | os.PathLike)]
    return [_as_file(each, "log") for each in (*log_paths(paths), *tables)]


def _as_file(given: Tabular, argument: str) -> InputFile:
    """Read a file, or take a DataFrame as the file that it would be saved as."""
    if isinstance(given, str | os.PathLike):
        return read_file(os.fspath(given))
    if not isinstance(given, pd.DataFrame):
        raise InputError(
            f"{argument} cannot be of type {type(given).__name__}; give a path or a DataFrame"
        )
    if given.columns.nlevels > 1:
        raise InputError(f"{argument} has several levels of headings; keep one, as droplevel does")
    counts_rows = given.index.name is None and given.index.equals(pd.RangeIndex(len(given)))
    return InputFile(Path(f"<{argument}>"), given.to_csv(index=not counts_rows).encode())


def _require_temperatures(log: Log) -> None:
    if len(wild := np.flatnonzero(np.abs(log.values) > _LARGEST_READING)):
        raise InputError(
            f"sensor {shortened(str(log.ids[log.sensor[wild[0]]]))} reads {log.values[wild[0]]:g}, "
            f"and the limit is ±{_LARGEST_READING:,}; leave out the faults, or exclude the sensor"
        )


def _require_known(exclude: list[str], ids: tuple[NodeId, ...], logged: tuple[NodeId, ...]) -> None:
    """Refuse an excluded id that is neither among the positions' `ids` nor `logged`."""
    if unknown := sorted(set(exclude) - set(map(str, ids + logged))):
        raise InputError(
            f"exclude names {listed(unknown, 5)}, but no sensor has such an id; the ids are "
            f"{listed(ids)}"
        )
