"""How an estimate is made to fit a radio: sent less often, rounded, and cut into blocks."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.settings import setting
from wsnsim.engine.interface import Load, Node, Outbox, kernel, outbox_of
from wsnsim.protocols.gradient.sgd import GradientDescent
from wsnsim.protocols.keys import Block, Timeout

_VALUE_BYTES = {"float64": 8, "float32": 4, "float16": 2, "int8": 1}
_RANGE_BYTES = 8
"""With 8 bits, a message's least value and its step, each as a float32."""


class BroadcastSettings(GradientDescent.Settings):
    """The keys of a protocol that broadcasts its estimate."""

    send_every: int = setting(
        "Updates for each broadcast",
        "A node broadcasts at one update in so many.",
        1,
        ge=1,
        le=10**9,
    )
    precision: Literal["float64", "float32", "float16", "int8"] = setting(
        "Precision", "The type of the numbers that are sent.", "float64"
    )
    block: Block = None
    timeout: Timeout = None


class Broadcaster:
    """Sends `size` values, and if `weighted` the node's weight in each message.

    A message holds some values, the index of the first, and the weight. Each block has its own
    topic, so a mailbox keeps the newest of each.
    """

    def __init__(self, settings: Any, size: int, max_payload: int, *, weighted: bool) -> None:
        self._settings, self._size = settings, size
        self._width = _VALUE_BYTES[settings.precision]
        self._header = weighted * max(self._width, 4) + _RANGE_BYTES * (self._width == 1)
        block = settings.block or size
        if block == "frame":
            whole = self._header + size * self._width <= max_payload
            block = size if whole else (max_payload - self._header - 2) // self._width
        self._block = min(block, size)
        self._header += 2 * (self._block < size)  # the block's number
        self._is_whole = self._block == size and settings.precision == "float64"

    def load(self) -> Load:
        """Return the messages for each update."""
        (whole, rest), every = divmod(self._size, self._block), self._settings.send_every
        blocks, remedy = whole + bool(rest), "use larger blocks or cells"
        limits.require_at_most(limits.TOPICS, blocks, "protocol.block", "blocks", remedy)
        last: Load = [(self._bytes(rest), 1 / every)] if rest else []
        return [(self._bytes(self._block), whole / every), *last]

    def outbox(self, node: Node) -> Outbox | None:
        """Return where a kernel can post the state as it is at each update, in place of `start`."""
        as_it_is = self._is_whole and self._settings.send_every == 1
        return outbox_of(node, self._bytes(self._size)) if as_it_is else None

    def start(self, node: Node, state: Floats) -> Callable[[], None]:
        """Return what to call at each update, to share a state that changes in place."""
        settings = self._settings
        send: Callable[[], None] = partial(self._send, node, state)
        if self._is_whole:
            send = node.broadcaster(state, size=self._bytes(self._size))
        if settings.send_every == 1:
            return send
        # Nodes take turns, or equal clocks would have them all send at once.
        updates = itertools.count(1 + node.index)
        return lambda: None if next(updates) % settings.send_every else send()

    def _bytes(self, values: int) -> int:
        return self._header + values * self._width

    def _send(self, node: Node, state: Floats) -> None:
        values, weight, precision = state[:-2], state[-1], self._settings.precision
        if precision != "float64":
            weight = _round(state[-1:], "float32")[0]
        if precision in ("float32", "float16"):
            values = _round(values, precision)
        for topic, first in enumerate(range(0, self._size, self._block)):
            message = _pack_block(values, first, self._block, weight, precision == "int8")
            node.broadcast(message, size=self._bytes(len(message) - 2), topic=topic)


def _round(values: Floats, kind: str) -> Floats:
    largest = float(np.finfo(kind).max)
    return np.minimum(np.maximum(values, -largest), largest).astype(kind).astype(np.float64)


@kernel
def _pack_block(values: Floats, first: int, block: int, weight: float, quantise: bool) -> Floats:
    """Return one block. With `quantise`, round it to 256 levels between its extremes."""
    part = values[first : first + block]
    message, low, high = np.empty(len(part) + 2), np.inf, -np.inf
    for k, value in enumerate(part):
        message[k], low, high = value, min(low, value), max(high, value)
    if quantise:
        least, step = np.float64(np.float32(low)), np.float64(np.float32((high - low) / 255))
        for k, value in enumerate(part):
            level = min(max(np.rint((value - least) / step), 0), 255) if step > 0 else 0
            message[k] = least + step * level
    message[-2], message[-1] = first, weight
    return message
