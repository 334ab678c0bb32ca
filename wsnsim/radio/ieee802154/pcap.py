"""Captured frames as a pcap file, which Wireshark and tshark read."""

import struct
from typing import BinaryIO

from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim.radio.ieee802154.frames import MAX_PHY_PACKET_SIZE

_NANOSECOND_MAGIC = 0xA1B23C4D
_VERSION = (2, 4)
_IEEE802_15_4_WITH_FCS = 195


class Pcap:
    """Writes frames to an open binary file. The run starts at the start of 1970."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        header = (_NANOSECOND_MAGIC, *_VERSION, 0, 0, MAX_PHY_PACKET_SIZE, _IEEE802_15_4_WITH_FCS)
        file.write(struct.pack("<IHHiIII", *header))

    def write(self, ticks: int, frame: bytes) -> None:
        """Add a MAC frame, with its check sequence, that went on the air at `ticks`."""
        seconds, nanoseconds = divmod(ticks, TICKS_PER_SECOND)
        self._file.write(struct.pack("<IIII", seconds, nanoseconds, len(frame), len(frame)) + frame)
