"""What keeps nodes from hearing each other at times, whichever radio they have."""

from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints


class LinkState(NamedTuple):
    """By node. Faults change these arrays in place, and kernels read them."""

    on: Bools
    partition: Ints
    """Nodes hear each other only within one partition: on the same side of every cut."""
    burst: Floats
    """The probability that a burst of noise destroys whatever is reaching the node."""

    @classmethod
    def nominal(cls, nodes: int) -> "LinkState":
        """Return the state without any fault."""
        return cls(np.ones(nodes, bool), np.zeros(nodes, np.int64), np.zeros(nodes))
