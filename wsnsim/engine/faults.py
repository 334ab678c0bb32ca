"""What goes wrong during a run, on a schedule or at random. Times are in ticks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Bools, Ints
from wsnsim._core.clock import delays_in_ticks
from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim._core.streams import Purpose, stream
from wsnsim.radio.link_state import LinkState


class FaultInterval(NamedTuple):
    """A time for which something holds at some nodes. With no `until`, it holds for good."""

    nodes: Ints
    at: int
    until: int | None
    strength: float
    """For an outage, 1 if the nodes come back without their state. For a burst, its loss."""


class RandomFaultProcess(NamedTuple):
    """Spells at each of some nodes apart, whose gaps and lengths are exponential."""

    nodes: Ints
    gap: float
    length: float | None
    """These two are means, in seconds."""
    strength: float


@dataclass(frozen=True)
class Faults:
    """All the faults of a run."""

    outages: tuple[FaultInterval | RandomFaultProcess, ...] = ()
    cuts: tuple[FaultInterval, ...] = ()
    bursts: tuple[FaultInterval | RandomFaultProcess, ...] = ()

    @property
    def impair_links(self) -> bool:
        return bool(self.cuts or self.bursts)


Change = Callable[[Ints, float, bool], None]
"""Takes the nodes and strength of a fault, and whether it begins or else ends."""


def schedule_faults(
    faults: tuple[FaultInterval | RandomFaultProcess, ...],
    change: Change,
    scheduler: Scheduler,
    seed: int,
    purpose: Purpose,
) -> None:
    """Call `change` as each fault begins and ends, before all else in that instant."""

    def recur(
        node: Ints, spec: RandomFaultProcess, random: np.random.Generator, begins: bool
    ) -> None:
        def fire() -> None:
            change(node, spec.strength, begins)
            recur(node, spec, random, not begins)

        if (mean := spec.gap if begins else spec.length) is not None:
            scheduler.after(int(delays_in_ticks(random.exponential(mean, 1))[0]), Phase.FIELD, fire)

    for fault in faults:
        if isinstance(fault, RandomFaultProcess):
            for node in fault.nodes.tolist():
                recur(np.array([node]), fault, stream(seed, purpose, node), True)
            continue
        for time, begins in (fault.at, True), (fault.until, False):
            if time is not None:
                action = partial(change, fault.nodes, fault.strength, begins)
                scheduler.after(time, Phase.FIELD, action)


class LinkFaults:
    """Keeps the link_state up to date as cuts and bursts come and go."""

    def __init__(self, link_state: LinkState, changed: Callable[[], None]) -> None:
        self._link_state, self._changed = link_state, changed
        self._cuts: list[Ints] = []
        self._bursts: dict[int, list[float]] = {}

    def cut(self, nodes: Ints, _: float, begins: bool) -> None:
        """Part `nodes` from the rest, or join them again."""
        self._cuts = [*self._cuts, nodes] if begins else [c for c in self._cuts if c is not nodes]
        partition = self._link_state.partition
        partition[:] = 0
        for inside in self._cuts:
            within: Bools = np.isin(np.arange(len(partition)), inside)
            partition[:] = np.unique(2 * partition + within, return_inverse=True)[1]
        self._changed()

    def burst(self, nodes: Ints, loss: float, begins: bool) -> None:
        """Begin or end a burst at `nodes`. Bursts that overlap each take their toll."""
        for node in nodes.tolist():
            losses = self._bursts.setdefault(node, [])
            losses.append(loss) if begins else losses.remove(loss)
            self._link_state.burst[node] = 1 - np.prod(1 - np.array(losses))
