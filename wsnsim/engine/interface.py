"""The public node interface, and the only part of the engine that a protocol imports."""

from wsnsim.base.compiled import bind, kernel
from wsnsim.engine.mailbox import Mailbox, Message
from wsnsim.engine.node import Facts, Node
from wsnsim.engine.protocol import Protocol, Survey
from wsnsim.theory.kriging import KrigedMap
from wsnsim.world.sensor import Sensor

__all__ = [
    "Facts",
    "KrigedMap",
    "Mailbox",
    "Message",
    "Node",
    "Protocol",
    "Sensor",
    "Survey",
    "bind",
    "kernel",
]
