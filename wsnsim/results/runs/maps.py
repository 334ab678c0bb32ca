"""A run's maps, as plain data."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.spool import memory_map_of
from wsnsim._core.time_text import DAY
from wsnsim.geometry.nodes import Nodes
from wsnsim.results import layers
from wsnsim.results.layers import MapLayers, MapLinks, MapRequest, Scale, node_symbols
from wsnsim.results.runs.clock import time_label
from wsnsim.results.runs.estimates import (
    Snapshot,
    estimates_of,
    is_replay,
    snapshot_at,
    truth_moves,
)

if TYPE_CHECKING:
    from wsnsim.results.result import Result

DELIVERY = Scale("delivered", "%", 0, 100, "delivery")
ROOM_BELOW = 0.12
"""The share of a run's scale that lies below the truth. It keeps black for estimates too cold."""


def charges_left(result: Result) -> Floats:
    """Return the share left in each battery at each frame. NaN on the mains."""
    data = result.data
    unaged = 1 - data.frame_node_joules / data.node_battery  # as format 1 had them
    return data.get("frame_node_charge", unaged).values


def marks_bases(protocol: str, is_star: bool) -> bool:
    """Return whether a run's bases matter, and so are shown as bases."""
    return protocol == "sink" or is_star


def shown_roles(result: Result) -> np.ndarray:
    """Return each node's role, as maps and tables show it."""
    data, summary = result.data, result.summary
    is_base = data.node.isin(summary.get("bases", [summary["base"]]))
    is_marked = marks_bases(summary["protocol"], is_star="node_delivery" in data)
    return node_symbols(data.node_role, is_base & is_marked)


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
        if len(truths) > 1 and memory_map_of(truths[0]):
            del truths[0]  # the frames stand for records that would be slow to read
        if scale_to is not None and not np.isnan(scale_to).all():
            truths = [scale_to]
        scale = layers.temperature_scale(self._unit, *truths, below=ROOM_BELOW)
        markers = {} if selected is None else {"selected": selected[None]}
        self.site = layers.site_layers(self._data, scale, markers=markers)
        self._plan = replace(self.site, grid=None)
        """For maps of the nodes alone, which show those at all heights."""

    @cached_property
    def nodes(self) -> Nodes:
        return layers.stored_nodes(self._data, "node", shown_roles(self._result))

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
        """Return the standard deviation of kriging, with the sensors that it comes from."""
        values, sensors = self._data.kriging_sd.values, self.nodes.has_role("sensor")
        scale = layers.deviation_scale(self._unit, values)
        # From zero, the gaps between evenly spread sensors would hardly show.
        least = float(np.fmin.reduce(values, axis=None, initial=0.9 * scale.high))
        return replace(
            self.site,
            title="Uncertainty of kriging",
            scale=scale._replace(low=least),
            raster=values,
            markers={"sensor position": self.nodes.positions[sensors]},
        )

    def delivery(self) -> MapLayers:
        """Return the share of messages that each link delivered."""
        links = delivery_links(self._result)
        return replace(self._plan, title="Links", scale=DELIVERY, nodes=self.nodes, links=links)

    def uplinks(self) -> list[MapLayers]:
        """In a star, return the maps of each node's spreading factor and power."""
        if "node_spreading_factor" not in self._data:
            return []
        sfs, powers = self._data.node_spreading_factor.values, self._data.node_tx_power.values
        most, maps = np.nanmax(powers, initial=-np.inf), []
        for title, values, scale in (
            ("Spreading factors", sfs, Scale("spreading factor", "1", 7, 12)),
            ("Powers", powers, Scale("power", "dBm", np.nanmin(powers, initial=most - 1), most)),
        ):
            places = self.nodes.with_values(value=values, symbol=np.full(len(values), "place"))
            site = replace(self._plan, title=title, scale=scale, nodes=self.nodes)
            maps.append(replace(site, places=places.take(~np.isnan(values))))
        return maps if np.isfinite(most) else []

    def batteries(self) -> MapLayers:
        """Return the charge left in each battery, or where that is nearly full, its life."""
        data, charges = self._data, charges_left(self._result)[-1]
        lives = data.node_lifetime.values / DAY
        values, scale = 100 * charges, Scale("charge left", "%", 0, 100)
        if np.nanmin(charges, initial=1) > 0.95 and (most := np.nanmax(lives, initial=0)):
            least = float(np.nanmin(lives)) if np.nanmin(lives) < 0.99 * most else 0.0
            values, scale = lives, Scale("battery life", "days", least, most)
        places = self.nodes.with_values(value=values, symbol=np.full(len(values), "place"))
        places = places.take(np.flatnonzero(~np.isnan(charges)))
        network = self.with_network(self._plan, self._result.summary["stop_time"])
        return replace(network, title="Batteries", scale=scale, links=None, places=places)

    def with_network(self, below: MapLayers, time: float) -> MapLayers:
        """Return a map with the links and the nodes on it. Those off at `time` are marked."""
        data = self._data
        frame = max(np.searchsorted(data.frame_time.values, time, side="right") - 1, 0)
        markers = {**below.markers, "off": self.nodes.positions[~data.frame_node_on.values[frame]]}
        links = MapLinks(data.link_nodes.values)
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


def delivery_links(result: Result) -> MapLinks:
    """Return a run's links, with what arrived from each end while both were on."""
    data = result.data
    pairs, heard, share = (data[f"link_{key}"].values for key in ("nodes", "heard", "delivery"))
    if "link_missed" in data:
        messages = data.link_messages.values
        tried = messages - data.link_missed.values
        share = np.rint(share * messages) / np.where(tried, tried, np.nan)
    return MapLinks(pairs, heard=heard, delivery=100 * share)
