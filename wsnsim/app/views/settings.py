"""The Settings tab: every key of the scenario, and what `check` makes of them."""

from functools import partial

from nicegui import ui

from wsnsim.api.keys import Key, Section, split_meaning
from wsnsim.api.running import check, require_buildable
from wsnsim.app.forms.draft import Draft, key_at_fault
from wsnsim.app.forms.form import Form
from wsnsim.app.jobs import Job
from wsnsim.app.widgets import JobPanel, command_line, heading, notice
from wsnsim.app.workspace import Workspace

_HIDDEN = ("format", "site.guess_degrees")
"""Keys that wsnsim sets itself. They are shown only to a search, or with a fault."""
_POLL = 0.3
"""Seconds between looks at the build."""


def build(workspace: Workspace) -> None:
    """Build the tab."""
    draft = Draft(workspace.project)
    workspace.on_change(draft.follow)
    with ui.element().classes("w-full max-w-[90rem] mx-auto grid gap-4 items-start lg:grid-cols-3"):
        with ui.column().classes("lg:col-span-2 min-w-0"):
            _Keys(workspace, draft)
        with ui.column().classes("card min-w-0 gap-2 lg:sticky top-16"):
            _Checks(workspace, draft)


class _Keys:
    """The search box, the common keys, and the other keys folded by section."""

    def __init__(self, workspace: Workspace, draft: Draft) -> None:
        self._workspace, self._draft = workspace, draft
        self._search = ui.input(placeholder="Search all settings", on_change=self._refresh)
        self._search.props('dense outlined clearable debounce=250 aria-label="Search all settings"')
        with self._search.classes("w-full").add_slot("prepend"):
            ui.icon("search")
        with ui.column().classes("card w-full gap-2") as self._results:
            self._count = ui.label().classes("heading").props("role=status")
            self._found = Form(workspace, draft, self._matches)
        with ui.column().classes("card w-full gap-2") as self._common:
            heading("Common settings")
            ui.label(f"Each change is saved to {workspace.project.path.name} at once.").classes(
                "soft"
            )
            Form(workspace, draft, lambda: (it.name for it in draft.keys.values() if it.common))
        with ui.column().classes("card w-full gap-0") as self._others:
            heading("All other settings").classes("mb-2")
        self._folds: dict[str, ui.expansion] = {}
        draft.listeners.append(self._refresh)
        self._refresh()

    def _matches(self) -> list[str]:
        """Return the keys that have every word of the search, first those named so."""
        words = (self._search.value or "").lower().split()

        def has_words(*texts: str) -> bool:
            return bool(words) and all(word in " ".join(texts).lower() for word in words)

        found = [
            key
            for section in self._draft.sections
            for key in section.keys
            if has_words(key.name, key.label, key.meaning, section.label, *_choices(key))
        ]
        return [key.name for key in sorted(found, key=lambda it: not has_words(it.name, it.label))]

    def _others_of(self, name: str) -> list[str]:
        keys = (key for it in self._draft.sections if it.name == name for key in it.keys)
        hidden = set(_HIDDEN) - self._draft.errors.keys()
        return [key.name for key in keys if not key.common and key.name not in hidden]

    def _refresh(self) -> None:
        is_searching = bool((self._search.value or "").strip())
        self._results.visible = is_searching
        self._common.visible = self._others.visible = not is_searching
        self._count.text = (
            "Matching settings"
            if self._matches()
            else "No setting matches. Try fewer words, or another kind of radio or sensing."
        )
        self._found.refresh()
        for fold in self._folds.values():
            fold.visible = False
        for place, section in enumerate(self._draft.sections, start=1):
            if section.name not in self._folds:
                self._folds[section.name] = self._add_fold(section)
                self._folds[section.name].move(target_index=place)
            fold, names = self._folds[section.name], self._others_of(section.name)
            fold.visible = bool(names)
            if self._draft.errors.keys() & names:
                fold.open()

    def _add_fold(self, section: Section) -> ui.expansion:
        caption, details = split_meaning(section.meaning)

        def fill() -> None:
            if not fold.default_slot.children:
                with fold:
                    ui.label(details).classes("soft empty:hidden")
                    Form(self._workspace, self._draft, partial(self._others_of, section.name))

        with self._others:
            fold = ui.expansion(section.label, caption=caption, on_value_change=fill)
        return fold.classes("w-full fold")


def _choices(key: Key) -> list[str]:
    return [str(choice) for shape in key.shapes for choice in shape.choices]


class _Checks:
    """Builds the scenario after each change, to find its faults, and runs `check` on demand."""

    def __init__(self, workspace: Workspace, draft: Draft) -> None:
        self._workspace, self._draft = workspace, draft
        self._build: Job | None = None
        self._built = self._checked = -1
        heading("Check")
        self._state = ui.column().classes("w-full gap-2")
        ui.label("A check foretells delivery, battery life, memory and time.").classes("soft")
        self._button = ui.button("Check the scenario", on_click=self._check)
        self._outcome = ui.column().classes("w-full gap-2")
        with self._outcome:
            JobPanel(workspace, "check", on_update=self._show_report)
            self._report = ui.grid(columns="auto 1fr").classes("gap-x-4 gap-y-1")
        command_line(["wsnsim", "check", workspace.project.path.name])
        ui.timer(_POLL, self._follow_build)
        draft.listeners.append(self._show_state)
        self._show_state()

    def _follow_build(self) -> None:
        project, jobs = self._workspace.project, self._workspace.jobs
        if self._build and not self._build.running:
            job, self._build = self._build, None
            if self._built == project.revision:
                self._draft.set_build_error(job.error)
        is_due = self._workspace.visible and project.scenario and self._built != project.revision
        if is_due and not self._build and "build" not in jobs.running():
            self._built = project.revision
            self._build = jobs.start("build", require_buildable, project.scenario)

    def _show_state(self) -> None:
        project, draft = self._workspace.project, self._draft
        self._button.enabled = project.scenario is not None
        self._outcome.visible = self._checked == project.revision
        errors = {str(error): error for error in draft.errors.values()}.values()
        with self._state.clear():
            for error in errors:
                notice(self._workspace.words(error), "error")
                if (name := key_at_fault(error)) not in draft.keys and project.get(
                    name
                ) is not None:
                    ui.button(f"Remove {name}", on_click=partial(self._remove, name))
            if project.code_to_allow:
                ui.label("The button that allows it is at the top of this page.")
            if project.scenario and not errors:
                is_built = self._built == project.revision and not self._build
                notice("The scenario can be run." if is_built else "Looking for faults…")

    def _remove(self, name: str) -> None:
        with self._workspace.reporting():
            self._workspace.project.change({name: None})

    def _check(self) -> None:
        project = self._workspace.project
        with self._workspace.reporting():
            self._workspace.jobs.start("check", check, project.scenario)
            self._checked, self._outcome.visible = project.revision, True
            self._report.clear()

    def _show_report(self, job: Job) -> None:
        with self._report.clear():
            for name, text in job.result.rows.items() if job.result else ():
                ui.label(name.capitalize()).classes("soft")
                ui.label(text)
