"""A run in time: its estimates frame by frame, its curves, and its times as labels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.clock import DAY
from wsnsim._core.errors import InputError
from wsnsim._core.format import listed, shortened
from wsnsim.results.storage.netcdf import local_dates

if TYPE_CHECKING:
    from wsnsim.results.result import Result

_HOUR = 3_600


class Snapshot(NamedTuple):
    """One moment. In a replay, the truth and the error are by place."""

    time: float
    estimate: Floats
    truth: Floats
    error: Floats

    @property
    def rmse(self) -> float:
        known = self.error[~np.isnan(self.error)]
        with np.errstate(over="ignore"):
            return float(np.sqrt(np.mean(known**2))) if known.size else np.nan


@dataclass(frozen=True)
class EstimateSeries:
    """The estimate of the ensemble, or of one node, at each frame."""

    node: str | None
    """Its id, as a label shows it."""
    times: Floats
    maps: Floats
    truths: Floats
    scored: Floats
    """The estimate where the truth is known."""
    position: Floats | None = None
    """The node's, if it has one."""

    @property
    def title(self) -> str:
        return "Ensemble estimate" if self.node is None else f"Node {self.node}"

    def __iter__(self) -> Iterator[Snapshot]:
        return map(self.snapshot, range(len(self.times)))

    def snapshot(self, index: int) -> Snapshot:
        """Return one frame."""
        time, truth = float(self.times[index]), self.truths[index]
        return Snapshot(time, self.maps[index], truth, self.scored[index] - truth)


def is_replay(result: Result) -> bool:
    """Say whether the truth is known only at some places."""
    return "place" in result.data.dims


def truth_moves(result: Result) -> bool:
    """Say whether the truth changes in time."""
    if is_replay(result):
        return bool(np.ptp(np.nan_to_num(result.data.place_truth.values), axis=0).any())
    return "frame_truth" in result.data


def has_estimates(result: Result) -> bool:
    """Say whether the protocol estimated anything, as `beacon` does not."""
    return not np.isnan(result.data.frame_estimate.values).all()


def nodes_with_maps(result: Result) -> list[str]:
    """Return the recorded nodes that have an estimate, as all do but under `sink`."""
    data = result.data
    each = zip(data.recorded_node.values, data.node_estimate.values.swapaxes(0, 1), strict=True)
    return [str(name) for name, estimates in each if not np.isnan(estimates).all()]


def _ensemble(result: Result, prefix: str) -> EstimateSeries:
    data = result.data
    maps = scored = data[f"{prefix}estimate"].values
    if is_replay(result):
        truths, scored = (data[f"{prefix}place_{name}"].values for name in ("truth", "estimate"))
    else:
        truths = np.broadcast_to(data.get(f"{prefix}truth", data.truth).values, maps.shape)
    return EstimateSeries(None, data[f"{prefix}time"].values, maps, truths, scored)


def estimates_of(result: Result, node: NodeId | None) -> EstimateSeries:
    """Return the frames of a recorded node, or with None those of the ensemble."""
    data, ensemble = result.data, _ensemble(result, "frame_")
    if node is None:
        return ensemble
    recorded, everyone = (
        [str(name) for name in data[axis].values] for axis in ("recorded_node", "node")
    )
    name = str(node)
    if name not in everyone:
        raise InputError(f"no node has the id {shortened(name)}; the ids are {listed(everyone)}")
    if name not in recorded:
        kept = f"only those of {listed(recorded)}" if recorded else "nor any other node's"
        raise InputError(
            f"the estimates of node {shortened(name)} were not recorded, {kept}; run again with "
            'its id in record.nodes, or with record.nodes = "all"'
        )
    if name not in nodes_with_maps(result):
        raise InputError(
            f"node {shortened(name)} has no estimate of its own; leave the node out, to see the "
            "ensemble's"
        )
    index, column = everyone.index(name), recorded.index(name)
    return EstimateSeries(
        shortened(name, 24),
        ensemble.times,
        data.node_estimate.values[:, column],
        ensemble.truths,
        data.get("node_place_estimate", data.node_estimate).values[:, column],
        np.array([data.node_x[index], data.node_y[index]]) if "node_x" in data else None,
    )


def snapshot_at(result: Result, time: float | None, node: NodeId | None) -> Snapshot:
    """Return the recorded moment nearest to `time`, or the last one that has an estimate."""
    both = [estimates_of(result, node), *([_ensemble(result, "")] if node is None else [])]
    if time is None and has_estimates(result) and np.isnan(both[-1].maps[-1]).all():
        time = max(at.time for each in both for at in each if not np.isnan(at.estimate).all())
    moments = [(each, index) for each in both for index in range(len(each.times))]
    series, index = moments[nearest_time(np.concatenate([each.times for each in both]), time)]
    return series.snapshot(index)


def nearest_time(times: Floats, time: float | None) -> int:
    """Return the index of the one among `times` that is nearest to `time`, or of the latest."""
    end = times.max()
    if time is not None and not 0 <= time <= end:
        raise InputError(f"`time` = {time} is outside the result; use 0 to {end:g} s")
    return int(np.abs(times - (end if time is None else time)).argmin())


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
    """Return the times of all records and frames, and the variable `name` at each."""
    data = result.data
    times, order = np.unique(np.concatenate([data.time, data.frame_time]), return_index=True)
    return times, np.concatenate([data[name], data[f"frame_{name}"]])[order]


def in_seconds(time: float) -> str:
    """Return a time in seconds."""
    return f"{time:,.0f} s" if time >= 1000 and time % 1 == 0 else f"{time:.6g} s"


def time_unit(result: Result) -> tuple[str, int]:
    """Return the name of the unit that suits a run, and its seconds."""
    end = result.summary["stop_time"]
    if end < 2 * _HOUR or not truth_moves(result):
        return "s", 1
    return ("h", _HOUR) if end < 5 * DAY else ("d", DAY)


def time_label(result: Result, time: float) -> str:
    """Return a time of a run."""
    (name, size), start = time_unit(result), result.summary["start"]
    if start and size > 1:
        moment, since = datetime.fromisoformat(start), 0.0
        if "date" in result.data:  # whose clock may have changed since the start
            record = max(result.data.time.values.searchsorted(time, "right") - 1, 0)
            moment = local_dates(result.data)[record].astype("M8[us]").item()
            since = float(result.data.time[record])
        return f"{moment + timedelta(seconds=time - since):%Y-%m-%d %H:%M}"
    return in_seconds(time) if time < _HOUR or size == 1 else f"{time / size:.1f} {name}"


def title_at(result: Result, name: str, time: float) -> str:
    """Return a panel's title. A date has its own line, as it would run into the colour bar."""
    is_dated = result.summary["start"] and time_unit(result)[1] > 1
    return name + ("\nat " if is_dated else " at ") + time_label(result, time)
