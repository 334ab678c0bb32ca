"""The Plan tab: requirements, the search, and the plans that it found."""

from wsnsim.app.widgets import empty_state
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    empty_state("Plan", "This tab is not built yet.")
