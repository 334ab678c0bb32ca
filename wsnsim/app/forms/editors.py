"""The controls for each shape of value. Each reports the whole value whenever a part changes."""

import copy
import html
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from nicegui import ui

from wsnsim._core.format import as_typed, shortened
from wsnsim.api.keys import Key, Shape
from wsnsim.app.forms.chooser import choose_file
from wsnsim.app.forms.text import default_text, fit, kind_of, summary_of, text_of, value_of
from wsnsim.app.widgets import icon_button
from wsnsim.app.workspace import Workspace

_Element = TypeVar("_Element", bound=ui.element)
_SHAPE_NAMES = {
    "number": "A number",
    "integer": "A number",
    "time": "A fixed time",
    "text": "Text",
    "id": "One id",
    "file": "A file",
    "list": "A list",
}


@dataclass(frozen=True)
class Editor:
    """Adds the controls for a key, or for one part of its value.

    Attributes
    ----------
    workspace : Workspace
    key : Key
    name : str
        What a screen reader calls the control.
    report : callable
        Takes each new value, which is None if the controls are blank.
    is_part : bool
        Whether the control is one of a table's, and so shows its own label.
    """

    workspace: Workspace
    key: Key
    name: str
    report: Callable[[Any], object]
    is_part: bool = False

    def add(self, value: Any) -> None:
        """Add the controls, showing `value`."""
        shapes = self.key.shapes
        shape, value = fit(copy.deepcopy(value), shapes, self.key.example)
        if value is None:
            shape = fit(self.key.default, shapes)[0]
        if len(shapes) > 1 or shape.type == "choice":
            self._add_alternatives(shape, value)
        else:
            self._add_shape(shape, value)

    def _add_alternatives(self, shape: Shape, value: Any) -> None:
        """Add a menu of the fixed values and the other shapes, above the chosen one's controls."""
        options: dict[str, tuple[Shape, Any]] = {}
        for each in self.key.shapes:
            fixed = {"choice": list(each.choices), "boolean": [True, False]}.get(each.type, [None])
            for it in fixed:
                name = each.label or _SHAPE_NAMES.get(each.type, "A table")
                options[name if it is None else as_typed(it).strip('"')] = each, it
        held = self.key.default if value is None and not self.key.unset else value
        chosen = next(
            (k for k, it in options.items() if it in ((shape, held), (shape, None))), None
        )

        def report(new: Any) -> None:
            nonlocal held
            held, hint.visible = new, False
            self.report(new)

        def show(new_shape: Shape, new: Any) -> None:
            with below.clear():
                if new_shape.type not in ("choice", "boolean"):
                    replace(self, report=report)._add_shape(new_shape, new)
                elif meaning := new_shape.choices.get(menu.value):
                    ui.label(meaning).classes("soft text-xs")

        def choose() -> None:
            new_shape, new = options[menu.value]
            new = _carried_over(held, new_shape) if new is None else new
            show(new_shape, new)
            hint.visible = new is None
            if new is not None:
                report(new)

        with ui.element().classes("alternatives"):
            menu = self._dress(ui.select(list(options), value=chosen, on_change=choose))
            below = ui.column().classes("gap-2 empty:hidden")
        _explain_options(menu, [each.choices.get(it, "") for each, it in options.values()])
        if any(it is None for _, it in options.values()):
            menu.props["aria-label"] = f"{self.name}: form"
        hint = ui.label("Nothing changes until you fill this in.").classes("soft text-xs")
        hint.visible = False
        show(shape, value)

    def _add_shape(self, shape: Shape, value: Any) -> None:
        item = shape.items[0].type if shape.items else None
        if shape.type == "boolean":
            is_on = bool(self.key.default if value is None else value)
            label = self.key.label if self.is_part else ""
            switch = ui.switch(label, value=is_on, on_change=lambda it: self.report(it.value))
            switch.props("dense").props["aria-label"] = self.name
        elif shape.type == "table":
            self._add_table(shape, value if isinstance(value, dict) else {})
        elif shape.type == "mapping":
            self._add_mapping(shape, value or {})
        elif item in ("table", "file"):
            self._add_rows(shape, value or [])
        elif item == "choice":
            choices = list(shape.items[0].choices)
            chosen = [each for each in choices if each in (value or ())]
            menu = self._dress(ui.select(choices, value=chosen, multiple=True))
            menu.on_value_change(lambda it: self.report(it.value or None))
        else:
            self._add_text(shape, value)

    def _add_text(self, shape: Shape, value: Any) -> None:
        has_lines = bool(shape.items) and shape.items[0].type == "list"
        box = self._dress((ui.textarea if has_lines else ui.input)(value=text_of(value, shape)))
        box.props.update(suffix=self.key.unit or None, placeholder=self._placeholder(shape))
        box.classes("" if shape.type in ("number", "integer", "time", "id") else "long")
        # Unlike a change of value, this event comes only with Enter or on leaving the box.
        box.on("change", lambda it: self.report(value_of(it.args or "", shape)))

        def take(name: str) -> None:
            box.value = name
            self.report(name)

        if shape.type == "file":
            with box.add_slot("append"):
                chooser = partial(choose_file, self.workspace, self.key.label, take)
                icon_button("folder_open", f"Choose a file: {self.name}", chooser)

    def _placeholder(self, shape: Shape) -> str:
        key = self.key
        if key.default not in (None, []) and fit(key.default, key.shapes)[0] == shape:
            return key.unset or text_of(key.default, shape)
        if shape.type == "list":
            return "A pair on each line" if shape.items[0].type == "list" else "Commas between"
        if self.is_part and key.unset:
            return key.unset
        if shape.type != "time":
            return ""
        example = key.example if isinstance(key.example, str) else "10 min or 2 days"
        return f"such as {example}"

    def _add_table(self, shape: Shape, table: dict[str, Any]) -> None:
        fixed = {"kind": kind} if (kind := kind_of(shape)) else {}

        def report(name: str, value: Any) -> None:
            table[name] = value
            filled = {key: it for key, it in table.items() if it is not None and key not in fixed}
            self.report(fixed | filled if filled else None)

        with ui.grid(columns=2).classes("w-full gap-2 items-start"):
            for key in (each for each in shape.keys if each.name not in fixed):
                is_wide = len(key.shapes) > 1 or key.shapes[0].type in ("file", "mapping")
                with ui.column().classes("gap-2 col-span-2" if is_wide else "min-w-0") as cell:
                    cell.props["title"] = _tip(key)
                    # The parts of a value by node have the unit of the whole.
                    part = (
                        key
                        if kind or key.unit or len(self.key.shapes) == 1
                        else replace(key, unit=self.key.unit)
                    )
                    name = f"{self.name}: {key.label}"
                    editor = Editor(self.workspace, part, name, partial(report, key.name), True)
                    editor.add(table.get(key.name))

    def _add_mapping(self, shape: Shape, mapping: dict[str, Any]) -> None:
        pair = (
            Key("name", "Name", "", (Shape("text"),), required=True),
            Key("value", "Value", "", shape.items, self.key.unit, required=True),
        )

        def report(rows: list[dict[str, Any]] | None) -> None:
            if all(len(row) == len(pair) for row in rows or ()):
                self.report({row["name"]: row["value"] for row in rows or ()} or None)

        rows = [{"name": name, "value": value} for name, value in mapping.items()]
        as_list = Shape("list", items=(Shape("table", keys=pair),))
        replace(self, report=report)._add_rows(as_list, rows)

    def _add_rows(self, shape: Shape, values: list[Any]) -> None:
        """Add a list of tables or files. A large table is folded, and built when it is opened."""
        is_folded = len(shape.items[0].keys) > 2
        rows: dict[ui.row, Any] = {}

        def report() -> None:
            self.report([value for value in rows.values() if value is not None] or None)

        def remove(row: ui.row) -> None:
            del rows[row]
            row.delete()
            focus_within(adder)
            report()

        def add(value: Any) -> None:
            def change(new: Any) -> None:
                rows[row] = new
                if is_folded:
                    fold.text = _caption(new, shape)
                report()

            def fill() -> None:
                if not fold.default_slot.children:
                    with fold:
                        editor.add(rows[row])

            name = f"{self.name} {len(rows) + 1}"
            key = replace(self.key, shapes=shape.items, default=None, unset="", example=None)
            editor = Editor(self.workspace, key, name, change)
            with holder, ui.row().classes("w-full no-wrap items-start gap-1") as row:
                rows[row] = value
                with ui.column().classes("grow min-w-0"):
                    if is_folded:
                        fold = ui.expansion(_caption(value, shape), on_value_change=fill)
                        fold.props("dense label-lines=1").classes("w-full entry")
                        fold.value = value is None
                    else:
                        editor.add(value)
                icon_button("close", f"Remove: {name}", lambda: remove(row))

        holder = ui.column().classes("w-full gap-2 empty:hidden")
        adder = ui.button("Add", icon="add", on_click=lambda: add(None)).props("flat dense")
        adder.props["aria-label"] = f"Add: {self.name}"
        for value in values:
            add(value)

    def _dress(self, control: _Element) -> _Element:
        control.props("dense outlined hide-bottom-space").classes("w-full")
        control.props["aria-label"] = self.name
        if self.is_part:
            control.props.update({"label": self.key.label, "stack-label": True})
        return control


def focus_within(element: ui.element) -> None:
    """Give the keyboard to an element or its first control, in place of a button that is going."""
    element.client.run_javascript(
        f"""requestAnimationFrame(() => {{  // by when new controls are in the page
          const it = getHtmlElement({element.id}), controls = 'input, button, [tabindex="0"]';
          (it?.matches(controls) ? it : it?.querySelector(controls))?.focus();
        }})"""
    )


def _explain_options(menu: ui.select, meanings: list[str]) -> None:
    """Put each option's meaning under it in the open menu."""
    meaning = html.escape(f"{json.dumps(meanings)}[props.opt.value]")
    menu.add_slot(
        "option",
        f"""<q-item v-bind="props.itemProps" :aria-label="props.opt.label" dense class="option">
          <div v-text="props.opt.label" /><div class="soft text-xs" v-text="{meaning}" />
        </q-item>""",
    )


def _caption(value: Any, shape: Shape) -> str:
    if isinstance(value, dict) and "name" in value:
        return str(value["name"])
    if isinstance(value, str):
        return shortened(value, 90)
    return shortened(summary_of(value, shape.items), 90) or "A new entry"


def _tip(key: Key) -> str:
    default = f" Default: {default_text(key)}." if not key.required else ""
    return key.meaning.replace("`", "") + default


def _carried_over(old: Any, shape: Shape) -> Any:
    """Return a delay of another shape with the same mean, or None if there is no such thing."""
    mean = old.get("mean", old.get("value")) if isinstance(old, dict) else old
    if shape.type == "time" or mean is None:
        return mean
    has_mean = any(key.name == "mean" for key in shape.keys)
    return {"kind": kind_of(shape), "mean": mean} if has_mean else None
