"""The mean and the noise of each node's gradient, one block at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Floats
from wsnsim.field.sensing.base import ObservationModel


@dataclass(frozen=True)
class Gradients:
    """At an error e_i, node i's gradient is H_i e_i − drive_i − common_i ξ − noise of its own."""

    curvature: Floats
    """H_i, shape (nodes, terms, terms)."""
    own: Floats
    """The covariance of the noise that no other node has, a batch's included. Shaped as H."""
    common: Floats
    """Shape (nodes, terms, values of ξ)."""
    drive: Floats
    """Shape (nodes, terms). Zero, unless the data set is fixed."""


def blocks_of(
    model: Iterable[ObservationModel], truth: Floats, rest: Floats | None = None
) -> Iterator[Gradients]:
    """Yield the gradients of each block of a model in turn.

    The noise of a fixed data set's batches is that where the nodes' errors are `rest`, or zero.
    """
    for rows in model:
        for exposure in rows.exposure.T:
            yield _gradients(rows, exposure, truth, rest)


def _gradients(
    rows: ObservationModel, exposure: Floats, truth: Floats, rest: Floats | None
) -> Gradients:
    design, node, share = rows.design, rows.node, rows.share
    nodes, terms = node[-1] + 1, design.shape[1]
    gain = design / (rows.variance + exposure**2)[:, None]

    def by_node(weights: Floats, values: Floats) -> Floats:
        return sparse.csr_array((weights, (node, np.arange(len(node))))) @ values

    def outer(weights: Floats, left: Floats, right: Floats) -> Floats:
        return np.stack([by_node(weights * left[:, term], right) for term in range(terms)], axis=1)

    def sampling(values: Floats) -> Floats:
        """Return the covariance of Σ gain × value over a batch drawn without replacement."""
        counts = np.bincount(node)[node]
        forces = gain * values[:, None]
        forces -= by_node(1 / counts, forces)[node]
        return outer(share * (1 - share) * counts / np.maximum(counts - 1, 1), forces, forces)

    curvature = outer(share, gain, design)
    if rows.responses is not None:
        errors = rows.responses - design @ truth
        residuals = errors if rest is None else errors - (design * rest[node]).sum(axis=1)
        return Gradients(
            curvature,
            sampling(residuals),
            np.zeros((nodes, terms, 0)),
            by_node(share * errors, gain),
        )
    common = np.zeros((nodes, terms, rows.slot.max() + 1))
    common[node, :, rows.slot] = (share * exposure)[:, None] * gain
    own = outer(share * (rows.variance + (1 - share) * exposure**2), gain, gain)
    return Gradients(curvature, own, common, np.zeros((nodes, terms)))
