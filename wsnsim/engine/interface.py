"""The public node interface, and the only part of the engine that a protocol imports."""

from wsnsim._jit.compiled import bind, kernel
from wsnsim.engine.constants import NetworkConstants
from wsnsim.engine.node import Node
from wsnsim.engine.protocol import Load, NetworkInfo, Protocol
from wsnsim.estimation import Estimator
from wsnsim.field.kriging import Posterior
from wsnsim.field.sensing.sensor import Sensor
from wsnsim.radio.mailbox import Mailbox, Message

__all__ = [
    "Estimator",
    "Load",
    "Mailbox",
    "Message",
    "NetworkConstants",
    "NetworkInfo",
    "Node",
    "Posterior",
    "Protocol",
    "Sensor",
    "bind",
    "kernel",
]
