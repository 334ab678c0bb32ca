"""The card in which the user says what the planner is to find."""

from collections.abc import Callable, Mapping
from typing import Any

from nicegui import run, ui

from wsnsim._core.errors import InputError, WsnsimError
from wsnsim._core.format import counted
from wsnsim.api.sketching import PINNED, Sketch, read_nodes
from wsnsim.app.forms.form import form
from wsnsim.app.forms.number_input import NumberInput
from wsnsim.app.widgets import heading, notice
from wsnsim.app.workspace import Workspace

_QUESTIONS = {
    "requirements": "The cheapest plan that meets my requirements",
    "sensors": "The best places for a number of sensors",
    "target_error": "The fewest sensors for a target error",
    "evaluate": "How good the present nodes are",
}
"""By the argument of `design` that asks each. The first needs none."""
_REQUIREMENTS = [f"design.{name}" for name in ("error", "lifetime", "delivery", "detection")]
_FURTHER = [
    *(f"alarm.{name}" for name in ("low", "high", "within")),
    *(f"design.{name}" for name in ("robust", "relays", "base", "bases", "heights", "spacing")),
    *("design.prices", "design.effort"),
]


class Question(ui.column):
    """Gathers the arguments of `design`, and gives them to `on_start`."""

    def __init__(self, workspace: Workspace, on_start: Callable[[dict[str, Any]], Any]) -> None:
        super().__init__()
        self._workspace, self._on_start = workspace, on_start
        with self.classes("card question gap-2"):
            heading("What should the planner find?")
            self._kind = ui.radio(_QUESTIONS, value="requirements", on_change=self._show_kind)
            self._kind.props("dense aria-label=Question")
            self._numbers = {
                "sensors": NumberInput("New sensors", 12),
                "target_error": NumberInput("Target error (degrees, RMS)", 0.5),
            }
            for field in self._numbers.values():
                field.classes("w-full").on("keydown.enter", self._start)
            with ui.row().classes("w-full items-center no-wrap gap-1") as self._pin_row:
                self._pins = ui.label().classes("soft grow")
                pin = ui.button("Pin nodes", on_click=lambda: workspace.show_tab("nodes"))
                pin.props("flat dense no-wrap")
            ui.separator()
            heading("Requirements")
            self._role = ui.label().classes("soft")
            self._forms = [form(workspace, _REQUIREMENTS)]
            with ui.expansion("Limits, prices and more").props("dense").classes("w-full fold"):
                self._forms.append(form(workspace, _FURTHER))
            with ui.column().classes("start"):
                self._error = notice("", "error")
                self.button = ui.button("Plan", on_click=self._start).classes("w-full")
        if not self._has_requirements:
            self._kind.value = "sensors"
        self._show_kind()
        workspace.on_change(self._count_pins)
        ui.timer(0, self._count_pins, once=True)

    def recall(self, question: Mapping[str, Any]) -> None:
        """Ask what an earlier plan asked, given the `question` of its summary."""
        self._kind.value = next((key for key, it in question.items() if it), "requirements")
        if field := self._numbers.get(self._kind.value):
            field.number = question[self._kind.value]

    @property
    def _has_requirements(self) -> bool:
        return any(map(self._workspace.project.get, _REQUIREMENTS))

    def _show_kind(self) -> None:
        kind = self._kind.value
        for name, field in self._numbers.items():
            field.visible = name == kind
        self._error.visible, self._pin_row.visible = False, kind != "evaluate"
        self.button.text = "Score the nodes" if kind == "evaluate" else "Plan"
        self._role.text = (
            "State at least one. Delivery and detection are shares, such as 0.99."
            if kind == "requirements"
            else "Trial runs judge any that you state, but they do not steer the search."
        )

    async def _count_pins(self) -> None:
        if not (scenario := self._workspace.project.scenario):
            return
        try:
            nodes = await run.io_bound(lambda: read_nodes(Sketch.of(scenario)))
        except WsnsimError:  # which planning will report, if it matters there
            self._pins.text = ""
            return
        if nodes is not None and scenario is self._workspace.project.scenario:
            pinned = int(nodes.values[PINNED].sum())
            self._pins.text = (
                f"The plan keeps {counted(pinned, 'pinned node')}, and places the rest."
                if pinned
                else "No node is pinned, so the plan places them all."
            )

    def _start(self) -> None:
        self._error.visible = False
        try:
            self._on_start(self._goal())
        except InputError as error:
            self._error.text, self._error.visible = self._workspace.words(error), True

    def _goal(self) -> dict[str, Any]:
        for draft in (each.draft for each in self._forms):
            for name in draft.pending:
                raise InputError(f'"{draft.keys[name].label}" is not saved; mend it or reset it')
        if (kind := self._kind.value) == "evaluate":
            return {kind: True}
        if kind == "requirements":
            if not self._has_requirements:
                raise InputError("no requirement is stated; fill in at least one above")
            return {}
        value = self._numbers[kind].read()
        if value is None or value <= 0:
            raise InputError(f'"{self._numbers[kind].label}" needs a figure above 0')
        if kind == "sensors" and not value.is_integer():
            raise InputError(f'"{self._numbers[kind].label}" needs a whole number')
        return {kind: int(value) if kind == "sensors" else value}
