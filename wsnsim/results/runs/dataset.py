"""A stored run: the variables of result.nc, and the figures of summary.json."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import TICKS_PER_SECOND, to_seconds
from wsnsim._core.version import VERSION
from wsnsim.results.runs.metadata import Entries, RunMetadata, positions_of
from wsnsim.results.runs.network_variables import (
    STATES,
    network_entries,
    network_summary,
    network_warnings,
)
from wsnsim.results.runs.recording import Recording
from wsnsim.results.runs.truth_variables import (
    KrigingBaseline,
    kriging_entries,
    kriging_summary,
    mean_rmse,
    point_coordinates,
    truth_entries,
)
from wsnsim.results.storage.netcdf import follow_cf
from wsnsim.results.storage.summary import finite
from wsnsim.results.storage.versions import FORMAT

if TYPE_CHECKING:
    import xarray as xr


def to_dataset(
    metadata: RunMetadata,
    recording: Recording,
    baselines: Mapping[str, Floats],
    kriged: KrigingBaseline | None,
    stop_detail: str | None,
) -> xr.Dataset:
    """Return everything about a run as one dataset, with the summary among its attributes."""
    records, frames, unit = recording.records, recording.frames, metadata.domain.unit
    snapshots = metadata.snapshots[np.isin(metadata.snapshots, frames.ticks)]
    recorded = np.array(frames.nodes, np.array(metadata.nodes.ids).dtype)
    coordinates: Entries = {
        "frame_time": ("frame_time", frames.ticks / TICKS_PER_SECOND, "s", "time of a frame"),
        "snapshot_time": ("snapshot_time", snapshots / TICKS_PER_SECOND, "s", "chosen frame times"),
        "recorded_node": ("recorded_node", recorded, None, "node id"),
        **point_coordinates(metadata),
        "state": ("state", np.array(STATES), None, "of the radio"),
    }
    variables: Entries = {
        **truth_entries(metadata, records, frames),
        "estimate": metadata.estimates("time", records.estimates, "ensemble estimate"),
        "ensemble_error": ("time", records.ensemble_error, unit, "norm of the ensemble's error"),
        "node_rmse": ("time", records.node_rmse, unit, "RMSE over all nodes and values"),
        "consistency": ("time", records.ensemble_error**2 / 2, _power(unit, 2), "consistency U"),
        "regularity": ("time", records.regularity, _power(unit, 2), "regularity V"),
        "frame_estimate": metadata.estimates("frame_time", frames.estimates, "ensemble estimate"),
        "frame_ensemble_error": ("frame_time", frames.ensemble_error, unit, "as ensemble_error"),
        "frame_node_rmse": ("frame_time", frames.node_rmse, unit, "as node_rmse"),
        "node_estimate": metadata.estimates(
            "frame_time recorded_node", frames.node_estimates, "a node's own"
        ),
        **{
            name: ("frame_time" if name.startswith("frame_") else "time", line, unit, "RMS error")
            for name, line in baselines.items()
        },
        **_by_node(metadata, recording),
        **network_entries(metadata, recording),
        **(kriging_entries(metadata, records, frames, kriged) if kriged else {}),
    }
    summary = _summary(metadata, recording, kriged, stop_detail)
    attributes = {
        "format": FORMAT,
        "version": VERSION,
        "scenario": metadata.scenario,
        "stop_reason": recording.stop_reason,
        "summary": json.dumps(summary, indent=2, allow_nan=False),
        **({"walls": metadata.site.walls} if metadata.site.walls else {}),
    }
    data = metadata.dataset(variables, records.ticks, coordinates, attributes)
    return follow_cf(data, metadata.site.calendar)


def _by_node(metadata: RunMetadata, recording: Recording) -> Entries:
    nodes, unit = metadata.nodes, metadata.domain.unit
    entries: Entries = {
        "node_group": ("node", nodes.values["component"], None, "connected group"),
        "node_noise": ("node", nodes.values["noise"].copy(), unit, "deviation of own noise"),
        "node_speed": ("node", nodes.values["speed"], "1", "relative speed"),
        "node_weight": ("node", recording.weights, _power(unit, -2), "weight in the ensemble"),
        "node_updates": ("node", recording.updates, "1", "updates"),
        "node_final_rmse": ("node", recording.rmse_by_node, unit, "RMSE at the last record"),
    }
    if nodes.points is not None:
        entries |= positions_of("node", nodes.points, nodes.values.get("degrees"))
        entries["node_role"] = ("node", np.array(nodes.roles), None, "sensor, relay or base")
    return entries


def _power(unit: str, exponent: int) -> str:
    return unit if unit == "1" else f"{unit}^{exponent}"


def _summary(
    metadata: RunMetadata,
    recording: Recording,
    kriged: KrigingBaseline | None,
    stop_detail: str | None,
) -> dict[str, Any]:
    records, domain = recording.records, metadata.domain
    # Estimates that overflowed were not recorded, and the record before them would flatter.
    overflowed = (
        recording.stop_reason == "diverged" and to_seconds(records.ticks[-1]) < recording.stop_time
    )
    errors = {
        "mean_rmse": mean_rmse(metadata, records),
        "ensemble_error": finite(records.ensemble_error[-1]),
        "node_rmse": finite(records.node_rmse[-1]),
        **kriging_summary(metadata, records, kriged),
    }
    return {
        "format": FORMAT,
        "version": VERSION,
        "protocol": metadata.protocol,
        "seed": metadata.seed,
        "stop_reason": recording.stop_reason,
        "stop_time": recording.stop_time,
        "stop_detail": stop_detail,
        "nodes": len(metadata.nodes),
        "base": metadata.base,
        "links": len(metadata.pairs),
        "components": int(metadata.nodes.values["component"].max()) + 1,
        **{f"{noun}s": domain.size if domain.noun == noun else None for noun in ("cell", "term")},
        "updates": int(recording.updates.sum()),
        "unit": domain.unit,
        "reference": domain.reference,
        "start": metadata.site.calendar and metadata.site.calendar.start.isoformat(),
        "prior": metadata.site.prior,
        "field_moves": records.truths is not None,
        **(dict.fromkeys(errors) if overflowed else errors),
        **network_summary(metadata, recording),
        "cpu_seconds": recording.cpu_seconds,
        "inferred": list(metadata.inferred),
        "warnings": [*metadata.warnings, *network_warnings(recording)],
    }
