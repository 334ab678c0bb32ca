"""What is known of a network before it runs: by every node, and by its designer alone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from wsnsim._core.alarm import Alarm
from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.lazy import lazy_property
from wsnsim.engine.routing import HEADER_BYTES
from wsnsim.estimation import Estimator, new_estimator
from wsnsim.field.gmrf import GmrfPrecision
from wsnsim.field.kriging import Kriging, Posterior
from wsnsim.field.model import FieldModel
from wsnsim.geometry.nodes import Nodes


@dataclass(frozen=True, eq=False)
class NetworkConstants:
    """What every node is told at set-up, as `node.facts`. The arrays are read-only."""

    nodes: Nodes
    cells: Floats | None
    """The centre of each cell of a map, in metres, shape (cells, 2). None without a site."""
    guess: Floats
    """A starting estimate, drawn uniformly from a plausible range."""
    max_degree: int
    """No node has more neighbours than this."""
    max_payload: int
    """The bytes of a message that one frame of the radio carries."""
    period: float
    """No node's mean processing time is longer, in seconds."""
    bases: tuple[NodeId, ...]
    """The base stations."""
    is_star: bool
    """Whether the bases are gateways, which hear the other nodes and send them nothing."""
    gmrf: GmrfPrecision | None = None
    """With thermometers, the prior as a GMRF."""
    kriging: Kriging | None = None
    alarm: Alarm = Alarm()  # noqa: RUF009
    """The permitted temperatures, if there are any."""

    @property
    def ids(self) -> tuple[NodeId, ...]:
        """The id of each node."""
        return self.nodes.ids

    @property
    def base(self) -> NodeId:
        """The first base station, which collects what reaches any of them."""
        return self.bases[0]

    @property
    def positions(self) -> Floats | None:
        """Of all nodes, in metres, shape (nodes, 2). None without a site."""
        return self.nodes.points

    def krige(self, readings: Floats) -> Posterior:
        """Return the best map for a reading from each node, with NaN for those not known."""
        posterior = self._require_kriging("krige").condition(readings)
        if (shape := posterior.values.shape) != (len(self.ids),):
            raise ValueError(f"krige() takes a value for each node, not shape {shape}")
        return posterior

    def new_estimator(self) -> Estimator:
        """Return an estimator of the field that has had no reading yet."""
        return self._blank_estimator.copy()

    @property
    def prior(self) -> FieldModel:
        """With thermometers, what is believed of the field before any reading."""
        return self._require_kriging("prior").model

    @lazy_property
    def _blank_estimator(self) -> Estimator:
        return new_estimator(self._require_kriging("new_estimator"))

    def _require_kriging(self, method: str) -> Kriging:
        if self.kriging is None:
            raise ValueError(f'facts.{method} needs thermometers; set sensing.kind = "point"')
        return self.kriging


Load = list[tuple[int | Ints, float | Floats]]
"""Kinds of message, each as its bytes and how many go in an update: for all nodes, or by node."""


@dataclass(frozen=True, eq=False)
class NetworkInfo:
    """The network as its designer knows it before a run. No node sees this."""

    nodes: Nodes
    bases: Ints
    """The index of each base station."""
    size: int
    """The number of values in an estimate."""
    weights: Floats
    """q_i = 1 / tr Ω_i, by node."""
    curvatures: Floats
    """The largest eigenvalue of H_i = X_iᵀ Ω_i⁻¹ X_i, by node, or a bound for any batch."""
    hears: sparse.csr_array
    """`hears[i, j]` is 1 where node i hears node j."""
    max_payload: int
    """The bytes of a message that one frame of the radio carries."""
    forwards: sparse.csr_array | None
    """1 at [i, j] where node j may send to a base through node i. None in a star."""

    @property
    def ids(self) -> tuple[NodeId, ...]:
        """The id of each node."""
        return self.nodes.ids

    @property
    def base(self) -> int:
        """The index of the first base station."""
        return int(self.bases[0])

    @lazy_property
    def routes(self) -> tuple[Floats, Ints]:
        """In a mesh, each node's fewest hops to a base, and its parent then or a number under 0."""
        return csgraph.dijkstra(
            self.forwards, indices=self.bases, return_predecessors=True, min_only=True
        )[:2]

    def to_base(self, size: int, count: float | Floats | Bools = 1.0) -> Load:
        """Return the load if each node calls `send_to_base` `count` times in an update.

        In a mesh, messages of `size` bytes are taken to go by the fewest hops.
        """
        carried = np.full(len(self.nodes), count, np.float64)
        if self.forwards is not None:
            size += HEADER_BYTES
            hops, parents = self.routes
            carried[np.isinf(hops)] = 0
            for node in np.argsort(-hops):
                if parents[node] >= 0:
                    carried[parents[node]] += carried[node]
        carried[self.bases] = 0
        return [(size, carried)]
