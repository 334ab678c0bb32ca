"""The nodes of a run, each with its protocol and its processor, and their going off and on."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim._core.streams import Purpose
from wsnsim.energy.meter import EnergyMeter
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.connectivity import ConnectivityMonitor
from wsnsim.engine.csma_link_layer import CsmaLinkLayer
from wsnsim.engine.faults import LinkFaults, schedule_faults
from wsnsim.engine.ideal_link_layer import IdealLinkLayer
from wsnsim.engine.link_layer import LinkLayer
from wsnsim.engine.node import Node, add_node_note
from wsnsim.engine.processor import Processor
from wsnsim.engine.protocol import Protocol
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.radio import mailbox
from wsnsim.radio.ieee802154.mac import Capture
from wsnsim.radio.ieee802154.radio import Ieee802154
from wsnsim.radio.link_state import LinkState
from wsnsim.results.runs.trace import Trace


class Network:
    """The nodes of a run, started and joined by a link_layer. It is also their `Services`."""

    def __init__(
        self,
        config: SimulationConfig,
        scheduler: Scheduler,
        course: FieldInterpolator,
        trace: Trace | None,
        capture: Capture | None,
    ) -> None:
        self._config, self._scheduler, self._trace, self.seed = (
            config,
            scheduler,
            trace,
            config.seed,
        )
        link_state = LinkState.nominal(len(config.facts.ids))
        handler = None if config.protocol.receive is Protocol.receive else self._hand_over
        self.link_layer: LinkLayer = (
            CsmaLinkLayer(config, scheduler, link_state, handler, trace, capture)
            if isinstance(config.radio, Ieee802154)
            else IdealLinkLayer(config, scheduler, link_state, handler, trace)
        )
        self.send: Callable[..., None] = self.link_layer.send
        self.broadcaster: Callable[..., Callable[[], None]] = self.link_layer.broadcaster
        self.on = link_state.on
        self.connectivity = ConnectivityMonitor(config.topology.links, link_state, scheduler)
        self.meter = EnergyMeter(
            config.power, scheduler, self.on, self.link_layer.sending_ticks, self._run_out
        )
        link_faults, faults = LinkFaults(link_state, self.connectivity.changed), config.faults
        schedule_faults(faults.outages, self._outage, scheduler, self.seed, Purpose.OUTAGES)
        schedule_faults(faults.cuts, link_faults.cut, scheduler, self.seed, Purpose.OUTAGES)
        schedule_faults(faults.bursts, link_faults.burst, scheduler, self.seed, Purpose.BURSTS)

        sensors = config.sensing.sensors(course, scheduler.clock, self.seed)
        drifts = config.timing.drifts.tolist()
        self.protocols: list[Protocol] = []
        self.processors: list[Processor] = []
        for index, (sensor, box) in enumerate(
            zip(sensors, self.link_layer.mailboxes(), strict=True)
        ):
            self.processors.append(processor := Processor(scheduler, trace))
            node = Node(index, config.facts, sensor, box, drifts[index], self)
            self.protocols.append(processor.boot(config, node))
            processor.run(config.timing.waits(index, self.seed))

    @property
    def now(self) -> int:
        return self._scheduler.now

    def set_timer(self, node: int, delay: int, action: Callable[[], None]) -> None:
        processor = self.processors[node]
        self._scheduler.after(
            delay, Phase.TIMER, partial(processor.fire_timer, processor.boots, action)
        )

    def totals(self) -> tuple[dict[str, float], dict[str, Floats]]:
        """Return the network's figures up to now, and those by node."""
        joules = self.meter.joules().sum(axis=0)
        totals = {
            "bytes_sent": self.link_layer.bytes_sent().sum(),
            "joules": joules.sum(),
            "nodes_on": self.on.sum(),
            "components": self.connectivity.components,
        }
        return totals, {"node_joules": joules, "node_on": self.on}

    def reading_counts(self) -> Counter[str]:
        """Return the totals up to now of all nodes' `ReadingCounts`."""
        totals: Counter[str] = Counter()
        for protocol in self.protocols:
            totals.update(asdict(protocol.node.readings))
        return totals

    def _hand_over(self, receiver: int, message: mailbox.Message) -> None:
        protocol = self.protocols[receiver]
        try:
            protocol.receive(message)
        except Exception as error:
            add_node_note(error, protocol.node)
            raise

    def _outage(self, nodes: Ints, reboots: float, begins: bool) -> None:
        """Take nodes off, or bring back those that nothing else keeps off."""
        for node in nodes.tolist():
            processor = self.processors[node]
            processor.outages += 1 if begins else -1
            processor.has_lost_state |= bool(reboots)
            if begins and self.on[node]:
                self._switch(node, False, "fail")
            elif not processor.outages and processor.has_lost_state:
                self._switch(node, True, "reboot")
                mailbox.reset(self.protocols[node].node.mailbox)
                self.protocols[node] = processor.boot(self._config, self.protocols[node].node)
            elif not processor.outages:
                self._switch(node, True, "rejoin")
                for action in processor.take_missed_timers():
                    self.set_timer(node, 0, action)

    def _run_out(self, node: int) -> None:
        self.processors[node].outages += 1
        self._switch(node, False, "battery")

    def _switch(self, node: int, on: bool, event: str) -> None:
        if on != self.on[node]:
            self.meter.switch(node, on)
            self.link_layer.switch(node, on)
        self.connectivity.note(node, event)
        if self._trace:
            self._trace.write(self.now, event, self._config.facts.ids[node])
