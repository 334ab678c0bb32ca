"""Sensors that share a place."""

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core.arrays import Floats, Ints
from wsnsim.field.model import SAME_PLACE


def places_of(points: Floats) -> tuple[Ints, Ints]:
    """Return the first sensor at each distinct place, and each sensor's place."""
    tree, leader = KDTree(points), np.full(len(points), -1)
    for sensor, point in enumerate(points):
        if leader[sensor] < 0:
            near = np.array(tree.query_ball_point(point, SAME_PLACE))
            leader[near[leader[near] < 0]] = sensor
    first, place = np.unique(leader, return_inverse=True)
    return first, place


def one_per_place(points: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Return the places, and in each row the first reading that each of them has.

    Sensors at one place share its sun and draughts. Counted apart, they would hide the nugget from
    a fit, and give each other away in a score.
    """
    first, place = places_of(points)
    merged = rows[:, first]
    for sensor in np.setdiff1d(np.arange(len(points)), first):
        np.copyto(
            merged[:, place[sensor]], rows[:, sensor], where=np.isnan(merged[:, place[sensor]])
        )
    return points[first], merged
