"""The controls that stand beside a map which is edited."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from nicegui import ui

from wsnsim.app.forms.number_input import NumberInput
from wsnsim.app.widgets import empty_state
from wsnsim.app.workspace import Workspace


class MapTab:
    """A tab's row of tools, its map and its column of the class `side`, or why it has none."""

    def __init__(self, workspace: Workspace, title: str) -> None:
        ui.add_css(Path(__file__).with_name("map_tab.css"))
        self._workspace, self._title = workspace, title
        self._stand_in = ui.column().classes("w-full empty:hidden")
        self.body = ui.element().classes("map-tab")

    def show_fault(self, fault: object) -> None:
        """Show what stands in the way of the map, or with None the map."""
        self.body.visible = not fault
        with self._stand_in.clear():
            if fault:
                with empty_state(self._title, self._workspace.words(fault)).props("role=alert"):
                    ui.button(
                        "Open Settings", on_click=lambda: self._workspace.show_tab("settings")
                    )


def tool_bar(tools: Mapping[str, str], on_change: Callable[[], Any]) -> ui.toggle:
    """Add a button for each tool, given their labels by name. The first is chosen."""
    bar = ui.toggle(dict(tools), value=next(iter(tools)), on_change=on_change)
    return bar.props("no-caps unelevated dense padding='4px 12px'")


def text_field(label: str, on_commit: Callable[[str], Any], span: int = 2) -> ui.input:
    """Add a field, `span` sixths wide, whose text is taken on Enter and when it is left."""
    return _committing(ui.input(label), on_commit, span)


def number_field(
    label: str, on_commit: Callable[[Any], Any], span: int = 2, *, optional: bool = False
) -> ui.input:
    """Add such a field for a number. If it is `optional`, an empty one gives None."""

    def commit(text: str) -> Any:
        field.value = text
        is_taken = field.number is not None or (optional and not text)
        field.error = None if is_taken else "Not a number"
        return on_commit(field.number) if is_taken else None

    return _committing(field := NumberInput(label), commit, span)


def _committing(field: ui.input, on_commit: Callable[[str], Any], span: int) -> ui.input:
    def commit(event: Any) -> Any:
        field.props["data-stored"] = None  # so that what is refused gives way to what is stored
        return on_commit(event.args.strip())

    field.props("dense outlined stack-label").classes(f"col-span-{span}")
    return field.on("change", commit)


def fill(field: ui.input, value: object, decimals: int = 9) -> None:
    """Show a stored value, unless the field already has it, and the user may be typing over it."""
    text = (
        ""
        if value is None
        else f"{round(value, decimals) + 0.0:.12g}"
        if isinstance(value, float)
        else str(value)
    )
    if text != field.props.get("data-stored"):
        field.value, field.error, field.props["data-stored"] = text, None, text
