"""Type names for arrays, and a few helpers for them."""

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


def rms(errors: Floats, axis: int | None = None) -> Any:
    """Return the root mean square of the errors that are known, or NaN if none is."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.sqrt(np.nansum(errors**2, axis) / (~np.isnan(errors)).sum(axis))


def golden_order(count: int) -> Ints:
    """Return all indices, in an order whose first few are spread evenly, however few they are.

    Steps of the golden ratio cannot fall in step with a daily cycle.
    """
    return np.argsort(np.arange(count) * (np.sqrt(5) - 1) / 2 % 1)
