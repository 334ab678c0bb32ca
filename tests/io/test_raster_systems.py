"""A raster's site has the size and the place that it has on the ground."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyproj
import pytest
import shapely
import xarray as xr
from support import run_quietly

import wsnsim

pytestmark = pytest.mark.slow

VALUES = 20 + np.arange(400.0).reshape(20, 20) / 100
FEET, MERCATOR = ("EPSG:2263", 980_000, 200_000), ("EPSG:3857", 1_190_000, 8_380_000)


def scenario(file):
    field = {"kind": "raster", "file": file}
    return {"duration": 2, "field": field, "nodes": {"count": 3}, "sensing": {"kind": "point"}}


def esri(crs, west, south, prj="grid.prj"):
    header = f"ncols 20\nnrows 20\nxllcorner {west}\nyllcorner {south}\ncellsize 10"
    np.savetxt("grid.asc", VALUES, "%.2f", header=header, comments="")
    Path(prj).write_text(pyproj.CRS(crs).to_wkt("WKT1_ESRI"))


def side_of(result):
    return shapely.from_wkt(result.data.outline).area ** 0.5


# 200 US survey feet; and 200 m of Web Mercator, which is twice too long near 60° north.
@pytest.mark.parametrize(("grid", "side"), [(FEET, 60.96), (MERCATOR, 100.4)])
def test_the_prj_gives_true_distances_and_goes_with_the_run(grid, side):
    esri(*grid)
    result = run_quietly(None, "out", scenario("grid.asc"))
    assert side_of(result) == pytest.approx(side, rel=3e-3)
    to_degrees = pyproj.Transformer.from_crs(grid[0], "EPSG:4326", always_xy=True).transform
    middle = float(result.data.lon.mean()), float(result.data.lat.mean())
    assert middle == pytest.approx(to_degrees(grid[1] + 100, grid[2] + 100), abs=1e-4)
    Path("grid.prj").unlink()
    xr.testing.assert_equal(run_quietly(base="out").data.truth, result.data.truth)


@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_the_prj_goes_with_a_sweeps_case_but_not_with_another_raster():
    esri(*FEET)
    with ThreadPoolExecutor(1) as executor:
        wsnsim.sweep(scenario("grid.asc"), out="swept", executor=executor)
    case = "swept/cases/1/scenario.toml"
    assert side_of(run_quietly(base=case)) == pytest.approx(60.96, rel=1e-3)
    Path("grid.asc").rename("other.asc")
    assert side_of(run_quietly({"field.file": "other.asc"}, base=case)) == 200


@pytest.mark.parametrize("prj", ["grid.PRJ", "grid.asc.prj"])
def test_the_prj_of_a_packed_raster_is_found_and_yields_to_a_stated_system(prj):
    esri(*FEET, prj)
    Path("grid.asc.gz").write_bytes(gzip.compress(Path("grid.asc").read_bytes()))
    assert side_of(run_quietly(base=scenario("grid.asc.gz"))) == pytest.approx(60.96, rel=1e-3)
    assert side_of(run_quietly({"field.crs": "metres"}, base=scenario("grid.asc.gz"))) == 200


def test_a_prj_that_is_local_or_unreadable():
    esri(*FEET)
    Path("grid.prj").write_text('LOCAL_CS["Plant",UNIT["foot",0.3048]]')
    assert side_of(run_quietly(base=scenario("grid.asc"))) == pytest.approx(60.96)
    for text in "Projection STATEPLANE\nFipszone 3104\nUnits FEET\n", "":
        Path("grid.prj").write_text(text)
        with pytest.raises(wsnsim.InputError, match=r"(?s)grid\.prj: .* unknown; set field\.crs"):
            run_quietly(base=scenario("grid.asc"))


@pytest.mark.parametrize(
    ("unit", "metres", "false_easting"),
    [
        ("km", 1e3, 500),
        ("km", 1e3, 5e5),
        ("m", 1, 5e5),
        ("US_survey_foot", 1200 / 3937, 1640416.667),
    ],
)
def test_a_false_origin_is_in_the_unit_of_the_axes(unit, metres, false_easting):
    mapping = {
        "grid_mapping_name": "transverse_mercator",
        "longitude_of_central_meridian": 9.0,
        "latitude_of_projection_origin": 0.0,
        "scale_factor_at_central_meridian": 0.9996,
        "false_easting": false_easting,
        "false_northing": 20 * false_easting,
    }
    axes = {
        name: (name, (first + 10 * np.arange(20)) / metres, {"units": unit})
        for name, first in (("x", 600_000), ("y", 5_200_000))
    }
    variables = {"t": (("y", "x"), VALUES, {"grid_mapping": "tm"}), "tm": ((), 0, mapping)}
    xr.Dataset(variables, axes).to_netcdf("grid.nc")
    data = run_quietly(base=scenario("grid.nc")).data
    expected = pyproj.Proj("EPSG:32732")(600_000, 5_200_000, inverse=True)
    assert (data.lon[0, 0], data.lat[0, 0]) == pytest.approx(expected, abs=1e-5)
