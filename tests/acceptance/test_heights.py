"""Sites with heights, from positions files to runs, maps, plans and pictures."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy import special
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from support import run, run_quietly

import wsnsim
from wsnsim.field.model import FieldModel
from wsnsim.geometry.site import default_site
from wsnsim.plotting.animation import blit_frames, run_animation
from wsnsim.plotting.figures.run import run_figures
from wsnsim.protocols.gradient.sgd import PointLoss, point_gradient
from wsnsim.radio.propagation.neighbours import joining_range
from wsnsim.results.runs.estimates import estimates_of

HALL = {
    "duration": 4,
    "site": {"width": 8, "height": 6, "cell": 2, "ceiling": 5},
    "field": {"sd": 0.5, "gradient": 1.0},
    "nodes": {"count": 10},
    "sensing": {"kind": "point", "noise": 0},
    "radio": {"range": 12},
    "protocol": {"kind": "sink"},
    "record": {"every": 1, "frames": 2},
}
MASTS = pd.DataFrame(
    [
        (f"{name}{z}", x, y, z)
        for name, x, y in [("a", 1, 1), ("b", 7, 1), ("c", 5, 5)]
        for z in (1, 2, 4)
    ],
    columns=["id", "x", "y", "z"],
)
WALL = "LINESTRING (4 0, 4 6)"


def listed(table=MASTS, name="nodes.csv"):
    table.to_csv(name, index=False)
    return {"file": name}


def hall(overrides=None, **options):
    return run(overrides, base=HALL, **options)


@pytest.mark.parametrize(
    "radio", [{"range": 5}, {"kind": "802.15.4", "path_loss_exponent": 5}], ids=["disk", "802.15.4"]
)
def test_nodes_30_m_apart_in_height_are_not_linked(radio):
    table = pd.DataFrame({"id": [*"abc"], "x": [1, 2, 1], "y": 1, "z": [0, 0, 30]})
    result = run_quietly({"nodes": listed(table), "radio": radio, "site.ceiling": 30}, base=HALL)
    assert list(result.graph().edges) == [("a", "b")]


def test_a_wall_is_crossed_in_plan_view():
    table = pd.DataFrame({"id": [*"abc"], "x": [3, 5, 3], "y": 1, "z": [0, 4, 4]})
    radio = {"kind": "802.15.4", "wall_loss": {"wall": 90}}
    result = run_quietly({"nodes": listed(table), "radio": radio, "site.walls": WALL}, base=HALL)
    assert list(result.graph().edges) == [("a", "c")]


@pytest.mark.parametrize("heights", [1, 2, 40])
def test_the_joining_range_is_the_longest_edge_of_the_spanning_tree(heights):
    random = np.random.default_rng(heights)
    points = np.column_stack([random.uniform(0, 9, (40, 2)), 3 * random.integers(heights, size=40)])
    longest = minimum_spanning_tree(squareform(pdist(points))).max()
    assert joining_range(points) == pytest.approx(longest)


def test_a_run_has_layers_and_learns_the_gradient():
    result = hall()
    data = result.data
    assert data.estimate.dims == ("time", "z", "y", "x")
    assert data.z.values.tolist() == result.nodes.z_m.tolist()[:5] == [0.5, 1.5, 2.5, 3.5, 4.5]
    assert np.polyfit(data.z, data.estimate[-1].mean(["x", "y"]), 1)[0] == pytest.approx(
        1, abs=0.25
    )


@pytest.mark.slow
def test_a_run_draws_all_that_plot_does_though_no_layers_are_stated():
    result = hall({"alarm": {"low": 0, "high": 21}}, out="run", plots=True)
    plotted = {path.name for path in wsnsim.plot(result, "again")}
    assert {"layers.png", "excursions.png"} <= plotted <= {p.name for p in Path("run").iterdir()}


def test_sensors_read_the_truth_at_their_own_height_whatever_is_mapped():
    every = hall({"nodes": listed(), "site.layers": [4, 1, 2]}).data
    at_nodes = every.truth.sel(x=every.node_x, y=every.node_y, z=every.node_z)
    assert np.allclose(every.reading[-1], at_nodes)
    other = hall({"nodes": listed(), "site.layers": [3]}).data
    assert np.allclose(other.reading[-1], every.reading[-1])


def test_a_column_z_that_is_constant_leaves_the_site_flat():
    site = {"site": {"width": 8, "height": 6, "cell": 2}, "field": {"sd": 1}}
    level = hall(site | {"nodes": listed(MASTS[::3].assign(z=2.5))}).data
    flat = hall(site | {"nodes": listed(MASTS[::3].drop(columns="z"))}).data
    assert level.equals(flat) and "z" not in level.dims


def test_probes_without_z_are_at_the_usual_height_and_degrees_keep_theirs():
    table = MASTS.assign(lon=7 + MASTS.x / 1e5, lat=47 + MASTS.y / 1e5).drop(columns=["x", "y"])
    probes = listed(table[:1].drop(columns="z"), "probes.csv")["file"]
    data = hall({"site": {"cell": 2}, "nodes": listed(table), "record.probes": probes}).data
    assert data.node_z.values.tolist() == MASTS.z.tolist() and data.probe_z == 2
    assert data.probe_estimate[-1] == pytest.approx(
        float(data.reading[-1].sel(node="a2")), abs=0.01
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"site": {"width": 8, "height": 6}}, "field.gradient needs a site with heights"),
        ({"site.layers": [1, 7]}, "site.layers has 7 m, above site.ceiling"),
        ({"site.layers": []}, "site.layers .* give a list"),
        ({"field.across_walls": 0.2}, "no walls divide the site"),
    ],
)
def test_what_cannot_be_is_refused(overrides, message):
    with pytest.raises(wsnsim.InputError, match=message):
        hall(overrides)


def test_the_sites_walls_and_the_radios_make_the_same_rooms():
    rooms = {"field.across_walls": 0.1}
    of_site = hall(rooms | {"site.walls": WALL})
    of_radio = hall(rooms | {"radio": {"kind": "802.15.4", "walls": WALL}})
    assert of_site.data.truth.equals(of_radio.data.truth)
    assert not np.allclose(of_site.data.truth, hall().data.truth)
    assert of_site.summary["prior"]["across_walls"] == 0.1


def test_sgn_on_the_whole_field_finds_every_layer():
    data = hall(
        {
            "sensing": {"noise": 0.1},
            "protocol": {"kind": "sgn"},
            "duration": 200,
            "record.every": 100,
        }
    ).data
    assert np.abs(data.estimate[-1] - data.truth).max() < 0.3


def test_sgns_prior_couples_the_layers_as_dense_algebra_does():
    flat = default_site(None, np.array([[0.0, 0.0], [1.0, 1.0]]), 1.0, "point sensing")
    model = FieldModel(0.0, 2.0, 4.0, known_mean=True, vertical_length=3.0)

    def precision(site):
        gmrf, size = model.precision(site), len(site.centres)
        loss = PointLoss(np.zeros(1, np.int64), np.zeros(1), *gmrf)
        rows = np.empty((size, size))
        for unit, row in zip(np.eye(size), rows, strict=True):
            point_gradient(unit, np.nan, 1.0, loss, row)
        return rows

    between = np.sqrt(8) / 3 * special.k1(np.sqrt(8) / 3)
    expected = np.kron(np.linalg.inv([[1, between], [between, 1]]), precision(flat))
    assert np.allclose(precision(replace(flat, layers=(1.0, 2.0))), expected, rtol=1e-4)


def test_a_raster_is_the_same_at_every_height():
    Path("grid.csv").write_text("20,21,22,23\n21,22,23,25\n22,23,24,26\n")
    field = {"kind": "raster", "file": "grid.csv"}
    prior = {"sd": 1, "correlation_length": 5}
    data = hall({"field": field, "prior": prior, "nodes": listed()}).data
    assert data.reading[-1].values[:3].tolist() == [22, 22, 22] and data.z.values.tolist() == [2]


def stratified_log():
    random = np.random.default_rng(0)
    rows = 20 + random.normal(0, 1, (30, 1)) + MASTS.z.values + random.normal(0, 0.05, (30, 9))
    return pd.DataFrame(rows, pd.Index(60 * np.arange(30), name="time"), MASTS.id)


@pytest.mark.slow
def test_a_log_is_mapped_in_layers_and_replayed_with_its_heights():
    log = stratified_log()
    own = wsnsim.map_log(log, MASTS, cell=1).data
    assert own.z.values.tolist() == [1, 2, 4] and own.deviation.dims == ("time", "z", "y", "x")
    between = wsnsim.map_log(log, MASTS, cell=1, heights=[3]).data.estimate.mean(["x", "y", "z"])
    assert np.allclose(between, log.a1 + 2, atol=0.3)
    log.to_csv("log.csv")
    field = {"kind": "replay", "file": "log.csv", "holdout": ["b2"]}
    result = hall({"field": field, "nodes": listed(), "duration": 20})
    assert result.data.place_z.values.tolist() == MASTS.z.tolist()
    assert result.summary["holdout_rmse"] < 0.3


@pytest.mark.slow
def test_a_model_that_was_learnt_flat_maps_sensors_with_heights():
    log = stratified_log()[["a1", "b2", "c4"]].assign(d=lambda rows: rows.a1 + 1)
    table = pd.concat(
        [MASTS[MASTS.id.isin(log.columns)], pd.DataFrame([["d", 2, 4, 2]], columns=MASTS.columns)]
    )
    model = wsnsim.calibrate(log, table.drop(columns="z"))
    data = wsnsim.map_log(log, table, model=model, cell=1).data
    assert np.allclose(data.estimate.interp(x=5, y=5).sel(z=4), log.c4, atol=0.7)


QUICK = {"design.effort": 0.02, "duration": 3}


@pytest.mark.slow
def test_a_plan_keeps_the_heights_of_its_candidates_and_is_scored_on_all_layers():
    nodes, places = listed(MASTS[:1]), listed(MASTS[1:], "places.csv")["file"]
    scenario = HALL | {"nodes": nodes, "design": {"candidates": places}}
    plan = wsnsim.design(scenario, "plan", sensors=2, overrides=QUICK)
    assert plan.nodes.z.tolist() == MASTS.set_index("id").z[plan.nodes.index].tolist()
    assert plan.nodes.z.max() == 4, "only a high sensor tells the gradient"
    assert plan.summary["scored_points"] == plan.data.uncertainty.size == 5 * 12
    assert wsnsim.run("plan").nodes.z_m.tolist() == plan.nodes.z.tolist()
    rows, columns, _ = imread("plan/layers.png").shape
    assert rows < columns, "five layers and a section are not stacked in one column"


@pytest.mark.slow
def test_new_nodes_stay_within_range_of_a_high_base():
    scenario = HALL | {"radio": {"range": 3.5}, "design": {"base": [1, 1, 5], "tolerance": 0}}
    plan = wsnsim.design(scenario, sensors=3, overrides=QUICK)
    assert plan.nodes.z.tolist() == [5, 2.5, 2.5, 2.5]
    gaps = squareform(pdist(plan.nodes[["x", "y", "z"]]))
    assert minimum_spanning_tree(gaps).max() <= 3.5


@pytest.mark.slow
def test_a_plans_error_is_what_runs_give_between_layers_and_across_walls():
    source = {"x": 7, "y": 1, "z": 4, "peak": 23, "slope": 1}
    field = {
        "sd": 1,
        "gradient": 0.5,
        "vertical_length": 3,
        "across_walls": 0.2,
        "sources": [source],
    }
    scenario = HALL | {"field": field, "nodes": listed(MASTS[::2]), "duration": 1}
    scenario["site"] = HALL["site"] | {"walls": WALL}
    expected = wsnsim.design(scenario, evaluate=True, overrides=QUICK).summary["fresh_error"]
    last = [
        run({"seed": seed, "duration": 2}, base=scenario).data.kriging_rmse[-1]
        for seed in range(25)
    ]
    assert np.sqrt(np.mean(np.square(last))) == pytest.approx(expected, rel=0.08)


@pytest.mark.slow
def test_a_plan_on_one_level_is_flat_and_keeps_that_z():
    scenario = HALL | {"site": {"cell": 2}, "field": {}, "nodes": listed(MASTS[::3].assign(z=2.5))}
    plan = wsnsim.design(scenario, evaluate=True, overrides=QUICK)
    assert plan.nodes.z.tolist() == [2.5] * 3 and plan.data.uncertainty.dims == ("y", "x")


def drawn(result, what, **options):
    return wsnsim.draw_map(result, what, ax=Figure().subplots(), **options)


@pytest.mark.slow
def test_a_panel_is_a_layer_or_a_section_and_sets_a_masts_nodes_apart():
    result = hall({"nodes": listed()})
    truth = result.data.truth
    assert np.array_equal(drawn(result, "truth", z=3.4).images[0].get_array(), truth.sel(z=3.5))
    section = drawn(result, "truth", x=2.8)
    assert (section.get_xlabel(), section.get_ylabel(), section.get_ylim()) == (
        "y (m)",
        "z (m)",
        (0, 5),
    )
    assert np.allclose(section.images[0].get_array()[[0, -1]], truth.sel(x=3)[[0, -1]])
    [dots] = (
        c for c in drawn(result, "truth", network=True).collections if c.get_label() == "sensor"
    )
    assert np.all(np.diff(dots.get_offsets()[:3, 1]) > 0.1) and dots.get_offsets()[1].tolist() == [
        1,
        1,
    ]
    with pytest.raises(wsnsim.InputError, match=r"`z` = 9 is outside the map; use 0.5 to 4.5 m"):
        drawn(result, "truth", z=9)


@pytest.mark.slow
def test_a_replay_on_masts_has_all_its_pictures_and_an_animation_that_names_its_layer():
    stratified_log().to_csv("log.csv")
    field = {"kind": "replay", "file": "log.csv", "holdout": ["b2"]}
    prior = {"sd": 1, "correlation_length": 5}
    result = hall({"field": field, "prior": prior, "nodes": listed(), "site.layers": [1, 4]})
    assert "layers" in run_figures(result, None)
    spec = run_animation(result, estimates_of(result, None), 30, z=1.2)
    next(blit_frames(spec, wsnsim.Monitor()))
    clock = spec.moving[0]
    labels = [text.get_text() for ax in spec.figure.axes for text in ax.texts if text is not clock]
    assert [label[0] for label in labels] == [*"zzyyz"] and labels[0] == "z = 1 m"
