"""A layout, as plain data."""

from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Layout:
    """Nodes and their roles.

    A plan lists the existing nodes in their order, a base station that was given as a point, the
    new sensors, and the new relays.
    """

    points: Floats
    """Shape (nodes, 2), in metres."""
    senses: Bools
    noise: Floats
    """The variance of each node's own noise. It is not used where a node does not sense."""
    new: Bools
    """Which nodes a plan has placed."""
    candidates: Ints
    """The index of the candidate that each new node is on, and otherwise -1."""
    base: int | None = None
    """The index of the base station. If it is an existing sensor, it goes on sensing."""

    @classmethod
    def of(
        cls,
        points: Floats,
        noise: Floats | float = 0.0,
        senses: Bools | bool = True,
        base: int | None = None,
    ) -> "Layout":
        """Describe nodes that are already in place."""
        points = np.array(points, np.float64).reshape(-1, 2)
        count = len(points)
        return cls(
            points,
            np.full(count, senses, bool),
            np.full(count, noise, np.float64),
            np.zeros(count, bool),
            np.full(count, -1, np.int64),
            base,
        )

    @property
    def roles(self) -> list[str]:
        """Each node's role: "sensor", "relay" or "base"."""
        return [
            "base" if node == self.base else "sensor" if senses else "relay"
            for node, senses in enumerate(self.senses)
        ]

    @property
    def new_sensors(self) -> int:
        return int((self.new & self.senses).sum())

    @property
    def new_relays(self) -> int:
        return int((self.new & ~self.senses).sum())
