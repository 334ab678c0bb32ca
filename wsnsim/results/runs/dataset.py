"""A stored run: the variables of result.nc."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from wsnsim._core.arrays import Floats, at_pairs
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.version import VERSION
from wsnsim.results import suspects
from wsnsim.results.runs import events, excursions
from wsnsim.results.runs.clock import RunClock
from wsnsim.results.runs.intervals import interval_entries
from wsnsim.results.runs.metadata import RunMetadata
from wsnsim.results.runs.recording import Recording, Series
from wsnsim.results.runs.summary import (
    KrigingBaseline,
    link_counts,
    ratio,
    rmse_of_maps,
    summarise_run,
)
from wsnsim.results.storage.netcdf import follow_cf
from wsnsim.results.storage.variables import Entries, positions_of
from wsnsim.results.storage.versions import FORMAT

if TYPE_CHECKING:
    import xarray as xr

_TRUTH = "what errors are taken from"
_ENSEMBLE = "ensemble estimate"
_UPLINKS = {
    "spreading_factor": ("1", "spreading factor at the end"),
    "tx_power": ("dBm", "power at the end"),
    "delivery": ("1", "share of its messages that reached any gateway"),
}


def to_dataset(
    metadata: RunMetadata,
    recording: Recording,
    baselines: Mapping[str, Floats],
    kriged: KrigingBaseline | None,
    episodes: Sequence[suspects.Episode] | None,
    stop_detail: str | None,
    switches: Sequence[events.Switch],
) -> xr.Dataset:
    """Return everything about a run as one dataset, with the summary among its attributes."""
    records, frames, site = recording.records, recording.frames, metadata.site
    snapshots = metadata.snapshots[np.isin(metadata.snapshots, frames.ticks)]
    recorded = np.array(frames.nodes, np.array(metadata.nodes.ids).dtype)
    points = {"place": site.places, "probe": site.probes}
    coordinates: Entries = {
        "frame_time": ("frame_time", frames.ticks / TICKS_PER_SECOND, "s", "time of a frame"),
        "snapshot_time": ("snapshot_time", snapshots / TICKS_PER_SECOND, "s", "chosen frame times"),
        "recorded_node": ("recorded_node", recorded, None, "node id"),
        **{name: (name, np.array(at.ids), None, f"{name} id") for name, at in points.items() if at},
        "state": ("state", np.array([*recording.joules]), None, "what energy is used for"),
    }
    variables = _by_time(metadata, records, "", kriged.records if kriged else None)
    variables |= _by_time(metadata, frames, "frame_", kriged.frames if kriged else None)
    variables |= _estimates(metadata, records, frames) | _network(metadata, recording)
    variables |= events.to_entries(switches)
    if kriged:
        variables |= _kriging_entries(metadata, records, kriged)
        variables |= interval_entries(metadata, records, frames)
    for name, line in baselines.items():
        axis = "frame_time" if name.startswith("frame_") else "time"
        variables[name] = (axis, line, metadata.domain.unit, "RMS error")
    summary = summarise_run(metadata, recording, kriged, stop_detail)
    ids, times = metadata.nodes.ids, records.ticks / TICKS_PER_SECOND
    clock = RunClock(recording.stop_time, calendar=site.calendar)
    summary["suspects"] = episodes and suspects.summarise(episodes, ids, clock.moment)
    if episodes is not None:
        variables |= suspects.to_entries(episodes, ids, times, metadata.domain.unit)
    if recording.alarms:
        variables |= excursions.to_entries(recording.alarms, ids, metadata.domain.unit)
    attributes = {
        "format": FORMAT,
        "version": VERSION,
        "scenario": metadata.scenario,
        "stop_reason": recording.stop_reason,
        "summary": json.dumps(summary, indent=2, allow_nan=False),
        **({"walls": site.walls} if site.walls else {}),
    }
    data = metadata.dataset(variables, records.ticks, coordinates, attributes)
    return follow_cf(data, site.calendar)


def _by_time(metadata: RunMetadata, series: Series, prefix: str, kriged: Floats | None) -> Entries:
    """Return the variables that both records and frames have. Those of frames get a `prefix`."""
    site, unit, time = metadata.site, metadata.domain.unit, f"{prefix}time"
    entries: Entries = {
        "estimate": metadata.estimates(time, series.estimates, _ENSEMBLE),
        "ensemble_error": (time, series.ensemble_error, unit, "norm of the ensemble's error"),
        "node_rmse": (time, series.node_rmse, unit, "RMSE over all nodes and values"),
        "bytes_sent": (time, series.bytes_sent, "byte", "by all, so far"),
        "joules": (time, series.joules, "J", "used by all, so far"),
        "nodes_on": (time, series.nodes_on, "1", "nodes that are working"),
        "components": (time, series.components, "1", "groups among those"),
    }
    truths = series.truths
    if site.places:
        axes, estimates = f"{time} place", site.at_places(series.estimates)
        truths = np.tile(metadata.truth, (len(estimates), 1)) if truths is None else truths
        entries["place_truth"] = (axes, truths, unit, _TRUTH)
        entries["place_estimate"] = (axes, estimates, unit, _ENSEMBLE)
    elif truths is not None:
        entries["truth"] = metadata.estimates(time, truths, _TRUTH)
    if kriged is not None:
        rmse = partial(rmse_of_maps, metadata, series)
        entries["ensemble_rmse"] = (time, rmse(series.estimates), unit, "RMSE")
        entries["kriging_rmse"] = (time, rmse(kriged), unit, "RMSE")
        if site.held_out:
            entries["holdout_rmse"] = (time, rmse(series.estimates, site.is_held_out), unit, "RMSE")
    return {prefix + name: entry for name, entry in entries.items()}


def _estimates(metadata: RunMetadata, records: Series, frames: Series) -> Entries:
    """Return the nodes' own estimates, a truth that stays still, and the places and probes."""
    site, unit, by_node = metadata.site, metadata.domain.unit, "frame_time recorded_node"
    entries: Entries = {
        "consistency": ("time", records.ensemble_error**2 / 2, _power(unit, 2), "consistency U"),
        "regularity": ("time", records.regularity, _power(unit, 2), "regularity V"),
        "node_estimate": metadata.estimates(by_node, frames.node_estimates, "a node's own"),
    }
    if site.places:
        own = site.at_places(frames.node_estimates)
        entries |= positions_of("place", site.places)
        entries["place_held_out"] = ("place", site.is_held_out, None, "kept out of the network")
        entries["node_place_estimate"] = (f"{by_node} place", own, unit, "a node's")
    elif records.truths is None:
        entries["truth"] = metadata.estimates("", metadata.truth.copy(), _TRUTH)
    if site.probes:
        entries |= positions_of("probe", site.probes)
        estimates = site.at_probes(records.estimates)
        entries["probe_estimate"] = ("time probe", estimates, unit, _ENSEMBLE)
    return entries


def _kriging_entries(metadata: RunMetadata, records: Series, kriged: KrigingBaseline) -> Entries:
    """Return the readings, and the centralised baseline that is kriged from them."""
    site, unit, meaning = metadata.site, metadata.domain.unit, "centralised kriging"
    entries: Entries = {
        "reading": ("time node", records.readings, unit, "a thermometer's newest"),
        "kriging_estimate": metadata.estimates("time", kriged.records, meaning),
        "kriging_sd": metadata.estimates("", kriged.deviation, "its deviation, at the last record"),
    }
    for name, pick in ("place", site.at_places), ("probe", site.at_probes):
        if pick(kriged.deviation).size:
            entries[f"{name}_kriging"] = (f"time {name}", pick(kriged.records), unit, meaning)
            entries[f"{name}_kriging_sd"] = (name, pick(kriged.deviation), unit, "its deviation")
    return entries


def _network(metadata: RunMetadata, recording: Recording) -> Entries:
    """Return what is known of each node, link and fault."""
    nodes, unit = metadata.nodes, metadata.domain.unit
    traffic, frames = recording.traffic, recording.frames
    delivered, settled = link_counts(metadata, traffic)
    delivery = ratio(delivered, settled)
    if traffic.uplinks:  # a message is counted at only one of the gateways that have it
        delivery = traffic.uplinks["delivery"][metadata.pairs]
    entries: Entries = {
        "node_group": ("node", nodes.values["component"], None, "connected group"),
        "node_noise": ("node", nodes.values["noise"].copy(), unit, "deviation of own noise"),
        "node_speed": ("node", nodes.values["speed"], "1", "relative speed"),
        "node_weight": ("node", recording.weights, _power(unit, -2), "weight in the ensemble"),
        "node_updates": ("node", recording.updates, "1", "updates"),
        "node_final_rmse": ("node", recording.rmse_by_node, unit, "RMSE at the last record"),
        "node_sent": ("node", traffic.sent, "1", "messages sent"),
        "node_bytes_sent": ("node", traffic.bytes_sent, "byte", "bytes sent"),
        "node_received": ("node", traffic.delivered.sum(axis=0), "1", "messages received"),
        "node_joules": ("state node", np.array([*recording.joules.values()]), "J", "energy used"),
        "node_battery": ("node", nodes.values["battery"], "J", "what the lifetime is projected on"),
        "node_lifetime": ("node", recording.lifetimes, "s", "until the battery is empty"),
        "frame_node_joules": ("frame_time node", frames.node_joules, "J", "energy used so far"),
        "frame_node_charge": ("frame_time node", frames.node_charge, "1", "of the battery, left"),
        "frame_node_on": ("frame_time node", frames.node_on, None, "whether it is working"),
        "link_nodes": ("link end", metadata.pairs, None, "indices along node of a linked pair"),
        "link_heard": ("link end", metadata.heard, None, "whether there is a link from this end"),
        "link_delivery": ("link end", delivery, "1", "of messages from this end"),
        **{f"node_{key}": ("node", each, *_UPLINKS[key]) for key, each in traffic.uplinks.items()},
    }
    if nodes.points is not None:
        entries |= positions_of("node", nodes)
        entries["node_role"] = ("node", np.array(nodes.roles), None, "sensor, relay or base")
    if not traffic.uplinks:
        entries["link_messages"] = ("link end", settled.astype("u4"), "1", "delivered or lost")
    for cause, counts in traffic.causes.items():
        if counts.sum() and (recording.events or cause != "off"):
            lost = at_pairs(counts, metadata.pairs).astype("u4")
            entries[events.LOSSES[cause]] = ("link end", lost, "1", f"of those, lost to: {cause}")
    if recording.events:
        ticks, rows, kinds = map(np.array, zip(*recording.events, strict=True))
        entries["event_time"] = ("event", ticks / TICKS_PER_SECOND, "s", "of a fault")
        entries["event_node"] = ("event", np.array(nodes.ids)[rows], None, "node id")
        entries["event_kind"] = ("event", kinds, None, "fail, rejoin, reboot or battery")
    return entries


def _power(unit: str, exponent: int) -> str:
    return unit if unit == "1" else f"{unit}^{exponent}"
