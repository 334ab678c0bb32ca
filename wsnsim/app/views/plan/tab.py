"""The tab's parts together: starting a search, following it, and using the plans."""

from pathlib import Path
from typing import Any

from nicegui import run, ui

from wsnsim._core.errors import WsnsimError
from wsnsim._core.format import listed
from wsnsim.api.opening import load_plan
from wsnsim.api.sketching import Sketch, adopt_plan
from wsnsim.api.watching import plan_into
from wsnsim.app.history import History, name_of
from wsnsim.app.jobs import Job
from wsnsim.app.views.plan.question import Question
from wsnsim.app.views.plan.showing import Search, show_pair, show_plan
from wsnsim.app.views.run.tab import start_run
from wsnsim.app.widgets import JobPanel, empty_state, notice
from wsnsim.app.workspace import Workspace
from wsnsim.results.plan import SUMMARY, Plan


class PlanTab:
    """Shows the search that is under way, or else one or two of the project's plans."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._project = workspace, workspace.project
        self._search: Search | None = None
        self._followed: Job | None = None
        self._shown: list[Path] | None = None
        with ui.row().classes("plan-columns"):
            self._question = Question(workspace, self._start)
            with ui.column().classes("min-w-0 gap-3"):
                with ui.row().classes("w-full items-center gap-3") as self._choices:
                    self._first = History(self._project, "plans", SUMMARY, "Shown", self._choose)
                    self._second = History(
                        self._project, "plans", SUMMARY, "Compare with", self._choose
                    )
                    self._second.props("clearable")
                self._progress = JobPanel(
                    workspace,
                    "plan",
                    on_update=self._follow,
                    on_end=self._finish,
                    stop_label="Stop and keep the best",
                )
                self._body = ui.column().classes("w-full gap-3")
        workspace.on_show(self._reread)
        ui.timer(0, self._begin, once=True)

    @property
    def _is_running(self) -> bool:
        return "plan" in self._workspace.jobs.running()

    async def _begin(self) -> None:
        for plan in (await self._reread()).values():
            self._question.recall(plan.summary["question"])

    def _start(self, goal: dict[str, Any]) -> None:
        project, jobs = self._project, self._workspace.jobs
        jobs.start("plan", plan_into, project.scenario, out=project.new_output("plans"), **goal)

    def _follow(self, job: Job) -> None:
        self._question.button.enabled = not job.running
        # A stored plan has its own warnings and notes.
        self._progress.visible = job.running or bool(job.error)
        if not job.running:
            return
        if job is not self._followed:
            self._followed = job
            self._shown, self._choices.visible = None, False
            with self._body.clear():
                self._search = Search(self._workspace)
        if job.interim and self._search:
            self._search.show(job.interim, job.stage)

    async def _finish(self, job: Job) -> None:
        self._search, self._second.value = None, None
        await self._reread(job.out)
        if job.cancelled and not job.error and self._first.folder != job.out:
            with self._body:
                text = (
                    "The search was stopped before it had a layout that would do, so none is kept."
                )
                notice(text, "warning").move(target_index=0)

    async def _choose(self) -> None:
        self._progress.visible = False
        await self._reread()

    async def _reread(self, wanted: Path | None = None) -> dict[Path, Plan]:
        """List the plans on disk, and show those that are chosen. Return them if they are new."""
        if self._is_running:
            return {}
        self._first.reread(wanted, or_latest=True)
        self._second.reread(but=self._first.folder)
        self._choices.visible = bool(self._first.folder)
        folders = [each.folder for each in (self._first, self._second) if each.folder]
        if folders == self._shown:
            return {}
        self._shown, plans, fault = folders, None, ""
        try:
            plans = await run.io_bound(self._load, folders)
        except WsnsimError as error:
            fault = self._workspace.words(error)
        if folders is not self._shown:
            return {}
        with self._body.clear():
            if fault:
                notice(fault, "error")
            else:
                self._show(plans or {})
        return plans or {}

    def _load(self, folders: list[Path]) -> dict[Path, Plan]:
        return {folder: load_plan(self._project.inside(folder / SUMMARY)) for folder in folders}

    def _show(self, plans: dict[Path, Plan]) -> None:
        if not plans:
            advice = "Say what the planner should find, and press Plan."
            empty_state("There is no plan yet", advice)
        elif len(plans) == 2:
            show_pair(plans, self._adopt)
        else:
            ((folder, plan),) = plans.items()
            show_plan(self._workspace, folder, plan, self._adopt)

    async def _adopt(self, folder: Path, plan: Plan, then_run: bool) -> None:
        if not (scenario := self._project.scenario):
            return
        with self._workspace.reporting():
            edit = await run.io_bound(lambda: adopt_plan(Sketch.of(scenario), plan))
            if not edit or scenario is not self._project.scenario:
                return
            before = {key: self._project.get(key) for key in edit.keys}
            self._project.change(edit.keys, files=edit.files)
            changed = [key for key, value in before.items() if self._project.get(key) != value]
            others = [key for key in changed if not key.startswith("nodes.")]
            also = f" That also changed {listed(others)}." * bool(others)
            ui.notify(
                f"The scenario now has the nodes of {name_of(folder)}.{also} Undo takes that back.",
                multi_line=True,
            )
            if then_run:
                start_run(self._workspace)
                self._workspace.show_tab("run")
