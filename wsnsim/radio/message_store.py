"""The store of messages behind all mailboxes.

A message is stored once, with a reference count. Each link holds the newest message at its receiver
on each topic, and its deliveries in flight. A delivery needs no event: whoever looks at a link
first completes those that are due, which gives exactly what an event for each would.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.experimental import structref

from wsnsim._core.arrays import Bools, Ints
from wsnsim._jit.borrowing import READ_ONLY, WRITABLE, borrowing, floats_at
from wsnsim._jit.compiled import kernel
from wsnsim._jit.prefetch import prefetch

LOST = -1
"""The delay of a delivery that never arrives."""
NOTHING = -1
"""A link's newest message before any has arrived."""
ROUTING = -1
"""The topic of the built-in routing's messages, which are counted but kept out of mailboxes."""


def _integers(*names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names])


_COUNTS = _integers("sender", "receiver", "in_flight", "delivered", "lost", "missed")
LINK = np.dtype([*_COUNTS.descr, ("latency", np.float64)])
"""`missed` deliveries found the receiver off. `latency` is the sum over those delivered."""
_MESSAGE = _integers(
    "number", "sent", "size", "topic", "refcount", "next_free", "address", "length", "lent"
)
"""Its values are `length` floats at `address`. Once they are `lent`, they must never change."""
_DELIVERY = _integers("message", "arrival")


@structref.register
class _StoreType(types.StructRef):
    pass


class MessageStore(structref.StructRefProxy):
    """A handle on the store. Only kernels look inside."""


structref.define_boxing(_StoreType, MessageStore)

STORE = _StoreType(
    [
        ("clock", types.int64[::1]),
        ("on", types.boolean[::1]),
        ("links", numba.from_dtype(LINK)[::1]),
        ("deliveries", numba.from_dtype(_DELIVERY)[:, ::1]),  # by link: the first `in_flight`
        ("newest", numba.from_dtype(_DELIVERY)[:, ::1]),  # by link and topic
        ("messages", numba.from_dtype(_MESSAGE)[::1]),
        ("payloads", types.List(READ_ONLY)),  # these own each message's values
        ("free", types.int64),  # the head of the free list of slots in `messages`
        ("posted", types.int64),  # how many messages `post` has numbered
        ("gathered", types.int64[:, ::1]),  # the slot and link of each message, from `gather`
    ]
)


def new_store(clock: Ints, links: np.ndarray, on: Bools) -> MessageStore:
    """Return an empty store, which keeps its counts in `links`."""
    deliveries, newest = (np.full((len(links), width), NOTHING, _DELIVERY) for width in (2, 1))
    gathered = np.empty((np.bincount(links["receiver"], minlength=1).max(), 2), np.int64)
    return _new_store(clock, links, on, deliveries, newest, np.empty(1, _MESSAGE), gathered)


@kernel
def _new_store(*arrays: np.ndarray) -> MessageStore:
    store = structref.new(STORE)
    store.clock, store.links, store.on, store.deliveries, store.newest = arrays[:5]
    store.messages, store.gathered = arrays[5:]
    store.payloads = [floats_at(0, 0, READ_ONLY)]
    store.payloads.pop()  # it only gave the list its type
    store.free, store.posted = NOTHING, 0
    return store


@borrowing
def enqueue(store: Any, first_link: int, delays: Ints, packet: tuple) -> None:
    """Send a copy of a `Packet` on consecutive links from `first_link`.

    `delays` has an entry for each of those links: the ticks that its delivery takes, or LOST.
    """
    number, sent, values, size, topic = packet
    now, last_link = store.clock[0], first_link + len(delays)
    deliver_due(store, range(first_link, last_link))
    if topic >= store.newest.shape[1]:
        _add_topics(store, topic + 1 + topic // 4)

    slot = _allocate(store, len(values))
    message, links = store.messages[slot], store.links
    message.number, message.sent, message.size, message.topic = number, sent, size, topic
    message.refcount = 1
    payload = floats_at(message.address, message.length, WRITABLE)
    for k in range(len(values)):
        payload[k] = values[k]
    for index in range(first_link, last_link):
        link, delay = links[index], delays[index - first_link]
        if delay == LOST:
            link.lost += 1
            continue
        if link.in_flight == store.deliveries.shape[1]:
            _add_deliveries(store)
        delivery = store.deliveries[index, link.in_flight]
        delivery.message, delivery.arrival = slot, now + delay
        link.in_flight += 1
        message.refcount += 1
    store.free = _release(message, slot, store.free)


@kernel
def enqueue_received(store: Any, first_link: int, received: Bools, packet: tuple) -> None:
    """Like `enqueue`, for a packet that arrives now on the links where it is `received`."""
    delays = np.empty(len(received), np.int64)
    for k in range(len(received)):
        delays[k] = 0 if received[k] else LOST
    enqueue(store, first_link, delays, packet)


@borrowing
def deliver_due(store: Any, indices: Any) -> None:
    """Complete the deliveries that are due on these links. Mailboxes keep the newest sent."""
    now, links, deliveries, on = store.clock[0], store.links, store.deliveries, store.on
    messages, newest = store.messages, store.newest
    for index in indices:
        prefetch(links, index)
        prefetch(deliveries, index)
        prefetch(newest, index)
    for index in indices:
        prefetch(messages, deliveries[index, 0].message)
        prefetch(messages, newest[index, 0].message)
    for index in indices:
        link = links[index]
        for k in range(link.in_flight - 1, -1, -1):
            slot, arrival = deliveries[index, k].message, deliveries[index, k].arrival
            if arrival > now:
                continue
            link.in_flight -= 1
            deliveries[index, k] = deliveries[index, link.in_flight]
            if on[link.receiver]:
                message = messages[slot]
                link.delivered += 1
                link.latency += arrival - message.sent
                if message.topic != ROUTING:
                    held = newest[index, message.topic]
                    if held.message == NOTHING or message.number > messages[held.message].number:
                        held.message, held.arrival, slot = slot, arrival, held.message
            else:
                link.missed += 1
            if slot != NOTHING:
                store.free = _release(messages[slot], slot, store.free)


@borrowing
def clear(store: Any, indices: Ints) -> None:
    """Make the receivers on these links forget all that they have been sent."""
    for index in indices:
        for topic in range(store.newest.shape[1]):
            held = store.newest[index, topic]
            if held.message != NOTHING:
                store.free = _release(store.messages[held.message], held.message, store.free)
                held.message = NOTHING


@borrowing
def _release(message: Any, slot: int, free: int) -> int:
    """Drop a reference to the message in `slot`, and return the new head of the free list."""
    message.refcount -= 1
    message.next_free = free
    return free if message.refcount else slot


@borrowing
def _allocate(store: Any, length: int) -> int:
    """Return a free slot with room for `length` values. Its last message's room will often do."""
    slot = store.free
    if slot == NOTHING:
        return _renew(store, slot, length)
    message = store.messages[slot]
    store.free = message.next_free
    return _renew(store, slot, length) if message.lent or message.length != length else slot


@kernel
def _renew(store: Any, slot: int, length: int) -> int:
    """Give new room to a slot, or for NOTHING to a new one, and return that slot."""
    payload = np.empty(length)
    if slot == NOTHING:
        slot = len(store.payloads)
        store.payloads.append(payload)
    else:
        store.payloads[slot] = payload
    if slot == len(store.messages):
        messages = np.empty(2 * slot, _MESSAGE)
        for k in range(slot):
            messages[k] = store.messages[k]
        store.messages = messages
    message = store.messages[slot]
    message.address, message.length, message.lent = payload.ctypes.data, length, False
    return slot


@kernel
def _add_topics(store: Any, topics: int) -> None:
    most_links = len(store.gathered) // store.newest.shape[1]
    store.gathered = np.empty((most_links * topics, 2), np.int64)
    store.newest = _widen(store.newest, topics)


@kernel
def _add_deliveries(store: Any) -> None:
    store.deliveries = _widen(store.deliveries, 2 * store.deliveries.shape[1])


@kernel
def _widen(deliveries: np.ndarray, width: int) -> np.ndarray:
    rows, columns = deliveries.shape
    wider = np.empty((rows, width), _DELIVERY)
    for row in range(rows):
        for column in range(width):
            if column < columns:
                wider[row, column] = deliveries[row, column]
            else:
                wider[row, column].message = NOTHING
    return wider
