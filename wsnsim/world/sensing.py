"""Whole-field sensing: every node reads every cell, and far cells worse."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from wsnsim.base.arrays import Floats, Ints
from wsnsim.base.clock import to_ticks
from wsnsim.base.streams import Purpose, stream_key
from wsnsim.world.sensor import Sensor, new_noise, new_sensor


@dataclass(frozen=True)
class WholeFieldSensing:
    """The model X_i = I, with Λ_i = `common_gain` × the distance from node i to each cell."""

    positions: Floats
    centres: Floats
    noise: Floats
    """σ_i, shape (nodes,)."""
    common_gain: float
    common_period: float

    def exposure(self, node: int) -> Floats:
        """Return the diagonal of Λ_i, shape (cells,)."""
        return self.common_gain * cdist(self.positions[node : node + 1], self.centres)[0]

    def weights_and_curvatures(self) -> tuple[Floats, Floats]:
        """Return each node's q_i = 1 / tr Ω_i, and the largest eigenvalue of its H_i = Ω_i⁻¹."""
        weights, curvatures = np.empty((2, len(self.positions)))
        for node, deviation in enumerate(self.noise):
            variance = deviation**2 + self.exposure(node) ** 2
            weights[node], curvatures[node] = 1 / variance.sum(), 1 / variance.min()
        return weights, curvatures

    def sensors(self, truth: Floats, clock: Ints, seed: int) -> Iterator[Sensor]:
        """Yield a sensor for each node, which reads `truth` at the time in `clock`."""
        keys = stream_key(seed, Purpose.OWN_NOISE), stream_key(seed, Purpose.COMMON_NOISE)
        noise = new_noise(clock, *keys, to_ticks(self.common_period), len(truth))
        for node, deviation in enumerate(self.noise):
            yield new_sensor(noise, node, truth, deviation, self.exposure(node))
