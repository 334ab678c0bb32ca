"""Field models and their posteriors, against dense algebra."""

from dataclasses import replace

import numpy as np
import pytest
from oracles.kriging import krige, matern
from pilots import draw
from scipy import linalg, stats

from wsnsim.field import kriging
from wsnsim.field.gaps import fill_gaps
from wsnsim.field.kriging import Kriging, KrigingSystem
from wsnsim.field.model import EmpiricalFieldModel, FieldModel

FIELD = FieldModel(20.0, 2.0, 25.0, 0.09)


def empirical(places, means, covariance, nuggets):
    return EmpiricalFieldModel(
        *FIELD.parameters.values(),
        places=places,
        place_means=means,
        place_covariance=covariance,
        place_nuggets=np.full(len(places), nuggets),
    )


def learnt(places, nuggets=0.02):
    random = np.random.default_rng(1)
    root = random.normal(size=(len(places), 4))
    return empirical(places, random.normal(20, 3, len(places)), root @ root.T, nuggets)


def test_the_covariance_is_the_bessel_functions():
    line = np.column_stack([np.append(0, np.geomspace(1e-9, 1e3, 5000)), np.zeros(5001)])
    expected = matern(line, line[:1], 2, 25)
    np.testing.assert_allclose(FIELD.covariance(line, line[:1]), expected, rtol=0, atol=4e-11)


def test_two_readings_at_one_spot():
    spot = np.zeros((2, 2))
    both = FieldModel(0, 1, 5, known_mean=True).condition(spot, [1.0, 3.0], 1.0)
    assert both.mean(spot[:1]) == pytest.approx(4 / 3)
    assert both.std(spot[:1]) ** 2 == pytest.approx(1 / 3)
    exact = FieldModel(0, 1, 5).condition(spot, [1.0, 3.0])
    assert exact.mean(spot[:1]) == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize("in_chunks", [False, True])
@pytest.mark.parametrize("is_learnt", [False, True])
def test_kriging_is_the_bordered_system(is_learnt, in_chunks, monkeypatch):
    if in_chunks:
        monkeypatch.setattr(kriging, "_CHUNK_VALUES", 700)
        monkeypatch.setattr(kriging, "_CACHED_VALUES", 10)
    points, rows = draw(12, 5)
    rows[1, :4] = rows[3, 1:] = rows[4] = np.nan
    targets = np.vstack([draw(20, 1, seed=3)[0], points[:3]])
    prior, noise = learnt(points[:8]) if is_learnt else FIELD, np.linspace(0.1, 0.5, 12)
    fitted = Kriging(prior, points, noise)
    posterior = fitted.condition(rows)
    estimates, deviations = posterior.mean(targets), posterior.std(targets)
    np.testing.assert_allclose(posterior.mean_variance(targets), (deviations**2).mean(axis=1))
    for row, estimate, deviation in zip(rows[:4], estimates, deviations, strict=False):
        read = ~np.isnan(row)
        at = points[read]
        mean, variance = krige(
            prior.covariance(at, at) + np.diag(noise[read] + prior.nugget_at(at)),
            prior.covariance(at, targets),
            prior.variance(targets),
            row[read] - prior.trend(at),
        )
        np.testing.assert_allclose(estimate, mean + prior.trend(targets))
        np.testing.assert_allclose(deviation**2, variance)
        np.testing.assert_allclose(fitted.condition(row).std(targets), deviation)
    np.testing.assert_allclose(estimates[4], prior.trend(targets))
    np.testing.assert_allclose(deviations[4] ** 2, prior.variance(targets))


def test_a_learnt_prior_keeps_what_was_learnt_and_is_a_covariance():
    places = draw(9, 1)[0]
    prior = learnt(places, np.arange(9.0))
    np.testing.assert_allclose(prior.covariance(places + 0.004, places), prior.place_covariance)
    np.testing.assert_allclose(prior.trend(places), prior.place_means)
    points = np.vstack([places, places + 0.02, draw(40, 1, seed=2)[0], [[1e4, 0]]])
    whole = prior.covariance(points, points)
    np.testing.assert_allclose(whole, whole.T, atol=1e-12)
    np.testing.assert_allclose(prior.covariance(points[:15], points), whole[:15], atol=1e-12)
    np.testing.assert_allclose(prior.variance(points), whole.diagonal())
    assert np.linalg.eigvalsh(whole)[0] > -1e-10
    assert prior.nugget_at(points)[:10].tolist() == [*range(9), 0.09]
    assert (prior.trend(points)[-1], whole[-1, -1]) == pytest.approx((20, 4))


def test_learning_just_the_matern_changes_nothing_between_places():
    places, points = draw(9, 1)[0], draw(20, 1, seed=2)[0]
    among = matern(places, places, 2, 25) + 0.09 * np.eye(9)
    prior = empirical(places, np.full(9, 20.0), among, 0.0)
    everywhere = np.vstack([points, places])
    np.testing.assert_allclose(
        prior.covariance(points, everywhere), matern(points, everywhere, 2, 25), atol=1e-9
    )


def test_the_closed_forms_are_kriging_each_reading_and_gap_in_turn():
    points, rows = draw(9, 12)
    rows[np.random.default_rng(0).random(rows.shape) < 0.3] = np.nan
    covariance = matern(points, points, 2, 25) + 0.09 * np.eye(9)
    errors, variances = FIELD.condition(points, rows).leave_one_out()
    precision = KrigingSystem.factorise(covariance, known_mean=False).precision
    filled, error_covariance = fill_gaps(precision, rows)
    gap_variances = np.zeros(9)
    for (time, sensor), value in np.ndenumerate(rows):
        rest = ~np.isnan(rows[time]) & (np.arange(9) != sensor)
        (mean,), (variance,) = krige(
            covariance[rest][:, rest], covariance[rest][:, [sensor]], 4.09, rows[time, rest]
        )
        if np.isnan(value):
            assert np.isnan(errors[time, sensor])
            assert filled[time, sensor] == pytest.approx(mean)
            gap_variances[sensor] += variance
        else:
            assert errors[time, sensor] == pytest.approx(value - mean, abs=1e-6)
            assert variances[time, sensor] == pytest.approx(variance)
    np.testing.assert_allclose(error_covariance.diagonal(), gap_variances)


@pytest.mark.parametrize("known_mean", [False, True])
def test_adding_sensors_one_by_one_is_conditioning_on_all(known_mean, monkeypatch):
    points, rows = draw(7, 3)
    rows[1, 0] = np.nan
    model, noise = replace(FIELD, known_mean=known_mean), np.linspace(0.1, 0.4, 7)
    targets = draw(9, 1, seed=3)[0]
    whole = model.condition(points, rows, noise)
    means, stds = whole.mean(targets), whole.std(targets)
    posterior = model.condition(points[:2], rows[:, :2], noise[:2])
    assert (posterior.std(targets) > stds).all()
    monkeypatch.setattr(KrigingSystem, "factorise", lambda *_, **__: pytest.fail("refactorised"))
    for point, values, variance in zip(points[2:], rows.T[2:], noise[2:], strict=True):
        posterior = posterior.add(point, values, variance)
    np.testing.assert_allclose(posterior.mean(targets), means)
    np.testing.assert_allclose(posterior.std(targets), stds)


@pytest.mark.parametrize("known_mean", [False, True])
def test_the_likelihood_is_the_normal_density_of_the_readings_or_their_contrasts(known_mean):
    points, rows = draw(8, 5)
    rows[1, :3] = rows[2, 4] = np.nan
    covariance, expected = matern(points, points, 2, 25) + 0.29 * np.eye(8), 0
    for row in rows - 20:
        read = ~np.isnan(row)
        basis = np.eye(read.sum()) if known_mean else linalg.null_space(np.ones((1, read.sum())))
        density = stats.multivariate_normal(cov=basis.T @ covariance[read][:, read] @ basis)
        expected += density.logpdf(row[read] @ basis)
    posterior = replace(FIELD, known_mean=known_mean).condition(points, rows, 0.2)
    assert posterior.log_likelihood() == pytest.approx(expected)


def test_points_that_are_changed_in_place_are_mapped_afresh():
    points, rows = draw(5, 1)
    posterior, targets = FIELD.condition(points, rows[0]), points + 1
    before = posterior.mean(targets)
    targets[:] = targets[::-1].copy()
    np.testing.assert_allclose(posterior.mean(targets), before[::-1])
