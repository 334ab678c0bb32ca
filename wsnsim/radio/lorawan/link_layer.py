"""Joins a run's devices, gateways and network server, and counts what becomes of each message."""

from collections import Counter
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnsim._core.arrays import Floats, Ints, NodeId, frozen
from wsnsim._core.clock import to_seconds
from wsnsim._core.errors import InputError
from wsnsim._core.streams import Purpose, stream
from wsnsim._jit.compiled import specialise
from wsnsim.energy.activity import Activity
from wsnsim.radio.link_layer import LinkLayer, OnDone, Packet, RunContext
from wsnsim.radio.lorawan.device import (
    LISTENING,
    RECEIVING,
    SENDING,
    Counters,
    Datagram,
    EndDevice,
    Shared,
    as_spells,
)
from wsnsim.radio.lorawan.gateway import Gateway, Path
from wsnsim.radio.lorawan.phy import time_on_air
from wsnsim.radio.lorawan.regions import HEADER_BYTES, DutyCycleLimit
from wsnsim.radio.lorawan.server import NetworkServer, Session
from wsnsim.radio.mailbox import Message
from wsnsim.radio.message_store import ROUTING, enqueue_received
from wsnsim.radio.topology import Links
from wsnsim.results.runs.recording import Traffic

if TYPE_CHECKING:
    from wsnsim.radio.lorawan.radio import LoRaWan

_RECEIVED = np.ones(1, bool)
_ASLEEP = Activity(0, 0, 0)


class LoRaWanLinkLayer(LinkLayer):
    """Whatever a device sends is an uplink. It is delivered once, where it is heard best.

    A message that no gateway has is lost on the device's strongest link.
    """

    def __init__(self, context: RunContext, radio: "LoRaWan") -> None:
        powers: Any = context.topology.powers
        keys, count = radio.settings, len(context.ids)
        super().__init__(context, Links(powers))
        self._radio, self._max_payload, self._counters = radio, radio.max_payload, Counters()
        self._offered, self._messages, self._bytes = 0, [0] * count, [0] * count
        self._delivered, self._lost_on_link = [0] * powers.nnz, [0] * powers.nnz
        self._lost, self._latency, self._confirms = Counter[str](), 0, keys.confirmed
        example = _RECEIVED, (0, 0, frozen(np.empty(0)), 0, 0)
        self._enqueue = specialise(enqueue_received, self._store, 0, *example)

        faults = context.link_state if context.has_link_faults else None
        bursts = stream(context.seed, Purpose.BURST_LOSSES)
        fading = radio.propagation.fading
        self._server = NetworkServer(
            keys.plan, keys.noise_floor, keys.adr_margin, fading, faults, bursts
        )
        self._gateways = {
            node: Gateway(
                node, context.scheduler, keys.noise_floor, keys.capture, self._new_limit()
            )
            for node in np.flatnonzero(radio.bases).tolist()
        }
        shared = Shared(
            context.scheduler,
            self._server,
            keys.channel_plan,
            {sf: as_spells(keys.plan.empty_windows(sf)) for sf in keys.plan.max_payload},
            cache(lambda size, sf: time_on_air(HEADER_BYTES + size, sf, coding=keys.coding)),
            keys.queue,
            keys.retries,
            self._counters,
            self._deliver,
            self._lose,
            lambda node: self.on_wake(node),
            lambda node: self.on_settled(node),
        )
        rssi = 10 * np.log10(powers.data)
        self._devices = {
            node: self._new_device(node, rssi, shared, context.seed)
            for node in range(count)
            if node not in self._gateways
        }
        self._rungs = max((len(device.ladder) for device in self._devices.values()), default=1)
        self._powers = np.tile(np.broadcast_to(radio.tx_power, count), (self._rungs, 1))
        """The dBm on each rung, by node."""
        for node, device in self._devices.items():
            self._powers[: len(device.ladder), node] = [power for _, power in device.ladder]

    def switch(self, node: int, on: bool) -> None:
        self._server.catch_up()
        super().switch(node, on)
        (self._gateways.get(node) or self._devices[node]).switch(on)

    def activity(self, nodes: Ints) -> Activity:
        """A gateway listens whenever it does not send, and its power is taken to be `tx_power`."""
        ticks, wakeups = np.zeros((SENDING + self._rungs, len(nodes))), np.zeros(len(nodes))
        powers = self._powers[:, nodes]
        for column, node in enumerate(nodes.tolist()):
            if device := self._devices.get(node):
                spent, wakeups[column] = device.activity()
                ticks[: len(spent), column] = spent
            else:
                sending = ticks[SENDING, column] = self._gateways[node].sending_ticks()
                ticks[LISTENING, column] = self.ticks_on(nodes[column]) - sending
        return Activity(ticks[SENDING:], ticks[RECEIVING], ticks[LISTENING], wakeups, powers)

    def idle_activity(self, node: int) -> Activity | None:
        device = self._devices.get(node)
        return _ASLEEP if device and device.is_resting else None

    def bytes_sent(self) -> Ints:
        return np.array(self._bytes, np.int64)

    def traffic(self) -> Traffic:
        delivered = np.array(self._delivered, np.int64)
        return Traffic(
            sent=np.array(self._messages, np.int64),
            bytes_sent=self.bytes_sent(),
            delivered=self._by_link(delivered),
            settled=self._by_link(delivered + np.array(self._lost_on_link, np.int64)),
            lost=dict(self._lost),
            in_flight=sum(device.undelivered for device in self._devices.values()),
            latency=to_seconds(self._latency) / sum(self._delivered) if delivered.any() else None,
            frames=self._frame_statistics(),
            uplinks=self._uplinks(self._by_link(delivered).sum(axis=1)),
        )

    def _new_limit(self) -> DutyCycleLimit:
        return DutyCycleLimit(self._radio.settings.plan, self._radio.settings.duty_cycle)

    def _new_device(self, node: int, rssi: Floats, shared: Shared, seed: int) -> EndDevice:
        """Return a device, given the dBm on each of all links."""
        keys, links = self._radio.settings, np.arange(*self._first_link[node : node + 2])
        ladder, settled = self._radio.adr_ladder(node, rssi[links] - keys.noise_floor)
        paths = [
            Path(
                self._gateways[self._matrix.indices[link]],
                ladder[0].power - float(rssi[link]),
                link,
            )
            for link in links[np.argsort(-rssi[links], kind="stable")].tolist()
        ]
        rung, random = settled * (keys.adr_start == "settled"), stream(seed, Purpose.CHANNEL, node)
        return EndDevice(
            shared, Session(node, paths, ladder), self._new_limit(), random, rung, settled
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
        device = self._devices.get(sender)
        if device is None:
            raise InputError(
                "a gateway cannot send a protocol's messages, as a LoRaWAN node listens only for "
                "the answer to its uplink; send only from nodes that are not in node.facts.bases"
            )
        if to is not None and self._index_of(to) not in self._gateways:
            raise InputError(
                f"a message cannot go to node {to}, as {self._radio.isolation}; use send_to_base, "
                "or another radio"
            )
        if size > self._max_payload:
            self._radio.require_payload(size, "send less at a time")
        self._offered += 1
        self._messages[sender] += 1
        self._bytes[sender] += size
        now = self._scheduler.now
        if self._trace:
            self._trace.write(now, "send", self._ids[sender], to, self._offered, size)
        packet = self._offered, now, (kept := values.copy()), size, topic
        kept.setflags(False)  # type: ignore[call-arg]  # read-only; a keyword would be slower
        device.send(Datagram(packet, self._confirms or on_done is not None, on_done))

    def _deliver(self, sender: int, packet: Packet, path: Path) -> None:
        number, sent, values, size, topic = packet
        self._delivered[path.link] += 1
        self._latency += self._scheduler.now - sent
        name, gateway = self._ids[sender], path.gateway
        # The end of the frame is already an event of the right phase.
        if topic != ROUTING:
            self._enqueue(self._store, path.link, _RECEIVED, packet)
            if self._needs_events:
                message = Message(name, values, to_seconds(sent), size, topic)
                self._arrive(message, number, [gateway.node])
            return
        if self._trace:
            event = "deliver" if gateway.on else "lose"
            self._trace.write(self._scheduler.now, event, self._ids[gateway.node], name, number)
        if gateway.on:
            self.on_uplink(Message(name, values, to_seconds(sent), size))

    def _lose(self, sender: int, packet: Packet, reason: str) -> None:
        self._lost[reason] += 1
        paths, name = self._devices[sender].session.paths, self._ids[sender]
        if paths:
            self._lost_on_link[paths[0].link] += 1
        if self._trace:
            gateway = self._ids[paths[0].gateway.node] if paths else ""
            event = "lose" if paths else "out-of-range"
            self._trace.write(self._scheduler.now, event, gateway, name, packet[0])

    def _uplinks(self, delivered: Ints) -> dict[str, Floats]:
        sfs, powers, shares = np.full((3, len(self._ids)), np.nan)
        for node, device in self._devices.items():
            sfs[node], powers[node] = device.ladder[device.rung]
            if settled := self._messages[node] - device.undelivered:
                shares[node] = delivered[node] / settled
        return {"spreading_factor": sfs, "tx_power": powers, "delivery": shares}

    def _frame_statistics(self) -> dict[str, Any]:
        counters, downlinks = self._counters, self._server.downlinks.copy()
        devices = self._devices.values()
        sfs = Counter(device.ladder[device.rung].sf for device in devices)
        return {
            "frames_offered": self._offered,
            "frames_sent": counters.sent,
            "frames_unsent": dict(counters.unsent),
            "frames_waiting": sum(not each.transmissions for one in devices for each in one.queue),
            "retransmissions": counters.attempts - counters.sent,
            "frames_unacknowledged": dict(counters.unacknowledged),
            "frame_attempts": counters.attempts,
            "frames_received": counters.received,
            "frames_lost": dict(counters.lost),
            "frames_in_flight": sum(device.uplink is not None for device in devices),
            "mac_delay_mean": to_seconds(counters.delay_ticks) / counters.sent
            if counters.sent
            else None,
            "downlinks_needed": downlinks.pop("needed", 0),
            "downlinks_received": downlinks.pop("received", 0),
            "downlinks_lost": dict(downlinks),
            "downlinks_in_flight": sum(device.downlink is not None for device in devices),
            "spreading_factors": {f"SF{sf}": count for sf, count in sorted(sfs.items())},
        }
