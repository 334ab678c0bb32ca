"""The variables and figures of a run for its traffic, energy and faults."""

from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, at_pairs
from wsnsim._core.clock import TICKS_PER_SECOND, to_seconds
from wsnsim.results.runs.metadata import Entries, RunMetadata
from wsnsim.results.runs.recording import Recording
from wsnsim.results.storage.summary import finite

STATES = ("send", "listen", "sleep")
_FRAME_FIGURES = ("frames_offered", "frames_received", "access_failures", "mac_delay_mean")
_SATURATED = 0.1


def network_entries(metadata: RunMetadata, recording: Recording) -> Entries:
    """Return the totals in time, and what is known of each node, link and event."""
    traffic, frames = recording.traffic, recording.frames
    delivered, settled = (
        at_pairs(counts, metadata.pairs) for counts in (traffic.delivered, traffic.settled)
    )
    batteries, lifetimes = metadata.nodes.values["battery"], _lifetimes(metadata, recording)
    ticks, nodes, kinds = zip(*recording.events, strict=True) if recording.events else ((), (), ())
    entries: Entries = {
        "node_sent": ("node", traffic.sent, "1", "messages sent"),
        "node_bytes_sent": ("node", traffic.bytes_sent, "byte", "bytes sent"),
        "node_received": ("node", traffic.delivered.sum(axis=0), "1", "messages received"),
        "node_joules": ("state node", recording.joules, "J", "energy used"),
        "node_battery": ("node", batteries, "J", "what the lifetime is projected on"),
        "node_lifetime": ("node", lifetimes, "s", "until the battery is empty"),
        "frame_node_joules": ("frame_time node", frames.node_joules, "J", "energy used so far"),
        "frame_node_on": ("frame_time node", frames.node_on, None, "whether it is working"),
        "link_nodes": ("link end", metadata.pairs, None, "indices along node of a linked pair"),
        "link_heard": ("link end", metadata.heard, None, "whether there is a link from this end"),
        "link_delivery": ("link end", _ratio(delivered, settled), "1", "of messages from this end"),
    }
    for prefix, series in ("", recording.records), ("frame_", frames):
        axis = f"{prefix}time"
        entries[f"{prefix}bytes_sent"] = (axis, series.bytes_sent, "byte", "by all, so far")
        entries[f"{prefix}joules"] = (axis, series.joules, "J", "used by all, so far")
        entries[f"{prefix}nodes_on"] = (axis, series.nodes_on, "1", "nodes that are working")
        entries[f"{prefix}components"] = (axis, series.components, "1", "groups among those")
    if ticks:
        entries["event_time"] = ("event", np.array(ticks) / TICKS_PER_SECOND, "s", "of a fault")
        ids = np.array(metadata.nodes.ids)[list(nodes)]
        entries["event_node"] = ("event", ids, None, "node id")
        entries["event_kind"] = ("event", np.array(kinds), None, "fail, rejoin, reboot or battery")
    return entries


def network_summary(metadata: RunMetadata, recording: Recording) -> dict[str, Any]:
    """Return the summary's figures."""
    traffic = recording.traffic
    delivered = int(traffic.delivered.sum())
    on_links = (
        at_pairs(each, metadata.pairs)[metadata.heard].sum()
        for each in (traffic.delivered, traffic.settled)
    )
    counted = any(traffic.readings.values())
    deaths = [tick for tick, _, kind in recording.events if kind == "battery"]
    return {
        "one_way_links": int((~metadata.heard.all(axis=1)).sum()),
        "messages_sent": int(traffic.sent.sum()),
        "bytes_sent": int(traffic.bytes_sent.sum()),
        "messages_delivered": delivered,
        "messages_lost": traffic.lost,
        "messages_in_flight": traffic.in_flight,
        "delivery_ratio": finite(_ratio(delivered, delivered + sum(traffic.lost.values()))),
        "link_delivery_ratio": finite(_ratio(*on_links)),
        "latency_mean": traffic.latency,
        **{f"readings_{name}": n if counted else None for name, n in traffic.readings.items()},
        **dict.fromkeys(_FRAME_FIGURES) | traffic.frames,
        "joules": float(recording.joules.sum()),
        "joules_by_state": dict(zip(STATES, recording.joules.sum(axis=1).tolist(), strict=True)),
        "lifetime": finite(np.nanmin(_lifetimes(metadata, recording), initial=np.inf)),
        "first_death": to_seconds(deaths[0]) if deaths else None,
        "nodes_on": int(recording.records.nodes_on[-1]),
        "split_time": None if recording.split is None else to_seconds(recording.split),
    }


def network_warnings(recording: Recording) -> list[str]:
    """Return what a user should be told of how the network fared."""
    traffic, warnings = recording.traffic, []
    if frames := traffic.frames:
        unsent = frames["frames_unsent"]
        share = (sum(unsent.values()) - unsent["node_down"]) / max(frames["frames_offered"], 1)
        if share > _SATURATED:
            warnings.append(
                f"the channel is saturated: {share:.0%} of frames were never sent, for a full "
                "queue or a busy channel; send less or less often, or lower radio.tx_power"
            )
    copies = traffic.delivered.sum() + sum(traffic.lost.values()) + traffic.in_flight
    if (share := traffic.lost.get("no_airtime", 0) / max(copies, 1)) > _SATURATED:
        warnings.append(
            f"{share:.0%} of messages did not fit the time awake, and the batteries last as they "
            "do only because those were lost; lengthen energy.wake_window, or send less"
        )
    return warnings


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, np.nan)


def _lifetimes(metadata: RunMetadata, recording: Recording) -> Floats:
    """Return when each battery ran out, or would at the node's mean draw so far."""
    batteries = metadata.nodes.values["battery"]
    lifetimes = _ratio(batteries * recording.stop_time, recording.steady_joules)
    for tick, node, kind in recording.events:
        if kind == "battery":
            lifetimes[node] = to_seconds(tick)
    return lifetimes
