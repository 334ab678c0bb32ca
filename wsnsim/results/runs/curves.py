"""A run's errors against time."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.format import counted
from wsnsim._core.time_text import DAY
from wsnsim.results.runs.clock import LONG_RUN
from wsnsim.results.runs.estimates import truth_moves

if TYPE_CHECKING:
    from wsnsim.results.result import Result


def error_labels(result: Result) -> dict[str, str]:
    """Return the label of each curve of the network's errors, by its variable."""
    labels = {"ensemble_error": "ensemble, φ", "node_rmse": "all nodes, RMSE"}
    if "kriging_rmse" in result.data:
        labels = {"ensemble_rmse": "ensemble", "node_rmse": "all nodes"}
        labels["holdout_rmse"] = "ensemble, where held out"
    if result.summary["protocol"] == "sink":
        del labels["node_rmse"]  # the one node with an estimate is the ensemble
    return {name: label for name, label in labels.items() if name in result.data}


def full_curve(result: Result, name: str) -> tuple[Floats, Floats]:
    """Return the times of all records and frames, and the variable `name` at each.

    In a long run, an error is its RMS over the `smoothing_days` around each time.
    """
    data = result.data
    times, values = _at_all_times(result, name)
    if name.endswith(("rmse", "error")) and (days := smoothing_days(result)):
        return times, _running_rms(data.time.values[1:], data[name].values[1:], times, days * DAY)
    return times, values


def smoothing_days(result: Result) -> int:
    """Return the whole days over which curves of errors are smoothed, or 0 in a short run."""
    days, step = result.summary["stop_time"] / DAY, np.diff(result.data.time[:2]).sum() / DAY
    return math.ceil(days / 100) if days >= LONG_RUN and step < 1 and truth_moves(result) else 0


def _running_rms(times: Floats, errors: Floats, centres: Floats, width: float) -> Floats:
    """Return the RMS of the known errors in a window at each centre, kept within the run."""
    starts = np.clip(centres - width / 2, 0, times[-1] - width)
    first, last = times.searchsorted([starts, starts + width], "right")
    squares, counts = (np.cumsum(np.r_[0, x]) for x in (np.nan_to_num(errors**2), errors >= 0))
    with np.errstate(invalid="ignore"):
        return np.sqrt((squares[last] - squares[first]) / (counts[last] - counts[first]))


def error_quantity(result: Result) -> str:
    """Return what the curves of errors show."""
    quantity, days = "RMSE" if "kriging_rmse" in result.data else "error", smoothing_days(result)
    return f"{quantity} over {counted(days, 'day')}" if days else quantity


class ErrorCurve(NamedTuple):
    """The RMSE of the ensemble's estimate, and that of all nodes' own. NaN where there is none."""

    times: Floats
    ensemble: Floats
    nodes: Floats


def error_curve(result: Result) -> ErrorCurve:
    """Return a stored run's errors at all its records and frames."""
    summary, (times, nodes) = result.summary, _at_all_times(result, "node_rmse")
    if "ensemble_rmse" in result.data:
        return ErrorCurve(times, _at_all_times(result, "ensemble_rmse")[1], nodes)
    norms = _at_all_times(result, "ensemble_error")[1]
    return ErrorCurve(times, norms / np.sqrt(summary["cells"] or summary["terms"]), nodes)


def _at_all_times(result: Result, name: str) -> tuple[Floats, Floats]:
    data = result.data
    times, order = np.unique(np.concatenate([data.time, data.frame_time]), return_index=True)
    return times, np.concatenate([data[name], data[f"frame_{name}"]])[order]
