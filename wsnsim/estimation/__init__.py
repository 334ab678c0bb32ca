"""Estimators of a field, and fitting field models to readings."""

from wsnsim.estimation.estimator import Estimator
from wsnsim.estimation.snapshot_kriging import SnapshotKriging
from wsnsim.field.kriging import Kriging


def new_estimator(kriging: Kriging) -> Estimator:
    """Return the estimator that maps, protocols and the planner use for these sensors."""
    return SnapshotKriging(kriging)
