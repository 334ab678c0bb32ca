"""The table of nodes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId


@dataclass(frozen=True, eq=False)
class Nodes:
    """A row for each node, or for each place that may hold one. A node is known by its id."""

    ids: tuple[NodeId, ...]
    points: Floats | None = None
    """In metres, with a row for each node. None on a graph without a site."""
    roles: tuple[str, ...] | None = None
    """Each is "sensor", "relay" or "base". None if none were stated."""
    values: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Further columns by name, such as a setting that differs from node to node."""

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, name: NodeId) -> bool:
        return name in self._rows

    @property
    def positions(self) -> Floats:
        """The `points` of nodes that are known to be on a site."""
        assert self.points is not None, "these nodes have no positions"
        return self.points

    @cached_property
    def _rows(self) -> dict[NodeId, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def row(self, name: NodeId) -> int:
        """Return the row of the node with this id."""
        return self._rows[name]

    def rows(self, ids: Iterable[NodeId]) -> Ints:
        """Return the row of each of `ids`."""
        return np.array([self._rows[name] for name in ids], np.int64)

    def has_role(self, role: str) -> Bools:
        """Return whether each node has `role`. Where no roles were stated, all are sensors."""
        return np.array(self.roles or ("sensor",) * len(self), np.str_) == role

    def with_values(self, **columns: NDArray[Any]) -> Self:
        """Return the same nodes with further columns."""
        return replace(self, values={**self.values, **columns})

    def take(self, rows: ArrayLike) -> Self:
        """Return the nodes that `rows` picks, as indices or as a mask."""
        picked = np.arange(len(self))[np.asarray(rows)] if np.size(rows) else np.empty(0, np.int64)
        return type(self)(
            _pick(self.ids, picked),
            None if self.points is None else self.points[picked],
            None if self.roles is None else _pick(self.roles, picked),
            {name: column[picked] for name, column in self.values.items()},
        )


def _pick(column: Sequence[Any], rows: Ints) -> tuple[Any, ...]:
    return tuple(column[row] for row in rows)
