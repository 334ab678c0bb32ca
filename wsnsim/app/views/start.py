"""The start screen, for a folder that has no scenario yet."""

from functools import partial

from nicegui import ui

from wsnsim.api.opening import scenarios
from wsnsim.api.starting import bundled_project
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the screen."""

    def start(name: str) -> None:
        text, files = bundled_project(name)
        for file, content in files.items():
            workspace.project.store(file, content, name)
        workspace.project.replace(text)

    for name in scenarios():
        ui.button(name, on_click=partial(start, name))
