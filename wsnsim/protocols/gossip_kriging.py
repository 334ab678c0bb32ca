"""Nodes pass on every reading that they know of, and each can krige the whole map."""

from typing import Any

from wsnsim.base.arrays import Floats
from wsnsim.engine.interface import KrigedMap, Mailbox, Protocol, Survey, bind, kernel
from wsnsim.protocols.readings import READING_BYTES, merge, new_table, note, packed, size_of


class GossipKriging(Protocol):
    """At each update a node reads, and broadcasts the newest reading that it has of every node.

    So a lost message is made good by the next, and news takes an update for each hop.
    """

    needs_thermometers = True

    def start(self) -> None:
        self._table = new_table(len(self.node.facts.ids))
        self._gather = bind(_gather, self._table, self.node.mailbox)
        self._read()

    def update(self) -> None:
        self._read()
        readings = self._gather()
        self.node.broadcast(readings, size=size_of(readings))

    def estimate(self) -> KrigedMap:
        table = self._table.copy()
        _gather(table, self.node.mailbox)
        return self.node.facts.krige(table[:, 1])

    def _read(self) -> None:
        note(self._table, self.node.index, self.node.now, self.node.sensor.read()[0])

    @classmethod
    def bytes_per_update(cls, settings: Any, survey: Survey) -> float:
        return READING_BYTES * len(survey.weights)


@kernel
def _gather(table: Floats, mailbox: Mailbox) -> Floats:
    for readings in mailbox.values():
        merge(table, readings)
    return packed(table)
