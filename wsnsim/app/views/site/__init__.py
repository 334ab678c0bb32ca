"""The Site tab: drawing the outline, walls, racks, sources and areas."""

from wsnsim.app.views.site.tab import SiteTab
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    SiteTab(workspace)
