"""Builds the site, and puts the nodes in it."""

import numpy as np
import shapely

from wsnsim.base.arrays import Floats, NodeId, frozen
from wsnsim.base.errors import InputError, blaming
from wsnsim.base.streams import Purpose, stream
from wsnsim.base.wording import as_typed, counted, listed, round_up
from wsnsim.formats.degrees import DEGREES
from wsnsim.formats.ids import as_ids, is_plain
from wsnsim.formats.outline import read_outline
from wsnsim.formats.positions import Positions, read_positions
from wsnsim.radio.links import joining_range, links_within
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.sections import NodesSection, SiteSection
from wsnsim.scenario.stage import DEFAULT_COUNT
from wsnsim.world.layouts import LAYOUTS, REGULAR
from wsnsim.world.site import Site, default_cell, outline_around, require_valid

_DEFAULT_SIDE = 20.0


def listed_nodes(scenario: Scenario) -> Positions | None:
    """Return the nodes of `nodes.file`, if there is one."""
    if file := scenario.files.get("nodes.file"):
        with blaming(f"nodes.file = {file.path}"):
            nodes = read_positions(file)
            _require_metres(nodes.crs)
            return nodes
    return None


def build_site(scenario: Scenario, nodes: Positions | None) -> tuple[Site, SiteSection]:
    """Return the site, and its section with nothing left to work out."""
    section = scenario.sections.site
    if section.outline is not None:
        file = scenario.files.get("site.outline")
        with blaming(f"site.outline = {file.path if file else as_typed(section.outline)}"):
            plan = read_outline(file or section.outline)
            _require_metres(plan.crs)
            outline = plan.shape
            require_valid(outline)
    elif section.width is None and nodes is not None:
        cell = section.cell or max(1.0, default_cell(*np.ptp(nodes.points, axis=0)))
        section = SiteSection(outline=wkt(outline_around(nodes.points, cell)), cell=cell)
        outline = shapely.from_wkt(section.outline)  # rounded as the stored scenario will have it
    else:
        width, height = section.width or _DEFAULT_SIDE, section.height or _DEFAULT_SIDE
        outline = shapely.box(0, 0, width, height)
        section = SiteSection(width=width, height=height, cell=section.cell)
    west, south, east, north = outline.bounds
    cell = section.cell or default_cell(east - west, north - south)
    return Site(outline, cell), section.model_copy(update={"cell": cell})


def wkt(outline: shapely.Geometry) -> str:
    """Return an outline as WKT, with all the digits that it gives."""
    return shapely.to_wkt(outline, rounding_precision=-1)


def node_ids(section: NodesSection, given: tuple[NodeId, ...] | None) -> tuple[NodeId, ...]:
    """Return the ids that a file or a model has `given`, or else those of the section."""
    named = as_ids(section.ids) if section.ids else None
    if named and (len(set(named)) < len(named) or not all(map(is_plain, named))):
        raise InputError(
            "nodes.ids has a name twice, or an unprintable one; give each node its own"
        )
    if named and given and (strays := set(named) ^ set(given)):
        raise InputError(
            "nodes.ids, or the graph, and the file or model differ in the nodes "
            f"{listed(sorted(strays, key=str))}; make them agree"
        )
    ids = given or named or tuple(range(section.count or DEFAULT_COUNT))
    if section.count not in (None, len(ids)):
        raise InputError(
            f"nodes.count = {section.count}, but there are {len(ids):,} nodes; remove it"
        )
    return ids


def place_nodes(
    scenario: Scenario, site: Site, nodes: Positions | None, count: int
) -> tuple[Floats, NodesSection]:
    """Take the listed nodes or lay some out, in one piece if the scenario insists.

    Return their positions, and the section with nothing left to work out.
    """
    section, key = scenario.sections.nodes, "nodes.connect_range"
    reach = section.connect_range
    if reach is None:
        key, reach = "radio.range", getattr(scenario.sections.radio, "range", None)
    if nodes is None:
        layout = section.layout or "random"
        section = section.model_copy(
            update={"count": None if section.ids else count, "layout": layout}
        )
        random = stream(scenario.sections.seed, Purpose.LAYOUT)
        tries = 1 if layout in REGULAR else max(3, min(2_000, 1_000_000 // count))
        drafts = (LAYOUTS[layout](site, count, random) for _ in range(tries))
    else:
        _require_inside(site, nodes)
        tries, drafts = 1, (nodes.points for _ in range(1))
    if not section.connected or reach is None:
        return frozen(next(drafts)), section

    first_drafts: list[Floats] = []
    for positions in drafts:
        if links_within(positions, reach, key).components == 1:
            return frozen(positions), section.model_copy(update={"connect_range": reach})
        if len(first_drafts) * count < 10_000:
            first_drafts.append(positions)
    enough = round_up(min(map(joining_range, first_drafts)))
    failure = "the nodes are not" if tries == 1 else f"none of {counted(tries, 'layout')} was"
    raise InputError(
        f"nodes.connected = true, but {failure} connected at {key} = {reach:g} m; "
        f"{enough:g} m would do, or add nodes, or set nodes.connected = false"
    )


def _require_metres(crs: str | None) -> None:
    if crs == DEGREES:
        raise InputError("its coordinates are longitude and latitude; project them to metres")


def _require_inside(site: Site, nodes: Positions) -> None:
    outside = np.flatnonzero(~site.covers(nodes.points))
    if len(outside):
        names = [nodes.ids[k] for k in outside]
        x, y = nodes.points[outside[0]]
        (west, south), (east, north) = nodes.points.min(axis=0), nodes.points.max(axis=0)
        raise InputError(
            f"nodes.file has {counted(len(names), 'node')} outside the site or in a hole "
            f"({listed(names, 5)}), the first at ({x:.10g}, {y:.10g}); move them, or give a site "
            f"that holds x from {west:.10g} to {east:.10g} and y from {south:.10g} to "
            f"{north:.10g}, or leave the site out to have one fitted"
        )
