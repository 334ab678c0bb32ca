"""A scenario's nodes as a table that can be edited, and stored as a positions file."""

import functools
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.settings import ById, known_ids
from wsnsim.geometry.nodes import PINNED, Nodes, unused_ids
from wsnsim.geometry.projection import DEGREES, DefaultCrs
from wsnsim.io.geo.coordinates import axis_of
from wsnsim.io.geo.positions import read_positions
from wsnsim.io.ids import as_ids, unmarked
from wsnsim.results.plan import Plan
from wsnsim.results.runs.folder import SCENARIO
from wsnsim.results.storage.csv import to_csv
from wsnsim.scenario.build.deployment import laid_out_nodes
from wsnsim.scenario.build.inputs import lists_its_nodes
from wsnsim.scenario.build.nodes import listed_as_mains, most_central, needs_base
from wsnsim.scenario.schema.config import scenario_errors
from wsnsim.scenario.schema.faults import EPISODE_KEYS
from wsnsim.workflows.planning.build.inventory import keys_by_node
from wsnsim.workflows.sketching.sketch import EDITED, Edit, Sketch

NODES_FILE = f"{EDITED}/nodes.csv"
SENSING_BASE = "sensor and base"
ROLES = ("sensor", "relay", "base", SENSING_BASE)
MOST_NODES = 2_000
_LAYOUT_KEYS = "count", "ids", "layout", "heights", "connect_range"
_OWN_COLUMNS = {"id", "x", "y", "z", "role", "power", "name", PINNED}


def read_nodes(sketch: Sketch) -> Nodes:
    """Return the nodes that `design` would evaluate, with one of `ROLES` each, and their pins.

    A node is pinned if a plan would keep it, as it does a listed one and a base at a stated point.
    """
    scenario, inputs, sections = sketch.scenario, sketch.inputs, sketch.scenario.sections
    if (count := len(inputs.nodes or ()) or sections.nodes.count or 0) > MOST_NODES:
        raise InputError(
            f"{count:,} nodes are too many to edit by hand; use {MOST_NODES:,} at most, or edit "
            "nodes.file in a spreadsheet"
        )
    if nodes := inputs.nodes:
        pinned = nodes.values.get(PINNED, np.full(len(nodes), not lists_its_nodes(scenario)))
        nodes = replace(nodes, values=_other_columns(sketch, nodes) | {PINNED: pinned > 0})
    else:
        nodes = laid_out_nodes(scenario, inputs)
        nodes = nodes.with_values(**{PINNED: np.zeros(len(nodes), bool)})
    with scenario_errors(scenario.origin):
        base = sections.design.base
        named = [base] if isinstance(base, int | str) else sections.nodes.bases
        bases = [] if len(inputs.base_point) else known_ids(named, "nodes.base", nodes.ids)
        nodes = _with_bases(nodes, bases)
        if inputs.nodes:
            nodes = nodes.with_mains(listed_as_mains(sections.nodes, nodes))
    for point in inputs.base_point:
        nodes = add_node(nodes, point, "base", pinned=True)
    return with_a_base(sketch, nodes)


def with_a_base(sketch: Sketch, nodes: Nodes) -> Nodes:
    """Make the most central node the base, as a run does, if one is needed and there is none."""
    if needs_base(sketch.scenario) and not is_base(nodes).any():
        return _with_bases(nodes, [most_central(nodes)])
    return nodes


def is_base(nodes: Nodes) -> np.ndarray:
    """Say which of these nodes are bases, whether they sense or not."""
    return nodes.has_role("base") | nodes.has_role(SENSING_BASE)


def stored_roles(nodes: Nodes) -> tuple[str, ...]:
    """Return the roles that a positions file has. A base that senses is a sensor there."""
    return tuple("sensor" if role == SENSING_BASE else role for role in nodes.all_roles)


def add_node(nodes: Nodes, point: Sequence[float], role: str, *, pinned: bool = False) -> Nodes:
    """Return the nodes and one more, whose id is the next number."""
    ids = unused_ids(nodes.ids, 1)
    values = {k: np.full(1, np.nan) for k in nodes.values} | {PINNED: np.array([pinned])}
    joined = nodes.join(Nodes(ids, np.array([point], np.float64), (role,), values))
    return replace(joined, ids=as_ids(joined.ids)).with_mains(is_base(joined))


def change_node(nodes: Nodes, name: NodeId, **changes: Any) -> Nodes:
    """Return the nodes with another `point`, `role`, `power`, `label` or `pinned` for one."""
    row = nodes.row(name)

    def column(old: Any, key: str) -> list[Any]:
        return [*old[:row], changes.get(key, old[row]), *old[row + 1 :]]

    values = {**nodes.values, PINNED: np.array(column(nodes.values[PINNED], "pinned"), bool)}
    for key in filter(axis_of, values if "point" in changes else ()):  # which are no longer true
        values[key] = np.where(np.arange(len(nodes)) == row, None, values[key])  # type: ignore[call-overload]
    changed = Nodes(
        nodes.ids,
        np.array(column(nodes.positions, "point"), np.float64),
        tuple(column(nodes.all_roles, "role")),
        values,
        tuple(column(nodes.all_power, "power")),
        names if any(names := tuple(column(nodes.all_names, "label"))) else None,
    )
    return changed.with_mains(is_base(changed))


def remove_nodes(sketch: Sketch, nodes: Nodes, names: Collection[NodeId]) -> Nodes:
    """Return the nodes without some. Refuse if the scenario cannot do without them."""
    kept = nodes.take([each not in names for each in nodes.ids])
    if not kept:
        raise InputError("a site needs at least one node; place or pin another first")
    for name in names:
        for key in _keys_that_name(str(name), sketch.scenario.given):
            raise InputError(f"node {name} is named in {key}; take it out there first, in Settings")
    return kept


def onto_site(sketch: Sketch, point: Sequence[float]) -> tuple[float, ...]:
    """Return a point that is just outside the site as the nearest on its edge, as for a wall."""
    outline, given = sketch.environment.site.outline, shapely.Point(point[:2])
    if not 0 < outline.distance(given) < sketch.extent / 25:
        return tuple(point)
    edge = np.array(shapely.shortest_line(outline, given).coords[0])
    # Rounding could leave a point of a slanted edge outside, so a millimetre inside is tried too.
    inward = (edge - point[:2]) / outline.distance(given)
    tries = (edge + np.outer([0, 1e-3, 1e-2], inward)).round(4)
    return (*tries[shapely.intersects_xy(outline, *tries.T).argmax()].tolist(), *point[2:])


def require_on_site(sketch: Sketch, point: Sequence[float]) -> None:
    """Refuse a point at which no node can be."""
    ceiling = sketch.scenario.sections.site.ceiling
    if not sketch.environment.site.covers(np.array([point]))[0]:
        x, y = point[:2]
        raise InputError(f"({x:.10g}, {y:.10g}) is outside the site; choose a point inside it")
    if ceiling and not 0 <= point[2] <= ceiling:
        raise InputError(f"a height of {point[2]:g} m is not in the site; use 0 to {ceiling:g} m")


def store_nodes(sketch: Sketch, nodes: Nodes) -> Edit:
    """Return the edit that gives a scenario these nodes, in a positions file of its own."""
    if sketch.inputs.replay:
        raise InputError(
            "these nodes replay a log, so they stay where it was recorded; to try other places, "
            "calibrate a model from the log, and use it as prior.file"
        )
    level, given = sketch.inputs.level, sketch.scenario.sections.nodes
    axes = dict(zip("xyz", nodes.positions.T + 0.0, strict=False))
    axes |= {} if level is None else {"z": level}
    columns = {**axes, "role": stored_roles(nodes), "power": nodes.all_power}
    columns |= {"name": nodes.names} if nodes.names else {}
    if sketch.inputs.projection.crs:
        degrees = sketch.inputs.projection.unproject(nodes.positions[:, :2], DEGREES).round(8)
        columns |= {"longitude": degrees[:, 0], "latitude": degrees[:, 1]}
    columns |= {**nodes.values, PINNED: nodes.values[PINNED].astype(int)}
    table = pd.DataFrame(columns, pd.Index(nodes.ids, name="id"))
    bases = list(nodes.take(nodes.has_role(SENSING_BASE)).ids)
    keys: dict[str, Any] = {f"nodes.{key}": None for key in _LAYOUT_KEYS}
    keys |= {"nodes.file": NODES_FILE, "nodes.base": bases[0] if len(bases) == 1 else bases or None}
    # Without these, a site of a few metres could be taken for one of a few degrees.
    keys |= {"nodes.columns": {"id": "id", "x": "x", "y": "y"}, "design.base": None}
    if not (given.mains == "all" and nodes.mains.all()):
        keys["nodes.mains"] = None
    if sketch.scenario.sections.radio.predicts_links:  # a split is shown, and must not be refused
        keys["nodes.connected"] = None
    return Edit(
        keys | _own_settings(sketch, nodes) | sketch.frame_keys(), {NODES_FILE: to_csv(table)}
    )


def adopt_plan(sketch: Sketch, plan: Plan) -> Edit:
    """Return the edit that gives a scenario a plan's nodes, and the settings that it chose.

    The nodes that it kept stay pinned. Faults lose the nodes that it does not have.
    """
    table, axes = plan.nodes, [axis for axis in "xyz" if axis in plan.data.dims]
    words = {k: tuple(table[k]) if k in table else None for k in ("role", "power", "name")}
    values = {PINNED: ~table.index.isin(plan.summary["new_nodes"])}
    if listed := sketch.inputs.nodes:
        kept = pd.DataFrame(_other_columns(sketch, listed), [*listed.ids]).reindex(table.index)
        values = {str(k): np.where(values[PINNED], kept[k], np.nan) for k in kept} | values
    points = table[axes].to_numpy(np.float64)
    nodes = Nodes(tuple(table.index), points, words["role"], values, words["power"], words["name"])
    bases = plan.summary["bases"]
    edit = store_nodes(sketch, _with_bases(nodes, [name for name in bases if name in nodes]))
    keys = _chosen_settings(plan) | _faults_among(sketch, {*map(str, nodes.ids)})
    return edit._replace(keys=edit.keys | keys)


def _chosen_settings(plan: Plan) -> dict[str, Any]:
    """Return them as the plan's scenario has them, where a period comes with its spread."""
    stated = tomllib.loads(plan.scenario_files[SCENARIO].decode())
    keys = plan.summary.get("settings") or {}
    return {key: functools.reduce(dict.get, key.split("."), stated) for key in keys}  # type: ignore[arg-type]


def _faults_among(sketch: Sketch, ids: set[str]) -> dict[str, Any]:
    """Return the lists of episodes that name other nodes than these, without those nodes."""
    changes = {}
    for key in EPISODE_KEYS:
        stated = sketch.scenario.given.get("faults", {}).get(key.partition(".")[2], [])
        episodes = stated if isinstance(stated, list) else [stated]
        kept = [
            each | {"nodes": [name for name in each["nodes"] if str(name) in ids]}
            if isinstance(each.get("nodes"), list)
            else each
            for each in episodes
        ]
        if kept != episodes:
            changes[key] = [each for each in kept if each.get("nodes", True)] or None
    return changes


def _other_columns(sketch: Sketch, nodes: Nodes) -> dict[str, Any]:
    """Return the columns of the nodes' file that wsnsim does not write itself, as written."""
    file, columns = sketch.scenario.file("nodes.file"), dict[str, Any]()
    if not file or sketch.inputs.replay:
        return columns
    crs, stated = sketch.inputs.projection.crs, sketch.scenario.sections.nodes.columns
    default: DefaultCrs = "guess" if crs else "metres"
    reading = read_positions(file, stated, prefer_degrees=bool(crs), default_crs=default)
    used = {"role": reading.nodes.roles, "power": reading.nodes.power, PINNED: True}
    for number, (heading, cells) in enumerate(reading.others, 1):
        is_name = reading.nodes.names == tuple(map(unmarked, cells)) or (
            reading.nodes.names and heading.lower() == "name"
        )
        if not (is_name or used.get(heading.lower()) or (crs and axis_of(heading))):
            is_free = heading and heading.lower() not in _OWN_COLUMNS and heading not in columns
            numbers = nodes.values.get(heading, np.full(len(cells), np.nan))
            column = np.array([*map(_as_written, cells, numbers.tolist())], object)
            columns[heading if is_free else f"given {heading} {number}"] = column
    return columns


def _as_written(cell: str, number: float) -> str | float:
    """Keep the digits of a serial number. One with a sign or a decimal comma must be a number."""
    return cell if np.isnan(number) or cell.replace(".", "", 1).isdecimal() else number


def _own_settings(sketch: Sketch, nodes: Nodes) -> dict[str, Any]:
    """Return the keys by which each node keeps its own settings, though others come and go."""
    sections, keys, names = sketch.scenario.sections, dict[str, Any](), [*map(str, nodes.ids)]
    for key, (_, worst_case) in keys_by_node(sections).items():
        if isinstance(setting := sections.value(key), tuple):
            before = [*map(str, (sketch.inputs.nodes or read_nodes(sketch)).ids)][: len(setting)]
            if before == names:
                continue
            own, default = dict(zip(before, setting, strict=False)), None
        elif isinstance(setting, ById):
            own, default = dict(setting.nodes), setting.default
            if own.keys() <= {*names} and (default is not None or len(own) == len(names)):
                continue
        else:
            continue
        default = worst_case([*own.values()]) if default is None else default
        kept = {name: own[name] for name in names if name in own}
        keys[key] = {"default": default, "nodes": kept} if kept else default
    return keys


def _with_bases(nodes: Nodes, bases: Sequence[NodeId]) -> Nodes:
    promoted = {"sensor": SENSING_BASE, "relay": "base", "base": "base"}
    pairs = zip(nodes.ids, nodes.all_roles, strict=True)
    nodes = replace(nodes, roles=tuple(promoted[it] if k in bases else it for k, it in pairs))
    return nodes.with_mains(is_base(nodes))


def _keys_that_name(name: str, keys: Any, path: str = "") -> Iterator[str]:
    """Yield the keys whose lists of nodes have this one."""
    if isinstance(keys, list):
        for index, member in enumerate(keys):
            yield from _keys_that_name(name, member, f"{path}[{index}]")
    elif isinstance(keys, Mapping):
        for key, member in keys.items():
            inner = f"{path}.{key}" if path else key
            if path and key in ("nodes", "senders") and isinstance(member, list):
                yield from [inner] * (name in map(str, member))
            else:
                yield from _keys_that_name(name, member, inner)
