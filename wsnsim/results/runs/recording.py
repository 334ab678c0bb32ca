"""What the engine records: plain arrays, and the trace of events."""

import csv
from dataclasses import dataclass, field
from typing import Any, Literal, TextIO

from scipy import sparse

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim.results.runs.excursions import AlarmRecord
from wsnsim.results.storage.csv import as_text

StopReason = Literal["completed", "diverged", "interrupted", "failed"]


@dataclass(frozen=True)
class Series:
    """The network's state at a number of times, which is the first axis of every array."""

    ticks: Ints
    ensemble_error: Floats
    node_rmse: Floats
    regularity: Floats
    estimates: Floats
    """The ensemble's, shape (times, values): the cells or terms, then the places and probes."""
    nodes: tuple[NodeId, ...]
    node_estimates: Floats
    """Those of `nodes`, shape (times, nodes, values). NaN where one has none."""
    bytes_sent: Ints
    joules: Floats
    nodes_on: Ints
    components: Ints
    """These four are of the whole network, and the first two since time 0."""
    node_joules: Floats | None = None
    node_charge: Floats | None = None
    node_on: Bools | None = None
    """These three are kept only at frames."""
    truths: Floats | None = None
    """If the truth moves."""
    readings: Floats | None = None
    """Each thermometer's newest, shape (times, nodes)."""
    deviations: Floats | None = None
    """With thermometers, those of the last values of `estimates`. Only frames have the cells'."""


@dataclass(frozen=True)
class Traffic:
    """Counts of messages. A broadcast is sent once, and is delivered or lost at each receiver."""

    sent: Ints
    bytes_sent: Ints
    """These two are by node."""
    delivered: sparse.csr_array
    settled: sparse.csr_array
    """At [sender, receiver]: the messages delivered, and those delivered or lost."""
    lost: dict[str, int]
    """By reason."""
    in_flight: int
    latency: float | None
    """The mean seconds from sending to arrival."""
    frames: dict[str, Any] = field(default_factory=dict)
    """On 802.15.4 and LoRaWAN, the summary's statistics of radio frames."""
    uplinks: dict[str, Floats] = field(default_factory=dict)
    """In a star, each node's `spreading_factor`, `tx_power` and `delivery`. NaN for a gateway."""
    readings: dict[str, int] = field(default_factory=dict)
    """The readings taken, reported and delivered. All 0 if the protocol counts none."""
    causes: dict[str, sparse.csr_array] = field(default_factory=dict)
    """Of `settled`, those lost to the causes that the radio tells apart: "collision", "weak signal"
    and "off", which is of either end, or of a receiver that its protocol has put to sleep."""


@dataclass(frozen=True)
class Recording:
    """All that a run recorded, and why it ended."""

    records: Series
    """At even intervals."""
    frames: Series
    """Denser towards the start, for pictures."""
    mean_squares: dict[int, float]
    """The ensemble's mean square error, by ticks that are spread evenly over the run."""
    updates: Ints
    weights: Floats
    rmse_by_node: Floats
    """At the last record."""
    traffic: Traffic
    joules: dict[str, Floats]
    """By state, then by node."""
    lifetimes: Floats
    """When each battery ran out, or would. NaN on the mains."""
    events: list[tuple[int, int, str]]
    """The tick, the node and what happened to it."""
    split: int | None
    """The tick at which the network first split."""
    stop_reason: StopReason
    stop_time: float
    failure: BaseException | None
    cpu_seconds: float
    alarms: AlarmRecord | None = None
    """If the run has limits."""


class Trace:
    """Writes events to an open file. Times are exact, with nine decimals."""

    def __init__(self, file: TextIO) -> None:
        self._write_row = csv.writer(file, lineterminator="\n").writerow
        self._write_row(["time_s", "event", "node", "peer", "message", "bytes"])

    def write(
        self,
        ticks: int,
        event: str,
        node: NodeId,
        peer: NodeId | None = None,
        message: int | None = None,
        size: int | None = None,
    ) -> None:
        """Add a row. `peer` is the other end of the `message`, if there is one."""
        seconds, rest = divmod(ticks, TICKS_PER_SECOND)
        self._write_row(
            (f"{seconds}.{rest:09d}", event, as_text(node), as_text(peer), message, size)
        )
