"""How a message is cut into frames: 6LoWPAN's fragments (RFC 4944, section 5.3)."""

import struct
from functools import cache

from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.errors import InputError
from wsnsim.radio.ieee802154.frames import BYTE, MAC_OVERHEAD, MAX_PAYLOAD, PHY_OVERHEAD

LARGEST_MESSAGE = 2_047
"""Bytes. A fragment's header has 11 bits for the size."""
REASSEMBLY_TIMEOUT = 60 * TICKS_PER_SECOND

_FIRST, _LATER = struct.Struct(">HH"), struct.Struct(">HHB")
_FIRST_DISPATCH, _LATER_DISPATCH = 0xC000, 0xE000
_UNIT = 8
_FIRST_ROOM = (MAX_PAYLOAD - _FIRST.size) // _UNIT * _UNIT
_LATER_ROOM = (MAX_PAYLOAD - _LATER.size) // _UNIT * _UNIT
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
    offsets = range(_FIRST_ROOM, size, _LATER_ROOM)
    later = (_LATER.size + min(_LATER_ROOM, size - offset) for offset in offsets)
    return (_FIRST.size + _FIRST_ROOM, *later)


def air_ticks(size: int) -> int:
    """Return the time on the air of all the frames of a message, however large it is."""
    later = 0 if size <= MAX_PAYLOAD else (size - _FIRST_ROOM - 1) // _LATER_ROOM + 1
    headers = _FIRST.size + later * _LATER.size if later else 0
    return (size + headers + (1 + later) * (PHY_OVERHEAD + MAC_OVERHEAD)) * BYTE


def fragment_bytes(size: int, index: int, tag: int) -> bytes:
    """Return the MAC payload of one frame of a message: its header, if any, and filler."""
    if size <= MAX_PAYLOAD:
        header = b""
    elif index == 0:
        header = _FIRST.pack(_FIRST_DISPATCH | size, tag % 2**16)
    else:
        offset = _FIRST_ROOM + (index - 1) * _LATER_ROOM
        header = _LATER.pack(_LATER_DISPATCH | size, tag % 2**16, offset // _UNIT)
    return header.ljust(fragments(size)[index], _FILLER)
