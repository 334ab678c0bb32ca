"""Names the nodes, and puts them in the site."""

from collections.abc import Iterable
from itertools import islice

from wsnsim._core.arrays import Floats, NodeId, frozen
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed, round_up
from wsnsim._core.settings import known_ids
from wsnsim._core.streams import Purpose, stream
from wsnsim.geometry.distance import distance
from wsnsim.geometry.layouts import LAYOUTS, REGULAR
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.site import Site
from wsnsim.io.ids import as_ids, is_plain
from wsnsim.radio.base import Radio
from wsnsim.radio.propagation.neighbours import joining_range, links_within
from wsnsim.scenario.build.resources import require_few_links
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.nodes import NodesSection

_DEFAULT_COUNT = 100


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

    Return their positions, and the section with nothing left to work out.
    """
    section, key = sections.nodes, "nodes.connect_range"
    reach = section.connect_range
    if reach is None:
        key, reach = "radio.range", radio.common_range
    require_few_links(radio, site, count, nodes.positions if nodes else None)
    if nodes is None:
        layout = section.layout or "random"
        used = {"count": None if section.ids else count, "layout": layout}
        section = section.model_copy(update=used)
        random = stream(sections.seed, Purpose.LAYOUT)
        tries = 1 if layout in REGULAR else max(3, min(2_000, 1_000_000 // count))
        layouts = (LAYOUTS[layout](site, count, random) for _ in range(tries))
    else:
        require_inside(site, nodes, "nodes.file", "node", fitted=sections.field.kind != "raster")
        tries, layouts = 1, (nodes.positions for _ in range(1))
    if not section.connected or (reach is None and not sections.radio.predicts_links):
        return frozen(next(layouts)), section
    if reach is None:
        tries = min(tries, 30 if radio.walls else 300)
        return _connected(islice(layouts, tries), radio), section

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


def _connected(layouts: Iterable[Floats], radio: Radio) -> Floats:
    """Return the first layout that is connected under the radio's own links."""
    for positions in layouts:
        if not (fault := radio.split_warning(radio.topology(positions), positions)):
            return frozen(positions)
    raise InputError(f"nodes.connected = true, but {fault}, or set nodes.connected = false")


def require_inside(site: Site, nodes: Nodes, key: str, noun: str, *, fitted: bool = True) -> None:
    """Refuse the points of the file at `key` if any is off the site, which may be `fitted`."""
    if outside := nodes.take(~site.covers(points := nodes.positions)):
        names, (x, y) = outside.ids, outside.positions[0]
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


def base_of(section: NodesSection, nodes: Nodes) -> NodeId:
    """Return the base station: the one named, or with that role, or else the most central node."""
    ids, positions, bases = nodes.ids, nodes.points, nodes.take(nodes.has_role("base")).ids
    if section.base is not None:
        return known_ids([section.base], "nodes.base", ids)[0]
    if len(bases) > 1:
        raise InputError(
            f"nodes.file has the base stations {listed(bases)}; name one as nodes.base"
        )
    if bases or positions is None:
        return (bases or ids)[0]
    return ids[distance(positions, positions.mean(axis=0)).argmin()]
