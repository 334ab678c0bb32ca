"""From a log straight to maps and pictures."""

import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest
import xarray as xr
from oracles.kriging import krige, matern
from PIL import Image
from pilots import draw, write

import wsnsim
from wsnsim._core.monitor import Monitor
from wsnsim.estimation.reml import fit_matern
from wsnsim.geometry.matern import Matern
from wsnsim.plotting.animation import blit_frames, log_animation
from wsnsim.plotting.figures.log import log_overview
from wsnsim.results.model import Model
from wsnsim.workflows.mapping import envelope, mapping
from wsnsim.workflows.observations import ObservationOptions, read_observations

MODEL = Model(unit="degC", matern=Matern(20, 2, 25, 0.09))
COMMAND = ("map", "log.csv", "--nodes", "positions.csv", "--out", "out", "--cell", 3)


def in_degrees(points):
    """Put metres near 60° N, where a degree is 55.8 km east and 111.4 km north."""
    return points / (55_800, 111_412) + (10, 60)


@pytest.mark.slow
def test_the_command_writes_a_folder_that_the_other_commands_take(cli):
    write(*draw(10, 6))
    outcome = cli(*COMMAND)
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    assert "6 maps from 2024-07-01T00:00:00 to 2024-07-01T00:50:00, of 10 sensors" in outcome.stdout
    data_files = {
        "result.nc",
        "summary.json",
        "nodes.csv",
        "suspects.csv",
        "gaps.csv",
        "left-out.csv",
        "permanent.csv",
        "model.json",
        ".wsnsim-files",
    }
    pictures = {"report.html", "overview.png", "map.gif", "model-variogram.png"}
    assert {path.name for path in Path("out").iterdir()} == data_files | pictures
    with Image.open("out/map.gif") as gif:
        assert gif.n_frames == 6
    with xr.open_dataset("out/result.nc") as data:
        assert data.time.values.tolist() == [0.0, 600, 1200, 1800, 2400, 3000]
        assert data.date.values[-1] == np.datetime64("2024-07-01T00:50")
        assert data.estimate.dims == data.deviation.dims == ("time", "y", "x")
        assert (data.kind, data.estimate.units, "lon" in data) == ("map", "degC", False)
        assert json.loads(data.summary) == json.loads(Path("out/summary.json").read_text())
    result = wsnsim.load_result("out")
    pd.testing.assert_frame_equal(result.nodes, pd.read_csv("out/nodes.csv", index_col=0))
    assert "<iframe" in result._repr_html_()
    result.save("copy")
    assert {path.name for path in Path("copy").iterdir()} == data_files
    assert "overview.svg" in cli("plot", "out", "--format", "svg").stdout
    assert cli("animate", "out", "--out", "x.mp4").exit_code == 0
    with pytest.raises(wsnsim.InputError, match='can be "estimate" or "uncertainty"'):
        wsnsim.draw_map(result, "truth")
    assert b"ftyp" in Path("x.mp4").read_bytes()[:12]
    assert "one map for all" in cli("animate", "out", "--out", "x.gif", "--node", 1).stderr

    assert cli(*COMMAND, "--no-plots").exit_code == 0
    assert "holds other work" in cli(*COMMAND, "--exclude", 1).stderr
    assert cli(*COMMAND, "--exclude", 1, "--no-plots", "--force").exit_code == 0
    assert {path.name for path in Path("out").iterdir()} == data_files


def test_the_maps_are_dense_kriging_within_the_outline():
    points, rows = draw(9, 4)
    rows[0, 2] = np.nan
    outline = "POLYGON((0 0, 60 0, 60 30, 0 30, 0 0), (0.1 0.1, 2 0.1, 2 2, 0.1 2, 0.1 0.1))"
    result = wsnsim.map_log(*write(points, rows), model=MODEL, outline=outline, cell=2)
    data, read = result.data, ~np.isnan(rows[0])
    cells = np.stack(np.meshgrid(data.x, data.y), axis=-1).reshape(-1, 2)
    among = matern(points[read], points[read], 2, 25) + 0.09 * np.eye(8)
    towards = matern(points[read], cells, 2, 25)
    mean, variance = krige(among, towards, 4 + 0.09, rows[0, read])
    scores = []
    for k, rest in enumerate(~np.eye(8, dtype=bool)):
        given = among[np.ix_(rest, rest)], among[rest, k, None], among[k, k], rows[0, read][rest]
        guess, spread = krige(*given)
        scores.append(abs(guess - rows[0, read][k]) / np.sqrt(spread))
    variance *= ((3 + np.sum(scores) / 0.735105) / (3 + 8)) ** 2
    mean[0] = variance[0] = np.nan
    np.testing.assert_allclose(data.estimate[0].values.ravel(), mean, rtol=1e-6)
    np.testing.assert_allclose(data.deviation[0].values.ravel() ** 2, variance, rtol=1e-5)
    np.testing.assert_allclose(data.reading, rows)
    assert result.summary["cells"] == 449


@pytest.mark.slow
def test_with_every_sensor_read_a_learnt_model_maps_as_its_matern_does():
    files = write(*draw(10, 40, offsets=2))
    model = wsnsim.calibrate(*files)
    assert model.places
    learnt, plain = (
        wsnsim.map_log(*files, model=used, cell=4).data
        for used in (model, model.model_copy(update={"places": None}))
    )
    np.testing.assert_allclose(learnt.estimate, plain.estimate, atol=1e-4)
    # Each row is scaled by the larger of the two models' misses, which is mostly the Matérn's.
    ratios = (learnt.deviation / plain.deviation).values.reshape(40, -1)
    np.testing.assert_allclose(ratios, ratios[:, :1] + 0 * ratios, rtol=1e-4)
    assert (ratios.min(), np.median(ratios)) == pytest.approx((1, 1), abs=1e-4)


@pytest.mark.slow
def test_degrees_come_back_and_a_model_follows_into_another_frame():
    points, rows = draw(10, 40, offsets=2)
    files = write(in_degrees(points), rows, axes=("lon", "lat"))
    Path("model.json").write_bytes(wsnsim.calibrate(*files).to_json())
    result = wsnsim.map_log(*files, model=".", crs="EPSG:32632", cell=2)
    data, nodes = result.data, result.nodes
    assert data.crs == "EPSG:32632" and data.lon.dims == ("y", "x")
    np.testing.assert_allclose(nodes[["lon", "lat"]], in_degrees(points), rtol=0, atol=1e-8)
    cell = data.sel(x=nodes.x_m[1], y=nodes.y_m[1], method="nearest")
    assert (cell.lon, cell.lat) == pytest.approx(tuple(in_degrees(points)[0]), abs=3e-5)
    with pytest.warns(wsnsim.WsnsimWarning, match="no sensor is at a place that the model"):
        wsnsim.map_log(*write(points + 500, rows), model="model.json", cell=5)


def test_one_sensor_under_a_model_in_another_unit():
    files = write([[3, 4]], [[70.0], [71.0]], ids=["$x^$"])
    data = wsnsim.map_log(*files, model=MODEL, unit="degF").data
    np.testing.assert_allclose(data.estimate[1], 71)
    assert data.deviation.min() == pytest.approx(1.8 * 0.3 * np.sqrt(2), abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    "limit", [("_MOST_VALUES", 30 * 1800), ("_MOST_ROWS", 30), ("_MOST_WORK", 1)]
)
def test_a_thinned_log_has_the_figures_and_extremes_of_every_row(monkeypatch, caplog, limit):
    caplog.set_level(logging.INFO, "wsnsim")
    points, rows = draw(6, 600)
    rows[101:140, 2] = rows[333:339, :3] = np.nan
    files, outline = write(points, rows), "POLYGON((0 0, 60 0, 60 30, 0 30, 0 0))"
    whole = wsnsim.map_log(*files, model=MODEL, outline=outline, cell=1)
    monkeypatch.setattr(mapping, *limit)
    monkeypatch.setattr(envelope, "_CHUNK_READINGS", 6 * 280)
    thinned = wsnsim.map_log(*files, model=MODEL, outline=outline, cell=1)
    stored = thinned.summary["times"]
    assert stored < 60 and f"{stored} of the log's 600" in caplog.text
    assert np.diff(thinned.data.time).max() <= 600 * 27
    for key in "coldest", "hottest", "rms_deviation":
        assert thinned.summary[key] == pytest.approx(whole.summary[key], rel=1e-6)
    assert thinned.summary["last_date"] == "2024-07-05T03:50:00"
    assert whole.summary["rms_deviation"] ** 2 == pytest.approx((whole.data.deviation**2).mean())
    expected = pd.DataFrame(rows).agg(["mean", "min", "max"]).T
    np.testing.assert_allclose(thinned.nodes[["mean_degC", "min_degC", "max_degC"]], expected)
    titles = [[ax.get_title() for ax in log_overview(r).axes] for r in (thinned, whole)]
    assert titles[0] == titles[1]


def test_sensors_out_of_step_keep_their_extremes_across_a_long_pause():
    seconds = np.append(np.arange(0, 90), np.arange(0, 90) + 3 * 10**8)
    log = pd.DataFrame({"seconds": seconds, "id": 1 + seconds % 3, "temp": 20 + seconds % 7 / 10})
    log.loc[40, "temp"] = 12.0
    result = wsnsim.map_log(log, write(*draw(3, 1))[1], model=MODEL, cell=5)
    assert result.data.reading.min() == result.nodes.min_degC.min() == 12
    assert 58 < result.summary["times"] < 66


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_dates_follow_the_logs_clock_through_summer_time():
    times = pd.date_range("2024-03-01", "2024-11-30", freq="h", tz="Europe/Berlin", name="time")
    points, rows = draw(3, len(times))
    log = pd.DataFrame(rows, times.tz_localize(None), [1, 2, 3])
    result = wsnsim.map_log(
        log, write(points, rows[:1])[1], "out", model=MODEL, cell=30, plots=False
    )
    for data in result.data, xr.load_dataset("out/result.nc"):
        assert (data.date == log.index).all() and set(np.diff(data.time)) == {3600}


def held_out_coverage(data, points, readings):
    """Return the share of readings within 1.96 deviations of the map at their cells."""
    x, y = map(xr.DataArray, points.T)
    at = data.sel(x=x, y=y, method="nearest")
    scores = (readings - at.estimate.values) / at.deviation.values
    return np.mean(np.abs(scores[~np.isnan(scores)]) < 1.96)


@pytest.mark.slow
def test_the_deviation_covers_readings_that_were_held_out():
    points, rows = draw(40, 200)
    rows += np.random.default_rng(1).normal(0, 1, rows.shape)
    files, outline = write(points[:30], rows[:, :30]), "POLYGON((0 0, 60 0, 60 30, 0 30, 0 0))"
    data = wsnsim.map_log(*files, outline=outline, cell=0.5).data
    assert held_out_coverage(data, points[30:], rows[:, 30:]) == pytest.approx(0.95, abs=0.015)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_the_deviation_covers_stations_that_were_held_out_in_bern(real_data):
    files = real_data / "bern/heatwave_2018.csv", real_data / "bern/loggers.csv"
    observed, half = read_observations(*files, None, ObservationOptions(), Monitor()), 720 * 600
    ids, shares = np.array(observed.log.ids), []
    for held in (ids % 4 == k for k in range(4)):
        fit = fit_matern(
            observed.nodes.positions[~held], observed.log.at(np.arange(0, half, 600.0))[:, ~held]
        )
        matern = fit.matern
        options = {"exclude": ids[held].tolist(), "start": half, "end": half + 86_400, "cell": 100}
        data = wsnsim.map_log(*files, model=Model(unit="degC", matern=matern), **options).data
        readings = observed.log.at(half + data.time.values)[:, held]
        shares.append(held_out_coverage(data, observed.nodes.positions[held], readings))
    assert np.mean(shares) == pytest.approx(0.95, abs=0.03)


@pytest.mark.slow
def test_bad_input_is_refused_before_anything_is_written(cli):
    write(*draw(6, 3))
    Path("bow.wkt").write_text("POLYGON((0 0, 60 30, 60 0, 0 30, 0 0))")
    for words, message in (
        (["--cell", 0], "--cell 0.0 is too small"),
        (["--cell", 0.001], "use larger cells"),
        (["--model", "log.csv"], "log.csv: it is damaged, or is not JSON"),
        (["--model", "none.json"], "none.json: there is no such file"),
        (["--outline", "bow.wkt"], "bow.wkt: the outline is not a valid polygon"),
        (["--exclude", "1,2,3,4,5,6"], "leaves no sensor"),
        (["--crs", "nonsense"], "is unknown"),
    ):
        outcome = cli(*COMMAND, *words)
        assert outcome.exit_code == 2 and message in outcome.stderr
    assert not Path("out").exists()
    Path("positions.csv").rename("nodes.csv")
    assert (
        "is an input"
        in cli("map", "log.csv", "--nodes", "nodes.csv", "--out", ".", "--force").stderr
    )


def test_sensors_outside_the_outline_are_named():
    files = write([[1, 1], [8, 3], [30, 3]], [[20, 21, 22]])
    with pytest.warns(wsnsim.WsnsimWarning, match="leaves out 1 sensor.*: 3"):
        wsnsim.map_log(*files, model=MODEL, outline="POLYGON((0 0, 20 0, 20 9, 0 9, 0 0))")


@pytest.mark.slow
def test_the_overview_shows_the_telling_times_with_dots_in_their_read_colour():
    points, rows = draw(8, 5)
    rows += np.array([0, 4, 8, -8, 0])[:, None]
    result = wsnsim.map_log(*write(points, rows), model=MODEL, cell=2, keep_faults=True)
    coldest, hottest = log_overview(result).axes[:2]
    assert coldest.get_title() == "Coldest: 2024-07-01 00:30"
    assert hottest.get_title() == "Hottest: 2024-07-01 00:20"
    image, dots = hottest.images[0], hottest.collections[-1]
    np.testing.assert_array_equal(image.get_array(), result.data.estimate[2])
    np.testing.assert_allclose(dots.get_offsets(), points)
    np.testing.assert_allclose(dots.to_rgba(dots.get_array()), image.to_rgba(rows[2]))


@pytest.mark.slow
def test_frames_keep_one_scale_and_move_the_cursor():
    points, rows = draw(8, 1)
    rows = rows + np.array([0, 6, 0])[:, None]
    result = wsnsim.map_log(*write(points, rows), model=MODEL, cell=2, keep_faults=True)
    frames = blit_frames(log_animation(result, 9, 50), wsnsim.Monitor())
    first, warm, again = (frame[..., :3].astype(int) for frame in frames)
    height, width = first.shape[:2]
    maps, series = np.s_[height // 8 : height // 2], np.s_[-height // 4 :]
    np.testing.assert_array_equal(first[maps], again[maps])
    assert warm[maps][:, : width // 2].mean() > first[maps][:, : width // 2].mean() + 5
    assert (first[: height // 12] != again[: height // 12]).any()
    cursors = [
        np.argmax((f[series][..., 0] > f[series][..., 2] + 60).sum(0)) for f in (first, warm)
    ]
    assert cursors[0] < width / 8 and cursors[1] == pytest.approx(width / 2, rel=0.15)


def test_each_sensor_has_its_own_faults_however_its_id_is_spelt():
    points, rows = draw(4, 12)
    rows[5, 2] = 999
    log, positions = write(points, rows, ids=["T1", "T2", "T3", "T4"])
    pd.DataFrame(points, pd.Index([1, 2, 3, 4], name="id"), ["x", "y"])[::-1].to_csv(positions)
    with pytest.warns(wsnsim.WsnsimWarning):
        result = wsnsim.map_log(log, positions, model=MODEL, cell=5, exclude="T1")
    assert result.nodes.impossible.to_dict() == {4: 0, 3: 1, 2: 0}
    assert result.summary["hottest"] < 40


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_the_heat_wave_in_bern_is_on_its_dates(real_data):
    files = real_data / "bern/heatwave_2018.csv", real_data / "bern/loggers.csv"
    data = wsnsim.map_log(*files, model=MODEL, cell=1000).data
    assert (data.date == pd.date_range("2018-07-30 04:00", periods=1440, freq="10min")).all()  # UTC
    assert (data.lon.mean(), data.lat.mean()) == pytest.approx((7.44, 46.95), abs=0.02)


def test_data_frames_are_read_as_their_files_are():
    write(*draw(10, 6))
    log, nodes = pd.read_csv("log.csv", index_col=0, parse_dates=True), pd.read_csv("positions.csv")
    saved = read_observations("log.csv", "positions.csv", None, ObservationOptions(), Monitor())
    for given in log, log.reset_index(), [log[:3], log[3:]]:
        observed = read_observations(given, nodes, None, ObservationOptions(), Monitor())
        assert (observed.log.ids, observed.log.start) == (saved.log.ids, saved.log.start)
        np.testing.assert_allclose(observed.log.values, saved.log.values)
        np.testing.assert_allclose(observed.nodes.positions, saved.nodes.positions)
    with pytest.raises(
        wsnsim.InputError, match="nodes cannot be of type ndarray; give a path or a DataFrame"
    ):
        read_observations(log, nodes.to_numpy(), None, ObservationOptions(), Monitor())


@pytest.mark.slow
def test_a_model_in_plain_metres_needs_their_system_on_the_earth():
    points, rows = draw(20, 60, offsets=0.7)
    write(points + np.array([500_000, 6_650_000]), rows)
    model = wsnsim.calibrate("log.csv", "positions.csv")
    nodes = pd.read_csv("positions.csv")
    nodes["x"], nodes["y"] = pyproj.Proj("EPSG:32632")(nodes.x, nodes.y, inverse=True)
    nodes.rename(columns={"x": "lon", "y": "lat"}).to_csv("degrees.csv", index=False)
    with pytest.raises(wsnsim.InputError, match=r"places in plain metres.*`crs`"):
        wsnsim.map_log("log.csv", "degrees.csv", model=model, cell=10)
    maps = [
        wsnsim.map_log("log.csv", name, model=model, cell=10, crs="EPSG:32632").data.estimate
        for name in ("positions.csv", "degrees.csv")
    ]
    np.testing.assert_allclose(*maps, atol=1e-4)


@pytest.mark.slow
def test_further_points_get_estimates_and_bounds_in_their_files_order(cli):
    points, rows = draw(45, 120)
    rows[60:] = 20 + 3 * (rows[60:] - 20)  # the second half is three times as wild
    files = write(points[:35], rows[:, :35])
    wsnsim.calibrate(*files, "model.json", end="10 h")
    names = [f"shelf {k}" for k in range(10, 0, -1)]
    pd.DataFrame({"y": points[35:, 1], "x": points[35:, 0], "name": names}).to_csv(
        "at.csv", index=False, sep=";"
    )
    cli(
        "map",
        "log.csv",
        "--nodes",
        "positions.csv",
        "--model",
        "model.json",
        "--at",
        "at.csv",
        "--cell",
        5,
        "--no-plots",
        "--out",
        "out",
    )
    data = wsnsim.load_result("out").data
    assert data.probe.values.tolist() == names and data.probe_upper.dims == ("time", "probe")
    inside = (data.probe_lower.values < rows[:, 35:]) & (rows[:, 35:] < data.probe_upper.values)
    assert 0.93 < inside[:60].mean() < 0.99 and 0.93 < inside[60:].mean() < 0.99
    deviations = data.probe_deviation.values
    assert deviations[60:].mean() / deviations[:60].mean() == pytest.approx(3, abs=0.3)


@pytest.mark.slow
def test_further_points_carry_their_own_height_and_covariate():
    points, rows = draw(40, 30)
    random = np.random.default_rng(2)
    table = pd.DataFrame(points, pd.RangeIndex(1, 41, name="id"), ["x", "y"])
    table = table.assign(z=random.choice([1.0, 4.0], 40), shade=random.random(40))
    rows = 0.1 * rows + (2 * table.z - 6 * table.shade).to_numpy()
    at = table[32:].assign(shade=table.shade[32:].where(table.index[32:] != 40))
    with pytest.warns(wsnsim.WsnsimWarning) as caught:
        log = write(points[:32], rows[:, :32])[0]
        data = wsnsim.map_log(log, table[:32], at=at, covariates=["shade"], cell=10).data
    assert np.abs(data.probe_estimate.values - rows[:, 32:])[:, :-1].max() < 0.5
    assert (data.probe_deviation[:, -1] > 4 * data.probe_deviation[:, 0]).all()
    text = "\n".join(str(each.message) for each in caught)
    assert "the gridded map does without the covariate shade" in text
    assert "`at` has 1 point at which the covariate shade is not known" in text
