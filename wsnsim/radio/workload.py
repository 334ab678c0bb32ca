"""What a protocol is expected to send, for a radio to set against its capacity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim.energy.duty_cycle import DutyCycle

Cost = Callable[[int], float]
"""Something that a message costs, given its size in bytes."""


@dataclass(frozen=True)
class Workload:
    """Arrays are by node."""

    messages: list[Sequence[np.ndarray]]
    """For each kind of message, its bytes and how many are sent in an update."""
    rates: Floats
    """Updates a second."""
    updates_per_burst: int
    """A node saves up the messages of this many updates, and sends them at once."""
    adjacency: sparse.csr_array
    duty_cycle: DutyCycle | None
    to_shrink: str
    to_thin: str
    """What to tell a user to do for smaller messages, and for fewer."""

    @property
    def largest(self) -> int:
        """The bytes of the largest message."""
        return max(
            (int((sizes * (counts > 0)).max()) for sizes, counts in self.messages), default=0
        )

    def per_update(self, cost: Cost) -> Floats:
        """Return the total `cost` of each node's messages in one update."""
        each = np.vectorize(lambda size: cost(int(size)), otypes=[float])
        totals = (each(sizes * (counts > 0)) * counts for sizes, counts in self.messages)
        return sum(totals, np.zeros(len(self.rates)))

    def time_share(self, ticks: Cost) -> Floats:
        """Return the share of each node's time awake that is filled if a message takes `ticks`."""
        cycle = self.duty_cycle
        awake = TICKS_PER_SECOND * (cycle.awake / cycle.period if cycle else 1)
        return self.rates * self.per_update(ticks) / awake

    def peak(self, values: Floats) -> float:
        """Return the greatest sum of `values` over a node and all that it hears."""
        return float(np.max(values + self.adjacency @ values))
