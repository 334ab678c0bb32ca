"""The table of nodes."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.lazy import lazy_property

PINNED = "pinned"
"""The column of a positions file that says, by 1 or 0, whether a plan must keep each node."""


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
    power: tuple[str, ...] | None = None
    """Each is "battery" or "mains". None if none were stated."""
    names: tuple[str, ...] | None = None
    """What people call each, which may be nothing. None if none has a name beside its id."""

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, name: NodeId) -> bool:
        return name in self._rows

    @property
    def positions(self) -> Floats:
        """The `points` of nodes that are known to be on a site."""
        assert self.points is not None, "these nodes have no positions"
        return self.points

    @property
    def all_roles(self) -> tuple[str, ...]:
        """The `roles`, or if none were stated, "sensor" for each node."""
        return self.roles or ("sensor",) * len(self)

    @property
    def all_power(self) -> tuple[str, ...]:
        """The `power`, or if none was stated, "battery" for each node."""
        return self.power or ("battery",) * len(self)

    @property
    def all_names(self) -> tuple[str, ...]:
        """The `names`, or if none were stated, an empty one for each node."""
        return self.names or ("",) * len(self)

    @property
    def labels(self) -> list[str]:
        """Each node's name, with its id if the name is shared, or else its id."""
        counts = Counter([*self.all_names, *map(str, self.ids)])
        return [
            str(id_) if name in ("", str(id_)) else name + f" ({id_})" * (counts[name] > 1)
            for id_, name in zip(self.ids, self.all_names, strict=True)
        ]

    @property
    def mains(self) -> Bools:
        """Whether each node is on the mains, as a base always is."""
        return (np.array(self.all_power, np.str_) == "mains") | self.has_role("base")

    def with_mains(self, mains: Bools) -> Self:
        """Return the same nodes, with those that `mains` picks on the mains too."""
        return replace(self, power=tuple(np.where(self.mains | mains, "mains", "battery").tolist()))

    @lazy_property
    def _rows(self) -> dict[NodeId, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def row(self, name: NodeId) -> int:
        """Return the row of the node with this id."""
        return self._rows[name]

    def rows(self, ids: Iterable[NodeId]) -> Ints:
        """Return the row of each of `ids`."""
        return np.array([self._rows[name] for name in ids], np.int64)

    def has_role(self, role: str) -> Bools:
        """Return whether each node has `role`."""
        return np.array(self.all_roles, np.str_) == role

    def with_values(self, **columns: NDArray[Any]) -> Self:
        """Return the same nodes with further columns."""
        return replace(self, values={**self.values, **columns})

    def join(self, other: "Nodes") -> Self:
        """Return these nodes and then the `other` ones, which must have all their columns."""
        return type(self)(
            self.ids + other.ids,
            np.vstack([self.positions, other.positions]),
            self.all_roles + other.all_roles,
            {name: np.concatenate([own, other.values[name]]) for name, own in self.values.items()},
            self.all_power + other.all_power if self.power or other.power else None,
            self.all_names + other.all_names if self.names or other.names else None,
        )

    def take(self, rows: ArrayLike) -> Self:
        """Return the nodes that `rows` picks, as indices or as a mask."""
        picked = np.arange(len(self))[np.asarray(rows)] if np.size(rows) else np.empty(0, np.int64)
        return type(self)(
            tuple(self.ids[row] for row in picked),
            None if self.points is None else self.points[picked],
            None if self.roles is None else tuple(self.roles[row] for row in picked),
            {name: column[picked] for name, column in self.values.items()},
            None if self.power is None else tuple(self.power[row] for row in picked),
            None if self.names is None else tuple(self.names[row] for row in picked),
        )


def unused_ids(known: Sequence[NodeId], count: int) -> tuple[NodeId, ...]:
    """Return the next `count` numbers after all the `known` ids."""
    first = max((name for name in known if isinstance(name, int)), default=-1) + 1
    taken = set(map(str, known))
    unused = (number for number in itertools.count(first) if str(number) not in taken)
    return tuple(itertools.islice(unused, count))
