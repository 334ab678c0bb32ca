"""Nodes pass on every reading that they know of, and each can krige the whole map."""

import math
from typing import Any

from wsnsim.base.arrays import Floats
from wsnsim.engine.interface import KrigedMap, Load, Mailbox, Protocol, Survey, kernel
from wsnsim.protocols import readings
from wsnsim.protocols.keys import Block, Timeout
from wsnsim.protocols.readings import merge


class GossipKriging(Protocol):
    """At each update a node reads, and broadcasts the newest reading that it has of every node.

    So a lost message is made good by the next, and news takes an update for each hop.
    """

    needs_thermometers = True

    class Settings(Protocol.Settings):
        block: Block = None
        timeout: Timeout = None

    def start(self) -> None:
        self._table = readings.new_table(len(self.node.facts.ids))
        self._block = readings.block_of(self.settings, len(self._table))
        self._memory = self.settings.timeout or math.inf
        self.node.mailbox.forget_after(self.settings.timeout)
        self._read(self.node.now)

    def update(self) -> None:
        node, table, now = self.node, self._table, self.node.now
        self._read(now)
        _gather(table, node.mailbox, now)
        for topic, first in enumerate(range(0, len(table), self._block)):
            if len(some := readings.packed(table, first, self._block, now - self._memory)):
                node.broadcast(some, size=readings.size_of(some), topic=topic)

    def estimate(self) -> KrigedMap:
        table, now = self._table.copy(), self.node.now
        _gather(table, self.node.mailbox, now)
        return self.node.facts.krige(readings.values_of(table, now - self._memory))

    def _read(self, now: float) -> None:
        readings.note(self._table, self.node.index, now, self.node.sensor.read()[0])

    @classmethod
    def messages(cls, settings: Any, survey: Survey) -> Load:
        block = readings.block_of(settings, len(survey.ids))
        whole, rest = divmod(len(survey.ids), block)
        return [
            (readings.READING_BYTES * block, whole),
            (readings.READING_BYTES * rest, bool(rest)),
        ]


@kernel
def _gather(table: Floats, mailbox: Mailbox, now: float) -> None:
    for message in mailbox.values():
        merge(table, message, now)
