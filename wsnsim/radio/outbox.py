"""Sending a message whose delays are known, which a protocol's kernel can do for itself."""

from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._jit.borrowing import READ_ONLY, borrowing, floats_at
from wsnsim.radio.message_store import MessageStore, enqueue

SENDER = np.dtype([("messages", np.int64), ("bytes", np.int64), ("air_ticks", np.float64)])

Outbox = tuple[MessageStore, Any, int, int, Ints, int, int]
"""The store and each `SENDER`'s counts. Then the sender, its first link, the delay on each link,
and a message's bytes and ticks on the air."""


@borrowing
def post(outbox: Outbox, values: Floats, topic: int) -> None:
    """Count a message, and send a copy of its contiguous `values` on each link."""
    store: Any = outbox[0]
    senders, sender, first_link, delays, size, airtime = outbox[1:]
    senders[sender].messages += 1
    senders[sender].bytes += size
    senders[sender].air_ticks += airtime
    store.posted += 1
    sent = floats_at(values.ctypes.data, len(values), READ_ONLY)  # so one `enqueue` serves all
    enqueue(store, first_link, delays, (store.posted, store.clock[0], sent, size, topic))
