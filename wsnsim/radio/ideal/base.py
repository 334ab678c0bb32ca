"""What becomes of a message on a link: it arrives after a delay, or is lost."""

import itertools
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import delays_in_ticks
from wsnsim._core.delays import Constant, Delay, delay_like
from wsnsim._core.settings import Settings
from wsnsim._core.streams import Purpose, stream
from wsnsim.radio.message_store import LOST

_LATENCY = Constant(value=0.01)
_BLOCK = 32


class IdealRadio(Settings):
    """Latency and loss, the same on every link."""

    kind: str
    latency: Annotated[Delay, delay_like(_LATENCY)] = Field(
        default=_LATENCY, description="s from sending to arrival, drawn for each receiver"
    )
    loss: float = Field(
        default=0.0, ge=0, le=1, description="the chance that a receiver misses a message"
    )

    @property
    def is_steady(self) -> bool:
        """Whether every message arrives, after the same delay."""
        return self.loss == 0 and isinstance(self.latency, Constant)

    def delays(self, sender: int, receivers: int, prr: Floats | None, seed: int) -> Iterator[Ints]:
        """Yield, for each message of `sender`, the ticks it takes to each receiver, or LOST.

        Measured `prr` of delivery apply as well as the loss.
        """
        if self.is_steady and prr is None:
            return itertools.repeat(delays_in_ticks(np.full(receivers, self.latency.mean)))
        loss = np.full(receivers, self.loss) if prr is None else 1 - prr * (1 - self.loss)
        return self._random_delays(loss, stream(seed, Purpose.CHANNEL, sender))

    def _random_delays(self, loss: Floats, random: np.random.Generator) -> Iterator[Ints]:
        shape = _BLOCK, len(loss)
        while True:
            ticks = delays_in_ticks(self.latency.draw(random, _BLOCK * len(loss))).reshape(shape)
            ticks[random.random(shape) < loss] = LOST
            yield from ticks
