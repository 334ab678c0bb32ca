"""The tab's parts together: starting a run, following it, and opening the stored ones."""

from pathlib import Path

from nicegui import run, ui

from wsnsim._core.errors import WsnsimError
from wsnsim.api.arguments import command_words
from wsnsim.api.opening import load_result
from wsnsim.api.watching import NextRun, RunAccount, run_and_report
from wsnsim.app.history import History, name_of
from wsnsim.app.jobs import Job
from wsnsim.app.views.run.exports import DRAWING, Exports
from wsnsim.app.views.run.player import Earlier, Player
from wsnsim.app.views.run.what_if import WhatIf
from wsnsim.app.widgets import JobPanel, Messages, command_line, download_link, notice
from wsnsim.app.workspace import Workspace
from wsnsim.results.result import Result
from wsnsim.results.runs.curves import error_curve
from wsnsim.results.runs.estimates import has_estimates
from wsnsim.results.runs.folder import DATA
from wsnsim.results.runs.frames import StoredFrames


def start_run(workspace: Workspace) -> None:
    """Start a run of the project's scenario, into its next folder."""
    project = workspace.project
    workspace.jobs.start("run", run_and_report, project.scenario, out=project.new_output("runs"))


class RunTab:
    """Shows the run that is under way, or else a stored one, or else the scenario at its start."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._project = workspace, workspace.project
        self._next: NextRun | None = None
        self._shown: Path | None = None
        self._followed: Job | None = None
        self._earlier: Earlier | None = None
        with ui.row().classes("w-full items-center gap-3"):
            self._run = ui.button("Run", icon="play_arrow", on_click=self._start)
            self._history = History(self._project, "runs", DATA, "Shown", self._choose)
            self._other = History(self._project, "runs", DATA, "Compare with", self._open)
            self._other.props("clearable")
            ui.space()
            self._exports = Exports(workspace, lambda: self._player.height)
        with ui.column().classes("run-status"):
            self._progress = JobPanel(workspace, "run", on_update=self._follow, on_end=self._finish)
            JobPanel(workspace, DRAWING, on_update=self._exports.follow)
            self._verdict = ui.label().classes("verdict").props("role=status")
            self._beside = ui.label().classes("soft")
        with ui.row().classes("notice items-center justify-between") as self._note:
            ui.label("The scenario has changed since this run. Press Run to see what follows.")
            ui.button("Show it as it is now", on_click=self._show_next).props("flat dense")
        self._fault = notice("", "error")
        self._player: Player = Player(
            workspace, lambda node: self._what_if.pick(node), lambda at: self._what_if.place(at)
        )
        with (player := self._player).beside:
            self._what_if: WhatIf = WhatIf(workspace, player.mark, lambda: player.height)
        self._details = ui.column().classes("w-full gap-2")
        self._note.visible = self._fault.visible = False
        workspace.on_change(self._read_scenario)
        workspace.on_show(self._read_folder)
        ui.timer(0, self._begin, once=True)

    @property
    def _is_running(self) -> bool:
        return "run" in self._workspace.jobs.running()

    async def _begin(self) -> None:
        self._list_runs()
        self._other.reread(self._history.before(self._history.folder), but=self._history.folder)
        await self._open()
        await self._read_scenario()

    async def _read_scenario(self) -> None:
        if not (scenario := self._project.scenario):
            return
        fault = ""
        try:
            upcoming = await run.io_bound(NextRun.of, scenario)
        except WsnsimError as error:
            upcoming, fault = None, f"This scenario cannot run. {self._workspace.words(error)}"
        if scenario is not self._project.scenario:  # a later call has the newer one
            return
        self._next, self._fault.text, self._fault.visible = upcoming, fault, bool(fault)
        self._what_if.show(upcoming.frame if upcoming else None)
        if not (self._history.folder or self._is_running):
            self._show_next()
        self._show_note()

    async def _read_folder(self) -> None:
        if not self._is_running:
            self._list_runs()
            if self._history.folder != self._shown:
                await self._open()

    def _list_runs(self, wanted: Path | None = None) -> None:
        self._history.reread(wanted, or_latest=True)
        self._other.reread(but=self._history.folder)

    def _start(self) -> None:
        with self._workspace.reporting():
            start_run(self._workspace)

    async def _follow(self, job: Job) -> None:
        self._run.enabled = self._history.enabled = self._other.enabled = not job.running
        # A stored run has its own warnings and notes.
        self._progress.visible = job.running or bool(job.error)
        if not job.running:
            return
        if job is not self._followed:
            self._followed = job
            self._clear()
            self._history.value = None
            self._other.reread(self._history.before(job.out), but=job.out)
            self._earlier = await run.io_bound(self._load_earlier, self._other.folder)
            if job.running:
                self._show_beside(self._earlier)
        if job.interim and job.running:
            self._player.show_frame(job.interim, self._earlier)

    async def _finish(self, job: Job) -> None:
        self._list_runs(job.out)
        if job is not self._followed:
            self._other.reread(self._history.before(job.out), but=self._history.folder)
        await self._open()

    async def _choose(self) -> None:
        self._progress.visible = False
        self._other.reread(but=self._history.folder)
        await self._open()

    def _clear(self) -> None:
        self._shown, self._verdict.text = None, ""
        self._show_beside(None)
        self._details.clear()
        self._exports.show(None)
        self._show_note()

    def _show_next(self) -> None:
        """Show the scenario at its start, in place of any stored run."""
        self._history.value, self._other.visible = None, False
        self._clear()
        if self._next:
            self._verdict.text = "This is the scenario at its start."
            self._beside.text = "Press Run to watch the network estimate it."
            self._player.show_frame(self._next.frame)

    async def _open(self) -> None:
        if self._is_running:
            return
        folder, other = chosen = self._history.folder, self._other.folder
        if not folder:
            self._show_next()
            return
        loaded = None
        with self._workspace.reporting():
            loaded = await run.io_bound(self._load, folder, other)
        if chosen == (self._history.folder, self._other.folder) and not self._is_running:
            if loaded:
                self._show(folder, *loaded)
            else:
                self._show_next()

    def _load(
        self, folder: Path, other: Path | None
    ) -> tuple[Result, RunAccount, StoredFrames, Earlier | None]:
        result = load_result(self._project.inside(folder / DATA))
        return result, RunAccount.of(result), StoredFrames(result), self._load_earlier(other)

    def _load_earlier(self, folder: Path | None) -> Earlier | None:
        if not folder:
            return None
        try:
            result = load_result(self._project.inside(folder / DATA))
        except WsnsimError as error:
            return Earlier(
                name_of(folder), f"It cannot be compared. {self._workspace.words(error)}"
            )
        answer, unit = RunAccount.of(result).answer, result.summary["unit"]
        return Earlier(name_of(folder), answer, error_curve(result), unit)

    def _show(
        self,
        folder: Path,
        result: Result,
        account: RunAccount,
        frames: StoredFrames,
        earlier: Earlier | None,
    ) -> None:
        self._shown, words = folder, self._workspace.words
        self._player.show_run(frames, earlier)
        self._verdict.text = words(account.answer)
        self._show_beside(earlier)
        self._exports.show(folder, can_animate=has_estimates(result))
        with self._details.clear():
            with ui.column().classes("card w-full gap-1"):
                for line in account.details:
                    ui.label(words(line))
                with ui.row().classes("items-center mt-1 max-w-full"):
                    download_link(self._workspace, folder / "nodes.csv", "Table of nodes (CSV)")
                    download_link(self._workspace, folder / DATA, "All data (NetCDF)")
                    relative = self._project.relative(folder)
                    command_line(command_words("run", relative, out="again"))
            summary = result.summary
            Messages(self._workspace).show(None, summary["warnings"], summary["inferred"])
        self._show_note()

    def _show_beside(self, earlier: Earlier | None) -> None:
        words = self._workspace.words
        self._beside.text = f"{earlier.name}: {words(earlier.answer)}" if earlier else ""
        is_damaged = earlier and not earlier.curve
        self._beside.classes(replace="notice warning" if is_damaged else "soft")

    def _show_note(self) -> None:
        folder, upcoming = self._shown, self._next
        self._note.visible = bool(folder and upcoming and not upcoming.repeats(folder))
