"""The controls that stand beside a map which is edited."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from nicegui import ui


def map_tab() -> ui.element:
    """Add the grid of a tab that has a row of tools, a map, and a column of the class `side`."""
    ui.add_css(Path(__file__).with_name("map_tab.css"))
    return ui.element().classes("map-tab")


def tool_bar(tools: Mapping[str, str], on_change: Callable[[], Any]) -> ui.toggle:
    """Add a button for each tool, given their labels by name. The first is chosen."""
    bar = ui.toggle(dict(tools), value=next(iter(tools)), on_change=on_change)
    return bar.props("no-caps unelevated dense padding='4px 12px'")


def text_field(label: str, on_commit: Callable[[str], Any], span: int = 2) -> ui.input:
    """Add a field, `span` sixths wide, whose text is taken on Enter and when it is left."""
    field = ui.input(label).props("dense outlined stack-label").classes(f"col-span-{span}")
    return field.on("change", lambda event: on_commit(event.args.strip()))


def number_field(
    label: str, on_commit: Callable[[Any], Any], span: int = 2, *, optional: bool = False
) -> ui.input:
    """Add such a field for a number. If it is `optional`, an empty one gives None."""

    def commit(text: str) -> Any:
        number = _as_number(text)
        field.error = None if number is not None or (optional and not text) else "Not a number"
        return None if field.error else on_commit(number)

    field = text_field(label, commit, span).props("inputmode=decimal hide-bottom-space")
    return field


def fill(field: ui.input, value: object) -> None:
    """Show a stored value, unless the field already has it, and the user may be typing over it."""
    text = "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    if text != field.props.get("data-stored"):
        field.value, field.error, field.props["data-stored"] = text, None, text


def _as_number(text: str) -> float | None:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
