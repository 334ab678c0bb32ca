"""Failures and doors at set times, for a front end that adds them to a scenario."""

from wsnsim.workflows.sketching.what_if import (
    FAILURES,
    SOURCES,
    Scheduled,
    door_air,
    door_reach,
    halfway,
    node_failure,
    open_door,
    scheduled,
)

__all__ = [
    "FAILURES",
    "SOURCES",
    "Scheduled",
    "door_air",
    "door_reach",
    "halfway",
    "node_failure",
    "open_door",
    "scheduled",
]
