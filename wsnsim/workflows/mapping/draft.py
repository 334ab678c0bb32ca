"""A mapping study as it is put together: its files, its loggers' positions and its options."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from wsnsim._core.errors import InputError
from wsnsim._core.settings import Real, parse_settings
from wsnsim.workflows.mapping.inspection import (
    LoggerPositions,
    LogInspection,
    inspect_log,
    read_placement,
)
from wsnsim.workflows.observations import ObservationOptions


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

    def with_files(self, folder: Path, roles: Mapping[str, str | None]) -> Self:
        """Return a copy with further files, given what `guess_role` says of each.

        A lone file of positions or of shapes is taken as that, if there is none yet. So is a lone
        log that has its loggers' positions. Any other file joins the log, which may then skip it.
        """
        if self.nodes in self.log:  # beside other files it would not be read as a log
            return self.changed(nodes=None, node_columns=None).with_files(folder, roles)
        changes: dict[str, Any] = {}
        for argument, kinds in ("nodes", ["positions"]), ("outline", ["outline", "floor plan"]):
            found = [name for name, role in roles.items() if role in kinds]
            if len(found) == 1 and not getattr(self, argument):
                changes[argument] = found[0]
        taken = {self.nodes, self.outline, *changes.values(), *self.log}
        log = [*self.log, *(name for name, role in roles.items() if role and name not in taken)]
        draft = self.changed(log=log, **changes)
        if len(log) == 1 and not draft.nodes:
            with suppress(InputError):
                (both := draft.changed(nodes=log[0])).read_placement(folder)
                return both
        return draft

    def read_placement(self, folder: Path) -> LoggerPositions:
        """Read the positions and the outline."""
        nodes, outline = (folder / name if name else None for name in (self.nodes, self.outline))
        return read_placement(nodes, outline, self)

    def inspect(self, folder: Path, placement: LoggerPositions | None) -> LogInspection:
        """Read the log, and match its loggers to the positions."""
        nodes = folder / self.nodes if self.nodes and placement else None
        ids = placement.nodes.ids if placement else ()
        return inspect_log([folder / name for name in self.log], nodes, ids, self)
