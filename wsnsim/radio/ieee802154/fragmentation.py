"""How a message is cut into frames and reassembled: 6LoWPAN's fragments (RFC 4944, section 5.3).

A sender finishes one message before it starts the next, so a link holds fragments of at most one.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Bools
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.errors import InputError
from wsnsim._jit.binding import bind_first, unpack
from wsnsim._jit.borrowing import borrowing
from wsnsim.radio.ieee802154.frames import BYTE, MAC_OVERHEAD, MAX_PAYLOAD, PHY_OVERHEAD
from wsnsim.radio.ieee802154.statistics import FRAME_OUTCOMES, DropReason

LARGEST_MESSAGE = 2_047
"""Bytes. A fragment's header has 11 bits for the size."""
REASSEMBLY_TIMEOUT = 60 * TICKS_PER_SECOND

_FRAG1, _FRAGN = struct.Struct(">HH"), struct.Struct(">HHB")
"""The headers of the first fragment and of each later one."""
_FRAG1_DISPATCH, _FRAGN_DISPATCH = 0xC000, 0xE000
_OFFSET_UNIT = 8
_FRAG1_PAYLOAD = (MAX_PAYLOAD - _FRAG1.size) // _OFFSET_UNIT * _OFFSET_UNIT
_FRAGN_PAYLOAD = (MAX_PAYLOAD - _FRAGN.size) // _OFFSET_UNIT * _OFFSET_UNIT
_FILLER = b"\x3f"
"""As a first byte, this says "not a LoWPAN frame"."""


@cache
def fragments(size: int) -> tuple[int, ...]:
    """Return the MAC payload, in bytes, of each frame of a message of `size` bytes."""
    if not 0 <= size <= LARGEST_MESSAGE:
        raise InputError(
            f"a message of {size:,} bytes cannot go over 802.15.4, whose fragments carry 0 to "
            f"{LARGEST_MESSAGE:,}; send it as several smaller messages"
        )
    if size <= MAX_PAYLOAD:
        return (size,)
    offsets = range(_FRAG1_PAYLOAD, size, _FRAGN_PAYLOAD)
    later = (_FRAGN.size + min(_FRAGN_PAYLOAD, size - offset) for offset in offsets)
    return (_FRAG1.size + _FRAG1_PAYLOAD, *later)


def air_ticks(size: int) -> int:
    """Return the time on the air of all the frames of a message, however large it is."""
    later = 0 if size <= MAX_PAYLOAD else (size - _FRAG1_PAYLOAD - 1) // _FRAGN_PAYLOAD + 1
    headers = _FRAG1.size + later * _FRAGN.size if later else 0
    return (size + headers + (1 + later) * (PHY_OVERHEAD + MAC_OVERHEAD)) * BYTE


def fragment_bytes(size: int, index: int, tag: int) -> bytes:
    """Return the MAC payload of one frame of a message: its header, if any, and filler."""
    if size <= MAX_PAYLOAD:
        header = b""
    elif index == 0:
        header = _FRAG1.pack(_FRAG1_DISPATCH | size, tag % 2**16)
    else:
        offset = _FRAG1_PAYLOAD + (index - 1) * _FRAGN_PAYLOAD
        header = _FRAGN.pack(_FRAGN_DISPATCH | size, tag % 2**16, offset // _OFFSET_UNIT)
    return header.ljust(fragments(size)[index], _FILLER)


_BUFFER = np.dtype(
    [
        ("receiver", np.int64),
        ("held", np.int64),  # how many different fragments
        ("since", np.int64),  # when the first of those came
        ("latest", np.int64),  # the index of the last
        ("last_drop", np.int64),  # the outcome of the latest frame that did not come
    ]
)


@dataclass(slots=True)
class Datagram:
    """A message in its sender's queue."""

    message: object
    to: int | None
    size: int
    payloads: tuple[int, ...]
    offered_at: int
    first_link: int
    last_link: int
    """The links to its receivers are `range(first_link, last_link)`."""
    tag: int
    on_done: Callable[[bool], None] | None = None
    fragment: int = 0
    """The index of the frame that is being served."""
    transmissions: int = 0
    """How often that frame has been sent so far."""
    finished: bool = False
    """Whether its outcome is counted. A unicast can arrive while its sender is still trying."""

    @property
    def unsent(self) -> int:
        """How many of its frames have not been on the air."""
        return len(self.payloads) - self.fragment - (self.transmissions > 0)


class Reassembly:
    """Which receivers hold which fragments. The PHY leaves each frame's result in `outcomes`."""

    def __init__(self, links: sparse.csr_array, outcomes: np.ndarray) -> None:
        self.frames = np.zeros((FRAME_OUTCOMES, links.nnz), np.int64)
        self.messages = np.zeros((len(DropReason), links.nnz), np.int64)
        self.reset_at = np.full(links.shape[0], -1, np.int64)
        """By node: when it was last switched off, and so lost the fragments that it held."""
        buffers = np.zeros(links.nnz, _BUFFER)
        buffers["receiver"] = links.indices
        self.last_outcomes = buffers["last_drop"]
        """By link: what became of a message that has just been finished."""
        self._whole = np.zeros(links.nnz, bool)
        arrays = buffers, outcomes, self.reset_at, self.frames, self.messages, self._whole
        self._receive = bind_first(_receive, arrays, 0, 0, 0, 0)
        self._finish = bind_first(_finish, arrays, 0, 0, 0, 0)

    def receive(self, datagram: Datagram, now: int) -> int:
        """Count the frame of `datagram` that has just ended, and return how many received it."""
        fragment = -1 if datagram.finished else datagram.fragment
        return self._receive(datagram.first_link, datagram.last_link, fragment, now)

    def finish(self, datagram: Datagram, cause: int = 0) -> Bools | None:
        """Count the outcome of a message that has begun. Return which of its links have it.

        That is None if none has. `cause` is the `DropReason` that stopped its sender, if one did.
        """
        datagram.finished = True
        first, last, count = datagram.first_link, datagram.last_link, len(datagram.payloads)
        return self._whole[first:last] if self._finish(first, last, count, cause) else None

    def discard(self, datagram: Datagram, cause: DropReason) -> None:
        """Count as lost a message that has not begun."""
        self.messages[cause, datagram.first_link : datagram.last_link] += 1


@borrowing
def _receive(fixed: Any, first: int, last: int, fragment: int, now: int) -> int:
    buffers, outcomes, reset_at, counts, _, _ = unpack(fixed)
    received = 0
    for link in range(first, last):
        outcome, buffer = outcomes[link], buffers[link]
        counts[outcome, link] += 1
        if outcome != DropReason.RECEIVED.value:
            buffer.last_drop = outcome
            continue
        received += 1
        if fragment < 0:
            continue
        stale = buffer.since <= reset_at[buffer.receiver] or now - buffer.since > REASSEMBLY_TIMEOUT
        if buffer.held == 0 or stale:
            buffer.held, buffer.since = 1, now
        elif fragment != buffer.latest:
            buffer.held += 1
        buffer.latest = fragment
    return received


@borrowing
def _finish(fixed: Any, first: int, last: int, count: int, cause: int) -> int:
    buffers, _, _, _, counts, whole = unpack(fixed)
    delivered = 0
    for link in range(first, last):
        buffer = buffers[link]
        whole[link] = buffer.held == count
        if whole[link]:
            outcome = DropReason.RECEIVED.value
            delivered += 1
        elif buffer.held:
            outcome = DropReason.FRAGMENT.value
        else:
            outcome = cause if cause else buffer.last_drop
        counts[outcome, link] += 1
        buffer.held, buffer.last_drop = 0, outcome
    return delivered
