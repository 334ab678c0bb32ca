"""The page around the views: header, tabs, undo, and what stands in the way of the scenario."""

import importlib
from pathlib import Path

from nicegui import events, ui

from wsnsim._core.format import listed
from wsnsim.api.editing import upgrade_of
from wsnsim.app.jobs import Jobs
from wsnsim.app.project import Project
from wsnsim.app.views import start
from wsnsim.app.widgets import empty_state, icon_button
from wsnsim.app.workspace import Workspace

TABS = ("site", "nodes", "settings", "plan", "run", "map")
"""Each is a module or package in `views/` that has `build(workspace)`."""

_VIEWS = {name: importlib.import_module(f"wsnsim.app.views.{name}") for name in TABS}
_COLOURS = Path(__file__).parents[1] / "plotting" / "html" / "styles" / "colours.css"
_STYLES = Path(__file__).with_name("static") / "app.css"
_JOBS_PERIOD = 1.0
"""Seconds between looks at which jobs are under way."""


def build_page(project: Project, jobs: Jobs, tab: str) -> None:
    """Build the page for one tab of the browser."""
    project.check_disk()
    if project.changed_on_disk:  # a fresh page shows the version on disk from the start
        project.acknowledge()
    ui.add_css(_COLOURS)
    ui.add_css(_STYLES)
    ui.button.default_props("no-caps unelevated")
    Shell(project, jobs, tab if tab in TABS else TABS[0])


class Shell:
    """One open page. It builds each view when it is first shown, and keeps it up to date."""

    def __init__(self, project: Project, jobs: Jobs, tab: str) -> None:
        self._project, self._jobs = project, jobs
        self._views: dict[str, tuple[ui.column, Workspace]] = {}
        self._own = Workspace(project, jobs, self._show_tab)
        self._build_header(tab)
        self._banners = ui.column().classes("w-full gap-2 banners")
        self._main = ui.element("div").classes("w-full")
        self._stand_in = ui.column().classes("w-full")
        self._standing_in: object = None
        ui.keyboard(self._on_key, repeating=False, ignore=["input", "select", "textarea"])
        self._own.on_change(self._update)
        self._follow_while_connected()
        self._update()
        self._remember_tab()

    def _follow_while_connected(self) -> None:
        """A page that was closed or reloaded is kept for a while, and must do no work meanwhile."""
        client, listeners = ui.context.client, self._project.listeners

        def follow() -> None:
            self._own.update(visible=client.has_socket_connection)

        def follow_connection() -> None:
            follow()
            for panel, workspace in self._views.values():
                workspace.update(visible=panel.visible and client.has_socket_connection)

        listeners.append(follow)
        client.on_connect(follow_connection)
        client.on_disconnect(follow_connection)
        client.on_delete(lambda: listeners.remove(follow))

    def _build_header(self, tab: str) -> None:
        with ui.header(wrap=False).classes("items-center"):
            ui.label("wsnsim").classes("brand")
            with ui.tabs().props("no-caps dense align=justify") as self._tabs:
                for name in TABS:
                    ui.tab(name, name.capitalize())
            self._tabs.value = tab
            self._tabs.on_value_change(self._on_tab)
            ui.space()
            self._busy = ui.row().classes("no-wrap gap-1")
            self._under_way: list[str] = []
            ui.timer(_JOBS_PERIOD, self._show_jobs)
            ui.label(f"{self._project.folder.name}/{self._project.path.name}").classes("soft file")
            self._undo = icon_button("undo", "Undo (Ctrl+Z)", lambda: self._step(back=True))
            self._redo = icon_button("redo", "Redo (Ctrl+Shift+Z)", lambda: self._step(back=False))
            self._restart = ui.button("Start over", on_click=self._start_over, color=None)
            self._restart.props("flat no-wrap").tooltip("Keep this site aside, and begin another")

    def _show_jobs(self) -> None:
        """Show on every tab that work is under way on another."""
        names = [name for name in self._jobs.running() if name not in (self._tabs.value, "build")]
        if names != self._under_way:
            self._under_way = names
            with self._busy.clear():
                for name in names:
                    ui.spinner(size="sm")
                    ui.label(f"A {name} is under way").classes("soft whitespace-nowrap mr-4")

    def _start_over(self) -> None:
        with self._own.reporting():
            earlier = self._project.relative(self._project.start_over())
            self._show_tab(TABS[0])
            ui.notify(f"The site that you had is kept in {earlier}. Undo brings it back.")

    def _show_tab(self, name: str) -> None:
        self._tabs.value = name

    def _on_tab(self) -> None:
        self._update()
        self._remember_tab()

    def _remember_tab(self) -> None:
        """Let a reload come back to this tab. This also takes the token out of the address."""
        ui.navigate.history.replace(f"/?tab={self._tabs.value}")

    def _on_key(self, event: events.KeyEventArguments) -> None:
        key, held = event.key.name.lower(), event.modifiers
        if event.action.keydown and (held.ctrl or held.meta) and key in ("z", "y"):
            self._step(back=key == "z" and not held.shift)

    def _step(self, *, back: bool) -> None:
        with self._own.reporting():
            self._project.undo() if back else self._project.redo()

    def _update(self) -> None:
        project, tab = self._project, str(self._tabs.value)
        self._undo.enabled, self._redo.enabled = project.can_undo, project.can_redo
        self._restart.visible = project.exists
        self._show_banners()
        if not project.exists:  # the next site must not inherit this one's zoom and choices
            for name in self._views.keys() - {"map"}:
                self._views.pop(name)[0].delete()
        is_ready = {"map": True, "settings": project.keys is not None}.get(tab, project.scenario)
        if is_ready and tab not in self._views:
            with self._main, ui.column().classes(f"w-full view-{tab}") as panel:
                self._views[tab] = panel, Workspace(project, self._jobs, self._show_tab)
                _VIEWS[tab].build(self._views[tab][1])
        for name, (panel, workspace) in self._views.items():
            panel.visible = bool(is_ready) and name == tab
            workspace.update(visible=panel.visible)
        self._show_stand_in(None if is_ready else "fault" if project.exists else "start")

    def _show_stand_in(self, kind: str | None) -> None:
        if kind == self._standing_in:
            return
        self._standing_in = kind
        with self._stand_in.clear():
            if kind == "start":
                start.build(self._own)
            elif kind == "fault":
                empty_state(
                    "This tab needs a scenario that works",
                    "The message above says what to do. The tab comes back once that is done.",
                )

    def _show_banners(self) -> None:
        project = self._project
        with self._banners.clear():
            if project.changed_on_disk:
                with _banner(
                    f"{listed(project.changed_on_disk)} changed on disk, and the page now shows "
                    "that version. Undo brings back the one before."
                ):
                    ui.button("OK", on_click=project.acknowledge).props("flat")
            if kind := project.code_to_allow:
                with _banner(
                    f"This scenario has its own protocol, {kind}. That is Python code, which could "
                    "do anything on this computer that you can. Allow it only if you trust its "
                    "author.",
                    "warning",
                ):
                    ui.button("Allow this code", on_click=lambda: project.allow_code(kind))
            elif project.problem:
                where = "a text editor" if project.keys is None else "Settings or a text editor"
                with _banner(
                    f"{project.path.name} has a fault, which you can mend in {where}. "
                    f"{self._own.words(project.problem)}",
                    "error",
                ):
                    ui.button("Check again", on_click=lambda: project.reload()).props("flat")
            elif project.scenario and upgrade_of(project.scenario, project.keys or {}):
                with _banner(
                    f"{project.path.name} is in an earlier format. It works as it is, and keeps "
                    "the old defaults for radio and energy. Updating writes those into the file, "
                    "so that you can see them, and changes no result."
                ):
                    ui.button("Update the file", on_click=self._upgrade).props("flat")

    def _upgrade(self) -> None:
        project = self._project
        with self._own.reporting():
            if project.scenario:
                project.change(upgrade_of(project.scenario, project.keys or {}))


def _banner(text: str, kind: str = "note") -> ui.row:
    with ui.row().classes(f"notice {kind} items-center no-wrap").props("role=alert") as row:
        ui.label(text).classes("grow")
    return row
