"""What the engine hands back, as plain arrays."""

from dataclasses import dataclass
from typing import Literal

from wsnsim.base.arrays import Floats, Ints, NodeId

StopReason = Literal["completed", "diverged", "interrupted", "failed"]


@dataclass(frozen=True)
class Series:
    """The network's state at a number of times, which is the first axis of every array."""

    ticks: Ints
    ensemble_error: Floats
    node_rmse: Floats
    regularity: Floats
    estimates: Floats
    """The ensemble's, shape (times, values): the cells or terms, and then any spots."""
    nodes: tuple[NodeId, ...]
    node_estimates: Floats
    """Those of `nodes`, shape (times, nodes, values). NaN where one has none."""
    truths: Floats | None = None
    """If the truth moves."""
    readings: Floats | None = None
    """Each thermometer's newest, shape (times, nodes)."""


@dataclass(frozen=True)
class Traffic:
    """Counts of messages. A broadcast is sent once, and has a fate at each receiver."""

    sent: Ints
    bytes_sent: Ints
    received: Ints
    """These three are by node."""
    lost: dict[str, int]
    """By reason."""
    in_flight: int


@dataclass(frozen=True)
class Recording:
    """All that a run recorded, and why it ended."""

    records: Series
    """At even intervals."""
    frames: Series
    """Crowded towards the start, for pictures."""
    updates: Ints
    weights: Floats
    rmse_by_node: Floats
    """At the last record."""
    traffic: Traffic
    stop_reason: StopReason
    stop_time: float
    failure: BaseException | None
    cpu_seconds: float
