"""Takes messages from nodes to the post, and makes events of arrivals where someone is watching."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from wsnsim.base.arrays import Floats, Ints, NodeId, frozen
from wsnsim.base.clock import to_seconds
from wsnsim.base.compiled import specialised
from wsnsim.base.wording import listed
from wsnsim.engine.mailbox import Mailbox, Message, new_mailbox
from wsnsim.engine.post import LINK, NOTHING, SENDER, new_post, post_letter, settle
from wsnsim.engine.scheduler import Phase, Scheduler
from wsnsim.radio.channel import LOST
from wsnsim.radio.links import Links
from wsnsim.results.recording import Traffic
from wsnsim.results.trace import Trace

Handler = Callable[[int, Message], None]
"""Takes the index of a receiver, and the message that has reached it."""


class Courier:
    """Carries the messages of one run. Nodes are named by index."""

    def __init__(
        self,
        scheduler: Scheduler,
        links: Links,
        ids: Sequence[NodeId],
        transits: Sequence[Iterator[Ints]],
        handler: Handler | None,
        trace: Trace | None,
    ) -> None:
        self._scheduler, self._ids, self._transits = scheduler, ids, transits
        self._handler, self._trace = handler, trace
        self._watched = handler is not None or trace is not None
        self._index = {name: node for node, name in enumerate(ids)}
        self._first_link = links.matrix.indptr.tolist()
        self._links = np.zeros(links.matrix.nnz, LINK)
        self._links["sender"] = np.repeat(np.arange(len(ids)), links.degrees)
        self._links["receiver"] = links.matrix.indices
        self._links["newest"] = NOTHING
        self._senders = np.zeros(len(ids), SENDER)
        self._out_of_range = 0
        self._post = new_post(scheduler.clock, self._senders, self._links)
        self._post_letter = specialised(
            post_letter, self._post, 0, 0, np.empty(0, np.int64), frozen(np.empty(0)), 0
        )

    def mailboxes(self) -> list[Mailbox]:
        """Return each node's mailbox."""
        order = np.argsort(self._links["receiver"], kind="stable")
        cuts = np.searchsorted(self._links["receiver"][order], np.arange(1, len(self._ids)))
        return [new_mailbox(self._post, links, self._ids) for links in np.split(order, cuts)]

    def send(self, sender: int, to: NodeId | None, values: Floats, size: int | None) -> None:
        """Send `values` to the node with the id `to`, or with None to all in range."""
        values = np.asarray(values, np.float64, order="C")
        if values.ndim != 1:
            raise ValueError(f"a message must be flat, as [1.5] is, not of shape {values.shape}")
        if size is None:
            size = values.nbytes
        elif not isinstance(size, int | np.integer) or not 0 <= size < 2**31:
            raise ValueError(f"a message's size is a whole number of bytes, not {size!r}")
        first, transits = self._first_link[sender], next(self._transits[sender])
        if to is not None:
            first, transits = self._only_to(to, first, transits)
        number = self._post_letter(self._post, sender, first, transits, values, size)
        if self._watched:
            sent = to_seconds(self._scheduler.now)
            message = Message(self._ids[sender], frozen(values.copy()), sent, size)
            self._follow(message, number, to, first, transits)

    def traffic(self) -> Traffic:
        """Count the messages up to now."""
        links, count = self._links, len(self._ids)
        settle(self._post, np.arange(len(links)))
        received = np.zeros(count, np.int64)
        np.add.at(received, links["receiver"], links["delivered"])
        return Traffic(
            sent=self._senders["messages"].copy(),
            bytes_sent=self._senders["bytes"].copy(),
            received=received,
            lost={"channel": int(links["lost"].sum()), "out_of_range": self._out_of_range},
            in_flight=int(links["flying"].sum()),
        )

    def _only_to(self, to: NodeId, first: int, transits: Ints) -> tuple[int, Ints]:
        """Narrow a broadcast's links to the one that leads to `to`, or to none."""
        if to not in self._index:
            raise ValueError(f"no node has the id {to!r}; the ids are {listed(self._ids)}")
        receivers = self._links["receiver"][first : first + len(transits)]
        k = int(np.searchsorted(receivers, self._index[to]))
        if k < len(receivers) and receivers[k] == self._index[to]:
            return first + k, transits[k : k + 1]
        self._out_of_range += 1
        return first, transits[:0]

    def _follow(
        self, message: Message, number: int, to: NodeId | None, first: int, transits: Ints
    ) -> None:
        """Trace a message, and schedule one event for each time at which copies of it arrive."""
        groups = defaultdict(list)
        receivers = self._links["receiver"][first : first + len(transits)]
        for receiver, transit in zip(receivers.tolist(), transits.tolist(), strict=True):
            groups[transit].append(receiver)
        lost = groups.pop(LOST, [])
        if self._trace:
            now = self._scheduler.now
            self._trace.write(now, "send", message.sender, to, number, message.size)
            if to is not None and not len(transits):
                self._trace.write(now, "out-of-range", to, message.sender, number)
            for receiver in lost:
                self._trace.write(now, "lose", self._ids[receiver], message.sender, number)
        for transit, group in groups.items():
            arrive = partial(self._arrive, message, number, group)
            self._scheduler.after(transit, Phase.ARRIVAL, arrive)

    def _arrive(self, message: Message, number: int, receivers: list[int]) -> None:
        now = self._scheduler.now
        for receiver in receivers:
            if self._trace:
                self._trace.write(now, "deliver", self._ids[receiver], message.sender, number)
            if self._handler:
                self._handler(receiver, message)
