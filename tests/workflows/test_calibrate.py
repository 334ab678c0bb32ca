"""Fitting and learning a model, its scores, and its file."""

import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles.kriging import matern
from pilots import draw, write
from scipy import linalg, stats

import wsnsim
from wsnsim._core import limits
from wsnsim._core.monitor import Monitor
from wsnsim.estimation.cross_validation import choose_shrinkage, score_new_places
from wsnsim.estimation.empirical import learn_moments
from wsnsim.estimation.reml import bound_notes, fit_matern, flat_map_warning
from wsnsim.field.model import FieldModel
from wsnsim.plotting.figures.log import variogram_figure
from wsnsim.results.model import Model, parse_model, with_origin
from wsnsim.scenario.build.stored_model import to_field_model
from wsnsim.workflows import calibration

FIELD = FieldModel(20.0, 2.0, 25.0, 0.09)
COMMAND = ("calibrate", "log.csv", "--nodes", "positions.csv", "--out")


def with_gaps(rows, share):
    return np.where(np.random.default_rng(5).random(rows.shape) < share, np.nan, rows)


def held_out_rmse(prior, points, rows, held):
    errors = prior.condition(points[~held], rows[:, ~held]).mean(points[held]) - rows[:, held]
    return np.sqrt(np.nanmean(errors**2))


def test_the_fit_is_the_peak_of_the_density_of_the_differences():
    points, rows = draw(25, 6)
    rows = with_gaps(rows, 0.15)

    def density(sd, length, nugget):
        total, covariance = 0, matern(points, points, sd, length) + nugget * np.eye(25)
        for row in rows:
            read = ~np.isnan(row)
            basis = linalg.null_space(np.ones((1, read.sum())))
            among = basis.T @ covariance[read][:, read] @ basis
            total += stats.multivariate_normal(cov=among).logpdf(row[read] @ basis)
        return total

    fit = fit_matern(points, rows)
    best = np.array([fit.sd, fit.correlation_length, fit.nugget])
    assert all(density(*best) > density(*best * (1 + step)) for step in 0.02 * np.eye(3))
    assert all(density(*best) > density(*best * (1 - step)) for step in 0.02 * np.eye(3))
    assert fit.mean == pytest.approx(np.nanmean(rows))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sensors", "times", "gaps"), [(40, 300, 0), (40, 6000, 0.2), (500, 40, 0)]
)
def test_the_fit_finds_the_field_that_was_drawn(sensors, times, gaps):
    points, rows = draw(sensors, times)
    fit = fit_matern(points, with_gaps(rows, gaps))
    assert (fit.sd, fit.correlation_length, fit.nugget) == pytest.approx((2, 25, 0.09), rel=0.15)
    assert flat_map_warning(fit, points) is None and bound_notes(fit, points) == []


def test_a_length_at_the_bound_of_its_search_is_told_with_the_remedy(caplog):
    points = 10.0 * np.mgrid[:4, :5].reshape(2, -1).T  # 10 m apart, and 50 m across
    random = np.random.default_rng(0)
    slopes = 20 + random.normal(0, 0.1, (9, 2)) @ points.T + random.normal(0, 0.05, (9, 20))
    with caplog.at_level("INFO", "wsnsim"):
        model = wsnsim.calibrate(*write(points, slopes))
    assert model.matern.correlation_length == pytest.approx(150)
    assert "correlation length of 150 m is the longest that these sensors can show" in caplog.text
    (note,) = bound_notes(FieldModel(20.0, 1.0, 5.0), points)
    assert "5 m is the shortest" in note and note.endswith("put some closer together")


@pytest.mark.slow
def test_the_fit_takes_one_row_and_rows_that_say_nothing():
    points, rows = draw(200, 1)
    fit = fit_matern(points, rows)
    assert fit.sd / fit.correlation_length == pytest.approx(2 / 25, rel=0.3)
    assert vars(fit_matern(points[:1], rows[:, :1])) == vars(FieldModel(rows[0, 0], 1, 1))
    assert fit_matern(points, np.full((3, 200), 7.0)).mean == 7
    with pytest.raises(wsnsim.InputError, match="no readings"):
        fit_matern(points, rows * np.nan)


def test_without_gaps_the_moments_are_the_samples():
    points, rows = draw(8, 50, offsets=2)
    moments = learn_moments(FIELD, points, rows)
    np.testing.assert_allclose(moments.means, rows.mean(axis=0), atol=1e-3)
    differences = np.diff(np.eye(8))
    np.testing.assert_allclose(
        differences.T @ moments.covariance @ differences, np.cov(np.diff(rows).T, bias=True)
    )


def test_a_sensor_that_is_off_when_it_is_hot_does_not_come_out_cold():
    points, rows = draw(12, 1500, offsets=2)
    gappy = rows.copy()
    gappy[rows.mean(axis=1) > 19, :2] = np.nan
    assert np.nanmean(gappy[:, 0]) < rows[:, 0].mean() - 3
    whole, moments = (learn_moments(FIELD, points, table) for table in (rows, gappy))
    np.testing.assert_allclose(moments.means, rows.mean(axis=0), atol=0.15)
    np.testing.assert_allclose(moments.covariance, whole.covariance, atol=0.3)


@pytest.mark.slow
def test_the_scores_foretell_the_errors_on_later_rows():
    points, rows = draw(20, 1200, offsets=1.5)
    model = wsnsim.calibrate(*write(points, with_gaps(rows, 0.002)), end=200 * 600)
    scores, prior = model.validation, to_field_model(model, "degC")
    assert (scores.sensors, scores.rows) == (20, 200)
    for score, used in (scores.new_place, prior.parametric), (scores.piloted_place, prior):
        later = [held_out_rmse(used, points, rows[200:], held) for held in np.eye(20, dtype=bool)]
        assert score.rmse == pytest.approx(np.sqrt(np.mean(np.square(later))), rel=0.1)
        assert score.coverage == pytest.approx(0.9, abs=0.06)
    assert scores.piloted_place.rmse < 0.7 * scores.new_place.rmse


def test_gaps_stay_gaps_but_a_sensor_with_its_own_clock_is_interpolated():
    points, rows = draw(8, 20)
    rows[5, :3] = np.nan
    log, positions = write(points, rows)
    assert wsnsim.calibrate(log, positions).validation.new_place.readings == 157
    table = pd.DataFrame(rows, pd.Index(600 * np.arange(20), name="seconds"), range(1, 9))
    pd.concat(
        [table.drop(columns=8), table[[8]][::4].rename(lambda time: time + 7)]
    ).sort_index().to_csv(log)
    assert wsnsim.calibrate(log, positions).validation.sensors == 8


@pytest.mark.slow
def test_rows_that_repeat_do_not_flatter_the_score():
    points, rows = draw(15, 5)
    repeated = np.repeat(rows, 20, axis=0)
    shrinkage, score = choose_shrinkage(points, repeated, Monitor())
    assert shrinkage in (None, 1.0)
    assert score.rmse == pytest.approx(score_new_places(points, rows, Monitor()).rmse, rel=0.2)


@pytest.mark.slow
def test_sensors_may_share_a_place():
    points, rows = draw(10, 100, offsets=1.5)
    twin = rows[:, :1] + np.random.default_rng(1).normal(0, 0.4, (100, 1))
    model = wsnsim.calibrate(*write(np.vstack([points, points[0]]), np.hstack([rows, twin])))
    assert model.matern.nugget == pytest.approx(fit_matern(points, rows).nugget)
    assert model.validation.piloted_place.readings == 1000
    assert model.places.ids[:2] == [[1, 11], [2]]
    assert model.places.means[0] == pytest.approx((rows[:, 0].mean() + twin.mean()) / 2, abs=0.01)
    assert model.places.nuggets[0] > 0.4**2 / 3 > 1e-12 > max(model.places.nuggets[1:])


@pytest.mark.slow
def test_an_excluded_sensor_has_no_say():
    points, rows = draw(8, 40, offsets=2)
    model = wsnsim.calibrate(*write(points, rows), exclude=[7, 8])
    without = wsnsim.calibrate(*write(points[:6], rows[:, :6]))
    assert (model.matern, model.places) == (without.matern, without.places)
    with pytest.raises(wsnsim.InputError, match="`exclude` names 9, but no sensor"):
        wsnsim.calibrate("log.csv", "positions.csv", exclude="1, 9")


def test_no_spatial_correlation_is_warned_of():
    rows = np.random.default_rng(0).normal(20, 1, (25, 30))
    with pytest.warns(wsnsim.WsnsimWarning, match="no spatial correlation.*flat"):
        wsnsim.calibrate(*write(draw(30, 1)[0], rows))


def test_what_is_not_learnt_is_said(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "wsnsim")
    model = wsnsim.calibrate(*write(*draw(20, 1)))
    assert (model.places, model.validation.piloted_place) == (None, None)
    assert model.validation.new_place.readings == 20
    assert "takes 30 rows, and the log has 1" in caplog.text
    monkeypatch.setattr(calibration, "MOST_SENSORS", 9)
    assert wsnsim.calibrate(*write(*draw(10, 40, offsets=2))).places is None
    assert "up to 9 sensors" in caplog.text


@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_hopeless_pilots_are_refused(monkeypatch):
    points, rows = draw(6, 10)
    for pilot, message in (
        ((points[:2], rows[:, :2]), r"only 2 sensors \(1, 2\)"),
        ((points * 0, rows), "6 sensors are at just 1 spot"),
        ((points, rows * 1e5), "sensor 1 reads .* the limit is"),
        ((points, np.full_like(rows, 21)), "read the same"),
        ((points, rows[:, :1] + 0 * rows), "read the same"),
        ((points, np.where(np.eye(10, 6), rows, np.nan)), "at the same time"),
    ):
        with pytest.raises(wsnsim.InputError, match=message):
            wsnsim.calibrate(*write(*pilot), "model", keep_faults=True)
    monkeypatch.setattr(limits, "THERMOMETERS", 5)
    with pytest.raises(wsnsim.InputError, match="6 sensors, and the limit is 5"):
        wsnsim.calibrate(*write(points, rows), "model")
    assert not Path("model").exists()


@pytest.mark.slow
def test_the_command_writes_where_it_is_told_and_spares_other_work(cli):
    write(*draw(10, 12))
    outcome = cli(*COMMAND, "lab.model")
    assert outcome.exit_code == 0 and "at a new place: RMSE" in outcome.stdout
    assert Path("lab-variogram.png").read_bytes().startswith(b"\x89PNG")
    assert parse_model(Path("lab.model").read_bytes()).validation.sensors == 10
    assert cli(*COMMAND, "lab.model").exit_code == 0
    assert "holds other work" in cli(*COMMAND, "lab.model", "--exclude", 3).stderr
    assert cli(*COMMAND, "lab.model", "--exclude", 3, "--force").exit_code == 0
    assert parse_model(Path("lab.model").read_bytes()).validation.sensors == 9
    assert "is an input" in cli(*COMMAND, "log.csv", "--force").stderr
    assert cli(*COMMAND, "log.csv/model.json").exit_code == 2
    assert cli(*COMMAND, "site/").exit_code == 0
    assert {path.name for path in Path("site").glob("[!.]*")} == {
        "model.json",
        "model-variogram.png",
    }


def test_the_variogram_shows_every_pair():
    points, rows = draw(7, 30)
    rows = with_gaps(rows, 0.2)
    variogram = calibration.variogram_cloud(points, rows, FIELD)
    pairs = zip(*np.triu_indices(7, 1), strict=True)
    halves = [np.nanmean((rows[:, i] - rows[:, j]) ** 2) / 2 for i, j in pairs]
    np.testing.assert_allclose(variogram.semivariances, halves)
    model = with_origin(Model.model_validate(STORED), variogram, [])
    ax, counts = variogram_figure(model).axes
    assert ax.lines[1].get_ydata()[0] == pytest.approx(model.matern.nugget)
    heights = np.array([bar.get_height() for bar in counts.patches])
    assert ax.lines[2].get_ydata() @ heights[heights > 0] == pytest.approx(sum(halves))


STORED = {
    "format": 1,
    "unit": "degC",
    "matern": {"level": 20, "sd": 2, "correlation_length": 25, "nugget": 0.1},
    "places": {
        "ids": [[1], ["b"]],
        "points": [[0, 0], [5, 0]],
        "means": [10, 100],
        "nuggets": [0, 1],
        "covariance": [[2, 1], [1, 2]],
    },
}


def test_a_model_converts_its_unit():
    model = parse_model(json.dumps(STORED).encode())
    assert parse_model(model.to_json()) == model
    prior, places = to_field_model(model, "degF"), np.array([[0.0, 0], [5, 0]])
    assert prior.trend(places) == pytest.approx([50, 212])
    assert prior.covariance(places, places)[0] == pytest.approx([6.48, 3.24])
    assert prior.nugget_at(places) == pytest.approx([0, 3.24])
    assert (prior.mean, prior.sd) == pytest.approx((68, 3.6))
    in_fahrenheit = model.model_copy(update={"unit": "degF"})
    assert to_field_model(in_fahrenheit, "K").mean == pytest.approx(266.48333)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("]]}}", "]]", "not JSON"),
        ('"matern"', '"nodes"', "not a wsnsim model"),
        ('"format": 1', '"format": 3', "format 3.*upgrade"),
        ('"degC"', '"furlong"', "unit is wrong"),
        ('"sd": 2', '"sd": NaN', "matern.sd is wrong"),
        ('"sd": 2', '"sd": -2', "matern.sd is wrong"),
        ('"sd": 2', '"sd": 2, "tint": 1', "matern.tint is not a known key"),
        ("[10, 100]", "[10, 1e999]", "means.1 is wrong"),
        ("[10, 100]", "[10]", "means does not have an entry for each"),
        ("[5, 0]", "[0, 0]", "point twice"),
        ("[[2, 1], [1, 2]]", "[[2, 1], [1]]", "not square"),
        ("[[2, 1], [1, 2]]", "[[2, 1], [0, 2]]", "not symmetric"),
        ("[[2, 1], [1, 2]]", "[[2, 3], [3, 2]]", "not positive semi-definite"),
    ],
)
def test_a_damaged_model_is_refused(old, new, message):
    with pytest.raises(wsnsim.InputError, match=message):
        parse_model(json.dumps(STORED).replace(old, new).encode())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_the_intel_lab(real_data):
    log, nodes = (
        real_data / "intel-lab" / name for name in ("temperature_wide.csv", "mote_locs.txt")
    )
    table = pd.read_csv(log, index_col=0)
    ids = table.columns.str.extract(r"(\d+)")[0].astype(int).to_numpy()
    points = pd.read_csv(nodes, sep=r"\s+", header=None, index_col=0).loc[ids].to_numpy()
    held, end = ids % 4 == 0, float(table.index[576] - table.index[0])
    for exclude, target in (ids[held], 0.98), ((), 0.45):
        model = wsnsim.calibrate(log, nodes, exclude=exclude, end=end)
        assert model.validation.rows == 576
        assert (
            held_out_rmse(to_field_model(model, "degC"), points, table.to_numpy()[576:], held)
            < target
        )
