"""A run's estimates frame by frame, beside the truth."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, NodeId, rms
from wsnsim._core.errors import InputError
from wsnsim._core.format import listed, shortened
from wsnsim._core.spool import Spool
from wsnsim._core.time_text import parse_time
from wsnsim.results import layers

if TYPE_CHECKING:
    from wsnsim.results.result import Result


class Snapshot(NamedTuple):
    """One moment. In a replay, the truth and the error are by place."""

    time: float
    estimate: Floats
    truth: Floats
    error: Floats

    @property
    def rmse(self) -> float:
        return float(rms(self.error))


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
    """Return the recorded nodes that have an estimate, which under `sink` only the base has."""
    data = result.data
    each = zip(data.recorded_node.values, data.node_estimate.values.swapaxes(0, 1), strict=True)
    return [str(name) for name, estimates in each if not np.isnan(estimates).all()]


def ensemble_series(result: Result, prefix: str) -> EstimateSeries:
    """Return the ensemble's records, or with the `prefix` "frame_" its frames."""
    data = result.data
    maps = scored = data[f"{prefix}estimate"].values
    if is_replay(result):
        truths, scored = (data[f"{prefix}place_{name}"].values for name in ("truth", "estimate"))
    else:
        truths = np.broadcast_to(data.get(f"{prefix}truth", data.truth).values, maps.shape)
    return EstimateSeries(None, data[f"{prefix}time"].values, maps, truths, scored)


def estimates_of(result: Result, node: NodeId | None) -> EstimateSeries:
    """Return the frames of a recorded node, or with None those of the ensemble."""
    data, ensemble = result.data, ensemble_series(result, "frame_")
    if node is None:
        return ensemble
    name, everyone = str(node), data.node.values.astype(str).tolist()
    recorded = data.recorded_node.values.astype(str).tolist()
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
        layers.stored_points(data, "node")[index] if "node_x" in data else None,
    )


def snapshot_at(result: Result, time: float | str | None, node: NodeId | None) -> Snapshot:
    """Return the recorded moment nearest to `time`, or the last one that has an estimate."""
    both = [estimates_of(result, node), *([ensemble_series(result, "")] if node is None else [])]
    if time is None and has_estimates(result) and np.isnan(both[-1].maps[-1]).all():
        time = max(each.times[Spool().map(_is_known, each.maps)].max(initial=0) for each in both)
    index = nearest_time(np.concatenate([each.times for each in both]), time)
    frames = len(both[0].times)
    return both[0].snapshot(index) if index < frames else both[1].snapshot(index - frames)


def _is_known(maps: Floats) -> Any:
    return ~np.isnan(maps.reshape(len(maps), -1)).all(axis=1)


def nearest_time(times: Floats, time: float | str | None) -> int:
    """Return the index of the one among `times` that is nearest to `time`, or of the latest."""
    end = times.max()
    if isinstance(time, str):
        with suppress(ValueError):
            time = parse_time(time, of_day=True)
    if not isinstance(time, Real | None):
        raise InputError(f"`time` = {time} is not in seconds from the start; use 0 to {end:g}")
    if time is not None and not 0 <= time <= end:
        raise InputError(f"`time` = {time} is outside the result; use 0 to {end:g} s")
    return int(np.abs(times - (end if time is None else time)).argmin())
