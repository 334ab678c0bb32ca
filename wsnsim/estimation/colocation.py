"""Sensors that share a place."""

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core.arrays import Floats, Ints
from wsnsim.geometry.distance import SAME_PLACE


def group_by_place(points: Floats) -> tuple[Ints, Ints]:
    """Return the first sensor at each distinct place, and each sensor's place."""
    tree, first = KDTree(points), np.full(len(points), -1)
    for sensor, point in enumerate(points):
        if first[sensor] < 0:
            near = np.array(tree.query_ball_point(point, SAME_PLACE))
            first[near[first[near] < 0]] = sensor
    return np.unique(first, return_inverse=True)


def one_per_place(points: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Return the places, and in each row the first reading that each of them has.

    Sensors at one place share its sun and draughts. Counted apart, they would hide the nugget from
    a fit, and flatter cross-validation by predicting each other.
    """
    first, place = group_by_place(points)
    merged = rows[:, first]
    for sensor in np.setdiff1d(np.arange(len(points)), first):
        column = merged[:, place[sensor]]
        np.copyto(column, rows[:, sensor], where=np.isnan(column))
    return points[first], merged
