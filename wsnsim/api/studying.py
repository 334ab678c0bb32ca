"""A mapping study, for a front end that puts it together."""

from pathlib import Path

from wsnsim._core.monitor import Monitor
from wsnsim.api.logs import map_log
from wsnsim.geometry.site import wkt
from wsnsim.workflows.mapping.draft import StudyDraft
from wsnsim.workflows.mapping.inspection import (
    Logger,
    LoggerPositions,
    LogInspection,
)
from wsnsim.workflows.sketching.sketch import Sketch

__all__ = ["LogInspection", "Logger", "LoggerPositions", "StudyDraft", "make_study", "outline_of"]


def outline_of(sketch: Sketch) -> tuple[bytes, str]:
    """Return the outline of a scenario's site as a file, and the `crs` that it is in."""
    return wkt(sketch.environment.site.outline).encode(), sketch.inputs.projection.crs or "metres"


def make_study(draft: StudyDraft, *, out: Path, progress: Monitor) -> None:
    """Make the study of a draft whose paths start from the current folder."""
    map_log(**draft.arguments, out=out, progress=progress)
