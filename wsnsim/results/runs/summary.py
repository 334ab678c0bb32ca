"""The figures of a run's summary.json."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, at_pairs, rms
from wsnsim._core.clock import TICKS_PER_SECOND, to_seconds
from wsnsim._core.format import percent
from wsnsim._core.spool import blocks
from wsnsim._core.time_text import HOUR
from wsnsim._core.version import VERSION
from wsnsim.geometry.nodes import Nodes
from wsnsim.results.runs import excursions
from wsnsim.results.runs.intervals import coverage
from wsnsim.results.runs.metadata import RunMetadata
from wsnsim.results.runs.recording import Recording, Series, Traffic
from wsnsim.results.storage.summary import finite
from wsnsim.results.storage.versions import FORMAT

_LONGEST_WARM_UP = HOUR * TICKS_PER_SECOND
_FRAME_STATISTICS = ("frames_offered", "frames_received", "access_failures", "mac_delay_mean")
_SATURATED = 0.1
"""The share of traffic lost to congestion from which a user is warned."""


@dataclass(frozen=True)
class KrigingBaseline:
    """Centralised kriging of each thermometer's newest reading, laid out as estimates are."""

    records: Floats
    frames: Floats
    deviation: Floats
    """At the last record."""


def summarise_run(
    metadata: RunMetadata, recording: Recording, kriged: KrigingBaseline | None, detail: str | None
) -> dict[str, Any]:
    domain = metadata.domain
    return {
        "format": FORMAT,
        "version": VERSION,
        "protocol": metadata.protocol,
        "seed": metadata.seed,
        "stop_reason": recording.stop_reason,
        "stop_time": recording.stop_time,
        "stop_detail": detail,
        "nodes": len(metadata.nodes),
        "base": metadata.bases[0],
        "bases": list(metadata.bases),
        "links": len(metadata.pairs),
        "components": int(metadata.nodes.values["component"].max()) + 1,
        **{f"{noun}s": domain.size if domain.noun == noun else None for noun in ("cell", "term")},
        "updates": int(recording.updates.sum()),
        "unit": domain.unit,
        "reference": domain.reference,
        "start": metadata.site.calendar and metadata.site.calendar.start.isoformat(),
        "prior": metadata.site.prior,
        "field_moves": recording.records.truths is not None,
        **_error_summary(metadata, recording, kriged),
        "coverage": coverage(metadata, recording, warm_up(recording.records.ticks[-1])),
        **excursions.summarise(recording.alarms),
        **_network_summary(metadata, recording),
        "cpu_seconds": recording.cpu_seconds,
        "inferred": list(metadata.inferred),
        "warnings": [*metadata.warnings, *_warnings(recording.traffic)],
    }


def _error_summary(
    metadata: RunMetadata, recording: Recording, kriged: KrigingBaseline | None
) -> dict[str, float | None]:
    """Return the errors at the last record, after the warm-up, and at the held-out places."""
    records, ticks = recording.records, recording.records.ticks
    start = warm_up(ticks[-1])
    scores = [square for tick, square in recording.mean_squares.items() if tick >= start]
    errors = {
        "mean_rmse": finite(rms(np.sqrt(scores))),
        "ensemble_error": finite(records.ensemble_error[-1]),
        "node_rmse": finite(records.node_rmse[-1]),
        **dict.fromkeys(["ensemble_rmse", "kriging_rmse", "holdout_rmse", "kriging_holdout_rmse"]),
    }
    if kriged:
        # The record at time 0 shows only what nodes guess before they read.
        held_out = np.s_[1:, np.flatnonzero(metadata.site.is_held_out)]
        for maps, last, unseen in (
            (records.estimates, "ensemble_rmse", "holdout_rmse"),
            (kriged.records, "kriging_rmse", "kriging_holdout_rmse"),
        ):
            errors[last] = finite(rms(_errors(metadata, records, maps, slice(-1, None))))
            if metadata.site.held_out:
                errors[unseen] = finite(rms(_errors(metadata, records, maps)[held_out]))
    # Estimates that overflowed were not recorded, and the record before them would flatter.
    overflowed = recording.stop_reason == "diverged" and to_seconds(ticks[-1]) < recording.stop_time
    return dict.fromkeys(errors) if overflowed else errors


def _network_summary(metadata: RunMetadata, recording: Recording) -> dict[str, Any]:
    traffic = recording.traffic
    delivered, has_readings = int(traffic.delivered.sum()), any(traffic.readings.values())
    on_links = (counts[metadata.heard].sum() for counts in link_counts(metadata, traffic))
    return {
        "one_way_links": int((~metadata.heard.all(axis=1)).sum()),
        "messages_sent": int(traffic.sent.sum()),
        "bytes_sent": int(traffic.bytes_sent.sum()),
        "messages_delivered": delivered,
        "messages_lost": traffic.lost,
        "messages_in_flight": traffic.in_flight,
        "delivery_ratio": finite(ratio(delivered, delivered + sum(traffic.lost.values()))),
        "link_delivery_ratio": finite(ratio(*on_links)),
        "latency_mean": traffic.latency,
        **{f"readings_{name}": n if has_readings else None for name, n in traffic.readings.items()},
        **dict.fromkeys(_FRAME_STATISTICS) | traffic.frames,
        **_energy_summary(metadata.nodes, recording),
        "nodes_on": int(recording.records.nodes_on[-1]),
        "split_time": None if recording.split is None else to_seconds(recording.split),
    }


def _energy_summary(nodes: Nodes, recording: Recording) -> dict[str, Any]:
    deaths = [tick for tick, _, kind in recording.events if kind == "battery"]
    used, lifetimes = np.sum([*recording.joules.values()], axis=0), recording.lifetimes
    # Of batteries that all reach their shelf life, the one that gives the most is the weakest.
    first = np.lexsort((-used, lifetimes))[0]
    return {
        "joules": float(used.sum()),
        "joules_by_state": {state: float(each.sum()) for state, each in recording.joules.items()},
        "lifetime": finite(lifetimes[first]),
        "first_to_die": nodes.ids[first] if np.isfinite(lifetimes[first]) else None,
        "first_death": to_seconds(deaths[0]) if deaths else None,
    }


def _warnings(traffic: Traffic) -> list[str]:
    """Return warnings of a network that was offered more than it could carry."""
    warnings = []
    if frames := traffic.frames:
        unsent = frames["frames_unsent"]
        offered, barred = max(frames["frames_offered"], 1), unsent.get("duty_cycle", 0)
        if barred / offered > _SATURATED:
            warnings.append(
                f"{percent(barred / offered, 0)} of frames were never sent, as the region limits a "
                "node's time on the air; send less or less often"
            )
        busy = frames.get("downlinks_lost", {}).get("gateway_busy", 0)
        if frames["retransmissions"] and busy / frames["frame_attempts"] > _SATURATED:
            warnings.append(
                f"gateways had no time on the air for {busy:,} answers, so nodes sent again what "
                "had arrived; confirm fewer uplinks, or add gateways"
            )
        if (share := (sum(unsent.values()) - unsent["node_down"] - barred) / offered) > _SATURATED:
            warnings.append(
                f"the channel is saturated: {percent(share, 0)} of frames were never sent, for a "
                "full queue or a busy channel; send less or less often, or lower radio.tx_power"
            )
    deliveries = traffic.delivered.sum() + sum(traffic.lost.values()) + traffic.in_flight
    if (share := traffic.lost.get("no_airtime", 0) / max(deliveries, 1)) > _SATURATED:
        warnings.append(
            f"{percent(share, 0)} of messages did not fit the time awake, and the batteries last "
            "as they do only because those were lost; lengthen energy.wake_window, or send less"
        )
    return warnings


def warm_up(end: int) -> int:
    """Return the ticks of a run's start: its first tenth or first hour, whichever is shorter."""
    return min(end // 10, _LONGEST_WARM_UP)


def _errors(
    metadata: RunMetadata, series: Series, maps: Floats, rows: slice = slice(None)
) -> Floats:
    site = metadata.site
    scored = site.at_places(maps[rows]) if site.places else maps[rows, : metadata.domain.size]
    return scored - (metadata.truth if series.truths is None else series.truths[rows])


def rmse_of_maps(
    metadata: RunMetadata, series: Series, maps: Floats, where: Any = slice(None)
) -> Floats:
    """Return the RMSE of each of `maps`, over the values `where`."""
    read = maps, maps if series.truths is None else series.truths
    errors = (_errors(metadata, series, maps, rows)[:, where] for rows in blocks(*read))
    return np.concatenate([rms(each, 1) for each in errors])


def link_counts(metadata: RunMetadata, traffic: Traffic) -> list[np.ndarray]:
    """Return the messages delivered from each end of each link, and those delivered or lost."""
    return [at_pairs(counts, metadata.pairs) for counts in (traffic.delivered, traffic.settled)]


def ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, np.nan)
