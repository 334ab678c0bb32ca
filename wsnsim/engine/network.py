"""The nodes of a run, each with its protocol and its processor."""

from collections.abc import Iterator

from wsnsim.engine.courier import Courier
from wsnsim.engine.mailbox import Message
from wsnsim.engine.node import Node, Services, blame
from wsnsim.engine.protocol import Protocol
from wsnsim.engine.scheduler import Scheduler
from wsnsim.engine.setup import Setup
from wsnsim.results.trace import Trace
from wsnsim.world.course import Course


class Network:
    """The nodes of a run, started and joined by a courier."""

    def __init__(
        self, setup: Setup, scheduler: Scheduler, course: Course, trace: Trace | None
    ) -> None:
        seed, facts = setup.seed, setup.facts
        degrees = setup.links.degrees.tolist()
        transits = [setup.radio.transits(node, degree, seed) for node, degree in enumerate(degrees)]
        handler = None if setup.protocol.receive is Protocol.receive else self._hand_over
        self.courier = Courier(scheduler, setup.links, facts.ids, transits, handler, trace)
        services = Services(scheduler, self.courier, trace, seed)
        sensors = setup.sensing.sensors(course, scheduler.clock, seed)

        self.protocols: list[Protocol] = []
        self.processors: list[_Processor] = []
        for index, (sensor, mailbox) in enumerate(
            zip(sensors, self.courier.mailboxes(), strict=True)
        ):
            node = Node(index, facts, sensor, mailbox, services)
            try:
                protocol = setup.protocol(node, setup.settings)
                protocol.start()
            except Exception as error:
                blame(error, node)
                raise
            self.protocols.append(protocol)
            self.processors.append(_Processor(protocol, setup.pace.waits(index, seed), services))

    def _hand_over(self, receiver: int, message: Message) -> None:
        protocol = self.protocols[receiver]
        try:
            protocol.receive(message)
        except Exception as error:
            blame(error, protocol.node)
            raise


class _Processor:
    """Calls a node's `update` at the end of each processing time. This is the hot loop."""

    def __init__(self, protocol: Protocol, waits: Iterator[int], services: Services) -> None:
        self._protocol, self._waits = protocol, waits
        self._scheduler, self._trace = services.scheduler, services.trace
        self._timeout = services.scheduler.env.timeout
        self.updates = 0
        self._timeout(next(waits)).callbacks.append(self._finish)

    def _finish(self, _: object) -> None:
        if self._trace:
            self._trace.write(self._scheduler.now, "update", self._protocol.node.id)
        try:
            self._protocol.update()
        except Exception as error:
            blame(error, self._protocol.node)
            raise
        self.updates += 1
        self._timeout(next(self._waits)).callbacks.append(self._finish)
