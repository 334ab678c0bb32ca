"""The Plan tab: the question, the search as it goes, and the finished plans."""

from nicegui import ui

from wsnsim.app.charts import STYLES
from wsnsim.app.views.plan.tab import PlanTab
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    ui.add_css(STYLES)
    PlanTab(workspace)
