"""The Nodes tab: placing nodes by hand, while the error map and the links follow."""

from wsnsim.app.views.nodes.tab import NodesTab
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    NodesTab(workspace)
