"""The public node interface, and the only part of the engine that a protocol imports."""

from wsnsim.base.binding import bind
from wsnsim.base.compiled import kernel
from wsnsim.engine.facts import Facts
from wsnsim.engine.mailbox import Mailbox, Message
from wsnsim.engine.node import Node
from wsnsim.engine.protocol import Load, Protocol, Survey
from wsnsim.radio.frames import MAX_PAYLOAD as FRAME_BYTES
from wsnsim.theory.kriging import KrigedMap
from wsnsim.world.sensor import Sensor

__all__ = [
    "FRAME_BYTES",
    "Facts",
    "KrigedMap",
    "Load",
    "Mailbox",
    "Message",
    "Node",
    "Protocol",
    "Sensor",
    "Survey",
    "bind",
    "kernel",
]
