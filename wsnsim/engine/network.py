"""The nodes of a run, each with its protocol and its processor, and their going off and on."""

from collections import Counter
from dataclasses import fields, replace
from operator import attrgetter
from typing import BinaryIO

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim._core.streams import Purpose
from wsnsim.energy.meter import EnergyMeter
from wsnsim.engine.alarms import AlarmWatch
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.faults import LinkFaults, schedule_faults
from wsnsim.engine.interface import Node, Protocol, ReadingCounts
from wsnsim.engine.processor import Processor, UpdateLoop, call_protocol
from wsnsim.engine.routing import Router, Routing
from wsnsim.engine.timetable import Timetable
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.field.sensing.sensor import tally_readings
from wsnsim.radio import mailbox
from wsnsim.radio.link_layer import RunContext
from wsnsim.radio.message_store import ROUTING
from wsnsim.radio.topology import Links, LinkState
from wsnsim.results.runs.recording import Trace


class Network:
    """The nodes of a run, started and joined by the radio."""

    def __init__(
        self,
        config: SimulationConfig,
        scheduler: Scheduler,
        truth: FieldInterpolator,
        trace: Trace | None,
        capture: BinaryIO | None,
        watch: AlarmWatch | None = None,
    ) -> None:
        self._watch = watch
        self._config, self._scheduler, self._trace = config, scheduler, trace
        seed, link_state = config.seed, LinkState.nominal(len(config.facts.ids))
        self._receives = config.protocol.receive is not Protocol.receive
        routes = config.protocol.uses_routing() or config.radio.needs_parents
        context = RunContext(
            scheduler=scheduler,
            ids=config.facts.ids,
            seed=seed,
            topology=config.topology,
            link_state=link_state,
            has_link_faults=config.faults.impair_links,
            duty_cycle=config.power.duty_cycle,
            drifts=config.timing.drifts,
            on_receive=self._receive if routes or self._receives else None,
            trace=trace,
            capture=capture,
        )
        self.link_layer = config.radio.attach(context)
        self.on, self._bases = link_state.on, config.facts.nodes.rows(config.facts.bases)
        self._routing: Routing | None = None
        if routes:
            period = config.facts.period
            self._routing = Routing(config.radio, context, self.link_layer, period, self._collect)
            self.link_layer.on_parent_lost = lambda node: self._router(node).lose_parent()
        self.connectivity = ConnectivityMonitor(config.topology.links, link_state, scheduler)
        self._readings = np.zeros(len(self.on), np.int64)
        self.delivered_from = [0] * len(self.on)
        """Each node's readings that the routing has brought to a base."""
        rates, end = config.timing.rates, config.schedule.end
        parts = config.power, scheduler, self.link_layer, self.on
        self.meter = EnergyMeter(*parts, self._work, rates, end, self._drain_battery)
        self.link_layer.on_wake, self.link_layer.on_settled = self.meter.wake, self.meter.settle
        link_faults, faults = LinkFaults(link_state, self._change_links), config.faults
        schedule_faults(faults.outages, self._outage, scheduler, seed, Purpose.OUTAGES)
        schedule_faults(faults.cuts, link_faults.cut, scheduler, seed, Purpose.OUTAGES)
        schedule_faults(faults.bursts, link_faults.burst, scheduler, seed, Purpose.BURSTS)

        sensors = config.sensing.sensors(truth, scheduler.clock, seed)
        drifts, mailboxes = config.timing.drifts.tolist(), self.link_layer.mailboxes()
        timetable, charge = Timetable(config.timing, seed, end), self.meter.charge
        self.protocols: list[Protocol] = []
        self.processors = [Processor(scheduler, trace, self.meter) for _ in mailboxes]
        for index, (sensor, processor) in enumerate(zip(sensors, self.processors, strict=True)):
            if not index:
                tally_readings(sensor, self._readings)
            hardware = sensor, mailboxes[index], self.link_layer, scheduler, processor
            node = Node(index, config.facts, *hardware, charge, drifts[index], seed, watch)
            self.protocols.append(self._boot(node))
            processor.ticket = next(scheduler.tickets)
        UpdateLoop(scheduler, timetable, self.processors, trace, self.meter)

    def totals(self) -> tuple[dict[str, float], dict[str, Floats]]:
        """Return the network's figures up to now, and those by node."""
        joules = self.meter.joules().sum(axis=0)
        charges = self.meter.charges(joules)
        totals = {
            "bytes_sent": self.link_layer.bytes_sent().sum(),
            "joules": joules.sum(),
            "nodes_on": self.on.sum(),
            "components": self.connectivity.components,
        }
        return totals, {"node_joules": joules, "node_charge": charges, "node_on": self.on}

    def reading_counts(self) -> Counter[str]:
        """Return the totals up to now of all nodes' `ReadingCounts`."""
        counts = [protocol.node.readings for protocol in self.protocols]
        names = (field.name for field in fields(ReadingCounts))
        return Counter({name: sum(map(attrgetter(name), counts)) for name in names})

    @property
    def estimating(self) -> Bools:
        """Whose estimates count: those of nodes that are on, and the first base's while any is."""
        counted = self.on.copy()
        if self._config.protocol.uses_routing():
            counted[self._bases[0]] = self.on[self._bases].any()
        return counted

    def _work(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Return how many readings and updates each of `nodes` has made."""
        updates = [self.processors[node].updates for node in nodes.tolist()]
        return self._readings[nodes], np.array(updates)

    def _boot(self, node: Node) -> Protocol:
        """Start a node afresh."""
        processor = self.processors[node.index]
        processor.reset()
        if self._routing:
            node._router = Router(self._routing, node.index, processor)
        return processor.boot(self._config, node)

    def _router(self, node: int) -> Router:
        return self.protocols[node].node.router

    def _receive(self, receiver: int, message: mailbox.Message) -> None:
        protocol = self.protocols[receiver]
        if message.topic == ROUTING:
            protocol.node.router.receive(message)
        elif self._receives:
            call_protocol(protocol.receive, message, protocol.node)
            self.meter.wake(receiver)

    def _collect(self, message: mailbox.Message) -> None:
        protocol = self.protocols[self._bases[0]]
        sender, counts = self._config.facts.nodes.row(message.sender), protocol.node.readings
        if self._watch:
            self._watch.collect(sender, message.sent)
        before = counts.delivered
        call_protocol(protocol.collect, message, protocol.node)
        self.delivered_from[sender] += counts.delivered - before

    def _outage(self, nodes: Ints, reboots: float, begins: bool) -> None:
        """Take nodes off, or bring back those that nothing else keeps off."""
        for node in nodes.tolist():
            processor = self.processors[node]
            processor.outages += 1 if begins else -1
            processor.has_lost_state |= bool(reboots) and not self._is_server(node)
            if begins and self.on[node]:
                self._switch(node, False, "fail")
            elif not processor.outages and processor.has_lost_state:
                self._switch(node, True, "reboot")
                self.link_layer.set_asleep(node, False)
                mailbox.reset(self.protocols[node].node.mailbox)
                self.protocols[node] = self._boot(self.protocols[node].node)
            elif not processor.outages:
                self._switch(node, True, "rejoin")
                processor.resume()

    def _change_links(self, nodes: Ints, is_cut: bool) -> None:
        self.link_layer.review_links(nodes.tolist())
        if is_cut:
            self.connectivity.invalidate()

    def _is_server(self, node: int) -> bool:
        """Say whether a node holds what several bases collect, which no one reboot wipes."""
        return node == self._bases[0] and len(self._bases) > 1 and self._routing is not None

    def _drain_battery(self, node: int) -> None:
        self.processors[node].outages += 1
        self._switch(node, False, "battery")

    def _switch(self, node: int, on: bool, event: str) -> None:
        if on != self.on[node]:
            self.link_layer.switch(node, on)
            self.meter.recheck(node)
        self.connectivity.log(node, event)
        if self._trace:
            self._trace.write(self._scheduler.now, event, self._config.facts.ids[node])


class ConnectivityMonitor:
    """Logs nodes going off and on, and notices when the network first splits.

    It is split while the nodes that are on form more components than all nodes did at first.
    """

    def __init__(self, links: Links, link_state: LinkState, scheduler: Scheduler) -> None:
        self._links, self._link_state, self._scheduler = links, link_state, scheduler
        self._components: int | None = links.components
        self.events: list[tuple[int, int, str]] = []
        """The tick, the node and what happened to it."""
        self.split: int | None = None

    @property
    def components(self) -> int:
        """The number of connected components among the nodes that are on now."""
        if self._components is None:
            (on, partition, _), pairs = self._link_state, self._links.pairs
            intact = on[pairs].all(axis=1) & np.equal(*partition[pairs.T])
            links = Links.from_pairs(pairs[intact], len(on), one_way=True)
            wired = tuple(base for base in self._links.wired if on[base])
            links = replace(self._links, matrix=links.matrix, wired=wired)
            self._components = links.components - int((~on).sum())
        return self._components

    def log(self, node: int, event: str) -> None:
        """Log what has happened to a node."""
        self.events.append((self._scheduler.now, node, event))
        self.invalidate()

    def invalidate(self) -> None:
        """Look for a split once this instant is over, as a node may be back within it."""
        self._components = None
        if self.split is None:
            self._scheduler.after(0, Phase.RECORD, self._check_for_split)

    def _check_for_split(self) -> None:
        if self.split is None and self.components > self._links.components:
            self.split = self._scheduler.now
