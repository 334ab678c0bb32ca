"""The layout that a search has reached, as plain data."""

from typing import NamedTuple

from wsnsim.results.layers import MapLayers


class PlanDraft(NamedTuple):
    """The best layout so far for the number of sensors that the search is trying."""

    layers: MapLayers
    """Its nodes, over the error to expect."""
    error: float
    """Its score, if no reading were late or lost."""
    sensors: int
    relays: int
    history: tuple[tuple[float, float, int], ...]
    """For each draft so far: the seconds since the search began, the error and the sensors."""
