"""The base class of everything that a node can run."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from scipy import sparse

from wsnsim._core import settings
from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim.engine.node import Node
from wsnsim.field.kriging import Posterior
from wsnsim.geometry.nodes import Nodes
from wsnsim.radio.mailbox import Message

Load = list[tuple[int | Ints, float | Floats]]
"""Kinds of message, each as its bytes and how many go in an update: for all nodes, or by node."""


@dataclass(frozen=True, eq=False)
class NetworkInfo:
    """The network as its designer knows it before a run. No node sees this."""

    nodes: Nodes
    base: int
    """The index of the base station."""
    size: int
    """The number of values in an estimate."""
    weights: Floats
    """q_i = 1 / tr Ω_i, by node."""
    curvatures: Floats
    """The largest eigenvalue of H_i = X_iᵀ Ω_i⁻¹ X_i, by node, or a bound for any batch."""
    hears: sparse.csr_array
    """`hears[i, j]` is 1 where node i hears node j."""
    max_payload: int
    """The bytes of a message that one frame of the radio carries."""

    @property
    def ids(self) -> tuple[NodeId, ...]:
        """The id of each node."""
        return self.nodes.ids


class Protocol(ABC):
    """What a node does. The engine makes one instance for each node, and calls its methods.

    Write `estimate`, and whichever of `start`, `update` and `receive` you need.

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

    def __init__(self, node: Node, settings: Any) -> None:
        self.node = node
        self.settings = settings

    @cached_property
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
