"""What keeps nodes from hearing each other at times, whichever radio they have."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wsnsim.base.arrays import Bools, Floats, Ints


class Conditions(NamedTuple):
    """By node. Faults change these arrays in place, and kernels read them."""

    on: Bools
    side: Ints
    """Nodes hear each other only if they are on the same side of every cut."""
    burst: Floats
    """The chance that a burst of noise takes whatever is reaching the node."""

    @classmethod
    def fair(cls, nodes: int) -> "Conditions":
        """Return conditions with nothing wrong."""
        return cls(np.ones(nodes, bool), np.zeros(nodes, np.int64), np.zeros(nodes))


@dataclass(frozen=True)
class Windows:
    """All radios are awake for the first `awake` ticks of every `period`."""

    period: int
    awake: int

    def wait(self, now: int, needed: int = 1) -> int:
        """Return the ticks until a window has `needed` ticks left, which is at most `awake`."""
        phase = now % self.period
        return 0 if phase + needed <= self.awake else self.period - phase

    def awake_by(self, now: int) -> int:
        """Return the ticks that radios have been awake since time 0."""
        periods, phase = divmod(now, self.period)
        return periods * self.awake + min(phase, self.awake)
