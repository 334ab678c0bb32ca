"""Priors and kriging, against dense algebra."""

import numpy as np
import pytest
from oracles.kriging import krige, matern
from pilots import draw

from wsnsim.estimation import kriging, loo
from wsnsim.estimation.kriging import Kriging, Mapper
from wsnsim.field.model import EmpiricalCovariance, Matern

FIELD = Matern(20.0, 2.0, 25.0, 0.09)


def learnt(places, nuggets=0.02):
    random = np.random.default_rng(1)
    root = random.normal(size=(len(places), 4))
    return EmpiricalCovariance(
        FIELD, places, random.normal(20, 3, len(places)), root @ root.T, nuggets
    )


def test_the_covariance_is_the_bessel_functions():
    line = np.column_stack([np.append(0, np.geomspace(1e-9, 1e3, 5000)), np.zeros(5001)])
    expected = matern(line, line[:1], 2, 25)
    np.testing.assert_allclose(FIELD.covariance(line, line[:1]), expected, rtol=0, atol=4e-11)


def test_two_readings_at_one_spot():
    spot = np.zeros((2, 2))
    both = Kriging(Matern(0, 1, 5, known_level=True), spot, 1.0)
    assert Mapper(both, spot[:1])(both.fit(np.array([1.0, 3.0]))) == pytest.approx(4 / 3)
    assert both.deviation(np.ones(2, bool), spot[:1]) ** 2 == pytest.approx(1 / 3)
    exact = Kriging(Matern(0, 1, 5), spot)
    assert Mapper(exact, spot[:1])(exact.fit(np.array([1.0, 3.0]))) == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize("in_pieces", [False, True])
@pytest.mark.parametrize("is_learnt", [False, True])
def test_kriging_is_the_bordered_system(is_learnt, in_pieces, monkeypatch):
    if in_pieces:
        monkeypatch.setattr(kriging, "_VALUES_AT_ONCE", 700)
        monkeypatch.setattr(kriging, "_VALUES_KEPT", 10)
    points, rows = draw(12, 5)
    rows[1, :4] = rows[3, 1:] = rows[4] = np.nan
    targets = np.vstack([draw(20, 1, seed=3)[0], points[:3]])
    prior, noise = learnt(points[:8]) if is_learnt else FIELD, np.linspace(0.1, 0.5, 12)
    fitted = Kriging(prior, points, noise)
    estimates = Mapper(fitted, targets)(fitted.fit(rows))
    deviations = fitted.deviation(~np.isnan(rows), targets)
    for row, estimate, deviation in zip(rows[:4], estimates, deviations, strict=False):
        read = ~np.isnan(row)
        at = points[read]
        mean, variance = krige(
            prior.covariance(at, at) + np.diag(noise[read] + prior.nugget_at(at)),
            prior.covariance(at, targets),
            prior.variance(targets),
            row[read] - prior.mean(at),
        )
        np.testing.assert_allclose(estimate, mean + prior.mean(targets))
        np.testing.assert_allclose(deviation**2, variance)
        np.testing.assert_allclose(fitted.deviation(read, targets), deviation)
    np.testing.assert_allclose(estimates[4], prior.mean(targets))
    np.testing.assert_allclose(deviations[4] ** 2, prior.variance(targets))


def test_a_learnt_prior_keeps_what_was_learnt_and_is_a_covariance():
    places = draw(9, 1)[0]
    prior = learnt(places, np.arange(9.0))
    np.testing.assert_allclose(prior.covariance(places + 0.004, places), prior.among)
    np.testing.assert_allclose(prior.mean(places), prior.means)
    points = np.vstack([places, places + 0.02, draw(40, 1, seed=2)[0], [[1e4, 0]]])
    whole = prior.covariance(points, points)
    np.testing.assert_allclose(whole, whole.T, atol=1e-12)
    np.testing.assert_allclose(prior.covariance(points[:15], points), whole[:15], atol=1e-12)
    np.testing.assert_allclose(prior.variance(points), whole.diagonal())
    assert np.linalg.eigvalsh(whole)[0] > -1e-10
    assert prior.nugget_at(points)[:10].tolist() == [*range(9), 0.09]
    assert (prior.mean(points)[-1], whole[-1, -1]) == pytest.approx((20, 4))


def test_learning_just_the_matern_changes_nothing_between_places():
    places, points = draw(9, 1)[0], draw(20, 1, seed=2)[0]
    among = matern(places, places, 2, 25) + 0.09 * np.eye(9)
    prior = EmpiricalCovariance(FIELD, places, np.full(9, 20.0), among, 0.0)
    everywhere = np.vstack([points, places])
    np.testing.assert_allclose(
        prior.covariance(points, everywhere), matern(points, everywhere, 2, 25), atol=1e-9
    )


def test_the_closed_forms_are_kriging_each_reading_and_gap_in_turn():
    points, rows = draw(9, 12)
    rows[np.random.default_rng(0).random(rows.shape) < 0.3] = np.nan
    covariance = matern(points, points, 2, 25) + 0.09 * np.eye(9)
    precision = loo.contrast_precision(covariance)
    errors, variances = loo.leave_one_out(precision, rows)
    filled, doubt = loo.fill_gaps(precision, rows)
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
    np.testing.assert_allclose(doubt.diagonal(), gap_variances)
