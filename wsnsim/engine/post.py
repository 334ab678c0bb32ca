"""Every message of a run, in flight or held in a mailbox, in arrays that kernels read.

A message is stored once, as a *letter*. Each link holds the letter that is newest at its receiver,
and the *copies* still on their way. A copy needs no event to arrive: whoever looks at a link first
settles the copies whose time has come, which gives exactly what an event for each would.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.experimental import structref
from numba.typed import List

from wsnsim.base.arrays import Floats, Ints
from wsnsim.base.compiled import kernel
from wsnsim.radio.channel import LOST

NOTHING = -1
"""A link's newest letter before any has arrived."""


def _integers(*names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names])


LINK = _integers("sender", "receiver", "newest", "flying", "delivered", "lost")
SENDER = _integers("messages", "bytes")
_LETTER = _integers("number", "sent", "size", "holders")
_COPY = _integers("letter", "arrival")
_BODY = types.Array(types.float64, 1, "C", readonly=True)


@structref.register
class _PostType(types.StructRef):
    pass


class Post(structref.StructRefProxy):
    """A handle on the store. Only kernels look inside."""


structref.define_boxing(_PostType, Post)

POST = _PostType(
    [
        ("clock", types.int64[::1]),
        ("senders", numba.from_dtype(SENDER)[::1]),
        ("links", numba.from_dtype(LINK)[::1]),
        ("copies", numba.from_dtype(_COPY)[:, ::1]),  # a link's first `flying` entries count
        ("letters", numba.from_dtype(_LETTER)[::1]),
        ("bodies", types.ListType(_BODY)),  # each letter's values
        ("vacant", types.int64[::1]),  # the first `vacancies` entries are unused letters
        ("vacancies", types.int64),
        ("posted", types.int64),
    ]
)


@kernel
def new_post(clock: Ints, senders: np.ndarray, links: np.ndarray) -> Post:
    """Return an empty store, which keeps its counts in `senders` and `links`."""
    post = structref.new(POST)
    post.clock = clock
    post.senders = senders
    post.links = links
    post.copies = np.empty((len(links), 2), _COPY)
    post.letters = np.empty(1, _LETTER)
    post.bodies = List.empty_list(_BODY)
    post.vacant = np.empty(1, np.int64)
    post.vacancies = 0
    post.posted = 0
    return post


@kernel
def post_letter(
    post: Any, sender: int, first_link: int, transits: Ints, values: Floats, size: int
) -> int:
    """Send a snapshot of `values` on the links from `first_link` on, and return its number.

    `transits` has an entry for each of those links: the ticks that its copy takes, or LOST.
    """
    now, last_link = post.clock[0], first_link + len(transits)
    post.posted += 1
    post.senders[sender].messages += 1
    post.senders[sender].bytes += size
    settle(post, range(first_link, last_link))

    slot = _store(post, values.copy())
    letter, links, copies = post.letters[slot], post.links, post.copies
    letter.number, letter.sent, letter.size, letter.holders = post.posted, now, size, 0
    for index in range(first_link, last_link):
        link, transit = links[index], transits[index - first_link]
        if transit == LOST:
            link.lost += 1
            continue
        if link.flying == copies.shape[1]:
            copies = post.copies = _widened(copies)
        copy = copies[index, link.flying]
        copy.letter, copy.arrival = slot, now + transit
        link.flying += 1
        letter.holders += 1
    if letter.holders == 0:
        post.vacant[post.vacancies] = slot
        post.vacancies += 1
    return post.posted


@kernel
def settle(post: Any, indices: Any) -> None:
    """Deliver the copies that have arrived on these links. An overtaken one changes nothing."""
    now, links, copies = post.clock[0], post.links, post.copies
    letters, vacant = post.letters, post.vacant
    for index in indices:
        link = links[index]
        for k in range(link.flying - 1, -1, -1):
            if copies[index, k].arrival > now:
                continue
            spent = copies[index, k].letter
            link.flying -= 1
            link.delivered += 1
            copies[index, k] = copies[index, link.flying]
            if link.newest == NOTHING or letters[spent].number > letters[link.newest].number:
                link.newest, spent = spent, link.newest
            if spent != NOTHING:
                letters[spent].holders -= 1
                if letters[spent].holders == 0:
                    vacant[post.vacancies] = spent
                    post.vacancies += 1


@kernel
def _store(post: Any, body: Floats) -> int:
    """Keep `body` in a vacant letter or a new one, and return that letter's index."""
    if post.vacancies:
        post.vacancies -= 1
        slot = post.vacant[post.vacancies]
        post.bodies[slot] = body
        return slot
    slot = len(post.bodies)
    post.bodies.append(body)
    if slot == len(post.letters):
        letters = np.empty(2 * slot, _LETTER)
        for k in range(slot):
            letters[k] = post.letters[k]
        post.letters, post.vacant = letters, np.empty(2 * slot, np.int64)
    return slot


@kernel
def _widened(copies: np.ndarray) -> np.ndarray:
    rows, columns = copies.shape
    wider = np.empty((rows, 2 * columns), _COPY)
    for row in range(rows):
        for column in range(columns):
            wider[row, column] = copies[row, column]
    return wider
