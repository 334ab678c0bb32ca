"""Where a scenario lets new nodes go: its mounts and heights, less the spaces that are barred."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted, listed
from wsnsim.geometry.distance import distance
from wsnsim.geometry.heights import as_layers, usual_height
from wsnsim.geometry.site import Outline
from wsnsim.io.geo.features import Feature, is_wkt
from wsnsim.io.geo.outline import MOUNTS, read_area, read_plan, suggest_metres
from wsnsim.io.text import InputFile
from wsnsim.placement.constraints import LEAST_CLEARANCE, Constraints, Layout
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.mounts import HALF_A_WALL, WALL, Mount, places_on
from wsnsim.scenario.build.environment import Environment
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.design import WALLS, DesignSection
from wsnsim.scenario.spaces import barred_space, is_opening, name_of

_PLACES, _PLACES_FOR_A_SENSOR = 1_500, 4
"""The most places on mounts, unless so many sensors are wanted that they need more."""
_NO_PLACE = (
    "design.mount has no place for a node, as all of it is outside the site, in a wall or barred; "
    "check its coordinates, design.no_mount and design.allow"
)
_OPENINGS = "door", "window", "glass"


def barred_spaces(keys: DesignSection, inputs: Inputs) -> list[tuple[str, Outline]]:
    """Return the kind and the shape of each space of the floor plan that gets no new node."""
    if keys.allow is True:
        return []
    found = {feature.geometry: barred_space(feature) for feature in inputs.features}
    return [
        (space, shapely.make_valid(shape).buffer(0))
        for shape, space in found.items()
        if space and space not in (keys.allow or ())
    ]


def note_barred(spaces: list[tuple[str, Outline]], diagnostics: Diagnostics) -> None:
    """Say which spaces are barred, and how to allow them."""
    if spaces:
        kinds = listed([*dict.fromkeys(space for space, _ in spaces)])
        diagnostics.inferred.append(
            f"design.allow: no new node goes in {counted(len(spaces), 'space')} of the floor plan "
            f'({kinds}); to use some, set it to ["{spaces[0][0]}"], or to true for all'
        )


def default_heights(scenario: Scenario, environment: Environment) -> tuple[float, ...]:
    """Return `design.heights`, or else the middle one of `nodes.heights` or of the layers."""
    if stated := scenario.sections.design.heights:
        return as_layers(stated)
    heights = scenario.sections.nodes.heights or environment.site.layers
    return (usual_height(np.array(heights)),) if heights else ()


def read_mounts(
    scenario: Scenario, inputs: Inputs, environment: Environment, diagnostics: Diagnostics
) -> tuple[Mount, ...]:
    """Return a mount for each feature that `design.mount` lists, in metres."""
    files, outline = iter(scenario.files.get("design.mount", ())), environment.site.outline
    mounts, surroundings = list[Mount](), outline.buffer(HALF_A_WALL, join_style="mitre")
    for index, keys in enumerate(scenario.sections.design.mount):
        with error_context(key := f"design.mount[{index}]"):
            if keys.shape == WALLS:
                features = [Feature(_wall_faces(inputs, environment), WALL)]
            else:
                source = keys.shape if is_wkt(keys.shape) else next(files)
                features = read_mount(source, inputs, outline)
        heights = as_layers(keys.heights or default_heights(scenario, environment))
        found = [
            Mount(name, feature.geometry, heights, keys.power == "mains" or _has_mains(feature))
            for name, feature in zip(_names(features, keys.name), features, strict=True)
        ]
        # What lies far outside, as in a whole town's file, would only make the places coarser.
        shapes = shapely.intersection([mount.shape for mount in found], surroundings)
        found = [replace(it, shape=shape) for it, shape in zip(found, shapes, strict=True) if shape]
        if not found:
            diagnostics.warnings.append(f"{key} is wholly outside the site; check its coordinates")
        mounts += found
    if scenario.sections.design.mount and not mounts:
        raise InputError(_NO_PLACE)
    return tuple(mounts)


def with_places(constraints: Constraints, sensors: int, *, lift: bool) -> Constraints:
    """Add the places on mounts to the candidates. With `lift`, list those at every height."""
    candidates, heights = constraints.candidates, constraints.heights
    if candidates and lift:
        candidates = candidates.take(np.arange(len(candidates)).repeat(len(heights)))
        z = np.resize(heights, len(candidates))
        candidates = replace(candidates, points=np.column_stack([candidates.points[:, :2], z]))
    if constraints.mounts:
        found = places_on(
            constraints.mounts,
            constraints.site,
            constraints.wall_margins,
            FeasibleRegion(replace(constraints, candidates=None)).allows,
            standoff=constraints.standoff,
            most=max(_PLACES, _PLACES_FOR_A_SENSOR * min(sensors, 1_000)),
        )
        if not (found or candidates):
            raise InputError(_NO_PLACE)
        places = replace(Layout.of(found.positions, mount=True), power=found.power)
        candidates = candidates.join(places) if candidates else places
    return replace(constraints, candidates=candidates)


def with_mountable_base(constraints: Constraints) -> Constraints:
    """Move a base whose point was not given to the nearest place that can hold it."""
    point, places = np.array([constraints.base_point]), constraints.candidates
    anywhere = FeasibleRegion(replace(constraints, candidates=None))
    if places and (on_mounts := places.values["mount"]).any():
        powered = on_mounts & places.mains
        rows = np.flatnonzero(powered if powered.any() else on_mounts)
        row = rows[distance(places.points[rows], point).argmin()]
        others = places.take(np.arange(len(places)) != row)
        return replace(constraints, base_point=tuple(places.points[row]), candidates=others)
    if not (anywhere.allows(point).all() or anywhere.interior.is_empty):
        point = anywhere.nearest_inside(point).round(anywhere.decimals)
    return replace(constraints, base_point=tuple(point[0]))


def _wall_faces(inputs: Inputs, environment: Environment) -> shapely.Geometry:
    """Return the lines of the outline and of the floor plan's walls, without doors and windows."""
    walls = shapely.make_valid(np.array(environment.walls, object))
    faces = np.where(shapely.area(walls) > 0, shapely.boundary(walls), walls)
    inside = environment.site.outline.buffer(-LEAST_CLEARANCE, join_style="mitre").boundary
    # If the floor plan draws the outer walls, the rest of the outline is a balcony or a facade.
    walled = inside.intersection(shapely.union_all(shapely.buffer(walls, HALF_A_WALL)))
    inside = shapely.LineString() if walled.length > inside.length / 2 else inside
    openings = [each.geometry for each in inputs.features if is_opening(each, *_OPENINGS)]
    gaps = shapely.union_all(shapely.buffer(openings, 3 * LEAST_CLEARANCE))
    return shapely.line_merge(shapely.union_all([inside, *faces]).difference(gaps))


def read_areas(name: str, scenario: Scenario, inputs: Inputs, site: Outline) -> Iterator[Outline]:
    """Yield the areas of `design.no_mount` or `design.zones` in metres. They may be faulty."""
    files = iter(scenario.files.get(f"design.{name}", ()))
    for index, text in enumerate(scenario.sections.design.areas(name)):
        with error_context(f"design.{name}[{index}]"):
            area = read_area(text if is_wkt(text) else next(files), inputs.projection, site)
        yield area


def read_mount(source: InputFile | str, inputs: Inputs, site: Outline) -> list[Feature]:
    """Return the features of one member of `design.mount`, in metres."""
    projection = inputs.projection
    reading = read_plan(source, MOUNTS, projection.default_crs)
    shapes = np.array([feature.geometry for feature in reading.features])
    # A short line in metres can look like degrees.
    if projection.crs or not shapely.intersects(shapes, site).any():
        with suggest_metres(reading.assumed_degrees):
            shapes = projection.project_shape(shapes, reading.crs)
    found = zip(reading.features, shapely.make_valid(shapes), strict=True)
    return [feature._replace(geometry=shape) for feature, shape in found if shape]


def _has_mains(feature: Feature) -> bool:
    return str(feature.properties.get("power")).casefold() == "mains"


def _names(features: list[Feature], given: str | None) -> Iterator[str]:
    """Yield each feature's own name, or else the given one or its type, with a number if needed."""
    for number, feature in enumerate(features, 1):
        if len(features) == 1:
            yield given or name_of(feature) or feature.type or ""
        else:
            kind = given or feature.type
            yield name_of(feature) or (f"{kind} {number}" if kind else "")
