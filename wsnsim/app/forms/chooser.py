"""Choosing one of the project's files for a key, or uploading one."""

import os
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from nicegui import ui

from wsnsim.app.folder import OUTPUTS
from wsnsim.app.project import Project
from wsnsim.app.widgets import heading, upload
from wsnsim.app.workspace import Workspace

_MOST_LISTED = 1000


async def choose_file(workspace: Workspace, title: str, take: Callable[[str], object]) -> None:
    """Ask for a file, and give `take` its name in the project's folder."""
    project = workspace.project

    def store(files: dict[str, bytes]) -> None:
        dialog.submit(min(project.store_all(files), key=_rank))

    with ui.context.client.content, ui.dialog() as dialog, ui.card().classes("w-[30rem]"):
        heading(title)
        if names := sorted(islice(_files_of(project), _MOST_LISTED)):
            menu = ui.select(names, label="A file in the project", with_input=True)
            menu.on_value_change(lambda it: dialog.submit(it.value))
            menu.props("dense outlined").classes("w-full")
        upload(workspace, "Upload a file, with any that belong to it", store, multiple=True)
        ui.button("Cancel", on_click=dialog.close).props("flat").classes("self-end")
    name = await dialog
    dialog.delete()
    if name:
        take(name)


def _rank(name: str) -> tuple[bool, bool]:
    """Put first the file that a scenario names, of several that were uploaded together."""
    return not name.lower().endswith(".shp"), name.lower().endswith(".prj")


def _files_of(project: Project) -> Iterator[str]:
    """Yield the files that could be inputs: all but hidden ones, outputs and the scenario."""
    for folder, folders, names in os.walk(project.folder):
        folders[:] = [name for name in folders if name[0] not in "._" and name not in OUTPUTS]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (project.relative(path) for path in paths if path != project.path)
