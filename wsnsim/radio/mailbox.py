"""Mailboxes, which Python and kernels read alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.experimental import structref
from numba.extending import overload_method

from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim._core.clock import LONGEST, to_seconds, to_ticks
from wsnsim._jit.borrowing import READ_ONLY, borrowing, floats_at
from wsnsim._jit.compiled import kernel
from wsnsim._jit.prefetch import prefetch_fields, prefetch_values
from wsnsim.radio.message_store import NOTHING, STORE, MessageStore, clear, deliver_due

_FOR_EVER = 2**62


@dataclass(frozen=True, eq=False, init=False)
class Message:
    """A message as it was sent. The engine makes these.

    Attributes
    ----------
    sender : int or str
        The id of the node that sent it.
    values : ndarray
        Read-only, and safe to keep.
    sent : float
        The true time at which it was sent, in seconds.
    size : int
        In bytes.
    topic : int
        In a mailbox it replaces the sender's last message on this topic.

    Examples
    --------
    >>> class Greeting(wsnsim.Protocol):
    ...     def start(self):
    ...         if self.node.id == 0:
    ...             self.node.broadcast([21.5])
    ...     def receive(self, message):
    ...         print(message.sender, message.values, message.size)
    ...     def estimate(self):
    ...         return self.node.facts.guess
    >>> pair = {"duration": 1, "nodes": {"count": 2}, "radio": {"range": 30}}
    >>> result = wsnsim.run(pair | {"protocol": {"kind": Greeting}})
    0 [21.5] 8
    """

    sender: NodeId
    values: Floats
    sent: float
    size: int
    topic: int

    def __init__(
        self, sender: NodeId, values: Floats, sent: float, size: int, topic: int = 0
    ) -> None:
        fields = self.__dict__  # a frozen dataclass's own way takes three times as long
        fields["sender"], fields["values"], fields["sent"] = sender, values, sent
        fields["size"], fields["topic"] = size, topic


@structref.register
class _MailboxType(types.StructRef):
    pass


class Mailbox(structref.StructRefProxy):
    """The newest message that has arrived from each sender on each topic, in node order."""

    _ids: Sequence[NodeId]

    def __iter__(self) -> Iterator[Message]:
        for sender, values, sent, size, topic in _messages(self):
            yield Message(self._ids[sender], values, to_seconds(sent), size, topic)

    def values(self) -> list[Floats]:
        """Return the read-only values of each message. This also works inside a kernel."""
        return _values(self)

    def forget_after(self, seconds: float | None) -> None:
        """Leave out messages that arrived more than `seconds` ago. None keeps them for ever."""
        if seconds is not None and not 0 <= seconds <= LONGEST:
            raise ValueError(f"forget_after() takes 0 to {LONGEST:g} s or None, not {seconds}")
        _set_max_age(self, _FOR_EVER if seconds is None else to_ticks(seconds))


structref.define_boxing(_MailboxType, Mailbox)

_MAILBOX = _MailboxType(
    [("store", STORE), ("incoming", types.int64[::1]), ("max_age", types.int64)]
)


def new_mailbox(store: MessageStore, incoming: Ints, ids: Sequence[NodeId]) -> Mailbox:
    """Return the mailbox at the end of the links with the indices `incoming`."""
    mailbox = _new(store, incoming)
    mailbox._ids = ids
    return mailbox


@kernel
def _new(store: MessageStore, incoming: Ints) -> Mailbox:
    mailbox = structref.new(_MAILBOX)
    mailbox.store = store
    mailbox.incoming = incoming
    mailbox.max_age = _FOR_EVER
    return mailbox


@kernel
def reset(mailbox: Any) -> None:
    """Make a mailbox as it was at the start."""
    clear(mailbox.store, mailbox.incoming)
    mailbox.max_age = _FOR_EVER


@kernel
def _set_max_age(mailbox: Any, ticks: int) -> None:
    mailbox.max_age = ticks


@borrowing
def gather(mailbox: Any) -> int:
    """In a kernel, count the messages for `gathered`. This is quicker than `values`.

    They last until the kernel returns, or looks into a mailbox again.
    """
    prefetch_fields(mailbox)
    store, count = mailbox.store, 0
    deliver_due(store, mailbox.incoming)
    newest, since = store.newest, store.clock[0] - mailbox.max_age
    for index in mailbox.incoming:
        for topic in range(newest.shape[1]):
            held = newest[index, topic]
            if held.message != NOTHING and held.arrival >= since:
                store.gathered[count, 0], store.gathered[count, 1] = held.message, index
                count += 1
    for k in range(count):
        prefetch_values(gathered(mailbox, k))
    return count


@borrowing
def gathered(mailbox: Any, k: int) -> Floats:
    """Return the values of one of the messages that `gather` counted."""
    message = mailbox.store.messages[mailbox.store.gathered[k, 0]]
    return floats_at(message.address, message.length, READ_ONLY)


@kernel
def _lend(store: Any, slot: int) -> Floats:
    store.messages[slot].lent = True
    return store.payloads[slot]


@kernel
def _values(mailbox: Any) -> list[Floats]:
    store = mailbox.store
    return [_lend(store, store.gathered[k, 0]) for k in range(gather(mailbox))]


@kernel
def _messages(mailbox: Any) -> list[tuple[int, Floats, int, int, int]]:
    store, found = mailbox.store, []
    for k in range(gather(mailbox)):
        slot, sender = store.gathered[k, 0], store.links[store.gathered[k, 1]].sender
        message = store.messages[slot]
        found.append((sender, _lend(store, slot), message.sent, message.size, message.topic))
    return found


@overload_method(_MailboxType, "values")
def _values_in_a_kernel(mailbox: Any) -> Callable[[Any], list[Floats]]:
    def values(mailbox: Any) -> list[Floats]:
        return _values(mailbox)

    return values
