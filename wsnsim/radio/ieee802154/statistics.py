"""What became of every frame and message on a shared medium."""

from dataclasses import dataclass
from enum import IntEnum

from wsnsim._core.arrays import Ints


class DropReason(IntEnum):
    """What becomes of a frame or a message at one receiver."""

    RECEIVED = 0
    WEAK_SIGNAL = 1
    COLLISION = 2
    RECEIVER_LOCKED = 3
    RECEIVER_SENDING = 4
    RECEIVER_DOWN = 5
    CUT_OFF = 6
    BURST = 7
    NODE_DOWN = 8
    """The sender was switched off."""
    # The rest apply to whole messages only.
    QUEUE_FULL = 9
    ACCESS_FAILURE = 10
    FRAGMENT = 11


FRAME_OUTCOMES = DropReason.NODE_DOWN + 1
UNSENT = ("queue_full", "access_failure", "abandoned", "node_down")
"""Why an offered frame never goes on the air. `abandoned`: an earlier fragment failed."""
UNACKNOWLEDGED = ("out_of_retries", "access_failure", "node_down")
"""Why a sender gives up on a unicast frame that it has sent."""


@dataclass(frozen=True)
class LinkCounters:
    """By link, in the order of the medium's `links`: tried = received + lost + in flight."""

    tried: Ints
    received: Ints
    lost: dict[str, Ints]
    in_flight: Ints


@dataclass(frozen=True)
class MacStatistics:
    """The counts at one moment. Arrays are by node, and those in a `LinkCounters` by link.

    At every node, frames offered = sent + unsent + waiting.
    """

    frames_offered: Ints
    frames_sent: Ints
    """First transmissions, counted as they start."""
    frames_unsent: dict[str, Ints]
    frames_waiting: Ints
    retransmissions: Ints
    acknowledgements: Ints
    """Sent by the node."""
    frames_unacknowledged: dict[str, Ints]
    """Sent unicast frames that the node gave up on, whether or not they arrived."""
    frames_received: Ints
    """Data frames meant for the node, duplicates included."""
    delay_ticks: int
    """From the offer to the last bit of the first transmission, summed over `delay_count`."""
    delay_count: int

    frames: LinkCounters
    """Each transmission of a data frame, at each receiver that it is meant for."""
    acknowledgement_frames: LinkCounters
    messages: LinkCounters
    """Each offered message, at each receiver that it is meant for."""
    messages_out_of_range: Ints
    """By sender: unicasts to a node out of range, which have no link to be counted on."""
