"""Arrays and names as a page's script takes them, and the thinning that bounds them."""

import base64
from typing import Any

import numpy as np

from wsnsim._core.arrays import Ints
from wsnsim._core.format import shortened

Data = dict[str, Any]
"""What goes into a page as JSON. Its keys are ours, never a user's names."""

NAME_WIDTH = 40


def packed(values: Any, kind: str = "f8") -> Data:
    """Return an array, flattened, as bytes of NumPy's type f8, f4, u2 or u1. They can hold NaN."""
    with np.errstate(over="ignore"):  # a run that diverges outgrows f4, and shows as infinite
        content = np.asarray(values).astype(f"<{kind}").tobytes()
    return {"packed": kind, "bytes": base64.b64encode(content).decode()}


def names(ids: Any) -> list[str]:
    """Return ids as text of a bounded length."""
    return [shortened(str(name), NAME_WIDTH) for name in ids]


def evenly(count: int, most: int, first: Any = ()) -> Ints:
    """Return up to `most` indices below `count`, in order: `first`, and others at even steps."""
    kept = np.array([*dict.fromkeys(first)][:most], np.int64)
    others = np.setdiff1d(np.arange(count), kept)
    steps = np.linspace(0, len(others) - 1, min(most - len(kept), len(others)))
    return np.union1d(kept, others[steps.round().astype(np.int64)])


def share(shown: int, count: int, what: str) -> list[str]:
    """Return the words for what was thinned, if anything was."""
    return [f"{shown:,} of {count:,} {what}"] if shown < count else []
