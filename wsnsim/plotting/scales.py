"""The colour scales of heatmaps."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.colors import Normalize, SymLogNorm

from wsnsim._core.arrays import Floats
from wsnsim.results.result import Result


def temperature_scale(result: Result, moment: Floats | None = None) -> Normalize:
    """Return the one scale of a run's temperature maps, or that for the truth of one `moment`.

    It is the truth's range, and a little below, so that only what is too cold comes out black.
    """
    names = "truth", "frame_truth", "place_truth", "frame_place_truth"
    known: list[Any] = [result.data[name] for name in names if name in result.data]
    if moment is not None and not np.isnan(moment).all():
        known = [moment]
    return scale_of(*known, below=0.12)


def scale_of(*arrays: Any, below: float = 0.05) -> Normalize:
    """Return a scale that holds all values, and a share `below`, so that none comes out black."""
    low, high = (float(pick([pick(each) for each in arrays])) for pick in (np.nanmin, np.nanmax))
    if high - low <= 1e-6 * max(1, abs(high)):
        return Normalize(low - 1, high + 1)
    return Normalize(low - below * (high - low), high)


def error_scale(errors: Floats) -> Normalize:
    """Return a linear scale, centred on zero, that just holds one map of errors."""
    largest = _worst(errors) or 1.0
    return Normalize(-largest, largest)


def shrinking_error_scale(errors: Iterable[Floats]) -> Normalize:
    """Return one scale, logarithmic to either side, that shows all maps of `errors`."""
    worst = [_worst(each) for each in errors]
    top = math.ceil(math.log10(max(worst) or 1.0) - 0.2)
    bottom = math.floor(math.log10(min(worst) or 1.0) - 0.2)
    return SymLogNorm(10.0 ** min(max(bottom, top - 4), top - 1), vmin=-(10.0**top), vmax=10.0**top)


def _worst(errors: Floats) -> float:
    return float(np.nanmax(np.abs(errors), initial=0))
