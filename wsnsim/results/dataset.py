"""Format 1 of a run: the variables of result.nc, and the figures of summary.json."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from wsnsim.base.arrays import Floats, Ints, NodeId
from wsnsim.base.clock import TICKS_PER_SECOND, to_seconds
from wsnsim.base.version import VERSION
from wsnsim.results.recording import Recording
from wsnsim.results.space import Space

FORMAT = 1

Entries = dict[str, tuple[str, Any, str | None, str]]
"""Variables by name, each with its dimensions, values, unit and meaning."""


@dataclass(frozen=True)
class Scene:
    """What a run took place on, and under which settings."""

    scenario: str
    protocol: str
    seed: int
    space: Space
    truth: Floats
    ids: tuple[NodeId, ...]
    positions: Floats | None
    pairs: Ints
    groups: Ints
    noise: Floats
    speeds: Floats
    snapshots: Ints
    """In ticks. Each is the time of a frame."""
    warnings: tuple[str, ...]

    def estimates(self, leading: str, values: Floats, meaning: str) -> tuple[str, Any, str, str]:
        """Return the entry for estimates that have the dimensions `leading` before their own."""
        return (
            f"{leading} {self.space.dimensions}",
            self.space.spread(values),
            self.space.unit,
            meaning,
        )

    def dataset(
        self, variables: Entries, ticks: Ints, more: Entries, attributes: dict[str, Any]
    ) -> xr.Dataset:
        """Return a dataset on this scene, with records at `ticks` and `more` coordinates."""
        coordinates: Entries = {
            "time": ("time", ticks / TICKS_PER_SECOND, "s", "time of a record"),
            **self.space.coordinates,
            "node": ("node", np.array(self.ids), None, "node id"),
            **more,
        }
        variables = {
            "truth": self.estimates("", self.truth.copy(), "what errors are taken from"),
            **variables,
        }
        return xr.Dataset(
            _described(variables), _described(coordinates), attributes | self.space.attributes
        )


def to_dataset(
    scene: Scene, recording: Recording, yardsticks: Mapping[str, Floats], stop_detail: str | None
) -> xr.Dataset:
    """Return everything about a run as one dataset, with the summary among its attributes."""
    records, frames, unit = recording.records, recording.frames, scene.space.unit
    snapshots = scene.snapshots[np.isin(scene.snapshots, frames.ticks)]
    recorded = np.array(frames.nodes, np.array(scene.ids).dtype)
    coordinates: Entries = {
        "frame_time": ("frame_time", frames.ticks / TICKS_PER_SECOND, "s", "time of a frame"),
        "snapshot_time": ("snapshot_time", snapshots / TICKS_PER_SECOND, "s", "chosen frame times"),
        "recorded_node": ("recorded_node", recorded, None, "node id"),
    }
    variables: Entries = {
        "estimate": scene.estimates("time", records.estimates, "ensemble estimate"),
        "ensemble_error": ("time", records.ensemble_error, unit, "norm of the ensemble's error"),
        "node_rmse": ("time", records.node_rmse, unit, "RMSE over all nodes and values"),
        "consistency": ("time", records.ensemble_error**2 / 2, _power(unit, 2), "consistency U"),
        "regularity": ("time", records.regularity, _power(unit, 2), "regularity V"),
        "frame_estimate": scene.estimates("frame_time", frames.estimates, "ensemble estimate"),
        "frame_ensemble_error": ("frame_time", frames.ensemble_error, unit, "as ensemble_error"),
        "frame_node_rmse": ("frame_time", frames.node_rmse, unit, "as node_rmse"),
        "node_estimate": scene.estimates(
            "frame_time recorded_node", frames.node_estimates, "a node's own"
        ),
        **{
            name: ("frame_time" if name.startswith("frame_") else "time", line, unit, "RMS error")
            for name, line in yardsticks.items()
        },
        **_by_node(scene, recording),
    }
    attributes = {
        "format": FORMAT,
        "version": VERSION,
        "scenario": scene.scenario,
        "stop_reason": recording.stop_reason,
        "summary": json.dumps(_summary(scene, recording, stop_detail), indent=2, allow_nan=False),
    }
    return scene.dataset(variables, records.ticks, coordinates, attributes)


def _by_node(scene: Scene, recording: Recording) -> Entries:
    traffic, unit = recording.traffic, scene.space.unit
    entries: Entries = {
        "node_group": ("node", scene.groups, None, "connected group"),
        "node_noise": ("node", scene.noise.copy(), unit, "deviation of own noise"),
        "node_speed": ("node", scene.speeds, "1", "relative speed"),
        "node_weight": ("node", recording.weights, _power(unit, -2), "weight in the ensemble"),
        "node_updates": ("node", recording.updates, "1", "updates"),
        "node_sent": ("node", traffic.sent, "1", "messages sent"),
        "node_bytes_sent": ("node", traffic.bytes_sent, "byte", "bytes sent"),
        "node_received": ("node", traffic.received, "1", "messages received"),
        "node_final_rmse": ("node", recording.rmse_by_node, unit, "RMSE at the last record"),
        "link_nodes": ("link end", scene.pairs, None, "indices along node of a linked pair"),
    }
    if scene.positions is not None:
        entries["node_x"] = ("node", scene.positions[:, 0].copy(), "m", "position, eastward")
        entries["node_y"] = ("node", scene.positions[:, 1].copy(), "m", "position, northward")
    return entries


def _power(unit: str, exponent: int) -> str:
    return unit if unit == "1" else f"{unit}^{exponent}"


def _described(entries: Entries) -> dict[str, Any]:
    return {
        name: (
            dimensions.split(),
            values,
            {"long_name": meaning} | ({"units": unit} if unit else {}),
        )
        for name, (dimensions, values, unit, meaning) in entries.items()
    }


def _summary(scene: Scene, recording: Recording, stop_detail: str | None) -> dict[str, Any]:
    records, traffic, space = recording.records, recording.traffic, scene.space
    delivered = int(traffic.received.sum())
    settled = delivered + sum(traffic.lost.values())
    # Estimates that overflowed were not recorded, and the record before them would flatter.
    overflowed = (
        recording.stop_reason == "diverged" and to_seconds(records.ticks[-1]) < recording.stop_time
    )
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
        **{f"{noun}s": space.size if space.noun == noun else None for noun in ("cell", "term")},
        "updates": int(recording.updates.sum()),
        "unit": space.unit,
        "reference": space.reference,
        "ensemble_error": None if overflowed else float(records.ensemble_error[-1]),
        "node_rmse": None if overflowed else float(records.node_rmse[-1]),
        "messages_sent": int(traffic.sent.sum()),
        "bytes_sent": int(traffic.bytes_sent.sum()),
        "messages_delivered": delivered,
        "messages_lost": traffic.lost,
        "messages_in_flight": traffic.in_flight,
        "delivery_ratio": delivered / settled if settled else None,
        "cpu_seconds": recording.cpu_seconds,
        "warnings": list(scene.warnings),
    }
