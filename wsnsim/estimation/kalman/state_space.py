"""The field at the sensors as a linear state-space model in continuous time, and its Kalman step.

The state x holds each component at each sensor, and each source's strength. It is stationary with
the covariance Σ, and moves as E[x(t + δ) | x(t)] = A(δ) x(t). A belief keeps D = Σ − P, the part of
Σ that readings explain, which moves as A D Aᵀ with no process noise to work out.

A step takes in a batch of readings, each at its own time, exactly and in a few matrix products.
The batches may therefore be cut anywhere. A reading costs about states² multiplications.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.linalg import blas

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.dynamics import Component
from wsnsim._jit.borrowing import borrowing
from wsnsim._jit.compiled import kernel
from wsnsim.field.kriging import FilterError, Kriging, KrigingSystem, Posterior

_UNKNOWN_LEVEL = 1e4
"""The variance of a level that is not known, as a multiple of the field's."""
_LEAST_NOISE = 1e-12
"""As a share of a reading's prior variance. Below it, Σ − D would be lost in rounding."""
_SLOT_CHANGE, _SLOT_LEVEL_CHANGE = 0.02, 0.001
"""The semivariance over a slot: as a share of a sensor's kriging variance, and of the level's."""
_SLOTS = 2.0 ** np.arange(-20, 50)
"""Powers of two, so that the start of a slot is never in doubt by rounding."""
TIME, NODE, ANOMALY, NOISE, SOURCES = range(5)
"""The columns of a table of readings, whose rows are in the order of their times.

The noise is a variance. From `SOURCES` on, there is each source's heat for a strength of 1.
"""


class Belief(NamedTuple):
    """The distribution of the state at a time. Its arrays are never changed."""

    time: float
    mean: Floats
    explained: Floats


class Rows(NamedTuple):
    """A sparse matrix G on the state: the columns and the values of each row's entries."""

    columns: Ints
    values: Floats


class Innovation(NamedTuple):
    """What a step learnt. With L from `system`, the residuals and the covariance are times L⁻¹."""

    rows: Rows
    """From the state before the step to the expected readings."""
    system: KrigingSystem
    residuals: Floats
    covariance: Floats
    """Between the residuals and the state after the step."""


class Blocks(NamedTuple):
    """The runs of the state that move as one: a component at all sensors, or a single number.

    One of order 2 is followed by as many states again, for its rate or its other phase.
    """

    starts: Ints
    widths: Ints
    orders: Ints
    decays: Floats
    frequencies: Floats


def count_states(dynamics: Sequence[Component], sensors: int, sources: int) -> int:
    """Return the size of the state, with one for an unknown level."""
    return sum(each.order * _width(each, sensors) for each in dynamics) + sources + 1


def _width(component: Component, sensors: int) -> int:
    return sensors if component.field or component.local else 1


def _choose_slot(kriging: Kriging) -> float:
    model, everyone = kriging.model, np.ones(len(kriging.points), bool)
    precisions = (kriging.noiseless.system(everyone).inverse_root ** 2).sum(axis=0)
    local, change = model.sd**2 * np.median(precisions), np.zeros(len(_SLOTS))
    for each in model.dynamics:
        rate = (each.field + each.local * local) / _SLOT_CHANGE
        change += (1 - each.correlation(_SLOTS)) * (rate + bool(each.level) / _SLOT_LEVEL_CHANGE)
    longer = np.flatnonzero(change > 1)
    return float(_SLOTS[max(longer[0] - 1, 0)]) if len(longer) else math.inf


class StateSpace:
    """The model of the sensors of `kriging` under its dynamics. Filters share it."""

    def __init__(self, kriging: Kriging) -> None:
        model, dynamics, count = kriging.model, kriging.model.dynamics, len(kriging.points)
        self.kriging, self.sources = kriging, model.sources
        spatial = kriging.noiseless.covariance
        self.typical_variance = float(spatial.diagonal().mean())
        self._output = kriging.noiseless
        if model.known_mean and any(each.period and not each.time for each in dynamics):
            # A cycle is the same everywhere, and simple kriging would keep it near the sensors.
            self._output = Kriging(replace(model, known_mean=False), kriging.points)
        level = 0.0 if model.known_mean else _UNKNOWN_LEVEL * self.typical_variance
        self.components = [*dynamics, *[Component()] * (1 + len(self.sources))]
        covariances = [
            each.field * spatial + model.sd**2 * (each.local * np.eye(count) + each.level)
            if each.field or each.local
            else [[model.sd**2 * each.level]]
            for each in dynamics
        ] + [[[level]], *([[source.variance]] for source in self.sources)]
        orders = np.array([each.order for each in self.components])
        widths = np.array([_width(each, count) for each in self.components])
        rates = np.array([(each.decay, each.frequency) for each in self.components]).T.copy()
        self.blocks = Blocks(np.cumsum(orders * widths) - orders * widths, widths, orders, *rates)
        repeated = [each for k, each in enumerate(covariances) for _ in range(orders[k])]
        self.covariance = np.ascontiguousarray(linalg.block_diag(*repeated))
        """Σ."""
        self.variances = np.array([np.diagonal(each).mean() for each in covariances])
        """Of each block, at a typical sensor."""
        self._first_source = len(dynamics) + 1
        self._shapes = model.source_shapes(kriging.points)
        self._noise = kriging.noise + _LEAST_NOISE * (self.variances.sum() + self.typical_variance)
        self.batch = max(count, 64)
        """Readings in a step. More cost their cube, and fewer leave the time to Python."""
        self._outputs = self._output_rows()
        self.slot = _choose_slot(kriging)
        """The seconds in which the field changes so little that readings may be averaged."""
        self.slot_semivariance = float(self.semivariance(min(self.slot, _SLOTS[-1])))

    def semivariance(self, seconds: ArrayLike) -> Floats:
        """Return half the expected squared change at a typical sensor in so many seconds."""
        changes = [1 - each.correlation(seconds) for each in self.components]
        return self.variances @ np.array(changes)

    def tabulate(self, times: Floats, nodes: Ints, values: Floats) -> Floats:
        """Return readings as a table."""
        table = np.empty((len(times), SOURCES + len(self.sources)))
        table[:, TIME], table[:, NODE], table[:, NOISE] = times, nodes, self._noise[nodes]
        table[:, ANOMALY] = values - self.kriging.trend[nodes]
        for k, source in enumerate(self.sources):
            table[:, SOURCES + k] = self._shapes[k, nodes] * source.is_on(times)
        return table

    def prior(self, time: float) -> Belief:
        """Return the belief before any reading."""
        return Belief(time, np.zeros(len(self.covariance)), np.zeros_like(self.covariance))

    def step(self, belief: Belief, table: Floats, time: float) -> tuple[Belief, Innovation]:
        """Return the belief at `time`, given a `table` of readings between the two times."""
        mean, explained, columns, values, among, joint = _predict(
            self.blocks, self.covariance, *belief, table, time
        )
        system = KrigingSystem.factorise(among.T, known_mean=True)
        if len(table):
            joint = blas.dtrsm(1.0, system.root, joint.T, 1, 1, 1, overwrite_b=True).T
        covariance, residuals = joint[:, :-1], joint[:, -1]
        mean += residuals @ covariance
        explained += covariance.T @ covariance
        innovation = Innovation(Rows(columns, values), system, residuals, covariance)
        return Belief(time, mean, explained), innovation

    def advance(self, belief: Belief, table: Floats, time: float) -> Belief:
        """Take as many steps as the `table` needs."""
        steps = max(1, round(len(table) / self.batch))
        for k in range(1, steps + 1):
            some = table[len(table) * (k - 1) // steps : len(table) * k // steps]
            belief = self.step(belief, some, time if k == steps else some[-1, TIME])[0]
        return belief

    def outputs(self, time: float) -> Rows:
        """Return the rows that give each sensor's anomaly, and then each source's heat."""
        values = self._outputs.values.copy()
        for row, source in enumerate(self.sources, len(self._noise)):
            values[row, 0] = source.is_on(np.array([time]))[0]
        return self._outputs._replace(values=values)

    @staticmethod
    def read(rows: Rows, state: Floats) -> Floats:
        """Return G x."""
        return (rows.values * state[rows.columns]).sum(axis=1)

    def error_covariances(self, rows: Rows, belief: Belief) -> tuple[Floats, Floats]:
        """Return G P and G P Gᵀ."""
        with_state = times_matrix(rows, self.covariance) - times_matrix(rows, belief.explained)
        return with_state, times_matrix(rows, with_state.T.copy())

    def to_posterior(self, outputs: Floats, error: FilterError | None, heard: Bools) -> Posterior:
        """Return the field that is kriged from the `outputs`, of the sensors that were `heard`."""
        values = np.where(heard, outputs[: len(heard)] + self.kriging.trend, np.nan)
        return Posterior(self._output, values, outputs[len(heard) :], [error])

    def _output_rows(self) -> Rows:
        count, first, blocks = len(self._noise), self._first_source, self.blocks
        columns = np.empty((count + len(self.sources), first), np.int64)
        columns[:count] = blocks.starts[:first] + np.arange(count)[:, None] % blocks.widths[:first]
        columns[count:] = blocks.starts[first:, None]
        values = np.zeros(columns.shape)
        values[:count] = 1
        return Rows(columns, values)


@borrowing
def _transition(blocks: Blocks, block: int, seconds: float) -> tuple[float, float, float]:
    """Return a, b and c of a block's A = [[a, b], [−b, c]]. Order 1 has a alone."""
    decay, turn = blocks.decays[block] * seconds, blocks.frequencies[block] * seconds
    memory = math.exp(-decay)
    if blocks.orders[block] == 1:
        return memory, 0.0, 0.0
    if blocks.frequencies[block]:
        return memory * math.cos(turn), memory * math.sin(turn), memory * math.cos(turn)
    return memory * (1 + decay), memory * decay, memory * (1 - decay)


@borrowing
def _mix(first: Floats, second: Floats, a: float, b: float, c: float) -> None:
    for k in range(len(first)):
        first[k], second[k] = a * first[k] + b * second[k], c * second[k] - b * first[k]


@borrowing
def _scale(vector: Floats, factor: float) -> None:
    for k in range(len(vector)):
        vector[k] *= factor


@borrowing
def _add(total: Floats, factor: float, vector: Floats) -> None:
    for k in range(len(vector)):
        total[k] += factor * vector[k]


@borrowing
def move_rows(blocks: Blocks, matrix: Floats, seconds: float, sign: float) -> None:
    """Multiply each row of `matrix`, as a state, by A, or with a `sign` of −1 by Aᵀ."""
    for block in range(len(blocks.starts)):
        a, b, c = _transition(blocks, block, seconds)
        start, width = blocks.starts[block], blocks.widths[block]
        for row in range(len(matrix)):
            first = matrix[row, start : start + width]
            if blocks.orders[block] == 1:
                _scale(first, a)
            else:
                _mix(first, matrix[row, start + width : start + 2 * width], a, sign * b, c)


@borrowing
def move_covariance(blocks: Blocks, matrix: Floats, seconds: float, sign: float) -> None:
    """Replace M by A M Aᵀ, or with a `sign` of −1 by Aᵀ M A."""
    move_rows(blocks, matrix, seconds, sign)
    for block in range(len(blocks.starts)):
        a, b, c = _transition(blocks, block, seconds)
        start, width = blocks.starts[block], blocks.widths[block]
        for row in range(start, start + width):
            if blocks.orders[block] == 1:
                _scale(matrix[row], a)
            else:
                _mix(matrix[row], matrix[row + width], a, sign * b, c)


@kernel
def times_matrix(rows: Rows, matrix: Floats) -> Floats:
    """Return G M."""
    product = np.empty((len(rows.columns), matrix.shape[1]))
    for row in range(len(product)):
        for k in range(matrix.shape[1]):
            product[row, k] = 0.0
        for k in range(rows.columns.shape[1]):
            if rows.values[row, k]:
                _add(product[row], rows.values[row, k], matrix[rows.columns[row, k]])
    return product


@borrowing
def add_transposed(total: Floats, rows: Rows, matrix: Floats) -> None:
    """Add Gᵀ M to `total`."""
    for row in range(len(matrix)):
        for k in range(rows.columns.shape[1]):
            _add(total[rows.columns[row, k]], rows.values[row, k], matrix[row])


@kernel
def _loadings(blocks: Blocks, block: int, table: Floats) -> Floats:
    """Return how much of a block is in each reading. The last blocks are the sources."""
    column = table.shape[1] - len(blocks.starts) + block
    loadings = np.empty(len(table))
    for row in range(len(table)):
        loadings[row] = table[row, column] if column >= SOURCES else 1.0
    return loadings


@kernel
def _expected_readings(blocks: Blocks, table: Floats, time: float) -> Rows:
    """Return the rows that give the expected readings from the state at `time`."""
    entries = 0
    for order in blocks.orders:
        entries += order
    shape = len(table), entries
    columns, values, k = np.empty(shape, np.int64), np.empty(shape), 0
    for block in range(len(blocks.starts)):
        width, loadings, a, b = blocks.widths[block], _loadings(blocks, block, table), 0.0, 0.0
        for row in range(len(table)):
            if not row or table[row, TIME] != table[row - 1, TIME]:
                a, b, _ = _transition(blocks, block, table[row, TIME] - time)
            columns[row, k] = blocks.starts[block] + (int(table[row, NODE]) if width > 1 else 0)
            values[row, k] = a * loadings[row]
            if blocks.orders[block] == 2:
                columns[row, k + 1], values[row, k + 1] = columns[row, k] + width, b * loadings[row]
        k += blocks.orders[block]
    return Rows(columns, values)


@kernel
def _predict(
    blocks: Blocks,
    covariance: Floats,
    before: float,
    mean: Floats,
    explained: Floats,
    table: Floats,
    time: float,
) -> tuple[Floats, Floats, Ints, Floats, Floats, Floats]:
    """Return the mean and D at `time`, the rows G of the readings, and their joint distribution.

    That is the readings' covariance, of which only the upper triangle holds, and a row for each
    reading: its covariance with the state at `time`, and last its residual.
    """
    count, size, seconds = len(table), len(covariance), time - before
    times, places, second = table[:, TIME], np.empty(count, np.int64), np.empty(count)
    rows = _expected_readings(blocks, table, before)
    known = times_matrix(rows, explained)
    among, joint = times_matrix(rows, known.T.copy()), np.empty((count, size + 1))
    move_rows(blocks, known, seconds, 1.0)
    for row in range(count):
        _scale(among[row], -1.0)
        among[row, row] += table[row, NOISE]
        joint[row, size] = table[row, ANOMALY]
        for k in range(rows.columns.shape[1]):
            joint[row, size] -= rows.values[row, k] * mean[rows.columns[row, k]]
        for k in range(size):
            joint[row, k] = -known[row, k]
    for block in range(len(blocks.starts)):
        start, width = blocks.starts[block], blocks.widths[block]
        for row in range(count):
            places[row], second[row] = start + int(table[row, NODE]) * (width > 1), 0.0
        # Going back through the readings, these hold the first row of A up to each later one.
        loadings, first = _loadings(blocks, block, table), _loadings(blocks, block, table)
        for row in range(count - 1, -1, -1):
            if row + 1 < count and times[row + 1] > times[row]:
                a, b, c = _transition(blocks, block, times[row + 1] - times[row])
                _mix(first[row + 1 :], second[row + 1 :], a, -b, c)
            spatial, loading = covariance[places[row]], loadings[row]
            for later in range(row, count):
                among[row, later] += loading * first[later] * spatial[places[later]]
            a, b, _ = _transition(blocks, block, time - times[row])
            _add(joint[row, start:], loading * a, spatial[start : start + width])
            if b:
                _add(joint[row, start + width :], -loading * b, spatial[start : start + width])
    mean, explained = mean.copy(), explained.copy()
    move_rows(blocks, mean.reshape(1, size), seconds, 1.0)
    move_covariance(blocks, explained, seconds, 1.0)
    return mean, explained, rows.columns, rows.values, among, joint
