"""Other programs place result.nc on the Earth and in time."""

from pathlib import Path

import h5netcdf
import numpy as np
import pytest
import rasterio
import rasterio.warp
import xarray as xr
from support import run_quietly

import wsnsim

pytestmark = pytest.mark.slow

LONGITUDES, LATITUDES = [7.44, 7.441, 7.4405], [46.95, 46.95, 46.9507]
REPLAY = {
    "field": {"kind": "replay", "file": "log.csv"},
    "nodes": {"file": "nodes.csv"},
    "prior": {"sd": 2.0, "correlation_length": 50.0},
    "radio": {"range": 200.0},
    "site": {"cell": 5.0},
    "timing": {"processing": 60.0},
}


def write_pilot(zone="", fraction=""):
    rows = "".join(f"2024-07-01T12:{k}0:00{fraction}{zone},2{k},22.{k},19.{k}\n" for k in range(3))
    Path("log.csv").write_text(f"time,a,b,c\n{rows}")
    places = zip("abc", LONGITUDES, LATITUDES, strict=True)
    Path("nodes.csv").write_text("id,lon,lat\n" + "".join(f"{n},{x},{y}\n" for n, x, y in places))


def assert_gdal_places(file, name):
    """GDAL must find, at each sensor's longitude and latitude, the cell that is nearest to it."""
    data = xr.load_dataset(file)
    values = data[name].values.reshape(-1, *data.lon.shape)[-1]
    with rasterio.open(f"netcdf:{file}:{name}") as grid:
        x, y = rasterio.warp.transform("EPSG:4326", grid.crs, LONGITUDES, LATITUDES)
        found = [bands[-1] for bands in grid.sample(zip(x, y, strict=True))]
        assert grid.res == pytest.approx((data.cell, data.cell))
    for value, lon, lat in zip(found, LONGITUDES, LATITUDES, strict=True):
        metres = np.hypot((data.lon.values - lon) * 76_100, (data.lat.values - lat) * 111_200)
        assert value in values[metres < metres.min() + 0.05]
    assert len(set(found)) == 3


@pytest.mark.filterwarnings("error::UserWarning:pyproj")
@pytest.mark.parametrize("crs", [None, "EPSG:2056", "EPSG:32632"])
def test_gdal_places_a_run(crs):
    write_pilot()
    run_quietly({"site.crs": crs}, "out", REPLAY)
    assert_gdal_places("out/result.nc", "kriging_estimate")


@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_gdal_places_a_plan():
    write_pilot()
    keys = {name: REPLAY[name] for name in ("nodes", "prior", "radio", "site")}
    wsnsim.design(keys, out="out", evaluate=True)
    assert_gdal_places("out/uncertainty.nc", "uncertainty")


def test_gdal_gives_a_site_in_plain_metres_its_bounds_and_no_system():
    run_quietly({"site": {"width": 8.0, "height": 5.0}}, "out")
    with rasterio.open("netcdf:out/result.nc:estimate") as grid:
        assert (grid.crs, tuple(grid.bounds)) == (None, (0, 0, 8, 5))


@pytest.mark.parametrize(
    ("zone", "fraction", "units", "first"),
    [
        ("+02:00", "", "seconds since 2024-07-01T12:00:00+02:00", "10:00"),
        ("-03:30", ".25", "microseconds since 2024-07-01T12:00:00-03:30", "15:30:00.25"),
        ("", "", "seconds since 2024-07-01T12:00:00", "12:00"),
    ],
)
def test_a_runs_time_units_have_the_offset(zone, fraction, units, first):
    write_pilot(zone, fraction)
    result = run_quietly({"record.every": 600.0}, "out", REPLAY)
    with h5netcdf.File("out/result.nc") as file:
        assert file["date"].attrs["units"] == units
    dates = np.datetime64(f"2024-07-01T{first}") + np.array([0, 10, 20], "timedelta64[m]")
    for data in result.data, xr.load_dataset("out/result.nc"), wsnsim.load_result("out").data:
        assert (data.date.values == dates).all()
        assert data.time.values.tolist() == [0, 600, 1200]


@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_a_map_is_placed_and_is_labelled_by_the_logs_own_clock():
    write_pilot("+02:00")
    matern = '{"level": 20.0, "sd": 2.0, "correlation_length": 50.0, "nugget": 0.1}'
    Path("m.json").write_text(f'{{"format": 2, "unit": "degC", "matern": {matern}}}')
    wsnsim.map_log("log.csv", "nodes.csv", "out", model="m.json", cell=5, plots=False)
    assert_gdal_places("out/result.nc", "estimate")
    assert xr.load_dataset("out/result.nc").date[0] == np.datetime64("2024-07-01T10:00")
    assert wsnsim.load_result("out").time_label(0) == "2024-07-01 12:00"


def test_a_run_on_a_raster_of_the_far_future_still_opens():
    axes = {"x": [0.0, 5.0], "y": [0.0, 5.0]}
    time = ("time", [0, 10], {"units": "seconds since 2300-01-01"})
    values = 20 + np.arange(8.0).reshape(2, 2, 2)
    xr.Dataset({"t": (("time", "y", "x"), values)}, axes | {"time": time}).to_netcdf("t.nc")
    run_quietly({}, "out", {"field": {"kind": "raster", "file": "t.nc"}, "nodes": {"count": 3}})
    assert wsnsim.load_result("out").summary["start"].startswith("2300-01-01")
