"""The choice among a project's earlier plans or runs."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from nicegui import ui

from wsnsim.app.project import Project


class History(ui.select):
    """A list of the numbered outputs of a kind that have the file `marker`, the latest first."""

    def __init__(
        self, project: Project, kind: str, marker: str, label: str, on_choice: Callable[[], Any]
    ) -> None:
        super().__init__({}, label=label)
        self.props("dense outlined options-dense").classes("w-64")
        self._project, self._kind, self._marker = project, kind, marker
        self.on("update:model-value", on_choice, [])
        self.visible = False

    @property
    def folder(self) -> Path | None:
        """The output that is chosen."""
        return self.value and self._project.folder / self._kind / self.value

    def folders(self) -> list[Path]:
        """Return the outputs that are on disk now, the oldest first."""
        outputs = self._project.outputs(self._kind)
        return [each for each in outputs if (each / self._marker).is_file()]

    def before(self, folder: Path | None) -> Path | None:
        """Return the last output before the one in `folder`."""
        earlier = [each for each in self.folders() if folder and int(each.name) < int(folder.name)]
        return earlier[-1] if earlier else None

    def reread(
        self, wanted: Path | None = None, *, or_latest: bool = False, but: Path | None = None
    ) -> None:
        """List the outputs anew, `but` for one. Choose the `wanted` one, or keep the choice."""
        options = {each.name: self._title(each) for each in self.folders()[::-1] if each != but}
        names = wanted and wanted.name, self.value, *(options if or_latest else ())
        self.set_options(options, value=next((each for each in names if each in options), None))
        self.visible = bool(options)

    def _title(self, folder: Path) -> str:
        saved = datetime.fromtimestamp((folder / self._marker).stat().st_mtime)
        return f"{name_of(folder)}, {saved.day} {saved:%b %H:%M}"


def name_of(folder: Path) -> str:
    """Return what the page calls an output: "Plan 2" for plans/2."""
    kind = folder.parent.name.replace("ies", "y").removesuffix("s")
    return f"{kind.capitalize()} {folder.name}"
