"""The Site tab: drawing the outline, walls, racks, sources and areas."""

from wsnsim.app.views.site.backdrop import adopt_picture, read_picture
from wsnsim.app.views.site.tab import SiteTab
from wsnsim.app.workspace import Workspace

__all__ = ["adopt_picture", "build", "read_picture"]


def build(workspace: Workspace) -> None:
    """Build the tab."""
    SiteTab(workspace)
