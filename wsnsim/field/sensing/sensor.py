"""A node's sensor, which can be read from Python and from inside a kernel alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.experimental import structref
from numba.extending import overload_method

from wsnsim._core.arrays import Floats, Ints, frozen
from wsnsim._core.clock import to_ticks
from wsnsim._core.streams import Purpose, stream_key
from wsnsim._jit.borrowing import borrowing
from wsnsim._jit.compiled import kernel
from wsnsim._jit.normals import fill_normal, next_uniform, seed_state
from wsnsim._jit.prefetch import prefetch_values
from wsnsim.field.interpolator import FieldInterpolator
from wsnsim.geometry.interpolation import InterpolationWeights


@structref.register
class _NoiseType(types.StructRef):
    pass


@structref.register
class _SensorType(types.StructRef):
    pass


class Noise(structref.StructRefProxy):
    """What all sensors of a run share: the truth, the clock, the seeds and the common noise ξ."""


class Sensor(structref.StructRefProxy):
    """A node's data. A reading is y = X w* + σ ε + Λ ξ, equation (1), or some rows of it."""

    design: Floats | None = None
    """X, read-only, shape (rows, terms). None stands for the identity, as in a field."""
    fixed: bool = False
    """Whether readings come from a fixed data set, and not with fresh noise."""
    interpolation: InterpolationWeights | None = None
    """For a thermometer, the cells of a map that it stands among. It reads one value, or NaN."""

    def read(self) -> Floats:
        """Take a reading now, and return it as a new array. This also works inside a kernel.

        It is fixed by the seed, the node, the time and the number of readings that the node has
        already taken at this instant, so protocols can be compared on the same noise.
        """
        return _read(self)

    def rows(self) -> Ints:
        """Return the row of X for each value of the last reading. This also works in a kernel."""
        return _rows(self)

    @property
    def variance(self) -> Floats:
        """The noise variance of each row, σ² + Λ²: the diagonal of Ω."""
        return _variance(self)


structref.define_boxing(_NoiseType, Noise)
structref.define_boxing(_SensorType, Sensor)

_VALUES = types.Array(types.float64, 1, "C", readonly=True)
_INDICES = types.Array(types.int64, 1, "C", readonly=True)
_NOISE = _NoiseType(
    [
        ("clock", types.int64[::1]),
        ("before", _VALUES),
        ("after", _VALUES),
        ("span", types.int64[::1]),
        ("own_key", types.uint64[::1]),
        ("common_key", types.uint64[::1]),
        ("batch_key", types.uint64[::1]),
        ("period", types.int64),
        ("common", types.float64[::1]),
        ("common_drawn_for", types.int64),
        ("tallies", types.int64[::1]),  # each node's readings, if they are counted
        ("identity", types.int64[::1]),  # the permutation 0, 1, 2 and so on
    ]
)
_SENSOR = _SensorType(
    [
        ("noise", _NOISE),
        ("node", types.int64),
        ("signal", _VALUES),
        ("std", types.float64),
        ("loading", _VALUES),
        ("fresh", types.boolean),
        ("chosen", _INDICES),
        ("last_read", types.int64),
        ("repeats", types.int64),
        ("cells", _INDICES),  # this and the rest are a thermometer's
        ("bias", types.float64),
        ("drift", types.float64),
        ("resolution", types.float64),
        ("newest", types.float64),
    ]
)


def new_noise(truth: FieldInterpolator, clock: Ints, seed: int, period: float, size: int) -> Noise:
    """Return the noise of a run, with a ξ of `size` values that lasts for `period` seconds."""
    purposes = Purpose.OWN_NOISE, Purpose.COMMON_NOISE, Purpose.BATCHES
    keys = tuple(stream_key(seed, use) for use in purposes)
    room = np.empty(size), np.arange(size, dtype=np.int64)
    return _new_noise(tuple(truth), clock, keys, to_ticks(period), room)


def new_sensor(
    noise: Noise, node: int, signal: Floats, std: float, loading: Floats, fixed: bool, size: int
) -> Sensor:
    """Return a sensor of `signal`, with the noise `std` σ and the `loading` Λ of the common noise.

    If `fixed`, the signal is a data set that has its noise already. A reading has `size` rows.
    """
    sensor = _new_sensor(noise, node, frozen(signal), std, frozen(loading), not fixed, size)
    sensor.fixed = fixed
    return sensor


@kernel
def newest_reading(sensor: Any) -> float:
    """Return what a thermometer last read, or NaN."""
    return sensor.newest


@kernel
def tally_readings(sensor: Any, tallies: Ints) -> None:
    """Make a sensor, and all others of its run, count their readings in `tallies` by node."""
    sensor.noise.tallies = tallies


@kernel
def _new_noise(truth: Any, clock: Ints, keys: Any, period: int, room: Any) -> Noise:
    noise = structref.new(_NOISE)
    noise.before, noise.after, noise.span = truth
    noise.clock = clock
    noise.own_key, noise.common_key, noise.batch_key = keys
    noise.period = period
    noise.common, noise.identity = room
    noise.common_drawn_for = -1
    noise.tallies = noise.identity[:0]
    return noise


@kernel
def _new_sensor(
    noise: Any, node: int, signal: Floats, std: float, loading: Floats, fresh: bool, size: int
) -> Sensor:
    sensor = structref.new(_SENSOR)
    sensor.noise = noise
    sensor.node = node
    sensor.signal = signal
    sensor.std = std
    sensor.loading = loading
    sensor.fresh = fresh
    sensor.chosen = noise.identity[:size]
    sensor.last_read = -1
    sensor.repeats = 0
    sensor.cells = noise.identity[:0]
    return sensor


@kernel
def as_thermometer(sensor: Any, cells: Ints, bias: float, drift: float, resolution: float) -> None:
    """Make a sensor read one point, whose `cells` its signal weighs. `drift` is per tick."""
    sensor.cells = cells
    sensor.bias, sensor.drift, sensor.resolution = bias, drift, resolution
    sensor.newest = np.nan


@kernel
def _read(sensor: Any) -> Floats:
    reading = np.empty(len(sensor.chosen))
    read_into(sensor, reading)
    return reading


@borrowing
def read_into(sensor: Any, reading: Floats) -> None:
    """Do in a kernel what `read` does, into an array that has the length of `rows()`."""
    if len(sensor.cells):
        read_thermometer(sensor, reading)
        return
    noise, common = sensor.noise, sensor.noise.common
    now, fraction = _begin_reading(sensor)
    if noise.common_drawn_for != now // noise.period:
        noise.common_drawn_for = now // noise.period
        fill_normal(common, noise.common_key, 0, noise.common_drawn_for, 0)

    signal, std, loading = sensor.signal, sensor.std, sensor.loading
    prefetch_values(loading)
    if sensor.fresh:
        fill_normal(reading, noise.own_key, sensor.node, now, sensor.repeats)
    if sensor.fresh and len(reading) == len(signal):
        for k in range(len(reading)):
            reading[k] = signal[k] + std * reading[k] + loading[k] * common[k]
        if fraction:
            for k in range(len(reading)):
                reading[k] += fraction * (noise.after[k] - signal[k])
        return
    if len(reading) < len(signal):
        state = seed_state(noise.batch_key, sensor.node, now, sensor.repeats)
        _choose_rows(sensor, state)
    for k, row in enumerate(sensor.chosen):
        error = std * reading[k] + loading[row] * common[row] if sensor.fresh else 0.0
        reading[k] = signal[row] + error


@borrowing
def _begin_reading(sensor: Any) -> tuple[int, float]:
    """Count a reading. Return its tick, and how far that is from one keyframe to the next."""
    noise = sensor.noise
    now, start, end = noise.clock[0], noise.span[0], noise.span[1]
    sensor.repeats = sensor.repeats + 1 if sensor.last_read == now else 0
    sensor.last_read = now
    if len(noise.tallies):
        noise.tallies[sensor.node] += 1
    return now, (now - start) / (end - start) if start < end else 0.0


@borrowing
def read_thermometer(sensor: Any, reading: Floats) -> None:
    """Like `read_into`, for a thermometer alone, which is less to compile."""
    noise = sensor.noise
    now, fraction = _begin_reading(sensor)
    moment = (now, sensor.repeats) if sensor.fresh else (0, 0)
    fill_normal(reading, noise.own_key, sensor.node, moment[0], moment[1])
    value = sensor.bias + sensor.drift * now + sensor.std * reading[0]
    for k, cell in enumerate(sensor.cells):
        # At a keyframe the truth is known, even if at the next one it is not.
        change = fraction * (noise.after[cell] - noise.before[cell]) if fraction else 0.0
        value += sensor.signal[k] * (noise.before[cell] + change)
    if sensor.resolution:
        value = sensor.resolution * np.rint(value / sensor.resolution)
    reading[0] = sensor.newest = value


@kernel
def _choose_rows(sensor: Any, state: Any) -> None:
    """Draw a batch without replacement, by a shuffle of `identity` that is then undone."""
    identity, rows, size = sensor.noise.identity, len(sensor.signal), len(sensor.chosen)
    sample, places = np.empty(size, np.int64), np.empty(size, np.int64)
    for k in range(size):
        uniform, state = next_uniform(state)
        places[k] = k + int((1 - uniform) * (rows - k))
        sample[k], identity[places[k]] = identity[places[k]], identity[k]
    for place in places:
        identity[place] = place
    sensor.chosen = sample


@kernel
def _rows(sensor: Any) -> Ints:
    return sensor.chosen


@kernel
def _variance(sensor: Any) -> Floats:
    variance = np.empty(len(sensor.loading))
    for k in range(len(variance)):
        variance[k] = sensor.std * sensor.std + sensor.loading[k] * sensor.loading[k]
    return variance


@overload_method(_SensorType, "read")
def _read_in_a_kernel(sensor: Any) -> Callable[[Any], Floats]:
    def read(sensor: Any) -> Floats:
        return _read(sensor)

    return read


@overload_method(_SensorType, "rows")
def _rows_in_a_kernel(sensor: Any) -> Callable[[Any], Ints]:
    def rows(sensor: Any) -> Ints:
        return _rows(sensor)

    return rows
