"""`wsnsim design`: from a scenario to a plan, and from the plan to a run."""

import json
import re
import tomllib
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
import xarray as xr
from oracles.layouts import LENGTH, SD, SQUARE, brute_force, run_variances, score, sound
from scipy.spatial.distance import pdist

import wsnsim
from wsnsim import InputError, WsnsimWarning
from wsnsim.plotting.figures.plan import _layout_figure
from wsnsim.workflows.planning import assessment

pytestmark = pytest.mark.slow

ROOM = {
    "duration": 30.0,
    "site": {"width": 20.0, "height": 20.0, "cell": 2.0},
    "field": {"sd": SD, "correlation_length": LENGTH},
    "sensing": {"noise": 0.3},
    "radio": {"range": 7.0},
    "record": {"every": 30.0, "frames": 2},
    "design": {"effort": 0.02},
}
PLACES = np.random.default_rng(1).uniform(1, 19, (8, 2))
LATTICE = 1e-3
"""The oracle's lattice is wide but not endless."""
SNAPSHOT = {"prior.estimator": "snapshot"}
"""What that oracle works out. A filter would also average the noise away."""
NAMES = list("abcdefgh")
NO_SITE = dict.fromkeys(["site.width", "site.height"])


@pytest.fixture
def _quickly(monkeypatch):
    """Leave out the curve and the pictures, and cut trials short. They take most of the time."""
    monkeypatch.setattr("wsnsim.workflows.planning.proof.trials._RUN_WORK", 3e5)
    monkeypatch.setattr(assessment, "error_curve", lambda *_, **__: [])
    monkeypatch.setattr("wsnsim.plotting.output.plan_figures", lambda *_: {})


quickly = pytest.mark.usefixtures("_quickly")


def design(keys=None, out=None, **goal):
    return wsnsim.design(wsnsim.load_scenario(ROOM, keys), out, **goal)


def listing(name, ids, points, **columns):
    x, y = np.transpose(points)
    pd.DataFrame({"id": ids, "x": x, "y": y, **columns}).to_csv(name, index=False)
    return name


def points_of(plan):
    return plan.nodes[["x", "y"]].to_numpy()


def written(folder="plan"):
    return tomllib.loads(Path(folder, "scenario.toml").read_text(encoding="utf-8"))


def test_the_command_meets_every_constraint_and_its_folder_stands_alone(cli):
    barred = shapely.box(6, 6, 14, 14)
    Path("pond.wkt").write_text(barred.wkt)
    Path("east.wkt").write_text(shapely.box(10, 0, 20, 20).wkt)
    Path("site.toml").write_text(
        "duration = 20.0\n[site]\nwidth = 20.0\nheight = 20.0\ncell = 2.0\n[nodes]\ncount = 99\n"
        f"[field]\nsd = {SD}\ncorrelation_length = {LENGTH}\n[sensing]\nnoise = 0.001\n"
        '[radio]\nrange = 9.0\n[protocol]\nkind = "sgn"\n[design]\neffort = 0.03\nspacing = 3.0\n'
        'robust = true\nrelays = 1\nbase = [1, 1]\nno_mount = "pond.wkt"\n'
        'zones = [{ area = "east.wkt", weight = 4.0 }]\n'
    )
    outcome = cli("design", "site.toml", "--sensors", 5, "--out", "plan")
    assert outcome.exit_code == 0
    for said in "Placed 5 sensors", "for thermometers", "nodes.count: ignored", "gossip-kriging":
        assert said in outcome.output
    nodes, summary = (
        pd.read_csv("plan/positions.csv"),
        json.loads(Path("plan/design.json").read_text()),
    )
    points, senses = nodes[["x", "y"]].to_numpy(), nodes.role == "sensor"
    assert list(nodes) == ["id", "x", "y", "role"] and senses.sum() == 5
    assert nodes.iloc[0].tolist() == [0, 1, 1, "base"]
    assert sound(points, 9, robust=True, base=0) and pdist(points).min() >= 3 - 1e-8
    assert not shapely.intersects_xy(barred, points).any()
    variance = run_variances(points[senses], noise=1e-6)  # too little for a filter to average away
    weights = np.where(SQUARE.centres[:, 0] > 10, 4, 1)
    assert summary["fresh_error"] ** 2 == pytest.approx(variance.mean(), rel=LATTICE)
    squares = xr.load_dataset("plan/uncertainty.nc").uncertainty.values.ravel() ** 2
    assert summary["expected_error"] ** 2 == pytest.approx(squares.mean())
    assert summary["score"] ** 2 == pytest.approx(np.average(squares, weights=weights))
    assert np.corrcoef(squares, variance)[0, 1] > 0.9999
    assert {point["sensors"]: point["planned"] for point in summary["curve"]}[5] == (
        pytest.approx(summary["score"])
    )
    assert {"plan.png", "links.csv", "budget.png", "report.html"} < {
        path.name for path in Path("plan").iterdir()
    }
    assert "holds other work" in cli("design", "site.toml", "--sensors", 6, "--out", "plan").output

    for name in "pond.wkt", "east.wkt", "site.toml":
        Path(name).unlink()
    Path("plan").rename("moved")
    run = wsnsim.run("moved").summary
    assert (run["nodes"], run["links"], run["components"]) == (len(nodes), summary["links"], 1)
    assert run["ensemble_rmse"] == pytest.approx(run["kriging_rmse"], rel=0.1)
    again = wsnsim.design("moved", evaluate=True).summary
    assert again["expected_error"] == pytest.approx(summary["expected_error"])


@quickly
def test_candidates_keep_their_ids_and_give_the_optimum_and_the_fewest():
    keys = {"design.candidates": listing("places.csv", NAMES, PLACES), "radio.range": 10.0}
    plan = design(keys, sensors=3)
    best = brute_force(PLACES, 3, SQUARE.centres, 10)
    assert score(points_of(plan), SQUARE.centres) == pytest.approx(best)
    assert (PLACES[[NAMES.index(name) for name in plan.nodes.index]] == points_of(plan)).all()
    assert len(design(keys, target_error=1.02 * plan.summary["score"]).nodes) == 3
    bounds = shapely.from_wkt(design(keys | NO_SITE, sensors=1).data.outline)
    assert shapely.contains_xy(bounds, PLACES).all()


@quickly
def test_existing_nodes_keep_their_ids_roles_and_settings():
    old = [[2, 2], [6, 2], [6, 6]]
    keys = {"nodes.file": listing("old.csv", [7, 3, 9], old, role=["base", "relay", "sensor"])}
    keys |= {"radio.range": [4.0, 5.0, 9.0], "sensing.noise": {"default": 0.3, "nodes": {"9": 1.0}}}
    plan = design(keys | SNAPSHOT | {"timing.speed": [1.0, 2.0, 3.0]}, "plan", sensors=2)
    assert "2 new sensors, and kept 3 existing nodes" in str(plan)
    assert plan.nodes.role.to_dict() == {7: "base", 3: "relay"} | dict.fromkeys(
        [9, 10, 11], "sensor"
    )
    variance = run_variances(points_of(plan)[2:], noise=np.array([1, 0.09, 0.09]))
    assert plan.summary["fresh_error"] ** 2 == pytest.approx(variance.mean(), rel=LATTICE)
    assert written()["radio"]["range"] == {"default": 4, "nodes": {"7": 4, "3": 5, "9": 9}}
    assert sound(points_of(plan), 4) and wsnsim.check("plan").components == 1


@quickly
def test_evaluation_names_groups_and_weak_nodes_and_without_a_file_takes_the_drawn_layout():
    row = listing("row.csv", NAMES[:4], [[1, 1], [5, 1], [9, 1], [19, 1]])
    with pytest.warns(WsnsimWarning, match="2 separate groups"):
        summary = design({"nodes.file": row}, evaluate=True).summary
    assert (summary["groups"], summary["cut_nodes"]) == ([["a", "b", "c"], ["d"]], ["b"])
    assert summary["blind_spots"][0]["y"] > 10
    keys = {"nodes.count": 6, "radio.range": 30.0}
    data = wsnsim.run(ROOM, overrides=keys | {"sensing.kind": "point"}).data
    drawn = np.column_stack([data.node_x, data.node_y])
    error = design(keys | SNAPSHOT, evaluate=True).summary["fresh_error"]
    assert error**2 == pytest.approx(run_variances(drawn).mean(), rel=LATTICE)
    relays = listing("relays.csv", NAMES[:2], PLACES[:2], role="relay")
    with pytest.raises(InputError, match="no node that senses"):
        design({"nodes.file": relays}, evaluate=True)


@quickly
def test_thinning_a_replay_holds_out_the_rest_and_leaves_out_a_silent_sensor():
    random = np.random.default_rng(0)
    readings = 20 + random.normal(size=(40, 2)) @ PLACES[:7].T / 10 + random.normal(0, 0.1, (40, 7))
    pd.DataFrame(readings, pd.Index(np.arange(40), name="time"), NAMES[:7]).to_csv("log.csv")
    pilot = listing("pilot.csv", NAMES, PLACES)
    scenario = {
        "field": {"kind": "replay", "file": "log.csv", "keep_faults": True},
        "nodes": {"file": pilot},
        "radio": {"range": 30.0},
        "faults": {"failures": [{"nodes": ["h"], "at": 5.0}]},
        "design": {"candidates": pilot},
    }
    with pytest.warns(WsnsimWarning) as caught:
        plan = wsnsim.design(scenario, "plan", sensors=3)
    said = " ".join(str(warning.message) for warning in caught)
    assert "no readings for (h)" in said and "the plan has no node h" in said
    assert (plan.summary["score_at"], plan.summary["scored_points"]) == ("places", 7)
    assert sorted([*plan.nodes.index, *written()["field"]["holdout"]]) == NAMES[:7]
    assert wsnsim.check("plan").nodes == 3
    with pytest.warns(WsnsimWarning) as caught:
        wsnsim.design("plan", sensors=0)
    assert any("left out 4 places in field.holdout" in str(warning.message) for warning in caught)


@quickly
def test_a_model_is_scored_at_its_places_in_its_unit_unless_a_site_is_stated():
    among = np.diag([9.0, 1, 1, 1])
    places = {"ids": [[name] for name in "abcd"], "points": PLACES[:4].tolist(), "means": [70] * 4}
    places |= {"nuggets": [0.5] * 4, "covariance": among.tolist()}
    matern = {"level": 70, "sd": 2, "correlation_length": 9, "nugget": 0.5}
    model = {"format": 1, "unit": "degF", "matern": matern, "places": places}
    Path("model.json").write_text(json.dumps(model))
    scenario = {"prior": {"file": "model.json", "known_mean": True}, "radio": {"range": 30.0}}
    scenario["design"] = {"candidates": listing("pilot.csv", NAMES[:4], PLACES[:4])}
    plan = wsnsim.design(scenario, "plan", sensors=1)
    assert (plan.nodes.index.tolist(), plan.summary["unit"]) == (["a"], "degF")
    assert plan.summary["score"] ** 2 == pytest.approx((3 + 9 * 0.5 / 9.5) / 4)
    assert written()["field"]["mean"] == 70
    sited = wsnsim.design(scenario | {"site": ROOM["site"]}, sensors=1)
    assert sited.summary["scored_points"] == 100


@quickly
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
@pytest.mark.parametrize("kind", ["fitted site", "replay"])
def test_trial_runs_on_built_objects_are_runs_of_the_saved_scenario(kind):
    scenario = {
        "duration": 20.0,
        "sensing": {"kind": "point", "noise": {"default": 0.2, "nodes": {"b": 0.9}}},
        "radio": {"range": 30.0, "loss": 0.2},
        "record": {"every": 2.0},
        "design": {"candidates": listing("places.csv", NAMES, PLACES), "base": "a", "effort": 0.01},
    }
    if kind == "replay":
        readings = 20 + np.random.default_rng(0).normal(size=(30, 2)) @ PLACES.T / 10
        pd.DataFrame(readings, pd.Index(np.arange(30), name="time"), NAMES).to_csv("log.csv")
        scenario["field"] = {"kind": "replay", "file": "log.csv", "keep_faults": True}
        scenario["nodes"] = {"file": "places.csv"}
    verified = wsnsim.design(scenario, "plan", sensors=3).summary["verified"]
    runs = [wsnsim.run("plan", overrides={"seed": seed}).summary for seed in verified["seeds"]]
    assert verified["duration"] == 20 and len(runs) > 1
    assert verified["error"] ** 2 == pytest.approx(np.mean([run["mean_rmse"] ** 2 for run in runs]))
    assert verified["lifetime"] == min(run["lifetime"] for run in runs)


@quickly
def test_the_base_of_a_grid_stays_where_a_run_has_it():
    keys = {"nodes": {"count": 16, "layout": "grid", "base": 6}, "sensing.kind": "point"}
    laid_out = wsnsim.run(ROOM, overrides=keys).nodes.loc[6]
    plan = design(keys, sensors=3)
    base = plan.nodes.loc[plan.summary["base"]]
    assert (base.x, base.y, base.role) == (laid_out.x_m, laid_out.y_m, "base")
    assert plan.summary["sensors"] == 3
    with pytest.warns(WsnsimWarning, match="nodes.base is ignored"):  # its place is by chance
        design(keys | {"nodes.layout": "random"}, sensors=3)


@quickly
def test_a_geographic_plan_gives_degrees_and_runs_in_the_same_frame():
    outline = shapely.box(8.5001, 47.4001, 8.5004, 47.4003)
    keys = NO_SITE | {"site.outline": outline.wkt, "design.base": {"lon": 8.5002, "lat": 47.4002}}
    plan = design(keys, "plan", sensors=3)
    features = json.loads(Path("plan/positions.geojson").read_text())["features"]
    degrees = np.array([feature["geometry"]["coordinates"] for feature in features])
    assert degrees[0] == pytest.approx([8.5002, 47.4002], abs=1e-8)
    assert list(pd.read_csv("plan/positions.csv")) == ["id", "x", "y", "role", "lon", "lat"]
    metres = pyproj.Geod(ellps="WGS84").inv(*degrees[1], *degrees[2])[2]
    assert metres == pytest.approx(pdist(points_of(plan)[1:3])[0], abs=1e-3)
    assert (wsnsim.run("plan").data.node_x.values == plan.nodes.x).all()


@quickly
@pytest.mark.filterwarnings("ignore:setting radio.kind drops", "ignore:energy.profile")
def test_a_plan_for_802_15_4_holds_with_its_shadowing_and_without():
    keys = {"radio.kind": "802.15.4", "radio.tx_power": -24.0, "radio.shadowing": 4.0}
    keys |= {"radio.walls": "LINESTRING(10 0, 10 20)", "radio.wall_loss": {"wall": 12.0}}
    design(keys, "plan", sensors=6)
    for shadowing in 4.0, 0.0:
        assert wsnsim.check("plan", overrides={"radio.shadowing": shadowing}).components == 1
    keys["design.candidates"] = listing("far.csv", [1, 2], [[1, 1], [19, 19]])
    with pytest.raises(InputError, match=r"at radio\.tx_power = -24 dBm") as refused:
        design(keys, sensors=2)
    enough = float(re.search(r"tx_power = (\S+) dBm", str(refused.value).split("would do")[1])[1])
    assert design(keys | {"radio.tx_power": enough}, sensors=2).summary["links"] == 1
    # A remedy is sure to work. It has at most one deviation more to spare than any link needs.
    with pytest.raises(InputError):
        design(keys | {"radio.tx_power": enough - 5}, sensors=2)


@quickly
def test_long_ids_are_told_apart_in_the_drawing():
    ids = [f"14-15-92-00-12-91-cc-{k:02}" for k in range(8)]
    plan = design(
        {"design.candidates": listing("macs.csv", ids, PLACES), "radio.range": 30}, sensors=3
    )
    labels = [text.get_text() for text in _layout_figure(plan).axes[0].texts]
    assert [label[-5:] for label in labels] == [name[-5:] for name in plan.nodes.index]


@quickly
def test_candidates_that_are_barred_are_warned_of_once():
    keys = {"design.candidates": listing("places.csv", NAMES, PLACES), "radio.range": 30.0}
    with pytest.warns(WsnsimWarning, match=f"left out {(PLACES[:, 0] > 10).sum()} places") as said:
        design(keys | {"design.no_mount": shapely.box(10, 0, 20, 20).wkt}, sensors=2)
    assert len(said) == 1


@quickly
def test_no_node_is_put_in_a_wall_even_where_the_map_would_gain():
    pillar = shapely.box(7, 7, 13, 13)
    plan = wsnsim.design(ROOM | {"radio": {"kind": "802.15.4", "walls": pillar.wkt}}, sensors=1)
    assert 0.249 < pillar.distance(shapely.Point(points_of(plan)[0])) < 0.5


@quickly
def test_what_the_radio_cannot_reach_is_named_with_the_range_that_would():
    keys = {"design.no_mount": shapely.box(8, 0, 17, 20).wkt, "design.base": [1, 1]}
    gap = "cannot join 60 m² of the site .*; radio.range = 9.5 m would"
    with pytest.warns(WsnsimWarning, match=gap):
        assert re.search(gap, design(keys, sensors=2).summary["warnings"][0])
    with pytest.raises(InputError, match=gap):
        design(keys, target_error=0.5)
    places = listing("places.csv", NAMES[:4], [(1, 1), (6, 1), (1, 6), (18, 1)])
    with pytest.warns(WsnsimWarning, match=r"1 place .*\(18.00, 1.00\); radio.range = 12 m"):
        design({"design.candidates": places}, sensors=2)


@quickly
@pytest.mark.filterwarnings("ignore:setting radio.file drops", "ignore:radio.file. no node")
def test_measured_links_must_be_good_both_ways():
    good = ["ab", "bc", "cd"]
    rows = [f"{a},{b},0.9\n{b},{a},0.8\n" for a, b in good] + ["d,e,0.9\ne,d,0.05\n"]
    Path("links.csv").write_text("sender,receiver,delivery\n" + "".join(rows))
    keys = {"radio.file": "links.csv"}
    with pytest.raises(InputError, match=r"list those places as design\.candidates"):
        design(keys, sensors=2)
    keys["design.candidates"] = listing("places.csv", NAMES, PLACES)
    with pytest.warns(WsnsimWarning, match="cannot join 4 places"):
        chosen = design(keys, "plan", sensors=3).nodes.index
    assert nx.is_connected(nx.Graph(map(tuple, good)).subgraph(chosen)) and "e" not in chosen
    assert wsnsim.check("plan").components == 1
    with pytest.raises(InputError, match=r"radio\.least_delivery = 0\.05, or `sensors` = 4"):
        design(keys, sensors=5)


@quickly
@pytest.mark.filterwarnings("ignore:setting radio.kind drops")
def test_a_graph_radio_does_not_bind():
    plan = design({"radio.kind": "graph"}, sensors=3)
    assert plan.summary["links"] == 3 and pdist(points_of(plan)).min() > 7


@quickly
def test_whole_field_sensing_is_scored_as_predict_does():
    keys = {"sensing.kind": "whole-field", "site.cell": 5.0, "protocol.step": 0.001}
    keys |= {"protocol.penalty": 10.0, "timing.processing": 1.0, "timing.stagger": False}
    plan = design(keys, "plan", sensors=3)
    error = wsnsim.predict("plan").summary["long_run"]["ensemble_error"]
    assert plan.summary["expected_error"] == pytest.approx(error) and "matters little" in str(plan)
    assert design(keys, target_error=1.05 * error).summary["expected_error"] <= 1.05 * error
    with pytest.warns(WsnsimWarning, match="only the closed form's"):
        moving = design(keys | {"field.daily_amplitude": 1.0}, sensors=3)
    assert moving.summary["expected_error"] == pytest.approx(error, rel=0.1)


@pytest.mark.parametrize(
    ("keys", "goal", "message"),
    [
        ({}, {}, "states no requirement"),
        ({}, {"sensors": 2, "evaluate": True}, "just one of"),
        ({}, {"sensors": 2.5}, "not a whole number"),
        ({}, {"sensors": 0}, "ask for 1 or more"),
        ({}, {"target_error": float("nan")}, "above 0"),
        ({"design.spaceing": 1}, None, "did you mean spacing"),
        ({"design.relays": -1}, None, "design.relays = -1"),
        ({"design.base": [30, 1]}, None, "design.base at .* is outside"),
        ({"design.base": "hub"}, None, "no file lists any"),
        ({"design.base": {"lon": 8, "lat": 47}}, None, "design.base: .* plain metres"),
        ({"design.no_mount": "absent.wkt"}, None, "design.no_mount = .*absent.wkt"),
        (
            {"design.no_mount": "POLYGON((0 0,9 9,9 0,0 9,0 0))"},
            None,
            r"no_mount\[0\].*not a valid",
        ),
        ({"design.score_at": "places"}, None, "has no places"),
        ({"sensing.kind": "whole-field", "design.relays": 2}, None, "is for thermometers"),
        ({"sensing.kind": "synthetic"}, None, "no site to plan"),
    ],
)
def test_bad_requests_are_refused(keys, goal, message):
    with pytest.raises(InputError, match=message):
        design(keys, **({"sensors": 2} if goal is None else goal))


@quickly
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_thinning_the_intel_lab(real_data):
    log, motes = (
        real_data / "intel-lab" / name for name in ("temperature_wide.csv", "mote_locs.txt")
    )
    Path("model.json").write_bytes(wsnsim.calibrate(log, motes, end=172_800).to_json())
    scenario = {
        "field": {"kind": "replay", "file": log, "start": 172_800},
        "prior": {"file": "model.json"},
        "nodes": {"file": motes},
        "radio": {"range": 100.0},
        "design": {"candidates": motes, "effort": 0.1},
    }
    wsnsim.design(scenario, "plan", sensors=13)
    assert len(written()["field"]["holdout"]) == 39
    assert wsnsim.run("plan").summary["holdout_rmse"] <= 0.52


@quickly
def test_westport_house(real_data):
    keys = NO_SITE | {"site.outline": real_data / "outlines" / "westport-house-outline.geojson"}
    plan = design(keys | {"radio.range": 8.0}, sensors=15)
    document = json.loads(keys["site.outline"].read_text())
    house = shapely.geometry.shape(document["features"][0]["geometry"])
    assert shapely.dwithin(house, shapely.points(plan.nodes.lon, plan.nodes.lat), 1e-8).all()
    assert len(plan.nodes) == 15 and sound(points_of(plan), 8)
