"""The Settings tab: every key of the scenario."""

from wsnsim.app.widgets import empty_state
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    empty_state("Settings", "This tab is not built yet.")
