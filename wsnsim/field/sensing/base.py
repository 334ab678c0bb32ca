"""What any kind of sensing offers: sensors for the engine, and its linear model for the theory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Floats, Ints
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.field.sensing.sensor import Sensor


@dataclass(frozen=True)
class ObservationModel:
    """The rows of all nodes' X, stacked, for some *blocks*: problems that share nothing.

    A general model is one block. Each cell of a field is a block, with a row for each node.
    """

    design: Floats
    """Shape (rows, terms), the same in each block."""
    node: Ints
    """The index of each row's node."""
    noise_index: Ints
    """Which value of the common noise ξ each row gets."""
    variance: Floats
    """σ², by row."""
    loading: Floats
    """Λ, shape (rows, blocks)."""
    sampling_rate: Floats
    """The probability that each row is in a reading: 1, unless readings are batches."""
    responses: Floats | None = None
    """y by row, for a fixed data set."""


def sums_by(group: Ints, values: Floats) -> Floats:
    """Add up the rows of `values` that have the same number in `group`."""
    members = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
    return (members @ values.reshape(len(group), -1)).reshape(-1, *values.shape[1:])


class Sensing(Protocol):
    """A way for nodes to observe the truth."""

    @property
    def noise(self) -> Floats:
        """σ_i, by node."""

    def sensors(self, truth: FieldInterpolator, clock: Ints, seed: int) -> Iterator[Sensor]:
        """Yield a sensor for each node, which reads the truth at the time in `clock`."""

    def weights_and_curvatures(self) -> tuple[Floats, Floats]:
        """Return each node's q_i = 1 / tr Ω_i, and the largest eigenvalue that its H_i can have."""


class Linear(Sensing, Protocol):
    """Sensing of a fixed truth that GLS and the exact moments can follow."""

    @property
    def common_period(self) -> float:
        """The seconds between draws of ξ."""

    def blocks(self) -> Iterator[ObservationModel]:
        """Yield the model a few blocks at a time, in the order of the values of an estimate."""
