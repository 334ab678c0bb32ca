"""Builds a scenario's radio, and sets what the protocol will send against what it can carry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.settings import by_node
from wsnsim._core.streams import stream
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.interface import Load
from wsnsim.radio.base import PerNode, Radio, RadioInputs, Workload
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.inputs import Inputs
from wsnsim.scenario.loading import Scenario


def build_radio(
    scenario: Scenario,
    ids: Sequence[NodeId],
    diagnostics: Diagnostics,
    inputs: Inputs | None = None,
    *,
    absent: Sequence[NodeId] = (),
    values: Mapping[str, PerNode] | None = None,
) -> Radio:
    """Return the radio of the nodes `ids`. Its files may also name held-out and `absent` nodes.

    A planner gives its own `values` for the keys that may differ by node.
    """
    sections, settings = scenario.sections, scenario.sections.radio
    if values is None:
        values = {
            name: given
            if isinstance(given := getattr(settings, name), float)
            else by_node(given, f"radio.{name}", ids, stream(sections.seed, purpose))
            for name, purpose in settings.by_node.items()
        }
    radio_inputs = RadioInputs(
        ids=ids,
        seed=sections.seed,
        by_node=values,
        files=scenario.files,
        floor_plan=inputs.floor_plan if inputs else (),
        absent={*absent, *(inputs.replay.held_out if inputs and inputs.replay else ())},
        connected=sections.nodes.connected,
        inferred=diagnostics.inferred,
        warnings=diagnostics.warnings,
    )
    return settings.build(radio_inputs)


def walls_as_wkt(radio: Radio, site: shapely.Geometry, diagnostics: Diagnostics) -> str | None:
    """Return the radio's walls for a result, and warn if there is none that a link could cross."""
    if (walls := shapely.GeometryCollection(radio.walls)).is_empty:
        return None
    if not walls.intersects(site.convex_hull):
        diagnostics.warnings.append("radio.walls is wholly outside the site; check its coordinates")
    return shapely.to_wkt(walls, 3)


@dataclass(frozen=True)
class OfferedLoad:
    """The traffic of a network, a second."""

    bytes: float
    peak_bytes: float
    """Sent and heard by the node with the busiest neighbourhood."""
    channel_share: float
    """The share of the time awake that this fills, where it is the most."""
    frames: Floats
    """About how many each node sends."""
    warnings: Sequence[str]


def offered_load(load: Load | None, config: SimulationConfig) -> OfferedLoad | None:
    """Add up the traffic, if the protocol states it, and refuse what could never be sent."""
    radio, rates, settings = config.radio, config.timing.rates, config.settings
    workload = Workload(
        [np.broadcast_arrays(sizes, counts, rates)[:2] for sizes, counts in load or ()],
        rates,
        getattr(settings, "send_every", 1) if load else 1,
        config.topology.adjacency,
        config.power.duty_cycle,
        _how_to_shrink(settings),
        "raise protocol.send_every" if hasattr(settings, "send_every") else "send less",
    )
    share, warnings = radio.assess(workload)
    if load is None:
        return None
    sent = rates * workload.per_update(int)
    frames = rates * workload.per_update(lambda size: 1 + size // radio.max_payload)
    return OfferedLoad(float(sent.sum()), workload.peak(sent), share, frames, warnings)


def _how_to_shrink(settings: Any) -> str:
    if hasattr(settings, "block"):
        rounding = ', and protocol.precision = "float16" or "int8"' * hasattr(settings, "precision")
        return f'set protocol.block = "frame"{rounding}'
    return "lower protocol.payload" if hasattr(settings, "payload") else "send less at a time"
