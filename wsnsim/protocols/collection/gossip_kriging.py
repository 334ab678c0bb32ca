"""Nodes pass on every reading that they know of, and each can krige the whole map."""

import math
from typing import Any

from wsnsim._core.arrays import Floats
from wsnsim.engine.interface import Load, Mailbox, NetworkInfo, Posterior, kernel
from wsnsim.protocols.collection import readings
from wsnsim.protocols.collection.readings import Collector, merge


class GossipKriging(Collector):
    """Nodes pass on the newest readings that they know, and each makes its own map.

    At each update a node reads, and broadcasts the newest reading that it has of every node.

    So a lost message is made good by the next, and a reading takes an update for each hop.
    """

    def start(self) -> None:
        super().start()
        self._started, self._memory = self.node.now, self.settings.timeout or math.inf
        self.node.mailbox.forget_after(self.settings.timeout)

    def update(self) -> None:
        node, table, now, expiry = self.node, self._table, self.node.now, self._expiry
        value = self._read_sensor(now)
        self.node.readings.reported += not (self._is_base or math.isnan(value))
        if self._is_base:
            # Readings from before a reboot may have been counted already.
            new = readings.count_new(table, node.mailbox.values(), self._started)
            node.readings.delivered += new
        _merge_mailbox(table, node.mailbox, now, expiry)
        if self._raises_alarms:
            for alarm in readings.list_alarms(table, node.facts, now):
                node.raise_alarm(*alarm)
        self._update_estimator()
        since = now - self._memory
        for topic, first in enumerate(range(0, len(table), self._block)):
            if len(block := readings.pack(table, first, self._block, since, now, expiry)):
                node.broadcast(block, size=readings.size_in_bytes(block), topic=topic)

    def estimate(self) -> Posterior:
        table = self._table.copy()
        _merge_mailbox(table, self.node.mailbox, self.node.now, self._expiry)
        return self._posterior(table, self._memory)

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        block = readings.block_size(settings, len(survey.ids), survey.max_payload)
        whole, rest = divmod(len(survey.ids), block)
        size = readings.READING_BYTES
        return [(size * block, whole), (size * rest, bool(rest))]


@kernel
def _merge_mailbox(table: Floats, mailbox: Mailbox, now: float, expiry: float) -> None:
    for message in mailbox.values():
        merge(table, message, now, expiry)
