"""A node's own loss and its stochastic gradient, which all gradient protocols share."""

import math
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.settings import LARGEST, Real, or_else, setting
from wsnsim.engine.interface import (
    NetworkInfo,
    Node,
    Protocol,
    Sensor,
    borrowing,
    kernel,
)
from wsnsim.protocols.gradient.noise_estimator import predict_row, start_noise_estimator

Start = Annotated[
    Literal["random", "first-reading"] | Real, or_else('use "random", "first-reading" or a number')
]


class GradientDescent(Protocol):
    """A node with an estimate, a weight, and the loss ½ (y − X w)ᵀ Ω⁻¹ (y − X w), equation (5)."""

    class Settings(Protocol.Settings):
        step: float | None = setting(
            "Step size",
            "The step Γ of each update.",
            unset="a safe one",
            example=0.01,
            common=True,
            gt=0,
            le=LARGEST,
        )
        start: Start = setting(
            "Starting map",
            'What every node\'s estimate starts from. `"random"` is one map for all, uniform '
            "within `field.limits`, or else the mean ± 3 sd, or without a map ±1. "
            '`"first-reading"` is the least-squares fit to a reading at time 0, which for a '
            "thermometer is a flat map.",
            "random",
            unset="random, or first-reading with thermometers",
        )
        covariance: Literal["known", "estimated"] = setting(
            "Noise covariance", "Whether each node knows its noise, or learns it.", "known"
        )

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        sensor = node.sensor
        start = starting_estimate(sensor, node.facts.guess, settings.start)
        noise = start_noise_estimator(sensor, start) if settings.covariance == "estimated" else None
        variance, rows = sensor.variance if noise is None else noise.variance, len(sensor.rows())
        self.state = np.empty(len(start) + 2)
        """Laid out as a message is: the estimate, the index of its first value, and q_i."""
        self.state[:-2], self.state[-2] = start, 0
        self.state[-1] = 1 / (variance.sum() / len(variance) * rows)
        self._estimate = self.state[:-2]
        self._noise, self._room = noise, _scratch(rows, len(start))

    def step_arguments(self) -> tuple[Any, ...]:
        """Return the first arguments of `sgn_step`."""
        sensor, noise, loss = self.node.sensor, self._noise, _point_loss(self.node)
        precision = None  # a known one for each cell takes longer to fetch than to work out
        if noise or loss or sensor.design is not None:
            precision = 1 / (noise.variance if noise else sensor.variance)
        step = self.settings.step or LARGEST
        return self._room, self.state, precision, sensor.design, noise, loss, sensor, step

    @property
    def weight(self) -> float:  # type: ignore[override]
        return self.state.item(-1)

    def estimate(self) -> Floats:
        return self._estimate

    @classmethod
    def step_limit(cls, settings: Any, survey: NetworkInfo) -> float | None:
        if settings.covariance == "estimated":
            return None  # each node then shortens its own step as need be
        return 2 / max(cls.lipschitz_constants(settings, survey).max(), 1 / LARGEST)

    @classmethod
    def lipschitz_constants(cls, settings: Any, survey: NetworkInfo) -> Floats:
        """Return, by node, a bound L on the gradient's slope. A step under 2 / L is stable."""
        return survey.curvatures


@lru_cache(maxsize=8)
def _scratch(rows: int, terms: int) -> Floats:
    """Return room for a gradient and then a reading, which all nodes can share.

    It starts a line of the cache, so that fewer vectors straddle two.
    """
    room = np.empty(terms + rows + 7)
    return room[-room.ctypes.data % 64 // 8 :][: terms + rows]


def starting_estimate(sensor: Any, guess: Floats, start: str | float) -> Floats:
    """Return a node's estimate at time 0. Only "first-reading" needs the sensor."""
    if start == "random":
        return guess
    if start != "first-reading":
        return np.full(len(guess), float(start))
    reading = sensor.read()
    if sensor.interpolation is not None:
        return np.full(len(guess), guess.mean() if np.isnan(reading[0]) else reading[0])
    if sensor.design is None:
        return reading
    return np.linalg.lstsq(sensor.design[sensor.rows()], reading)[0]


@borrowing
def field_gradient(
    estimate: Floats, reading: Floats, precision: Any, sensor: Any, gradient: Floats
) -> None:
    """Set `gradient` to Ω⁻¹ (w − y), for a reading of every cell. By default Ω is the sensor's."""
    own, loading = sensor.std * sensor.std, sensor.loading
    for k in range(len(estimate)):
        weight = 1 / (own + loading[k] * loading[k]) if precision is None else precision[k]
        gradient[k] = weight * (estimate[k] - reading[k])


@kernel
def linear_gradient(
    estimate: Floats,
    reading: Floats,
    precision: Floats,
    design: Any,
    noise: Any,
    sensor: Sensor,
    gradient: Floats,
) -> None:
    """Set `gradient` to Xᵀ Ω⁻¹ (X w − y), for the sensor's last `reading`."""
    gradient[:] = 0.0
    for k, row in enumerate(sensor.rows()):
        # A known precision belongs to the row, and an estimated one to the place in the reading.
        residual = predict_row(design, row, estimate) - reading[k]
        weighted_residual = precision[row if noise is None else k] * residual
        for term in range(len(estimate)):
            gradient[term] += weighted_residual * design[row, term]


class PointLoss(NamedTuple):
    """The loss of a node with a thermometer: its one reading, and its share of the prior.

    It is (y − xᵀw)² / 2σ² + (w − mean)ᵀ Q (w − mean) / 2N, so that the losses of all N nodes add up
    to the posterior's. x has the interpolation weights `shares` at `cells`, and Q / N is
    scale × (shift I + L)² in a layer, times `between_layers`. An unknown mean, NaN, is taken to be
    that of w.
    """

    cells: Ints
    shares: Floats
    neighbours: Ints
    shift: float
    scale: float
    mean: float
    between_layers: Floats


def _point_loss(node: Node) -> PointLoss | None:
    gmrf, interpolation = node.facts.gmrf, node.sensor.interpolation
    if gmrf is None or interpolation is None:
        return None
    scale = gmrf.scale / len(node.facts.ids)
    prior = gmrf.neighbours, gmrf.shift, scale, gmrf.mean, gmrf.between_layers
    return PointLoss(interpolation.cells, interpolation.weights, *prior)


@kernel
def point_gradient(
    estimate: Floats, reading: float, precision: float, loss: Any, gradient: Floats
) -> None:
    """Set the `gradient` of the loss. With no reading, NaN, it is that of the prior alone."""
    total = 0.0
    for value in estimate:
        total += value
    mean = total / len(estimate) if math.isnan(loss.mean) else loss.mean
    by_layer = _apply_operator(_apply_operator(estimate, mean, 1.0, loss), 0.0, loss.scale, loss)
    _mix_layers(by_layer, loss.between_layers, gradient)
    if not math.isnan(reading):
        residual = -reading
        for k, cell in enumerate(loss.cells):
            residual += loss.shares[k] * estimate[cell]
        for k, cell in enumerate(loss.cells):
            gradient[cell] += precision * residual * loss.shares[k]


@borrowing
def _mix_layers(values: Floats, matrix: Floats, out: Floats) -> None:
    """Multiply each column of cells, one above another, by `matrix`."""
    out[:], size = 0.0, len(values) // len(matrix)
    for layer in range(len(matrix)):
        for other in range(len(matrix)):
            for cell in range(size):
                out[layer * size + cell] += matrix[layer, other] * values[other * size + cell]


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
