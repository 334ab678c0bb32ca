"""The last step of a study: its limits, making it, and the studies that have been made."""

from pathlib import Path

from nicegui import ui

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, with_degree_signs
from wsnsim.api.logs import map_command
from wsnsim.api.starting import SIDE_SUFFIXES
from wsnsim.api.studying import make_study
from wsnsim.app.history import History, name_of
from wsnsim.app.jobs import Job
from wsnsim.app.views.map.options import Options
from wsnsim.app.views.map.state import StudyState
from wsnsim.app.widgets import JobPanel, command_line, download_link, heading, report_frame, upload
from wsnsim.app.workspace import Workspace
from wsnsim.results.runs.folder import REPORT

_OPTIONS = {
    "alarm.0": ("Lowest permitted", "no limit"),
    "alarm.1": ("Highest permitted", "no limit"),
    "cell": ("Side of a map's cell (m)", "to suit the site"),
}
_COVARIATES = {"covariates": ("Columns or rasters", "elevation + shade")}
_ON_COVARIATES = (
    "A covariate is something that the temperature may follow, such as the elevation. Give a "
    "raster that covers the site. A column of the positions file helps only at those positions."
)


class StudyCard:
    """Starts the study as a job, and shows the report of any that is finished."""

    def __init__(self, workspace: Workspace, state: StudyState) -> None:
        self._workspace, self._project, self._state = workspace, workspace.project, state
        self._words: list[str] = []
        with ui.column().classes("card w-full gap-2") as self._card:
            heading("3. Study")
            self._advice = ui.label().classes("soft")
            self._options = Options(workspace, state, _OPTIONS)
            with ui.expansion("Covariates").props("dense").classes("w-full"):
                ui.label(_ON_COVARIATES).classes("soft max-w-3xl")
                self._covariates = Options(workspace, state, _COVARIATES)
                upload(workspace, "Drop or choose a raster", self._take_raster, multiple=True)
            with ui.row().classes("items-center"):
                self._start = ui.button("Make the study", on_click=self._make)
                self._caveat = ui.label().classes("soft")
            JobPanel(workspace, "study", on_update=lambda _: self.show(), on_end=self._show_new)
            with ui.expansion("The same from the command line").props("dense").classes("w-full"):
                self._command = ui.column().classes("w-full")
        with ui.row().classes("w-full items-center scroll-mt-24") as self._finished:
            self._chosen = History(self._project, "studies", REPORT, "Shown", self._show_report)
            self._downloads = ui.row().classes("gap-x-3 gap-y-0 grow basis-96")
        self._report = ui.column().classes("w-full")
        self._list_studies()

    def show(self) -> None:
        """Bring the card up to date."""
        state, found, job = self._state, self._state.inspection, self._workspace.jobs.get("study")
        loggers = found.loggers if found else []
        unplaced = sum(not each.position for each in loggers)
        self._card.visible = bool(state.draft.log)
        unit = f" Give them in {with_degree_signs(found.unit)}." if found else ""
        self._advice.text = (
            "With limits, the study also finds the excursions, and the zones that are unfit for "
            f"storage.{unit}"
        )
        self._options.show()
        self._covariates.show()
        self._start.enabled = unplaced < len(loggers) and not (job and job.running)
        self._caveat.text = ""
        if unplaced == len(loggers):
            self._caveat.text = "It needs files that can be read, and loggers that are placed."
        elif unplaced:
            self._caveat.text = f"{counted(unplaced, 'logger')} with no position will be left out."
        words = map_command(state.draft.arguments, "my-study")
        if words != self._words:
            self._words = words
            with self._command.clear():
                command_line(words)

    def _take_raster(self, files: dict[str, bytes]) -> None:
        names = self._project.store_all(files)
        rasters = [name for name in names if Path(name).suffix.lower() not in SIDE_SUFFIXES]
        self._state.change(covariates=[*dict.fromkeys([*self._state.draft.covariates, *rasters])])

    def _make(self) -> None:
        with self._workspace.reporting():
            for save in self._state.savers:  # the click can overtake the leaving of a field
                save()
            if self._state.site_error:
                raise InputError("the positions cannot be read; mend them first")
            out = self._project.new_output("studies")
            self._workspace.jobs.start("study", make_study, self._state.draft, out=out)
            self.show()

    def _show_new(self, job: Job) -> None:
        if job.out and (job.out / REPORT).exists():
            self._list_studies(job.out)
            ui.run_javascript(f"getHtmlElement({self._finished.id}).scrollIntoView()")

    def _list_studies(self, wanted: Path | None = None) -> None:
        self._chosen.reread(wanted, or_latest=True)
        self._finished.visible = self._chosen.visible
        self._show_report()

    def _show_report(self) -> None:
        self._downloads.clear()
        self._report.clear()
        if folder := self._chosen.folder:
            with self._downloads:
                ui.label("Save:").classes("soft")
                for file in filter(Path.is_file, sorted(folder.glob("[!.]*"))):
                    download_link(self._workspace, file)
            with self._report:
                report_frame(self._workspace, folder / REPORT, name_of(folder))
