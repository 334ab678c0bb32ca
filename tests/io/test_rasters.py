"""Rasters written by xarray, rasterio, NumPy and pandas, and read back."""

import gzip
import sys
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pydantic
import pyproj
import pytest
import rasterio
import xarray as xr
from rasterio.transform import Affine

from wsnsim._core.errors import InputError
from wsnsim.io.rasters.raster import RasterOptions
from wsnsim.io.rasters.reading import read_raster
from wsnsim.io.text import InputFile

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

X, Y = np.arange(1.0, 30, 2), np.arange(0.4, 10, 0.8)
FIELD = (20 + 15 * np.exp(-((X - 25) ** 2 + (Y[:, None] - 2) ** 2) / 8)).round(2)
"""30 m × 9.6 m, with row 0 in the south and a hot spot at (25, 2)."""
NORTH_UP = Affine(2, 0, 0, 0, -0.8, 9.6)
ARRAY = xr.DataArray(FIELD, {"y": Y, "x": X}, ("y", "x"), "t")
TABLE = pd.DataFrame(FIELD, Y.round(1), X)
POINTS = ARRAY.to_dataframe().reset_index()[["x", "y", "t"]]
PATH = Path("grid")


def read(path=PATH, **options):
    return read_raster(InputFile.read(path), RasterOptions(**options))


def text(content):
    PATH.write_text(content, encoding="utf-8")


def gdal(values, transform=NORTH_UP, driver="GTiff", edit=None, **profile):
    bands = values.reshape(-1, *values.shape[-2:])
    count, height, width = bands.shape
    with rasterio.open(
        PATH, "w", driver, width, height, count, transform=transform, dtype=bands.dtype, **profile
    ) as file:
        file.write(bands)
        for key, value in (edit or {}).items():
            setattr(file, key, value)


def netcdf(array, engine="h5netcdf", **options):
    array.to_netcdf(PATH, engine=engine, **options)


def esri(origin="xllcorner 0\nyllcorner 0", cell="dx 2\ndy 0.8", values=FIELD):
    header = f"ncols {values.shape[1]}\nnrows {values.shape[0]}\n{origin}\n{cell}"
    np.savetxt(PATH, values[::-1], "%.10g", header=header, comments="")


def excel(table, **options):
    table.to_excel("grid.xlsx", **options)
    Path("grid.xlsx").rename(PATH)


def packed(write):
    write()
    PATH.write_bytes(gzip.compress(PATH.read_bytes()))


def kilometres(array):
    return array.assign_coords(
        {name: (name, array[name].data / 1000, {"units": "km"}) for name in "xy"}
    )


PLACED = {
    "geotiff": lambda: gdal(FIELD[::-1]),
    "geotiff, south up": lambda: gdal(FIELD, Affine(2, 0, 0, 0, 0.8, 0)),
    "geotiff, big and packed": lambda: gdal(FIELD[::-1], bigtiff="yes", compress="deflate"),
    "esri by gdal": lambda: gdal(FIELD[::-1], driver="AAIGrid"),
    "esri, corner": esri,
    "esri, centre": lambda: esri("XLLCENTER 1\nYLLCENTER 0.4"),
    "esri, decimal commas": lambda: (esri(), text(PATH.read_text().replace(".", ","))),
    "esri, gzip": lambda: packed(esri),
    "netcdf 3": lambda: netcdf(ARRAY, "scipy"),
    "netcdf 3, gzip": lambda: packed(lambda: netcdf(ARRAY, "scipy")),
    "netcdf 4": lambda: netcdf(ARRAY),
    "netcdf, x first": lambda: netcdf(ARRAY.T),
    "netcdf, falling axes": lambda: netcdf(ARRAY[::-1, ::-1]),
    "netcdf, km": lambda: netcdf(kilometres(ARRAY)),
    "netcdf, spare dimension": lambda: netcdf(ARRAY.expand_dims(height=[2.0], axis=1)),
    "netcdf, axes by attribute": lambda: netcdf(
        xr.DataArray(FIELD.T, [("a", X, {"axis": "X"}), ("b", Y, {"axis": "Y"})], name="t")
    ),
    "pandas": lambda: TABLE.to_csv(PATH),
    "pandas, north up": lambda: TABLE[::-1].to_csv(PATH, index_label="y\\x"),
    "pandas, x down": lambda: ARRAY.T.to_pandas().to_csv(PATH),
    "pandas, german": lambda: TABLE.to_csv(PATH, sep=";", decimal=",", encoding="utf-16"),
    "pandas, two indexes": lambda: TABLE.reset_index(names="y").to_csv(PATH),
    "pandas, printed": lambda: text(TABLE.to_string()),
    "pandas, title": lambda: text("Hall 3, 12 May\n\n" + TABLE.to_csv()),
    "pandas, xlsx": lambda: excel(TABLE),
    "numpy, axes in the margin": lambda: np.savetxt(PATH, np.block([[0, X], [Y[:, None], FIELD]])),
    "list": lambda: POINTS.to_csv(PATH, index=False),
    "list, shuffled": lambda: POINTS.sample(frac=1, random_state=0)[["t", "y", "x"]].to_csv(PATH),
    "list, no header": lambda: np.savetxt(PATH, POINTS),
    "list, header in a comment": lambda: np.savetxt(PATH, POINTS[["y", "x", "t"]], header="y x t"),
    "list, km": lambda: (POINTS / [1000, 1000, 1]).to_csv(
        PATH, index=False, header=["x (km)", "y (km)", "T"]
    ),
}
BARE = {
    "spaces": lambda: np.savetxt(PATH, FIELD[::-1]),
    "commas": lambda: np.savetxt(PATH, FIELD[::-1], "%.2f", ",", header="hall 3, 1 2 3"),
    "spaces and decimal commas": lambda: pd.DataFrame(FIELD[::-1]).to_csv(
        PATH, sep=" ", decimal=",", header=False, index=False
    ),
    "gzip": lambda: packed(lambda: np.savetxt(PATH, FIELD[::-1])),
    "default index": lambda: pd.DataFrame(FIELD[::-1]).to_csv(PATH),
    "default header": lambda: pd.DataFrame(FIELD[::-1]).to_csv(PATH, index=False),
    "default index alone": lambda: pd.DataFrame(FIELD[::-1]).to_csv(PATH, header=False),
    "as R writes": lambda: pd.DataFrame(FIELD[::-1], range(1, 13)).add_prefix("V").to_csv(PATH),
    "xlsx": lambda: excel(
        pd.DataFrame(FIELD[::-1]), index=False, header=False, startrow=2, startcol=1
    ),
    "tiff": lambda: gdal(FIELD[::-1], None),
}


@pytest.mark.parametrize("form", PLACED)
def test_the_hot_spot_is_where_it_was_put(form):
    PLACED[form]()
    raster = read()
    _, row, column = np.unravel_index(raster.values.argmax(), raster.values.shape)
    assert (raster.x[column], raster.y[row]) == pytest.approx((25, 2))
    np.testing.assert_allclose(raster.values, FIELD[None])
    np.testing.assert_allclose(np.append(raster.x, raster.y), np.append(X, Y))
    assert (raster.crs, raster.unit, raster.start, raster.warnings) == (None, "degC", None, [])
    assert raster.seconds.tolist() == [0]


@pytest.mark.parametrize("form", BARE)
def test_the_first_row_of_a_bare_grid_is_north(form):
    BARE[form]()
    raster = read()
    np.testing.assert_allclose(raster.values, FIELD[None])
    assert (raster.x, raster.y, raster.crs) == (None, None, None)


@pytest.mark.parametrize("corner", [20.0, np.nan])
@pytest.mark.parametrize("slopes", [(1, 0), (0, 1), (1, 1), (0.5, -2)])
def test_a_ramp_is_not_taken_for_coordinates(slopes, corner):
    ramp = 20 + slopes[0] * np.arange(8) + slopes[1] * np.arange(6.0)[:, None]
    ramp[0, 0] = corner
    pd.DataFrame(ramp).to_csv(PATH, header=False, index=False)
    np.testing.assert_array_equal(read().values[0], ramp[::-1])


def test_blanks_and_words_are_no_data():
    text("20,NA,22,\n,21,nan,27\n,,,\n24,23,20,25\n")
    gap = np.nan
    expected = [[24, 23, 20, 25], [gap] * 4, [gap, 21, gap, 27], [20, gap, 22, gap]]
    np.testing.assert_array_equal(read().values[0], expected)


def test_empty_rows_and_columns_at_the_edge_are_reported():
    text(",20,22,\n,23,21,\n,,,\n")
    raster = read()
    assert raster.values.tolist() == [[[23, 21], [20, 22]]]
    for words in ("column at the left", "column at the right", "line 3"):
        assert any(words in warning for warning in raster.warnings)


def test_a_list_may_lack_points_and_whole_rows():
    POINTS[(POINTS.y != Y[5]) & (POINTS.index != 0)].to_csv(PATH, index=False)
    expected = FIELD.copy()
    expected[5] = expected[0, 0] = np.nan
    np.testing.assert_array_equal(read().values[0], expected)


def test_a_list_gives_its_degrees_and_unit_in_its_header():
    text("lat,lon,rh,Temp (°F)\n1,5,40,70\n1,6,41,71\n2,5,42,72\n2,6,43,73\n")
    raster = read()
    assert (raster.crs, raster.unit, raster.x.tolist()) == ("EPSG:4326", "degF", [5, 6])
    assert raster.values.tolist() == [[[70, 71], [72, 73]]]
    assert read(variable="rh").values.min() == 40


def test_a_list_may_have_a_row_of_units():
    text("x,y,T\nkm,km,°F\n# in K later\n0,0,70\n1,0,71\n0,1,72\n1,1,73\n")
    assert (read().unit, read().x.tolist(), read().values.min()) == ("degF", [0, 1000], 70)


def test_a_title_that_ends_in_a_letter_names_no_unit():
    text("Floor 2F\n20,21,25\n22,20,21\n")
    assert read().unit == "degC"


ESRI = "ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n"


def test_esri_rows_may_be_wrapped():
    text(ESRI + "NODATA_value -1\n1 2\n3\n4 -1\n6\n")
    np.testing.assert_array_equal(read().values[0], [[4, np.nan, 6], [1, 2, 3]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no grid"),
        ("only words\n", "no grid"),
        ("20,21,25,20\n20,21\n23,20,22,21\n", "line 2 has 2 values"),
        ("20,21,25,20\n20,2l,22,21\n", '"2l" on line 2'),
        ("2O,21,25\n20,23,21\n22,21,22\n", '"2O" in its first row'),
        ("20,21,25\n#DIV/0!,23,21\n22,21,22\n", '"#DIV/0!" on line 2'),
        ("x,y\n0,0\n0,1\n1,0\n1,1\n", "no column of values"),
        ("20,21,25,20\n", "at least 2 × 2"),
        ("y,1,2,2\n0,20,21,22\n1,20,21,22\n", "x = 2 twice"),
        ("x,y,t\n0,0,1\n1,0,2\n0,1,3\n0,0,4\n", "lines 2 and 5"),
        ("x,y,t\n0,0,1\n1,0.3,2\n2.7,1,3\n4.1,5,4\n", "regular grid"),
        ("x,y,t\n0,0,1\n1,,2\n", "line 3"),
        (ESRI + "1 2 3\n4 5\n", "line 7 has 2 values"),
        (ESRI + "1 2 3\n", "has 3 values, but ncols × nrows is 6"),
        (ESRI + "1 2\n3 4\n5 6\n", "swapped"),
        (ESRI + "1 2 3\n4 x 6\n", '"x" on line 7'),
        (ESRI.replace("cellsize 1\n", "") + "1 2 3\n4 5 6\n", "no cellsize"),
        (ESRI.replace("cellsize", "celsize"), "did you mean cellsize"),
        (ESRI.replace("3", "30000000"), "limit is 50,000,000"),
        (ESRI + "nodata_value 1\n1 1 1\n1 1 1\n", "every cell"),
        ('<VRTDataset rasterXSize="2">', "no grid of numbers; give .* GeoTIFF"),
    ],
)
def test_bad_text_is_refused_with_its_cause(content, cause):
    text(content)
    with pytest.raises(InputError, match=cause):
        read()


@pytest.mark.parametrize("form", ["geotiff", "netcdf 3", "netcdf 4"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_file_cut_short_is_refused(form, share):
    PLACED[form]()
    content = PATH.read_bytes()
    PATH.write_bytes(content[: 4 + int(share * len(content))])
    with pytest.raises(InputError, match="cut short"):
        read()


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf_is_unpacked_and_timed(engine):
    times = pd.to_datetime(["2024-02-28 06:00", "2024-03-01 06:00", "2024-02-28 06:30"])
    array = xr.concat([ARRAY + 273 + k for k in range(3)], pd.Index(times, name="time"))
    array[0, 0, 0] = np.nan
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 280, "_FillValue": -1}
    dataset = xr.Dataset({"air": array.assign_attrs(units="Kelvin"), "rain": ARRAY})
    netcdf(dataset.transpose("x", "time", "y"), engine, encoding={"air": packing})
    raster = read()
    np.testing.assert_allclose(raster.values, array[[0, 2, 1]])
    assert raster.seconds.tolist() == [0, 1800, 2 * 86_400]
    assert (raster.start, raster.unit) == (datetime(2024, 2, 28, 6), "K")


@pytest.mark.parametrize("valid", [np.int16([0, 3000]), np.float32([0, 30])])
def test_the_valid_range_may_be_packed_or_not(valid):
    array = (ARRAY * 100).round().astype("int16")
    netcdf(array.assign_attrs(scale_factor=0.01, valid_range=valid))
    np.testing.assert_allclose(read().values[0], np.where(FIELD > 30, np.nan, FIELD))


@pytest.mark.parametrize(
    ("units", "calendar", "times", "start", "days"),
    [
        ("days since 2000-01-01", "noleap", [59, 60], datetime(2000, 3, 1), 1),
        ("days since 2000-01-01", "360_day", [390.5, 420.5], datetime(2001, 2, 1, 12), 30),
        ("days since 2000-01-01", "360_day", [59, 60], None, 1),
        ("hours since 1-1-1 00:00:0.0", "", [17067072, 17067096], datetime(1948, 1, 1), 1),
        ("months since 1999-12-15", "", [2, 3], datetime(2000, 2, 15), 29),
        ("days since 2024-1-1T02:00+02:00", "", [0, 2], datetime(2024, 1, 1, tzinfo=UTC), 2),
        ("months since 1960-01-01", "360", [0.5, 1.5], datetime(1960, 1, 16), 30),
        ("nanoseconds since 2024-01-01", "", [0, 864e11], datetime(2024, 1, 1), 1),
        ("Days since 2024-01-01 00:00:00 UTC", "", [0, 1], datetime(2024, 1, 1, tzinfo=UTC), 1),
        ("hours", "", [12, 36], None, 1),
    ],
)
def test_calendars(units, calendar, times, start, days):
    axis = ("time", times, {"units": units, "calendar": calendar})
    netcdf(ARRAY.expand_dims(time=2).assign_coords(time=axis))
    raster = read()
    assert (raster.start, raster.seconds.tolist()) == (start, [0, days * 86_400])


def test_longitudes_are_brought_within_180():
    longitudes = np.arange(0.0, 361, 30)
    values = np.cos(np.radians(longitudes - 270)) * [[1], [2]]
    netcdf(xr.DataArray(values, [("lat", [10, 20]), ("lon", longitudes)], name="t"))
    raster = read()
    assert (raster.crs, raster.x.tolist()) == ("EPSG:4326", [*range(-180, 180, 30)])
    np.testing.assert_allclose(raster.values[0, 0], np.cos(np.radians(raster.x + 90)), atol=1e-12)


@pytest.mark.slow
def test_a_projection_is_kept_or_overridden():
    mapping = xr.DataArray(0, attrs=pyproj.CRS("EPSG:32632").to_cf())
    netcdf(xr.Dataset({"t": kilometres(ARRAY).assign_attrs(grid_mapping="utm"), "utm": mapping}))
    assert (read().crs, read().x[-1]) == ("EPSG:32632", pytest.approx(29))
    gdal(FIELD, crs="EPSG:2056")
    crs = [read(crs=stated).crs for stated in (None, "metres", "epsg:4326")]
    assert crs == ["EPSG:2056", None, "EPSG:4326"]
    with pytest.raises(InputError, match='"swiss" is unknown'):
        read(crs="swiss")


def test_another_datum_is_moved_to_wgs_84():
    gdal(FIELD, Affine(1e-4, 0, 139.7, 0, -1e-4, 35.7), crs="EPSG:4301")
    raster = read()
    tokyo = pyproj.Transformer.from_crs(4301, 4326, always_xy=True)
    expected = tokyo.transform(139.70005, 35.69995)
    assert (raster.x[0], raster.y[-1]) == pytest.approx(expected, abs=1e-6)


def test_one_of_several_variables_or_bands_is_chosen():
    warm = ARRAY.assign_attrs(units="degC")
    netcdf(xr.Dataset({"low": warm, "high": warm.copy(data=FIELD + 5), "rain": ARRAY}))
    with pytest.raises(InputError, match=r"low \(degC\), high \(degC\); choose"):
        read()
    with pytest.raises(InputError, match="did you mean high"):
        read(variable="hihg")
    assert read(variable="high").values.min() == 25
    bands = np.int16([FIELD * 0, FIELD * 0 + 3])
    gdal(bands)
    with pytest.raises(InputError, match="several bands"):
        read()
    with pytest.raises(InputError, match="has 2 bands"):
        read(variable=3)
    assert read(variable=2).values.min() == 3
    gdal(bands, edit={"units": ("%", "F"), "scales": (1, 0.5), "offsets": (0, 60)})
    assert (read().unit, read().values.min()) == ("degF", 61.5)


def external():
    Path("other").write_bytes(FIELD.tobytes())
    with h5py.File(PATH, "w") as file:
        file.create_dataset("t", FIELD.shape, "f8", external=[("other", 0, FIELD.nbytes)])


def vast_netcdf():
    netcdf(xr.Dataset(coords={"x": np.arange(8000), "y": np.arange(8000)}))
    with h5py.File(PATH, "a") as file:
        array = file.create_dataset("t", (8000, 8000), "f4", chunks=True)
        array.dims[0].attach_scale(file["y"])
        array.dims[1].attach_scale(file["x"])


def vast_geotiff():
    options = {"dtype": "uint8", "tiled": True, "sparse_ok": True}
    rasterio.open(PATH, "w", "GTiff", 8000, 8000, 1, **options).close()


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda: gdal(FIELD, Affine.rotation(10)), "rotated"),
        (lambda: gdal(np.uint8([FIELD] * 3), photometric="rgb"), "colours"),
        (lambda: gdal(FIELD, Affine(1, 0, 170, 0, -1, 0), crs="EPSG:4326"), "crosses longitude"),
        (lambda: gdal(FIELD, Affine(1, 0, 5e5, 0, -1, 0), crs="EPSG:4326"), "cannot be longitude"),
        (lambda: netcdf(ARRAY.rename(x="rlon", y="rlat")), "rotated pole"),
        (
            lambda: netcdf(ARRAY.assign_coords(lon=ARRAY, lat=ARRAY).drop_vars(["x", "y"])),
            "curvilinear",
        ),
        (lambda: netcdf(ARRAY.drop_vars(["x", "y"])), "without coordinates"),
        (lambda: netcdf(ARRAY.expand_dims(depth=[1, 2])), "2 layers along depth"),
        (lambda: netcdf(ARRAY.expand_dims(time=[1, 2])), "give it units"),
        (lambda: netcdf(ARRAY.assign_attrs(units="mm")), '"mm", which is not degC'),
        (external, "kept elsewhere"),
        (vast_netcdf, "64,000,000 values"),
        (vast_geotiff, "64,000,000 values"),
    ],
)
def test_what_is_not_a_map_of_temperatures_is_refused(write, cause):
    write()
    with pytest.raises(InputError, match=cause):
        read()


def test_a_missing_extra_names_its_install_command(monkeypatch):
    gdal(FIELD)
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(InputError, match=r'pip install "\.\[geo\]"'):
        read()


@pytest.mark.parametrize(
    ("level", "fill", "unit"),
    [
        (0, -124.15, "degC"),
        (0, -9999, "degC"),
        (0, 9.97e36, "degC"),
        (273, 0, "K"),
        (0, np.inf, "degC"),
    ],
)
def test_untagged_fill_is_no_data_and_is_counted(level, fill, unit):
    values = FIELD + level
    values[0, :7] = fill
    gdal(values)
    raster = read()
    assert (np.isnan(raster.values).sum(), raster.unit) == (7, unit)
    assert "left out 7 cells" in raster.warnings[0]


@pytest.mark.parametrize(
    "values",
    [
        FIELD - 112,
        np.where(FIELD > 21, -1.8, FIELD - 95),
        np.where(FIELD > 21, 1200.5, FIELD),
        np.where(FIELD > 21, -80, FIELD),
        np.linspace(-196, 20, FIELD.size).reshape(FIELD.shape),
        np.linspace(990, 999, FIELD.size).reshape(FIELD.shape),
        FIELD + 170,
    ],
    ids=["plateau", "polar coast", "furnace", "freezer", "nitrogen", "kiln", "oven"],
)
def test_real_extremes_are_left_alone(values):
    gdal(values[::-1])
    raster = read()
    np.testing.assert_array_equal(raster.values[0], values)
    assert (raster.unit, raster.warnings) == ("degC", [])


def test_a_valid_range_replaces_the_screening():
    text("-196,20,21,20\n22,20,500,21\n")
    raster = read(valid=[-200, 100])
    np.testing.assert_array_equal(raster.values[0], [[22, 20, np.nan, 21], [-196, 20, 21, 20]])
    assert "1 cell (500)" in raster.warnings[0]


@pytest.mark.parametrize("level", [-100, 50])
def test_tenths_of_a_degree_are_not_taken_in_silence(level):
    tenths = (FIELD * 10).round() + level
    esri(values=tenths)
    assert "field.scale = 0.1" in read().warnings[0]
    esri("xllcorner -74\nyllcorner -40", "cellsize 0.008333333333", tenths)
    with pytest.raises(InputError, match=r"field\.scale = 0\.1"):
        read()
    np.testing.assert_allclose(read(scale=0.1).values[0], tenths / 10)


@pytest.mark.parametrize(
    ("x", "y", "cell", "crs", "doubted"),
    [
        (0, 0, 0.01, None, False),
        (-1, -1, 0.125, None, False),
        (600_000, 200_000, 30, None, False),
        (7.4, 46.9, 0.001, "EPSG:4326", False),
        (5, 5, 1 / 6, "EPSG:4326", False),
        (5, 45, 0.5, None, True),
    ],
)
def test_degrees_are_told_from_metres(x, y, cell, crs, doubted):
    esri(f"xllcorner {x}\nyllcorner {y}", f"cellsize {cell}")
    raster = read()
    assert (raster.crs, bool(raster.warnings)) == (crs, doubted)


@pytest.mark.parametrize(
    "options", [{"valid": [5, 1]}, {"valid": [1]}, {"variable": 0}, {"scale": 0}, {"unit": "C"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(pydantic.ValidationError):
        RasterOptions(**options)


def test_landsat(real_data):
    path = real_data / "rasters/Landsat_LST.tiff"
    raster = read(path)
    with rasterio.open(path) as file:
        values = file.read(1)[::-1]
        assert (raster.x[0], raster.y[-1]) == pytest.approx(file.xy(0, 0), abs=1e-9)
    np.testing.assert_array_equal(raster.values[0], np.where(values < -50, np.nan, values))
    assert (raster.crs, raster.unit) == ("EPSG:4326", "degC")
    assert "9,818 cells" in raster.warnings[0]


@pytest.mark.slow
def test_chile(real_data):
    path = real_data / "rasters/bio1.asc"
    with pytest.raises(InputError, match=r"field\.scale = 0\.1"):
        read(path)
    raster = read(path, scale=0.1)
    with rasterio.open(path) as file:
        np.testing.assert_allclose(
            raster.values * 10, file.read(masked=True).filled(np.nan)[:, ::-1]
        )
        assert (raster.x[0], raster.y[-1]) == pytest.approx(file.xy(0, 0), abs=1e-9)
    assert (raster.crs, raster.warnings) == ("EPSG:4326", [])


def test_monthly_observations(real_data):
    path = real_data / "rasters/bcsd_obs_1999.nc"
    raster = read(path)
    with xr.open_dataset(path) as dataset:
        np.testing.assert_array_equal(raster.values, dataset.tas)
        times = dataset.time.to_index()
    assert raster.start == times[0]
    np.testing.assert_array_equal(raster.seconds, (times - times[0]).total_seconds())
    assert (raster.crs, raster.unit, raster.warnings) == ("EPSG:4326", "degC", [])
    assert "variable tas" in raster.inferred[0]
