"""A table of nodes with the columns that planning needs."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim.geometry.nodes import Nodes
from wsnsim.radio.base import Endpoints


@dataclass(frozen=True, eq=False)
class Layout(Nodes):
    """Nodes on a site, or candidates for them.

    A plan lists the existing nodes in their order, a base station that was given as a point, the
    new sensors, and the new relays.
    """

    points: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @classmethod
    def of(
        cls,
        points: Floats,
        noise: Floats | float = 0.0,
        senses: Bools | bool = True,
        base: int | None = None,
        *,
        ids: tuple[NodeId, ...] | None = None,
        new: bool = False,
        rows: Ints | int = -1,
    ) -> Self:
        """Return nodes with these columns. By default their ids are numbers from 0."""
        points = np.array(points, np.float64).reshape(-1, 2)
        count = np.arange(len(points))
        given = {"noise": noise, "senses": senses, "base": count == base, "new": new, "row": rows}
        values = {name: np.full(len(points), column) for name, column in given.items()}
        roles = np.where(values["base"], "base", np.where(values["senses"], "sensor", "relay"))
        return cls(ids or tuple(count.tolist()), points, tuple(roles.tolist()), values)

    @property
    def senses(self) -> Bools:
        return self.values["senses"]

    @property
    def noise(self) -> Floats:
        """The variance of each node's own noise. It is not used where a node does not sense."""
        return self.values["noise"]

    @property
    def new(self) -> Bools:
        """Which nodes a plan has placed."""
        return self.values["new"]

    @property
    def base(self) -> int | None:
        """The index of the base station. If it is an existing sensor, it goes on sensing."""
        return next(iter(np.flatnonzero(self.values["base"]).tolist()), None)

    @property
    def ends(self) -> Endpoints:
        """Each node with its row in the settings by node, which is -1 if it takes the defaults."""
        return Endpoints(self.points, self.values["row"])

    @property
    def new_sensors(self) -> int:
        return int((self.new & self.senses).sum())

    @property
    def new_relays(self) -> int:
        return int((self.new & ~self.senses).sum())
