"""Builds what the nodes have to put up with: their faults and their batteries."""

import numpy as np
import shapely

from wsnsim.base.arrays import Bools, Ints
from wsnsim.base.clock import to_ticks
from wsnsim.base.errors import InputError, blaming
from wsnsim.base.per_node import by_node, known_ids
from wsnsim.base.streams import Purpose, stream
from wsnsim.engine.faults import Faults, Recurring, Spell
from wsnsim.formats.outline import read_area
from wsnsim.radio.energy import Supply
from wsnsim.scenario.fault_keys import Episode
from wsnsim.scenario.sections import Sections
from wsnsim.scenario.stage import Stage
from wsnsim.world.site import require_valid


def on_the_mains(sections: Sections, stage: Stage, kind: str) -> Bools:
    """Say which node is a base station in earnest. It has no battery, and no random failures."""
    base, roles = stage.ids.index(stage.base), stage.terrain.roles
    in_earnest = (
        kind == "sink" or sections.nodes.base is not None or (roles and roles[base] == "base")
    )
    return (np.arange(len(stage.ids)) == base) & bool(in_earnest)


def supply_of(sections: Sections, stage: Stage, mains: Bools) -> Supply:
    """Return each node's draw and battery."""
    energy, batteries = sections.energy, np.full(len(mains), np.inf)
    if energy.battery is not None:
        random = stream(sections.seed, Purpose.BATTERIES)
        batteries[~mains] = by_node(energy.battery, "energy.battery", stage.ids, random)[~mains]
    return Supply(energy.watts(stage.tx_power), batteries, mains, energy.windows)


def faults_of(sections: Sections, stage: Stage, mains: Bools) -> Faults:
    """Return the faults, with nodes by index and times in ticks."""
    keys = sections.faults

    def spell(
        key: str, index: int, episode: Episode, strength: float, until: float | None
    ) -> Spell:
        nodes = _nodes(episode, f"faults.{key}[{index}]", stage)
        return Spell(
            nodes, to_ticks(episode.at), None if until is None else to_ticks(until), strength
        )

    outages: list[Spell | Recurring] = [
        spell(
            "failures",
            k,
            each,
            each.reboot,
            each.at if each.reboot and each.until is None else each.until,
        )
        for k, each in enumerate(keys.failures)
    ]
    bursts: list[Spell | Recurring] = [
        spell("bursts", k, each, each.loss, each.until) for k, each in enumerate(keys.bursts)
    ]
    if keys.mean_uptime:
        spec = Recurring(np.flatnonzero(~mains), keys.mean_uptime, keys.downtime, keys.reboot)
        outages.append(spec)
    if keys.burst_gap:
        spec = Recurring(np.arange(len(mains)), keys.burst_gap, keys.burst_length, keys.burst_loss)
        bursts.append(spec)
    cuts = (spell("cuts", k, each, 0, each.until) for k, each in enumerate(keys.cuts))
    return Faults(tuple(outages), tuple(cuts), tuple(bursts))


def _nodes(episode: Episode, key: str, stage: Stage) -> Ints:
    if episode.nodes is not None:
        names = set(known_ids(episode.nodes, f"{key}.nodes", stage.ids))
        return np.flatnonzero([name in names for name in stage.ids])
    if episode.area is None:
        return np.arange(len(stage.ids))
    with blaming(f"{key}.area"):
        if stage.positions is None:
            raise InputError("there is no map; list the nodes instead")
        require_valid(area := read_area(episode.area, stage.frame))
        inside = np.flatnonzero(shapely.intersects_xy(area, *stage.positions.T))
        if not len(inside):
            raise InputError("no node is in it; check its corners, which are in the site's metres")
    return inside
