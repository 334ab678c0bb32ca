"""Fields for a scenario's keys, each with its meaning, its default and its error."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

from wsnsim.api.keys import KINDS, Key, split_meaning
from wsnsim.app.forms.draft import Draft
from wsnsim.app.forms.editors import Editor, focus_within
from wsnsim.app.forms.text import default_text, summary_of
from wsnsim.app.widgets import icon_button, notice
from wsnsim.app.workspace import Workspace


def form(workspace: Workspace, names: Sequence[str]) -> "Form":
    """Add compact fields for some dotted keys. Those that the scenario cannot have are left out.

    A field saves its value to the project when it is left, and follows other changes.
    """
    draft = Draft(workspace.project)
    workspace.on_change(draft.follow)
    return Form(workspace, draft, lambda: names, compact=True)


class Form(ui.column):
    """The fields of some keys, kept up to date with a draft that several forms may share.

    Parameters
    ----------
    workspace : Workspace
    draft : Draft
    names : callable
        Returns the dotted keys to show now.
    compact : bool
        Put each control under its label, and the key's meaning in a tooltip.
    """

    def __init__(
        self,
        workspace: Workspace,
        draft: Draft,
        names: Callable[[], Iterable[str]],
        *,
        compact: bool = False,
    ) -> None:
        super().__init__()
        self.classes("w-full gap-2" if compact else "w-full gap-0")
        self.draft, self._workspace, self._names, self._compact = draft, workspace, names, compact
        self._fields: dict[str, _Field] = {}
        draft.listeners.append(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        """Bring the fields up to date. Those that stay keep the keyboard's focus."""
        if self.is_deleted:
            return
        known = self.draft.keys
        keys = {name: known[name] for name in self._names() if name in known}
        for name, field in list(self._fields.items()):
            if name not in keys or replace(keys[name], value=None) != field.declared:
                self._fields.pop(name).delete()
        for place, (name, key) in enumerate(keys.items()):
            if name not in self._fields:
                with self:
                    self._fields[name] = _Field(self._workspace, self.draft, key, self._compact)
            if self.default_slot.children[place] is not self._fields[name]:
                self._fields[name].move(target_index=place)
            self._fields[name].show(key)


class _Field(ui.element):
    def __init__(self, workspace: Workspace, draft: Draft, key: Key, compact: bool) -> None:
        super().__init__()
        self.declared, self._workspace, self._draft = replace(key, value=None), workspace, draft
        self._value: Any = ...
        self.props.update({"role": "group", "data-key": key.name})
        meaning, details = split_meaning(key.meaning)
        with self.classes("setting compact" if compact else "setting"):
            with ui.column().classes("gap-0"):
                with ui.row().classes("items-baseline gap-x-2 gap-y-0"):
                    ui.label(key.label).classes("font-medium")
                    if not compact:
                        ui.label(key.name).classes("soft text-xs font-mono")
                if compact:
                    self.props["title"] = f"{meaning} {details}".strip()
                else:
                    ui.label(meaning).classes("soft")
                if details and not compact:
                    with ui.element("details").classes("soft text-xs"):
                        TextElement(tag="summary", text="More")
                        ui.label(details)
            with ui.column().classes("gap-1 min-w-0"):
                with ui.row().classes("w-full no-wrap items-start gap-1"):
                    self._controls = ui.column().classes("grow min-w-0 gap-2 self-center")
                    with ui.element().classes("w-9 flex-none"):
                        self._reset = icon_button(
                            "restart_alt", f"Reset: {key.label}", self._restore
                        )
                default = default_text(key)
                if default not in ("", "none") and (key.name not in KINDS or key.default):
                    ui.label(f"Default: {default}").classes("soft text-xs")
                self._error = notice("", "error")

    def show(self, key: Key) -> None:
        """Show the key's value, unless it is the one that these controls gave, and its error."""
        if (key.value, type(key.value)) != (self._value, type(self._value)):
            self._value = key.value
            with self._controls.clear():
                Editor(self._workspace, key, key.label, self._set).add(key.value)
        is_pending, error = key.name in self._draft.pending, self._draft.errors.get(key.name)
        texts = {summary_of(value, key.shapes) for value in (key.value, key.default)}
        has_default = not key.required and key.name not in KINDS
        self._reset.visible = is_pending or (
            has_default and key.value is not None and len(texts) > 1
        )
        self._error.visible = bool(error)
        if error:
            self._error.text = "Not saved yet. " * is_pending + self._workspace.words(error)

    def _set(self, value: Any) -> None:
        self._value = value
        self._save(lambda: self._draft.set(self.declared.name, value))

    def _restore(self) -> None:
        """Give up a value that is not saved, or else go back to the default."""
        name, draft = self.declared.name, self._draft
        self._save(lambda: draft.discard(name) if name in draft.pending else draft.set(name, None))
        if not self.is_deleted:
            focus_within(self._controls)

    def _save(self, change: Callable[[], tuple[str, ...]]) -> None:
        # The change may delete this field, so what follows it is said from the page.
        with self.client.content, self._workspace.reporting():
            for note in change():
                ui.notify(f"{self._workspace.words(note)} Undo takes that back.", multi_line=True)
