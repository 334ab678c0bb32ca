"""Edits of a site and its nodes, and the preview of a layout against `design` itself."""

import json
import math
import tomllib

import numpy as np
import pandas as pd
import pytest
import shapely

import wsnsim
from wsnsim._core.errors import InputError
from wsnsim.api import sketching
from wsnsim.api.editing import edit_draft
from wsnsim.api.sketching import PINNED, Preview, Sketch
from wsnsim.scenario.build.deployment import deploy

HALL = """
duration = 1800
[site]
width = 24.0
height = 12.0
ceiling = 6.0
cell = 3.0
[field]
gradient = 0.5
correlation_time = "2 h"
sources = [{ x = 6.0, y = 0.0, z = 0.0, peak = 8.0, slope = 2.0, on = 600, off = 1200 }]
[nodes]
count = 6
layout = "grid"
heights = [1.0, 5.0]
[sensing]
noise = { default = 0.1, nodes = { 1 = 0.6 } }
kind = "point"
[timing]
processing = 300
[radio]
kind = "802.15.4"
environment = "office"
walls = "MULTILINESTRING((2 4, 20 4), (2 8, 20 8))"
[protocol]
kind = "sink"
[design]
effort = 0.01
base = [12.0, 0.5, 3.0]
mount = ["walls", { name = "Rack A", shape = "LINESTRING(2 4, 20 4)" }]  # what holds a node
"""
YARD = """
duration = 60
[site]
width = 30.0
height = 10.0
cell = 2.0
[nodes]
file = "nodes.csv"
[sensing]
kind = "point"
[radio]
range = 8.0
[protocol]
kind = "sink"
[design]
tolerance = 0
effort = 0.01
"""
ROW = {"nodes.csv": "id,x,y,role\n0,2,5,base\n1,8,5,sensor\n2,14,5,sensor\n3,20,5,sensor\n"}


class Folder:
    """A scenario on disk, to which edits are applied as a front end would."""

    def __init__(self, folder, scenario, files=None):
        self.folder, self.path = folder, folder / "site.toml"
        for name, text in {"site.toml": scenario, **(files or {})}.items():
            (folder / name).write_text(text)

    @property
    def sketch(self):
        return Sketch.of(wsnsim.load_scenario(self.path))

    @property
    def keys(self):
        return tomllib.loads(self.path.read_text())

    def apply(self, edit):
        self.path.write_bytes(edit_draft(self.path, self.path.read_bytes(), edit.keys)[0])
        for name, content in edit.files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_bytes(content)

    def reshape(self, change):
        """Store what `change` makes of the sketch and its shapes, and return those then read."""
        shapes = sketching.read_shapes(sketch := self.sketch)
        self.apply(sketching.store_shapes(sketch, shapes, change(sketch, shapes), self.keys))
        return sketching.read_shapes(self.sketch)

    def draw(self, tool, *points):
        return self.reshape(lambda s, old: [*old, sketching.new_shape(s, old, tool, [*points])])


@pytest.mark.slow
def test_the_preview_of_edited_nodes_has_the_figures_of_evaluating_them(tmp_path):
    site = Folder(tmp_path, HALL)
    nodes, preview = sketching.read_nodes(sketch := site.sketch), Preview.of(site.sketch)
    before = preview.score(nodes).error
    nodes = sketching.remove_nodes(sketch, nodes, [0])  # node 1, the noisy one, changes its row
    nodes = sketching.change_node(nodes, 2, point=(7.0, 1.0, 0.5))
    nodes = sketching.change_node(nodes, 3, role="relay", power="mains")
    nodes = sketching.add_node(nodes, (22.0, 11.0, 2.0), "sensor")
    outlook = preview.score(nodes)
    site.apply(sketching.store_nodes(sketch, nodes))

    plan = wsnsim.design(site.path, evaluate=True, progress=False)
    assert outlook.error == pytest.approx(plan.summary["fresh_error"], rel=1e-9)
    assert outlook.error != pytest.approx(before, rel=0.01)
    late = plan.summary["expected_error"] ** 2 - outlook.error**2
    squares = outlook.layers.raster**2
    expected = squares + late if late >= 0 else squares * (1 + late / outlook.error**2)
    assert plan.data.uncertainty.values**2 == pytest.approx(expected, rel=1e-5)
    relied_on = outlook.margins.pairs[outlook.is_reliable]
    assert np.array(nodes.ids)[relied_on].tolist() == plan.links[["a", "b"]].values.tolist()
    margins = outlook.margins.margin[outlook.is_reliable].min(axis=1)
    assert margins == pytest.approx(plan.links.margin_db, abs=0.006)
    assert outlook.links == plan.summary["links"]
    assert list(outlook.cut_nodes.ids) == plan.summary["cut_nodes"]


@pytest.mark.parametrize("name", ["greenhouse", "office", "city", "warehouse", "courtyard"])
def test_storing_a_drawn_layout_changes_no_figure(name, tmp_path):
    scenario = wsnsim.load_scenario(name)
    text = scenario.path.read_text().replace('"city/', f'"{scenario.path.parent.as_posix()}/city/')
    site = Folder(tmp_path, text)

    def outlook():
        return Preview.of(site.sketch).score(sketching.read_nodes(site.sketch))

    before = outlook()
    site.apply(sketching.store_nodes(site.sketch, sketching.read_nodes(site.sketch)))
    after = outlook()
    assert site.keys["nodes"]["file"] == "edited/nodes.csv"
    # A prior scales its covariates over the cells and the listed positions, which these now are.
    assert after.error == pytest.approx(before.error, rel=1e-5 if name == "city" else 1e-9)
    assert after.layers.nodes.roles == before.layers.nodes.roles
    assert after.margins.pairs.tolist() == before.margins.pairs.tolist()


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("office", {}),
        ("office", {"radio.tx_power": -30}),
        ("office", {"radio.mac": "sleepy", "nodes.mains": [3, 11, 12, 13]}),
        ("city", {"nodes.count": 70}),
        ("greenhouse", {}),
    ],
)
def test_the_preview_has_the_links_and_the_split_of_a_run(name, changes):
    scenario = wsnsim.load_scenario(name, changes)
    sketch, links = Sketch.of(scenario), deploy(scenario).config.topology.links
    outlook = Preview.of(sketch).score(sketching.read_nodes(sketch))
    heard = links.matrix.toarray() > 0
    assert outlook.links == (heard & heard.T).sum() // 2
    assert outlook.is_reliable.sum() <= outlook.links  # as two gateways have no link
    assert bool(outlook.split) == (links.components > 1)
    assert bool(outlook.weakness) == ((name, changes) == ("office", {}))


def test_a_split_names_the_nodes_that_are_cut_off_and_two_remedies(tmp_path):
    sketch = Folder(tmp_path, YARD, ROW).sketch
    nodes, preview = sketching.read_nodes(sketch), Preview.of(sketch)
    whole = preview.score(nodes)
    assert (whole.split, whole.cut_nodes.ids) == (None, (1, 2))
    outlook = preview.score(sketching.change_node(nodes, 3, point=(25.0, 5.0)))
    assert "1 node (3); add a relay between nodes 3 and 2, 11 m apart" in outlook.split
    assert 11 <= float(outlook.split.partition("radio.range = ")[2].split()[0]) <= 11.1
    assert outlook.layers.markers["off"].tolist() == [[25, 5]]


@pytest.mark.slow
@pytest.mark.parametrize("kept", [[], [0, 2]])
def test_a_plan_keeps_only_the_pinned_nodes_and_can_be_adopted(kept, tmp_path):
    site = Folder(tmp_path, YARD.replace("[radio]", "noise = [0.1, 0.2, 0.3, 0.4]\n[radio]"), ROW)
    nodes = sketching.change_node(sketching.read_nodes(site.sketch), 3, role="sensor and base")
    assert nodes.values[PINNED].all()  # a plan keeps all the nodes of a file without the column
    nodes = nodes.with_values(pinned=np.isin(nodes.ids, kept))
    site.apply(sketching.store_nodes(site.sketch, nodes))

    plan = wsnsim.design(site.path, sensors=2, progress=False)
    assert [name for name in plan.nodes.index if name < 4] == kept
    assert plan.nodes.loc[kept, "x"].tolist() == [2 + 6 * name for name in kept]
    site.apply(sketching.adopt_plan(site.sketch, plan))
    adopted = sketching.read_nodes(site.sketch)
    assert adopted.positions.tolist() == plan.nodes[["x", "y"]].values.tolist()
    assert list(adopted.take(adopted.values[PINNED]).ids) == kept
    assert (tmp_path / "nodes.csv").read_text() == ROW["nodes.csv"]


def test_nodes_in_degrees_keep_their_places_their_site_and_their_columns(tmp_path):
    rows = "id,name,lon,lat,elevation\na,=roof,8.5,47.4,410\nb,,8.501,47.4,420\nc,,8.5,47.401,430\n"
    text = 'duration = 60\nnodes.file = "given.csv"\nsensing.kind = "point"\n'
    site = Folder(tmp_path, text, {"given.csv": rows})
    nodes = sketching.read_nodes(sketch := site.sketch)
    moved = sketching.change_node(nodes, "c", point=nodes.positions.mean(axis=0))
    site.apply(sketching.store_nodes(sketch, moved))
    after, projection = sketching.read_nodes(site.sketch), site.sketch.inputs.projection
    assert projection.unproject(after.positions[:2]).ravel() == pytest.approx(
        [8.5, 47.4, 8.501, 47.4]
    )
    assert site.sketch.ground.outline.equals(sketch.ground.outline)
    assert (after.names, site.sketch.inputs.nodes.values["elevation"].tolist()) == (
        ("=roof", "", ""),
        [410, 420, 430],
    )
    stored = pd.read_csv(tmp_path / "edited/nodes.csv")[["longitude", "latitude"]].values
    assert stored[2] == pytest.approx([8.5 + 0.001 / 3, 47.4 + 0.001 / 3], abs=1e-7)


@pytest.mark.slow
def test_a_file_s_other_columns_stay_as_they_were_written_through_edits_and_a_plan(tmp_path):
    rows = (
        "Logger;x;y;Serial;Room;offset;role;lat;lon\n"
        "0;2;5;0012;Cold store;-0,5;master;47;8\n"
        "1;8;5;12345678901234567;Hall, east;0,25;slave;47;8\n"
        "2;14;5;n/a;;1;slave;47;8\n"
    )
    site = Folder(tmp_path, YARD, {"nodes.csv": rows})
    for point in (9.0, 5.0), (9.5, 5.0):  # the second edit reads the first one's file
        nodes = sketching.change_node(sketching.read_nodes(site.sketch), 1, point=point)
        site.apply(sketching.store_nodes(site.sketch, nodes))
    site.apply(sketching.store_nodes(site.sketch, sketching.add_node(nodes, (3, 3), "sensor")))

    def stored():
        return pd.read_csv(tmp_path / "edited/nodes.csv", dtype=str, keep_default_na=False)

    kept = stored().iloc[:3, 5:-1]
    assert kept.values.tolist() == [
        ["0012", "Cold store", "-0.5", "master", "47", "8"],
        ["12345678901234567", "Hall, east", "0.25", "slave", "", ""],
        ["n/a", "", "1", "slave", "47", "8"],
    ]
    site.apply(
        sketching.adopt_plan(site.sketch, wsnsim.design(site.path, sensors=1, progress=False))
    )
    assert stored().iloc[:3, 5:-1].equals(kept)
    assert set(stored().iloc[3:, 5:-1].values.ravel()) == {""}


def test_each_node_keeps_its_own_settings_when_others_come_and_go(tmp_path):
    site = Folder(tmp_path, YARD.replace("[radio]", "noise = [0.1, 0.2, 0.3, 0.4]\n[radio]"), ROW)

    def edit(change):
        site.apply(sketching.store_nodes(site.sketch, change(sketching.read_nodes(site.sketch))))
        return site.keys["sensing"]["noise"]

    assert edit(lambda it: sketching.change_node(it, 1, point=(9, 5))) == [0.1, 0.2, 0.3, 0.4]
    swapped = edit(
        lambda it: sketching.remove_nodes(
            site.sketch, sketching.add_node(it, (9, 6), "sensor"), [1]
        )
    )
    assert swapped == {"default": 0.4, "nodes": {"0": 0.1, "2": 0.3, "3": 0.4}}
    fewer = edit(lambda it: sketching.remove_nodes(site.sketch, it, [3]))
    assert fewer == {"default": 0.4, "nodes": {"0": 0.1, "2": 0.3}}


def test_a_list_by_node_follows_a_drawn_layout_through_edits_that_read_no_file(tmp_path):
    text = YARD.replace('file = "nodes.csv"', 'count = 3\nlayout = "grid"').replace("8.0", "30.0")
    site = Folder(tmp_path, text.replace("[radio]", "noise = [0.1, 0.2, 0.3]\n[radio]"))
    nodes = sketching.read_nodes(sketch := site.sketch)
    site.apply(sketching.store_nodes(sketch, nodes))
    sketch = sketch.with_nodes(wsnsim.load_scenario(site.path), nodes)
    site.apply(sketching.store_nodes(sketch, sketching.remove_nodes(sketch, nodes, [0])))
    assert site.keys["sensing"]["noise"] == {"default": 0.3, "nodes": {"1": 0.2, "2": 0.3}}


def test_a_node_just_beyond_a_slanted_edge_lands_on_it(tmp_path):
    site = Folder(tmp_path, 'duration = 60\nsite.outline = "POLYGON((0 0, 300 0, 0 170, 0 0))"\n')
    sketch = site.sketch
    for x in np.linspace(10, 290, 50):
        landed = sketching.onto_site(sketch, (x, 170 - x * 17 / 30 + 1))
        sketching.require_on_site(sketch, landed)
        assert sketch.ground.outline.exterior.distance(shapely.Point(landed)) < 0.002
    assert sketching.onto_site(sketch, (200, 170)) == (200, 170)


def test_each_type_of_wall_has_one_loss_and_the_last_of_a_type_takes_it_along(tmp_path):
    site = Folder(tmp_path, HALL)

    def change(index, **keys):
        site.reshape(
            lambda _, old: [it.with_keys(**keys) if k == index else it for k, it in enumerate(old)]
        )
        Preview.of(site.sketch)  # which builds the radio
        return site.keys["radio"].get("wall_loss")

    assert change(2, loss=7.0) == 7
    assert change(2, type="concrete wall") == {"wall": 7, "concrete wall": 7}
    assert change(2, loss=12.0) == {"wall": 7, "concrete wall": 12}
    assert change(1, type="concrete wall") == {"concrete wall": 12}
    assert site.keys["design"]["mount"][1].keys() == {"name", "shape"}


def test_copies_of_a_rack_continue_its_row(tmp_path):
    site = Folder(tmp_path, HALL.replace(", (2 8, 20 8)", ""))
    site.draw("rack", [2, 6.5], [20, 6.5])
    copied = site.reshape(lambda s, old: [*old, sketching.copy_shape(s, old, old[2])])
    racks = [(it.keys["name"], it.paths) for it in copied if it.kind == "rack"]
    assert racks[1:] == [("Rack 1", [[[2, 6.5], [20, 6.5]]]), ("Rack 2", [[[2, 9], [20, 9]]])]


def test_edits_that_the_scenario_could_not_bear_are_refused(tmp_path):
    text = HALL + "[faults]\nfailures = [{ nodes = [4], at = 60 }]\n"
    nodes = sketching.read_nodes(sketch := Folder(tmp_path, text).sketch)
    with pytest.raises(InputError, match=r"node 4 is named in faults.failures\[0\].nodes"):
        sketching.remove_nodes(sketch, nodes, [4])
    with pytest.raises(InputError, match="at least one node"):
        sketching.remove_nodes(sketch, nodes, nodes.ids)
    with pytest.raises(InputError, match="outside the site"):
        sketching.require_on_site(sketch, (25, 1, 1))
    with pytest.raises(InputError, match="use 0 to 6 m"):
        sketching.require_on_site(sketch, (1, 1, 7))
    with pytest.raises(InputError, match="edges that do not cross"):
        sketching.read_shapes(sketch)[0].with_paths([[[0, 0], [4, 4], [4, 0], [0, 4]]])


def test_a_rack_is_a_wall_and_a_mount_that_move_and_go_together(tmp_path):
    site = Folder(tmp_path, HALL)
    kinds = [shape.kind for shape in sketching.read_shapes(site.sketch)]
    assert kinds == ["outline", "rack", "wall", "source"]
    site.reshape(lambda _, old: [old[0], old[1].with_paths([[[2, 5], [9, 5]]]), *old[2:]])
    assert site.keys["design"]["mount"][1] == {"name": "Rack A", "shape": "LINESTRING (2 5, 9 5)"}
    assert site.keys["radio"]["walls"] == "MULTILINESTRING ((2 5, 9 5), (2 8, 20 8))"
    site.reshape(lambda _, old: [old[0], *old[2:]])
    assert site.keys["design"]["mount"] == ["walls"]
    assert site.keys["radio"]["walls"] == "MULTILINESTRING ((2 8, 20 8))"
    assert "# what holds a node" in site.path.read_text()


def test_new_shapes_reach_the_radio_the_field_and_the_planner(tmp_path):
    site = Folder(
        tmp_path, YARD.replace("range = 8.0", 'kind = "802.15.4"\nenvironment = "hall"'), ROW
    )

    def margins():
        outlook = Preview.of(site.sketch).score(sketching.read_nodes(site.sketch))
        return dict(
            zip(map(tuple, outlook.margins.pairs), outlook.margins.margin[:, 0], strict=True)
        )

    before = margins()
    site.draw("rack", [5, 1], [5, 9])
    assert before[0, 1] - margins()[0, 1] == pytest.approx(5)  # the default loss of a wall
    assert margins()[1, 2] == before[1, 2]
    site.draw("zone", [0, 0], [0.2, 0], [0.2, 0.2])  # small enough to be taken for degrees
    site.draw("barred", [10, 0], [20, 0], [20, 10], [10, 10])
    door = site.draw("door", [3, 0])[-1]
    problem = Preview.of(site.sketch).problem
    assert [mount.name for mount in problem.constraints.mounts][1:] == ["Rack 1"]
    assert len(problem.constraints.mounts) == 2  # the walls can still hold nodes
    assert [(area.area, weight) for area, weight in problem.zones] == [(pytest.approx(0.02), 3)]
    assert [area.area for area in problem.constraints.no_mount] == [100]
    assert not sketching.is_warm(site.sketch, door)


def test_a_hole_survives_an_edit_of_the_outline(tmp_path):
    outline = 'outline = "POLYGON((0 0, 9 0, 9 9, 0 9, 0 0), (3 3, 5 3, 5 5, 3 5, 3 3))"'
    site = Folder(tmp_path, f"duration = 60\n[site]\n{outline}\n")

    def widen(_, old):
        paths = [[[12 if x == 9 else x, y] for x, y in path] for path in old[0].paths]
        return [old[0].with_paths(paths)]

    assert site.reshape(widen)[0].geometry.area == 12 * 9 - 4


def test_a_floor_plan_in_degrees_is_edited_in_a_copy_that_keeps_its_types_and_rooms(tmp_path):
    def feature(shape, **properties):
        return {"type": "Feature", "properties": properties, "geometry": shape.__geo_interface__}

    features = [
        feature(shapely.box(8.5, 47.4, 8.5004, 47.4002), type="outline"),
        feature(shapely.LineString([(8.5001, 47.4), (8.5001, 47.4002)]), type="wall"),
        feature(shapely.LineString([(8.5002, 47.4), (8.5002, 47.4001)]), type="door"),
        feature(shapely.box(8.5003, 47.4, 8.5004, 47.4001), type="stairs", name="East"),
    ]
    plan = json.dumps({"type": "FeatureCollection", "features": features})
    text = 'duration = 60\nsite.outline = "plan.geojson"\nsite.walls = "plan.geojson"\n'
    site = Folder(tmp_path, text, {"plan.geojson": plan})
    old, x, y = sketching.read_shapes(site.sketch), *site.sketch.ground.outline.centroid.coords[0]
    new = site.draw("wall", [x, y], [x + 3, y + 4])

    assert (tmp_path / "plan.geojson").read_text() == plan
    assert [shape.feature.type for shape in new[1:]] == ["wall", "door", "wall"]
    assert all(a.geometry.equals_exact(b.geometry, 1e-6) for a, b in zip(old, new, strict=False))
    assert math.isclose(new[-1].geometry.length, 5)
    assert [it.properties["name"] for it in site.sketch.inputs.features if it.type == "stairs"] == [
        "East"
    ]


def test_a_drawing_s_other_layers_do_not_become_walls(tmp_path):
    pytest.importorskip("pyogrio")
    walls = [(0, 0, 20, 0), (20, 0, 20, 9), (20, 9, 0, 9), (0, 9, 0, 0), (8, 0, 8, 9)]
    lines = [*(("WALLS", *ends) for ends in walls), ("FURNITURE", 1, 1, 3, 1)]
    entities = " ".join("0 LINE 8 {} 10 {} 20 {} 11 {} 21 {}".format(*line) for line in lines)
    header = "0 SECTION 2 HEADER 9 $INSUNITS 70 6 0 ENDSEC"
    drawing = f"{header} 0 SECTION 2 ENTITIES {entities} 0 ENDSEC 0 EOF ".replace(" ", "\n")
    text = 'duration = 60\nsite.outline = "plan.dxf"\nsite.walls = "plan.dxf"\n'
    site = Folder(tmp_path, text, {"plan.dxf": drawing})
    before = site.sketch.ground.walls.length
    site.draw("wall", [12, 0], [12, 4])
    assert site.keys["site"]["walls"] == "edited/walls.geojson"
    assert site.sketch.ground.walls.length == pytest.approx(before + 4)
