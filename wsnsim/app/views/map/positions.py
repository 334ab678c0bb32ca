"""The second step of a study: which logger is where."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from nicegui import ui

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, with_degree_signs
from wsnsim.api.sketching import Sketch
from wsnsim.api.starting import SIDE_SUFFIXES
from wsnsim.api.studying import Logger, outline_of
from wsnsim.app.forms.number_input import NumberInput
from wsnsim.app.site_map import SiteMap
from wsnsim.app.views.map.options import Options
from wsnsim.app.views.map.state import SITE_OUTLINE, StudyState, is_on_site
from wsnsim.app.views.site.backdrop import show_backdrop
from wsnsim.app.widgets import Messages, heading, table, upload
from wsnsim.app.workspace import Workspace

_COLUMNS = {"name": "Logger", "place": "Position (m)", "range": "Range", "readings": "Readings"}
_OPTIONS = {
    **{
        f"node_columns.{role}": (f"{label} column", "a heading or a number")
        for role, label in {"id": "Id", "x": "x", "y": "y", "z": "z"}.items()
    },
    "node_columns.lon": ("Longitude column", "in place of x"),
    "node_columns.lat": ("Latitude column", "in place of y"),
    "crs": ("Map system", "EPSG:32632, or metres"),
    "nodes": ("Positions file", "none"),
    "outline": ("Outline file", "plan.dxf#WALLS picks a layer"),
}
_NO_OUTLINE = (
    "The study has no outline, so it maps the space around the loggers. To place them on a picture "
    "of the floor, start a site from it in the Site tab, and use its outline here."
)


class PositionsCard:
    """Lists the loggers beside a map, on which the one that is picked can be placed."""

    def __init__(self, workspace: Workspace, state: StudyState) -> None:
        self._workspace, self._project, self._state = workspace, workspace.project, state
        self._picked: str | None = None
        self._typed_for: object = None
        self._walls: object = None
        with ui.column().classes("card w-full gap-2") as self._card:
            with ui.row().classes("w-full items-center"):
                heading("2. Positions")
                self._status = ui.label().classes("soft").props("role=status")
            self._add_sources()
            with ui.row().classes("w-full items-stretch"):
                with ui.column().classes("gap-2 w-[36rem] max-w-full"):
                    self._table = table(_COLUMNS, "name", selection="single").classes("h-72")
                    self._table.on_select(
                        lambda it: self._pick([row["name"] for row in it.selection])
                    )
                    self._table.on(
                        "rowClick", lambda it: self._pick([it.args[1]["name"]]), [[], None]
                    )
                    self._add_editor()
                with ui.element().classes("grow basis-96 min-w-0"):
                    self._map = SiteMap(
                        "The loggers' positions",
                        names=True,
                        on_pick=self._pick_position,
                        on_place=lambda point: self._place(point[:2]),
                    )
            # What comes and goes stands below the map, which would else move under the pointer.
            self._no_outline = ui.label(_NO_OUTLINE).classes("soft")
            self._messages = Messages(workspace)
            self._fold = ui.expansion("If the positions or the outline are read wrongly")
            with self._fold.props("dense").classes("w-full"):
                self._options = Options(workspace, state, _OPTIONS)
        workspace.on_show(self._read_walls)
        ui.timer(0, self._read_walls, once=True)

    def _add_sources(self) -> None:
        with ui.element().classes("cards items-center"):
            for argument, label in {
                "nodes": "A file of positions, if you have one",
                "outline": "The site's outline, if you have one",
            }.items():
                upload(self._workspace, label, partial(self._take, argument), multiple=True)
            self._use_site = ui.button("Use the outline drawn in Site", on_click=self._take_site)
            self._use_site.props("outline")

    def _add_editor(self) -> None:
        with ui.column().classes("w-full gap-2") as self._editor:
            self._advice = ui.label().classes("font-medium wrap-anywhere")
            with ui.row().classes("no-wrap gap-2 items-center"):
                self._point = [NumberInput(f"{axis} (m)") for axis in "xyz"]
                for field in self._point:
                    field.on("keydown.enter", self._place_typed)
                ui.button("Place", on_click=self._place_typed).classes("flex-none")
            self._listed = ui.select([], label="Or a listed position that has no logger")
            self._listed.props("dense outlined").classes("w-full").on_value_change(self._assign)
            with ui.row().classes("items-center") as self._of_placed:
                self._excluded = ui.checkbox("Leave it out of the study", on_change=self._exclude)
                ui.button("Take it off the plan", on_click=self._unplace).props("flat dense")

    @property
    def _loggers(self) -> dict[str, Logger]:
        """By name. One that has just been placed has its position before the log is read again."""
        found, placement = self._state.inspection, self._state.placement

        def position(logger: Logger) -> str:
            names = (logger.position, logger.name) if placement else ()
            return next((it for it in names if placement and placement.point_of(it)), "")

        return (
            {it.name: it._replace(position=position(it)) for it in found.loggers} if found else {}
        )

    def show(self) -> None:
        """Bring the card up to date."""
        state, placement, loggers = self._state, self._state.placement, self._loggers
        self._card.visible = bool(state.draft.log or state.draft.nodes or state.draft.outline)
        unplaced = [name for name, each in loggers.items() if not each.position]
        if self._picked not in loggers:
            self._picked = next(iter(unplaced), None)
        self._status.text = (
            f"{len(loggers) - len(unplaced)} of {counted(len(loggers), 'logger')} placed"
            + (f", in {state.draft.nodes}" if state.draft.nodes else "")
        )
        said = (placement.warnings, placement.notes) if placement else ()
        self._messages.show(state.site_error, *said)
        self._fold.value = self._fold.value or bool(state.site_error)
        self._options.show()
        self._table.rows = [self._row(each) for each in loggers.values()]
        self._table.selected = [row for row in self._table.rows if row["name"] == self._picked]
        on_site = is_on_site(state.draft)
        self._no_outline.visible = not state.draft.outline
        self._use_site.visible = self._project.scenario is not None
        show_backdrop(self._project, self._map) if on_site else self._map.show_backdrop(None)
        self._map.visible = placement is not None
        if placement:
            layers = placement.map_layers([each.position for each in loggers.values()])
            self._map.show(replace(layers, walls=self._walls if on_site else None))
        self._show_editor(loggers)

    def _row(self, logger: Logger) -> dict[str, str]:
        state = self._state
        point = state.placement.point_of(logger.position) if state.placement else None
        place = ", ".join(f"{round(each, 2):.10g}" for each in point) if point else "not placed"
        if point and logger.position != logger.name:
            place = f"{logger.position} (by {logger.by}): {place}"
        unit = with_degree_signs(state.inspection.unit) if state.inspection else ""
        return {
            "name": logger.name,
            "readings": f"{logger.readings:,}",
            "range": f"{logger.low:.1f} to {logger.high:.1f} {unit}" if logger.readings else "",
            "place": "left out" if logger.position in state.draft.exclude else place,
        }

    def _show_editor(self, loggers: dict[str, Logger]) -> None:
        logger, placement = loggers.get(self._picked or ""), self._state.placement
        self._editor.visible = bool(logger and placement)
        self._map.select(logger.position or None if logger else None)
        if not (logger and placement):
            return
        point = placement.point_of(logger.position) or []
        verb = "move" if point else "place"
        self._advice.text = f"Click the map to {verb} {logger.name}, or type where it is."
        if self._typed_for != (logger.name, point):
            self._typed_for = logger.name, point
            for field, value in zip(self._point, [*point, None, None, None], strict=False):
                field.number = value and round(value, 3)
        taken = {each.position for each in loggers.values()}
        free = [str(each) for each in placement.nodes.ids if str(each) not in taken]
        self._listed.set_options(free, value=None)
        self._listed.visible, self._of_placed.visible = bool(free and not point), bool(point)
        self._excluded.value = logger.position in self._state.draft.exclude

    def _pick(self, names: Sequence[str]) -> None:
        self._picked = names[0] if names else None
        self.show()

    def _pick_position(self, position: object) -> None:
        if names := [it.name for it in self._loggers.values() if it.position == str(position)]:
            self._pick(names)

    def _place(self, point: Sequence[float]) -> None:
        """Place the picked logger, and go on to the next that has no position."""
        if not (logger := self._loggers.get(self._picked or "")):
            ui.notify("Pick a logger in the list first.")
            return
        with self._workspace.reporting():
            self._state.place(lambda it: it.with_point(logger.position or logger.name, point))
            self._pick_next(logger)

    def _place_typed(self) -> None:
        with self._workspace.reporting():
            x, y, z = (field.read() for field in self._point)
            if x is None or y is None:
                raise InputError("a position needs both x and y; type them, or click the map")
            self._place([x, y] if z is None else [x, y, z])
            self._point[0].run_method("focus")

    def _assign(self) -> None:
        if (logger := self._loggers.get(self._picked or "")) and (listed := self._listed.value):
            with self._workspace.reporting():
                self._state.place(lambda it: it.with_id(listed, logger.name))
                self._pick_next(logger)

    def _pick_next(self, placed: Logger) -> None:
        if not placed.position:
            rest = (it.name for it in self._loggers.values() if not it.position and it != placed)
            self._pick([*rest])

    def _unplace(self) -> None:
        if logger := self._loggers.get(self._picked or ""):
            rest = [each for each in self._state.draft.exclude if each != logger.position]
            with self._workspace.reporting():
                self._state.place(lambda it: it.without(logger.position), exclude=rest)

    def _exclude(self) -> None:
        logger, excluded = self._loggers.get(self._picked or ""), self._state.draft.exclude
        if logger and self._excluded.value != (logger.position in excluded):
            with self._workspace.reporting():
                self._state.change(exclude=sorted({*excluded} ^ {logger.position}))

    def _take(self, argument: str, files: dict[str, bytes]) -> None:
        main = [name for name in files if Path(name).suffix.lower() not in SIDE_SUFFIXES]
        if len(main) != 1:
            raise InputError("give one file here; only a shapefile comes with others")
        stored = self._project.store_all({main[0]: files[main[0]]} | files)[0]
        self._state.replace(argument, stored)

    async def _take_site(self) -> None:
        with self._workspace.reporting():
            if scenario := self._project.scenario:
                sketch = await asyncio.to_thread(Sketch.of, scenario)
                text, crs = outline_of(sketch)
                self._walls = sketch.ground.walls
                self._state.replace("outline", self._project.store(SITE_OUTLINE, text), crs)

    async def _read_walls(self) -> None:
        """Take the walls of the project's site, which help to find a place on its outline."""
        try:
            scenario = self._project.scenario
            self._walls = scenario and (await asyncio.to_thread(Sketch.of, scenario)).ground.walls
        except InputError:  # which the Site tab shows
            self._walls = None
        self.show()
