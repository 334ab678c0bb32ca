"""The Nodes tab: where the nodes are, and how well they map and link."""

from wsnsim.app.widgets import empty_state
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    empty_state("Nodes", "This tab is not built yet.")
