"""Picks the maps and curves that pictures show out of a result."""

from dataclasses import dataclass

import numpy as np

from wsnsim.base.arrays import Floats, NodeId
from wsnsim.base.errors import InputError
from wsnsim.base.wording import listed, shortened
from wsnsim.results.result import Result


@dataclass(frozen=True)
class View:
    """The estimate of the ensemble, or of one node, at each frame."""

    node: str | None
    """Its id, as a label shows it."""
    times: Floats
    maps: Floats
    position: tuple[float, float] | None
    """The node's, if it has one."""

    @property
    def title(self) -> str:
        return "Ensemble estimate" if self.node is None else f"Node {self.node}"


def view_of(result: Result, node: NodeId | None) -> View:
    """Return the frames of a recorded node, or with None those of the ensemble."""
    data = result.data
    if node is None:
        return View(None, data.frame_time.values, data.frame_estimate.values, None)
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
            "its id in record.nodes, or with --set record.nodes=all"
        )
    index = everyone.index(name)
    return View(
        shortened(name, 24),
        data.frame_time.values,
        data.node_estimate.values[:, recorded.index(name)],
        (float(data.node_x[index]), float(data.node_y[index])) if "node_x" in data else None,
    )


def map_at(result: Result, time: float | None, node: NodeId | None) -> tuple[float, Floats]:
    """Return the recorded time nearest to `time`, or the last one, and the estimate then."""
    view = view_of(result, node)
    times, maps = [*view.times], [*view.maps]
    if node is None:
        times += [*result.data.time.values]
        maps += [*result.data.estimate.values]
    if time is not None and not 0 <= time <= max(times):
        raise InputError(f"time = {time} is outside the run; use 0 to {max(times):g} s")
    index = np.argmax(times) if time is None else np.abs(np.subtract(times, time)).argmin()
    return float(times[index]), maps[index]


def error_curve(result: Result, name: str) -> tuple[Floats, Floats]:
    """Return the times of all records and frames, and the variable `name` at each."""
    data = result.data
    times, order = np.unique(np.concatenate([data.time, data.frame_time]), return_index=True)
    return times, np.concatenate([data[name], data[f"frame_{name}"]])[order]
