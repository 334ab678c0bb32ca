"""Estimators of a field, and fitting field models to readings."""

import numpy as np

from wsnsim._core.dynamics import Component
from wsnsim._jit.compiled import awaits_caching
from wsnsim.estimation.estimator import Estimator
from wsnsim.estimation.kalman.filter import KalmanFilter
from wsnsim.estimation.kalman.state_space import StateSpace
from wsnsim.estimation.snapshot_kriging import SnapshotKriging
from wsnsim.field.kriging import Kriging
from wsnsim.field.model import FieldModel


def new_estimator(kriging: Kriging) -> Estimator:
    """Return the estimator that maps, protocols and the planner use for these sensors."""
    return KalmanFilter(StateSpace(kriging)) if _needs_filter(kriging) else SnapshotKriging(kriging)


def _needs_filter(kriging: Kriging) -> bool:
    model = kriging.model
    moves = any(each.time or each.period for each in model.dynamics)
    # Of a field that stands still, an exact reading says all that the earlier ones did.
    return moves or bool(model.dynamics and (model.sources or kriging.noise.any()))


def will_compile_filter(kriging: Kriging) -> bool:
    """Return whether these sensors' estimator is the filter, and that was never compiled."""
    return _needs_filter(kriging) and awaits_caching(KalmanFilter.__module__)


def compile_filter() -> None:
    """Put the filter's kernels in the cache, by filtering one reading."""
    dynamics = (Component(time=60.0, field=1.0),)
    model = FieldModel(mean=0.0, sd=1.0, correlation_length=1.0, nugget=0.1, dynamics=dynamics)
    estimator = new_estimator(Kriging(model, np.eye(2)))
    estimator.update(0.0, 0, 1.0)
    estimator.posterior(2.0)
