"""All that a protocol can see and do: its own node, and facts that are fixed at set-up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsnsim.base.arrays import Floats, NodeId
from wsnsim.base.clock import LONGEST, to_seconds, to_ticks
from wsnsim.base.errors import BLAME
from wsnsim.base.streams import Purpose, stream
from wsnsim.engine.courier import Courier
from wsnsim.engine.mailbox import Mailbox
from wsnsim.engine.scheduler import Phase, Scheduler
from wsnsim.results.trace import Trace
from wsnsim.theory.kriging import KrigedMap, Kriging
from wsnsim.world.gmrf import Lattice
from wsnsim.world.sensor import Sensor


@dataclass(frozen=True, eq=False)
class Facts:
    """What every node is told at set-up. The arrays are read-only."""

    ids: tuple[NodeId, ...]
    positions: Floats | None
    """Of all nodes, in metres, shape (nodes, 2). None without a site."""
    cells: Floats | None
    """The centre of each cell of a map, in metres, shape (cells, 2). None without a site."""
    guess: Floats
    """An estimate of uniform draws from a plausible range, to start from."""
    max_degree: int
    """No node has more neighbours than this."""
    period: float
    """No node's mean processing time is longer, in seconds."""
    base: NodeId
    """The base station."""
    lattice: Lattice | None = None
    """With thermometers, the prior as a GMRF."""
    kriging: Kriging | None = None

    def krige(self, readings: Floats) -> KrigedMap:
        """Return the best map for a reading from each node, with NaN for those not known."""
        if self.kriging is None:
            raise ValueError('krige() needs thermometers; set sensing.kind = "point"')
        readings = np.asarray(readings, np.float64)
        if readings.shape != (len(self.ids),):
            raise ValueError(f"krige() takes a value for each node, not shape {readings.shape}")
        return KrigedMap(self.kriging.fit(readings))


@dataclass(frozen=True)
class Services:
    """The parts of a run that all its nodes call on. Protocols do not see them."""

    scheduler: Scheduler
    courier: Courier
    trace: Trace | None
    seed: int


class Node:
    """One node, as its protocol sees it."""

    def __init__(
        self, index: int, facts: Facts, sensor: Sensor, mailbox: Mailbox, services: Services
    ) -> None:
        self.id = facts.ids[index]
        self.index = index
        self.position = None if facts.positions is None else facts.positions[index]
        self.facts = facts
        self.sensor = sensor
        self.mailbox = mailbox
        self._services = services

    @property
    def now(self) -> float:
        """The time in seconds."""
        return to_seconds(self._services.scheduler.now)

    @cached_property
    def random(self) -> np.random.Generator:
        """This node's own random stream. Drawing from it disturbs nothing else."""
        return stream(self._services.seed, Purpose.PROTOCOL, self.index)

    def broadcast(self, values: Floats, *, size: int | None = None) -> None:
        """Send a snapshot of a flat array to all in range. `size` is 8 bytes a value by default."""
        self._services.courier.send(self.index, None, values, size)

    def send(self, to: NodeId, values: Floats, *, size: int | None = None) -> None:
        """Send to the node with the id `to` alone. Out of range, the message is counted as lost."""
        if to is None:
            raise ValueError("send() needs the id of a node, not None; broadcast() reaches all")
        self._services.courier.send(self.index, to, values, size)

    def after(self, delay: float, action: Callable[[], None]) -> None:
        """Call `action` once, `delay` seconds from now and at least a nanosecond."""
        if not 0 <= delay <= LONGEST:
            raise ValueError(f"a timer's delay must be from 0 to {LONGEST:g} s, not {delay}")
        scheduler, trace = self._services.scheduler, self._services.trace

        def fire() -> None:
            if trace:
                trace.write(scheduler.now, "timer", self.id)
            try:
                action()
            except Exception as error:
                blame(error, self)
                raise

        scheduler.after(max(to_ticks(delay), 1), Phase.TIMER, fire)


def blame(error: Exception, node: Node) -> None:
    """Note on a protocol's exception where and when it was raised."""
    error.add_note(f"{BLAME} at node {node.id}, at {node.now:.12g} s")
