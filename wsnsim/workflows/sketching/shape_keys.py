"""Edited shapes as the ordinary keys of a scenario."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from wsnsim.geometry.site import wkt
from wsnsim.io.geo.features import Feature
from wsnsim.scenario.schema.design import WALLS
from wsnsim.workflows.sketching.shapes import Kind, Shape, is_wall, wall_losses
from wsnsim.workflows.sketching.sketch import EDITED, Edit, Sketch

WALLS_FILE = f"{EDITED}/walls.geojson"
_LISTS: dict[str, tuple[tuple[Kind, ...], str | None]] = {
    "design.mount": (("rack", "mount"), "shape"),
    "design.zones": (("zone",), "area"),
    "design.no_mount": (("barred",), None),
    "field.sources": (("source",), None),
}
"""For each list of a scenario, the kinds of its members, and their key that holds the WKT."""


def store_shapes(
    sketch: Sketch, old: Sequence[Shape], new: Sequence[Shape], written: Mapping[str, Any]
) -> Edit:
    """Return the edit that turns the `old` shapes into the `new`, and leaves all else as `written`.

    A shape that came from a file is then written out, and that file is no longer named.
    """
    keys, files = dict[str, Any](), dict[str, bytes]()
    if not new[0].geometry.equals_exact(old[0].geometry, 0):
        keys |= _outline_keys(new[0].geometry)
    if new[0].keys != old[0].keys:
        keys["site.ceiling"] = new[0].keys["ceiling"]
    if _walls(new) != _walls(old):
        keys, files = _store_walls(sketch, _walls(new), keys)
    keys |= _loss_keys(sketch, old, new)
    for key, (kinds, _) in _LISTS.items():
        before, after = ([it for it in each if it.kind in kinds] for each in (old, new))
        if before != after:
            section, name = key.split(".")
            entries = written.get(section, {}).get(name, [])
            keys[key] = _store_list(key, entries, before, after) or None
    has_wkt = keys.keys() - {"site.ceiling", "field.sources", "radio.wall_loss"}
    if has_wkt and not sketch.scenario.sections.site.crs:
        # Else a short wall could be taken for one in degrees, or the projection could change.
        keys["site.crs"] = sketch.inputs.projection.crs or "metres"
    return Edit(keys, files)


def _outline_keys(outline: shapely.Geometry) -> dict[str, Any]:
    _, _, east, north = outline.bounds
    if min(east, north) > 0 and outline.equals(shapely.box(0, 0, east, north)):
        return {"site.outline": None, "site.width": east, "site.height": north}
    return {"site.width": None, "site.height": None, "site.outline": wkt(outline)}


def _walls(shapes: Sequence[Shape]) -> list[Feature]:
    def retyped(feature: Feature, kind: str | None) -> str | None:
        return feature.type if kind in (None, (feature.type or "wall").casefold()) else kind

    return [
        it.feature._replace(geometry=it.geometry, type=retyped(it.feature, it.keys.get("type")))
        for it in shapes
        if it.feature
    ]


def _loss_keys(sketch: Sketch, old: Sequence[Shape], new: Sequence[Shape]) -> dict[str, Any]:
    """Return `radio.wall_loss` if it must change. It may list only the types that a plan has."""
    old, new = ([it for it in each if it.feature] for each in (old, new))
    if (before := wall_losses(sketch)) is None or old == new:
        return {}
    losses = {kind: before[kind] for it in new if (kind := it.keys["type"]) in before}
    known = {it.keys["type"]: it.keys["loss"] for it in old}
    was = {id(it.feature): it.keys["type"] for it in old}
    for wall in new:
        # A wall that takes the type of others takes their loss. With a new type it keeps its own.
        kind, loss = wall.keys["type"], wall.keys["loss"]
        if kind not in known or (loss != known[kind] and was.get(id(wall.feature)) == kind):
            losses[kind] = loss
    if losses == before or not (new or _rest_of_plan(sketch)):
        return {}
    return {"radio.wall_loss": losses["wall"] if [*losses] == ["wall"] else losses}


def _rest_of_plan(sketch: Sketch) -> list[Feature]:
    """Return what the file of the walls holds besides, such as rooms."""
    inputs = sketch.inputs
    rest = [it for it in inputs.floor_plan if not is_wall(sketch, it)]
    if inputs.floor_plan:
        last = next(k for k, it in enumerate(inputs.features) if it is inputs.floor_plan[-1])
        # What lay on other layers would count as walls in a file that has none.
        rest += [
            it._replace(type="other", properties={"kind": it.type} | it.properties)
            for it in inputs.features[last + 1 :]
        ]
    return rest


def _store_walls(sketch: Sketch, walls: list[Feature], keys: dict[str, Any]) -> Edit:
    """Store plain lines as WKT, and a floor plan as GeoJSON, with its rooms and their names."""
    sections, inputs = sketch.scenario.sections, sketch.inputs
    key = "radio.walls" if sections.radio.floor_plan and not sections.site.walls else "site.walls"
    rest = _rest_of_plan(sketch)
    outline, plan_file = map(sketch.scenario.file, ("site.outline", key))
    if (
        outline and outline == plan_file
    ):  # whose old walls and rooms would be read beside the copy's
        keys = _outline_keys(sketch.environment.site.outline) | keys
    if not (walls or rest):
        return Edit(keys | {key: None}, {})
    if not rest and not any(it.type or it.properties for it in walls):
        shapes = [it.geometry for it in walls]
        are_lines = all(isinstance(each, shapely.LineString) for each in shapes)
        whole = (shapely.MultiLineString if are_lines else shapely.GeometryCollection)(shapes)
        return Edit(keys | {key: wkt(whole)}, {})
    features = [
        {
            "type": "Feature",
            "properties": {k: _as_json(v) for k, v in it.properties.items()} | {"type": it.type},
            "geometry": shapely.geometry.mapping(it.geometry),
        }
        for it in walls + rest
        if it.geometry
    ]
    plan: dict[str, Any] = {"type": "FeatureCollection", "features": features}
    if crs := inputs.projection.crs:
        plan["crs"] = {"type": "name", "properties": {"name": crs}}
    return Edit(keys | {key: WALLS_FILE}, {WALLS_FILE: json.dumps(plan, default=str).encode()})


def _as_json(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _store_list(key: str, entries: Any, old: list[Shape], new: list[Shape]) -> list[Any]:
    """Return a list in which only the members of changed shapes differ."""
    members = dict(enumerate(entries if isinstance(entries, list) else [entries]))
    before, after = ({it.index: it for it in each} for each in (old, new))
    for index, shape in before.items():
        assert index is not None
        if index not in after:
            del members[index]
        elif after[index] is not shape:
            is_moved = not after[index].geometry.equals_exact(shape.geometry, 0)
            members[index] = _member(key, after[index], members[index], is_moved)
    added = [_member(key, shape, {}, True) for shape in new if shape.index is None]
    # A first mount would otherwise be the only place for new nodes.
    return [*members.values(), *[WALLS] * (key == "design.mount" and not entries), *added]


def _member(key: str, shape: Shape, written: Any, is_moved: bool) -> Any:
    if shape.kind == "barred":
        return wkt(shape.geometry)
    holder = _LISTS[key][1]
    member = {holder: written} if isinstance(written, str) else dict(written)
    if is_moved and holder:
        member[holder] = wkt(shape.geometry)
    elif is_moved:
        member |= {"x": shape.geometry.x, "y": shape.geometry.y}
    member |= {name: it for name, it in shape.keys.items() if name not in ("type", "loss")}
    return {name: value for name, value in member.items() if value is not None}
