"""Keeps a log of nodes going off and on, and notices when the network first splits."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim.radio.link_state import LinkState
from wsnsim.radio.links import Links


class ConnectivityMonitor:
    """A split is a time with more groups, among the nodes that are on, than there were at first."""

    def __init__(self, links: Links, link_state: LinkState, scheduler: Scheduler) -> None:
        self._links, self._link_state, self._scheduler = links, link_state, scheduler
        self._components: int | None = links.components
        self.events: list[tuple[int, int, str]] = []
        """The tick, the node and what befell it."""
        self.split: int | None = None

    @property
    def components(self) -> int:
        """How many groups the nodes that are on now form."""
        if self._components is None:
            (on, partition, _), (first, second) = self._link_state, self._links.pairs.T
            whole = on[first] & on[second] & (partition[first] == partition[second])
            ends = np.ones(whole.sum()), (first[whole], second[whole])
            graph = sparse.csr_array(ends, self._links.matrix.shape)
            self._components = csgraph.connected_components(graph, False)[0] - int((~on).sum())
        return self._components

    def note(self, node: int, event: str) -> None:
        """Log what has befallen a node."""
        self.events.append((self._scheduler.now, node, event))
        self.changed()

    def changed(self) -> None:
        """Look for a split once this instant is over, as a node may be back within it."""
        self._components = None
        if self.split is None:
            self._scheduler.after(0, Phase.RECORD, self._look)

    def _look(self) -> None:
        if self.split is None and self.components > self._links.components:
            self.split = self._scheduler.now
