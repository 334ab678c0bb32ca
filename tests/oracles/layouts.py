"""Slow and plain twins of what the placement package does."""

import functools
import itertools

import networkx as nx
import numpy as np
import shapely
from oracles.kriging import matern_weights
from scipy import interpolate
from scipy.spatial.distance import cdist

from wsnsim.geometry.site import Site

SD, LENGTH, NOISE = 3.0, 15.0, 0.09
SQUARE = Site(shapely.box(0, 0, 20, 20), 2.0)


def run_variances(sensors, noise=NOISE, offsets=0.0):
    """Return the mean square errors at the cells of SQUARE, where the truth is a lattice's.

    Kriging knows of the `noise`, but not of the `offsets`. Both are variances.
    """
    cells, count = SQUARE.centres, len(sensors)
    weights = matern_weights(sensors, cells, SD, LENGTH, noise)[0].T
    each_cell = np.eye(100).reshape(10, 10, 100)
    read = interpolate.interpn((SQUARE.y, SQUARE.x), each_cell, sensors[:, ::-1].clip(1, 19))
    missed = np.eye(100) - weights @ read
    return np.diag(missed @ _lattice() @ missed.T) + weights**2 @ np.full(count, noise + offsets)


@functools.cache
def _lattice():
    """Return the covariance of SQUARE's cells, from the dense precision of a far wider lattice."""
    laplacian = nx.laplacian_matrix(nx.grid_2d_graph(44, 44)).toarray()
    root = np.linalg.inv(8 * (SQUARE.cell / LENGTH) ** 2 * np.eye(44**2) + laplacian)
    root = root[np.arange(44**2).reshape(44, 44)[17:27, 17:27].ravel()]
    return SD**2 * root @ root.T / (root[55] @ root[55])


def variances(sensors, cells, known=False, noise=NOISE):
    """Return the posterior variances, from ordinary kriging's bordered system unless `known`."""
    return matern_weights(sensors, cells, SD, LENGTH, noise, known)[1]


def score(sensors, cells, objective="mean", known=False):
    variance = variances(sensors, cells, known)
    return np.sqrt(variance.max() if objective == "worst" else variance.mean())


def sound(points, reach, robust=False, base=None):
    """Say whether the nodes are connected, and if `robust`, without each but the base in turn."""
    network = nx.from_numpy_array(cdist(points, points) <= reach * (1 + 1e-9))
    lost = [None, *(node for node in network if robust and node != base and len(points) > 1)]
    return all(nx.is_connected(network.subgraph(set(network) - {node})) for node in lost)


def brute_force(places, count, cells, reach, *, robust=False, spacing=0.0, relays=0, **scoring):
    """Return the least score of `count` sensors on `places`, or None if no choice will do."""
    apart = cdist(places, places) + spacing * np.eye(len(places)) >= spacing
    choices = [list(choice) for choice in itertools.combinations(range(len(places)), count)]
    scores = [score(places[choice], cells, **scoring) for choice in choices]
    for index in np.argsort(scores):
        spare = set(range(len(places))) - set(choices[index])
        for number in range(relays + 1):
            for helpers in itertools.combinations(spare, number):
                nodes = [*choices[index], *helpers]
                if apart[np.ix_(nodes, nodes)].all() and sound(places[nodes], reach, robust):
                    return scores[index]
    return None
