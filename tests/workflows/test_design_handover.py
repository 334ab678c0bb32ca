"""What the user takes away from a plan: its words, its tables and its map."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

import wsnsim
from wsnsim._core.format import by_key, once_each
from wsnsim.plotting.figures.plan import plan_figures
from wsnsim.results.layers import MapRequest
from wsnsim.results.plans.words import details
from wsnsim.workflows.planning.handover.installation import _edges, _two_walls

pytestmark = pytest.mark.slow

PLAN = """{"type": "FeatureCollection", "crs": "metres", "features": [
{"type": "Feature", "properties": {"type": "wall"},
 "geometry": {"type": "LineString", "coordinates": [[8, 0], [8, 5]]}},
{"type": "Feature", "properties": {"type": "door"},
 "geometry": {"type": "LineString", "coordinates": [[8, 5], [8, 6]]}},
{"type": "Feature", "properties": {"type": "room", "name": "=Cold room"},
 "geometry": {"type": "Polygon", "coordinates": [[[8, 0], [12, 0], [12, 6], [8, 6], [8, 0]]]}}]}"""
NODES = """id,x,y,z,role,power,Station name
1,1,2,2.5,base,mains,Office
2,4,3.1,1,sensor,,"Bay 1, <b>top</b>"
3,9,4,1,sensor,,-20 freezer
4,11,1.5,2.5,sensor,mains,
"""
SCENARIO = """
duration = 600
site = { width = 12, height = 6, cell = 2, walls = "floor.geojson" }
nodes = { file = "nodes.csv" }
sensing = { kind = "point" }
timing = { processing = 60 }
radio = { kind = "802.15.4", tx_power = -3.0, shadowing = 0.0 }
protocol = { kind = "sink" }
[design]
effort = 0.01
mount = { name = "Rack A", shape = "LINESTRING(2 3, 6 3)" }
prices = { sensor = 60, cell = 1.5 }
"""


@pytest.fixture
def site():
    Path("floor.geojson").write_text(PLAN)
    Path("nodes.csv").write_text(NODES)
    Path("site.toml").write_text(SCENARIO)
    return "site.toml"


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr("wsnsim.plotting.output.plan_figures", lambda *_: {})


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


def test_a_plan_with_no_base_names_the_node_that_its_runs_put_on_the_mains(site):
    assert wsnsim.design(site, evaluate=True).summary["stand_in_base"] is None
    Path("nodes.csv").write_text("id,x,y\nwest,1,2\nmiddle,5,4\neast,11,2\n")
    summary = wsnsim.design(site, "plan", evaluate=True).summary
    assert wsnsim.run("plan").summary["base"] == "middle"
    assert "runs take node middle as one, on the mains" in " ".join(details(summary))
    sheet = wsnsim.load_plan("plan").installation
    assert sheet.power.eq("mains").tolist() == [False, True, False]
    assert sheet.sends_to[["west", "east"]].tolist() == ["middle", "middle"]


def test_no_cells_are_bought_for_the_sensor_that_stands_in_as_the_base(site):
    Path(site).write_text(SCENARIO.replace('nodes = { file = "nodes.csv" }', ""))
    plan = wsnsim.design(site, sensors=3)
    assert plan.installation.role[plan.summary["stand_in_base"]] == "base and sensor"
    assert dict(zip(plan.parts.part, plan.parts["count"], strict=True)) == {"sensor": 3, "cell": 4}
    assert plan.summary["cost"] == 3 * 60 + 4 * 1.5


def test_the_installer_learns_where_each_node_goes_and_whom_it_hears(site):
    plan = wsnsim.design(site, "plan", sensors=1)
    table, links = plan.installation, plan.links.set_index(["a", "b"]).margin_db
    assert list(table.name) == ["Office", "Bay 1, <b>top</b>", "-20 freezer", "4", "5"]
    assert list(table.status) == ["existing"] * 4 + ["new"]
    assert list(table.room) == ["", "", "=Cold room", "=Cold room", ""]
    assert list(table.mount) == ["", "Rack A", "", "", "Rack A"]
    assert list(table.height_m[:4]) == [2.5, 1, 1, 2.5]
    walls = table[["wall_1", "wall_1_m", "wall_2", "wall_2_m"]].to_numpy().tolist()
    assert walls[0] == ["west wall", 1, "south wall", 2]
    assert walls[2:4] == [["west wall", 1, "north wall", 2], ["east wall", 1, "south wall", 1.5]]
    assert table.sends_to[2] == "Office" and not table.sends_to[1]
    assert table.neighbours[2].startswith(f"Office ({links[1, 2]:.0f} dB); ")
    assert list(table.power) == ["mains", "2 × aa", "2 × aa", "mains", "2 × aa"]
    assert list(table.period_s[1:]) == [60] * 4 and set(table.tx_power_dbm) == {-3}

    assert [list(row.values()) for row in rows_of("plan/parts.csv")] == [
        ["sensor", "1", "60.0", "60.0"],
        ["cell", "2", "1.5", "3.0"],
    ]
    assert "The parts cost 63: 1 sensor, 2 cells." in str(plan)
    freezer = rows_of("plan/installation.csv")[2]
    assert (freezer["name"], freezer["room"]) == ("'-20 freezer", "'=Cold room")
    assert wsnsim.load_plan("plan") == plan
    assert list(wsnsim.design("plan", evaluate=True).installation.name) == list(table.name)

    layers = plan.map_layers(MapRequest(network=True))
    assert len(layers.links.pairs) == 4 < len(plan.links)
    assert (layers.mounts.length, layers.doors.length) == (4, 1)
    written = {text.get_text() for text in plan_figures(plan)["plan"].axes[0].texts}
    assert {"Office (2.5 m)", "-20 freezer (1 m)", "Rack A", "=Cold room"} <= written


def test_candidates_keep_their_names_at_any_height(site):
    Path("posts.csv").write_text("id,lon,lat,name\na,7.44,46.95,Mill\nb,7.4401,46.95,Bridge\n")
    keys = {"candidates": "posts.csv", "heights": [1, 9], "effort": 0.01}
    scenario = {"duration": 10, "radio": {"range": 30}, "design": keys}
    table = wsnsim.design(scenario, sensors=4).installation
    assert list(table.index) == ["a", "a (2)", "b", "b (2)"]
    assert list(table.name[:2]) == ["Mill (a)", "Mill (a (2))"]
    assert list(table.height_m) == [1, 9, 1, 9] and "wall_1" not in table
    assert np.allclose(table.longitude, [7.44, 7.44, 7.4401, 7.4401], rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        ((7, 2), [(1, 1, 0), (2, 0, -1)]),
        ((8, 4.5), [(0.5, 0, -1), (4, 1, 0)]),  # past the end of the inner wall
        ((3, 0), [(0, 0, -1), (3, -1, 0)]),
    ],
)
def test_a_node_is_measured_from_its_nearest_wall_and_one_across(point, expected):
    outline = shapely.box(0, 0, 12, 10)
    tree = shapely.STRtree(_edges([outline.boundary, shapely.LineString([(8, 0), (8, 4)])]))
    found = _two_walls(np.array(point, float), 20, tree, outline)
    assert np.allclose([(metres, *way) for metres, way in found], expected)


def judged(plan, *rows, **more):
    names = "name", "required", "figure", "low", "high", "passed", "after_failure"
    verified = plan.summary["verified"] | {"requirements": [dict(zip(names, r)) for r in rows]}  # noqa: B905
    return replace(plan, summary=plan.summary | {"verified": verified} | more)


def test_the_verdict_names_what_falls_short_and_no_rounding_hides_it(site):
    plan, year = wsnsim.design(site, evaluate=True), 31_557_600
    assert plan.passed and str(plan).startswith("Scored 3 sensors")
    life = ("lifetime", 2 * year, 3 * year, 2.5 * year, 3.5 * year, True)
    lines = str(judged(plan, life, (*life, True))).splitlines()
    assert lines[0] == "The layout meets its requirement, even if any one node but a base fails."
    assert (
        " ".join(lines[2].split()) == "Battery life at least 2 years 3 years 2.5 to 3.5 years met"
    )
    error = ("error", 0.5, 0.500005, 0.48, 0.50001, False)
    detection = ("detection", 0.9, 0.95, 0.89999, 0.99, False, True)
    text = str(judged(plan, error, life, detection, binding={"text": "Allow more places"}))
    assert text.startswith(
        "The layout does not meet its requirements. It falls short in map error. The trial runs "
        "leave doubt about detection after a failure.\nAllow more places.\n"
    )
    assert "0.48 to 0.501 degC" in text and "89.9% to 99%" in text


def test_the_command_prints_the_verdict_first_and_fails_with_the_plan(site, cli):
    far = "POLYGON((20 0, 30 0, 30 9, 20 0))"
    keys = "--set", "design.error=0.001", "--set", f'design.no_mount=["{far}", "{far}"]'
    outcome = cli("design", site, "--sensors", 1, *keys, "--out", "plan")
    lines = outcome.output.splitlines()
    assert outcome.exit_code == 1 and not wsnsim.load_plan("plan").passed
    assert lines[0] == "The plan does not meet its requirements. It falls short in map error."
    [warning] = [line for line in lines if "outside the site" in line]
    assert warning.endswith("(also design.no_mount[1])")
    assert lines.index(warning) < next(k for k, line in enumerate(lines) if "nodes.file:" in line)
    assert cli("design", "plan", "--evaluate", "--out", "built").exit_code == 0


def test_only_messages_that_differ_in_their_key_are_joined():
    said = ["a.b: 2 rows", "x is odd", "c.d[1]: 2 rows", "a.b: 2 rows", "a.b: 3 rows", "y is odd"]
    assert by_key(said)[0] == "a.b:\n  - 2 rows (also c.d[1])\n  - 3 rows"
    assert once_each(said) == ["a.b: 2 rows (also c.d[1])", "x is odd", "a.b: 3 rows", "y is odd"]
