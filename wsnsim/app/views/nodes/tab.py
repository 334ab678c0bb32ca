"""The tab's map and gestures. Each gesture that ends is one change to the project."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from nicegui import ui

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError, WsnsimError
from wsnsim._core.format import round_down, round_up
from wsnsim.api import sketching
from wsnsim.api.sketching import PINNED, Nodes, Sketch
from wsnsim.app.site_map import NodeMap, Point, usual_step
from wsnsim.app.site_map.controls import MapTab, fill, number_field, tool_bar
from wsnsim.app.views.nodes.follower import Follower
from wsnsim.app.views.nodes.panels import Figures, NodeCard, NodeTable
from wsnsim.app.views.site.backdrop import show_backdrop
from wsnsim.app.workspace import Workspace
from wsnsim.results.layers import Scale

_TOOLS = {"move": "Move", "sensor": "Add sensors", "relay": "Add relays", "base": "Add bases"}
_TO_MOVE = "Drag a node, or click it to see its links."
_TO_ADD = "Click the map to add one."
_PANELS_DELAY = 0.25
"""Seconds by which the node's card and the table follow an edit, as they would hold up the map."""


class NodesTab:
    """Shows the project's nodes as they are stored, or as they would be if a drag ended now."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._project = workspace, workspace.project
        self._follower = Follower(self._draw)
        self._sketch: Sketch | None = None
        self._nodes = self._shown = Nodes(())
        self._picked: NodeId | None = None
        self._scale: Scale | None = None
        self._panels_due: asyncio.TimerHandle | None = None
        self._revision = -1
        """That of the project whose nodes these are."""
        self._height: list[float] = []
        """That of new nodes, in a list that is empty on a flat site."""
        self._tab = MapTab(workspace, "There are no nodes to show")
        with self._tab.body:
            with ui.row().classes("tools"):
                self._tool = tool_bar(_TOOLS, self._take_tool)
                self._height_field = number_field("At height (m)", self._set_height).classes("w-28")
                self._hint = ui.label(_TO_MOVE).classes("soft")
            self._map = NodeMap(
                on_drag=self._drag,
                on_move=self._move,
                on_nudge=self._nudge,
                on_remove=self._remove,
                on_pin=self._toggle_pin,
                on_pick=self._pick,
                on_place=self._add,
                on_layer=self._take_layer,
            ).on("leave", lambda: self._tool.set_value("move"))
            with ui.column().classes("side"):
                self._figures = Figures(workspace)
                self._card = NodeCard(self._change, self._remove)
                self._table = NodeTable(workspace, self._find, self._pin, self._remove_unpinned)
        self._show_tool()
        workspace.on_change(self._load)
        ui.timer(0, self._load, once=True)

    async def _load(self) -> None:
        revision, scenario = self._project.revision, self._project.scenario
        if revision == self._revision or not scenario:
            return
        try:
            sketch = await asyncio.to_thread(Sketch.of, scenario)
            nodes, fault = await asyncio.to_thread(sketching.read_nodes, sketch), None
        except WsnsimError as error:
            fault = error
        if revision != self._project.revision:
            return
        self._tab.show_fault(fault)
        if not fault:
            if self._sketch and sketch.ground.outline != self._sketch.ground.outline:
                self._follower.outlook = None
            self._sketch, self._revision = sketch, revision
            self._map.props["grid"] = usual_step(sketch.extent)
            show_backdrop(self._project, self._map)
            self._follower.start_over(scenario, nodes)
            self._show(nodes)
            if len(self._height) != len(self._map.height):
                self._height = self._map.height
            self._show_tool()

    def _take_tool(self) -> None:
        self._show_tool()
        self._map.focus()

    def _show_tool(self) -> None:
        self._map.props["placeable"] = is_adding = self._tool.value != "move"
        self._hint.text = _TO_ADD if is_adding else _TO_MOVE
        self._height_field.visible = is_adding and bool(self._height)
        fill(self._height_field, next(iter(self._height), None))

    def _take_layer(self, _: int) -> None:
        self._set_height(*self._map.height)

    def _set_height(self, height: float) -> None:
        self._height = [height]
        self._show_tool()

    def _show(self, nodes: Nodes) -> None:
        self._nodes = self._shown = nodes
        self._draw()
        self._pick(self._picked, _PANELS_DELAY)

    def _draw(self) -> None:
        """Show the present nodes on the latest outlook, whose links may be of other nodes."""
        if not self._sketch or self._map.is_deleted:
            return
        follower, nodes = self._follower, sketching.with_symbols(self._shown)
        layers, margins = self._sketch.ground, None
        if outlook := follower.outlook:
            self._scale = _steady(self._scale, outlook.layers.scale)
            layers, margins = replace(outlook.layers, scale=self._scale), outlook.margins
            if not layers.nodes or layers.nodes.ids != nodes.ids:
                layers, margins = replace(layers, links=None), None
        self._map.show(replace(layers, nodes=nodes), margins)
        self._map.props["aria-busy"] = str(follower.is_behind).lower()
        self._figures.show(outlook, follower.fault, follower.warnings)

    def _pick(self, node: NodeId | None, delay: float = 0.0) -> None:
        self._picked = node if node is not None and node in self._nodes else None
        self._map.select(self._picked)
        if self._panels_due:
            self._panels_due.cancel()
        self._panels_due = asyncio.get_running_loop().call_later(delay, self._show_panels)

    def _show_panels(self) -> None:
        if self._sketch and not self._map.is_deleted:
            self._card.show(self._nodes, self._picked, self._sketch.inputs.projection)
            self._table.show(self._nodes, self._picked)

    def _find(self, node: NodeId) -> None:
        self._pick(node)
        self._map.run_method("focus", str(node))

    def _edit(self, change: Callable[[Sketch], Nodes]) -> None:
        """Store the changed nodes, or say why not and put back those that are stored."""
        nodes, sketch, project = self._nodes, self._sketch, self._project
        if not sketch or self._revision != project.revision:  # other nodes are about to be shown
            return
        with self._workspace.reporting():
            changed = sketching.with_a_base(sketch, change(sketch))
            project.change(*sketching.store_nodes(sketch, changed))
            nodes, self._revision = changed, project.revision
            self._sketch = sketch.with_nodes(project.scenario or sketch.scenario, changed)
        self._follower.follow(nodes, project.scenario)
        self._show(nodes)

    def _moved(self, sketch: Sketch, node: NodeId, **changes: Any) -> Nodes:
        if "point" in changes:
            sketching.require_on_site(sketch, changes["point"])
        return sketching.change_node(self._nodes, node, **changes)

    def _change(self, node: NodeId, **changes: Any) -> None:
        if node in self._nodes:
            self._edit(lambda sketch: self._moved(sketch, node, **changes))

    def _position(self, node: NodeId) -> list[float]:
        return list(self._nodes.positions[self._nodes.row(node)].tolist())

    def _drag(self, node: NodeId, point: Point) -> None:
        if self._sketch and node in self._nodes:
            with suppress(InputError):  # it may yet come back onto the site
                point = sketching.onto_site(self._sketch, (*point, *self._position(node)[2:]))
                self._shown = self._moved(self._sketch, node, point=point)
                self._follower.follow(self._shown)

    def _move(self, node: NodeId, point: Point) -> None:
        if self._sketch and node in self._nodes:
            point = (*point, *self._position(node)[len(point) :])
            self._change(node, point=sketching.onto_site(self._sketch, point))

    def _nudge(self, node: NodeId, step: Point) -> None:
        if node in self._nodes:
            pairs = zip(self._position(node), [*step, 0], strict=False)
            self._move(node, tuple(round(at + way, 3) if way else at for at, way in pairs))

    def _add(self, point: Point) -> None:
        def add(sketch: Sketch) -> Nodes:
            place = sketching.onto_site(sketch, (*point[:2], *self._height))
            sketching.require_on_site(sketch, place)
            nodes = sketching.add_node(self._nodes, place, self._tool.value)
            self._picked = nodes.ids[-1]
            return nodes

        if self._tool.value != "move":
            self._edit(add)

    def _remove(self, node: NodeId) -> None:
        if node in self._nodes:
            self._edit(lambda sketch: sketching.remove_nodes(sketch, self._nodes, [node]))

    def _remove_unpinned(self) -> None:
        unpinned = self._nodes.take(~self._nodes.values[PINNED]).ids
        self._edit(lambda sketch: sketching.remove_nodes(sketch, self._nodes, unpinned))

    def _toggle_pin(self, node: NodeId) -> None:
        if node in self._nodes:
            self._pin({str(node): not self._nodes.values[PINNED][self._nodes.row(node)]})

    def _pin(self, pins: dict[str, bool]) -> None:
        old = zip(self._nodes.ids, self._nodes.values[PINNED], strict=True)
        pinned = np.array([pins.get(str(name), was) for name, was in old])
        self._edit(lambda _: self._nodes.with_values(**{PINNED: pinned}))


def _steady(old: Scale | None, new: Scale) -> Scale:
    """Keep a scale while it suits the map, so that a colour means the same after a move."""
    if old and old.unit == new.unit:
        slack = (old.high - old.low) / 3
        if -slack / 4 <= new.low - old.low <= slack and -slack / 4 <= old.high - new.high <= slack:
            return old
    return new._replace(low=round_down(new.low, 2), high=round_up(new.high, 2))
