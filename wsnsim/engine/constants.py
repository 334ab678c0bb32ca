"""What every node is told at set-up."""

from dataclasses import dataclass

from wsnsim._core.arrays import Floats, NodeId
from wsnsim.estimation import Estimator, new_estimator
from wsnsim.field.gmrf import GmrfPrecision
from wsnsim.field.kriging import Kriging, Posterior
from wsnsim.geometry.nodes import Nodes


@dataclass(frozen=True, eq=False)
class NetworkConstants:
    """The same at every node. The arrays are read-only."""

    nodes: Nodes
    cells: Floats | None
    """The centre of each cell of a map, in metres, shape (cells, 2). None without a site."""
    guess: Floats
    """An estimate of uniform draws from a plausible range, to start from."""
    max_degree: int
    """No node has more neighbours than this."""
    max_payload: int
    """The bytes of a message that one frame of the radio carries."""
    period: float
    """No node's mean processing time is longer, in seconds."""
    base: NodeId
    """The base station."""
    gmrf: GmrfPrecision | None = None
    """With thermometers, the prior as a GMRF."""
    kriging: Kriging | None = None

    @property
    def ids(self) -> tuple[NodeId, ...]:
        """The id of each node."""
        return self.nodes.ids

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
        return new_estimator(self._require_kriging("new_estimator"))

    def _require_kriging(self, method: str) -> Kriging:
        if self.kriging is None:
            raise ValueError(f'{method}() needs thermometers; set sensing.kind = "point"')
        return self.kriging
