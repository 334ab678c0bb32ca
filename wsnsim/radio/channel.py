"""What becomes of a message on a link: it arrives after a delay, or is lost."""

import itertools
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from wsnsim.base.arrays import Ints
from wsnsim.base.clock import delays_in_ticks
from wsnsim.base.delays import Constant, Delay, delay_like
from wsnsim.base.settings import Settings
from wsnsim.base.streams import Purpose, stream

LOST = -1
"""The transit time of a copy that never arrives."""

_LATENCY = Constant(value=0.01)
_BLOCK = 32


class Channel(Settings):
    """Latency and loss, the same on every link."""

    kind: str
    latency: Annotated[Delay, delay_like(_LATENCY)] = Field(
        default=_LATENCY, description="s from sending to arrival, drawn for each receiver"
    )
    loss: float = Field(
        default=0.0, ge=0, le=1, description="the chance that a receiver misses a message"
    )

    def transits(self, sender: int, receivers: int, seed: int) -> Iterator[Ints]:
        """Yield, for each message of `sender`, the ticks it takes to each receiver, or LOST."""
        if self.loss == 0 and isinstance(self.latency, Constant):
            return itertools.repeat(delays_in_ticks(np.full(receivers, self.latency.value)))
        return self._random_transits(receivers, stream(seed, Purpose.CHANNEL, sender))

    def _random_transits(self, receivers: int, random: np.random.Generator) -> Iterator[Ints]:
        while True:
            ticks = delays_in_ticks(self.latency.draw(random, _BLOCK * receivers))
            ticks[random.random(len(ticks)) < self.loss] = LOST
            yield from ticks.reshape(_BLOCK, receivers)
