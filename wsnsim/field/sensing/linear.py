"""Sensing by any linear model, with fresh readings or a fixed data set, whole or in batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats, Ints, frozen
from wsnsim._core.streams import Purpose, stream
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.field.sensing.base import ObservationModel, sums_by
from wsnsim.field.sensing.linear_model import LinearModel
from wsnsim.field.sensing.sensor import Sensor, new_noise, new_sensor


@dataclass(frozen=True)
class LinearSensing:
    """With a `batch`, a reading is that many of the node's rows, and Ω_i and q_i are a batch's."""

    model: LinearModel
    noise: Floats
    batch: int | None
    common_period: float

    def sensors(self, truth: FieldInterpolator, clock: Ints, seed: int) -> Iterator[Sensor]:
        model = self.model
        noise = new_noise(truth, clock, seed, self.common_period, int(model.counts.max()))
        fixed = model.responses is not None
        signals = model.design @ truth.before if model.responses is None else model.responses
        parts = zip(*map(model.split, (model.design, signals, model.loading)), strict=True)
        for node, (design, signal, loading) in enumerate(parts):
            size = min(self.batch or len(signal), len(signal))
            sensor = new_sensor(noise, node, signal, self.noise[node], loading, fixed, size)
            sensor.design = frozen(design)
            yield sensor

    def weights_and_curvatures(self) -> tuple[Floats, Floats]:
        rows = next(self.blocks())
        variance = rows.variance + rows.loading[:, 0] ** 2
        curvatures = []
        for whitened in self.model.split(rows.design / np.sqrt(variance)[:, None]):
            heaviest_batch = np.sort((whitened**2).sum(axis=1))[::-1][: self.batch].sum()
            curvatures.append(min(np.linalg.norm(whitened, 2) ** 2, heaviest_batch))
        return 1 / sums_by(rows.node, rows.sampling_rate * variance), np.array(curvatures)

    def blocks(self) -> Iterator[ObservationModel]:
        model, counts = self.model, self.model.counts
        node = np.repeat(np.arange(len(counts)), counts)
        noise_index = np.arange(len(node)) - (np.cumsum(counts) - counts)[node]
        sampling_rate = np.minimum(1, (self.batch or counts) / counts)[node]
        variance, loading = self.noise[node] ** 2, model.loading[:, None]
        yield ObservationModel(
            model.design, node, noise_index, variance, loading, sampling_rate, model.responses
        )


def draw_model(
    truth: Floats,
    rows: Ints,
    features: tuple[float, float],
    noise: Floats,
    common_norms: Floats,
    fixed: bool,
    seed: int,
) -> LinearModel:
    """Draw the random linear model of the paper's section 4.3.

    Each node's X is from N(mean, sd) = `features`, and its Λ has the given Euclidean norm. Each
    node has its own stream, so a larger network holds the smaller one's nodes. If `fixed`, the
    responses are drawn too, once.
    """
    common = stream(seed, Purpose.FIXED_DATA).standard_normal(rows.max())
    designs, loadings, responses = [], [], []
    for node, count in enumerate(rows):
        random = stream(seed, Purpose.DESIGN, node)
        designs.append(random.normal(*features, (count, len(truth))))
        direction = 1 - random.random(count)
        loadings.append(common_norms[node] * direction / np.linalg.norm(direction))
        errors = noise[node] * random.standard_normal(count) + loadings[-1] * common[:count]
        responses.append(designs[-1] @ truth + errors)
    return LinearModel(
        designs, responses if fixed else None, truth=truth, noise=noise, common=loadings
    )
