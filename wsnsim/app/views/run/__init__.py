"""The Run tab: a simulation as it goes, and the finished runs."""

from nicegui import ui

from wsnsim.app.charts import STYLES
from wsnsim.app.views.run.tab import RunTab
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    ui.add_css(STYLES)
    RunTab(workspace)
