"""Type names for arrays, and two helpers for them."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

NodeId = int | str

_Array = TypeVar("_Array", bound=np.ndarray)


def frozen(array: _Array) -> _Array:
    """Return `array` if it cannot be written to, or else such a view of it."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view


def at_pairs(matrix: Any, pairs: Ints) -> Floats:
    """Return a sparse matrix's [i, j] and [j, i] for each pair, shape (pairs, 2)."""
    if not len(pairs):
        return np.zeros((0, 2))
    return matrix[pairs.ravel(), pairs[:, ::-1].ravel()].reshape(-1, 2)
