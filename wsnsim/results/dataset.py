"""Format 1 of a run: the variables of result.nc, and the figures of summary.json."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from wsnsim.base.arrays import Bools, Floats, Ints, NodeId
from wsnsim.base.clock import TICKS_PER_SECOND
from wsnsim.base.version import VERSION
from wsnsim.results.recording import Recording

FORMAT = 1


@dataclass(frozen=True)
class Scene:
    """What a run took place on, and under which settings."""

    scenario: str
    protocol: str
    seed: int
    unit: str
    outline: str
    cell: float
    x: Floats
    y: Floats
    inside: Bools
    truth: Floats
    ids: tuple[NodeId, ...]
    positions: Floats
    pairs: Ints
    groups: Ints
    noise: Floats
    speeds: Floats
    snapshots: Ints
    """In ticks. Each is the time of a frame."""
    warnings: tuple[str, ...]

    def on_grid(self, maps: Floats) -> Floats:
        """Turn maps, shape (..., cells), into grids, shape (..., y, x), with NaN off the site."""
        shape = (*maps.shape[:-1], *self.inside.shape)
        if self.inside.all():
            return maps.reshape(shape)
        grids = np.full(shape, np.nan)
        grids[..., self.inside] = maps
        return grids


def to_dataset(scene: Scene, recording: Recording, stop_detail: str | None) -> xr.Dataset:
    """Return everything about a run as one dataset, with the summary among its attributes."""
    records, frames, traffic = recording.records, recording.frames, recording.traffic
    unit, grid, ids = scene.unit, scene.on_grid, np.array(scene.ids)
    snapshots = scene.snapshots[np.isin(scene.snapshots, frames.ticks)]
    coordinates = {
        "time": ("time", records.ticks / TICKS_PER_SECOND, "s", "time of a record"),
        "frame_time": ("frame_time", frames.ticks / TICKS_PER_SECOND, "s", "time of a frame"),
        "snapshot_time": ("snapshot_time", snapshots / TICKS_PER_SECOND, "s", "chosen frame times"),
        "y": ("y", scene.y, "m", "cell centre, northward"),
        "x": ("x", scene.x, "m", "cell centre, eastward"),
        "node": ("node", ids, None, "node id"),
        "recorded_node": ("recorded_node", np.array(frames.nodes, ids.dtype), None, "node id"),
    }
    variables = {
        "truth": ("y x", grid(scene.truth.copy()), unit, "true temperature"),
        "estimate": ("time y x", grid(records.estimates), unit, "ensemble estimate"),
        "ensemble_error": ("time", records.ensemble_error, unit, "norm of the ensemble's error"),
        "node_rmse": ("time", records.node_rmse, unit, "RMSE over all nodes and cells"),
        "consistency": ("time", records.ensemble_error**2 / 2, f"{unit}^2", "consistency U"),
        "regularity": ("time", records.regularity, f"{unit}^2", "regularity V"),
        "frame_estimate": ("frame_time y x", grid(frames.estimates), unit, "ensemble estimate"),
        "frame_ensemble_error": ("frame_time", frames.ensemble_error, unit, "as ensemble_error"),
        "frame_node_rmse": ("frame_time", frames.node_rmse, unit, "as node_rmse"),
        "node_estimate": (
            "frame_time recorded_node y x",
            grid(frames.node_estimates),
            unit,
            "a node's own estimate",
        ),
        "node_x": ("node", scene.positions[:, 0].copy(), "m", "position, eastward"),
        "node_y": ("node", scene.positions[:, 1].copy(), "m", "position, northward"),
        "node_group": ("node", scene.groups, None, "connected group"),
        "node_noise": ("node", scene.noise, unit, "deviation of own noise"),
        "node_speed": ("node", scene.speeds, "1", "relative speed"),
        "node_weight": ("node", recording.weights, f"{unit}^-2", "weight in the ensemble"),
        "node_updates": ("node", recording.updates, "1", "updates"),
        "node_sent": ("node", traffic.sent, "1", "messages sent"),
        "node_bytes_sent": ("node", traffic.bytes_sent, "byte", "bytes sent"),
        "node_received": ("node", traffic.received, "1", "messages received"),
        "node_final_rmse": ("node", recording.rmse_by_node, unit, "RMSE at the last record"),
        "link_nodes": ("link end", scene.pairs, None, "indices along node of a linked pair"),
    }
    attributes = {
        "format": FORMAT,
        "version": VERSION,
        "scenario": scene.scenario,
        "stop_reason": recording.stop_reason,
        "outline": scene.outline,
        "cell": scene.cell,
        "summary": json.dumps(_summary(scene, recording, stop_detail), indent=2, allow_nan=False),
    }
    return xr.Dataset(_described(variables), _described(coordinates), attributes)


def _described(entries: dict[str, Any]) -> dict[str, Any]:
    return {
        name: (
            dimensions.split(),
            values,
            {"long_name": meaning} | ({"units": unit} if unit else {}),
        )
        for name, (dimensions, values, unit, meaning) in entries.items()
    }


def _summary(scene: Scene, recording: Recording, stop_detail: str | None) -> dict[str, Any]:
    records, traffic = recording.records, recording.traffic
    delivered = int(traffic.received.sum())
    settled = delivered + sum(traffic.lost.values())
    return {
        "format": FORMAT,
        "version": VERSION,
        "protocol": scene.protocol,
        "seed": scene.seed,
        "stop_reason": recording.stop_reason,
        "stop_time": recording.stop_time,
        "stop_detail": stop_detail,
        "nodes": len(scene.ids),
        "links": len(scene.pairs),
        "components": int(scene.groups.max()) + 1,
        "cells": len(scene.truth),
        "updates": int(recording.updates.sum()),
        "unit": scene.unit,
        "ensemble_error": float(records.ensemble_error[-1]),
        "node_rmse": float(records.node_rmse[-1]),
        "messages_sent": int(traffic.sent.sum()),
        "bytes_sent": int(traffic.bytes_sent.sum()),
        "messages_delivered": delivered,
        "messages_lost": traffic.lost,
        "messages_in_flight": traffic.in_flight,
        "delivery_ratio": delivered / settled if settled else None,
        "cpu_seconds": recording.cpu_seconds,
        "warnings": list(scene.warnings),
    }
