"""The nodes that a plan keeps, the candidates for new ones, and their settings by node."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core.arrays import Bools, Floats, NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim._core.settings import ById, ByNode, Spread, by_node, known_ids
from wsnsim._core.streams import Purpose, stream
from wsnsim.geometry.distance import SAME_PLACE
from wsnsim.geometry.nodes import Nodes
from wsnsim.placement.constraints import Layout
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.schema.config import ScenarioConfig

_Choice = Callable[[Sequence[float]], float]
_KEYS: dict[str, tuple[Purpose, _Choice]] = {
    "sensing.noise": (Purpose.NOISE_LEVELS, max),
    "sensing.bias": (Purpose.BIASES, lambda _: 0.0),
    "sensing.drift": (Purpose.DRIFTS, lambda _: 0.0),
    "timing.speed": (Purpose.SPEEDS, min),
    "energy.battery": (Purpose.BATTERIES, min),
    "faults.clock_drift": (Purpose.CLOCK_DRIFTS, lambda _: 0.0),
}
"""Each key's stream, and what a new node takes of the values if there is no default."""


@dataclass(frozen=True)
class NodeInventory:
    """What a scenario says of single nodes. A layout's nodes point to rows of `places`."""

    places: Nodes
    """The existing nodes, then the unused candidates. Each setting by node is a column, under its
    key, with NaN for a node that takes the default."""
    existing: int
    """The number of existing nodes."""
    bases: list[int]
    """The rows of the existing nodes that are base stations."""
    known: tuple[NodeId, ...]
    """All the ids that the files give."""
    defaults: dict[str, float]
    spreads: dict[str, Spread]
    """The settings that each seed draws anew."""

    def values(self, key: str) -> Floats:
        """Return what a plan can count on at each row. The last, row -1, is the default."""
        return np.nan_to_num(np.append(self.places.values[key], np.nan), nan=self.defaults[key])

    def means(self, key: str, layout: Layout) -> Floats:
        """Return each node's mean over all seeds."""
        if spread := self.spreads.get(key):
            return np.full(len(layout), (spread.low + spread.high) / 2)
        return self.values(key)[layout.ends.rows]

    def variance(self, key: str) -> float:
        """Return the variance of a node's value over all seeds."""
        return (spread.high - spread.low) ** 2 / 12 if (spread := self.spreads.get(key)) else 0.0

    def setting(self, key: str, layout: Layout) -> ByNode:
        """Return a setting for a plan's nodes. Existing ones come first, and keep their draws."""
        values, default = np.append(self.places.values[key], np.nan), self.defaults[key]
        rows = zip(layout.ids, values[layout.ends.rows].tolist(), strict=True)
        own = {str(name): value for name, value in rows if not np.isnan(value)}
        return self.spreads.get(key, ById[float](default=default, nodes=own) if own else default)


def listed_or_none(inputs: Inputs, table: Nodes | None) -> Nodes:
    """Return a table of `inputs` without its further columns, or if it is None, an empty one."""
    return replace(table, values={}) if table else Nodes((), inputs.base_point[:0])


def build_inventory(
    sections: ScenarioConfig,
    inputs: Inputs,
    in_file: tuple[NodeId, ...],
    thinning: bool,
    drop_unread: Callable[[Nodes], Nodes],
    diagnostics: Diagnostics,
) -> NodeInventory:
    """Sort the files' rows. When `thinning` a pilot, all its nodes but the bases are candidates.

    `in_file` has all the ids of `nodes.file`, with those of any nodes that were left out.
    `drop_unread` leaves out the candidates that a pilot has no readings for.
    """
    existing, candidates = (listed_or_none(inputs, t) for t in (inputs.nodes, inputs.candidates))
    known = tuple(dict.fromkeys(in_file + candidates.ids))
    if thinning:
        candidates, existing = existing, existing.take([])
    elif candidates:
        candidates = _available(candidates, existing, inputs, diagnostics)
    bases: list[NodeId] = []
    if not len(inputs.base_point):
        bases = _bases(sections, existing.join(candidates), diagnostics)
    elif existing.has_role("base").any():
        raise InputError("design.base is a point, but nodes.file has a base station; remove one")
    for base in [name for name in bases if name not in existing]:
        existing = existing.join(replace(candidates.take([candidates.row(base)]), roles=("base",)))
        candidates = candidates.take([name != base for name in candidates.ids])
    places, defaults, spreads = existing.join(drop_unread(candidates)), {}, {}
    for key, (purpose, worst_case) in keys_by_node(sections).items():
        if (setting := sections.value(key)) is None:
            continue
        if isinstance(setting, Spread):
            spreads[key] = setting
        ids = existing.ids if key in spreads else known if isinstance(setting, ById) else in_file
        own, defaults[key] = _by_id(setting, key, ids, stream(sections.seed, purpose), worst_case)
        column = np.array([own.get(str(name), np.nan) for name in places.ids])
        places = places.with_values(**{key: column})
    rows = existing.rows(bases).tolist()
    return NodeInventory(places, len(existing), rows, known, defaults, spreads)


def keys_by_node(sections: ScenarioConfig) -> dict[str, tuple[Purpose, _Choice]]:
    """Return the keys that may differ by node, with each one's stream and its worst case."""
    of_radio = {f"radio.{name}": (purpose, min) for name, purpose in sections.radio.by_node.items()}
    return _KEYS | of_radio


def _by_id(
    setting: ByNode,
    key: str,
    ids: Sequence[NodeId],
    random: np.random.Generator,
    worst_case: _Choice,
) -> tuple[dict[str, float], float]:
    """Return the values that a setting gives to `ids`, and the value for any other node."""
    if isinstance(setting, ById):
        given = dict(setting.nodes) if ids else {}
        known_ids(list(given), f"{key}.nodes", ids)
        if setting.default is not None:
            return given, setting.default
        if not setting.nodes:
            raise InputError(f"{key}.nodes is empty; give {key}.default")
        return given, worst_case(list(setting.nodes.values()))
    if not isinstance(setting, Spread | tuple):
        return {}, setting
    values = by_node(setting, key, ids, random).tolist() if ids else []
    choices = [setting.low, setting.high] if isinstance(setting, Spread) else setting or [0.0]
    return dict(zip(map(str, ids), values, strict=True)), worst_case(choices)


def _available(
    candidates: Nodes, existing: Nodes, inputs: Inputs, diagnostics: Diagnostics
) -> Nodes:
    """Return the candidates that are free, under ids that no existing node has."""
    held_out = set(map(str, inputs.replay.held_out if inputs.replay else ()))
    free = np.array([str(name) not in held_out for name in candidates.ids])
    if barred := candidates.take(~free).ids:
        diagnostics.warnings.append(
            f"design.candidates: left out {counted(len(barred), 'place')} in field.holdout "
            f"({listed(barred, 5)}); to choose among them, thin the whole pilot again"
        )
    axes = slice(2 if inputs.candidates_lack_z else 3)
    free &= ~is_at_any(candidates.positions[:, axes], existing.positions[:, axes])
    candidates = candidates.take(free)
    taken = set(map(str, existing.ids))
    if twice := [name for name in candidates.ids if str(name) in taken]:
        diagnostics.warnings.append(
            f"design.candidates has {counted(len(twice), 'id')} that nodes.file gives to other "
            f"places ({listed(twice, 5)}), so a node there gets one such as new-{twice[0]}"
        )
    ids = tuple(f"new-{name}" if str(name) in taken else name for name in candidates.ids)
    return replace(candidates, ids=ids)


def is_at_any(points: Floats, others: Floats) -> Bools:
    """Say which of `points` are at the place of one of `others`."""
    return KDTree(others).query(points)[0] <= SAME_PLACE


def _bases(sections: ScenarioConfig, places: Nodes, diagnostics: Diagnostics) -> list[NodeId]:
    """Return the nodes that are named as bases, and those with that role."""
    named = []
    if isinstance(name := sections.design.base, int | str):
        if not places.ids:
            raise InputError(
                f"design.base names the node {name}, but no file lists any; give its place, as in "
                "{ x = 1.0, y = 2.0 }"
            )
        named = known_ids([name], "design.base", places.ids)
    elif places.ids:
        named = known_ids(sections.nodes.bases, "nodes.base", places.ids)
    elif sections.nodes.bases:
        diagnostics.warnings.append(
            "nodes.base is ignored, as the plan does not keep that node; give design.base a place"
        )
    return list(dict.fromkeys([*named, *places.take(places.has_role("base")).ids]))
