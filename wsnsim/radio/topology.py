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
    audible: Links
    prr: Floats | None = None
    """Of a lone message on each link of `audible`, in its order, where they are not all alike."""
    powers: sparse.csr_array | None = None
    """On a shared medium, the mW at [sender, receiver]."""

    @classmethod
    def of(cls, links: Links) -> "Topology":
        """Return links that are all alike."""
        return cls(links, links)

    @classmethod
    def from_prr(
        cls, prr: sparse.csr_array, least: float, powers: sparse.csr_array | None = None
    ) -> "Topology":
        """Return the links of `prr`, at [sender, receiver], that have the `least` or more."""
        prr = prr.copy()
        prr.eliminate_zeros()
        prr.sort_indices()
        return cls(at_least(prr, least), at_least(prr, 0), prr.data, powers)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """1 at [i, j] where node i adjacency node j now and then, which is enough to pull it."""
        if self.prr is None:
            return self.audible.matrix.T.tocsr()
        return at_least(self.prr_matrix, _RARE).matrix.maximum(self.links.matrix).T.tocsr()

    @property
    def prr_matrix(self) -> sparse.csr_array:
        """The `prr` at [sender, receiver]."""
        matrix = self.audible.matrix
        return sparse.csr_array((self.prr, matrix.indices, matrix.indptr), matrix.shape)


def at_least(prr: sparse.csr_array, least: float) -> Links:
    """Return the one-way links of the entries that are `least` or more."""
    entries = prr.tocoo()
    pairs = np.column_stack(entries.coords)[entries.data >= least]
    return Links.from_pairs(pairs, prr.shape[0], one_way=True)
