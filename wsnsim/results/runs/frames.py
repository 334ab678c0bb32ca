"""One moment of a run as plain data, whether the run is under way or stored."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wsnsim._core.arrays import Bools, Floats, NodeId
from wsnsim.geometry.nodes import Nodes
from wsnsim.results.layers import MapLayers, Scale, log_error_scale
from wsnsim.results.runs.clock import RunClock, run_clock
from wsnsim.results.runs.curves import ErrorCurve, error_curve
from wsnsim.results.runs.estimates import Snapshot, ensemble_series
from wsnsim.results.runs.events import Event, events, outages
from wsnsim.results.runs.maps import RunMaps

if TYPE_CHECKING:
    from wsnsim.results.result import Result


@dataclass(frozen=True)
class RunFrame:
    """A run at one time: the estimate, the truth, and which nodes are down."""

    snapshot: Snapshot
    curve: ErrorCurve
    """Up to this time while the run is under way, and otherwise the whole of it."""
    nodes: Nodes
    """On a site, with the column `symbol`."""
    on: Bools
    site: MapLayers | None
    """With the scale of temperatures, and the places of a replay. A linear model has no site."""
    error_scale: Scale
    terms: tuple[str, ...]
    """The names of a linear model's coefficients."""
    clock: RunClock
    events: Sequence[Event]
    """While the run is under way, only when nodes went down or came back, and what is to switch."""

    @property
    def down(self) -> tuple[NodeId, ...]:
        """The nodes that have failed or run flat."""
        return self.nodes.take(~self.on).ids

    def maps(self) -> dict[str, MapLayers]:
        """Return the maps of the "truth", the "estimate" with the nodes, and the "error"."""
        if (site := self.site) is None:
            return {}

        def where_known(values: Floats, scale: Scale) -> MapLayers:
            if site.places is None:
                return replace(site, scale=scale, raster=values)
            return replace(site, scale=scale, places=site.places.with_values(value=values))

        off = {"off": self.nodes.positions[~self.on]}
        network = replace(site, nodes=self.nodes, places=None, markers=off)
        return {
            "truth": where_known(self.snapshot.truth, site.scale),
            "estimate": replace(network, raster=self.snapshot.estimate),
            "error": where_known(self.snapshot.error, self.error_scale),
        }


class StoredFrames(Sequence[RunFrame]):
    """A stored run at each of its frames and records, which all share their scales."""

    def __init__(self, result: Result) -> None:
        data = result.data
        self._series = frames, records = [ensemble_series(result, k) for k in ("frame_", "")]
        self.times, self._rows = np.unique(np.r_[frames.times, records.times], return_index=True)
        self._outages = outages(data, math.inf)
        nodes, site = Nodes(tuple(data.node.values.tolist())), None
        if "x" in data.dims:
            maps = RunMaps(result)
            nodes, site = maps.nodes, replace(maps.site, places=maps.places)
        scale = log_error_scale(result.summary["unit"], (each.error for each in frames))
        terms = tuple(data.term.values.tolist()) if "term" in data.dims else ()
        first = frames.snapshot(0), error_curve(result), nodes, np.ones(len(nodes), bool)
        self._first = RunFrame(*first, site, scale, terms, run_clock(result), events(data))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: int) -> RunFrame:  # type: ignore[override]
        (frames, records), row, on = self._series, self._rows[index], self._first.on.copy()
        is_frame = row < len(frames.times)
        snapshot = frames.snapshot(row) if is_frame else records.snapshot(row - len(frames.times))
        on[[each.node for each in self._outages if each.start <= snapshot.time < each.end]] = False
        return replace(self._first, snapshot=snapshot, on=on)
