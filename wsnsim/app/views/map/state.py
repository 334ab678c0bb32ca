"""The study that is being put together, and what has been read of its files."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from wsnsim._core.errors import InputError, error_context
from wsnsim.api.studying import LogInspection, Placement, StudyDraft
from wsnsim.app.project import Project

DRAFT = "study.json"
POSITIONS = "logger-positions.csv"
"""Where positions go once one is changed in the app. The user's own file stays as it is."""


class StudyState:
    """One page's view of the draft in the project's folder.

    Attributes
    ----------
    draft : StudyDraft
    placement : Placement or None
        None if the positions or the outline cannot be read.
    inspection : LogInspection or None
        None if there is no log, or it cannot be read.
    site_error, log_error : InputError or None
        Why not.
    is_reading : bool
        Whether these lag behind the draft.
    listeners : list of callable
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self.draft = StudyDraft()
        self.placement: Placement | None = None
        self.inspection: LogInspection | None = None
        self.site_error: InputError | None = None
        self.log_error: InputError | None = None
        self.is_reading = False
        self.listeners: list[Callable[[], object]] = []
        self._lock, self._read = asyncio.Lock(), -1

    def announce(self) -> None:
        """Have the cards show the state."""
        for listener in self.listeners:
            listener()

    def change(self, **changes: Any) -> None:
        """Change arguments of the study, as one step to undo. None restores a default."""
        self._write(self._stored().changed(**changes), {})

    def place(self, edit: Callable[[Placement], Placement], **changes: Any) -> None:
        """Change the positions as they are on disk, as one step to undo."""
        draft = self._stored()
        placement = edit(draft.read_placement(self._project.folder))
        if not placement.nodes:
            self._write(draft.changed(nodes=None, node_columns=None, **changes), {})
            return
        name = draft.nodes if (draft.nodes or "").startswith(POSITIONS[:-4]) else None
        name = name or self._project.free_name(POSITIONS)
        # With its columns named, a site of a few metres is not taken for one of a few degrees.
        changes |= {"nodes": name, "node_columns": {"id": "id", "x": "x", "y": "y"}}
        changes |= {"crs": placement.crs or draft.crs}
        self._write(draft.changed(**changes), {name: placement.to_csv()})

    async def refresh(self) -> None:
        """Read the files again, the quick ones first. Changes that come meanwhile share a turn."""
        async with self._lock:
            if self._read == self._project.revision:
                return
            self._read, self.is_reading = self._project.revision, True
            try:
                await self._read_files()
            finally:
                self.is_reading = self._read != self._project.revision
                self.announce()

    async def _read_files(self) -> None:
        folder = self._project.folder
        try:
            self.draft = draft = self._stored()
        except InputError as error:
            self.log_error, self.inspection = error, None
            return
        for name in filter(None, [draft.nodes, draft.outline]):
            with suppress(InputError):  # which reading it reports
                self._project.follow(name)
        try:
            self.placement = await asyncio.to_thread(draft.read_placement, folder)
            self.site_error = None
        except InputError as error:
            self.placement, self.site_error = None, error
        self.announce()
        try:
            inspect = partial(draft.inspect, folder, self.placement)
            self.inspection = await asyncio.to_thread(inspect) if draft.log else None
            self.log_error = None
        except InputError as error:
            self.inspection, self.log_error = None, error

    def _stored(self) -> StudyDraft:
        content = self._project.follow(DRAFT)
        with error_context(DRAFT):
            return StudyDraft.from_json(content)

    def _write(self, draft: StudyDraft, files: dict[str, bytes]) -> None:
        self._project.write({**files, DRAFT: draft.to_json()})
        self.draft = draft
