"""A node's mailbox, which can be read from Python and from inside a kernel alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.experimental import structref
from numba.extending import overload_method

from wsnsim.base.arrays import Floats, Ints, NodeId
from wsnsim.base.clock import to_seconds
from wsnsim.base.compiled import kernel
from wsnsim.engine.post import NOTHING, POST, Post, settle


@dataclass(frozen=True, eq=False)
class Message:
    """A message as it was sent."""

    sender: NodeId
    values: Floats
    """Read-only, and safe to keep."""
    sent: float
    """When it was sent, in seconds."""
    size: int
    """In bytes."""


@structref.register
class _MailboxType(types.StructRef):
    pass


class Mailbox(structref.StructRefProxy):
    """The newest message that has arrived from each sender, in the order of the nodes."""

    _ids: Sequence[NodeId]

    def __iter__(self) -> Iterator[Message]:
        for sender, values, sent, size in _letters(self):
            yield Message(self._ids[sender], values, to_seconds(sent), size)

    def values(self) -> list[Floats]:
        """Return the read-only values of each message. This also works inside a kernel."""
        return _values(self)


structref.define_boxing(_MailboxType, Mailbox)

_MAILBOX = _MailboxType([("post", POST), ("incoming", types.int64[::1])])


def new_mailbox(post: Post, incoming: Ints, ids: Sequence[NodeId]) -> Mailbox:
    """Return the mailbox at the end of the links with the indices `incoming`."""
    mailbox = _new(post, incoming)
    mailbox._ids = ids
    return mailbox


@kernel
def _new(post: Post, incoming: Ints) -> Mailbox:
    mailbox = structref.new(_MAILBOX)
    mailbox.post = post
    mailbox.incoming = incoming
    return mailbox


@kernel
def _values(mailbox: Any) -> list[Floats]:
    post, incoming = mailbox.post, mailbox.incoming
    settle(post, incoming)
    links, bodies = post.links, post.bodies
    return [bodies[links[index].newest] for index in incoming if links[index].newest != NOTHING]


@kernel
def _letters(mailbox: Any) -> list[tuple[int, Floats, int, int]]:
    post = mailbox.post
    settle(post, mailbox.incoming)
    found = []
    for index in mailbox.incoming:
        link = post.links[index]
        if link.newest != NOTHING:
            letter = post.letters[link.newest]
            found.append((link.sender, post.bodies[link.newest], letter.sent, letter.size))
    return found


@overload_method(_MailboxType, "values")
def _values_in_a_kernel(mailbox: Any) -> Callable[[Any], list[Floats]]:
    def values(mailbox: Any) -> list[Floats]:
        return _values(mailbox)

    return values
