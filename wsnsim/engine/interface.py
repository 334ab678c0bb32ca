"""`Protocol` and the `Node` that it runs on: the only part of the engine that protocols import."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from wsnsim._core import limits, settings
from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.clock import LONGEST, to_seconds, to_ticks
from wsnsim._core.errors import PROTOCOL_NOTE
from wsnsim._core.lazy import lazy_property
from wsnsim._core.scheduler import Scheduler
from wsnsim._core.streams import Purpose, stream
from wsnsim._jit.binding import bind, bind_first, unpack
from wsnsim._jit.borrowing import borrowing
from wsnsim._jit.compiled import kernel
from wsnsim._jit.prefetch import prefetch_fields, prefetch_values
from wsnsim.engine.alarms import AlarmWatch
from wsnsim.engine.facts import Load, NetworkConstants, NetworkInfo
from wsnsim.engine.routing import Router, Timers
from wsnsim.estimation import Estimator
from wsnsim.field.kriging import Posterior
from wsnsim.field.sensing.sensor import Sensor, read_into, read_thermometer
from wsnsim.radio.link_layer import LinkLayer, OnDone, size_of
from wsnsim.radio.mailbox import Mailbox, Message, gather, gathered
from wsnsim.radio.outbox import Outbox, post

__all__ = [
    "Estimator",
    "Load",
    "Mailbox",
    "Message",
    "NetworkInfo",
    "Outbox",
    "Posterior",
    "Sensor",
    "bind",
    "bind_first",
    "borrowing",
    "gather",
    "gathered",
    "kernel",
    "post",
    "prefetch_fields",
    "prefetch_values",
    "read_into",
    "read_thermometer",
    "unpack",
]
"""What it passes on from other modules, besides its own classes."""
_FLOAT = np.dtype(np.float64)


@dataclass(slots=True)
class ReadingCounts:
    """What a protocol that collects readings has counted at one node, for the run's summary."""

    taken: int = 0
    reported: int = 0
    """Its own readings that it chose to send to a base, whether or not it had a route."""
    delivered: int = 0
    """Other nodes' readings that reached any base, if it is the first base."""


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
        link_layer: LinkLayer,
        scheduler: Scheduler,
        timers: Timers,
        charge: Callable[[int], float],
        drift: float,
        seed: int,
        watch: AlarmWatch | None = None,
    ) -> None:
        self.id, self.index, self.facts = facts.ids[index], index, facts
        self.sensor, self.mailbox, self.readings = sensor, mailbox, ReadingCounts()
        self._link_layer, self._scheduler, self._timers = link_layer, scheduler, timers
        self._router: Router | None = None
        self._charge, self._drift, self._seed, self._watch = charge, drift, seed, watch

    @lazy_property
    def position(self) -> Floats | None:
        return None if self.facts.positions is None else self.facts.positions[self.index]

    @property
    def now(self) -> float:
        """The time in seconds, by the node's own clock."""
        ticks = self._scheduler.now
        return to_seconds(ticks + round(ticks * self._drift) if self._drift else ticks)

    def to_own_clock(self, time: float) -> float:
        """Return what the node's clock showed at a true `time`, such as a message's `sent`."""
        return time * (1 + self._drift)

    @lazy_property
    def random(self) -> np.random.Generator:
        """This node's own random stream. Drawing from it disturbs nothing else."""
        return stream(self._seed, Purpose.PROTOCOL, self.index)

    def broadcast(self, values: Floats, *, size: int | None = None, topic: int = 0) -> None:
        """Send a snapshot of a flat array to all in range. `size` is 8 bytes a value by default.

        In a mailbox it takes the place of this node's last message on the same `topic`.
        """
        self._link_layer.send(self.index, None, values, size, _valid_topic(topic))

    def broadcaster(self, values: Floats, *, size: int | None = None) -> Callable[[], None]:
        """Return a faster `broadcast`, of an array of floats that is changed in place."""
        if not (type(values) is np.ndarray and values.dtype == np.float64 and values.flags.carray):
            raise ValueError("broadcaster() needs a writable, contiguous NumPy array of float64")
        return self._link_layer.broadcaster(self.index, values, size)

    def send(
        self,
        to: NodeId,
        values: Floats,
        *,
        size: int | None = None,
        topic: int = 0,
        on_done: OnDone | None = None,
    ) -> None:
        """Send to the node with the id `to` alone. Out of range, the message is counted as lost.

        `on_done` is later called with whether the message was acknowledged.
        """
        if to is None:
            raise ValueError("send() needs the id of a node, not None; broadcast() reaches all")
        on_done = on_done and self._timers.guard(on_done)
        self._link_layer.send(self.index, to, values, size, _valid_topic(topic), on_done)

    def send_to_base(
        self, values: Floats, *, size: int | None = None, on_done: OnDone | None = None
    ) -> None:
        """Send by the built-in routing to any base, where the protocol's `collect` is given it.

        `on_done` is later called with whether the first hop acknowledged the message.
        """
        values = np.asarray(values, _FLOAT)
        if self._watch:
            self._watch.send(self.index, self.sensor, values)
        (self._router or self.router).send(values, size_of(values, size), on_done)

    def raise_alarm(self, sender: NodeId, taken: float, value: float) -> None:
        """At a base, make known what `sender` read at the time `taken` by its own clock.

        A value within the limits is ignored. One that came by `send_to_base` needs no such call.
        """
        if self.id not in self.facts.bases:
            raise ValueError("raise_alarm() is for a base; send the reading to one first")
        if self._watch and self.facts.alarm.is_outside(value):
            self._watch.raise_dated(self.facts.nodes.row(sender), taken, value)

    @property
    def router(self) -> Router:
        """Its part of the built-in routing."""
        if self._router is None:
            raise ValueError("routing needs the protocol to define collect(self, message)")
        return self._router

    @property
    def parent(self) -> NodeId | None:
        """The next node on its route to a base. None at a base, in a star, or with no route."""
        parent = self.router.parent
        return None if parent is None else self.facts.ids[parent]

    @property
    def battery(self) -> float:
        """The share of its battery that is left, from 1 down to 0. On the mains it is 1."""
        return self._charge(self.index)

    def sleep(self) -> None:
        """Put the radio to sleep until `wake` or a reboot. Updates and timers go on.

        It hears nothing, and wakes only to send what the node gives it. On LoRaWAN, the sleepy
        MAC and TSCH this does nothing, since those say themselves when a radio sleeps.
        """
        self._link_layer.set_asleep(self.index, True)

    def wake(self) -> None:
        """Make the radio listen again, after `sleep`."""
        self._link_layer.set_asleep(self.index, False)

    def after(self, delay: float, action: Callable[[], None]) -> None:
        """Call `action` once, `delay` seconds from now by its own clock, and at least 1 ns."""
        if not 0 <= delay <= LONGEST:
            raise ValueError(f"a timer's delay must be from 0 to {LONGEST:g} s, not {delay}")
        self._timers.set_timer(max(to_ticks(delay / (1 + self._drift)), 1), action)


def _valid_topic(topic: int) -> int:
    if topic != 0 and not (isinstance(topic, int | np.integer) and 0 < topic < limits.TOPICS):
        raise ValueError(f"a topic is a whole number under {limits.TOPICS:,}, not {topic!r}")
    return topic


def outbox_of(node: Node, size: int) -> Outbox | None:
    """Return where a kernel can `post` a node's broadcasts of `size` bytes, if its radio allows."""
    return node._link_layer.outbox(node.index, size)


def add_node_note(error: Exception, node: Node) -> None:
    """Note on a protocol's exception where and when it was raised."""
    error.add_note(
        f"{PROTOCOL_NOTE} at node {node.id}, at {to_seconds(node._scheduler.now):.12g} s"
    )


class Protocol(ABC):
    """What a node does. The engine makes one instance for each node, and calls its methods.

    Write `estimate`, and whichever of `start`, `update`, `receive` and `collect` you need.

    Parameters
    ----------
    node : Node
        The node that this instance runs on. It is kept as `self.node`.
    settings : Protocol.Settings
        The scenario's keys under [protocol]. They are kept as `self.settings`.

    Examples
    --------
    >>> class LastReading(wsnsim.Protocol):
    ...     def start(self):
    ...         self.map = self.node.sensor.read()
    ...     update = start
    ...     def estimate(self):
    ...         return self.map
    >>> wsnsim.run({"duration": 2, "protocol": {"kind": LastReading}}).summary["messages_sent"]
    0
    """

    class Settings(settings.Settings):
        """The protocol's keys in a scenario. Subclass this, and declare each as a typed field."""

    needs_thermometers: ClassVar[bool] = False
    """Whether it works only with point sensing."""
    needs_neighbours: ClassVar[bool | None] = None
    """Whether each node must be able to exchange messages with all in range, which not every radio
    allows. By default it must, unless the protocol defines `collect`."""

    def __init__(self, node: Node, settings: Any) -> None:
        self.node = node
        self.settings = settings

    @lazy_property
    def weight(self) -> float:
        """The node's weight in the ensemble: q_i = 1 / tr Ω_i, unless the protocol sets another."""
        sensor = self.node.sensor
        return 1 / float(sensor.variance.mean() * len(sensor.rows()))

    def start(self) -> None:  # noqa: B027
        """Set up the node's state. Called at time 0, and on a new instance after a reboot."""

    def update(self) -> None:  # noqa: B027
        """Act. Called whenever one of the node's processing times ends."""

    def receive(self, message: Message) -> None:  # noqa: B027
        """React to a message as it arrives. Leave this out if the mailbox will do: it is faster."""

    def collect(self, message: Message) -> None:  # noqa: B027
        """Take in a message from `send_to_base`. Called at `facts.base`, whichever base has it."""

    @classmethod
    def uses_routing(cls) -> bool:
        """Say whether the protocol defines `collect`, so that its nodes keep routes to a base."""
        return cls.collect is not Protocol.collect

    @abstractmethod
    def estimate(self) -> Floats | Posterior | None:
        """Return the node's map or coefficients, and change nothing. Called only to record it.

        A node that has none returns None, and is left out of the ensemble.
        """

    @classmethod
    def step_limit(cls, settings: Any, survey: NetworkInfo) -> float | None:
        """Return a bound under which the setting `step` is sure to be stable, if one is known.

        A `step` of None is then replaced by half the bound, and one past it gets a warning.
        """
        return None

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load | None:
        """Return what a node sends for each update, if known, so that the radio can be checked."""
        return None
