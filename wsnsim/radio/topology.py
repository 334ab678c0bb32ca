"""All that is known of a network's links before it runs, whichever radio it has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Floats
from wsnsim.radio.links import Links

_RARE = 1e-3


@dataclass(frozen=True)
class Topology:
    """The pairs that a message can cross, and those among them that are good enough to count."""

    links: Links
    reach: Links
    chances: Floats | None = None
    """Of a lone message on each link of `reach`, in its order, where they are not all alike."""
    powers: sparse.csr_array | None = None
    """On a shared medium, the mW at [sender, receiver]."""

    @classmethod
    def of(cls, links: Links) -> "Topology":
        """Return links that are all alike."""
        return cls(links, links)

    @classmethod
    def by_chance(
        cls, chances: sparse.csr_array, least: float, powers: sparse.csr_array | None = None
    ) -> "Topology":
        """Return the links of `chances`, at [sender, receiver], that have the `least` or more."""
        chances = chances.copy()
        chances.eliminate_zeros()
        chances.sort_indices()
        return cls(at_least(chances, least), at_least(chances, 0), chances.data, powers)

    @cached_property
    def hears(self) -> sparse.csr_array:
        """1 at [i, j] where node i hears node j now and then, which is enough to pull it."""
        if self.chances is None:
            return self.reach.matrix.T.tocsr()
        return at_least(self.chance_matrix, _RARE).matrix.maximum(self.links.matrix).T.tocsr()

    @property
    def chance_matrix(self) -> sparse.csr_array:
        """The `chances` at [sender, receiver]."""
        matrix = self.reach.matrix
        return sparse.csr_array((self.chances, matrix.indices, matrix.indptr), matrix.shape)


def at_least(chances: sparse.csr_array, least: float) -> Links:
    """Return the one-way links of the entries that are `least` or more."""
    entries = chances.tocoo()
    pairs = np.column_stack(entries.coords)[entries.data >= least]
    return Links.from_pairs(pairs, chances.shape[0], one_way=True)
