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


def point_loss(node: Node) -> PointLoss:
    """Return the parts of a node's loss."""
    gmrf, interpolation = node.facts.gmrf, node.sensor.interpolation
    assert gmrf is not None and interpolation is not None
    scale = gmrf.scale / len(node.facts.ids)
    return PointLoss(*interpolation, gmrf.neighbours, gmrf.shift, scale, gmrf.mean)


@kernel
def point_gradient(estimate: Floats, reading: float, precision: float, loss: Any) -> Floats:
    """Return the gradient of the loss. With no reading, NaN, it is that of the prior alone."""
    total = 0.0
    for value in estimate:
        total += value
    mean = total / len(estimate) if math.isnan(loss.mean) else loss.mean
    gradient = _apply_operator(_apply_operator(estimate, mean, 1.0, loss), 0.0, loss.scale, loss)
    if not math.isnan(reading):
        residual = -reading
        for k, cell in enumerate(loss.cells):
            residual += loss.shares[k] * estimate[cell]
        for k, cell in enumerate(loss.cells):
            gradient[cell] += precision * residual * loss.shares[k]
    return gradient


@kernel
def _apply_operator(values: Floats, mean: float, scale: float, loss: Any) -> Floats:
    """Return scale × (shift I + L) (values − mean)."""
    out, neighbours = np.empty(len(values)), loss.neighbours
    for cell in range(len(values)):
        laplacian = 4 * values[cell]
        for side in range(4):
            laplacian -= values[neighbours[cell, side]]
        out[cell] = scale * (loss.shift * (values[cell] - mean) + laplacian)
    return out
