"""The maps of a run on a site."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim.geometry.nodes import Nodes
from wsnsim.results import layers
from wsnsim.results.layers import Links, MapLayers, MapRequest, Scale
from wsnsim.results.runs.series import (
    Snapshot,
    estimates_of,
    is_replay,
    snapshot_at,
    time_label,
    truth_moves,
)

if TYPE_CHECKING:
    from wsnsim.results.result import Result

DELIVERY = Scale("delivered", "%", 0, 100, "delivery")


class RunMaps:
    """Makes a run's maps, whose temperatures all share one scale.

    That is the range of the truth: over the whole run, or in the one map `scale_to`. `selected` is
    the position of the node whose estimates are shown.
    """

    def __init__(
        self, result: Result, selected: Floats | None = None, scale_to: Floats | None = None
    ) -> None:
        self._result, self._data, self._unit = result, result.data, result.summary["unit"]
        names = "truth", "frame_truth", "place_truth", "frame_place_truth"
        truths = [self._data[name].values for name in names if name in self._data]
        if scale_to is not None and not np.isnan(scale_to).all():
            truths = [scale_to]
        # The room below keeps black for estimates that are too cold.
        scale = layers.temperature_scale(self._unit, *truths, below=0.12)
        markers = {} if selected is None else {"selected": selected[None]}
        self.site = layers.site_layers(self._data, scale, markers=markers)

    @cached_property
    def nodes(self) -> Nodes:
        """The nodes. The base is marked as such only if it has a part to play."""
        data, summary = self._data, self._result.summary
        is_sink = (data.node == summary["base"]) & (summary["protocol"] == "sink")
        return layers.stored_nodes(data, "node", np.where(is_sink, "base", data.node_role))

    @cached_property
    def places(self) -> Nodes | None:
        """Where a replayed log was taken."""
        if not is_replay(self._result):
            return None
        symbols = np.where(self._data.place_held_out, "held-out place", "place")
        return layers.stored_nodes(self._data, "place", symbols)

    def estimate(self, snapshot: Snapshot) -> MapLayers:
        """Return the map of an estimate."""
        return replace(self.site, raster=snapshot.estimate)

    def truth(self, snapshot: Snapshot) -> MapLayers:
        """Return the map of the truth."""
        return self._where_known(snapshot.truth, self.site.scale)

    def error(self, snapshot: Snapshot, scale: Scale | None = None) -> MapLayers:
        """Return the map of an estimate's error, by default on a scale of its own."""
        scale = scale or layers.error_scale(self._unit, snapshot.error)
        return self._where_known(snapshot.error, scale)

    def uncertainty(self) -> MapLayers:
        """Return the standard deviation of kriging, with the sensors that bring it down."""
        values, sensors = self._data.kriging_sd.values, self.nodes.has_role("sensor")
        return replace(
            self.site,
            title="Uncertainty of kriging",
            scale=layers.deviation_scale(self._unit, values),
            raster=values,
            markers={"sensor position": self.nodes.positions[sensors]},
        )

    def delivery(self) -> MapLayers:
        """Return the share of messages that each link delivered."""
        links = delivery_links(self._result)
        return replace(self.site, title="Links", scale=DELIVERY, nodes=self.nodes, links=links)

    def batteries(self) -> MapLayers:
        """Return the charge left in each node, or the energy used where that is slight."""
        used, batteries = self._data.node_joules.values.sum(axis=0), self._data.node_battery.values
        values, scale = used, Scale("energy used", "J", used.min(), used.max())
        if np.nanmax(used / batteries, initial=0) > 0.05:
            values, scale = 100 * (1 - used / batteries), Scale("charge left", "%", 0, 100)
        elif np.ptp(used) <= 1e-9 * used.max():
            scale = scale._replace(low=0, high=used.max() or 1)
        places = self.nodes.with_values(value=values, symbol=np.full(len(values), "place"))
        network = self.with_network(self.site, self._result.summary["stop_time"])
        return replace(network, title="Batteries", scale=scale, links=None, places=places)

    def with_network(self, below: MapLayers, time: float) -> MapLayers:
        """Return a map with the links and the nodes on it. Those off at `time` are marked."""
        data = self._data
        frame = max(np.searchsorted(data.frame_time.values, time, side="right") - 1, 0)
        markers = {**below.markers, "off": self.nodes.positions[~data.frame_node_on.values[frame]]}
        links = Links(data.link_nodes.values)
        return replace(below, nodes=self.nodes, links=links, markers=markers)

    def _where_known(self, values: Floats, scale: Scale) -> MapLayers:
        """Return a map of values that exist only where the truth is known."""
        if self.places is None:
            return replace(self.site, scale=scale, raster=values)
        return replace(self.site, scale=scale, places=self.places.with_values(value=values))


def run_map(result: Result, request: MapRequest) -> MapLayers:
    """Return one map of a run, with its title."""
    what = request.choose("a run", ("estimate", "truth", "error", "uncertainty"))
    if "x" not in result.data.dims:
        raise InputError("only a run on a site has maps; `draw_error` and `plot` draw this one")
    if what == "uncertainty" and "kriging_sd" not in result.data:
        raise InputError(
            'only thermometers have an uncertainty map; draw the "estimate", "truth" or "error", '
            'or run with sensing.kind = "point"'
        )
    series = estimates_of(result, request.node)
    snapshot = snapshot_at(result, request.time, request.node)
    maps, at = RunMaps(result, series.position), f" at {time_label(result, snapshot.time)}"
    if what == "estimate":
        chosen = replace(maps.estimate(snapshot), title=series.title + at)
    elif what == "truth":
        chosen = replace(maps.truth(snapshot), title="Truth" + at * truth_moves(result))
    elif what == "error":
        chosen = replace(maps.error(snapshot), title="Error" + at)
    else:
        chosen = maps.uncertainty()
    return maps.with_network(chosen, snapshot.time) if request.network else chosen


def delivery_links(result: Result) -> Links:
    """Return a run's links, with what arrived from each end."""
    data = result.data
    pairs, heard = data.link_nodes.values, data.link_heard.values
    return Links(pairs, heard=heard, delivery=100 * data.link_delivery.values)
