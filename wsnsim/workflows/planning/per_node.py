"""Settings that differ by node, for nodes that are yet to be chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.per_node import ById, ByNode, Spread, by_node, known_ids
from wsnsim._core.streams import Purpose, stream
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.workflows.planning.inventory import NodeInventory

_KEYS: dict[str, tuple[Purpose, Callable[[Sequence[float]], float]]] = {
    "sensing.noise": (Purpose.NOISE_LEVELS, max),
    "sensing.bias": (Purpose.BIASES, lambda _: 0.0),
    "sensing.drift": (Purpose.DRIFTS, lambda _: 0.0),
    "timing.speed": (Purpose.SPEEDS, min),
    "energy.battery": (Purpose.BATTERIES, min),
    "faults.clock_drift": (Purpose.CLOCK_DRIFTS, lambda _: 0.0),
}
"""Each key's stream, and what a new node takes of the values if there is no default."""


@dataclass(frozen=True)
class PerNodeSetting:
    """What a plan can count on for one setting."""

    setting: ByNode
    by_id: dict[str, float]
    default: float

    def of(self, ids: Sequence[NodeId]) -> Floats:
        return np.array([self.by_id.get(str(name), self.default) for name in ids], np.float64)

    def with_default(self, ids: Sequence[NodeId]) -> Floats | float:
        """Return the values of `ids` and then the default, or the default alone if all have it."""
        own = self.of(ids)
        return self.default if (own == self.default).all() else np.append(own, self.default)

    def mean_of(self, ids: Sequence[NodeId]) -> Floats:
        """Return the mean over all seeds."""
        if isinstance(self.setting, Spread):
            return np.full(len(ids), (self.setting.low + self.setting.high) / 2)
        return self.of(ids)

    @property
    def variance(self) -> float:
        """Over all seeds."""
        spread = self.setting
        return (spread.high - spread.low) ** 2 / 12 if isinstance(spread, Spread) else 0.0

    def written(self, ids: Sequence[NodeId]) -> ByNode:
        """Return the setting for a plan's nodes. Existing ones come first, so keep their draws."""
        if isinstance(self.setting, Spread):
            return self.setting
        nodes = {name: self.by_id[name] for name in map(str, ids) if name in self.by_id}
        return ById[float](default=self.default, nodes=nodes) if nodes else self.default


def values_of(sections: ScenarioConfig, inventory: NodeInventory) -> dict[str, PerNodeSetting]:
    """Return the values of each setting by node that the scenario has."""
    found = {}
    of_radio = {f"radio.{name}": (purpose, min) for name, purpose in sections.radio.by_node.items()}
    for key, (purpose, cautious) in (_KEYS | of_radio).items():
        section, name = key.split(".")
        if (setting := getattr(getattr(sections, section), name, None)) is not None:
            found[key] = _values(setting, key, inventory, stream(sections.seed, purpose), cautious)
    return found


def _values(
    setting: ByNode,
    key: str,
    inventory: NodeInventory,
    random: np.random.Generator,
    cautious: Callable[[Sequence[float]], float],
) -> PerNodeSetting:
    if isinstance(setting, ById):
        given = dict(setting.nodes) if inventory.known else {}
        known_ids(list(given), f"{key}.nodes", inventory.known)
        if setting.default is not None:
            return PerNodeSetting(setting, given, setting.default)
        if not setting.nodes:
            raise InputError(f"{key}.nodes is empty; give {key}.default")
        return PerNodeSetting(setting, given, cautious(list(setting.nodes.values())))
    if isinstance(setting, Spread):
        ids, default = inventory.existing.ids, cautious([setting.low, setting.high])
    elif isinstance(setting, tuple):
        ids, default = inventory.filed, cautious(setting or [0.0])
    else:
        return PerNodeSetting(setting, {}, setting)
    values = by_node(setting, key, ids, random).tolist() if ids else []
    return PerNodeSetting(setting, dict(zip(map(str, ids), values, strict=True)), default)
