"""Sensing by any linear model, with fresh readings or a fixed data set, whole or in batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats, Ints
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

    def sensors(self, course: FieldInterpolator, clock: Ints, seed: int) -> Iterator[Sensor]:
        model = self.model
        noise = new_noise(course, clock, seed, self.common_period, int(model.counts.max()))
        fixed = model.responses is not None
        signals = model.design @ course.before if model.responses is None else model.responses
        parts = zip(*map(model.split, (model.design, signals, model.exposure)), strict=True)
        for node, (design, signal, exposure) in enumerate(parts):
            yield new_sensor(
                noise,
                node,
                signal,
                self.noise[node],
                exposure,
                design=design,
                fixed=fixed,
                batch=self.batch,
            )

    def weights_and_curvatures(self) -> tuple[Floats, Floats]:
        rows = next(self.rows())
        variance = rows.variance + rows.exposure[:, 0] ** 2
        curvatures = []
        for whitened in self.model.split(rows.design / np.sqrt(variance)[:, None]):
            heaviest_batch = np.sort((whitened**2).sum(axis=1))[::-1][: self.batch].sum()
            curvatures.append(min(np.linalg.norm(whitened, 2) ** 2, heaviest_batch))
        return 1 / sums_by(rows.node, rows.share * variance), np.array(curvatures)

    def rows(self) -> Iterator[ObservationModel]:
        model, counts = self.model, self.model.counts
        node = np.repeat(np.arange(len(counts)), counts)
        slot = np.arange(len(node)) - (np.cumsum(counts) - counts)[node]
        share = np.minimum(1, (self.batch or counts) / counts)[node]
        variance = self.noise[node] ** 2
        yield ObservationModel(
            model.design, node, slot, variance, model.exposure[:, None], share, model.responses
        )
