"""The tab's parts together: starting a run, following it, and opening the stored ones."""

from contextlib import suppress
from pathlib import Path

from nicegui import run, ui

from wsnsim._core.errors import WsnsimError
from wsnsim.api.drawing import animate
from wsnsim.api.opening import load_result
from wsnsim.api.watching import NextRun, run_and_report
from wsnsim.app.history import History, name_of
from wsnsim.app.jobs import Job
from wsnsim.app.views.run.player import Earlier, Player
from wsnsim.app.views.run.what_if import WhatIf
from wsnsim.app.widgets import JobPanel, command_line, download_link, notice, report_frame
from wsnsim.app.workspace import Workspace
from wsnsim.results.result import Result
from wsnsim.results.runs.folder import ANIMATION, DATA, REPORT
from wsnsim.results.runs.frames import StoredFrames, error_curve
from wsnsim.results.runs.views import has_estimates
from wsnsim.results.runs.words import describe_run

_FORMATS = ("gif", "mp4")


def start_run(workspace: Workspace, scenario: object) -> None:
    """Start a run of a scenario, or of a plan's folder, into the project's next folder."""
    workspace.jobs.start("run", run_and_report, scenario, out=workspace.project.new_output("runs"))


class RunTab:
    """Shows the run that is under way, or else a stored one, or else the scenario at its start."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._project = workspace, workspace.project
        self._next: NextRun | None = None
        self._shown: Path | None = None
        self._followed: tuple[Job | None, Earlier] = None, None
        self._film_state: object = None
        with ui.row().classes("w-full items-center gap-3"):
            self._run = ui.button("Run", icon="play_arrow", on_click=self._start)
            self._history = History(self._project, "runs", DATA, "Shown", self._open)
            self._verdict = ui.label().classes("verdict").props("role=status")
            self._films = ui.row().classes("items-center gap-3")
        self._note = notice("")
        self._fault = notice("", "error")
        JobPanel(workspace, "run", on_update=self._follow, on_end=self._finish)
        JobPanel(workspace, "film", on_update=lambda _: self._show_films())
        self._player = Player(
            workspace, lambda node: self._what_if.pick(node), lambda at: self._what_if.place(at)
        )
        with self._player.beside:
            self._what_if: WhatIf = WhatIf(workspace, self._player.mark)
        self._details = ui.column().classes("w-full")
        self._note.visible = self._fault.visible = self._can_animate = False
        workspace.on_change(self._read_scenario)
        workspace.on_show(self._read_folder)
        ui.timer(0, self._begin, once=True)

    @property
    def _is_running(self) -> bool:
        return "run" in self._workspace.jobs.running()

    async def _begin(self) -> None:
        await self._read_folder()
        await self._read_scenario()

    async def _read_scenario(self) -> None:
        if not (scenario := self._project.scenario):
            return
        fault = ""
        try:
            upcoming = await run.io_bound(NextRun.of, scenario)
        except WsnsimError as error:
            upcoming, fault = None, self._workspace.words(error)
        if scenario is not self._project.scenario:  # a later call has the newer one
            return
        self._next, self._fault.text, self._fault.visible = upcoming, fault, bool(fault)
        self._what_if.show(upcoming.frame if upcoming else None)
        if upcoming and not (self._shown or self._is_running):
            self._player.show_frame(upcoming.frame)
        self._show_note()

    async def _read_folder(self) -> None:
        self._history.reread(or_latest=True)
        if self._history.folder != self._shown:
            await self._open()

    def _start(self) -> None:
        with self._workspace.reporting():
            start_run(self._workspace, self._project.scenario)

    async def _follow(self, job: Job) -> None:
        self._run.enabled = self._history.enabled = not job.running
        if not job.running:
            return
        if job is not self._followed[0] and job.out:
            self._clear(f"{name_of(job.out)} is under way.")
            self._followed = job, await run.io_bound(self._curve_before, job.out)
        if job.interim and job.running:
            self._player.show_frame(job.interim, self._followed[1])

    async def _finish(self, job: Job) -> None:
        self._history.reread(job.out, or_latest=True)
        await self._open()

    def _clear(self, verdict: str) -> None:
        self._shown, self._verdict.text = None, verdict
        self._details.clear()
        self._show_films()
        self._show_note()

    async def _open(self) -> None:
        if self._is_running:
            return
        self._clear("")
        if not (folder := self._history.folder):
            if self._next:
                self._player.show_frame(self._next.frame)
            return
        with self._workspace.reporting():
            loaded = await run.io_bound(self._load, folder)
            if loaded and folder == self._history.folder and not self._is_running:
                self._show(folder, *loaded)

    def _load(self, folder: Path) -> tuple[Result, StoredFrames, Earlier]:
        result = load_result(self._project.inside(folder / DATA))
        return result, StoredFrames(result), self._curve_before(folder)

    def _curve_before(self, folder: Path) -> Earlier:
        """Return the curve of the latest run before the one in `folder`, if it can be read."""
        before = [each for each in self._history.folders() if int(each.name) < int(folder.name)]
        with suppress(WsnsimError):
            for last in before[-1:]:
                result = load_result(self._project.inside(last / DATA))
                return name_of(last).lower(), error_curve(result)
        return None

    def _show(self, folder: Path, result: Result, frames: StoredFrames, earlier: Earlier) -> None:
        self._shown, self._can_animate = folder, has_estimates(result)
        self._player.show_run(frames, earlier)
        answer, *figures = map(self._workspace.words, describe_run(result.summary))
        if detail := result.summary["stop_detail"]:
            answer, figures = self._workspace.words(detail), [answer, *figures]
        self._verdict.text = answer
        with self._details.clear():
            with ui.column().classes("card w-full gap-1"):
                for line in figures:
                    ui.label(line)
                with ui.row().classes("items-center mt-1"):
                    download_link(self._workspace, folder / "nodes.csv", "Table of nodes (CSV)")
                    download_link(self._workspace, folder / DATA, "All data (NetCDF)")
                    command_line(
                        ["wsnsim", "run", self._project.relative(folder), "--out", "again"]
                    )
            if (folder / REPORT).is_file():
                with ui.expansion("Full report").classes("w-full") as report:
                    report.on_value_change(lambda: self._fill(report, folder))
        self._show_films()
        self._show_note()

    def _fill(self, report: ui.expansion, folder: Path) -> None:
        with report.clear():
            if report.value:
                report_frame(self._workspace, folder / REPORT, f"Report of {name_of(folder)}")

    def _show_note(self) -> None:
        folder, upcoming = self._shown, self._next
        self._note.visible = bool(folder and upcoming and not upcoming.repeats(folder))
        self._note.text = (
            "The scenario is now other than in this run. Press Run to see what follows."
        )

    def _show_films(self) -> None:
        is_busy = "film" in self._workspace.jobs.running()
        if (state := (self._shown, is_busy, self._workspace.jobs.get("film"))) == self._film_state:
            return
        self._film_state, folder = state, self._shown
        with self._films.clear():
            if not (folder and self._can_animate):
                return
            paths = {
                kind.upper(): (folder / ANIMATION).with_suffix(f".{kind}") for kind in _FORMATS
            }
            for kind, path in paths.items():
                if path.is_file():
                    download_link(self._workspace, path, f"Download the {kind}")
            with (
                ui.button("Save the animation").props("outline").set_enabled(not is_busy),
                ui.menu(),
            ):
                for kind, path in paths.items():
                    ui.menu_item(f"As {kind}", lambda path=path: self._animate(path))

    def _animate(self, path: Path) -> None:
        with self._workspace.reporting():
            self._workspace.jobs.start("film", animate, path.parent, path, z=self._player.height)
