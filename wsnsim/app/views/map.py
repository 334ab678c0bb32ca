"""The Map tab: from logger files to a study."""

from wsnsim.app.widgets import empty_state
from wsnsim.app.workspace import Workspace


def build(workspace: Workspace) -> None:
    """Build the tab."""
    empty_state("Map", "This tab is not built yet.")
