"""Every message of a run, in flight or held in a mailbox, in arrays that kernels read.

A message is stored once, as a *letter*. Each link holds, by topic, the letter that is newest at
its receiver, and the *copies* still on their way. A copy needs no event to arrive: whoever looks at
a link first settles those whose time has come, which gives exactly what an event for each would.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.experimental import structref
from numba.typed import List

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._jit.compiled import kernel
from wsnsim._jit.prefetch import prefetch
from wsnsim.radio.ideal.base import LOST

NOTHING = -1
"""A link's newest letter before any has arrived."""


def _integers(*names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names])


_COUNTS = _integers("sender", "receiver", "flying", "delivered", "lost", "missed")
LINK = np.dtype([*_COUNTS.descr, ("latency", np.float64)])
"""`missed` copies found the receiver off. `latency` is the sum over those delivered."""
_LETTER = _integers("number", "sent", "size", "topic", "holders", "next_vacant")
_COPY = _integers("letter", "arrival")
_BODY = types.Array(types.float64, 1, "C", readonly=True)


@structref.register
class _PostType(types.StructRef):
    pass


class MessageStore(structref.StructRefProxy):
    """A handle on the store. Only kernels look inside."""


structref.define_boxing(_PostType, MessageStore)

POST = _PostType(
    [
        ("clock", types.int64[::1]),
        ("on", types.boolean[::1]),
        ("links", numba.from_dtype(LINK)[::1]),
        ("copies", numba.from_dtype(_COPY)[:, ::1]),  # a link's first `flying` entries count
        ("newest", numba.from_dtype(_COPY)[:, ::1]),  # by link and topic
        ("letters", numba.from_dtype(_LETTER)[::1]),
        ("bodies", types.ListType(_BODY)),  # each letter's values
        ("vacant", types.int64),  # the first in a chain of unused letters
    ]
)


@kernel
def new_post(clock: Ints, links: np.ndarray, on: Bools) -> MessageStore:
    """Return an empty store, which keeps its counts in `links`."""
    post = structref.new(POST)
    post.clock = clock
    post.links = links
    post.on = on
    post.copies = np.empty((len(links), 2), _COPY)
    post.newest = _widened(np.empty((len(links), 0), _COPY), 1)
    post.letters = np.empty(1, _LETTER)
    post.bodies = List.empty_list(_BODY)
    post.vacant = NOTHING
    return post


@kernel
def lodge(
    post: Any,
    first_link: int,
    transits: Ints,
    number: int,
    sent: int,
    body: Floats,
    size: int,
    topic: int,
) -> None:
    """Send a letter on the links from `first_link` on. Nothing may change its `body` again.

    `transits` has an entry for each of those links: the ticks that its copy takes, or LOST.
    """
    now, last_link = post.clock[0], first_link + len(transits)
    settle(post, range(first_link, last_link))
    if topic >= post.newest.shape[1]:
        post.newest = _widened(post.newest, topic + 1 + topic // 4)

    slot = _store(post, body)
    letter, links, copies = post.letters[slot], post.links, post.copies
    letter.number, letter.sent, letter.size, letter.topic = number, sent, size, topic
    letter.holders = 1
    for index in range(first_link, last_link):
        link, transit = links[index], transits[index - first_link]
        if transit == LOST:
            link.lost += 1
            continue
        if link.flying == copies.shape[1]:
            copies = post.copies = _widened(copies, 2 * link.flying)
        copy = copies[index, link.flying]
        copy.letter, copy.arrival = slot, now + transit
        link.flying += 1
        letter.holders += 1
    post.vacant = _released(letter, slot, post.vacant)


@kernel
def settle(post: Any, indices: Any) -> None:
    """Deliver the copies that have arrived on these links. An overtaken one changes nothing."""
    now, links, copies, on = post.clock[0], post.links, post.copies, post.on
    letters, newest = post.letters, post.newest
    for index in indices:
        prefetch(links, index)
        prefetch(copies, index)
        prefetch(newest, index)
    for index in indices:
        prefetch(letters, copies[index, 0].letter)
        prefetch(letters, newest[index, 0].letter)
    for index in indices:
        link = links[index]
        for k in range(link.flying - 1, -1, -1):
            spent, arrival = copies[index, k].letter, copies[index, k].arrival
            if arrival > now:
                continue
            link.flying -= 1
            copies[index, k] = copies[index, link.flying]
            if on[link.receiver]:
                letter = letters[spent]
                link.delivered += 1
                link.latency += arrival - letter.sent
                held = newest[index, letter.topic]
                if held.letter == NOTHING or letter.number > letters[held.letter].number:
                    held.letter, held.arrival, spent = spent, arrival, held.letter
            else:
                link.missed += 1
            if spent != NOTHING:
                post.vacant = _released(letters[spent], spent, post.vacant)


@kernel
def clear(post: Any, indices: Ints) -> None:
    """Make the receivers on these links forget all that they have been sent."""
    for index in indices:
        for topic in range(post.newest.shape[1]):
            held = post.newest[index, topic]
            if held.letter != NOTHING:
                post.vacant = _released(post.letters[held.letter], held.letter, post.vacant)
                held.letter = NOTHING


@kernel
def _released(letter: Any, slot: int, vacant: int) -> int:
    """Let go of the letter in `slot`, and return the first of the vacant ones."""
    letter.holders -= 1
    letter.next_vacant = vacant
    return vacant if letter.holders else slot


@kernel
def _store(post: Any, body: Floats) -> int:
    """Keep `body` in a vacant letter or a new one, and return that letter's index."""
    slot = post.vacant
    if slot != NOTHING:
        post.vacant = post.letters[slot].next_vacant
        post.bodies[slot] = body
        return slot
    slot = len(post.bodies)
    post.bodies.append(body)
    if slot == len(post.letters):
        letters = np.empty(2 * slot, _LETTER)
        for k in range(slot):
            letters[k] = post.letters[k]
        post.letters = letters
    return slot


@kernel
def _widened(copies: np.ndarray, width: int) -> np.ndarray:
    rows, columns = copies.shape
    wider = np.empty((rows, width), _COPY)
    for row in range(rows):
        for column in range(width):
            if column < columns:
                wider[row, column] = copies[row, column]
            else:
                wider[row, column].letter = NOTHING
    return wider
