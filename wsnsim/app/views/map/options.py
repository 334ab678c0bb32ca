"""Fields for the arguments of a study. Each saves when it is left, and shows its own error."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nicegui import ui

from wsnsim._core.errors import InputError
from wsnsim.app.forms.text import number_of
from wsnsim.app.views.map.state import StudyState
from wsnsim.app.workspace import Workspace


class Options(ui.row):
    """Text fields that are saved together, since some are valid only in pairs.

    Parameters
    ----------
    workspace : Workspace
    state : StudyState
    labels : dict
        The label and the placeholder of each field, by its argument: "unit", or "columns.time"
        for part of one.
    """

    def __init__(
        self, workspace: Workspace, state: StudyState, labels: dict[str, tuple[str, str]]
    ) -> None:
        super().__init__()
        self._workspace, self._state = workspace, state
        self._fields: dict[str, ui.input] = {}
        self._shown: dict[str, str] = {}
        with self.classes("w-full gap-2"):
            for name, (label, example) in labels.items():
                field = ui.input(label, placeholder=example).classes("w-52")
                field.props("dense outlined stack-label hide-bottom-space")
                self._fields[name] = field.on("blur", self._leave).on("keydown.enter", self._leave)
            self._error = ui.label().classes("notice error").props("role=alert")
        self._error.visible = False
        state.savers.append(self._save)

    def show(self) -> None:
        """Show the values that have changed, and leave what is being typed in the others."""
        arguments = self._state.draft.arguments
        for name, field in self._fields.items():
            argument, _, part = name.partition(".")
            value = arguments.get(argument)
            if part and value is not None:
                value = value[int(part)] if part.isdecimal() else value.get(part)
            if (text := _as_text(value)) != self._shown.get(name):
                self._shown[name] = field.value = text

    def _leave(self) -> None:
        with suppress(InputError):  # which stands under the fields
            self._save()

    def _save(self) -> None:
        changes: dict[str, Any] = {}
        for name, field in self._fields.items():
            argument, _, part = name.partition(".")
            text = (field.value or "").strip()
            value = _READERS.get(argument, str)(text) if text else None
            if part.isdecimal():
                changes.setdefault(argument, []).append(value)
            elif part:
                parts = (changes.get(argument) or {}) | ({part: value} if text else {})
                changes[argument] = parts or None
            else:
                changes[argument] = value
        self._error.visible = False
        try:
            if any(field.value != self._shown.get(name) for name, field in self._fields.items()):
                self._state.change(**changes)
        except InputError as error:
            self._error.text = f"Not saved yet. {self._workspace.words(error)}"
            self._error.visible = True
            raise


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return " + ".join(map(str, value))
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def _column(text: str) -> Any:
    """Read a heading or a number, or several with a plus between them."""
    parts = [part.strip() for part in text.split("+")]
    is_numbers = all(part.isdecimal() and len(part) < 10 for part in parts)
    columns = [int(part) for part in parts] if is_numbers else text.split(" + ")
    return columns[0] if len(columns) == 1 else columns


def _number(text: str) -> float | str:
    number = number_of(text)
    return text if number is None else number  # validation refuses text


def _unit(text: str) -> str:
    return {"C": "degC", "F": "degF"}.get(text.lstrip("°").upper(), text)


_READERS: dict[str, Callable[[str], Any]] = {
    "columns": _column,
    "node_columns": _column,
    "covariates": lambda text: [name.strip() for name in text.split(" + ")],
    "alarm": _number,
    "cell": _number,
    "unit": _unit,
}
