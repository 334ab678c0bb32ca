"""Who is who in a plan: the nodes that stay, the places on offer, and the ids of new nodes."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core.arrays import Bools, Floats, NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim._core.per_node import known_ids
from wsnsim.field.model import SAME_PLACE
from wsnsim.geometry.nodes import Nodes
from wsnsim.io.ids import as_ids
from wsnsim.placement.layout import Layout
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.inputs import Inputs
from wsnsim.scenario.schema.config import ScenarioConfig

NOBODY = Nodes((), np.empty((0, 2)), roles=())


@dataclass(frozen=True)
class NodeInventory:
    """The nodes and places of a scenario, by their ids."""

    existing: Nodes
    candidates: Nodes | None
    """Those that no existing node stands on."""
    base: int | None
    """The index of the existing node that is the base station."""
    filed: tuple[NodeId, ...]
    """The ids that `run` would have, in their order, or none if they count for nothing."""
    known: tuple[NodeId, ...]
    """All the ids that the files give."""

    @property
    def places(self) -> Nodes:
        """The existing nodes, and then the candidates."""
        return joined(self.existing, self.candidates or NOBODY)

    def named(self, layout: Layout) -> Nodes:
        """Give a layout's nodes their ids and roles."""
        ids, roles = list(self.existing.ids), list(roles_of(self.existing))
        taken = {*map(str, self.known), *map(str, self.places.ids)}
        numbers = [name for name in self.known if isinstance(name, int)]
        fresh = (name for name in count(max(numbers, default=-1) + 1) if str(name) not in taken)
        for node, role in list(enumerate(layout.roles))[len(ids) :]:
            place = layout.candidates[node]
            ids.append(
                self.candidates.ids[place] if self.candidates and place >= 0 else next(fresh)
            )
            roles.append(role)
        return Nodes(as_ids(ids), layout.points, roles=tuple(roles))


def roles_of(nodes: Nodes) -> tuple[str, ...]:
    return nodes.roles or ("sensor",) * len(nodes.ids)


def some(nodes: Nodes, kept: Bools) -> Nodes:
    chosen, roles = np.flatnonzero(kept), roles_of(nodes)
    ids = tuple(nodes.ids[k] for k in chosen)
    return Nodes(ids, nodes.positions[chosen], roles=tuple(roles[k] for k in chosen))


def joined(first: Nodes, second: Nodes) -> Nodes:
    points = np.vstack([first.positions, second.positions])
    return Nodes(first.ids + second.ids, points, roles=roles_of(first) + roles_of(second))


def build_inventory(
    sections: ScenarioConfig, inputs: Inputs, thinning: bool, diagnostics: Diagnostics
) -> NodeInventory:
    """Sort the files' rows. In `thinning`, the nodes are only places, but for a base station."""
    existing, candidates = inputs.nodes or NOBODY, inputs.candidates
    filed, known = existing.ids, tuple(dict.fromkeys(existing.ids + (candidates or NOBODY).ids))
    if thinning:
        candidates, existing = existing, NOBODY
    elif candidates:
        candidates = _vacant(candidates, existing, inputs, diagnostics)
    base = None
    if not len(inputs.base_point):
        base = _base(sections, joined(existing, candidates or NOBODY), diagnostics)
    elif "base" in roles_of(existing):
        raise InputError("design.base is a point, but nodes.file has a base station; remove one")
    if candidates and base is not None and base not in existing.ids:
        is_base = np.array([name == base for name in candidates.ids])
        existing = joined(existing, replace(some(candidates, is_base), roles=("base",)))
        candidates = some(candidates, ~is_base)
    index = None if base is None else existing.ids.index(base)
    return NodeInventory(existing, candidates, index, filed, known)


def _vacant(candidates: Nodes, existing: Nodes, inputs: Inputs, diagnostics: Diagnostics) -> Nodes:
    """Return the candidates that are free, under ids that no existing node has."""
    held_out = set(map(str, inputs.replay.held_out if inputs.replay else ()))
    free = np.array([str(name) not in held_out for name in candidates.ids])
    if barred := some(candidates, ~free).ids:
        diagnostics.warnings.append(
            f"design.candidates: left out {counted(len(barred), 'place')} in field.holdout "
            f"({listed(barred, 5)}); to choose among them, thin the whole pilot again"
        )
    candidates = some(candidates, free & ~stands_on(candidates.positions, existing.positions))
    taken = set(map(str, existing.ids))
    if twice := [name for name in candidates.ids if str(name) in taken]:
        diagnostics.warnings.append(
            f"design.candidates has {counted(len(twice), 'id')} that nodes.file gives to other "
            f"places ({listed(twice, 5)}), so a node there gets one such as new-{twice[0]}"
        )
    ids = tuple(f"new-{name}" if str(name) in taken else name for name in candidates.ids)
    return replace(candidates, ids=ids)


def stands_on(points: Floats, others: Floats) -> Bools:
    """Say which of `points` are at the place of one of `others`."""
    return KDTree(others).query(points)[0] <= SAME_PLACE


def _base(sections: ScenarioConfig, places: Nodes, diagnostics: Diagnostics) -> NodeId | None:
    if isinstance(name := sections.design.base, int | str):
        if not places.ids:
            raise InputError(
                f"design.base names the node {name}, but no file lists any; give its place, as in "
                "{ x = 1.0, y = 2.0 }"
            )
        return known_ids([name], "design.base", places.ids)[0]
    if sections.nodes.base is not None and places.ids:
        return known_ids([sections.nodes.base], "nodes.base", places.ids)[0]
    if sections.nodes.base is not None:
        diagnostics.warnings.append("nodes.base is ignored without nodes.file; give design.base")
    bases = [
        name for name, role in zip(places.ids, roles_of(places), strict=True) if role == "base"
    ]
    if len(bases) > 1:
        raise InputError(f"there are the base stations {listed(bases)}; name one as design.base")
    return bases[0] if bases else None
