"""The card in which a node is failed, or a door opened, at a chosen time."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import with_degree_signs
from wsnsim.api import what_if
from wsnsim.api.editing import Scenario
from wsnsim.app.forms.number_input import NumberInput
from wsnsim.app.site_map.element import Point
from wsnsim.app.widgets import heading, icon_button, notice
from wsnsim.app.workspace import Workspace
from wsnsim.results.runs.frames import RunFrame

_MOST_LISTED = 2_000
"""Nodes in the list. Any other can be picked on the map."""


class WhatIf(ui.column):
    """Lists the scenario's failures and doors, and adds and removes them.

    `on_choice` takes the node and the point that the user is about to use, either of them None.
    `height` returns that of the layer that is shown, which is then a new door's.
    """

    def __init__(
        self,
        workspace: Workspace,
        on_choice: Callable[[NodeId | None, Point | None], Any],
        height: Callable[[], float | None],
    ) -> None:
        super().__init__()
        self._workspace, self._on_choice, self._height = workspace, on_choice, height
        self._ids: dict[str, NodeId] = {}
        self._offered: dict[int, str] = {}
        self._has_site = True
        with self.classes("card gap-2 what-if").props("role=group aria-label='What if'"):
            with ui.row().classes("w-full items-center justify-between"):
                heading("What if")
                self._kind = ui.toggle(
                    {"fail": "A node fails", "door": "A door opens"}, value="fail"
                )
                self._kind.props("dense no-caps unelevated padding='2px 10px'")
            self._hint = ui.label().classes("soft")
            with ui.row().classes("fields") as self._door:
                self._x, self._y = NumberInput("x (m)"), NumberInput("y (m)")
                self._air, self._reach = NumberInput("Air"), NumberInput("Reach (m)")
            with ui.row().classes("fields") as self._when:
                self._node = ui.select([], label="Node", with_input=True)
                self._start, self._end = ui.input("From"), ui.input("Until", placeholder="the end")
                ui.button("Add", on_click=self._add).props("outline")
            self._error = notice("", "error")
            self._list = ui.column().classes("w-full gap-0").props("role=list")
        self._error.visible = False
        places = self._node, self._x, self._y
        for field in *places, self._air, self._reach, self._start, self._end:
            field.props("dense outlined stack-label")
        for field in self._start, self._end:
            field.on("keydown.enter", self._add)
        for control in self._kind, *places:
            control.on_value_change(self._show_choice)

    @property
    def _scenario(self) -> Scenario:
        assert self._workspace.project.scenario
        return self._workspace.project.scenario

    def show(self, frame: RunFrame | None) -> None:
        """Follow the scenario, given its frame at the start if it can be built."""
        if frame:
            self._ids = {str(name): name for name in frame.nodes.ids}
            chosen = self._node.value if self._node.value in self._ids else None
            self._list_nodes(chosen)
            self._has_site = frame.site is not None
            self._air.label = f"Air ({with_degree_signs(frame.error_scale.unit)})"
            if frame.site and frame.site.grid:
                self._offer(self._reach, what_if.door_reach(frame.site.grid.cell))
        self._offer(self._start, what_if.halfway(self._scenario))
        self._offer(self._air, what_if.door_air(self._scenario))
        with self._list.clear():
            for key, row, text in what_if.scheduled(self._scenario, frame.clock if frame else None):
                with ui.row().classes("w-full items-center no-wrap").props("role=listitem"):
                    ui.label(text := with_degree_signs(text)).classes("grow")
                    remove = partial(self._remove, key, row)
                    icon_button("close", f"Remove: {text}", remove).props("size=sm")
        self._show_choice()

    def pick(self, node: NodeId | None) -> None:
        """Choose a node to fail, if the scenario still has it."""
        if str(node) in self._ids:
            self._kind.value = "fail"
            self._list_nodes(str(node))

    def place(self, point: Point) -> None:
        """Choose where a door is."""
        self._kind.value = "door"
        self._x.number, self._y.number = (round(each, 2) for each in point[:2])
        self._show_choice()

    def _offer(self, field: ui.input, value: float | str | None) -> None:
        """Put in a value that suits the scenario, unless the user has typed another."""
        if field.value in (None, "", self._offered.get(field.id)):
            text = f"{value:.12g}" if isinstance(value, int | float) else value or ""
            field.value = self._offered[field.id] = text

    def _list_nodes(self, chosen: str | None) -> None:
        names = [*self._ids][:_MOST_LISTED]
        self._node.set_options(names + [chosen] * (chosen not in (None, *names)), value=chosen)

    @property
    def _point(self) -> Point | None:
        x, y = self._x.number, self._y.number
        return None if x is None or y is None else (x, y)

    def _show_choice(self) -> None:
        is_door = self._kind.value == "door"
        can_open = self._has_site and what_if.door_air(self._scenario) is not None
        self._door.visible, self._node.visible = is_door and can_open, not is_door
        self._when.visible, self._error.visible = can_open or not is_door, False
        self._hint.text = "Pick a node on the estimate's map, or from the list."
        if is_door:
            level = ", at the height that is shown" * (self._height() is not None)
            self._hint.text = (
                f"Click its place on a map{level}. Its air fades out within its reach."
                if can_open
                else "Only a made-up field on a site can have a door. This scenario has none."
            )
        elif not self._has_site:
            self._hint.text = "Pick a node from the list."
        node = None if is_door else self._ids.get(self._node.value)
        self._on_choice(node, self._point if is_door and can_open else None)

    def _add(self) -> None:
        project = self._workspace.project
        try:
            key, member = self._member()
            project.change({key: [*self._members(key), member]})
        except InputError as error:
            self._error.text, self._error.visible = self._workspace.words(error), True
        else:
            self._node.value = self._x.number = self._y.number = None

    def _member(self) -> tuple[str, dict[str, Any]]:
        times = self._start.value or "", self._end.value or ""
        if self._kind.value == "fail":
            if self._node.value not in self._ids:
                raise InputError("no node is chosen; pick the one that fails")
            node = self._ids[self._node.value]
            return what_if.FAILURES, what_if.node_failure(self._scenario, node, *times)
        if not (point := self._point):
            raise InputError("the door has no place; click a map, or give x and y")
        air, reach = self._air.read(), self._reach.read()
        if air is None or reach is None:
            raise InputError("a figure is missing; give the air's temperature and its reach")
        point += () if (height := self._height()) is None else (height,)
        return what_if.SOURCES, what_if.open_door(self._scenario, point, air, reach, *times)

    def _members(self, key: str) -> list[Any]:
        stated = self._workspace.project.get(key, [])
        return stated if isinstance(stated, list) else [stated]

    def _remove(self, key: str, row: int) -> None:
        members = self._members(key)
        with self._workspace.reporting():
            self._workspace.project.change({key: members[:row] + members[row + 1 :] or None})
        self._start.run_method("focus")  # since the button that had it is gone
