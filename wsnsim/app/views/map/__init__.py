"""The Map tab: from logger files to a mapping study, in three steps."""

from nicegui import ui

from wsnsim.app.views.map.files import FilesCard
from wsnsim.app.views.map.positions import PositionsCard
from wsnsim.app.views.map.state import StudyState
from wsnsim.app.views.map.study import StudyCard
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    state = StudyState(workspace)
    for card in FilesCard, PositionsCard, StudyCard:
        state.listeners.append(card(workspace, state).show)
    state.announce()
    workspace.on_change(state.refresh)
    ui.timer(0, state.refresh, once=True)
