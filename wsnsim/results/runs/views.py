"""What pictures show of a run: its estimates frame by frame, its curves, times and maps."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.clock import Calendar
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed, shortened
from wsnsim._core.spool import Spool, memory_map_of
from wsnsim._core.time_text import DAY, parse_time
from wsnsim.geometry.nodes import Nodes
from wsnsim.results import layers
from wsnsim.results.layers import MapLayers, MapLinks, MapRequest, Scale
from wsnsim.results.runs.clock import LONG_RUN, RunClock
from wsnsim.results.storage.netcdf import clock_changes

if TYPE_CHECKING:
    from wsnsim.results.result import Result

DELIVERY = Scale("delivered", "%", 0, 100, "delivery")
ROOM_BELOW = 0.12
"""The share of a run's scale that lies below the truth. It keeps black for estimates too cold."""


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
    times, order = np.unique(np.concatenate([data.time, data.frame_time]), return_index=True)
    values = np.concatenate([data[name], data[f"frame_{name}"]])[order]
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


def charges_left(result: Result) -> Floats:
    """Return the share left in each battery at each frame. NaN on the mains."""
    data = result.data
    unaged = 1 - data.frame_node_joules / data.node_battery  # as format 1 had them
    return data.get("frame_node_charge", unaged).values


def run_clock(result: Result) -> RunClock:
    """Return the clock that words a run's times."""
    start, calendar = result.summary["start"], None
    if start:
        calendar = Calendar(datetime.fromisoformat(start), clock_changes(result.data))
    return RunClock(result.summary["stop_time"], truth_moves(result), calendar)


def time_unit(result: Result) -> tuple[str, int]:
    """Return the name of the unit that suits a run, and its seconds."""
    return run_clock(result).unit


def time_label(result: Result, time: float, detail: int = 0) -> str:
    """Return a time of a run, as `RunClock.label` does."""
    return run_clock(result).label(time, detail)


def title_at(result: Result, name: str, time: float) -> str:
    """Return a panel's title. A date has its own line, as it would run into the colour bar."""
    is_dated = result.summary["start"] and time_unit(result)[1] > 1
    return name + ("\nat " if is_dated else " at ") + time_label(result, time)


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
        """The nodes. Bases are marked only where they matter: under `sink`, or in a star."""
        data, summary = self._data, self._result.summary
        bases = summary.get("bases", [summary["base"]])
        is_sink = data.node.isin(bases) & (summary["protocol"] == "sink" or "node_delivery" in data)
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
