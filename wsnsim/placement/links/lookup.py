"""Values for the nodes of a search, which knows a node only by the point that it stands on."""

import numpy as np

from wsnsim._core.arrays import Floats


class Lookup:
    """A value for each of some keys, and a default. A key that comes twice has its least value."""

    def __init__(self, keys: np.ndarray, values: Floats, default: float) -> None:
        order = np.lexsort((values, keys))
        self._keys, self.values, self.default = keys[order], values[order], default

    @classmethod
    def constant(cls, value: float) -> "Lookup":
        return cls(np.empty(0), np.empty(0), value)

    def __call__(self, keys: np.ndarray) -> Floats:
        if not len(self._keys):
            return np.full(len(keys), self.default)
        at = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self.values[at], self.default)

    @property
    def least(self) -> float:
        return float(self.values.min(initial=self.default))

    @property
    def greatest(self) -> float:
        return float(self.values.max(initial=self.default))

    def lesser(self, first: Floats, second: Floats) -> Floats | float:
        """Return the lesser of the values at each point of `first` and the same row of `second`."""
        if not len(self._keys):
            return self.default
        return np.minimum(self(spots(first)), self(spots(second)))


def spots(points: Floats) -> np.ndarray:
    """Return a key for each point."""
    return points[:, 0] + 1j * points[:, 1]
