"""The mapping study: figures worked by hand, maps of the whole log, and the audit trail."""

import hashlib
import json
import logging
import math
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
from oracles.kriging import krige, matern
from pilots import draw, write
from scipy import stats

import wsnsim
from wsnsim._core.alarm import Alarm
from wsnsim._core.time_text import exact_span
from wsnsim.geometry.matern import Matern
from wsnsim.io.logs.log import Log
from wsnsim.results.model import Model
from wsnsim.workflows.mapping import envelope, exposure, mapping

pytestmark = pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")

MODEL = Model(unit="degC", matern=Matern(20, 2, 25, 0.09))
BOX = "POLYGON((0 0, 60 0, 60 30, 0 30, 0 0))"
LIMITS = Alarm(low=15.0, high=25.0)


def measure(minutes, *columns, unit="degC", alarm=LIMITS):
    log = Log.from_rows(60.0 * np.array(minutes), np.array(columns, float).T, unit)
    return exposure.measure_exposure(log, alarm)


def mkt(celsius, weights=None):
    rate = np.average([math.exp(-10_000 / (each + 273.15)) for each in celsius], weights=weights)
    return -10_000 / math.log(rate) - 273.15


def test_even_readings_count_alike_and_one_on_a_limit_is_inside():
    values = [20, 25, 26, 30, 27, 20, 14, 15]
    found = measure(range(0, 120, 15), values)
    own = found.figures.iloc[0]
    assert own[["min", "max", "mean", "gaps"]].tolist() == [14, 30, 22.125, 0]
    assert own[["hours_above", "hours_below"]].tolist() == [0.75, 0.25]
    assert own.mkt == pytest.approx(mkt(values))
    columns = ["side", "start", "end", "hours", "readings", "peak", "peak_time"]
    assert found.excursions[columns].to_numpy().tolist() == [
        ["below", 5400, 5400, 0.25, 1, 14, 5400],
        ["above", 1800, 3600, 0.75, 3, 30, 2700],
    ]


def test_the_mean_kinetic_temperature_of_20_and_30_degrees_in_any_unit():
    # exp(−10,000 / 293.15) = 1.532e-15, exp(−10,000 / 303.15) = 4.720e-15, and ln(mean) = −33.399.
    for unit, values, expected in (
        ("degC", [20, 30], 26.26),
        ("degF", [68, 86], 79.27),
        ("K", [293.15, 303.15], 299.41),
    ):
        assert measure([0, 1], values, unit=unit).figures.mkt[0] == pytest.approx(
            expected, abs=0.005
        )


def test_uneven_readings_count_by_their_time_and_a_gap_for_nothing():
    # Every 10 min, with the one at 30 missed, one more at 52, and none from 60 to 180.
    minutes = [0, 10, 20, 40, 50, 52, 60, 180, 190, 200]
    weights = [10, 10, 15, 15, 6, 5, 9, 10, 10, 10]
    values = [20, 20, 26, 27, 20, 20, 28, 29, 20, 20]
    found = measure(minutes, values)
    own = found.figures.iloc[0]
    assert own["mean"] == pytest.approx(23.57) == np.average(values, weights=weights)
    assert own.mkt == pytest.approx(mkt(values, weights))
    assert (60 * found.excursions.hours).tolist() == pytest.approx([30, 9, 10])
    assert (60 * own.hours_above, 60 * own.hours_missing) == pytest.approx((49, 110))
    assert found.gaps[["start", "end"]].to_numpy().tolist() == [[3600, 10_800]]


def test_a_late_start_and_an_early_end_are_gaps():
    steady, nothing = [20] * 20, [np.nan] * 20
    columns = steady, nothing[:6] + steady[6:], steady[:9] + nothing[9:], nothing
    found = measure(range(0, 1200, 60), *columns)
    assert found.figures.hours_missing.tolist() == [0, 6, 11, 19]
    assert found.figures["mean"].isna().tolist() == [False, False, False, True]


def test_a_thinned_series_has_real_readings_and_loses_no_peak():
    values = np.random.default_rng(0).normal(20, 0.1, 50_000).round(3)
    values[1234::2500], values[77::2500], values[30_000:30_500] = 30, 10, np.nan
    series = measure(range(50_000), values).series
    assert len(series) < 1_010 and series.value.isna().sum() == 1
    drawn = series.dropna()
    np.testing.assert_array_equal(drawn.value, values[(drawn.time // 60).astype(int)])
    assert [(drawn.value == peak).sum() for peak in (30, 10)] == [20, 19]


@pytest.mark.parametrize(
    ("minutes", "text"),
    [(0.5, "30 s"), (1.5, "1 min 30 s"), (10, "10 min"), (59.9, "1 h"), (610, "10 h 10 min"),
     (14_400, "10 days"), (14_460, "10 days 1 h")],
)  # fmt: skip
def test_lengths_of_time_in_words(minutes, text):
    assert exact_span(60 * minutes) == text


def test_a_log_in_fahrenheit_has_its_limits_in_fahrenheit():
    files = write([[1, 1], [20, 9]], [[68.0, 68.0], [86.0, 77.0]])
    result = wsnsim.map_log(*files, model=MODEL, unit="degF", cell=5, alarm=(None, 77))
    nodes = result.nodes
    assert (nodes.mkt_degF[1], nodes.mkt_degC[1]) == pytest.approx((79.27, 26.26), abs=0.005)
    assert nodes.hours_above.tolist() == pytest.approx([1 / 6, 0])
    assert result.findings[0].startswith("1 of 2 sensors read outside the limits, at most 77 °F")
    with pytest.warns(wsnsim.WsnsimWarning, match="give it in the log's unit, degF"):
        wsnsim.map_log(*files, model=MODEL, unit="degF", cell=5, alarm=(15, 25))


def test_the_maps_of_the_whole_log_follow_from_its_frames():
    points, rows = draw(8, 12)
    result = wsnsim.map_log(*write(points, rows), model=MODEL, outline=BOX, cell=3, alarm=(17, 26))
    data = result.data
    estimate, deviation = data.estimate, data.deviation
    for name, summed in ("least", "min"), ("mean", "mean"), ("greatest", "max"):
        np.testing.assert_allclose(data[f"overall_{name}"], getattr(estimate, summed)("time"), 1e-6)
    hours = ((estimate < 17) | (estimate > 26)).sum("time") / 6
    np.testing.assert_allclose(data.overall_hours, hours, atol=1e-6)
    law = stats.t(5, estimate, deviation * math.sqrt(3 / 5))
    chance = np.minimum(law.cdf(17).max(axis=0) + law.sf(26).max(axis=0), 1)
    columns, lines = (points[((rows < 17) | (rows > 26)).any(axis=0)] // 3).astype(int).T
    assert 0 < len(lines) < 8
    chance[lines, columns] = 1
    np.testing.assert_allclose(data.overall_chance, chance, atol=1e-5)
    assert result.tables["zones"].area_m2.sum() == 9 * (chance >= 0.5).sum()
    assert (
        f"50%: {int(100 * np.mean((chance >= 0.1) & (chance < 0.5)))}% of it" in result.findings[2]
    )
    assert wsnsim.draw_map(result, "greatest").get_title() == "Greatest temperature"


@pytest.mark.slow
def test_a_thinned_log_has_the_study_of_every_reading(monkeypatch):
    points, rows = draw(6, 600)
    rows[250:500, 2] = np.nan
    files = write(points, rows)
    options = {"model": MODEL, "outline": BOX, "cell": 2, "alarm": (8, 30)}
    whole = wsnsim.map_log(*files, **options)
    monkeypatch.setattr(mapping, "_MOST_ROWS", 20)
    monkeypatch.setattr(envelope, "_CHUNK_READINGS", 6 * 500)
    monkeypatch.setattr(envelope, "_TILE_CELLS", 200)
    thinned = wsnsim.map_log(*files, **options)
    assert thinned.summary["times"] <= 20 and 0.1 < whole.data.overall_chance.mean() < 0.9
    for name in whole.overall:
        np.testing.assert_allclose(
            *(r.data[f"overall_{name}"] for r in (thinned, whole)), atol=1e-4
        )
    np.testing.assert_allclose(thinned.nodes.hours_above, (rows > 30).sum(axis=0) / 6)
    np.testing.assert_allclose(thinned.nodes.mkt_degC, [mkt(c[~np.isnan(c)]) for c in rows.T])
    assert thinned.findings == whole.findings
    assert whole.findings[-1].endswith("the longest is 41 h 40 min, at sensor 3.")


def test_a_zone_lies_around_the_warm_sensor_on_its_own_layer():
    points = np.array([(x, y, z) for z in (1, 6) for x in (5, 30, 55) for y in (5, 25)], float)
    rows = np.full((4, 12), 20.0) + np.arange(4)[:, None] / 10
    rows[:, 10] += 8
    model = Model(unit="degC", matern=Matern(20, 2, 15, 0.01, vertical_length=1.0))
    files = write(points, rows, axes="xyz")
    result = wsnsim.map_log(*files, model=model, outline=BOX, cell=1, alarm=(15, 25))
    (zone,) = result.tables["zones"].itertuples()
    assert (zone.z_m, zone.cause, zone.sensors, zone.greatest_degC) == (6, "too warm", "11", 28.3)
    assert 40 < zone.west_m < 55 < zone.east_m and zone.south_m < 5 < zone.north_m < 20
    assert result.summary["study"]["spots"]["hot spot"] == 11


def test_permanent_sensors_start_at_the_spots_and_their_error_is_measured():
    points, rows = draw(24, 20)
    table = wsnsim.map_log(*write(points, rows), model=MODEL, cell=10).tables["permanent"]
    kept, means = table.id.to_numpy() - 1, rows.mean(axis=0)
    spots = rows.max(axis=0).argmax(), rows.min(axis=0).argmin(), means.argmax(), means.argmin()
    spots = list(dict.fromkeys(spots))
    assert list(kept[: len(spots)]) == spots and len(spots) < len(kept) <= 6

    def kriged(chosen, values):
        among = matern(points[chosen], points[chosen], 2, 25) + 0.09 * np.eye(len(chosen))
        return krige(among, matern(points[chosen], points, 2, 25), 4, values[chosen])

    others = np.setdiff1d(range(24), spots)
    assert kept[len(spots)] == min(others, key=lambda k: kriged([*spots, k], rows[0])[1].mean())
    errors = np.delete([kriged(kept, row)[0] - row for row in rows], kept, axis=1)
    measured = np.sqrt(np.mean(errors**2)), np.abs(errors).max()
    assert table.iloc[-1][["rmse_degC", "largest_error_degC"]].tolist() == pytest.approx(
        measured, abs=1e-5
    )


def test_the_error_of_permanent_sensors_is_not_measured_on_what_was_learnt():
    points, rows = draw(16, 1)
    rows = rows + np.random.default_rng(0).normal(0, 0.02, (80, 16))
    steady = wsnsim.map_log(*write(points, rows), model=MODEL, cell=10, keep_faults=True)
    assert steady.tables["permanent"].rmse_degC.iloc[-1] < 0.05
    rows[40:, ::2] += 2  # which the first half cannot foretell
    changed = wsnsim.map_log(*write(points, rows), model=MODEL, cell=10, keep_faults=True)
    assert changed.tables["permanent"].rmse_degC.iloc[-1] > 0.8


def test_the_findings_say_which_excursions_the_permanent_sensors_would_miss():
    rows = np.full((6, 4), 20.0) + np.arange(6)[:, None] / 10
    rows[:2, 0], rows[:, 1], rows[1, 2], rows[4, 3] = (26, 27), rows[:, 1] - 1, 25.2, 25.1
    files = write([[0, 0], [9, 0], [0, 9], [9, 9]], rows)
    result = wsnsim.map_log(*files, model=MODEL, cell=3, alarm=(15, 25), keep_faults=True)
    assert result.tables["permanent"].id.tolist() == [1, 2]
    assert result.findings[3].endswith("during 2 of the 3 excursions.")


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_an_excursion_after_summer_time_has_the_date_of_its_file(zone):
    times = pd.date_range("2024-10-27", periods=40, freq="10min", tz="Europe/Berlin", name="time")
    log = pd.DataFrame({1: np.linspace(20, 23.9, 40)}, times.tz_localize(None))
    nodes = write([[0, 0]], [[0]])[1]
    result = wsnsim.map_log(log, nodes, model=MODEL, cell=9, alarm=(0, 23.55), time_zone=zone)
    assert result.excursions.start.tolist() == [log.index[36]]
    assert result.findings[0].endswith("40 min, at sensor 1 from 2024-10-27 05:00.")


def test_a_single_moment_has_a_study():
    result = wsnsim.map_log(*write([[1, 1], [20, 9]], [[20, 27]]), model=MODEL, alarm=(15, 25))
    assert result.findings[0].endswith("15 to 25 °C: sensor 2.")
    assert result.nodes.mkt_degC.tolist() == pytest.approx([20, 27])
    np.testing.assert_allclose(result.data.overall_mean, result.data.estimate[0])


@pytest.mark.slow
def test_the_recorded_command_repeats_the_study_elsewhere_and_names_no_folder(cli, monkeypatch):
    points, rows = draw(6, 12)
    rows = rows / 10 - 22
    rows[4, 1], rows[7:9, 3] = 85, -14
    home, auditor = Path("alice/my study").resolve(), Path("auditor").resolve()
    for folder in home, auditor, Path("work"):
        folder.mkdir(parents=True)
    for file in write(points, rows):
        shutil.copy(file, home), shutil.copy(file, auditor)
    MODEL.save(home / "model.json"), MODEL.save(auditor / "model.json")
    monkeypatch.chdir("work")
    files = home / "log.csv", "--nodes", home / "positions.csv", "--model", home / "model.json"
    options = "--alarm", "-25,-15", "--cell", 9, "--exclude", 6, "--no-plots"
    printed = cli("map", *files, *options, "--out", home / "out").stdout
    assert printed.startswith("1 of 5 sensors read outside the limits, -25 to -15 °C, in 1 exc")
    assert "Past a limit, but left out and not counted: 1 reading of sensor 2." in printed

    result = wsnsim.load_result(home / "out")
    left_out = pd.read_csv(home / "out/left-out.csv")
    assert left_out.id.value_counts().to_dict() == {6: 12, 2: 1}
    (fault,) = left_out[left_out.outside].itertuples()
    assert (fault.time, fault.value_degC) == ("2024-07-01 00:40:00", 85)
    audit = result.summary["study"]["audit"]
    assert {each["path"]: each["sha256"] for each in audit["logs"] + audit["other_files"]} == {
        file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in auditor.glob("[!.]*")
    }
    assert "alice" not in json.dumps(result.summary) + result._repr_html_()

    monkeypatch.chdir(auditor)
    assert cli(*shlex.split(audit["command"])[1:], "--no-plots").exit_code == 0
    for file in (home / "out").glob("*.csv"):
        assert (auditor / "repeat" / file.name).read_bytes() == file.read_bytes()


def test_a_call_in_python_is_recorded_as_one():
    files = write(*draw(3, 2))
    MODEL.save("model.json")
    first = wsnsim.map_log(*files, model=MODEL, cell=9, alarm=(-np.inf, 25), heights=None)
    call = first.summary["study"]["audit"]["command"]
    assert eval(call.replace("(", "(plots=False, ", 1)).findings == first.findings


@pytest.mark.parametrize(
    ("given", "message"),
    [("25", "give LOW,HIGH"), (",", "give LOW,HIGH"), ("8,2", "swap them"), ("nan,2", "--alarm")],
)
def test_bad_limits_are_refused(cli, given, message):
    outcome = cli("map", "log.csv", "--nodes", "nodes.csv", "--out", "out", "--alarm", given)
    assert outcome.exit_code == 2 and message in outcome.stderr


def warm_to_the_north_east():
    degrees = np.array([(10, 60), (10.002, 60), (10, 60.001), (10.002, 60.001)])
    rows = np.array([[20, 20, 20, 26], [22, 22, 22, 30]])
    return write(degrees, rows, axes=("lon", "lat")), degrees, rows


@pytest.mark.slow
def test_geotiffs_have_each_value_at_its_place_on_the_earth():
    files, degrees, rows = warm_to_the_north_east()
    result = wsnsim.map_log(*files, "out", model=MODEL, cell=1, plots=False)
    x, y = result.data.x.values, result.data.y.values
    for name, values in ("least", rows[0]), ("mean", rows.mean(axis=0)), ("greatest", rows[1]):
        with rasterio.open(f"out/{name}.tif") as tiff:
            to_map = pyproj.Transformer.from_crs(4326, tiff.crs.to_wkt(), always_xy=True).transform
            sampled = np.ravel(list(tiff.sample(zip(*to_map(*degrees.T), strict=True))))
            np.testing.assert_allclose(sampled, values, atol=0.3)
            assert tiff.xy(0, 0) == pytest.approx((x[0], y[-1]), abs=1e-6)
            assert tiff.units == ("degC",)


@pytest.mark.slow
def test_without_the_extra_only_the_geotiffs_are_missing(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "wsnsim")
    monkeypatch.setitem(sys.modules, "rasterio", None)
    wsnsim.map_log(*warm_to_the_north_east()[0], "out", model=MODEL, cell=20, plots=False)
    assert 'pip install ".[geo]"' in caplog.text and not list(Path("out").glob("*.tif"))
    assert "overall_mean" in wsnsim.load_result("out").data
