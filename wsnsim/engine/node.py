"""All that a protocol can see and do: its own node."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.clock import LONGEST, to_seconds, to_ticks
from wsnsim._core.errors import PROTOCOL_NOTE
from wsnsim._core.streams import Purpose, stream
from wsnsim.engine.constants import NetworkConstants
from wsnsim.field.sensing.sensor import Sensor
from wsnsim.radio.mailbox import Mailbox


class Services(Protocol):
    """The parts of a run that all its nodes call on. Protocols do not see them."""

    seed: int
    send: Callable[..., None]
    broadcaster: Callable[..., Callable[[], None]]

    @property
    def now(self) -> int:
        """The true time, in ticks."""

    def set_timer(self, node: int, delay: int, action: Callable[[], None]) -> None:
        """Call `action` in `delay` ticks."""


@dataclass(slots=True)
class ReadingCounts:
    """What a protocol that collects readings has counted at one node, for the run's summary."""

    taken: int = 0
    reported: int = 0
    """Its own that it chose to send to a base, whether or not it had a route."""
    delivered: int = 0
    """Other nodes' that reached it, if it is a base."""
    superseded: int = 0
    """Other nodes' that it did not pass on, as it had a newer one."""


class Node:
    """One node, as its protocol sees it. The engine makes these.

    Attributes
    ----------
    id : int or str
    index : int
        Its place in `facts.ids`.
    position : ndarray or None
        Its (x, y) in metres, on a site.
    facts
        What is fixed at set-up and the same at all nodes, such as `ids`, `cells` and `guess`.
    sensor
        Its `read()` takes a reading.
    mailbox
        The newest `Message` from each sender on each topic.

    Examples
    --------
    >>> class Alarm(wsnsim.Protocol):
    ...     def start(self):
    ...         self.node.after(1.5, lambda: print(self.node.id, self.node.now))
    ...     def estimate(self):
    ...         return self.node.facts.guess
    >>> result = wsnsim.run({"duration": 2, "nodes": {"count": 1}, "protocol": {"kind": Alarm}})
    0 1.5
    """

    def __init__(
        self,
        index: int,
        facts: NetworkConstants,
        sensor: Sensor,
        mailbox: Mailbox,
        drift: float,
        services: Services,
    ) -> None:
        self.id = facts.ids[index]
        self.index = index
        self.position = None if facts.positions is None else facts.positions[index]
        self.facts = facts
        self.sensor = sensor
        self.mailbox = mailbox
        self.readings = ReadingCounts()
        self._drift = drift
        self._services = services

    @property
    def now(self) -> float:
        """The time in seconds, by the node's own clock."""
        ticks = self._services.now
        return to_seconds(ticks + round(ticks * self._drift))

    @cached_property
    def random(self) -> np.random.Generator:
        """This node's own random stream. Drawing from it disturbs nothing else."""
        return stream(self._services.seed, Purpose.PROTOCOL, self.index)

    def broadcast(self, values: Floats, *, size: int | None = None, topic: int = 0) -> None:
        """Send a snapshot of a flat array to all in range. `size` is 8 bytes a value by default.

        In a mailbox it takes the place of this node's last message on the same `topic`.
        """
        self._services.send(self.index, None, values, size, topic)

    def broadcaster(self, values: Floats, *, size: int | None = None) -> Callable[[], None]:
        """Return a faster `broadcast`, of an array of floats that is changed in place."""
        if not (type(values) is np.ndarray and values.dtype == np.float64 and values.flags.carray):
            raise ValueError("broadcaster() needs a writable, contiguous NumPy array of float64")
        return self._services.broadcaster(self.index, values, size)

    def send(self, to: NodeId, values: Floats, *, size: int | None = None, topic: int = 0) -> None:
        """Send to the node with the id `to` alone. Out of range, the message is counted as lost."""
        if to is None:
            raise ValueError("send() needs the id of a node, not None; broadcast() reaches all")
        self._services.send(self.index, to, values, size, topic)

    def after(self, delay: float, action: Callable[[], None]) -> None:
        """Call `action` once, `delay` seconds from now by its own clock, and at least 1 ns."""
        if not 0 <= delay <= LONGEST:
            raise ValueError(f"a timer's delay must be from 0 to {LONGEST:g} s, not {delay}")
        self._services.set_timer(self.index, max(to_ticks(delay / (1 + self._drift)), 1), action)


def add_node_note(error: Exception, node: Node) -> None:
    """Note on a protocol's exception where and when it was raised."""
    error.add_note(f"{PROTOCOL_NOTE} at node {node.id}, at {to_seconds(node._services.now):.12g} s")
