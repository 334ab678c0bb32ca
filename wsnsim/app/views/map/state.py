"""The study that is being put together, and what has been read of its files."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from wsnsim._core.errors import InputError, WsnsimError, error_context
from wsnsim.api.starting import guess_role
from wsnsim.api.studying import LoggerPositions, LogInspection, StudyDraft
from wsnsim.app.workspace import Workspace

DRAFT = "study.json"
POSITIONS = "logger-positions.csv"
"""Where positions go once one is changed in the app. The user's own file stays as it is."""
SITE_OUTLINE = "site-outline.wkt"
"""The copy of the outline that was drawn in Site."""


async def guess_roles(workspace: Workspace, names: Sequence[str]) -> dict[str, str | None]:
    """Return what each of a project's files seems to be."""
    paths = {name: workspace.project.inside(name) for name in names}
    return await workspace.jobs.call(lambda: {name: guess_role(it) for name, it in paths.items()})


def is_on_site(draft: StudyDraft) -> bool:
    """Return whether a study has the outline that was drawn in Site."""
    return (draft.outline or "").endswith(SITE_OUTLINE)


def _has_own_positions(draft: StudyDraft) -> bool:
    return (draft.nodes or "").startswith(POSITIONS.removesuffix(".csv"))


def _has_own_files(draft: StudyDraft) -> bool:
    return is_on_site(draft) or _has_own_positions(draft)


class StudyState:
    """One page's view of the draft in the project's folder. A worker reads its files.

    Attributes
    ----------
    draft : StudyDraft
    placement : LoggerPositions or None
        None if the positions or the outline cannot be read.
    inspection : LogInspection or None
        None if there is no log, or it cannot be read.
    site_error, log_error : WsnsimError or None
        Why not.
    is_reading : bool
        Whether these lag behind the draft.
    listeners : list of callable
    savers : list of callable
        Each saves what has been typed into some fields, or raises an `InputError`.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._project, self._jobs = workspace, workspace.project, workspace.jobs
        self.draft = StudyDraft()
        self.placement: LoggerPositions | None = None
        self.inspection: LogInspection | None = None
        self.site_error: WsnsimError | None = None
        self.log_error: WsnsimError | None = None
        self.is_reading = False
        self.listeners: list[Callable[[], object]] = []
        self.savers: list[Callable[[], object]] = []
        self._lock, self._read = asyncio.Lock(), -1

    def announce(self) -> None:
        """Have the cards show the state."""
        for listener in self.listeners:
            listener()

    def change(self, **changes: Any) -> None:
        """Change arguments of the study, as one step to undo. None restores a default."""
        self._write(self._stored().changed(**changes), {})

    async def add(self, files: Mapping[str, bytes]) -> None:
        """Keep uploaded files, and give each the part in the study that it seems to have."""
        names = self._project.store_all(files, "logs")
        await self.adopt(await guess_roles(self._workspace, names))

    async def adopt(self, roles: Mapping[str, str | None]) -> None:
        """Take files of the project into the study, given their roles."""
        while True:  # another change may come while the files are read
            before = self._stored()
            after = await self._jobs.call(before.with_files, self._project.folder, roles)
            if before == self._stored():
                return self._write(after, {})

    def replace(self, argument: str, name: str, crs: str | None = None) -> None:
        """Take another file as the "nodes" or the "outline".

        The map system that the app stated for its own files goes with the last of them.
        """
        old = self._stored()
        new = old.changed(**{argument: name})
        new = new.changed(node_columns=None) if argument == "nodes" else new
        is_stale = _has_own_files(old) and not _has_own_files(new)
        self._write(new.changed(crs=crs or (None if is_stale else old.crs)), {})

    def place(self, edit: Callable[[LoggerPositions], LoggerPositions], **changes: Any) -> None:
        """Change the positions as they are on disk, as one step to undo."""
        draft = self._stored()
        placement = edit(draft.read_placement(self._project.folder))
        if not placement.nodes:
            self._write(draft.changed(nodes=None, node_columns=None, **changes), {})
            return
        name = draft.nodes if _has_own_positions(draft) else None
        name = name or self._project.free_name(POSITIONS)
        # With its columns named, a site of a few metres is not taken for one of a few degrees.
        changes |= {"nodes": name, "node_columns": {"id": "id", "x": "x", "y": "y"}}
        changes |= {"crs": placement.crs or draft.crs}
        self._write(draft.changed(**changes), {name: placement.to_csv()})
        self.placement = placement  # at once, so that a quick next click places the next logger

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
        if not (self.placement or self.site_error):
            self.announce()  # the first reading may have to wait for its worker to start
        try:
            if draft.nodes or draft.outline:
                placement = await self._jobs.call(draft.read_placement, folder)
            else:
                placement = draft.read_placement(folder)
            if self._read != self._project.revision:  # a later change has its turn to come
                return
            self.placement, self.site_error = placement, None
        except WsnsimError as error:
            self.placement, self.site_error = None, error
        self.announce()
        try:
            inspect = draft.inspect, folder, self.placement
            self.inspection = await self._jobs.call(*inspect) if draft.log else None
            self.log_error = None
        except WsnsimError as error:
            self.inspection, self.log_error = None, error

    def _stored(self) -> StudyDraft:
        content = self._project.follow(DRAFT)
        with error_context(DRAFT):
            return StudyDraft.from_json(content)

    def _write(self, draft: StudyDraft, files: dict[str, bytes]) -> None:
        self._project.write({**files, DRAFT: draft.to_json()})
        self.draft = draft
