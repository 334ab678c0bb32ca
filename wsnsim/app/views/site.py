"""The Site tab: the outline, walls, heat sources and zones."""

from wsnsim.app.widgets import empty_state
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    empty_state("Site", "This tab is not built yet.")
