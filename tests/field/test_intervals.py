"""Intervals, against readings that were held out of made-up fields."""

import numpy as np
import pytest
from pilots import draw

from wsnsim.field.intervals import deviation, deviation_factor
from wsnsim.field.kriging import FilterError, Kriging, Posterior
from wsnsim.field.model import FieldModel
from wsnsim.results.runs.intervals import HALF_WIDTH

MODEL = FieldModel(mean=20.0, sd=2.0, correlation_length=25.0, nugget=0.09)


@pytest.mark.parametrize("wildness", [0.4, 1.0, 3.0])
def test_the_interval_holds_however_wild_the_hour(wildness):
    points, rows = draw(60, 400)
    rows *= wildness
    rows[:, :40][np.random.default_rng(0).random((400, 40)) < 0.1] = np.nan
    posterior = MODEL.condition(points[:40], rows[:, :40])
    scores = (rows[:, 40:] - posterior.mean(points[40:])) / deviation(posterior, points[40:])
    # These errors are normal, so tails that are taken for heavy leave a little to spare.
    assert 0.94 < np.mean(np.abs(scores) < HALF_WIDTH) < 0.985
    assert 0.8 < scores.std() < 1.05


def test_the_scale_of_two_sensors_is_that_worked_by_hand():
    apart = np.array([[0.0, 0.0], [1e4, 0.0]])
    model = FieldModel(mean=0.0, sd=1.0, correlation_length=1.0)
    # Each misses the other by 4, where the model expects √2. The mean |t| is 0.7351.
    expected = (3 + 2 * 4 / np.sqrt(2) / 0.735105) / (3 + 2)
    scales = deviation_factor(model.condition(apart, [[0, 4], [0, np.nan], [np.nan, np.nan]]))
    np.testing.assert_allclose(scales, [expected, 1, 1], rtol=1e-5)


def test_values_that_a_filter_filled_in_say_nothing_of_the_weather():
    points, rows = draw(30, 300)
    kriging, heard, silent = Kriging(MODEL, points), np.arange(8), np.arange(8, 30)
    few = MODEL.condition(points[heard], 2 * rows[:, heard])
    filled = np.hstack([few.values, few.mean(points[silent])])
    error = FilterError(silent, np.linalg.inv(kriging.precision[np.ix_(silent, silent)]))
    scales = deviation_factor(Posterior(kriging, filled, errors=[error] * len(rows)))
    # The eight have the scores that they have alone. Each counts by the share that it still has.
    errors, variances = few.leave_one_out()
    shares = 1 / variances / kriging.precision.diagonal()[heard]
    total = (shares * np.abs(errors) / np.sqrt(variances)).sum(axis=1) / 0.735105
    np.testing.assert_allclose(scales, (3 + total) / (3 + shares.sum(axis=1)), rtol=1e-4)
    assert deviation_factor(kriging.condition(filled)).mean() < 0.5 * scales.mean()
