"""The loss of a node with a thermometer: its one reading, and its share of the prior.

It is (y − xᵀw)² / 2σ² + (w − mean)ᵀ Q (w − mean) / 2N, so that the losses of all N nodes add up
to the posterior's. An unknown mean is the one that makes the second term least: that of w.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim.engine.interface import Node, kernel


class PointLoss(NamedTuple):
    """x as its `cells` and `shares`, and Q / N as scale × (shift I + L)²."""

    cells: Ints
    shares: Floats
    neighbours: Ints
    shift: float
    scale: float
    mean: float


def share_of(node: Node) -> PointLoss:
    """Return the parts of a node's loss."""
    gmrf, stencil = node.facts.gmrf, node.sensor.stencil
    assert gmrf is not None and stencil is not None
    scale = gmrf.scale / len(node.facts.ids)
    return PointLoss(*stencil, gmrf.neighbours, gmrf.shift, scale, gmrf.mean)


@kernel
def point_gradient(estimate: Floats, reading: float, precision: float, point: Any) -> Floats:
    """Return the gradient of the loss. With no reading, NaN, it is that of the prior alone."""
    total = 0.0
    for value in estimate:
        total += value
    mean = total / len(estimate) if math.isnan(point.mean) else point.mean
    gradient = _smoothed(_smoothed(estimate, mean, 1.0, point), 0.0, point.scale, point)
    if not math.isnan(reading):
        residual = -reading
        for k, cell in enumerate(point.cells):
            residual += point.shares[k] * estimate[cell]
        for k, cell in enumerate(point.cells):
            gradient[cell] += precision * residual * point.shares[k]
    return gradient


@kernel
def _smoothed(values: Floats, mean: float, scale: float, point: Any) -> Floats:
    """Return scale × (shift I + L) (values − mean)."""
    out, neighbours = np.empty(len(values)), point.neighbours
    for cell in range(len(values)):
        laplacian = 4 * values[cell]
        for side in range(4):
            laplacian -= values[neighbours[cell, side]]
        out[cell] = scale * (point.shift * (values[cell] - mean) + laplacian)
    return out
