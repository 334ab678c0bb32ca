"""The IEEE 802.15.4 radio at 2.4 GHz, and its default MAC: unslotted CSMA/CA, always listening.

Another MAC subclasses `Ieee802154Settings` and `Ieee802154`, and is listed in the schema's `MACS`.
"""

from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import ClassVar, Literal

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId, frozen
from wsnsim._core.clock import to_seconds
from wsnsim._core.errors import InputError
from wsnsim._core.format import round_up
from wsnsim._core.scheduler import Phase
from wsnsim._core.settings import setting
from wsnsim._jit.compiled import specialise
from wsnsim.energy.activity import Activity
from wsnsim.radio.base import Radio, RadioInputs, Workload
from wsnsim.radio.ieee802154.csma_ca import min_wake_window, service_time
from wsnsim.radio.ieee802154.fragmentation import LARGEST_MESSAGE, air_ticks, fragments
from wsnsim.radio.ieee802154.frames import (
    MAX_FRAME_RETRIES,
    MAX_PAYLOAD,
    UNIT_BACKOFF_PERIOD,
    start_pcap,
)
from wsnsim.radio.ieee802154.mac import Medium
from wsnsim.radio.ieee802154.phy import SharedChannel, packet_reception_ratio, required_snr
from wsnsim.radio.ieee802154.queueing import Queues
from wsnsim.radio.ieee802154.statistics import total
from wsnsim.radio.link_layer import LinkLayer, OnDone, Packet, RunContext
from wsnsim.radio.message_store import enqueue_received
from wsnsim.radio.propagation.fading import Fading
from wsnsim.radio.propagation.link_budget import LinkBudgetRadio
from wsnsim.radio.propagation.settings import Dbm, LinkBudgetSettings
from wsnsim.radio.topology import Links
from wsnsim.results.runs.recording import Traffic

_CCA_ABOVE_NOISE = 10.4
"""The default CCA threshold, in dB over the noise floor: 10 dB over the receiver's sensitivity."""


class Ieee802154Settings(LinkBudgetSettings):
    """How messages travel."""

    sends_frames: ClassVar[bool] = True

    kind: Literal["802.15.4"] = setting(
        "Kind of radio", "IEEE 802.15.4, for short ranges at 2.4 GHz.", "802.15.4", common=True
    )
    mac: str
    queue: int = setting("Queue", "The frames that a node can hold.", 16, ge=1, le=10_000)
    retries: int = setting(
        "Retries", "How often a unicast frame is sent again.", MAX_FRAME_RETRIES, ge=0, le=7
    )


class CsmaSettings(Ieee802154Settings):
    """How messages travel."""

    mac: Literal["csma"] = setting(
        "Channel access (MAC)",
        "Nodes always listen, and send when the channel is clear.",
        "csma",
        common=True,
    )
    cca_threshold: Dbm | None = setting(
        "Busy threshold",
        "The level at which the channel counts as busy.",
        unit="dBm",
        unset="10.4 dB over the noise floor",
        example=-85.0,
    )
    interference: Literal["exact", "ns-3"] = setting(
        "Interference",
        'How interference is added up. `"ns-3"` leaves out an interferer that ends in '
        "mid-frame, as ns-3 does.",
        "exact",
    )

    def build(self, inputs: RadioInputs) -> Radio:
        tx_power, propagation = inputs.by_node["tx_power"], self.build_propagation(inputs)
        return CsmaRadio(settings=self, tx_power=tx_power, propagation=propagation)


@dataclass(frozen=True, kw_only=True, eq=False)
class Ieee802154(LinkBudgetRadio):
    """What all MACs share: the frames, and the chance that one arrives."""

    settings: Ieee802154Settings
    channel = "an 802.15.4 channel"
    max_payload = MAX_PAYLOAD

    def prr_at(self, snr: Floats) -> Floats:
        return packet_reception_ratio(snr, MAX_PAYLOAD)

    def snr_for(self, prr: float) -> float:
        return required_snr(prr, MAX_PAYLOAD)

    def airtime(self, size: int) -> int:
        return air_ticks(size)

    def _burst_warnings(self, workload: Workload) -> list[str]:
        frames, queue = workload.per_update(lambda size: len(fragments(size))), self.settings.queue
        if (burst := frames.max() * workload.updates_per_burst) <= queue + 1e-9:
            return []
        return [
            f"a node sends up to {burst:.0f} frames at once, so radio.queue = {queue} "
            "drops the last of them; raise it"
        ]

    def _require_sendable(self, workload: Workload) -> None:
        size, queue = workload.largest, self.settings.queue
        if size > LARGEST_MESSAGE:
            raise InputError(
                f"a message of {size:,} bytes is too large to fragment, as 802.15.4 takes "
                f"{LARGEST_MESSAGE:,}; {workload.to_shrink}"
            )
        if (count := len(fragments(size))) > queue:
            raise InputError(
                f"a message of {size:,} bytes is {count} frames, and radio.queue = {queue} "
                f"cannot hold them; raise it, or {workload.to_shrink}"
            )


@dataclass(frozen=True, kw_only=True, eq=False)
class CsmaRadio(Ieee802154):
    """All nodes share one channel, on which frames queue, collide and are sent again."""

    settings: CsmaSettings

    def attach(self, context: RunContext) -> LinkLayer:
        return CsmaLinkLayer(context, self.settings, self.propagation.fading)

    def assess(self, workload: Workload) -> tuple[float, list[str]]:
        self._require_sendable(workload)
        queue, cycle, warnings = self.settings.queue, workload.duty_cycle, []
        serving = workload.time_share(
            lambda size: sum(service_time(payload, False) for payload in fragments(size))
        )
        share = max(workload.peak(workload.time_share(air_ticks)), float(serving.max()))
        if share > 1:
            warnings.append(
                f"the offered traffic exceeds the channel: it is {round_up(share, 2):g} times what "
                f"the busiest neighbourhood can carry; {workload.to_thin}, slow timing.processing, "
                "or lower radio.tx_power"
            )
        frames = workload.per_update(lambda size: len(fragments(size)))
        warnings += self._burst_warnings(workload)
        asleep = to_seconds(cycle.period - cycle.awake) if cycle else 0.0
        waiting = float(np.max(workload.rates * frames)) * asleep
        if workload.updates_per_burst and waiting > queue:
            warnings.append(
                f"a node makes about {waiting:,.0f} frames between wake windows, and radio.queue = "
                f"{queue} drops the rest; raise it, slow timing.processing, or shorten "
                "energy.wake_period"
            )
        return share, warnings

    def _require_sendable(self, workload: Workload) -> None:
        super()._require_sendable(workload)
        cycle = workload.duty_cycle
        if cycle and cycle.awake < min_wake_window():
            raise InputError(
                f"energy.wake_window = {to_seconds(cycle.awake):g} s is too short for a frame and "
                f"its acknowledgement; use {to_seconds(min_wake_window()):g} s or more"
            )


_CAUSES = {
    "off": ("receiver_down", "node_down"),
    "collision": ("collision", "receiver_locked", "receiver_sending"),
    "weak signal": ("weak_signal",),
}


class FrameLinkLayer(LinkLayer):
    """Messages are cut into frames, which wait in the queues of a `medium`."""

    def __init__(self, context: RunContext, medium: Queues) -> None:
        super().__init__(context, Links(medium.links))
        self._medium = medium
        self._offered = 0
        self._messages, self._bytes = [0] * len(self._ids), [0] * len(self._ids)
        example = np.empty(0, bool), (0, 0, frozen(np.empty(0)), 0, 0)
        self._enqueue = specialise(enqueue_received, self._store, 0, *example)

    def switch(self, node: int, on: bool) -> None:
        super().switch(node, on)
        if not on:
            self._medium.switch_off(node)

    def bytes_sent(self) -> Ints:
        return np.array(self._bytes, np.int64)

    def traffic(self) -> Traffic:
        counts = self._medium.statistics()
        messages = counts.messages
        return Traffic(
            sent=np.array(self._messages, np.int64),
            bytes_sent=self.bytes_sent(),
            delivered=self._by_link(messages.received),
            settled=self._by_link(messages.tried - messages.in_flight),
            lost=total(messages.lost | {"out_of_range": counts.nodes["out_of_range"]}),
            in_flight=int(messages.in_flight.sum()),
            latency=self._mean_latency(),
            frames=counts.summary(),
            causes={
                cause: self._by_link(np.sum([messages.lost[each] for each in reasons], axis=0))
                for cause, reasons in _CAUSES.items()
            },
        )

    def _send(
        self,
        sender: int,
        to: NodeId | None,
        values: Floats,
        size: int,
        topic: int,
        on_done: OnDone | None = None,
    ) -> None:
        addressee = None if to is None else self._index_of(to)
        self._offered += 1
        self._messages[sender] += 1
        self._bytes[sender] += size
        now = self._scheduler.now
        if self._trace:
            self._trace.write(now, "send", self._ids[sender], to, self._offered, size)
        packet = self._offered, now, values.copy(), size, topic
        self._offer(sender, addressee, packet, on_done)

    def _offer(self, sender: int, to: int | None, packet: Packet, on_done: OnDone | None) -> None:
        self._medium.send(sender, to, packet[3], packet, on_done)

    def _deliver(self, packet: Packet, sender: int, first: int, received: Bools) -> None:
        self._enqueue(self._store, first, received, packet)
        if self._needs_events:
            receivers = self._matrix.indices[first : first + len(received)].tolist()
            self._schedule_arrival(sender, packet, 0, [*compress(receivers, received.tolist())])


class CsmaLinkLayer(FrameLinkLayer):
    """Frames contend for one channel, and may collide.

    `receiver_on` says whose receivers are on, if that is not every node that is on.
    """

    _medium: Medium

    def __init__(
        self,
        context: RunContext,
        settings: CsmaSettings,
        fading: Fading,
        receiver_on: Bools | None = None,
    ) -> None:
        self._receiver_on = context.link_state.on.copy() if receiver_on is None else receiver_on
        self._sleepers: set[int] = set()
        """The nodes whose protocols want their radios asleep, when they have nothing to send."""
        state = context.link_state._replace(on=self._receiver_on)
        noise, threshold = settings.noise_floor, settings.cca_threshold
        if threshold is None:
            threshold = noise + _CCA_ABOVE_NOISE
        powers, exact = context.topology.powers, settings.interference == "exact"
        medium = Medium(
            context.scheduler.env,
            SharedChannel(powers, state, noise, threshold, exact, context.seed, fading),
            context.duty_cycle,
            context.seed,
            settings.queue,
            self._deliver,
            start_pcap(context.capture) if context.capture else None,
            settings.retries,
        )
        super().__init__(context, medium)

    def set_asleep(self, node: int, asleep: bool) -> None:
        if not asleep:
            self._sleepers.discard(node)
            self._doze(node, False)
        elif node not in self._sleepers:
            self._sleepers.add(node)
            self._sleep_when_done(node)

    def _offer(self, sender: int, to: int | None, packet: Packet, on_done: OnDone | None) -> None:
        if sender in self._sleepers and self._asleep[sender]:
            self._doze(sender, False)
            self._scheduler.after(0, Phase.TIMER, partial(self._sleep_when_done, sender))
        self._medium.send(sender, to, packet[3], packet, on_done)

    def _sleep_when_done(self, node: int) -> None:
        """Let a radio first finish its queue, the frame that it is receiving, and any ACK."""
        now, cycle = self._scheduler.now, self._duty_cycle
        if node not in self._sleepers:
            return
        if self._medium.macs[node].queue or self._medium.channel.is_engaged(node, now):
            delay = max(UNIT_BACKOFF_PERIOD, cycle.wait(now) if cycle else 0)
            self._scheduler.after(delay, Phase.TIMER, partial(self._sleep_when_done, node))
        else:
            self._doze(node, True)

    def _update_hearing(self, node: int) -> None:
        super()._update_hearing(node)
        self._receiver_on[node] = self._hearing[node]

    def activity(self, nodes: Ints) -> Activity:
        macs = self._medium.macs
        sending = np.array([macs[node].sending_ticks for node in nodes.tolist()], np.int64)
        return self._listening_activity(nodes, sending, self._medium.channel.receiving[nodes])
