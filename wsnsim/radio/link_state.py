"""What keeps nodes from hearing each other at times, whichever radio they have."""

from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints


class LinkState(NamedTuple):
    """By node. Faults change these arrays in place, and kernels read them."""

    on: Bools
    partition: Ints
    """Nodes hear each other only if they are on the same partition of every cut."""
    burst: Floats
    """The chance that a burst of noise takes whatever is reaching the node."""

    @classmethod
    def nominal(cls, nodes: int) -> "LinkState":
        """Return link_state with nothing wrong."""
        return cls(np.ones(nodes, bool), np.zeros(nodes, np.int64), np.zeros(nodes))
