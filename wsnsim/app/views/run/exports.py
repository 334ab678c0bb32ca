"""What can be taken from a stored run: its report, and its animation."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from wsnsim.api.drawing import animate
from wsnsim.api.watching import draw_report
from wsnsim.app.files import url_of
from wsnsim.app.jobs import Job
from wsnsim.app.workspace import Workspace
from wsnsim.results.runs.folder import ANIMATION, REPORT

DRAWING = "drawing"
"""The name of the job that makes either."""
_FORMATS = ("gif", "mp4")


class Exports(ui.row):
    """The controls for the run that is shown. `height` returns that of the layer to animate."""

    def __init__(self, workspace: Workspace, height: Callable[[], float | None]) -> None:
        super().__init__()
        self._workspace, self._height = workspace, height
        self._folder: Path | None = None
        self._awaited: Job | None = None
        with self.classes("items-center gap-3"):
            self._report = ui.link("Open the report", "", new_tab=True)
            self._draw = ui.button("Make the report", on_click=self._draw_report).props("flat")
            with ui.button("Save the animation").props("outline") as self._save, ui.menu():
                for kind in _FORMATS:
                    ui.menu_item(f"As {kind.upper()}", partial(self._animate, kind))
        self.visible = False

    def show(self, folder: Path | None, *, can_animate: bool = False) -> None:
        """Offer what the run in `folder` has, or with None nothing."""
        self._folder, self.visible, self._save.visible = folder, bool(folder), can_animate
        self._refresh()

    def follow(self, job: Job) -> None:
        """Take the news of the job. The page that asked for an animation also downloads it."""
        self._refresh()
        if job is self._awaited and not job.running:
            self._awaited, project = None, self._workspace.project
            if path := job.result:
                ui.download.from_url(url_of(project, path), path.name)
                ui.notify(f"The animation is also kept as {project.relative(path)}.")

    def _refresh(self) -> None:
        self._save.enabled = self._draw.enabled = DRAWING not in self._workspace.jobs.running()
        if self._folder:
            self._report.visible = (self._folder / REPORT).is_file()
            self._report.props["href"] = url_of(self._workspace.project, self._folder / REPORT)
            self._draw.visible = not self._report.visible

    def _draw_report(self) -> None:
        self._start(draw_report)

    def _animate(self, kind: str) -> None:
        if self._folder:
            path = (self._folder / ANIMATION).with_suffix(f".{kind}")
            self._awaited = self._start(animate, path, z=self._height())

    def _start(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Job | None:
        with self._workspace.reporting():
            return self._workspace.jobs.start(DRAWING, function, self._folder, *args, **kwargs)
        return None
