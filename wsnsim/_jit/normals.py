"""Standard normal draws inside a kernel, where a NumPy Generator is too slow to pass.

The bits come from SFC64 (Doty-Humphrey), as in NumPy. The normals come from a ziggurat of 1,024
layers (Marsaglia and Tsang 2000), which is exact, tails included.
"""

import math

import numpy as np
from numpy.typing import NDArray

from wsnsim._core.arrays import Floats
from wsnsim._jit.borrowing import borrowing
from wsnsim._jit.compiled import kernel

State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]

_LAYERS = 1024
_TAIL = 4.038849846109504
"""Where the tail begins: the one value at which layers of equal area close at the top."""


def _layer_edges() -> Floats:
    """Return each layer's half-width from the bottom up, and then 0. The first holds the tail."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < _LAYERS:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_EDGES = _layer_edges()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)
_SCALES = _EDGES / 2.0**52


@kernel
def next_bits(state: State) -> tuple[np.uint64, State]:
    """Return 64 random bits and the state after them."""
    a, b, c, counter = state
    bits = a + b + counter
    rotated = (c << np.uint64(24)) | (c >> np.uint64(40))
    return bits, (
        b ^ (b >> np.uint64(11)),
        c + (c << np.uint64(3)),
        rotated + bits,
        counter + np.uint64(1),
    )


@borrowing
def seed_state(key: NDArray[np.uint64], i: int, j: int, k: int) -> State:
    """Return the state for `key` and three labels."""
    state = (key[0] ^ np.uint64(i), key[1] ^ np.uint64(j), key[2] ^ np.uint64(k), np.uint64(1))
    for _ in range(20):  # labels that differ in one bit must give unrelated draws
        state = next_bits(state)[1]
    return state


@kernel
def next_uniform(state: State) -> tuple[float, State]:
    """Return a draw from (0, 1] and the state after it."""
    bits, state = next_bits(state)
    return (np.int64(bits >> np.uint64(11)) + 1) / 2.0**53, state  # type: ignore[return-value]


@kernel
def _sample_wedge_or_tail(x: float, layer: int, state: State) -> tuple[float, State]:
    """Test a point outside its layer's inner rectangle. Return a draw, or NaN if it is rejected."""
    if layer > 0:
        u, state = next_uniform(state)
        height = _HEIGHTS[layer] + u * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
        return (x if height < math.exp(-x * x / 2) else math.nan), state
    while True:
        u, state = next_uniform(state)
        v, state = next_uniform(state)
        excess = -math.log(u) / _TAIL
        if -2 * math.log(v) > excess * excess:
            return math.copysign(_TAIL + excess, x), state


@borrowing
def fill_normal(out: Floats, key: NDArray[np.uint64], i: int, j: int, k: int) -> None:
    """Fill `out` with normal draws that depend on `key` and the labels `i`, `j`, `k` alone."""
    state, filled = seed_state(key, i, j, k), 0
    while filled < len(out):
        filled, layer, state = _fill_from_rectangles(out, filled, state)
        if filled < len(out):
            out[filled], state = _sample_wedge_or_tail(out[filled], layer, state)
            filled += not math.isnan(out[filled])


@borrowing
def _fill_from_rectangles(out: Floats, first: int, state: State) -> tuple[int, int, State]:
    """Fill `out` from `first` until a point misses its inner rectangle. Return its index and layer.

    These loops keep the state in registers, and going four at a time saves moving it among them.
    """
    index, last = np.uint64(first), np.uint64(len(out))
    while index + np.uint64(4) <= last:
        for k in range(4):
            bits, state = next_bits(state)
            out[index + np.uint64(k)], layer, misses = _point(bits)
            if misses:
                return np.int64(index) + k, layer, state  # type: ignore[return-value]
        index += np.uint64(4)
    for place in range(np.int64(index), len(out)):
        bits, state = next_bits(state)
        out[place], layer, misses = _point(bits)
        if misses:
            return place, layer, state
    return len(out), 0, state


@kernel
def _point(bits: np.uint64) -> tuple[float, int, bool]:
    """Return a point in a layer, that layer, and whether the point misses its inner rectangle."""
    layer = bits & np.uint64(_LAYERS - 1)
    x = (np.int64(bits) >> 11) * _SCALES[layer]
    return x, np.int64(layer), abs(x) >= _EDGES[layer + np.uint64(1)]  # type: ignore[return-value]
