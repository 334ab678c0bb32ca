"""The tab's map and tools. Each shape that is drawn or changed is one change to the project."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from nicegui import ui

from wsnsim._core.errors import InputError, WsnsimError
from wsnsim.api import sketching
from wsnsim.api.editing import Scenario
from wsnsim.api.sketching import Shape, Sketch
from wsnsim.app.site_map import ShapeMap, usual_step
from wsnsim.app.site_map.controls import MapTab, tool_bar
from wsnsim.app.views.site.backdrop import Backdrop
from wsnsim.app.views.site.panel import ShapePanel
from wsnsim.app.widgets import notice
from wsnsim.app.workspace import Workspace
from wsnsim.results.layers import MapLayers


class _Tool(NamedTuple):
    label: str
    draws: str | None
    hint: str


_CORNERS = "Click each corner, and the last one twice. Two corners make a rectangle."
_TOOLS = {
    "select": _Tool("Select", None, "Click a shape to change it, or choose a tool to draw one."),
    "outline": _Tool("Outline", "area", f"{_CORNERS} It replaces the present outline."),
    "wall": _Tool(
        "Wall", "line", "Click each corner, and the last one twice. You may type a length."
    ),
    "rack": _Tool(
        "Rack", "segment", "Click both ends. A rack weakens signals, and can hold nodes."
    ),
    "heater": _Tool("Heater", "point", "Click where it stands."),
    "door": _Tool("Door", "point", "Click where it is. It lets in cold air while it is open."),
    "zone": _Tool("Zone", "area", f"{_CORNERS} A plan gives its errors more weight."),
    "barred": _Tool("Barred area", "area", f"{_CORNERS} A plan puts no node there."),
}
_TO_SCALE = "Click two points of the picture whose distance you know."
_NAMES = {"warm": "heat source", "cold": "cold source", "barred": "barred area"}


class _Site(NamedTuple):
    sketch: Sketch
    shapes: list[Shape]
    ground: MapLayers


def _read(scenario: Scenario) -> _Site:
    sketch = Sketch.of(scenario)
    mounts = sketching.fixed_mounts(sketch)
    listed = sketch.inputs.nodes  # which stay where they are, as a layout that is drawn does not
    markers = {"sensor position": listed.positions[:, :2]} if listed else {}
    ground = replace(sketch.ground, grid=None, walls=None, mounts=mounts, markers=markers)
    return _Site(sketch, sketching.read_shapes(sketch), ground)


class SiteTab:
    """Shows the project's shapes, one of which may be chosen."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._project = workspace, workspace.project
        self._site: _Site | None = None
        self._chosen: int | None = 0
        self._revision, self._turns, self._is_scaling = -1, asyncio.Lock(), False
        self._tab = MapTab(workspace, "There is no site to draw")
        with self._tab.body:
            with ui.row().classes("tools"):
                self._tool = tool_bar({k: it.label for k, it in _TOOLS.items()}, self._take_tool)
                ui.space()
                self._grid = ui.select({0: "No snapping"}, value=0, on_change=self._show_tool)
                self._grid.props("dense borderless options-dense aria-label=Snapping")
                self._hint = ui.label(_TOOLS["select"].hint).classes("soft w-full")
            self._map = ShapeMap(
                on_choose=self._choose,
                on_reshape=lambda k, paths: self._change(k, lambda it: it.with_paths(paths)),
                on_draw=self._draw,
                on_shift=lambda step: self._change(None, lambda it: it.shifted(step)),
                on_copy=self._copy,
                on_erase=self._erase,
            ).on("leave", self._leave)
            with ui.column().classes("side"):
                self._warnings = ui.column().classes("w-full gap-1 empty:hidden")
                self._panel = ShapePanel(self._choose, self._change, self._copy, self._erase)
                self._backdrop = Backdrop(
                    workspace, self._map, self._start_scaling, self._start_tracing
                )
        workspace.on_change(self._load)
        ui.timer(0, self._load, once=True)

    async def _load(self) -> None:
        async with self._turns:
            self._backdrop.show()
            revision, scenario = self._project.revision, self._project.scenario
            if revision == self._revision or not scenario:
                return
            try:
                self._show(await asyncio.to_thread(_read, scenario), revision)
                self._tab.show_fault(None)
            except WsnsimError as error:
                self._tab.show_fault(error)

    def _show(self, site: _Site, revision: int) -> None:
        self._site, self._revision = site, revision
        step, kinds = usual_step(site.sketch.extent), [self._kind(it) for it in site.shapes]
        grids = {float(f"{step * k:g}"): f"Snap to {step * k:g} m" for k in (0.2, 1, 2, 10)}
        is_kept = len(self._grid.options) > 1 and self._grid.value in (0, *grids)
        self._grid.set_options(
            {0: "No snapping"} | grids, value=self._grid.value if is_kept else step
        )
        labels = _labels(site.shapes, kinds)
        self._map.show(site.ground)
        self._map.show_shapes(
            [
                {
                    "kind": kind,
                    "name": None if it.kind in ("outline", "wall") else label,
                    "paths": it.paths,
                    "closed": it.is_closed,
                }
                for kind, label, it in zip(kinds, labels, site.shapes, strict=True)
            ]
        )
        self._panel.list_shapes(site.shapes, labels, site.sketch.environment.unit)
        self._choose(self._chosen)
        with self._warnings.clear():
            for warning in site.sketch.warnings:
                notice(self._workspace.words(warning), "warning")
        self._show_tool()

    def _kind(self, shape: Shape) -> str:
        """Return what a shape is drawn as."""
        assert self._site
        if shape.kind == "source":
            return "warm" if sketching.is_warm(self._site.sketch, shape) else "cold"
        is_door = shape.feature and "door" in (shape.feature.type or "").casefold()
        return "door" if is_door else shape.kind if shape.kind != "outline" else "edge"

    def _take_tool(self) -> None:
        self._is_scaling = False
        self._show_tool()
        self._map.focus()

    def _start_scaling(self) -> None:
        self._tool.value = "select"
        self._is_scaling = True
        self._show_tool()
        self._map.focus()

    def _start_tracing(self) -> None:
        if self._site and len(self._site.shapes) == 1:  # nothing has been drawn yet
            self._tool.value = "outline"

    def _show_tool(self) -> None:
        tool, grid = _TOOLS[self._tool.value], self._grid.value or 0
        if self._is_scaling:
            tool, grid = _Tool("", "segment", _TO_SCALE), 0
        self._map.props.update(tool=tool.draws, grid=grid)
        self._hint.text = tool.hint

    def _leave(self) -> None:
        if self._tool.value == "select" and not self._is_scaling:
            self._choose(None)
        self._tool.value = "select"
        self._take_tool()

    def _choose(self, index: int | None) -> None:
        is_known = self._site and index is not None and index < len(self._site.shapes)
        self._map.props["chosen"] = self._chosen = index if is_known else None
        self._panel.show(self._chosen)

    async def _edit(self, change: Callable[[_Site], tuple[list[Shape], Shape | None]]) -> None:
        """Store the shapes that `change` returns, and choose the one that comes with them."""
        async with self._turns:
            site, project, revision = self._site, self._project, self._revision
            if not site or revision != project.revision:  # other shapes are about to be shown
                return
            with self._workspace.reporting():
                shapes, chosen = change(site)
                edit = sketching.store_shapes(site.sketch, site.shapes, shapes, project.keys or {})
                changed = await asyncio.to_thread(_read, project.trial(*edit))
                if revision != project.revision:
                    raise InputError("the scenario changed in the meantime; try again")
                project.change(*edit)
                site, revision, self._chosen = changed, project.revision, _find(chosen, changed)
            self._show(site, revision)

    async def _change(self, index: int | None, change: Callable[[Shape], Shape]) -> None:
        """Change the shape at an index, or with None the one that is chosen by then."""

        def replace_one(site: _Site) -> tuple[list[Shape], Shape | None]:
            if (k := self._chosen if index is None else index) is None or k >= len(site.shapes):
                return site.shapes, None
            changed = change(site.shapes[k])
            return [*site.shapes[:k], changed, *site.shapes[k + 1 :]], changed

        await self._edit(replace_one)

    async def _copy(self) -> None:
        def add(site: _Site) -> tuple[list[Shape], Shape]:
            copy = sketching.copy_shape(site.sketch, site.shapes, site.shapes[self._chosen or 0])
            return [*site.shapes, copy], copy

        if self._chosen is not None:
            await self._edit(add)

    async def _draw(self, points: list[list[float]]) -> None:
        tool = self._tool.value

        def add(site: _Site) -> tuple[list[Shape], Shape]:
            shape = sketching.new_shape(site.sketch, site.shapes, tool, points)
            return [shape, *site.shapes[1:]] if tool == "outline" else [*site.shapes, shape], shape

        if self._is_scaling:
            self._take_tool()
            self._backdrop.ask_distance(*points)
        elif tool != "select":
            revision = self._revision
            await self._edit(add)
            if tool == "outline" and revision != self._revision:
                self._tool.value = "select"

    async def _erase(self) -> None:
        def remove(site: _Site) -> tuple[list[Shape], None]:
            if self._chosen == 0:
                raise InputError("a site needs its outline; draw another to replace it")
            return [it for k, it in enumerate(site.shapes) if k != self._chosen], None

        await self._edit(remove)


def _find(shape: Shape | None, site: _Site) -> int | None:
    """Return the index that a shape has once it has been stored and read again."""
    found = (
        index
        for index, each in reversed(list(enumerate(site.shapes)))
        if shape and each.kind == shape.kind and each.geometry.equals(shape.geometry)
    )
    return next(found, None)


def _labels(shapes: list[Shape], kinds: list[str]) -> list[str]:
    counts, labels = Counter[str](), ["Outline"]
    for shape, kind in zip(shapes[1:], kinds[1:], strict=True):
        counts[kind] += 1
        labels.append(
            shape.keys.get("name") or f"{_NAMES.get(kind, kind).capitalize()} {counts[kind]}"
        )
    return labels
