"""The parts that several tabs share. Each shows users' text as text."""

import html
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from nicegui import events, helpers, ui

from wsnsim._core.errors import InputError
from wsnsim._core.format import byte_size, once_each, percent, round_up
from wsnsim._core.time_text import rough_time
from wsnsim.app.files import url_of
from wsnsim.app.folder import plain_name
from wsnsim.app.guard import UPLOAD_BYTES
from wsnsim.app.jobs import Job
from wsnsim.app.workspace import Workspace

_POLL = 0.2
"""Seconds between a page's looks at a job."""


def heading(text: str) -> ui.element:
    """Add the title of a card or a section."""
    return ui.label(text).classes("heading").props("role=heading aria-level=2")


def notice(text: str, kind: str = "note") -> ui.label:
    """Add a "note", a "warning" or an "error" that stays in the page."""
    role = "alert" if kind == "error" else "status"
    return ui.label(text).classes(f"notice {kind}").props(f"role={role}")


def empty_state(title: str, advice: str) -> ui.column:
    """Add what stands in an empty place, and says what to do. Buttons may be put inside it."""
    with ui.column().classes("empty") as column:
        heading(title)
        ui.label(advice).classes("soft")
    return column


def icon_button(icon: str, name: str, on_click: Callable[..., Any]) -> ui.button:
    """Add a button that has only an icon, with its `name` as tooltip and for screen readers."""
    button = ui.button(icon=icon, on_click=on_click, color=None).props("flat round dense")
    button.props["aria-label"] = name
    return button.tooltip(name)


def command_line(words: Sequence[str]) -> None:
    """Add the command that does the same in the project's folder, with a button to copy it."""
    text = shlex.join(words)
    with ui.row().classes("items-center gap-1 no-wrap max-w-full"):
        ui.label(text).classes("command")
        icon_button("content_copy", "Copy the command", lambda: ui.clipboard.write(text))


def download_link(workspace: Workspace, path: Path, label: str | None = None) -> ui.link:
    """Add a link that saves a file of the project."""
    link = ui.link(label or path.name, url_of(workspace.project, path))
    link.props["download"] = path.name
    return link


def report_frame(workspace: Workspace, page: Path, title: str = "Report") -> ui.element:
    """Add an output's own page, such as plans/1/report.html, with a link to open it by itself."""
    address = url_of(workspace.project, page)
    with ui.column().classes("w-full gap-1") as column:
        ui.link("Open in its own tab, to read or print", address, new_tab=True).classes("self-end")
        frame = ui.element("iframe").classes("report")
        frame.props.update(src=address, title=title)
    return column


def upload(
    workspace: Workspace,
    label: str,
    on_files: Callable[[dict[str, bytes]], Any],
    *,
    multiple: bool = False,
    accept: str = "",
    limit: int = UPLOAD_BYTES,
) -> ui.upload:
    """Add a place to drop or choose files, of at most `limit` bytes in all.

    `on_files` may be async. It gets their contents by name, and wsnsim's errors in it are shown.
    """

    async def receive(event: events.MultiUploadEventArguments) -> None:
        element.reset()
        if sum(file.size() for file in event.files) > limit:
            return refuse()
        files = {file.name: await file.read() for file in event.files}
        with workspace.reporting():
            if len({*map(plain_name, files)}) < len(event.files):
                raise InputError("two of the files have the same name; give them one at a time")
            if helpers.should_await(outcome := on_files(files)):
                await outcome
        return None

    def refuse() -> None:
        kinds = f" of the kinds {accept}" if accept else ""
        ui.notify(
            f"A file was not taken. Give files{kinds} of at most {byte_size(limit)} in all.",
            type="negative",
        )

    element = ui.upload(
        multiple=multiple,
        auto_upload=True,
        max_total_size=limit,
        on_multi_upload=receive,
        on_rejected=refuse,
    ).classes("drop")
    element.props.update({"accept": accept} if accept else {}, flat=True)
    element.on("failed", refuse, [])
    element.add_slot(
        "header",
        f"""<button type="button" @click="props.pickFiles">
          <q-spinner v-if="props.isUploading" size="sm" /><q-icon v-else name="upload" size="sm" />
          <span v-pre>{html.escape(label)}</span>
        </button><q-uploader-add-trigger />""",
    )
    return element


def table(headings: dict[str, str], key: str, **options: Any) -> ui.table:
    """Add a compact table of text, given its columns' headings and the `key` that names a row."""
    columns = [{"name": it, "field": it, "label": headings[it], "align": "left"} for it in headings]
    element = ui.table(rows=[], columns=columns, row_key=key, **options)
    return element.props("dense flat bordered hide-bottom").classes("w-full")


class Messages(ui.column):
    """What the library had to say of some work: an error, warnings, and notes that fold away."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._words, self._said = workspace.words, list[list[str]]()
        self.classes("w-full gap-1 empty:hidden")

    def show(
        self, error: Exception | None, warnings: Sequence[str] = (), notes: Sequence[str] = ()
    ) -> None:
        """Show these messages in place of the last."""
        kinds = [str(error)] if error else [], once_each(warnings), once_each(notes)
        said = [[self._words(text) for text in texts] for texts in kinds]
        if said == self._said:
            return
        self._said = said
        with self.clear():
            for kind, texts in zip(("error", "warning"), said, strict=False):
                for text in texts:
                    notice(text, kind)
            if notes:
                with ui.expansion(f"Notes ({len(said[2])})").props("dense").classes("w-full soft"):
                    for text in said[2]:
                        ui.label(text).classes("whitespace-pre-wrap")


class JobPanel(ui.column):
    """The progress, Stop button and messages of the latest job of a name, whoever started it.

    Parameters
    ----------
    workspace : Workspace
    name : str
        As given to `Jobs.start`.
    on_update : callable, optional
        Called with the job when it has news, five times a second at most, and once it has ended.
    on_end : callable, optional
        Called with the job once it has ended, unless that was before the page was opened.
    stop_label : str
    """

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        *,
        on_update: Callable[[Job], Any] | None = None,
        on_end: Callable[[Job], Any] | None = None,
        stop_label: str = "Stop",
    ) -> None:
        super().__init__()
        self._workspace, self._name, self._stop_label = workspace, name, stop_label
        self._on_update, self._on_end = on_update, on_end
        job = workspace.jobs.get(name)
        self._ended = job if job and not job.running else None
        self._shown: tuple[Job | None, int] = (None, 0)
        with self.classes("w-full gap-2"):
            with ui.row().classes("w-full items-center no-wrap") as self._progress:
                with ui.column().classes("grow gap-1"):
                    self._status = ui.label().classes("soft")
                    self._bar = ui.linear_progress(show_value=False, size="6px").props("rounded")
                self._stop = ui.button(stop_label, on_click=self._stop_job).props("outline")
            self._messages = Messages(workspace)
            ui.timer(_POLL, self._poll)
        self._progress.visible = False

    def _stop_job(self) -> None:
        if job := self._workspace.jobs.get(self._name):
            job.kill() if job.cancelled else job.cancel()

    async def _poll(self) -> None:
        job = self._workspace.jobs.get(self._name)
        if not job or not self._workspace.visible or (job, job.revision) == self._shown:
            return
        self._shown, running = (job, job.revision), job.running
        self._show_progress(job)
        self._messages.show(None if running else job.error, job.warnings, job.notes)
        has_just_ended = not running and job is not self._ended
        self._ended = self._ended if running else job
        for react in self._on_update, self._on_end if has_just_ended else None:
            if react and helpers.should_await(outcome := react(job)):
                await outcome

    def _show_progress(self, job: Job) -> None:
        self._progress.visible, self._bar.value = job.running, job.fraction
        left = f", {rough_time(round_up(max(job.remaining, 1), 1))} left" if job.remaining else ""
        status = f"{(job.stage or 'working').capitalize()}: {percent(job.fraction, 0)}{left}"
        self._status.text = "Stopping, and saving what there is" if job.cancelled else status
        self._stop.text = "Stop at once" if job.cancelled else self._stop_label
