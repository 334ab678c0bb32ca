"""Whole-field sensing: every node reads every cell, and far cells worse."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from wsnsim._core.arrays import Floats, Ints, frozen
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.field.sensing.base import ObservationModel
from wsnsim.field.sensing.sensor import Sensor, new_noise, new_sensor

_VALUES_AT_ONCE = 500_000


@dataclass(frozen=True)
class WholeFieldSensing:
    """The model X_i = I, with Λ_i = `common_gain` × the distance from node i to each cell."""

    positions: Floats
    centres: Floats
    noise: Floats
    common_gain: float
    common_period: float

    def sensors(self, truth: FieldInterpolator, clock: Ints, seed: int) -> Iterator[Sensor]:
        noise = new_noise(truth, clock, seed, self.common_period, len(self.centres))
        loadings, size = frozen(self._loading(self.centres)), len(self.centres)
        signal = frozen(truth.before)
        for node, std in enumerate(self.noise):
            yield new_sensor(noise, node, signal, std, loadings[node], fixed=False, size=size)

    def weights_and_curvatures(self) -> tuple[Floats, Floats]:
        trace, least = np.zeros(len(self.noise)), np.full(len(self.noise), np.inf)
        for rows in self.blocks():
            variance = rows.variance[:, None] + rows.loading**2
            trace += variance.sum(axis=1)
            least = np.minimum(least, variance.min(axis=1))
        return 1 / trace, 1 / least

    def blocks(self) -> Iterator[ObservationModel]:
        count = len(self.noise)
        ones, nodes, noise_index = np.ones(count), np.arange(count), np.zeros(count, np.int64)
        cells = max(1, _VALUES_AT_ONCE // count)
        for first in range(0, len(self.centres), cells):
            loading = self._loading(self.centres[first : first + cells])
            yield ObservationModel(ones[:, None], nodes, noise_index, self.noise**2, loading, ones)

    def _loading(self, centres: Floats) -> Floats:
        loading = cdist(self.positions, centres)
        loading *= self.common_gain
        return loading
