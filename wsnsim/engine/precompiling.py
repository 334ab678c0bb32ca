"""Kernels that every run needs, which a second core can compile while the first does others."""

import numpy as np

from wsnsim._core.arrays import frozen
from wsnsim._jit.compiled import awaits_caching, specialise
from wsnsim._jit.normals import fill_normal
from wsnsim.radio.message_store import LINK, deliver_due, enqueue, new_store


def will_compile_engine() -> bool:
    """Return whether no run has yet put its kernels in the cache."""
    return awaits_caching(new_store.__module__)


def compile_engine() -> None:
    """Put them in the cache, in the order in which a run comes to them."""
    floats, integers = np.zeros(1), np.zeros(1, np.int64)
    specialise(fill_normal, floats, np.zeros(3, np.uint64), 0, 0, 0)
    store = new_store(integers, np.zeros(1, LINK), np.ones(1, bool))
    specialise(enqueue, store, 0, integers, (0, 0, frozen(floats.copy()), 0, 0))

    # These imports would hold up the kernels above.
    from wsnsim.engine.metrics import accumulate
    from wsnsim.field.interpolator import FieldInterpolator
    from wsnsim.field.sensing.sensor import new_noise, new_sensor

    noise = new_noise(FieldInterpolator.constant(floats), integers, 0, 1.0, 1)
    sensor = new_sensor(noise, 0, floats.copy(), 1.0, floats.copy(), False, 1)
    _ = sensor.variance, sensor.rows()
    table = np.zeros((1, 2))
    specialise(accumulate, table, integers, floats, 0.0, floats, floats, table)
    specialise(deliver_due, store, integers)
