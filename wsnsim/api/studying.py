"""A mapping study as it is put together: its files, its loggers' positions and its options."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim._core.settings import Real, parse_settings
from wsnsim.api.logs import map_log
from wsnsim.geometry.site import wkt
from wsnsim.workflows.mapping.inspection import (
    Logger,
    LogInspection,
    Placement,
    inspect_log,
    read_placement,
)
from wsnsim.workflows.observations import ObservationOptions
from wsnsim.workflows.sketching.sketch import Sketch

__all__ = ["LogInspection", "Logger", "Placement", "StudyDraft", "make_study", "outline_of"]


class StudyDraft(ObservationOptions):
    """The arguments of `map_log`, of which any may still be missing. Paths start from a folder."""

    log: list[str] = Field(default_factory=list)
    nodes: str | None = None
    outline: str | None = None
    alarm: list[Real | None] = Field(default=[None, None], min_length=2, max_length=2)

    @classmethod
    def from_json(cls, content: bytes | None) -> Self:
        """Read what `to_json` wrote. Without it, return an empty draft."""
        try:
            given = dict(json.loads(content or b"{}"))
        except (ValueError, TypeError, RecursionError):
            raise InputError("it is not a table of options in JSON; mend it or delete it") from None
        return parse_settings(cls, given)

    def to_json(self) -> str:
        """Return the `arguments` as a file."""
        return json.dumps(self.arguments, indent=2, ensure_ascii=False) + "\n"

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that have been given."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def changed(self, **changes: Any) -> Self:
        """Return a validated copy with other values. None restores a default."""
        given = {key: it for key, it in (self.arguments | changes).items() if it is not None}
        return parse_settings(type(self), given)

    def read_placement(self, folder: Path) -> Placement:
        """Read the positions and the outline."""
        nodes, outline = (folder / name if name else None for name in (self.nodes, self.outline))
        return read_placement(nodes, outline, self)

    def inspect(self, folder: Path, placement: Placement | None) -> LogInspection:
        """Read the log, and match its loggers to the positions."""
        nodes = folder / self.nodes if self.nodes and placement else None
        ids = placement.nodes.ids if placement else ()
        return inspect_log([folder / name for name in self.log], nodes, ids, self)


def outline_of(sketch: Sketch) -> tuple[bytes, str]:
    """Return the outline of a scenario's site as a file, and the `crs` that it is in."""
    return wkt(sketch.environment.site.outline).encode(), sketch.inputs.projection.crs or "metres"


def make_study(draft: StudyDraft, *, out: Path, progress: Monitor) -> None:
    """Make the study of a draft whose paths start from the current folder."""
    map_log(**draft.arguments, out=out, progress=progress)
