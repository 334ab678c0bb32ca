"""The few loggers whose places permanent sensors should take, and the error that they leave."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from wsnsim._core.arrays import Bools, Floats, Ints, rms
from wsnsim._core.units import SCALES
from wsnsim.estimation.cross_validation import thin_rows
from wsnsim.estimation.empirical import LEAST_ROWS, MOST_ROWS, MOST_SENSORS, learn_moments
from wsnsim.field.kriging import Kriging
from wsnsim.field.model import FieldModel
from wsnsim.io.logs.log import Log
from wsnsim.placement.constraints import Layout
from wsnsim.placement.objectives.kriging_variance import KrigingVariance
from wsnsim.placement.objectives.objective import Targets

_ENOUGH = 0.5
"""Kelvins. Sensors are added until their RMS error is as small as a logger's own may be."""
_MOST_KEPT = 10
_NEAR_THE_BEST = 1.1
"""If no number of sensors is enough, the fewest stay whose error is within this of the least."""


def choose_permanent(
    kriging: Kriging, log: Log, spots: Sequence[int], is_sound: Bools, shrinkage: float
) -> tuple[pd.DataFrame, bool]:
    """Keep the sensors at the `spots`, and add the sound ones that say most about the rest.

    Each row has the errors at the dropped sensors if it were the last one kept. Also return whether
    the places were learnt on the first half of the log, and the errors measured on the second.
    """
    points, model = kriging.points, kriging.model.parametric
    rows, kept = log.rows_as_read(MOST_ROWS), list(spots)
    most, enough = min(_MOST_KEPT, len(points) // 4), _ENOUGH * SCALES[log.unit].per_kelvin
    # On matrices this small, more threads only get in each other's way.
    with threadpool_limits(1):
        history = thin_rows(rows[: len(rows) // 2])
        if is_split := len(history) >= LEAST_ROWS and len(points) <= MOST_SENSORS:
            model = learn_moments(model, points, history).shrink(shrinkage)
            rows = rows[len(rows) // 2 :]
        errors = [_errors(model, points, rows, kept[: k + 1]) for k in range(len(kept))]
        options = np.setdiff1d(np.flatnonzero(is_sound & (model.variance(points) > 0)), kept)
        while len(kept) < most and len(options) and errors[-1][0] > enough:
            kept.append(options[_expected_errors(model, points, kept, options).argmin()])
            options = options[options != kept[-1]]
            errors.append(_errors(model, points, rows, kept))
    table = pd.DataFrame(errors, columns=["rmse", "largest_error"])
    table["id"] = pd.Categorical.from_codes(kept, log.ids)
    if (best := table.rmse[len(spots) - 1 :].min()) > enough:
        is_near = (table.rmse <= _NEAR_THE_BEST * best) & (table.index >= len(spots) - 1)
        table = table[: is_near.argmax() + 1]
    return table, is_split


def _expected_errors(model: FieldModel, points: Floats, kept: list[int], options: Ints) -> Floats:
    """Return the planner's score at all the sensors' places, with each of `options` kept too."""
    objective = KrigingVariance(model, Targets.at(points), noise=0.0)
    surrogate = objective.surrogates(Layout.of(points[:0]), _MOST_KEPT)[0]
    return surrogate.posterior(points[kept]).score_additions(points[options])


def _errors(
    model: FieldModel, points: Floats, rows: Floats, kept: list[int]
) -> tuple[float, float]:
    """Return the RMS and the largest error in kriging the other sensors' readings from `kept`."""
    rows = rows[~np.isnan(rows[:, kept]).all(axis=1)]
    dropped = np.delete(rows, kept, axis=1)
    if np.isnan(dropped).all():
        return np.nan, np.nan
    errors = model.condition(points[kept], rows[:, kept]).mean(np.delete(points, kept, 0)) - dropped
    return float(rms(errors)), float(np.nanmax(np.abs(errors)))
