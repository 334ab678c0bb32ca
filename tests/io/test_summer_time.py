"""Logs on a clock that goes to summer time and back. pandas says what is true."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from log_texts import read

import wsnsim
from wsnsim.geometry.matern import Matern
from wsnsim.results import suspects
from wsnsim.results.runs.clock import time_label
from wsnsim.results.storage.variables import to_xarray

pytestmark = pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")


def moments(first="2024-03-01", last="2024-12-02", step="1h", zone="Europe/Berlin"):
    return pd.date_range(first, last, freq=step, tz="UTC").tz_convert(zone)


def table(times, *, zoned=False, heading="time"):
    """Two sensors whose readings rise with true time."""
    rising = (10 + np.arange(len(times)) / 1000).round(3)
    index = (times if zoned else times.tz_localize(None)).rename(heading)
    return pd.DataFrame({"a": rising, "b": rising + 1}, index)


def long(readings):
    return readings.rename_axis(columns="id").stack().rename("temp").reset_index("id")


def assert_is_true(log, times):
    assert log.times.tolist() == (times - times[0]).total_seconds().tolist()
    assert (log.calendar.dates(log.times) == times.tz_localize(None)).all()
    assert (np.diff(log.values.reshape(2, len(times))) > 0).all()


ORDERS = {
    "wide": lambda readings: readings,
    "wide, newest first": lambda readings: readings[::-1],
    "wide, sorted": lambda readings: readings.sort_index(kind="stable"),
    "long": long,
    "long, newest first": lambda readings: long(readings)[::-1],
    "long, by sensor": lambda readings: long(readings).sort_values("id", kind="stable"),
    "long, sorted": lambda readings: long(readings).sort_values(["time", "id"], kind="stable"),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("step", ["10min", "30min", "1h"])
def test_the_night_that_summer_time_ends_in_any_order(order, step):
    times = moments("2024-10-26 20:00", "2024-10-27 08:00", step)
    reading = read(ORDERS[order](table(times)).to_csv())
    assert_is_true(reading.log, times)
    assert len(reading.warnings) == 1 and "summer time ends" in reading.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "Europe/Lisbon", "America/Denver", "Australia/Sydney", "Asia/Tokyo"]
)
@pytest.mark.parametrize("zoned", [False, True])
@pytest.mark.parametrize("last", ["2024-06-01", "2024-12-02"])
def test_dates_are_the_files_and_intervals_are_true(zone, zoned, last):
    times = moments(last=last, zone=zone)
    assert_is_true(read(table(times, zoned=zoned).to_csv()).log, times)


@pytest.mark.parametrize("step", ["7min", "45min", "3h"])
def test_intervals_that_do_not_divide_an_hour(step):
    times = moments("2024-03-25 00:10", "2024-04-05", step)
    assert_is_true(read(table(times).to_csv()).log, times)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("zoned", "options"),
    [(False, {}), (True, {}), (True, {"time_format": "%Y-%m-%d %H:%M:%S%z"})],
)
@pytest.mark.parametrize("start", ["2024-03-30T12:00", "2024-07-01T12:00", "2024-11-30T12:00"])
def test_start_and_end_are_on_the_files_clock(zoned, options, start):
    times = moments()
    readings, local = table(times, zoned=zoned), times.tz_localize(None)
    kept = (local >= start) & (local < "2024-12-01T06:00")
    log = read(readings.to_csv(), start=start, end="2024-12-01T06:00", **options).log
    assert_is_true(log, times[kept])
    assert (log.start, log.values[0]) == (readings.index[kept][0], readings.a[kept].iloc[0])


def test_a_file_a_sensor_and_month():
    times = moments("2024-09-20", "2024-11-10", "30min")
    readings = long(table(times))
    files = {
        f"{key}.csv": part.to_csv() for key, part in readings.groupby(["id", readings.index.month])
    }
    assert_is_true(read(files).log, times)


def test_a_repeated_hour_whose_rows_are_in_no_order_is_left_out():
    times = moments("2024-10-26 20:00", "2024-10-27 08:00", "10min")
    reading = read(table(times).sample(frac=1, random_state=0).to_csv())
    assert_is_true(reading.log, times[times.hour != 2])
    assert "summer time ends" in reading.warnings[1] and "24 such readings" in reading.warnings[1]


@pytest.mark.parametrize("missing", ["2024-03-31 02:00", "2024-03-24 02:00", "2024-10-27 02:00"])
def test_a_clock_that_never_changes_may_miss_a_row(missing):
    times = moments(zone="UTC").drop(pd.Timestamp(missing, tz="UTC"))
    reading = read(table(times).to_csv())
    assert_is_true(reading.log, times)
    assert not reading.warnings


def test_downloads_that_overlap_show_no_change_of_the_clock():
    times = moments("2024-10-26", "2024-10-28", "1h", "UTC")
    readings = table(times)
    assert_is_true(read(pd.concat([readings[:40], readings[10:]]).to_csv()).log, times)
    assert_is_true(read(pd.concat([readings, readings]).sort_index().to_csv()).log, times)


@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("Date-Time (CET)", "Etc/GMT-1"),
        ("Date-Time (CEST)", "Etc/GMT-2"),
        ("Zeit [MESZ]", "Etc/GMT-2"),
        ("time_pst", "Etc/GMT+8"),
        ("Date Time, NZDT", "Etc/GMT-13"),
        ("Time (Eastern Daylight Time)", "Etc/GMT+4"),
        ("Date Time - GMT -06:00", "Etc/GMT+6"),
        ("Time (GMT)", "UTC"),
        ("Date-Time (CET)", "Europe/Berlin"),
        ("Date-Time (CET/CEST)", "Europe/Berlin"),
        ("Date-Time (PDT/PST)", "America/Los_Angeles"),
        ("Time (Australia/Adelaide)", "Australia/Adelaide"),
        ("Time (Asia/Kolkata)", "Asia/Kolkata"),
    ],
)
def test_a_zone_in_the_heading(name, zone):
    times = moments("2024-07-01", zone=zone)
    log = read(table(times, heading=name).to_csv()).log
    assert_is_true(log, times)
    assert (log.start, log.calendar.moment(log.times[-1])) == (times[0], times[-1])


def test_loggers_that_were_started_in_winter_and_in_summer():
    times = moments("2025-06-17", "2025-06-19", zone="UTC")
    files = {
        f"{name}.csv": table(times.tz_convert(zone), heading=f"Date-Time ({short})")[name].to_csv()
        for name, short, zone in [("a", "CET", "Etc/GMT-1"), ("b", "CEST", "Etc/GMT-2")]
    }
    log = read(files).log
    assert_is_true(log, times.tz_convert("Etc/GMT-1"))
    assert log.start == times[0]


@pytest.mark.slow
def test_a_replay_has_the_files_dates():
    times = moments("2024-10-26 20:00", "2024-10-27 08:00")
    table(times).to_csv("log.csv")
    Path("nodes.csv").write_text("id,x,y\na,0,0\nb,5,5\n")
    scenario = {
        "field": {"kind": "replay", "file": "log.csv"},
        "nodes": {"file": "nodes.csv"},
        "prior": {"sd": 1.0, "correlation_length": 5.0},
        "timing": {"processing": 1800},
        "radio": {"range": 10},
    }
    result = wsnsim.run(scenario)
    assert (result.data.date == times.tz_localize(None)).all()
    assert time_label(result, 11.5 * 3600) == "2024-10-27 08:30"


@pytest.mark.slow
@pytest.mark.parametrize("zoned", [False, True])
def test_a_stored_study_keeps_the_files_clock_after_the_change(zoned):
    times = moments("2024-03-30 20:00", "2024-03-31 08:00")
    table(times, zoned=zoned).to_csv("log.csv")
    Path("nodes.csv").write_text("id,x,y\na,0,0\nb,5,5\n")
    model = wsnsim.Model(unit="degC", matern=Matern(10, 2, 25, 0.09))
    wsnsim.map_log("log.csv", "nodes.csv", "out", model=model, plots=False)
    study = wsnsim.load_result("out")
    assert [*map(study.time_label, range(len(times)))] == times.strftime("%Y-%m-%d %H:%M").tolist()
    episode = suspects.Episode(0, "bias", 4.5 * 3600, 5.5 * 3600, 1.0, 1.0)
    entries = suspects.to_entries([episode], ["a", "b"], study.data.time.values, "degC")
    [row] = suspects.to_table(study.data.assign(to_xarray(entries)), "degC").itertuples()
    assert (f"{row.start:%H:%M}", f"{row.end:%H:%M}") == ("01:30", "03:30")
