"""The start screen, for a folder that has no scenario yet."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from wsnsim._core.errors import InputError
from wsnsim._core.format import listed
from wsnsim.api.opening import scenarios
from wsnsim.api.starting import LOG, ROLES, bundled_project, fit_to_site, new_scenario, place_beside
from wsnsim.app.files import PICTURES
from wsnsim.app.folder import plain_name
from wsnsim.app.forms.number_input import NumberInput
from wsnsim.app.views.map.state import StudyState, guess_roles
from wsnsim.app.views.site import adopt_picture, read_picture
from wsnsim.app.widgets import heading, notice, upload
from wsnsim.app.workspace import Workspace

_LEFT_OUT = "left out"
_MEANINGS = {
    "floor plan": "A floor plan: outline and walls",
    "outline": "The outline",
    "walls": "Walls",
    "positions": "The nodes' positions",
    "temperatures": "A raster of temperatures",
    LOG: "A logger's readings, to map",
    _LEFT_OUT: "Leave it out",
}
_LAYERED = (".dxf", ".gpkg", ".kml", ".kmz", ".gpx", ".zip")


def build(workspace: Workspace) -> None:
    """Build the screen."""
    _StartScreen(workspace)


class _StartScreen:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._project = workspace, workspace.project
        with ui.column().classes("w-full max-w-5xl mx-auto"):
            ui.label("Start a site").classes("title").props("role=heading aria-level=1")
            with ui.row().classes("items-baseline gap-1 soft"):
                ui.label("Choose one way to begin. To map temperatures that you have logged,")
                link = ui.button("go to Map", on_click=lambda: workspace.show_tab("map"))
                link.props("flat dense")
            with ui.element().classes("cards"):
                self._picture_card()
                self._files_card()
                self._rectangle_card()
            self._roles = ui.column().classes("w-full")
            self._examples_card()

    def _picture_card(self) -> None:
        with ui.column().classes("card"):
            heading("From a picture of the floor")
            ui.label("You give its scale by two points, and draw over it.").classes("soft grow")
            accept = ",".join(PICTURES)
            upload(self._workspace, "Drop or choose a picture", self._take_picture, accept=accept)

    def _files_card(self) -> None:
        with ui.column().classes("card"):
            heading("From your files")
            ui.label(
                "A scenario, a table of positions, a raster, loggers' files, or a plan as DXF, "
                "GeoJSON, GeoPackage, KML, shapefile or WKT."
            ).classes("soft grow")
            upload(self._workspace, "Drop or choose files", self._take_files, multiple=True)

    def _rectangle_card(self) -> None:
        with ui.column().classes("card"):
            heading("From a rectangle")
            with ui.row().classes("no-wrap grow"):
                width = NumberInput("Width", 30).props("suffix=m")
                depth = NumberInput("Depth", 20).props("suffix=m")
            ui.button("Start drawing", on_click=lambda: self._rectangle(width.number, depth.number))

    def _examples_card(self) -> None:
        with ui.column().classes("card w-full gap-1"):
            heading("From an example")
            for name, description in scenarios().items():
                with ui.element("button").classes("example") as button:
                    ui.label(name).classes("name")
                    ui.label(description).classes("soft")
                button.on("click", partial(self._example, name), [])

    def _example(self, name: str) -> None:
        with self._workspace.reporting():
            text, files = bundled_project(name)
            for stored in self._project.store_all(files, name):
                text = text.replace(
                    f'"{name}/{Path(stored).name}"'.encode(), f'"{stored}"'.encode()
                )
            self._begin(text)

    async def _rectangle(self, width: float | None, depth: float | None) -> None:
        with self._workspace.reporting():
            if not (width and depth and min(width, depth) > 0):
                raise InputError("a rectangle needs a size; give its width and depth in metres")
            await self._fit_and_begin({"site.width": width, "site.height": depth})

    async def _take_picture(self, files: dict[str, bytes]) -> None:
        (content,) = files.values()
        picture = await asyncio.to_thread(read_picture, content)
        width, depth = 30.0, round(30 * picture.aspect, 2)
        await self._fit_and_begin({"site.width": width, "site.height": depth})
        adopt_picture(self._project, picture, (0, 0, width, depth))
        self._workspace.show_tab("site")

    async def _take_files(self, files: dict[str, bytes]) -> None:
        suffixes = {name: Path(name).suffix.lower() for name in files}
        if len(files) == 1 and set(suffixes.values()) <= set(PICTURES):
            await self._take_picture(files)
        elif written := [name for name in files if suffixes[name] == ".toml"]:
            self._take_scenario(written, files)
        else:
            roles = await guess_roles(self._workspace, self._project.store_all(files))
            if not any(roles.values()):
                raise InputError(
                    f"{listed(list(files))} must come with a .shp file; give all at once"
                )
            self._ask_roles({name: role for name, role in roles.items() if role})

    def _take_scenario(self, written: list[str], files: dict[str, bytes]) -> None:
        """Take a scenario as it is, with the files that are to lie beside it."""
        if len(written) > 1:
            raise InputError(f"{listed(written)} are all scenarios; give one of them")
        others = {plain_name(name): files[name] for name in files if name not in written}
        places = place_beside(self._project.path, files[written[0]], list(others))
        beside = {places[name]: content for name, content in others.items()}
        for name, content in beside.items():
            if self._project.read(name) not in (None, content):
                raise InputError(f"the folder has another {name} already; move that away first")
        self._begin(files[written[0]], beside)

    def _ask_roles(self, guesses: dict[str, str]) -> None:
        """Let the user confirm what each file is."""
        choices: dict[str, tuple[ui.select, ui.input]] = {}
        with self._roles.clear(), ui.column().classes("card w-full"):
            heading("What is each file?")
            for name, guess in guesses.items():
                with ui.row().classes("items-center w-full"):
                    role = ui.select(_MEANINGS, label=Path(name).name, value=guess).classes("w-80")
                    layers = ui.input("Layers, if not the usual ones").classes("w-64")
                    layers.visible = name.lower().endswith(_LAYERED)
                choices[name] = role.props("dense outlined"), layers.props("dense outlined")
            metres = ui.checkbox("The coordinates are metres, even if they look like degrees")
            faults = ui.column().classes("w-full")

            def chosen_keys() -> dict[str, Any]:
                keys: dict[str, Any] = {"site.crs": "metres"} if metres.value else {}
                for name, (role, layers) in choices.items():
                    for key in ROLES.get(role.value, ()):
                        if key in keys:
                            raise InputError(f"two files would be {key}; leave one out")
                        keys[key] = f"{name}#{layers.value}" if layers.value else name
                return keys

            def begin_anyway() -> None:
                with self._workspace.reporting():
                    self._begin(new_scenario(self._project.path, chosen_keys()))

            async def begin() -> None:
                roles = {
                    it: role.value for it, (role, _) in choices.items() if role.value != _LEFT_OUT
                }
                if LOG in roles.values():
                    with self._workspace.reporting():
                        await StudyState(self._workspace).adopt(roles)
                        self._workspace.show_tab("map")
                    return
                try:
                    await self._fit_and_begin(chosen_keys())
                except InputError as error:
                    with faults.clear():
                        notice(self._workspace.words(error), "error")
                        anyway = ui.button("Start anyway, and mend it in Settings")
                        anyway.props("outline").on_click(begin_anyway)

            ui.button("Start with these files", on_click=begin)

    async def _fit_and_begin(self, keys: dict[str, Any]) -> None:
        path = self._project.path
        self._begin(await asyncio.to_thread(fit_to_site, path, new_scenario(path, keys)))

    def _begin(self, content: bytes, beside: dict[str, bytes] | None = None) -> None:
        if self._project.exists:
            raise InputError("this folder has a scenario by now; choose Start over to replace it")
        self._project.write({**(beside or {}), self._project.path.name: content})
