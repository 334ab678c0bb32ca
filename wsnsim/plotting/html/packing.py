"""Arrays, colours and scales as a page's script takes them, and the thinning that bounds them."""

import base64
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import Colormap, Normalize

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


def ramp(colours: str | Colormap, scale: Normalize, label: str) -> Data:
    """Return a colour scale. One with a `knee` is linear within it and logarithmic beyond."""
    table = matplotlib.colormaps.get_cmap(colours)(np.linspace(0, 1, 256), bytes=True)[:, :3]
    return {
        "colours": packed(table, "u1"),
        "low": float(scale.vmin or 0),
        "high": float(scale.vmax or 0),
        "knee": getattr(scale, "linthresh", None),
        "label": label,
    }


def evenly(count: int, most: int, first: Any = ()) -> Ints:
    """Return up to `most` indices below `count`, in order: `first`, and others at even steps."""
    kept = np.array([*dict.fromkeys(first)][:most], np.int64)
    others = np.setdiff1d(np.arange(count), kept)
    steps = np.linspace(0, len(others) - 1, min(most - len(kept), len(others)))
    return np.union1d(kept, others[steps.round().astype(np.int64)])


def share(shown: int, count: int, what: str) -> list[str]:
    """Return the words for what was thinned, if anything was."""
    return [f"{shown:,} of {count:,} {what}"] if shown < count else []
