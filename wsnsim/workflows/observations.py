"""Joins a user's log, positions and outline into one survey of a site, in one frame."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import shapely
from pydantic import Field

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError, error_context, tell, warn
from wsnsim._core.format import listed, shortened
from wsnsim._core.paths import user_path
from wsnsim._core.settings import Positive
from wsnsim.geometry.degrees import Unnamed, means_metres
from wsnsim.geometry.projection import Projection, known_crs
from wsnsim.geometry.site import Outline, require_valid
from wsnsim.io.geo.outline import is_wkt, read_outline, suggesting_metres
from wsnsim.io.geo.positions import PositionColumns, read_positions
from wsnsim.io.logs.id_matching import match_ids, pair_ids
from wsnsim.io.logs.log import Log
from wsnsim.io.logs.reading import LogOptions, log_paths, read_log
from wsnsim.io.text import InputFile

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_LARGEST_READING = 100_000


class SurveySettings(LogOptions):
    """The options of `calibrate` and `map`."""

    node_columns: PositionColumns | None = None
    exclude: list[str] = Field(default_factory=list)
    crs: str | None = None
    cell: Positive | None = None


@dataclass(frozen=True, eq=False)
class Observations:
    """The sensors that are both in the log and among the positions."""

    log: Log
    points: Floats
    frame: Projection
    outline: Outline | None
    faults: pd.DataFrame
    """A row for each sensor, with the counts of its readings and of each kind of fault."""
    warnings: tuple[str, ...]
    files: tuple[InputFile, ...]
    settings: SurveySettings

    @property
    def inputs(self) -> tuple[object, ...]:
        """All that the survey was made from, for a fingerprint."""
        outline = None if self.outline is None else self.outline.wkb
        return self.settings, outline, *(file.content for file in self.files)


def read_survey(
    logs: Table | Sequence[Table],
    nodes: Table,
    outline: str | Path | None,
    settings: SurveySettings,
) -> Observations:
    """Read the files, saying what was inferred and warning of what was left out."""
    placed = _table(nodes, "nodes")
    name = str(placed.path)
    unnamed: Unnamed = "metres" if means_metres(settings.crs) else "degrees"
    positions = read_positions(placed, settings.node_columns, unnamed=unnamed)
    _tell_all(positions.inferred, f"{name}: ")
    files, sources = [placed], {name: (positions.crs, positions.points)}
    if outline is not None:
        source = outline if isinstance(outline, str) and is_wkt(outline) else read_file(outline)
        plan = read_outline(source, unnamed=unnamed)
        _tell_all(plan.inferred)
        files += [] if isinstance(source, str) else [source]
        sources[shortened(str(outline))] = plan.crs, shapely.get_coordinates(plan.shape)
        with error_context(shortened(str(outline))):
            require_valid(plan.shape)
    with suggesting_metres(outline is not None and plan.assumed):
        frame = Projection.choose(settings.crs and known_crs(settings.crs), sources)

    log_files = _log_files(logs)
    options = LogOptions(**{key: getattr(settings, key) for key in LogOptions.model_fields})
    reading = read_log(log_files, options)
    _tell_all(reading.inferred)
    warnings = [*(f"{name}: {text}" for text in positions.warnings), *reading.warnings]
    log, mismatches = match_ids(reading.log, positions.ids)
    for text in (warnings := [*warnings, *mismatches]):
        warn(text)
    origins = {place: name for name, place in pair_ids(reading.log, positions.ids).items()}
    kept = _kept(origins, positions.ids, reading.log.ids, settings.exclude)
    ids = tuple(positions.ids[index] for index in kept)
    limits.require_at_most(limits.THERMOMETERS, len(ids), "the log", "sensors", "use fewer")
    log = log.of(ids)
    _require_temperatures(log)
    return Observations(
        log=log,
        points=frame.project(positions.points[kept], positions.crs),
        frame=frame,
        outline=None if outline is None else frame.project_shape(plan.shape, plan.crs),
        faults=reading.faults.iloc[[reading.log.ids.index(origins[name]) for name in ids]],
        warnings=tuple(warnings),
        files=(*files, *log_files),
        settings=settings,
    )


def read_file(path: str | Path) -> InputFile:
    """Read a file that errors then name."""
    with error_context(str(path)):
        return InputFile.read(user_path(path))


def _log_files(logs: Table | Sequence[Table]) -> list[InputFile]:
    is_one = isinstance(logs, str | pd.DataFrame | pd.Series) or not isinstance(logs, Iterable)
    given: list[Any] = [logs] if is_one else [*logs]  # type: ignore[misc]
    names = [each for each in given if isinstance(each, str | os.PathLike)]
    rest = [each for each in given if not isinstance(each, str | os.PathLike)]
    return [_table(each, "log") for each in (*log_paths([Path(name) for name in names]), *rest)]


def _table(given: Table, argument: str) -> InputFile:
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


def _tell_all(notes: Sequence[str], prefix: str = "") -> None:
    for note in notes:
        tell(prefix + note)


def _kept(
    origins: dict[NodeId, NodeId],
    ids: tuple[NodeId, ...],
    logged: tuple[NodeId, ...],
    exclude: list[str],
) -> list[int]:
    """Return the positions that are not excluded, by either file's spelling of their ids."""
    if unknown := sorted(set(exclude) - set(map(str, ids + logged))):
        raise InputError(
            f"exclude names {listed(unknown, 5)}, but no sensor has such an id; the ids are "
            f"{listed(ids)}"
        )
    left_out = set(exclude)
    kept = [
        index
        for index, name in enumerate(ids)
        if name in origins and not {str(name), str(origins[name])} & left_out
    ]
    if not kept:
        raise InputError("exclude leaves no sensor; name fewer")
    return kept
