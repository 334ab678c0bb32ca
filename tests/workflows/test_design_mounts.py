"""Places that can hold a node: mounts, heights, and the spaces of a floor plan that are barred."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

import wsnsim
from wsnsim.io.geo.outline import Feature
from wsnsim.placement.constraints import violations
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.scenario.spaces import barred_space, name_of
from wsnsim.workflows.planning.build.problem import build_design_problem
from wsnsim.workflows.planning.problem import DesignGoal

HALL = {
    "duration": 10,
    "site": {"width": 20, "height": 10, "cell": 2},
    "sensing": {"kind": "point"},
    "radio": {"range": 30},
    "design": {"effort": 0.01},
}
STAIRS = shapely.box(0, 0, 12, 10)


def constraints_of(keys):
    scenario = wsnsim.load_scenario(HALL, keys)
    return build_design_problem(scenario, DesignGoal(3, None, False)).constraints


def write_features(name, *features):
    members = [
        {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": properties}
        for shape, properties in features
    ]
    Path(name).write_text(json.dumps({"type": "FeatureCollection", "features": members}))
    return name


def test_places_line_both_sides_of_a_wall_and_keep_off_its_door():
    wall, door = shapely.LineString([(8, 0), (8, 7)]), shapely.LineString([(8, 7), (8, 10)])
    plan = write_features("floor.geojson", (wall, {"type": "wall"}), (door, {"type": "door"}))
    x, y = constraints_of({"site.walls": plan, "design.mount": "walls"}).candidates.points.T
    inner = np.minimum.reduce([x, 20 - x, y, 10 - y]) > 0.06
    assert set((x[inner] - 8).round(2)) == {-0.25, 0.25} and y[inner].max() < 7
    assert 1_000 < len(x) <= 1_500 and np.diff(np.sort(x[y < 0.06])).max() < 0.6


def test_a_balcony_is_no_wall():
    keys = {"site.walls": "LINESTRING(16 0, 0 0, 0 10, 16 10, 16 0)", "design.mount": "walls"}
    assert constraints_of(keys).candidates.points[:, 0].max() < 16.3


def test_each_mount_has_its_own_heights_and_power():
    posts = write_features("posts.geojson", *[(shapely.Point(x, 1), {}) for x in (2, 4, 99)])
    shelf = {"shape": "POLYGON((10 4, 14 4, 14 8, 10 8, 10 4))", "heights": [6], "power": "mains"}
    places = constraints_of({"design.mount": [posts, shelf], "design.heights": [1, 3]}).candidates
    assert places.points[~places.mains].tolist() == [[2, 1, 1], [2, 1, 3], [4, 1, 1], [4, 1, 3]]
    powered = places.points[places.mains]
    assert np.array_equal([powered.min(axis=0), powered.max(axis=0)], [[10, 4, 6], [14, 8, 6]])
    assert (np.abs(powered[:, :2] - (12, 6)) < 0.3).all(axis=1).any()


@pytest.mark.parametrize(
    ("keys", "point", "fault"),
    [
        ({"design.mount": "LINESTRING(2 5, 18 5)"}, (9, 7, 1), "not on one of design.mount"),
        ({"design.mount": "LINESTRING(2 5, 18 5)"}, (9, 5, 2), "not on one of design.mount"),
        ({}, (9, 5, 2), "not at one of design.heights"),
    ],
)
def test_the_check_finds_a_node_off_its_mount_or_height(keys, point, fault):
    constraints = constraints_of(keys | {"design.heights": [1, 3]})
    region = FeasibleRegion(constraints)
    layout = region.layout(region.square_grid(1), 0.1)
    assert set(region.places[:, 2]) == {1, 3} and not violations(layout, constraints)
    [found] = violations(replace(layout, points=np.array([point], float)), constraints)
    assert fault in found


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"design.mount": "POINT(50 50)"}, "design.mount has no place for a node"),
        ({"design.mount": "wall"}, "design.mount.*wall"),
        ({"design.heights": [4], "site.ceiling": 3}, "design.heights has 4 m, above site.ceiling"),
        ({"design.allow": ["attic"]}, "design.allow .* list of"),
    ],
)
def test_places_that_cannot_be_are_refused(keys, said):
    with pytest.raises(wsnsim.InputError, match=said):
        constraints_of(keys)


@pytest.mark.parametrize(
    ("properties", "space"),
    [
        ({"type": "inaccessible_space"}, "inaccessible"),
        ({"category": "opentobelow"}, "inaccessible"),
        ({"indoor": "room", "access": "no"}, "inaccessible"),
        ({"indoor": "area", "stairs": "yes"}, "stairs"),
        ({"highway": "elevator"}, "lifts"),
        ({"layer": "A-FLOR-STRS"}, "stairs"),
        ({"layer": "A-FLOR-EVTR"}, "lifts"),
        ({"type": "room", "name": "Riser 2"}, "shafts"),
        ({"type": "room", "name": "Lift lobby"}, None),
        ({"type": "fork_lift_charging"}, None),
        ({"type": "upstairs office"}, None),
    ],
)
def test_barred_spaces_are_known_by_the_usual_tags(properties, space):
    assert barred_space(Feature(STAIRS, properties.get("type"), properties)) == space


def test_a_room_goes_by_its_name_and_number():
    assert name_of(Feature(STAIRS, None, {"name": {"de": "Büro"}, "ref": 12})) == "Büro 12"


@pytest.mark.slow
def test_a_plan_keeps_to_its_mounts_and_off_the_stairs_and_so_does_its_own_scenario(cli):
    Path("given").mkdir()
    write_features(
        "given/floor.geojson", (STAIRS, {"type": "stairs"}), (shapely.box(12, 0, 20, 10), {})
    )
    Path("given/rack.wkt").write_text("LINESTRING(1 5, 19 5)")
    Path("given/hall.toml").write_text(
        'duration = 10\nsite = { outline = "floor.geojson", crs = "metres", cell = 2 }\n'
        'sensing = { kind = "point" }\nradio = { range = 30 }\n'
        'design = { mount = "rack.wkt", heights = [1, 3], effort = 0.01 }\n'
    )
    outcome = cli("design", "given/hall.toml", "--sensors", 2, "--out", "plan")
    assert outcome.output.count("design.allow: no new node goes in 1 space") == 1
    shutil.rmtree("given")
    plan = wsnsim.design("plan", sensors=1)
    assert list(plan.nodes.index) == [0, 1, 2] and plan.summary["verified"]["tolerance"] == 0.25
    assert plan.nodes.x.min() > 12 and set(plan.nodes.y) == {5} and set(plan.nodes.z) <= {1, 3}
    assert wsnsim.design("plan", sensors=1, overrides={"design.allow": True}).nodes.x.min() < 12
