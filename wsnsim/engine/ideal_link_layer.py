"""Carries messages of any size that never collide: each copy has its own delay, or is lost.

Under a duty cycle, they must also fit the time awake.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Floats, Ints, NodeId, frozen
from wsnsim._core.streams import Purpose, stream
from wsnsim._jit.binding import bind
from wsnsim._jit.compiled import kernel, specialised
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.link_layer import Handler, LinkLayer
from wsnsim.engine.message_store import lodge
from wsnsim.engine.scheduler import Scheduler
from wsnsim.radio.ideal.airtime import Airtime
from wsnsim.radio.ideal.base import LOST, IdealRadio
from wsnsim.radio.ieee802154.fragmentation import air_ticks
from wsnsim.radio.link_state import LinkState
from wsnsim.results.runs.recording import Traffic
from wsnsim.results.runs.trace import Trace

_SENDER = np.dtype([("messages", np.int64), ("bytes", np.int64), ("air_ticks", np.float64)])


class IdealLinkLayer(LinkLayer):
    """For the disk, a graph and measured links."""

    def __init__(
        self,
        config: SimulationConfig,
        scheduler: Scheduler,
        conditions: LinkState,
        handler: Handler | None,
        trace: Trace | None,
    ) -> None:
        super().__init__(scheduler, config.topology.reach, config, conditions, handler, trace)
        assert isinstance(config.radio, IdealRadio)
        chances, starts = config.topology.chances, self._first_link
        self._transits = [
            config.radio.transits(
                node, last - first, None if chances is None else chances[first:last], config.seed
            )
            for node, (first, last) in enumerate(pairwise(starts))
        ]
        windows, self._faulty = config.power.windows, config.faults.impair_links
        self._airtime = Airtime(windows, len(self._ids)) if windows else None
        self._steady = config.radio.is_steady and chances is None
        self._random = stream(config.seed, Purpose.BURST_LOSSES)
        self._senders = np.zeros(len(self._ids), _SENDER)
        self._counter = np.zeros(1, np.int64)
        self._lost: Counter[str] = Counter(out_of_range=0)
        self._books = self._post, self._senders, self._counter
        example = (0, 0, np.empty(0, np.int64), frozen(np.empty(0)), 0, 0)
        self._post_letter = specialised(_post_letter, *self._books, *example)

    def sending_ticks(self, nodes: Ints) -> Ints:
        if self._airtime:
            return self._airtime.sending[nodes]
        return np.minimum(self._senders["air_ticks"][nodes], 2.0**62).astype(np.int64)

    def bytes_sent(self) -> Ints:
        return self._senders["bytes"].copy()

    def traffic(self) -> Traffic:
        latency, links, count = self._latency(), self._links, len(self._ids)

        def by_link(values: Ints) -> sparse.csr_array:
            return sparse.csr_array((values, (links["sender"], links["receiver"])), (count, count))

        faults = self._lost.total() - self._lost["out_of_range"]
        lost = {"channel": int(links["lost"].sum()) - faults, **self._lost}
        if missed := int(links["missed"].sum()):
            lost["receiver_down"] = missed
        return Traffic(
            sent=self._senders["messages"].copy(),
            bytes_sent=self.bytes_sent(),
            delivered=by_link(links["delivered"]),
            settled=by_link(links["delivered"] + links["lost"] + links["missed"]),
            lost=lost,
            in_flight=int(links["flying"].sum()),
            latency=latency,
        )

    def _carry(self, sender: int, to: NodeId | None, values: Floats, size: int, topic: int) -> None:
        first, transits = self._first_link[sender], next(self._transits[sender])
        row, hearers = first, self._receivers(first, transits)
        if to is not None:
            first, transits = self._only_to(self._index_of(to), first, transits)
        if self._faulty:
            transits = self._impaired(sender, first, transits)
        if self._airtime:
            waits = self._airtime.book(self._scheduler.now, sender, hearers, size)
            transits = self._delayed(transits, waits[first - row :][: len(transits)])
        self._post_letter(*self._books, sender, first, transits, values, size, topic)
        if self._watched:
            letter = int(self._counter[0]), self._scheduler.now, values.copy(), size, topic
            self._follow(sender, letter, to, first, transits)

    def _carrier(self, sender: int, values: Floats, size: int) -> Callable[[], None]:
        """Where every message fares alike, a broadcast is one call of a kernel."""
        if not self._steady or self._faulty or self._airtime or self._watched:
            return super()._carrier(sender, values, size)
        first, transits = self._first_link[sender], next(self._transits[sender])
        return bind(_post_letter, *self._books, sender, first, transits, values, size, 0)

    def _receivers(self, first: int, transits: Ints) -> Ints:
        return self._links["receiver"][first : first + len(transits)]

    def _only_to(self, to: int, first: int, transits: Ints) -> tuple[int, Ints]:
        """Narrow a broadcast's links to the one that leads to `to`, or to none."""
        receivers = self._receivers(first, transits)
        k = int(np.searchsorted(receivers, to))
        if k < len(receivers) and receivers[k] == to:
            return first + k, transits[k : k + 1]
        self._lost["out_of_range"] += 1
        return first, transits[:0]

    def _impaired(self, sender: int, first: int, transits: Ints) -> Ints:
        """Lose the copies that would cross a cut, or that a burst of noise takes."""
        receivers, (_, side, burst) = self._receivers(first, transits), self._conditions
        for reason, taken in (
            ("cut_off", side[receivers] != side[sender]),
            ("burst", self._random.random(len(receivers)) < burst[receivers]),
        ):
            if count := int(np.count_nonzero(taken & (transits != LOST))):
                self._lost[reason] += count
                transits = np.where(taken, LOST, transits)
        return transits

    def _delayed(self, transits: Ints, waits: Ints) -> Ints:
        """Add each copy's wait for time awake, and lose those for which there is none."""
        if count := int(np.count_nonzero((waits == LOST) & (transits != LOST))):
            self._lost["no_airtime"] += count
        return np.where((waits == LOST) | (transits == LOST), LOST, transits + waits)

    def _follow(
        self, sender: int, letter: Any, to: NodeId | None, first: int, transits: Ints
    ) -> None:
        """Trace a message, and schedule one event for each time at which copies of it arrive."""
        groups = defaultdict(list)
        receivers = self._receivers(first, transits)
        for receiver, transit in zip(receivers.tolist(), transits.tolist(), strict=True):
            groups[transit].append(receiver)
        lost = groups.pop(LOST, [])
        if self._trace:
            (number, now, _, size, _), name = letter, self._ids[sender]
            self._trace.write(now, "send", name, to, number, size)
            if to is not None and not len(transits):
                self._trace.write(now, "out-of-range", to, name, number)
            for receiver in lost:
                self._trace.write(now, "lose", self._ids[receiver], name, number)
        for transit, group in groups.items():
            self._announce(sender, letter, transit, group)


@kernel
def _post_letter(
    post: Any,
    senders: np.ndarray,
    counter: Ints,
    sender: int,
    first_link: int,
    transits: Ints,
    values: Floats,
    size: int,
    topic: int,
) -> None:
    senders[sender].messages += 1
    senders[sender].bytes += size
    senders[sender].air_ticks += air_ticks(size)
    counter[0] += 1
    lodge(post, first_link, transits, counter[0], post.clock[0], values.copy(), size, topic)
