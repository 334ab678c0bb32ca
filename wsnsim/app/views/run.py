"""The Run tab: a simulation as it goes, and the finished runs."""

from wsnsim.app.widgets import empty_state
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    empty_state("Run", "This tab is not built yet.")
