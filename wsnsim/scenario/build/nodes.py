"""Names the nodes, puts them in the site, and builds their radio and their clocks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import shapely

from wsnsim._core.arrays import Bools, Floats, NodeId, frozen
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed, round_up
from wsnsim._core.settings import by_node, known_ids
from wsnsim._core.streams import Purpose, stream
from wsnsim.engine.config import NodeTiming
from wsnsim.geometry.distance import distance
from wsnsim.geometry.heights import at_heights, default_layers
from wsnsim.geometry.layouts import LAYOUTS, REGULAR, scatter, spread_among
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.site import Site
from wsnsim.io.ids import as_ids, is_plain
from wsnsim.radio.base import PerNode, Radio, RadioInputs
from wsnsim.radio.propagation.neighbours import FEW_NODES, SAMPLE, joining_range, links_within
from wsnsim.radio.topology import Topology
from wsnsim.scenario.build.environment import Environment
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.nodes import NodesSection

_DEFAULT_COUNT = 100

Bases = tuple[NodeId, ...]


def node_ids(section: NodesSection, given: tuple[NodeId, ...] | None) -> tuple[NodeId, ...]:
    """Return the ids that a file or a model has `given`, or else those of the section."""
    named = as_ids(section.ids) if section.ids else None
    if named and (len(set(named)) < len(named) or not all(map(is_plain, named))):
        raise InputError(
            "nodes.ids has a name twice, or an unprintable one; give each node its own"
        )
    if named and given and (differing := set(named) ^ set(given)):
        raise InputError(
            "nodes.ids, or the graph, and the file or model differ in the nodes "
            f"{listed(sorted(differing, key=str))}; make them agree"
        )
    ids = given or named or tuple(range(section.count or _DEFAULT_COUNT))
    if section.count not in (None, len(ids)):
        raise InputError(
            f"nodes.count = {section.count}, but there are {len(ids):,} nodes; remove it"
        )
    return ids


def place_nodes(
    sections: ScenarioConfig, site: Site, nodes: Nodes | None, count: int, radio: Radio
) -> tuple[Floats, NodesSection]:
    """Take the listed nodes or lay some out, connected if the scenario asks for that.

    Return their positions, and the section with its defaults filled in.
    """
    section, key = sections.nodes, "nodes.connect_range"
    heights, reach = _layout_heights(sections, site), section.connect_range

    def lift(points: Floats) -> Floats:
        return at_heights(points, heights) if heights else points

    if reach is None:
        key, reach = "radio.range", radio.common_range
    if count > FEW_NODES:  # judge by a sample, before the work of placing them all
        random = np.random.default_rng(0)
        sample = nodes.positions if nodes else lift(scatter(site, min(SAMPLE, count), random))
        radio.require_few_links(count, sample)
    if nodes is None:
        layout = section.layout or "random"
        used = {
            "count": None if section.ids else count,
            "layout": layout,
            "heights": heights or None,
        }
        section = section.model_copy(update=used)
        random = stream(sections.seed, Purpose.LAYOUT)
        tries = 1 if layout in REGULAR else max(3, min(2_000, 1_000_000 // count))
        layouts = (lift(LAYOUTS[layout](site, count, random)) for _ in range(tries))
    else:
        require_inside(site, nodes, "nodes.file", "node", fitted=sections.field.kind != "raster")
        tries, layouts = 1, (nodes.positions for _ in range(1))
    if not section.connected or (reach is None and not sections.radio.predicts_links):
        return frozen(next(layouts)), section
    if reach is None:
        for positions in islice(layouts, 30 if radio.walls else 300):
            if not (fault := radio.split_warning(radio.topology(positions), positions)):
                return frozen(positions), section
        raise InputError(f"nodes.connected = true, but {fault}, or set nodes.connected = false")

    first_layouts: list[Floats] = []
    for positions in layouts:
        if links_within(positions, reach, f"{key} = {reach:g} m").components == 1:
            return frozen(positions), section.model_copy(update={"connect_range": reach})
        if len(first_layouts) * count < 10_000:
            first_layouts.append(positions)
    enough = round_up(min(map(joining_range, first_layouts)))
    failure = "the nodes are not" if tries == 1 else f"none of {counted(tries, 'layout')} was"
    raise InputError(
        f"nodes.connected = true, but {failure} connected at {key} = {reach:g} m; "
        f"{enough:g} m would do, or add nodes, or set nodes.connected = false"
    )


def _layout_heights(sections: ScenarioConfig, site: Site) -> tuple[float, ...]:
    ceiling = sections.site.ceiling
    usual = default_layers(np.empty(0), ceiling) if ceiling else site.layers
    return sections.nodes.heights or usual


def base_on_lattice(sections: ScenarioConfig, site: Site) -> Floats | None:
    """Return the point at which a regular layout has its one named base, if there is such."""
    section = sections.nodes
    if section.layout not in REGULAR or len(section.bases) != 1:
        return None
    ids, heights = node_ids(section, None), _layout_heights(sections, site)
    points = LAYOUTS[section.layout](site, len(ids), stream(sections.seed, Purpose.LAYOUT))
    row = ids.index(known_ids(section.bases, "nodes.base", ids)[0])
    return (at_heights(points, heights) if heights else points)[row]


def require_inside(site: Site, nodes: Nodes, key: str, noun: str, *, fitted: bool = True) -> None:
    """Refuse the points of the file at `key` if any is off the site.

    `fitted` says whether a site that is left out would be fitted around them.
    """
    if outside := nodes.take(~site.covers(points := nodes.positions[:, :2])):
        names, (x, y) = outside.ids, outside.positions[0, :2]
        (west, south), (east, north) = points.min(axis=0), points.max(axis=0)
        remedy = (
            "move them into the site, where field.file has data"
            if site.within
            else f"move them, or give a site.outline that holds x from {west:.10g} to "
            f"{east:.10g} and y from {south:.10g} to {north:.10g}"
            + (", or leave the site out to have one fitted" if fitted else "")
        )
        raise InputError(
            f"{key} has {counted(len(names), noun)} outside the site or in a hole "
            f"({listed(names, 5)}), the first at ({x:.10g}, {y:.10g}); {remedy}"
        )


def assign_roles(scenario: Scenario, nodes: Nodes, radio: Radio) -> tuple[Nodes, Bases, Radio]:
    """Choose the bases and who is on the mains. Return the nodes and radio that know of them."""
    section, ids = scenario.sections.nodes, nodes.ids
    named = (*known_ids(section.bases, "nodes.base", ids), *nodes.take(nodes.has_role("base")).ids)
    bases = tuple(dict.fromkeys(named)) or (most_central(nodes),)
    is_base = np.zeros(len(nodes), bool)
    is_base[nodes.rows(bases)] = True
    # A base that the user has not named, and that nothing is sent to, is a node like any other.
    nodes = nodes.with_mains(is_base & bool(named or serves_bases(scenario, radio)))
    nodes = nodes.with_mains(listed_as_mains(section, nodes))
    return nodes, bases, replace(radio, bases=is_base, mains=nodes.mains)


def needs_base(scenario: Scenario) -> bool:
    """Say whether readings are of use only once they have reached a base."""
    return scenario.protocol.uses_routing() or not scenario.sections.radio.reaches_neighbours


def serves_bases(scenario: Scenario, radio: Radio) -> bool:
    """Say whether the protocol or the radio sends anything to the bases."""
    return scenario.protocol.uses_routing() or radio.is_star or radio.needs_parents


def build_topology(scenario: Scenario, nodes: Nodes, radio: Radio) -> Topology:
    """Return the links. Bases that feed one map are joined by wire."""
    topology = radio.topology(np.empty((0, 2)) if nodes.points is None else nodes.points)
    if not serves_bases(scenario, radio):
        return topology
    wired = tuple(np.flatnonzero(radio.bases).tolist())
    leaves = ~np.broadcast_to(radio.routers, len(nodes))
    links = replace(topology.links, wired=wired, leaves=leaves if leaves.any() else None)
    return replace(topology, links=links)


def most_central(nodes: Nodes) -> NodeId:
    """Return the node that is nearest to the middle of all, or without a site the first."""
    points = nodes.points
    return nodes.ids[0 if points is None else distance(points, points.mean(axis=0)).argmin()]


def listed_as_mains(section: NodesSection, nodes: Nodes) -> Bools:
    """Return the nodes that `nodes.mains` names, or as many more as it asks for."""
    given, mains = section.mains or (), nodes.mains
    if isinstance(given, tuple):
        mains[nodes.rows(known_ids(given, "nodes.mains", nodes.ids))] = True
    elif isinstance(given, str):
        mains[:] = True
    elif given > (spare := int((~mains).sum())):
        raise InputError(
            f"nodes.mains = {given}, but only {counted(spare, 'node')} are left on batteries; "
            'lower it, or give "all"'
        )
    elif nodes.points is None:
        mains[np.flatnonzero(~mains)[:given]] = True
    else:
        mains = spread_among(nodes.points, mains, given)
    return mains


def build_timing(sections: ScenarioConfig, ids: tuple[NodeId, ...]) -> NodeTiming:
    """Return the nodes' processing times."""
    timing = sections.timing
    speeds = by_node(timing.speed, "timing.speed", ids, stream(sections.seed, Purpose.SPEEDS))
    random = stream(sections.seed, Purpose.CLOCK_DRIFTS)
    drifts = by_node(sections.faults.clock_drift, "faults.clock_drift", ids, random) / 1e6
    return NodeTiming(timing.processing, speeds, timing.stagger, drifts)


def build_radio(
    scenario: Scenario,
    ids: Sequence[NodeId],
    diagnostics: Diagnostics,
    inputs: Inputs | None = None,
    absent: Sequence[NodeId] = (),
    values: dict[str, PerNode] | None = None,
) -> Radio:
    """Return the radio of the nodes `ids`. Its files may also name held-out and `absent` nodes.

    A planner gives its own `values` for the keys that may differ by node.
    """
    sections, settings = scenario.sections, scenario.sections.radio
    if values is None:
        values = {name: getattr(settings, name) for name in settings.by_node}
        for name, purpose in settings.by_node.items():
            if not isinstance(given := getattr(settings, name), float):
                values[name] = by_node(given, f"radio.{name}", ids, stream(sections.seed, purpose))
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


def walls_as_wkt(radio: Radio, environment: Environment, diagnostics: Diagnostics) -> str | None:
    """Return the radio's walls or else the rooms', and warn if all are outside the site."""
    if (walls := shapely.GeometryCollection(radio.walls or environment.walls)).is_empty:
        return None
    if not walls.intersects(environment.site.outline.convex_hull):
        key = "site.walls" if environment.section.walls else "radio.walls"
        diagnostics.warnings.append(f"{key} is wholly outside the site; check its coordinates")
    return shapely.to_wkt(walls, 3)
