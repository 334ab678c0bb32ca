"""Covariates and walls, from users' files to models, maps, runs and plans."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest
from pilots import draw, write

import wsnsim
from wsnsim._core.monitor import Monitor
from wsnsim.estimation.reml import fit_matern
from wsnsim.geometry.projection import Projection
from wsnsim.io.covariates import CovariateSources, raster_paths
from wsnsim.io.rasters.raster import Raster
from wsnsim.plotting.figures.log import variogram_figure
from wsnsim.results.model import parse_model
from wsnsim.scenario.build.covariates import gather_covariates, to_covariates
from wsnsim.scenario.build.problem import build_problem
from wsnsim.scenario.build.stored_model import to_field_model
from wsnsim.scenario.loading import load
from wsnsim.workflows.observations import ObservationOptions, read_observations
from wsnsim.workflows.planning.build.problem import build_design_problem
from wsnsim.workflows.planning.export import deploy_layout
from wsnsim.workflows.planning.problem import DesignGoal

FILES = "log.csv", "positions.csv"
WITHOUT = "the gridded map does without the covariate shade"


def shade(x, y):
    return 4 * np.sin(x / 2) * np.cos(y / 3)


def write_grid(name, values=shade, west=-10, columns=160):
    """Write an ESRI grid of 0.5 m cells around the pilot's 60 × 30 m."""
    x, y = np.meshgrid(west + 0.25 + np.arange(columns) / 2, 39.75 - np.arange(100) / 2)
    header = f"ncols {columns}\nnrows 100\nxllcorner {west}\nyllcorner -10\ncellsize 0.5"
    Path(name).parent.mkdir(exist_ok=True)
    np.savetxt(name, values(x, y), "%.4f", header=header, comments="")
    return name


@pytest.fixture
def pilot():
    """Return 24 sensors whose 12 rows follow `shade`, which is also a column, as `noise` is."""
    points, rows = draw(24, 12)
    rows += np.linspace(1, 3, 12)[:, None] * shade(*points.T)
    write(points, rows)
    noise = np.random.default_rng(1).normal(size=24)
    table = pd.read_csv(FILES[1]).assign(shade=shade(*points.T), noise=noise, one=1)
    table.to_csv(FILES[1], index=False)
    return points, rows


def lay(raster, projection, points):
    sources = CovariateSources(rasters={"it": raster})
    return to_covariates(gather_covariates(sources, None, projection, points), projection)[0].at


@pytest.mark.slow
def test_calibrate_says_how_much_each_covariate_helps(pilot, cli):
    rasters = write_grid("land/shade.asc").removesuffix("shade.asc")
    options = "--nodes", FILES[1], "--covariates", f"{rasters},noise", "--out", "model.json"
    printed = cli("calibrate", FILES[0], *options).output
    scores = (model := wsnsim.load_model("model.json")).validation
    assert min(scores.without["shade"], scores.without_any) > 2 * scores.new_place.rmse
    assert scores.without["noise"] == pytest.approx(scores.new_place.rmse, rel=0.03)
    assert f"without shade: {scores.without['shade']:.3g} degC" in printed
    bars = variogram_figure(model).axes[0]
    assert [label.get_text() for label in bars.get_yticklabels()] == ["noise", "shade"]


@pytest.mark.slow
def test_a_stored_model_maps_in_any_unit_after_its_raster_is_gone(pilot):
    model = wsnsim.calibrate(*FILES, covariates=[write_grid("land/shade.asc")])
    shutil.rmtree("land")
    model = parse_model(model.to_json())
    maps = wsnsim.map_log(*FILES, model=model, cell=1).data.estimate
    pattern = shade(*np.meshgrid(maps.x, maps.y)).ravel()
    assert np.polyfit(pattern, maps[-1].values.ravel(), 1)[0] == pytest.approx(3, abs=0.3)
    celsius, fahrenheit = (to_field_model(model, unit) for unit in ("degC", "degF"))
    np.testing.assert_allclose(fahrenheit.variance(pilot[0]), 1.8**2 * celsius.variance(pilot[0]))

    with pytest.warns(wsnsim.WsnsimWarning, match=r"shade does not cover 6\d% of the site"):
        wsnsim.map_log(*FILES, model=model, cell=5, outline="POLYGON((0 0,210 0,210 30,0 30,0 0))")
    with pytest.raises(wsnsim.InputError, match="learnt without noise"):
        wsnsim.map_log(*FILES, model=model, covariates=["noise"])
    damaged = json.loads(model.to_json())
    damaged["covariates"][0]["raster"]["values"] = "AAAA"
    with pytest.raises(wsnsim.InputError, match=r"damaged: covariates\.0\.raster\.values"):
        parse_model(json.dumps(damaged).encode())


@pytest.mark.slow
def test_a_map_does_without_a_column_and_says_so(pilot):
    with pytest.warns(wsnsim.WsnsimWarning, match=WITHOUT):
        result = wsnsim.map_log(*FILES, covariates="shade", cell=2)
    assert np.isfinite(result.data.estimate).all()
    assert any(WITHOUT in line for line in result.summary["warnings"])


@pytest.mark.parametrize(
    ("covariate", "message"),
    [
        ("shadee", 'no column of numbers "shadee"; did you mean'),
        ("one", "one is constant, 1 at every sensor"),
        ("gappy", r"gappy is missing at 1 sensor \(3\)"),
        ("west.asc", "west does not cover .* sensors"),
        ("far.asc", "far does not cover 24 sensors"),
        ("flat.asc", "flat is constant"),
        ("none.tif", "none.tif"),
        ("*.tif", "no raster is there"),
        ("land", "for the folder of rasters, write land/"),
        ("shade,land/shade.asc", "another covariate is named shade"),
    ],
)
def test_a_covariate_that_cannot_be_used_is_refused(pilot, covariate, message):
    table = pd.read_csv(FILES[1])
    table.assign(gappy=table.shade.where(table.id != 3)).to_csv(FILES[1], index=False)
    write_grid("west.asc", columns=60)
    write_grid("far.asc", west=5_000, columns=4)
    write_grid("flat.asc", lambda x, y: 0 * x + 7.3)
    write_grid("land/shade.asc", columns=4)
    with pytest.raises(wsnsim.InputError, match=message):
        wsnsim.calibrate(*FILES, covariates=covariate)


def test_one_place_cannot_have_two_values(pilot):
    table = pd.read_csv(FILES[1])
    pd.concat([table, table[:1].assign(id=99, shade=50)]).to_csv(FILES[1], index=False)
    with pytest.warns(wsnsim.WsnsimWarning), pytest.raises(wsnsim.InputError, match="one place"):
        wsnsim.calibrate(*FILES, covariates="shade")


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:2056", "EPSG:3857", "EPSG:32632"])
def test_a_raster_in_any_system_is_looked_up_where_pyproj_puts_the_points(crs):
    points = np.random.default_rng(0).uniform((375e3, 5195e3), (385e3, 5205e3), (50, 2))
    own = np.transpose(pyproj.Transformer.from_crs(32632, crs, always_xy=True).transform(*points.T))
    low, sides = own.min(axis=0) - np.ptp(own, axis=0) / 10, 1.2 * np.ptp(own, axis=0)
    x, y = np.linspace(low, low + sides, 40).T
    values = np.add.outer(2 * np.arange(40.0), np.arange(40.0))
    found = lay(Raster(values[None], x, y, crs), Projection("EPSG:32632"), points)(points)
    np.testing.assert_allclose(found, 39 * (own - low) / sides @ [1, 2], atol=1e-3)


def test_a_raster_is_known_to_the_edge_of_its_data_and_a_fine_one_is_averaged():
    axis, values = np.arange(10.0), np.arange(100.0).reshape(1, 10, 10)
    values[0, :, 6:] = np.nan
    points = np.array([[-0.5, -0.5], [5.5, 3], [2.5, 1.5], [7, 3], [-2, 0], [0, 9.5]])
    found = lay(Raster(values, axis, axis), Projection(), points)(points)
    np.testing.assert_allclose(found, [0, 35, 17.5, np.nan, np.nan, 90], atol=1e-6)
    x = np.arange(2_500.0)
    points = np.array([[10.0, 1], [2_400, 1]])
    found = lay(Raster(np.tile(x, (1, 3, 1)), x, x[:3]), Projection(), points)(points)
    np.testing.assert_allclose(found, points[:, 0], atol=1e-3)


def test_a_folder_or_a_pattern_gives_each_raster_and_its_prj_once():
    Path("land").mkdir()
    for name in "b.tif", "a.asc", "a.prj", "a.asc.aux.xml", "README.md":
        Path("land", name).touch()
    for names in ["land/"], ["height", "land/*"], ["land/a.asc", "land/a.prj", "land/b.tif"]:
        assert [path.name for path in raster_paths(names)] == ["a.asc", "a.prj", "b.tif"]


def replay(covariates):
    return {
        "field": {"kind": "replay", "file": FILES[0], "holdout": [4, 8, 12, 16, 20, 24]},
        "nodes": {"file": FILES[1]},
        "radio": {"range": 80},
        "sensing": {"kind": "point"},
        "timing": {"processing": {"mean": 150}},
        "prior": {"covariates": covariates},
    }


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_held_out_sensors_carry_their_columns_and_a_saved_run_has_its_rasters(pilot):
    def error(scenario, out=None):
        return wsnsim.run(scenario, out, plots=False).summary["mean_rmse"]

    plain, raster = error(replay([])), error(replay([write_grid("land/shade.asc")]), "run")
    assert max(raster, error(replay(["shade"]))) < 0.5 * plain
    shutil.rmtree("land")
    assert error("run") == raster


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_a_plan_keeps_the_covariates_that_it_was_made_with(pilot):
    scenario = load(replay(["noise", write_grid("land/shade.asc")]))
    problem = build_design_problem(scenario, DesignGoal(None, None, evaluate=True))
    layout = problem.constraints.existing.take(np.arange(8))
    Path("plan/inputs").mkdir(parents=True)
    for name, content in deploy_layout(problem, layout).export().items():
        Path("plan", name).write_bytes(content)
    shutil.rmtree("land")
    fitted, kept = problem.prior, build_problem(load("plan/scenario.toml"), None).kriging.model
    points = pilot[0]
    # Covariates are centred anew, which moves no difference between two points.
    differences = np.diff(np.eye(24))
    first, second = (differences.T @ each.covariance(points, points) for each in (fitted, kept))
    np.testing.assert_allclose(first @ differences, second @ differences, atol=1e-6)


@pytest.mark.slow
def test_calibrate_learns_what_a_wall_does_and_a_map_steps_across_it():
    points, rows = draw(40, 20)
    east = points[:, 0] > 30
    write(points, np.where(east, draw(40, 40)[1][20:] + 4, rows))
    model = wsnsim.calibrate(*FILES, walls="LINESTRING(30 -1, 30 31)")
    assert model.matern.across_walls < 0.3
    assert "Walls: 2 rooms" in str(model)
    maps = wsnsim.map_log(*FILES, model=parse_model(model.to_json()), cell=1).data.estimate
    steps = np.abs(maps.diff("x")).mean(["time", "y"])
    assert steps.sel(x=30.5) > 5 * steps.median()
    with pytest.raises(wsnsim.InputError, match="all the sensors in one room"):
        wsnsim.calibrate(*FILES, walls="LINESTRING(30 10, 30 12)")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_the_rasters_of_bern_lower_the_error_at_loggers_that_were_held_out(real_data):
    pytest.importorskip("rasterio")
    files = real_data / "bern/heatwave_2018.csv", real_data / "bern/loggers.csv"
    options = ObservationOptions(covariates=[str(real_data / "bern/rasters")])
    seen = read_observations(*files, None, options, Monitor())
    points, rows = seen.nodes.positions, seen.log.at(seen.log.row_times)
    stored = gather_covariates(seen.covariates, None, seen.projection, points)
    held, covariates = np.array(seen.log.ids) % 4 == 0, to_covariates(stored, seen.projection)
    model = fit_matern(points[~held], rows[:720, ~held], 1, covariates)
    estimates = model.condition(points[~held], rows[720:, ~held]).mean(points[held])
    assert np.sqrt(np.nanmean((estimates - rows[720:, held]) ** 2)) < 0.66
