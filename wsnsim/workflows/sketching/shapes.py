"""A site's outline, walls, racks, sources and areas as one list of shapes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal, Self

import numpy as np
import shapely

from wsnsim._core.errors import InputError
from wsnsim._core.format import round_number
from wsnsim.field.truth import GmrfField
from wsnsim.io.geo.features import Feature, is_wkt
from wsnsim.scenario.schema.config import scenario_errors
from wsnsim.scenario.spaces import barriers_among
from wsnsim.workflows.planning.build.places import read_areas, read_mount
from wsnsim.workflows.sketching.sketch import Sketch

Kind = Literal["outline", "wall", "rack", "mount", "source", "zone", "barred"]
Paths = list[list[list[float]]]
"""The corners of each line or ring of a shape. A ring does not repeat its first."""

WALL_TYPES = ("wall", "concrete wall", "brick wall", "partition", "glass", "door", "rack")
"""Those that are offered for a wall. A floor plan may have any others."""
_CONTRAST = 8.0
"""The degrees by which a new source is warmer or colder than the field."""


@dataclass(frozen=True, eq=False)
class Shape:
    """One thing on a site. A rack is a wall for the radio, and a named mount along that wall."""

    kind: Kind
    geometry: shapely.Geometry
    keys: Mapping[str, Any] = field(default_factory=dict)
    """Its name and numbers, as the scenario has them. A wall has a `type` and a `loss` in dB, if
    the radio takes those."""
    index: int | None = None
    """Its place in the scenario's list of mounts, zones, barred areas or sources."""
    feature: Feature | None = None
    """For a wall, its type and properties in the floor plan."""

    @property
    def is_closed(self) -> bool:
        return bool(shapely.get_dimensions(self.geometry) == 2)

    @property
    def paths(self) -> Paths:
        parts = shapely.get_parts(self.geometry)
        if self.is_closed:
            return [shapely.get_coordinates(it)[:-1].tolist() for it in shapely.get_rings(parts)]
        return [shapely.get_coordinates(part).tolist() for part in parts]

    def with_paths(self, paths: Paths) -> Self:
        """Return the shape with other corners, or refuse those that make no such shape."""
        return replace(self, geometry=_geometry(paths, self.is_closed))

    def with_keys(self, **keys: Any) -> Self:
        """Return the shape with another name or numbers. None removes one."""
        return replace(self, keys={**self.keys, **keys})

    def shifted(self, step: Sequence[float]) -> Self:
        """Return the shape so many metres further east and north."""
        return replace(
            self, geometry=shapely.transform(self.geometry, lambda xy: (xy + step).round(6))
        )


def read_shapes(sketch: Sketch) -> list[Shape]:
    """Return all that can be edited, in metres, with the outline first."""
    scenario, outline = sketch.scenario, sketch.environment.site.outline
    shapes = [Shape("outline", outline, {"ceiling": scenario.sections.site.ceiling})]
    walls = [
        Shape("wall", part, _wall_keys(sketch, feature.type), feature=feature)
        for feature in sketch.inputs.floor_plan
        if is_wall(sketch, feature)
        for part in shapely.get_parts(shapely.get_parts(feature.geometry))
    ]
    with scenario_errors(scenario.origin):
        for index, keys in enumerate(scenario.sections.design.mount):
            found = read_mount(keys.shape, sketch.inputs, outline) if is_wkt(keys.shape) else []
            if len(found) == 1:
                mount = Shape("mount", found[0].geometry, {"name": keys.name}, index)
                along = [k for k, it in enumerate(walls) if it.geometry.equals(mount.geometry)]
                if along:
                    wall = walls.pop(along[0])
                    mount = replace(mount, kind="rack", feature=wall.feature).with_keys(**wall.keys)
                shapes.append(mount)
        shapes += [*walls, *_read_areas(sketch)]
    for index, source in enumerate(scenario.given.get("field", {}).get("sources", ())):
        numbers = {key: value for key, value in source.items() if key not in ("x", "y")}
        shapes.append(Shape("source", shapely.Point(source["x"], source["y"]), numbers, index))
    return shapes


def fixed_mounts(sketch: Sketch) -> shapely.Geometry:
    """Return the mounts that files give, which are shown and cannot be edited."""
    files, outline = sketch.scenario.files.get("design.mount", ()), sketch.environment.site.outline
    found = (it.geometry for file in files for it in read_mount(file, sketch.inputs, outline))
    return shapely.GeometryCollection(list(found))


def is_wall(sketch: Sketch, feature: Feature) -> bool:
    """Say whether a feature of the floor plan divides rooms or weakens signals."""
    losses = getattr(sketch.scenario.sections.radio, "wall_loss", None) or ()
    has_loss = (feature.type or "").casefold() in map(str.casefold, losses)
    return has_loss or bool(barriers_among([feature]))


def wall_losses(sketch: Sketch) -> dict[str, float] | None:
    """Return the dB of each type of wall, or None if the radio has none or takes a survey's."""
    radio: Any = sketch.scenario.sections.radio
    if not hasattr(radio, "wall_loss") or (radio.survey and radio.wall_loss is None):
        return None
    given = {"wall": radio.default_wall_loss} if radio.wall_loss is None else radio.wall_loss
    return {kind.casefold(): loss for kind, loss in given.items()}


def is_warm(sketch: Sketch, source: Shape) -> bool:
    """Say whether a source warms the field, as a heater does and a door to the cold does not."""
    return bool(source.keys["peak"] > getattr(sketch.scenario.sections.field, "mean", 0))


def new_shape(sketch: Sketch, shapes: Sequence[Shape], tool: str, points: list[Any]) -> Shape:
    """Return a shape to go with `shapes`. The `tool` is a `Kind`, or "heater" or "door"."""
    geometry = _geometry([points], closed=tool in ("outline", "zone", "barred"))
    if tool == "outline":
        return replace(shapes[0], geometry=geometry)
    if tool in ("heater", "door"):
        return Shape("source", geometry, _new_source(sketch, is_door=tool == "door"))
    if tool in ("zone", "barred"):
        return (
            Shape("zone", geometry, {"weight": 3.0})
            if tool == "zone"
            else Shape("barred", geometry)
        )
    alike = [it for it in shapes if it.kind == tool] or shapes
    types = Counter(it.feature.type for it in alike if it.feature)
    usual = next((kind for kind, _ in types.most_common() if "door" not in (kind or "")), None)
    first_loss = (
        0 if usual in types else getattr(sketch.scenario.sections.radio, "default_wall_loss", 0)
    )
    keys = _wall_keys(sketch, usual, first_loss)
    wall = Shape("wall", geometry, keys, feature=Feature(geometry, usual))
    return wall if tool == "wall" else replace(wall, kind="rack").with_keys(name=_new_name(shapes))


def copy_shape(sketch: Sketch, shapes: Sequence[Shape], shape: Shape) -> Shape:
    """Return a copy beside a shape. That of the last in a row of like shapes continues the row."""
    if shape.kind == "outline":
        raise InputError("a site has one outline; choose another shape to copy")
    corner, size = np.array(shape.geometry.bounds[:2]), np.ptp(np.vstack(shape.paths), axis=0)
    steps = [corner - it.geometry.bounds[:2] for it in shapes if it.kind == shape.kind]

    def is_taken(step: Any) -> bool:
        moved = shape.shifted(step).geometry
        return any(moved.equals_exact(it.geometry, 1e-5) for it in shapes)

    across = np.eye(2)[size.argmin()] * (size.min() + round_number(sketch.extent / 30))
    nearest = sorted((it for it in steps if it.any() and is_taken(-it)), key=np.linalg.norm)[:1]
    copy = shape.shifted(next((it for it in nearest if not is_taken(it)), across))
    named = {"name": _new_name(shapes, shape.kind.capitalize())} if "name" in shape.keys else {}
    return replace(copy, index=None).with_keys(**named)


def _new_name(shapes: Sequence[Shape], noun: str = "Rack") -> str:
    taken = {each.keys.get("name") for each in shapes}
    return next(it for k in range(1, len(shapes) + 1) if (it := f"{noun} {k}") not in taken)


def _wall_keys(sketch: Sketch, kind: str | None, unlisted: float = 0.0) -> dict[str, Any]:
    losses, kind = wall_losses(sketch), (kind or "wall").casefold()
    return {} if losses is None else {"type": kind, "loss": losses.get(kind, unlisted)}


def _geometry(paths: Paths, closed: bool) -> shapely.Geometry:
    if not closed:
        parts = [shapely.LineString(it) if len(it) > 1 else shapely.Point(it) for it in paths]
        if any(len(it) > 1 and not part.length for it, part in zip(paths, parts, strict=True)):
            raise InputError("a line needs two different points; move one of them")
        return parts[0] if len(parts) == 1 else shapely.union_all(parts)
    rings = [shapely.Polygon(path) for path in paths if len(path) > 2]
    if len(rings) < len(paths) or not shapely.is_valid(rings).all():
        raise InputError("an area needs three corners or more, and edges that do not cross")
    # One ring keeps the order of its corners. Of several, one inside another is a hole.
    return reduce(shapely.symmetric_difference, rings)


def _read_areas(sketch: Sketch) -> Iterator[Shape]:
    read = sketch.scenario, sketch.inputs, sketch.environment.site.outline
    for index, area in enumerate(read_areas("zones", *read)):
        weight = sketch.scenario.sections.design.zones[index].weight
        yield Shape("zone", area, {"weight": weight}, index)
    for index, area in enumerate(read_areas("no_mount", *read)):
        yield Shape("barred", area, index=index)


def _new_source(sketch: Sketch, *, is_door: bool) -> dict[str, Any]:
    if not isinstance(truth := sketch.scenario.sections.field, GmrfField):
        raise InputError('a field from a file has no heat sources; set field.kind = "gmrf"')
    reach = max(sketch.extent / 8, 2 * sketch.environment.site.cell)
    keys = {"peak": truth.mean + _CONTRAST * (-1 if is_door else 1)}
    keys["slope"] = round_number(_CONTRAST / reach / 2)
    return keys | ({"on": "08:00", "off": "08:30", "period": "1 day"} if is_door else {})
