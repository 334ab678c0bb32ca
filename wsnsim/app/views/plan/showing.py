"""What the tab shows of a search under way, of one plan, and of two side by side."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nicegui import ui

from wsnsim._core.format import counted, in_unit, significant, with_degree_signs
from wsnsim.api.arguments import command_words
from wsnsim.app.charts import GREY, TimeChart, Trace
from wsnsim.app.files import url_of
from wsnsim.app.history import name_of
from wsnsim.app.site_map import SiteMap
from wsnsim.app.widgets import Messages, command_line, download_link, heading
from wsnsim.app.workspace import Workspace
from wsnsim.results.layers import MapRequest
from wsnsim.results.plan import INSTALLATION, PARTS, POSITIONS, Plan
from wsnsim.results.plans import words
from wsnsim.results.plans.comparison import compare_figures, compare_maps
from wsnsim.results.plans.draft import PlanDraft
from wsnsim.results.plans.requirements import requirement_rows
from wsnsim.results.runs.folder import REPORT

Adopt = Callable[[Path, Plan, bool], Any]
"""Takes the plan of a folder into the project, and if told to then runs it."""

_TABLES = {PARTS: "Parts", INSTALLATION: "Installer's table", POSITIONS: "Positions"}
_STAGES = {
    "verifying": "Proving in trial runs",
    **dict.fromkeys(["scoring", "comparing"], "Finishing the plan of"),
}


class Search(ui.column):
    """The layout that the search has reached, over the curve of those before it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        with self.classes("w-full gap-2"):
            self._status = ui.label("The layouts that are tried will appear here.")
            self._status.classes("verdict")
            self._map = SiteMap("The layout so far").classes("search-map")
            self._chart = TimeChart("The search's error over time")
        self._map.visible = self._chart.visible = False
        self._draft: PlanDraft | None = None

    def show(self, draft: PlanDraft, stage: str) -> None:
        """Show a draft, and say what is being done with it."""
        unit, size = draft.layers.scale.unit, counted(draft.sensors, "sensor")
        size += f" and {counted(draft.relays, 'relay')}" * bool(draft.relays)
        error = in_unit(significant(draft.error), unit)
        text = f"{_STAGES.get(stage, 'Trying')} {size}, with an error of about {error}"
        self._status.text = self._workspace.words(text)
        if draft is self._draft:
            return
        self._draft, self._map.visible, self._chart.visible = draft, True, True
        self._map.show(draft.layers)
        seconds, errors, sensors = np.transpose(draft.history)
        traces = [
            Trace("error", seconds, errors),
            Trace("sensors", seconds, sensors, GREY, "count"),
        ]
        end = 2.0 ** np.ceil(np.log2(max(seconds[-1], 4)))
        self._chart.show(traces, end, "error", unit, "{:g} s".format)


def show_plan(workspace: Workspace, folder: Path, plan: Plan, adopt: Adopt) -> None:
    """Add a plan's verdict, controls, map and figures."""
    summary = plan.summary
    outcome = "warning" if plan.is_cut_short else "good" if plan.passed else "error"
    with ui.column().classes(f"notice {outcome} verdict gap-0").props("role=status"):
        for line in words.verdict(summary):
            ui.label(workspace.words(line))
        if requirement_rows(summary):
            cost = f", at a cost of {summary['cost']:,.10g}" * bool(summary.get("has_prices"))
            ui.label(f"It has {words.sensors_and_relays(summary)}{cost}.").classes("font-normal")
        if plan.is_cut_short and not summary["question"]["evaluate"]:
            advice = "To measure it, use this plan, and ask how good the present nodes are."
            ui.label(advice).classes("font-normal")
    with ui.row().classes("w-full items-center gap-3"):
        if not summary["question"]["evaluate"]:
            use, use_and_run = (partial(adopt, folder, plan, runs) for runs in (False, True))
            ui.button("Use this plan", on_click=use)
            ui.button("Use it and run", on_click=use_and_run).props("outline")
        if (folder / REPORT).is_file():
            address = url_of(workspace.project, folder / REPORT)
            ui.link("Installer's sheet, to print", address, new_tab=True)
        ui.space()
        for name, label in _TABLES.items():
            if (folder / name).is_file():
                download_link(workspace, folder / name, f"{label} (CSV)")
    site_map = SiteMap(f"Map of {name_of(folder)}", names=True).classes("plan-map")
    site_map.show(plan.map_layers(MapRequest(network=True)))
    if rows := requirement_rows(summary):
        headings = "Requirement", "Required", "Trial runs", "Interval", "Outcome"
        _table(headings, (row.cells for row in rows))
    with ui.column().classes("card w-full gap-1"):
        for line in words.figures(summary):
            ui.label(workspace.words(line))
        if not rows and (trials := [line.strip() for line in words.trial_lines(summary)]):
            ui.label(workspace.words(f"{trials[0]} {'; '.join(trials[1:])}"))
        relative = workspace.project.relative(folder)
        command_line(command_words("design", relative, evaluate=True, out="again"))
    warnings = [each for each in summary["warnings"] if each != words.CUT_SHORT]
    Messages(workspace).show(None, warnings, summary.get("notes", ()))


def show_pair(plans: dict[Path, Plan], adopt: Adopt) -> None:
    """Add two plans side by side, the older first, whose maps show the same height."""
    folders = sorted(plans, key=lambda folder: int(folder.name))
    names, (first, second) = [*map(name_of, folders)], map(plans.__getitem__, folders)
    maps: list[SiteMap] = []

    def set_layer(index: int) -> None:
        for each in maps:
            each.set_layer(index)

    with ui.row().classes("plan-pair"):
        for folder, name, layers in zip(folders, names, compare_maps(first, second), strict=True):
            with ui.column().classes("gap-1"):
                with ui.row().classes("w-full h-8 items-center justify-between"):
                    heading(name)
                    if not plans[folder].summary["question"]["evaluate"]:
                        use = partial(adopt, folder, plans[folder], False)
                        ui.button(f"Use {name.lower()}", on_click=use).props("flat dense")
                maps.append(SiteMap(f"Map of {name}", on_layer=set_layer))
                maps[-1].show(layers)
    headings = "Figure", *names, f"From {names[0].lower()} to {names[1].lower()}"
    _table(headings, compare_figures(first.summary, second.summary))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    columns = [
        {"name": str(k), "field": str(k), "label": text, "align": "right" if k else "left"}
        for k, text in enumerate(headings)
    ]
    cells = [{str(k): with_degree_signs(text) for k, text in enumerate(row)} for row in rows]
    table = ui.table(columns=columns, rows=cells, row_key="0")
    table.props("dense flat bordered wrap-cells").classes("figures")
