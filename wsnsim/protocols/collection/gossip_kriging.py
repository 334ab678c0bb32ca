"""Nodes pass on every reading that they know of, and each can krige the whole map."""

import math
from typing import Any

from wsnsim._core.arrays import Floats
from wsnsim.engine.interface import Load, Mailbox, NetworkInfo, Posterior, Protocol, kernel
from wsnsim.protocols.collection import readings
from wsnsim.protocols.collection.readings import merge
from wsnsim.protocols.keys import Block, Expiry, Timeout


class GossipKriging(Protocol):
    """At each update a node reads, and broadcasts the newest reading that it has of every node.

    So a lost message is made good by the next, and news takes an update for each hop.
    """

    needs_thermometers = True

    class Settings(Protocol.Settings):
        block: Block = None
        timeout: Timeout = None
        expiry: Expiry = None

    def start(self) -> None:
        self._expiry = self.settings.expiry or math.inf
        self._table = readings.new_table(len(self.node.facts.ids), self._expiry)
        self._is_base, self._started = self.node.id == self.node.facts.base, self.node.now
        self._block = readings.block_of(self.settings, len(self._table))
        self._memory = self.settings.timeout or math.inf
        self.node.mailbox.forget_after(self.settings.timeout)
        readings.take(self.node, self._table, self.node.now)

    def update(self) -> None:
        node, table, now = self.node, self._table, self.node.now
        has_value, since, expiry = readings.take(node, table, now), now - self._memory, self._expiry
        if self._is_base:
            # Readings from before a reboot may have been counted already.
            news = readings.count_news(table, node.mailbox.values(), self._started)
            node.readings.delivered += news
        else:
            node.readings.reported += has_value
        _gather(table, node.mailbox, now, expiry)
        for topic, first in enumerate(range(0, len(table), self._block)):
            if len(some := readings.packed(table, first, self._block, since, now, expiry)):
                node.broadcast(some, size=readings.size_of(some), topic=topic)

    def estimate(self) -> Posterior:
        table, now = self._table.copy(), self.node.now
        _gather(table, self.node.mailbox, now, self._expiry)
        return self.node.facts.krige(
            readings.values_of(table, now - self._memory, now, self._expiry)
        )

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        block = readings.block_of(settings, len(survey.ids))
        whole, rest = divmod(len(survey.ids), block)
        return [
            (readings.READING_BYTES * block, whole),
            (readings.READING_BYTES * rest, bool(rest)),
        ]


@kernel
def _gather(table: Floats, mailbox: Mailbox, now: float, expiry: float) -> None:
    for message in mailbox.values():
        merge(table, message, now, expiry)
