"""The errors of a learner that gets every node's data in each round: GLS, and SGD (21)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.settings import LARGEST
from wsnsim.field.sensing.base import ObservationModel
from wsnsim.theory.gls import gls, information


@dataclass(frozen=True)
class Centralised:
    """The problem in the eigenvectors of Xᵀ Ω⁻¹ X, where the coordinates are independent."""

    curvatures: Floats
    """The eigenvalues, shape (blocks, terms)."""
    vectors: Floats
    offset: Floats | None
    """For a fixed data set, the error of GLS in each coordinate. None for fresh readings."""

    @classmethod
    def of(cls, models: Iterable[ObservationModel], truth: Floats) -> "Centralised":
        """Diagonalise a model, given a few blocks at a time."""
        parts, fit = [], None
        for model in models:
            parts.append(information(model))
            if model.responses is not None:
                fit = gls(model, model.responses[:, None]).estimate
        curvatures, vectors = (np.concatenate(part) for part in zip(*parts, strict=True))
        return cls(
            curvatures, vectors, None if fit is None else _to_eigenbasis(vectors, fit - truth)
        )

    def stable_step(self, step: float | None) -> float:
        """Return `step`, or if that is None or would overshoot, the longest that does not."""
        step = step or LARGEST
        return step / max(1.0, step * float(self.curvatures.max()))

    def gls_error(self, rounds: Floats) -> Floats:
        """Return the RMS error of GLS on all readings of so many rounds. NaN if there is none."""
        if not self.curvatures.all():
            return np.full(len(rounds), np.nan)
        if self.offset is not None:
            return np.full(len(rounds), np.linalg.norm(self.offset))
        return np.sqrt((1 / self.curvatures).sum() / np.where(rounds > 0, rounds, np.nan))

    def sgd_error(self, start_error: Floats, step: float, rounds: Floats) -> Floats:
        """Return the RMS error of SGD after so many rounds, from an estimate `start_error` off."""
        start = _to_eigenbasis(self.vectors, start_error)
        moves = (self._after(start, step, count) for count in rounds)
        return np.sqrt([(mean**2 + variance).sum() for mean, variance in moves])

    def sgd_path(
        self, start_error: Floats, step: float, rounds: Floats, random: np.random.Generator
    ) -> Floats:
        """Return the errors of one run of SGD at rising `rounds`, each drawn exactly."""
        error, path = _to_eigenbasis(self.vectors, start_error), []
        for count in np.diff(rounds, prepend=0):
            mean, variance = self._after(error, step, count)
            error = mean + np.sqrt(variance) * random.standard_normal(mean.shape)
            path.append(np.einsum("bij,bj->bi", self.vectors, error).ravel())
        return np.array(path)

    def _after(self, error: Floats, step: float, rounds: float) -> tuple[Floats, Floats]:
        """Return the mean and variance of `error` some rounds on. The gradient's variance is H."""
        decay_rate = np.minimum(step * self.curvatures, 1.0)
        decay = (1 - decay_rate) ** rounds
        if self.offset is not None:
            return self.offset + decay * (error - self.offset), np.zeros_like(error)
        return decay * error, step * (1 - decay**2) / (2 - decay_rate)


def _to_eigenbasis(vectors: Floats, error: Floats) -> Floats:
    return np.einsum("bij,bi->bj", vectors, error.reshape(len(vectors), -1))
