"""Scenarios whose truth comes from a file, and sites that are tied to the Earth."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
import xarray as xr
from oracles.kriging import matern, ordinary_kriging
from support import points_of, readings_of, run, run_quietly

import wsnsim
from wsnsim.plotting.figures.run import overview
from wsnsim.plotting.style import house_style
from wsnsim.results.model import Model
from wsnsim.scenario.build.deployment import deploy

PLACES = np.array([(1, 1), (6, 2), (3, 5), (8, 6), (5, 4), (2, 8.0)])
IDS = [11, 12, 13, 14, 15, 16]
REPLAY = {
    "field": {"kind": "replay", "file": "log.csv", "holdout": [15]},
    "prior": {"sd": 2, "correlation_length": 9, "nugget": 0.1},
    "nodes": {"file": "nodes.csv"},
    "timing": {"processing": 10, "stagger": False},
    "radio": {"range": 10},
}


@pytest.fixture
def log():
    """Write a made-up log of six places, a row every 100 s from 5,000 s."""
    root = np.linalg.cholesky(matern(PLACES, PLACES, 2, 9))
    values = 20 + np.random.default_rng(0).normal(size=(12, 6)).cumsum(axis=0) @ root.T / 5
    table = pd.DataFrame(values.round(2), pd.Index(5000 + 100 * np.arange(12), name="time"), IDS)
    table.to_csv("log.csv")
    pd.DataFrame(PLACES, pd.Index(IDS, name="id"), ["x", "y"]).to_csv("nodes.csv")
    return table


def test_sensors_read_the_log_from_its_first_row_interpolated_and_without_noise(log):
    taken = readings_of({}, REPLAY)
    assert sorted(taken) == [11, 12, 13, 14, 16]
    for name, readings in taken.items():
        times, values = np.array([(time, reading[0]) for time, reading in readings]).T
        assert times[-1] == 1100
        np.testing.assert_allclose(values, np.interp(times + 5000, log.index, log[name]))


def test_errors_are_given_only_at_the_logged_places(log):
    result = run(base=REPLAY)
    data, network = result.data, [0, 1, 2, 3, 5]
    assert "truth" not in data and data.time.values.tolist() == list(range(0, 1200, 100))
    np.testing.assert_allclose(data.place_truth, log)
    kriged = ordinary_kriging(PLACES[network], log.values[:, network], PLACES, 2, 9, 0.1)[0]
    np.testing.assert_allclose(data.place_kriging, kriged)
    errors = data.place_estimate.values - log.values
    np.testing.assert_allclose(data.ensemble_error, np.linalg.norm(errors, axis=1))
    assert result.summary["holdout_rmse"] == pytest.approx(np.sqrt(np.mean(errors[1:, 4] ** 2)))
    central = np.sqrt(np.mean((kriged[:, 4] - log.values[:, 4])[1:] ** 2))
    assert result.summary["kriging_holdout_rmse"] == pytest.approx(central)
    assert np.abs(data.place_estimate - kriged)[1:].max() < 0.1


@pytest.mark.slow
def test_nothing_of_a_held_out_sensor_reaches_the_network_or_its_fitted_prior(log):
    base = REPLAY | {"prior": {}}
    first = run_quietly(base=base)
    log.add([0, 0, 0, 0, 1.5, 0]).to_csv("log.csv")
    second = run_quietly(base=base)
    assert first.data.estimate.equals(second.data.estimate)
    assert first.summary["holdout_rmse"] != second.summary["holdout_rmse"]
    assert any(line.startswith("prior: fitted") for line in first.summary["inferred"])


@pytest.mark.slow
def test_a_held_out_sensor_may_be_placed_by_the_probes_alone(log):
    whole = run(base=REPLAY)
    lines = Path("nodes.csv").read_text().splitlines(keepends=True)
    Path("probes.csv").write_text(lines[0] + lines.pop(5))
    Path("nodes.csv").write_text("".join(lines))
    apart = run({"record.probes": "probes.csv"}, base=REPLAY)
    assert apart.summary["holdout_rmse"] == pytest.approx(whole.summary["holdout_rmse"])
    np.testing.assert_allclose(apart.data.probe_estimate[:, 0], whole.data.place_estimate[:, 4])


def test_probes_without_ids_place_no_held_out_sensor(log):
    log.rename(columns={15: 1}).to_csv("log.csv")
    Path("probes.csv").write_text("x,y\n5,4\n2,2\n")
    with pytest.raises(wsnsim.InputError, match=r"names 1, .*record\.probes has no ids"):
        run({"record.probes": "probes.csv", "field.holdout": [1]}, base=REPLAY)


def test_new_leaves_open_what_a_run_works_out(log):
    log.set_axis(100 * log.index).to_csv("log.csv")
    source = REPLAY | {"timing": {}, "protocol": {"kind": "sgn"}}
    copy = wsnsim.new("mine", source)
    assert "# duration = " in copy.read_text(encoding="utf-8")
    used = [deploy(wsnsim.load_scenario(each)).metadata.scenario for each in (source, copy)]
    assert used[0] == used[1] and "duration = 110000.0" in used[1] and "penalty = 0.1" in used[1]
    stated = wsnsim.new("stated", source | {"duration": 1000})
    assert "\nduration = 1000.0" in stated.read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_logger_may_change_its_interval(log):
    log = log.set_axis(pd.Index([*range(0, 80, 10), 670, 1270, 1870, 2470], name="time"))
    log.to_csv("log.csv")
    data = run({"record.every": 130}, base=REPLAY).data
    np.testing.assert_allclose(data.reading[:, 0], np.interp(data.time, log.index, log[11]))


@pytest.mark.slow
def test_loggers_that_are_out_of_step_all_read_at_the_start_and_the_end(log):
    rows = log.rename_axis(columns="id").stack().rename("temp").reset_index()
    rows["time"] += 15 * (rows["id"] - 11)
    rows.to_csv("log.csv", index=False)
    truth = run(base=REPLAY).data.place_truth
    np.testing.assert_allclose(truth[[0, -1]], log.values[[0, -1]])
    log.iloc[0, 0] = log.iloc[-1, 1] = np.nan
    log.to_csv("log.csv")
    assert np.isnan(run_quietly(base=REPLAY).data.place_truth).sum() == 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gossip-kriging", "sink", "sgn"])
def test_a_long_gap_is_no_reading_and_a_short_one_is_bridged(log, kind):
    log.iloc[2:9, 0] = log.iloc[3, 1] = np.nan
    log.to_csv("log.csv")
    result = run_quietly({"protocol.kind": kind, "prior.estimator": "snapshot"}, base=REPLAY)
    data = result.data
    assert np.isnan(data.reading[1:]).sum("time").values.tolist() == [7, 0, 0, 0, 0]
    assert np.isfinite(data.node_rmse).all() and np.isfinite(data.estimate).all()
    if kind != "sgn":
        assert np.abs(data.place_estimate - data.place_kriging)[3:9].max() < 0.25


@pytest.mark.slow
def test_a_pause_of_the_whole_network_has_no_truth(log):
    log.set_axis(log.index + 2000 * (np.arange(12) > 5)).to_csv("log.csv")
    result = run_quietly({"duration": 1500}, "out", REPLAY, plots=True)
    assert np.isnan(result.data.node_rmse).values.tolist() == [False] * 6 + [True] * 10
    assert result.summary["stop_reason"] == "completed" and result.summary["node_rmse"] is None


@pytest.mark.slow
def test_a_log_of_one_row_stands_still(log):
    log[:1].to_csv("log.csv")
    data = run_quietly({"duration": 50}, base=REPLAY).data
    np.testing.assert_allclose(data.place_estimate[-1], data.place_kriging[0])


@pytest.mark.slow
def test_a_duration_past_the_log_and_ids_that_do_not_match_are_warned_of(log):
    log.rename(columns={16: 61}).to_csv("log.csv")
    with pytest.warns(wsnsim.WsnsimWarning) as caught:
        result = run({"duration": 5000}, base=REPLAY)
    said = " ".join(str(warning.message) for warning in caught)
    assert "ends at 1100 s" in said and "no position: 61" in said and "1 position: 16" in said
    assert result.nodes.role[16] == "relay" and result.summary["stop_time"] == 1100


@pytest.mark.slow
def test_a_stored_replay_of_many_files_runs_again_by_itself(log):
    whole = run(base=REPLAY)
    for folder, rows in ("monday", log[:6]), ("tuesday", log[6:]):
        Path(folder).mkdir()
        rows.to_csv(f"{folder}/log.csv")
    run({"field.file": ["monday", "tuesday/*.csv"]}, "out", REPLAY)
    for name in "monday/log.csv", "tuesday/log.csv", "nodes.csv":
        Path(name).unlink()
    wsnsim.load_result("out").save("copy")
    assert run(base="copy").data.equals(whole.data)


@pytest.mark.slow
def test_a_model_may_be_an_object_and_is_warned_of_in_another_frame(log):
    model = learnt_at(PLACES)
    Path("model.json").write_bytes(model.to_json())
    result = run({"prior": {"file": model}}, "out", REPLAY)
    assert result.data.equals(run({"prior": {"file": "model.json"}}, base=REPLAY).data)
    assert result.data.equals(run(base="out").data)
    with pytest.warns(wsnsim.WsnsimWarning, match="has learnt, and the nearest is 0.5 m"):
        wsnsim.check(REPLAY | {"prior": {"file": learnt_at(PLACES + np.array([0, 0.5]))}})


def learnt_at(points):
    places = {"ids": [[name] for name in IDS], "points": points.tolist()}
    places |= {"means": [20.0] * 6, "nuggets": [0.1] * 6}
    return Model(
        unit="degC",
        matern={"level": 20, "sd": 2, "correlation_length": 9, "nugget": 0.1},
        places=places | {"covariance": matern(points, points, 2, 9).tolist()},
    )


def test_the_remedies_for_probes_can_be_followed():
    Path("probes.csv").write_text("a,b,c\np,25,3\n")
    scenario = {"duration": 0, "record": {"probes": "probes.csv"}, "radio": {"range": 30}}
    with pytest.raises(wsnsim.InputError, match="the key columns"):
        run(base=scenario)
    keys = {"record.columns": {"id": "a", "x": "b", "y": "c"}}
    with pytest.raises(wsnsim.InputError, match=r"holds x from 25 to 25 and y from 3 to 3$"):
        run(keys, base=scenario)
    assert run(keys | {"site": {"width": 25, "height": 3}}, base=scenario).data.probe_x == 25


def test_thermometers_on_a_bench_get_cells_to_suit(log):
    pd.DataFrame(PLACES / 10, pd.Index(IDS, name="id"), ["x", "y"]).to_csv("nodes.csv")
    sizes = run_quietly({"duration": 1}, base=REPLAY).data.sizes
    assert 10 < min(sizes["x"], sizes["y"]) <= max(sizes["x"], sizes["y"]) < 40


@pytest.mark.slow
def test_the_picture_of_a_dated_replay_over_kilometres(log):
    log.set_axis(pd.date_range("2024-07-01", periods=12, freq="h", name="time")).drop(
        columns=16
    ).to_csv("log.csv")
    pd.DataFrame(PLACES * (2000, 700), pd.Index(IDS, name="id"), ["x", "y"]).to_csv("nodes.csv")
    result = run_quietly({"timing.processing": 1800, "radio.range": 1e5}, base=REPLAY)
    with house_style():
        figure = overview(result)
        figure.draw_without_rendering()
    logged, estimate = figure.axes[:2]
    assert logged.get_title().startswith("Logged at 4 nodes")
    ticks = {label.get_text(): label.get_position()[0] for label in logged.get_xticklabels()}
    assert logged.get_xlabel() == "x (km)" and ticks["10"] == 10_000
    assert estimate.title.get_window_extent().width < estimate.get_window_extent().width


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"field.holdout": [99]}, "field.holdout: no node has the id 99"),
        ({"field.holdout": IDS}, "leaves no sensor with readings"),
        ({"nodes.file": None}, "needs the sensors' positions"),
        ({"sensing.kind": "whole-field"}, '"replay" is for thermometers'),
        ({"field.file": None}, "field.file is missing"),
    ],
)
def test_bad_input(log, keys, message):
    with pytest.raises(wsnsim.InputError, match=message):
        run(keys, base=REPLAY)


@pytest.mark.slow
def test_longitude_and_latitude_are_projected_once_and_given_back():
    Path("nodes.csv").write_text("id,lat,lon\na,60,10\nb,60,10.001\nc,60.001,10\n")
    ring = [[9.9995, 59.9995], [10.002, 59.9995], [10.002, 60.002], [9.9995, 60.002]]
    Path("site.geojson").write_text(
        json.dumps({"type": "Polygon", "coordinates": [ring + ring[:1]]})
    )
    scenario = {"duration": 1, "nodes": {"file": "nodes.csv"}, "radio": {"range": 120}}
    for keys in {}, {"site.crs": "EPSG:32632"}, {"site.outline": "site.geojson"}:
        result = run(keys, "out", scenario, force=True)
        a, b, c = points_of(result)
        assert np.hypot(*(b - a)) == pytest.approx(55.8, abs=0.1)
        assert np.hypot(*(c - a)) == pytest.approx(111.4, abs=0.1)
        nodes, data = pd.read_csv("out/nodes.csv"), result.data
        np.testing.assert_allclose(nodes[["lon", "lat"]], [[10, 60], [10.001, 60], [10, 60.001]])
        corner = pyproj.Proj(data.attrs["crs"])(data.lon[0, 0], data.lat[0, 0])
        assert corner == pytest.approx((data.x.values[0], data.y.values[0]), abs=1e-6)
        assert result.summary["links"] == 2 and run(base="out").data.equals(data)


def test_metres_beside_degrees_need_their_system():
    Path("nodes.csv").write_text("id,lat,lon\na,60,10\nb,60,10.001\n")
    Path("probes.csv").write_text("id,x,y\np,555800,6651830\n")
    keys = {"nodes": {"file": "nodes.csv"}, "record.probes": "probes.csv", "radio.range": 60}
    with pytest.raises(wsnsim.InputError, match=r"record\.probes is in plain metres"):
        run(keys | {"site": {}})
    assert run(keys | {"site": {"crs": "EPSG:32632"}}).data.probe_lon[0] == pytest.approx(10, 1e-4)


def raster(**keys):
    field = {"kind": "raster", **keys}
    return {"duration": 2, "field": field, "nodes": {"count": 5}, "radio": {"range": 1e6}}


@pytest.mark.slow
def test_a_bare_grid_is_the_site_with_north_on_top():
    grid = 20 + np.random.default_rng(0).random((10, 30))
    grid[7, 25] = 50
    np.savetxt("grid.csv", grid, delimiter=",")
    data = run(base=raster(file="grid.csv")).data
    np.testing.assert_array_equal(data.truth, grid[::-1])
    assert data.truth.sel(x=25.5, y=2.5) == 50
    wide = run({"site": {"width": 60, "height": 20}}, base=raster(file="grid.csv")).data
    assert wide.truth.sel(x=51, y=5) == 50


@pytest.mark.slow
def test_cells_without_data_are_left_off_the_site():
    header = "ncols 4\nnrows 3\nxllcorner 100\nyllcorner 200\ncellsize 10\nNODATA_value -9999\n"
    Path("r.asc").write_text(header + "-9999 2 3 4\n-9999 6 -9999 8\n-9999 10 11 12\n")
    keys = {"nodes.count": 60, "sensing.kind": "point", "protocol.kind": "sink"}
    result = run_quietly(keys, "out", raster(file="r.asc"))
    expected = [[np.nan, 10, 11, 12], [np.nan, 6, np.nan, 8], [np.nan, 2, 3, 4]]
    np.testing.assert_array_equal(result.data.truth, expected)
    cells = result.data.truth.sel(x=result.data.node_x, y=result.data.node_y, method="nearest")
    assert np.isfinite(cells).all() and result.summary["cells"] == 8
    assert run_quietly(base="out").data.equals(result.data)
    with pytest.raises(wsnsim.InputError, match=r"no data in the site.* from 100 to 140 m"):
        run({"site": {"width": 5, "height": 5}}, base=raster(file="r.asc"))


def test_a_raster_in_degrees_that_moves():
    lon, lat = np.linspace(10, 10.02, 11), np.linspace(60.01, 60, 9)
    plane = 280 + 300 * (lon - 10) + 500 * (lat[:, None] - 60)
    times = pd.date_range("2024-07-01", periods=2, freq="D")
    layers = (("time", "lat", "lon"), [plane, plane + 4], {"units": "K"})
    xr.Dataset({"tas": layers}, {"time": times, "lat": lat, "lon": lon}).to_netcdf("r.nc")
    scenario = raster(file="r.nc") | {"timing": {"processing": 3600}, "record": {"every": 21_600}}
    del scenario["duration"]
    result = run(base=scenario)
    data = result.data
    expected = 280 + data.time / 21_600 + 300 * (data.lon - 10) + 500 * (data.lat - 60)
    assert float(abs(data.truth - expected)[:, 1:-1, 1:-1].max()) < 1e-6
    assert data.time.size == 5 and result.summary["unit"] == "K"
    assert result.summary["start"] == "2024-07-01T00:00:00"


@pytest.mark.slow
def test_a_local_site_on_a_raster_of_the_globe():
    lon, lat = np.arange(-179.5, 180), np.arange(-89.5, 90)
    layer = (("lat", "lon"), 20 + lon / 20 + lat[:, None] / 10, {"units": "degC"})
    xr.Dataset({"t": layer}, {"lat": lat, "lon": lon}).to_netcdf("r.nc")
    site = {"outline": f"SRID=4326;{shapely.box(10, 60, 10.1, 60.1)}", "cell": 1000}
    data = run({"site": site}, "out", raster(file="r.nc")).data
    assert float(abs(data.truth - (20 + data.lon / 20 + data.lat / 10)).max()) < 1e-6
    assert run(base="out").data.equals(data)
    with pytest.raises(wsnsim.InputError, match="outline of a smaller site"):
        run(base=raster(file="r.nc"))


def test_a_node_on_a_pixel_with_data_keeps_its_coarse_cell():
    grid = np.full((8, 8), 20.0)
    grid[4:, 4:], grid[7, 7] = np.nan, 25
    np.savetxt("grid.csv", grid, delimiter=",")
    keys = {"site": {"width": 8, "height": 8, "cell": 4}, "nodes": {"file": "nodes.csv"}}
    Path("nodes.csv").write_text("a,1,1\nb,7.2,0.8\n")
    truth = run(keys, base=raster(file="grid.csv")).data.truth
    assert truth.values.tolist() == [[20, 25], [20, 20]]
    Path("nodes.csv").write_text("a,1,1\nb,5,2\n")
    with pytest.raises(wsnsim.InputError, match=r"\(b\).*where field\.file has data"):
        run(keys, base=raster(file="grid.csv"))


def test_no_sliver_of_the_outline_is_left_beside_cells_without_data():
    np.savetxt("grid.csv", np.tile([20, 20, 20, np.nan, np.nan, np.nan], (4, 1)), delimiter=",")
    keys = {"site": {"width": 6.3, "height": 4.3, "cell": 1}}
    outline = shapely.from_wkt(run_quietly(keys, base=raster(file="grid.csv")).data.outline)
    assert outline.equals(shapely.box(0, 0, 3, 4.3))


@pytest.mark.slow
def test_the_intel_lab_through_the_emulator(real_data):
    """The first half is the pilot. Readings every 20 s are fresher, and take longer to run."""
    log, nodes = (
        real_data / "intel-lab" / name for name in ("temperature_wide.csv", "mote_locs.txt")
    )
    held_out, half = list(range(4, 53, 4)), 576 * 300
    scenario = {
        "field": {"kind": "replay", "file": log, "start": half, "holdout": held_out},
        "prior": {"file": "model.json"},
        "nodes": {"file": nodes},
        "timing": {"processing": 100},
        "protocol": {"kind": "sink"},
        "radio": {"range": 10},
        "site": {"cell": 5},
    }
    for excluded, most in (held_out, 0.98), ([], 0.45):
        with pytest.warns(wsnsim.WsnsimWarning):
            wsnsim.calibrate(log, nodes, "model.json", end=half, exclude=excluded, force=True)
        assert run_quietly(base=scenario).summary["holdout_rmse"] <= most
