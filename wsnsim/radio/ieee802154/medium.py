"""IEEE 802.15.4 on one shared channel: messages go in, and come out where they arrive whole."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import simpy
from scipy import sparse

from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.ieee802154.csma_ca import backoff_draws
from wsnsim.radio.ieee802154.fragmentation import fragments
from wsnsim.radio.ieee802154.frames import MAX_FRAME_RETRIES
from wsnsim.radio.ieee802154.mac import Capture, Deliver, Mac, MacContext
from wsnsim.radio.ieee802154.phy import SharedChannel
from wsnsim.radio.ieee802154.reassembly import Datagram, Reassembly
from wsnsim.radio.ieee802154.statistics import (
    FRAME_OUTCOMES,
    DropReason,
    LinkCounters,
    MacStatistics,
    by_node,
)
from wsnsim.radio.link_state import LinkState


@dataclass(frozen=True)
class MacParameters:
    """What every node's radio has in common. Powers are in dBm."""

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
    all of it. `received` runs along the sender's row of `links`, and is reused after the call.
    `capture(ticks, frame)` is given each frame as it starts.
    """

    def __init__(
        self,
        env: simpy.Environment,
        parameters: MacParameters,
        powers: sparse.csr_array,
        link_state: LinkState,
        duty_cycle: DutyCycle | None,
        seed: int,
        deliver: Deliver,
        capture: Capture | None = None,
    ) -> None:
        channel = SharedChannel(
            powers,
            link_state,
            noise_floor=parameters.noise_floor,
            cca_threshold=parameters.cca_threshold,
            exact=parameters.interference == "exact",
            seed=seed,
        )
        self.links = channel.links
        """The mW at [sender, receiver] for the pairs that can ever receive: the links."""
        self._context = context = MacContext(
            env,
            channel,
            Reassembly(channel.links, channel.outcomes),
            duty_cycle,
            backoff_draws(seed),
            parameters.retries,
            deliver,
            capture,
            np.zeros((FRAME_OUTCOMES, channel.links.nnz), np.int64),
        )
        context.macs.extend(Mac(context, node) for node in range(powers.shape[0]))
        self._on, self._capacity = link_state.on, parameters.queue
        self._unicasts = np.zeros(channel.links.nnz, np.int64)

    def send(self, sender: int, to: int | None, size: int, message: object) -> None:
        """Offer a message of `size` bytes for one node, with acknowledgements, or for all."""
        mac, payloads = self._context.macs[sender], fragments(size)
        counters, now = mac.counters, self._context.env.now
        if to is None:
            first, last = mac.row.start, mac.row.stop
            counters.broadcasts += 1
        else:
            first, last = mac.links_to(to)
            self._unicasts[first:last] += 1
            counters.out_of_range += first == last
        datagram = Datagram(message, to, size, payloads, now, first, last, counters.frames_offered)
        counters.frames_offered += len(payloads)
        if self._on[sender] and mac.queued + len(payloads) <= self._capacity:
            mac.accept(datagram, self._capacity)
        else:
            cause = DropReason.QUEUE_FULL if self._on[sender] else DropReason.NODE_DOWN
            counters.frames_unsent[cause.name.lower()] += len(payloads)
            self._context.reassembly.discard(datagram, cause)

    def switch(self, node: int, on: bool) -> None:
        """Follow a change that has just been made to `link_state.on[node]`."""
        if not on:
            self._context.macs[node].switch_off()
            self._context.channel.switch_off(node)
            self._context.reassembly.reset_at[node] = self._context.env.now

    def sending_ticks(self, node: int) -> int:
        """Return how long a node has transmitted up to now, acknowledgements included."""
        return self._context.macs[node].sending_ticks

    def statistics(self) -> MacStatistics:
        """Return the counts up to now."""
        context, macs = self._context, self._context.macs
        data, acks, messages = np.zeros((3, self.links.nnz), np.int64)  # in flight, by link
        for mac in macs:
            data_links, ack_links = mac.on_air()
            data[data_links] = acks[ack_links] = 1
            for datagram in mac.queue:
                messages[datagram.first_link : datagram.last_link] += not datagram.finished
        nodes = by_node([mac.counters for mac in macs])
        frames = LinkCounters.of(context.reassembly.frames, data)
        offered = np.repeat(nodes["broadcasts"], np.diff(self.links.indptr)) + self._unicasts
        return MacStatistics(
            nodes,
            np.array([sum(datagram.unsent for datagram in mac.queue) for mac in macs]),
            np.bincount(self.links.indices, frames.received, len(macs)).astype(np.int64),
            frames,
            LinkCounters.of(context.ack_outcomes, acks),
            LinkCounters.of(context.reassembly.messages, messages, offered),
        )
