"""Which receivers have which parts of a message, and the tally of fates on every link.

A sender finishes one message before it starts the next, so a link holds parts of at most one.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Bools, Ints
from wsnsim._jit.compiled import kernel, specialised
from wsnsim.radio.ieee802154.fragmentation import REASSEMBLY_TIMEOUT
from wsnsim.radio.ieee802154.statistics import FRAME_FATES, DropReason

_PARTS = np.dtype(
    [
        ("receiver", np.int64),
        ("held", np.int64),  # how many different fragments
        ("since", np.int64),  # when the first of those came
        ("latest", np.int64),  # the index of the last
        ("miss", np.int64),  # the fate of the latest frame that did not come
    ]
)


@dataclass(slots=True)
class Parcel:
    """A message in its sender's queue."""

    message: object
    to: int | None
    size: int
    payloads: tuple[int, ...]
    offered: int
    first_link: int
    last_link: int
    """One past the last of the links to those that it is meant for."""
    tag: int
    fragment: int = 0
    """The index of the frame that is being served."""
    transmissions: int = 0
    """Of that frame, so far."""
    settled: bool = False
    """Whether its fate is counted. A unicast can arrive while its sender is still trying."""

    @property
    def unsent(self) -> int:
        """How many of its frames have not been on the air."""
        return len(self.payloads) - self.fragment - (self.transmissions > 0)


class Reassembly:
    """Follows messages to their receivers. `fates` is where the air leaves each frame's."""

    def __init__(self, reach: sparse.csr_array, fates: np.ndarray) -> None:
        self.frames = np.zeros((FRAME_FATES, reach.nnz), np.int64)
        self.messages = np.zeros((len(DropReason), reach.nnz), np.int64)
        self.wiped = np.full(reach.shape[0], -1, np.int64)
        """By node: when it was last switched off, and so lost the fragments that it held."""
        parts = np.zeros(reach.nnz, _PARTS)
        parts["receiver"] = reach.indices
        self._whole = np.zeros(reach.nnz, bool)
        taking, settling = (parts, fates, self.wiped, self.frames), (parts, self.messages)
        self._take = partial(specialised(_take, *taking, 0, 0, 0, 0), *taking)
        self._settle = partial(specialised(_settle, *settling, self._whole, 0, 0, 0, 0), *settling)

    def take(self, parcel: Parcel, now: int) -> int:
        """Count the frame of `parcel` that has just ended, and return how many received it."""
        fragment = -1 if parcel.settled else parcel.fragment
        return self._take(parcel.first_link, parcel.last_link, fragment, now)

    def settle(self, parcel: Parcel, row: slice, cause: int = 0) -> Bools | None:
        """Count the fate of a message that has begun. Return who in `row` has it, if any has.

        `cause` is the `DropReason` that stopped its sender, if one did.
        """
        parcel.settled = True
        links, count = (parcel.first_link, parcel.last_link), len(parcel.payloads)
        if parcel.to is not None:
            self._whole[row] = False
        return self._whole[row] if self._settle(self._whole, *links, count, cause) else None

    def write_off(self, parcel: Parcel, cause: DropReason) -> None:
        """Count as lost a message that has not begun."""
        self.messages[cause, parcel.first_link : parcel.last_link] += 1


@kernel
def _take(
    parts: np.ndarray,
    fates: np.ndarray,
    wiped: Ints,
    tally: Ints,
    first: int,
    last: int,
    fragment: int,
    now: int,
) -> int:
    received = 0
    for link in range(first, last):
        fate, part = fates[link], parts[link]
        tally[fate, link] += 1
        if fate != DropReason.RECEIVED.value:
            part.miss = fate
            continue
        received += 1
        if fragment < 0:
            continue
        stale = part.since <= wiped[part.receiver] or now - part.since > REASSEMBLY_TIMEOUT
        if part.held == 0 or stale:
            part.held, part.since = 1, now
        elif fragment != part.latest:
            part.held += 1
        part.latest = fragment
    return received


@kernel
def _settle(
    parts: np.ndarray, tally: Ints, whole: Bools, first: int, last: int, count: int, cause: int
) -> int:
    delivered = 0
    for link in range(first, last):
        part = parts[link]
        whole[link] = part.held == count
        if whole[link]:
            fate = DropReason.RECEIVED.value
            delivered += 1
        elif part.held:
            fate = DropReason.FRAGMENT.value
        else:
            fate = cause if cause else part.miss
        tally[fate, link] += 1
        part.held = 0
    return delivered
