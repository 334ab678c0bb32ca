"""A node's sensor, which can be read from Python and from inside a kernel alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.experimental import structref
from numba.extending import overload_method
from numpy.typing import NDArray

from wsnsim.base.arrays import Floats, Ints
from wsnsim.base.compiled import kernel
from wsnsim.base.normals import fill_normal


@structref.register
class _NoiseType(types.StructRef):
    pass


@structref.register
class _SensorType(types.StructRef):
    pass


class Noise(structref.StructRefProxy):
    """What all sensors of a run share: the clock, the seeds, and the common noise ξ."""


class Sensor(structref.StructRefProxy):
    """A node's sensor. A reading is y = signal + σ ε + Λ ξ, equation (1) of the paper."""

    def read(self) -> Floats:
        """Take a reading now, and return it as a new array. This also works inside a kernel.

        The noise is fixed by the seed, the node, the time and the number of readings that the
        node has already taken at this instant, so protocols can be compared on the same noise.
        """
        return _read(self)

    @property
    def variance(self) -> Floats:
        """The noise variance of each value in a reading, σ² + Λ²: the diagonal of Ω."""
        return _variance(self)


structref.define_boxing(_NoiseType, Noise)
structref.define_boxing(_SensorType, Sensor)

_NOISE = _NoiseType(
    [
        ("clock", types.int64[::1]),
        ("own_key", types.uint64[::1]),
        ("common_key", types.uint64[::1]),
        ("period", types.int64),
        ("common", types.float64[::1]),
        ("common_drawn_for", types.int64),
    ]
)
_SENSOR = _SensorType(
    [
        ("noise", _NOISE),
        ("node", types.int64),
        ("signal", types.float64[::1]),
        ("deviation", types.float64),
        ("exposure", types.float64[::1]),
        ("last_read", types.int64),
        ("repeats", types.int64),
    ]
)


@kernel
def new_noise(
    clock: Ints, own_key: NDArray[np.uint64], common_key: NDArray[np.uint64], period: int, size: int
) -> Noise:
    """Return the noise of a run, with a ξ of `size` values that lasts for `period` ticks."""
    noise = structref.new(_NOISE)
    noise.clock = clock
    noise.own_key = own_key
    noise.common_key = common_key
    noise.period = period
    noise.common = np.empty(size)
    noise.common_drawn_for = -1
    return noise


@kernel
def new_sensor(
    noise: Noise, node: int, signal: Floats, deviation: float, exposure: Floats
) -> Sensor:
    """Return a sensor with own `deviation` σ and `exposure` Λ to the common noise."""
    sensor = structref.new(_SENSOR)
    sensor.noise = noise
    sensor.node = node
    sensor.signal = signal
    sensor.deviation = deviation
    sensor.exposure = exposure
    sensor.last_read = -1
    sensor.repeats = 0
    return sensor


@kernel
def _read(sensor: Any) -> Floats:
    noise = sensor.noise
    now, common = noise.clock[0], noise.common
    if noise.common_drawn_for != now // noise.period:
        noise.common_drawn_for = now // noise.period
        fill_normal(common, noise.common_key, 0, noise.common_drawn_for, 0)
    sensor.repeats = sensor.repeats + 1 if sensor.last_read == now else 0
    sensor.last_read = now

    signal, deviation, exposure = sensor.signal, sensor.deviation, sensor.exposure
    reading = np.empty(len(signal))
    fill_normal(reading, noise.own_key, sensor.node, now, sensor.repeats)
    for k in range(len(reading)):
        reading[k] = signal[k] + deviation * reading[k] + exposure[k] * common[k]
    return reading


@kernel
def _variance(sensor: Any) -> Floats:
    return sensor.deviation**2 + sensor.exposure**2


@overload_method(_SensorType, "read")
def _read_in_a_kernel(sensor: Any) -> Callable[[Any], Floats]:
    def read(sensor: Any) -> Floats:
        return _read(sensor)

    return read
