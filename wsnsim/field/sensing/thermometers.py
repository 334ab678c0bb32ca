"""Point sensing: each node reads the temperature where it stands."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Bools, Floats, Ints, frozen
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.time_text import DAY
from wsnsim.field.gmrf import GmrfPrecision
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.field.model import FieldModel
from wsnsim.field.sensing.sensor import Sensor, as_thermometer, new_noise, new_sensor
from wsnsim.geometry.interpolation import InterpolationWeights


@dataclass(frozen=True)
class Thermometers:
    """A reading is the truth at the node + bias + drift × time + σ ε, rounded to a resolution."""

    on_truth: InterpolationWeights
    on_map: InterpolationWeights
    """These differ where the truth is known only at the sensors."""
    senses: Bools
    """A node that does not reads NaN."""
    noise: Floats
    bias: Floats
    drift: Floats
    """In degrees a day."""
    resolution: float
    fixed: bool
    """Whether each sensor's noise is drawn just once."""
    prior: FieldModel
    gmrf: GmrfPrecision

    @property
    def own_variance(self) -> Floats:
        """The variance that a sensor's data sheet would give. Bias and drift are not known."""
        return self.noise**2 + self.resolution**2 / 12

    @property
    def variance(self) -> Floats:
        """What a node takes its variance to be. Exact sensors get a small one, all the same."""
        variance = self.own_variance + self.prior.nugget
        return np.where(variance > 1e-12 * self.prior.sd**2, variance, (self.prior.sd / 10) ** 2)

    def sensors(self, truth: FieldInterpolator, clock: Ints, seed: int) -> Iterator[Sensor]:
        noise = new_noise(truth, clock, seed, 1.0, 1)
        bias, drift = np.where(self.senses, self.bias, np.nan), self.drift / DAY / TICKS_PER_SECOND
        # A sensor reports σ² + Λ² as its variance, so Λ holds the nugget and the rounding.
        loading = np.sqrt(np.maximum(self.variance - self.noise**2, 0))[:, None]
        cells, weights = self.on_truth
        for node, std in enumerate(self.noise):
            sensor = new_sensor(noise, node, weights[node], std, loading[node], self.fixed, size=1)
            as_thermometer(sensor, cells[node], bias[node], drift[node], self.resolution)
            on_map = frozen(self.on_map.cells[node]), frozen(self.on_map.weights[node])
            sensor.interpolation = InterpolationWeights(*on_map)
            yield sensor

    def weights_and_curvatures(self) -> tuple[Floats, Floats]:
        own = self.senses * np.square(self.on_map.weights).sum(axis=1) / self.variance
        return 1 / self.variance, own + self.gmrf.curvature / len(own)
