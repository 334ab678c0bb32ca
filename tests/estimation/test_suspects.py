"""Suspect sensors, in made-up logs with known faults."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pilots import draw, write

import wsnsim
from wsnsim.estimation.suspects import find_suspects
from wsnsim.field.kriging import Kriging
from wsnsim.field.model import FieldModel

DAY = 144
TIMES = 600.0 * np.arange(6 * DAY)
MODEL = FieldModel(mean=20.0, sd=0.6, correlation_length=25.0, nugget=0.0081)


def healthy(offsets=0.0):
    """Return six days of 30 sensors, warmest at 15:00, whose neighbours tell each to about 0.3."""
    points, rows = draw(30, len(TIMES), offsets=offsets)
    anomalies = 0.3 * (rows - rows.mean(axis=1, keepdims=True))
    return points, 20 + anomalies + 4 * np.cos(2 * np.pi * (TIMES / 86_400 - 15 / 24))[:, None]


def found(points, rows, unit="degC", model=MODEL):
    return find_suspects(Kriging(model, points), TIMES, rows, unit, pilot=False)


def test_each_fault_is_named_with_its_sensor_time_and_size():
    points, rows = healthy(offsets=1.0)
    rows[3 * DAY :, 4] -= 2.0
    rows[3 * DAY :, 11] += np.linspace(0, 4, 3 * DAY)
    rows[4 * DAY + 60 : 4 * DAY + 90, 17] += 3.0  # from 10:00 to 15:00
    rows[5 * DAY, 23] += 5.0
    bias, drift, sun, spike = episodes = found(points, rows)
    kinds = [(each.sensor, each.kind) for each in episodes]
    assert kinds == [(4, "bias"), (11, "drift"), (17, "sun"), (23, "spike")]
    assert (bias.start, bias.end) == (TIMES[3 * DAY], TIMES[-1])
    assert drift.start == pytest.approx(TIMES[3 * DAY + 108], abs=86_400 / 2)  # it passes 1 °C
    assert (sun.start, sun.end) == (TIMES[4 * DAY + 60], TIMES[4 * DAY + 89])
    assert spike.start == spike.end == TIMES[5 * DAY]
    assert (bias.size, sun.size) == pytest.approx((-2, 3), abs=0.2)
    assert (drift.peak, spike.size) == pytest.approx((4, 5), abs=0.8)


def test_a_draught_that_passes_is_no_bias():
    points, rows = healthy(offsets=1.0)
    rows[4 * DAY + 54 : 4 * DAY + 60, 4] -= 4.0  # a door is open from 09:00 to 10:00
    rows[-6:, 17] -= 4.0  # this may last, for all that is known
    assert [each[:2] for each in found(points, rows)] == [(4, "transient"), (17, "bias")]


def test_a_sensor_that_was_always_off_is_found_without_a_history():
    points, rows = healthy()
    rows[:, 7] += 2.5
    ((sensor, kind, start, end, size, _),) = found(points, rows)
    assert (sensor, kind, start, end) == (7, "bias", 0, TIMES[-1])
    assert size == pytest.approx(2.5, abs=0.2)


def test_a_healthy_network_has_none_even_in_wild_hours_and_with_gaps():
    points, rows = healthy(offsets=1.0)
    wild = rows[4 * DAY : 4 * DAY + 30]
    wild += 2 * (wild - wild.mean(axis=0))
    rows[np.random.default_rng(1).random(rows.shape) < 0.2] = np.nan
    rows[100:110], rows[:, 3] = np.nan, np.nan
    assert found(points, rows) == []


def test_the_least_size_is_one_kelvin_in_any_unit():
    points, rows = healthy()
    rows = 20 + 0.1 * (rows - 20)
    rows[3 * DAY :, 4] += 1.5
    quiet = FieldModel(mean=20.0, sd=0.06, correlation_length=25.0, nugget=1e-4)
    assert [each.sensor for each in found(points, rows, "degC", quiet)] == [4]
    assert found(points, rows, "degF", quiet) == []


def test_too_few_sensors_cannot_be_judged():
    points, rows = healthy()
    rows[3 * DAY :, 0] += 5
    assert found(points[:4], rows[:, :4]) == []


@pytest.mark.slow
def test_a_map_reports_a_suspect_and_keeps_its_readings():
    points, rows = healthy(offsets=1.0)
    rows[3 * DAY :, 0] += 2.0
    write(points, rows, ids=["=door", *range(1, 30)])
    wsnsim.calibrate("log.csv", "positions.csv", "model.json", end="3 days")
    options = {"model": "model.json", "start": "3 days", "cell": 5, "plots": False}
    result = wsnsim.map_log("log.csv", "positions.csv", "out", **options)
    assert "=door: bias of +2.0 degC from 2024-07-04 00:00 to 2024-07-06 23:50" in str(result)
    assert result.data.suspect.values.sum(axis=0).tolist() == [3 * DAY] + [0] * 29
    np.testing.assert_allclose(result.data.reading.values[:, 0], rows[3 * DAY :, 0])
    assert result.nodes.suspect.dropna().to_dict() == {"=door": "bias"}
    (row,) = pd.read_csv("out/suspects.csv").itertuples()
    assert (row.id, row.kind, row.start) == ("'=door", "bias", "2024-07-04")
    pd.testing.assert_frame_equal(wsnsim.load_result("out").suspects, result.suspects)


@pytest.mark.slow
def test_a_run_flags_a_biased_sensor_and_not_those_beside_a_stated_heater():
    heater = {"x": 5, "y": 5, "peak": 30, "slope": 1.5, "on": "3 h"}
    scenario = {
        "duration": "6 h",
        "site": {"width": 30, "height": 20, "cell": 2},
        "field": {
            "sd": 1,
            "correlation_length": 30,
            "correlation_time": "2 h",
            "sources": [heater],
        },
        "nodes": {"count": 24, "layout": "grid"},
        "sensing": {"kind": "point", "bias": {"default": 0, "nodes": {"15": 3}}},
        "timing": {"processing": "5 min"},
        "radio": {"range": 40},
        "protocol": {"kind": "sink"},
    }
    result = wsnsim.run(scenario, "out", plots=False)
    assert [(each["id"], each["kind"]) for each in result.summary["suspects"]] == [(15, "bias")]
    assert pd.read_csv("out/suspects.csv").size_degC.item() == pytest.approx(3, abs=0.4)


@pytest.mark.parametrize("seed", range(6))
def test_a_history_of_a_few_hours_makes_no_sound_sensor_suspect(seed):
    random, hours = np.random.default_rng(seed), np.arange(145) / 6
    points = random.uniform(0, 1, (36, 2)) * [48, 24]
    model = FieldModel(mean=20.0, sd=1.5, correlation_length=18.0, nugget=0.01)
    in_time = np.linalg.cholesky(np.exp(-np.abs(hours - hours[:, None]) / 6))
    in_space = np.linalg.cholesky(model.covariance(points, points))
    rows = 20 + in_time @ random.normal(size=(145, 36)) @ in_space.T
    rows += random.normal(0, 0.1, rows.shape)
    assert find_suspects(Kriging(model, points), 3600 * hours, rows, "degC", pilot=False) == []


@pytest.mark.slow
def test_a_stated_source_that_switches_on_late_makes_no_sensor_suspect():
    keys = {"radio": {"range": 30.0}, "energy": {}, "seed": 5}
    office = tomllib.loads((Path(__file__).parents[2] / "scenarios/office.toml").read_text())
    assert wsnsim.run(office | keys, progress=False).suspects.empty


@pytest.mark.slow
def test_a_door_that_shuts_and_opens_between_two_readings_makes_no_sensor_suspect():
    door = {"x": 2.0, "y": 2.0, "peak": 5.0, "slope": 2.0, "lasts": 1500.0, "gap": 300.0}
    scenario = {
        "duration": "6 h",
        "site": {"width": 20.0, "height": 20.0, "cell": 2.0},
        "field": {"mean": 20.0, "sd": 0.3, "correlation_length": 15.0, "sources": [door]},
        "nodes": {"count": 25, "layout": "grid"},
        "sensing": {"kind": "point", "noise": 0.1},
        "timing": {"processing": {"kind": "uniform", "low": 500.0, "high": 700.0}},
        "radio": {"range": 30.0},
        "protocol": {"kind": "sink"},
    }
    assert wsnsim.run(scenario, progress=False).suspects.empty
