"""IEEE 802.15.4 on one shared channel: messages go in, and come out where they arrive whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import simpy
from scipy import sparse

from wsnsim._core.arrays import Floats, Ints
from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.ieee802154.csma_ca import backoff_draws, least_window
from wsnsim.radio.ieee802154.fragmentation import fragments
from wsnsim.radio.ieee802154.frames import MAX_FRAME_RETRIES
from wsnsim.radio.ieee802154.mac import Capture, Deliver, Mac, MacContext
from wsnsim.radio.ieee802154.phy import SharedChannel
from wsnsim.radio.ieee802154.reassembly import Parcel, Reassembly
from wsnsim.radio.ieee802154.statistics import (
    FRAME_FATES,
    UNACKNOWLEDGED,
    UNSENT,
    DropReason,
    LinkCounters,
    MacStatistics,
    losses_by_name,
)
from wsnsim.radio.link_state import LinkState

__all__ = ["MacParameters", "MacStatistics", "Medium", "least_window"]


@dataclass(frozen=True)
class MacParameters:
    """What every node's radio has in common. Levels are in dBm."""

    noise_floor: float
    cca_threshold: float
    queue: int
    """Frames, counting the one being served."""
    interference: Literal["exact", "ns-3"] = "exact"
    retries: int = MAX_FRAME_RETRIES


class Medium:
    """The radios of all nodes, by index, on a SimPy clock of whole nanoseconds.

    `powers` holds the mW at [sender, receiver]. Signals take no time to travel.
    `deliver(message, sender, received)` is called at most once for a message, when receivers have
    all of it. `received` runs along the sender's row of `reach`, and is reused after the call.
    `capture(ticks, frame)` is given each frame as it starts.
    """

    def __init__(
        self,
        env: simpy.Environment,
        parameters: MacParameters,
        positions: Floats,
        powers: sparse.csr_array,
        conditions: LinkState,
        windows: DutyCycle | None,
        seed: int,
        deliver: Deliver,
        capture: Capture | None = None,
    ) -> None:
        air = SharedChannel(
            powers,
            conditions,
            noise_floor=parameters.noise_floor,
            cca_threshold=parameters.cca_threshold,
            exact=parameters.interference == "exact",
            seed=seed,
        )
        self.reach = air.reach
        """The mW at [sender, receiver] for the pairs that can ever receive: the links."""
        self._shared = shared = MacContext(
            env,
            air,
            Reassembly(air.reach, air.fates),
            windows,
            backoff_draws(seed),
            parameters.retries,
            deliver,
            capture,
            np.zeros((FRAME_FATES, air.reach.nnz), np.int64),
        )
        nodes = len(positions)
        shared.stations.extend(Mac(shared, node) for node in range(nodes))
        self._on, self._capacity = conditions.on, parameters.queue
        self._broadcasts, self._out_of_range = [0] * nodes, [0] * nodes
        self._unicasts = np.zeros(air.reach.nnz, np.int64)

    def send(self, sender: int, to: int | None, size: int, message: object) -> None:
        """Offer a message of `size` bytes for one node, with acknowledgements, or for all."""
        station, payloads = self._shared.stations[sender], fragments(size)
        if to is None:
            first, last = station.row.start, station.row.stop
            self._broadcasts[sender] += 1
        else:
            first, last = station.links_to(to)
            self._unicasts[first:last] += 1
            self._out_of_range[sender] += first == last
        tally = station.tally
        parcel = Parcel(
            message, to, size, payloads, self._shared.env.now, first, last, tag=tally.offered
        )
        tally.offered += len(payloads)
        if self._on[sender] and station.queued + len(payloads) <= self._capacity:
            station.accept(parcel, self._capacity)
        else:
            cause = DropReason.QUEUE_FULL if self._on[sender] else DropReason.NODE_DOWN
            tally.unsent[cause.name.lower()] += len(payloads)
            self._shared.reassembly.write_off(parcel, cause)

    def switch(self, node: int, on: bool) -> None:
        """Follow a change that has just been made to `conditions.on[node]`."""
        if not on:
            self._shared.stations[node].switch_off()
            self._shared.air.switch_off(node)
            self._shared.reassembly.wiped[node] = self._shared.env.now

    def sending_ticks(self, node: int) -> int:
        """Return how long a node has transmitted up to now, acknowledgements included."""
        return self._shared.stations[node].sending_ticks

    def counts(self) -> MacStatistics:
        """Return the tally as it stands."""
        shared = self._shared
        tallies = [station.tally for station in shared.stations]
        data, answers, messages = self._in_flight()
        frames = _balance(shared.reassembly.frames, data)
        offered = np.repeat(self._broadcasts, np.diff(self.reach.indptr)) + self._unicasts
        received = np.bincount(self.reach.indices, frames.received, len(tallies))

        def by_node(count: Callable[[Mac], int]) -> Ints:
            return np.array([count(station) for station in shared.stations], np.int64)

        return MacStatistics(
            frames_offered=by_node(lambda station: station.tally.offered),
            frames_sent=by_node(lambda station: station.tally.sent),
            frames_unsent={why: np.array([t.unsent[why] for t in tallies]) for why in UNSENT},
            frames_waiting=by_node(lambda station: sum(p.unsent for p in station.queue)),
            retransmissions=by_node(lambda station: station.tally.retransmissions),
            acknowledgements=by_node(lambda station: station.tally.acknowledgements),
            frames_unacknowledged={
                why: np.array([t.unacknowledged[why] for t in tallies]) for why in UNACKNOWLEDGED
            },
            frames_received=received.astype(np.int64),
            delay_ticks=sum(tally.delay_ticks for tally in tallies),
            delay_count=sum(tally.delay_count for tally in tallies),
            frames=frames,
            acknowledgement_frames=_balance(shared.acknowledgement_fates, answers),
            messages=_balance(shared.reassembly.messages, messages, offered),
            messages_out_of_range=np.array(self._out_of_range, np.int64),
        )

    def _in_flight(self) -> Ints:
        """Return the data frames, acknowledgements and messages that are under way, by link."""
        flying = data, answers, messages = np.zeros((3, self.reach.nnz), np.int64)
        for station in self._shared.stations:
            data_links, answer_links = station.on_air()
            data[data_links] = answers[answer_links] = 1
            for parcel in station.queue:
                messages[parcel.first_link : parcel.last_link] += not parcel.settled
        return flying


def _balance(tally: Ints, in_flight: Ints, tried: Ints | None = None) -> LinkCounters:
    tried = tally.sum(axis=0) + in_flight if tried is None else tried
    return LinkCounters(tried, tally[DropReason.RECEIVED].copy(), losses_by_name(tally), in_flight)
