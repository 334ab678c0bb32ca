"""The first step of a study: the logger files, and how each was read."""

from pathlib import Path
from typing import Any

from nicegui import events, ui

from wsnsim._core.format import counted, with_degree_signs
from wsnsim.app.views.map.options import Options
from wsnsim.app.views.map.state import StudyState
from wsnsim.app.widgets import Messages, heading, table, upload
from wsnsim.app.workspace import Workspace

_COLUMNS = {
    "file": "File",
    "columns": "Read as",
    "unit": "Unit",
    "zone": "Time zone",
    "readings": "Readings",
    "entry": "",
}
_OPTIONS = {
    "columns.time": ("Time column", "Date + Time, or 2 + 3"),
    "columns.id": ("Logger column", "a heading, a number, or file"),
    "columns.value": ("Temperature column", "a heading or a number"),
    "time_format": ("Time format", "day-first, or %d/%m/%Y %H:%M"),
    "time_zone": ("Time zone", "Europe/Berlin, or +02:00"),
    "unit": ("Unit", "C, F or K"),
    "start": ("Read from", "2025-06-17 18:00"),
    "end": ("Read up to", "2025-06-24 18:00"),
}
_REMOVE = """<q-td :props="props"><q-btn flat round dense size="sm" icon="close"
  :aria-label="'Remove ' + props.value" :title="'Remove ' + props.value"
  @click="$parent.$emit('remove', props.value)" /></q-td>"""


class FilesCard:
    """Takes the files, lists how they were read, and offers the options that change that."""

    def __init__(self, workspace: Workspace, state: StudyState) -> None:
        self._workspace, self._project, self._state = workspace, workspace.project, state
        with ui.column().classes("card w-full gap-2"):
            with ui.row().classes("w-full items-center"):
                heading("1. Logger files")
                self._status = ui.label().classes("soft grow").props("role=status")
                self._clear = ui.button("Remove all", on_click=lambda: self._keep([]))
                self._clear.props("flat dense")
            self._advice = ui.label(
                "Here the readings of temperature loggers become maps and a report. Give all their "
                "files at once, as the loggers' program saved them, with any table of their "
                "positions and any outline of the site. What is missing can be added afterwards."
            ).classes("soft max-w-3xl")
            label = "Drop or choose the files from your loggers: CSV, text, Excel, JSON or zip"
            upload(workspace, label, state.add, multiple=True)
            self._table = table(_COLUMNS, "file").classes("max-h-80").props("wrap-cells")
            self._table.add_slot("body-cell-entry", _REMOVE)
            self._table.on("remove", self._remove)
            self._messages = Messages(workspace)
            self._fold = ui.expansion("If a file is read wrongly").props("dense").classes("w-full")
            with self._fold:
                ui.label("Whatever you leave empty is worked out from the files.").classes("soft")
                self._options = Options(workspace, state, _OPTIONS)
                self._faults = ui.checkbox("Keep impossible values, spikes and stuck readings")
                self._faults.on_value_change(self._keep_faults)

    def show(self) -> None:
        """Bring the card up to date."""
        state, found = self._state, self._state.inspection
        self._table.rows = self._rows()
        for element in self._table, self._fold, self._clear:
            element.visible = bool(state.draft.log)
        self._advice.visible = not state.draft.log
        self._status.text = "Reading…" if state.is_reading and state.draft.log else ""
        if found and not state.is_reading:
            readings = counted(sum(each.readings for each in found.loggers), "reading")
            self._status.text = f"{readings} of {counted(len(found.loggers), 'logger')}"
        self._messages.show(state.log_error, *(found.warnings, found.notes) if found else ())
        self._fold.value = self._fold.value or bool(state.log_error)
        self._options.show()
        self._faults.value = state.draft.keep_faults

    def _rows(self) -> list[dict[str, Any]]:
        """Return a row for each file that was read, which in an archive may be several."""
        read = self._state.inspection.files if self._state.inspection else []
        rows = []
        for entry in self._state.draft.log:
            path = self._project.folder / entry
            own = [each for each in read if Path(str(each["path"])).is_relative_to(path)]
            rows += [] if own else [{"file": entry, "entry": entry}]
            for each in own:
                name = self._project.relative(Path(str(each["path"])))
                row = each | {"file": name, "entry": entry, "readings": f"{each['readings']:,}"}
                row["unit"] = with_degree_signs(str(each["unit"]))
                row["zone"] = each["zone"] or ("" if each["skipped"] else "not stated")
                row["columns"] = each["columns"] or f"skipped, as {each['skipped']}"
                rows.append({key: str(row[key]) for key in _COLUMNS})
        return rows

    def _remove(self, event: events.GenericEventArguments) -> None:
        self._keep([name for name in self._state.draft.log if name != event.args])

    def _keep(self, names: list[str]) -> None:
        with self._workspace.reporting():
            self._state.change(log=names, **{} if names else {"exclude": None})

    def _keep_faults(self) -> None:
        if self._faults.value != self._state.draft.keep_faults:
            with self._workspace.reporting():
                self._state.change(keep_faults=self._faults.value)
